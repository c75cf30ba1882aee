"""Turning the result of the NLA into plain keys."""

from contextlib import ExitStack
from typing import Any

import numpy as np
from bpy.app.translations import pgettext_iface as iface_
from bpy.types import Depsgraph, NlaStrip
from mathutils import Quaternion

from ..blender.actions import (
    ActionUser,
    Channel,
    get_channel,
    get_curves,
    get_keyed_channels,
    is_path_valid,
)
from ..blender.armature import TRANSFORM_SIZES, get_transform_paths
from ..blender.arrays import Floats, broadcast_batch
from ..blender.curve_edits import find_key_edits
from ..blender.curves import CurveData, Curves
from ..blender.frames import FrameRange
from ..blender.keyframes import make_linear_keyframes
from ..blender.nla import ACTION_INFLUENCE, get_active_action_users, has_evaluated_strips
from ..blender.temporary import preserve_properties, set_property
from ..data.bake_history import CHAINS_PATH, BakeHistory
from ..data.properties import Rig
from ..solving.frame_sources import get_animation_dependency
from ..solving.input_buffer import Field, InputBuffer, get_number
from ..solving.progress import ProgressGenerator
from ..solving.sampling import sample_rig
from .blending import (
    get_exclusive_blending,
    read_blending,
)
from .ranges import BakeRange, trim_range


def is_action_exclusive(animation: Any) -> bool:
    """Return whether an active action alone decides the channels that it keys."""
    if not has_evaluated_strips(animation):
        return True
    blending = get_exclusive_blending(animation)
    curves = (
        curve for user in get_active_action_users(animation.id_data) for curve in get_curves(user)
    )
    is_faded = any(
        get_channel(curve) == ACTION_INFLUENCE
        and any(key.co.y != 1 for key in curve.keyframe_points)
        for curve in curves
    )
    return not is_faded and read_blending(animation, blending) == blending


def get_sole_action_user(rig: Rig) -> ActionUser:
    """Return the only active action user, if it plays its action unmodified. Else None."""
    users = get_active_action_users(rig)
    if len(users) != 1:
        return None
    (user,) = users
    if not isinstance(user, NlaStrip):
        return user if is_action_exclusive(user) else None
    timing = user.frame_start - user.action_frame_start, user.scale, user.repeat
    is_retimed = timing != (0, 1, 1) or user.use_reverse or user.use_animated_time
    is_faded = user.use_animated_influence or user.blend_in or user.blend_out
    return None if is_retimed or is_faded or user.blend_type != "REPLACE" else user


def flatten_nla(
    rig: Rig, bake_range: BakeRange, depsgraph: Depsgraph
) -> ProgressGenerator[tuple[dict[Channel, CurveData], FrameRange]]:
    """Return curves with which an exclusive action plays as the NLA does now, and their range."""
    animation: Any = rig.animation_data
    own_channels = get_keyed_channels([animation])
    keyed = get_keyed_channels(get_active_action_users(rig))
    if is_action_exclusive(animation):
        keyed = {
            channel for channel in keyed - own_channels if not channel[0].startswith(CHAINS_PATH)
        }
    else:
        keyed |= own_channels
    channels = [channel for channel in sorted(keyed) if is_path_valid(rig, channel[0])]
    first, last = (
        min(bake_range.first, bake_range.outer[0]),
        max(bake_range.last, bake_range.outer[1]),
    )
    bake_range = bake_range._replace(first=first, last=last, is_default=True)
    times, transforms = bake_range.list_times(len(channels)), get_transform_paths(rig)
    if not channels:
        return {}, (first, last)

    def add_channels(buffer: InputBuffer) -> dict[Channel, Field]:
        bones, fields = list(buffer.lookup.rig.pose.bones), {}
        vectors = {
            name: buffer.add_bone_vectors(bones, name, size)
            for name, size in TRANSFORM_SIZES.items()
        }
        for path, index in channels:
            if path in transforms:
                bone, name = transforms[path]
                start = vectors[name].start + index
                start += buffer.lookup.bone_indices[bone.name] * TRANSFORM_SIZES[name]
                fields[path, index] = Field(start, start + 1, ())
            else:
                fields[path, index] = _add_channel(buffer, path, index)
        return fields

    task = iface_("Mixing the NLA")
    fields, samples = yield from sample_rig(
        rig, [get_animation_dependency(rig)], add_channels, times, task, depsgraph
    )
    values = {
        channel: broadcast_batch(samples[field], len(times)) for channel, field in fields.items()
    }
    if ACTION_INFLUENCE in values:
        values[ACTION_INFLUENCE] = np.ones(len(times))
    bake_range, kept = trim_range(bake_range, times, list(values.values()))
    curves = {
        (path, index): CurveData(
            make_linear_keyframes(times[kept], column[kept]),
            transforms[path][0].name if path in transforms else "",
        )
        for (path, index), column in values.items()
    }
    return curves, bake_range[:2]


def remap_keys(rig: Rig, history: BakeHistory, unbaked: Curves) -> None:
    """Make the keys that were set on a flattened mix give the same values under the NLA again.

    Args:
        unbaked: The curves of the active action. Their later keys hold results of the mix.
    """
    values: dict[tuple[str, float], dict[int, float]] = {}
    for (path, index), curve in unbaked.items():
        layers = history.layers.get((path, index))
        edits = find_key_edits(layers[0].before if layers and not layers[0].uids else None, curve)
        for time, value in edits.set_keys["co"].tolist():
            values.setdefault((path, time), {})[index] = value
    with ExitStack() as cleanup:
        preserve_properties(cleanup, rig, (path for path, _ in values))
        for (path, time), components in values.items():
            current: Any = rig.path_resolve(path) if is_path_valid(rig, path) else ""
            if isinstance(current, float):
                set_property(rig, path, components[0])
            elif hasattr(current, "__len__") and len(current) and isinstance(current[0], float):
                set_property(rig, path, [components.get(*pair) for pair in enumerate(current)])
            else:
                continue  # The NLA does not blend switches.
            # Keying inverts the blending. It takes a quaternion as a whole.
            for index in [-1] if isinstance(current, float | Quaternion) else components:
                rig.keyframe_insert(path, index=index, frame=time)


def read_channel(owner: Any, path: str, index: int) -> float:
    """Return the value of an animatable property as an F-curve holds it."""
    value = owner.path_resolve(path)
    if isinstance(value, str):
        return get_number(owner.path_resolve(path, False).data, path.rpartition(".")[2])
    return value[index] if hasattr(value, "__len__") else value


def _add_channel(buffer: InputBuffer, path: str, index: int) -> Field:
    rig = buffer.lookup.rig

    def read_value(output: Floats) -> None:
        output[0] = read_channel(rig, path, index)

    return buffer.add_source(read_value)
