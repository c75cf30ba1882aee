"""Muting the attachments of a control while a bake of them, or another clip, plays.

`PoseBone.dhik_live_channels` has the channels of a baked control from before its bake played, as
JSON. They return afterwards, since a channel with no key would keep the bake's last value.
"""

import json
from typing import Any

from ..blender.armature import TRANSFORM_SIZES
from ..blender.nla import get_active_action_users
from .attachments import Attachment, get_attachments, list_attached_bones
from .bake_records import get_baked_uids, get_source
from .properties import Rig


def get_active_uids(rig: Rig) -> set[int]:
    """Return the chains, controls and attachments that the active actions have a bake of."""
    return {uid for user in get_active_action_users(rig) for uid in get_baked_uids(user)}


def applies_to_action(attachment: Attachment, action: Any) -> bool:
    clip = attachment.record.clip
    return not clip or get_source(action) == get_source(clip)


def applies_to_playback(attachment: Attachment) -> bool:
    """Return whether `attachment` has no clip of its own, or that clip plays."""
    users = get_active_action_users(attachment.target.owner)
    return not attachment.record.clip or any(
        applies_to_action(attachment, user.action) for user in users
    )


def update_suspension(rig: Rig) -> bool:
    """Mute and unmute the attachments of `rig` for what plays. Return whether any is baked."""
    baked_uids, has_baked_control = get_active_uids(rig), False
    for target in list_attached_bones(rig):
        attachments, bone = get_attachments(target), rig.pose.bones[target.bone_name]
        for attachment in attachments:
            record = attachment.record
            is_suspended = record.uid in baked_uids or not applies_to_playback(attachment)
            if is_suspended != record.is_suspended:
                attachment.constraint.mute = record.is_suspended = is_suspended
        if uids := baked_uids.intersection(attachment.record.uid for attachment in attachments):
            _store_live_channels(bone, uids)
    for bone in list[Any](rig.pose.bones):
        if not bone.dhik_live_channels:
            continue
        if baked_uids.isdisjoint(json.loads(bone.dhik_live_channels)["uids"]):
            restore_live_channels(bone)
            bone.dhik_live_channels = ""
        else:
            has_baked_control = True
    return has_baked_control


def restore_live_channels(bone: Any) -> None:
    if bone.dhik_live_channels:
        for name, values in json.loads(bone.dhik_live_channels)["channels"].items():
            setattr(bone, name, values)


def _store_live_channels(bone: Any, uids: set[int]) -> None:
    channels = {name: list(getattr(bone, name)) for name in TRANSFORM_SIZES}
    stored = json.loads(bone.dhik_live_channels or "{}")
    text = json.dumps({"channels": channels} | stored | {"uids": sorted(uids)})
    if text != bone.dhik_live_channels:
        bone.dhik_live_channels = text
