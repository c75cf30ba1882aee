"""Contacts as a list of frame ranges, and as masks over the rows of a `LegMotion`."""

from collections.abc import Iterable
from enum import Enum
from typing import NamedTuple

import numpy as np

from ...vectors import Array, Mask, norm
from .motion import LegMotion
from .rotations import HORIZONTAL
from .signals import find_runs

_MIN_TREADMILL_SPEED = 0.3
"""In leg lengths per second, at the clip's tempo."""
_MAX_TRAVEL_RATIO = 0.3
"""The hips of an in-place clip travel at most this fast, relative to the planted feet."""


class FootPart(Enum):
    """The point that a contact holds: the ankle for `HEEL`, and the ball of the foot for `TOE`."""

    HEEL = 0
    TOE = 1


class Contact(NamedTuple):
    """`part` of the leg `leg_index` is planted from the frame index `first` to `last` inclusive."""

    leg_index: int
    part: FootPart
    first: int
    last: int


def list_contacts(motion: LegMotion, masks: Mask) -> list[Contact]:
    """Return the contacts in `masks` `(leg_count, P, 2)`, ordered by their first frames."""
    contacts = [
        Contact(leg_index, part, run.start, run.stop - 1)
        for leg_index, mask in enumerate(masks[:, motion.unpadded])
        for part in FootPart
        for run in find_runs(mask[:, part.value])
    ]
    return sorted(contacts, key=lambda contact: contact.first)


def make_masks(motion: LegMotion, contacts: Iterable[Contact]) -> Mask:
    """Return the inverse of `list_contacts`. A leg without a toe has only toe contacts."""
    masks = np.zeros((len(motion.legs), motion.frame_count, 2), bool)
    for contact in contacts:
        leg_index, part, first, last = contact
        if not (0 <= leg_index < len(masks) and 0 <= first <= last < motion.frame_count):
            raise ValueError(
                f"contacts must be within {len(masks)} legs and {motion.frame_count} frames, "
                f"with first <= last, got {contact}"
            )
        column = FootPart(part) if motion.legs[leg_index].has_toe else FootPart.TOE
        masks[leg_index, first : last + 1, column.value] = True
    if motion.is_loop and motion.frame_indices[motion.unpadded.stop] == 1:
        masks[:, [0, -1]] = (masks[:, 0] | masks[:, -1])[:, None]  # They are the same frame.
    return masks[:, motion.frame_indices]


def get_foot_points(motion: LegMotion) -> Array:
    """Return the ankle and the toe of each leg: `(leg_count, P, 2, 3)`."""
    return np.array([leg[:, -2:] for leg in motion.points])


def estimate_ground_travel(motion: LegMotion, masks: Mask) -> Array:
    """Return the displacement `(P, 3)` of the ground under an in-place clip, or else zeros.

    Its velocity is the median one of the points that are planted in `masks`.
    """
    times, is_planted = motion.times - motion.times[0], masks[:, 1:] & masks[:, :-1]
    velocities = np.diff(get_foot_points(motion), axis=1) / np.diff(times)[:, None, None]
    velocity = (
        np.median(velocities[is_planted], 0) * HORIZONTAL if is_planted.any() else np.zeros(3)
    )
    hips_travel = np.mean([leg[-1, 0] - leg[0, 0] for leg in motion.points], 0)
    is_in_place = (
        norm(velocity) * motion.tempo > _MIN_TREADMILL_SPEED
        and norm(hips_travel * HORIZONTAL) < _MAX_TRAVEL_RATIO * norm(velocity) * times[-1]
    )
    return times[:, None] * velocity * is_in_place
