"""Invalid input gets an error message that names it, and leaves the pose unchanged."""

import math

import bpy
import pytest
from scenes import (
    activate_object,
    add_chain,
    add_constraint,
    create_empty,
    create_simple_rig,
    get_channels,
    get_joints,
    get_relative_error,
    load_real_rig,
    make_curved_points,
    move_target_inward,
    parent_to_bone,
)


def delete_object(owner):
    active = bpy.context.object
    activate_object(owner)
    bpy.ops.object.delete()
    activate_object(active)


def make_setter(name, value):
    return lambda rig, chain: setattr(chain, name, value)


INVALID_EDITS = {
    'There is no bone "gone"': make_setter("tip_bone", "gone"),
    "Pick a Root bone": make_setter("root_bone", ""),
    'Tip "hips" is not under root "b0"': make_setter("tip_bone", "hips"),
    "Pick a Target": make_setter("target", None),
    'The target "b4 Target" was deleted': lambda rig, chain: delete_object(chain.target),
    'The target "b4 Target" is moved by "b0"': lambda rig, chain: parent_to_bone(
        chain.target, rig, "b3"
    ),
    'The pole "Empty" is moved by "b0"': lambda rig, chain: (
        setattr(chain, "pole", create_empty()),
        add_constraint(chain.pole, "COPY_LOCATION", target=rig, subtarget="b2"),
    ),
    '"Rig" has no bone "gone"': lambda rig, chain: (
        setattr(chain, "target", rig),
        setattr(chain, "target_bone", "gone"),
    ),
    'The constraint "Copy Transforms" overrides "b2"': lambda rig, chain: add_constraint(
        rig.pose.bones["b2"], "COPY_TRANSFORMS", target=create_empty()
    ),
    'The constraint "IK" on "b5" overrides "b3"': lambda rig, chain: add_constraint(
        rig.pose.bones["b5"], "IK", target=create_empty(), chain_count=3
    ),
    'The constraint "Limit Rotation" overrides "b1"': lambda rig, chain: add_constraint(
        rig.pose.bones["b1"], "LIMIT_ROTATION", use_limit_x=True
    ),
    'A driver overrides the rotation of "b1"': lambda rig, chain: rig.pose.bones["b1"].driver_add(
        "rotation_quaternion", 2
    ),
    'The scale of "b3" is zero': lambda rig, chain: setattr(
        rig.pose.bones["b3"], "scale", (1, 0, 1)
    ),
    'The scale of "Rig" is zero': lambda rig, chain: setattr(rig, "scale", (0, 1, 1)),
    'The scale of the parent of "b0" is zero': lambda rig, chain: setattr(
        rig.pose.bones["hips"], "scale", (0, 0, 0)
    ),
    "of the target is not a finite number": lambda rig, chain: setattr(
        chain.target, "location", (math.nan, 0, 0)
    ),
    'The location of "b2" is not a finite number': lambda rig, chain: setattr(
        rig.pose.bones["b2"], "location", (0, math.nan, 0)
    ),
    "of the pole is not a finite number": lambda rig, chain: setattr(
        chain, "pole", create_empty((math.inf, 0, 0))
    ),
    "The setting Twist is not a finite number": make_setter("twist", math.nan),
    "Pick a Curve": lambda rig, chain: (
        setattr(chain, "solver", "SHAPE"),
        setattr(chain, "shape", "CURVE"),
    ),
    "Rest Position": lambda rig, chain: setattr(rig.data, "pose_position", "REST"),
    "Leave Edit Mode": lambda rig, chain: bpy.ops.object.mode_set(mode="EDIT"),
    "saved by a newer dhik": lambda rig, chain: (setattr(rig, "dhik_format", 99), rig.update_tag()),
}


@pytest.mark.parametrize("operator", ["solve", "bake"])
@pytest.mark.parametrize("message", INVALID_EDITS)
def test_invalid_input_reports_error_and_preserves_pose(message, operator):
    rig = create_simple_rig(make_curved_points(6))
    chain = add_chain(rig, tip="b4", use_live=False)
    move_target_inward(chain)
    get_joints(rig)
    INVALID_EDITS[message](rig, chain)
    get_joints(rig)
    before = str(get_channels(rig))
    with pytest.raises(RuntimeError, match=message):
        getattr(bpy.ops.dhik, operator)()
    assert str(get_channels(rig)) == before
    assert not bpy.data.actions
    chain.use_live = True
    get_joints(rig)
    assert message in chain.status
    assert str(get_channels(rig)) == before


def test_inactive_constraints_are_ignored():
    rig = create_simple_rig(make_curved_points(5))
    add_constraint(rig.pose.bones["b1"], "COPY_TRANSFORMS", target=create_empty(), enabled=False)
    add_constraint(rig.pose.bones["b2"], "COPY_TRANSFORMS", target=create_empty(), influence=0)
    add_constraint(rig.pose.bones["b3"], "IK")
    add_constraint(rig.pose.bones["b4"], "COPY_ROTATION", target=create_empty())
    chain = add_chain(rig, use_tail=False)
    move_target_inward(chain)
    assert get_relative_error(chain) < 1e-5


def test_constrained_deform_bones_are_rejected():
    rig = load_real_rig("m2m_rig_dragon.blend")
    add_chain(rig, "spine_0", "head")
    with pytest.raises(RuntimeError, match='"Copy Transforms" overrides "spine_0"'):
        bpy.ops.dhik.solve()


@pytest.mark.parametrize(
    ("ends", "message"),
    [
        ({"root_bone": "b2", "tip_bone": "b0"}, "is not under"),
        ({"tip_bone": "gone"}, 'no bone "gone"'),
        ({"root_bone": "b1", "tip_bone": "b1", "preset": "LIMB"}, "ends where it starts"),
    ],
)
def test_add_chain_with_invalid_bones_adds_nothing(ends, message):
    rig = create_simple_rig(make_curved_points(3))
    with pytest.raises(RuntimeError, match=message):
        bpy.ops.dhik.add_chain(**ends)
    assert (len(rig.dhik_chains), len(bpy.data.objects)) == (0, 1)


def test_bone_count_above_maximum_is_rejected():
    create_simple_rig(make_curved_points(4097))
    with pytest.raises(RuntimeError, match="the most is 4,096"):
        bpy.ops.dhik.add_chain(root_bone="b0", tip_bone="b4096")


def test_failed_poll_reports_reason():
    with pytest.raises(RuntimeError, match="Select an armature"):
        bpy.ops.dhik.add_chain()
    rig = create_simple_rig(make_curved_points(3))
    with pytest.raises(RuntimeError, match="Add a chain first"):
        bpy.ops.dhik.solve()
    add_chain(rig)
    with pytest.raises(RuntimeError, match="is not a bake"):
        bpy.ops.dhik.unbake()
