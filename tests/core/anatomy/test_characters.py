"""Generated characters have the anatomy that they are built with."""

import numpy as np
import pytest
from anatomy_helpers import create_variant, describe_anatomy, measure_degrees
from characters import (
    CONVENTIONS,
    FORWARD,
    UP,
    create_humanoid,
    create_random_arthropod,
    create_random_humanoid,
    create_random_quadruped,
)

from dhik_core import BoneTree, LimbKind, recognize_anatomy


def assert_recognized(character, variant):
    anatomy = recognize_anatomy(BoneTree(*variant.arguments))
    trunk, limbs = describe_anatomy(anatomy, variant)
    assert [limb["kind"] for limb in limbs[::2]] == [limb["kind"] for limb in character.limbs]
    for index, limb in enumerate(limbs):
        expected, side = character.limbs[index // 2], character.sides[index % 2]
        assert limb["side"] == ("LEFT", "RIGHT")[index % 2]
        for part, names in expected.items():
            if part != "kind" and names is not None:
                assert limb[part] == tuple(name.format(side) for name in names), (part, limb[part])
    assert trunk == character.trunk, (trunk, character.trunk)
    assert measure_degrees(anatomy.up, UP, variant) < 8
    assert measure_degrees(anatomy.forward, FORWARD, variant) < 8
    return anatomy


@pytest.mark.parametrize("arm_drop", [0.0, 0.8, 1.5])
@pytest.mark.parametrize("convention", CONVENTIONS)
def test_convention_is_recognized(convention, arm_drop):
    character = create_humanoid(CONVENTIONS[convention], bend=0.1 * arm_drop, arm_drop=arm_drop)
    assert assert_recognized(character, create_variant(character.bones)).is_certain
    for seed in range(3):
        assert_recognized(
            character, create_variant(character.bones, np.random.default_rng(seed), True)
        )


@pytest.mark.parametrize(
    "create_character", [create_random_humanoid, create_random_quadruped, create_random_arthropod]
)
@pytest.mark.parametrize("seed", range(40))
def test_random_character_is_recognized(create_character, seed):
    character = create_character(rng := np.random.default_rng(seed))
    for is_renamed in (False, True):
        assert_recognized(character, create_variant(character.bones, rng, is_renamed))


@pytest.mark.parametrize("bend", [0.0, -0.02, -0.15, 0.05, 0.8])
@pytest.mark.parametrize("arm_drop", [-0.5, 0.0, 1.5])
def test_knees_bend_forward_and_elbows_backward(bend, arm_drop):
    character = create_humanoid(CONVENTIONS["mixamo"], bend=bend, arm_drop=arm_drop)
    variant = create_variant(character.bones, np.random.default_rng(1), is_renamed=True)
    for limb in assert_recognized(character, variant).limbs:
        expected = FORWARD if limb.kind is LimbKind.LEG else -FORWARD
        assert measure_degrees(limb.bend_direction, expected, variant) < 5
