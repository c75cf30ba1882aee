"""Recognition of one limb without the rest of its body, as on a partial skeleton."""

import math
from functools import lru_cache
from itertools import pairwise

import numpy as np

from ...vectors import norm, normalize, reject
from .body_tree import BodyTree
from .bone_tree import BoneTree
from .limbs import LimbContext, create_limb
from .names import Hint
from .result import BodySide, Limb, LimbKind
from .segmentation import Division, JointPath, Profile, compute_segment_cost, divide_path

_MAX_ANCESTOR_COUNT = 20
_MAX_COST = 3.0
_FORK_COST = 2.0
_MIN_FORK_WIDTH = 0.25
"""A side branch makes a fork if it leaves its link by this many of the link's lengths."""
_LENGTH_PREFERENCE = 1.5
"""The cost of a limb that is e times shorter. A finger has the proportions of an arm."""
_MIN_FOOT_SINE = math.sin(math.radians(45))
_MAX_TWIST_COST = 3.0


def recognize_limb(skeleton: BoneTree, bone_name: str) -> Limb | None:
    """Return the limb through the bone `bone_name`, or None if no limb is plausible.

    It needs no mirror image and no trunk, and it does not ignore control bones.

    Raises:
        ValueError: `skeleton` has no such bone.
    """
    tree, bone = _create_full_tree(skeleton), skeleton.find_bone(bone_name)
    ancestors = tree.list_ancestors(bone)[1:-1][:_MAX_ANCESTOR_COUNT]
    bones = ancestors[::-1] + tree.find_heavy_path(bone)
    forks = {parent for parent, child in pairwise(bones) if _is_fork(tree, parent, child)}
    candidates: list[tuple[float, JointPath, Division]] = []
    for start in range(len(ancestors) + 1):
        parent = tree.parents[bones[start]]
        if start and parent not in forks and Hint.TRUNK not in tree.get_hints(parent):
            continue
        path = JointPath(tree, bones[start:])
        profile = Profile.ARM if _get_named_kind(tree, path) is LimbKind.ARM else Profile.UNKNOWN
        if division := divide_path(path, profile, end_bone=bone):
            root, end = division.joints[0], division.joints[-1]
            has_fork = any(not forks.isdisjoint(group[-1:]) for group in path.groups[:end])
            if (cost := division.cost + _FORK_COST * has_fork) < _MAX_COST:
                length = path.distances[end] - path.distances[root]
                candidates.append((cost - _LENGTH_PREFERENCE * math.log(length), path, division))
    if not candidates:
        return None
    _, path, division = min(candidates, key=lambda candidate: candidate[0])
    return create_limb(path, division, _infer_context(tree, path, division))


def find_twist_bones(skeleton: BoneTree, root_name: str, end_name: str) -> tuple[str, ...]:
    """Return the twist bones in line between two bones that are known to bound a limb.

    Args:
        root_name: The upper arm or thigh, or a girdle bone.
        end_name: The hand or foot. The limb ends at its head.

    Raises:
        ValueError: `skeleton` has no such bone, or `end_name` is not under `root_name`.
    """
    tree = _create_full_tree(skeleton)
    root, ancestors = (
        skeleton.find_bone(root_name),
        tree.list_ancestors(skeleton.find_bone(end_name)),
    )
    if root not in ancestors:
        raise ValueError(f"end_name must be under root_name {root_name!r}, got {end_name!r}")
    path = JointPath(tree, ancestors[ancestors.index(root) :: -1])
    end, divisions = len(path.groups) - 1, []
    # A chain with a girdle bone, or with a third segment, has one more link at one end.
    for first, last in ((0, end), (1, end), (0, end - 1)):
        for middle, upper_cost in path.find_segments(first).items() if last > first + 1 else ():
            lower_cost = path.find_segments(middle).get(last, math.inf)
            if middle < last and lower_cost < math.inf:
                joints = (first, middle, last)
                cost = upper_cost + lower_cost + compute_segment_cost(path, joints)
                divisions.append(Division(joints, cost + 1.0 * (last - first < end)))
    division = min(divisions, key=lambda division: division.cost, default=None)
    if not division or division.cost > _MAX_TWIST_COST:
        return ()
    return create_limb(path, division, LimbContext(None, None)).twist_bones


@lru_cache(maxsize=2)
def _create_full_tree(skeleton: BoneTree) -> BodyTree:
    """Return the tree with the control bones. It is cached, for calls on many bones in turn."""
    return BodyTree(skeleton, has_controls=True)


def _is_fork(tree: BodyTree, parent: int, child: int) -> bool:
    """Return whether `parent` has a child besides `child` that is not along their link."""
    link = tree.heads[child] - tree.heads[parent]
    ends = [tree.find_heavy_path(other)[-1] for other in tree.children[parent] if other != child]
    widths = norm(reject(tree.tips[ends] - tree.heads[parent], normalize(link)))
    return bool((widths > _MIN_FORK_WIDTH * norm(link)).any())


def _get_named_kind(tree: BodyTree, path: JointPath) -> LimbKind | None:
    hints = tree.get_hints(*path.bones)
    kinds = {Hint.WING: LimbKind.WING, Hint.FIN: LimbKind.FIN, Hint.LEG: LimbKind.LEG}
    kinds[Hint.ARM] = LimbKind.ARM
    return next((kind for hint, kind in kinds.items() if hint in hints), None)


def _infer_context(tree: BodyTree, path: JointPath, division: Division) -> LimbContext:
    """Take the kind and side from names, and forward from a foot that is turned off the shin."""
    hints, kind = tree.get_hints(*path.groups[division.joints[0]]), _get_named_kind(tree, path)
    side = BodySide.LEFT if Hint.LEFT in hints else BodySide.RIGHT if Hint.RIGHT in hints else None
    root, ankle = (np.array(path.points[division.joints[index]]) for index in (0, -1))
    foot = reject(normalize(path.points[-1] - ankle), normalize(ankle - root))
    has_foot = norm(foot) > _MIN_FOOT_SINE or (kind is LimbKind.LEG and norm(foot) > 0.2)
    if has_foot and kind in (None, LimbKind.LEG):
        return LimbContext(LimbKind.LEG, side, normalize(foot))
    return LimbContext(kind, side)
