"""Operators that set chains up from an existing rig, or from nothing."""

from bpy.app.translations import pgettext_rpt as rpt_
from bpy.props import BoolProperty
from bpy.types import Context, Depsgraph, Operator

from ..blender.errors import ChainError
from ..blender.objects import format_length
from ..blender.transforms import measure_bones
from ..data.properties import Rig
from ..solving.runtime import runtime
from ..solving.synchronization import synchronize_rig
from ..tools.convert.conversion import convert_ik, find_ik_constraints, has_restored_conversion
from ..tools.demo.scene import add_demo
from ..tools.mirror.chain import mirror_chain
from ..tools.mirror.plane import MirrorPlane
from .base import OperatorResult, RigOperator, require_active_chain

_MIN_REPORTED_DISTANCE = 1e-3
"""In chain lengths."""


class DHIK_OT_add_demo(Operator):
    """Add a leg, a rope, a snake and a spring that dhik animates. Press play to see them move"""

    bl_idname = "dhik.add_demo"
    bl_label = "Add dhik Demo"
    bl_options = {"REGISTER", "UNDO"}  # noqa: RUF012

    @classmethod
    def poll(cls, context: Context) -> bool:
        cls.poll_message_set(rpt_("The scene is linked. Switch to a local one"))
        return not (context.scene.library or context.scene.override_library)

    def execute(self, context: Context) -> OperatorResult:
        with runtime.pause_handlers():
            add_demo(context)
        context.evaluated_depsgraph_get()
        self.report({"INFO"}, rpt_("Press play, or move a target"))
        return {"FINISHED"}


class DHIK_OT_mirror_chain(RigOperator):
    """Copy the active chain to the other side of the body, with its target, pole and settings"""

    bl_idname = "dhik.mirror_chain"
    bl_label = "Mirror Chain"

    use_pose: BoolProperty(
        name="FK Pose",
        description="Mirror the FK pose too, onto the other side's bones that have no keys",
        default=True,
    )

    def run_tool(self, context: Context, rig: Rig, depsgraph: Depsgraph) -> None:
        plane = MirrorPlane(require_active_chain(rig), depsgraph)
        mirrored = mirror_chain(require_active_chain(rig), plane, self.use_pose, depsgraph)
        synchronize_rig(rig)
        depsgraph.update()
        distance, sentences = plane.measure_asymmetry(depsgraph), [rpt_('Mirrored to "{0}"')]
        if distance > _MIN_REPORTED_DISTANCE * measure_bones(plane.source_bones, depsgraph):
            sentences.append(rpt_("The sides differ, so it is up to {1} off the mirror image"))
        self.report({"INFO"}, ". ".join(sentences).format(mirrored.name, format_length(distance)))


class DHIK_OT_convert_ik(RigOperator):
    """Turn the armature's IK constraints into chains. The constraints are muted, not deleted"""

    bl_idname = "dhik.convert_ik"
    bl_label = "Convert IK Constraints"

    use_pose: BoolProperty(
        name="Keep Pose",
        description="If dhik would solve a chain differently, make its current pose its FK pose, "
        "unless it has keys",
        default=True,
    )

    @classmethod
    def check_available(cls, rig: Rig) -> None:
        is_enabled = any(constraint.enabled for _, constraint in find_ik_constraints(rig))
        if not (is_enabled or has_restored_conversion(rig)):
            raise ChainError(rpt_("The armature has no IK constraint that is switched on"))

    def run_tool(self, context: Context, rig: Rig, depsgraph: Depsgraph) -> None:
        was_restored = has_restored_conversion(rig)
        conversions = convert_ik(rig, self.use_pose, depsgraph)
        converted = [conversion for conversion in conversions if not conversion.error]
        errors = [
            rpt_("{} stays. {}").format(conversion.label, conversion.error)
            for conversion in conversions
            if conversion.error
        ]
        if not converted and was_restored:
            self.report({"INFO"}, rpt_("The chains have replaced the regenerated IK constraints"))
            return
        if not converted:
            raise ChainError("\n".join([rpt_("No IK constraint can be converted"), *errors]))
        synchronize_rig(rig)
        depsgraph.update()
        for conversion in converted:
            heading = rpt_('{} is now the chain "{}"').format(
                conversion.label, conversion.chain.name
            )
            sentences, distance = (
                [heading, *conversion.notes],
                conversion.measure_displacement(depsgraph),
            )
            if distance > _MIN_REPORTED_DISTANCE * measure_bones(conversion.bones, depsgraph):
                sentences.append(
                    rpt_("Its joints moved by up to {}").format(format_length(distance))
                )
            self.report({"INFO"}, ". ".join(sentences))
        for error in errors:
            self.report({"WARNING"}, error)
        summary = rpt_("Converted {} of {} IK constraints. The Info editor lists each")
        level = "WARNING" if errors else "INFO"
        self.report({level}, summary.format(len(converted), len(conversions)))


CLASSES = (DHIK_OT_add_demo, DHIK_OT_mirror_chain, DHIK_OT_convert_ik)
