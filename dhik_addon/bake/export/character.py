"""Export Baked: one rig, its meshes and its clips, in a glTF or FBX file."""

from contextlib import ExitStack
from pathlib import Path
from typing import Any

import bpy
from bpy.app.translations import pgettext_rpt as rpt_
from bpy.types import Context, Depsgraph, Object

from ...blender.actions import find_slot
from ...blender.errors import ChainError
from ...blender.frames import TimeMapping
from ...blender.nla import flatten_strips, get_active_action_users
from ...blender.objects import find_deformed_meshes
from ...blender.temporary import (
    add_temporary_strip,
    assign_temporarily,
    disable_tracks,
    set_temporarily,
)
from ...data.bake_records import find_unreplaced_source, is_renamed
from ...data.character import is_inserted_hips, list_controls
from ...data.clips import find_clips
from ...data.properties import Clip, Rig
from ..commit import copy_other_slots
from ..run import suspend_rig
from .clips import NO_CLIP, ExportedClip, bake_clips, substitute_action
from .constraints import find_constrained_bones, mute_constraints
from .state import preserve_scene

_GLTF_OPTIONS = {"export_anim_single_armature": False, "use_active_scene": True}
EXPORTERS: dict[str, tuple[str, dict[str, Any]]] = {
    ".glb": ("gltf", _GLTF_OPTIONS | {"export_format": "GLB"}),
    ".gltf": ("gltf", _GLTF_OPTIONS | {"export_format": "GLTF_SEPARATE"}),
    # Simplifying would move joints by about a thousandth of the rig's size.
    ".fbx": (
        "fbx",
        {
            "add_leaf_bones": False,
            "bake_anim_use_all_actions": False,
            "bake_anim_simplify_factor": 0,
        },
    ),
}
"""By file suffix, an operator of `bpy.ops.export_scene` and its options. Each strip is a clip."""
_DEFORM_OPTIONS = {
    ".glb": "export_def_bones",
    ".gltf": "export_def_bones",
    ".fbx": "use_armature_deform_only",
}


def export_character(context: Context, rig: Rig, path: Path, depsgraph: Depsgraph) -> list[str]:
    """Write `rig` to `path` and leave the open file as it was. Return the names of the clips."""
    exporter, options = _find_exporter(path)
    objects, clips = [rig, *_find_meshes(rig)], find_clips(rig)
    if not get_active_action_users(rig):
        clips.append(NO_CLIP)
    with ExitStack() as cleanup:
        preserve_scene(cleanup, context, objects)
        cleanup.enter_context(suspend_rig(rig))
        bones = find_constrained_bones(rig)
        exported = bake_clips(cleanup, rig, clips, None, bones, depsgraph)
        mute_constraints(cleanup, rig, bones)
        _arrange_strips(cleanup, rig, exported)
        if _mark_exported_bones(cleanup, rig):
            options = options | {_DEFORM_OPTIONS[path.suffix.lower()]: True}

        collection = bpy.data.collections.new(rig.name)
        cleanup.callback(bpy.data.collections.remove, collection)
        context.scene.collection.children.link(collection)
        for owner in objects:
            collection.objects.link(owner)
            set_temporarily(cleanup, owner, hide_viewport=False)
        render = context.scene.render
        set_temporarily(cleanup, render, frame_map_new=render.frame_map_old)
        context.view_layer.update()
        try:
            result = exporter(filepath=str(path), collection=collection.name, **options)
        except RuntimeError as error:
            raise ChainError(rpt_("The exporter failed: {}").format(str(error).strip())) from error
        if result != {"FINISHED"}:
            raise ChainError(rpt_("The exporter was cancelled"))
        return [found.bake.action.name for found in exported]


def _find_exporter(path: Path) -> tuple[Any, dict[str, Any]]:
    if path.suffix.lower() not in EXPORTERS:
        raise ChainError(
            rpt_('The file name must end in .glb, .gltf or .fbx, got "{}"').format(path.name)
        )
    if not path.parent.is_dir():
        raise ChainError(rpt_('There is no directory "{}"').format(path.parent))
    name, options = EXPORTERS[path.suffix.lower()]
    if name not in dir(bpy.ops.export_scene):
        raise ChainError(
            rpt_("Enable Blender's add-on for {} files in the Preferences").format(path.suffix)
        )
    return getattr(bpy.ops.export_scene, name), options


def _find_meshes(rig: Rig) -> list[Object]:
    """Return the meshes that `rig` deforms or is a parent of, less its bones' custom shapes."""
    scene, shapes = bpy.context.scene, {bone.custom_shape for bone in rig.pose.bones}
    attached = {*rig.children_recursive, *find_deformed_meshes(rig, scene)} - shapes
    return [owner for owner in scene.objects if owner.type == "MESH" and owner in attached]


def _mark_exported_bones(cleanup: ExitStack, rig: Rig) -> bool:
    """Make all bones but dhik's controls deform. Return False if it has none to leave out."""
    controls = {bone for bone in list_controls(rig) if not is_inserted_hips(bone)}
    for bone in rig.pose.bones if controls else ():
        set_temporarily(cleanup, bone.bone, use_deform=bone not in controls)
    return bool(controls)


def _arrange_strips(cleanup: ExitStack, rig: Rig, exported: list[ExportedClip]) -> None:
    """Leave the rig one strip for each baked clip, under that clip's name, and nothing else."""
    animation: Any = rig.animation_data
    assign_temporarily(cleanup, animation, None)
    disable_tracks(cleanup, animation)
    for strip in flatten_strips(strip for track in animation.nla_tracks for strip in track.strips):
        set_temporarily(cleanup, strip, mute=True, name=f"dhik {strip.as_pointer()}")
    substituted: set[Clip] = set()
    for clip, bake in exported:
        named = clip.action
        if (source := find_unreplaced_source(rig, clip)) and not is_renamed(named):
            named = source
            copy_other_slots(rig, source, bake)
        if named and named not in substituted:
            # Exporters merge the slots of one action, such as a clip's shape keys, by its name.
            substituted.add(named)
            substitute_action(cleanup, named, bake.action)
        add_temporary_strip(
            cleanup,
            animation,
            bake.action,
            find_slot(*bake),
            bake.action.frame_range[:],
            TimeMapping(),
        )
