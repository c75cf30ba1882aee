"""The clip's own floor, from the heights of its contacts. Distances are in leg lengths."""

from typing import NamedTuple

import numpy as np

from ...vectors import Array, Indices, Mask, norm
from .motion import LegMotion
from .signals import fill_gaps, find_neighbors, find_runs, smooth_signal

_LEVEL_TOLERANCE = 0.05
"""Stances this near in height are on one level."""
_RISE_TOLERANCE = 0.035
_SAME_POSITION_RADIUS, _MIN_DRIFT_SHARE, _MAX_COMPARED_COUNT = 0.2, 0.25, 500
"""The floor drifts if this share of the stances has another one nearby, but on another level."""
_DRIFT_WINDOW = 0.5
"""In seconds."""


class Stance(NamedTuple):
    """A run of frames on which the heel or the toe of a leg is planted.

    Attributes:
        height: The height at which the toe is held.
        rise: The height of the ankle over the toe while both are planted.
    """

    leg_index: int
    frames: slice
    height: float
    rise: float

    def overlaps(self, rows: slice) -> bool:
        return self.frames.start < rows.stop and rows.start < self.frames.stop


class Floor(NamedTuple):
    """The stances, and the vertical offset `(P,)` that removes a drift from the whole character."""

    stances: list[Stance]
    drift_offsets: Array

    def list_stances(self, leg_index: int) -> list[Stance]:
        return [stance for stance in self.stances if stance.leg_index == leg_index]

    def compute_heights(self, leg_index: int) -> Array:
        """Return the minimum heights `(P, 2)` of the ankle and the toe, or -inf with no stance."""
        heights = np.full((len(self.drift_offsets), 2), -np.inf)
        for stance in self.list_stances(leg_index):
            heights[stance.frames] = stance.height + stance.rise, stance.height
        if not (is_known := np.isfinite(heights[:, 0])).any():
            return heights
        before, after = find_neighbors(is_known)
        return np.minimum(heights[before], heights[after])


def fit_floor(feet: Array, masks: Mask, motion: LegMotion, is_level: bool | None) -> Floor:
    """Put the stances of `feet` `(leg_count, P, 2, 3)` on as few levels as they allow.

    Args:
        is_level: True for a single level, False to keep steps, and None to detect a drift.
    """
    stances = [
        stance
        for leg_index, (points, mask) in enumerate(zip(feet, masks, strict=True))
        for stance in _measure_stances(leg_index, points[..., 2], mask)
    ]
    heights = np.array([stance.height for stance in stances])
    leg_indices = np.array([stance.leg_index for stance in stances])
    is_in_clip = np.array([stance.overlaps(motion.unpadded) for stance in stances])
    if is_level is None:
        positions = [feet[stance.leg_index, stance.frames.start, 1, :2] for stance in stances]
        is_level = _has_drift(np.array(positions), heights)
    levels, drift_offsets = heights.copy(), np.zeros(feet.shape[1])
    for pair_index in np.unique(leg_indices // 2):  # Front and hind toes differ in height.
        is_in_pair = leg_indices // 2 == pair_index
        levels[is_in_pair] = _snap_to_levels(heights[is_in_pair], leg_indices[is_in_pair])
        if is_level:
            levels[is_in_pair] = levels[is_in_pair & is_in_clip].min()
    if is_level:
        rises = np.array([stance.rise for stance in stances])
        medians = {
            leg: float(np.median(rises[leg_indices == leg])) for leg in set(leg_indices.tolist())
        }
        stances = [stance._replace(rise=medians[stance.leg_index]) for stance in stances]
        sums, counts = np.zeros((2, feet.shape[1]))
        for stance, level in zip(stances, levels, strict=True):
            sums[stance.frames] += level - stance.height
            counts[stance.frames] += 1
        offsets = fill_gaps((sums / np.maximum(counts, 1))[:, None], counts > 0)[:, 0]
        drift_offsets = smooth_signal(offsets, _DRIFT_WINDOW * motion.tempo)
    pairs = zip(stances, levels.tolist(), strict=True)
    return Floor([stance._replace(height=level) for stance, level in pairs], drift_offsets)


def _measure_stances(leg_index: int, heights: Array, mask: Mask) -> list[Stance]:
    if not mask.any():
        return []
    rises, is_flat = heights[:, 0] - heights[:, 1], mask.all(1)
    typical_rise = float(np.median(rises[is_flat if is_flat.any() else mask.any(1)]))
    stances = []
    for run in find_runs(mask.any(1)):
        is_toe_planted, run_rises = mask[run, 1], rises[run]
        if is_flat[run].any():
            rise = float(np.median(run_rises[is_flat[run]]))
        else:
            rise = min(typical_rise, run_rises.min()) if is_toe_planted.any() else typical_rise
        rise = typical_rise if abs(rise - typical_rise) < _RISE_TOLERANCE else rise
        toe_heights = (
            heights[run, 1][is_toe_planted] if is_toe_planted.any() else heights[run, 0] - rise
        )
        stances.append(Stance(leg_index, run, float(np.median(toe_heights)), rise))
    return stances


def _snap_to_levels(heights: Array, leg_indices: Indices) -> Array:
    """Cluster `heights`, the densest first. A cluster's level is the highest median of a leg."""
    levels, remaining = heights.copy(), np.argsort(heights)
    while len(remaining):
        values = heights[remaining]
        stops = values.searchsorted(values + 2 * _LEVEL_TOLERANCE)
        start = int(np.argmax(stops - np.arange(len(values))))
        members = remaining[start : stops[start]]
        legs = leg_indices[members]
        levels[members] = max(np.median(heights[members[legs == leg]]) for leg in np.unique(legs))
        remaining = np.delete(remaining, slice(start, stops[start]))
    return levels


def _has_drift(positions: Array, heights: Array) -> bool:
    """Return whether `heights` are not a function of `positions`, as those of real steps are."""
    stride = len(heights) // _MAX_COMPARED_COUNT + 1
    positions, heights = positions[::stride], heights[::stride]
    is_near = norm(positions[:, None] - positions) < _SAME_POSITION_RADIUS
    is_conflicting = is_near & (np.abs(heights[:, None] - heights) > 2 * _LEVEL_TOLERANCE)
    return bool(is_conflicting.any(1).mean() > _MIN_DRIFT_SHARE)
