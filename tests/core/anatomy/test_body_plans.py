"""Unusual and partial bodies, with their names and with numbers for names."""

from dataclasses import replace

import numpy as np
import pytest
from anatomy_helpers import create_variant, describe_anatomy, measure_degrees
from characters import CONVENTIONS, FORWARD, UP, Character, create_humanoid, get_head

from dhik_core import BoneTree, LimbKind, Uncertainty, recognize_anatomy

HUMAN = replace(
    CONVENTIONS["cmu"],
    sides=("L", "R"),
    hips="hips",
    spine=("spine", "chest"),
    neck=("neck",),
    head="head",
    arm=("clavicle.{}", "upper_arm.{}", "forearm.{}", "hand.{}"),
    leg=(None, "thigh.{}", "shin.{}", "foot.{}", "toe.{}"),
)
LEG, ARM = "LEG thigh.L shin.L foot.L", "ARM upper_arm.L forearm.L hand.L"


@pytest.fixture(params=[False, True], ids=["named", "numbered"])
def recognize_body(request):
    """Return a function from bones to their anatomy, its trunk, and its left limbs as text."""

    def recognize_bones(bones, is_oriented=True):
        variant = create_variant(bones, np.random.default_rng(5), request.param)
        anatomy = recognize_anatomy(BoneTree(*variant.arguments))
        if is_oriented:
            assert measure_degrees(anatomy.up, UP, variant) < 15
            assert measure_degrees(anatomy.forward, FORWARD, variant) < 15
        trunk, limbs = describe_anatomy(anatomy, variant)
        left_limbs = [
            " ".join(filter(None, (limb["kind"], *limb["segments"], *limb["end"])))
            for limb in limbs
            if limb["side"] == "LEFT"
        ]
        return anatomy, trunk, left_limbs

    return recognize_bones


def remove_subtrees(bones, *roots):
    removed = set(roots)
    for name, parent, *_ in bones:
        if parent in removed:
            removed.add(name)
    return [bone for bone in bones if bone[0] not in removed]


def create_creature(*chains):
    """Create bones from (names separated by spaces, parent, points as an array or text)."""
    character = Character()
    for names, parent, points in chains:
        if isinstance(points, str):
            points = [point.split() for point in points.split(",")]
        character.add_chain(names.split(), parent, np.array(points, float))
    return character.bones


def create_human(finger_count=0, **arguments):
    return create_humanoid(replace(HUMAN, finger_count=finger_count), bend=0.1, **arguments)


def test_character_with_one_arm(recognize_body):
    anatomy, trunk, limbs = recognize_body(remove_subtrees(create_human(5).bones, "clavicle.R"))
    assert (limbs, len(anatomy.limbs), trunk["head"]) == ([LEG, ARM], 3, "head")


def test_character_with_no_head(recognize_body):
    anatomy, trunk, limbs = recognize_body(remove_subtrees(create_human().bones, "neck"))
    assert (limbs, trunk["spine"]) == ([LEG, ARM], ("spine", "chest"))
    assert anatomy.uncertainties == (Uncertainty.HEAD,)


def test_character_with_no_arms(recognize_body):
    _, trunk, limbs = recognize_body(
        remove_subtrees(create_human().bones, "clavicle.L", "clavicle.R")
    )
    assert (limbs, trunk["hips"], trunk["neck"], trunk["head"]) == (
        [LEG],
        "hips",
        ("neck",),
        "head",
    )


def test_lower_body(recognize_body):
    assert recognize_body(remove_subtrees(create_human().bones, "spine"))[2] == [LEG]


@pytest.mark.parametrize("arm_drop", [0.0, 0.8, 1.5])
@pytest.mark.parametrize("finger_count", [0, 5])
def test_upper_body(recognize_body, finger_count, arm_drop):
    bones = create_human(finger_count, arm_drop=arm_drop).bones
    anatomy, trunk, limbs = recognize_body(remove_subtrees(bones, "thigh.L", "thigh.R"))
    assert (limbs, trunk["head"]) == ([ARM], "head")
    assert Uncertainty.LEGS in anatomy.uncertainties


def test_arms_raised_overhead(recognize_body):
    assert recognize_body(create_human(arm_drop=-1.5).bones)[2] == [LEG, ARM]


@pytest.mark.parametrize("finger_count", [0, 5])
def test_four_arms(recognize_body, finger_count):
    bones = create_human(finger_count).bones
    arm_names = {bone[0] for bone in bones}.difference(
        bone[0] for bone in remove_subtrees(bones, "clavicle.L", "clavicle.R")
    )
    bones += [
        (
            f"2{name}",
            f"2{parent}" if parent in arm_names else "spine",
            head - 0.2 * UP,
            tail - 0.2 * UP,
        )
        for name, parent, head, tail in bones
        if name in arm_names
    ]
    assert recognize_body(bones)[2] == [LEG, ARM, "ARM 2upper_arm.L 2forearm.L 2hand.L"]


@pytest.mark.parametrize("finger_count", [0, 5])
def test_arms_and_wings(recognize_body, finger_count):
    character = create_human(finger_count, arm_drop=0.8)
    points = np.array([(0.06, 0.1, 0.1), (0.4, 0.25, 0.3), (0.85, 0.2, 0.5), (1.4, 0.3, 0.3)])
    names = ["wing0.{}", "wing1.{}", "wing2.{}"]
    character.add_chain(names, "chest", get_head(character, "chest") + points)
    assert recognize_body(character.bones)[2] == [LEG, ARM, "WING wing0.L wing1.L wing2.L"]


def test_feet_parented_to_root_leave_legs_without_end(recognize_body):
    bones = [("root", None, 0 * UP, 0.2 * UP)] + [
        (name, "root" if name in ("hips", "foot.L", "foot.R") else parent, *ends)
        for name, parent, *ends in create_human().bones
    ]
    _, trunk, limbs = recognize_body(bones)
    assert (limbs, trunk["hips"]) == (["LEG thigh.L shin.L", ARM], "hips")


def test_reverse_foot_controls_are_not_legs(recognize_body):
    character = create_human()
    ankle = get_head(character, "foot.L")
    points = ankle + np.array([(0, 0, 0), (0, 0.06, -0.08), (0, -0.19, -0.08), (0, -0.13, -0.06)])
    character.add_chain(["c0.{}", "c1.{}", "c2.{}", "c3.{}"], None, [*points, ankle])
    assert recognize_body(character.bones)[2] == [LEG, ARM]


def test_high_heels_are_not_a_third_segment(recognize_body):
    bones = remove_subtrees(create_human().bones, "foot.L", "foot.R")
    points = [(0.09, 0, 0.08), (0.09, -0.07, -0.05), (0.09, -0.14, -0.05)]
    assert recognize_body(bones + create_creature(("foot.{} toe.{}", "shin.{}", points)))[2] == [
        LEG,
        ARM,
    ]


def test_digitigrade_biped(recognize_body):
    bones = remove_subtrees(create_human().bones, "thigh.L", "thigh.R")
    points = [(0.1, 0, 0.92), (0.1, -0.16, 0.6), (0.1, 0.12, 0.32), (0.1, 0, 0.04), (0.1, -0.1, 0)]
    bones += create_creature(("thigh.{} shin.{} foot.{} toe.{}", "hips", points))
    assert recognize_body(bones)[2] == ["LEG thigh.L shin.L foot.L toe.L", ARM]


def test_dinosaur(recognize_body):
    bones = create_creature(
        (
            "hips spine chest neck head",
            None,
            "0 0 3, 0 -0.8 3.1, 0 -1.7 3, 0 -2.5 3.1, 0 -3.1 3.6, 0 -4.4 3.5",
        ),
        ("tail0 tail1 tail2", "hips", "0 0.5 3, 0 2 2.9, 0 3.4 2.7, 0 5 2.6"),
        (
            "thigh.{} shin.{} foot.{} toe.{}",
            "hips",
            "0.5 0 2.9, 0.6 -0.5 1.8, 0.6 0.3 0.8, 0.6 0 0.1, 0.6 -0.6 0",
        ),
        (
            "upper_arm.{} forearm.{} hand.{}",
            "chest",
            "0.4 -2.3 2.4, 0.5 -2.2 2, 0.5 -2.5 1.85, 0.5 -2.65 1.75",
        ),
    )
    _, trunk, limbs = recognize_body(bones)
    assert limbs == ["LEG thigh.L shin.L foot.L toe.L", ARM]
    assert (trunk["head"], trunk["tail"]) == ("head", ("tail0", "tail1", "tail2"))


def test_centaur(recognize_body):
    leg = np.array([(0.15, 0, 1), (0.15, 0.08, 0.55), (0.15, 0, 0.1), (0.15, -0.1, 0)])
    bones = create_creature(
        (
            "hips back withers spine chest neck head",
            None,
            "0 1 1.1, 0 0.6 1.1, 0 0.2 1.1, 0 0 1.2, 0 0 1.5, 0 0 1.8, 0 -0.02 1.9, 0 -0.02 2.1",
        ),
        ("front0.{} front1.{} front2.{}", "withers", leg),
        ("thigh.{} shin.{} foot.{}", "hips", "0.15 1 1, 0.15 0.92 0.55, 0.15 1 0.1, 0.15 0.9 0"),
        (
            "upper_arm.{} forearm.{} hand.{}",
            "chest",
            "0.2 0 1.75, 0.5 0.02 1.75, 0.77 0 1.75, 0.87 0 1.75",
        ),
    )
    _, trunk, limbs = recognize_body(bones)
    assert limbs == ["LEG front0.L front1.L front2.L", LEG, ARM]
    assert (trunk["neck"], trunk["head"]) == (("neck",), "head")


def test_sprawling_lizard(recognize_body):
    bones = create_creature(
        (
            "hips spine chest neck head",
            None,
            "0 0.5 0.2, 0 0.2 0.2, 0 -0.2 0.2, 0 -0.55 0.2, 0 -0.7 0.22, 0 -1 0.2",
        ),
        ("tail0 tail1 tail2", "hips", "0 0.6 0.2, 0 1 0.15, 0 1.4 0.1, 0 1.8 0.05"),
        (
            "thigh.{} shin.{} foot.{}",
            "hips",
            "0.08 0.5 0.18, 0.28 0.42 0.2, 0.33 0.5 0.03, 0.4 0.4 0",
        ),
        (
            "upper_arm.{} forearm.{} hand.{}",
            "chest",
            "0.08 -0.45 0.18, 0.25 -0.38 0.18, 0.28 -0.45 0.03, 0.3 -0.55 0",
        ),
    )
    assert recognize_body(bones)[2] == ["LEG upper_arm.L forearm.L hand.L", LEG]


def test_quadruped_whose_hierarchy_starts_at_chest(recognize_body):
    bones = create_creature(
        ("chest neck head", None, "0 -0.3 0.6, 0 -0.45 0.65, 0 -0.6 0.8, 0 -0.8 0.75"),
        (
            "spine hips tail0 tail1",
            "chest",
            "0 -0.3 0.6, 0 0.2 0.6, 0 0.4 0.6, 0 0.6 0.5, 0 0.8 0.4",
        ),
        ("thigh.{} shin.{} foot.{}", "hips", "0.1 0.3 0.55, 0.1 0.22 0.3, 0.1 0.3 0.04, 0.1 0.2 0"),
        (
            "upper_arm.{} forearm.{} hand.{}",
            "chest",
            "0.1 -0.35 0.55, 0.1 -0.3 0.3, 0.1 -0.35 0.04, 0.1 -0.45 0",
        ),
    )
    _, trunk, limbs = recognize_body(bones)
    assert limbs == ["LEG upper_arm.L forearm.L hand.L", LEG]
    assert (trunk["hips"], trunk["spine"], trunk["head"]) == ("hips", ("spine", "chest"), "head")


def test_misleading_names_do_not_override_structure():
    bones = create_human(5).bones
    swaps = {"thigh": "upper_arm", "shin": "forearm", "foot": "hand", "L": "R"}
    swaps |= {new: old for old, new in swaps.items()}

    def swap_sides(name):
        return name and ".".join(swaps.get(word, word) for word in name.split("."))

    variant = create_variant(
        [(swap_sides(name), swap_sides(parent), *ends) for name, parent, *ends in bones]
    )
    anatomy = recognize_anatomy(BoneTree(*variant.arguments))
    assert [limb.root for limb in anatomy.get_limbs(LimbKind.LEG)] == ["upper_arm.R", "upper_arm.L"]


def test_flat_character_with_no_feet_is_uncertain_of_forward():
    bones = remove_subtrees(create_humanoid(HUMAN).bones, "toe.L", "toe.R")
    bones = [
        (name, parent, head * (1, 0, 1), tail * (1, 0, 1)) for name, parent, head, tail in bones
    ]
    anatomy = recognize_anatomy(BoneTree(*create_variant(bones, is_renamed=True).arguments))
    assert Uncertainty.FORWARD in anatomy.uncertainties
    assert [limb.bend_direction for limb in anatomy.limbs] == [None] * 4
    # With no other evidence, the names of the sides decide.
    anatomy = recognize_anatomy(BoneTree(*create_variant(bones).arguments))
    assert anatomy.is_certain
    assert anatomy.forward == pytest.approx(FORWARD)
