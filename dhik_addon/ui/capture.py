"""The Lock Feet panel, with its list of contacts."""

from typing import Any

from bpy.app.translations import pgettext_iface as iface_
from bpy.types import Context, UIList

from ..tools.capture.foot_locking import are_contacts_current
from ..tools.capture.results import find_active_result
from ..tools.selection import find_active_rig
from .base import SidebarPanel, add_settings_column, draw_hint, draw_paragraph


class DHIK_UL_contacts(UIList):
    def draw_item(  # pyright: ignore[reportIncompatibleMethodOverride]
        self,
        context: Context,
        layout: Any,
        _rig: Any,
        item: Any,
        _icon: int,
        _active: Any,
        _index_name: str,
    ) -> None:
        split = layout.split(factor=0.55, align=True)
        part = iface_("Heel") if item.part == "HEEL" else iface_("Toe")
        split.label(text=f"{part} {item.bone}", translate=False)
        split.label(text=f"{item.frame_start} - {item.frame_end}", translate=False)


class DHIK_PT_lock_feet(SidebarPanel):
    bl_label = "Lock Feet"

    @classmethod
    def poll(cls, context: Context) -> bool:
        return bool(find_active_rig(context))

    def draw(self, context: Context) -> None:
        rig: Any = find_active_rig(context)
        layout: Any = add_settings_column(self.layout, rig)
        layout.use_property_decorate = False
        layout.prop(rig, "dhik_ground")
        ground = rig.dhik_ground.name if rig.dhik_ground else ""
        row = layout.row(align=True)
        row.operator("dhik.lock_feet", icon="MOD_DYNAMICPAINT").ground = ground
        if is_listed := rig.dhik_contacts and are_contacts_current(rig):
            again = row.operator("dhik.lock_feet", text="", icon="FILE_REFRESH")
            again.ground, again.detect = ground, True
        if result := find_active_result(rig):
            draw_paragraph(layout, iface_('Playing "{}"').format(result.action.name), "ACTION")
            layout.operator("dhik.revert_clip", icon="LOOP_BACK")
        if is_listed:
            _draw_contacts(layout, rig)
        else:
            layout.operator("dhik.add_contact", icon="ADD")


def _draw_contacts(layout: Any, rig: Any) -> None:
    row = layout.row()
    row.template_list("DHIK_UL_contacts", "", rig, "dhik_contacts", rig, "dhik_contact_index")
    buttons = row.column(align=True)
    buttons.operator("dhik.add_contact", text="", icon="ADD")
    buttons.operator("dhik.remove_contact", text="", icon="REMOVE")
    if 0 <= rig.dhik_contact_index < len(rig.dhik_contacts):
        contact = rig.dhik_contacts[rig.dhik_contact_index]
        layout.prop_search(contact, "bone", rig.data, "bones")
        layout.row().prop(contact, "part", expand=True)
        column = layout.column(align=True)
        column.prop(contact, "frame_start")
        column.prop(contact, "frame_end")
    draw_hint(layout, iface_("After an edit, press Lock Feet again"))


CLASSES = (DHIK_UL_contacts, DHIK_PT_lock_feet)
