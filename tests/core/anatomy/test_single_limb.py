"""Limbs without a body, twist bones between given ends, and a control rig's copies of limbs."""

import numpy as np
import pytest
from anatomy_helpers import create_variant, measure_degrees
from characters import CONVENTIONS, FORWARD, Character, create_humanoid

from dhik_core import (
    BoneTree,
    LimbKind,
    find_limb_copy,
    find_twist_bones,
    recognize_anatomy,
    recognize_limb,
)


def create_chain(points):
    """Return a skeleton with the bones "0", "1" and so on through `points`."""
    character = Character()
    character.add_chain(list(map(str, range(len(points) - 1))), None, np.array(points, float))
    return BoneTree(*create_variant(character.bones).arguments)


@pytest.mark.parametrize("is_renamed", [False, True])
@pytest.mark.parametrize("bend", [0.0, 0.3])
@pytest.mark.parametrize("convention", CONVENTIONS)
def test_limb_is_found_from_each_of_its_bones(convention, bend, is_renamed):
    character = create_humanoid(CONVENTIONS[convention], bend=bend, arm_drop=bend)
    variant = create_variant(character.bones, np.random.default_rng(2), is_renamed)
    skeleton = BoneTree(*variant.arguments)
    for expected in recognize_anatomy(skeleton).limbs[::2]:
        for name in (*expected.bones, *(digit[-1] for digit in expected.digits[:2])):
            limb = recognize_limb(skeleton, name)
            assert (limb.bones, limb.twist_bones) == (expected.bones, expected.twist_bones)
        assert find_twist_bones(skeleton, expected.root, expected.end) == expected.twist_bones


def test_straight_leg_bends_toward_its_toes():
    character = Character()
    points = np.array([(0, 0, 1), (0, 0, 0.55), (0, 0, 0.1), (0, -0.15, 0)])
    character.add_chain(["a", "b", "c"], None, points)
    variant = create_variant(character.bones, np.random.default_rng(0))
    limb = recognize_limb(BoneTree(*variant.arguments), "c")
    assert (limb.kind, limb.side, limb.bones) == (LimbKind.LEG, None, ("a", "b", "c"))
    assert measure_degrees(limb.bend_direction, FORWARD, variant) < 0.1


def test_hind_leg_has_three_segments():
    points = [(0, 0, 0.9), (0, -0.15, 0.6), (0, 0.12, 0.32), (0, 0.05, 0.05), (0, -0.05, 0)]
    limb = recognize_limb(create_chain(points), "1")
    assert ([segment.bone for segment in limb.segments], limb.end) == (["0", "1", "2"], "3")


@pytest.mark.parametrize("bone_count", [1, 12])
def test_single_bone_and_long_curved_chain_are_no_limb(bone_count):
    angles = np.linspace(0, 4, bone_count + 1)
    skeleton = create_chain(np.stack([np.cos(angles), np.sin(angles), 0 * angles], 1))
    assert recognize_limb(skeleton, str(bone_count - 1)) is None


@pytest.mark.parametrize(
    ("points", "expected"),
    [
        ([(0, 0), (1, 0.1), (2, 0.2), (3, 0.1), (4, 0)], ("1", "3")),
        ([(0, 0), (2, 0.2), (3, 0.1), (4, 0)], ("2",)),
        ([(0, 0), (1, 0.1), (2, 0.2), (4, 0)], ("1",)),
        ([(0, 0), (2, 0), (3, 0), (4, 0)], ("2",)),
        ([(0, 0), (1, 0), (2, 0)], ()),
        ([(0, 0), (1, 0), (2, 0), (3, 0)], ()),
        ([(0, 0), (1, 0.4), (2, -0.2), (3, 0)], ()),
        ([(0, 0), (1, 0.3), (2, 0.4), (3, 0.3), (4, 0)], ()),
    ],
)
def test_twist_bones_lie_on_their_segment(points, expected):
    skeleton = create_chain([(x, y, 0) for x, y in (*points, (5, 0))])
    assert find_twist_bones(skeleton, "0", str(len(points) - 1)) == expected


def test_twist_bones_need_end_under_root():
    with pytest.raises(ValueError, match="end_name must be under root_name '1', got '0'"):
        find_twist_bones(create_chain([(0, 0, 0), (1, 0, 0), (2, 0, 0)]), "1", "0")


def test_control_bones_are_copies_of_limbs():
    bones = [(*bone, True) for bone in create_humanoid(CONVENTIONS["100style"]).bones]
    for name, parent, head, tail, _ in bones[:]:
        bones.append((f"fk {name}", parent and f"fk {parent}", head, tail, False))
    skeleton = BoneTree(*create_variant(bones).arguments)
    anatomy = recognize_anatomy(skeleton)
    assert [limb.root for limb in anatomy.limbs] == [
        "LeftHip",
        "RightHip",
        "LeftShoulder",
        "RightShoulder",
    ]
    copy = find_limb_copy(skeleton, anatomy, "fk RightToe")
    assert (copy.bones, copy.original) == (
        ("fk RightHip", "fk RightKnee", "fk RightAnkle"),
        "RightHip",
    )
    assert find_limb_copy(skeleton, anatomy, "fk Head") is None
