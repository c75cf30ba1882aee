"""Live chains keep solving through Blender's operations on rigs, drivers and scenes."""

import bpy
import pytest
from scenes import (
    activate_object,
    add_chain,
    add_driver,
    animate_target,
    assert_close,
    create_animated_scene,
    create_simple_rig,
    get_joints,
    get_relative_error,
    make_curved_points,
    sample_joints,
    select_bones,
)

FRAMES = [3, 17, 9]


def create_chain():
    rig = create_simple_rig(make_curved_points(5))
    animate_target(chain := add_chain(rig))
    get_joints(rig)
    return rig, chain


def get_trigger(rig):
    return rig.animation_data.drivers[0]


def apply_pose_as_rest(rig):
    select_bones(rig)
    bpy.ops.pose.armature_apply()


def apply_object_scale(rig):
    rig.scale = (1.2, 1.2, 1.2)
    bpy.ops.object.transform_apply()


def subdivide_bones(_):
    bpy.ops.object.mode_set(mode="EDIT")
    bpy.ops.armature.select_all(action="SELECT")
    bpy.ops.armature.subdivide()
    bpy.ops.object.mode_set(mode="OBJECT")


def toggle_rest_position(rig):
    for position in ("REST", "POSE"):
        rig.data.pose_position = position
        get_joints(rig)


def toggle_visibility(rig):
    for is_hidden in (True, False):
        rig.hide_viewport = is_hidden
        bpy.context.scene.frame_set(5 + is_hidden)


OPERATIONS = {
    "remove trigger": lambda rig: rig.driver_remove(get_trigger(rig).data_path),
    "mute trigger": lambda rig: setattr(get_trigger(rig), "mute", True),
    "edit trigger": lambda rig: setattr(get_trigger(rig).driver, "expression", "1 +"),
    "clear animation data": lambda rig: rig.animation_data_clear(),
    "replace armature": lambda rig: setattr(rig, "data", rig.data.copy()),
    "remap target": lambda rig: (target := rig.dhik_chains[0].target).user_remap(target.copy()),
    "purge": lambda _: bpy.data.orphans_purge(do_recursive=True),
    "apply pose as rest": apply_pose_as_rest,
    "apply scale": apply_object_scale,
    "subdivide": subdivide_bones,
    "rest position": toggle_rest_position,
    "visibility": toggle_visibility,
}


@pytest.mark.parametrize("name", OPERATIONS)
def test_chain_solves_after_operation(name):
    rig, chain = create_chain()
    OPERATIONS[name](rig)
    for frame in FRAMES:
        bpy.context.scene.frame_set(frame)
        assert get_relative_error(chain) < 1e-5
        assert chain.status == "On target"


def test_full_scene_copy_solves_with_its_own_targets():
    rig, chain = create_animated_scene()
    expected = sample_joints(rig, FRAMES)
    bpy.ops.scene.new(type="FULL_COPY")
    chain.target.delta_location.z = 1
    copy = next(owner for owner in bpy.context.scene.objects if owner.pose)
    assert copy != rig
    assert_close(sample_joints(copy, FRAMES), expected)


def test_background_scene_solves():
    rig, _ = create_animated_scene()
    expected, background = sample_joints(rig, FRAMES), bpy.context.scene
    bpy.ops.scene.new(type="EMPTY")
    bpy.context.scene.background_set = background
    assert_close(sample_joints(rig, FRAMES), expected)


def test_custom_property_on_root_bone_may_drive_influence():
    rig, chain = create_chain()
    root = rig.pose.bones["b0"]
    root["ik"] = 0.0
    add_driver(chain, "influence", rig, 'pose.bones["b0"]["ik"]')
    for frame, value in ((1, 0.0), (9, 1.0)):
        root["ik"] = value
        root.keyframe_insert('["ik"]', frame=frame)
    for frame in (9, 1, 17, 3):
        bpy.context.scene.frame_set(frame)
        assert (get_relative_error(chain) < 1e-5) == (frame >= 9)


def test_chains_with_equal_names_are_independent():
    rig, _ = create_chain()
    rig.dhik_chains[0].root_bone = "b2"
    activate_object(rig)
    add_chain(rig, "b0", "b1", name="b4")
    rig.dhik_chains[1].target.location.z += 0.02
    rig.dhik_chains[1].target.location.y -= 0.03
    bpy.context.scene.frame_set(1)
    assert max(map(get_relative_error, rig.dhik_chains)) < 1e-5
