"""Invalid skeletons are rejected, and every valid one has an anatomy."""

import numpy as np
import pytest

from dhik_core import (
    BoneTree,
    Uncertainty,
    find_limb_copy,
    find_twist_bones,
    recognize_anatomy,
    recognize_limb,
)

ARGUMENTS = {"names": ["a", "b"], "parents": [None, "a"], "heads": [(0, 0, 0), (0, 0, 1)]}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"names": []}, "names must be one or more strings"),
        ({"names": ["a", 1]}, "names must be one or more strings"),
        ({"names": ["a", "a"]}, "names must be unique, got 'a'"),
        ({"parents": [None]}, "parents must have 2 items, got 1"),
        ({"parents": [None, "c"]}, "parents must be in names or None, got 'c'"),
        ({"parents": ["b", "a"]}, "parents must have no cycle"),
        ({"heads": [(0, 0, 0)]}, r"heads must have the shape \(2, 3\), got \(1, 3\)"),
        ({"tails": [(0, 0, 0), (0, np.nan, 0)]}, "tails must be finite, got nan"),
        ({"is_deforming": [True]}, r"is_deforming must have the shape \(2,\)"),
    ],
)
def test_invalid_argument_is_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        BoneTree(**ARGUMENTS | arguments)


def test_unknown_bone_is_named():
    with pytest.raises(ValueError, match="no bone 'c'"):
        recognize_limb(BoneTree(**ARGUMENTS), "c")


def test_skeleton_is_immutable():
    skeleton = BoneTree(**ARGUMENTS)
    with pytest.raises(AttributeError, match="read-only"):
        skeleton.names = ()
    assert not skeleton.heads.flags.writeable


def create_random_skeleton(rng):
    """Return a random forest, often mirrored, on a grid so that joints coincide and align."""
    count, step = rng.integers(1, 25), rng.choice([1.0, 1e-6])
    parents = [
        index - 1 if rng.random() < 0.7 else rng.integers(-1, index) for index in range(count)
    ]
    heads = np.zeros((count + 1, 3))
    for index, parent in enumerate(parents):
        heads[index] = heads[parent] + step * np.round(
            rng.normal(size=3) * rng.choice([0, 1, 1]) / step
        )
    heads, names = list(heads[:-1]), list(map(str, range(count)))
    parents = [names[parent] if parent >= 0 else None for parent in parents]
    axial_count = rng.integers(count + 1)
    for index in range(axial_count):
        heads[index] = heads[index] * (0, 1, 1)
    for index in range(axial_count, count):
        is_axial = parents[index] is None or int(parents[index]) < axial_count
        parents.append(parents[index] if is_axial else f"{parents[index]}'")
        names.append(f"{index}'")
        heads.append(heads[index] * (-1, 1, 1))
    tails = np.array(heads) + rng.choice([0, 1]) * rng.normal(size=3)
    for name, parent in zip(names, parents, strict=True) if rng.random() < 0.5 else ():
        tails[names.index(parent or name)] = heads[names.index(name)]
    return BoneTree(
        names, parents, heads, tails, rng.random(len(names)) < rng.choice([0, 0.8, 1, 1])
    )


def assert_consistent(skeleton, rng):
    anatomy = recognize_anatomy(skeleton)
    axes = np.array([anatomy.up, anatomy.forward])
    assert axes @ axes.T == pytest.approx(np.eye(2), abs=1e-6)
    names = [anatomy.hips, *anatomy.spine, *anatomy.neck, anatomy.head, *anatomy.tail]
    names = [*filter(None, names), *(name for limb in anatomy.limbs for name in limb.all_bones)]
    assert len(set(names)) == len(names)
    assert set(names) <= set(skeleton.names)
    name = str(rng.choice(skeleton.names))
    limbs = (recognize_limb(skeleton, name), find_limb_copy(skeleton, anatomy, name))
    for limb in filter(None, (*anatomy.limbs, *limbs)):
        assert len(limb.segments) >= 2
        assert limb.length > 0
        assert np.linalg.norm(limb.bend_direction or 1) == pytest.approx(1)
    if limb := limbs[0]:
        assert set(find_twist_bones(skeleton, limb.root, limb.bones[-1])) <= set(limb.bones[1:-1])


@pytest.mark.parametrize("seed", range(5))
def test_random_forest_has_consistent_anatomy(seed):
    rng = np.random.default_rng(seed)
    for _ in range(60):
        assert_consistent(create_random_skeleton(rng), rng)


def test_deep_chain_has_no_limbs():
    names = list(map(str, range(3000)))
    heads = np.arange(3000)[:, None] * (0, 1, 0)
    anatomy = recognize_anatomy(BoneTree(names, [None, *names[:-1]], heads))
    assert (anatomy.limbs, len(anatomy.tail)) == ((), 2999)
    assert Uncertainty.SYMMETRY in anatomy.uncertainties
