"""What a .blend stores for retargeting: the source's name and the bone map."""

from contextlib import ExitStack
from typing import Any

import bpy
from bpy import props
from bpy.types import Object, PropertyGroup

_OVERRIDABLE: Any = {"override": {"LIBRARY_OVERRIDABLE"}, "options": set()}
_INSERTABLE: Any = {"LIBRARY_OVERRIDABLE", "USE_INSERTION"}
_HIDDEN: Any = {**_OVERRIDABLE, "options": {"HIDDEN"}}


class BoneMapEntry(PropertyGroup):
    """One item of `Object.dhik_bone_map`. Its `name` is that of the rig's own bone."""

    source_bone: props.StringProperty(
        name="Source Bone",
        description="The source's bone that this one follows. With none, it follows its neighbors",
        **_OVERRIDABLE,
    )
    automatic_bone: props.StringProperty(**_HIDDEN)


def read_bone_map(rig: Any) -> dict[str, str]:
    """Return the source bone's name by the name of each bone of `rig` that has one."""
    return {entry.name: entry.source_bone for entry in rig.dhik_bone_map if entry.source_bone}


def is_map_edited(rig: Any) -> bool:
    return any(entry.source_bone != entry.automatic_bone for entry in rig.dhik_bone_map)


def write_bone_map(rig: Any, bone_map: dict[str, str], is_automatic: bool) -> None:
    """Store `bone_map`, and after it an empty entry for each other bone that deforms."""
    entries, bones = rig.dhik_bone_map, rig.data.bones
    names = [bone.name for bone in bones if bone.name in bone_map]
    names += (bone.name for bone in bones if bone.use_deform and bone.name not in bone_map)
    entries.clear()  # An override keeps the entries of its library.
    for entry in entries:
        entry.source_bone = entry.automatic_bone = ""
    for name in names:
        entry = entries.get(name) or entries.add()
        entry.name, entry.source_bone = name, bone_map.get(name, "")
        entry.automatic_bone = entry.source_bone if is_automatic else ""


def _list_other_armatures(rig: Any, _context: Any, _text: str) -> list[str]:
    return [other.name for other in bpy.data.objects if other.type == "ARMATURE" and other != rig]


def register(cleanup: ExitStack) -> None:
    bpy.utils.register_class(BoneMapEntry)
    cleanup.callback(bpy.utils.unregister_class, BoneMapEntry)
    definitions = {
        "dhik_source": props.StringProperty(
            name="Source",
            description="The armature whose clip goes on this rig",
            search=_list_other_armatures,
            **_OVERRIDABLE,
        ),
        "dhik_retarget_lock_feet": props.BoolProperty(
            name="Lock Feet",
            description="The panel's buttons hold each foot while the source's is planted",
            default=True,
            **_OVERRIDABLE,
        ),
        "dhik_bone_map": props.CollectionProperty(
            type=BoneMapEntry,
            name="dhik Bone Map",
            description="The source's bone for each bone of this rig",
            override=_INSERTABLE,
        ),
        "dhik_bone_map_index": props.IntProperty(name="Active Bone", **_HIDDEN),
    }
    for name, definition in definitions.items():
        setattr(Object, name, definition)
        cleanup.callback(delattr, Object, name)
