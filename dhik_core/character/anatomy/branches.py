"""The branches of a skeleton that may be limbs."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...vectors import Array, norm
from .body_tree import COINCIDENT_DISTANCE, ORIGIN, BodyTree
from .names import Hint
from .segmentation import Division, JointPath, Profile, divide_path
from .symmetry import MIN_LIMB_REACH, Pair, Plane

_STRAND_RATIO = 1.15
"""Hair and cloth are chains of links whose lengths differ by less than this ratio."""
_MAX_SINGLE_COST = 2.5
"""A branch with no mirror image must have a division at least this plausible."""
_MIN_SINGLE_WIDTH = 0.08
"""Its root must be this many of its lengths from the plane of symmetry."""
_MAX_CHILD_COUNT = 12
"""It must be among this many of the heaviest children of its parent."""
_MAX_AXIAL_WIDTH = 0.02
"""A bone this near to that plane, as a fraction of the skeleton's size, is on it."""


@dataclass(eq=False)
class Branch:
    """A mirrored pair of paths that leave the trunk, or one such path.

    Attributes:
        paths: The first is the one that is measured. All have the same joints.
        division: A division that assumes no kind of limb.
    """

    tree: BodyTree
    paths: list[JointPath]
    division: Division

    @property
    def parent(self) -> int:
        return self.tree.parents[self.paths[0].bones[0]]

    @cached_property
    def hints(self) -> Hint:
        return self.tree.get_hints(*self.paths[0].bones[:6])

    @cached_property
    def joints(self) -> Array:
        """The joints of `division` on each path: `(path_count, joint_count, 3)`."""
        return np.array([path.points for path in self.paths])[:, self.division.joints]

    @cached_property
    def root(self) -> Array:
        """The mean position of the upper arms or thighs."""
        return self.joints[:, 0].mean(0)

    @cached_property
    def extremity(self) -> Array:
        """The mean positions `(m, 3)` of the joints from the end on."""
        joint_count = max(len(self.paths[0].groups), self.division.joints[-1] + 1)
        points = np.mean([path.points[:joint_count] for path in self.paths], 0)
        return points[self.division.joints[-1] :]

    @cached_property
    def length(self) -> float:
        """The length from the root to the last of `extremity`."""
        distances, joints = self.paths[0].distances, self.division.joints
        return distances[joints[-1] + len(self.extremity) - 1] - distances[joints[0]]

    @property
    def has_digits(self) -> bool:
        return any(self.paths[0].has_digits[self.division.joints[2] :])

    @cached_property
    def cost(self) -> float:
        """How unlike a limb the branch is."""
        links = np.diff(self.paths[0].distances)
        is_strand = len(links) >= 3 and links.max() < _STRAND_RATIO * links.min()
        return self.division.cost + 3 * (Hint.ACCESSORY in self.hints) + 2 * bool(is_strand)


def find_branches(tree: BodyTree, pairs: list[Pair], plane: Plane) -> list[Branch]:
    """Return the pairs and the single lateral paths that have segments, without duplicates."""
    branches = []
    for pair in pairs:
        # The order does not depend on the order of the bones, unless the sides are equally long.
        first, second = sorted(pair.paths, key=tree.measure_path)
        widths = (norm(tree.heads[first] - tree.heads[second]) / 2).tolist()
        path = JointPath(tree, first, widths)
        if division := divide_path(path, Profile.UNKNOWN):
            branches.append(Branch(tree, [path, path.mirror_path(second)], division))
    branches += _find_single_branches(tree, pairs, plane)
    return _remove_duplicates(tree, branches)


def _find_single_branches(tree: BodyTree, pairs: list[Pair], plane: Plane) -> list[Branch]:
    paired = {path[0] for pair in pairs for path in pair.paths}
    trunk = {bone for root in paired for bone in tree.list_ancestors(root)[1:]}
    # The chest of a character with one arm has no pair under it, but leads to a head on the plane.
    widths = abs(plane.measure_offsets(tree.heads)).tolist()
    axial = set[int]()
    for bone in reversed(tree.bones):
        children = tree.children[bone]
        if widths[bone] < _MAX_AXIAL_WIDTH and (not children or not axial.isdisjoint(children)):
            axial.add(bone)
    branches, stack = [], [ORIGIN]
    while stack:
        for bone in tree.children[stack.pop()][:_MAX_CHILD_COUNT]:
            if bone in paired or tree.reaches[bone] < MIN_LIMB_REACH:
                continue
            if bone in trunk or bone in axial:
                stack.append(bone)
            elif branch := _create_single_branch(tree, bone, plane):
                branches.append(branch)
    return branches


def _create_single_branch(tree: BodyTree, root: int, plane: Plane) -> Branch | None:
    bones = tree.find_heavy_path(root)
    path = JointPath(tree, bones, abs(plane.measure_offsets(tree.heads[bones])).tolist())
    division = divide_path(path, Profile.UNKNOWN)
    if not division or division.cost > _MAX_SINGLE_COST or division.joints[-1] == len(path.groups):
        return None
    branch = Branch(tree, [path], division)
    is_lateral = abs(plane.measure_offsets(branch.root)) > _MIN_SINGLE_WIDTH * branch.length
    return branch if is_lateral else None


def _remove_duplicates(tree: BodyTree, branches: list[Branch]) -> list[Branch]:
    """Remove each branch that starts at a joint of a better one: an FK copy or an IK control."""

    tops = {branch: tree.list_ancestors(branch.paths[0].bones[0])[-2] for branch in branches}
    sizes = dict.fromkeys(tops.values(), 0.0)
    for branch, top in tops.items():
        sizes[top] += branch.length**2

    def get_rank(branch: Branch) -> tuple[float, float, float]:
        """Prefer the hierarchy with the longest limbs, so that all limbs come from one."""
        return -sizes[tops[branch]], -branch.length, branch.cost

    kept, joints = [], np.empty((0, 3))
    for branch in sorted(branches, key=get_rank):
        # Legs may share their first joint, so a copy must share its second one too.
        is_shared = norm(joints - branch.joints[0, 1]) < COINCIDENT_DISTANCE
        is_shared |= norm(joints - branch.paths[0].points[0]) < COINCIDENT_DISTANCE
        if not is_shared.any():
            kept.append(branch)
            joints = np.vstack([joints, *branch.joints[:, 1:]])
    return kept
