"""Converting a rig from format 1. On a linked rig this happens in memory, after every load."""

from contextlib import suppress
from typing import Any

import bpy

from ..blender.actions import (
    assign_action,
    find_slot,
    get_all_curves,
    get_keyed_channels,
    index_channelbags,
)
from ..blender.armature import is_local
from ..blender.drivers import set_dependencies
from ..blender.errors import ChainError
from .backups import restore_paths
from .bake_records import ActionSlot
from .chains import get_chain_bones
from .clips import is_named_for
from .properties import FORMAT, Rig
from .stored_pose import decode_pose, load_pose, restore_fk_pose, store_pose

_DEPENDENCY_PROPERTY = "dhik_deps"


def migrate_rig(rig: Rig) -> None:
    """Convert what format 1 stored on `rig`.

    Format 1 kept the solved pose of every chain in the channels. Its FK pose becomes the stored
    pose, from which `update_stored_pose` restores the bones of live chains.
    """
    override = rig.override_library
    linked_rig: Any = override.reference if override else rig if rig.library else None
    library_values = linked_rig.dhik_held_values if linked_rig else ""
    # An override may have values of its own, even after its library has been converted.
    if rig.dhik_held_values not in ("", library_values):
        store_pose(rig, decode_pose(rig.dhik_held_bones, rig.dhik_held_values) | load_pose(rig))
        rig.dhik_held_values = ""
    if library_values and rig.dhik_format < FORMAT:
        _inherit_fk_pose(rig, linked_rig)
    animation = rig.animation_data
    if curve := animation and animation.drivers.find(f'["{_DEPENDENCY_PROPERTY}"]'):
        if is_local(rig):
            animation.drivers.remove(curve)
            rig.pop(_DEPENDENCY_PROPERTY, None)
        elif not curve.mute:  # An override addresses its library's drivers by index.
            curve.mute = True
            set_dependencies(curve, ())
    if rig.dhik_format == 1:
        restore_empty_actions()
    if rig.dhik_format != FORMAT:
        rig.dhik_format = FORMAT


def restore_empty_actions() -> None:
    """Give empties back the actions that Replace in format 1 had turned into drivers."""
    for empty in list[Any](bpy.data.objects):
        if not (is_local(empty) and (action := empty.dhik_shelved)):
            continue
        restore_paths(get_all_curves(action))
        animation = empty.animation_data_create()
        if animation.action:  # The drivers overrode these later keys, so they are only kept.
            animation.action.use_fake_user = True
        empty.dhik_shelved, action.use_fake_user = None, False
        slots = [ActionSlot(action, handle) for handle in index_channelbags(action)]
        slot = max(slots, key=lambda slot: is_named_for(empty, slot), default=None)
        assign_action(animation, action, slot and find_slot(*slot))
        for path, index in get_keyed_channels([animation]):
            if driver := animation.drivers.find(path, index=index):
                animation.drivers.remove(driver)


def _inherit_fk_pose(rig: Rig, linked_rig: Rig) -> None:
    """Restore the FK pose of the chains that are live in the library, whether or not they are here.

    An override saves only what differs from the migrated `linked_rig`, so every load needs this.
    """
    own_pose = load_pose(rig)
    store_pose(rig, decode_pose(linked_rig.dhik_held_bones, linked_rig.dhik_held_values) | own_pose)
    for chain in linked_rig.dhik_chains:
        with suppress(ChainError):
            bones = get_chain_bones(chain) if chain.use_live else ()
            restore_fk_pose(rig, {bone.name for bone in bones} - own_pose.keys())
