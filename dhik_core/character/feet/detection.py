"""Contact detection. Distances are in leg lengths, and durations in seconds at the clip's tempo."""

import math

import numpy as np

from ...vectors import Array, Mask, dot, norm
from .contacts import Contact, estimate_ground_travel, get_foot_points, list_contacts
from .motion import SWING_SPEED, LegMotion
from .signals import dilate_signal, find_runs, smooth_signal

_SPEED_FRACTIONS = 0.12, 0.3
"""The bounds of the speed threshold, relative to the speed of a swinging foot."""
_SLIDE_PERCENTILE, _SLIDE_MARGIN = 30, 3.0
"""Between them, the threshold is a multiple of this percentile of the slowest point's speed."""
_MAX_IDLE_SLIDE = 0.3
"""The threshold where no foot swings, so that the tempo is unknown."""
_SPEED_WEIGHTS = np.array([1.0, 1.0, 0.35])
"""A captured foot bounces on landing, and its height has a test of its own."""
_NOISE_MARGIN, _TREND_MARGIN = 4.0, 2.5
_JERK_PER_NOISE = 0.6745 * math.sqrt(20)
"""The median absolute third difference of white noise with a standard deviation of 1."""
_HEIGHT_TOLERANCE, _PITCH_TOLERANCE, _TIPTOE_HEIGHT = 0.025, 0.012, 0.06
_MIN_ELEVATION, _MAX_ELEVATION = 0.1, 0.3
"""A foot that stays this far above another planted foot may be in the air, and surely is."""
_MIN_LIFT = 0.005
"""A foot rises this much before it steps down. One that does not is in the air already."""
_MAX_TOUCH, _TOUCH_SPEED_RATIO, _TOUCH_HEIGHT_RATIO = 0.11, 2.0, 0.5
"""The duration of a brief touch, and the factors on its speed and height thresholds."""
_MAX_SLIDE = 0.16
"""A contact that travels farther is split."""
_MIN_TREAD_RATIO, _MAX_TREAD_SLOPE = 0.3, 0.15
"""An in-place foot is planted above this share of the ground's speed, on a path this level."""
_MIN_DURATION, _MAX_DROPOUT, _MAX_TRIM = 0.024, 0.07, 0.04
"""The shortest contact, the longest gap that is bridged, and the most that is cut from an end."""
_HEIGHT_WINDOW, _WINDOW, _FLOOR_WINDOW = 0.125, 0.15, 0.7
"""The radii for a point's lowest height, for the motion around a contact, and for the floor."""


def detect_contacts(motion: LegMotion) -> list[Contact]:
    """Return the heel and toe contacts of `motion`, ordered by their first frames.

    A point is planted where it is slow relative to the ground, and low relative to the frames
    around it. The thresholds come from the clip's own speeds and noise.
    """
    motion = motion.replace_reference_pose()
    feet, tempo = get_foot_points(motion), motion.tempo
    heights = feet[..., 2].swapaxes(0, 1)
    is_low = heights + dilate_signal(-heights, _FLOOR_WINDOW * tempo) < _HEIGHT_TOLERANCE
    travel = estimate_ground_travel(motion, is_low.swapaxes(0, 1))[:, None]
    is_treading = _find_treading(feet, travel, is_low.swapaxes(0, 1))
    feet = feet - travel
    noise = _estimate_noise(feet, tempo)
    speeds, threshold = _measure_speeds(feet, noise, tempo, motion.frame_rate)
    candidates = is_treading | (speeds < threshold)
    masks = np.array(
        [
            _detect_foot(*arguments, threshold, noise, tempo)
            for arguments in zip(feet, speeds, candidates, strict=True)
        ]
    )
    _remove_airborne(masks, feet[..., 2].min(2), tempo)
    masks[[not leg.has_toe for leg in motion.legs], :, 0] = False
    return list_contacts(motion, masks)


def _find_treading(feet: Array, travel: Array, is_low: Mask) -> Mask:
    """Return where a point of an in-place clip moves backward along the floor, at any speed.

    An animator's planted foot often eases in and out, instead of having the ground's velocity.
    """
    steps, ground_steps = np.diff(feet, axis=1), np.diff(travel, axis=0)
    is_step = dot(steps, ground_steps) > _MIN_TREAD_RATIO * dot(ground_steps, ground_steps)
    is_step &= is_low[:, 1:] & is_low[:, :-1]
    is_step &= np.abs(steps[..., 2]) < _MAX_TREAD_SLOPE * norm(steps)
    padded = np.pad(is_step, ((0, 0), (1, 1), (0, 0)))
    return padded[:, 1:] | padded[:, :-1]


def _estimate_noise(feet: Array, tempo: float) -> float:
    """Return the standard deviation of white noise on the coordinates of the steadiest foot."""
    if feet.shape[1] < 4:
        return 0.0
    jerks = np.abs(np.diff(feet, 3, axis=1))
    # In a short, fast cycle the third difference is motion, and not noise.
    return min(float(np.median(jerks)) / _JERK_PER_NOISE, 0.01, 4e-4 * tempo)


def _measure_speeds(
    feet: Array, noise: float, tempo: float, frame_rate: float
) -> tuple[Array, float]:
    """Return the speeds `(leg_count, P, 2)` per frame, and the threshold for a contact.

    A speed is the smaller of a backward and a forward difference, which keeps the ends of a contact
    sharp. Their span is long enough for `noise` to stay under the threshold.
    """
    steps = norm(np.diff(feet, axis=1))
    swing_speed = float(np.percentile(steps, 95))
    lowest, highest = np.multiply(
        _SPEED_FRACTIONS, max(swing_speed, SWING_SPEED / tempo / 2)
    ).tolist()
    highest = max(highest, _MAX_IDLE_SLIDE / max(frame_rate, tempo / 4))
    if swing_speed < SWING_SPEED / tempo / 4:
        lowest = highest
    span = min(max(math.ceil(_NOISE_MARGIN * noise / lowest), 1), max(feet.shape[1] // 4, 1))
    differences = norm((feet[:, span:] - feet[:, :-span]) * _SPEED_WEIGHTS) / span
    speeds = np.full(feet.shape[:3], np.inf)
    speeds[:, span:] = differences
    speeds[:, :-span] = np.minimum(speeds[:, :-span], differences)
    slide = float(np.percentile(speeds.min((0, 2)), _SLIDE_PERCENTILE))
    return speeds, min(max(_SLIDE_MARGIN * slide, lowest), highest)


def _detect_foot(
    points: Array, speeds: Array, candidates: Mask, threshold: float, noise: float, tempo: float
) -> Mask:
    """Return the contacts `(P, 2)` of one foot's ankle and toe, at `points` `(P, 2, 3)`."""
    mask, heights = candidates.copy(), points[..., 2]
    # A brief touch has no time to come to rest, so it may be faster if it is lower.
    for column, path_speeds in zip(mask.T, speeds.T, strict=True):
        for run in find_runs(path_speeds < _TOUCH_SPEED_RATIO * threshold):
            column[run] |= column[run].any() and run.stop - run.start <= _MAX_TOUCH * tempo
    floors = -dilate_signal(np.where(mask, -heights, -np.inf), _HEIGHT_WINDOW * tempo)
    mask &= heights < floors + _NOISE_MARGIN * noise + _HEIGHT_TOLERANCE * np.where(
        candidates, 1, _TOUCH_HEIGHT_RATIO
    )
    for column, path in zip(mask.T, points.swapaxes(0, 1), strict=True):
        # A cut in the clip has slow frames on both sides.
        is_cut = norm(np.diff(path, axis=0)) > 3 * (threshold + _NOISE_MARGIN * noise)
        column[1:] &= ~(is_cut & column[:-1])
        for gap in find_runs(~column):
            if (
                gap.start
                and gap.stop < len(column)
                and gap.stop - gap.start <= _MAX_DROPOUT * tempo
            ):
                column[gap] = norm(path[gap.stop] - path[gap.start - 1]) < _HEIGHT_TOLERANCE
    _release_raised_part(mask, heights, tempo)
    for column, path, path_speeds in zip(mask.T, points.swapaxes(0, 1), speeds.T, strict=True):
        _release_shuffles(column, path, path_speeds)
        for run in find_runs(column):
            is_long = run.stop - run.start >= max(_MIN_DURATION * tempo, 2)
            column[run] = is_long and _trim_ends(path[run], noise, tempo)
    return mask


def _trim_ends(path: Array, noise: float, tempo: float) -> Mask:
    """Return which frames of a contact to keep: not those at its ends that leave its own trend.

    A swing starts and ends below the speed threshold, which only a steady contact reveals.
    """
    mask, frames = np.ones(len(path), bool), np.arange(len(path)) - (len(path) - 1) / 2
    if margin := min(len(path) // 5, max(round(_MAX_TRIM * tempo), 1)):
        inner = slice(margin, -margin)
        offsets = path - path[inner].mean(0)
        velocity = frames[inner] @ offsets[inner] / (frames[inner] @ frames[inner])
        errors = offsets - frames[:, None] * velocity
        deviation = _TREND_MARGIN * np.sqrt((errors[inner] ** 2).mean(0)).max()
        is_outlier = errors[:, 2] > _MIN_LIFT + max(deviation, _TREND_MARGIN * noise) / 2
        is_outlier |= norm(errors) > 3 * _MIN_LIFT + 2 * deviation
        mask[:margin] = ~np.logical_and.accumulate(is_outlier[:margin])
        mask[-margin:] = ~np.logical_and.accumulate(is_outlier[::-1][:margin])[::-1]
    return mask


def _release_raised_part(mask: Mask, heights: Array, tempo: float) -> None:
    """Keep only the lower part of a pitched foot, whose ankle and toe have `heights` `(P, 2)`."""
    rises = smooth_signal(heights[:, 0] - heights[:, 1], _WINDOW * tempo / 2)
    is_flat = mask.all(1)
    typical_rise = np.median(rises[is_flat]) if is_flat.any() else 0.0
    for run in find_runs(mask.any(1)):
        if (is_run_flat := is_flat[run]).any():
            flat_rise = min(np.median(rises[run][is_run_flat]), typical_rise + _TIPTOE_HEIGHT)
            is_truncated = run.start == 0 or run.stop == len(mask)
            if is_truncated and is_run_flat.sum() < _MAX_TOUCH * tempo:
                flat_rise = typical_rise  # The clip has only the lift-off, or only the landing.
            mask[run, 0] &= ~(is_run_flat & (rises[run] > flat_rise + _PITCH_TOLERANCE))
            mask[run, 1] &= ~(is_run_flat & (rises[run] < flat_rise - _PITCH_TOLERANCE))


def _release_shuffles(mask: Mask, path: Array, speeds: Array) -> None:
    """Remove the fastest frames of each contact that travels too far to be held in one position."""
    runs = find_runs(mask)
    while runs:
        run = runs.pop()
        if norm(np.ptp(path[run, :2], axis=0)) > _MAX_SLIDE:
            # A uniform drift has no frames that are much faster than the others, and is held.
            is_slow = speeds[run] <= max(0.7 * speeds[run].max(), 2 * np.median(speeds[run]))
            if not is_slow.all():
                mask[run] = is_slow
                runs += (
                    slice(run.start + part.start, run.start + part.stop)
                    for part in find_runs(is_slow)
                )


def _remove_airborne(masks: Mask, heights: Array, tempo: float) -> None:
    """Remove the contacts at the apex of a jump, and those of a foot that is held up."""
    window = math.ceil(_WINDOW * tempo)
    supports = np.where(masks.any(2), heights, np.inf).min(0)
    for mask, path in zip(masks, heights, strict=True):
        for run in find_runs(mask.any(1)):
            sides = path[: run.start + 1][::-1][: window + 1], path[run.stop - 1 :][: window + 1]
            is_falling = [
                side.max() - side[0] < _MIN_LIFT and side[0] - side[-1] > _HEIGHT_TOLERANCE
                for side in sides
                if len(side) > 1
            ]
            elevation = (path[run] - supports[run]).min()
            if run.stop - run.start < window:
                is_airborne = elevation > _MIN_ELEVATION or any(is_falling)
            elif run.stop - run.start < 3 * window:
                is_airborne = elevation > _MIN_ELEVATION or (any(is_falling) and all(is_falling))
            else:
                is_airborne = elevation > (
                    _MIN_ELEVATION if sum(is_falling) == 2 else _MAX_ELEVATION
                )
            mask[run] &= not is_airborne
