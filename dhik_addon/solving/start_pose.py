"""A chain's pose before it is solved, and the bend direction that it takes from that pose."""

from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from bpy.types import Depsgraph
from mathutils import Euler, Vector

from ...dhik_core import (
    DISTINCT_BEND,
    SLIGHT_BEND,
    STRAIGHT_BEND,
    SceneSkeleton,
    compute_bend_direction,
    compute_chain_points,
    compute_side,
    compute_start_pole,
    invert_soft_reach,
    measure_bend,
    rotation_part,
)
from ..blender.actions import get_channel, get_curves
from ..blender.anatomy import RigAnatomy
from ..blender.armature import get_rotation_channels
from ..blender.arrays import Array, measure_length, normalize, transform_points
from ..blender.errors import ChainError
from ..blender.nla import get_active_action_users
from ..blender.splines import sample_spline
from ..blender.transforms import get_world_matrix
from ..data.chains import (
    get_aim_axes,
    get_chain_bones,
    get_chain_inputs,
    get_default_up,
    get_side,
    set_side,
)
from ..data.properties import AIM_AXES, Chain
from ..data.twist_bones import get_twist_bone_names
from .current_frame import read_current_tree
from .input_errors import find_tree_error
from .inputs import TreeSignature
from .limb_side import compute_limb_side
from .tree_reader import compute_frames

_CLIP_SAMPLE_COUNT = 24
_COLLAPSED_LENGTH = 1e-3
_MIN_UP_COSINE = 0.4
_MIN_AGREEING_COSINE = 0.7
"""A limb's slight bend counts if it is within 45 degrees of its anatomical direction."""


@dataclass(frozen=True)
class StartPose:
    """A batch of poses of one chain, in armature space unless a name says otherwise.

    Attributes:
        frames: `(B, n, 4, 4)`, the bones' matrices.
        tip: `(3,)`, in the last bone's frame.
    """

    frames: Array
    tip: Array
    armature_to_world: Array

    @cached_property
    def points(self) -> Array:
        return compute_chain_points(self.frames, list(range(self.frames.shape[1])), self.tip)

    def compute_target_world(self, chain: Chain, softness: float | Array) -> tuple[Array, Array]:
        """Return the target positions `(B, 3)` and quaternions `(B, 4)` that keep the pose."""
        if chain.solver == "AIM":
            return self._compute_aim_points(chain)[0], self._compute_orientations(chain)
        bones = get_chain_bones(chain)
        names = get_twist_bone_names(chain, bones)
        twist_indices = [index for index, bone in enumerate(bones) if bone.name in names]
        positions = invert_soft_reach(np.delete(self.points, twist_indices, 1), softness)
        return transform_points(self.armature_to_world, positions), self._compute_orientations(
            chain
        )

    def compute_pole_world(self, chain: Chain) -> Array:
        """Return the positions `(B, 3)` of a pole that keeps the pose."""
        if chain.solver == "AIM":
            return self._compute_aim_points(chain)[1]
        positions = compute_start_pole(self.frames[:, 0], self.points, get_side(chain))
        return transform_points(self.armature_to_world, positions)

    def _compute_orientations(self, chain: Chain) -> Array:
        """Return the quaternions of a target that gives the tip bone its orientation."""
        w, x, y, z = Euler(chain.rotation_offset).to_quaternion()[:]
        # This is the product with the offset's inverse. A product of matrices would mix in shear.
        inverse = np.array([(w, -x, -y, -z), (x, w, z, -y), (y, -z, w, x), (z, y, -x, w)])
        return rotation_part(self.armature_to_world @ self.frames[:, -1]) @ inverse

    def _compute_aim_points(self, chain: Chain) -> Array:
        """Return world positions `(2, B, 3)` on the aim's axis and on its up axis.

        They are as far from the tip bone as the target is, or at least as far as the bone is long.
        """
        rig, frames = chain.rig, self.armature_to_world @ self.frames[:, -1]
        tip = rig.pose.bones[chain.tip_bone]
        distance = (rig.matrix_world.to_3x3() @ tip.vector).length
        if chain_input := get_chain_inputs(chain).get("target"):
            owner, bone_name = chain_input
            head = owner.pose.bones[bone_name].head if bone_name else Vector()
            distance = max(
                (owner.matrix_world @ head - rig.matrix_world @ tip.head).length, distance
            )
        axes = get_aim_axes(chain)
        directions = normalize(np.einsum("bij,aj->abi", frames[:, :3, :3], axes))
        return frames[:, :3, 3] + distance * directions


def get_tip_offset(chain: Chain) -> Array:
    return np.array([0.0, chain.rig.data.bones[chain.tip_bone].length * chain.use_tail, 0.0])


def read_fk_inputs(chain: Chain, depsgraph: Depsgraph) -> tuple[TreeSignature, SceneSkeleton]:
    """Read the FK pose of `chain` on the current frame. It needs its bones and nothing else."""
    bone_names = [bone.name for bone in get_chain_bones(chain)]
    reader, samples = read_current_tree(chain.rig, bone_names, depsgraph)
    tree = reader.get_inputs(samples)
    if error := find_tree_error(reader.signature, tree, chain.rig.name):
        raise ChainError(error.message)
    return reader.signature, tree


def read_start_pose(chain: Chain, depsgraph: Depsgraph) -> StartPose:
    return compute_start_pose(chain, *read_fk_inputs(chain, depsgraph))


def is_missing_side(chain: Chain) -> bool:
    """Return whether `capture_sides` has anything to store."""
    if chain.solver == "AIM":
        return not any(chain.aim_up)
    return not chain.has_side or bool(chain.curve and not any(chain.curve_side))


def capture_sides(chain: Chain, depsgraph: Depsgraph, anatomy: RigAnatomy | None = None) -> None:
    """Store the bend directions of `chain` and of its curve, where they are missing and defined.

    Args:
        anatomy: That of the chain's rig, for a caller with several chains to share.
    """
    with suppress(ChainError):  # The solve reports the same error.
        if chain.curve and not any(chain.curve_side):
            points = sample_spline(chain.curve.data, chain.curve.name)
            if (direction := compute_bend_direction(points[None])[0]).any():
                chain.curve_side = direction.tolist()
                chain.rig.update_tag(refresh={"OBJECT"})
    with suppress(ChainError):
        if chain.solver == "AIM" and not any(chain.aim_up):
            _capture_aim_up(chain, depsgraph)
        elif chain.solver != "AIM" and not chain.has_side:
            _capture_side(chain, depsgraph, anatomy or RigAnatomy(chain.rig))


def _capture_aim_up(chain: Chain, depsgraph: Depsgraph) -> None:
    """Store the tip bone's axis that is nearest to the world's up. If none is, Z or Y serves."""
    pose = read_start_pose(chain, depsgraph)
    aim_axis, offset = AIM_AXES[chain.aim_axis], np.array(Euler(chain.aim_offset).to_matrix())
    axes = np.array([axis for axis in AIM_AXES.values() if not np.dot(axis, aim_axis)], float)
    heights = normalize(
        axes @ offset.T @ (pose.armature_to_world @ pose.frames[:, -1])[0, :3, :3].T
    )[:, 2]
    default_up = get_default_up(chain.aim_axis)
    chain.aim_up = axes[heights.argmax()].tolist() if heights.max() > _MIN_UP_COSINE else default_up
    chain.rig.update_tag(refresh={"OBJECT"})


def _capture_side(chain: Chain, depsgraph: Depsgraph, anatomy: RigAnatomy) -> None:
    signature, tree = read_fk_inputs(chain, depsgraph)
    pose, batch_index = compute_start_pose(chain, signature, tree), 0
    # Some captures have location keys that move every joint to one point. That shows no bend.
    rest_length = sum(bone.length for bone in get_chain_bones(chain))
    is_collapsed = measure_length(pose.points[0]) < _COLLAPSED_LENGTH * rest_length
    bend = 0.0 if is_collapsed else measure_bend(pose.points)[0]
    limb_side = compute_limb_side(chain, anatomy) if bend < DISTINCT_BEND else None
    is_slight = bend < SLIGHT_BEND or (limb_side is not None and _is_bent_against(pose, limb_side))
    clip_rotations = _sample_clip_rotations(chain, tree.rotations) if is_slight else None
    if clip_rotations is not None and not (is_collapsed and limb_side is not None):
        # A leg that is nearly straight on this frame shows its bend direction on another.
        clip_pose = compute_start_pose(chain, signature, tree._replace(rotations=clip_rotations))
        bends = measure_bend(clip_pose.points)
        if bends.max() >= (SLIGHT_BEND if limb_side is None else DISTINCT_BEND):
            pose, batch_index, is_slight = clip_pose, bends.argmax(), False
    if is_slight and limb_side is not None:
        set_side(chain, limb_side)
        return
    pole = None
    if pole_input := get_chain_inputs(chain).get("pole"):
        pole_world = np.array(get_world_matrix(*pole_input, depsgraph))
        pole = np.linalg.solve(pose.armature_to_world[0], pole_world[:, 3])[:3]
    elif clip_rotations is None and measure_bend(pose.points) < STRAIGHT_BEND:
        return
    points = pose.points[batch_index]
    if points.std(0).any() and (pole is None or np.isfinite(pole).all()):
        set_side(chain, compute_side(pose.frames[batch_index, 0], points, pole))


def _is_bent_against(pose: StartPose, side: Array) -> bool:
    own_side = compute_side(pose.frames[0, 0], pose.points[0])
    return own_side[0] @ side[0] < _MIN_AGREEING_COSINE


def compute_start_pose(chain: Chain, signature: TreeSignature, tree: SceneSkeleton) -> StartPose:
    return StartPose(compute_frames(signature, tree), get_tip_offset(chain), tree.to_world)


def _sample_clip_rotations(chain: Chain, current: Array) -> Array | None:
    """Return the chain's channels on frames across the topmost action that keys them, or None."""
    bones = get_chain_bones(chain)
    for user in reversed(get_active_action_users(chain.rig)):
        curves = {get_channel(curve): curve for curve in get_curves(user)}
        times = np.linspace(*user.action.frame_range, num=_CLIP_SAMPLE_COUNT)
        rotations, is_keyed = np.repeat(current, len(times), 0), False
        for joint_index, bone in enumerate(bones):
            for path, index in curves.keys() & get_rotation_channels(bone):
                rotations[:, joint_index, index] = list(map(curves[path, index].evaluate, times))
                is_keyed = True
        if is_keyed:
            return rotations if np.isfinite(rotations).all() else None
    return None
