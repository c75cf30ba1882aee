"""Putting baked keyframes into a curve, and preserving its values outside the baked range."""

import numpy as np
from bpy.types import FCurve

from ..blender.keyframes import (
    CONSTANT,
    LINEAR,
    Keyframes,
    freeze_handles,
    get_times,
    join_keyframes,
    make_linear_keyframes,
    read_keyframes,
    remove_modifiers,
    select_keyframes,
    write_keyframes,
)
from .ranges import BakeRange


def splice_keyframes(
    curve: FCurve,
    keyframes: Keyframes,
    bake_range: BakeRange,
    boundary_frames: list[float],
    ends_with_step: bool,
) -> None:
    """Replace the keyframes of `curve` in `bake_range`.

    Args:
        boundary_frames: The frames next to the range, from which outward it plays as it did.
        ends_with_step: Hold the last keyframe until the next frame, which has another
            representation of the same rotation.
    """
    before, after = _split_curve(curve, bake_range, boundary_frames)
    write_keyframes(curve, keyframes)
    freeze_handles(curve)
    inside = read_keyframes(curve)
    before["interpolation"][-1:] = LINEAR
    inside["interpolation"][-1] = CONSTANT if ends_with_step else LINEAR
    write_keyframes(curve, join_keyframes([before, inside, after]))


def _split_curve(
    curve: FCurve, bake_range: BakeRange, boundary_frames: list[float]
) -> tuple[Keyframes, Keyframes]:
    """Return keyframes that reproduce `curve` up to and from the boundary frames."""
    if curve.modifiers or curve.extrapolation != "CONSTANT":
        # A modifier or a slope would act on the baked keys too, so its result becomes keys.
        first, last = bake_range.outer
        times = bake_range._replace(
            first=min(first, *boundary_frames), last=max(last, *boundary_frames)
        ).list_times(1)
        times = times[(times < bake_range.first) | (times > bake_range.last)]
        write_keyframes(
            curve, make_linear_keyframes(times, np.array(list(map(curve.evaluate, times))))
        )
        remove_modifiers(curve)
        curve.extrapolation = "CONSTANT"
    times = get_times(read_keyframes(curve, ("co",)))
    missing = [(frame, curve.evaluate(frame)) for frame in boundary_frames if frame not in times]
    for time, value in missing:
        freeze_handles(curve)
        # Between keyframes with free handles, Blender inserts one without changing the curve.
        keyframe = curve.keyframe_points.insert(time, value)
        if time < times[0]:
            keyframe.interpolation = "LINEAR"
        elif time > times[-1]:
            curve.keyframe_points[-2].interpolation = "LINEAR"
    freeze_handles(curve)
    keyframes = read_keyframes(curve)
    times = get_times(keyframes)
    return (
        select_keyframes(keyframes, times <= bake_range.first - 1),
        select_keyframes(keyframes, times >= bake_range.last + 1),
    )
