"""The channels of a rig that reproduce retargeted frames, whatever played on it before."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from ....dhik_core import Retargeter
from ...blender.actions import Channel
from ...blender.armature import TRANSFORM_SIZES, get_rotation_property, read_transforms
from ...blender.arrays import Array
from ...blender.outputs import Output
from ...data.character import list_character_chains
from ...data.clips import find_clip_versions
from ...data.properties import Rig
from ..capture.channels import compute_channels
from ..controls.matching import Frames, get_rest_frame, list_needed_bones, match_controls
from .rigify import attach_controls, find_controls, is_rigify, list_fk_settings

_LOCATION_NOISE = 2e-5
"""A smaller location, in leg lengths, is float32 rounding."""
_DEFAULTS = {
    "location": (0, 0, 0),
    "rotation_quaternion": (1, 0, 0, 0),
    "rotation_euler": (0, 0, 0),
    "rotation_axis_angle": (0, 0, 1, 0),
    "scale": (1, 1, 1),
}


class _ConstantOutput(NamedTuple):
    """An `Output` for any property of the rig. `bone` is its owner, which names its group."""

    bone: Any
    path: str
    size: int
    mode: str = "QUATERNION"

    def list_channels(self) -> list[Channel]:
        return [(self.path, index) for index in range(self.size)]


def list_posed_bones(rig: Rig, retargeter: Retargeter) -> list[str]:
    """Return the bones whose frames `compute_keys` needs, and those of the legs."""
    target = retargeter.target
    names = {name for leg in target.legs for name in (*leg.bones, *(toe[0] for toe in leg.digits))}
    names.update(list_needed_bones(list_character_chains(rig)))
    indices = {*retargeter.moved_indices, *map(target.find_bone, names & {*target.bones.names})}
    indices.update(*map(target.iterate_ancestors, list(indices)))
    return [name for index, name in enumerate(target.bones.names) if index in indices]


def compute_keys(rig: Rig, retargeter: Retargeter, frames: Frames) -> dict[Output, Array]:
    """Return the values `(F, 4)` at which the bones of `rig` have `frames`."""
    target, bones, moved = retargeter.target, rig.pose.bones, set(retargeter.moved_indices)
    moved.update(target.find_bone(name) for leg in target.legs for name in leg.bones)
    rotated = [target.bones.names[index] for index in sorted(moved)]
    carriers = {target.hips_index, *target.iterate_ancestors(target.hips_index)}
    translated = [
        name
        for name in rotated
        if retargeter.is_congruent
        or (index := target.find_bone(name)) in carriers
        or target.parents[index] == target.hips_index == target.find_bone(None)
    ]
    if is_rigify(rig):
        controls = find_controls(rig, target.anatomy, rotated)
        frames, rotated = attach_controls(rig, controls, frames), list(controls)
        trunk = {target.anatomy.hips, *target.anatomy.spine}
        translated = [control for control, name in controls.items() if name in trunk]
    elif target.anatomy.hips:
        frames, carrier = _move_connected_hips(bones[target.anatomy.hips], frames)
        translated.append(carrier)
    keys = compute_channels((Output(bones[name]) for name in rotated), frames)
    free_bones = (bones[name] for name in translated if not bones[name].bone.use_connect)
    noise = _LOCATION_NOISE * target.leg_length / target.unit_length
    for output, values in compute_channels(
        (Output(bone, True) for bone in free_bones), frames
    ).items():
        if np.abs(values).max() > noise:
            keys[output] = values
    for chain in list_character_chains(rig):
        names = list_needed_bones([chain])
        keys |= match_controls(chain, {name: frames[name].astype(float) for name in names})
    return keys


def list_constants(
    rig: Rig, posed_names: Iterable[str], outputs: Iterable[Output]
) -> dict[Any, Array]:
    """Return the values `(1, k)` that a clip with `outputs` needs in other properties.

    A bone is at rest where another clip keys it, or where it is posed and would move the body. The
    object stays where it is, if another clip moves it.
    """
    bags = (clip.get_channelbag() for clip in find_clip_versions(rig))
    keyed_paths = {curve.data_path for bag in bags if bag for curve in bag.fcurves}
    written_paths = {output.list_channels()[0][0] for output in outputs}
    needed = {*rig.pose.bones.keys()} - {"root"} if is_rigify(rig) else set(posed_names)
    is_posed = {
        name: (values.reshape(-1, TRANSFORM_SIZES[name]) != _DEFAULTS[name]).any(1)
        for name, values in read_transforms(rig).items()
    }
    constants = list[tuple[Any, str, Any]]()
    for index, bone in enumerate(rig.pose.bones):
        prefix = bone.path_from_id()
        for name in _list_transform_properties(bone):
            path = f"{prefix}.{name}"
            if path in keyed_paths or (is_posed[name][index] and bone.name in needed):
                constants.append((bone, path, _DEFAULTS[name]))
    names = (name for name in _list_transform_properties(rig) if name in keyed_paths)
    constants += ((rig, name, getattr(rig, name)[:]) for name in names)
    constants += list_fk_settings(rig) if is_rigify(rig) else ()
    return {
        _ConstantOutput(owner, path, len(values)): np.array([values], float)
        for owner, path, values in constants
        if path not in written_paths
    }


def _list_transform_properties(owner: Any) -> tuple[str, str, str]:
    return "location", get_rotation_property(owner.rotation_mode)[0], "scale"


def _move_connected_hips(hips: Any, frames: Frames) -> tuple[Frames, str]:
    """Return `frames` with the travel of connected `hips` on its parents, and the top of those."""
    moved, bone = dict(frames), hips
    while bone.bone.use_connect and (parent := bone.parent):
        offset = np.linalg.solve(get_rest_frame(parent), get_rest_frame(bone)[:, 3])
        moved[parent.name] = np.array(frames[parent.name])
        moved[parent.name][:, :, 3] += moved[bone.name][:, :, 3] - frames[parent.name] @ offset
        bone = parent
    return moved, bone.name
