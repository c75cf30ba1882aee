"""What a hold's offsets were computed from. It shows which part of the animation has changed."""

import json
import zlib
from typing import Any, NamedTuple

from bpy.types import FCurve

from ..blender.actions import get_curves, is_curve_evaluated
from ..blender.armature import get_rotation_property
from ..blender.keyframes import read_keyframes
from ..blender.transforms import get_transform_owner
from .chains import ChainInput


class HoldSamples(NamedTuple):
    """`AttachmentRecord.samples`.

    Attributes:
        target_world, parent_world: The matrices on the first frame, without this hold.
        channels: The first and the last time, each with the target's values by property name.
        key_checksum: `compute_key_checksum` for the last time.
    """

    target_world: list[list[float]]
    parent_world: list[list[float]]
    channels: list[tuple[float, dict[str, list[float]]]]
    key_checksum: int


def load_samples(empty: Any) -> HoldSamples | None:
    text = empty.dhik_attachment.samples
    return HoldSamples(*json.loads(text)) if text else None


def get_target_curves(target: ChainInput) -> dict[tuple[str, int], FCurve]:
    """Return the location and rotation curves of `target` in the active action.

    The keys are a property's name and an array index.
    """
    owner, animation = get_transform_owner(*target), target.owner.animation_data
    names = "location", get_rotation_property(owner.rotation_mode)[0]
    paths = {owner.path_from_id(name): name for name in names}
    return {
        (paths[curve.data_path], curve.array_index): curve
        for curve in (get_curves(animation) if animation else ())
        if curve.data_path in paths and is_curve_evaluated(curve)
    }


def compute_key_checksum(target: ChainInput, last_time: float) -> int:
    """Return a checksum of the keys of `target` up to `last_time`. With none, it is 0."""
    checksum = 0
    for _, curve in sorted(get_target_curves(target).items()):
        points = read_keyframes(curve, ("co",))["co"]
        checksum = zlib.crc32(points[points[:, 0] <= last_time].tobytes(), checksum)
    return checksum
