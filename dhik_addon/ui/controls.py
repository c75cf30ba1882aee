"""The sub-panels for fine control: tip and twist, soft reach, the floor and limits."""

from typing import Any

from bpy.app.translations import pgettext_iface as iface_
from bpy.types import Menu, PoseBone, UILayout

from ..blender.constraints import get_rotation_limit
from ..blender.errors import ChainError
from ..data.chains import get_chain_bones
from ..data.properties import Chain
from ..data.twist_bones import get_interior_bones, get_twist_bone_names
from .base import ChainPanel, add_labeled_row, draw_hint, find_shown_chain


class DHIK_MT_twist_bones(Menu):
    """The bones between the root and the tip that only twist, and do not bend"""

    bl_label = "Twist Bones"

    def draw(self, context: Any) -> None:
        layout: Any = self.layout
        chain = find_shown_chain(context)
        for name, is_twist_bone in _get_twist_switches(chain).items() if chain else ():
            icon = "CHECKBOX_HLT" if is_twist_bone else "CHECKBOX_DEHLT"
            layout.operator(
                "dhik.toggle_twist_bone", text=name, translate=False, icon=icon
            ).bone = name


class DHIK_PT_tip(ChainPanel):
    bl_label = "Tip & Twist"

    def draw_chain(self, layout: UILayout, chain: Chain) -> None:
        follows = layout.column(heading="Follow Target", align=True)
        follows.prop(chain, "use_rotation", text="Rotation")
        follows.prop(chain, "use_roll", text="Roll")
        if chain.solver == "AIM":
            layout.prop(chain, "aim_offset")
        elif chain.use_rotation:
            layout.prop(chain, "rotation_offset")
        _add_switch_row(layout).operator("dhik.keep_rotation_offset", text="Keep Offset")
        layout.prop(chain, "twist")
        if switches := _get_twist_switches(chain):
            names = [name for name, is_twist_bone in switches.items() if is_twist_bone]
            _add_switch_row(layout, iface_("Twist Bones")).menu(
                "DHIK_MT_twist_bones", text=", ".join(names) or iface_("None"), translate=False
            )


class DHIK_PT_reach(ChainPanel):
    bl_label = "Reach & Pull"

    def draw_chain(self, layout: UILayout, chain: Chain) -> None:
        layout.prop(chain, "softness")
        layout.prop(chain, "weight")
        layout.prop(chain, "pull")
        if chain.hips_bone:
            layout.prop_search(chain, "hips_bone", chain.rig.data, "bones")
            layout.prop(chain, "use_hips_location")


class DHIK_PT_floor(ChainPanel):
    bl_label = "Floor"

    def get_summary(self, chain: Chain) -> str:
        return iface_("On") if chain.floor else ""

    def draw_chain(self, layout: UILayout, chain: Chain) -> None:
        layout.prop(chain, "floor", text="Object")
        column = layout.column()
        column.active = bool(chain.floor)
        column.prop(chain, "floor_thickness")
        column.row().prop(chain, "handedness", expand=True)


class DHIK_PT_limits(ChainPanel):
    """Blender grays these settings out on a bone that has no IK constraint."""

    bl_label = "Bone Limits"

    def draw_chain(self, layout: UILayout, chain: Chain) -> None:
        active, pose = chain.rig.data.bones.active, chain.rig.pose
        if not (bone := active and pose and pose.bones.get(active.name)):
            draw_hint(layout, iface_("Select a bone in Pose Mode to see its limits"))
            return
        layout.label(text=bone.name, icon="BONE_DATA", translate=False)
        layout.operator("dhik.make_hinge", icon="DRIVER_ROTATIONAL_DIFFERENCE")
        layout.separator()
        _draw_ik_limits(layout, bone)
        if constraint := get_rotation_limit(bone):
            layout.separator(type="LINE")
            layout.label(text=constraint.name, icon="CON_ROTLIMIT", translate=False)
            for axis in "xyz":
                _draw_range(layout, constraint, axis, "use_limit", "min", "max")


def _get_twist_switches(chain: Chain) -> dict[str, bool]:
    """Return whether each interior bone of `chain` is a twist bone, by name."""
    try:
        bones = get_chain_bones(chain)
    except ChainError:
        return {}
    names = get_twist_bone_names(chain, bones)
    return {bone.name: bone.name in names for bone in get_interior_bones(bones)}


def _draw_ik_limits(layout: UILayout, bone: PoseBone) -> None:
    locks = _add_switch_row(layout, iface_("Lock"))
    for axis in "xyz":
        locks.prop(bone, f"lock_ik_{axis}", text=axis.upper())
    free = [axis for axis in "xyz" if not getattr(bone, f"lock_ik_{axis}")]
    for axis in free:
        _draw_range(layout, bone, axis, "use_ik_limit", "ik_min", "ik_max")
    column = layout.column(align=True)
    for axis in free:
        text = iface_("Stiffness {}").format(axis.upper()) if axis == free[0] else axis.upper()
        column.prop(bone, f"ik_stiffness_{axis}", text=text, translate=False, slider=True)


def _draw_range(
    layout: UILayout, owner: Any, axis: str, switch: str, minimum: str, maximum: str
) -> None:
    text = iface_("Limit {}").format(axis.upper())
    _add_switch_row(layout).prop(owner, f"{switch}_{axis}", text=text, translate=False)
    if getattr(owner, f"{switch}_{axis}"):
        column = layout.column(align=True)
        column.prop(owner, f"{minimum}_{axis}", text="Min")
        column.prop(owner, f"{maximum}_{axis}", text="Max")


def _add_switch_row(layout: UILayout, label: str = "") -> UILayout:
    """Return a row for several switches, aligned with the rows that have a keying button."""
    row = layout.row(align=True)
    switches = add_labeled_row(row, label)
    row.label(icon="BLANK1")
    return switches


CLASSES = (DHIK_MT_twist_bones, DHIK_PT_tip, DHIK_PT_reach, DHIK_PT_floor, DHIK_PT_limits)
