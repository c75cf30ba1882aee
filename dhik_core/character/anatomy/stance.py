"""Which branches are legs, and the up direction that they imply.

Each hypothesis is a ground plane: under one pair of limbs, or through the ends of two pairs. Its
legs are the branches that end on it. The one with the best legs and the least below it is used.
"""

import math
from collections.abc import Iterator
from itertools import combinations
from typing import NamedTuple

import numpy as np

from ...vectors import Array, norm, normalize, reject
from .body_tree import BodyTree
from .branches import Branch
from .names import Hint

_MAX_HYPOTHESIS_BRANCHES = 6
_GROUND_TOLERANCE = 0.22
"""A leg ends within this fraction of its root's height from the ground."""
_MIN_SUPPORT_COSINE = math.cos(math.radians(25))
"""The mean direction of the legs is this near to vertical."""
_STACKED_COSINE = math.cos(math.radians(40))
"""A limb whose root is this near to straight above a leg's root is not a leg."""
_MAX_LEG_RATIO = 2.2
"""The largest ratio between the lengths, or between the heights, of two legs."""
_MAX_EXTRA_COST = 3.0
"""A further leg's `Branch.cost` is at most this far above that of the best one."""


class Stance(NamedTuple):
    """The legs, the up direction, and the normal of the plane of symmetry."""

    legs: list[Branch]
    up: Array
    lateral: Array


def find_stance(tree: BodyTree, branches: list[Branch], lateral: Array) -> Stance | None:
    """Return the most plausible stance, or None if no branch extends away from the body."""
    largest = sorted(branches, key=lambda branch: -_compute_quality(branch))
    stances = list(_iterate_stances(largest[:_MAX_HYPOTHESIS_BRANCHES], branches, lateral))
    if not stances:
        return None
    levels = {branch: len(tree.list_ancestors(branch.parent)) for branch in branches}
    return max(stances, key=lambda stance: _score_stance(stance, levels))


def _iterate_stances(
    candidates: list[Branch], branches: list[Branch], lateral: Array
) -> Iterator[Stance]:
    for branch in candidates:
        up = normalize(reject(branch.root - branch.extremity[0], lateral))
        if _measure_height(branch, up) > 0.1 * branch.length:
            yield Stance([branch], up, lateral)
    for first, second in combinations(candidates, 2):
        ground = reject(first.extremity[-1] - second.extremity[-1], lateral)
        if norm(ground) > 0.2 * min(first.length, second.length):
            up = normalize(np.cross(ground, lateral))
            up *= math.copysign(1, (first.root - first.extremity[-1]) @ up)
            legs = _find_legs_on_ground(min(first, second, key=lambda b: b.cost), branches, up)
            support = sum((leg.root - leg.extremity[-1] for leg in legs), np.zeros(3))
            is_upright = normalize(reject(support, lateral)) @ up > _MIN_SUPPORT_COSINE
            if first in legs and second in legs and is_upright:
                yield Stance(legs, up, lateral)


def _measure_height(branch: Branch, up: Array) -> float:
    return float((branch.root - branch.extremity[-1]) @ up)


def _find_legs_on_ground(reference: Branch, branches: list[Branch], up: Array) -> list[Branch]:
    """Return the `branches` that stand on the same ground as `reference`."""
    legs, reference_height = [], _measure_height(reference, up)
    if reference_height < 0.1 * reference.length:
        return []
    for branch in branches:
        ratios = branch.length / reference.length, _measure_height(branch, up) / reference_height
        elevation = (branch.extremity[-1] - reference.extremity[-1]) @ up
        offset = branch.root - reference.root
        if (
            all(1 / _MAX_LEG_RATIO < ratio < _MAX_LEG_RATIO for ratio in ratios)
            and abs(elevation) < _GROUND_TOLERANCE * reference_height
            and abs(offset @ up) < _STACKED_COSINE * norm(offset) + 0.1 * reference_height
            and branch.cost < max(reference.cost, 0.0) + _MAX_EXTRA_COST
            and not branch.hints & (Hint.WING | Hint.ACCESSORY)
        ):
            legs.append(branch)
    return legs


def _compute_quality(branch: Branch) -> float:
    """Return a score that grows with a branch's length and with its likeness to a limb."""
    return math.log(branch.length) - 0.25 * max(branch.cost, 0.0)


def _score_stance(stance: Stance, levels: dict[Branch, int]) -> float:
    """Score `stance`. `levels` has the depth in the hierarchy of every branch's parent."""
    legs, up, _ = stance
    height = max(_measure_height(leg, up) for leg in legs)
    ground = min(float(leg.extremity[-1] @ up) for leg in legs)
    score = max(map(_compute_quality, legs)) + 1.5 * math.log(min(len(legs), 3))
    score += max(_measure_height(leg, up) / leg.length for leg in legs)
    level = min(levels[leg] for leg in legs)
    others = [branch for branch in levels if branch not in legs and levels[branch] <= level + 1]
    # A hierarchy starts at the hips far more often than at the chest.
    score -= 1.5 * any(levels[b] < level - 1 and b.length > 0.4 * height for b in others)
    depths = {branch: (ground - float(branch.extremity[-1] @ up)) / height for branch in others}
    score -= 4 * min(max([0.0, *depths.values()]), 1.0)
    # If a limb stands on lower ground, it is the leg, and these are cloth.
    score -= 1.5 * any(
        depth > 0 and _measure_height(branch, up) > 0.8 * branch.length
        for branch, depth in depths.items()
        if branch.cost < min(leg.cost for leg in legs) + 1
    )
    hints = [leg.hints for leg in legs]
    score += 0.5 * any(Hint.LEG in hint for hint in hints)
    return score - 0.5 * all(hint & (Hint.ARM | Hint.WING | Hint.FIN) for hint in hints)
