"""Variants of a skeleton that must have the same anatomy, and its comparable description."""

from typing import NamedTuple

import numpy as np


class Variant(NamedTuple):
    """The arguments of a `BoneTree`, its original bone names, and the rotation applied to it."""

    arguments: tuple
    original_names: dict
    rotation: np.ndarray


def create_variant(bones, rng=None, is_renamed=False):
    """Return `bones`, shuffled, rotated, scaled, moved and rounded to float32 if `rng` is given.

    Args:
        bones: Each is (name, parent, head, tail), and optionally whether it deforms.
    """
    rotation, scale, offset = np.eye(3), 1.0, np.zeros(3)
    if rng:
        bones = [bones[index] for index in rng.permutation(len(bones))]
        rotation = np.linalg.qr(rng.normal(size=(3, 3)))[0]
        rotation *= np.linalg.det(rotation)
        scale, offset = 10 ** rng.uniform(-3, 3), rng.normal(size=3)
    names, parents, heads, tails, *flags = zip(*bones, strict=True)
    renamed = {name: str(index) if is_renamed else name for index, name in enumerate(names)}
    points = (scale * (np.array([heads, tails]) @ rotation.T + offset)).astype(np.float32)
    arguments = (list(renamed.values()), list(map(renamed.get, parents)), *points, *flags)
    return Variant(arguments, {new: old for old, new in renamed.items()}, rotation)


def describe_anatomy(anatomy, variant):
    """Return the trunk, and the limbs in order, with the original names."""

    def restore_names(names):
        return tuple(map(variant.original_names.get, names))

    trunk = {part: restore_names(getattr(anatomy, part)) for part in ("spine", "neck", "tail")}
    trunk["hips"], trunk["head"] = restore_names((anatomy.hips, anatomy.head))
    limbs = [
        {
            "kind": limb.kind.name,
            "side": limb.side.name,
            "girdle": restore_names(limb.girdle),
            "segments": restore_names(segment.bone for segment in limb.segments),
            "twists": restore_names(limb.twist_bones),
            "siblings": restore_names(
                name for s in limb.segments for name in s.sibling_twist_bones
            ),
            "end": restore_names([limb.end]),
            "digits": restore_names(digit[0] for digit in limb.digits),
        }
        for limb in anatomy.limbs
    ]
    return trunk, limbs


def measure_degrees(direction, expected, variant):
    """Return the angle between `direction` and `expected`, which is in the original space."""
    return np.degrees(np.arccos(np.clip(np.dot(direction, variant.rotation @ expected), -1, 1)))
