"""What a clip shows about its skeleton that the rest pose may not: up, hinges and soles."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ...vectors import Array, norm, normalize
from ..anatomy import Limb
from ..feet.rotations import rotate_vectors
from .rest_pose import Poses, RestPose
from .rotations import compute_swing, invert_rotation, project_to_rotation

_MIN_MEAN_BEND = 0.1
"""The mean sine of a joint's angle above which a clip shows its hinge."""
_STEADY_SHARE = 0.3
"""The share of a clip's frames on which a foot is assumed to be planted."""
_MIN_UPRIGHT_COSINE = 0.85
_FOOT_SLOPE = 0.5
"""The drop from the ankle to the toe of a flat human foot, per unit of its length."""


class ClipSample(NamedTuple):
    """Frames from all over a clip, and the frame after each of them."""

    poses: Poses
    next_poses: Poses


def estimate_up(rest: RestPose, poses: Poses) -> Array:
    """Return the rest pose's up, or another world axis if the clip stands upright along that."""
    ends = [rest.list_joints(leg)[-1] for leg in rest.legs[-2:]]
    legs = poses.heads[:, rest.thigh_indices] - poses.heads[:, ends]
    direction = legs.mean((0, 1)) / rest.leg_length
    axis = np.eye(3)[np.abs(direction).argmax()]
    axis *= np.sign(direction @ axis)
    # A swimmer's legs are along an axis too, but its feet do not stay on one plane.
    levels = (poses.heads[:, ends] @ axis).min(1)
    is_upright = direction @ axis > _MIN_UPRIGHT_COSINE and np.ptp(levels) < rest.leg_length
    is_free = not rest.is_standing or (axis[2] > 0 and rest.up[2] < _MIN_UPRIGHT_COSINE)
    return axis if is_upright and is_free else rest.up


def compute_mean_pose(rest: RestPose, poses: Poses, up: Array) -> RestPose:
    """Return `rest` with each bone's mean local transform in `poses`, and level about `up`."""
    parents = list(rest.parents[:-1])
    inverses = invert_rotation(poses.rotations[:, parents])
    local = project_to_rotation((inverses @ poses.rotations[:, :-1]).mean(0))
    offsets = rotate_vectors(inverses, poses.heads[:, :-1] - poses.heads[:, parents]).mean(0)
    frames = np.tile(np.eye(4), (len(rest.parents), 1, 1))
    frames[:-1, :3, :3], frames[:-1, :3, 3] = local, offsets / rest.unit_length
    for index in rest.order[1:]:
        frames[index] = frames[parents[index]] @ frames[index]
    local_up = (up @ poses.rotations[:, rest.hips_index]).mean(0)
    level = np.eye(4)
    level[:3, :3] = compute_swing(
        frames[rest.hips_index, :3, :3] @ local_up, up @ rest.rotations[-1]
    )
    return rest.replace_pose(level @ frames[:-1])


def make_upright_pose(rest: RestPose) -> RestPose:
    """Return `rest`, upright if it is a biped whose bones lie along arbitrary axes."""
    up, anatomy, heads = rest.up, rest.anatomy, rest.heads
    legs = [rest.list_joints(leg) for leg in rest.legs]
    chords = (normalize(heads[leg[0]] - heads[leg[-1]]) for leg in legs)
    if rest.is_standing or len(legs) != 2 or all(chord @ up > 0.5 for chord in chords):
        return rest
    trunk = [rest.find_bone(name) for name in (*anatomy.spine, *anatomy.neck, anatomy.head) if name]
    aims = {start: (end, up) for start, end in pairwise(trunk)}
    for leg, joints in zip(rest.legs, legs, strict=True):
        aims |= {start: (end, -up) for start, end in pairwise(joints)}
        for toe in leg.digits[:1]:
            aims[joints[-1]] = rest.find_bone(toe[0]), rest.forward - _FOOT_SLOPE * up
    deltas, points = np.tile(np.eye(3), (len(heads), 1, 1)), heads.copy()
    for index in rest.order[1:]:
        parent = rest.parents[index]
        points[index] = points[parent] + deltas[parent] @ (heads[index] - heads[parent])
        end, direction = aims.get(index, (index, up))
        offset = deltas[parent] @ (heads[end] - heads[index])
        deltas[index] = compute_swing(offset, direction) @ deltas[parent]
    upright = rest.replace_pose(rest.convert_to_frames(deltas[None], points[None])[0])
    return upright.replace_anatomy(anatomy)


def estimate_hinge(rest: RestPose, poses: Poses, joints: list[int]) -> Array | None:
    """Return the axis about which the second of three `joints` bends, in the pose `rest`."""
    first, second = normalize(np.diff(poses.heads[:, joints], axis=1)).swapaxes(0, 1)
    local = rotate_vectors(invert_rotation(poses.rotations[:, joints[0]]), np.cross(first, second))
    hinge = rest.rotations[joints[0]] @ local.mean(0)
    return hinge if norm(hinge) > _MIN_MEAN_BEND else None


def estimate_sole_normal(
    rest: RestPose, sample: ClipSample, leg: Limb, bone_index: int, up: Array
) -> Array:
    """Return the direction of a foot or toe bone, in the pose `rest`, that is up when it stands."""
    (rotations, heads), (next_rotations, next_heads) = sample
    foot = rest.find_bone(leg.end)
    motion = np.linalg.norm(next_rotations[:, foot] - rotations[:, foot], axis=(1, 2))
    motion += 10 * np.abs((next_heads[:, foot] - heads[:, foot]) @ up) / rest.leg_length
    is_planted = motion <= np.quantile(motion, _STEADY_SHARE)
    if leg.digits:  # Of the steady frames, those with the heel down
        heel_heights = (heads[:, foot] - heads[:, rest.find_bone(leg.digits[0][0])]) @ up
        is_planted &= heel_heights <= np.median(heel_heights[is_planted])
    local = np.median(up @ rotations[is_planted, bone_index], 0)
    return normalize(rest.rotations[bone_index] @ local)
