"""Frame ranges. Keys and drivers use animation time, which Time Stretching scales from frames."""

import math
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from bpy.app.translations import pgettext_rpt as rpt_
from bpy.types import ID, NlaStrip, Scene

from .actions import get_channelbag
from .arrays import Array, Mask
from .errors import ChainError
from .nla import get_active_action_users

MAX_FRAME = 1_048_574
_FRAME_TOLERANCE = 1e-3
"""An importer's times in seconds convert to whole frames only to about this."""
_MIN_KEY_SPACING = 0.02
"""Blender merges keyframes that are closer than 0.01 frames."""

FrameRange = tuple[float, float]


class TimeMapping(NamedTuple):
    """The linear map from the times of an action to those of the scene."""

    scale: float = 1.0
    offset: float = 0.0

    def to_scene(self, time: Any) -> Any:
        return time * self.scale + self.offset

    def to_action(self, time: float) -> float:
        return (time - self.offset) / self.scale


def get_strip_mapping(strip: NlaStrip) -> TimeMapping:
    """Return the mapping of the first repetition of `strip`."""
    if strip.use_reverse:
        return TimeMapping(-strip.scale, strip.frame_start + strip.scale * strip.action_frame_end)
    return TimeMapping(strip.scale, strip.frame_start - strip.scale * strip.action_frame_start)


def check_frame_range(first: float, last: float) -> None:
    if last < first:
        message = rpt_("The end frame, {:g}, is before the start frame, {:g}")
        raise ChainError(message.format(last, first))
    if max(-first, last) > MAX_FRAME:
        message = rpt_("Blender has no frames past {:,}. Pick another range")
        raise ChainError(message.format(MAX_FRAME))


def get_time_scale(scene: Scene) -> float:
    """Return the animation time that passes in one frame of `scene`."""
    return scene.render.frame_map_old / scene.render.frame_map_new


def get_action_range(action: Any, bag: Any) -> FrameRange | None:
    """Return the manual range of `action`, or that of the keys in its channelbag `bag`."""
    if action.use_frame_range:
        return join_ranges([action.frame_range[:]])
    curves = bag.fcurves if bag else ()
    return join_ranges(
        curve.range()[:] for curve in curves if curve.keyframe_points or curve.sampled_points
    )


def get_clip_range(owners: Iterable[ID]) -> FrameRange | None:
    """Return the time range of the actions that animate `owners`, or None if nothing does."""
    return join_ranges(
        (user.frame_start, user.frame_end)
        if isinstance(user, NlaStrip)
        else get_action_range(user.action, get_channelbag(user))
        for owner in owners
        for user in get_active_action_users(owner)
    )


def join_ranges(ranges: Iterable[Any]) -> FrameRange | None:
    """Return the smallest range that contains all `ranges`. Any of them may be None."""
    times = [time for ends in ranges for time in ends or ()]
    return (_snap_to_frame(min(times)), _snap_to_frame(max(times))) if times else None


def get_scene_range(scene: Scene) -> FrameRange:
    """Return the animation times of the first and the last frame of `scene`."""
    scale = get_time_scale(scene)
    return _snap_to_frame(scene.frame_start * scale), _snap_to_frame(scene.frame_end * scale)


def list_sample_times(
    first: float,
    last: float,
    step: float = 1.0,
    origin: float = 0.0,
    required: Iterable[float] = (),
) -> Array:
    """Return increasing times from `first` to `last` that are far enough apart to be keyed.

    They are the times that the scene shows, which are `origin` plus multiples of `step`, and
    where there is room the whole times, the ends and the `required` times.
    """
    times = list_grid_times(first, last, step, origin)
    if (step, origin) != (1, 0):
        whole = list_grid_times(first, last, 1, 0)
        times = np.union1d(times, whole[is_far_from(whole, times, _MIN_KEY_SPACING)])
    return add_range_ends(times, [first, *required, last])


def list_grid_times(first: float, last: float, step: float, origin: float) -> Array:
    lowest, highest = (np.round((time - origin) / step, 6) for time in (first, last))
    return np.round(np.arange(math.ceil(lowest), math.floor(highest) + 1) * step + origin, 9)


def add_range_ends(times: Array, ends: Iterable[float]) -> Array:
    """Insert each of `ends`. One whose key would merge with that of a time moves away from it."""
    for end in ends:
        offsets = end - times
        offset = offsets[np.abs(offsets).argmin()] if len(times) else math.inf
        if _FRAME_TOLERANCE <= abs(offset) < _MIN_KEY_SPACING:
            end += math.copysign(_MIN_KEY_SPACING, offset) - offset
        if abs(offset) >= _FRAME_TOLERANCE:
            times = np.union1d(times, [end])
    return times


def is_far_from(times: Array, others: Array, distance: float) -> Mask:
    """Return which of `times` have none of the increasing `others` within `distance`."""
    return others.searchsorted(times - distance) == others.searchsorted(times + distance)


def _snap_to_frame(time: float) -> float:
    return round(time) if abs(time - round(time)) < _FRAME_TOLERANCE else time
