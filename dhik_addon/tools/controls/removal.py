"""Remove Character Controls. What was animated with them stays, as keys on the rig's own bones."""

from contextlib import ExitStack
from typing import Any

import numpy as np
from bpy.types import Depsgraph

from ...bake.flatten import read_channel
from ...bake.merge import archive_action
from ...bake.options import BakeOptions
from ...bake.pending import create_pending_bake
from ...bake.run import label_steps, suspend_rig
from ...bake.working_copy import WorkingCopy
from ...blender.actions import Channel
from ...blender.armature import is_local
from ...blender.curves import CurveData, CurveEditor
from ...blender.edit_mode import check_bones_editable
from ...blender.nla import get_active_action_users
from ...data.bake_history import CHAINS_PATH
from ...data.bake_records import ActionSlot, find_record
from ...data.chains import ChainInput
from ...data.character import (
    has_control_keys,
    is_inserted_hips,
    list_character_chains,
    list_character_controls,
    mark_clip,
    uses_controls,
)
from ...data.clips import find_clip_versions, is_shared
from ...data.pins import get_pins
from ...data.properties import Rig
from ...solving.progress import run_to_completion
from ...solving.validation import check_not_tweaking
from ..pins import remove_pins
from .appearance import restore_bones, restore_display
from .bones import remove_bones
from .character import remove_part_chains
from .clips import has_bone_motion
from .shapes import remove_unused_shapes

_UNCHANGED_TOLERANCE = 1e-3
"""A baked channel this near to the clip's own, as after a move to the controls, is unchanged."""


def remove_character_controls(rig: Rig, depsgraph: Depsgraph) -> list[str]:
    """Restore `rig`. Return notes for the user."""
    check_bones_editable(rig)
    check_not_tweaking(rig)
    if (pinned := _list_pinned_controls(rig)) and not get_active_action_users(rig):
        rig.pose.bones[pinned[0].bone_name].keyframe_insert("location")  # Its motion needs a clip.
    clips = [
        clip
        for clip in find_clip_versions(rig)
        if clip.get_channelbag() and is_local(clip.action) and not is_shared(rig, clip)
    ]
    baked_curves = _bake_clips(rig, clips, depsgraph)
    controls, notes = list_character_controls(rig), list[str]()
    # Inserted hips stay if a clip moves them, since the rig's own bones cannot take that over.
    for hips in list(filter(is_inserted_hips, controls)):
        path = hips.path_from_id()
        curves = (curve for clip in clips for curve in clip.get_channelbag().fcurves)
        if any(curve.data_path.startswith(path) for curve in curves):
            hips.dhik_control = ""
            controls.remove(hips)
    paths = tuple(f"{bone.path_from_id()}." for bone in controls)
    for clip in clips:
        if curves := baked_curves.get(clip):
            notes.append(archive_action(clip.action.copy(), clip.action.name))
        editor = CurveEditor(clip.get_channelbag())
        obsolete = (channel for channel in editor.curves if channel[0].startswith(paths))
        editor.write_all((curves or {}) | dict.fromkeys(obsolete))
        mark_clip(clip.action, None)
    for target in pinned:
        remove_pins(target, get_pins(target), depsgraph)
    names = [bone.name for bone in controls]
    remove_part_chains(rig, set())
    restore_bones(rig)
    remove_bones(rig, names)
    restore_display(rig)
    rig.dhik_parts.clear()
    remove_unused_shapes()
    return notes


def _list_pinned_controls(rig: Rig) -> list[ChainInput]:
    targets = (ChainInput(rig, bone.name) for bone in list_character_controls(rig))
    return list(filter(get_pins, targets))


def _bake_clips(
    rig: Rig, clips: list[ActionSlot], depsgraph: Depsgraph
) -> dict[ActionSlot, dict[Channel, Any]]:
    """Return for each clip on the controls the curves that it needs to play without them."""
    uids = tuple(chain.uid for chain in list_character_chains(rig))
    options, curves = BakeOptions(uids=uids, plays_alone=True, keeps_bakes=True), {}
    has_pins = bool(_list_pinned_controls(rig))
    with suspend_rig(rig), ExitStack() as cleanup:
        for clip in clips:
            is_keyed = (
                has_pins or has_control_keys(rig, clip.action) or has_bone_motion(clip.action)
            )
            if is_keyed and uses_controls(rig, clip.action) and not find_record(rig, clip):
                steps = create_pending_bake(rig, options, depsgraph, clip)
                copy = run_to_completion(label_steps(clip.action.name, steps)).copy
                cleanup.callback(copy.remove_action)
                curves[clip] = _find_changed_curves(rig, clip, copy)
    return curves


def _find_changed_curves(rig: Rig, clip: ActionSlot, copy: WorkingCopy) -> dict[Channel, Any]:
    """Return the baked curves of each property that the chains change in `clip`."""
    editor, originals = copy.create_editor(), CurveEditor(clip.get_channelbag()).curves
    channels = (
        channel for channel in copy.changed_channels if not channel[0].startswith(CHAINS_PATH)
    )
    baked = {
        channel: curve for channel in sorted(channels) if (curve := editor.read_curve(channel))
    }

    def is_changed(channel: Channel, curve: CurveData) -> bool:
        times, values = curve.keyframes["co"].T
        original = originals.get(channel)
        expected = list(map(original.evaluate, times)) if original else read_channel(rig, *channel)
        return np.abs(values - expected).max() > _UNCHANGED_TOLERANCE

    paths = {channel[0] for channel, curve in baked.items() if is_changed(channel, curve)}
    return {channel: curve for channel, curve in baked.items() if channel[0] in paths}
