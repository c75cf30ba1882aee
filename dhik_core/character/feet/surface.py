"""The layer of a ground that a character walks on. Distances are in leg lengths."""

from itertools import pairwise

import numpy as np

from ...vectors import Array, Indices
from .ground import Ground, Hits, RayCaster
from .motion import LegMotion
from .rotations import UP

_MIN_HEADROOM = 1.5
"""A surface with another one nearer above it is the underside of a solid."""
_BOUNDS_MARGIN = 2.0
_TRACKING_INTERVAL = 0.1
"""In seconds."""


class Surface:
    """Follows the surface under `motion` from `start_height`, so that a roof is not the ground."""

    def __init__(self, motion: LegMotion, ground: Ground, start_height: float) -> None:
        feet = np.concatenate([leg[:, -1, :2] for leg in motion.points])
        bounds = np.array([feet.min(0) - _BOUNDS_MARGIN, feet.max(0) + _BOUNDS_MARGIN])
        self._caster = RayCaster(motion.convert_points(ground.vertices)[ground.triangles], bounds)
        path = np.mean([leg[:, -1, :2] for leg in motion.points], 0)
        stride = max(int(_TRACKING_INTERVAL * motion.tempo), 1)
        rays, heights, _ = self._find_walkable(path[::stride])
        edges = rays.searchsorted(np.arange(len(path[::stride]) + 1)).tolist()
        references, candidates = [start_height], heights.tolist()
        for start, stop in pairwise(edges):
            previous = references[-1]
            options = ((abs(height - previous), height) for height in candidates[start:stop])
            references.append(min(options, default=(0.0, previous))[1])
        self._references = np.repeat(references[1:], stride)[: len(path)]

    def sample(self, points: Array, frame_indices: Indices) -> tuple[Array, Array]:
        """Return the heights under `points` `(n, ..., 3)`, or NaN, and the unit normals.

        Args:
            frame_indices: `(n,)`, the rows of the motion at which the character is there.
        """
        flat_points = points.reshape(-1, 3)
        references = np.repeat(self._references[frame_indices], len(flat_points) // len(points))
        hits = self._find_walkable(flat_points[:, :2])
        order = np.lexsort((np.abs(hits.heights - references[hits.ray_indices]), hits.ray_indices))
        rays, firsts = np.unique(hits.ray_indices[order], return_index=True)
        heights, normals = np.full(len(flat_points), np.nan), np.tile(UP, (len(flat_points), 1))
        heights[rays], normals[rays] = hits.heights[order[firsts]], hits.normals[order[firsts]]
        return heights.reshape(points.shape[:-1]), normals.reshape(points.shape)

    def _find_walkable(self, points: Array) -> Hits:
        rays, heights, normals = self._caster.cast_rays(points)
        is_walkable = np.ones(len(rays), bool)
        is_walkable[:-1] = (rays[1:] != rays[:-1]) | (np.diff(heights) > _MIN_HEADROOM)
        return Hits(rays[is_walkable], heights[is_walkable], normals[is_walkable])
