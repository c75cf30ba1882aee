"""Inverse kinematics of a leg as a small change of a clip's pose, on all frames at once."""

import numpy as np

from ...vectors import Array, dot, norm, normalize, reject
from .motion import LegMotion
from .rotations import compute_arcs, make_rotations, rotate_vectors

_MAX_EXTENSION_SHARE = 0.3
"""The share of its remaining extension that a knee may use."""
_MIN_BEND = np.radians(8)
"""No knee is straightened past this."""
_HINGE_WEIGHT = 0.3
"""The sine of the bend below which a joint's axis is mostly its mean axis over the clip."""


class LegSolver:
    """Moves the ankle of a leg by bending its joints about their own axes, and then swinging it.

    Args:
        points: `(F, m + 2, 3)`, the joints from the hip to the ankle, and then the toe.
        orientations: For each of the m segments, `(F, 3, 3)`.

    Attributes:
        max_reach: `(F,)`, the longest distance from hip to ankle that `solve` gives.
    """

    def __init__(self, points: Array, orientations: list[Array]) -> None:
        self._joints = joints = points[:, :-1] - points[:, :1]
        self._reach = norm(joints[:, -1])
        self._axes, slacks = list[Array](), list[Array]()
        for index, orientation in enumerate(orientations[:-1], 1):
            upper, lower = joints[:, index], joints[:, -1] - joints[:, index]
            axis = _find_bend_axis(upper, lower, orientation, points[:, -1] - points[:, -2])
            self._axes.append(axis)
            constant, amplitude, _ = _expand_reach(upper, lower, axis)
            straight = np.sqrt(constant + amplitude)
            bent = np.sqrt(np.maximum(constant + amplitude * np.cos(_MIN_BEND), 0))
            slack = np.minimum(_MAX_EXTENSION_SHARE * (straight - self._reach), bent - self._reach)
            slacks.append(np.maximum(slack, 0))
        self.max_reach = self._reach + np.sum(slacks, 0)
        weights = np.array(slacks) + 1e-4
        self._shares = weights / weights.cumsum(0)

    def measure_reach(self, bend: float) -> Array:
        """Return the distances `(F,)` from hip to ankle with the knee at `bend` radians."""
        upper, lower = self._joints[:, 1], self._joints[:, -1] - self._joints[:, 1]
        constant, amplitude, _ = _expand_reach(upper, lower, self._axes[0])
        return np.sqrt(constant + amplitude * np.cos(bend))

    def solve(self, ankles: Array) -> tuple[list[Array], Array]:
        """Reach `ankles` `(F, 3)`, which are relative to the hip, within `max_reach`.

        Returns:
            The rotation `(F, 3, 3)` of each segment, and the joints `(F, m + 1, 3)` from the hip.
        """
        joints, reach = self._joints.copy(), np.minimum(norm(ankles), self.max_reach)
        rotations = [np.eye(3)] * (joints.shape[1] - 1)
        for index in range(len(self._axes), 0, -1):
            upper, lower, axis = (
                joints[:, index],
                joints[:, -1] - joints[:, index],
                self._axes[index - 1],
            )
            current = norm(joints[:, -1])
            desired = current + self._shares[index - 1] * (reach - current)
            constant, amplitude, bend = _expand_reach(upper, lower, axis)
            cosines = np.clip((desired**2 - constant) / np.maximum(amplitude, 1e-12), -1, 1)
            rotation = make_rotations(axis * (np.arccos(cosines) - bend)[:, None])
            offsets = joints[:, index + 1 :] - upper[:, None]
            joints[:, index + 1 :] = upper[:, None] + rotate_vectors(rotation[:, None], offsets)
            rotations[index:] = [rotation @ other for other in rotations[index:]]
        swing = make_rotations(compute_arcs(joints[:, -1], ankles))
        return [swing @ rotation for rotation in rotations], rotate_vectors(swing[:, None], joints)


def create_leg_solver(motion: LegMotion, leg_index: int) -> LegSolver:
    orientations = [
        (motion.to_upright @ motion.frames[segment[0]][:, :3, :3])[motion.frame_indices]
        for segment in motion.legs[leg_index].segments
    ]
    return LegSolver(motion.points[leg_index], orientations)


def _find_bend_axis(upper: Array, lower: Array, orientations: Array, forward: Array) -> Array:
    """Return the axis about which `lower` folds, which is continuous through a straight leg."""
    normals = np.cross(normalize(upper), normalize(lower))
    # A leg that never bends gets a knee that points toward its toe.
    votes = normals + 0.02 * normalize(np.cross(forward, upper))
    hinge_local = np.einsum("fji,fj->i", orientations, votes)
    if norm(hinge_local) < 1e-9:
        hinge_local = np.array([1.0, 0.0, 0.0])
    hinges = normalize(reject(orientations @ hinge_local, normalize(upper)))
    return normalize(normals + _HINGE_WEIGHT * hinges)


def _expand_reach(upper: Array, lower: Array, axis: Array) -> tuple[Array, Array, Array]:
    """Return c, a and b: with `lower` rotated by x, the squared reach is c + a cos(b + x)."""
    axial = dot(upper, axis) * dot(lower, axis)
    cosines, sines = dot(upper, lower) - axial, dot(axis, np.cross(upper, lower))
    constant = dot(upper, upper) + dot(lower, lower) + 2 * axial
    return constant, 2 * np.hypot(cosines, sines), np.arctan2(sines, cosines)
