"""Reading the bones of a rig on every frame of one clip."""

from collections.abc import Iterable
from contextlib import ExitStack
from typing import NamedTuple

import numpy as np
from bpy.app.translations import pgettext_rpt as rpt_
from bpy.types import Depsgraph, NlaStrip

from ...bake.playback import play_clip, preserve_pose
from ...blender.arrays import Array, broadcast_batch
from ...blender.drivers import Dependency
from ...blender.errors import ChainError
from ...blender.frames import (
    TimeMapping,
    check_frame_range,
    get_action_range,
    get_strip_mapping,
    list_sample_times,
)
from ...blender.nla import get_active_action_users
from ...blender.objects import get_scene
from ...data.bake_records import ActionSlot
from ...data.properties import Rig
from ...solving.frame_sources import add_object_matrix
from ...solving.input_buffer import Field, InputBuffer
from ...solving.progress import ProgressGenerator
from ...solving.sampling import sample_rig


class ClipSamples(NamedTuple):
    """A clip at F times. The arrays may be read-only.

    Attributes:
        times: `(F,)`, in the action's own frames.
        to_world: `(F, 4, 4)`, the object's matrix.
        frames: The evaluated matrices `(F, 4, 4)` in armature space, by bone name.
    """

    times: Array
    frame_rate: float
    to_world: Array
    frames: dict[str, Array]


def get_active_clip(rig: Rig) -> ActionSlot:
    """Return the topmost clip that plays on `rig`, or raise ChainError."""
    if not (users := get_active_action_users(rig)):
        raise ChainError(rpt_('"{}" has no clip. Assign an action to it').format(rig.name))
    return ActionSlot.from_user(users[-1])


def get_clip_mapping(rig: Rig) -> TimeMapping:
    """Return the map from the frames of `get_active_clip` to the scene's."""
    strips = [user for user in get_active_action_users(rig)[-1:] if isinstance(user, NlaStrip)]
    return get_strip_mapping(strips[0]) if strips else TimeMapping()


def list_clip_times(clip: ActionSlot) -> Array:
    """Return the whole frames and the ends of `clip`. Raise ChainError if it has under two."""
    first, last = get_action_range(clip.action, clip.get_channelbag()) or (0.0, 0.0)
    check_frame_range(first, last)
    if len(times := list_sample_times(first, last)) < 2:
        message = rpt_('The clip "{}" has no motion: it needs keys on at least two frames')
        raise ChainError(message.format(clip.action.name))
    return times


def sample_clip(
    rig: Rig, clip: ActionSlot, bone_names: Iterable[str], times: Array, depsgraph: Depsgraph
) -> ProgressGenerator[ClipSamples]:
    """Play `clip` alone, with its constraints and live chains, and read it at its `times`."""
    with ExitStack() as cleanup:
        preserve_pose(cleanup, rig)
        placement, _ = play_clip(cleanup, rig, clip)
        task, scene_times = (
            rpt_('Reading "{}"').format(clip.action.name),
            placement.mapping.to_scene(times),
        )
        samples = yield from sample_bones(rig, bone_names, scene_times, task, depsgraph)
    return samples._replace(times=times)


def sample_bones(
    rig: Rig, bone_names: Iterable[str], times: Array, task: str, depsgraph: Depsgraph
) -> ProgressGenerator[ClipSamples]:
    """Read what plays at the scene's animation `times`."""
    names = list(dict.fromkeys(bone_names))

    def add_fields(buffer: InputBuffer) -> tuple[Field, Field]:
        evaluated = buffer.lookup.rig
        bones = [evaluated.pose.bones[name] for name in names]
        return add_object_matrix(buffer, evaluated), buffer.add_bone_matrices(bones)

    dependencies = [Dependency(rig), *(Dependency(rig, name) for name in names)]
    fields, samples = yield from sample_rig(rig, dependencies, add_fields, times, task, depsgraph)
    to_world, frames = (_to_matrices(samples[field], len(times)) for field in fields)
    render = get_scene(depsgraph).render
    frames_by_name = dict(zip(names, frames.swapaxes(0, 1), strict=True))
    return ClipSamples(times, render.fps / render.fps_base, to_world[:, 0], frames_by_name)


def _to_matrices(values: Array, frame_count: int) -> Array:
    matrices = values.reshape(len(values), -1, 4, 4)
    x, y, z = (matrices[..., index, :3] for index in range(3))
    if not (np.isfinite(matrices).all() and (np.cross(x, y) * z).sum(-1).all()):
        raise ChainError(rpt_("The rig or a bone has zero scale or a value that is not finite"))
    return broadcast_batch(matrices.swapaxes(2, 3), frame_count)
