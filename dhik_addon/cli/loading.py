"""Loading captures, characters and terrain into a command's scene."""

from pathlib import Path
from typing import Any

import bpy

from ..blender.errors import ChainError

_IMPORTERS: dict[str, tuple[str, str, dict[str, Any]]] = {
    ".bvh": ("import_anim", "bvh", {"update_scene_fps": True}),
    ".fbx": ("import_scene", "fbx", {}),
    ".glb": ("import_scene", "gltf", {}),
    ".gltf": ("import_scene", "gltf", {}),
    ".obj": ("wm", "obj_import", {}),
}
"""By file suffix, an operator's module and name in `bpy.ops`, and its options."""
CAPTURE_SUFFIXES = (".bvh", ".fbx", ".glb", ".gltf", ".blend")


def open_file(path: Path) -> list[Any]:
    """Replace the open file by `path`, and return the objects of its scene."""
    if path.suffix.lower() != ".blend":
        bpy.ops.wm.read_homefile(use_empty=True)
        return add_file(path)
    bpy.ops.wm.open_mainfile(filepath=str(path))
    if bpy.context.mode != "OBJECT":
        bpy.ops.object.mode_set(mode="OBJECT")
    return list(bpy.context.scene.objects)


def add_file(path: Path) -> list[Any]:
    """Import or append `path` into the scene, and return the new objects."""
    existing = set(bpy.data.objects)
    if (suffix := path.suffix.lower()) == ".blend":
        _append_objects(path)
    elif suffix in _IMPORTERS:
        module, name, options = _IMPORTERS[suffix]
        if name not in dir(getattr(bpy.ops, module)):
            raise ChainError(f"Enable Blender's add-on for {suffix} files in the Preferences")
        getattr(getattr(bpy.ops, module), name)(filepath=str(path), **options)
    else:
        raise ChainError(f"{path.name} must end in .blend or {', '.join(_IMPORTERS)}")
    bpy.context.view_layer.update()
    return [owner for owner in bpy.context.scene.objects if owner not in existing]


def pick_object(objects: list[Any], object_type: str, name: str | None, path: Path) -> Any:
    """Return the one of `objects` from `path` that has `object_type`, and `name` if it is given."""
    shapes = {bone.custom_shape for owner in objects if owner.pose for bone in owner.pose.bones}
    found = [owner for owner in objects if owner.type == object_type and owner not in shapes]
    found = [owner for owner in found if name in (None, owner.name)]
    if len(found) != 1:
        label = object_type.lower() + (f' "{name}"' if name else "")
        names = ", ".join(f'"{owner.name}"' for owner in found) or "none"
        raise ChainError(f"{path.name} must have one {label}, got {names}")
    return found[0]


def _append_objects(path: Path) -> None:
    loader: Any = bpy.data.libraries.load(str(path))
    with loader as (available, loaded):
        loaded.scenes, loaded.actions = available.scenes[:1], available.actions
    scene = bpy.context.scene
    for appended in loaded.scenes:
        for owner in appended.objects:
            scene.collection.objects.link(owner)
        if any(owner.pose and owner.animation_data for owner in appended.objects):
            scene.render.fps, scene.render.fps_base = appended.render.fps, appended.render.fps_base
        bpy.data.scenes.remove(appended)
