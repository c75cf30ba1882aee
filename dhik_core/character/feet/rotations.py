"""Batches of rotation matrices."""

import numpy as np

from ...vectors import Array, dot, norm, normalize

UP = np.array([0.0, 0.0, 1.0])
HORIZONTAL = np.array([1.0, 1.0, 0.0])
"""A factor that projects a vector onto the floor."""


def make_rotations(rotation_vectors: Array) -> Array:
    """Return the matrices `(..., 3, 3)` of axes that are scaled by their angles (Rodrigues)."""
    angles, axes = norm(rotation_vectors)[..., None], normalize(rotation_vectors)
    cosines, sines = np.cos(angles), np.sin(angles) * axes
    matrices = ((1 - cosines) * axes)[..., None] * axes[..., None, :]
    for index in range(3):
        row, column = (index + 2) % 3, (index + 1) % 3
        matrices[..., index, index] += cosines[..., 0]
        matrices[..., row, column] += sines[..., index]
        matrices[..., column, row] -= sines[..., index]
    return matrices


def compute_arcs(sources: Array, destinations: Array) -> Array:
    """Return the rotation vectors of the shortest arcs between two directions."""
    axes = np.cross(sources, destinations)
    return normalize(axes) * np.arctan2(norm(axes), dot(sources, destinations))[..., None]


def rotate_vectors(rotations: Array, vectors: Array) -> Array:
    return np.einsum("...ij,...j->...i", rotations, vectors)
