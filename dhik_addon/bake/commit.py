"""Making a pending bake part of the file."""

from typing import Any

from bpy.app.translations import pgettext_data as data_

from ..blender.actions import (
    assign_action,
    find_slot,
    get_all_curves,
    get_slot,
    index_channelbags,
    make_action_name,
)
from ..blender.armature import is_local
from ..blender.curves import CurveEditor, compute_checksums, read_curves
from ..blender.nla import get_active_action_users
from ..data.backups import disable_paths
from ..data.bake_history import compute_origin, load_origin, store_origin
from ..data.bake_records import ActionSlot, find_record, is_renamed, rename_bake
from ..data.clips import is_shared
from ..data.properties import Clip, Rig
from .blending import (
    get_exclusive_blending,
    write_blending,
)
from .layers import write_slot
from .merge import archive_action, ensure_matching_channelbag, transfer_asset
from .pending import PendingBake


def commit_bake(rig: Rig, pending: PendingBake) -> Clip:
    """Make `rig` play the result of `pending`, and return the action that holds it."""
    copy, original = pending.copy, pending.copy.original
    if not copy.history.segments:
        copy.remove_action()
        return original.action
    # The slots of one action that are baked with Replace all go to one bake.
    is_next_slot = pending.replace and original.action and original.action.dhik_bake.is_replacement
    is_updated = copy.is_continued or (is_next_slot and original.handle == copy.slot.handle)
    if is_updated and is_local(original.action) and not is_shared(rig, original):
        bake, editor = original, copy.create_editor()
        if copy.has_unknown_keys and pending.summaries:
            pending.notes.append(archive_action(bake.action.copy(), bake.action.name))
        write_slot(
            rig,
            bake,
            {channel: editor.read_curve(channel) for channel in sorted(copy.changed_channels)},
        )
        copy.remove_action()
    else:
        bake = _adopt_working_copy(rig, pending)
    copy.store_record(bake)
    record = bake.action.dhik_bake
    # The action may have no other user while another clip plays.
    bake.action.use_fake_user, record.is_archived = True, False
    if pending.replace and record.source and not (record.is_replacement or is_renamed(bake.action)):
        _replace_source(rig, bake)
    elif bake != original:
        _assign_bake(rig, pending, bake)
    if pending.is_top_action and copy.blending:
        write_blending(rig.animation_data, get_exclusive_blending(rig.animation_data))
    return bake.action


def replace_action(source: Clip, bake: Clip) -> None:
    """Give `bake` the name and the users of `source`, and make that a backup."""
    name = source.name
    source.user_remap(bake)
    if not source.library:
        source.name = make_action_name(data_("{} Backup"), name)
    rename_bake(bake, name)
    disable_paths(get_all_curves(source))


def copy_other_slots(rig: Rig, source: Clip, bake: ActionSlot) -> None:
    """Bring the slots of `bake` up to date with `source`, unless they are baked or edited."""
    origin, bags = load_origin(bake.action), index_channelbags(bake.action)
    for handle, source_bag in index_channelbags(source).items():
        is_baked = handle == bake.handle or find_record(rig, bake._replace(handle=handle))
        checksums = compute_checksums(bags.get(handle))
        if not is_baked and checksums == origin.curves.get(handle, checksums):
            editor = CurveEditor(ensure_matching_channelbag(bake.action, source, handle))
            editor.write_all(dict.fromkeys(editor.curves) | read_curves(source_bag))
            origin.curves[handle] = compute_checksums(source_bag)
    store_origin(bake.action, origin)


def _adopt_working_copy(rig: Rig, pending: PendingBake) -> ActionSlot:
    """Make the working copy a bake that stands beside its source."""
    bake, original = pending.copy.slot, pending.copy.original.action
    action: Any = bake.action
    if pending.copy.is_continued:
        # The bake that it adds to is linked, or another object plays it too.
        source, name = original.dhik_bake.source, original.name
        action.dhik_bake.is_replacement = action.dhik_bake.has_added_fake_user = False
    else:
        source, name = original, make_action_name(data_("{} Baked"), (original or rig).name)
        action.property_unset("dhik_bake")
        store_origin(action, compute_origin(source, action))
        if source and not (source.library or source.use_fake_user):
            source.use_fake_user = action.dhik_bake.has_added_fake_user = True
    action.dhik_bake.source = source
    rename_bake(action, name)
    return bake


def _assign_bake(rig: Rig, pending: PendingBake, bake: ActionSlot) -> None:
    users = [
        user
        for user in get_active_action_users(rig)
        if ActionSlot.from_user(user) == pending.copy.original
    ]
    for user in [rig.animation_data] if pending.is_top_action or not users else users:
        assign_action(user, bake.action, find_slot(*bake))


def _replace_source(rig: Rig, bake: ActionSlot) -> None:
    record = bake.action.dhik_bake
    source = record.source
    if len(index_channelbags(source)) > 1:
        copy_other_slots(rig, source, bake)
    replace_action(source, bake.action)
    transfer_asset(source, bake.action)
    record.source, record.is_replacement, source.use_fake_user = source, True, True
    animation: Any = rig.animation_data
    if animation.action == bake.action and not get_slot(animation):
        assign_action(animation, bake.action, find_slot(*bake))
