"""The copies of a limb in a control rig, such as its FK controls: other bones at its joints."""

from dataclasses import replace

import numpy as np

from ...vectors import Array, norm, normalize
from .body_tree import ALIGNED_COSINE
from .bone_tree import BoneTree
from .result import Anatomy, Limb, Segment

_MAX_JOINT_DISTANCE = 0.02
"""A copy has its joints within this many of the limb's lengths from the limb's own."""
_MAX_LINK_BONES = 5
"""The most bones from one joint of a copy to the next."""


def find_limb_copy(skeleton: BoneTree, anatomy: Anatomy, bone_name: str) -> Limb | None:
    """Return the copy of one of `anatomy.limbs` that the bone `bone_name` is in or under, or None.

    The copy has no girdle, sibling twist bones or digits, and no end if it stops before that.

    Raises:
        ValueError: `skeleton` has no such bone.
    """
    lineage = [skeleton.find_bone(bone_name)]
    while skeleton.parents[lineage[-1]] >= 0:
        lineage.append(skeleton.parents[lineage[-1]])
    for limb in anatomy.limbs:
        names = [*(segment.bone for segment in limb.segments), *filter(None, [limb.end])]
        joints = skeleton.heads[[skeleton.find_bone(name) for name in names]]
        tolerance = _MAX_JOINT_DISTANCE * limb.length
        is_at_root = norm(skeleton.heads[lineage] - joints[0]) < tolerance
        for root in np.array(lineage)[is_at_root].tolist():
            links = _follow_joints(skeleton, root, joints[1:], tolerance, lineage)
            if links and _is_segment_bone(skeleton, links[0]):
                return _create_copy(skeleton, limb, links, tolerance)
    return None


def _follow_joints(
    skeleton: BoneTree, root: int, joints: Array, tolerance: float, lineage: list[int]
) -> list[list[int]]:
    """Return the paths of bones from `root` to each of `joints` in turn, while there is one."""
    parents, links = skeleton.parents, []
    for joint in joints:
        paths = []
        for bone in np.flatnonzero(norm(skeleton.heads - joint) < tolerance).tolist():
            path = [bone]
            while path[0] not in (root, -1) and len(path) <= _MAX_LINK_BONES:
                path.insert(0, parents[path[0]])
            if path[0] == root and len(path) > 1:
                paths.append(path)
        if not paths:
            break
        links.append(min(paths, key=lambda path: (path[-1] not in lineage, len(path))))
        root = links[-1][-1]
    return links


def _is_segment_bone(skeleton: BoneTree, link: list[int]) -> bool:
    """Return whether the first bone of `link` is more than a socket for the bone after it."""
    head, following, end = skeleton.heads[[link[0], link[1], link[-1]]]
    is_aligned = normalize(skeleton.tails[link[0]] - head) @ normalize(end - head) > ALIGNED_COSINE
    return bool(is_aligned or norm(following - head) > 0.1 * norm(end - head))


def _create_copy(skeleton: BoneTree, limb: Limb, links: list[list[int]], tolerance: float) -> Limb:
    names, heads, segments = skeleton.names, skeleton.heads, []
    for index, (link, segment) in enumerate(zip(links, limb.segments, strict=False)):
        is_at_start, is_at_end = (norm(heads[link] - heads[link[i]]) < tolerance for i in (0, -1))
        start = int(is_at_start.argmin()) - 1 if index else 0
        twist_indices = np.flatnonzero(~is_at_start & ~is_at_end)
        twist_bones = tuple(names[link[i]] for i in twist_indices)
        segments.append(Segment(names[link[start]], segment.length, twist_bones, ()))
    bones = (names[links[0][0]], *(names[bone] for link in links for bone in link[1:]))
    if not (has_end := len(links) == len(limb.segments)):
        segments.append(Segment(bones[-1], limb.segments[len(links)].length, (), ()))
    return replace(
        limb,
        girdle=(),
        segments=tuple(segments),
        end=bones[-1] if has_end else None,
        bones=bones,
        digits=(),
        original=limb.root,
    )
