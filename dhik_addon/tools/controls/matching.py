"""The channels at which a chain's control bones reproduce a pose."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from ....dhik_core import RotationModes, rotation_part
from ...blender.arrays import Array, transform_points
from ...blender.outputs import Output
from ...blender.transforms import to_rotation_matrix
from ...data.chains import get_chain_bones, set_rotation_offset
from ...data.properties import Chain, Rig
from ...solving.start_pose import StartPose, get_tip_offset

Frames = Mapping[str, Array]
"""Matrices `(B, 4, 4)` in armature space, by bone name."""

_NOISE = 5e-6
"""A smaller change from the rest pose, in radians or sizes of the rig, is float32 rounding."""


def get_rest_frame(bone: Any) -> Array:
    return np.array(bone.bone.matrix_local)


def read_frames(rig: Rig, name: str) -> dict[str, Array]:
    """Return the pose's `"matrix"` or the rest pose's `"matrix_local"` as `Frames`."""
    bones: Any = rig.pose.bones if name == "matrix" else rig.data.bones
    values = np.empty(16 * len(bones), np.float32)
    bones.foreach_get(name, values)
    return dict(
        zip(bones.keys(), values.reshape(-1, 1, 4, 4).swapaxes(2, 3).astype(float), strict=True)
    )


def create_start_pose(chain: Chain, frames: Frames) -> StartPose:
    """Return the pose of `chain`, with armature space as its world."""
    chain_frames = np.stack([frames[bone.name] for bone in get_chain_bones(chain)], 1)
    return StartPose(chain_frames, get_tip_offset(chain), np.eye(4)[None])


def list_own_controls(chain: Chain) -> dict[str, Any]:
    """Return the control bones of `chain` that are in its own rig, by role."""
    rig = chain.rig
    names = {
        "target": chain.target == rig and chain.target_bone,
        "pole": chain.pole == rig and chain.pole_bone,
        "roll": chain.roll_bone,
    }
    return {
        role: bone for role, name in names.items() if name and (bone := rig.pose.bones.get(name))
    }


def list_needed_bones(chains: Iterable[Chain]) -> list[str]:
    """Return the bones whose frames `match_controls` reads."""
    bones = list[Any]()
    for chain in chains:
        parents = (control.parent for control in list_own_controls(chain).values())
        bones += *get_chain_bones(chain), *filter(None, parents)
    return list(dict.fromkeys(bone.name for bone in bones))


def match_controls(chain: Chain, frames: Frames) -> dict[Output, Array]:
    """Return the values `(B, 4)` of the controls' channels at which `chain` keeps `frames`."""
    controls, pose = list_own_controls(chain), create_start_pose(chain, frames)
    frames, values = dict(frames), dict[Output, Array]()
    for role, control in controls.items():
        rest, parent = get_rest_frame(control), control.parent
        if parent:
            rest = frames[parent.name] @ np.linalg.inv(get_rest_frame(parent)) @ rest
        basis = np.tile(np.eye(4), (len(pose.frames), 1, 1))
        if role != "roll":
            desired = _compute_desired_frame(chain, role, control, pose)
            local = np.linalg.inv(rest) @ desired
            basis[:, :3, 3] = local[:, :3, 3]
            if role == "target" and chain.use_rotation:
                basis[:, :3, :3] = (
                    local[:, :3, :3] / np.linalg.norm(local[:, :3, :3], axis=1)[:, None]
                )
            size = np.abs(pose.points).max() + np.abs(desired[:, :3, 3]).max()
            basis[:, :3, 3] *= np.abs(basis[:, :3, 3]).max() > _NOISE * size
            values[Output(control, is_location=True)] = basis[:, :, 3] * (1, 1, 1, 0)
            frames[control.name] = rest @ basis
        if not all(control.lock_rotation):
            quaternions, modes = rotation_part(basis), RotationModes([control.rotation_mode])
            quaternions[:, 1:] *= np.abs(quaternions[:, 1:]).max() > _NOISE
            quaternions *= np.copysign(1.0, quaternions[:, :1])
            channels = modes.to_channels(quaternions[:, None], np.zeros((len(basis), 1, 4)))
            values[Output(control)] = modes.unwrap(channels)[:, 0]
    return values


def store_rest_offset(chain: Chain, control_axes: Array) -> None:
    """Set the rotation offset at which an unrotated control keeps the tip bone at rest."""
    set_rotation_offset(chain, control_axes, get_rest_frame(chain.rig.pose.bones[chain.tip_bone]))


def _compute_desired_frame(chain: Chain, role: str, control: Any, pose: StartPose) -> Array:
    desired, tip_frames = np.tile(np.eye(4), (len(pose.frames), 1, 1)), pose.frames[:, -1]
    if chain.solver == "AIM":
        tip_rest = get_rest_frame(chain.rig.pose.bones[chain.tip_bone])
        offset = np.linalg.solve(tip_rest, get_rest_frame(control)[:, 3])
        desired[:, :3, 3] = transform_points(tip_frames, offset[:3])
    elif role == "pole":
        desired[:, :3, 3] = pose.compute_pole_world(chain)
    else:
        desired[:, :3, 3], orientations = pose.compute_target_world(chain, chain.softness)
        desired[:, :3, :3] = list(map(to_rotation_matrix, orientations))
    return desired
