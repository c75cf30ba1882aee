"""The sub-panels for animating: FK/IK switching, clips, following a clip, and baking."""

from typing import Any

from bpy.app.translations import pgettext_iface as iface_
from bpy.types import Context, UILayout

from ..blender.armature import is_editable
from ..data.attachments import Attachment
from ..data.bake_records import get_active_bakes
from ..data.chains import get_carrier
from ..data.properties import Chain, Rig
from ..operators.animation import draw_pin_settings
from ..tools.control_carriers import get_control_carriers
from ..tools.pins import list_pins_by_start
from ..tools.selection import find_active_control, find_active_rig, find_pin_target
from .base import ChainPanel, SidebarPanel, add_settings_column, draw_hint, draw_paragraph

_MAX_SUMMARY_LENGTH = 19


class DHIK_PT_switching(ChainPanel):
    bl_label = "FK/IK Switch"

    def draw_chain(self, layout: UILayout, chain: Chain) -> None:
        layout.operator("dhik.snap_to_fk", icon="SNAP_ON")
        layout.operator("dhik.keep_as_fk", icon="POSE_HLT")
        draw_hint(layout, iface_("Match the poses, then key Influence"))


class DHIK_PT_clips(ChainPanel):
    bl_label = "Clips"

    def get_summary(self, chain: Chain) -> str:
        if len(chain.clips) == 1 and (action := chain.clips[0].action):
            name = action.name
            is_short = len(name) <= _MAX_SUMMARY_LENGTH
            return iface_("Only {}").format(
                name if is_short else f"…{name[1 - _MAX_SUMMARY_LENGTH :]}"
            )
        return iface_("Only {}").format(len(chain.clips)) if chain.clips else iface_("All")

    def draw_chain(self, layout: UILayout, chain: Chain) -> None:
        if chain.clips:
            draw_hint(layout, iface_("The chain applies only to:"))
        else:
            draw_hint(layout, iface_("The chain applies to every clip"))
        column = layout.column(align=True)
        column.use_property_split = False
        for index, clip in enumerate(chain.clips):
            row = column.row(align=True)
            row.prop(clip, "action", text="")
            row.operator("dhik.remove_clip", text="", icon="REMOVE").index = index
        text = iface_("Add Clip") if chain.clips else iface_("Limit to This Clip")
        layout.operator("dhik.add_clip", text=text, translate=False, icon="ADD")


class TargetPanel(SidebarPanel):
    """A collapsed sub-panel about the active IK control, or else the active chain."""

    bl_parent_id = "DHIK_PT_chains"
    bl_options = {"DEFAULT_CLOSED"}  # noqa: RUF012

    @classmethod
    def poll(cls, context: Context) -> bool:
        rig = find_active_rig(context)
        return bool(rig and (rig.dhik_chains or get_active_bakes(rig) or find_active_control(rig)))

    def draw(self, context: Context) -> None:
        if rig := find_active_rig(context):
            self.draw_rig(add_settings_column(self.layout, rig), rig, context)

    def draw_rig(self, layout: UILayout, rig: Rig, context: Context) -> None:
        raise NotImplementedError


class DHIK_PT_follow(TargetPanel):
    bl_label = "Adjust Animation"

    def draw_rig(self, layout: UILayout, rig: Rig, context: Context) -> None:
        control, target = find_active_control(rig), find_pin_target(rig)
        if target and target.bone_name:
            layout.label(text=target.bone_name, icon="BONE_DATA", translate=False)
        layout.operator("dhik.target_from_animation", icon="ANIM")
        is_control_carried = control and get_control_carriers(control)
        if is_control_carried:
            layout.operator("dhik.stop_following", icon="LOOP_BACK")
        if is_control_carried or (target and get_carrier(target.owner)):
            draw_hint(
                layout, iface_("The target follows the clip. Move or key it to add an offset")
            )
        layout.separator()
        pins = list_pins_by_start(target) if target else []
        row = layout.row(align=True)
        row.operator("dhik.pin", text="Pin Target...", icon="PINNED")
        text = iface_("Clear Pins ({})").format(len(pins)) if pins else iface_("Clear Pins")
        row.operator("dhik.clear_pins", text=text, translate=False)
        for index, pin in enumerate(pins):
            _draw_pin(layout.column(), pin, index, context)


def _draw_pin(layout: Any, pin: Attachment, index: int, context: Context) -> None:
    """Draw a row with the range of `pin`, which expands to its other settings."""
    settings, layout.enabled = pin.empty.dhik_pin, is_editable(pin.empty)
    layout.use_property_decorate = False
    header, body = layout.panel(f"dhik_pin_{pin.empty.name}", default_closed=True)
    row = header.row(align=True)
    row.use_property_split, row.active = False, pin.constraint.enabled
    row.label(text="", icon="LINKED" if settings.parent else "PINNED")
    row.prop(settings, "frame_start", text="")
    row.prop(settings, "frame_end", text="")
    row.operator("dhik.remove_pin", text="", icon="X").index = index
    if body:
        draw_pin_settings(body, settings, ("ease",), context)
    if settings.error:
        draw_paragraph(layout, settings.error, "ERROR")


class DHIK_PT_bake(TargetPanel):
    bl_label = "Bake"

    def draw_header_preset(self, context: Context) -> None:
        if (rig := find_active_rig(context)) and get_active_bakes(rig):
            row = self.layout.row()
            row.active = False
            row.label(text="Baked")

    def draw_rig(self, layout: UILayout, rig: Rig, context: Context) -> None:
        for bake in get_active_bakes(rig):
            draw_paragraph(
                layout, iface_('Playing the bake "{}"').format(bake.action.name), "ACTION"
            )
        layout.operator("dhik.bake", text="Bake Chains...", icon="KEYINGSET")
        layout.operator("dhik.bake_all_clips", text="Bake All Clips...", icon="NLA")
        layout.operator("dhik.unbake", icon="LOOP_BACK")
        layout.separator()
        layout.operator("dhik.export", text="Export Baked...", icon="EXPORT")


CLASSES = (DHIK_PT_switching, DHIK_PT_clips, DHIK_PT_follow, DHIK_PT_bake)
