"""How positions in the source's world map to the target's: facing, scale and ground."""

from typing import NamedTuple

import numpy as np

from ...vectors import Array, reject
from .alignment import is_on_origin
from .rest_pose import Poses, RestPose, snap_direction
from .rotations import create_basis

_DEFAULT_FORWARD = np.array([0.0, -1.0, 0.0])
_MOTION_TOLERANCE = 1e-4
_GROUND_TOLERANCE = 0.25
"""A rest pose that ends this near to height 0, in leg lengths, is meant to stand on it."""
_LOWEST_SHARE = 0.05
_STANCE_BAND = 0.03
"""The frames within this many leg lengths of the lowest ones stand on the ground."""
_MIN_FLIGHT_HEIGHT = 0.1


class Placement(NamedTuple):
    """The similarity transform from the source's world to the target's."""

    rotation: Array
    scale: float
    offset: Array

    def transform(self, points: Array) -> Array:
        return self.scale * points @ self.rotation.T + self.offset


def compute_placement(source: RestPose, target: RestPose, poses: Poses, up: Array) -> Placement:
    """Map the source's origin, up and forward to the target's. `poses` stand along `up`."""
    forward = _get_level_forward(source)
    # An object that turns is the hips or a root, so its rotation on any one frame is no facing.
    if np.ptp(poses.rotations[:, -1], axis=0).max() > _MOTION_TOLERANCE or up @ source.up < 0.5:
        forward = _DEFAULT_FORWARD if up[2] > 0.5 else snap_direction(forward)
    rotation = create_basis(target.up, _get_level_forward(target)) @ create_basis(up, forward).T
    scale = target.leg_length / source.leg_length
    offset = _find_origin(target, target.up) - scale * rotation @ _find_origin(source, up)
    return Placement(rotation, scale, offset)


def compute_height_correction(
    source: RestPose, source_heads: Array, target: RestPose, heads: Array
) -> float:
    """Return how far to raise `heads` `(F, m + 1, 3)` for the feet to stand as they do at rest.

    If the source is a character on a known floor and never touches it, the target stays as high.
    """
    height = get_rest_lift(target) - _measure_clearance(target, heads)
    if is_on_origin(source):
        flight = _measure_clearance(source, source_heads) / source.leg_length
        height += flight * target.leg_length * (flight > _MIN_FLIGHT_HEIGHT)
    return height


def get_rest_lift(pose: RestPose) -> float:
    """Return how far to raise `pose` if it hangs from hips at height 0, as a BVH file's does."""
    tolerance = _GROUND_TOLERANCE * pose.leg_length
    is_hanging = abs(pose.heads[-1] @ pose.up) < tolerance and pose.floor_height < -2 * tolerance
    return -pose.floor_height * is_hanging


def measure_stance_height(heights: Array, leg_length: float) -> float:
    """Return the lowest level on which the lower foot, at `heights` `(F,)`, stays for some time."""
    limit = np.quantile(heights, _LOWEST_SHARE) + _STANCE_BAND * leg_length
    return float(np.median(heights[heights <= limit]))


def _get_level_forward(pose: RestPose) -> Array:
    """Return forward. An object that is tilted is the hips in some pose, so that is an estimate."""
    is_tilted = abs(pose.forward @ pose.up) > _MOTION_TOLERANCE
    return snap_direction(pose.forward) if is_tilted else pose.forward


def _find_origin(pose: RestPose, up: Array) -> Array:
    """Return the object's position, or the point at height 0 below it if the pose stands there."""
    origin = pose.heads[-1]
    is_on_zero = abs(pose.floor_height) < _GROUND_TOLERANCE * pose.leg_length
    return reject(origin, up) if is_on_zero and not is_on_origin(pose) else origin


def _measure_clearance(pose: RestPose, heads: Array) -> float:
    """Return the height of the planted feet in `heads` above their height in `pose`."""
    heights = np.full(len(heads), np.inf)
    for pair in zip(pose.legs[::2], pose.legs[1::2], strict=False):
        points = (
            [pose.list_joints(leg)[-1], *(pose.find_bone(digit[0]) for digit in leg.digits)]
            for leg in pair
        )
        for indices in map(list, zip(*points, strict=False)):  # One may be raised at rest.
            lowest = (heads[:, indices] @ pose.up).min(1) - (pose.heads[indices] @ pose.up).min()
            heights = np.minimum(heights, lowest)
    return measure_stance_height(heights, pose.leg_length)
