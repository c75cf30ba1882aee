"""`Object.dhik_pin`: the editable settings of a pin's empty. The group itself stores none."""

from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

import bpy
from bpy.props import IntProperty, PointerProperty, StringProperty
from bpy.types import Object, PropertyGroup

from ..blender.errors import ChainError
from ..blender.frames import MAX_FRAME, get_time_scale
from ..data.pins import PinFrames, find_pins, get_pin_frames, get_pin_parent
from ..solving.runtime import runtime
from .pin_parents import find_parent
from .pins import edit_pin

_NOT_ANIMATABLE: Any = set()


def _read_settings(empty: Object) -> dict[str, Any]:
    frames = get_pin_frames(empty, get_time_scale(bpy.context.scene))
    owner, bone_name = get_pin_parent(empty) or (None, "")
    return frames._asdict() | {"parent": owner.name if owner else "", "parent_bone": bone_name}


def _write_setting(group: Any, name: str, value: Any) -> None:
    """Edit the pin of `group`, or leave it as it is and store the reason in `group.error`."""
    empty, context = group.id_data, bpy.context
    if empty.is_evaluated or (settings := _read_settings(empty))[name] == value:
        return
    settings[name] = value
    # Like the scene's own range, one end pushes the other.
    if name in ("start", "end") and settings["end"] < settings["start"]:
        settings["start"] = settings["end"] = value
    if name == "parent":
        settings["parent_bone"] = ""
    frames = PinFrames(settings["start"], settings["end"], settings["ease"])
    depsgraph = context.evaluated_depsgraph_get()
    with runtime.pause_handlers():
        try:
            parent = find_parent(settings["parent"], settings["parent_bone"], context.scene)
            for pin in find_pins(empty):
                edit_pin(pin, frames, parent, depsgraph)
            group.error = ""
        except ChainError as error:
            group.error = str(error)
        depsgraph.update()


def _define_setting(define: Callable[..., Any], key: str, **options: Any) -> Any:
    return define(
        get=lambda group: _read_settings(group.id_data)[key],
        set=lambda group, value: _write_setting(group, key, value),
        options=_NOT_ANIMATABLE,
        **options,
    )


class PinSettings(PropertyGroup):
    frame_start: _define_setting(
        IntProperty,
        "start",
        name="Start",
        description="The pin takes the target where it is on this frame",
        min=-MAX_FRAME,
        max=MAX_FRAME,
    )
    frame_end: _define_setting(
        IntProperty,
        "end",
        name="End",
        description="The last frame held",
        min=-MAX_FRAME,
        max=MAX_FRAME,
    )
    ease: _define_setting(
        IntProperty,
        "ease",
        name="Ease",
        description="Frames to blend over before the start and, with no parent, after the end",
        min=0,
        max=MAX_FRAME,
    )
    parent: _define_setting(
        StringProperty,
        "parent",
        name="Parent",
        description="The object that the pin follows. With none, it stays still",
    )
    parent_bone: _define_setting(
        StringProperty,
        "parent_bone",
        name="Bone",
        description="The parent armature's bone that the pin follows",
    )
    error: StringProperty(name="Error", description="Why the last edit was refused, if it was")


def register(cleanup: ExitStack) -> None:
    bpy.utils.register_class(PinSettings)
    cleanup.callback(bpy.utils.unregister_class, PinSettings)
    Object.dhik_pin = PointerProperty(  # pyright: ignore[reportAttributeAccessIssue]
        type=PinSettings, name="dhik Pin", description="The settings of a pin's empty"
    )
    cleanup.callback(delattr, Object, "dhik_pin")
