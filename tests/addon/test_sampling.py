"""Pin Target, Target from Animation and the bake sample the scene as it plays."""

import bpy
import numpy as np
import pytest
from bl_ext.user_default.dhik.dhik_addon.blender.actions import get_all_curves
from scenes import (
    add_chain,
    animate_target,
    assert_apart,
    assert_close,
    create_animated_scene,
    create_simple_rig,
    create_torso,
    get_evaluated,
    insert_keys,
    make_curved_points,
    parent_to_bone,
    sample_joints,
)

FRAMES = range(1, 41)


def add_curve_modifier(owner, modifier_type):
    for curve in get_all_curves(owner.animation_data.action):
        modifier = curve.modifiers.new(modifier_type)
        if modifier_type == "NOISE":
            modifier.strength = 0.1


def stretch_time(old=100, new=250):
    render = bpy.context.scene.render
    render.frame_map_old, render.frame_map_new = old, new


def create_moving_torso(cause):
    """Return a torso whose chest moves on frames 1 to 40, for the reason that `cause` names."""
    bpy.context.scene.frame_end = FRAMES[-1]
    rig = create_torso()
    if cause == "own chain":
        animate_target(add_chain(rig, "s0", "s3", "ARC"), last=40)
    elif cause == "other rig":
        carrier = create_simple_rig(make_curved_points(4), "Carrier")
        animate_target(add_chain(carrier), last=40)
        parent_to_bone(rig, carrier, "b3")
    else:
        rotations = {1: (1, 0, 0, 0), 8: (1, 0.3, 0, 0), 16: (1, 0, 0.3, 0)}
        insert_keys(rig.pose.bones["s1"], "rotation_quaternion", rotations)
        if cause == "time stretching":
            stretch_time()
        else:
            add_curve_modifier(rig, cause)
    return rig


CAUSES = ["own chain", "other rig", "CYCLES", "NOISE", "time stretching"]


@pytest.mark.parametrize("cause", CAUSES)
def test_target_from_animation_preserves_motion(cause):
    rig = create_moving_torso(cause)
    expected = sample_joints(rig, FRAMES)
    assert_apart(expected[22], expected[28])
    add_chain(rig, "l0", "l2", use_rotation=True)
    bpy.ops.dhik.add_pole()
    bpy.ops.dhik.target_from_animation()
    assert_close(sample_joints(rig, FRAMES), expected)


@pytest.mark.parametrize("cause", CAUSES)
def test_pin_holds_target_where_it_plays_on_start_frame(cause):
    rig, scene = create_moving_torso(cause), bpy.context.scene
    target = add_chain(rig, "l0", "l2").target
    parent_to_bone(target, rig, "s3")

    def sample_target():
        positions = []
        for frame in FRAMES:
            scene.frame_set(frame)
            positions.append(get_evaluated(target).matrix_world.translation.copy())
        return np.array(positions)

    unpinned = sample_target()
    bpy.ops.dhik.pin(frame_start=23, frame_end=29, ease=2)
    assert scene.frame_current == FRAMES[-1]
    pinned = sample_target()
    assert_close(pinned[22:29], unpinned[22])
    assert_close(pinned[:20], unpinned[:20])
    assert_close(pinned[31:], unpinned[31:])
    assert_apart(pinned[28], unpinned[28])


@pytest.mark.parametrize("time_scale", [(100, 250), (300, 100), (100, 130)])
def test_bake_matches_live_under_time_stretching(time_scale):
    rig, _ = create_animated_scene()
    stretch_time(*time_scale)
    frames = range(1, 19 * time_scale[1] // time_scale[0])[3:]
    live = sample_joints(rig, frames)
    bpy.ops.dhik.bake()
    assert_close(sample_joints(rig, frames), live)


@pytest.mark.parametrize("cause", ["own chain", "other rig", "NOISE"])
def test_bake_matches_live_below_moving_parent(cause):
    rig = create_moving_torso(cause)
    animate_target(add_chain(rig, "l0", "l2"))
    live = sample_joints(rig, FRAMES)
    bpy.ops.dhik.bake(frame_start=1, frame_end=40)
    assert_close(sample_joints(rig, FRAMES), live)
