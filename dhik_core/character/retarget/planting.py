"""Holding the feet of a retargeted clip during the contacts of its source."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np
from numpy.typing import ArrayLike

from ...vectors import Array
from ..feet import Contact, Leg, LegMotion, find_legs, lock_feet
from .placement import get_rest_lift, measure_stance_height
from .rest_pose import RestPose

_MIN_DRIFT = 0.1
"""Contacts whose heights differ by fewer leg lengths are on one floor."""


def has_drifting_floor(motion: LegMotion, contacts: Sequence[Contact]) -> bool:
    """Return whether `lock_feet` would level the floor of `motion`."""
    toe_heights = [points[motion.unpadded, -1, 2] for points in motion.points]
    heights = [
        toe_heights[leg_index][(first + last) // 2] for leg_index, _, first, last in contacts
    ]
    return max(heights) - min(heights) > _MIN_DRIFT and lock_feet(motion, contacts).floor_drift > 0


def transfer_contacts(
    contacts: Iterable[Contact],
    source_legs: Sequence[Leg],
    legs: Sequence[Leg],
    bone_map: Mapping[str, str],
) -> list[Contact]:
    """Return `contacts` of `source_legs` as those of the `legs` whose thighs follow them."""
    source_thighs = [leg.segments[0][0] for leg in source_legs]
    followed = [bone_map.get(leg.segments[0][0]) for leg in legs]
    return [
        contact._replace(leg_index=leg_index)
        for contact in contacts
        for leg_index, thigh in enumerate(followed)
        if thigh == source_thighs[contact.leg_index]
    ]


def plant_feet(
    target: RestPose,
    frames: Mapping[str, Array],
    contacts: Iterable[Contact],
    frame_rate: float,
    *,
    times: ArrayLike | None = None,
    is_floor_level: bool | None = None,
) -> dict[str, Array]:
    """Return `frames` after `lock_feet`, with every bone under the hips moved along.

    Args:
        frames: Matrices `(F, 4, 4)` in the space of the object of `target`, by name. They include
            at least the bones of the legs, and the ancestors of each bone.
        is_floor_level: As for `lock_feet`.
    """
    legs, up = find_legs(target.bones, target.anatomy), target.up @ target.rotations[-1]
    motion = LegMotion(legs, frames, frame_rate, times=times, up=up)
    lock = lock_feet(motion, contacts, is_floor_level=is_floor_level)
    transforms = {target.hips_index: lock.body_transforms}
    planted = dict(frames)
    for index in target.order[1:]:
        if (name := target.bones.names[index]) not in frames:
            continue
        if name in lock.frames:
            planted[name] = lock.frames[name]
            if _has_other_children(target, index, frames.keys() - lock.frames.keys()):
                transforms[index] = lock.frames[name] @ np.linalg.inv(frames[name])
        elif (
            transform := transforms.get(index, transforms.get(target.parents[index]))
        ) is not None:
            transforms[index] = transform
            planted[name] = (transform @ frames[name]).astype(frames[name].dtype, copy=False)
    if lock.floor_drift:  # The leveled floor is that of the lowest contact.
        rise = -_measure_floor_error(target, legs, planted)
        for name in (name for name in frames if planted[name] is not frames[name]):
            planted[name][:, :3, 3] += rise * up
    return planted


def _has_other_children(target: RestPose, index: int, names: set[str]) -> bool:
    return any(target.parents[target.find_bone(name)] == index for name in names)


def _measure_floor_error(
    target: RestPose, legs: Sequence[Leg], frames: Mapping[str, Array]
) -> float:
    """Return the height of the planted toes above that at rest, in the object's units."""
    up, toes = target.up @ target.rotations[-1], [leg.bones[-1] for leg in legs]
    heights = np.array([frames[name][:, :3, 3] @ up for name in toes]).min(0)
    rest_height = (target.bones.heads[list(map(target.find_bone, toes))] @ up).min()
    stance_height = measure_stance_height(heights, target.leg_length / target.unit_length)
    return stance_height - rest_height - get_rest_lift(target) / target.unit_length
