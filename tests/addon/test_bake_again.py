"""A second bake and Back to Live change only what a bake owns, and lose nothing."""

from functools import partial

import bpy
import pytest
from bl_ext.user_default.dhik.dhik_addon.blender.actions import get_curves
from scenes import (
    activate_object,
    add_chain,
    animate_target,
    assert_apart,
    assert_close,
    assign_action,
    assign_new_slot,
    create_animated_scene,
    create_clips_with_targets,
    create_empty,
    create_simple_rig,
    create_torso,
    create_two_clip_rig,
    describe_file,
    disable_extension,
    get_keyframes,
    get_relative_error,
    insert_keys,
    make_curved_points,
    move_target_inward,
    push_down_action,
    reopen_as_library,
    sample_joints,
    save_and_reopen,
)

FRAMES = range(1, 21)
ROTATION = (0.875, 0.25, 0.125, 0.0)


def find_curve(rig, bone_name, name="rotation_quaternion", index=1):
    path = rig.pose.bones[bone_name].path_from_id(name)
    return next(
        curve
        for curve in get_curves(rig.animation_data)
        if (curve.data_path, curve.array_index) == (path, index)
    )


def list_keys(curve):
    return [key.co[:] for key in curve.keyframe_points]


@pytest.mark.parametrize("bone_name", ["hips", "b2"])
@pytest.mark.parametrize("has_pole", [False, True])
def test_second_bake_preserves_later_keys(bone_name, has_pole):
    rig, _ = create_animated_scene()
    if has_pole:
        bpy.ops.dhik.add_pole(ride="PARENT")
    bpy.ops.dhik.bake()
    insert_keys(rig.pose.bones[bone_name], "rotation_quaternion", {7: ROTATION, 30: ROTATION})
    expected = sample_joints(rig, range(1, 35))
    bpy.ops.dhik.bake()
    assert_close(sample_joints(rig, range(1, 35)), expected, 0)


@pytest.mark.parametrize("change", ["target", "setting", "limit", "root", "mode", "control bone"])
def test_second_bake_follows_changed_set_up(change):
    rig = create_torso()
    chain = add_chain(rig, "s1", "l2")
    animate_target(chain)
    if change == "control bone":
        chain.root_bone, chain.target, chain.target_bone = "l0", rig, "r0"
    bpy.ops.dhik.bake()
    baked = sample_joints(rig, FRAMES)
    match change:
        case "target":
            chain.target.delta_location.z = 0.1
        case "setting":
            chain.influence = 0.5
        case "limit":
            rig.pose.bones["l1"].lock_ik_z = rig.pose.bones["l1"].lock_ik_x = True
        case "root":
            chain.root_bone = "s3"
        case "mode":
            rig.pose.bones["l1"].rotation_mode = "XYZ"
            chain.target.delta_location.z = 0.1
        case "control bone":
            insert_keys(rig.pose.bones["r0"], "location", {1: (0, 0, 0), 20: (0, 0.2, 0.2)})
    bpy.ops.dhik.bake()
    baked_again = sample_joints(rig, FRAMES)
    assert_apart(baked_again, baked)
    bpy.ops.dhik.unbake()
    assert_close(sample_joints(rig, FRAMES), baked_again)


def test_partial_bake_is_completed_only_if_no_other_chain_is_new():
    rig = create_torso()
    insert_keys(rig.pose.bones["s0"], "location", {1: (0, 0, 0), 20: (0, 0.05, 0)})
    animate_target(add_chain(rig, "l0", "l2"))
    bpy.ops.dhik.bake(frame_start=5, frame_end=12, blend_in=2)
    animate_target(add_chain(rig, "r0", "r2"))
    expected = sample_joints(rig, FRAMES)
    bpy.ops.dhik.bake()
    assert_close(sample_joints(rig, FRAMES), expected)
    bpy.ops.dhik.bake()
    completed = sample_joints(rig, FRAMES)
    bpy.ops.dhik.unbake()
    assert_close(completed, sample_joints(rig, FRAMES))


def test_hand_keys_stay_on_top_of_new_solve():
    rig, chain = create_animated_scene()
    bpy.ops.dhik.bake()
    insert_keys(rig.pose.bones["b2"], "rotation_quaternion", {7: ROTATION})
    chain.target.delta_location.z = 0.1
    bpy.ops.dhik.bake()
    assert (7, ROTATION[1]) in list_keys(find_curve(rig, "b2"))
    for frame in (6, 8):
        bpy.context.scene.frame_set(frame)
        assert get_relative_error(chain) < 1e-5


def test_solving_spine_again_solves_arm_again():
    rig = create_torso()
    animate_target(add_chain(rig, "s0", "s3"))
    add_chain(rig, "l0", "l2").target.location = (0.4, 0.3, 0.7)
    bpy.ops.dhik.bake()
    rig.dhik_chains[0].target.delta_location.x = 0.1
    bpy.ops.dhik.bake()
    baked = sample_joints(rig, FRAMES)
    bpy.ops.dhik.unbake()
    assert_close(baked, sample_joints(rig, FRAMES))


def test_second_bake_keeps_keyed_integer_setting():
    rig, chain = create_animated_scene("HELIX")
    insert_keys(chain, "turns", {1: 1, 20: 3})
    live = sample_joints(rig, FRAMES)
    for _ in range(2):
        bpy.ops.dhik.bake(frame_start=1, frame_end=20)
        assert_close(sample_joints(rig, FRAMES), live)


def test_baking_duplicate_leaves_first_rig():
    for replace in (False, True):
        rig, _ = create_animated_scene()
        bpy.ops.dhik.bake(replace=replace)
        expected = sample_joints(rig, FRAMES)
        activate_object(rig)
        bpy.ops.object.duplicate(linked=True)
        duplicate = bpy.context.object
        duplicate.dhik_chains[0].target.delta_location.z = 0.1
        for operator in (bpy.ops.dhik.bake, bpy.ops.dhik.unbake):
            operator()
            assert_apart(sample_joints(duplicate, FRAMES), expected)
            assert_close(sample_joints(rig, FRAMES), expected, 0)


@pytest.mark.parametrize("replace", [False, True])
def test_revert_keeps_later_keys_in_clip(replace):
    rig, chain = create_animated_scene()
    source = rig.animation_data.action
    name, fk_keys = source.name, list_keys(find_curve(rig, "b1"))
    bpy.ops.dhik.bake(replace=replace)
    for bone_name in ("hips", "b1"):
        insert_keys(rig.pose.bones[bone_name], "rotation_quaternion", {7: ROTATION})
    insert_keys(chain, "influence", {15: 0.125})
    rig.animation_data.action.pose_markers.new("hit").frame = 7
    bpy.ops.dhik.unbake()
    assert (rig.animation_data.action, source.name) == (source, name)
    assert list_keys(find_curve(rig, "hips")) == [(7, 0.25)]
    assert list_keys(find_curve(rig, "b1")) == sorted([*fk_keys, (7, 0.25)])
    assert [time for time, _ in get_keyframes(source)["dhik_chains[0].influence", 0]] == [
        1,
        12,
        15,
        20,
    ]
    assert not any('"b2"' in path for path, _ in get_keyframes(source))
    assert source.pose_markers["hit"].frame == 7


def test_revert_keeps_overwritten_source_key_and_edits_of_source():
    rig, _ = create_animated_scene()
    source, original = rig.animation_data.action, get_keyframes(rig.animation_data.action)
    curve = find_curve(rig, "hips", "location")
    bpy.ops.dhik.bake()
    insert_keys(rig.pose.bones["b1"], "rotation_quaternion", {20: ROTATION})
    curve.keyframe_points.insert(5, 0.5)
    bpy.ops.dhik.unbake()
    assert (5, 0.5) in list_keys(find_curve(rig, "hips", "location"))
    assert (20, 0.25) in list_keys(find_curve(rig, "b1"))
    channel = 'pose.bones["b1"].rotation_quaternion', 1
    assert get_keyframes(bpy.data.actions[f"{source.name} Backup"])[channel] == original[channel]


@pytest.mark.parametrize("state", ["shared", "deleted"])
def test_revert_makes_new_action_if_source_cannot_take_edits(state):
    rig, _ = create_animated_scene()
    source, expected = rig.animation_data.action, sample_joints(rig, FRAMES)
    keys = get_keyframes(source)
    if state == "shared":
        rig.copy().data = rig.data.copy()
    bpy.ops.dhik.bake()
    if state == "deleted":
        bpy.data.actions.remove(source)
    rig.data.bones["b1"].name = "renamed"
    bpy.context.view_layer.update()
    bpy.ops.dhik.unbake()
    assert_close(sample_joints(rig, FRAMES), expected)
    assert state == "deleted" or get_keyframes(source) == keys


def test_revert_blends_later_key_with_nla_again():
    rig, chain = create_animated_scene()
    push_down_action(rig)
    rig.animation_data.action_blend_type = "COMBINE"
    insert_keys(rig.pose.bones["hips"], "location", {1: (0, 0, 0), 20: (0.1, 0, 0)})
    source = rig.animation_data.action
    bpy.ops.dhik.bake()
    insert_keys(rig.pose.bones["hips"], "location", {10: (0.02, 0.03, 0.04)})
    insert_keys(rig.pose.bones["b1"], "rotation_quaternion", {10: (0.8, 0.6, 0, 0)})
    bpy.ops.dhik.unbake()
    chain.enabled = False
    bpy.context.scene.frame_set(10)
    assert (rig.animation_data.action, rig.animation_data.action_blend_type) == (source, "COMBINE")
    assert_close(rig.pose.bones["hips"].location, (0.02, 0.03, 0.04))
    assert_close(rig.pose.bones["b1"].rotation_quaternion, (0.8, 0.6, 0, 0))


EDITS = {
    "interpolation": lambda action, curve: setattr(
        curve.keyframe_points[1], "interpolation", "BACK"
    ),
    "handle": lambda action, curve: setattr(curve.keyframe_points[0], "handle_right", (3, 5)),
    "key type": lambda action, curve: setattr(curve.keyframe_points[1], "type", "BREAKDOWN"),
    "removed key": lambda action, curve: curve.keyframe_points.remove(curve.keyframe_points[1]),
    "extrapolation": lambda action, curve: setattr(curve, "extrapolation", "LINEAR"),
    "mute": lambda action, curve: setattr(curve, "mute", True),
    "modifier": lambda action, curve: curve.modifiers.new("NOISE"),
    "marker": lambda action, curve: action.pose_markers.new("hit"),
    "name": lambda action, curve: setattr(action, "name", "Final"),
    "range": lambda action, curve: setattr(action, "use_frame_range", True),
    "property": lambda action, curve: action.__setitem__("note", "approved"),
    "asset": lambda action, curve: action.asset_mark(),
}


@pytest.mark.parametrize("channel", [("hips", "location"), ("b2",)], ids=["source", "baked"])
@pytest.mark.parametrize("edit", EDITS)
def test_revert_keeps_edited_bake(edit, channel, tmp_path):
    rig, _ = create_animated_scene()
    bpy.ops.dhik.bake()
    action = rig.animation_data.action
    EDITS[edit](action, find_curve(rig, *channel))
    name = action.name
    bpy.ops.dhik.unbake()
    save_and_reopen(tmp_path)
    assert name in bpy.data.actions


@pytest.mark.parametrize("change", ["none", "target", "rig", "disabled", "no target", "removed"])
@pytest.mark.parametrize(
    "options", [{}, {"tolerance": 0.002, "replace": True}, {"frame_start": 4, "blend_in": 2}]
)
def test_revert_deletes_only_what_it_can_make_again(change, options):
    rig, chain = create_animated_scene()
    bpy.ops.dhik.bake(**options)
    uid = rig.animation_data.action.session_uid
    match change:
        case "target":
            chain.target.delta_location.z = 0.01
        case "rig":
            rig.delta_location.z = 0.01
        case "disabled":
            chain.enabled = False
        case "no target":
            chain.target = None
        case "removed":
            bpy.ops.dhik.remove_chain()
    bpy.ops.dhik.unbake()
    assert (uid in [action.session_uid for action in bpy.data.actions]) == (change != "none")


@pytest.mark.parametrize("replace", [False, True])
def test_bake_survives_saving_while_other_clip_plays(replace, tmp_path):
    rig, _ = create_animated_scene()
    bpy.ops.dhik.bake(replace=replace)
    name, expected = rig.animation_data.action.name, sample_joints(rig, FRAMES)
    assign_action(rig, bpy.data.actions.new("Other"))
    for _ in range(2):
        save_and_reopen(tmp_path)
    assign_action(rig := bpy.data.objects["Rig"], bpy.data.actions[name])
    assert_close(sample_joints(rig, FRAMES), expected)


@pytest.mark.parametrize("replace", [False, True])
def test_override_is_baked_twice_and_reverted_across_saving(replace, tmp_path):
    rig, chain = create_animated_scene()
    expected = sample_joints(rig, FRAMES)
    reopen_as_library((rig, chain.target), tmp_path, as_override=True)
    if replace:
        rig = bpy.data.objects["Rig", None]
        assign_action(rig, rig.animation_data.action.copy())
    bake = partial(bpy.ops.dhik.bake, replace=replace)
    for operator in (partial(bake, frame_start=3, frame_end=9), bake, bpy.ops.dhik.unbake):
        activate_object(bpy.data.objects["Rig", None])
        operator()
        save_and_reopen(tmp_path)
        assert_close(sample_joints(bpy.data.objects["Rig", None], range(3, 10)), expected[2:9])
    assert_close(sample_joints(bpy.data.objects["Rig", None], FRAMES), expected)


def test_replace_after_plain_bake_and_revert_restore_file():
    rig, _ = create_animated_scene()
    rig.animation_data.action.name = "Armature|" + "é" * 200
    rig.animation_data.action.asset_mark()
    name, before = rig.animation_data.action.name, describe_file()
    bpy.ops.dhik.bake()
    bpy.ops.dhik.bake(replace=True)
    assert [action.name for action in bpy.data.actions if action.asset_data] == [name]
    assert rig.animation_data.action.name == name
    bpy.ops.dhik.unbake()
    assert describe_file() == before
    assert rig.animation_data.action.asset_data


@pytest.mark.parametrize("edited", ["source", "bake"])
def test_replace_after_plain_bake_keeps_later_keys_of_other_slot(edited):
    rig, _ = create_animated_scene()
    prop = create_empty()
    assign_new_slot(prop, rig.animation_data.action)
    insert_keys(prop, "location", {1: (0, 0, 0)})
    bpy.ops.dhik.bake()
    if edited == "bake":
        prop.animation_data.action = rig.animation_data.action
    insert_keys(prop, "location", {9: (0, 0, 1)})
    bpy.ops.dhik.bake(replace=True)
    for frame, height in ((1, 0), (9, 1)):
        bpy.context.scene.frame_set(frame)
        assert prop.location.z == height


def test_reverting_duplicated_replacement_leaves_backup_to_original():
    rig, _ = create_animated_scene()
    expected = sample_joints(rig, FRAMES)
    bpy.ops.dhik.bake(replace=True)
    original = rig.animation_data.action
    assign_action(rig, original.copy())
    insert_keys(rig.pose.bones["hips"], "location", {7: (0, 0, 0.2)})
    bpy.ops.dhik.unbake()
    assert (7, pytest.approx(0.2)) in list_keys(find_curve(rig, "hips", "location", 2))
    assign_action(rig, original)
    bpy.ops.dhik.unbake()
    assert_close(sample_joints(rig, FRAMES), expected)


@pytest.mark.parametrize("method", ["slot", "track"])
def test_bake_all_clips_uses_target_animation_of_each_clip(method):
    rig, _, expected = create_clips_with_targets(method)
    bpy.ops.dhik.bake_all_clips()
    rig.animation_data.use_nla = False
    with disable_extension():
        for name, joints in expected.items():
            assign_action(rig, bpy.data.actions[name])
            assert_close(sample_joints(rig, range(1, 11)), joints)


def test_clip_without_target_animation_does_not_take_that_of_another():
    rig, _, _ = create_clips_with_targets("track")
    insert_keys(rig.pose.bones["hips"], "location", {1: (0, 0, 0), 10: (0, 0, 0)})
    rig.animation_data.action.name = "Idle"
    bpy.ops.dhik.bake_all_clips()
    assert_close(*sample_joints(rig, [1, 10]))


@pytest.mark.parametrize("timing", [{}, {"scale": 1.5}, {"use_reverse": True}])
def test_bake_all_clips_samples_target_under_strip(timing):
    rig = create_simple_rig(make_curved_points(4))
    insert_keys(rig.pose.bones["hips"], "location", {1: (0, 0, 0), 11: (0, 0.1, 0)})
    animate_target(add_chain(rig), last=48)
    strip = push_down_action(rig, start=25)
    for name, value in timing.items():
        setattr(strip, name, value)
    frames = range(25, int(strip.frame_end) + 1)
    expected, before = sample_joints(rig, frames), describe_file()
    bpy.ops.dhik.bake_all_clips()
    assert_close(sample_joints(rig, frames), expected)
    assert strip.action.frame_range[:] == (1, 11)
    bpy.ops.dhik.unbake()
    assert describe_file() == before


def test_pose_assets_and_constraint_actions_are_no_clips():
    rig = create_two_clip_rig()
    chain = add_chain(rig)
    move_target_inward(chain)
    chain.clips.clear()
    pose, driven = (bpy.data.actions["Idle"].copy() for _ in range(2))
    pose.asset_mark()
    rig.pose.bones["hips"].constraints.new("ACTION").action = driven
    expected = [(action.name, get_keyframes(action)) for action in (pose, driven)]
    bpy.ops.dhik.bake_all_clips()
    assert [(action.name, get_keyframes(action)) for action in (pose, driven)] == expected
    assert sum(action.name.endswith("Backup") for action in bpy.data.actions) == 2
