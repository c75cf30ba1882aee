"""Operators that bake, and go back from a bake."""

import math
from dataclasses import replace
from typing import Any

from bpy.app.translations import pgettext_iface as iface_
from bpy.app.translations import pgettext_rpt as rpt_
from bpy.props import BoolProperty, FloatProperty, IntProperty
from bpy.types import Context, Depsgraph, Event

from ..bake.controls import list_baked_controls
from ..bake.options import BakeOptions
from ..bake.ranges import estimate_range
from ..bake.run import BakeReport, bake_active_clip, bake_all_clips, revert_active_bakes
from ..blender.errors import ChainError
from ..data.bake_records import get_active_bakes
from ..data.chains import get_chain
from ..data.properties import Rig
from ..solving.progress import ProgressGenerator
from ..solving.validation import check_not_tweaking
from ..tools.attachment_updates import update_all_holds
from ..tools.selection import find_active_control, find_active_rig
from .base import OperatorResult, RigOperator
from .modal import ModalOperator


class BakeOperator(ModalOperator):
    """Started from its dialog, a bake runs modally, shows its progress and can be cancelled."""

    tolerance: FloatProperty(
        name="Tolerance",
        description="Keep as few keys as leave every joint this near to the full bake. "
        "At 0, every frame is keyed",
        subtype="DISTANCE",
        min=0.0,
        step=0.1,
        precision=4,
    )

    @classmethod
    def check_available(cls, rig: Rig) -> None:
        if not (rig.dhik_chains or find_active_control(rig) or list_baked_controls(rig)):
            raise ChainError(rpt_("Add a chain first, or select an IK control"))

    def invoke(self, context: Context, event: Event) -> OperatorResult:
        self.is_modal = True
        return context.window_manager.invoke_props_dialog(self, confirm_text=iface_("Bake"))

    def report_result(self, rig: Rig, result: list[BakeReport]) -> None:
        for report in result:
            chains = [(get_chain(rig, uid).name, text) for uid, text in report.summaries.items()]
            for name, summary in (*chains, *report.control_summaries.items()):
                names = name, report.action_name
                self.report({"INFO"}, rpt_('"{}" in "{}": {}').format(*names, summary))
            for note in report.notes:
                self.report({"WARNING"}, note)


class DHIK_OT_bake(BakeOperator):
    """Key chains and IK controls into a new action, which plays without dhik. Nothing is lost"""

    bl_idname = "dhik.bake"
    bl_label = "Bake Chains"

    use_clip_range: BoolProperty(
        name="All Motion",
        description="Bake the clip's frames, and all others on which the chains move",
        options={"SKIP_SAVE"},
    )
    frame_start: IntProperty(name="Start", description="The first frame", options={"SKIP_SAVE"})
    frame_end: IntProperty(name="End", description="The last frame", options={"SKIP_SAVE"})
    blend_in: IntProperty(
        name="Blend In",
        description="The first frames, which ease out of the clip's own pose",
        min=0,
    )
    blend_out: IntProperty(
        name="Blend Out", description="The last frames, which ease back into the clip's pose", min=0
    )
    replace: BoolProperty(
        name="Replace",
        description="Give the result the clip's name and its place in the NLA, "
        "and keep the clip as a backup that exports leave out",
    )

    def invoke(self, context: Context, event: Event) -> OperatorResult:
        if not (self._is_set("frame_start") or self._is_set("frame_end")):
            rig: Any = find_active_rig(context)
            first, last = estimate_range(rig, context.scene)
            self.frame_start, self.frame_end = math.floor(first), math.ceil(last)
            self.use_clip_range = True
        return super().invoke(context, event)

    def draw(self, context: Context) -> None:
        layout = self.layout
        layout.use_property_split, layout.use_property_decorate = True, False
        layout.prop(self, "use_clip_range")
        for names in (("frame_start", "frame_end"), ("blend_in", "blend_out")):
            column = layout.column(align=True)
            column.enabled = not self.use_clip_range
            for name in names:
                column.prop(self, name)
        layout.separator()
        layout.prop(self, "tolerance")
        layout.prop(self, "replace")

    def start_steps(self, rig: Rig, depsgraph: Depsgraph) -> ProgressGenerator[list[BakeReport]]:
        options = BakeOptions(tolerance=self.tolerance, replace=self.replace)
        if not self.use_clip_range:
            options = replace(
                options,
                first=self.frame_start if self._is_set("frame_start") else None,
                last=self.frame_end if self._is_set("frame_end") else None,
                blend_in=self.blend_in,
                blend_out=self.blend_out,
            )
        control = find_active_control(rig)
        return bake_active_clip(rig, options, depsgraph, control.bone_name if control else "")

    def _is_set(self, name: str) -> bool:
        return self.properties.is_property_set(name)


class DHIK_OT_bake_all_clips(BakeOperator):
    """Bake each chain into each clip that it applies to, replacing the clip and keeping a backup"""

    bl_idname = "dhik.bake_all_clips"
    bl_label = "Bake All Clips"

    def start_steps(self, rig: Rig, depsgraph: Depsgraph) -> ProgressGenerator[list[BakeReport]]:
        return bake_all_clips(rig, BakeOptions(tolerance=self.tolerance), depsgraph)


class DHIK_OT_unbake(RigOperator):
    """Go back from this clip's bake to its FK animation and live chains"""

    bl_idname = "dhik.unbake"
    bl_label = "Back to Live"

    @classmethod
    def check_available(cls, rig: Rig) -> None:
        if not get_active_bakes(rig):
            raise ChainError(rpt_("The clip that is playing is not a bake"))
        check_not_tweaking(rig)

    def run_tool(self, context: Context, rig: Rig, depsgraph: Depsgraph) -> None:
        for note in revert_active_bakes(rig, depsgraph):
            self.report({"WARNING"}, note)
        update_all_holds(depsgraph)


CLASSES = (DHIK_OT_bake, DHIK_OT_bake_all_clips, DHIK_OT_unbake)
