"""Operators that work on the current frame."""

from typing import Any

from bpy.app.translations import pgettext_rpt as rpt_
from bpy.props import EnumProperty, IntProperty, StringProperty
from bpy.types import Context, Depsgraph

from ..blender.errors import ChainError
from ..data.properties import Rig
from ..data.twist_bones import toggle_twist_bone
from ..solving.status import get_status
from ..tools.hinges import make_hinge
from ..tools.solve import reset_pose, solve_rig
from ..tools.switching import keep_as_fk, keep_rotation_offset, snap_to_fk, switch_chain
from .base import RigOperator, require_active_chain


class DHIK_OT_solve(RigOperator):
    """Solve every enabled chain of the armature on this frame"""

    bl_idname = "dhik.solve"
    bl_label = "Solve"

    def run_tool(self, context: Context, rig: Rig, depsgraph: Depsgraph) -> None:
        if not (chains := [chain for chain in rig.dhik_chains if chain.enabled]):
            raise ChainError(rpt_("Every chain is disabled. Enable one"))
        solve_rig(rig, depsgraph)
        reports: list[tuple[Any, str]] = []
        for chain in chains:
            status = get_status(chain, depsgraph)
            level = status.level if status.level in ("ERROR", "WARNING") else "INFO"
            reports.append((level, f'"{chain.name}": {status.translated_text}'))
        if all(level == "ERROR" for level, _ in reports):
            raise ChainError("\n".join(text for _, text in reports))
        for level, text in reports:
            self.report({level}, text)

    def synchronize_edits(self, rig: Rig) -> None:
        """Do nothing: no plan depends on rotation channels."""


class DHIK_OT_reset_pose(RigOperator):
    """Give every chain's bones their FK pose back, and turn Live off so that it stays"""

    bl_idname = "dhik.reset_pose"
    bl_label = "Reset Pose"

    def run_tool(self, context: Context, rig: Rig, depsgraph: Depsgraph) -> None:
        if any(chain.enabled and chain.use_live for chain in rig.dhik_chains):
            self.report({"INFO"}, rpt_("Live is now off, so that the FK pose stays"))
        reset_pose(rig)


class DHIK_OT_snap_to_fk(RigOperator):
    """Move the active chain's target and pole to its FK pose, to switch to IK without a pop"""

    bl_idname = "dhik.snap_to_fk"
    bl_label = "Snap Target to FK"

    def run_tool(self, context: Context, rig: Rig, depsgraph: Depsgraph) -> None:
        use_auto_key = context.tool_settings.use_keyframe_insert_auto
        snap_to_fk(require_active_chain(rig), depsgraph, use_auto_key)


class DHIK_OT_keep_as_fk(RigOperator):
    """Make the active chain's solved pose its FK pose, to switch to FK without a pop"""

    bl_idname = "dhik.keep_as_fk"
    bl_label = "Keep Pose as FK"

    def run_tool(self, context: Context, rig: Rig, depsgraph: Depsgraph) -> None:
        use_auto_key = context.tool_settings.use_keyframe_insert_auto
        if warning := keep_as_fk(require_active_chain(rig), depsgraph, use_auto_key):
            self.report({"WARNING"}, warning)


class DHIK_OT_switch_chain(RigOperator):
    """Switch a chain to FK or to IK, and keep its pose"""

    bl_idname = "dhik.switch_chain"
    bl_label = "Switch FK/IK"

    mode: EnumProperty(
        name="Mode",
        description="What poses the chain from now on",
        items=(
            ("FK", "FK", "Make the solved pose the FK pose, and set Influence to 0"),
            ("IK", "IK", "Move the target and the pole to the FK pose, and set Influence to 1"),
        ),
    )
    index: IntProperty(
        name="Index",
        description="The chain's index in the list. With -1, the active chain",
        default=-1,
        min=-1,
        options={"SKIP_SAVE", "HIDDEN"},
    )

    def run_tool(self, context: Context, rig: Rig, depsgraph: Depsgraph) -> None:
        if self.index >= len(rig.dhik_chains):
            message = rpt_("There is no chain with the index {}").format(self.index)
            raise ChainError(message)
        chain = require_active_chain(rig) if self.index < 0 else rig.dhik_chains[self.index]
        use_auto_key = context.tool_settings.use_keyframe_insert_auto
        if warning := switch_chain(chain, self.mode == "IK", depsgraph, use_auto_key):
            self.report({"WARNING"}, warning)


class DHIK_OT_keep_rotation_offset(RigOperator):
    """Let the active chain's tip bone turn with the target, from the orientation that it has now"""

    bl_idname = "dhik.keep_rotation_offset"
    bl_label = "Keep Rotation Offset"

    def run_tool(self, context: Context, rig: Rig, depsgraph: Depsgraph) -> None:
        keep_rotation_offset(require_active_chain(rig), depsgraph)


class DHIK_OT_make_hinge(RigOperator):
    """Limit the active bone, a knee or an elbow, to bending the way that it is bent now"""

    bl_idname = "dhik.make_hinge"
    bl_label = "Make Hinge"

    @classmethod
    def check_available(cls, rig: Rig) -> None:
        if not rig.data.bones.active:
            raise ChainError(rpt_("Select the knee's or elbow's bone in Pose Mode"))

    def run_tool(self, context: Context, rig: Rig, depsgraph: Depsgraph) -> None:
        bone = rig.pose.bones[rig.data.bones.active.name]
        self.report({"INFO"}, make_hinge(rig, bone, depsgraph))


class DHIK_OT_toggle_twist_bone(RigOperator):
    """Make a bone of the active chain only twist, or let it bend again"""

    bl_idname = "dhik.toggle_twist_bone"
    bl_label = "Toggle Twist Bone"

    bone: StringProperty(
        name="Bone",
        description="A bone between the root and the tip. With none, the active bone",
        options={"SKIP_SAVE", "HIDDEN"},
    )

    def run_tool(self, context: Context, rig: Rig, depsgraph: Depsgraph) -> None:
        active_bone = rig.data.bones.active
        bone_name = self.bone or (active_bone.name if active_bone else "")
        toggle_twist_bone(require_active_chain(rig), bone_name)


CLASSES = (
    DHIK_OT_solve,
    DHIK_OT_reset_pose,
    DHIK_OT_snap_to_fk,
    DHIK_OT_keep_as_fk,
    DHIK_OT_switch_chain,
    DHIK_OT_keep_rotation_offset,
    DHIK_OT_make_hinge,
    DHIK_OT_toggle_twist_bone,
)
