"""Reading connected bones, and turning them into a skeleton of the core."""

from collections.abc import Sequence
from typing import TypeVar

import numpy as np
from bpy.types import PoseBone

from ...dhik_core import RotationModes, SceneSkeleton, Skeleton
from ..blender.arrays import Array
from .frame_sources import add_bone_matrix, add_object_matrix, find_parent_source
from .input_buffer import Field, InputBuffer, Samples
from .inputs import TreeSignature
from .scale_reader import add_bone_scales

_IDENTITY_3 = np.eye(3).ravel().tolist()
_IDENTITY_4 = np.eye(4).ravel().tolist()
_ZERO_3 = [0.0] * 9

Item = TypeVar("Item")


class TreeReader:
    """Reads `bones`, which come parents first. All but the first have their parent among them.

    Args:
        hips_name: The bone whose location is an output, if any.

    Attributes:
        location_field: Where that location is, or None.
    """

    def __init__(self, buffer: InputBuffer, bones: Sequence[PoseBone], hips_name: str = "") -> None:
        rows, axes, heads, location_axes = [], [], [], []
        for bone in bones:
            rest = bone.bone
            parent, matrix, (x, y, z) = rest.parent, rest.matrix, rest.head[:]
            bone_axes = [*matrix[0][:], *matrix[1][:], *matrix[2][:]]
            axes += bone_axes
            heads += x, y + parent.length if parent else y, z
            if rest.use_connect:
                location_axes += _ZERO_3
            else:
                location_axes += bone_axes if rest.use_local_location else _IDENTITY_3
            inherit = (rest.use_inherit_rotation, rest.inherit_scale) if parent else (True, "FULL")
            rows.append((bone.name, parent.name if rows else None, bone.rotation_mode, *inherit))
        self.signature = TreeSignature._make(zip(*rows, strict=True))

        bone_count, parent = len(bones), bones[0].bone.parent
        self._armature_to_world = add_object_matrix(buffer, buffer.lookup.rig)
        if parent:
            source = find_parent_source(bones[0], buffer.lookup)
            self._parent_frame = add_bone_matrix(buffer, source)
            parent_rest = [value for row in parent.matrix_local[:3] for value in row[:3]]
        else:
            self._parent_frame, parent_rest = buffer.add_constant(_IDENTITY_4, 4, 4), _IDENTITY_3
        self._parent_rest = buffer.add_constant(parent_rest, 3, 3)
        self._rest_axes = buffer.add_constant(axes, bone_count, 3, 3)
        self._rest_heads = buffer.add_constant(heads, bone_count, 3)
        self._location_axes = buffer.add_constant(location_axes, bone_count, 3, 3)
        self._locations = buffer.add_bone_vectors(bones, "location", 3)
        self._scales = add_bone_scales(buffer, bones)
        self.rotation_field = buffer.add_rotations(bones)
        self.hips_name, self.location_field = hips_name, None
        if hips_name:
            start = self._locations.start + 3 * self.signature.bone_names.index(hips_name)
            self.location_field = Field(start, start + 3, (3,))

    def get_inputs(self, samples: Samples) -> SceneSkeleton:
        return SceneSkeleton(
            to_world=samples[self._armature_to_world].swapaxes(1, 2),
            parent_frame=samples[self._parent_frame].swapaxes(1, 2),
            parent_rest=samples[self._parent_rest],
            rest_axes=samples[self._rest_axes],
            rest_heads=samples[self._rest_heads],
            location_axes=samples[self._location_axes],
            locations=samples[self._locations],
            scales=samples[self._scales],
            rotations=samples[self.rotation_field],
        )


def merge_paths(paths: Sequence[Sequence[Item]], sort_keys: Sequence[tuple]) -> list[Item]:
    """Return the items of `paths` once each, taking the paths in the order of `sort_keys`."""
    order = sorted(range(len(paths)), key=sort_keys.__getitem__)
    return list({item: None for index in order for item in paths[index]})


def get_path_sort_key(bones: Sequence[PoseBone]) -> tuple[int, int, str]:
    """Return a key that sorts parents first, whatever the order of the chains in their list."""
    return len(bones[0].parent_recursive), -len(bones), bones[-1].name


def create_skeleton(signature: TreeSignature) -> Skeleton:
    """Return a skeleton with the topology of `signature`, for `pose_skeleton`."""
    return Skeleton(
        signature.bone_names,
        signature.parent_names,
        np.zeros((len(signature.bone_names), 3)),
        inherit_rotation=signature.inherit_rotation,
        inherit_scale=signature.inherit_scale,
    )


def pose_skeleton(skeleton: Skeleton, tree: SceneSkeleton) -> Skeleton:
    """Return `skeleton` with the offsets, axes and scales of `tree`, in armature space."""
    return skeleton.replace(
        offsets=tree.rest_heads + (tree.location_axes @ tree.locations[..., None])[..., 0],
        rest=tree.rest_axes,
        scales=tree.scales,
        root=tree.parent_frame,
        root_rest=tree.parent_rest,
    )


def compute_frames(signature: TreeSignature, tree: SceneSkeleton) -> Array:
    """Return the matrices `(B, n, 4, 4)` of the bones of `tree`, in armature space."""
    rotations = RotationModes(signature.rotation_modes).to_quaternions(tree.rotations)
    return pose_skeleton(create_skeleton(signature), tree).fk(rotations)
