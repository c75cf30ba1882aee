"""Baking clips for the duration of an export."""

from collections.abc import Iterable
from contextlib import ExitStack
from typing import Any, NamedTuple

import numpy as np
from bpy.types import Depsgraph, PoseBone

from ...blender.actions import (
    Channel,
    get_all_curves,
    get_channel,
    is_curve_evaluated,
    is_path_valid,
)
from ...blender.armature import get_rotation_property, get_transform_paths
from ...blender.curves import CurveData, CurveEditor, read_curves
from ...blender.drivers import Dependency
from ...blender.frames import get_action_range
from ...blender.keyframes import make_linear_keyframes
from ...blender.nla import get_animation_data
from ...blender.temporary import preserve_properties
from ...data.backups import restore_paths
from ...data.bake_history import CHAINS_PATH
from ...data.bake_records import ActionSlot
from ...data.properties import Clip, Rig
from ...solving.progress import ProgressGenerator, run_to_completion
from ...solving.sampling import find_upstream
from ..commit import replace_action
from ..flatten import read_channel
from ..options import BakeOptions
from ..pending import bake_playback
from ..playback import play_clip, preserve_pose
from ..run import label_steps
from .constraints import key_constrained_bones

NO_CLIP = ActionSlot(None, 0)  # pyright: ignore[reportArgumentType]
"""Stands for the motion that the chains have while no clip plays."""


class ExportedClip(NamedTuple):
    """`clip` and its temporary `bake`, which sets every channel that another clip may change."""

    clip: ActionSlot
    bake: ActionSlot


def bake_clips(
    cleanup: ExitStack,
    rig: Rig,
    clips: list[ActionSlot],
    uids: tuple[int, ...] | None,
    constrained_bones: list[PoseBone],
    depsgraph: Depsgraph,
) -> list[ExportedClip]:
    """Bake a copy of each of `clips`, which `cleanup` removes. `NO_CLIP` counts only if it moves.

    Args:
        uids: The chains to bake, if not all enabled ones. They must be suspended.
        constrained_bones: The bones whose constraints are baked too.
    """
    options = BakeOptions(uids=uids, plays_alone=True, keeps_bakes=True)
    bags = filter(None, (clip.get_channelbag() for clip in clips))
    channels = {get_channel(curve) for bag in bags for curve in bag.fcurves}
    if any(
        get_animation_data(node.owner)
        for node in find_upstream([Dependency(rig)])
        if node.owner != rig
    ):
        # The glTF exporter samples motion from a parent or a constraint only on keyed channels.
        for name, size in (("location", 3), get_rotation_property(rig.rotation_mode), ("scale", 3)):
            channels.update((name, index) for index in range(size))
    preserve_properties(cleanup, rig, (path for path, _ in channels))

    def bake_clip(clip: ActionSlot) -> ProgressGenerator[ExportedClip]:
        with ExitStack() as playback:
            preserve_pose(playback, rig)
            placement, _ = play_clip(playback, rig, clip)
            constants = _read_constant_channels(rig, channels)
            pending = yield from bake_playback(rig, options, placement, depsgraph)
            bake = pending.copy.slot
            cleanup.callback(pending.copy.remove_action)
            if pending.summaries:
                pending.copy.store_record(bake)
            _complete_action(bake, constants)
            if constrained_bones:
                yield from key_constrained_bones(
                    rig, constrained_bones, bake, placement.mapping, depsgraph
                )
        return ExportedClip(clip, bake)

    exported = [
        run_to_completion(label_steps((clip.action or rig).name, bake_clip(clip))) for clip in clips
    ]
    return [found for found in exported if found.clip.action or _has_motion(found.bake)]


def substitute_action(cleanup: ExitStack, action: Clip, bake: Clip) -> None:
    """Give `bake` the name and the users of `action`, and hide that from exporters."""
    name, source = action.name, bake.dhik_bake.source

    def restore_action() -> None:
        bake.user_remap(action)
        bake.name = "dhik Export"
        if not action.library:
            action.name = name
        restore_paths(get_all_curves(action))

    cleanup.callback(restore_action)
    replace_action(action, bake)
    bake.dhik_bake.source = source


def _read_constant_channels(rig: Rig, keyed: Iterable[Channel]) -> dict[Channel, float]:
    """Return the values of `keyed`, and of the bone channels that exporters would clear."""
    channels = {channel for channel in keyed if not channel[0].startswith(CHAINS_PATH)}
    for path, (bone, name) in get_transform_paths(rig).items():
        definition: Any = bone.bl_rna.properties[name]
        if getattr(bone, name)[:] != definition.default_array[:]:
            channels.update((path, index) for index in range(definition.array_length))
    return {
        channel: read_channel(rig, *channel)
        for channel in sorted(channels)
        if is_path_valid(rig, channel[0])
    }


def _complete_action(bake: ActionSlot, constants: dict[Channel, float]) -> None:
    """Fix the range of `bake`, and key `constants` on the channels that it leaves alone."""
    action, editor = bake.action, CurveEditor(bake.get_channelbag())
    # From a start between two frames, the FBX exporter would sample between the baked keys.
    first, last = map(round, get_action_range(action, bake.get_channelbag()) or (0, 0))
    action.use_frame_range, action.frame_range = True, (first, last)
    for channel, value in constants.items():
        if not ((curve := editor.curves.get(channel)) and is_curve_evaluated(curve)):
            editor.write_curve(channel, None)
            editor.write_curve(
                channel, CurveData(make_linear_keyframes(np.array([first], float), np.array(value)))
            )


def _has_motion(bake: ActionSlot) -> bool:
    curves = read_curves(bake.get_channelbag()).values()
    return any(np.ptp(curve.keyframes["co"][:, 1]) > 0 for curve in curves)
