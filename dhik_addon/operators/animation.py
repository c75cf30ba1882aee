"""Operators that fit a chain to existing clips."""

from typing import Any

from bpy.app.translations import pgettext_iface as iface_
from bpy.app.translations import pgettext_rpt as rpt_
from bpy.props import IntProperty, StringProperty
from bpy.types import Context, Depsgraph, Event

from ..blender.errors import ChainError
from ..blender.frames import MAX_FRAME
from ..data.chains import ChainInput
from ..data.pins import PinFrames, get_pins
from ..data.properties import Rig
from ..solving.validation import check_inputs
from ..tools.attachment_updates import update_all_holds, update_outdated_holds
from ..tools.carriers import follow_animation
from ..tools.chains import add_active_clips
from ..tools.control_carriers import (
    follow_fk_animation,
    get_control_carriers,
    remove_control_carriers,
)
from ..tools.controls.clips import move_clip_to_controls
from ..tools.pin_parents import find_parent
from ..tools.pins import add_pin, list_pins_by_start, remove_pins
from ..tools.selection import find_active_control, find_active_limb, find_pin_target
from .base import OperatorResult, RigOperator, require_active_chain

_DEFAULT_PIN_FRAME_COUNT = 10


class TargetOperator(RigOperator):
    """Works on the active IK control, or else on the active chain's target."""

    @classmethod
    def check_available(cls, rig: Rig) -> None:
        if not (rig.dhik_chains or find_active_control(rig)):
            raise ChainError(rpt_("Add a chain first, or select an IK control"))


def _require_pin_target(rig: Rig) -> ChainInput:
    target = find_pin_target(rig)
    if target and target.owner == rig and target.bone_name in rig.pose.bones:
        return target
    return check_inputs(require_active_chain(rig))["target"]


class DHIK_OT_target_from_animation(TargetOperator):
    """Make the target and pole follow the clip's own motion. Move the target to add an offset"""

    bl_idname = "dhik.target_from_animation"
    bl_label = "Target from Animation"

    def run_tool(self, context: Context, rig: Rig, depsgraph: Depsgraph) -> None:
        if limb := find_active_limb(rig):
            for warning in follow_fk_animation(rig, limb, depsgraph):
                self.report({"WARNING"}, warning)
        elif (chain := require_active_chain(rig)).part_uid:
            move_clip_to_controls(rig, depsgraph)
        else:
            follow_animation(chain, ("target", "pole") if chain.pole else ("target",), depsgraph)
        update_all_holds(depsgraph)


class DHIK_OT_stop_following(RigOperator):
    """Undo Target from Animation on the active IK control, and put its IK/FK switch back"""

    bl_idname = "dhik.stop_following"
    bl_label = "Stop Following"

    @classmethod
    def check_available(cls, rig: Rig) -> None:
        if not ((control := find_active_control(rig)) and get_control_carriers(control)):
            raise ChainError(rpt_("Select an IK control that follows the clip"))

    def run_tool(self, context: Context, rig: Rig, depsgraph: Depsgraph) -> None:
        if limb := find_active_limb(rig):
            remove_control_carriers(rig, limb)
        update_all_holds(depsgraph)


class DHIK_OT_pin(TargetOperator):
    """Hold the target over a range of frames: still, to plant a foot, or on a prop or a bone"""

    bl_idname = "dhik.pin"
    bl_label = "Pin Target"

    frame_start: IntProperty(
        name="Start",
        description="The pin takes the target where it is on this frame",
        options={"SKIP_SAVE"},
    )
    frame_end: IntProperty(name="End", description="The last frame held", options={"SKIP_SAVE"})
    ease: IntProperty(
        name="Ease",
        description="Frames to blend over before the start and, with no parent, after the end",
        default=3,
        min=0,
        max=MAX_FRAME,
    )
    parent: StringProperty(
        name="Parent",
        description="The object that the pin follows. With none, it stays still",
        options={"SKIP_SAVE"},
    )
    parent_bone: StringProperty(
        name="Bone",
        description="The parent armature's bone that the pin follows",
        options={"SKIP_SAVE"},
    )

    def invoke(self, context: Context, event: Event) -> OperatorResult:
        self._set_default_range(context)
        return context.window_manager.invoke_props_dialog(self, confirm_text=iface_("Pin"))

    def draw(self, context: Context) -> None:
        self.layout.use_property_split, self.layout.use_property_decorate = True, False
        draw_pin_settings(self.layout, self, ("frame_start", "frame_end", "ease"), context)

    def run_tool(self, context: Context, rig: Rig, depsgraph: Depsgraph) -> None:
        self._set_default_range(context)
        parent = find_parent(self.parent, self.parent_bone, context.scene)
        target = _require_pin_target(rig)
        update_outdated_holds(depsgraph)
        frames = PinFrames(self.frame_start, self.frame_end, self.ease)
        add_pin(rig, target, frames, parent, depsgraph)

    def synchronize_edits(self, rig: Rig) -> None:
        """Do nothing: `add_pin` synchronizes if the pin has a parent."""

    def _set_default_range(self, context: Context) -> None:
        if not self.properties.is_property_set("frame_start"):
            self.frame_start = context.scene.frame_current
        if not self.properties.is_property_set("frame_end"):
            self.frame_end = self.frame_start + _DEFAULT_PIN_FRAME_COUNT


def draw_pin_settings(layout: Any, settings: Any, names: tuple[str, ...], context: Context) -> None:
    """Draw the properties `names` and the parent of the operator or of a pin's `dhik_pin`."""
    column = layout.column(align=True)
    for name in names:
        column.prop(settings, name)
    column = layout.column(align=True)
    column.prop_search(settings, "parent", context.scene, "objects")
    if (parent := context.scene.objects.get(settings.parent)) and parent.pose:
        column.prop_search(settings, "parent_bone", parent.data, "bones")
    elif settings.parent_bone:
        column.prop(settings, "parent_bone")


class PinRemovalOperator(TargetOperator):
    @classmethod
    def check_available(cls, rig: Rig) -> None:
        if not ((target := find_pin_target(rig)) and get_pins(target)):
            super().check_available(rig)
            raise ChainError(rpt_("The target has no pins"))


class DHIK_OT_remove_pin(PinRemovalOperator):
    """Remove one pin from the active chain's target or the active IK control"""

    bl_idname = "dhik.remove_pin"
    bl_label = "Remove Pin"

    index: IntProperty(
        name="Index", description="The pin's index in the list, by start frame", min=0
    )

    def run_tool(self, context: Context, rig: Rig, depsgraph: Depsgraph) -> None:
        target = _require_pin_target(rig)
        pins = list_pins_by_start(target)
        if self.index >= len(pins):
            message = rpt_("There is no pin with the index {}. The target has {}")
            raise ChainError(message.format(self.index, len(pins)))
        remove_pins(target, [pins[self.index]], depsgraph)


class DHIK_OT_clear_pins(PinRemovalOperator):
    """Remove every pin from the active chain's target or the active IK control"""

    bl_idname = "dhik.clear_pins"
    bl_label = "Clear Pins"

    def run_tool(self, context: Context, rig: Rig, depsgraph: Depsgraph) -> None:
        target = _require_pin_target(rig)
        remove_pins(target, get_pins(target), depsgraph)


class DHIK_OT_add_clip(RigOperator):
    """Add the clip that is playing to those that the active chain is limited to"""

    bl_idname = "dhik.add_clip"
    bl_label = "Add Clip to Chain"

    def run_tool(self, context: Context, rig: Rig, depsgraph: Depsgraph) -> None:
        chain = require_active_chain(rig)
        if not add_active_clips(chain):
            chain.clips.add()  # An empty row, in which the user picks another clip.
        rig.update_tag()


class DHIK_OT_remove_clip(RigOperator):
    """Take a clip off the active chain's list. With an empty list, it applies to every clip"""

    bl_idname = "dhik.remove_clip"
    bl_label = "Remove Clip from Chain"

    index: IntProperty(name="Index", description="The clip's index in the list", min=0)

    @classmethod
    def check_available(cls, rig: Rig) -> None:
        super().check_available(rig)
        if not require_active_chain(rig).clips:
            raise ChainError(rpt_("The chain applies to every clip"))

    def run_tool(self, context: Context, rig: Rig, depsgraph: Depsgraph) -> None:
        clips = require_active_chain(rig).clips
        try:
            clips.remove(min(self.index, len(clips) - 1))
        except TypeError as error:
            message = rpt_("This clip comes from the library. Pick another in its place")
            raise ChainError(message) from error
        rig.update_tag()


CLASSES = (
    DHIK_OT_target_from_animation,
    DHIK_OT_stop_following,
    DHIK_OT_pin,
    DHIK_OT_remove_pin,
    DHIK_OT_clear_pins,
    DHIK_OT_add_clip,
    DHIK_OT_remove_clip,
)
