"""What a bake has written to one slot and what was there before: `SlotRecord.history`."""

import json
import zlib
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ..blender.actions import HAS_SLOTS, Channel, get_all_curves, index_channelbags
from ..blender.armature import get_rotation_channels
from ..blender.curves import (
    CurveData,
    CurveEncoder,
    compute_checksums,
    decode_curve,
    read_curves,
)
from ..blender.frames import FrameRange
from ..blender.keyframes import LINEAR, get_times, read_keyframes
from .backups import read_source_curves
from .bake_records import ActionSlot, find_record, load_bake_pose, parse_uids, resolve_handle
from .properties import Clip, Rig

CHAINS_PATH = "dhik_chains["


class Layer(NamedTuple):
    """One change of one channel by a bake.

    Attributes:
        uids: The chains that own the channel. With none, the layer flattens the NLA.
        ranges: The times that it owns.
        before: The curve that it replaced, if there was one.
        written: The curve that it left. The keys of a chain's settings are removed.
    """

    uids: list[int]
    ranges: list[FrameRange]
    before: CurveData | None
    written: CurveData | None


class Segment(NamedTuple):
    """One solve of chains that share bones.

    Attributes:
        options: The fields of the `BakeOptions` that repeat it.
        checksum: That of its set-up if it covers the whole clip, else None.
    """

    uids: list[int]
    frame_range: FrameRange
    options: dict[str, Any]
    checksum: int | None


@dataclass
class BakeHistory:
    """Each channel's `layers` and the `segments` are in the order in which they were baked.

    Attributes:
        is_edited: Whether there were edits that the layers do not show, as in a format 1 bake.
    """

    layers: dict[Channel, list[Layer]] = field(default_factory=dict)
    segments: list[Segment] = field(default_factory=list)
    is_edited: bool = False

    @property
    def has_unknown_keys(self) -> bool:
        """Whether `written` may hold hand-set keys, as that of an edited format 1 bake does."""
        return self.is_edited and any(
            "tolerance" not in segment.options for segment in self.segments
        )

    def get_uids(self) -> set[int]:
        return {uid for segment in self.segments for uid in segment.uids}


@dataclass
class Origin:
    """Checksums of the source as it was copied. They tell on which side an edit was made."""

    properties: int = 0
    curves: dict[int, dict[Channel, int]] = field(default_factory=dict)


def load_history(rig: Rig, bake: ActionSlot) -> BakeHistory:
    """Return the history of `bake`, which is empty if that slot is not baked."""
    if not (record := find_record(rig, bake)):
        return BakeHistory()
    if record == bake.action.dhik_bake:
        return _convert_format_1(rig, bake)
    stored, raw = json.loads(record.history), record.arrays
    history = BakeHistory(
        segments=[Segment(*fields) for fields in stored["segments"]],
        is_edited=stored["is_edited"],
    )
    indices = {chain.uid: index for index, chain in enumerate(rig.dhik_chains)}
    for path, index, layers in stored["layers"]:
        if current_path := _translate_chain_path(path, indices):
            history.layers[current_path, index] = [
                Layer(uids, ranges, decode_curve(before, raw), decode_curve(written, raw))
                for uids, ranges, before, written in layers
            ]
    return history


def store_history(rig: Rig, bake: ActionSlot, history: BakeHistory) -> Any:
    """Write `history`, and return the slot's record. A format 1 record is converted."""
    action_record: Any = bake.action.dhik_bake
    record: Any = find_record(rig, bake)
    if not record or record == action_record:
        previous, record = record, action_record.slots.add()
        record.handle = bake.handle
        for name in ("chains", "held_bones", "held_values", "mix") if previous else ():
            setattr(record, name, getattr(previous, name))
            previous.property_unset(name)
    # A chain's index changes when the list is edited, so stored paths have its uid instead.
    uids = dict(enumerate(chain.uid for chain in rig.dhik_chains))
    encoder = CurveEncoder()
    layers = [
        (
            _translate_chain_path(path, uids),
            index,
            [
                (
                    *layer[:2],
                    encoder.encode_curve(layer.before),
                    encoder.encode_curve(layer.written),
                )
                for layer in stack
            ],
        )
        for (path, index), stack in history.layers.items()
    ]
    record.history = json.dumps(vars(history) | {"layers": layers})
    record.arrays = encoder.get_bytes()
    record.chains = " ".join(map(str, sorted(history.get_uids())))
    return record


def remove_record(rig: Rig, bake: ActionSlot) -> None:
    action_record: Any = bake.action.dhik_bake
    if (record := find_record(rig, bake)) == action_record:
        action_record.chains = ""
    else:
        action_record.slots.remove(list(action_record.slots).index(record))


def compute_origin(source: Clip | None, bake: Clip) -> Origin:
    curves = {handle: compute_checksums(bag) for handle, bag in index_channelbags(source).items()}
    return Origin(compute_properties_checksum(bake), curves)


def compute_properties_checksum(action: Clip) -> int:
    return zlib.crc32(repr(read_properties(action)).encode())


def read_properties(action: Any) -> dict[str, Any]:
    """Return what a user can edit on `action` other than its name and its curves."""
    properties: dict[str, Any] = {"use_frame_range": action.use_frame_range}
    if action.use_frame_range:
        properties["frame_range"] = action.frame_range[:]
    properties["use_cyclic"] = action.use_cyclic
    properties["pose_markers"] = [(marker.name, marker.frame) for marker in action.pose_markers]
    properties["slot_count"] = max(len(action.slots), 1) if HAS_SLOTS else 1
    properties["custom"] = {
        name: getattr(value, "to_dict", getattr(value, "to_list", lambda value=value: value))()
        for name, value in action.items()
        if name != "dhik_bake"
    }
    return properties


def load_origin(bake: Clip) -> Origin:
    stored = json.loads(bake.dhik_bake.origin or "[0, []]")
    curves = {
        resolve_handle(bake, handle): {(path, index): checksum for path, index, checksum in rows}
        for handle, rows in stored[1]
    }
    return Origin(stored[0], curves)


def store_origin(bake: Clip, origin: Origin) -> None:
    curves = [
        (handle, [(*channel, checksum) for channel, checksum in checksums.items()])
        for handle, checksums in origin.curves.items()
    ]
    bake.dhik_bake.origin = json.dumps([origin.properties, curves])


def _translate_chain_path(path: str, numbers: dict[int, int]) -> str:
    """Replace the number in a chain's data path. Return an empty string if it has no entry."""
    if not path.startswith(CHAINS_PATH):
        return path
    number, _, rest = path.removeprefix(CHAINS_PATH).partition("]")
    new_number = numbers.get(int(number))
    return "" if new_number is None else f"{CHAINS_PATH}{new_number}]{rest}"


def _convert_format_1(rig: Rig, bake: ActionSlot) -> BakeHistory:
    """Derive the history of a bake that stored only its chains, its bones and a checksum."""
    record: Any = bake.action.dhik_bake
    uids, bones = sorted(parse_uids(record)), rig.pose.bones
    curves = read_curves(bake.get_channelbag())
    source_curves = read_source_curves(record.source).get(bake.handle, {})
    checksum = sum(
        zlib.crc32(read_keyframes(curve, ("co",))["co"]) for curve in get_all_curves(bake.action)
    )
    history = BakeHistory(is_edited=checksum % 2**31 != record.checksum)
    owned = {
        channel
        for name in load_bake_pose(record)
        for channel in (get_rotation_channels(bones[name]) if name in bones else ())
    }
    # A bake that stored the blending has flattened every channel.
    for channel in curves.keys() if record.mix else owned & curves.keys():
        current = curves[channel]
        times = get_times(current.keyframes).tolist() or [0.0]
        if (current.keyframes.get("interpolation", LINEAR) == LINEAR).all():
            written = CurveData({"co": current.keyframes["co"]}, current.group_name)
        else:
            written, history.is_edited = current, True
        ranges, owners = [(times[0], times[-1])], uids if channel in owned else []
        history.layers[channel] = [Layer(owners, ranges, source_curves.get(channel), written)]
    ranges = [history.layers[channel][0].ranges[0] for channel in owned & curves.keys()]
    first, last = min(ranges, default=(0.0, 0.0))
    history.segments = [Segment(uids, (first, last), {"first": first, "last": last}, None)]
    return history
