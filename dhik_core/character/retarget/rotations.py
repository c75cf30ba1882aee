"""Rotation matrices `(..., 3, 3)` that align vectors and frames."""

import numpy as np

from ...chain import rotation_part
from ...vectors import Array, dot, norm, normalize, reject
from ..feet.rotations import make_rotations

_MIN_SINE = 1e-7


def invert_rotation(rotations: Array) -> Array:
    return rotations.swapaxes(-1, -2)


def orthonormalize(frames: Array) -> Array:
    """Return the rotations of `frames` `(..., 3, 3)` or `(..., 4, 4)`, as `rotation_part` does."""
    w, x, y, z = np.moveaxis(rotation_part(frames), -1, 0)
    entries = (
        *(0.5 - y * y - z * z, x * y - w * z, x * z + w * y),
        *(x * y + w * z, 0.5 - x * x - z * z, y * z - w * x),
        *(x * z - w * y, y * z + w * x, 0.5 - x * x - y * y),
    )
    return 2 * np.stack(entries, -1).reshape(*w.shape, 3, 3)


def create_basis(primary: Array, secondary: Array) -> Array:
    """Return the rotation whose X is along `primary`, and whose Y is nearest to `secondary`."""
    x = normalize(primary)
    y = reject(secondary, x)
    is_parallel = norm(y) <= _MIN_SINE * norm(secondary)
    y = normalize(np.where(is_parallel[..., None], _find_perpendicular(x), y))
    return np.stack([x, y, np.cross(x, y)], -1)


def compute_swing(start: Array, end: Array) -> Array:
    """Return the shortest rotation from the direction `start` to `end`. Zero gives the identity."""
    axes = np.cross(start, end)
    sines, cosines = norm(axes), dot(start, end)
    if (is_opposite := sines < -_MIN_SINE * cosines).any():
        axes = np.where(is_opposite[..., None], _find_perpendicular(start), axes)
    return make_rotations(normalize(axes) * np.arctan2(sines, cosines + 0.0)[..., None])


def measure_twist(rotations: Array, axis: Array) -> Array:
    """Return the angles, from -π to π, of the twist of `rotations` about the unit vector `axis`."""
    quaternions = _to_shortest_quaternions(rotations)
    return 2 * np.arctan2(quaternions[..., 1:] @ axis, quaternions[..., 0])


def interpolate_rotations(start: Array, end: Array, weight: float) -> Array:
    """Return the spherical interpolation from `start`, at a `weight` of 0, to `end`."""
    quaternions = _to_shortest_quaternions(invert_rotation(start) @ end)
    angles = 2 * np.arctan2(norm(quaternions[..., 1:]), quaternions[..., 0])
    return start @ make_rotations(normalize(quaternions[..., 1:]) * weight * angles[..., None])


def project_to_rotation(matrices: Array) -> Array:
    """Return the rotations that are nearest to `matrices`, as in Kabsch's algorithm."""
    left, _, right = np.linalg.svd(matrices)
    left[..., 2] *= np.sign(np.linalg.det(left @ right))[..., None]
    return left @ right


def _to_shortest_quaternions(rotations: Array) -> Array:
    quaternions = rotation_part(rotations)
    return quaternions * np.copysign(1.0, quaternions[..., :1])


def _find_perpendicular(vectors: Array) -> Array:
    return np.cross(vectors, np.eye(3)[np.abs(vectors).argmin(-1)])
