"""The rotation of each bone of one rest pose onto its source, in a skeleton of another build.

Rigs differ in where they put the joints of a spine, a clavicle or a foot, so those keep their own
shape. A limb's segments are aligned by direction and hinge, a hand by its knuckles, and a foot by
its sole.
"""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ...vectors import Array, norm, normalize, reject
from ..anatomy import Limb, LimbKind
from .mapping import list_phalanges
from .reference import ClipSample, estimate_hinge, estimate_sole_normal
from .rest_pose import RestPose
from .rotations import compute_swing, create_basis

_MIN_SPLAY_SINE = 0.2
"""A leg that is spread by more than about 12 degrees has taken its foot along."""
_MIN_SOLE_COSINE = 0.8
"""A clip's estimate of a sole must be within about 37 degrees of the rest pose's."""
_MIN_FOOT_SINE = 0.3
_FLOOR_TOLERANCE = 0.1
"""A rest pose whose lowest joint is this near to its origin's height, in leg lengths, stands."""


class Link(NamedTuple):
    """The bone indices at the two ends of a segment, in the target and in the source."""

    start: int
    end: int
    source_start: int
    source_end: int


def compute_body_basis(pose: RestPose, limbs: tuple[Limb, ...] = ()) -> Array:
    """Return up, left and back as columns. Left runs between the pair `limbs`, or the thighs."""
    left, right = (pose.get_head(limb.root) for limb in limbs or pose.legs[-2:])
    return create_basis(pose.up, left - right)


def is_on_origin(pose: RestPose) -> bool:
    """Return whether `pose` stands at the height of its object, as a modeled character does."""
    return abs(pose.floor_height - pose.heads[-1] @ pose.up) < _FLOOR_TOLERANCE * pose.leg_length


def list_segment_links(source: RestPose, target: RestPose, sources: dict[int, int]) -> list[Link]:
    """Return the segments of `target` whose source is a segment too."""
    ends, source_ends = (
        {
            start: end
            for joints in map(pose.list_joints, pose.anatomy.limbs)
            for start, end in pairwise(joints)
        }
        for pose in (target, source)
    )
    return [
        Link(start, end, sources[start], source_ends[sources[start]])
        for start, end in ends.items()
        if sources.get(start) in source_ends
    ]


class AnatomicalAlignment:
    """Aligns `target` with `source`, whose clip has `sample` and stands along `up`."""

    def __init__(
        self,
        source: RestPose,
        target: RestPose,
        sources: dict[int, int],
        sample: ClipSample,
        up: Array,
    ) -> None:
        self._source, self._target, self._sources = source, target, sources
        self._sample, self._up = sample, up

    def compute_rotations(self) -> Array:
        """Return a rotation `(m + 1, 3, 3)` for each bone of the target and for its object."""
        source, target = self._source, self._target
        fixed, swings = dict(self._align_chest()), dict[int, Link]()
        for limb in target.anatomy.limbs:
            if source_limb := self._find_source_limb(limb):
                fixed.update(self._align_segments(limb, source_limb))
                is_leg = limb.kind is LimbKind.LEG
                fixed.update((self._align_foot if is_leg else self._align_hand)(limb, source_limb))
                if not is_leg:
                    swings.update((link.start, link) for link in self._list_finger_links(limb))
        body = compute_body_basis(source) @ compute_body_basis(target).T
        rotations = np.tile(body, (len(target.parents), 1, 1))
        for index in target.order[1:]:
            rotation: Array = fixed[index] if index in fixed else rotations[target.parents[index]]
            if link := swings.get(index):
                offset = rotation @ (target.heads[link.end] - target.heads[link.start])
                expected = source.heads[link.source_end] - source.heads[link.source_start]
                rotation = compute_swing(offset, expected) @ rotation
            rotations[index] = rotation
        return rotations

    def _find_source_limb(self, limb: Limb) -> Limb | None:
        index, source = self._sources.get(self._target.find_bone(limb.root)), self._source
        limbs = source.anatomy.limbs
        return next((other for other in limbs if source.find_bone(other.root) == index), None)

    def _align_chest(self) -> Iterator[tuple[int, Array]]:
        """Remove a difference in the twist of the spines, as a rest pose in mid-stride has."""
        poses = self._source, self._target
        arms = [pose.anatomy.get_limbs(LimbKind.ARM)[:2] for pose in poses]
        if all(arms) and (spine := self._target.anatomy.spine):
            source_basis, basis = map(compute_body_basis, poses, arms)
            yield self._target.find_bone(spine[-1]), source_basis @ basis.T

    def _align_segments(self, limb: Limb, source_limb: Limb) -> Iterator[tuple[int, Array]]:
        source, target = self._source, self._target
        joints, source_joints = target.list_joints(limb), source.list_joints(source_limb)
        hinge = None
        if len(source_joints) > 2:
            hinge = estimate_hinge(source, self._sample.poses, source_joints[:3])
        bases = _compute_segment_bases(target, limb, None)
        source_bases = _compute_segment_bases(source, source_limb, hinge)
        for joint, basis in zip(joints, bases, strict=False):
            if (index := self._sources.get(joint)) in source_joints[: len(source_bases)]:
                yield joint, source_bases[source_joints.index(index)] @ basis.T

    def _align_hand(self, limb: Limb, source_limb: Limb) -> Iterator[tuple[int, Array]]:
        if (finger_count := min(len(limb.digits), len(source_limb.digits))) < 3:
            return
        bases = []
        for pose, arm in ((self._source, source_limb), (self._target, limb)):
            knuckles = [list_phalanges(pose, arm, index)[0] for index in range(1, finger_count)]
            offsets = np.array(list(map(pose.get_head, knuckles))) - pose.get_head(arm.end)
            bases.append(create_basis(offsets.mean(0), offsets[-1] - offsets[0]))
        yield self._target.find_bone(limb.end), bases[0] @ bases[1].T

    def _list_finger_links(self, limb: Limb) -> Iterator[Link]:
        source, target = self._source, self._target
        for digit_index in range(len(limb.digits)):
            bones = list(map(target.find_bone, list_phalanges(target, limb, digit_index)))
            for start, end in pairwise(bones):
                first, second = self._sources.get(start), self._sources.get(end)
                if first is not None and second is not None and source.parents[second] == first:
                    yield Link(start, end, first, second)

    def _align_foot(self, leg: Limb, source_leg: Limb) -> Iterator[tuple[int, Array]]:
        source, target = self._source, self._target
        if not (leg.end and source_leg.end):
            return
        use_toes = bool(leg.digits and source_leg.digits)
        basis = _compute_foot_basis(target, leg, _guess_sole_normal(target, leg), use_toes)
        toes = (list_phalanges(target, leg, index)[0] for index in range(len(leg.digits)))
        for index in map(target.find_bone, (leg.end, *toes)):
            if index not in self._sources:
                continue
            normal = _guess_sole_normal(source, source_leg)
            if not is_on_origin(source):
                measured = estimate_sole_normal(
                    source, self._sample, source_leg, self._sources[index], self._up
                )
                normal = measured if measured @ normal > _MIN_SOLE_COSINE else normal
            yield index, _compute_foot_basis(source, source_leg, normal, use_toes) @ basis.T


def _compute_segment_bases(pose: RestPose, limb: Limb, hinge: Array | None) -> list[Array]:
    """Return each segment's direction and hinge axis. Each carries the hinge on to the next."""
    points = pose.list_points(limb)
    directions = np.diff(points, axis=0)
    bend = pose.rotations[-1] @ (limb.bend_direction or pose.anatomy.forward)
    rest_hinge = np.cross(bend, points[min(2, len(directions))] - points[0])
    bases = [create_basis(directions[0], rest_hinge if hinge is None else hinge)]
    for direction in directions[1:]:
        bases.append(compute_swing(bases[-1][:, 0], direction) @ bases[-1])
    return bases


def _guess_sole_normal(pose: RestPose, leg: Limb) -> Array:
    up, _, back = compute_body_basis(pose).T
    axis = normalize(reject(pose.get_head(leg.root) - pose.get_head(leg.end), back))
    is_splayed = len(pose.legs) == 2 and norm(reject(axis, up)) > _MIN_SPLAY_SINE
    return axis if is_splayed and not is_on_origin(pose) else up


def _compute_foot_basis(pose: RestPose, leg: Limb, normal: Array, use_toes: bool) -> Array:
    direction = -compute_body_basis(pose)[:, 2]
    if use_toes:
        toes = [pose.get_head(list_phalanges(pose, leg, i)[0]) for i in range(len(leg.digits))]
        offset = normalize(np.mean(toes, 0) - pose.get_head(leg.end))
        direction = offset if norm(reject(offset, normal)) > _MIN_FOOT_SINE else direction
    return create_basis(normal, direction)
