"""Operators that lock feet, edit contacts, and go back from a capture tool's result."""

from typing import Any

from bpy.app.translations import pgettext_rpt as rpt_
from bpy.props import BoolProperty, EnumProperty, StringProperty
from bpy.types import Context, Depsgraph

from ..blender.errors import ChainError
from ..data.properties import AIM_AXES, Rig
from ..solving.progress import ProgressGenerator
from ..solving.validation import check_not_tweaking
from ..tools.capture.contact_list import remove_active_contact
from ..tools.capture.foot_locking import (
    LockOptions,
    LockReport,
    add_contact_at_frame,
    lock_active_clip,
)
from ..tools.capture.results import find_active_result, revert_result
from .base import RigOperator
from .modal import ModalOperator

_UP_AXES = (
    ("AUTO", "Automatic", "Take it from the legs"),
    *(
        (name, name.replace("NEG_", "-"), "This world axis points away from the ground")
        for name in AIM_AXES
    ),
)


class DHIK_OT_lock_feet(ModalOperator):
    """Stop the feet sliding, in a copy of the clip that plays. The clip itself is kept"""

    bl_idname = "dhik.lock_feet"
    bl_label = "Lock Feet"
    bl_options = {"REGISTER", "UNDO"}  # noqa: RUF012

    ground: StringProperty(
        name="Ground",
        description="A mesh object for the feet to land on. With none, they keep the clip's floor",
        options={"SKIP_SAVE"},
    )
    detect: BoolProperty(
        name="Detect Again",
        description="Find the contacts again, and discard your edits to the list",
        options={"SKIP_SAVE"},
    )
    floor: EnumProperty(
        name="Floor",
        description="What to do with contacts at different heights",
        items=(
            ("AUTO", "Automatic", "Level the floor if it has several heights in one position"),
            ("LEVEL", "Level", "Put all contacts at one height, to remove drift"),
            ("STEPS", "Keep Steps", "Keep the heights of stairs and boxes"),
        ),
        options={"SKIP_SAVE"},
    )
    up_axis: EnumProperty(
        name="Up",
        description="The direction against gravity",
        items=_UP_AXES,
        options={"SKIP_SAVE"},
    )

    @classmethod
    def check_available(cls, rig: Rig) -> None:
        check_not_tweaking(rig)

    def start_steps(self, rig: Rig, depsgraph: Depsgraph) -> ProgressGenerator[LockReport]:
        is_floor_level = None if self.floor == "AUTO" else self.floor == "LEVEL"
        options = LockOptions(self.ground, self.detect, is_floor_level, AIM_AXES.get(self.up_axis))
        return lock_active_clip(rig, options, depsgraph)

    def report_result(self, rig: Rig, result: LockReport) -> None:
        self.report({"INFO"}, result.summary)
        for note in result.notes:
            self.report({"WARNING"}, note)


class DHIK_OT_revert_clip(RigOperator):
    """Go back to the clip that played before Lock Feet or Retarget"""

    bl_idname = "dhik.revert_clip"
    bl_label = "Back to Source"

    @classmethod
    def check_available(cls, rig: Rig) -> None:
        if not find_active_result(rig):
            raise ChainError(rpt_("The clip that is playing is not from Lock Feet or Retarget"))
        check_not_tweaking(rig)

    def run_tool(self, context: Context, rig: Rig, depsgraph: Depsgraph) -> None:
        result: Any = find_active_result(rig)
        for note in revert_result(rig, result):
            self.report({"WARNING"}, note)


class DHIK_OT_add_contact(RigOperator):
    """Add a contact from the current frame, on the leg of the active bone or contact"""

    bl_idname = "dhik.add_contact"
    bl_label = "Add Contact"

    @classmethod
    def check_available(cls, rig: Rig) -> None:
        pass

    def run_tool(self, context: Context, rig: Rig, depsgraph: Depsgraph) -> None:
        add_contact_at_frame(rig, context.scene)


class DHIK_OT_remove_contact(RigOperator):
    """Remove the selected contact"""

    bl_idname = "dhik.remove_contact"
    bl_label = "Remove Contact"

    @classmethod
    def check_available(cls, rig: Any) -> None:
        if not rig.dhik_contacts:
            raise ChainError(rpt_("There are no contacts"))

    def run_tool(self, context: Context, rig: Rig, depsgraph: Depsgraph) -> None:
        remove_active_contact(rig)


CLASSES = (DHIK_OT_lock_feet, DHIK_OT_revert_clip, DHIK_OT_add_contact, DHIK_OT_remove_contact)
