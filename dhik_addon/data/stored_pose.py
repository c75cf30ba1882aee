"""The FK rotations of bones whose channels hold the result of the Solve button or of a bake.

Live chains need none of this, since they never write to the original rig.
"""

import json
from collections.abc import Collection, Iterable
from typing import NamedTuple

import numpy as np
from bpy.types import PoseBone

from ...dhik_core import RotationModes
from ..blender.actions import Channel
from ..blender.arrays import Floats
from ..blender.outputs import LOCATION_MODE, Output, get_output, has_output
from .properties import Rig

_ROUND_TRIP_TOLERANCE = 1e-6
"""The error of a quaternion that Blender has converted to a float32 matrix and back."""


class StoredRotation(NamedTuple):
    """Four rotation values before and after a solve. An `output` of NaN means a bake."""

    mode: str
    fk: Floats
    output: Floats

    @property
    def is_baked(self) -> bool:
        return bool(np.isnan(self.output[0]))


StoredPose = dict[str, StoredRotation]
"""By `Output.key`. The location of the hips is stored like a rotation, in `LOCATION_MODE`."""


def encode_pose(pose: StoredPose) -> tuple[str, str]:
    """Return the rotation modes by bone name as JSON, and the values as hexadecimal float32."""
    modes = {name: rotation.mode for name, rotation in pose.items()}
    values = np.array([(rotation.fk, rotation.output) for rotation in pose.values()], np.float32)
    return json.dumps(modes) if modes else "", values.tobytes().hex()


def decode_pose(modes: str, values: str) -> StoredPose:
    rows = np.frombuffer(bytes.fromhex(values), np.float32).reshape(-1, 2, 4)
    pairs = zip(json.loads(modes or "{}").items(), rows, strict=False)
    return {name: StoredRotation(mode, fk, output) for (name, mode), (fk, output) in pairs}


def load_pose(rig: Rig) -> StoredPose:
    return decode_pose(*json.loads(rig.dhik_stored_pose)) if rig.dhik_stored_pose else {}


def store_pose(rig: Rig, pose: StoredPose) -> None:
    text = json.dumps(encode_pose(pose)) if pose else ""
    if text != rig.dhik_stored_pose:
        rig.dhik_stored_pose = text


def recover_fk_values(output: Output, stored: StoredRotation, current: Floats) -> Floats:
    """Return the FK values behind the `current` values of `output`.

    A value that differs from the stored output was set by a key or by the user, so it is FK.
    """
    mode = output.mode
    if mode == stored.mode and current.tolist() == stored.output.tolist():
        return stored.fk
    is_output = (current == stored.output) & (mode == stored.mode)
    if not (is_output.all() or stored.is_baked or mode == LOCATION_MODE):
        # Changing the mode converts the values, and an exporter restores them through a matrix.
        values = np.array([stored.output, current], float)
        first, second = RotationModes([stored.mode, mode]).to_quaternions(values)
        error = min(np.linalg.norm(first - second), np.linalg.norm(first + second))
        is_output |= error < _ROUND_TRIP_TOLERANCE
    return np.where(is_output, convert_fk_values(stored, mode), current)


def restore_fk_pose(rig: Rig, keys: Iterable[str]) -> None:
    """Undo the Solve button on the outputs with these keys."""
    pose = load_pose(rig)
    for key in keys:
        if key in pose and has_output(rig, key) and not pose[key].is_baked:
            _restore_output(get_output(rig, key), pose.pop(key), set())
    store_pose(rig, pose)


def accept_as_fk_pose(rig: Rig, outputs: Iterable[PoseBone | Output]) -> None:
    """Make the current values of `outputs`, or rotations of bones, their FK pose."""
    names = {output.key if isinstance(output, Output) else output.name for output in outputs}
    store_pose(rig, {name: stored for name, stored in load_pose(rig).items() if name not in names})


def update_stored_pose(
    rig: Rig,
    solved_names: Collection[str],
    inactive_names: Collection[str],
    baked_pose: StoredPose,
    keyed_channels: set[Channel],
) -> None:
    """Restore the FK rotation of every stored bone that is neither solved nor baked any more.

    Args:
        solved_names: The bones that keep the result of the Solve button.
        inactive_names: The bones of chains for another clip. They are restored but stay stored,
            since an exporter puts the solved pose back after it has played each clip.
    """
    pose = {name: stored for name, stored in baked_pose.items() if has_output(rig, name)}
    for name, stored in load_pose(rig).items():
        if not has_output(rig, name) or name in pose:
            continue
        if stored.is_baked or name not in solved_names:
            _restore_output(get_output(rig, name), stored, keyed_channels)
        if not stored.is_baked and (name in solved_names or name in inactive_names):
            pose[name] = stored
    store_pose(rig, pose)


def _restore_output(output: Output, stored: StoredRotation, keyed_channels: set[Channel]) -> None:
    current = output.get_values()
    if stored.is_baked:
        is_keyed = output.get_mask(keyed_channels)
        fk = np.where(is_keyed, current, convert_fk_values(stored, output.mode))
    else:
        fk = recover_fk_values(output, stored, current)
    if not np.array_equal(fk, current, equal_nan=True):
        output.set_values(fk)


def convert_fk_values(stored: StoredRotation, mode: str) -> Floats:
    """Return the FK values of `stored` in the rotation mode `mode`."""
    if mode == stored.mode:
        return stored.fk
    rest_values = np.array([[0.0, 0, 1, 0] if mode == "AXIS_ANGLE" else [0.0] * 4])
    quaternion = RotationModes([stored.mode]).to_quaternions(stored.fk[None].astype(float))
    return RotationModes([mode]).to_channels(quaternion, rest_values)[0].astype(np.float32)
