"""The knee and hip handling of foot locking, for a foot that something else holds in position."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ...validation import require_finite
from ...vectors import Array
from .body import compute_lowering
from .holding import FootPath, lift_heel
from .leg_solver import create_leg_solver
from .locking import make_world_transforms
from .motion import LegMotion
from .rotations import make_rotations, rotate_vectors

_SAFE_BEND = np.radians(20)
"""A knee that stays bent by more than this needs no help."""
_HEEL_PASS_COUNT = 3
_MAX_DROP = 0.3
"""In leg lengths. A pin that needs more is beyond a lunge."""


class PinRelief(NamedTuple):
    """World space changes on each of F frames.

    Attributes:
        foot_transforms: `(F, 4, 4)`, rotations about the toe.
        hips_offsets: `(F, 3)`.
    """

    foot_transforms: Array
    hips_offsets: Array


def relieve_pin(
    motion: LegMotion,
    leg_index: int,
    pinned: ArrayLike,
    weights: ArrayLike,
    can_lift_heel: bool = True,
) -> PinRelief:
    """Lift the heel and then lower the hips, as little as keeps a pinned leg's knee bent.

    Args:
        motion: The motion without the pin.
        pinned: `(2, 3)`, the world positions of the ankle and the toe in the pin.
        weights: `(F,)`, the pin's influence.
    """
    influences = require_finite("weights", weights, motion.frame_count)[motion.frame_indices]
    held = motion.convert_points(require_finite("pinned", pinned, 2, 3))
    points, solver = motion.points[leg_index], create_leg_solver(motion, leg_index)
    reaches, hips = np.maximum(solver.max_reach, solver.measure_reach(_SAFE_BEND)), points[:, 0]
    is_held = np.zeros(len(points), bool)
    is_held[motion.unpadded] = influences[motion.unpadded] > 0
    path = FootPath(np.tile(held, (len(points), 1, 1)), make_rotations(np.zeros((len(points), 3))))
    mask = np.stack([np.zeros_like(is_held), is_held & (influences > 0.5)], 1)
    for _ in range(_HEEL_PASS_COUNT * can_lift_heel):
        path = lift_heel(path, mask, hips, reaches, motion.tempo)
    ankles = points[:, -2] + influences[:, None] * (path.points[:, 0] - points[:, -2])
    drops = compute_lowering((ankles - hips)[None], reaches[None], is_held[None], motion.tempo)
    shifts = held[1] - rotate_vectors(path.rotations, held[1])
    offsets = -motion.leg_length * np.minimum(drops[motion.unpadded, None], _MAX_DROP) * motion.up
    return PinRelief(make_world_transforms(motion, path.rotations, shifts), offsets)
