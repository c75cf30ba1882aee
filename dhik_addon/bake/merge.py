"""Carrying the edits that were made in a bake over to its source: a three-way merge."""

from typing import Any, NamedTuple

import bpy
import numpy as np
from bpy.app.translations import pgettext_data as data_
from bpy.app.translations import pgettext_rpt as rpt_

from ..blender.actions import (
    Channel,
    ensure_channelbag,
    find_slot,
    get_all_curves,
    index_channelbags,
    make_action_name,
)
from ..blender.curve_edits import find_key_edits
from ..blender.curves import CurveData, Curves, compute_checksum, is_same_curve, read_curves
from ..blender.keyframes import get_times, has_displaced_handles
from ..data.backups import read_source_curves
from ..data.bake_history import compute_properties_checksum, load_origin, read_properties
from ..data.bake_records import ActionSlot
from ..data.properties import Clip, Rig
from .layers import write_slot


class ActionEdits(NamedTuple):
    """How a bake differs from its source other than by what was baked.

    Attributes:
        curves: The new content of each edited channel, by slot handle.
        has_properties: Whether markers, the manual range, slots or custom properties were edited.
        is_destructive: Whether `curves` replace or remove keys of the source.
        is_different: Whether anything differs, by an edit of either.
    """

    curves: dict[int, dict[Channel, CurveData | None]]
    has_properties: bool
    is_destructive: bool
    is_different: bool


def find_action_edits(bake: ActionSlot, unbaked: Curves) -> ActionEdits:
    """Compare `bake`, whose slot has the curves `unbaked` without its layers, with its source."""
    action, source = bake.action, bake.action.dhik_bake.source
    origin, source_curves = load_origin(action), read_source_curves(source)
    edits, is_destructive = dict[int, dict[Channel, CurveData | None]](), False
    is_different = False
    for handle, bag in index_channelbags(action).items():
        curves = unbaked if handle == bake.handle else read_curves(bag)
        originals = source_curves.get(handle, {})
        checksums = origin.curves.get(handle, {}) if source else {}
        for channel in sorted(curves.keys() | originals.keys()):
            curve, original = curves.get(channel), originals.get(channel)
            if is_same_curve(curve, original):
                continue
            is_different, checksum = True, checksums.get(channel, 0)
            has_same_keys = compute_checksum(curve) == checksum
            if has_same_keys and compute_checksum(original) != checksum:
                continue  # It is the source that has been edited.
            edits.setdefault(handle, {})[channel] = curve
            # An edit that moves no key may have been made on either side.
            if original and (has_same_keys or not curve or _has_other_keys(original, curve)):
                is_destructive = True
    is_unedited = compute_properties_checksum(action) == origin.properties
    if not action.dhik_bake.origin:  # Format 1
        is_unedited = (
            read_properties(action) == read_properties(source)
            if source
            else not action.pose_markers
        )
    return ActionEdits(edits, not is_unedited, is_destructive, is_different or not is_unedited)


def has_moved_handles(bake: Clip) -> bool:
    """Return whether a script has moved automatic handles, which no other comparison sees."""
    return _count_displaced_curves(bake) > _count_displaced_curves(bake.dhik_bake.source)


def merge_edits(rig: Rig, bake: ActionSlot, edits: ActionEdits) -> None:
    """Write `edits` to the source of `bake`. Other slots count only if their users play `bake`."""
    action: Any = bake.action
    source = action.dhik_bake.source
    for handle, curves in edits.curves.items():
        if handle == bake.handle or action.dhik_bake.is_replacement:
            bag = ensure_matching_channelbag(source, action, handle)
            write_slot(rig, ActionSlot(source, getattr(bag, "slot_handle", 0)), curves)
    if not edits.has_properties:
        return
    properties = read_properties(action)
    source.use_frame_range, source.use_cyclic = action.use_frame_range, action.use_cyclic
    if action.use_frame_range:
        source.frame_range = action.frame_range
    for name, frame in set(properties["pose_markers"]) - set(
        read_properties(source)["pose_markers"]
    ):
        source.pose_markers.new(name).frame = frame
    for name, value in properties["custom"].items():
        source[name] = value


def ensure_matching_channelbag(action: Any, other: Any, handle: int) -> Any:
    """Return the channelbag of `action` for a slot of its copy or original, `other`."""
    slot, other_slot = find_slot(action, handle), find_slot(other, handle)
    if other_slot and not slot:
        id_type = other_slot.target_id_type.replace("UNSPECIFIED", "OBJECT")
        slot = action.slots.new(id_type, other_slot.name_display)
    return ensure_channelbag(action, slot)


def archive_action(copy: Any, name: str) -> str:
    """Keep `copy`, an earlier state of the action called `name`. Return a note that says so."""
    copy.name = make_action_name(data_("{} Backup"), name)
    copy.use_fake_user, copy.dhik_bake.is_archived, copy.dhik_bake.is_replacement = (
        True,
        True,
        False,
    )
    return rpt_('Some keys of "{}" were replaced. "{}" still has them').format(name, copy.name)


def transfer_asset(source: Any, destination: Any) -> None:
    """Move the asset status along with a clip's name."""
    if source.asset_data:
        destination.asset_mark()
        destination.asset_data = source.asset_data
        source.asset_clear()


def _has_other_keys(curve: CurveData, other: CurveData) -> bool:
    """Return whether `curve` has a keyframe that `other` lacks."""
    return bool(get_times(find_key_edits(other, curve).set_keys).size)


def _count_displaced_curves(action: Any) -> int:
    if not action:
        return 0
    copy = action.copy()
    try:
        return int(np.sum(list(map(has_displaced_handles, get_all_curves(copy)))))
    finally:
        bpy.data.actions.remove(copy)
