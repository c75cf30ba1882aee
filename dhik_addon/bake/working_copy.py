"""The copy of an action that a bake keys, with the record of what it has written."""

from collections.abc import Collection, Mapping
from typing import Any

import bpy
import numpy as np

from ..blender.actions import HAS_SLOTS, Channel, ensure_channelbag, find_slot
from ..blender.armature import (
    get_transform_paths,
)
from ..blender.curves import CurveData, CurveEditor, read_curves
from ..blender.drivers import get_drivers
from ..blender.frames import FrameRange
from ..blender.outputs import Output, get_output
from ..data.bake_history import (
    CHAINS_PATH,
    BakeHistory,
    Layer,
    Segment,
    load_history,
    store_history,
)
from ..data.bake_records import (
    ActionSlot,
    find_record,
    load_bake_pose,
    load_blending,
    store_bake_pose,
    store_blending,
)
from ..data.properties import Rig
from ..data.stored_pose import StoredPose, StoredRotation, convert_fk_values, restore_fk_pose
from ..solving.triggers import is_own_driver
from .layers import (
    OpenChannel,
    has_edited_layers,
    mark_keyed_components,
    open_channel,
    remove_layers,
    write_slot,
)
from .write import make_plain_curve


class WorkingCopy:
    """A new action, which the caller must commit or remove.

    Args:
        original: What to copy. With no action, the copy is empty.
        is_continued: Whether `original` is a bake to add to, rather than the source of a new one.

    Attributes:
        history, fk_pose, blending: The new content of the slot's record.
        changed_channels: Those whose curves may differ from the copied ones.
        has_unknown_keys: Whether solving again may overwrite keys that were set by hand.
    """

    def __init__(self, rig: Rig, original: ActionSlot, is_continued: bool) -> None:
        self.rig, self.original, self.is_continued = rig, original, is_continued
        record = find_record(rig, original) if is_continued else None
        self.history = load_history(rig, original) if record else BakeHistory()
        self.fk_pose: StoredPose = load_bake_pose(record) if record else {}
        self.blending = load_blending(record)
        self.changed_channels: set[Channel] = set()
        self.has_unknown_keys = self.history.has_unknown_keys

        action: Any = original.action.copy() if original.action else bpy.data.actions.new(rig.name)
        # For now its source is `original`, so that a chain's list of clips takes it for that.
        action.use_fake_user, action.dhik_bake.source = False, original.action
        slot = find_slot(action, original.handle)
        if HAS_SLOTS and not slot:
            slot = action.slots.new("OBJECT", rig.name)
        self._bag = ensure_channelbag(action, slot)
        self.slot = ActionSlot(action, slot.handle if slot else 0)

    def remove_action(self) -> None:
        bpy.data.actions.remove(self.slot.action)

    def create_editor(self) -> CurveEditor:
        return CurveEditor(self._bag)

    def store_record(self, slot: ActionSlot) -> None:
        """Record the bake on `slot`, which has the curves of this copy."""
        record = store_history(self.rig, slot, self.history)
        store_bake_pose(record, self.fk_pose)
        store_blending(record, self.blending)

    def open_channels(self, keys: list[str], outdated: set[int]) -> dict[Channel, OpenChannel]:
        """Make the copy play the start pose of these outputs, without the bakes of `outdated`."""
        rig, editor, layers = self.rig, self.create_editor(), self.history.layers
        curves = read_curves(self._bag) if outdated else {}
        if outdated and has_edited_layers(layers, curves):
            self.history.is_edited, layers = True, mark_keyed_components(layers, curves)
        restore_fk_pose(rig, keys)
        keyed_output, opened = np.full(4, np.nan, np.float32), dict[Channel, OpenChannel]()
        for output in (get_output(rig, key) for key in keys):
            self._restore_fk_values(output)
            self.fk_pose[output.key] = StoredRotation(
                output.mode, output.get_values(), keyed_output
            )
            for channel in output.list_channels():
                current = curves.get(channel) or editor.read_curve(channel)
                opened[channel] = open_channel(layers.get(channel, []), current, outdated)
        if outdated:
            joined = ((channel, found.layer) for channel, found in opened.items())
            editor.write_all({channel: layer.before for channel, layer in joined if layer.uids})
        self.changed_channels.update(opened)
        return opened

    def release_channels(self, outdated: set[int], kept: Collection[Channel]) -> None:
        """Undo the bakes of `outdated` outside `kept`: on bones that their chains have lost."""
        editor, layers, paths = (
            self.create_editor(),
            self.history.layers,
            get_transform_paths(self.rig),
        )
        outputs = {path: Output(bone, name == "location") for path, (bone, name) in paths.items()}
        kept_outputs = {outputs[path] for path, _ in kept}
        for channel, stack in list(layers.items()):
            top = stack[-1]
            if (
                channel in kept
                or channel[0] not in paths
                or not top.uids
                or not outdated >= set(top.uids)
            ):
                continue
            editor.write_curve(channel, remove_layers([stack.pop()], editor.read_curve(channel)))
            self.changed_channels.add(channel)
            if not stack:
                del layers[channel]
                if (output := outputs[channel[0]]) not in kept_outputs:
                    self._restore_fk_values(output)
                    self.fk_pose.pop(output.key, None)

    def add_flattened(
        self, curves: Mapping[Channel, CurveData], frame_range: FrameRange
    ) -> dict[Channel, OpenChannel]:
        """Write the result of the NLA as a layer. Return its channels, opened on top of it."""
        editor, layers, opened = self.create_editor(), self.history.layers, {}
        for channel, curve in curves.items():
            before = editor.read_curve(channel)
            written = make_plain_curve(curve.keyframes, before, curve.group_name)
            editor.write_curve(channel, written)
            layers[channel] = [*layers.get(channel, ()), Layer([], [frame_range], before, written)]
            opened[channel] = open_channel(layers[channel], written, ())
        self.slot.action.update_tag()
        self.changed_channels.update(curves)
        return opened

    def add_segment(self, segment: Segment, is_default_range: bool) -> None:
        """Append `segment`, and drop those that it has overwritten."""
        first, last = segment.frame_range

        def is_overwritten(other: Segment) -> bool:
            is_inside = first <= other.frame_range[0] and other.frame_range[1] <= last
            return set(other.uids) <= set(segment.uids) and (is_default_range or is_inside)

        segments = self.history.segments
        segments[:] = [*(other for other in segments if not is_overwritten(other)), segment]

    def restore_setting_curves(self) -> None:
        """Put back the keys of the baked chains' settings."""
        layers, editor, restored = self.history.layers, self.create_editor(), {}
        for channel, stack in list(layers.items()):
            if channel[0].startswith(CHAINS_PATH) and stack[-1].uids:
                restored[channel] = remove_layers([stack.pop()], editor.read_curve(channel))
                if not stack:
                    del layers[channel]
        if restored:
            write_slot(self.rig, self.slot, restored)
            self.changed_channels.update(restored)

    def remove_setting_curves(self) -> None:
        """Move those keys to the history. Without dhik, they make FBX exports skip the action."""
        rig, editor, baked_uids = self.rig, self.create_editor(), self.history.get_uids()
        drivers = (curve.driver for curve in get_drivers(rig) if not is_own_driver(curve))
        read_paths = {
            variable.targets[0].data_path for driver in drivers for variable in driver.variables
        }
        uids = {
            chain.path_from_id(): chain.uid for chain in rig.dhik_chains if chain.uid in baked_uids
        }
        for channel in list(editor.curves):
            if (uid := uids.get(channel[0].partition(".")[0])) and channel[0] not in read_paths:
                layer = Layer([uid], [], editor.read_curve(channel), None)
                self.history.layers.setdefault(channel, []).append(layer)
                editor.write_curve(channel, None)
                self.changed_channels.add(channel)

    def _restore_fk_values(self, output: Output) -> None:
        if stored := self.fk_pose.get(output.key):
            output.set_values(convert_fk_values(stored, output.mode))
