"""The operator that exports a rig with its chains baked."""

from pathlib import Path
from typing import Any

import bpy
from bpy.app.translations import pgettext_rpt as rpt_
from bpy.props import BoolProperty, EnumProperty, StringProperty
from bpy.types import Context, Event

from ..bake.export.character import EXPORTERS, export_character
from ..blender.errors import ChainError
from ..data.properties import Rig
from ..tools.selection import find_active_rig
from .base import OperatorResult, RigOperator, prepare_active_rig


class DHIK_OT_export(RigOperator):
    """Write the rig, its meshes and its baked clips to glTF or FBX. The open file is unchanged"""

    bl_idname = "dhik.export"
    bl_label = "Export Baked"
    bl_options = set()  # noqa: RUF012

    filepath: StringProperty(
        name="File Path", description="The .glb, .gltf or .fbx file to write", subtype="FILE_PATH"
    )
    suffix: EnumProperty(
        name="Format",
        description="The format, which the file browser puts in the file's name",
        items=(
            (".glb", "glTF Binary (.glb)", "One file with everything in it"),
            (".gltf", "glTF Separate (.gltf)", "A text file, with its data and images beside it"),
            (".fbx", "FBX (.fbx)", "One file, with a take for each clip"),
        ),
    )
    filter_glob: StringProperty(default="*.glb;*.gltf;*.fbx", options={"HIDDEN"})
    check_existing: BoolProperty(default=True, options={"HIDDEN"})

    _checked_suffix = ""

    @classmethod
    def check_available(cls, rig: Rig) -> None:
        """A rig whose chains were removed after baking can be exported too."""

    def invoke(self, context: Context, event: Event) -> OperatorResult:
        rig: Any = find_active_rig(context)
        directory = Path(self.filepath or bpy.data.filepath).parent
        self.filepath = str(directory / f"{bpy.path.clean_name(rig.name)}{self.suffix}")
        self._checked_suffix = self.suffix
        context.window_manager.fileselect_add(self)
        return {"RUNNING_MODAL"}

    def check(self, context: Context) -> bool:
        """Keep the format and the file name in step, whichever the user has changed."""
        previous = self.filepath
        stem, dot, ending = previous.rpartition(".")
        if (typed := dot + ending.lower()) not in EXPORTERS:
            stem = previous
        elif typed != self._checked_suffix:
            self.suffix = typed
        self.filepath, self._checked_suffix = stem + self.suffix, self.suffix
        return self.filepath != previous

    def execute(self, context: Context) -> OperatorResult:
        rig, depsgraph = prepare_active_rig(context)
        path = Path(bpy.path.abspath(self.filepath)).absolute()
        try:
            clip_names = export_character(context, rig, path, depsgraph)
        except ChainError as error:
            self.report({"ERROR"}, str(error))
            return {"CANCELLED"}
        self.report({"INFO"}, rpt_('Exported "{}". Clips: {}').format(path.name, len(clip_names)))
        return {"FINISHED"}


CLASSES = (DHIK_OT_export,)
