"""The scales of a job's bones, and the scale constraints that a solve can allow for."""

import math
from collections.abc import Sequence
from typing import Any

from bpy.types import PoseBone

from ..blender.armature import get_rest_bone
from ..blender.arrays import Floats
from ..blender.constraints import SCALE_ONLY_TYPES, has_input
from ..data.properties import Chain
from .input_buffer import Field, InputBuffer, Source

_PLAIN_COPY_SCALE = {
    "type": "COPY_SCALE",
    "mute": False,
    "influence": 1.0,
    "power": 1.0,
    "use_offset": False,
    **{f"use_{axis}": True for axis in "xyz"},
}
_MAX_RELATIVE_OFFSET = 1e-5
"""Two heads that are nearer, relative to the coordinates and the bone, differ by rounding."""


def is_scale_allowed(chain: Chain, bones: Sequence[PoseBone], bone: Any, constraint: Any) -> bool:
    """Return whether `constraint` on `bone` only scales, and moves no joint unpredictably."""
    if constraint.type not in SCALE_ONLY_TYPES:
        return False
    rest, *later_rests = map(get_rest_bone, bones[list(bones).index(bone) :])
    points = [later.head_local for later in later_rests]
    points += [get_rest_bone(bones[-1]).tail_local] * chain.use_tail
    tolerance = _MAX_RELATIVE_OFFSET * max(rest.length, rest.head_local.length)
    is_on_head = all((point - rest.head_local).length <= tolerance for point in points)
    return is_on_head or bool(_find_scale_copy(bone, bones[0]))


def add_bone_scales(buffer: InputBuffer, bones: Sequence[PoseBone]) -> Field:
    """Add the scale channels `(n, 3)` of `bones`, or the scale that a constraint gives instead."""
    field = buffer.add_bone_vectors(bones, "scale", 3)
    for index, bone in enumerate(bones):
        if bone.constraints and (constraint := _find_scale_copy(bone, bones[0])):
            start, read_scale = field.start + 3 * index, _make_scale_source(constraint)
            buffer.replace_values(read_scale, start, start + 3)
    return field


def _make_scale_source(constraint: Any) -> Source:
    rig, name, is_uniform = constraint.id_data, constraint.subtarget, constraint.use_make_uniform

    def read_scale(output: Floats) -> None:
        scale = rig.pose.bones[name].matrix.to_scale()
        output[:] = abs(math.prod(scale)) ** (1 / 3) if is_uniform else scale

    return read_scale


def _find_scale_copy(bone: Any, root: PoseBone) -> Any:
    """Return the constraint that gives `bone` just the scale of an ancestor of `root`, or None."""
    constraints = [item for item in bone.constraints if item.type in SCALE_ONLY_TYPES]
    if len(constraints) != 1 or get_rest_bone(bone).inherit_scale != "NONE":
        return None
    (constraint,) = constraints
    is_plain = all(getattr(constraint, name) == value for name, value in _PLAIN_COPY_SCALE.items())
    spaces = {constraint.owner_space, constraint.target_space}
    if not (is_plain and spaces in ({"WORLD"}, {"POSE"}) and has_input(constraint)):
        return None
    is_ancestor = any(parent.name == constraint.subtarget for parent in root.parent_recursive)
    return constraint if constraint.target == bone.id_data and is_ancestor else None
