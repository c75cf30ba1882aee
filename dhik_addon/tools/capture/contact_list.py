"""`Object.dhik_contacts`: converting it from and to the core's contacts, and editing it."""

import json
import zlib
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from bpy.app.translations import pgettext_rpt as rpt_

from ....dhik_core import Contact, FootPart, Leg
from ...blender.arrays import Array
from ...blender.errors import ChainError

Row = tuple[str, str, int, int]
"""The `bone`, `part`, `frame_start` and `frame_end` of a contact."""


def read_rows(rig: Any) -> list[Row]:
    return [(item.bone, item.part, item.frame_start, item.frame_end) for item in rig.dhik_contacts]


def write_rows(rig: Any, clip: Any, rows: Sequence[Row], is_detected: bool) -> None:
    """List `rows` as the contacts of the action `clip`."""
    if list(rows) != read_rows(rig):
        rig.dhik_contacts.clear()
        for bone, part, first, last in rows:
            item = rig.dhik_contacts.add()
            item.bone, item.part = bone, part
            item.frame_start, item.frame_end = first, last
        rig.dhik_contact_index = 0
    rig.dhik_contact_clip = clip
    rig.dhik_contact_checksum = _compute_checksum(rows) if is_detected else ""


def find_edited_rows(rig: Any, clip: Any, result: Any) -> list[Row]:
    """Return the contacts that the user has edited for the action `clip`, or an empty list.

    They are in the rig's list, or else in `result`, the action that was made with them.
    """
    if rig.dhik_contact_clip in (None, clip):
        rows = read_rows(rig)
        return [] if _compute_checksum(rows) == rig.dhik_contact_checksum else rows
    return list(map(tuple, json.loads(result.dhik_capture.contacts or "[]")))


def convert_to_rows(contacts: Iterable[Contact], legs: Sequence[Leg], times: Array) -> list[Row]:
    """Return `contacts` by leg and time. Ends that are between frames are rounded outward."""
    return [
        (legs[leg_index].name, part.name, int(np.floor(times[first])), int(np.ceil(times[last])))
        for leg_index, part, first, last in sorted(contacts, key=lambda contact: contact.leg_index)
    ]


def convert_to_contacts(rows: Iterable[Row], legs: Sequence[Leg], times: Array) -> list[Contact]:
    """Return the parts of `rows` within `times`. Raise ChainError for an invalid row."""
    leg_indices = {name: index for index, leg in enumerate(legs) for name in leg.bones}
    contacts = []
    for bone, part, start, end in rows:
        if bone not in leg_indices:
            message = rpt_('A contact is on "{}", which is not a bone of a leg. Pick a foot')
            raise ChainError(message.format(bone))
        if end < start:
            message = rpt_('A contact of "{}" ends on frame {}, before its start on frame {}')
            raise ChainError(message.format(bone, end, start))
        first, stop = int(times.searchsorted(start)), int(times.searchsorted(end, "right"))
        if first < stop:
            contacts.append(Contact(leg_indices[bone], FootPart[part], first, stop - 1))
    return contacts


def add_contact(rig: Any, clip: Any, row: Row) -> None:
    """Append `row` to the contacts of the action `clip`, and select it."""
    rows = read_rows(rig) if rig.dhik_contact_clip in (None, clip) else []
    write_rows(rig, clip, [*rows, row], is_detected=False)
    rig.dhik_contact_index = len(rows)


def remove_active_contact(rig: Any) -> None:
    index = rig.dhik_contact_index
    if not 0 <= index < len(rig.dhik_contacts):
        raise ChainError(rpt_("Select a contact in the list"))
    try:
        rig.dhik_contacts.remove(index)
    except TypeError as error:
        raise ChainError(rpt_("The contact comes from the library. Remove it there")) from error
    rig.dhik_contact_index = max(min(index, len(rig.dhik_contacts) - 1), 0)


def _compute_checksum(rows: Sequence[Row]) -> str:
    return str(zlib.crc32(json.dumps(rows).encode()))
