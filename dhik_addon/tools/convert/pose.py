"""Making a new chain reproduce the pose of Blender's IK."""

from math import cos, sin
from typing import Any

import numpy as np
from bpy.types import Depsgraph, PoseBone

from ....dhik_core import (
    SLIGHT_BEND,
    STRAIGHT_BEND,
    compute_chain_points,
    compute_side,
    measure_bend,
)
from ...blender.actions import get_keyed_channels
from ...blender.armature import get_rotation_channels, set_quaternion
from ...blender.arrays import Array, measure_distance, normalize, transform_points
from ...blender.nla import get_active_action_users
from ...blender.transforms import get_local_rotation, get_world_matrix
from ...data.chains import get_chain_bones, get_chain_inputs, set_side
from ...data.properties import Chain, Rig
from ...data.stored_pose import accept_as_fk_pose
from ...solving.start_pose import read_start_pose
from ..empties import create_empty, set_parent_mode

_MAX_POLE_DEVIATION_RAD = np.radians(0.5)
"""A chain that bends within this angle of its pole can use that pole directly."""


class PoseSnapshot:
    """Evaluated bones. `frames` and `points` are in armature space, `rotations` are local."""

    def __init__(self, rig: Rig, bones: list[PoseBone], depsgraph: Depsgraph) -> None:
        evaluated = rig.evaluated_get(depsgraph)
        self.frames = np.array([evaluated.pose.bones[bone.name].matrix for bone in bones])
        tip = (0, bones[-1].bone.length, 0)
        self.points = compute_chain_points(self.frames, list(range(len(bones))), tip)
        self.armature_to_world = np.array(evaluated.matrix_world)
        self.rotations = [get_local_rotation(bone, depsgraph) for bone in bones]

    def measure_distance(self, other: "PoseSnapshot") -> float:
        """Return the largest world distance between corresponding joints."""
        axes = self.armature_to_world[:3, :3].T
        return measure_distance(self.points @ axes, other.points @ axes)


def store_as_fk_pose(chain: Chain, solved: PoseSnapshot) -> bool:
    """Make `solved` the FK pose, if nothing else reproduces it. Return whether it was stored.

    Two bones have only one pose for a target and a pole. A straight pose has no bend direction,
    and a keyed one is the animator's.
    """
    bones, keyed = get_chain_bones(chain), get_keyed_channels(get_active_action_users(chain.rig))
    is_keyed = any(keyed.intersection(get_rotation_channels(bone)) for bone in bones)
    is_unique = len(bones) <= 2 and chain.pole
    if is_unique or is_keyed or measure_bend(solved.points[None]) < SLIGHT_BEND:
        return False
    for bone, rotation in zip(bones, solved.rotations, strict=True):
        set_quaternion(bone, rotation)
    accept_as_fk_pose(chain.rig, bones)
    return True


def match_pole(
    chain: Chain, pole_angle: float, solved: PoseSnapshot | None, depsgraph: Depsgraph
) -> None:
    """Store the side of `chain`, and rotate its pole to where `pole_angle` sends that side.

    Args:
        solved: Blender's pose, if the constraint had its full influence on it.
    """
    start = read_start_pose(chain, depsgraph)
    frame, points = start.frames[0, 0], start.points[0]
    # Blender's IK turns this direction, between the root's X and Z axes, toward the pole.
    pole_direction = [cos(pole_angle), sin(pole_angle)] @ normalize(frame[:3, ::2].T)
    is_bent = measure_bend(start.points) >= STRAIGHT_BEND
    is_solved_bent = solved and measure_bend(solved.points[None]) >= SLIGHT_BEND
    # Blender's pose shows where a straight chain bends, and how far a long one has rolled.
    if solved and is_solved_bent and (not is_bent or len(points) > 3):
        frame, points = solved.frames[0], solved.points
        if chain.pole:
            pole = get_world_matrix(*get_chain_inputs(chain)["pole"], depsgraph).translation
            world_to_armature = np.linalg.inv(solved.armature_to_world)
            pole_direction = transform_points(world_to_armature, np.array(pole)) - points[0]
    elif not (is_bent or chain.pole):
        return
    side = compute_side(frame, points, points[0] + pole_direction)
    roll = _measure_roll(points[-1] - points[0], pole_direction, frame[:3, :3] @ side[0])
    if chain.pole and abs(roll) > _MAX_POLE_DEVIATION_RAD:
        _add_swivel_pole(chain, roll, start.points[0, 0], depsgraph)
    set_side(chain, side)


def _measure_roll(axis: Array, start: Array, end: Array) -> float:
    """Return the right-handed angle about `axis` from the direction `start` to `end`."""
    axis = normalize(axis)
    cosine = start @ end - (start @ axis) * (end @ axis)
    return float(np.arctan2(np.cross(start, end) @ axis, cosine))


def _add_swivel_pole(chain: Chain, roll: float, root_head: Array, depsgraph: Depsgraph) -> None:
    """Give `chain` a pole that stays `roll` radians about the chord from its current one.

    Its parent is an empty at `root_head`, which tracks in armature space as Blender's IK does.
    """
    rig, bones, inputs = chain.rig, get_chain_bones(chain), get_chain_inputs(chain)
    swivel, pole = create_empty(chain, "Swivel", depsgraph), create_empty(chain, "Pole", depsgraph)
    set_parent_mode(swivel, "PARENT", bones[0], depsgraph)
    swivel.matrix_parent_inverse @= get_world_matrix(rig, "", depsgraph)
    swivel.location = root_head.tolist()
    target_track: Any = swivel.constraints.new("DAMPED_TRACK")
    pole_track: Any = swivel.constraints.new("LOCKED_TRACK")
    target_track.track_axis = "TRACK_Z"
    pole_track.lock_axis, pole_track.track_axis = "LOCK_Z", "TRACK_X"
    for track, name in ((target_track, "target"), (pole_track, "pole")):
        track.target, track.subtarget = inputs[name]
        track.owner_space, track.target_space, track.space_object = "CUSTOM", "CUSTOM", rig
    radius = sum(bone.bone.length for bone in bones) / 2
    pole.parent, pole.location = swivel, (radius * cos(roll), radius * sin(roll), radius)
    for empty in (swivel, pole):  # The animator goes on moving the original pole.
        empty.hide_select = empty.hide_viewport = True
    chain.pole, chain.pole_bone = pole, ""
