"""The legs of a character, and their motion in a clip."""

from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from ...validation import MAX_COORDINATE, require_finite, require_range, require_unit
from ...vectors import Array, dot, norm, normalize
from ..anatomy import Anatomy, BoneTree, Limb, LimbKind
from .rotations import UP, compute_arcs, make_rotations

SWING_SPEED = 4.0
"""The 95th percentile of a foot's speed in a walk, in leg lengths per second."""
_CAPTURE_RATES = 24.0, 120.0
_MIN_AXIS_COSINE, _MIN_Z_COSINE = 0.9, 0.7
_MAX_TAIL_ERROR, _MIN_FOOT_LENGTH = 0.01, 0.03
"""In leg lengths."""
_MAX_LOOP_ERROR = 0.01
_MAX_SEAM_RATIO = 0.5
"""The error of extrapolating the last frame to the first, relative to the change in one frame."""
_MIN_LOOP_PADDING, _MAX_LOOP_PADDING = 2.0, 1000
"""In seconds, and in frames."""
_MIN_CUT_DISTANCE, _MIN_CUT_RATIO = 0.1, 5.0
"""A cut moves a joint this many leg lengths, and this many times as far as the next frame does."""


@dataclass(frozen=True)
class Leg:
    """The bones of one leg, by name.

    Attributes:
        segments: From the thigh down, the bone of each segment and its twist bones in line.
        foot: The bone whose head is the ankle, or None if the leg ends at a tail.
        toe: The bone whose head is the ball of the foot, or None.
        tail_length: Without `toe`, the distance along the last bone's Y axis to the leg's end.
    """

    segments: tuple[tuple[str, ...], ...]
    foot: str | None
    toe: str | None = None
    tail_length: float = 0.0

    @property
    def name(self) -> str:
        """The foot, or else the last segment."""
        return self.foot or self.segments[-1][0]

    @property
    def bones(self) -> tuple[str, ...]:
        """All the bones, parents first."""
        names = (*(name for segment in self.segments for name in segment), self.foot, self.toe)
        return tuple(filter(None, names))

    @property
    def has_toe(self) -> bool:
        return bool(self.foot and (self.toe or self.tail_length))


def find_legs(skeleton: BoneTree, anatomy: Anatomy) -> tuple[Leg, ...]:
    """Return the legs of `anatomy`, in its order."""
    limbs = (limb for limb in anatomy.get_limbs(LimbKind.LEG) if len(limb.segments) > 1)
    return tuple(_describe_leg(skeleton, anatomy, limb) for limb in limbs)


class LegMotion:
    """The motion of `legs` over F frames.

    Args:
        frames: The world matrices `(F, 4, 4)` of at least the legs' bones, by name.
        frame_rate: Frames per second. It is only a hint, since importers often ignore it.
        times: `(F,)`, the increasing frame numbers, if the first or the last is not whole.
        up: The direction against gravity. By default it is estimated from the legs.

    Attributes:
        leg_length: The mean length from hip to ankle, in world units.
        points: For each leg, its joints from hip to ankle and then its toe: `(P, m + 2, 3)`, in
            leg lengths with Z up. P is F, plus the padding that continues a loop at both ends.
        frame_indices: `(P,)`, the frame that each row of `points` shows.
        unpadded: The rows of `points` that are the clip itself.
        tempo: The frame rate at which the feet would move as fast as in a walk.
    """

    def __init__(
        self,
        legs: Sequence[Leg],
        frames: Mapping[str, ArrayLike],
        frame_rate: float,
        *,
        times: ArrayLike | None = None,
        up: ArrayLike | None = None,
    ) -> None:
        self.legs, self.frames = tuple(legs), _require_frames(legs, frames)
        self.frame_count = len(self.frames[legs[0].name])
        times = np.arange(self.frame_count) if times is None else times
        self.times = require_finite("times", times, self.frame_count)
        if (steps := np.diff(self.times)).min() <= 0:
            raise ValueError(f"times must increase, got a step of {steps.min():g}")
        points_world = [self._read_points(leg) for leg in legs]
        lengths = [np.median(norm(np.diff(leg[:, :-1], axis=1)).sum(1)) for leg in points_world]
        if min(lengths) <= 0:
            raise ValueError("frames must give each leg a positive length, got 0")
        self.leg_length = float(np.mean(lengths))
        self.up = (
            _estimate_up(points_world)
            if up is None
            else require_unit("up", require_finite("up", up, 3), 3)
        )
        is_inverted = self.up[2] == -1
        arc = np.array([np.pi, 0, 0]) if is_inverted else compute_arcs(self.up, UP)
        self.to_upright = make_rotations(arc)
        self.points = [self.convert_points(leg) for leg in points_world]
        self.frame_rate = float(require_range("frame_rate", frame_rate, 1e-3, 1e6))
        self.tempo = self._estimate_tempo(self.frame_rate)
        self.frame_indices, self.unpadded = np.arange(self.frame_count), slice(0, self.frame_count)
        self._pad_loop()

    @property
    def is_loop(self) -> bool:
        return self.unpadded.start > 0

    def convert_points(self, points_world: Array) -> Array:
        """Return `points_world` `(..., 3)` in the space of `points`."""
        return points_world @ (self.to_upright.T / self.leg_length)

    def replace_reference_pose(self) -> Self:
        """Return a copy whose first frame repeats the second, if it is a T-pose, or else `self`.

        Converters put such a frame before a capture. Filters would spread it over later frames.
        """
        if self.is_loop or self.frame_count < 3:
            return self
        first, second = norm(np.diff(np.hstack([leg[:3] for leg in self.points]), axis=0)).max(1)
        if first <= max(_MIN_CUT_DISTANCE, _MIN_CUT_RATIO * second):
            return self
        motion, rows = copy(self), np.maximum(self.frame_indices, 1)
        motion.frames = {name: matrices[rows] for name, matrices in self.frames.items()}
        motion.points = [leg[rows] for leg in self.points]
        motion.tempo = motion._estimate_tempo(self.frame_rate)
        return motion

    def _read_points(self, leg: Leg) -> Array:
        last = self.frames[leg.name]
        tail = last[:, :3, 3] + leg.tail_length * last[:, :3, 1]
        joints = [self.frames[segment[0]][:, :3, 3] for segment in leg.segments]
        ankle = last[:, :3, 3] if leg.foot else tail
        return np.stack([*joints, ankle, self.frames[leg.toe][:, :3, 3] if leg.toe else tail], 1)

    def _estimate_tempo(self, frame_rate: float) -> float:
        steps = norm(np.diff([leg[:, -2] for leg in self.points], axis=1))
        tempo = SWING_SPEED / max(float(np.percentile(steps, 95)), 1e-9)
        return min(
            max(tempo, min(frame_rate, _CAPTURE_RATES[0])), max(frame_rate, _CAPTURE_RATES[1])
        )

    def _pad_loop(self) -> None:
        """Continue a loop at both ends. Its last frame repeats the first, or else precedes it."""
        if self.frame_count < 4:
            return
        first, second, penultimate, last = np.hstack([leg[[0, 1, -2, -1]] for leg in self.points])
        step = (_measure_deformation(second - first) + _measure_deformation(last - penultimate)) / 2
        closed, extrapolated = last - first, 2 * last - penultimate - first
        duration = self.times[-1] - self.times[0]
        if _measure_deformation(closed) <= min(_MAX_LOOP_ERROR, _MAX_SEAM_RATIO * step) + 1e-5:
            period, shift = self.frame_count - 1, closed.mean(0)
        elif _measure_deformation(extrapolated) < _MAX_SEAM_RATIO * step:
            period, shift, duration = self.frame_count, extrapolated.mean(0), duration + 1
        else:
            return
        padding = min(max(period, round(_MIN_LOOP_PADDING * self.tempo)), _MAX_LOOP_PADDING)
        cycles, indices = np.divmod(np.arange(-padding, self.frame_count + padding), period)
        self.unpadded = slice(padding, padding + self.frame_count)
        cycles[self.unpadded], indices[self.unpadded] = 0, self.frame_indices
        self.points = [leg[indices] + cycles[:, None, None] * shift for leg in self.points]
        self.times, self.frame_indices = self.times[indices] + cycles * duration, indices


def _describe_leg(skeleton: BoneTree, anatomy: Anatomy, limb: Limb) -> Leg:
    segments = tuple((segment.bone, *segment.twist_bones) for segment in limb.segments)
    if not limb.end:
        return Leg(segments, None, tail_length=limb.segments[-1].length)
    foot, shin = map(skeleton.names.index, (limb.end, segments[-1][-1]))
    ankle, min_length = skeleton.heads[foot], _MIN_FOOT_LENGTH * limb.length
    for name in limb.digits[len(limb.digits) // 2][:1] if limb.digits else ():
        if norm(skeleton.heads[skeleton.names.index(name)] - ankle) > min_length:
            return Leg(segments, limb.end, name)
    # An importer's tail is arbitrary, unless the shin's is on the ankle and this one is ahead.
    is_aligned = norm(skeleton.tails[shin] - ankle) < _MAX_TAIL_ERROR * limb.length
    tail = skeleton.tails[foot] - ankle
    if is_aligned and dot(tail, np.array(anatomy.forward)) > min_length:
        return Leg(segments, limb.end, tail_length=float(norm(tail)))
    return Leg(segments, limb.end)


def _require_frames(legs: Sequence[Leg], frames: Mapping[str, ArrayLike]) -> dict[str, Array]:
    if not legs:
        raise ValueError("legs must have at least one leg, got none")
    arrays = dict[str, Array]()
    for name in (name for leg in legs for name in leg.bones):
        if name not in frames:
            raise ValueError(f"frames must have every bone of legs, but lacks {name!r}")
        label = f"frames[{name!r}]"
        array = require_finite(label, frames[name], 4, 4, max_magnitude=MAX_COORDINATE, copy=False)
        if array.ndim != 3 or not 2 <= len(array) == len(next(iter(arrays.values()), array)):
            raise ValueError(
                f"{label} must have the shape (F, 4, 4) with one F of at least 2, got {array.shape}"
            )
        arrays[name] = array
    return arrays


def _estimate_up(points_world: list[Array]) -> Array:
    """Return the mean direction from the ankles to the hips, or the world axis near it."""
    direction = normalize(np.sum([(leg[:, 0] - leg[:, -2]).mean(0) for leg in points_world], 0))
    if np.abs(direction).max() > _MIN_AXIS_COSINE:
        return direction.round() + 0.0
    return UP if direction[2] > _MIN_Z_COSINE or not direction.any() else direction


def _measure_deformation(displacements: Array) -> float:
    """Return the mean length of `displacements` `(n, 3)`, less their common translation."""
    return float(norm(displacements - displacements.mean(0)).mean())
