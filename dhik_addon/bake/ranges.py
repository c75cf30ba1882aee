"""Which frames a bake samples, and which of those it keys.

By default it samples every frame on which anything may move a chain, and then drops the frames
outside the clip that add nothing. That covers drivers, modifiers and simulations alike.
"""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
from bpy.app.translations import pgettext_rpt as rpt_
from bpy.types import ID, Scene

from ..blender.arrays import Array
from ..blender.curves import CurveData
from ..blender.drivers import Dependency
from ..blender.errors import ChainError
from ..blender.frames import (
    FrameRange,
    TimeMapping,
    add_range_ends,
    check_frame_range,
    get_clip_range,
    get_scene_range,
    get_time_scale,
    join_ranges,
    list_grid_times,
    list_sample_times,
)
from ..blender.keyframes import get_times
from ..data.chains import get_carrier, get_chain_inputs
from ..data.properties import Rig
from ..solving.frame_sources import get_animation_dependency
from ..solving.sampling import find_upstream
from .options import BakeOptions

MAX_KEY_COUNT = 50_000_000
_CONSTANT_TOLERANCE = 5e-7
"""Channel values that differ by less are equal but for float32 rounding."""
_LOOP_TOLERANCE = 5e-6
"""The same for two cycles, whose inputs Blender has rounded differently."""


class Placement(NamedTuple):
    """Where an action plays in the scene.

    Attributes:
        bounds: The only times of the action that play, if a strip limits them.
    """

    mapping: TimeMapping = TimeMapping()
    bounds: FrameRange | None = None


class BakeRange(NamedTuple):
    """The times of a bake, in the time of its action.

    Attributes:
        clip: The clip's own range.
        outer: The range in which anything may move.
        step, origin: The scene shows the times that are `origin` plus multiples of `step`.
        is_default: Whether the range is all motion, so that nothing outside it is preserved.
        is_cyclic: Whether the motion outside the range repeats it.
    """

    first: float
    last: float
    clip: FrameRange
    outer: FrameRange
    step: float
    origin: float
    is_default: bool
    is_cyclic: bool = False

    @property
    def covers_clip(self) -> bool:
        return self.first - 1 < self.clip[0] and self.clip[1] < self.last + 1

    @property
    def reduction_step(self) -> float:
        return 1.0 if self.step % 1 == self.origin % 1 == 0 else self.step

    def list_boundary_frames(
        self, curves: Iterable[CurveData | None], is_endless: bool
    ) -> list[float]:
        """Return the frames just before and after the range from which `curves` must go on.

        Args:
            is_endless: Whether modifiers or extrapolation move the clip outside its own range.
        """
        if self.is_default:
            return []
        extents: list[Any] = [
            self.outer if is_endless and self[:2] != self.clip else None,
            self.clip,
        ]
        for times in (get_times(curve.keyframes) for curve in curves if curve):
            extents.append([*times[:1].tolist(), *times[-1:].tolist()])
        first, last = join_ranges(extents) or self.clip
        before, after = self.first - 1, self.last + 1
        return [before] * (before >= first) + [after] * (after <= last)

    def list_times(self, curve_count: int, is_reduced: bool = False) -> Array:
        """Raise ChainError if `curve_count` curves would get too many keys.

        Args:
            is_reduced: Return evenly spaced times, as keyframe reduction needs them.
        """
        time_count = round((self.last - self.first) / min(self.step, 1) + 1)
        if (key_count := time_count * curve_count) > MAX_KEY_COUNT:
            message = rpt_("That is {:,} keys. Bake fewer frames: {:,} keys at most")
            raise ChainError(message.format(key_count, MAX_KEY_COUNT))
        clip_ends = [time for time in self.clip if self.is_default]
        if not is_reduced:
            return list_sample_times(self.first, self.last, self.step, self.origin, clip_ends)
        times = list_grid_times(self.first, self.last, self.reduction_step, self.origin)
        return add_range_ends(times, [self.first, *clip_ends, self.last])


def find_input_owners(rig: Rig) -> set[ID]:
    """Return `rig` and all data-blocks whose animation can reach one of its enabled chains."""
    dependencies = [get_animation_dependency(rig)]
    for chain in (chain for chain in rig.dhik_chains if chain.enabled):
        inputs = get_chain_inputs(chain, ("solver", "shape")).values()
        dependencies += Dependency(rig, chain.tip_bone), *(Dependency(*found) for found in inputs)
    owners: set[Any] = {node.owner for node in find_upstream(dependencies)}
    owners |= {owner.data for owner in owners if getattr(owner, "data", None)}
    return owners | {owner.shape_keys for owner in owners if getattr(owner, "shape_keys", None)}


def estimate_range(rig: Rig, scene: Scene) -> FrameRange:
    """Return the range of the clip, or else of the scene, and of the keys that reach the chains.

    The keys of an empty on a carrier do not count, since they are an offset on the clip.
    """
    clip = get_clip_range([rig]) or get_scene_range(scene)
    owners = (owner for owner in find_input_owners(rig) - {rig} if not get_carrier(owner))
    return join_ranges([clip, get_clip_range(owners)]) or clip


def get_bake_range(rig: Rig, scene: Scene, options: BakeOptions, placement: Placement) -> BakeRange:
    """Return the range to sample for what plays on `rig`."""
    (mapping, bounds), scene_range = placement, get_scene_range(scene)

    def to_action(ends: Any) -> Any:
        return join_ranges([list(map(mapping.to_action, ends))])

    own_range = get_clip_range([rig])
    keyed_range = bounds or to_action(estimate_range(rig, scene))
    outer: Any = bounds or join_ranges([keyed_range, to_action(scene_range)])
    first, last = outer if options.has_default_range else keyed_range
    first = first if options.first is None else options.first
    last = last if options.last is None else options.last
    check_frame_range(first, last)
    if own_range:
        clip = to_action(own_range)
    else:
        clip = scene_range if options.has_default_range else (first, last)
    step = get_time_scale(scene) / abs(mapping.scale)
    origin = mapping.to_action(0) % step
    return BakeRange(first, last, clip, outer, step, origin, options.has_default_range)


def trim_range(
    bake_range: BakeRange, times: Array, tables: Sequence[Any], may_loop: bool = False
) -> tuple[BakeRange, slice]:
    """Return the part of a default range that must be keyed, and its indices in `times`.

    Args:
        tables: The values `(F, ...)` to be keyed.
        may_loop: Whether a Cycles modifier may replace the frames outside the clip.
    """
    if not bake_range.is_default:
        return bake_range, slice(None)
    clip_start, clip_end = (int(np.abs(times - time).argmin()) for time in bake_range.clip)
    start = min([_count_constant_rows(table[: clip_start + 1]) for table in tables], default=1) - 1
    constant_count = min(
        [_count_constant_rows(table[clip_end:][::-1]) for table in tables], default=1
    )
    end = len(times) - constant_count
    is_cyclic = may_loop and (start, end) != (clip_start, clip_end)
    if is_cyclic := is_cyclic and _is_periodic(times, tables, clip_start, clip_end):
        start, end = clip_start, clip_end
    trimmed = bake_range._replace(
        first=float(times[start]), last=float(times[end]), is_cyclic=is_cyclic
    )
    return trimmed, slice(start, end + 1)


def _count_constant_rows(table: Array) -> int:
    """Return how many rows at the start of `table` equal its first."""
    errors = np.abs(table - table[0]).reshape(len(table), -1).max(1)
    return int(np.append(errors > _CONSTANT_TOLERANCE, True).argmax())


def _is_periodic(times: Array, tables: Sequence[Any], start: int, end: int) -> bool:
    """Return whether a Cycles modifier on the rows from `start` to `end` gives all the others."""
    first, period = times[start], times[end] - times[start]
    if not period:
        return False
    phases = np.round(times - first, 6) % period
    phases[(phases == 0) & (times > first)] = period
    indices = np.minimum(times.searchsorted(first + phases - 1e-4), len(times) - 1)
    return np.allclose(times[indices], first + phases, rtol=0, atol=1e-4) and all(
        np.abs(table[indices] - table).max() <= _LOOP_TOLERANCE for table in tables
    )
