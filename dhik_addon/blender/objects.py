"""Objects, and the collections and scenes that contain them."""

from typing import Any, cast

import bpy
from bpy.types import Depsgraph, Object, Scene

from .armature import is_local


def get_scene(depsgraph: Depsgraph) -> Scene:
    return cast(Scene, depsgraph.scene)


def find_deformed_meshes(rig: Object, scene: Scene) -> list[Any]:
    """Return the mesh objects of `scene` that have an Armature modifier for `rig`."""
    return [
        owner
        for owner in list[Any](scene.objects)
        if owner.type == "MESH"
        and any(
            modifier.type == "ARMATURE" and modifier.object == rig for modifier in owner.modifiers
        )
    ]


def is_deleted(owner: Object) -> bool:
    """Return whether the user has deleted `owner`. A pointer to it keeps it in the file."""
    return not (owner.library or owner.users_collection)


def link_to_rig_collections(owner: Object, rig: Object, scene: Scene) -> None:
    """Link `owner` to the collections of `rig`, so that linking the character includes it.

    A linked or overridden collection takes no new object. The scene's collection then does.
    """
    collections = [collection for collection in rig.users_collection if is_local(collection)]
    visible = (scene.collection, *scene.collection.children_recursive)
    if not any(collection in visible for collection in collections):
        collections.append(scene.collection)
    for collection in collections:
        collection.objects.link(owner)


def format_length(length: float) -> str:
    """Return `length` in the scene's units, such as "12 cm"."""
    units = bpy.context.scene.unit_settings
    return bpy.utils.units.to_string(
        units.system, "LENGTH", length * units.scale_length, precision=2, split_unit=False
    )
