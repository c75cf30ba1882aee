"""The main panel: the list of chains, and the active one's main settings and status."""

from typing import Any

import bpy
from bpy.app.translations import pgettext_iface as iface_
from bpy.types import Context, UILayout, UIList

from ...dhik_core import IS_COMPILED
from ..blender.errors import ChainError
from ..blender.nla import get_active_action_users
from ..blender.objects import is_deleted
from ..data.bake_records import is_baked
from ..data.chains import get_active_chain
from ..data.clips import applies_to_clip
from ..data.properties import SHAPES, Chain, Rig
from ..solving.results import ChainStatus
from ..solving.status import get_result, get_status
from ..solving.validation import check_editable
from ..tools.controls.clips import find_fk_clip
from ..tools.selection import find_active_rig
from .base import SidebarPanel, add_labeled_row, add_settings_column, draw_paragraph
from .menus import draw_new_chains

_ICONS = {"OK": "CHECKMARK", "WARNING": "INFO", "ERROR": "ERROR", "INACTIVE": "PAUSE"}
_SOLVER_ICONS: Any = {"FABRIK": "CON_KINEMATIC", "SHAPE": "CON_SPLINEIK", "AIM": "CON_TRACKTO"}
_PICKER_LABEL_FRACTION = 0.2
"""Pickers are wider than other settings, since bone names often differ only at the end."""


class DHIK_UL_chains(UIList):
    def draw_item(  # pyright: ignore[reportIncompatibleMethodOverride]
        self,
        context: Context,
        layout: UILayout,
        _rig: Rig,
        chain: Any,
        _icon: int,
        _active: Rig,
        _index_name: str,
    ) -> None:
        result = get_result(chain, context.view_layer.depsgraph)
        level = result.level if isinstance(result, ChainStatus) else "OK"
        icon = _SOLVER_ICONS[chain.solver]
        name = layout.row()
        name.active = level != "INACTIVE"
        name.prop(chain, "name", text="", emboss=False, icon="ERROR" if level == "ERROR" else icon)
        box = "CHECKBOX_HLT" if chain.enabled else "CHECKBOX_DEHLT"
        layout.prop(chain, "enabled", text="", emboss=False, icon=box)


class DHIK_PT_chains(SidebarPanel):
    bl_label = "IK Chains"

    def draw_header_preset(self, context: Context) -> None:
        row = self.layout.row(align=True)
        row.emboss = "NORMAL"
        row.prop(context.scene, "dhik_show_overlay", text="", icon="OVERLAY")
        row.operator("dhik.open_manual", text="", icon="HELP")
        row.separator()

    def draw(self, context: Context) -> None:
        layout, rig = self.layout, find_active_rig(context)
        if not IS_COMPILED:
            message = iface_(
                "Slow mode: the solver is not compiled for this computer. "
                "Run 'python scripts/build.py' in dhik's source, and install the zip that it makes"
            )
            draw_paragraph(layout.box(), message, "TIME")
        if not rig:
            draw_paragraph(layout, iface_("Select an armature, or add the demo and press play"))
            layout.operator("dhik.add_demo", text="Add Demo", icon="OUTLINER_OB_ARMATURE")
            return
        _draw_rig(layout, rig)
        if not (chain := get_active_chain(rig)):
            draw_paragraph(
                layout,
                iface_("In Pose Mode, select the bones of a tail or a limb, or just its tip"),
            )
            draw_new_chains(layout.column())
            return
        _draw_list(layout, rig)
        settings = add_settings_column(layout, rig)
        settings.active = chain.enabled
        for draw_group in (_draw_ends, _draw_inputs, _draw_solver):
            draw_group(settings, chain)
            settings.separator()
        settings.prop(chain, "influence")
        settings.prop(chain, "use_live")
        _draw_result(layout, chain, context)


def _draw_rig(layout: UILayout, rig: Rig) -> None:
    """Draw the rig's name, since the active object may be one of its empties."""
    layout.label(text=rig.name, icon="OUTLINER_OB_ARMATURE", translate=False)
    try:
        check_editable(rig)
    except ChainError as error:
        draw_paragraph(layout, str(error), "LINKED")


def _draw_list(layout: UILayout, rig: Rig) -> None:
    can_sort = len(rig.dhik_chains) > 1
    row = layout.row()
    row.template_list(
        "DHIK_UL_chains",
        "",
        rig,
        "dhik_chains",
        rig,
        "dhik_active_index",
        rows=4 if can_sort else 2,
    )
    buttons = row.column(align=True)
    buttons.menu("DHIK_MT_add", text="", icon="ADD")
    buttons.operator("dhik.remove_chain", text="", icon="REMOVE")
    if can_sort:
        buttons.separator()
        buttons.operator("dhik.move_chain", text="", icon="TRIA_UP").direction = "UP"
        buttons.operator("dhik.move_chain", text="", icon="TRIA_DOWN").direction = "DOWN"


def _draw_ends(layout: UILayout, chain: Chain) -> None:
    _draw_bone(
        _add_picker_row(layout, iface_("Root")), chain, "root_bone", chain.rig, is_required=True
    )
    _draw_bone(
        _add_picker_row(layout, iface_("Tip")), chain, "tip_bone", chain.rig, is_required=True
    )
    _add_picker_row(layout, "").prop(chain, "use_tail")


def _draw_inputs(layout: UILayout, chain: Chain) -> None:
    for name, label in (("target", iface_("Target")), ("pole", iface_("Pole"))):
        owner, row = getattr(chain, name), _add_picker_row(layout, label)
        row.alert = name == "target" and not owner
        row.prop(chain, name, text="")
        if name == "pole" and (not owner or is_deleted(owner)):
            row.operator("dhik.add_pole", text="", icon="ADD")
        elif owner and owner.type == "ARMATURE":
            _draw_bone(
                _add_picker_row(layout, iface_("Bone")),
                chain,
                f"{name}_bone",
                owner,
                is_required=False,
            )
        elif owner:
            row.operator("dhik.select_input", text="", icon="RESTRICT_SELECT_OFF").name = name


def _add_picker_row(layout: UILayout, label: str) -> UILayout:
    return add_labeled_row(layout, label, _PICKER_LABEL_FRACTION)


def _draw_bone(row: UILayout, chain: Chain, name: str, owner: Any, is_required: bool) -> None:
    bone = getattr(chain, name)
    row.alert = bool(bone or is_required) and bone not in owner.data.bones
    row.prop_search(chain, name, owner.data, "bones", text="", icon="BONE_DATA")


def _draw_solver(layout: UILayout, chain: Chain) -> None:
    _add_picker_row(layout, iface_("Solver")).prop(chain, "solver", expand=True)
    if chain.solver == "AIM":
        layout.prop(chain, "aim_axis")
    elif chain.solver == "SHAPE":
        for name in ("shape", *SHAPES[chain.shape].settings, "shape_strength", "ease"):
            layout.prop(chain, name)


def _draw_result(layout: UILayout, chain: Chain, context: Context) -> None:
    row = layout.row(align=True)
    row.scale_y = 1.2
    row.operator("dhik.solve")
    row.operator("dhik.reset_pose")
    if bpy.app.is_job_running("RENDER"):
        return  # numpy would release the GIL to the render in mid-draw: see `render_guard`.
    status, box = get_status(chain, context.view_layer.depsgraph), layout.box()
    draw_paragraph(box, status.translated_text, _ICONS[status.level])
    if status.level != "INACTIVE":
        return
    clips = [user.action for user in get_active_action_users(chain.rig)]
    if is_baked(chain):
        box.operator("dhik.unbake", icon="LOOP_BACK")
    elif chain.part_uid and find_fk_clip(chain.rig):
        box.operator("dhik.move_clip_to_controls", icon="ANIM")
    elif clips and not any(applies_to_clip(chain, clip) for clip in clips):
        box.operator("dhik.add_clip", text="Use in This Clip", icon="ADD")


CLASSES = (DHIK_UL_chains, DHIK_PT_chains)
