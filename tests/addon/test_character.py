"""Add Character Controls, posing with them, and removing them."""

import bpy
import characters
import numpy as np
import pytest
from humanoids import (
    REAL_CHARACTERS,
    assert_same_pose,
    clear_pose,
    create_character,
    create_posable_character,
    get_axes,
    get_head,
    get_hips,
    get_matrices,
    list_limbs,
    list_own_bones,
    measure_limb,
    measure_tip_error,
    move_bone,
)
from mathutils import Euler, Matrix
from scenes import (
    add_chain,
    add_constraint,
    create_armature,
    create_empty,
    create_simple_rig,
    get_evaluated,
    make_curved_points,
    save_and_reopen,
    select_bones,
)

ALL_CHARACTERS = (*characters.CONVENTIONS, *REAL_CHARACTERS)


def describe_rig(rig):
    """Return what Remove Character Controls must restore."""
    names = ("lock_location", "custom_shape_scale_xyz", "custom_shape_rotation_euler")
    return {
        "bones": {
            bone.name: (
                bone.parent and bone.parent.name,
                bone.custom_shape,
                bone.color.palette,
                bone.bone.use_deform,
                [constraint.name for constraint in bone.constraints],
                [getattr(bone, name)[:] for name in names],
            )
            for bone in rig.pose.bones
        },
        "display": (rig.show_in_front, rig.data.display_type, rig.data.collections_all.keys()),
        "data": (bpy.data.objects.keys(), bpy.data.meshes.keys(), bpy.data.actions.keys()),
        "chains": (len(rig.dhik_chains), len(rig.dhik_parts)),
    }


def assert_crouches(rig):
    (_, forward, up), legs = get_axes(rig), list_limbs(rig, "LEG")
    hips, length = get_hips(rig), measure_limb(legs[-1])
    start = get_head(rig, hips.name)
    move_bone(rig, hips.name, -0.3 * length * up)
    # Outstretched arms cannot reach their controls now. They may sway the hips, but not lift them.
    travel = (get_head(rig, hips.name) - start) / length
    assert travel @ up == pytest.approx(-0.3, abs=1e-3) and np.linalg.norm(travel) < 0.32
    for chain in legs:
        assert measure_tip_error(chain) < 1e-4 and chain.status == "On target"
    for chain in legs[-2:]:
        knee = next(
            bone
            for bone in rig.pose.bones[chain.root_bone].children_recursive
            if is_knee(bone, chain)
        )
        hip, middle, ankle = get_matrices(rig, [chain.root_bone, knee.name, chain.tip_bone])[
            :, :3, 3
        ]
        assert (middle - (hip + ankle) / 2) @ forward > 0.1 * length


@pytest.mark.parametrize("is_linked", [False, True])
def test_duplicated_character_has_its_own_controls(is_linked):
    rig = create_posable_character()
    expected = get_matrices(rig, list_own_bones(rig))
    bpy.ops.object.mode_set(mode="OBJECT")
    bpy.ops.object.duplicate(linked=is_linked)
    assert_crouches(bpy.context.object)
    assert np.allclose(get_matrices(rig, list_own_bones(rig)), expected, atol=1e-5)


def is_knee(bone, chain):
    is_in_chain = bone in chain.rig.pose.bones[chain.tip_bone].parent_recursive
    return is_in_chain and bone.name not in chain.twist_bones


@pytest.mark.parametrize("name", ALL_CHARACTERS)
def test_controls_are_zero_at_rest_and_hips_crouch(name):
    rig = create_posable_character(name)
    names, size = rig.pose.bones.keys(), measure_limb(list_limbs(rig)[0])
    assert len(list_limbs(rig)) >= 4 and {chain.status for chain in rig.dhik_chains} == {
        "On target"
    }
    assert all(bone.matrix_basis == Matrix() for bone in rig.pose.bones)
    rest = np.array([bone.matrix_local for bone in map(rig.data.bones.get, names)])
    assert_same_pose(get_matrices(rig, names), rest, size)
    for bone in (bone for bone in rig.pose.bones if bone.dhik_control):
        assert bone.custom_shape and not bone.bone.use_deform
        assert bone.bone.collections.keys() == ["dhik Controls"]
    assert get_hips(rig).custom_shape.name == "dhik Ring" and rig.show_in_front
    assert_crouches(rig)
    clear_pose(rig)
    assert_same_pose(get_matrices(rig, names), rest, size)


@pytest.mark.parametrize("name", ["mixamo", "biped", *REAL_CHARACTERS[:3]])
def test_removal_restores_the_rig(name):
    rig = create_character(name)
    names, before = rig.pose.bones.keys(), describe_rig(rig)
    pose, rest = get_matrices(rig, names), np.array([bone.matrix_local for bone in rig.data.bones])
    bpy.ops.dhik.add_character_controls()
    size = measure_limb(list_limbs(rig)[0])
    assert_same_pose(get_matrices(rig, names), pose, size)
    added = describe_rig(rig)
    bpy.ops.dhik.add_character_controls()
    assert describe_rig(rig) == added
    move_bone(rig, list_limbs(rig)[0].target_bone, (0, 0, 0.2 * size))
    bpy.ops.dhik.remove_character_controls()
    assert describe_rig(rig) == before
    assert_same_pose(get_matrices(rig, names), pose, size)
    assert_same_pose([bone.matrix_local for bone in rig.data.bones], rest, size, 1e-5, 1e-4)


@pytest.mark.parametrize("seed", range(6))
def test_adding_keeps_a_random_pose_on_a_transformed_rig(seed):
    generator = np.random.default_rng(seed)
    create = (characters.create_random_humanoid, characters.create_random_quadruped)[seed % 2]
    rig = create_armature(create(generator).bones)
    rig.rotation_euler, rig.scale = (
        generator.uniform(-3, 3, 3),
        [10 ** generator.uniform(-2, 1)] * 3,
    )
    for bone in rig.pose.bones:
        bone.rotation_quaternion = Euler(generator.uniform(-0.4, 0.4, 3)).to_quaternion()
    names = rig.pose.bones.keys()
    pose = get_matrices(rig, names)
    bpy.ops.dhik.add_character_controls()
    assert_same_pose(get_matrices(rig, names), pose, measure_limb(list_limbs(rig)[0]))


def test_adding_keeps_a_squashed_pose():
    rig = create_character()
    rig.pose.bones["spine_02"].scale = (1.2, 0.8, 1)
    names = rig.pose.bones.keys()
    pose = get_matrices(rig, names)
    bpy.ops.dhik.add_character_controls()
    assert_same_pose(get_matrices(rig, names), pose, 1)


def test_rig_whose_object_is_the_hips_gets_a_hips_bone():
    rig = create_character("biped_object_as_hips")
    before = describe_rig(rig)
    bpy.ops.dhik.add_character_controls()
    assert get_hips(rig).dhik_control
    assert_crouches(rig)
    bpy.ops.dhik.remove_character_controls()
    assert describe_rig(rig) == before


@pytest.mark.parametrize("name", ["unreal", "biped", *REAL_CHARACTERS[:3]])
def test_pull_keeps_other_limbs_and_leaves_fk_channels(name):
    rig = create_posable_character(name)
    (left, forward, up), limbs = get_axes(rig), list_limbs(rig)
    chain = (list_limbs(rig, "ARM") or limbs)[0]
    length, root = measure_limb(chain), get_head(rig, chain.root_bone)
    target = root + 1.25 * length * (0.9 * forward - 0.4 * up + 0.17 * left)
    move_bone(rig, chain.target_bone, target - get_head(rig, chain.target_bone))
    assert max(map(measure_tip_error, limbs)) < 1e-4
    assert {limb.status for limb in limbs} == {"On target"}
    assert np.linalg.norm(get_head(rig, chain.root_bone) - root) > 0.2 * length
    assert all(rig.pose.bones[name].matrix_basis == Matrix() for name in list_own_bones(rig))
    move_bone(rig, chain.target_bone, 3 * length * forward)
    assert max(measure_tip_error(limb) for limb in limbs if limb != chain) < 1e-4
    assert chain.status.startswith("Out of reach")


def test_every_control_moves_its_part():
    rig = create_posable_character()
    for chain in rig.dhik_chains:
        for name in filter(None, (chain.target_bone, chain.pole_bone)):
            clear_pose(rig)
            move_bone(rig, get_hips(rig).name, (0, 0, -0.1))
            before = get_matrices(rig, [chain.root_bone])
            move_bone(rig, name, (0.1, 0, 0.02))
            assert np.abs(get_matrices(rig, [chain.root_bone]) - before).max() > 0.02, name


def test_head_looks_at_its_control():
    rig = create_posable_character()
    chain = next(chain for chain in rig.dhik_chains if chain.solver == "AIM")
    move_bone(rig, chain.target_bone, (0.7, 0.3, -0.6))
    head, target = get_matrices(rig, [chain.tip_bone, chain.target_bone])
    rest = np.array(rig.data.bones[chain.tip_bone].matrix_local)
    facing, offset = head[:3, :3] @ rest[:3, :3].T @ get_axes(rig)[1], (target - head)[:3, 3]
    assert facing @ offset / np.linalg.norm(offset) > 0.999 and chain.status == "On target"


def test_controls_move_with_the_object():
    rig = create_posable_character()
    move_bone(rig, list_limbs(rig, "ARM")[0].target_bone, (0, -0.7, 0))
    pose = get_matrices(rig, rig.pose.bones.keys())
    rig.matrix_world = Matrix.LocRotScale((5, -3, 2), Euler((1, 2, 3)), (2, 2, 2))
    assert_same_pose(get_matrices(rig, rig.pose.bones.keys()), pose, 1)


@pytest.mark.parametrize("name", ["unreal", *REAL_CHARACTERS[:3]])
def test_foot_rolls_without_sliding(name):
    rig = create_posable_character(name)
    chain, up = list_limbs(rig, "LEG")[-1], get_axes(rig)[2]
    names, length = [chain.tip_bone, chain.toe_bone], measure_limb(chain)
    move_bone(rig, get_hips(rig).name, -0.15 * length * up)
    rest = get_matrices(rig, names)
    pivots = np.c_[np.reshape(chain.foot_pivots, (3, 3)), np.ones(3)]
    heel, ball, tip = pivots @ get_matrices(rig, [chain.target_bone])[0].T
    for angle, bone_index, pivot in ((-0.5, 0, heel), (0.3, 0, ball), (0.6, 1, tip), (1.3, 1, tip)):
        rig.pose.bones[chain.roll_bone].rotation_euler.x = angle
        foot, _ = frames = get_matrices(rig, names)
        moved = frames[bone_index] @ np.linalg.solve(rest[bone_index], pivot)
        assert np.linalg.norm(moved - pivot) < 1e-4 * length
        turn = Matrix(foot @ np.linalg.inv(rest[0])).to_quaternion().angle
        assert turn == pytest.approx(abs(angle), abs=1e-3) and chain.status == "On target"
        assert (foot - rest[0])[:3, 3] @ up > 0 or angle < 0


@pytest.mark.parametrize("name", ["unreal", "rocketbox_child.fbx", "m2m_fox_in_place.glb"])
def test_paste_pose_and_paste_flipped(name):
    rig = create_posable_character(name)
    (left, forward, up), limbs = get_axes(rig), list_limbs(rig)
    chain, mirrored, length = *limbs[-2:], measure_limb(limbs[-2])
    move_bone(rig, chain.target_bone, length * (0.3 * up + 0.2 * forward - 0.3 * left))
    move_bone(rig, chain.pole_bone, 0.3 * length * left)
    rig.pose.bones[chain.target_bone].rotation_quaternion = Euler((0.3, 0.2, 0.4)).to_quaternion()
    names = [rig.pose.bones[chain.tip_bone].parent.name, chain.tip_bone]
    mirrored_names = [rig.pose.bones[mirrored.tip_bone].parent.name, mirrored.tip_bone]
    pose = get_matrices(rig, names)
    select_bones(rig, [chain.target_bone, chain.pole_bone])
    bpy.ops.pose.copy()
    bpy.ops.pose.transforms_clear()
    bpy.ops.pose.paste()
    assert_same_pose(get_matrices(rig, names), pose, length)
    bpy.ops.pose.transforms_clear()
    bpy.ops.pose.paste(flipped=True)

    def get_motions(frames, bone_names):
        return frames @ np.linalg.inv([rig.data.bones[name].matrix_local for name in bone_names])

    reflection, rest_heads = (
        np.eye(4),
        [rig.data.bones[item.root_bone].head_local for item in limbs[-2:]],
    )
    reflection[:3, :3] -= 2 * np.outer(left, left)
    reflection[:3, 3] = 2 * left * (np.mean(rest_heads, 0) @ left)
    actual = get_motions(get_matrices(rig, mirrored_names), mirrored_names)
    assert_same_pose(actual, reflection @ get_motions(pose, names) @ reflection, length, 0.01, 0.01)


def test_own_bones_cannot_be_dislocated():
    rig = create_posable_character()
    for chain in rig.dhik_chains:
        assert all(rig.pose.bones[chain.root_bone].lock_location)
        assert all(rig.pose.bones[chain.tip_bone].lock_location)
    assert not any(get_hips(rig).lock_location)


@pytest.mark.parametrize("kind", ["ARM", "LEG"])
def test_switching_keeps_the_pose(kind):
    rig = create_posable_character()
    chain, names = list_limbs(rig, kind)[0], list_own_bones(rig)
    index = list(rig.dhik_chains).index(chain)
    move_bone(rig, get_hips(rig).name, (0, 0, -0.15))
    move_bone(rig, chain.target_bone, (0, -0.75 if kind == "ARM" else -0.2, 0))
    rig.pose.bones[list_limbs(rig, "LEG")[0].roll_bone].rotation_euler.x = 0.5
    pose = get_matrices(rig, names)
    bpy.ops.dhik.switch_chain(mode="FK", index=index)
    assert chain.influence == 0
    assert_same_pose(get_matrices(rig, names), pose, 1, 1e-3, 5e-3)
    rig.pose.bones[chain.root_bone].rotation_quaternion.rotate(Euler((0.2, 0.1, 0.3)))
    pose = get_matrices(rig, names)
    bpy.ops.dhik.switch_chain(mode="IK", index=index)
    assert chain.influence == 1
    assert_same_pose(get_matrices(rig, names), pose, 1, 1e-3, 5e-3)


def test_parts_can_be_corrected_and_survive_renames(tmp_path):
    rig = create_posable_character()
    uid, arm_name = list_limbs(rig, "ARM")[0].uid, list_limbs(rig, "ARM")[0].name
    rig.data.bones["hand_l"].name, rig.data.bones["pelvis"].name = 'a"b', "center"
    bpy.context.view_layer.update()
    part = rig.dhik_parts[arm_name]
    assert part.tip_bone == 'a"b'
    part.root_bone = "clavicle_l"
    bpy.ops.dhik.remove_part(index=rig.dhik_parts.find("Head"))
    bpy.ops.dhik.add_character_controls()
    name = rig.name
    save_and_reopen(tmp_path)
    rig = bpy.data.objects[name]
    chain = rig.dhik_chains[arm_name]
    assert (chain.uid, chain.root_bone, chain.status) == (uid, "clavicle_l", "On target")
    assert "Head" not in rig.dhik_chains and "Look At" not in rig.pose.bones
    assert_crouches(rig)


def test_unrecognized_rig_is_refused_and_takes_parts_by_hand():
    rig = create_simple_rig(make_curved_points(3))
    before = describe_rig(rig)
    with pytest.raises(RuntimeError, match="No legs were found"):
        bpy.ops.dhik.add_character_controls()
    assert describe_rig(rig) == before
    for name in ("hips", "b2"):
        select_bones(rig, [name])
        bpy.ops.dhik.add_part()
    bpy.ops.dhik.add_character_controls()
    (chain,) = rig.dhik_chains
    move_bone(rig, chain.target_bone, (1, 1, 1))
    assert measure_tip_error(chain) < 1e-4 and rig.mode == "POSE"


def test_bad_input_changes_nothing():
    rig = create_character()
    constraint = add_constraint(rig.pose.bones["calf_l"], "COPY_ROTATION", target=create_empty())
    before = describe_rig(rig)
    with pytest.raises(RuntimeError, match='"Copy Rotation" moves "calf_l"'):
        bpy.ops.dhik.add_character_controls()
    assert describe_rig(rig) == before
    constraint.enabled = False
    add_chain(rig, "thigh_l", "foot_l")
    with pytest.raises(RuntimeError, match="same bones"):
        bpy.ops.dhik.add_character_controls()
    other = bpy.data.objects.new("Other", rig.data)
    with pytest.raises(RuntimeError, match="single-user"):
        bpy.ops.dhik.add_character_controls()
    assert len(get_evaluated(rig).pose.bones) == len(other.data.bones) == len(before["bones"])
