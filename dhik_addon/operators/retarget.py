"""Operators that retarget clips, and that make, save and load the bone map."""

from pathlib import Path
from typing import Any

import bpy
from bpy.app.translations import pgettext_rpt as rpt_
from bpy.props import BoolProperty, StringProperty
from bpy.types import Context, Depsgraph, Event

from ..blender.errors import ChainError
from ..data.bone_map import read_bone_map
from ..data.properties import Rig
from ..solving.progress import ProgressGenerator
from ..tools.retarget.presets import PRESET_SUFFIX, get_preset_directory, load_preset, save_preset
from ..tools.retarget.run import RetargetOptions, RetargetReport, retarget_clips
from ..tools.retarget.skeletons import find_source, map_rigs
from .base import OperatorResult, RigOperator
from .modal import ModalOperator

_NOT_REMEMBERED: Any = {"SKIP_SAVE"}


class RetargetOperator(RigOperator):
    @classmethod
    def check_available(cls, rig: Rig) -> None:
        if not rig.data.bones:
            raise ChainError(rpt_("The armature has no bones"))


class SourceOperator(RetargetOperator):
    source: StringProperty(
        name="Source",
        description="The name of the armature that has the clip. By default, the rig's Source",
        options=_NOT_REMEMBERED,
    )


class DHIK_OT_retarget(SourceOperator, ModalOperator):
    """Put the clip of another armature on this rig, as a new action"""

    bl_idname = "dhik.retarget"
    bl_label = "Retarget"

    lock_feet: BoolProperty(
        name="Lock Feet",
        description="Hold each foot while the source's is planted",
        default=True,
        options=_NOT_REMEMBERED,
    )
    all_clips: BoolProperty(
        name="All Clips",
        description="Make an action for each of the source's clips, not only the one that plays",
        options=_NOT_REMEMBERED,
    )

    def start_steps(self, rig: Rig, depsgraph: Depsgraph) -> ProgressGenerator[RetargetReport]:
        source = find_source(rig, self.source)
        options = RetargetOptions(self.lock_feet, self.all_clips)
        return (yield from retarget_clips(rig, source, options, depsgraph))

    def report_result(self, rig: Rig, result: RetargetReport) -> None:
        for name in result.action_names:
            self.report({"INFO"}, rpt_('Retargeted to "{}"').format(name))
        for note in result.notes:
            self.report({"WARNING"}, note)


class DHIK_OT_map_bones(SourceOperator):
    """Pair this rig's bones with the source's by anatomy. This replaces an edited map"""

    bl_idname = "dhik.map_bones"
    bl_label = "Map Bones"

    def run_tool(self, context: Context, rig: Rig, depsgraph: Depsgraph) -> None:
        bone_count = map_rigs(rig, find_source(rig, self.source))
        self.report({"INFO"}, rpt_("{} bones were mapped").format(bone_count))


class PresetOperator(RetargetOperator):
    filepath: StringProperty(
        name="File Path",
        description="A .json file",
        subtype="FILE_PATH",
        options=_NOT_REMEMBERED,
    )
    filter_glob: StringProperty(default=f"*{PRESET_SUFFIX}", options={"HIDDEN"})

    def invoke(self, context: Context, event: Event) -> OperatorResult:
        if self.filepath:
            return self.execute(context)
        self.filepath = str(get_preset_directory(create=True) / f"bone_map{PRESET_SUFFIX}")
        context.window_manager.fileselect_add(self)
        return {"RUNNING_MODAL"}

    def get_path(self) -> Path:
        if not self.filepath:
            raise ChainError(rpt_("Pick a file"))
        return Path(bpy.path.abspath(bpy.path.ensure_ext(self.filepath, PRESET_SUFFIX)))


class DHIK_OT_save_bone_map(PresetOperator):
    """Save the bone map as a preset, for other clips of the same two skeletons"""

    bl_idname = "dhik.save_bone_map"
    bl_label = "Save Bone Map"
    bl_options = set()  # noqa: RUF012

    check_existing: BoolProperty(default=True, options={"HIDDEN"})

    @classmethod
    def check_available(cls, rig: Rig) -> None:
        if not read_bone_map(rig):
            raise ChainError(rpt_("Map the bones first"))

    def run_tool(self, context: Context, rig: Rig, depsgraph: Depsgraph) -> None:
        save_preset(rig, self.get_path())


class DHIK_OT_load_bone_map(PresetOperator):
    """Replace the bone map by a preset"""

    bl_idname = "dhik.load_bone_map"
    bl_label = "Load Bone Map"

    def run_tool(self, context: Context, rig: Rig, depsgraph: Depsgraph) -> None:
        load_preset(rig, self.get_path())


CLASSES = (DHIK_OT_retarget, DHIK_OT_map_bones, DHIK_OT_save_bone_map, DHIK_OT_load_bone_map)
