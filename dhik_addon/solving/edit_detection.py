"""Detecting the edits that outdate a plan, by comparing a rig with a snapshot of it."""

from collections.abc import Hashable
from contextlib import suppress
from typing import Any

from bpy.types import Object

from ..blender.actions import get_slot
from ..blender.armature import get_rotation_values
from ..blender.drivers import describe_driver, get_drivers
from ..blender.errors import ChainError
from ..blender.nla import get_active_action_users, is_always_at_full_influence
from ..blender.transforms import find_followed_head
from ..data.chains import get_chain_bones
from ..data.properties import Rig
from .root_heads import list_head_candidates
from .runtime import RigRecord, runtime
from .validation import is_writable


def take_snapshot(rig: Rig) -> None:
    """Record the state of `rig`, which has just been synchronized."""
    record = runtime.get_record(rig)
    record.signature, record.driver_count = _compute_signature(record), _count_drivers(rig)
    record.uids, record.job_drivers = (
        list(map(int, rig.dhik_order.split())),
        _describe_job_drivers(record),
    )
    record.head_followers = {owner: _follows_head(owner) for owner in list_head_candidates(rig)}
    counts = _count_twist_bones(rig)
    if record.twist_bone_counts and counts != record.twist_bone_counts:
        rig.update_tag(refresh={"OBJECT", "DATA"})
    record.twist_bone_counts = counts


def has_any_list_changed() -> bool:
    """Detect the edits that Blender does not flag: a script that moves or removes a list item."""
    try:
        for record in runtime.records.values():
            if plan := record.plan:
                chains, uids = plan.rig.dhik_chains, record.uids
                # One chain has no order, and setting up its replacement synchronizes.
                is_same = len(uids) == 1 == len(chains) or [chain.uid for chain in chains] == uids
                if not is_same and is_writable(plan.rig):
                    return True
                if (counts := record.twist_bone_counts) and counts != _count_twist_bones(plan.rig):
                    return True
    except ReferenceError:  # A rig was removed.
        return True
    return False


def is_any_rig_outdated(compare_signatures: bool = False, compare_objects: bool = False) -> bool:
    """Detect the edits that call no update function, and that Blender's flags do not tell apart."""
    try:
        return has_any_list_changed() or any(
            _count_drivers(record.plan.rig) != record.driver_count
            or (compare_signatures and _compute_signature(record) != record.signature)
            or (compare_objects and _has_object_edit(record))
            for record in runtime.records.values()
            if record.plan
        )
    except ReferenceError:  # An object was removed.
        return True


def _has_object_edit(record: RigRecord) -> bool:
    return _describe_job_drivers(record) != record.job_drivers or any(
        _follows_head(owner) != was_following
        for owner, was_following in record.head_followers.items()
    )


def _follows_head(owner: Object) -> bool:
    return find_followed_head(owner) is not None


def _count_twist_bones(rig: Rig) -> dict[int, int]:
    return {chain.uid: count for chain in rig.dhik_chains if (count := len(chain.twist_bones))}


def _count_drivers(rig: Rig) -> int:
    animation = rig.animation_data
    return len(animation.drivers) if animation else 0


def _describe_job_drivers(record: RigRecord) -> list[Hashable]:
    """Return a summary of each job's trigger, and of the drivers that it has copies of."""
    descriptions = list[Hashable]()
    for job in record.live_jobs if record.driver_count else ():
        find_driver: Any = job.rig.animation_data.drivers.find
        trigger = find_driver(job.trigger_path)
        descriptions.append(trigger and trigger.mute)
        for curve in (find_driver(path, index=index) for path, index in job.copied_channels):
            descriptions.append(curve and (curve.driver.expression, describe_driver(curve)))
    return descriptions


def _compute_signature(record: RigRecord) -> Hashable:
    assert record.plan
    rig, signature = record.plan.rig, list[Hashable]()
    animation: Any = rig.animation_data
    signature += rig.dhik_format, rig.data.is_editmode, rig.data.pose_position
    signature += ((bone.name, bone.rotation_mode) for bone in rig.pose.bones)
    for user in get_active_action_users(rig):
        blend_type = getattr(user, "blend_type", None) or user.action_blend_type
        slot, is_full = get_slot(user), is_always_at_full_influence(animation, user)
        signature.append((user.action.session_uid, slot and slot.handle, blend_type, is_full))
    signature.append(bool(animation and (animation.action or animation.nla_tracks)))
    for curve in get_drivers(rig):
        signature.append((curve.data_path, curve.mute, curve.driver.is_valid))
    for chain in rig.dhik_chains:
        signature.append(len(chain.clips))
        for owner in (chain.target_bone and chain.target, chain.pole_bone and chain.pole):
            if owner and owner != rig and owner.pose:
                signature += owner.pose.bones.keys()
        if (
            not chain.has_side and chain.solver != "AIM"
        ):  # It takes its side once the user bends it.
            with suppress(ChainError):
                signature += (
                    get_rotation_values(bone).tobytes() for bone in get_chain_bones(chain)
                )
    return tuple(signature)
