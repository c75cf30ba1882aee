"""The hierarchy that recognition works on, with the measures of each subtree."""

import math
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise

import numpy as np

from ...vectors import Array, Mask, dot, norm, normalize
from .bone_tree import BoneTree
from .control_bones import remove_controls
from .names import Hint, parse_name

ORIGIN = -1
"""The index of the parent of all top-level bones. Lists by bone have a last item for it."""
COINCIDENT_DISTANCE = 1e-3
"""Joints that are nearer than this fraction of the skeleton's size are at the same position."""
ALIGNED_COSINE = math.cos(math.radians(20))
"""A bone points at a position if the cosine between their directions is above this."""
_MIN_ALIGNED_FRACTION = 0.6
"""Tails are meaningful if this fraction of the bones with children point at one."""


class BodyTree:
    """A `BoneTree` that is centered and scaled to size 1. Bones are indices.

    Args:
        has_controls: Whether to keep the bones that deform nothing.

    Attributes:
        size: Twice the largest distance of a joint from the centroid, in the original unit.
        tips: `(n + 1, 3)`, the tails if those are meaningful, and else the heads.
        bones: The bones that are kept, parents first.
        children: The children that are kept, by decreasing `weights` plus `offsets`.
        offsets: The distance from the parent's head.
        weights: The total length of the links in each subtree.
        reaches: The length of the longest path from each head to a tip.
        depths: The number of bones on the deepest path of each subtree.
    """

    def __init__(self, source: BoneTree, has_controls: bool = False) -> None:
        self.names = source.names
        is_deforming = _find_deforming_bones(source) | has_controls
        center = source.heads[is_deforming].mean(0)
        self.size = 2 * float(norm(source.heads[is_deforming] - center).max()) or 1.0
        self.heads, tails = (
            (np.vstack([points, center]) - center) / self.size
            for points in (source.heads, source.tails)
        )
        self.parents = list(source.parents)
        kept = remove_controls(
            self.parents, is_deforming.tolist(), self.heads, tails, COINCIDENT_DISTANCE
        )
        self.children: list[list[int]] = [[] for _ in self.heads]
        for bone in kept:
            self.children[self.parents[bone]].append(bone)
        self.heads[ORIGIN] = tails[ORIGIN] = self.heads[self.children[ORIGIN]].mean(0)
        self.bones = list(self.iterate_subtree(ORIGIN))[1:]
        self.tips = tails if self._has_aligned_tails(tails) else self.heads
        self.offsets: list[float] = norm(self.heads - self.heads[[*self.parents, ORIGIN]]).tolist()
        self.tip_lengths: list[float] = norm(self.tips - self.heads).tolist()
        self._measure_subtrees()

    def _has_aligned_tails(self, tails: Array) -> bool:
        bones = np.array([bone for bone in self.bones if self.parents[bone] != ORIGIN], np.intp)
        parents = np.array(self.parents)[bones]
        links = self.heads[bones] - self.heads[parents]
        cosines = dot(normalize(links), normalize(tails[parents] - self.heads[parents]))
        aligned = set(parents[cosines > ALIGNED_COSINE].tolist())
        linked = set(parents[norm(links) > COINCIDENT_DISTANCE].tolist())
        return len(aligned) >= _MIN_ALIGNED_FRACTION * len(linked)

    def _measure_subtrees(self) -> None:
        self.weights, self.reaches = list(self.tip_lengths), list(self.tip_lengths)
        self.depths = [1] * len(self.heads)
        for bone in (*reversed(self.bones), ORIGIN):
            if children := self.children[bone]:
                children.sort(key=lambda child: -self.offsets[child] - self.weights[child])
                self.weights[bone] = sum(self.offsets[c] + self.weights[c] for c in children)
                self.reaches[bone] = max(self.offsets[c] + self.reaches[c] for c in children)
                self.depths[bone] = 1 + max(self.depths[child] for child in children)

    def iterate_subtree(self, root: int) -> Iterator[int]:
        """Yield `root` and its descendants, parents first."""
        stack = [root]
        while stack:
            yield (bone := stack.pop())
            stack += self.children[bone]

    def list_ancestors(self, bone: int) -> list[int]:
        """Return `bone`, its parent and so on, ending with `ORIGIN`."""
        ancestors = [bone]
        while ancestors[-1] != ORIGIN:
            ancestors.append(self.parents[ancestors[-1]])
        return ancestors

    def find_common_ancestor(self, bones: Iterable[int]) -> int:
        first, *others = map(self.list_ancestors, bones)
        common = set(first).intersection(*others)
        return next(bone for bone in first if bone in common)

    def find_route(self, start: int, end: int) -> list[int]:
        """Return the bones from `start` up to the common ancestor and down to `end`."""
        top = self.find_common_ancestor((start, end))
        ascent, descent = self.list_ancestors(start), self.list_ancestors(end)
        return ascent[: ascent.index(top) + 1] + descent[: descent.index(top)][::-1]

    def find_heavy_path(self, root: int) -> list[int]:
        """Return the path from `root` to a leaf that always takes the heaviest child."""
        path = [root]
        while children := self.children[path[-1]]:
            path.append(children[0])
        return path

    def measure_distance(self, first: int, second: int) -> float:
        return math.dist(self.heads[first].tolist(), self.heads[second].tolist())

    def measure_path(self, path: Sequence[int]) -> float:
        """Return the length of `path` from its first head to its last bone's tip."""
        links = (self.measure_distance(*link) for link in pairwise(path))
        return sum(links) + self.tip_lengths[path[-1]]

    def get_hints(self, *bones: int) -> Hint:
        """Return the union of the hints in the names of `bones`."""
        hints = Hint(0)
        for bone in bones:
            if bone != ORIGIN:
                hints |= parse_name(self.names[bone])
        return hints

    def get_name(self, bone: int | None) -> str | None:
        return None if bone is None or bone == ORIGIN else self.names[bone]

    def get_names(self, bones: Iterable[int]) -> tuple[str, ...]:
        return tuple(self.names[bone] for bone in bones if bone != ORIGIN)


def _find_deforming_bones(source: BoneTree) -> Mask:
    """Return `source.is_deforming`, or a guess if it does not tell the bones apart."""
    if source.is_deforming.any() and not source.is_deforming.all():
        return source.is_deforming
    # An export of a Rigify rig loses the flags, and keeps the prefixes.
    prefixes = np.array([name[:4] for name in source.names])
    is_rigify = "DEF-" in prefixes and "MCH-" in prefixes
    return prefixes == "DEF-" if is_rigify else np.ones(len(prefixes), bool)
