"""The mirrored pairs of branches, and the plane between them.

Two branches are matched by the lengths of their links, which no pose changes. The plane only
decides between several matches, as among the legs of a spider.
"""

from collections.abc import Iterator
from itertools import combinations
from typing import NamedTuple

import numpy as np

from ...vectors import Array, dot, norm, normalize
from .body_tree import COINCIDENT_DISTANCE, ORIGIN, BodyTree

MIN_LIMB_REACH = 0.04
"""A shorter branch, as a fraction of the skeleton's size, is not examined as a limb."""

_MAX_SIBLING_COUNT = 32
"""Only the heaviest children of a bone are compared, since that takes quadratic time."""
_MAX_LINK_DIFFERENCE = 0.25
"""The relative difference of two links that still match. Captured subjects are asymmetric."""
_LINK_NOISE = 0.02
"""A further difference that is allowed, as a fraction of the branch's reach."""
_MAX_MISMATCH = 0.12
_FREEHAND_FACTOR = 2.5
"""Multiplies those limits for branches of equal depth and reach, which may be drawn freehand."""
_EXACT_MISMATCH = 0.01
_MIN_COVERAGE = (0.6, 0.35)
"""The fractions of the shorter and the longer branch that must match. One may hold a prop."""
_MIN_SEPARATION = 0.03
"""The least distance between two mirrored joints that defines a plane, in matched lengths."""
_MAX_VOTE_COUNT = 500
_MAX_PLANE_COUNT = 16
_SAMPLE_COUNT = 96


class Plane(NamedTuple):
    point: Array
    normal: Array

    def measure_offsets(self, points: Array) -> Array:
        return (points - self.point) @ self.normal

    def reflect_points(self, points: Array) -> Array:
        return points - 2 * self.measure_offsets(points)[..., None] * self.normal


class Pair(NamedTuple):
    """Two sibling branches.

    Attributes:
        paths: Their corresponding bones, from the siblings down.
        mismatch: The summed difference of their links, divided by `length`.
        joints: `(2, 3)`, the first corresponding joints that are apart.
    """

    paths: tuple[list[int], list[int]]
    length: float
    mismatch: float
    joints: Array


def find_pairs(tree: BodyTree) -> tuple[list[Pair], Plane | None]:
    """Return the pairs that are not inside another pair, and the plane of symmetry."""
    matches: dict[int, list[Pair]] = {}
    stack = [ORIGIN]
    while stack:
        bone = stack.pop()
        matches[bone] = list(_match_children(tree, bone))
        # Two branches that match exactly are limbs, so their fingers cannot define the plane.
        exact = {path[0] for pair in matches[bone] if _is_exact(tree, pair) for path in pair.paths}
        stack += (child for child in tree.children[bone] if child not in exact)
    candidates = [pair for pairs in matches.values() for pair in pairs]
    if not candidates:
        return [], None
    plane, pairs, stack = _select_plane(tree, candidates), list[Pair](), [ORIGIN]
    while stack:
        bone, paired = stack.pop(), set[int]()
        siblings = matches[bone] if bone in matches else _match_children(tree, bone)
        for pair in sorted(siblings, key=lambda pair: _compute_pair_cost(tree, pair, plane)):
            roots = {path[0] for path in pair.paths}
            if paired.isdisjoint(roots) and (_is_across(pair, plane) or _is_exact(tree, pair)):
                pairs.append(pair)
                paired |= roots
        stack += (child for child in tree.children[bone] if child not in paired)
    return pairs, plane


def _match_children(tree: BodyTree, parent: int) -> Iterator[Pair]:
    children = (child for child in tree.children[parent] if tree.reaches[child] >= MIN_LIMB_REACH)
    for first, second in combinations(list(children)[:_MAX_SIBLING_COUNT], 2):
        if pair := _match_branches(tree, first, second):
            yield pair


def _match_branches(tree: BodyTree, first: int, second: int) -> Pair | None:
    """Descend two branches through their heaviest children with links of equal length."""
    offsets, weights = tree.offsets, tree.weights
    reaches = sorted((tree.reaches[first], tree.reaches[second]))
    if reaches[0] < _MIN_COVERAGE[1] * reaches[1]:
        return None
    noise = _LINK_NOISE * reaches[0]
    is_alike = tree.depths[first] == tree.depths[second] and reaches[0] > 0.85 * reaches[1]
    factor = _FREEHAND_FACTOR if is_alike else 1.0
    paths, length, difference = ([first], [second]), 0.0, 0.0
    while True:
        best_score, best_children = -1.0, None
        for a in tree.children[paths[0][-1]]:
            for b in tree.children[paths[1][-1]]:
                error = abs(offsets[a] - offsets[b])
                score = min(offsets[a] + weights[a], offsets[b] + weights[b]) - error
                limit = factor * _MAX_LINK_DIFFERENCE * max(offsets[a], offsets[b]) + noise
                if score > best_score and error <= limit:
                    best_score, best_children = score, (a, b)
        if not best_children:
            break
        a, b = best_children
        paths[0].append(a)
        paths[1].append(b)
        length += (offsets[a] + offsets[b]) / 2
        difference += abs(offsets[a] - offsets[b])
    length += min(tree.tip_lengths[path[-1]] for path in paths)
    if len(paths[0]) < 2 or difference > factor * _MAX_MISMATCH * length:
        return None
    if length < max(_MIN_COVERAGE[0] * reaches[0], _MIN_COVERAGE[1] * reaches[1]):
        return None
    for a, b in zip(*paths, strict=True):
        if tree.measure_distance(a, b) > max(_MIN_SEPARATION * length, COINCIDENT_DISTANCE):
            return Pair(paths, length, difference / length, tree.heads[[a, b]])
    return None


def _is_exact(tree: BodyTree, pair: Pair) -> bool:
    """Return whether two branches of unequal links are too alike to match by chance."""
    first, second = pair.paths
    links = [tree.offsets[bone] for bone in first[1:]]
    return (
        len(links) >= 3
        and max(links) > 1.5 * min(links)
        and pair.mismatch < _EXACT_MISMATCH
        and abs(tree.weights[first[0]] - tree.weights[second[0]]) < _EXACT_MISMATCH * pair.length
    )


def _is_across(pair: Pair, plane: Plane) -> bool:
    """Return whether the first distinct joints of `pair` are about mirror images."""
    first, second = pair.joints
    return bool(norm(plane.reflect_points(first) - second) < 0.6 * norm(first - second))


def _compute_pair_cost(tree: BodyTree, pair: Pair, plane: Plane) -> float:
    first, second = (tree.heads[path] for path in pair.paths)
    error = float(norm(plane.reflect_points(first) - second).mean()) / pair.length
    reach = max(tree.reaches[path[0]] for path in pair.paths)
    return 4 * pair.mismatch + error + 0.5 * (1 - pair.length / reach)


def _select_plane(tree: BodyTree, pairs: list[Pair]) -> Plane:
    """Return the bisector of a pair that best reflects the heaviest bones onto each other."""
    weights, points = np.array(tree.weights)[tree.bones], tree.heads[tree.bones]
    sample = np.argsort(-weights)[:_SAMPLE_COUNT]
    squares = (points * points).sum(1)

    def measure_asymmetry(plane: Plane) -> float:
        images = plane.reflect_points(points[sample])
        nearest = (squares - 2 * np.einsum("ik,jk->ij", images, points)).argmin(1)
        return float(norm(images - points[nearest]) @ np.sqrt(weights[sample]))

    return min(_list_planes(pairs), key=measure_asymmetry)


def _list_planes(pairs: list[Pair]) -> list[Plane]:
    """Return the distinct bisectors of `pairs` on which the greatest length of pairs agrees."""
    joints = np.array([pair.joints for pair in pairs])
    votes = np.array([pair.length * (1 - 2 * pair.mismatch) for pair in pairs])
    indices = np.argsort(-votes)[:_MAX_VOTE_COUNT]
    joints, votes = joints[indices], votes[indices]
    points, normals = joints.mean(1), normalize(joints[:, 0] - joints[:, 1])
    distances = np.einsum("ik,jk->ij", normals, points) - dot(normals, points)[:, None]
    cosines = np.einsum("ik,jk->ij", normals, normals)
    is_same = (abs(distances) < COINCIDENT_DISTANCE) & (abs(cosines) > 1 - COINCIDENT_DISTANCE)
    planes, is_listed = [], np.zeros(len(votes), bool)
    for index in np.argsort(-(is_same * votes).sum(1), kind="stable"):
        if not is_listed[index] and len(planes) < _MAX_PLANE_COUNT:
            planes.append(Plane(points[index], normals[index]))
            is_listed |= is_same[index]
    return planes
