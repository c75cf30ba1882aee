"""Which bone of the path from the chest is the head: not the neck, the face or an end marker."""

import math

import numpy as np

from ...vectors import Array, dot, norm, normalize
from .body_tree import ALIGNED_COSINE, COINCIDENT_DISTANCE, BodyTree
from .branches import Branch
from .names import Hint

_MAX_NECK_TURN_COSINE = math.cos(math.radians(65))
"""A link that turns more than this from an unbranched neck leads to a jaw or to hair."""
_MARKER_LINK_RATIO = 1.4
"""The link from a head to a marker on top of it is this many times as long as the one before."""


def count_bones_to_head(
    tree: BodyTree, path: list[int], limb: Branch, lateral: Array, start: int = 0
) -> int:
    """Return how many bones of `path` are the neck and the head, not the face or a marker.

    Args:
        limb: The hindmost limb, which shows whether the skeleton has end markers.
        lateral: The normal of the plane of symmetry.
        start: The index of the first bone that has no limb.
    """
    for index, hints in enumerate(map(tree.get_hints, path)):
        if Hint.HEAD in hints and Hint.NECK not in hints:
            return index + 1
    forks = [index for index in range(start, len(path)) if len(tree.children[path[index]]) > 1]
    if not forks:
        return _count_unbranched_bones(tree, path, limb)
    index = next((index for index in forks if _has_face(tree, path[index], lateral)), forks[0])
    if index > start and _is_face_bone(tree, path[index - 1], path[index]):
        return index
    # A face may hang beside the head, from anchors at the head's own joint.
    children = tree.children[path[index]]
    is_anchored = all(
        tree.measure_distance(children[0], child) < COINCIDENT_DISTANCE for child in children
    )
    is_neck = (
        is_anchored and tree.offsets[children[0]] > COINCIDENT_DISTANCE and index + 2 < len(path)
    )
    return index + 1 + is_neck


def _count_unbranched_bones(tree: BodyTree, path: list[int], limb: Branch) -> int:
    leaf = path[-1]
    if len(path) > 1 and (
        Hint.MARKER in tree.get_hints(leaf)
        or (_is_parent_copy(tree, leaf) and _is_parent_copy(tree, limb.paths[0].bones[-1]))
    ):
        return len(path) - 1
    indices = [i for i in range(1, len(path)) if tree.offsets[path[i]] > COINCIDENT_DISTANCE]
    for index in indices:  # The bones of a neck point at each other, and a head not at its jaw.
        tail, link = (
            points - tree.heads[path[index - 1]]
            for points in (tree.tips[path[index - 1]], tree.heads[path[index]])
        )
        if tail @ link < ALIGNED_COSINE * norm(tail) * norm(link) and index > 1:
            return index
    if len(indices) < 2:
        return len(path)
    links = np.diff(tree.heads[path][[0, *indices]], axis=0)
    cosines = dot(normalize(links[1:]), normalize(links[:-1]))
    if (is_turn := cosines < _MAX_NECK_TURN_COSINE).any():
        return indices[int(is_turn.argmax()) + 1]
    is_long = norm(links[-1]) > _MARKER_LINK_RATIO * norm(links[:-1]).max()
    is_marker = _is_generated_leaf(tree, leaf) and (is_long or _has_toe_marker(tree, limb))
    return len(path) - bool(is_marker)


def _has_face(tree: BodyTree, bone: int, lateral: Array) -> bool:
    """Return whether `bone` has children on both sides, such as eyes or ears."""
    ends = [tree.find_heavy_path(child)[-1] for child in tree.children[bone]]
    offsets = (tree.tips[ends] - tree.heads[bone]) @ lateral
    return min(offsets.max(), -offsets.min()) > 3 * COINCIDENT_DISTANCE


def _is_face_bone(tree: BodyTree, parent: int, bone: int) -> bool:
    """Return whether `bone` is at the head `parent`, or is a snout that holds its ears."""
    link = tree.heads[bone] - tree.heads[parent]
    offsets = (tree.heads[tree.children[bone]] - tree.heads[bone]) @ link
    is_behind = offsets < -0.4 * link @ link
    return bool(norm(link) < COINCIDENT_DISTANCE or is_behind.sum() >= 2)


def _is_generated_leaf(tree: BodyTree, bone: int) -> bool:
    """Return whether `bone` has no tail, or the parent's length that importers give it."""
    length, offset = tree.tip_lengths[bone], tree.offsets[bone]
    return length == 0 or abs(length - offset) < 1e-3 * offset


def _is_parent_copy(tree: BodyTree, bone: int) -> bool:
    """Return whether `bone` repeats its parent's link, as the leaf bones of an FBX file do."""
    link = tree.heads[bone] - tree.heads[tree.parents[bone]]
    return bool(norm(tree.tips[bone] - tree.heads[bone] - link) < 1e-3 * norm(link))


def _has_toe_marker(tree: BodyTree, legs: Branch) -> bool:
    """Return whether a biped's feet end in a toe and a marker, as the head then does."""
    path = legs.paths[0]
    has_two_bones = len(path.groups) - legs.division.joints[2] == 3 and not legs.has_digits
    return has_two_bones and _is_generated_leaf(tree, path.bones[-1])
