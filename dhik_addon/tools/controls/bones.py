"""Creating, styling and removing control bones."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
from bpy.app.translations import pgettext_data as data_
from mathutils import Matrix

from ...blender.arrays import Array
from ...blender.edit_mode import edit_bones
from ...data.properties import Rig
from .shapes import ShapeName, get_shape

_COLLECTION_MARK = "dhik_controls"
_PALETTES = {"L": "CUSTOM", "R": "THEME02", "": "THEME09"}
_BLUES = {"normal": (0.1, 0.5, 1.0), "select": (0.4, 0.75, 1.0), "active": (0.75, 0.92, 1.0)}
"""The sides are blue and red, and the middle yellow. The theme's own blue is too dark to see."""
_WIRE_WIDTH = 2.5


class Style(NamedTuple):
    """How a bone is drawn. The vectors and `axes` `(3, 3)` are in armature space.

    Attributes:
        side: "L", "R" or "".
        radii: The shape's scale along each of `axes`.
        center: Relative to the bone's head.
    """

    shape: ShapeName
    side: str
    axes: Array
    radii: Sequence[float]
    center: Sequence[float] = (0.0, 0.0, 0.0)


class ControlBone(NamedTuple):
    """The rest pose of a control.

    Attributes:
        mark: Its `PoseBone.dhik_control`.
        parent: A bone's name, or the index of an earlier control, or None.
        free_channels: Those of "location", "rotation" and "roll" that are not locked.
    """

    name: str
    mark: str
    head: Array
    axes: Array
    parent: str | int | None
    style: Style
    free_channels: tuple[str, ...] = ("location",)


def write_controls(rig: Rig, controls: list[ControlBone], existing: dict[str, str]) -> list[str]:
    """Create `controls`, and return their names.

    Args:
        existing: By mark, the names of bones to change in place, so that their keys stay valid.
    """
    names = list[str]()
    with edit_bones(rig) as bones:
        for name, mark, head, axes, parent, style, _ in controls:
            bone = bones[existing[mark]] if mark in existing else bones.new(name)
            bone.head, bone.tail = (0, 0, 0), (0, max(style.radii), 0)
            bone.matrix = Matrix.LocRotScale(head.tolist(), Matrix(axes.tolist()), None)
            parent_name = names[parent] if isinstance(parent, int) else parent
            bone.parent, bone.use_deform = parent_name and bones[parent_name], False
            names.append(bone.name)
    for name, control in zip(names, controls, strict=True):
        bone = rig.pose.bones[name]
        apply_style(bone, control.style)
        if control.mark not in existing:
            _set_up_channels(bone, control)
            move_to_control_collection(bone)
    rig.show_in_front = True
    return names


def remove_bones(rig: Rig, names: Iterable[str]) -> None:
    """Remove controls. Their children take their parents."""
    if names := list(names):
        with edit_bones(rig) as bones:
            for name in names:
                bones.remove(bones[name])
    for collection in list[Any](rig.data.collections_all):
        if collection.get(_COLLECTION_MARK) and not collection.bones:
            rig.data.collections.remove(collection)


def apply_style(bone: Any, style: Style) -> None:
    to_local = np.array(bone.bone.matrix_local)[:3, :3].T
    bone.custom_shape, bone.use_custom_shape_bone_size = get_shape(style.shape), False
    bone.custom_shape_translation = (to_local @ style.center).tolist()
    bone.custom_shape_rotation_euler = Matrix((to_local @ style.axes).tolist()).to_euler()
    bone.custom_shape_scale_xyz, bone.custom_shape_wire_width = style.radii, _WIRE_WIDTH
    bone.color.palette = _PALETTES[style.side]
    for state, color in _BLUES.items() if bone.color.is_custom else ():
        setattr(bone.color.custom, state, color)


def move_to_control_collection(bone: Any) -> None:
    bone.bone.collections.clear()
    _get_collection(bone.id_data).assign(bone)


def _set_up_channels(bone: Any, control: ControlBone) -> None:
    free = control.free_channels
    bone.dhik_control, bone.lock_scale = control.mark, (True,) * 3
    bone.lock_location = ("location" not in free,) * 3
    bone.lock_rotation = (
        "rotation" not in free and "roll" not in free,
        *["rotation" not in free] * 2,
    )
    bone.rotation_mode = "QUATERNION" if "rotation" in free else "XYZ"


def _get_collection(rig: Rig) -> Any:
    for collection in list[Any](rig.data.collections_all):
        if collection.get(_COLLECTION_MARK):
            return collection
    collection = rig.data.collections.new(data_("dhik Controls"))
    collection[_COLLECTION_MARK], collection.is_solo = True, rig.data.collections.is_solo_active
    return collection
