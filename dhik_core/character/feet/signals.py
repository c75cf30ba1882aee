"""Filters over the first axis of an array, which is time. Radii and durations are in frames."""

import numpy as np

from ...vectors import Array, Indices, Mask

_BOX_PASS_COUNT = 3
_OBSTACLE_PASS_COUNT = 3


def find_runs(mask: Mask) -> list[slice]:
    """Return the maximal ranges over which `mask` is true."""
    edges = np.flatnonzero(np.diff(mask, prepend=False, append=False)).tolist()
    return list(map(slice, edges[::2], edges[1::2]))


def smooth_signal(values: Array, radius: float) -> Array:
    """Apply a quadratic B-spline filter whose support is at most `radius` to each side."""
    if half_width := int(radius / _BOX_PASS_COUNT):
        width = 2 * half_width + 1
        for _ in range(_BOX_PASS_COUNT):
            sums = _pad_edges(values, half_width + 1, half_width).cumsum(0)
            values = (sums[width:] - sums[:-width]) / width
    return values


def dilate_signal(values: Array, radius: float) -> Array:
    """Return the running maximum within `radius`."""
    width, covered = 2 * int(radius) + 1, 1
    values = _pad_edges(values, int(radius), int(radius))
    while shift := min(covered, width - covered):
        values, covered = np.maximum(values[shift:], values[:-shift]), covered + shift
    return values


def compute_envelope(values: Array, radius: float) -> Array:
    """Return a smooth signal that is nowhere below `values`."""
    support = _BOX_PASS_COUNT * max(round(radius / _BOX_PASS_COUNT), 1)
    return smooth_signal(dilate_signal(values, support), support)


def cover_obstacles(heights: Array, is_fixed: Mask, radius: float) -> Array:
    """Return a signal that is at least `heights` and 0, and is 0 where `is_fixed`.

    It is projected relaxation from coarse to fine, so it ramps up over about `radius`.
    """
    lower_bound = np.where(is_fixed, 0.0, np.maximum(heights, 0.0))
    values, radius = lower_bound, max(radius, _BOX_PASS_COUNT)
    while radius >= _BOX_PASS_COUNT and lower_bound.any():
        for _ in range(_OBSTACLE_PASS_COUNT):
            values = np.maximum(smooth_signal(values, radius), lower_bound) * ~is_fixed
        radius /= 2
    return values


def find_neighbors(is_known: Mask) -> tuple[Indices, Indices]:
    """Return the nearest known index at or before each frame, and at or after it.

    Where one of them does not exist, both are the other.
    """
    known, frames = np.flatnonzero(is_known), np.arange(len(is_known))
    before = np.maximum(known.searchsorted(frames, "right") - 1, 0)
    return known[before], known[np.minimum(known.searchsorted(frames), len(known) - 1)]


def fill_gaps(values: Array, is_known: Mask, slope_duration: float = 0.0) -> Array:
    """Interpolate `values` `(F, m)` between the known frames with cubic Hermite curves.

    Args:
        slope_duration: The slope at each end of a gap continues into it and decays over this time.
    """
    if not is_known.any():
        return np.zeros_like(values)
    before, after = find_neighbors(is_known)
    frames, gaps = np.arange(len(values)), np.maximum(after - before, 1)
    fractions = np.clip((frames - before) / gaps, 0, 1)[:, None]
    filled = values[before] + (values[after] - values[before]) * fractions**2 * (3 - 2 * fractions)
    if slope_duration:
        durations = np.minimum(np.where(after > before, gaps, np.inf), slope_duration)
        span = max(round(slope_duration / 2), 1)  # A one-frame difference would amplify noise.
        for ends, direction in ((before, 1), (after, -1)):
            inner = np.clip(ends - direction * span, 0, len(values) - 1)
            elapsed = np.maximum(direction * (frames - ends), 0)
            weights = is_known[inner] * elapsed * np.maximum(1 - elapsed / durations, 0) ** 2
            filled += (values[ends] - values[inner]) / span * weights[:, None]
    return filled


def _pad_edges(values: Array, before_count: int, after_count: int) -> Array:
    return np.concatenate(
        [values[:1].repeat(before_count, 0), values, values[-1:].repeat(after_count, 0)]
    )
