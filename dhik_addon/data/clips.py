"""A rig's clips: the actions that play on it, or can."""

from collections.abc import Iterable, Iterator
from typing import Any

import bpy
from bpy.types import Object

from ..blender.actions import find_slot, index_channelbags
from ..blender.frames import get_action_range
from ..blender.nla import get_active_action_users, get_all_action_users
from .bake_records import ActionSlot, find_record, get_source, is_renamed
from .character import uses_controls
from .properties import Chain, Clip


def find_clips(rig: Object) -> list[ActionSlot]:
    """Return the clips of `rig`. Of a bake and its source, only one counts."""
    active_slots = set(map(ActionSlot.from_user, get_active_action_users(rig)))
    versions: dict[ActionSlot, list[ActionSlot]] = {}
    for slot in find_clip_versions(rig):
        is_own_clip = is_renamed(slot.action) or not find_record(rig, slot)
        clip = slot if is_own_clip else slot._replace(action=slot.action.dhik_bake.source)
        versions.setdefault(clip if clip.action else slot, []).append(slot)
    return [
        max(slots, key=lambda slot: (slot in active_slots, bool(find_record(rig, slot))))
        for slots in versions.values()
    ]


def find_clip_versions(rig: Object) -> list[ActionSlot]:
    """Return the fitting slots, less pose assets, constraints' actions and archived actions."""
    used_slots = set(map(ActionSlot.from_user, get_all_action_users(rig)))
    constraint_actions = find_constraint_actions()

    def is_clip(slot: ActionSlot) -> bool:
        action = slot.action
        if action in constraint_actions:
            return False
        if slot not in used_slots:
            return not (action.asset_data or action.dhik_bake.is_archived)
        if not action.asset_data:
            return True
        first, last = get_action_range(action, slot.get_channelbag()) or (0, 0)
        return first < last

    return list(filter(is_clip, find_fitting_slots(rig)))


def find_fitting_slots(rig: Object) -> list[ActionSlot]:
    """Return the slots that `rig` uses, and of each other action one that fits it and is free."""
    slots = list(dict.fromkeys(map(ActionSlot.from_user, get_all_action_users(rig))))
    used_actions, foreign_slots = {slot.action for slot in slots}, find_foreign_slots(rig)
    paths = tuple(bone.path_from_id() + "." for bone in rig.pose.bones)
    for action in (action for action in list[Any](bpy.data.actions) if action not in used_actions):
        candidates = [
            ActionSlot(action, handle)
            for handle, bag in index_channelbags(action).items()
            if ActionSlot(action, handle) not in foreign_slots and _fits_bones(bag, paths)
        ]
        if candidates:
            slots.append(max(candidates, key=lambda slot: is_named_for(rig, slot)))
    return slots


def find_foreign_slots(rig: Object, objects: Iterable[Object] = ()) -> set[ActionSlot]:
    """Return the slots that other objects use: those among `objects`, or else all."""
    owners = (
        owner for owner in objects or bpy.data.objects if owner.animation_data and owner != rig
    )
    return {ActionSlot.from_user(user) for owner in owners for user in get_all_action_users(owner)}


def is_shared(rig: Object, slot: ActionSlot) -> bool:
    """Return whether another object than `rig` uses `slot`."""
    own_count = sum(user.action == slot.action for user in get_all_action_users(rig))
    has_other_users = slot.action.users > own_count + slot.action.use_fake_user
    return has_other_users and slot in find_foreign_slots(rig)


def is_named_for(owner: Any, slot: ActionSlot) -> bool:
    """Return whether `slot` has the name of `owner`, or of the slot that it used last."""
    found, animation = find_slot(*slot), owner.animation_data
    if not found or found.target_id_type not in (owner.id_type, "UNSPECIFIED"):
        return False
    last_identifier = animation.last_slot_identifier if animation else ""
    return found.name_display == owner.name or found.identifier == last_identifier


def find_constraint_actions() -> set[Clip]:
    return {
        constraint.action for constraint in _iterate_constraints() if constraint.type == "ACTION"
    }


def applies_to_clip(chain: Chain, action: Any) -> bool:
    if chain.part_uid and not uses_controls(chain.rig, action.original):
        return False
    listed = (get_source(clip.action).original for clip in chain.clips if clip.action)
    return not chain.clips or get_source(action).original in listed


def _iterate_constraints() -> Iterator[Any]:
    for owner in bpy.data.objects:
        for holder in (owner, *(owner.pose.bones if owner.pose else ())):
            yield from holder.constraints


def _fits_bones(bag: Any, bone_paths: tuple[str, ...]) -> bool:
    """Return whether most of the bone channels in `bag` start with one of `bone_paths`."""
    paths = {curve.data_path for curve in bag.fcurves}
    matches = [path.startswith(bone_paths) for path in paths if path.startswith("pose.bones")]
    return 2 * sum(matches) > len(matches)
