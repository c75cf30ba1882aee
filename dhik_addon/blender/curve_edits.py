"""The differences between two versions of an F-curve, and applying them to a third."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from .arrays import Array, Floats, Mask
from .curves import CurveData
from .frames import is_far_from
from .keyframes import (
    Keyframes,
    complete_keyframes,
    get_times,
    join_keyframes,
    make_key_table,
    select_keyframes,
)

_MERGE_DISTANCE = 0.01
"""Blender merges keyframes that are closer than this many frames."""


class KeyEdits(NamedTuple):
    """Edits of a curve's keyframes.

    Attributes:
        set_keys: The keyframes with a new time or value.
        restyled_keys: Those with only another interpolation, type or handles.
        removed_times: The times of the keyframes that are gone.
    """

    set_keys: Keyframes
    restyled_keys: Keyframes
    removed_times: Array

    def select_by_time(self, ranges: Iterable[tuple[float, float]], is_inside: bool) -> "KeyEdits":
        """Return the edits inside any of `ranges`, or those outside all of them."""
        bounds = np.array(list(ranges), np.float32).reshape(-1, 2, 1)

        def is_selected(times: Array) -> Mask:
            return ((bounds[:, 0] <= times) & (times <= bounds[:, 1])).any(0) == is_inside

        set_keys, restyled_keys = (
            select_keyframes(keys, is_selected(get_times(keys))) for keys in self[:2]
        )
        return KeyEdits(
            set_keys, restyled_keys, self.removed_times[is_selected(self.removed_times)]
        )


def find_key_edits(original: CurveData | None, edited: CurveData | None) -> KeyEdits:
    """Return the edits from `original` to `edited`. Removing the whole curve counts as none."""
    empty: Keyframes = {"co": np.empty((0, 2), np.float32)}
    old = original.keyframes if original and edited else empty
    new = complete_keyframes(edited.keyframes if edited else empty)
    old_table, new_table = make_key_table(old), make_key_table(new)
    has_same_value = np.isin(_view_rows(new_table[:, :2]), _view_rows(old_table[:, :2]))
    is_unchanged = np.isin(_view_rows(new_table), _view_rows(old_table))
    return KeyEdits(
        select_keyframes(new, ~has_same_value),
        select_keyframes(new, has_same_value & ~is_unchanged),
        np.setdiff1d(get_times(old), get_times(new)),
    )


def apply_key_edits(curve: CurveData | None, edits: KeyEdits, group_name: str) -> CurveData | None:
    """Return `curve` with `edits`. A new curve is in the group `group_name`."""
    set_times, restyled_times = get_times(edits.set_keys), get_times(edits.restyled_keys)
    if curve is None:
        return CurveData(edits.set_keys, group_name) if len(set_times) else None
    if not (len(set_times) or len(restyled_times) or len(edits.removed_times)):
        return curve
    keys = complete_keyframes(curve.keyframes)
    times = get_times(keys)
    _, indices, restyled_indices = np.intersect1d(times, restyled_times, return_indices=True)
    restyled = select_keyframes(edits.restyled_keys, restyled_indices)
    shift = keys["co"][indices] - restyled["co"]
    restyled |= {name: restyled[name] + shift for name in ("handle_left", "handle_right")}
    restyled["co"] = keys["co"][indices]

    is_kept = ~np.isin(times, edits.removed_times)
    is_kept[indices] = False
    keys = join_keyframes([select_keyframes(keys, is_kept), restyled])
    is_kept = is_far_from(get_times(keys), np.sort(set_times), _MERGE_DISTANCE)
    keys = join_keyframes([select_keyframes(keys, is_kept), edits.set_keys])
    return curve._replace(keyframes=keys)


def _view_rows(table: Floats) -> Floats:
    """Return each row of `table` as one opaque value."""
    return np.ascontiguousarray(table).view(f"V{table.itemsize * table.shape[1]}").ravel()
