"""The settings that character controls change on the rig's own bones, and their former values."""

import json
from typing import Any

from ...data.properties import Rig
from .bones import Style, apply_style

_SHAPE_PROPERTIES = (
    "use_custom_shape_bone_size",
    "custom_shape_translation",
    "custom_shape_rotation_euler",
    "custom_shape_scale_xyz",
    "custom_shape_wire_width",
)


def store_display(rig: Rig) -> None:
    """Store how `rig` is drawn, the first time. It marks the rig as having character controls."""
    if not rig.dhik_character:
        rig.dhik_character = json.dumps([rig.show_in_front, rig.data.display_type])
        rig.data.display_type = "STICK"  # Solid bones in front would hide the character.


def restore_display(rig: Rig) -> None:
    if rig.dhik_character:
        rig.show_in_front, rig.data.display_type = json.loads(rig.dhik_character)
        rig.property_unset("dhik_character")


def lock_location(bone: Any) -> None:
    bone.dhik_original = json.dumps({"lock_location": bone.lock_location[:]})
    bone.lock_location = (True,) * 3


def style_hips(bone: Any, style: Style) -> None:
    values = {name: getattr(bone, name) for name in ("lock_location", *_SHAPE_PROPERTIES)}
    values["palette"] = bone.color.palette
    bone.dhik_original, bone.dhik_original_shape = (
        json.dumps(values, default=list),
        bone.custom_shape,
    )
    bone.lock_location = (False,) * 3
    apply_style(bone, style)


def restore_bones(rig: Rig) -> None:
    """Undo `lock_location` and `style_hips` on every bone."""
    for bone in (bone for bone in list[Any](rig.pose.bones) if bone.dhik_original):
        values = json.loads(bone.dhik_original)
        if palette := values.pop("palette", None):
            bone.color.palette, bone.custom_shape = palette, bone.dhik_original_shape
            bone.dhik_original_shape = None
        for name, value in values.items():
            setattr(bone, name, value)
        bone.property_unset("dhik_original")
