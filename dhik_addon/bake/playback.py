"""Playing one clip alone, with the target animation that belongs to it."""

from collections.abc import Collection
from contextlib import ExitStack
from typing import Any

from bpy.app.translations import pgettext_rpt as rpt_
from bpy.types import ID, NlaStrip, NlaTrack

from ..blender.actions import (
    find_slot,
    get_keyed_channels,
    index_channelbags,
)
from ..blender.armature import get_transform_paths, read_transforms, write_transforms
from ..blender.frames import (
    TimeMapping,
    get_action_range,
    get_clip_range,
    get_strip_mapping,
    join_ranges,
)
from ..blender.nla import (
    flatten_strips,
    get_active_action_users,
    get_all_action_users,
    get_animation_data,
)
from ..blender.temporary import (
    add_temporary_strip,
    assign_temporarily,
    disable_tracks,
    preserve_properties,
    set_temporarily,
)
from ..data.bake_records import ActionSlot, get_source
from ..data.clips import find_clip_versions, is_named_for
from ..data.properties import Rig
from ..solving.synchronization import synchronize_rig
from ..solving.validation import check_not_tweaking
from .ranges import Placement, find_input_owners

_UNNAMED_TRACK_PREFIXES = ("NlaTrack", "[Action Stash]")


def preserve_pose(cleanup: ExitStack, rig: Rig) -> None:
    """Restore the channels and the stored pose of `rig` with `cleanup`."""
    check_not_tweaking(rig)
    rig.animation_data_create()
    cleanup.callback(setattr, rig, "dhik_stored_pose", rig.dhik_stored_pose)
    cleanup.callback(write_transforms, rig, read_transforms(rig))


def play_clip(cleanup: ExitStack, rig: Rig, clip: ActionSlot) -> tuple[Placement, list[str]]:
    """Play `clip`, whose action may be None, until `cleanup` ends.

    Returns:
        Where it plays, and notes for the user.
    """
    owners = [owner for owner in find_input_owners(rig) - {rig} if get_animation_data(owner)]
    own_animation = {
        owner: found for owner in owners if (found := _find_own_animation(owner, rig, clip))
    }
    strips = [user for user in get_active_action_users(rig) if ActionSlot.from_user(user) == clip]
    if rig.animation_data in strips:
        strips = []
    is_placed = bool(strips)
    if not strips and any(isinstance(found, NlaTrack) for found in own_animation.values()):
        strips = _list_strips(rig, clip)  # Strips of the same name are aligned with each other.
    mapping = get_strip_mapping(strips[0]) if strips else TimeMapping()
    shown_range = (strips[0].frame_start, strips[0].frame_end) if is_placed else None

    other_clips = [other for other in find_clip_versions(rig) if other != clip] if owners else []
    for owner in owners:
        if isinstance(found := own_animation.get(owner), ActionSlot):
            _play_slot(cleanup, owner, found, mapping, None)
        elif found:
            _play_track(cleanup, owner, found)
        else:
            _stop_other_clips(cleanup, owner, rig, other_clips)
    notes, bounds = [], None
    if is_placed or mapping != TimeMapping():
        own_range = get_clip_range(own_animation) or ()
        bounds = join_ranges(
            [
                get_action_range(clip.action, clip.get_channelbag()),
                list(map(mapping.to_action, own_range)),
            ]
        )
    if shown_range and (shared_range := get_clip_range(set(owners) - own_animation.keys())):
        is_covered = join_ranges([shown_range, shared_range]) == join_ranges([shown_range])
        if (
            len(strips) > 1
            or strips[0].repeat != 1
            or strips[0].use_animated_time
            or not is_covered
        ):
            message = rpt_(
                '"{}" has the motion under its first strip. Bake Chains covers the whole scene'
            )
            notes.append(message.format(clip.action.name))
    _reset_keyed_bones(rig)
    _play_slot(cleanup, rig, clip, mapping, bounds)
    for chain in rig.dhik_chains:  # A chain without a side takes it from the clip.
        cleanup.callback(setattr, chain, "has_side", chain.has_side)
    synchronize_rig(rig)
    return Placement(mapping, bounds), notes


def _find_own_animation(owner: ID, rig: Rig, clip: ActionSlot) -> NlaTrack | ActionSlot | None:
    """Return the track or the slot that animates `owner` in `clip`."""
    if not clip.action:
        return None
    animation, actions = get_animation_data(owner), _list_versions(clip)
    names = _list_clip_names(rig, clip)
    for track in reversed(animation.nla_tracks):
        if track.strips and (track.name in names or _plays_only(track, actions)):
            return track
    if animation.action in actions:
        return ActionSlot.from_user(animation)
    # The other slots of a bake are old copies, unless it has replaced its source.
    action = (
        clip.action
        if clip.action.dhik_bake.is_replacement
        else clip.action.dhik_bake.source or clip.action
    )
    slots = (
        ActionSlot(action, handle) for handle in index_channelbags(action) if handle != clip.handle
    )
    return next((slot for slot in slots if is_named_for(owner, slot)), None)


def _list_versions(clip: ActionSlot) -> set[Any]:
    return {clip.action, get_source(clip.action)}


def _list_clip_names(rig: Rig, clip: ActionSlot) -> set[str]:
    """Return the names of `clip` and of the rig's tracks that hold nothing else."""
    actions = _list_versions(clip)
    track_names = (
        track.name for track in rig.animation_data.nla_tracks if _plays_only(track, actions)
    )
    names = {name for name in track_names if not name.startswith(_UNNAMED_TRACK_PREFIXES)}
    return names | {action.name for action in actions}


def _plays_only(track: NlaTrack, actions: Collection[Any]) -> bool:
    played = {strip.action for strip in flatten_strips(track.strips) if strip.action}
    return bool(played) and played <= set(actions)


def _list_strips(rig: Rig, clip: ActionSlot) -> list[NlaStrip]:
    actions = _list_versions(clip)
    return [
        user
        for user in get_all_action_users(rig)
        if isinstance(user, NlaStrip) and user.action in actions
    ]


def _play_slot(
    cleanup: ExitStack, owner: ID, slot: ActionSlot, mapping: TimeMapping, bounds: Any
) -> None:
    animation, bag = get_animation_data(owner), slot.get_channelbag()
    preserve_properties(cleanup, owner, (curve.data_path for curve in (bag.fcurves if bag else ())))
    if mapping == TimeMapping():
        set_temporarily(cleanup, animation, use_nla=False)
        assign_temporarily(cleanup, animation, slot.action, find_slot(*slot))
        return
    disable_tracks(cleanup, animation)
    assign_temporarily(cleanup, animation, None)
    action_range = bounds or get_action_range(slot.action, bag) or (0, 1)
    add_temporary_strip(cleanup, animation, slot.action, find_slot(*slot), action_range, mapping)


def _play_track(cleanup: ExitStack, owner: ID, track: NlaTrack) -> None:
    animation, strips = get_animation_data(owner), list(flatten_strips(track.strips))
    preserve_properties(cleanup, owner, (path for path, _ in get_keyed_channels(strips)))
    disable_tracks(cleanup, animation)
    assign_temporarily(cleanup, animation, None)
    set_temporarily(cleanup, track, mute=False)
    if all(strip.mute for strip in track.strips):
        for strip in track.strips:
            set_temporarily(cleanup, strip, mute=False)


def _stop_other_clips(cleanup: ExitStack, owner: ID, rig: Rig, clips: list[ActionSlot]) -> None:
    """Leave `owner` only the animation that belongs to none of `clips`."""
    animation = get_animation_data(owner)
    actions = {action for clip in clips for action in _list_versions(clip)}
    names = {name for clip in clips for name in _list_clip_names(rig, clip)}
    for track in animation.nla_tracks:
        if track.name in names or _plays_only(track, actions):
            set_temporarily(cleanup, track, is_solo=False, mute=True)
            actions |= {strip.action for strip in track.strips}
    if animation.action and animation.action in actions:
        assign_temporarily(cleanup, animation, None)


def _reset_keyed_bones(rig: Rig) -> None:
    """Clear the channels that hold values of the current animation, as the NLA and exporters do."""
    paths = get_transform_paths(rig)
    for path, index in get_keyed_channels(get_active_action_users(rig)):
        if path in paths:
            bone, name = paths[path]
            definition: Any = bone.bl_rna.properties[name]
            getattr(bone, name)[index] = definition.default_array[index]
