"""Which actions animate an object, and how Blender's NLA stack blends them.

The rules are those of `animsys_evaluate_nla_for_flush` in Blender's `anim_sys.cc`.
"""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from bpy.types import ID, NlaStrip

from .actions import ActionUser, get_all_curves

ACTION_INFLUENCE = ("animation_data.action_influence", 0)
"""The channel that animates the influence of the active action."""

ValueLookup = Callable[[ActionUser], float | None]
"""Returns the value to which a user's action sets a channel, or None if it does not key it."""


def get_animation_data(owner: ID) -> Any:
    return getattr(owner, "animation_data", None)


def get_all_action_users(owner: ID) -> list[ActionUser]:
    """Return every user of an action on `owner`, muted or not."""
    if not (animation := get_animation_data(owner)):
        return []
    strips = flatten_strips(strip for track in animation.nla_tracks for strip in track.strips)
    return [user for user in (animation, *strips) if user.action]


def get_active_action_users(owner: ID) -> list[ActionUser]:
    """Return the users that animate `owner` on some frame, from the bottom of the stack up."""
    if not (animation := get_animation_data(owner)):
        return []
    tracks = _get_evaluated_tracks(animation)
    users: list[ActionUser] = [
        strip for track in tracks for strip in _get_contributing_strips(track)
    ]
    if _is_action_track_evaluated(animation):
        users.append(animation)
    return [user for user in users if user.action]


def get_writing_action_users(owner: ID) -> list[ActionUser]:
    """Return the users whose channels Blender writes on every frame change.

    The NLA also writes, with default values, the channels of muted strips in evaluated tracks.
    """
    if not (animation := get_animation_data(owner)):
        return []
    strips = flatten_strips(strip for track in _get_evaluated_tracks(animation) for strip in track)
    users = [*strips] if animation.use_tweak_mode else [*strips, animation]
    return [user for user in users if user.action]


def is_influence_driven(animation: Any) -> bool:
    """Return whether a driver sets the influence of the active action."""
    driver = animation.drivers.find(ACTION_INFLUENCE[0])
    return bool(driver and not driver.mute)


def has_evaluated_strips(animation: Any) -> bool:
    """Return whether the NLA blends the active action, or hides it behind a solo track."""
    return any(_get_evaluated_tracks(animation)) or not _is_action_track_evaluated(animation)


def is_always_at_full_influence(animation: Any, user: ActionUser) -> bool:
    """Return whether the active `user` has an influence of 1 on every frame."""
    tracks = _get_evaluated_tracks(animation)
    if not isinstance(user, NlaStrip):
        is_held = user.action_influence == 1 and user.action_extrapolation == "HOLD"
        return is_held or not any(tracks)
    is_faded = user.use_animated_influence or user.blend_in or user.blend_out
    return [user] in tracks and user.extrapolation == "HOLD" and not is_faded


def evaluate_stack(animation: Any, time: float, default: float, get_value: ValueLookup) -> float:
    """Return a channel's value at the animation time `time`, if every layer used Replace blending.

    Args:
        animation: The `AnimData`.
        default: The channel's value below the bottom track.
    """
    tracks, value = _get_evaluated_tracks(animation), default
    for strips in tracks:
        value = _evaluate_track(strips, time, value, get_value)
    if not (animation.action and _is_action_track_evaluated(animation)):
        return value
    # Without a strip to blend with, Blender ignores the action's influence and extrapolation.
    influence = _get_action_influence(animation, time) if any(tracks) else 1.0
    return _blend_values(value, get_value(animation), influence)


def _get_evaluated_tracks(animation: Any) -> list[list[NlaStrip]]:
    """Return the top-level strips of each evaluated track."""
    tracks = list(animation.nla_tracks) if animation.use_nla else []
    has_solo = any(track.is_solo for track in tracks)
    evaluated, tweaked_strip = [], _find_tweaked_strip(animation)
    for track in tracks:
        strips = list(track.strips)
        is_tweaked = tweaked_strip in strips
        if track.is_solo if has_solo else not track.mute:
            evaluated.append([tweaked_strip] if is_tweaked else strips)
        if is_tweaked:  # The API does not tell whether tweak mode evaluates the tracks above.
            break
    return evaluated


def _find_tweaked_strip(animation: Any) -> Any:
    """Return the strip in tweak mode, or None. Blender prefers the active one to a selected one."""
    candidates = {
        strip: (track.active, strip.active, strip.select)
        for track in (animation.nla_tracks if animation.use_tweak_mode else ())
        for strip in track.strips
        if strip.action == animation.action
    }
    return max(candidates, key=candidates.__getitem__, default=None)


def _is_action_track_evaluated(animation: Any) -> bool:
    has_solo = any(track.is_solo for track in animation.nla_tracks)
    return not (animation.use_nla and (has_solo or animation.use_tweak_mode))


def flatten_strips(strips: Iterable[NlaStrip]) -> Iterator[NlaStrip]:
    for strip in strips:
        yield strip
        yield from flatten_strips(strip.strips)


def _get_contributing_strips(strips: Sequence[NlaStrip]) -> Iterator[NlaStrip]:
    """Yield the strips that contribute. A transition evaluates its neighbors even if muted."""
    for index, strip in enumerate(strips):
        neighbors = strips[max(index - 1, 0) : index + 2]
        if not strip.mute or any(
            other.type == "TRANSITION" and not other.mute for other in neighbors
        ):
            yield strip
            yield from _get_contributing_strips(list(strip.strips))


def _evaluate_track(
    strips: Sequence[NlaStrip], time: float, value: float, get_value: ValueLookup
) -> float:
    """Blend the strip that `strips` play at `time` over `value`."""
    # On a frame that two strips share, the earlier one plays.
    index = next((i for i, strip in enumerate(strips) if time <= strip.frame_end), len(strips))
    if index == len(strips) or time < strips[index].frame_start:
        holds = ("HOLD", "HOLD_FORWARD") if index else ("HOLD",)
        index = max(index - 1, 0)
        if not strips or strips[index].extrapolation not in holds:
            return value
    strip = strips[index]
    time = min(max(time, strip.frame_start), strip.frame_end)
    if strip.mute or _get_strip_influence(strip, time) <= 0:
        return value
    if strip.type != "TRANSITION":
        return _evaluate_strip(strip, time, value, get_value)
    if not 0 < index < len(strips) - 1:
        return value
    ends = [
        _evaluate_strip(strips[index - 1], strip.frame_start, value, get_value),
        _evaluate_strip(strips[index + 1], strip.frame_end, value, get_value),
    ]
    first, second = reversed(ends) if strip.use_reverse else ends
    return _blend_values(first, second, _get_strip_fraction(strip, time))


def _evaluate_strip(strip: NlaStrip, time: float, value: float, get_value: ValueLookup) -> float:
    if strip.type == "META":  # Its influence switches its children on, but does not scale them.
        fraction = _get_strip_fraction(strip, time)
        child_time = strip.frame_start + fraction * (strip.frame_end - strip.frame_start)
        return _evaluate_track(list(strip.strips), child_time, value, get_value)
    if not strip.action:
        return value
    return _blend_values(value, get_value(strip), _get_strip_influence(strip, time))


def _get_strip_influence(strip: NlaStrip, time: float) -> float:
    if strip.use_animated_influence:
        return min(max(_evaluate_control(strip, "influence", time), 0.0), 1.0)
    if strip.blend_in and time <= strip.frame_start + strip.blend_in:
        return abs(time - strip.frame_start) / strip.blend_in
    if strip.blend_out and time >= strip.frame_end - strip.blend_out:
        return abs(strip.frame_end - time) / strip.blend_out
    return 1.0


def _get_strip_fraction(strip: NlaStrip, time: float) -> float:
    """Return the strip time of a transition or a meta strip, which runs from 0 to 1."""
    if strip.use_animated_time:
        return _evaluate_control(strip, "strip_time", time)
    elapsed = strip.frame_end - time if strip.use_reverse else time - strip.frame_start
    return elapsed / ((strip.frame_end - strip.frame_start) or 1.0)


def _evaluate_control(strip: NlaStrip, name: str, time: float) -> float:
    curve = strip.fcurves.find(name)
    is_keyed = curve and not (curve.mute or curve.is_empty)
    return curve.evaluate(time) if is_keyed else getattr(strip, name)


def _get_action_influence(animation: Any, time: float) -> float:
    if animation.action_extrapolation != "HOLD":
        start, end = _get_action_extent(animation.action)
        if time < start or (time > end and animation.action_extrapolation == "NOTHING"):
            return 0.0
    return animation.action_influence


def _get_action_extent(action: Any) -> tuple[float, float]:
    """Return the frame range of the keys of `action`, extended by each curve's last modifier."""
    start, end = action.curve_frame_range
    for modifier in (curve.modifiers[-1] for curve in get_all_curves(action) if curve.modifiers):
        modifier: Any
        if modifier.type == "LIMITS":
            start = min(start, modifier.min_x) if modifier.use_min_x else start
            end = max(end, modifier.max_x) if modifier.use_max_x else end
        else:
            start = start if getattr(modifier, "mode_before", "") == "NONE" else -math.inf
            end = end if getattr(modifier, "mode_after", "") == "NONE" else math.inf
    return start, end + (start == end)


def _blend_values(value: float, upper: float | None, influence: float) -> float:
    return value if upper is None else value + (upper - value) * influence
