"""The channels at which bones have given matrices, on all frames at once."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from ....dhik_core import RotationModes, rotation_part
from ...blender.arrays import Array, normalize
from ...blender.outputs import Output
from ..controls.matching import Frames, get_rest_frame


def compute_channels(outputs: Iterable[Output], frames: Frames) -> dict[Output, Array]:
    """Return the values `(F, 4)` of `outputs`. `frames` has their bones and parents."""
    return {
        output: (_compute_location if output.is_location else _compute_rotation)(
            output.bone, frames
        )
        for output in outputs
    }


def _get_unposed_frames(bone: Any, frames: Frames) -> Array:
    """Return the matrices that `bone` has under its posed parent with its own channels cleared."""
    rest = get_rest_frame(bone)
    if not bone.parent:
        return rest[None]
    return frames[bone.parent.name] @ np.linalg.solve(get_rest_frame(bone.parent), rest)


def _compute_rotation(bone: Any, frames: Frames) -> Array:
    is_inherited = bone.bone.use_inherit_rotation
    unposed = _get_unposed_frames(bone, frames) if is_inherited else get_rest_frame(bone)[None]
    # Blender's matrices hold the axes in columns.
    parent_axes = normalize(unposed[:, :3, :3].swapaxes(1, 2))
    quaternions = rotation_part(parent_axes @ frames[bone.name][:, :3, :3])[:, None]
    quaternions *= np.copysign(1.0, quaternions[..., :1])
    modes = RotationModes([bone.rotation_mode])
    return modes.unwrap(modes.to_channels(quaternions, np.zeros(quaternions.shape)))[:, 0]


def _compute_location(bone: Any, frames: Frames) -> Array:
    unposed = _get_unposed_frames(bone, frames)
    axes = unposed[:, :3, :3]
    if not bone.bone.use_local_location:
        axes = frames[bone.parent.name][:, :3, :3] if bone.parent else np.eye(3)[None]
    offsets = frames[bone.name][:, :3, 3] - unposed[:, :3, 3]
    return np.pad(np.linalg.solve(axes, offsets[..., None])[..., 0], ((0, 0), (0, 1)))
