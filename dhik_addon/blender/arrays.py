"""Array types, and the vector operations that numpy lacks."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array = NDArray[np.float64]
Floats = NDArray[np.float32]
Mask = NDArray[np.bool_]


def transform_points(frames: Array, points: ArrayLike) -> Array:
    """Transform `points` `(..., 3)` by `frames` `(..., 4, 4)`."""
    return (frames[..., :3, :3] @ np.asarray(points)[..., None])[..., 0] + frames[..., :3, 3]


def normalize(vectors: Array) -> Array:
    """Scale `vectors` `(..., m)` to length 1. A zero vector stays zero."""
    lengths = np.linalg.norm(vectors, axis=-1, keepdims=True)
    return vectors / np.where(lengths, lengths, 1.0)


def measure_length(points: ArrayLike) -> float:
    """Return the length of the polyline through `points` `(n + 1, 3)`."""
    return float(np.linalg.norm(np.diff(points, axis=0), axis=1).sum())


def measure_distance(first: ArrayLike, second: ArrayLike) -> float:
    """Return the largest distance between corresponding points."""
    return float(np.linalg.norm(np.asarray(first) - np.asarray(second), axis=-1).max())


def broadcast_batch(array: Array, batch_size: int) -> Array:
    """Repeat `array`, whose batch axis has length 1 or `batch_size`, without copying it."""
    if len(array) == batch_size:
        return array
    return np.broadcast_to(array, (batch_size, *array.shape[1:]))
