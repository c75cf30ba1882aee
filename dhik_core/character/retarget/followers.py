"""The target's bones whose rotation derives from other bones: twist bones and extra vertebrae."""

from typing import NamedTuple

import numpy as np

from ...vectors import Array, dot, normalize
from ..anatomy import LimbKind
from .alignment import Link
from .rest_pose import RestPose

_MIN_TWIST_SHARE = 0.5


class Interpolation(NamedTuple):
    """A bone of the trunk with no source, at `weight` from the bone `start` to the bone `end`."""

    start: int
    end: int
    weight: float


class Twist(NamedTuple):
    """A bone that rotates with `link` and about its `axis`, which is in the target's rest pose.

    Attributes:
        source_index: The bone whose twist relative to the source's segment it copies, or None.
        share: With no source, the part of the hand's twist that it takes.
    """

    link: Link
    axis: Array
    source_index: int | None
    share: float


def list_interpolations(target: RestPose, sources: dict[int, int]) -> dict[int, Interpolation]:
    anatomy, interpolations = target.anatomy, dict[int, Interpolation]()
    for names in ((*anatomy.spine, *anatomy.neck, anatomy.head), anatomy.tail):
        start, gap = target.hips_index, list[int]()
        for index in (target.find_bone(name) for name in names if name is not None):
            if index in sources:
                for position, bone in enumerate(gap, 1):
                    interpolations[bone] = Interpolation(start, index, position / (len(gap) + 1))
                start, gap = index, []
            elif index not in target.thigh_ancestors:
                gap.append(index)
    return interpolations


def list_twists(target: RestPose, sources: dict[int, int], links: list[Link]) -> dict[int, Twist]:
    twists, links_by_start = dict[int, Twist](), {link.start: link for link in links}
    for limb in target.anatomy.limbs:
        for segment in limb.segments:
            if not (link := links_by_start.get(target.find_bone(segment.bone))):
                continue
            start = target.heads[link.start]
            offset = target.heads[link.end] - start
            bones = [*map(target.find_bone, segment.twist_bones + segment.sibling_twist_bones)]
            is_forearm = limb.kind is LimbKind.ARM and segment is limb.segments[-1]
            follows_hand = is_forearm and link.end in sources and not sources.keys() & set(bones)
            for index in bones:
                if index in sources or follows_hand:
                    position = dot(target.heads[index] - start, offset) / dot(offset, offset)
                    share = float(np.clip(position, _MIN_TWIST_SHARE, 1))
                    twists[index] = Twist(link, normalize(offset), sources.get(index), share)
    return twists
