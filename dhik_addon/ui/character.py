"""The panels for a whole character: its limbs' FK/IK switches, and the parts that it has."""

from typing import Any

from bpy.app.translations import pgettext_iface as iface_
from bpy.types import Context, UILayout

from ..blender.armature import is_editable
from ..data.character import list_character_chains
from ..data.properties import Rig
from ..tools.controls.clips import find_fk_clip
from ..tools.selection import find_active_rig
from .base import SidebarPanel, draw_hint, draw_paragraph

_NAME_FRACTION = 0.36


class DHIK_PT_character(SidebarPanel):
    bl_label = "Character"

    @classmethod
    def poll(cls, context: Context) -> bool:
        return bool(find_active_rig(context))

    def draw(self, context: Context) -> None:
        layout, rig = self.layout, find_active_rig(context)
        assert rig
        if not list_character_chains(rig):
            layout.operator("dhik.add_character_controls", icon="OUTLINER_OB_ARMATURE")
            return
        if clip := find_fk_clip(rig):
            box, message = layout.box(), iface_('"{}" plays without the controls')
            draw_paragraph(box, message.format(clip.action.name), "ACTION")
            box.operator("dhik.move_clip_to_controls", icon="ANIM")
            box.operator("dhik.new_clip", icon="ADD")
        column = layout.column(align=True)
        column.enabled = is_editable(rig) and not clip
        for index, chain in enumerate(rig.dhik_chains):
            if chain.part_uid:
                _draw_switch(column, chain, index)


class DHIK_PT_parts(SidebarPanel):
    bl_label = "Body Parts"
    bl_parent_id = "DHIK_PT_character"
    bl_options = {"DEFAULT_CLOSED"}  # noqa: RUF012

    def draw(self, context: Context) -> None:
        layout, rig = self.layout, find_active_rig(context)
        assert rig
        if not rig.dhik_parts:
            message = iface_(
                "If the rig is not recognized, select its hips and add them, then each limb"
            )
            draw_hint(layout, message)
        for index, part in enumerate(rig.dhik_parts):
            _draw_part(layout.column(align=True), rig, part, index)
        layout.operator("dhik.add_part", text="Add Selected Bones", icon="ADD")
        if rig.dhik_character:
            layout.operator(
                "dhik.add_character_controls", text="Update Controls", icon="FILE_REFRESH"
            )
        if rig.dhik_character or rig.dhik_parts:
            layout.operator("dhik.remove_character_controls", icon="X")


def _draw_switch(layout: UILayout, chain: Any, index: int) -> None:
    split = layout.split(factor=_NAME_FRACTION)
    split.label(text=chain.name, translate=False)
    row = split.row(align=True)
    for mode in ("FK", "", "IK"):
        if not mode:
            row.prop(chain, "influence", text="", slider=True)
            continue
        button = row.row(align=True)
        button.ui_units_x = 1.5
        operator: Any = button.operator("dhik.switch_chain", text=mode, translate=False)
        operator.mode, operator.index = mode, index


def _draw_part(layout: UILayout, rig: Rig, part: Any, index: int) -> None:
    row = layout.row(align=True)
    row.prop(part, "name", text="")
    row.prop(part, "kind", text="")
    row.operator("dhik.remove_part", text="", icon="REMOVE").index = index
    for name in ("root_bone",) if part.kind == "HIPS" else ("root_bone", "tip_bone"):
        layout.prop_search(part, name, rig.data, "bones", text="", icon="BONE_DATA")


CLASSES = (DHIK_PT_character, DHIK_PT_parts)
