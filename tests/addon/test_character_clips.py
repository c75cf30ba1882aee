"""A character's controls with clips: existing ones, new ones, bakes and exports."""

import bpy
import numpy as np
import pytest
from humanoids import (
    assert_same_pose,
    create_character,
    create_posable_character,
    get_axes,
    get_hips,
    get_matrices,
    list_limbs,
    list_own_bones,
    measure_limb,
    measure_tip_error,
    move_bone,
    sample_matrices,
)
from mathutils import Euler, Matrix, Vector
from scenes import (
    assert_close,
    assign_action,
    create_empty,
    get_channels,
    get_evaluated,
    get_keyframes,
    import_rig,
    insert_keys,
    push_down_action,
    reopen_as_library,
    save_and_reopen,
    select_bones,
)

FRAMES = range(1, 13)
ANIMATED_RIGS = (
    "m2m_fox_in_place.glb",
    "khronos_fox.glb",
    "pab_walk.fbx",
    "cmu_stairs.bvh",
    "fair_zombie.bvh",
    "rocketbox_turn_to_walk.fbx",
)


def key_fk_clip(rig, seed):
    """Give `rig` a new action that rotates all its own bones at random."""
    generator = np.random.default_rng(seed)
    rig.animation_data_create().action = None
    for bone in map(rig.pose.bones.get, list_own_bones(rig)):
        rotations = (
            Euler(angles).to_quaternion() for angles in generator.uniform(-0.3, 0.3, (2, 3))
        )
        insert_keys(bone, "rotation_quaternion", dict(zip((1, 12), rotations, strict=True)))
    rig.animation_data.action.use_fake_user = True
    return rig.animation_data.action


def key_reach(rig):
    """Key a crouch, a foot roll and a reach that moves the hips."""
    (_, forward, up), leg, arm = get_axes(rig), list_limbs(rig, "LEG")[0], list_limbs(rig)[-2]
    hips, bones, length = get_hips(rig), rig.pose.bones, measure_limb(leg)
    moves = {hips.name: -0.1 * length * up, arm.target_bone: length * (1.2 * forward - 0.3 * up)}
    for name, offset in moves.items():
        bones[name].keyframe_insert("location", frame=1)
        move_bone(rig, name, offset)
        bones[name].keyframe_insert("location", frame=12)
    insert_keys(bones[leg.roll_bone], "rotation_euler", {1: (0, 0, 0), 12: (0.9, 0, 0)})
    bpy.context.scene.frame_end = 12


@pytest.mark.parametrize("name", ANIMATED_RIGS)
def test_clips_play_as_before_and_move_to_the_controls(name):
    rig = create_character(name)
    names, active = list_own_bones(rig), rig.animation_data.action
    frames = np.unique(
        np.linspace(*active.frame_range, 15).clip(np.ceil(active.frame_range[0])).astype(int)
    )
    actions = [*(list(bpy.data.actions)[-2:] if name.endswith("glb") else ()), active]

    def sample_clips():
        poses = []
        for action in actions:
            assign_action(rig, action)
            poses.append(sample_matrices(rig, names, frames))
        return np.array(poses)

    expected, keyframes = sample_clips(), get_keyframes(active)
    bpy.ops.dhik.add_character_controls()
    size = measure_limb(list_limbs(rig)[0])
    assert_same_pose(sample_clips(), expected, size, 1e-5, 1e-4)
    assert {chain.status for chain in rig.dhik_chains} == {"Not for this clip"}

    bpy.ops.dhik.move_clip_to_controls()
    assert_same_pose(sample_clips(), expected, size, 1e-3, 5e-3)
    assert {chain.status for chain in rig.dhik_chains} == {"On target"}
    assert get_keyframes(active).items() >= keyframes.items()
    with pytest.raises(RuntimeError, match="on the controls already"):
        bpy.ops.dhik.move_clip_to_controls()
    chain = list_limbs(rig, "LEG")[0]
    move_bone(rig, chain.target_bone, 0.2 * size * get_axes(rig)[2])
    assert measure_tip_error(chain) < 1e-4

    bpy.ops.dhik.remove_character_controls()
    assert get_keyframes(active) == keyframes


def test_clip_that_arrives_later_plays_as_it_is():
    rig = create_posable_character()
    key_fk_clip(rig, 0)
    bpy.context.scene.frame_set(5)
    assert {chain.status for chain in rig.dhik_chains} == {"Not for this clip"}
    rig.pose.bones[list_limbs(rig)[0].target_bone].keyframe_insert("location")
    bpy.context.scene.frame_set(6)
    assert {chain.status for chain in rig.dhik_chains} == {"Not for this clip"}


def test_new_action_uses_the_controls_even_if_only_the_hips_are_keyed():
    rig = create_posable_character()
    hips = get_hips(rig)
    hips.keyframe_insert("location", frame=1)
    move_bone(rig, hips.name, (0, 0, -0.2))
    hips.keyframe_insert("location", frame=10)
    for frame in (10, 4):
        bpy.context.scene.frame_set(frame)
        assert max(map(measure_tip_error, list_limbs(rig, "LEG"))) < 1e-4


def test_new_clip_keeps_the_pose_and_the_old_action():
    rig = create_character()
    action, names = key_fk_clip(rig, 1), list_own_bones(rig)
    action.use_fake_user = False
    bpy.ops.dhik.add_character_controls()
    (pose,) = sample_matrices(rig, names, [7])
    bpy.ops.dhik.new_clip()
    assert_same_pose(get_matrices(rig, names), pose, 1)
    assert action.users and {chain.status for chain in rig.dhik_chains} == {"On target"}


def test_fk_strip_plays_beside_a_strip_on_the_controls():
    rig = create_character()
    key_fk_clip(rig, 2)
    names = list_own_bones(rig)
    expected = sample_matrices(rig, names, FRAMES)
    push_down_action(rig)
    bpy.ops.dhik.add_character_controls()
    bpy.ops.dhik.new_clip()
    key_reach(rig)
    push_down_action(rig, 30)
    rig.animation_data.nla_tracks[-1].strips[0].extrapolation = "NOTHING"
    assert_same_pose(sample_matrices(rig, names, FRAMES), expected, 1)
    bpy.context.scene.frame_set(33)
    assert max(map(measure_tip_error, list_limbs(rig, "ARM"))) < 1e-4


@pytest.mark.parametrize("options", [{}, {"tolerance": 0.001}, {"replace": True}], ids=str)
@pytest.mark.parametrize("name", ["unreal", "biped", "m2m_fox_in_place.glb"])
def test_bake_has_the_pull_and_goes_back(name, options):
    rig = create_posable_character(name)
    key_reach(rig)
    names, keyframes = list_own_bones(rig), get_keyframes(rig.animation_data.action)
    live = sample_matrices(rig, names, FRAMES)
    assert_same_pose(sample_matrices(rig, names, FRAMES[::-1]), live[::-1], 1, 0, 0)
    bpy.context.scene.frame_set(12)
    channels = get_channels(rig)
    bpy.ops.dhik.bake(**options)
    assert {chain.status for chain in rig.dhik_chains} == {"Baked"}
    assert_same_pose(
        sample_matrices(rig, names, FRAMES), live, 1, options.get("tolerance", 1e-4) * 3, 0.02
    )
    baked = get_keyframes(rig.animation_data.action)
    bpy.ops.dhik.bake(**options)
    assert get_keyframes(rig.animation_data.action) == baked
    bpy.ops.dhik.unbake()
    assert get_keyframes(rig.animation_data.action) == keyframes
    assert_same_pose(sample_matrices(rig, names, FRAMES), live, 1)
    assert get_channels(rig) == channels


def test_baking_again_follows_an_edited_control():
    rig = create_posable_character()
    key_reach(rig)
    bpy.ops.dhik.bake()
    move_bone(rig, list_limbs(rig, "LEG")[1].target_bone, (0, 0.1, 0.1))
    bpy.ops.dhik.bake()
    for frame in (1, 6, 12):
        bpy.context.scene.frame_set(frame)
        assert measure_tip_error(list_limbs(rig, "LEG")[1]) < 1e-4


def test_removal_keeps_what_was_animated():
    rig = create_posable_character()
    key_reach(rig)
    insert_keys(list_limbs(rig)[0], "influence", {1: 0.5, 12: 1})
    names, action = list_own_bones(rig), rig.animation_data.action
    live = sample_matrices(rig, names, FRAMES)
    bpy.ops.dhik.remove_character_controls()
    assert rig.pose.bones.keys() == names and rig.animation_data.action == action
    assert_same_pose(sample_matrices(rig, names, FRAMES), live, 1, 1e-3, 5e-3)
    for path, _ in get_keyframes(action):
        rig.path_resolve(path)


@pytest.mark.parametrize("suffix", [".glb", ".fbx"])
def test_export_has_the_motion_and_no_controls(suffix, tmp_path):
    rig = create_posable_character("quaternius_female.glb")
    key_reach(rig)
    names, deforming = list_own_bones(rig), [bone.use_deform for bone in rig.data.bones]
    live = sample_matrices(rig, names, FRAMES)[..., :3, 3]
    bpy.ops.dhik.export(filepath=str(path := tmp_path / f"character{suffix}"))
    assert [bone.use_deform for bone in rig.data.bones] == deforming
    bpy.ops.wm.read_homefile(use_empty=True)
    rig = import_rig(path)
    assert set(rig.pose.bones.keys()) == set(names)
    first = round(rig.animation_data.action.frame_range[0])
    frames = np.array(rig.matrix_world) @ sample_matrices(rig, names, np.arange(12) + first)
    assert_close(frames[..., :3, 3], live, 1e-3)


def test_motion_path_follows_the_pulled_hips():
    rig = create_posable_character()
    key_reach(rig)
    hips = get_hips(rig)
    live = sample_matrices(rig, [hips.name], FRAMES)[:, 0, :3, 3]
    select_bones(rig, [hips.name])
    bpy.ops.pose.paths_calculate(range="SCENE", bake_location="HEADS")
    assert_close([point.co for point in hips.motion_path.points][:11], live[:11], 1e-4)


def test_pose_from_an_action_restores_the_limbs():
    rig = create_posable_character()
    key_reach(rig)
    names, action = list_own_bones(rig), rig.animation_data.action
    (expected,) = sample_matrices(rig, names, [12])
    rig.animation_data.action = None
    for bone in rig.pose.bones:
        bone.matrix_basis = Matrix()
    rig.pose.apply_pose_from_action(action, evaluation_time=12)
    rig.update_tag()
    assert_same_pose(get_matrices(rig, names), expected, 1)


@pytest.mark.parametrize("method", ["saved", "linked", "override"])
def test_character_plays_from_a_file(method, tmp_path):
    rig = create_posable_character()
    key_reach(rig)
    names, name = list_own_bones(rig), rig.name
    live = sample_matrices(rig, names, FRAMES)
    if method == "saved":
        save_and_reopen(tmp_path)
    else:
        reopen_as_library([rig], tmp_path, method == "override")
    rig = bpy.context.scene.objects[name]
    assert_same_pose(sample_matrices(rig, names, FRAMES), live, 1)
    assert get_evaluated(rig).pose.bones[get_hips(rig).name].custom_shape


def test_hand_that_holds_a_prop_pulls_the_body_and_bakes():
    rig, prop = create_posable_character(), create_empty()
    insert_keys(prop, "location", {2: (0, 0, 0), 10: (-0.2, -0.6, -0.2)})
    chain, names = list_limbs(rig, "ARM")[0], list_own_bones(rig)
    rig.dhik_active_index = list(rig.dhik_chains).index(chain)
    bpy.ops.dhik.pin(frame_start=2, frame_end=10, parent=prop.name)
    live = sample_matrices(rig, names, FRAMES)
    hands = live[:, names.index(chain.tip_bone), :3, 3]
    assert_close(hands[9:] - hands[1], prop.location, 1e-4)
    bpy.ops.dhik.remove_character_controls()
    assert bpy.data.objects.keys() == sorted([rig.name, prop.name])
    assert_same_pose(sample_matrices(rig, names, FRAMES), live, 1, 1e-3, 5e-3)


@pytest.mark.parametrize("bone_name", ["head", "pelvis", "hand_r"])
def test_hand_follows_a_bone_of_its_own_body(bone_name):
    rig = create_posable_character()
    left, right = list_limbs(rig, "ARM")
    for chain, position in ((left, (0.1, -0.2, 1.2)), (right, (-0.1, -0.2, 1.2))):
        move_bone(rig, chain.target_bone, position - get_matrices(rig, [chain.tip_bone])[0, :3, 3])
    control = rig.pose.bones[right.target_bone]
    insert_keys(
        control,
        "location",
        {1: control.location[:], 12: control.location + Vector((0.1, -0.05, 0))},
    )
    insert_keys(get_hips(rig), "location", {1: (0, 0, 0), 12: (0.03, -0.03, 0.03)})
    rig.dhik_active_index = list(rig.dhik_chains).index(left)
    bpy.ops.dhik.pin(frame_start=1, frame_end=12, parent=rig.name, parent_bone=bone_name)
    parents, hands = sample_matrices(rig, [bone_name, "hand_l"], FRAMES).swapaxes(0, 1)
    offsets = np.linalg.inv(parents) @ hands
    assert_same_pose(offsets, offsets[0], 1)
    assert {chain.status for chain in list_limbs(rig)} == {"On target"}


def test_undo_and_redo_of_the_controls():
    rig = create_character()
    name, bone_count = rig.name, len(rig.pose.bones)
    bpy.ops.ed.undo_push()
    bpy.ops.dhik.add_character_controls("EXEC_DEFAULT", True)
    bpy.ops.ed.undo()
    rig = bpy.data.objects[name]
    assert (len(rig.pose.bones), len(rig.dhik_chains)) == (bone_count, 0)
    bpy.ops.ed.redo()
    rig = bpy.data.objects[name]
    move_bone(rig, get_hips(rig).name, (0, 0, -0.2))
    assert max(map(measure_tip_error, list_limbs(rig, "LEG"))) < 1e-4
