"""Add Limb takes its bones and its bend direction from anatomy."""

from dataclasses import replace

import bpy
import numpy as np
import pytest
from anatomy_helpers import create_variant
from characters import CONVENTIONS, FORWARD, create_humanoid
from scenes import (
    assert_close,
    connect_points,
    create_armature,
    create_empty,
    create_simple_rig,
    get_chain_length,
    get_chain_points,
    get_joints,
    make_curved_points,
    move_target_inward,
    select_bones,
)

DAZ = replace(CONVENTIONS["daz"], finger_count=3)
ARM, LEG = ("lShldrBend", "lHand"), ("lThighBend", "lFoot")


def create_character(convention=DAZ, bend=0.0, seed=None):
    """Create a rig whose bones are rotated at random by `seed`. Return it and its forward."""
    bones = create_humanoid(convention, bend=bend).bones
    rotation = create_variant(bones, None if seed is None else np.random.default_rng(seed)).rotation
    rig = create_armature(
        [(name, parent, rotation @ head, rotation @ tail) for name, parent, head, tail in bones]
    )
    return rig, rotation @ FORWARD


def add_limbs(rig, names):
    select_bones(rig, names)
    rig.data.bones.active = None
    bpy.ops.dhik.add_chain(preset="LIMB")
    return sorted((chain.root_bone, chain.tip_bone) for chain in rig.dhik_chains)


def measure_bend_cosine(chain, direction):
    """Shorten `chain`, and return the cosine between its bend and `direction`."""
    move_target_inward(chain, 0.7, (0, 0, 0))
    return measure_offset_cosine(chain, get_chain_points(chain)[1:-1].mean(0), direction)


def measure_offset_cosine(chain, point, direction):
    root, tip = get_chain_points(chain)[[0, -1]]
    chord = (tip - root) / np.linalg.norm(tip - root)
    offset = point - root - ((point - root) @ chord) * chord
    return offset @ direction / np.linalg.norm(offset)


@pytest.mark.parametrize(
    ("selected", "ends"),
    [
        (["lHand"], [ARM]),
        (["finger1_2.l"], [ARM]),
        (["finger0_0.l", "finger2_1.l"], [ARM]),
        (["lForearmBend"], [ARM]),
        (["lShldrTwist"], [ARM]),
        (["lCollar"], [ARM]),
        (["lCollar", "lHand"], [ARM]),
        (["chestUpper", "lCollar", "lShldrBend"], [ARM]),
        (["lToe"], [LEG]),
        (["lThighBend", "lHand"], [ARM, LEG]),
        (["abdomenLower", "lHand"], [("abdomenLower", "lHand")]),
        (["head"], [("neckLower", "head")]),
        (["head", "lHand"], [ARM, ("neckLower", "head")]),
        (None, [ARM, LEG, ("rShldrBend", "rHand"), ("rThighBend", "rFoot")]),
    ],
)
def test_selection_determines_limbs(selected, ends):
    assert add_limbs(create_character()[0], selected) == ends


@pytest.mark.parametrize(
    ("arguments", "ends", "twist_bones"),
    [
        ({"tip_bone": "lHand"}, ARM, ["lShldrTwist", "lForearmTwist"]),
        (
            {"root_bone": "lCollar", "tip_bone": "finger1_0.l"},
            ("lCollar", "finger1_0.l"),
            ["lShldrTwist", "lForearmTwist"],
        ),
        (
            {"root_bone": "lForearmBend", "tip_bone": "lHand"},
            ("lForearmBend", "lHand"),
            ["lForearmTwist"],
        ),
        ({"root_bone": "hip", "tip_bone": "neckLower"}, ("hip", "neckLower"), []),
        ({"root_bone": "lShldrBend", "tip_bone": "lHand", "preset": "CHAIN"}, ARM, []),
    ],
)
def test_explicit_ends_are_kept(arguments, ends, twist_bones):
    rig, _ = create_character()
    bpy.ops.dhik.add_chain(**{"preset": "LIMB"} | arguments)
    (chain,) = rig.dhik_chains
    assert ((chain.root_bone, chain.tip_bone), chain.twist_bones.keys()) == (ends, twist_bones)


@pytest.mark.parametrize("bend", [0.0, -0.03, -0.2])
@pytest.mark.parametrize("seed", [0, 1])
@pytest.mark.parametrize(("ends", "sign"), [(ARM, -1), (LEG, 1)])
def test_straight_limb_bends_anatomically(ends, sign, seed, bend):
    rig, forward = create_character(bend=bend, seed=seed)
    hips = rig.pose.bones["hip"]
    hips.rotation_quaternion = (0.5, 0.3, -0.7, 0.4)
    joints = get_joints(rig)
    expected = sign * np.array((hips.matrix @ hips.bone.matrix_local.inverted()).to_3x3()) @ forward
    add_limbs(rig, ends[1:])
    (chain,) = rig.dhik_chains
    tip = chain.target.location.copy()
    assert measure_bend_cosine(chain, expected) > 0.97
    chain.target.location = tip
    bpy.ops.dhik.add_pole()
    assert_close(get_joints(rig), joints, 1e-3 * get_chain_length(chain))
    assert (
        measure_offset_cosine(chain, np.array(chain.pole.matrix_world.translation), expected) > 0.97
    )
    assert measure_bend_cosine(chain, expected) > 0.97


@pytest.mark.parametrize("edit", ["root", "tip", "use_tail", "pole"])
def test_bend_direction_survives_edit(edit):
    rig, forward = create_character(CONVENTIONS["100style"], seed=3)
    add_limbs(rig, ["LeftWrist"])
    (chain,) = rig.dhik_chains
    if edit == "pole":
        chain.pole = create_empty(get_chain_points(chain)[1] + forward)
        get_joints(rig)
        chain.pole = None
    elif edit == "use_tail":
        chain.use_tail = True
    else:
        name = f"{edit}_bone"
        for value in ("LeftCollar" if edit == "root" else "LeftElbow", getattr(chain, name)):
            setattr(chain, name, value)
            get_joints(rig)
    assert measure_bend_cosine(chain, -forward) > 0.97


def test_distinct_bend_of_pose_overrides_anatomy():
    rig, forward = create_character(CONVENTIONS["100style"], bend=-0.8)
    add_limbs(rig, ["LeftAnkle"])
    assert measure_bend_cosine(rig.dhik_chains[0], -forward) > 0.97


@pytest.mark.parametrize("selected", ["b0", "b2", "b4"])
def test_lone_arm_has_twist_bones(selected):
    points = [
        (0, 0, 0),
        (0.15, 0.01, 0),
        (0.3, 0.02, 0),
        (0.44, 0.01, 0),
        (0.58, 0, 0),
        (0.68, 0, 0),
    ]
    rig = create_armature(connect_points(points))
    assert add_limbs(rig, [selected]) == [("b0", "b4")]
    assert rig.dhik_chains[0].twist_bones.keys() == ["b1", "b3"]


@pytest.mark.parametrize("has_clavicle", [False, True])
def test_lone_arm_excludes_clavicle_and_twist_siblings(has_clavicle):
    points = [(0.03, 0, 1.35), (0.2, 0, 1.4), (0.5, 0.03, 1.4), (0.8, 0, 1.4), (0.9, 0, 1.4)]
    bones = [
        *connect_points([(0, 0, 1), (0, 0, 1.2), (0, 0, 1.6)], "s"),
        *connect_points(points[:2] * has_clavicle, "c", "s0"),
        *connect_points(points[1:], "b", "c0" if has_clavicle else "s0"),
        ("t0", "b0", points[1], (0.3, 0.01, 1.4)),
        ("t1", "b1", (0.65, 0.015, 1.4), (0.75, 0.005, 1.4)),
    ]
    assert add_limbs(create_armature(bones), ["b2"]) == [("b0", "b2")]


def test_lone_straight_leg_bends_toward_its_toes():
    rig = create_simple_rig([(0, 0, 1), (0, 0, 0.55), (0, 0, 0.1), (0.15, 0, 0)])
    assert add_limbs(rig, ["b2"]) == [("b0", "b2")]
    assert measure_bend_cosine(rig.dhik_chains[0], (1, 0, 0)) > 0.99


def test_limb_without_hand_ends_at_tail():
    rig = create_armature(connect_points([(0, 0, 0), (0.3, 0.05, 0), (0.6, 0, 0)]))
    assert add_limbs(rig, ["b1"]) == [("b0", "b1")]
    assert (rig.dhik_chains[0].use_tail, rig.dhik_chains[0].use_rotation) == (True, False)


def test_unrecognized_chain_runs_to_nearest_fork():
    rig = create_simple_rig(make_curved_points(12))
    assert add_limbs(rig, ["b11"]) == [("hips", "b11")]
    assert not rig.dhik_chains[0].twist_bones


def test_edited_rest_pose_is_analyzed_again():
    rig, forward = create_character(CONVENTIONS["100style"])
    add_limbs(rig, ["LeftAnkle"])
    bpy.ops.dhik.remove_chain()
    rig.data.transform(np.diag([-1, -1, 1, 1]).tolist())
    add_limbs(rig, ["LeftAnkle"])
    assert measure_bend_cosine(rig.dhik_chains[0], -forward) > 0.97
