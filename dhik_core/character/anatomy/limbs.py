"""The assembly of a `Limb` from a divided path: its bones, twist bones, digits and bend."""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ...vectors import Array, norm, normalize, reject
from .body_tree import ALIGNED_COSINE
from .digits import find_fingers, find_toes
from .names import Hint
from .result import DISTINCT_BEND, BodySide, Direction, Limb, LimbKind, Segment
from .segmentation import Division, JointPath

_STRAIGHT_BEND = 1e-3
_AGREEING_COSINE = math.cos(math.radians(20))
"""A slight bend is kept if it is this near to the expected direction."""
_MAX_TWIST_OFFSET = 0.05
"""A sibling twist bone is within this many lengths of its segment's line, or thrice that if it
has a twist bone's name."""


class LimbContext(NamedTuple):
    """What the rest of the body tells about a limb.

    Attributes:
        expected_bend: The direction in which the limb bends if it is straight.
        inward: The direction toward the plane of symmetry.
    """

    kind: LimbKind | None
    side: BodySide | None
    expected_bend: Array | None = None
    inward: Array | None = None


def to_direction(vector: Array) -> Direction:
    x, y, z = normalize(vector).tolist()
    return x, y, z


def create_limb(path: JointPath, division: Division, context: LimbContext) -> Limb:
    tree, joints = path.tree, division.joints
    starts = [_select_segment_bone(path, joint) for joint in joints[:-1]]
    end = _select_end_bone(path, joints[-1])
    indices = [path.bones.index(bone) for bone in starts]
    indices.append(len(path.bones) if end is None else path.bones.index(end))
    points = np.array(path.points)[list(joints)]
    siblings = _find_sibling_twist_bones(path, path.bones[: indices[-1]], points)
    segments = tuple(
        Segment(
            bone=tree.names[path.bones[start]],
            length=float(norm(points[index + 1] - points[index])) * tree.size,
            twist_bones=tree.get_names(_list_inline_twist_bones(path, start, stop)),
            sibling_twist_bones=tree.get_names(siblings[index]),
        )
        for index, (start, stop) in enumerate(pairwise(indices))
    )
    digits = []
    if end is not None and context.kind is LimbKind.LEG:
        digits = find_toes(tree, end, points[-1] - points[-2], context.inward)
    elif end is not None:
        digits = find_fingers(tree, end)
    return Limb(
        kind=context.kind,
        side=context.side,
        parent=tree.get_name(tree.parents[path.bones[0]]),
        girdle=tree.get_names(path.bones[: indices[0]]),
        segments=segments,
        end=tree.get_name(end),
        bones=tree.get_names(path.bones[indices[0] : indices[-1] + 1]),
        digits=tuple(map(tree.get_names, digits)),
        bend_direction=_find_bend_direction(points, context.expected_bend),
        is_certain=division.is_certain,
    )


def compute_expected_bend(chord: Array, hanging_bend: Array, up: Array) -> Array:
    """Return the bend of a limb along `chord`, given that of one that hangs straight down."""
    bisector = normalize(chord) - up
    if norm(bisector) < 0.3:  # The shortest arc to a limb that points up is not defined.
        return hanging_bend
    return hanging_bend - 2 * (hanging_bend @ normalize(chord)) / (bisector @ bisector) * bisector


def _select_segment_bone(path: JointPath, joint: int) -> int:
    """Return the first bone of `joint` that points along its link, or else its last bone."""
    tree, group = path.tree, path.groups[joint]
    bones = [bone for bone in group if Hint.TWIST not in tree.get_hints(bone)] or group
    link = normalize(np.subtract(path.points[joint + 1], path.points[joint]))
    cosines = normalize(tree.tips[bones] - tree.heads[bones]) @ link
    return bones[int((cosines > ALIGNED_COSINE).argmax()) if cosines.max() > ALIGNED_COSINE else -1]


def _select_end_bone(path: JointPath, joint: int) -> int | None:
    if joint == len(path.groups):
        return None
    return min(path.groups[joint], key=lambda bone: Hint.TWIST in path.tree.get_hints(bone))


def _list_inline_twist_bones(path: JointPath, start: int, stop: int) -> list[int]:
    """Return the bones between two indices of `path.bones`, except sockets at the next joint."""
    bones, following = path.bones[start + 1 : stop], set(path.bones[stop : stop + 1])
    sockets = {bone for group in path.groups if not following.isdisjoint(group) for bone in group}
    return [
        bone for bone in bones if bone not in sockets or Hint.TWIST in path.tree.get_hints(bone)
    ]


def _find_sibling_twist_bones(
    path: JointPath, parents: Sequence[int], joints: Array
) -> list[list[int]]:
    """Return for each link of `joints` the side branches of `parents` that lie on its line."""
    tree, links = path.tree, np.diff(joints, axis=0)
    squares = (links * links).sum(1)
    positioned: list[list[tuple[float, int]]] = [[] for _ in links]
    for root in (child for bone in parents for child in tree.children[bone]):
        if root in path.bones or tree.depths[root] > 4:
            continue
        bones, is_named = list(tree.iterate_subtree(root)), Hint.TWIST in tree.get_hints(root)
        offsets = tree.heads[bones][:, None] - joints[:-1]
        fractions = (offsets * links).sum(-1) / squares
        errors = norm(offsets - fractions.clip(0, 1)[..., None] * links).max(0) / np.sqrt(squares)
        # A bone at a joint belongs to the segment of its parent.
        parent_offsets = norm(tree.heads[tree.parents[root]] - joints[:-1])
        index = int((errors + 0.01 * (parent_offsets > parent_offsets.min())).argmin())
        tail = normalize(tree.tips[root] - tree.heads[root])
        is_parallel = not tail.any() or abs(tail @ normalize(links[index])) > ALIGNED_COSINE
        if errors[index] < _MAX_TWIST_OFFSET * (1 + 2 * is_named) and (is_parallel or is_named):
            positioned[index] += zip(fractions[:, index].tolist(), bones, strict=True)
    return [[bone for _, bone in sorted(items, key=lambda item: item[0])] for items in positioned]


def _find_bend_direction(joints: Array, expected: Array | None) -> Direction | None:
    """Return the direction of the first bend of `joints`, or `expected` if that is slight."""
    root, middle, end = joints[:3]
    chord = normalize(joints[-1] - root)
    offset = reject(middle - root, normalize(end - root))
    bend = norm(offset) / (norm(middle - root) + norm(end - middle))
    own = normalize(reject(offset, chord))
    if expected is None or bend > DISTINCT_BEND or norm(reject(expected, chord)) < 0.1:
        return to_direction(own) if bend > _STRAIGHT_BEND else None
    expected = normalize(reject(expected, chord))
    is_agreeing = bend > _STRAIGHT_BEND and own @ expected > _AGREEING_COSINE
    return to_direction(own if is_agreeing else expected)
