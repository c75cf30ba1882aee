"""Keeping an action in the file and out of exports.

Exporters take any action whose curves fit an object, assigned or not. A prefix on the data paths
makes an action fit nothing.
"""

from collections.abc import Iterable
from typing import Any

from bpy.types import Action, FCurve

from ..blender.actions import Channel, get_all_curves, index_channelbags
from ..blender.curves import CurveData, read_curves

_PATH_PREFIX = "dhik_backup."


def disable_paths(curves: Iterable[FCurve]) -> None:
    for curve in curves:
        curve.data_path = _PATH_PREFIX + curve.data_path


def restore_paths(curves: Iterable[FCurve]) -> None:
    for curve in curves:
        if curve.data_path.startswith(_PATH_PREFIX):
            curve.data_path = curve.data_path.removeprefix(_PATH_PREFIX)
            curve.is_valid = True


def is_backup(action: Action) -> bool:
    return any(curve.data_path.startswith(_PATH_PREFIX) for curve in get_all_curves(action))


def read_source_curves(source: Any) -> dict[int, dict[Channel, CurveData]]:
    """Return the curves of `source`, which may be None or a backup, by slot handle and channel."""
    return {
        handle: {
            (path.removeprefix(_PATH_PREFIX), index): data
            for (path, index), data in read_curves(bag).items()
        }
        for handle, bag in index_channelbags(source).items()
    }
