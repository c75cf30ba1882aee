"""Chain geometry: joint positions, bend direction, pole position and mirror plane."""

import numpy as np
from numpy.typing import ArrayLike

from .kernels import entry_points
from .solving.outcome import Outcome
from .vectors import (
    DIVISION_EPSILON,
    Array,
    Indices,
    Mask,
    dot,
    norm,
    normalize,
    reject,
    transform_points,
)

STRAIGHT_BEND = 1e-4
"""A chain whose `measure_bend` is below this has no bend direction."""
SLIGHT_BEND = 0.03
"""A chain whose `measure_bend` is below this may lean opposite to its intended bend direction."""

_MIN_POLE_SINE = 1e-5
"""A pole whose angle from the chord has a smaller sine defines no bend direction."""
_POLE_DISTANCE = 0.75
"""The distance of a computed pole from the chord, in chain lengths."""
_DEFAULT_BEND_DIRECTION = np.array([0.0, -1.0, 0.0])
_MIN_SLACK = 1e-9
"""The least slack, in chain lengths, that `invert_soft_reach` takes the logarithm of."""
_MIRROR_TOLERANCE = 1e-4
"""Points closer than this fraction of a limb's extent coincide in a float32 rig."""
_AXIS_SNAP_COSINE = np.cos(np.radians(15))


def rotation_part(frames: Array) -> Array:
    """Return the orientation of `frames` `(..., 3, 3)` or `(..., 4, 4)` as quaternions.

    The frames may be scaled, sheared or mirrored. Y, a bone's own axis, is kept, Z is
    orthogonalized against it, and X completes a right-handed frame. A mirrored frame therefore
    counts as mirrored along X.
    """
    axes = np.asarray(frames, np.float64)[..., :3, :3]
    rotations = np.empty((*axes.shape[:-2], 4))
    entry_points.extract_rotations(axes.reshape(-1, 3, 3), rotations.reshape(-1, 4))
    return rotations


def compute_chain_points(frames: Array, path: Indices | list[int], tip: ArrayLike) -> Array:
    """Return the joints of `path` and then `tip`, given in the last frame: `(..., n + 1, 3)`."""
    end = transform_points(frames[..., path[-1], :, :], np.asarray(tip))
    return np.concatenate([frames[..., :3, 3].take(path, -2), end[..., None, :]], -2)


def measure_bend(points: Array) -> Array:
    """Return the largest distance of `points` `(B, n + 1, 3)` from the chord, in chain lengths."""
    joints = points - points[:, :1]
    offsets = norm(reject(joints, normalize(joints[:, -1:])))
    return offsets.max(-1) / (norm(np.diff(points, axis=1)).sum(-1) + DIVISION_EPSILON)


def compute_bend_direction(points: Array) -> Array:
    """Return the unit vectors `(B, 3)` from the chord toward `points` `(B, n + 1, 3)`.

    An S-curve gives the direction of its first bend, and a straight chain gives zero.
    """
    directions = np.empty((len(points), 3))
    entry_points.compute_bend_directions(np.asarray(points, np.float64), directions)
    return directions


def compute_side(root_frame: Array, points: Array, pole: Array | None = None) -> Array:
    """Return the `Goal.side` `(2, 3)` of `points` `(n + 1, 3)`.

    The rows are the bend direction and the chord, in `root_frame`. A straight chain takes the
    direction of `pole`, or without one that of the root's Z axis.
    """
    axes, chord = root_frame[:3, :3], normalize(points[-1] - points[0])
    to_pole = np.zeros(3) if pole is None else pole - points[0]
    candidates = (compute_bend_direction(points[None])[0], to_pole, axes[:, 2], axes[:, 0])
    directions = (reject(normalize(candidate), chord) for candidate in candidates)
    direction = next(vector for vector in directions if norm(vector) > _MIN_POLE_SINE)
    return normalize(np.linalg.solve(axes, np.stack([direction, chord], 1)).T)


def compute_side_toward(root_frame: Array, points: Array, pole: Array) -> Array:
    """Return the `Goal.side` `(2, 3)` with which `pole` leaves `points` `(n + 1, 3)` unchanged."""
    chord = normalize(points[-1] - points[0])
    directions = np.stack([reject(pole - points[0], chord), chord], 1)
    return normalize(np.linalg.solve(root_frame[:3, :3], directions).T)


def compute_start_pole(root_frame: Array, points: Array, side: Array | None) -> Array:
    """Return poles `(B, 3)` that leave the start poses `points` `(B, n + 1, 3)` unchanged.

    Args:
        root_frame: The frames `(B, 4, 4)` of the first joint.
        side: As `Goal.side`. If it is None, the first pose defines it.
    """
    links, chord = np.diff(points, axis=1), points[:, -1] - points[:, 0]
    if side is None:
        side = compute_side(root_frame[0], points[0], points[0, 0] + _DEFAULT_BEND_DIRECTION)
    direction, sides = np.empty(chord.shape), np.array(side, np.float64, ndmin=3)
    entry_points.transport_sides(root_frame, sides, normalize(chord), direction)
    direction = normalize(reject(direction, normalize(chord)))
    return points[:, 0] + 0.5 * chord + _POLE_DISTANCE * norm(links).sum(-1)[:, None] * direction


def compute_solved_pole(outcome: Outcome, direction: Array | None = None) -> Array:
    """Return poles `(B, 3)` that leave a batched `outcome` unchanged, or lie in `direction`."""
    root, chord = outcome.points[:, 0], outcome.points[:, -1] - outcome.points[:, 0]
    solved_chord, length = normalize(outcome.placement.target), outcome.length[:, None]
    offset = _POLE_DISTANCE * length * (outcome.placement.side if direction is None else direction)
    # If an orientation fixes the last link, the other links have a chord of their own. A pole
    # then has the same direction from both chords only if it is level with the root.
    is_same_chord = norm(reject(chord, solved_chord))[:, None] < STRAIGHT_BEND * length
    axial = (
        solved_chord * (dot(offset, chord) / (dot(solved_chord, chord) + DIVISION_EPSILON))[:, None]
    )
    return root + offset + np.where(is_same_chord, 0.5 * chord, -axial)


def invert_soft_reach(points: Array, softness: float | Array) -> Array:
    """Return the targets `(B, 3)` that soft reach maps to the tips of `points` `(B, n + 1, 3)`.

    Args:
        points: They must leave out the `Goal.twist_joints`, which add nothing to the reach.
        softness: As `Goal.softness`, a number or `(B,)`.
    """
    root, chord = points[:, 0], points[:, -1] - points[:, 0]
    length = norm(np.diff(points, axis=1)).sum(-1)
    slack = np.maximum(length - norm(chord), _MIN_SLACK * length)
    zone = softness * length + DIVISION_EPSILON
    extension = np.where(slack < zone, slack - zone - zone * np.log(slack / zone), 0.0)
    return root + chord + normalize(chord) * extension[:, None]


def fit_reflection(source: Array, destination: Array) -> tuple[Array, bool]:
    """Fit the reflection that swaps two limbs, given as joints `(n, 3)` from the body outward.

    If the limbs are not mirror images, only their first distinct joints count, and a normal
    within 15 degrees of a coordinate axis snaps to it.

    Returns:
        The matrix `(4, 4)`, and whether it maps `source` onto `destination`.

    Raises:
        ValueError: `source` and `destination` coincide.
    """
    differences, midpoints = source - destination, (source + destination) / 2
    distinct_indices = np.flatnonzero(_find_distinct_points(source, destination))
    if not len(distinct_indices):
        raise ValueError(f"source and destination must differ, got {source.tolist()} for both")
    normal = np.linalg.svd(differences, full_matrices=False)[2][0]
    reflection = _make_reflection(normal, midpoints.mean(0))
    if _find_distinct_points(transform_points(reflection, source), destination).any():
        normal = normalize(differences[distinct_indices[0]])
        if abs(normal).max() > _AXIS_SNAP_COSINE:
            normal = np.eye(3)[abs(normal).argmax()]
        reflection = _make_reflection(normal, midpoints[distinct_indices[0]])
    return reflection, not _find_distinct_points(
        transform_points(reflection, source), destination
    ).any()


def _find_distinct_points(source: Array, destination: Array) -> Mask:
    return norm(source - destination) > _MIRROR_TOLERANCE * np.ptp(destination, axis=0).max()


def _make_reflection(normal: Array, point: Array) -> Array:
    matrix = np.eye(4)
    matrix[:3] -= 2 * np.outer(normal, np.append(normal, -dot(normal, point)))
    return matrix
