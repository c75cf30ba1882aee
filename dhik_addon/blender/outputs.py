"""The channels that a solve writes: a bone's rotation, or the location of the hips."""

from typing import Any, NamedTuple

import numpy as np
from bpy.types import Object, PoseBone

from .actions import Channel
from .armature import get_rotation_property
from .arrays import Floats, Mask

LOCATION_MODE = "LOCATION"
_LOCATION_SUFFIX = "\0location"
"""No bone's name has a null character."""


class Output(NamedTuple):
    """One transform property of a bone, as four values. One with three ends with a zero."""

    bone: PoseBone
    is_location: bool = False

    @property
    def key(self) -> str:
        """The bone's name for a rotation, and `get_location_key` for a location."""
        return get_location_key(self.bone.name) if self.is_location else self.bone.name

    @property
    def mode(self) -> str:
        return LOCATION_MODE if self.is_location else self.bone.rotation_mode

    def get_property(self) -> tuple[str, int]:
        """Return the property's name and array length."""
        return ("location", 3) if self.is_location else get_rotation_property(self.mode)

    def list_channels(self) -> list[Channel]:
        name, size = self.get_property()
        path = self.bone.path_from_id(name)
        return [(path, index) for index in range(size)]

    def get_mask(self, channels: set[Channel]) -> Mask:
        """Return which of the four values are in `channels`."""
        mask = np.zeros(4, bool)
        mask[[index for _, index in channels.intersection(self.list_channels())]] = True
        return mask

    def get_values(self) -> Floats:
        return np.array((*getattr(self.bone, self.get_property()[0])[:], 0.0)[:4], np.float32)

    def set_values(self, values: Any) -> None:
        name, size = self.get_property()
        setattr(self.bone, name, np.asarray(values).tolist()[:size])


def get_location_key(bone_name: str) -> str:
    return bone_name + _LOCATION_SUFFIX


def get_bone_name(key: str) -> str:
    return key.removesuffix(_LOCATION_SUFFIX)


def get_output(rig: Object, key: str) -> Output:
    return Output(rig.pose.bones[get_bone_name(key)], key.endswith(_LOCATION_SUFFIX))


def has_output(rig: Object, key: str) -> bool:
    return get_bone_name(key) in rig.pose.bones
