"""Moving held feet from the clip's floor onto a ground. Distances are in leg lengths."""

import numpy as np

from ...vectors import Array, Indices, Mask, dot, norm, normalize, reject
from .floor import Floor, Stance
from .ground import Ground
from .holding import CLEARANCE_DURATION, FootPath
from .motion import LegMotion
from .rotations import HORIZONTAL, UP, compute_arcs, make_rotations, rotate_vectors
from .signals import cover_obstacles, fill_gaps
from .surface import Surface

_SOLE_FRACTIONS = np.array([-0.3, 0.0, 0.5, 1.0, 1.4])
"""The points of a sole, from the ankle at 0 to the toe joint at 1."""
_ANKLE, _MIDDLE, _TOE = 1, 2, 3
_DEFAULT_SOLE, _SOLE_RANGE, _SOLE_TOLERANCE = 0.03, (-0.005, 0.13), 0.025
"""The height of a planted toe joint over the floor: assumed, plausible, and its error if known."""
_LEVEL_TOLERANCE = 1e-4
_MAX_TILT, _MAX_SLOPE = np.radians(40), np.radians(60)
"""The largest tilt of a foot. A face that is steeper than the second angle is a riser."""
_SHIFTS = np.linspace(-0.18, 0.18, 19)
_RISER_MARGIN, _RISER_COST = 0.08, 0.4
_MAX_MISFIT, _SHIFT_COST = 0.03, 0.15
"""A sole with a larger misfit is at an edge, and moves along itself to a better position."""


class Terrain:
    """Fits the feet of `motion`, which follow `paths` on `floor`, to `ground`.

    Args:
        travel: `(P, 3)`, the displacement of the floor under an in-place clip.
        sole_thickness: In world units, or None if it is unknown.
    """

    def __init__(
        self,
        motion: LegMotion,
        ground: Ground,
        floor: Floor,
        paths: list[FootPath],
        masks: Mask,
        travel: Array,
        sole_thickness: float | None,
    ) -> None:
        self._floor, self._paths, self._masks = floor, list(paths), masks
        self._travel, self._tempo, self._unpadded = travel, motion.tempo, motion.unpadded
        stances = [stance for stance in floor.stances if stance.overlaps(motion.unpadded)]
        self._surface = Surface(motion, ground, min(stances, key=_get_start).height)
        rows = np.array([self._find_flat_row(stance) for stance in stances])
        toes = [
            paths[stance.leg_index].points[row, 1]
            for stance, row in zip(stances, rows, strict=True)
        ]
        heights = self._surface.sample(np.array(toes), rows)[0]
        heights = heights[np.isfinite(heights)]
        # A level ground moves the clip as a whole, so a clip that has its own steps keeps them.
        self._is_level = not len(heights) or np.ptp(heights) < _LEVEL_TOLERANCE
        thickness = None if sole_thickness is None else sole_thickness / motion.leg_length
        self._height = _find_floor_height(
            min(stance.height for stance in stances), heights, thickness
        )

    def fit_foot(self, leg_index: int) -> tuple[FootPath, Array, Mask]:
        """Return a foot's path, the ground's offset `(P,)` under it, and where there is none."""
        path, is_planted = self._paths[leg_index], self._masks[leg_index].any(1)
        all_rows = np.arange(len(is_planted))
        if not (stances := self._floor.list_stances(leg_index)):
            heights = self._surface.sample(path.points[:, 1], all_rows)[0]
            lifts = np.nan_to_num(heights - self._height)
            points = path.points + lifts[:, None, None] * UP
            return path._replace(points=points), lifts, np.isnan(heights)
        floor_heights = self._floor.compute_heights(leg_index)
        # The ankle and the toe are this far above the sole.
        stances_in_clip = (stance for stance in stances if stance.overlaps(self._unpadded))
        thickness = min(stance.height for stance in stances_in_clip) - self._height
        depths = floor_heights - floor_heights[:, 1:] + thickness
        rows = all_rows[is_planted]
        soles, shifts = self._place_soles(path, stances, depths)
        lifts, tilts, _ = self._fit_soles(soles, rows)
        centers, rotations = soles[:, _MIDDLE], make_rotations(tilts)
        if self._is_level:
            lifts = lifts + centers[:, 2] - self._height
        lifts = np.nan_to_num(lifts)
        arms = path.points[rows, 0] + shifts - centers
        changes = np.zeros((len(all_rows), 7))
        changes[rows, :3] = shifts + rotate_vectors(rotations, arms) - arms + lifts[:, None] * UP
        changes[rows, 3:6], changes[rows, 6] = tilts, lifts
        changes = fill_gaps(changes, is_planted)
        rotations, ankles = make_rotations(changes[:, 3:6]), path.points[:, :1]
        points = (
            rotate_vectors(rotations[:, None], path.points - ankles) + ankles + changes[:, None, :3]
        )

        soles = _make_soles(points, depths, rotations[..., 2])
        penetrations = self._surface.sample(soles, all_rows)[0] - soles[..., 2]
        is_missing = np.isnan(penetrations[:, [_ANKLE, _TOE]]).all(1)
        penetrations = np.maximum(np.nan_to_num(penetrations), 0)
        clearances = cover_obstacles(
            penetrations.max(1), is_planted, CLEARANCE_DURATION * self._tempo
        )
        points[..., 2] += np.maximum(clearances, penetrations[:, [_ANKLE, _TOE]].max(1))[:, None]
        return FootPath(points, rotations @ path.rotations), changes[:, 6], is_missing

    def _find_flat_row(self, stance: Stance) -> int:
        """Return the middle one of the rows of `stance` that have the most parts planted."""
        counts = self._masks[stance.leg_index, stance.frames].sum(1)
        rows = np.flatnonzero(counts == counts.max())
        return stance.frames.start + int(rows[len(rows) // 2])

    def _place_soles(
        self, path: FootPath, stances: list[Stance], depths: Array
    ) -> tuple[Array, Array]:
        """Return a level sole for each row of `stances`, and its shift away from an edge."""
        flat_rows = np.array([self._find_flat_row(stance) for stance in stances])
        soles = _make_soles(
            path.points[flat_rows], depths[flat_rows], np.tile(UP, (len(stances), 1))
        )
        soles[..., 2] = soles[..., 2].min(1, keepdims=True)
        shifts = np.zeros((len(stances), 3))
        headings = normalize((soles[:, -1] - soles[:, 0]) * HORIZONTAL)[:, None]
        is_on_edge = self._measure_misfit(soles, headings, flat_rows) > _MAX_MISFIT
        if is_on_edge.any() and not self._travel.any():
            options = _SHIFTS[:, None] * headings[is_on_edge]
            misfits = self._measure_misfit(
                soles[is_on_edge, None] + options[:, :, None],
                headings[is_on_edge, None],
                flat_rows[is_on_edge],
            )
            best = (misfits + _SHIFT_COST * np.abs(_SHIFTS)).argmin(1)
            shifts[is_on_edge] = options[np.arange(len(best)), best]
        counts = [stance.frames.stop - stance.frames.start for stance in stances]
        travel = np.concatenate([self._travel[stance.frames] for stance in stances])
        soles = np.repeat(soles + (shifts - self._travel[flat_rows])[:, None], counts, 0)
        return soles + travel[:, None], np.repeat(shifts, counts, 0)

    def _measure_misfit(self, soles: Array, headings: Array, rows: Indices) -> Array:
        """Return the gap under each of `soles`, plus a share of the height of an adjacent riser."""
        ends = soles[..., [0, -1], :]
        heights, normals = self._surface.sample(ends, rows)
        margins = headings * np.array([[-_RISER_MARGIN], [_RISER_MARGIN]])
        expected = heights - dot(normals, margins) / normals[..., 2]
        risers = np.nan_to_num(self._surface.sample(ends + margins, rows)[0] - expected)
        return self._fit_soles(soles, rows)[2] + _RISER_COST * np.maximum(risers, 0).max(-1)

    def _fit_soles(self, soles: Array, rows: Indices) -> tuple[Array, Array, Array]:
        """Rest level `soles` `(n, ..., 5, 3)` on the ground, by tilting them about their middles.

        Returns:
            The vertical offsets, which are NaN with no ground, the tilts as rotation vectors, and
            the largest gap under each sole.
        """
        normals = self._surface.sample(soles, rows)[1]
        normals = np.where(normals[..., 2:] < np.cos(_MAX_SLOPE), UP, normals)
        tilts = compute_arcs(UP, normals[..., _ANKLE : _TOE + 1, :].sum(-2))
        tilts = normalize(tilts) * np.minimum(norm(tilts), _MAX_TILT)[..., None]
        centers = soles[..., _MIDDLE, None, :]
        tilted = centers + rotate_vectors(make_rotations(tilts)[..., None, :, :], soles - centers)
        depths = self._surface.sample(tilted, rows)[0] - tilted[..., 2]
        lifts = np.fmax.reduce(depths, -1)
        return lifts, tilts, np.nan_to_num(lifts - np.fmin.reduce(depths, -1))


def _get_start(stance: Stance) -> int:
    return stance.frames.start


def _make_soles(points: Array, depths: Array, normals: Array) -> Array:
    """Return the soles `(n, 5, 3)` that are `depths` under the ankles and toes, along `normals`."""
    heels, balls = (points - depths[..., None] * normals[:, None]).swapaxes(0, 1)
    inner = np.clip(_SOLE_FRACTIONS, 0, 1)[:, None]
    overhangs = (_SOLE_FRACTIONS[:, None] - inner) * reject(balls - heels, normals)[:, None]
    return heels[:, None] + inner * (balls - heels)[:, None] + overhangs


def _find_floor_height(toe_height: float, ground_heights: Array, thickness: float | None) -> float:
    """Return the height of the clip's own floor, on which a planted toe is at `toe_height`.

    It is a level part of the ground, or else 0, if either is where a sole could be.
    """
    lowest, highest = (
        _SOLE_RANGE
        if thickness is None
        else (thickness - _SOLE_TOLERANCE, thickness + _SOLE_TOLERANCE)
    )
    ordered = np.sort(ground_heights)
    is_level = np.diff(ordered) < _LEVEL_TOLERANCE
    candidates = [*ordered[1:][is_level].tolist(), 0.0]
    plausible = (height for height in candidates if lowest <= toe_height - height <= highest)
    return next(plausible, toe_height - (_DEFAULT_SOLE if thickness is None else thickness))
