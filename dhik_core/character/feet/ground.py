"""A triangle mesh as the ground, and vertical ray casts against it."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ...validation import MAX_COORDINATE, freeze_array, require_finite
from ...vectors import Array, Indices, normalize

_MIN_NORMAL_HEIGHT = 1e-4
"""A face whose unit normal has a smaller vertical component is a wall."""
_EDGE_TOLERANCE = 1e-7
_MAX_CELLS_PER_TRIANGLE = 16
_MAX_PAIR_COUNT = 200_000
"""The most pairs of a ray and a triangle that are tested at once."""


class Ground:
    """A surface of `triangles` `(T, 3)`, which index `vertices` `(V, 3)` in world space."""

    def __init__(self, vertices: ArrayLike, triangles: ArrayLike) -> None:
        points = require_finite("vertices", vertices, 3, max_magnitude=MAX_COORDINATE)
        indices = require_finite("triangles", triangles, 3).reshape(-1, 3).astype(np.intp)
        self.vertices, self.triangles = freeze_array(points.reshape(-1, 3)), freeze_array(indices)
        if not len(indices):
            raise ValueError("triangles must have at least one triangle, got none")
        if (is_invalid := (indices < 0) | (indices >= len(self.vertices))).any():
            raise ValueError(
                f"triangles must index {len(self.vertices)} vertices, got {indices[is_invalid][0]}"
            )


class Hits(NamedTuple):
    """The surfaces that rays cross, ordered by ray and then by height. Normals point up."""

    ray_indices: Indices
    heights: Array
    normals: Array


class RayCaster:
    """Casts rays along Z, through a uniform grid over the triangles.

    Args:
        corners: `(T, 3, 3)`.
        bounds: `(2, 2)`, the minimum and the maximum of X and Y over all rays.
    """

    def __init__(self, corners: Array, bounds: Array) -> None:
        lows, highs = corners[..., :2].min(1), corners[..., :2].max(1)
        kept = np.flatnonzero(((highs >= bounds[0]) & (lows <= bounds[1])).all(1))
        edges = corners[kept, 1:] - corners[kept, :1]
        normals = normalize(np.cross(edges[:, 0], edges[:, 1]))
        is_floor = np.abs(normals[:, 2]) > _MIN_NORMAL_HEIGHT
        kept, normals = kept[is_floor], normals[is_floor]
        self._corners, self._normals = corners[kept], normals * np.sign(normals[:, 2:])
        self._origin, extent = bounds[0], bounds[1] - bounds[0]
        self._cell_size = float(np.sqrt(extent.prod() / (len(kept) + 1)))
        while True:
            self._shape = (extent / self._cell_size).astype(np.intp) + 1
            firsts = self._find_cells(lows[kept])
            sizes = self._find_cells(highs[kept]) - firsts + 1
            if sizes.prod(1).sum() <= _MAX_CELLS_PER_TRIANGLE * len(kept):
                break
            self._cell_size *= 2
        owners, ranks = _expand_counts(sizes.prod(1))
        cells = firsts[owners] + np.stack(np.divmod(ranks, sizes[owners, 1]), 1)
        keys = cells @ (self._shape[1], 1)
        order = np.argsort(keys)
        self._keys, self._triangle_indices = keys[order], owners[order]

    def cast_rays(self, points: Array) -> Hits:
        """Return every surface above or below `points` `(n, 2)`."""
        keys = self._find_cells(points) @ (self._shape[1], 1)
        starts = self._keys.searchsorted(keys)
        counts = self._keys.searchsorted(keys, "right") - starts
        chunk_size, parts = max(_MAX_PAIR_COUNT // max(int(counts.max()), 1), 1), []
        for first in range(0, len(points), chunk_size):
            rays, ranks = _expand_counts(counts[first : first + chunk_size])
            rays += first
            triangles = self._triangle_indices[starts[rays] + ranks]
            corners = self._corners[triangles]
            x, y = (corners[..., axis] - points[rays, axis, None] for axis in range(2))
            areas = x[:, [1, 2, 0]] * y[:, [2, 0, 1]] - x[:, [2, 0, 1]] * y[:, [1, 2, 0]]
            weights = areas / areas.sum(1, keepdims=True)
            is_hit = weights.min(1) >= -_EDGE_TOLERANCE
            heights = (weights * corners[..., 2]).sum(1)
            parts.append((rays[is_hit], heights[is_hit], triangles[is_hit]))
        rays, heights, triangles = map(np.concatenate, zip(*parts, strict=True))
        order = np.lexsort((heights, rays))
        return Hits(rays[order], heights[order], self._normals[triangles[order]])

    def _find_cells(self, points: Array) -> Indices:
        return np.clip((points - self._origin) / self._cell_size, 0, self._shape - 1).astype(
            np.intp
        )


def _expand_counts(counts: Indices) -> tuple[Indices, Indices]:
    """Return each index of `counts` that many times, and the rank of each among its repetitions."""
    owners = np.repeat(np.arange(len(counts)), counts)
    return owners, np.arange(len(owners)) - (counts.cumsum() - counts)[owners]
