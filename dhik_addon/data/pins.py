"""A pin's frames and parent, which its driver expression and its empty's constraint store.

A *hold* is a pin with a parent. Its Release attachment offsets the target after the last frame.
"""

import re
from typing import Any, NamedTuple

from ..blender.drivers import get_drivers
from .attachments import Attachment, add_influence_driver, get_attachments, list_attached_targets
from .chains import ChainInput, get_chain_inputs
from .properties import Chain

PARENT_CONSTRAINT = "dhik Parent"
SHEAR_CONSTRAINT = "dhik Shear"
SCALE_CONSTRAINT = "dhik Scale"
_NUMBER = re.compile(r"-?[\d.]+(?:e[-+]\d+)?")


class PinTimes(NamedTuple):
    """In animation time. The influence rises from `ease_start` to `start`."""

    ease_start: float
    start: float
    end: float


class PinFrames(NamedTuple):
    """In scene frames."""

    start: int
    end: int
    ease: int

    def to_times(self, time_scale: float) -> PinTimes:
        frames = self.start - self.ease - 1, self.start, self.end
        return PinTimes(*(time_scale * frame for frame in frames))


def get_pins(target: ChainInput) -> list[Attachment]:
    return get_attachments(target, "Pin")


def find_pins(empty: Any) -> list[Attachment]:
    """Return the pins that follow `empty`. A duplicated target shares one with no parent."""
    return [
        pin for target in list_attached_targets() for pin in get_pins(target) if pin.empty == empty
    ]


def get_pin_times(empty: Any) -> PinTimes | None:
    """Return the times of the pin `empty`, or None if nothing drives its influence."""
    times = list(map(float, _NUMBER.findall(empty.dhik_pin_expression)))
    for pin in () if times else find_pins(empty):  # Format 1 has keys on the driver instead.
        path = pin.constraint.path_from_id("influence")
        for curve in (curve for curve in get_drivers(pin.target.owner) if curve.data_path == path):
            times = [point.co.x for point in curve.keyframe_points]
            times[1:1] = times[1:2] * (len(times) == 3)  # A pin of one frame has one key for it.
    return PinTimes(*times[:3]) if len(times) >= 3 else None


def get_pin_frames(empty: Any, time_scale: float) -> PinFrames:
    times = get_pin_times(empty) or PinTimes(-time_scale, 0, 0)
    ease_start, start, end = (round(time / time_scale) for time in times)
    return PinFrames(start, end, max(start - ease_start - 1, 0))


def get_pin_parent(empty: Any) -> ChainInput | None:
    constraint = empty.constraints.get(PARENT_CONSTRAINT)
    if not (constraint and constraint.target):
        return None
    return ChainInput(constraint.target, constraint.subtarget)


def find_release(pin: Attachment) -> Attachment | None:
    empty = pin.record.release
    releases = get_attachments(pin.target, "Release") if empty else ()
    return next((release for release in releases if release.empty == empty), None)


def set_pin_times(pin: Attachment, times: PinTimes) -> None:
    """Write the expressions and the drivers of `pin` and of its release."""
    rise = f"smoothstep({times.ease_start:.9g}, {times.start:.9g}, frame)"
    if release := find_release(pin):
        pin.empty.dhik_pin_expression = f"{rise} * (frame <= {times.end:.9g})"
        release.empty.dhik_pin_expression = f"frame > {times.end:.9g}"
        add_influence_driver(release.constraint)
    else:
        ease_end = times.end + times.start - times.ease_start
        fall = f"smoothstep({times.end:.9g}, {ease_end:.9g}, frame)"
        pin.empty.dhik_pin_expression = f"{rise} - {fall}"
    add_influence_driver(pin.constraint)


def restore_pin_drivers(chain: Chain) -> None:
    if target := get_chain_inputs(chain).get("target"):
        restore_influence_drivers(target)


def restore_influence_drivers(target: ChainInput) -> None:
    """Add the drivers that a library override lacks. Blender saves no new or edited one on it."""
    for attachment in get_attachments(target) if target.owner.override_library else ():
        drivers = target.owner.animation_data_create().drivers
        curve = drivers.find(attachment.constraint.path_from_id("influence"))
        if attachment.empty.dhik_pin_expression not in ("", curve and curve.driver.expression):
            add_influence_driver(attachment.constraint)
