"""Which actions are bakes, and of which chains: the small part of `Action.dhik_bake`."""

import json
from typing import Any, NamedTuple

from bpy.types import Object

from ..blender.actions import ActionUser, get_slot_handle, index_channelbags
from ..blender.nla import get_active_action_users, get_all_action_users
from .properties import Chain, Clip, SlotRecord
from .stored_pose import StoredPose, decode_pose, encode_pose


class ActionSlot(NamedTuple):
    """An action and the handle of one of its slots, which is 0 before Blender 4.4."""

    action: Clip
    handle: int

    @classmethod
    def from_user(cls, user: ActionUser) -> "ActionSlot":
        return cls(user.action, get_slot_handle(user))

    def get_channelbag(self) -> Any:
        return index_channelbags(self.action).get(self.handle)


def resolve_handle(action: Clip, stored_handle: int) -> int:
    """Return the current handle for a stored one. A 4.3 action gets its one slot when loaded."""
    return stored_handle or next(iter(index_channelbags(action)), 0)


def find_record(rig: Any, slot: ActionSlot) -> SlotRecord | None:
    """Return the record of a baked slot of `rig`, or None if it is not baked."""
    action, handle = slot
    if not action:
        return None
    record: Any = action.dhik_bake
    for slot_record in record.slots:
        if resolve_handle(action, slot_record.handle) == handle:
            return slot_record
    if not record.chains:
        return None
    # Format 1 has one record, with the same field names, and does not say for which slot.
    uids = parse_uids(record)
    is_own = any(chain.uid in uids for chain in rig.dhik_chains)
    return record if is_own or len(index_channelbags(action)) <= 1 else None


def parse_uids(record: SlotRecord | None) -> set[int]:
    return {int(uid) for uid in record.chains.split()} if record else set()


def get_baked_uids(user: ActionUser) -> set[int]:
    return parse_uids(find_record(user.id_data, ActionSlot.from_user(user)))


def get_source(action: Any) -> Clip:
    """Return the action from which `action` was baked, directly or not, or else `action`."""
    visited = {action}
    while (source := action.dhik_bake.source) and source not in visited:
        visited.add(action := source)
    return action


def find_unreplaced_source(rig: Any, slot: ActionSlot) -> Clip | None:
    """Return the source of the bake in `slot` if it was baked without Replace, else None."""
    if not find_record(rig, slot) or slot.action.dhik_bake.is_replacement:
        return None
    return slot.action.dhik_bake.source


def is_renamed(bake: Clip) -> bool:
    """Return whether the user has renamed `bake`, or made it by duplicating a bake."""
    return bake.dhik_bake.name not in ("", bake.name)


def rename_bake(bake: Clip, name: str) -> None:
    bake.name = name
    bake.dhik_bake.name = bake.name


def load_bake_pose(record: SlotRecord) -> StoredPose:
    """Return the FK rotations that the baked bones return to if nothing else keys them."""
    return decode_pose(record.held_bones, record.held_values)


def store_bake_pose(record: SlotRecord, pose: StoredPose) -> None:
    record.held_bones, record.held_values = encode_pose(pose)


def load_blending(record: SlotRecord | None) -> dict[str, Any]:
    """Return the `AnimData` settings that flattening has changed, with their earlier values."""
    return json.loads((record and record.mix) or "{}")


def store_blending(record: SlotRecord, blending: dict[str, Any]) -> None:
    record.mix = json.dumps(blending) if blending else ""


def list_bakes(rig: Object, users: list[ActionUser]) -> list[ActionSlot]:
    slots = dict.fromkeys(map(ActionSlot.from_user, users))
    return [slot for slot in slots if find_record(rig, slot)]


def get_all_bakes(rig: Object) -> list[ActionSlot]:
    return list_bakes(rig, get_all_action_users(rig))


def get_active_bakes(rig: Object) -> list[ActionSlot]:
    """Return the bakes that animate `rig`, from the bottom of the NLA stack up."""
    return list_bakes(rig, get_active_action_users(rig))


def is_baked(chain: Chain) -> bool:
    """Return whether an active action contains a bake of `chain`."""
    return any(chain.uid in get_baked_uids(user) for user in get_active_action_users(chain.rig))


def get_baked_pose(rig: Object) -> StoredPose:
    """Return the FK rotations of all bones that the active bakes key."""
    records = filter(None, (find_record(rig, slot) for slot in get_active_bakes(rig)))
    return {name: stored for record in records for name, stored in load_bake_pose(record).items()}
