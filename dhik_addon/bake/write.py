"""Keying solved tracks."""

from collections.abc import Mapping

import numpy as np
from bpy.app.translations import pgettext_data as data_
from bpy.app.translations import pgettext_iface as iface_

from ...dhik_core import RotationModes
from ..blender.actions import Channel
from ..blender.arrays import Array
from ..blender.curves import CurveData, CurveEditor, read_curve
from ..blender.keyframes import Keyframes, get_times, make_bezier_keyframes, make_linear_keyframes
from ..blender.outputs import Output
from ..solving.progress import Progress, ProgressGenerator
from .layers import OpenChannel
from .ranges import BakeRange
from .reduction import ReducedKeys
from .solve import Track
from .splice import splice_keyframes

_REPRESENTATION_TOLERANCE = 1e-3


class TrackWriter:
    """Keys `outputs` over their earlier curves in `opened`. Writing one again replaces its keys.

    Attributes:
        written: Each channel's curve without the animator's edits.
    """

    def __init__(
        self, editor: CurveEditor, opened: Mapping[Channel, OpenChannel], outputs: list[Output]
    ) -> None:
        self._editor, self._opened = editor, opened
        self._outputs = {output.key: output for output in outputs}
        self._fk_values = {output.key: output.get_values() for output in outputs}
        self._is_endless = any(
            curve.modifiers or curve.extrapolation != "CONSTANT" for curve in editor.curves.values()
        )
        self.written: dict[Channel, CurveData] = {}

    def write_tracks(
        self,
        tracks: list[Track],
        times: Array,
        bake_range: BakeRange,
        reduced: Mapping[str, ReducedKeys] | None = None,
    ) -> ProgressGenerator[None]:
        """Key `tracks` at all `times`, or only at those in `reduced`."""
        baked = [item for track in tracks for item in track.get_output_channels().items()]
        task, key_times = iface_("Writing keys"), times.astype(np.float32)
        for bone_index, (name, values) in enumerate(baked):
            if reduced:
                mask, slopes = reduced[name]
                columns = zip(values[mask].T, slopes.T, strict=True)
                keyframes = [make_bezier_keyframes(times[mask], *pair) for pair in columns]
            else:
                keyframes = [make_linear_keyframes(key_times, column) for column in values.T]
            self._write_output(self._outputs[name], keyframes, bake_range)
            yield Progress(task, bone_index / len(baked))

    def _write_output(
        self, output: Output, keyframes: list[Keyframes], bake_range: BakeRange
    ) -> None:
        bone, channels = output.bone, output.list_channels()
        bases = [self._opened[channel].layer.written for channel in channels]
        boundary_frames = bake_range.list_boundary_frames(bases, self._is_endless)
        if boundary_frames:
            curves = self._splice_curves(output, keyframes, bake_range, boundary_frames)
        else:
            curves = [
                make_plain_curve(keys, base, bone.name)._replace(
                    modifiers=_list_modifiers(base, bake_range)
                )
                for keys, base in zip(keyframes, bases, strict=False)
            ]
        for channel, curve in zip(channels, curves, strict=True):
            opened = self._opened[channel]
            self._editor.write_curve(channel, opened.apply_edits(curve))
            if curve.modifiers and not opened.styled:  # Blender has completed their properties.
                curve = curve._replace(modifiers=read_curve(self._editor.curves[channel]).modifiers)
            self.written[channel] = curve

    def _splice_curves(
        self,
        output: Output,
        keyframes: list[Keyframes],
        bake_range: BakeRange,
        boundary_frames: list[float],
    ) -> list[CurveData]:
        bone, channels, fk_values = output.bone, output.list_channels(), self._fk_values[output.key]
        for channel, fk_value in zip(channels, fk_values, strict=False):
            base = self._opened[channel].layer.written
            if not (base and base.is_evaluated):
                keys = make_linear_keyframes(np.array(boundary_frames), np.array(fk_value))
                base = make_plain_curve(keys, base, bone.name)
            self._editor.write_curve(channel, base)
        curves = [self._editor.curves[channel] for channel in channels]
        ends = np.zeros((2, 1, 4))
        ends[0, 0] = [keys["co"][-1, 1] for keys in keyframes]
        ends[1, 0, : len(curves)] = [curve.evaluate(bake_range.last + 1) for curve in curves]
        # The clip may go on with a negated quaternion or a wrapped angle.
        unwrapped = ends if output.is_location else RotationModes([output.mode]).unwrap(ends)
        ends_with_step = not np.allclose(unwrapped[1], ends[1], atol=_REPRESENTATION_TOLERANCE)
        for curve, keys in zip(curves, keyframes, strict=False):
            splice_keyframes(curve, keys, bake_range, boundary_frames, ends_with_step)
        return list(map(read_curve, curves))


def make_plain_curve(keyframes: Keyframes, base: CurveData | None, group_name: str) -> CurveData:
    """Return a curve that plays `keyframes` instead of `base`, whose muted group it leaves."""
    if base and base.is_group_muted:
        return CurveData(keyframes, data_("{} Baked").format(base.group_name))
    return CurveData(keyframes, base.group_name if base else group_name)


def _list_modifiers(base: CurveData | None, bake_range: BakeRange) -> list[dict]:
    """Return the Cycles modifier that a curve needs if all its keys are replaced."""
    if bake_range.is_default or not base:
        return [{"type": "CYCLES"}] * bake_range.is_cyclic
    times = get_times(base.keyframes).tolist()
    is_cyclic = [modifier["type"] for modifier in base.modifiers] == ["CYCLES"]
    return base.modifiers if is_cyclic and (*times[:1], *times[-1:]) == bake_range[:2] else []
