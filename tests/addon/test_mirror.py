"""dhik.mirror_chain, checked on the evaluated pose."""

import bpy
import numpy as np
import pytest
from bl_ext.user_default.dhik.dhik_addon.tools.mirror.names import find_mirrored_name
from bl_ext.user_default.dhik.dhik_core import compute_bend_direction
from mathutils import Euler, Matrix, Vector
from scenes import (
    SOLVERS,
    add_chain,
    assert_apart,
    assert_close,
    create_armature,
    create_empty,
    get_chain_points,
    get_channels,
    get_evaluated,
    get_joints,
    get_relative_error,
    insert_keys,
    load_real_rig,
    make_curved_points,
    move_target_inward,
)

STRAIGHT = np.linspace((0, 0, 0), (0.3, 0.1, -1), 5)
SKEWED_TRANSFORM = Matrix.LocRotScale((0.3, -0.2, 0.5), Euler((0.4, -0.7, 1.1)), None)
QUARTER_ROTATION = Matrix.Rotation(np.pi / 2, 4, "Z")


def create_arm_pair(limb=None, body=None, roll=3):
    """Create the arms a0.L... and a0.R... with unrelated rolls. `body` transforms all bones."""
    limb = (make_curved_points(12) if limb is None else limb) + np.array([0.2, 0, 1])
    bones, rolls = [("chest", None, (0, 0, 0.5), (0, 0, 1))], np.random.default_rng(1)
    for side, side_joints in (("L", limb), ("R", limb * (-1, 1, 1))):
        names = [f"a{index}.{side}" for index in range(len(limb) - 1)]
        bones.append((f"collar.{side}", "chest", (0, 0, 1), side_joints[0]))
        bones += zip(names, [f"collar.{side}", *names], side_joints, side_joints[1:], strict=False)
        bones.append((f"control.{side}", "chest", side_joints[-1], side_joints[-1] + (0, 0, 0.1)))
    body = body or Matrix()
    return create_armature(
        (
            name,
            parent,
            body @ Vector(head),
            body @ Vector(tail),
            {"roll": rolls.uniform(-roll, roll)},
        )
        for name, parent, head, tail in bones
    )


def add_arm_chain(rig, side="L", solver="FABRIK", **settings):
    tip = [name for name in rig.pose.bones.keys() if name[0] == "a" and name[-1] == side][-1]  # noqa: SIM118
    chain = add_chain(rig, f"a0.{side}", tip, solver, **settings)
    move_target_inward(chain, 0.7)
    return chain


def run_mirror(rig, **options):
    assert bpy.ops.dhik.mirror_chain(**options) == {"FINISHED"}
    return rig.dhik_chains[:]


def get_skin_points(rig, side, body):
    """Return off-axis points bound to each bone of one arm, in the chest's space."""
    posed = get_evaluated(rig).pose.bones
    deform_matrices = {bone.name: bone.matrix @ bone.bone.matrix_local.inverted() for bone in posed}
    offsets = np.vstack([np.zeros(3), 0.1 * np.diag([1 if side == "L" else -1, 1, 1])])
    to_chest_space = body.inverted() @ deform_matrices["chest"].inverted()
    return np.array(
        [
            to_chest_space
            @ deform_matrices[bone.name]
            @ (bone.bone.head_local + body.to_3x3() @ Vector(offset))
            for bone in posed
            if bone.name[0] == "a" and bone.name[-1] == side
            for offset in offsets
        ]
    )


def assert_mirrored(rig, body=None):
    left, right = (get_skin_points(rig, side, body or Matrix()) for side in "LR")
    assert_close(left * (-1, 1, 1), right)
    assert all(get_relative_error(chain) < 1e-5 for chain in rig.dhik_chains)


@pytest.mark.parametrize("side", "LR")
@pytest.mark.parametrize("solver", SOLVERS)
def test_every_solver_gives_mirrored_pose(solver, side):
    rig = create_arm_pair()
    settings = {"twist": 0.8, "phase": 0.6, "taper_radius": 0.02, "envelope": 0.3, "ease": 0.1}
    add_arm_chain(rig, side, solver, **settings)
    run_mirror(rig)
    assert_mirrored(rig)


@pytest.mark.parametrize(
    "body", [Matrix(), QUARTER_ROTATION, SKEWED_TRANSFORM], ids=["X", "Y", "askew"]
)
@pytest.mark.parametrize("scale", [(0.5, 0.5, 0.5), (-1, 1, 1), (1, 1.5, 0.7)])
@pytest.mark.parametrize("rotation_matrix", ["use_rotation", "use_roll"])
def test_any_axis_transform_and_body_pose(body, scale, rotation_matrix):
    rig = create_arm_pair(body=body)
    rig.location, rig.rotation_euler, rig.scale = (1, 0, -0.5), (0.3, 0.9, -2), scale
    rig.pose.bones["chest"].rotation_quaternion = Euler((0.2, 0.5, -0.3)).to_quaternion()
    chain = add_arm_chain(rig, solver="HELIX", **{rotation_matrix: True})
    chain.target.rotation_euler.rotate(Euler((0.3, -0.2, 0.4)))
    bpy.ops.dhik.add_pole()
    chain.pole.location += Vector((0.1, 0.2, -0.1))
    run_mirror(rig)
    assert_mirrored(rig, body)


@pytest.mark.parametrize("body", [Matrix(), QUARTER_ROTATION], ids=["X", "Y"])
def test_straight_chain_without_pole_gets_mirrored_bend(body):
    rig = create_arm_pair(STRAIGHT, body)
    add_arm_chain(rig)
    run_mirror(rig)
    assert_mirrored(rig, body)


def test_stored_side_is_mirrored():
    rig = create_arm_pair()
    chain = add_arm_chain(rig, solver="ARC")
    chain.side, chain.has_side = (0.8, 0, -0.6, 0, 1, 0), True
    run_mirror(rig)
    assert_mirrored(rig)


def test_fk_pose_is_mirrored_unless_keyed_or_disabled():
    rig = create_arm_pair()
    bones = rig.pose.bones
    bones["a3.L"].rotation_quaternion = Euler((0.5, 0.3, -0.4)).to_quaternion()
    bones["a3.R"].rotation_mode = "ZXY"
    add_arm_chain(rig)
    run_mirror(rig, use_pose=False)
    assert_apart(
        get_skin_points(rig, "L", Matrix()) * (-1, 1, 1), get_skin_points(rig, "R", Matrix())
    )
    run_mirror(rig)
    assert_mirrored(rig)

    insert_keys(bones["a3.R"], "rotation_euler", {1: (0.1, 0.2, 0.3)})
    run_mirror(rig)
    bpy.ops.dhik.reset_pose()
    assert_close(bones["a3.R"].rotation_euler, (0.1, 0.2, 0.3))


@pytest.mark.parametrize("variant", ["IK", "Limit Rotation"])
def test_limits_are_mirrored(variant):
    rig = create_arm_pair(make_curved_points(4), roll=0)
    for bone in map(rig.pose.bones.get, ("a1.L", "a2.L")):
        if variant == "IK":
            limit_owner, names = bone, ("use_ik_limit_{}", "ik_min_{}", "ik_max_{}")
        else:
            limit_owner, names = (
                bone.constraints.new("LIMIT_ROTATION"),
                ("use_limit_{}", "min_{}", "max_{}"),
            )
            limit_owner.owner_space = "LOCAL"
        for axis in "xyz":
            for name, value in zip(names, (True, -0.02, 0.1), strict=True):
                setattr(limit_owner, name.format(axis), value)
    add_arm_chain(rig)
    run_mirror(rig)
    assert_mirrored(rig)


def test_second_mirror_updates_existing_chain():
    rig = create_arm_pair()
    add_arm_chain(rig, name="Arm.L")
    bpy.ops.dhik.add_pole()
    chain, duplicate = run_mirror(rig)
    created = (duplicate.name, duplicate.target, duplicate.pole, len(bpy.data.objects))
    assert duplicate.name == "Arm.R"
    chain.solver, chain.shape, chain.half_waves = "SHAPE", "SINUSOID", 3
    chain.target.location.z += 0.1
    chain, duplicate = run_mirror(rig)
    assert (duplicate.name, duplicate.target, duplicate.pole, len(bpy.data.objects)) == created
    assert_mirrored(rig)

    rig.dhik_active_index, duplicate.pole = 1, None
    duplicate.target.location.y -= 0.1
    chain, duplicate = run_mirror(rig)
    assert chain.pole is None
    assert_mirrored(rig)


def test_empties_get_mirrored_parents():
    rig = create_arm_pair()
    bpy.ops.dhik.add_chain(root_bone="a0.L", tip_bone="a11.L", ride="PARENT")
    bpy.ops.dhik.add_pole(ride="WORLD")
    chain = rig.dhik_chains[0]
    move_target_inward(chain, 0.7)
    chain.pole.parent = chain.target
    chain, duplicate = run_mirror(rig)
    assert (duplicate.target.parent, duplicate.target.parent_bone) == (rig, "collar.R")
    assert duplicate.pole.parent == duplicate.target
    rig.pose.bones["chest"].rotation_quaternion = Euler((0.2, 0.5, -0.3)).to_quaternion()
    assert_mirrored(rig)


def test_carried_target_follows_mirrored_limb():
    rig = create_arm_pair()
    for side, angle in (("L", 0.2), ("R", -0.5)):
        rotated = Euler((angle, 0, 0)).to_quaternion()
        insert_keys(
            rig.pose.bones[f"a2.{side}"], "rotation_quaternion", {1: (1, 0, 0, 0), 9: rotated}
        )
    bpy.context.scene.frame_set(9)
    fk_tip = get_joints(rig)[rig.pose.bones.find("a11.R"), 1]
    chain = add_arm_chain(rig)
    bpy.ops.dhik.target_from_animation()
    chain.target.location = (-0.1, -0.1, 0.05)
    bpy.context.scene.frame_set(1)
    _, duplicate = run_mirror(rig)
    assert_mirrored(rig)
    bpy.context.scene.frame_set(9)
    assert_close(get_chain_points(duplicate)[-1], fk_tip + np.array([0.1, -0.1, 0.05]))


def test_bone_targets_are_mirrored_and_center_bone_is_shared():
    rig = create_arm_pair()
    add_arm_chain(
        rig, target=rig, target_bone="control.L", pole=rig, pole_bone="chest", use_rotation=True
    )
    rig.location = (0, 0, 0)
    control = rig.pose.bones["control.L"]
    control.location = control.bone.matrix_local.to_3x3().inverted() @ Vector((-0.2, -0.2, 0))
    _, duplicate = run_mirror(rig)
    assert (duplicate.target, duplicate.target_bone, duplicate.pole_bone) == (
        rig,
        "control.R",
        "chest",
    )
    assert_mirrored(rig)


def test_existing_mirrored_empty_is_reused():
    rig = create_arm_pair()
    other = create_empty((5, 5, 5), "Hand.R")
    add_arm_chain(rig, target=create_empty(name="Hand.L"))
    _, duplicate = run_mirror(rig)
    assert duplicate.target == other
    assert_mirrored(rig)


def test_curve_is_reflected():
    rig = create_arm_pair()
    curve = bpy.data.objects.new("Curve", bpy.data.curves.new("Curve", "CURVE"))
    bpy.context.scene.collection.objects.link(curve)
    spline = curve.data.splines.new("POLY")
    spline.points.add(3)
    spline.points.foreach_set("co", (0, 0, 0, 1, 1, 1, 0, 1, 2, 0.5, 1, 1, 3, 0, 0, 1))
    add_arm_chain(rig, solver="CURVE", curve=curve)
    run_mirror(rig)
    run_mirror(rig)
    assert curve.data.users == 2
    assert_mirrored(rig)


def test_center_root_is_shared():
    rig = create_arm_pair(make_curved_points(3))
    move_target_inward(add_chain(rig, "chest", "a2.L"), 0.95, (0, 0, 0))
    chain, duplicate = run_mirror(rig)
    assert (duplicate.root_bone, duplicate.tip_bone) == ("chest", "a2.R")
    assert_close(get_chain_points(chain)[-1] * (-1, 1, 1), get_chain_points(duplicate)[-1])


@pytest.mark.parametrize(
    ("rename", "message"),
    [({"a2.R": "other"}, '"a2.L" has no counterpart'), ({"a0.R": "other"}, "do not match")],
)
def test_chain_without_mirrored_bones_is_rejected(rename, message):
    rig = create_arm_pair(make_curved_points(3))
    for old, new in rename.items():
        rig.data.bones[old].name = new
    add_arm_chain(rig)
    get_joints(rig)
    before = get_channels(rig), len(bpy.data.objects)
    with pytest.raises(RuntimeError, match=message):
        bpy.ops.dhik.mirror_chain()
    assert (get_channels(rig), len(bpy.data.objects), len(rig.dhik_chains)) == (*before, 1)


def test_nonfinite_target_is_rejected():
    rig = create_arm_pair()
    add_arm_chain(rig).target.location.x = np.nan
    with pytest.raises(RuntimeError, match="target is not a finite number"):
        bpy.ops.dhik.mirror_chain()
    assert len(rig.dhik_chains) == 1


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("hand.L", "hand.R"),
        ("hand.L.001", "hand.R.001"),
        ("wing_1_l", "wing_1_r"),
        ("LeftUpLeg", "RightUpLeg"),
        ("Lefthand", "RightHand"),
        ("mixamorig:LeftArm", "mixamorig:RightArm"),
        ("BottomFlipper.L_end", "BottomFlipper.R_end"),
        ("LHipJoint", "RHipJoint"),
        ("Bip01LFinger0", "Bip01RFinger0"),
        ("b_LeftLeg01_015", "b_RightLeg01_019"),
    ],
)
def test_side_names_are_flipped(one, other):
    assert (find_mirrored_name(one, [one, other]), find_mirrored_name(other, [one, other])) == (
        other,
        one,
    )


@pytest.mark.parametrize(
    "names", [("Leg", "Reg"), ("spine", "tail"), ("toe_l_2", "toe_l_1", "toe_r_1")]
)
def test_names_without_side_are_rejected(names):
    assert find_mirrored_name(names[0], names) is None


def mirror_rest_pose(file, root, tip):
    """Return the joints of a bent chain and of its mirrored chain, in armature space."""
    rig = load_real_rig(file)
    rig.animation_data_clear()
    for bone in rig.pose.bones:
        bone.matrix_basis = Matrix()
    move_target_inward(add_chain(rig, root, tip, use_tail=False), 0.7)
    bpy.ops.dhik.add_pole()
    to_rig = np.array(rig.matrix_world.inverted())
    return [get_chain_points(chain) @ to_rig[:3, :3].T + to_rig[:3, 3] for chain in run_mirror(rig)]


def test_dragon_wing():
    source_object, native = mirror_rest_pose("m2m_dragon.glb", "wing_1_l", "wing_tip_l")
    assert_close(
        source_object * (-1, 1, 1),
        native,
        1e-5 * np.linalg.norm(source_object[-1] - source_object[0]),
    )


@pytest.mark.parametrize(
    ("file", "root", "tip", "flip"),
    [
        ("quaternius_manta_ray.fbx", "TopFlipper.L", "BottomFlipper.L_end", (-1, 1, 1)),
        ("pab_walk.fbx", "LeftUpLeg", "LeftFoot", (1, -1, 1)),
        ("pab_walk.fbx", "LeftShoulder", "Lefthand", (1, -1, 1)),
    ],
)
def test_asymmetric_rig_mirrors_tip_and_side(file, root, tip, flip):
    source_object, native = mirror_rest_pose(file, root, tip)
    source_object = source_object * flip + np.less(flip, 0) * (source_object[0] + native[0])
    assert_close(
        source_object[-1], native[-1], 1e-5 * np.linalg.norm(source_object[-1] - source_object[0])
    )
    sides = compute_bend_direction(np.array([source_object, native]))
    assert sides[0] @ sides[1] > np.cos(np.radians(15))


def test_twist_bones_are_mirrored():
    rig = create_arm_pair(make_curved_points(5))
    add_arm_chain(rig)
    for name, expected in (("a1.L", ["a1.R"]), ("a3.L", ["a1.R", "a3.R"]), ("a1.L", ["a3.R"])):
        rig.dhik_active_index = 0
        bpy.ops.dhik.toggle_twist_bone(bone=name)
        bpy.ops.dhik.mirror_chain()
        assert rig.dhik_chains[1].twist_bones.keys() == expected
        assert_close(
            *(
                get_chain_points(chain) * (x, 1, 1)
                for chain, x in zip(rig.dhik_chains, (1, -1), strict=True)
            )
        )


def test_floor_with_opposite_name_is_used():
    rig = create_arm_pair()
    chain = add_arm_chain(rig, floor=create_empty(name="Wall.L"), floor_thickness=0.02)
    assert run_mirror(rig)[1].floor.name == "Wall.L"
    create_empty(name="Wall.R")
    rig.dhik_active_index = 0
    chain, mirrored = run_mirror(rig)
    assert (mirrored.floor.name, mirrored.floor_thickness) == ("Wall.R", chain.floor_thickness)


@pytest.mark.parametrize("bone_count", [2, 3, 12])
@pytest.mark.parametrize("solver", ["FABRIK", "ARC", "CATENARY"])
@pytest.mark.parametrize("bank_angle", [0, 0.1], ids=["shared", "paired"])
def test_chain_on_floor_is_mirrored(bank_angle, solver, bone_count):
    rig = create_arm_pair(make_curved_points(bone_count) * (1, 1, -1))
    chain = add_arm_chain(rig, solver=solver, floor_thickness=0.03)
    chain.target.location = (0.5, 0.4, 1)
    chain.pole = create_empty((0.3, 0.3, 0))
    floors = [
        create_empty((0, 0, 0.85), name) for name in ("Floor.L", "Floor.R")[: 1 + bool(bank_angle)]
    ]
    for floor, sign in zip(floors, (1, -1), strict=False):
        floor.rotation_euler = (0.15, sign * bank_angle, 0)
    free_points = get_chain_points(chain)
    chain.floor = floors[0]
    assert_apart(get_chain_points(chain), free_points)
    run_mirror(rig)
    assert_mirrored(rig)
