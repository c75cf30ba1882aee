"""What a .blend stores for the capture tools: the origin of a result, and a rig's foot contacts."""

from contextlib import ExitStack
from typing import Any

import bpy
from bpy import props
from bpy.types import Action, Object, PropertyGroup

from ..blender.frames import MAX_FRAME
from .bake_records import ActionSlot, resolve_handle

LOCK_FEET, RETARGET = "LOCK_FEET", "RETARGET"
"""The values of `CaptureRecord.tool`."""

_OVERRIDABLE: Any = {"LIBRARY_OVERRIDABLE"}
_INSERTABLE: Any = {"LIBRARY_OVERRIDABLE", "USE_INSERTION"}
_HIDDEN: Any = {"override": _OVERRIDABLE, "options": {"HIDDEN"}}
_EDITABLE: Any = {"override": _OVERRIDABLE, "options": set()}


class CaptureRecord(PropertyGroup):
    """`Action.dhik_capture`. Its `name` is the one that dhik gave the action.

    Attributes:
        source: The clip that the tool has read, in the slot `source_handle`.
        previous: The clip that going back plays, in the slot `previous_handle`.
        checksums: JSON, the data path, index and checksum of each curve that the tool has written.
        contacts: JSON, the contacts with which the feet were locked, if the user had edited them.
    """

    tool: props.StringProperty(**_HIDDEN)
    source: props.PointerProperty(type=Action, **_HIDDEN)
    source_handle: props.IntProperty(**_HIDDEN)
    previous: props.PointerProperty(type=Action, **_HIDDEN)
    previous_handle: props.IntProperty(**_HIDDEN)
    checksums: props.StringProperty(**_HIDDEN)
    contacts: props.StringProperty(**_HIDDEN)


def _redraw_timelines(_contact: Any, context: Any) -> None:
    for area in context.screen.areas if context.screen else ():
        area.tag_redraw()


def _is_mesh(_rig: Any, candidate: Any) -> bool:
    return candidate.type == "MESH"


class FootContact(PropertyGroup):
    """One item of `Object.dhik_contacts`. Its frames are those of the action, and inclusive."""

    bone: props.StringProperty(
        name="Foot", description="A bone of the leg", update=_redraw_timelines, **_EDITABLE
    )
    part: props.EnumProperty(
        name="Part",
        description="The part of the foot that is planted",
        items=(
            ("HEEL", "Heel", "Hold the ankle. The toe is free to lift", 0),
            ("TOE", "Toe", "Hold the ball of the foot. The heel is free to lift", 1),
        ),
        default="TOE",
        update=_redraw_timelines,
        **_EDITABLE,
    )
    frame_start: props.IntProperty(
        name="Start",
        description="The first frame of the contact",
        min=-MAX_FRAME,
        max=MAX_FRAME,
        update=_redraw_timelines,
        **_EDITABLE,
    )
    frame_end: props.IntProperty(
        name="End",
        description="The last frame of the contact",
        min=-MAX_FRAME,
        max=MAX_FRAME,
        update=_redraw_timelines,
        **_EDITABLE,
    )


def get_capture_source(action: Any, tool: str) -> ActionSlot | None:
    """Return the clip from which `tool` has made `action`, or None."""
    record = action.dhik_capture
    if record.tool != tool or not record.source:
        return None
    return ActionSlot(record.source, resolve_handle(record.source, record.source_handle))


def register(cleanup: ExitStack) -> None:
    for group in (CaptureRecord, FootContact):
        bpy.utils.register_class(group)
        cleanup.callback(bpy.utils.unregister_class, group)
    definitions = {
        (Action, "dhik_capture"): props.PointerProperty(type=CaptureRecord, options={"HIDDEN"}),
        (Object, "dhik_contacts"): props.CollectionProperty(
            type=FootContact,
            name="dhik Contacts",
            description="The frames on which each heel and toe is planted",
            override=_INSERTABLE,
        ),
        (Object, "dhik_contact_index"): props.IntProperty(
            name="Active Contact",
            description="The contact that is selected in the list",
            update=_redraw_timelines,
            **_EDITABLE,
        ),
        (Object, "dhik_contact_clip"): props.PointerProperty(type=Action, **_HIDDEN),
        (Object, "dhik_contact_checksum"): props.StringProperty(**_HIDDEN),
        (Object, "dhik_ground"): props.PointerProperty(
            type=Object,
            name="Ground",
            description="A mesh for the feet to land on. With none, they keep the clip's own floor",
            poll=_is_mesh,
            **_EDITABLE,
        ),
    }
    for (owner_type, name), definition in definitions.items():
        setattr(owner_type, name, definition)
        cleanup.callback(delattr, owner_type, name)
