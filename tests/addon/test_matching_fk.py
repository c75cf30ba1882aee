"""The tools that match a target to the FK pose leave every bone where it is."""

from itertools import product

import bpy
import numpy as np
import pytest
from mathutils import Quaternion
from scenes import (
    add_chain,
    add_driver,
    assert_close,
    create_empty,
    create_simple_rig,
    get_evaluated,
    insert_keys,
)

SWITCH_NAMES = ("use_tail", "use_rotation", "use_roll", "has_pole", "has_twist_bone")
SWITCHES = [
    dict(zip(SWITCH_NAMES, values, strict=True)) for values in product((False, True), repeat=5)
]
BEND_ANGLES = (0.08, 0.3, 1.0)
"""The largest rotation of a joint, in radians: from nearly full reach to outside the soft zone."""
TOLERANCE = 2e-4


def create_random_chain(generator, has_pole, has_twist_bone, **settings):
    """Return a nearly straight chain of 4 to 6 bones, on a rotated and scaled rig."""
    links = generator.normal((0, 0.25, 0), (0.005, 0.04, 0.005), (generator.integers(4, 7), 3))
    rig = create_simple_rig(np.cumsum([np.zeros(3), *links], 0))
    rig.rotation_euler, rig.scale = generator.uniform(-3, 3, 3), [generator.uniform(0.5, 2)] * 3
    chain = add_chain(rig, **settings)
    if has_twist_bone:
        chain.twist_bones.add().name = "b1"
    if has_pole:
        bpy.ops.dhik.add_pole()
    return chain


def make_random_rotation(generator, max_angle):
    return Quaternion(generator.normal(size=3), generator.uniform(0.5, 1) * max_angle)


def get_bone_axes(rig):
    """Return the axes and the head of every bone in armature space, `(bone_count, 4, 3)`."""
    return np.array([bone.matrix.transposed() for bone in get_evaluated(rig).pose.bones])[..., :3]


def sample_bone_axes(rig, frames):
    return [bpy.context.scene.frame_set(frame) or get_bone_axes(rig) for frame in frames]


def describe_switches(switches):
    return "-".join(name for name, value in switches.items() if value) or "plain"


@pytest.mark.parametrize("switches", SWITCHES, ids=describe_switches)
def test_snap_to_fk_leaves_no_pop(switches):
    generator = np.random.default_rng(SWITCHES.index(switches))
    chain = create_random_chain(generator, **switches)
    rig = chain.id_data
    for softness, twist, max_angle in product((0, 0.1, 0.5), (0, 0.7), BEND_ANGLES):
        chain.softness, chain.twist, chain.influence = softness, twist, 0
        for bone in rig.pose.bones:
            bone.rotation_quaternion = make_random_rotation(generator, max_angle)
        expected = get_bone_axes(rig)
        bpy.ops.dhik.snap_to_fk()
        chain.influence = 1
        assert_close(get_bone_axes(rig), expected, TOLERANCE)


@pytest.mark.parametrize("softness_source", ["keys", "driver"])
@pytest.mark.parametrize("switches", SWITCHES, ids=describe_switches)
def test_target_from_animation_and_pin_leave_no_pop(switches, softness_source):
    generator = np.random.default_rng(SWITCHES.index(switches))
    chain = create_random_chain(generator, influence=0, **switches)
    rig, frames = chain.id_data, range(1, 8)
    bpy.context.scene.frame_end = frames[-1]
    for bone in rig.pose.bones:
        rotations = [make_random_rotation(generator, max_angle) for max_angle in BEND_ANGLES]
        insert_keys(bone, "rotation_quaternion", dict(zip(frames[::3], rotations, strict=True)))
    if softness_source == "keys":
        insert_keys(chain, "softness", {1: 0.4, 7: 0.05})
    else:
        insert_keys(controller := create_empty(), "location", {1: (0.4, 0, 0), 7: (0.05, 0, 0)})
        add_driver(chain, "softness", controller, "location[0]")
    expected = sample_bone_axes(rig, frames)
    bpy.ops.dhik.target_from_animation()
    chain.influence = 1
    assert_close(sample_bone_axes(rig, frames), expected, TOLERANCE)
    bpy.ops.dhik.pin(frame_start=2, frame_end=4, ease=0)
    assert_close(sample_bone_axes(rig, frames[:2]), expected[:2], TOLERANCE)
