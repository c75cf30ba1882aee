"""Baking the pins and carriers of IK controls into the controls' own channels.

A control's layers and segments have a uid of their own, and its segments also list the uids of the
attachments that they contain.
"""

import zlib
from collections.abc import Collection
from contextlib import ExitStack
from dataclasses import asdict, replace
from typing import Any

import numpy as np
from bpy.app.translations import pgettext_iface as iface_
from bpy.app.translations import pgettext_rpt as rpt_
from bpy.types import PoseBone

from ...dhik_core import RotationModes
from ..blender.actions import Channel
from ..blender.armature import TRANSFORM_SIZES, get_rotation_property, get_rotation_values
from ..blender.arrays import Array
from ..blender.curves import CurveData, CurveEditor, read_curve
from ..blender.drivers import Dependency
from ..blender.errors import ChainError
from ..blender.frames import get_clip_range, join_ranges
from ..blender.keyframes import make_linear_keyframes
from ..blender.temporary import set_temporarily
from ..blender.transforms import apply_offset, get_local_matrix
from ..data.attachments import Attachment, ensure_uid, get_attachments, list_attached_bones
from ..data.bake_history import Segment
from ..data.chains import ChainInput, get_chain_inputs
from ..data.control_bakes import applies_to_playback, restore_live_channels
from ..data.properties import Rig
from ..solving.progress import Progress, ProgressGenerator
from ..solving.sampling import create_sampler, find_upstream
from .action import ActionBaker
from .layers import has_edited_layers, mark_keyed_components, open_channel
from .ranges import BakeRange, trim_range
from .splice import splice_keyframes
from .write import make_plain_curve

_VALUE_TOLERANCE = 1e-5
"""A property that the attachments change by less keeps its own keys."""
_FRAMES_PER_STEP = 16
_LOCATION, _ROTATION, _SCALE = slice(0, 3), slice(3, 7), slice(7, 10)


def list_baked_controls(rig: Rig) -> list[str]:
    """Return the bones with attachments. A chain's target is left out, since its chain is baked."""
    targets = {get_chain_inputs(chain).get("target") for chain in rig.dhik_chains}
    return [target.bone_name for target in list_attached_bones(rig) if target not in targets]


def compute_control_uid(bone_name: str) -> int:
    return zlib.crc32(bone_name.encode()) >> 1


class RigBaker(ActionBaker):
    """Bakes controls as well as chains. Call `open_controls`, `bake_chains` and `bake_controls`.

    Attributes:
        control_summaries: The outcome for each control, by bone name.
    """

    def open_controls(self, cleanup: ExitStack, names: Collection[str]) -> None:
        """Make the copy play the controls `names` as without their bakes, until `cleanup` ends."""
        rig, history = self._rig, self._copy.history
        self.control_summaries: dict[str, str] = {}
        self._controls: dict[PoseBone, int] = {}
        self._control_channels: dict[Channel, Any] = {}
        editor = self._copy.create_editor()
        for bone in map(rig.pose.bones.__getitem__, names):
            channels = [channel for _, group in _list_channels(bone) for channel in group]
            layers = {
                channel: history.layers[channel]
                for channel in channels
                if channel in history.layers
            }
            curves = {channel: editor.read_curve(channel) for channel in channels}
            if has_edited_layers(layers, curves):
                history.is_edited, layers = True, mark_keyed_components(layers, curves)
            # An earlier bake has the uid of the name that the bone had then.
            uids = [uid for layer in layers.get(channels[0], ()) for uid in layer.uids]
            self._controls[bone] = uids[-1] if uids else compute_control_uid(bone.name)
            for channel in channels:
                opened = open_channel(
                    layers.get(channel, []), curves[channel], [self._controls[bone]]
                )
                self._control_channels[channel] = opened
                if opened.layer.uids:
                    editor.write_curve(channel, opened.layer.before)
                    del history.layers[channel]  # Otherwise it would count as edited.
                    history.layers |= {channel: opened.lower_layers} if opened.lower_layers else {}
            restore_live_channels(bone)
            for attachment in _get_attachments(bone):
                if attachment.record.is_suspended or not applies_to_playback(attachment):
                    is_muted = not applies_to_playback(attachment)
                    set_temporarily(cleanup, attachment.constraint, mute=is_muted)
        self._copy.changed_channels.update(self._control_channels)
        self._copy.slot.action.update_tag()

    def bake_controls(self, cleanup: ExitStack, is_top_action: bool) -> ProgressGenerator[None]:
        """Key the open controls. Their attachments may follow the chains that were just keyed."""
        if not self._controls:
            return
        bake_range = self._get_control_range()
        times = bake_range.list_times(len(self._control_channels))
        # The NLA may have been flattened since the channels were opened, or be flattened now.
        self._opened = dict(self._control_channels)
        self._reopen_flattened_channels()
        if is_top_action:
            yield from self._activate_copy(cleanup, bake_range)
        own, results = yield from self._sample_controls(times)
        bake_range, kept = trim_range(bake_range, times, [results], may_loop=True)
        editor = self._copy.create_editor()
        for index, bone in enumerate(self._controls):
            tables = own[kept, index], results[kept, index]
            self._key_control(editor, bone, times[kept], tables, bake_range)
            self._record_control(bone, bake_range)
        self._copy.slot.action.update_tag()
        if self._options.tolerance:
            self.notes.append(
                rpt_("Tolerance applies to chains. A control is keyed on every frame")
            )

    def _reopen_flattened_channels(self) -> None:
        for channel, opened in self._control_channels.items():
            layers = self._copy.history.layers.get(channel, [])
            if not opened.layer.uids and len(layers) > len(opened.lower_layers):
                self._opened[channel] = open_channel(layers, layers[-1].written, ())

    def _list_dependencies(self) -> list[Dependency]:
        return [Dependency(self._rig, bone.name) for bone in self._controls]

    def _get_control_range(self) -> BakeRange:
        """Return the range of the chains, which for all motion also covers the pins' parents."""
        bake_range = self._get_range()
        if not bake_range.is_default or self._placement.bounds:
            return bake_range
        owners = {node.owner for node in find_upstream(self._list_dependencies())}
        ends = list(map(self._placement.mapping.to_action, get_clip_range(owners) or ()))
        first, last = outer = join_ranges([bake_range.outer, ends]) or bake_range.outer
        return bake_range._replace(first=first, last=last, outer=outer)

    def _sample_controls(self, times: Array) -> ProgressGenerator[tuple[Array, Array]]:
        """Return the channels `(F, control_count, 10)` without and with the attachments."""
        own, results = np.empty((2, len(times), len(self._controls), 10))
        attachments = [_get_attachments(bone, only_enabled=True) for bone in self._controls]
        task = iface_("Baking")
        with create_sampler(self._depsgraph, self._list_dependencies()) as sampler:
            for row, time in enumerate(self._placement.mapping.to_scene(times).tolist()):
                sampler.set_time(time)
                depsgraph = sampler.get_depsgraph()
                evaluated = self._rig.evaluated_get(depsgraph)
                for column, name in enumerate(bone.name for bone in self._controls):
                    bone = evaluated.pose.bones[name]
                    own[row, column] = *bone.location, *get_rotation_values(bone), *bone.scale
                    basis = _compute_basis(bone, attachments[column], depsgraph)
                    results[row, column] = np.concatenate(basis.decompose())
                if row % _FRAMES_PER_STEP == 0:
                    yield Progress(task, row / len(times))
        if not (np.isfinite(own).all() and np.isfinite(results).all()):
            raise ChainError(rpt_("The rig or a bone has zero scale or a value that is not finite"))
        modes = RotationModes([bone.rotation_mode for bone in self._controls])
        start = np.array(own)
        start[..., _ROTATION] = modes.to_quaternions(own[..., _ROTATION])
        dots = (start[..., _ROTATION] * results[..., _ROTATION]).sum(-1, keepdims=True)
        results[..., _ROTATION] *= np.where(dots < 0, -1, 1)
        results = start + self._options.compute_fade(times)[:, None, None] * (results - start)
        quaternions = results[..., _ROTATION]
        quaternions /= np.linalg.norm(quaternions, axis=-1, keepdims=True)
        is_unchanged = np.abs(results - start).max(0) <= _VALUE_TOLERANCE
        results[..., _ROTATION] = modes.unwrap(modes.to_channels(quaternions, own[..., _ROTATION]))
        for columns in (_LOCATION, _ROTATION, _SCALE):
            is_kept = is_unchanged[:, columns].all(-1)
            results[:, is_kept, columns] = own[:, is_kept, columns]
        return own, results

    def _key_control(
        self,
        editor: CurveEditor,
        bone: PoseBone,
        times: Array,
        tables: tuple[Array, Array],
        bake_range: BakeRange,
    ) -> None:
        """Key each property whose result, the second of `tables`, is not its own value."""
        for columns, channels in _list_channels(bone):
            own, values = (table[:, columns].T for table in tables)
            bases = [self._opened[channel].layer.written for channel in channels]
            if not np.array_equal(own, values):
                curves = _make_curves(editor, bone, channels, bases, times, own, values, bake_range)
            elif bake_range.is_default:
                curves = [self._opened[channel].layer.before for channel in channels]
            else:
                curves = bases
            for channel, curve in zip(channels, curves, strict=True):
                opened = self._opened[channel]
                editor.write_curve(channel, opened.apply_edits(curve))
                if curve and curve.modifiers and not opened.styled:
                    curve = curve._replace(modifiers=read_curve(editor.curves[channel]).modifiers)
                written: Any = curve
                self._copy.history.layers[channel] = opened.list_layers(
                    [self._controls[bone]], bake_range[:2], written, bake_range.is_default
                )

    def _record_control(self, bone: PoseBone, bake_range: BakeRange) -> None:
        options, uid = self._options, self._controls[bone]
        attachments = _get_attachments(bone, only_enabled=True)
        uids = [uid, *(ensure_uid(attachment.empty) for attachment in attachments)]
        if bake_range.is_default:
            segments = self._copy.history.segments
            segments[:] = [segment for segment in segments if uid not in segment.uids]
        else:
            options = replace(options, first=bake_range.first, last=bake_range.last)
        fields = asdict(replace(options, replace=False, uids=None, keeps_bakes=False))
        self._copy.add_segment(Segment(uids, bake_range[:2], fields, None), bake_range.is_default)
        summary = rpt_("baked frames {:g} to {:g}").format(*bake_range[:2])
        self.control_summaries[bone.name] = summary
        self.summaries |= dict.fromkeys(uids, summary)


def _get_attachments(bone: Any, only_enabled: bool = False) -> list[Attachment]:
    attachments = get_attachments(ChainInput(bone.id_data, bone.name))
    return [item for item in attachments if item.constraint.enabled or not only_enabled]


def _list_channels(bone: PoseBone) -> list[tuple[slice, list[Channel]]]:
    """Return the columns and the channels of the location, the rotation and the scale."""
    names = "location", get_rotation_property(bone.rotation_mode)[0], "scale"
    return [
        (columns, [(bone.path_from_id(name), index) for index in range(TRANSFORM_SIZES[name])])
        for columns, name in zip((_LOCATION, _ROTATION, _SCALE), names, strict=True)
    ]


def _compute_basis(evaluated: Any, attachments: list[Attachment], depsgraph: Any) -> Any:
    """Return the basis with which the bone `evaluated` needs no attachment."""
    if any(attachment.role != "Carrier" for attachment in attachments):
        return get_local_matrix(evaluated.id_data, evaluated.name)
    # The bone may be the root of an IK constraint, whose result must not be keyed.
    basis = evaluated.matrix_basis
    for carrier in attachments:
        basis = apply_offset(basis, carrier.empty.evaluated_get(depsgraph).matrix_world)
    return basis


def _make_curves(
    editor: CurveEditor,
    bone: PoseBone,
    channels: list[Channel],
    bases: list[CurveData | None],
    times: Array,
    own: Array,
    values: Array,
    bake_range: BakeRange,
) -> list[CurveData | None]:
    """Return curves with `values` `(size, F)` at `times`, which are `bases` outside the range."""
    is_endless = any(base and (base.modifiers or base.settings) for base in bases)
    boundary_frames = bake_range.list_boundary_frames(bases, is_endless)
    # Outside the range, the clip may have a negated quaternion or a wrapped angle.
    ends_with_step = len(channels) == 4 and own[:, -1] @ values[:, -1] < 0
    curves = list[CurveData | None]()
    for channel, base, own_row, row in zip(channels, bases, own, values, strict=False):
        keyframes = make_linear_keyframes(times, row)
        if not boundary_frames:
            curve = make_plain_curve(keyframes, base, bone.name)
            curves.append(curve._replace(modifiers=[{"type": "CYCLES"}] * bake_range.is_cyclic))
            continue
        if not (base and base.is_evaluated):
            constant = make_linear_keyframes(np.array(boundary_frames), own_row[0])
            base = make_plain_curve(constant, base, bone.name)
        editor.write_curve(channel, base)
        spliced = editor.curves[channel]
        splice_keyframes(spliced, keyframes, bake_range, boundary_frames, bool(ends_with_step))
        curves.append(read_curve(spliced))
    return curves
