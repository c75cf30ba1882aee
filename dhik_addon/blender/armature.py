"""Pose bones and their transform channels."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from bpy.app.translations import pgettext_rpt as rpt_
from bpy.types import ID, Object, PoseBone

from ...dhik_core import RotationModes
from .actions import Channel
from .arrays import Array, Floats
from .errors import ChainError

TRANSFORM_SIZES = {
    "location": 3,
    "rotation_quaternion": 4,
    "rotation_euler": 3,
    "rotation_axis_angle": 4,
    "scale": 3,
}
"""A pose bone's transform properties, and their array lengths."""

_ROTATION_PROPERTIES = {"QUATERNION": "rotation_quaternion", "AXIS_ANGLE": "rotation_axis_angle"}


def is_editable(data_block: ID) -> bool:
    override = data_block.override_library
    return not (data_block.library or (override and override.is_system_override))


def is_local(data_block: ID) -> bool:
    """Return whether `data_block` is neither linked nor a library override."""
    return not (data_block.library or data_block.override_library)


def get_bone_path(rig: Object, root_name: str, tip_name: str) -> list[PoseBone]:
    """Return the bones from `root_name` down to `tip_name`, or raise ChainError."""
    bones = rig.pose.bones
    if not root_name:
        raise ChainError(rpt_("Pick a Root bone"))
    if root_name not in bones:
        raise ChainError(rpt_('There is no bone "{}". Pick another Root bone').format(root_name))
    if not tip_name:
        raise ChainError(rpt_("Pick a Tip bone"))
    if tip_name not in bones:
        raise ChainError(rpt_('There is no bone "{}". Pick another Tip bone').format(tip_name))
    path = [bones[tip_name]]
    while path[-1].name != root_name:
        if (parent := path[-1].parent) is None:
            message = rpt_('Tip "{}" is not under root "{}". Pick a Tip below the Root')
            raise ChainError(message.format(tip_name, root_name))
        path.append(parent)
    return path[::-1]


def get_rest_bone(bone: PoseBone) -> Any:
    """Return `bone.bone`, which Blender 4.3 leaves None until a duplicated rig is evaluated."""
    rig: Any = bone.id_data
    return rig.data.bones[bone.name]


def iterate_subtree(rig: Object, root: PoseBone) -> Iterator[PoseBone]:
    """Yield `root` and its descendants in depth-first order."""
    stack, bones = [root.bone], rig.pose.bones
    while stack:
        yield bones[(bone := stack.pop()).name]
        stack += bone.children


def get_rotation_property(mode: str) -> tuple[str, int]:
    """Return the name and array length of the property that the rotation `mode` uses."""
    name = _ROTATION_PROPERTIES.get(mode, "rotation_euler")
    return name, TRANSFORM_SIZES[name]


def get_rotation_channels(bone: PoseBone) -> list[Channel]:
    """Return the channels that rotate `bone` in its current rotation mode."""
    name, size = get_rotation_property(bone.rotation_mode)
    path = bone.path_from_id(name)
    return [(path, index) for index in range(size)]


def get_rotation_values(owner: PoseBone | Object) -> Floats:
    """Return the four rotation values of `owner`. An Euler rotation ends with a zero."""
    values = getattr(owner, get_rotation_property(owner.rotation_mode)[0])
    return np.array((*values[:], 0.0)[:4], np.float32)


def set_rotation_values(owner: PoseBone | Object, values: Any) -> None:
    name, size = get_rotation_property(owner.rotation_mode)
    setattr(owner, name, np.asarray(values).tolist()[:size])


def get_quaternion(owner: PoseBone | Object) -> Array:
    """Return the rotation in the channels of `owner`, whatever its rotation mode."""
    values = get_rotation_values(owner)[None].astype(float)
    return RotationModes([owner.rotation_mode]).to_quaternions(values)[0]


def set_quaternion(owner: PoseBone | Object, quaternion: Any) -> None:
    """Set a rotation in the mode of `owner`, with the values nearest to the current ones."""
    current = get_rotation_values(owner)[None].astype(float)
    modes = RotationModes([owner.rotation_mode])
    set_rotation_values(owner, modes.to_channels(np.array([quaternion], float), current)[0])


def get_transform_paths(rig: Object) -> dict[str, tuple[PoseBone, str]]:
    """Return each pose bone with each name in `TRANSFORM_SIZES`, by data path."""
    bones = {bone.path_from_id(): bone for bone in rig.pose.bones}
    return {f"{path}.{name}": (bones[path], name) for path in bones for name in TRANSFORM_SIZES}


def read_transforms(rig: Object) -> dict[str, Floats]:
    """Return each property in `TRANSFORM_SIZES` for all bones, as flat arrays by name."""
    bones, transforms = rig.pose.bones, {}
    for name, size in TRANSFORM_SIZES.items():
        transforms[name] = np.empty(size * len(bones), np.float32)
        bones.foreach_get(name, transforms[name])
    return transforms


def write_transforms(rig: Object, transforms: dict[str, Floats]) -> None:
    """Write the result of `read_transforms` to an editable `rig`."""
    for name, values in transforms.items():
        rig.pose.bones.foreach_set(name, values)
    rig.update_tag(refresh={"DATA"})
