"""Operators on a whole character's controls."""

from bpy.app.translations import pgettext_rpt as rpt_
from bpy.props import IntProperty
from bpy.types import Context, Depsgraph

from ..blender.errors import ChainError
from ..data.character import list_character_chains
from ..data.properties import Rig
from ..tools.controls.character import add_character_controls
from ..tools.controls.clips import find_fk_clip, move_clip_to_controls, start_new_clip
from ..tools.controls.parts import add_selected_part
from ..tools.controls.removal import remove_character_controls
from .base import RigOperator


class CharacterOperator(RigOperator):
    @classmethod
    def check_available(cls, rig: Rig) -> None:
        if not list_character_chains(rig):
            raise ChainError(rpt_("Add character controls first"))


class DHIK_OT_add_character_controls(RigOperator):
    """Add control bones for the hands, feet, poles, chest, head and tail, or update them"""

    bl_idname = "dhik.add_character_controls"
    bl_label = "Add Character Controls"

    @classmethod
    def check_available(cls, rig: Rig) -> None:
        if not rig.data.bones:
            raise ChainError(rpt_("The armature has no bones"))

    def run_tool(self, context: Context, rig: Rig, depsgraph: Depsgraph) -> None:
        for note in add_character_controls(rig, depsgraph):
            self.report({"WARNING"}, rpt_("{}. Check the body's parts").format(note))
        if clip := find_fk_clip(rig):
            message = rpt_('"{}" plays as before. Move it to the controls, or start a new clip')
            self.report({"INFO"}, message.format(clip.action.name))


class DHIK_OT_remove_character_controls(RigOperator):
    """Restore the rig. Clips that use the controls get their motion as keys on its own bones"""

    bl_idname = "dhik.remove_character_controls"
    bl_label = "Remove Character Controls"

    @classmethod
    def check_available(cls, rig: Rig) -> None:
        if not (rig.dhik_character or rig.dhik_parts):
            raise ChainError(rpt_("The rig has no character controls"))

    def run_tool(self, context: Context, rig: Rig, depsgraph: Depsgraph) -> None:
        for note in remove_character_controls(rig, depsgraph):
            self.report({"INFO"}, note)


class DHIK_OT_move_clip_to_controls(CharacterOperator):
    """Key the controls so that they reproduce the clip that plays, to edit it with them"""

    bl_idname = "dhik.move_clip_to_controls"
    bl_label = "Move Clip to Controls"

    def run_tool(self, context: Context, rig: Rig, depsgraph: Depsgraph) -> None:
        move_clip_to_controls(rig, depsgraph)


class DHIK_OT_new_clip(CharacterOperator):
    """Start an empty action to animate with the controls. The present one is kept"""

    bl_idname = "dhik.new_clip"
    bl_label = "New Clip"

    def run_tool(self, context: Context, rig: Rig, depsgraph: Depsgraph) -> None:
        start_new_clip(rig, depsgraph)


class DHIK_OT_add_part(RigOperator):
    """Add the selected bones to the list of the body's parts"""

    bl_idname = "dhik.add_part"
    bl_label = "Add Body Part"

    @classmethod
    def check_available(cls, rig: Rig) -> None:
        if not rig.data.bones:
            raise ChainError(rpt_("The armature has no bones"))

    def run_tool(self, context: Context, rig: Rig, depsgraph: Depsgraph) -> None:
        add_selected_part(rig)


class DHIK_OT_remove_part(RigOperator):
    """Take a part off the list. Updating the controls then removes its own"""

    bl_idname = "dhik.remove_part"
    bl_label = "Remove Body Part"

    index: IntProperty(name="Index", description="The part's index in the list", min=0)

    @classmethod
    def check_available(cls, rig: Rig) -> None:
        if not rig.dhik_parts:
            raise ChainError(rpt_("The rig has no list of parts"))

    def run_tool(self, context: Context, rig: Rig, depsgraph: Depsgraph) -> None:
        if self.index >= len(rig.dhik_parts):
            raise ChainError(rpt_("There is no part with the index {}").format(self.index))
        try:
            rig.dhik_parts.remove(self.index)
        except TypeError as error:
            raise ChainError(rpt_("This part comes from the library. Remove it there")) from error


CLASSES = (
    DHIK_OT_add_character_controls,
    DHIK_OT_remove_character_controls,
    DHIK_OT_move_clip_to_controls,
    DHIK_OT_new_clip,
    DHIK_OT_add_part,
    DHIK_OT_remove_part,
)
