"""Back to Live: removing what a bake owns, and keeping all else."""

from dataclasses import replace
from typing import Any

import bpy
import numpy as np
from bpy.app.translations import pgettext_data as data_
from bpy.app.translations import pgettext_rpt as rpt_
from bpy.types import Depsgraph, NlaStrip

from ..blender.actions import assign_action, find_slot, get_all_curves, get_slot, make_action_name
from ..blender.armature import is_local
from ..blender.curves import CurveData, Curves, read_curves
from ..blender.errors import ChainError
from ..blender.nla import get_all_action_users
from ..data.backups import is_backup, restore_paths
from ..data.bake_history import BakeHistory, load_history, remove_record
from ..data.bake_records import ActionSlot, find_record, is_renamed, load_blending, rename_bake
from ..data.clips import applies_to_clip, is_shared
from ..data.control_bakes import update_suspension
from ..data.migration import restore_empty_actions
from ..data.properties import Clip, Rig
from ..solving.progress import run_to_completion
from ..solving.synchronization import synchronize_rig
from .blending import (
    EXCLUSIVE_BLENDING,
    write_blending,
)
from .flatten import remap_keys
from .layers import has_edited_layers, remove_all_layers, write_slot
from .merge import (
    ActionEdits,
    archive_action,
    find_action_edits,
    has_moved_handles,
    merge_edits,
    transfer_asset,
)
from .options import BakeOptions
from .pending import create_pending_bake

_KEY_TOLERANCE = 1e-4
"""A second bake whose keys differ by less has reproduced the first."""


def revert_bake(rig: Rig, bake: ActionSlot, depsgraph: Depsgraph) -> list[str]:
    """Make the chains of `bake` live again. They must be suspended. Return notes for the user."""
    action: Any = bake.action
    history = load_history(rig, bake)
    if not action.dhik_bake.origin:
        restore_empty_actions()
    curves = read_curves(bake.get_channelbag())
    blending = load_blending(find_record(rig, bake))
    is_blended = not blending.items() <= EXCLUSIVE_BLENDING.items()
    if is_edited := has_edited_layers(history.layers, curves):
        unbaked = remove_all_layers(history.layers, curves, is_blended)
    else:
        unbaked = {channel: stack[0].before for channel, stack in history.layers.items()}
    is_edited = is_edited or history.is_edited or has_moved_handles(action)
    notes: list[str] = []
    if len(action.dhik_bake.slots) > 1 and is_local(action) and not is_shared(rig, bake):
        live, action = action, action.copy()  # The other slots stay baked.
        rename_bake(action, make_action_name(data_("{} Baked"), live.name))
        _restore_blending(rig, bake)
        write_slot(rig, bake, unbaked)
        remove_record(rig, bake)
    else:
        edits = find_action_edits(bake, curves | unbaked)
        is_asset = action.asset_data and not action.dhik_bake.is_replacement
        is_edited |= bool(edits.is_different or is_asset or is_renamed(action))
        live = _restore_clip(rig, bake, unbaked, edits, notes)
        if is_blended and live and rig.animation_data.action == live:
            remap_keys(rig, history, curves | unbaked)
    action.dhik_bake.is_replacement = False
    update_suspension(rig)
    if action.library or action.users > action.use_fake_user:
        return notes
    synchronize_rig(rig)
    if not is_edited and _can_bake_again(rig, bake._replace(action=live), history, depsgraph):
        bpy.data.actions.remove(action)
        return notes
    action.use_fake_user = action.dhik_bake.is_archived = True
    if is_edited:
        message = rpt_('"{}" was edited after baking, so it stays in the file')
    else:
        message = rpt_('The chains no longer give "{}", so it stays in the file')
    return [*notes, message.format(action.name)]


def _restore_clip(
    rig: Rig,
    bake: ActionSlot,
    unbaked: Curves,
    edits: ActionEdits,
    notes: list[str],
) -> Any:
    """Make the source play instead of `bake`, or a new action if the source cannot take `edits`."""
    action, record = bake.action, bake.action.dhik_bake
    source = record.source
    is_replacement = record.is_replacement and is_local(action)
    has_keys = bool(edits.curves if is_replacement else edits.curves.get(bake.handle))
    is_writable = source and is_local(source) and not is_shared(rig, bake._replace(action=source))
    is_available = (
        source
        and len(record.slots) <= 1
        and (not is_backup(source) or _is_only_replacement(action))
    )
    live = backup = None
    if is_available and (is_writable or not has_keys):
        live = source
        restore_paths(get_all_curves(source))
        if is_writable:
            backup = source.copy() if edits.is_destructive else None
            merge_edits(rig, bake, edits)
    elif source or has_keys:
        live = _create_unbaked_copy(rig, bake, unbaked)

    _restore_blending(rig, bake)
    if is_replacement and live:
        _transfer_name_and_users(rig, bake, live)
    else:
        _reassign_users(rig, bake, live)
    if live and live == source and record.has_added_fake_user:
        source.use_fake_user = False
    if backup:
        notes.append(archive_action(backup, source.name))
    elif live and live != source and not is_replacement:
        notes.append(rpt_('The clip goes on as the new action "{}"').format(live.name))
    return live


def _reassign_users(rig: Rig, bake: ActionSlot, live: Clip | None) -> None:
    """Make `rig` play `live` wherever it uses `bake`. A strip that is left with none is muted."""
    for user in get_all_action_users(rig):
        if ActionSlot.from_user(user) != bake:
            continue
        if live or not isinstance(user, NlaStrip):
            assign_action(user, live, get_slot(user))
        else:
            user.mute = True


def _is_only_replacement(bake: Clip) -> bool:
    """Return whether `bake` may restore its backup, which a duplicate of it may need too."""
    source, actions = bake.dhik_bake.source, list[Any](bpy.data.actions)
    holders = [
        action
        for action in actions
        if action.dhik_bake.is_replacement and action.dhik_bake.source == source
    ]
    return holders == [bake] and is_local(bake) and is_local(source)


def _create_unbaked_copy(rig: Rig, bake: ActionSlot, unbaked: Curves) -> Clip:
    source = bake.action.dhik_bake.source
    live = bake._replace(action=bake.action.copy())
    live.action.use_fake_user = False
    write_slot(rig, live, unbaked)
    remove_record(rig, live)
    if not live.action.dhik_bake.slots:
        live.action.property_unset("dhik_bake")
    base_name = bake.action.name if source and is_backup(source) else (source or rig).name
    live.action.name = make_action_name(data_("{} Live"), base_name)
    for chain in rig.dhik_chains:
        if (
            chain.clips
            and applies_to_clip(chain, bake.action)
            and not bake.action.dhik_bake.is_replacement
        ):
            chain.clips.add().action = live.action
    return live.action


def _transfer_name_and_users(rig: Rig, bake: ActionSlot, live: Clip) -> None:
    """Give `live` the name and the users of `bake`, but for other objects that play its slot."""
    action, name = bake.action, bake.action.name
    others = (owner for owner in bpy.data.objects if owner != rig)
    kept_users = [
        user
        for owner in others
        for user in get_all_action_users(owner)
        if ActionSlot.from_user(user) == bake
    ]
    action.user_remap(live)
    action.use_fake_user = True  # Remapping has moved the flag too.
    for user in kept_users:
        assign_action(user, action, find_slot(*bake))
    rename_bake(action, make_action_name(data_("{} Baked"), name))
    live.name = name
    if live.dhik_bake.slots:
        rename_bake(live, name)
    transfer_asset(action, live)


def _restore_blending(rig: Rig, bake: ActionSlot) -> None:
    if ActionSlot.from_user(rig.animation_data) == bake:
        write_blending(rig.animation_data, load_blending(find_record(rig, bake)))


def _can_bake_again(rig: Rig, live: ActionSlot, history: BakeHistory, depsgraph: Depsgraph) -> bool:
    """Repeat each bake in `history` with the present set-up, and compare the keys."""
    bakes: dict[tuple, list[int]] = {}
    for segment in history.segments:
        key = tuple(segment.options.items()), tuple(segment.frame_range)
        bakes.setdefault(key, []).extend(segment.uids)
    for (fields, frame_range), uids in bakes.items():
        options = replace(BakeOptions(**dict(fields)), uids=tuple(uids))
        try:
            pending = run_to_completion(create_pending_bake(rig, options, depsgraph, live))
        except ChainError:
            return False
        pending.copy.remove_action()
        if pending.summaries.keys() != set(uids):
            return False
        for channel, layers in history.layers.items():
            repeated = pending.copy.history.layers.get(channel)
            owners = {uid for layer in layers for uid in layer.uids}
            if (not owners or owners & set(uids)) and not (
                repeated and _has_same_keys(layers[-1].written, repeated[-1].written, frame_range)
            ):
                return False
    return True


def _has_same_keys(curve: CurveData | None, other: CurveData | None, frame_range: tuple) -> bool:
    """Return whether `other` passes through the keys that `curve` has in `frame_range`."""
    if not (curve and other):
        return curve is other
    times, values = curve.keyframes["co"].T
    first, last = np.float32(frame_range)
    errors = np.interp(times, *other.keyframes["co"].T) - values
    return bool((np.abs(errors[(first <= times) & (times <= last)]) <= _KEY_TOLERANCE).all())
