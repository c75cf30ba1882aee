"""Choosing which keyframes of a bake to keep."""

from typing import NamedTuple

import numpy as np
from bpy.app.translations import pgettext_iface as iface_
from bpy.types import Depsgraph

from ...dhik_core import RotationModes, reduce_keyframes
from ..blender.armature import iterate_subtree
from ..blender.arrays import Array, Floats, Mask, broadcast_batch
from ..blender.frames import TimeMapping
from ..data.properties import Rig
from ..solving.input_buffer import InputBuffer
from ..solving.progress import Progress, ProgressGenerator, map_progress
from ..solving.sampling import sample_rig
from ..solving.tree_reader import TreeReader, create_skeleton, pose_skeleton
from .muting import mute_unused_curves
from .solve import Track, list_bake_dependencies

_LOOP_TOLERANCE = 1e-3
"""A clip is cyclic if no quaternion ends farther than this from its first value."""


class ReducedKeys(NamedTuple):
    """One bone's keyframes: the frames `(F,)` that have one, and the slopes `(key_count, 4)`."""

    mask: Mask
    slopes: Array


def reduce_tracks(
    rig: Rig,
    tracks: list[Track],
    times: Array,
    mapping: TimeMapping,
    step: float,
    tolerance: float,
    depsgraph: Depsgraph,
) -> ProgressGenerator[dict[str, ReducedKeys]]:
    """Return keyframes by bone name that keep every joint below within `tolerance` of `tracks`.

    Args:
        step: The spacing of most of `times`.
    """
    baked = {
        name: values for track in tracks for name, values in track.get_output_channels().items()
    }
    roots = [rig.pose.bones[track.job.bone_names[0]] for track in tracks]
    roots = [
        root for root in roots if not any(bone.name in baked for bone in root.parent_recursive)
    ]
    subtrees = [[bone.name for bone in iterate_subtree(rig, root)] for root in roots]

    def create_readers(buffer: InputBuffer) -> list[TreeReader]:
        bones = buffer.lookup.rig.pose.bones
        return [TreeReader(buffer, [bones[name] for name in names]) for names in subtrees]

    dependencies = list_bake_dependencies([track.job for track in tracks])
    read_task, reduce_task = iface_("Reading the rig"), iface_("Reducing keys")
    with mute_unused_curves(rig, (name for names in subtrees for name in names), dependencies):
        readers, samples = yield from sample_rig(
            rig, dependencies, create_readers, mapping.to_scene(times), read_task, depsgraph
        )

    # An end between two frames makes a short interval, whose keyframes are always kept.
    short_intervals = np.flatnonzero(~np.isclose(np.diff(times), step)).tolist()
    kept_indices = [index for interval in short_intervals for index in (interval, interval + 1)]
    reduced = {}
    for names, reader in zip(subtrees, readers, strict=True):
        tree, modes = reader.get_inputs(samples), RotationModes(reader.signature.rotation_modes)
        world_tree = tree._replace(parent_frame=tree.to_world @ tree.parent_frame)
        channels = np.array(broadcast_batch(tree.rotations, len(times)))
        is_keyed = np.array([name in baked for name in names])
        for joint_index in np.flatnonzero(is_keyed):
            channels[:, joint_index] = baked[names[joint_index]]
        first, last = modes.to_quaternions(channels[[0, -1]])[:, is_keyed]
        loop_errors = np.linalg.norm([first - last, first + last], axis=-1).min(0)
        steps = reduce_keyframes(
            pose_skeleton(create_skeleton(reader.signature), world_tree),
            modes,
            channels,
            is_keyed,
            np.array([(0.0, rig.data.bones[name].length, 0.0) for name in names]),
            tolerance,
            keep=kept_indices,
            first_frame=times[0] / step,
            cyclic=bool(loop_errors.max() < _LOOP_TOLERANCE),
        )
        keys = yield from map_progress(steps, lambda fraction: Progress(reduce_task, fraction))
        for joint_index in np.flatnonzero(is_keyed):
            mask = keys.mask[:, joint_index]
            reduced[names[joint_index]] = ReducedKeys(mask, keys.slopes[mask, joint_index] / step)
    for key in baked.keys() - reduced.keys():
        reduced[key] = _reduce_location(baked[key], times)
    return reduced


def _reduce_location(values: Floats, times: Array) -> ReducedKeys:
    """Drop only keyframes inside a constant run, so that the rotations have the tolerance."""
    is_changed = np.diff(values, axis=0).any(1)
    mask = np.r_[True, is_changed] | np.r_[is_changed, True]
    slopes = np.gradient(values, times, axis=0) if len(times) > 1 else np.zeros_like(values)
    is_moving = np.r_[True, is_changed] & np.r_[is_changed, True]
    return ReducedKeys(mask, np.array(slopes * is_moving[:, None], float)[mask])
