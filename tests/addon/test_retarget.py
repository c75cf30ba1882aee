"""Retarget: the result, the bone map and its presets, and the refusals."""

import bpy
import numpy as np
import pytest
from bl_ext.user_default.dhik.dhik_addon.blender.anatomy import RigAnatomy
from bl_ext.user_default.dhik.dhik_addon.tools.retarget.run import RetargetOptions, retarget_clips
from humanoids import get_head, list_limbs
from retarget_scenes import (
    FRAMES,
    create_humanoid_rig,
    create_pair,
    create_source,
    list_action_names,
    measure_direction_errors,
    sample_limbs,
)
from scenes import (
    BENT_LEG,
    activate_object,
    assert_close,
    assign_action,
    create_simple_rig,
    describe_file,
    get_keyframes,
    insert_keys,
    load_real_rig,
    push_down_action,
    sample_joints,
    select_bones,
)


def import_second_rig(name):
    existing = set(bpy.data.objects)
    load_real_rig(name)
    (rig,) = (owner for owner in set(bpy.data.objects) - existing if owner.pose)
    activate_object(rig)
    return rig


def list_recognized_joints(rig):
    limbs = RigAnatomy(rig).body.limbs
    return [[*(segment.bone for segment in limb.segments), limb.end] for limb in limbs]


@pytest.mark.parametrize(
    ("source_name", "name"),
    [("cmu", "unreal"), ("unreal", "biped"), ("biped", "mmd"), ("daz", "mixamo")],
)
def test_limbs_follow_source_and_planted_foot_does_not_slide(source_name, name):
    source, rig = create_pair(source_name, name)
    rig.scale, rig.rotation_euler.z = (0.01,) * 3, 2.0
    for bone, mode in zip(rig.pose.bones, ("ZXY", "AXIS_ANGLE") * 99, strict=False):
        bone.rotation_mode = mode
    assert bpy.ops.dhik.retarget(source=source.name) == {"FINISHED"}
    joints, expected = sample_limbs(rig), sample_limbs(source)
    assert np.median(measure_direction_errors(joints, expected), 0).max() < 5
    slide, source_slide = (np.ptp(item[:, 0, 2, 0]) for item in (joints, expected))
    assert slide < source_slide / 5


def test_copy_with_other_rolls_rest_pose_and_units_has_equal_joints():
    source = create_source("mixamo")
    rig, _ = create_humanoid_rig("mixamo")
    rng = np.random.default_rng(0)
    for bone in rig.pose.bones[1:]:
        bone.rotation_quaternion = 1, *rng.normal(size=3) * 0.1
    select_bones(rig)
    bpy.ops.pose.armature_apply()
    bpy.ops.object.mode_set(mode="EDIT")
    for bone in rig.data.edit_bones:
        bone.head, bone.tail, bone.roll = bone.head * 100, bone.tail * 100, rng.uniform(-3, 3)
    bpy.ops.object.mode_set(mode="POSE")
    bpy.ops.dhik.retarget(source=source.name, lock_feet=False)
    assert_close(sample_joints(rig, FRAMES) / 100, sample_joints(source, FRAMES), 1e-4)


def test_travel_of_source_object_goes_to_hips_or_connected_parent():
    source, rig = create_pair()
    insert_keys(source, "location", {1: (0, 0, 0), 48: (0, -2, 0)})
    bpy.ops.object.mode_set(mode="EDIT")
    rig.data.edit_bones["root"].tail = rig.data.edit_bones["pelvis"].head
    rig.data.edit_bones["pelvis"].use_connect = True
    bpy.ops.object.mode_set(mode="OBJECT")
    bpy.ops.dhik.retarget(source=source.name, lock_feet=False)
    legs, source_legs = (sample_limbs(owner, frames=(1, 48))[:, 0] for owner in (rig, source))
    ratio = np.divide(
        *(np.linalg.norm(np.diff(x[0], axis=0), axis=1).sum() for x in (legs, source_legs))
    )
    assert legs[1, 0, 1] - legs[0, 0, 1] == pytest.approx(-2 * ratio, abs=0.01)


def test_second_run_does_not_stack_and_revert_restores_previous_clip():
    source, rig = create_pair()
    insert_keys(rig.pose.bones["spine_01"], "scale", {1: (2, 2, 2), 9: (3, 3, 3)})
    previous, source_keys = rig.animation_data.action, get_keyframes(source.animation_data.action)
    bpy.ops.dhik.retarget(source=source.name)
    names, keys = list_action_names(), get_keyframes(rig.animation_data.action)
    assert measure_direction_errors(sample_limbs(rig), sample_limbs(source))[:, 2:].max() < 0.1
    assert tuple(rig.pose.bones["spine_01"].scale) == (1, 1, 1)
    bpy.ops.dhik.retarget()
    assert (list_action_names(), get_keyframes(rig.animation_data.action)) == (names, keys)
    assert get_keyframes(source.animation_data.action) == source_keys
    bpy.ops.dhik.revert_clip()
    assert rig.animation_data.action == previous
    assert len(bpy.data.actions) == 2


def test_all_clips_get_one_action_each_and_strips_stay():
    source, rig = create_pair("unreal", "unreal")
    insert_keys(rig.pose.bones["head"], "location", {1: (0, 0, 0), 9: (0, 0, 0)})
    strip_action = rig.animation_data.action
    push_down_action(rig)
    other = source.animation_data.action.copy()
    other.name = "Other"
    push_down_action(source)
    assign_action(source, other)
    for _ in range(2):
        bpy.ops.dhik.retarget(source=source.name, all_clips=True)
        names = [name for name in list_action_names() if name.endswith(")")]
        assert names == [f"Other ({rig.name})", f"Squats ({rig.name})"]
    assert rig.animation_data.action.name == names[0]
    assert rig.animation_data.nla_tracks[0].strips[0].action == strip_action


def test_edited_map_is_used_and_survives_in_preset(tmp_path):
    source, rig = create_pair()
    bpy.ops.dhik.map_bones(source=source.name)
    assert rig.dhik_bone_map["lowerarm_l"].source_bone == "LeftForeArm"
    rig.dhik_bone_map["lowerarm_l"].source_bone = "RightForeArm"
    bpy.ops.dhik.save_bone_map(filepath=str(tmp_path / "map"))
    bpy.ops.dhik.map_bones()
    assert rig.dhik_bone_map["lowerarm_l"].source_bone == "LeftForeArm"
    bpy.ops.dhik.load_bone_map(filepath=str(tmp_path / "map.json"))
    bpy.ops.dhik.retarget()
    errors = measure_direction_errors(sample_limbs(rig)[:, 2], sample_limbs(source)[:, 3])
    assert errors[:, 1].max() < 0.1 < errors[:, 0].min()


@pytest.mark.parametrize("text", ["[1]", "{", '{"pelvis": 3}', '{"absent": "Hips"}'])
def test_invalid_preset_is_refused(tmp_path, text):
    rig, _ = create_humanoid_rig("unreal")
    (path := tmp_path / "map.json").write_text(text)
    with pytest.raises(RuntimeError, match=r"not a bone map|for another rig"):
        bpy.ops.dhik.load_bone_map(filepath=str(path))
    assert not rig.dhik_bone_map


def test_character_controls_are_keyed():
    source, rig = create_pair()
    bpy.ops.dhik.retarget(source=source.name)
    expected = sample_limbs(rig)
    bpy.ops.dhik.revert_clip()
    bpy.ops.dhik.add_character_controls()
    bpy.ops.dhik.retarget(source=source.name)
    assert_close(sample_limbs(rig), expected, 2e-3)
    for chain in list_limbs(rig):
        assert_close(get_head(rig, chain.target_bone), get_head(rig, chain.tip_bone), 2e-3)
        assert chain.status == "On target"


@pytest.mark.parametrize(
    ("problem", "message"),
    [
        ("unknown", 'no armature "absent"'),
        ("itself", "source is the active rig"),
        ("no clip", "has no clip"),
        ("legless source", 'No legs were found on "Rig"'),
        ("legless target", 'No legs were found on "Rig"'),
        ("stale map", 'The bone map has "absent"'),
        ("zero scale", "zero scale"),
        ("no contact", "no foot contact"),
    ],
)
def test_refusal_has_message_and_changes_nothing(problem, message):
    source, rig = create_pair()
    name = {"unknown": "absent", "itself": rig.name}.get(problem, source.name)
    if problem == "no clip":
        source.animation_data.action = None
    elif problem == "legless source":
        name = create_simple_rig(BENT_LEG).name
    elif problem == "legless target":
        rig = create_simple_rig(BENT_LEG)
    elif problem == "stale map":
        bpy.ops.dhik.map_bones(source=name)
        rig.dhik_bone_map["head"].source_bone = "absent"
    elif problem == "zero scale":
        rig.scale.x = 0
    elif problem == "no contact":
        insert_keys(source, "location", {-99: (0, 0, 0), 199: (0, 0, 200)})
        source.animation_data.action.use_frame_range = True
        source.animation_data.action.frame_range = 1, 48
    activate_object(rig)
    bpy.context.scene.frame_set(1)
    before = describe_file()
    with pytest.raises(RuntimeError, match=message):
        bpy.ops.dhik.retarget(source=name)
    assert describe_file() == before


def test_cancelling_at_any_step_changes_nothing():
    source, rig = create_pair()
    rig.animation_data_create()
    depsgraph, before = bpy.context.evaluated_depsgraph_get(), describe_file()
    for step_count in (1, 3, 5, 12):
        steps = retarget_clips(rig, source, RetargetOptions(), depsgraph)
        assert all(0 <= next(steps).fraction <= 1 for _ in range(step_count))
        steps.close()
        assert describe_file() == before


@pytest.mark.parametrize(
    ("capture", "character"),
    [
        ("cmu_jumping_jacks.bvh", "quaternius_female.glb"),
        ("cmu_stairs.bvh", "rokoko_video_dance.bvh"),
    ],
)
def test_real_capture_keeps_limb_directions(capture, character):
    source = load_real_rig(capture)
    rig = import_second_rig(character)
    bpy.ops.dhik.retarget(source=source.name)
    joints, expected = (
        sample_limbs(owner, list_recognized_joints(owner), range(2, 120, 5))
        for owner in (rig, source)
    )
    assert np.median(measure_direction_errors(joints, expected), 0).max() < 15


def test_rigify_gets_keys_only_on_controls():
    """Keep this last: after Rigify generates a rig, a glTF import can crash Blender 4.3."""
    source = create_source()
    bpy.ops.preferences.addon_enable(module="rigify")
    bpy.ops.object.armature_basic_human_metarig_add()
    bpy.ops.pose.rigify_generate()
    rig = bpy.context.object
    bpy.ops.dhik.retarget(source=source.name, lock_feet=False)
    joints = sample_limbs(rig, list_recognized_joints(rig))
    assert measure_direction_errors(joints, sample_limbs(source)).max() < 0.5
    paths = {key[0] for key in get_keyframes(rig.animation_data.action)}
    assert paths and not [path for path in paths if path[12:16] in ("DEF-", "ORG-", "MCH-")]
