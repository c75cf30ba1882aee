"""The action that a capture tool writes: making it, playing it, and going back from it."""

import json
from collections.abc import Mapping
from typing import Any, NamedTuple

import bpy
import numpy as np
from bpy.app.translations import pgettext_rpt as rpt_

from ...blender.actions import (
    HAS_SLOTS,
    Channel,
    assign_action,
    ensure_channelbag,
    find_slot,
    get_all_curves,
    index_channelbags,
)
from ...blender.armature import is_local
from ...blender.arrays import Array
from ...blender.curves import (
    CurveData,
    CurveEditor,
    compute_checksum,
    index_curves,
    is_same_curve,
    read_curve,
)
from ...blender.errors import ChainError
from ...blender.keyframes import make_linear_keyframes
from ...blender.nla import get_active_action_users, get_all_action_users
from ...blender.outputs import Output
from ...data.bake_records import ActionSlot, resolve_handle
from ...data.capture import get_capture_source
from ...data.character import mark_clip
from ...data.properties import Rig
from ...solving.progress import Progress, ProgressGenerator
from ...solving.synchronization import synchronize_rigs


class ResultPlan(NamedTuple):
    """What `write_result` writes.

    Attributes:
        tool: `LOCK_FEET` or `RETARGET`.
        source: The clip that the tool has read. It may belong to another rig.
        is_copy: Whether the result starts as a copy of `source`, or empty.
        channels: The values `(F, 4)` at `times` `(F,)`.
        uses_controls: Whether a character's controls apply to the result, or None if unknown.
    """

    tool: str
    name: str
    source: ActionSlot
    is_copy: bool
    times: Array
    channels: Mapping[Output, Array]
    uses_controls: bool | None = None


def write_result(rig: Rig, plan: ResultPlan) -> ProgressGenerator[ActionSlot]:
    """Return a new action that nothing uses yet. If it is cancelled, the action is removed."""
    source = plan.source
    action: Any = source.action.copy() if plan.is_copy else bpy.data.actions.new(plan.name)
    try:
        handle = source.handle
        if not plan.is_copy:
            handle = action.slots.new("OBJECT", rig.name).handle if HAS_SLOTS else 0
        editor = CurveEditor(ensure_channelbag(action, find_slot(action, handle)))
        is_cyclic, checksums = _is_cyclic(source), []
        for index, (output, values) in enumerate(plan.channels.items()):
            yield Progress(rpt_("Writing keys"), index / len(plan.channels))
            for channel, column in zip(output.list_channels(), values.T, strict=False):
                count = len(column) if np.ptp(column) else 1
                data = CurveData(
                    make_linear_keyframes(plan.times[:count], column[:count]),
                    output.bone.name,
                    modifiers=[_describe_cycles(output)] * is_cyclic,
                )
                editor.write_curve(channel, data)
                checksums.append((*channel, compute_checksum(data)))
    except BaseException:
        bpy.data.actions.remove(action)
        raise
    action.property_unset("dhik_capture")
    record = action.dhik_capture
    record.tool, record.name, record.checksums = plan.tool, plan.name, json.dumps(checksums)
    record.source, record.source_handle = source
    mark_clip(action, plan.uses_controls)
    action.update_tag()
    return ActionSlot(action, handle)


def commit_result(rig: Rig, result: ActionSlot, is_played: bool = True) -> list[str]:
    """Keep the result of `write_result`, in place of an earlier one from the same source.

    Args:
        is_played: Whether it replaces the topmost clip that plays on `rig`.

    Returns:
        Notes for the user.
    """
    action: Any = result.action
    notes = list[str]()
    record, animation = action.dhik_capture, rig.animation_data_create()
    users = get_active_action_users(rig)
    replaced = ActionSlot.from_user(users[-1] if users else animation)
    earlier = _find_earlier_result(rig, action, replaced.action)
    if earlier and earlier == replaced.action:
        record.previous = earlier.dhik_capture.previous
        record.previous_handle = earlier.dhik_capture.previous_handle
    else:
        record.previous, record.previous_handle = replaced
    for kept in filter(None, (action, record.source, replaced.action)):
        if is_local(kept):
            kept.use_fake_user = True
    _copy_chain_clips(rig, record.source, action)
    if is_played:
        for user in [user for user in users if ActionSlot.from_user(user) == replaced] or [
            animation
        ]:
            assign_action(user, action, find_slot(*result))
    if earlier and _is_unedited(earlier):
        _remove_from_chains(rig, earlier)
        earlier.user_remap(action)
        bpy.data.actions.remove(earlier)
    elif earlier:
        notes.append(rpt_('"{}" has your edits, and stays in the file').format(earlier.name))
    action.name, action.use_fake_user = record.name, True
    record.name = action.name
    synchronize_rigs()
    return notes


def find_active_result(rig: Rig) -> ActionSlot | None:
    """Return the topmost clip that plays, if a capture tool has made it."""
    users = get_active_action_users(rig)
    return ActionSlot.from_user(users[-1]) if users and users[-1].action.dhik_capture.tool else None


def revert_result(rig: Rig, result: ActionSlot) -> list[str]:
    """Play what played before `result`, which is deleted unless it is edited. Return notes."""
    action: Any = result.action
    record = action.dhik_capture
    if not record.source:
        raise ChainError(rpt_('The source of "{}" has been deleted').format(action.name))
    previous = record.previous
    slot = previous and find_slot(previous, resolve_handle(previous, record.previous_handle))
    for user in get_all_action_users(rig):
        if ActionSlot.from_user(user) == result:
            assign_action(user, previous, slot)
    if not _is_unedited(action):
        return [rpt_('"{}" has your edits, and stays in the file').format(action.name)]
    _remove_from_chains(rig, action)
    if action.users <= action.use_fake_user:
        bpy.data.actions.remove(action)
    return []


def _find_earlier_result(rig: Rig, action: Any, active: Any) -> Any:
    """Return the last result of the same tool and source that is not another rig's, or None."""
    tool = action.dhik_capture.tool
    source = get_capture_source(action, tool)
    foreign_actions = {
        user.action
        for owner in bpy.data.objects
        if owner != rig
        for user in get_all_action_users(owner)
    }
    candidates = [
        other
        for other in list[Any](bpy.data.actions)
        if other != action
        and get_capture_source(other, tool) == source
        and other not in foreign_actions
        and (other == active or other.name.startswith(action.dhik_capture.name))
    ]
    return active if active in candidates else max(candidates, key=_is_unedited, default=None)


def _is_unedited(action: Any) -> bool:
    """Return whether `action` has only what the tool wrote, and unchanged curves of its source."""
    record = action.dhik_capture
    if not is_local(action) or action.name != record.name or action.asset_data:
        return False
    source, checksums = record.source, dict[Channel, int]()
    if len(action.pose_markers) > len(source.pose_markers):
        return False
    for path, index, checksum in json.loads(record.checksums):
        checksums[path, index] = checksum
    unseen, source_bags = set(checksums), index_channelbags(source)
    for handle, bag in index_channelbags(action).items():
        source_curves = index_curves(source_bags.get(handle))
        for channel, curve in index_curves(bag).items():
            data = read_curve(curve)
            if checksums.get(channel) == compute_checksum(data):
                unseen.discard(channel)
                cycles = [item for item in data.modifiers if item["type"] == "CYCLES"]
                expected = CurveData({"co": data.keyframes["co"]}, modifiers=cycles)
            else:
                original = source_curves.get(channel)
                expected = original and read_curve(original)
            if not is_same_curve(data, expected):
                return False
    return not unseen


def _is_cyclic(clip: ActionSlot) -> bool:
    modifiers = (modifier for curve in get_all_curves(clip.action) for modifier in curve.modifiers)
    return any(modifier.type == "CYCLES" for modifier in modifiers)


def _describe_cycles(output: Output) -> dict[str, Any]:
    mode = "REPEAT_OFFSET" if output.mode != "QUATERNION" else "REPEAT"
    return {"type": "CYCLES", "mode_before": mode, "mode_after": mode}


def _copy_chain_clips(rig: Rig, source: Any, action: Any) -> None:
    """Make the chains that are limited to `source` apply to `action` too."""
    for chain in rig.dhik_chains:
        if any(clip.action == source for clip in chain.clips):
            chain.clips.add().action = action


def _remove_from_chains(rig: Rig, action: Any) -> None:
    for chain in rig.dhik_chains:
        for index, clip in reversed(list(enumerate(chain.clips))):
            if clip.action == action and len(chain.clips) > 1:
                chain.clips.remove(index)
