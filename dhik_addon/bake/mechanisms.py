"""Leaving a control rig's mechanism bones without keys, where a chain has not moved them."""

from typing import Any

import numpy as np

from ..blender.armature import get_rotation_channels
from ..blender.constraints import SCALE_ONLY_TYPES
from .working_copy import WorkingCopy

_VALUE_TOLERANCE = 1e-5


def remove_mechanism_keys(copy: WorkingCopy) -> None:
    """Remove the new curves of each bone with a scale constraint, if they only hold its FK pose."""
    editor, layers, bones = copy.create_editor(), copy.history.layers, copy.rig.pose.bones
    for name, stored in copy.fk_pose.items():
        bone: Any = bones.get(name)
        if not (bone and any(item.type in SCALE_ONLY_TYPES for item in bone.constraints)):
            continue
        channels = get_rotation_channels(bone)
        curves = list(map(editor.read_curve, channels))
        is_new = all(channel in layers and not layers[channel][-1].before for channel in channels)
        if is_new and all(
            curve and np.abs(curve.keyframes["co"][:, 1] - value).max() <= _VALUE_TOLERANCE
            for curve, value in zip(curves, stored.fk, strict=False)
        ):
            for channel in channels:
                editor.write_curve(channel, None)
                layers[channel][-1] = layers[channel][-1]._replace(written=None)
