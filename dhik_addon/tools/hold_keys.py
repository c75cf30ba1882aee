"""Keeping a hold as it is when the animator keys its target after the release.

A new key changes the interpolated values on the hold's first and last frames. That would change the
release offset, and so move the pose that was just keyed. Keys on those two frames prevent it.
"""

from collections.abc import Iterator

import numpy as np
from bpy.types import FCurve

from ..blender.keyframes import read_keyframes
from ..blender.nla import has_evaluated_strips
from ..blender.transforms import get_transform_owner
from ..data.chains import ChainInput
from ..data.hold_samples import HoldSamples, compute_key_checksum, get_target_curves, load_samples
from ..solving.holds import Hold

_VALUE_TOLERANCE = 1e-6
_TIME_TOLERANCE = 0.01
"""Blender merges keyframes that are closer than this."""


def key_released_holds(holds: list[Hold], time: float) -> None:
    """Key the earlier values at the ends of the holds before `time`, if a key there changed any."""
    for target, all_samples in _group_released_samples(holds, time).items():
        animation = target.owner.animation_data
        if not animation or has_evaluated_strips(animation):
            continue
        last = max(all_samples, key=lambda samples: samples.channels[-1][0])
        if compute_key_checksum(target, last.channels[-1][0]) != last.key_checksum:
            continue  # The edit is not confined to the frames after the release.
        keys = [
            (curve, key_time, channels[name][index])
            for (name, index), curve in _iterate_keyed_curves(target, time)
            for samples in all_samples
            for key_time, channels in samples.channels
            if name in channels
        ]
        if not all(_is_close(curve.evaluate(key_time), value) for curve, key_time, value in keys):
            for curve, key_time, value in keys:
                curve.keyframe_points.insert(key_time, value)
            animation.action.update_tag()


def has_unkeyed_move(holds: list[Hold], time: float) -> bool:
    """Return whether a target has moved at `time`, after a release, on a channel with no curve."""
    for target, all_samples in _group_released_samples(holds, time).items():
        owner, curves = get_transform_owner(*target), get_target_curves(target)
        for name, values in all_samples[-1].channels[-1][1].items():
            for index, value in enumerate(values):
                if (name, index) not in curves and not _is_close(
                    getattr(owner, name)[index], value
                ):
                    return True
    return False


def _group_released_samples(holds: list[Hold], time: float) -> dict[ChainInput, list[HoldSamples]]:
    groups: dict[ChainInput, list[HoldSamples]] = {}
    for hold in holds:
        if hold.times.end < time and (samples := load_samples(hold.pin.empty)):
            groups.setdefault(hold.pin.target, []).append(samples)
    return groups


def _iterate_keyed_curves(
    target: ChainInput, time: float
) -> Iterator[tuple[tuple[str, int], FCurve]]:
    """Yield the curves of `target` if their keys at `time` were set from its current channels.

    After an edit in the Graph Editor, the channels still have their earlier values.
    """
    owner, keyed = get_transform_owner(*target), {}
    for (name, index), curve in get_target_curves(target).items():
        times = read_keyframes(curve, ("co",))["co"][:, 0]
        if (np.abs(times - time) < _TIME_TOLERANCE).any():
            if not _is_close(curve.evaluate(time), getattr(owner, name)[index]):
                return
            keyed[name, index] = curve
    yield from keyed.items()


def _is_close(first: float, second: float) -> bool:
    return abs(first - second) <= _VALUE_TOLERANCE * max(1.0, abs(second))
