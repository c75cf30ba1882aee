"""The hips, spine, neck, head and tail, given the limbs and the body's directions."""

import math
from typing import NamedTuple

import numpy as np

from ...vectors import Array, norm, normalize, reject
from .body_tree import COINCIDENT_DISTANCE, ORIGIN, BodyTree
from .branches import Branch
from .head import count_bones_to_head
from .names import Hint


class Trunk(NamedTuple):
    hips: int | None
    spine: list[int]
    neck: list[int]
    head: int | None
    tail: list[int]


class TrunkFinder:
    """Finds the trunk among the bones that are not in a limb or in a mirrored pair.

    Args:
        lateral_roots: The first bone of every limb and of every mirrored pair.
    """

    def __init__(self, tree: BodyTree, lateral_roots: set[int], up: Array, forward: Array) -> None:
        self.tree, self.lateral_roots, self.up, self.forward = tree, lateral_roots, up, forward
        self.left = np.cross(up, forward)

    def find_trunk(self, hind: Branch | None, front: Branch | None, direction: Array) -> Trunk:
        """Return the trunk between the `hind` and the `front` limbs. One of them may be None.

        Args:
            direction: The unit vector in which the neck leaves the chest, roughly.
        """
        tree, limbs = self.tree, [limb for limb in (hind, front) if limb]
        chest, tail = limbs[-1].parent, self._find_tail(hind, limbs[-1]) if hind else []
        if hind:
            hips = self._find_hips(hind, limbs[-1], tail)
        else:
            hips = tree.list_ancestors(chest)[-2:][0]
        route = tree.find_route(hips, chest)
        start = chest if front else hips
        excluded = {*route, *tail, *(tree.list_ancestors(hind.parent) if hind else ())}
        path, spine = self._find_neck_path(start, excluded, direction), route[1:]
        if front and front is not hind and spine and path and self._is_neck(chest, front):
            spine, path = spine[:-1], [chest, *path]
        if path:
            del path[count_bones_to_head(tree, path, limbs[0], self.left, int(path[0] == chest)) :]
        neck = path[:-1]
        if not front:  # Without arms, only names tell the neck from the spine.
            is_named = [Hint.NECK in tree.get_hints(bone) for bone in neck]
            count = is_named.index(True) if any(is_named) else max(len(neck) - 1, 1)
            spine, neck = neck[:count], neck[count:]
        spine = [bone for bone in spine if bone != ORIGIN]
        return Trunk(hips, spine, neck, path[-1] if path else None, tail)

    def find_fish_trunk(self, fins: Branch, route: list[int]) -> Trunk:
        """Return the trunk of a body whose axis is `route`, from its head to its tail."""
        top = self.tree.find_common_ancestor((route[0], route[-1]))
        chest = next((bone for bone in self.tree.list_ancestors(fins.parent) if bone in route), top)
        chest_index = route.index(chest)
        hips_index = max(chest_index, route.index(top))
        path = self._find_neck_path(chest, set(route[chest_index:]), self.forward)
        if path:
            del path[count_bones_to_head(self.tree, path, fins, self.left) :]
        spine, tail = route[chest_index:hips_index][::-1], route[hips_index + 1 :]
        return Trunk(route[hips_index], spine, path[:-1], path[-1] if path else None, tail)

    def _list_axial_children(self, bone: int) -> list[int]:
        return [child for child in self.tree.children[bone] if child not in self.lateral_roots]

    def _find_axial_path(self, root: int) -> list[int]:
        """Return the deepest path from `root`, up to any fork into two equal fins or feathers."""
        tree, path = self.tree, [root]
        while children := sorted(
            self._list_axial_children(path[-1]), key=lambda child: -tree.depths[child]
        ):
            reaches = [tree.offsets[child] + tree.reaches[child] for child in children[:2]]
            if len(reaches) == 2 and math.isclose(*reaches, rel_tol=0.01):
                break
            path.append(children[0])
        return path

    def _find_hips(self, hind: Branch, front: Branch, tail: list[int]) -> int:
        tree = self.tree
        attachments = [hind.parent, front.parent, *(tree.parents[bone] for bone in tail[:1])]
        hips = tree.find_common_ancestor(attachments)

        def measure_distance(bone: int, limb: Branch = hind) -> float:
            return float(norm(tree.heads[bone] - limb.root))

        if hips != ORIGIN and measure_distance(hips, front) < 0.5 * measure_distance(hips):
            return hind.parent  # The hierarchy starts at the chest.
        # The thighs of a 3ds Max Biped hang from the bone after its pelvis.
        parent = ORIGIN if hips == ORIGIN else tree.parents[hips]
        is_nearer = measure_distance(parent) < 0.5 * measure_distance(hips) - COINCIDENT_DISTANCE
        return parent if parent != ORIGIN and is_nearer else hips

    def _find_tail(self, hind: Branch, front: Branch) -> list[int]:
        """Return the longest axial chain that starts at the hips and leads backward."""
        tree, ancestors = self.tree, self.tree.list_ancestors(hind.parent)
        spine = {*ancestors, *tree.list_ancestors(front.parent)}
        best_path, best_length = [], 0.0
        for parent in ancestors[:3]:
            for root in self._list_axial_children(parent):
                path = self._find_axial_path(root)
                hints, length = tree.get_hints(*path), tree.measure_path(path)
                chord = tree.tips[path[-1]] - tree.heads[root if len(path) > 1 else parent]
                is_near = norm(tree.heads[root] - hind.root) < 0.7 * hind.length + 0.2 * length
                if root in spine or not is_near or hints & (Hint.ACCESSORY | Hint.HEAD):
                    continue
                if Hint.TAIL in hints:
                    length *= 3
                elif not self._is_tail(path, chord, hind):
                    continue
                if length > best_length:
                    best_path, best_length = path, length
        return best_path

    def _is_tail(self, path: list[int], chord: Array, hind: Branch) -> bool:
        tree, length = self.tree, self.tree.measure_path(path)
        # A chain among mirrored chains of its own length is a panel of a skirt.
        siblings = self.lateral_roots.intersection(tree.children[tree.parents[path[0]]])
        siblings -= {leg.bones[0] for leg in hind.paths}
        is_skirt = any(
            tree.depths[root] == len(path) and abs(tree.reaches[root] - length) < 0.2 * length
            for root in siblings
        )
        is_behind = (tree.tips[path[-1]] - hind.root) @ self.forward < -0.1 * hind.length
        has_limbs = tree.weights[path[0]] > 2 * length and chord @ self.up > 0.7 * norm(chord)
        is_backward = normalize(chord) @ self.forward < -0.25
        return bool(is_behind and is_backward and not is_skirt and not has_limbs)

    def _find_neck_path(self, chest: int, excluded: set[int], direction: Array) -> list[int]:
        """Return the axial path from `chest` that extends farthest in `direction`."""
        tree, lateral = self.tree, reject(self.left, direction)

        def measure_extent(root: int) -> float:
            bones = list(tree.iterate_subtree(root))
            offsets = tree.tips[bones] - tree.heads[chest]
            extent = float((offsets @ direction - abs(offsets @ lateral)).max())
            hints = tree.get_hints(root)
            factor = 3.0 if hints & (Hint.NECK | Hint.HEAD) else 1.0
            return extent * factor * (Hint.ACCESSORY not in hints) * len(bones) ** 0.25

        # The neck may be a sibling of the bone that has the limbs.
        for parent in tree.list_ancestors(chest)[:2]:
            roots = [root for root in self._list_axial_children(parent) if root not in excluded]
            if roots and measure_extent(root := max(roots, key=measure_extent)) > 0:
                path = [root]
                while children := self._list_axial_children(path[-1]):
                    path.append(max(children, key=measure_extent))
                return path
        return []

    def _is_neck(self, chest: int, limb: Branch) -> bool:
        """Return whether `limb` hangs from a neck bone, which starts above the girdle."""
        tree = self.tree
        direction = normalize(tree.heads[chest] - tree.heads[tree.parents[chest]])
        girdle = np.mean([path.points[0] for path in limb.paths], 0)
        heights = (tree.heads[chest] - [girdle, limb.root]) @ direction
        is_above = direction @ self.up > 0.7 and heights.min() > 0.02 * limb.length
        return bool(is_above) or Hint.NECK in tree.get_hints(chest)
