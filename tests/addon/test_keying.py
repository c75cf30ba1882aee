"""Blender's own pose and keying tools treat a live chain as they treat an IK constraint."""

import addon_utils
import bpy
import numpy as np
import pytest
from scenes import (
    EXTENSION,
    add_chain,
    assert_apart,
    assert_close,
    connect_points,
    create_animated_scene,
    create_armature,
    create_simple_rig,
    get_channels,
    get_joints,
    get_keyframes,
    get_relative_error,
    insert_keys,
    make_curved_points,
    move_target_inward,
    run_in_editor,
    sample_joints,
    select_bones,
)

FRAMES = range(1, 21)
FK_ROTATION = (0.8, 0.0, 0.6, 0.0)


def create_posed_chain(has_parent=True, **settings):
    points = make_curved_points(5)
    rig = create_simple_rig(points) if has_parent else create_armature(connect_points(points))
    rig.pose.bones["b2"].rotation_quaternion = FK_ROTATION
    chain = add_chain(rig, **settings)
    move_target_inward(chain)
    select_bones(rig)
    return rig, chain


def test_original_channels_hold_fk_pose_and_matrices_hold_solved_pose():
    rig, chain = create_animated_scene()
    chain.enabled = False
    expected = [sample_joints(rig, [frame]).any() and get_channels(rig) for frame in FRAMES]
    chain.enabled = True
    for frame, channels in zip(FRAMES, expected, strict=True):
        joints = sample_joints(rig, [frame])[0]
        assert get_channels(rig) == channels
        assert_close(rig.matrix_world @ rig.pose.bones["b5"].tail, joints[-1, 1])


@pytest.mark.parametrize("settings", [{}, {"twist": 1.0}, {"solver": "HELIX"}])
def test_insert_keyframe_preserves_fk_and_solved_motion(settings):
    rig, chain = create_posed_chain(influence=0.5, **settings)
    insert_keys(rig.pose.bones["b1"], "rotation_quaternion", {1: (1, 0, 0, 0), 20: FK_ROTATION})
    solved = sample_joints(rig, FRAMES)
    bpy.context.scene.frame_set(1)
    run_in_editor("VIEW_3D", bpy.ops.anim.keyframe_insert)
    assert_close(sample_joints(rig, FRAMES), solved)
    chain.enabled = False
    assert rig.pose.bones["b2"].rotation_quaternion[:] == pytest.approx(FK_ROTATION)


def test_auto_keying_keys_fk_rotation():
    rig, chain = create_posed_chain()
    select_bones(rig, ["b0"])
    insert_keys(rig.pose.bones["b0"], "rotation_quaternion", {1: FK_ROTATION})
    bpy.context.tool_settings.use_keyframe_insert_auto = True
    run_in_editor("VIEW_3D", bpy.ops.pose.rot_clear)
    keyframes = get_keyframes(rig.animation_data.action)
    path = 'pose.bones["b0"].rotation_quaternion'
    assert [keyframes[path, index][0][1] for index in range(4)] == [1, 0, 0, 0]
    assert get_relative_error(chain) < 1e-5


def test_copy_clear_and_paste_restore_fk_pose():
    rig, _ = create_posed_chain(influence=0.7)
    channels, joints = get_channels(rig), get_joints(rig)
    run_in_editor("VIEW_3D", bpy.ops.pose.copy)
    run_in_editor("VIEW_3D", bpy.ops.pose.transforms_clear)
    assert {bone.rotation_quaternion[:] for bone in rig.pose.bones} == {(1, 0, 0, 0)}
    assert_apart(get_joints(rig), joints)
    run_in_editor("VIEW_3D", bpy.ops.pose.paste)
    assert get_channels(rig) == channels
    assert_close(get_joints(rig), joints)


def test_pose_asset_stores_and_applies_fk_pose():
    rig, _ = create_posed_chain(influence=0.7)
    joints = get_joints(rig)
    addon_utils.enable("pose_library", default_set=True)
    library = {"asset_library_reference": "LOCAL"} if bpy.app.version >= (4, 4) else {}
    bpy.ops.poselib.create_pose_asset(pose_name="Pose", **library)
    asset = bpy.data.actions["Pose"]
    assert get_keyframes(asset)['pose.bones["b0"].rotation_quaternion', 0][0][1] == 1
    run_in_editor("VIEW_3D", bpy.ops.pose.transforms_clear)
    rig.pose.apply_pose_from_action(asset, evaluation_time=asset.frame_range[0])
    assert_close(get_joints(rig), joints)


def test_motion_path_follows_solved_pose():
    rig, _ = create_animated_scene()
    expected = sample_joints(rig, FRAMES)
    bpy.context.scene.frame_set(5)
    select_bones(rig)
    bpy.ops.pose.paths_calculate(display_type="RANGE", range="SCENE", bake_location="TAILS")
    for index, bone in enumerate(rig.pose.bones):
        assert_close([point.co for point in bone.motion_path.points[:19]], expected[:19, index, 1])
    assert_close(get_joints(rig), expected[4])


@pytest.mark.parametrize("has_parent", [True, False])
@pytest.mark.parametrize("method", ["visual keying", "apply visual transform"])
def test_visual_pose_transfers_to_channels(method, has_parent):
    rig, chain = create_posed_chain(has_parent)
    solved = get_joints(rig)
    if method == "visual keying":
        run_in_editor("VIEW_3D", bpy.ops.anim.keyframe_insert_by_name, type="BUILTIN_KSI_VisualRot")
    else:
        bpy.ops.pose.visual_transform_apply()
    chain.enabled = False
    assert_close(sample_joints(rig, [2]), solved)
    assert not any(bone.constraints for bone in rig.pose.bones)


def test_nla_bake_records_solved_pose():
    rig, _ = create_animated_scene()
    solved = sample_joints(rig, FRAMES)
    select_bones(rig)
    bpy.ops.nla.bake(frame_end=20, visual_keying=True, use_current_action=True, bake_types={"POSE"})
    bpy.ops.dhik.remove_chain()
    assert_close(sample_joints(rig, FRAMES), solved)


@pytest.mark.parametrize("use_auto_key", [False, True])
def test_fk_value_equal_to_last_output_is_recognized(use_auto_key):
    rig, chain = create_posed_chain()
    bpy.context.tool_settings.use_keyframe_insert_auto = use_auto_key
    if use_auto_key:
        for bone in rig.pose.bones:
            insert_keys(bone, "rotation_quaternion", {1: bone.rotation_quaternion[:]})
    insert_keys(chain, "influence", {10: 1, 11: 0})
    solved = sample_joints(rig, [10])[0]
    bpy.ops.dhik.keep_as_fk()
    assert_close(sample_joints(rig, [1, 11])[1], solved)


def test_locked_axis_does_not_hide_a_key_of_zero():
    rig, chain = create_posed_chain()
    bone = rig.pose.bones["b1"]
    bone.rotation_mode, bone.lock_ik_y, bone.lock_ik_z = "XYZ", True, True
    insert_keys(bone, "rotation_euler", {1: (0.2, 0, 0), 20: (0.2, 0, 0.8)})
    insert_keys(chain, "influence", {1: 0.5, 20: 1})
    poses = sample_joints(rig, [1, 20, 1])
    assert np.array_equal(poses[0], poses[2])


def test_keep_as_fk_warns_about_existing_keys(capfd):
    rig, _ = create_animated_scene()
    keyframes = get_keyframes(rig.animation_data.action)
    bpy.ops.dhik.keep_as_fk()
    assert "Warning: These bones have keys" in capfd.readouterr().out
    assert get_keyframes(rig.animation_data.action) == keyframes


def test_disabling_extension_leaves_fk_pose_and_no_driver():
    rig, chain = create_posed_chain(has_parent=False, enabled=False)
    fk = get_joints(rig)
    chain.enabled = True
    solved = get_joints(rig)
    addon_utils.disable(EXTENSION)
    try:
        assert_close(get_joints(rig), fk)
        assert not (rig.animation_data.drivers or rig.pose.bones["b0"].constraints)
    finally:
        addon_utils.enable(EXTENSION)
    assert_close(get_joints(rig), solved)
