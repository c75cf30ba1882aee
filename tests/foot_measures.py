"""The five measures of foot locking. They use nothing of dhik's detector, and only numpy.

A clip is a list with one array `(F, m + 2, 3)` for each leg: its joints from hip to ankle, and then
its toe, in leg lengths with Z up.
"""

from typing import NamedTuple

import numpy as np

STRAIGHT_KNEE_DEGREES = 5

Clip = list[np.ndarray]
Ranges = list[tuple[int, int]]


class Measures(NamedTuple):
    """Distances are in leg lengths. `slide` is per second, and `knee_speed` degrees per 1/30 s."""

    slide: float
    knee_speed: float
    straight_share: float
    displacement: float
    penetration: float


def label_contacts(leg: np.ndarray, frame_rate: float) -> Ranges:
    """Return the ranges in which the slower of ankle and toe is slow and near its lowest height."""
    span = max(round(frame_rate / 30), 1)
    padded = np.pad(leg[:, -2:], ((span, span), (0, 0), (0, 0)), "edge")
    speeds = np.linalg.norm(padded[2 * span :] - padded[: -2 * span], axis=2).min(1)
    speeds *= frame_rate / (2 * span)
    heights, radius = leg[:, -2:, 2].min(1), round(0.2 * frame_rate)
    windows = np.lib.stride_tricks.sliding_window_view(
        np.pad(heights, radius, "edge"), 2 * radius + 1
    )
    is_planted = (speeds < max(0.4, np.percentile(speeds, 20))) & (heights < windows.min(1) + 0.04)
    edges = np.flatnonzero(np.diff(is_planted, prepend=False, append=False)).reshape(-1, 2)
    return [(start, stop) for start, stop in edges if stop - start >= 0.1 * frame_rate]


def measure_slide(clip: Clip, labels: list[Ranges], frame_rate: float) -> float:
    """Return the mean horizontal speed of the slower point, in the middle half of each contact."""
    speeds = [np.zeros(0)]
    for leg, ranges in zip(clip, labels, strict=True):
        steps = np.linalg.norm(np.diff(leg[:, -2:, :2], axis=0), axis=2).min(1)
        for start, stop in ranges:
            quarter = (stop - start) // 4
            speeds.append(steps[start + quarter : stop - quarter - 1] * frame_rate)
    return float(np.concatenate(speeds).mean())


def compute_knee_angles(clip: Clip) -> np.ndarray:
    thighs, shins = (np.array([leg[:, i + 1] - leg[:, i] for leg in clip]) for i in (0, 1))
    sines = np.linalg.norm(np.cross(thighs, shins), axis=2)
    return np.degrees(np.arctan2(sines, (thighs * shins).sum(2)))


def measure_penetration(clip: Clip, labels: list[Ranges]) -> float:
    """Return the depth of an ankle or a toe under the lower of the two contacts around it.

    A contact's level is the toe's median height in it. The ankle's is higher by the leg's median
    difference between the two, at each contact's flattest frame.
    """
    depth = 0.0
    for leg, ranges in ((leg, ranges) for leg, ranges in zip(clip, labels, strict=True) if ranges):
        ankles, toes = leg[:, -2, 2], leg[:, -1, 2]
        levels = np.array([np.median(toes[start:stop]) for start, stop in ranges])
        rise = np.median([ankles[start:stop].min() for start, stop in ranges] - levels)
        middles, frames = np.mean(ranges, 1), np.arange(len(leg))
        after = np.minimum(middles.searchsorted(frames), len(levels) - 1)
        floors = np.minimum(levels[after], levels[np.maximum(middles.searchsorted(frames) - 1, 0)])
        floors[: ranges[0][0]] = floors[ranges[-1][1] :] = levels.min()
        depth = max(depth, (floors - toes).max(), (floors + rise - ankles).max())
    return float(depth)


def measure_clip(
    clip: Clip, source: Clip, frame_rate: float, labels: list[Ranges] | None = None
) -> Measures:
    """Return the `Measures` of `clip`, with the contacts `labels` or those labelled on `source`."""
    labels = labels or [label_contacts(leg, frame_rate) for leg in source]
    angles, span = compute_knee_angles(clip), max(round(frame_rate / 30), 1)
    moves = (np.linalg.norm(new - old, axis=2).max() for new, old in zip(clip, source, strict=True))
    return Measures(
        measure_slide(clip, labels, frame_rate),
        float(np.abs(angles[:, span:] - angles[:, :-span]).max()),
        float((angles < STRAIGHT_KNEE_DEGREES).mean()),
        float(max(moves)),
        measure_penetration(clip, labels),
    )


def list_missed_goals(clip: Clip, source: Clip, frame_rate: float) -> dict[str, float]:
    """Return the measures of `clip` that miss their goals, by name."""
    before, after = (measure_clip(item, source, frame_rate) for item in (source, clip))
    limits = before.slide / 10, 1.25 * before.knee_speed, before.straight_share + 0.02, 0.15, 0.002
    rows = zip(Measures._fields, after, limits, strict=True)
    return {name: value for name, value, limit in rows if not value <= limit}
