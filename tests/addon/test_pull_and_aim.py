"""Pull, the aim solver, rotation offsets and control bones on ordinary chains."""

import bpy
import numpy as np
import pytest
from humanoids import (
    assert_same_pose,
    create_character,
    get_head,
    get_matrices,
    move_bone,
    sample_matrices,
)
from mathutils import Euler, Matrix, Vector
from scenes import (
    add_chain,
    add_constraint,
    add_driver,
    assert_apart,
    assert_close,
    create_empty,
    create_simple_rig,
    get_channels,
    get_evaluated,
    get_joints,
    get_orientation,
    get_relative_error,
    insert_keys,
    make_curved_points,
    measure_angle,
    parent_to_bone,
    select_bones,
)

AXES = {"X": 0, "Y": 1, "Z": 2, "NEG_X": 0, "NEG_Y": 1, "NEG_Z": 2}
FAR_REACH = Vector((0.2, -1.0, 1.0))


def create_limbs(control="EMPTY", with_poles=True):
    """Return a humanoid whose chains are its left hand, its right hand and its feet."""
    rig = create_character()
    for name in ("hand_l", "hand_r", "foot_l", "foot_r"):
        bpy.ops.dhik.add_chain(tip_bone=name, preset="LIMB", control=control)
        if with_poles:
            bpy.ops.dhik.add_pole()
    return rig, list(rig.dhik_chains)


def measure_aim_error(chain):
    frame = (
        np.array(get_evaluated(chain.rig).matrix_world)
        @ get_matrices(chain.rig, [chain.tip_bone])[0]
    )
    axis = frame[:3, AXES[chain.aim_axis]] * (-1 if "NEG" in chain.aim_axis else 1)
    return Vector(axis).angle(
        get_evaluated(chain.target).matrix_world.translation - Vector(frame[:3, 3])
    )


def test_pull_on_one_chain_holds_the_others():
    rig, chains = create_limbs()
    chains[0].target.location = FAR_REACH
    hips = get_head(rig, "pelvis")
    assert chains[0].status.startswith("Out of reach") and chains[0].pull == 0
    chains[0].pull = 1
    assert max(map(get_relative_error, chains)) < 1e-4 and chains[0].hips_bone == "pelvis"
    assert {chain.status for chain in chains} == {"On target"}
    assert_apart(get_head(rig, "pelvis"), hips)
    assert not rig.pose.bones["pelvis"].location.length
    chains[0].pull = 0
    assert_close(get_head(rig, "pelvis"), hips)


def test_dragging_is_free_of_history_and_follows_an_attached_pole():
    rig, chains = create_limbs()
    chains[0].pull, chains[0].target.location = 1, FAR_REACH
    expected = get_joints(rig)
    for location in ((0.5, -2, 0), (0.3, -0.2, 1.2), FAR_REACH):
        chains[0].target.location = location
        joints = get_joints(rig)
    assert_close(joints, expected, 0)
    chain = chains[2]
    chain.pole.location.x += 0.5
    hip, knee, ankle = get_matrices(rig, ["thigh_l", "calf_l", "foot_l"])[:, :3, 3]
    normal = np.cross(ankle - hip, get_evaluated(chain.pole).matrix_world.translation - Vector(hip))
    assert abs((knee - hip) @ normal) < 1e-5
    assert_apart(get_joints(rig), expected)


@pytest.mark.parametrize("method", ["keys", "driver"])
def test_pull_can_be_animated(method):
    rig, chains = create_limbs(with_poles=False)
    chains[0].target.location, empty = FAR_REACH, create_empty()
    if method == "keys":
        insert_keys(chains[0], "pull", {10: 1, 1: 0})
    else:
        insert_keys(empty, "location", {10: (1, 0, 0), 1: (0, 0, 0)})
        add_driver(chains[0], "pull", empty, "location[0]")
    shoulders = sample_matrices(rig, ["upperarm_l"], [1, 5, 10])[:, 0, :3, 3]
    distances = np.linalg.norm(shoulders - FAR_REACH, axis=1)
    assert (np.diff(distances) < -0.05).all() and chains[0].status == "On target"


def test_target_on_the_body_follows_it_and_does_not_pull():
    rig, chains = create_limbs(with_poles=False)
    parent_to_bone(chains[1].target, rig, "head")
    chains[1].target.location = (0, 0, 0)
    chains[0].pull = chains[1].pull = 1
    chains[0].target.location = FAR_REACH
    assert max(map(get_relative_error, chains)) < 1e-4
    chains[1].target.location = (3, 0, 0)
    get_joints(rig)
    assert "cannot pull the body" in chains[1].status


def test_solve_button_moves_the_hips_and_reset_restores_them():
    rig, chains = create_limbs()
    channels = get_channels(rig)
    chains[0].pull, chains[0].target.location = 1, FAR_REACH
    expected = get_joints(rig)
    for chain in chains:
        chain.use_live = False
    for _ in range(2):
        bpy.ops.dhik.solve()
        assert_close(get_joints(rig), expected, 1e-4)
    assert rig.pose.bones["pelvis"].location.length > 0.01
    rig.data.bones["pelvis"].name = "center"
    bpy.ops.dhik.reset_pose()
    assert get_channels(rig) == channels


def test_new_pull_bakes_the_baked_legs_again():
    _, chains = create_limbs(with_poles=False)
    chains[0].enabled = False
    insert_keys(chains[0].target, "location", {1: chains[0].target.location.copy(), 10: FAR_REACH})
    bpy.ops.dhik.bake()
    chains[0].enabled, chains[0].pull = True, 1
    bpy.ops.dhik.bake()
    bpy.context.scene.frame_set(10)
    assert max(map(get_relative_error, chains)) < 1e-4


def test_what_blocks_a_pull_is_reported():
    rig, chains = create_limbs(with_poles=False)
    chains[0].pull, chains[0].hips_bone = 1, "thigh_l"
    get_joints(rig)
    assert 'is not under Hips "thigh_l"' in chains[0].status
    chains[0].hips_bone = ""
    add_constraint(rig.pose.bones["clavicle_l"], "COPY_ROTATION", target=create_empty())
    get_joints(rig)
    assert 'overrides "clavicle_l"' in chains[0].status


@pytest.mark.parametrize("axis", AXES)
def test_aim_points_its_axis_live_and_baked(axis):
    rig = create_simple_rig(make_curved_points(3))
    rig.rotation_euler, rig.scale = (0.3, 1, 2), (0.01, 0.01, 0.01)
    chain = add_chain(rig)
    chain.solver, chain.aim_axis = "AIM", axis
    insert_keys(chain.target, "location", {1: (0.1, 0.02, 0), 5: (0, 0.05, 0.1)})
    for status in ("On target", "Baked"):
        for frame in (1, 3, 5):
            bpy.context.scene.frame_set(frame)
            assert measure_aim_error(chain) < 1e-3 and chain.status == status
        bpy.ops.dhik.bake()


def test_aim_with_one_bone_a_pole_and_a_limit():
    rig = create_simple_rig([(0, 0, 0), (0, 1, 0)])
    chain = add_chain(rig)
    chain.solver, chain.use_tail, chain.target.location = "AIM", False, (0, 3, 0)
    rest = get_matrices(rig, ["b0"])
    bpy.ops.dhik.add_pole()
    assert_same_pose(get_matrices(rig, ["b0"]), rest, 1)
    chain.pole.location = (2, 1, 0)
    assert_close(get_matrices(rig, ["b0"])[0, :3, 2], (1, 0, 0))
    bone = rig.pose.bones["b0"]
    bone.lock_ik_x = bone.lock_ik_y = bone.use_ik_limit_z = True
    bone.ik_min_z, chain.pole, chain.target.location = -0.5, None, (3, 0, 0)
    assert measure_aim_error(chain) == pytest.approx(np.pi / 2 - 0.5, abs=1e-4)
    assert '"b0" is at its limit' in chain.status


def test_snapping_an_aim_keeps_the_fk_pose():
    rig = create_simple_rig(make_curved_points(3))
    fk_pose, chain = get_joints(rig), add_chain(rig)
    chain.solver, chain.aim_axis, chain.target.location = "AIM", "NEG_X", (1, 2, 3)
    bpy.ops.dhik.add_pole()
    assert_apart(get_joints(rig), fk_pose)
    bpy.ops.dhik.snap_to_fk()
    assert_close(get_joints(rig), fk_pose, 1e-4)


def test_bone_target_keeps_its_rotation_offset():
    rig, other = (
        create_simple_rig(make_curved_points(4)),
        create_simple_rig([(0, 0, 0), (1, 1, 1)], "Prop"),
    )
    chain = add_chain(rig, tip="b3", use_tail=False)
    other.location = get_head(rig, "b3") * 0.8
    chain.target, chain.target_bone = other, "b0"
    before = get_orientation(rig, "b3")
    bpy.ops.dhik.keep_rotation_offset()
    assert chain.use_rotation and measure_angle(get_orientation(rig, "b3"), before) < 1e-4
    other.rotation_euler = (0.2, 0.3, 0.4)
    expected = other.rotation_euler.to_quaternion() @ before
    assert measure_angle(get_orientation(rig, "b3"), expected) < 1e-4


@pytest.mark.parametrize("preset", ["CHAIN", "LIMB"])
def test_control_bone_is_zero_at_rest_and_keeps_a_pose(preset):
    rig = create_character()
    names = rig.pose.bones.keys()
    rest = get_matrices(rig, names)
    rig.pose.bones["lowerarm_l"].rotation_quaternion = Euler((0.5, 0.2, 0.4)).to_quaternion()
    pose = get_matrices(rig, names)
    select_bones(rig, ["upperarm_l", "hand_l"])
    bpy.ops.dhik.add_chain(preset=preset, control="BONE")
    bpy.ops.dhik.add_pole()
    (chain,) = rig.dhik_chains
    assert chain.target == chain.pole == rig and bpy.context.mode == "POSE"
    assert not any(owner.type == "EMPTY" for owner in bpy.data.objects)
    assert_same_pose(get_matrices(rig, names), pose, 1)
    move_bone(rig, chain.target_bone, (-0.1, -0.1, 0))
    assert get_relative_error(chain) < 1e-5
    for bone in rig.pose.bones:
        bone.matrix_basis = Matrix()
    assert_same_pose(get_matrices(rig, names), rest, 1)


def test_mirroring_adds_control_bones():
    rig = create_character()
    bpy.ops.dhik.add_chain(tip_bone="hand_l", preset="LIMB", control="BONE")
    bpy.ops.dhik.add_pole()
    move_bone(rig, rig.dhik_chains[0].target_bone, (-0.2, -0.2, 0))
    for _ in range(2):
        bpy.ops.dhik.mirror_chain()
    left, right = rig.dhik_chains
    assert sum(bool(bone.dhik_control) for bone in rig.pose.bones) == 4
    assert right.target_bone != left.target_bone
    for name in ("lowerarm_", "hand_"):
        assert_close(get_head(rig, name + "r"), get_head(rig, name + "l") * (-1, 1, 1), 1e-4)
