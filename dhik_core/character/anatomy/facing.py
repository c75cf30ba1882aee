"""Which of the two directions across the up and lateral axes is forward: a weighted vote."""

import numpy as np

from ...vectors import Array, normalize, reject
from .body_tree import BodyTree
from .branches import Branch
from .names import Hint

CERTAIN_VOTE = 0.5
"""A vote of a smaller magnitude leaves forward uncertain."""
_FULL_BEND = 0.03
"""The offset of a knee or an elbow from the chord, in limb lengths, that gets a full vote."""


def compute_facing_vote(
    tree: BodyTree, legs: list[Branch], others: list[Branch], axis: Array, up: Array
) -> float:
    """Return the evidence that the unit vector `axis` is forward, or backward if negative.

    Args:
        others: The limbs that are not legs.
    """
    vote = 0.0
    if legs:
        vote += 2.0 * float(np.mean([_measure_foot_direction(tree, leg) @ axis for leg in legs]))
    if len(legs) > 1:
        vote += _vote_by_hierarchy(tree, legs, axis)
    elif legs:
        vote += 0.5 * _vote_by_bend(legs[0], axis)
    if others and len(legs) < 2:
        vote -= 0.5 * _vote_by_bend(others[0], axis)
        # Clavicles start at the sternum, in front of the spine.
        girdle = np.mean([path.points[0] for path in others[0].paths], 0)
        vote += 0.2 * float(normalize(girdle - tree.heads[others[0].parent]) @ axis)
    if others and legs:
        # The trunk of a bird or a dinosaur leans forward from its hips.
        top = tree.find_common_ancestor(leg.parent for leg in legs)
        vote += 1.5 * float(normalize(tree.heads[others[0].parent] - tree.heads[top]) @ axis) ** 3
    vote += _vote_by_axial_ends(tree, legs + others, axis, up)
    return vote + _vote_by_side_names(legs + others, np.cross(up, axis))


def measure_side_hints(branch: Branch) -> list[int]:
    """Return 1 for the path that is named left and -1 for its mirror image, or an empty list."""
    hints = [branch.tree.get_hints(*path.bones[:3]) for path in branch.paths]
    sides = [(Hint.LEFT in hint) - (Hint.RIGHT in hint) for hint in hints]
    return sides if sorted(sides) == [-1, 1] else []


def _vote_by_side_names(branches: list[Branch], left: Array) -> float:
    """Return from -1 to 1 how well the names of `branches` agree that `left` is left."""
    votes = [
        sides[0] * normalize(branch.joints[0, 0] - branch.joints[1, 0]) @ left
        for branch in branches
        if (sides := measure_side_hints(branch))
    ]
    return float(np.mean(votes)) if votes else 0.0


def _measure_foot_direction(tree: BodyTree, leg: Branch) -> Array:
    """Return the mean direction from the ankles to the toes, or zero if there are none."""
    directions = []
    for path in leg.paths:
        for end in (group[0] for group in path.groups[leg.division.joints[-1] :][:1]):
            bones = list(tree.iterate_subtree(end))
            offsets = np.vstack([tree.heads[bones], tree.tips[bones]]) - tree.heads[end]
            directions.append(normalize(offsets.sum(0)))
    return sum(directions, np.zeros(3)) / max(len(directions), 1)


def _vote_by_bend(branch: Branch, axis: Array) -> float:
    root, middle, end = branch.joints[:, :3].transpose(1, 0, 2)
    offset = reject(middle - root, normalize(end - root)).mean(0)
    return float(np.clip(offset @ axis / (_FULL_BEND * branch.length), -1, 1))


def _vote_by_hierarchy(tree: BodyTree, legs: list[Branch], axis: Array) -> float:
    """Vote for the legs that are nearer to the top of the hierarchy being the hind legs."""
    ordered = sorted(legs, key=lambda leg: leg.root @ axis)
    first, last = (len(tree.list_ancestors(leg.parent)) for leg in (ordered[0], ordered[-1]))
    return float(np.clip(0.5 * (last - first), -1, 1))


def _vote_by_axial_ends(tree: BodyTree, limbs: list[Branch], axis: Array, up: Array) -> float:
    """Vote by the trunk's leaves: a face has many, a head is high, and both ends may be named."""
    top = tree.find_common_ancestor(limb.parent for limb in limbs)
    excluded = {
        bone
        for limb in limbs
        for path in limb.paths
        for bone in tree.iterate_subtree(path.bones[0])
    }
    bones = [bone for bone in tree.iterate_subtree(top) if bone not in excluded]
    center = np.mean([limb.root for limb in limbs], 0)
    directions = normalize(tree.heads[bones] - center)
    alignments = directions @ axis
    is_leaf = np.array([not tree.children[bone] for bone in bones])
    vote = float(np.clip(0.25 * alignments[is_leaf].sum(), -1, 1))
    positions = (tree.heads[bones] - center) @ axis
    ends = tree.heads[bones][[positions.argmax(), positions.argmin()]]
    if alignments.max() > 0.5 and alignments.min() < -0.5:
        vote += 0.5 * float(normalize(ends[0] - ends[1]) @ up)
    for index, sign in ((positions.argmax(), 1), (positions.argmin(), -1)):
        hints = tree.get_hints(*tree.list_ancestors(bones[index]))
        vote += sign * abs(alignments[index]) * ((Hint.HEAD in hints) - (Hint.TAIL in hints))
    return float(vote)
