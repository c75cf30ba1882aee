"""The settings with which the NLA blends a rig's active action."""

from contextlib import ExitStack
from typing import Any

from ..blender.nla import ACTION_INFLUENCE, is_influence_driven

EXCLUSIVE_BLENDING = {
    "action_blend_type": "REPLACE",
    "action_extrapolation": "HOLD",
    "action_influence": 1.0,
}
"""The `AnimData` settings under which the active action alone decides the channels it keys."""
_IS_DRIVEN = "is_influence_driven"


def get_exclusive_blending(animation: Any) -> dict[str, Any]:
    """Return `EXCLUSIVE_BLENDING`, less a solo track or a driver that would override it."""
    blending: dict[str, Any] = dict(EXCLUSIVE_BLENDING)
    if animation.use_nla and any(track.is_solo for track in animation.nla_tracks):
        blending["use_nla"] = False
    if is_influence_driven(animation):
        blending[_IS_DRIVEN] = False
    return blending


def read_blending(animation: Any, blending: dict[str, Any]) -> dict[str, Any]:
    """Return the current values of the settings in `blending`."""
    return {
        name: is_influence_driven(animation) if name == _IS_DRIVEN else getattr(animation, name)
        for name in blending
    }


def write_blending(animation: Any, blending: dict[str, Any]) -> None:
    for name, value in blending.items():
        if name != _IS_DRIVEN:
            setattr(animation, name, value)
        elif driver := animation.drivers.find(ACTION_INFLUENCE[0]):
            driver.mute = not value


def blend_temporarily(cleanup: ExitStack, animation: Any, blending: dict[str, Any]) -> None:
    cleanup.callback(write_blending, animation, read_blending(animation, blending))
    write_blending(animation, blending)
