"""Separating what a bake wrote on a channel from what the animator has done to it since."""

from collections.abc import Collection, Iterator, Mapping
from contextlib import ExitStack
from typing import NamedTuple

import numpy as np

from ..blender.actions import Channel, find_slot, is_path_valid
from ..blender.curve_edits import KeyEdits, apply_key_edits, find_key_edits
from ..blender.curves import CurveData, CurveEditor, Curves, index_curves, is_same_curve
from ..blender.frames import FrameRange
from ..blender.keyframes import get_times, select_keyframes
from ..blender.temporary import assign_temporarily
from ..data.bake_history import Layer
from ..data.bake_records import ActionSlot
from ..data.properties import Rig


class OpenChannel(NamedTuple):
    """A channel that is about to be baked.

    Attributes:
        lower_layers: Those that stay as they are.
        layer: The one that the bake extends. Its `before` gives the start pose.
        edits: The animator's keys in the ranges of `layer`, which stay on top of the new keys.
        styled: The current curve, if the animator has changed its settings or modifiers.
    """

    lower_layers: list[Layer]
    layer: Layer
    edits: KeyEdits | None = None
    styled: CurveData | None = None

    def apply_edits(self, written: CurveData | None) -> CurveData | None:
        curve = apply_key_edits(written, self.edits, "") if self.edits else written
        return curve and CurveData(curve.keyframes, *(self.styled or curve)[1:])

    def list_layers(
        self, uids: list[int], frame_range: FrameRange, written: CurveData, is_whole: bool
    ) -> list[Layer]:
        """Return the channel's layers after `written` has been baked for the chains `uids`."""
        kept = Layer([], [], None, None) if is_whole else self.layer
        all_uids, ranges = sorted({*kept.uids, *uids}), [*kept.ranges, frame_range]
        return [*self.lower_layers, Layer(all_uids, ranges, self.layer.before, written)]


def open_channel(
    layers: list[Layer], current: CurveData | None, uids: Collection[int]
) -> OpenChannel:
    """Prepare a channel for a bake of `uids`, by joining the layers from their lowest one up."""
    index = next((i for i, layer in enumerate(layers) if set(layer.uids) & set(uids)), len(layers))
    if not (joined := layers[index:]):
        return OpenChannel(layers, Layer([], [], current, current))
    written, ranges = joined[-1].written, [ends for layer in joined for ends in layer.ranges]
    if len(joined) == 1 and is_same_curve(written, current):
        return OpenChannel(layers[:index], joined[0])
    edits = find_key_edits(written, current)
    # Keys that were set outside the baked ranges are FK.
    base = apply_key_edits(written, edits.select_by_time(ranges, is_inside=False), "")
    layer = Layer(
        [uid for layer in joined for uid in layer.uids], ranges, remove_layers(joined, base), base
    )
    is_styled = current and written and current[2:] != written[2:]
    styled = current if is_styled else None
    return OpenChannel(layers[:index], layer, edits.select_by_time(ranges, is_inside=True), styled)


def remove_layers(
    layers: list[Layer], current: CurveData | None, is_blended: bool = False
) -> CurveData | None:
    """Return the curve from before `layers`, with every key that was set since.

    Args:
        is_blended: The curve will be blended with the NLA. Otherwise it hides the NLA, so an edited
            result of flattening keeps all its keys.
    """
    for layer in reversed(layers):
        if is_same_curve(current, layer.written):
            current = layer.before
        elif layer.uids or is_blended:
            edits = find_key_edits(layer.written, current)
            outside = edits.select_by_time(layer.ranges, is_inside=False)._replace(
                set_keys=edits.set_keys
            )
            current = apply_key_edits(layer.before, outside, current.group_name if current else "")
    return current


def remove_all_layers(
    layers: Mapping[Channel, list[Layer]], curves: Curves, is_blended: bool
) -> dict[Channel, CurveData | None]:
    """Return `remove_layers` for each channel in `layers`."""
    return {
        channel: remove_layers(stack, curves.get(channel), is_blended)
        for channel, stack in mark_keyed_components(layers, curves).items()
    }


def mark_keyed_components(
    layers: Mapping[Channel, list[Layer]], curves: Curves
) -> dict[Channel, list[Layer]]:
    """Return `layers` so that a keyed vector counts as set in all its components.

    A component that equals the baked value shows no edit, so its key is dropped from `written`.
    """
    keyed_times: dict[tuple[str, int], list[float]] = {}
    for (path, _), depth, written, edited in _iterate_edited(layers, curves):
        times = get_times(find_key_edits(written, edited).set_keys).tolist()
        for lower_depth in range(depth + 1):
            keyed_times.setdefault((path, lower_depth), []).extend(times)

    def drop_keys(layer: Layer, times: list[float] | None) -> Layer:
        if not (layer.written and times):
            return layer
        keys = layer.written.keyframes
        keys = select_keyframes(keys, ~np.isin(get_times(keys), times))
        return layer._replace(written=layer.written._replace(keyframes=keys))

    return {
        channel: [
            drop_keys(layer, keyed_times.get((channel[0], depth)))
            for depth, layer in enumerate(stack)
        ]
        for channel, stack in layers.items()
    }


def has_edited_layers(layers: Mapping[Channel, list[Layer]], curves: Curves) -> bool:
    """Return whether any curve that a bake wrote has changed since."""
    return any(_iterate_edited(layers, curves))


def write_slot(rig: Rig, slot: ActionSlot, curves: Curves) -> None:
    """Write `curves` to a slot that animates `rig`."""
    existing = index_curves(slot.get_channelbag())
    missing = {
        path for (path, index), data in curves.items() if data and (path, index) not in existing
    }
    # Only keying a property gives its curve the flag that rounds an integer.
    integer_paths = [
        path for path in missing if is_path_valid(rig, path) and type(rig.path_resolve(path)) is int
    ]
    with ExitStack() as cleanup:
        if integer_paths:
            assign_temporarily(cleanup, rig.animation_data, slot.action, find_slot(*slot))
        for path in integer_paths:
            rig.keyframe_insert(path)
    CurveEditor(slot.get_channelbag()).write_all(curves)


def _iterate_edited(
    layers: Mapping[Channel, list[Layer]], curves: Curves
) -> Iterator[tuple[Channel, int, CurveData | None, CurveData | None]]:
    """Yield the channel and the index of each edited layer, what it wrote, and what that became."""
    for channel, stack in layers.items():
        following = [*(upper.before for upper in stack[1:]), curves.get(channel)]
        for depth, (layer, edited) in enumerate(zip(stack, following, strict=True)):
            if not is_same_curve(layer.written, edited):
                yield channel, depth, layer.written, edited
