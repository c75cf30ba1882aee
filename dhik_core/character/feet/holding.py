"""The path of one foot with its contacts held. Distances are in leg lengths."""

from typing import NamedTuple

import numpy as np

from ...vectors import Array, Mask, dot, norm, normalize
from .rotations import HORIZONTAL, compute_arcs, make_rotations, rotate_vectors
from .signals import compute_envelope, cover_obstacles, fill_gaps, find_runs, smooth_signal

_MAX_WOBBLE = np.radians(8)
"""A flat foot whose heading spans more than this is pivoting, and keeps its rotation."""
_MAX_PENETRATION = 0.12
"""A swing that goes deeper under the floor steps on a lower level, which has no contact."""
_MAX_HEEL_LIFT, _MIN_HEEL_GAIN = np.radians(20), 0.05
_JITTER_DURATION, _SLOPE_DURATION, _HEEL_DURATION = 0.055, 0.12, 0.1
CLEARANCE_DURATION = 0.2
"""These are in seconds."""


class FootPath(NamedTuple):
    """The ankle and the toe `(P, 2, 3)`, and the foot's rotation `(P, 3, 3)` from the clip's."""

    points: Array
    rotations: Array


def hold_foot(points: Array, mask: Mask, floor_heights: Array, tempo: float) -> FootPath:
    """Hold the ankle and the toe `points` `(P, 2, 3)` where `mask` `(P, 2)` has them planted.

    Args:
        floor_heights: `(P, 2)`, the height of each point while it is planted, and its minimum.
    """
    is_planted = mask.any(1)
    if not is_planted.any():
        return FootPath(points, make_rotations(np.zeros((len(points), 3))))
    # Jitter in the foot's rotation would reach the knee once the toe is held.
    chords = points[:, 0] - points[:, 1]
    smoothing = make_rotations(
        compute_arcs(chords, smooth_signal(chords, _JITTER_DURATION * tempo))
    )
    chords = rotate_vectors(smoothing, chords)
    toes = points[:, 0] - chords
    rotations = _steady_foot(chords, mask, floor_heights[:, 0] - floor_heights[:, 1])
    points = np.stack([toes + rotate_vectors(rotations, chords), toes], 1)

    # The offset cancels the velocity of the planted point, so the heel can hand over to the toe.
    steps, is_held = np.diff(points, axis=0), mask[1:] & mask[:-1]
    is_on_toe = is_held[:, 1] | (~is_held[:, 0] & mask[1:, 1])
    offsets = np.zeros((len(points), 3))
    offsets[1:] = -np.where(is_on_toe[:, None], steps[:, 1], steps[:, 0]).cumsum(0)
    for run in find_runs(is_planted):
        offsets[run] -= (offsets[run].min(0) + offsets[run].max(0)) / 2
    depths = floor_heights - points[..., 2]
    offsets[:, 2] = np.where(mask[:, 1], depths[:, 1], depths[:, 0])
    points += fill_gaps(offsets, is_planted, _SLOPE_DURATION * tempo)[:, None]

    depths = (floor_heights - points[..., 2]).max(1)
    for gap in find_runs(~is_planted):
        if depths[gap].max() > _MAX_PENETRATION:
            lowest_depths = (floor_heights.min(0) - points[gap, :, 2]).max(1)
            depths[gap] = lowest_depths * (lowest_depths.max() < _MAX_PENETRATION)
    points[..., 2] += cover_obstacles(depths, is_planted, CLEARANCE_DURATION * tempo)[:, None]
    return FootPath(points, rotations @ smoothing)


def shift_swings(path: FootPath, mask: Mask, floor_heights: Array, offsets: Array) -> FootPath:
    """Translate a foot by `offsets` `(P, 3)` where it is in the air, but not into the floor."""
    offsets = offsets * ~mask.any(1, keepdims=True)
    depths = (floor_heights - path.points[..., 2]).max(1)
    offsets[:, 2] = np.maximum(offsets[:, 2], np.minimum(depths, 0))
    return path._replace(points=path.points + offsets[:, None])


def lift_heel(path: FootPath, mask: Mask, hips: Array, max_reach: Array, tempo: float) -> FootPath:
    """Raise the heel about a planted toe where the ankle is beyond `max_reach` from `hips`."""
    ankles, toes = path.points.swapaxes(0, 1)
    chords, to_hips = ankles - toes, hips - ankles
    axes = normalize(chords[:, [1, 0, 2]] * (1, -1, 0))
    gains = dot(
        np.cross(axes, chords).astype(float), normalize(to_hips)
    )  # The reach saved per radian.
    angles = (norm(to_hips) - max_reach) * gains / np.maximum(gains**2, _MIN_HEEL_GAIN**2)
    angles = np.clip(angles, 0, _MAX_HEEL_LIFT) * (mask[:, 1] & (gains > 0))
    # The lift ramps in from the end of the heel's contact, and out during the swing.
    radius = _HEEL_DURATION * tempo
    freedom = 1 - compute_envelope(mask[:, 0].astype(float), radius / 2)
    angles = compute_envelope(angles, radius) * np.maximum(freedom, 0)
    rotations = make_rotations(axes * angles[:, None])
    points = np.stack([toes + rotate_vectors(rotations, chords), toes], 1)
    return FootPath(points, rotations @ path.rotations)


def _steady_foot(chords: Array, mask: Mask, flat_rises: Array) -> Array:
    """Return the rotations that stop a flat foot wobbling, and keep its raised part off the floor.

    Args:
        chords: `(P, 3)`, from the toe to the ankle.
        flat_rises: `(P,)`, the height of `chords` for a flat foot.
    """
    is_flat, headings = mask.all(1), np.unwrap(np.arctan2(chords[:, 1], chords[:, 0]))
    changes = np.stack([np.zeros(len(chords)), flat_rises - chords[:, 2]], 1)
    for run in find_runs(is_flat):
        if np.ptp(headings[run]) < _MAX_WOBBLE:
            changes[run, 0] = headings[run].mean() - headings[run]
    # The changes fade out in the air, so that a swinging foot has the clip's orientation.
    is_known = is_flat.copy()
    for gap in find_runs(~is_flat):
        if gap.stop - gap.start > 2 and not mask[middle := (gap.start + gap.stop) // 2].any():
            changes[middle], is_known[middle] = 0.0, True
    changes = fill_gaps(changes, is_known)
    rises = chords[:, 2] + changes[:, 1]
    rises = np.where(mask[:, 1], np.maximum(rises, flat_rises), rises)
    rises = np.where(mask[:, 0], np.minimum(rises, flat_rises), rises)
    lengths = norm(chords)
    desired = (
        normalize(chords * HORIZONTAL) * np.sqrt(np.maximum(lengths**2 - rises**2, 0))[:, None]
    )
    desired[:, 2] = rises
    pitches = make_rotations(compute_arcs(chords, desired))
    return make_rotations(changes[:, :1] * (0, 0, 1)) @ pitches
