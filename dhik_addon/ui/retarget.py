"""The panels for retargeting: the source, and the bone map with its presets."""

from typing import Any

import bpy
from bpy.app.translations import pgettext_iface as iface_
from bpy.types import Context, Menu, UIList

from ..data.bone_map import is_map_edited
from ..tools.capture.results import find_active_result
from ..tools.retarget.presets import PRESET_SUFFIX, get_preset_directory
from ..tools.selection import find_active_rig
from .base import SidebarPanel, draw_hint


class DHIK_UL_bone_map(UIList):
    def draw_item(  # pyright: ignore[reportIncompatibleMethodOverride]
        self, _context: Any, layout: Any, rig: Any, entry: Any, _icon: Any, _data: Any, _name: Any
    ) -> None:
        row = layout.split(factor=0.45)
        row.label(text=entry.name, translate=False)
        if source := _find_source_armature(rig):
            row.alert = bool(entry.source_bone) and entry.source_bone not in source.bones
            row.prop_search(entry, "source_bone", source, "bones", text="", icon="BONE_DATA")
        else:
            row.prop(entry, "source_bone", text="")


class DHIK_MT_bone_map_presets(Menu):
    """Load or save the bone map"""

    bl_label = "Presets"

    def draw(self, context: Any) -> None:
        layout: Any = self.layout
        layout.operator_context = "INVOKE_DEFAULT"
        for path in sorted(get_preset_directory().glob(f"*{PRESET_SUFFIX}")):
            operator = layout.operator("dhik.load_bone_map", text=path.stem, translate=False)
            operator.filepath = str(path)
        layout.separator()
        layout.operator("dhik.load_bone_map", icon="FILEBROWSER")
        layout.operator("dhik.save_bone_map", icon="FILE_TICK")


class DHIK_MT_retarget(Menu):
    """Put the clips of another armature on this rig"""

    bl_label = "Retarget"

    def draw(self, context: Any) -> None:
        layout: Any = self.layout
        layout.operator_context = "INVOKE_DEFAULT"
        _draw_buttons(layout, should_lock_feet=True)
        layout.separator()
        for name in ("map_bones", "load_bone_map", "save_bone_map"):
            layout.operator(f"dhik.{name}")


class DHIK_PT_retarget(SidebarPanel):
    bl_label = "Retarget"
    bl_options = {"DEFAULT_CLOSED"}  # noqa: RUF012

    @classmethod
    def poll(cls, context: Context) -> bool:
        return bool(find_active_rig(context))

    def draw(self, context: Context) -> None:
        rig: Any = find_active_rig(context)
        layout = self.layout
        layout.prop(rig, "dhik_source", icon="ARMATURE_DATA")
        layout.prop(rig, "dhik_retarget_lock_feet")
        _draw_buttons(layout.column(align=True), rig.dhik_retarget_lock_feet)
        if find_active_result(rig):
            layout.operator("dhik.revert_clip", icon="LOOP_BACK")


class DHIK_PT_bone_map(SidebarPanel):
    bl_label = "Bone Map"
    bl_parent_id = "DHIK_PT_retarget"

    def draw(self, context: Context) -> None:
        rig: Any = find_active_rig(context)
        layout = self.layout
        row = layout.row()
        row.operator("dhik.map_bones", icon="FILE_REFRESH")
        row.menu("DHIK_MT_bone_map_presets")
        if rig.dhik_bone_map:
            layout.template_list(
                "DHIK_UL_bone_map", "", rig, "dhik_bone_map", rig, "dhik_bone_map_index", rows=8
            )
        if not is_map_edited(rig):
            draw_hint(layout, iface_("Retarget maps the bones by itself, until you edit the map"))


def _find_source_armature(rig: Any) -> Any:
    source = bpy.data.objects.get(rig.dhik_source)
    return source.data if source and source.type == "ARMATURE" else None


def _draw_buttons(layout: Any, should_lock_feet: bool) -> None:
    layout.operator("dhik.retarget", icon="ARMATURE_DATA").lock_feet = should_lock_feet
    operator = layout.operator("dhik.retarget", text="Retarget All Clips", icon="DOCUMENTS")
    operator.lock_feet, operator.all_clips = should_lock_feet, True


CLASSES = (
    DHIK_UL_bone_map,
    DHIK_MT_bone_map_presets,
    DHIK_MT_retarget,
    DHIK_PT_retarget,
    DHIK_PT_bone_map,
)
