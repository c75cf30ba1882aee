"""Where a job gets the matrix of a bone that it depends on.

A driver variable depends on a bone's final matrix. Where that would be a cycle although the needed
value does not depend on the solve, the matrix is computed from channels, below an ancestor.
"""

from typing import Any, NamedTuple

import numpy as np
from bpy.types import Object, PoseBone

from ..blender.arrays import Floats
from ..blender.constraints import IK_TYPES, ROTATION_ONLY_TYPES
from ..blender.drivers import Dependency
from ..data.chains import ChainInput
from ..data.properties import Chain
from .input_buffer import Field, InputBuffer
from .rig_lookup import RigLookup


class FrameSource(NamedTuple):
    """An object, or one of its bones.

    Attributes:
        anchor_name: The bone whose evaluated matrix is read, if any.
        computed_names: The bones below it whose matrices are computed, parents first.
    """

    owner: Object
    anchor_name: str = ""
    computed_names: tuple[str, ...] = ()

    @property
    def is_bone(self) -> bool:
        return bool(self.anchor_name or self.computed_names)

    def list_dependencies(self, rig: Object) -> list[Dependency]:
        """Return the variables of a driver on `rig` that reads this source."""
        owner = self.owner
        # Blender ignores a transform variable on the driver's own object. A property is slower.
        dependencies = [Dependency(owner, data_path="location[0]" if owner == rig else "")]
        if self.anchor_name:
            dependencies.append(Dependency(owner, self.anchor_name))
        bones = owner.pose.bones if self.computed_names else {}
        return dependencies + [get_input_dependency(bones[name]) for name in self.computed_names]


def get_input_dependency(bone: Any) -> Dependency:
    """Return a dependency on the properties of `bone`, after their drivers, but not its matrix."""
    return Dependency(bone.id_data, data_path=bone.path_from_id("location") + "[0]")


def get_animation_dependency(owner: Object) -> Dependency:
    """Return a dependency on the keys of `owner`. Any property that is no transform gives one."""
    return Dependency(owner, data_path="empty_display_size")


def get_armature_dependency(rig: Object) -> Dependency:
    """Return a dependency on the armature data of `rig`, but not on its pose."""
    return Dependency(rig, data_path="data.bones[0].use_connect")


def is_position_input(chain: Chain, name: str) -> bool:
    """Return whether `chain` reads only the position of its input `name`."""
    return name == "pole" or (name == "target" and not (chain.use_rotation or chain.use_roll))


def find_parent_source(root: Any, lookup: RigLookup) -> FrameSource:
    """Return the source of the parent of `root`.

    Blender evaluates an IK constraint's bones together, even if it is muted or has no target. If
    it includes `root`, it is inactive whenever the job solves, and so moves no ancestor either.
    """
    root_constraints = lookup.get_constraints(root)
    shared = [found for found in root_constraints if found.constraint.type in IK_TYPES]
    bone, computed_names = root.parent, []
    while (
        bone
        and (moving := lookup.get_constraints(bone))
        and all(found in shared for found in moving)
    ):
        computed_names.append(bone.name)
        bone = bone.parent
    return FrameSource(root.id_data, bone.name if bone else "", tuple(computed_names[::-1]))


def find_input_source(
    chain: Chain, name: str, chain_input: ChainInput, lookup: RigLookup
) -> FrameSource:
    """Return the source of the input `name`. Constraints that only rotate it may not count."""
    owner, bone_name = chain_input
    if (
        bone_name
        and (bone := owner.pose.bones[bone_name]).constraints
        and is_position_input(chain, name)
    ):
        moving = lookup.get_constraints(bone)
        if all(constraint.type in ROTATION_ONLY_TYPES for _, constraint in moving):
            return FrameSource(owner, bone.parent.name if bone.parent else "", (bone_name,))
    return FrameSource(owner, bone_name)


def add_object_matrix(buffer: InputBuffer, owner: Object, name: str = "matrix_world") -> Field:
    """Add the matrix property `name` of `owner`, transposed: `(4, 4)`."""
    array: Any = owner.path_resolve(name, False)
    field = buffer.add_source(array.foreach_get, 4, 4)
    buffer.object_matrices.append((owner, field))
    return field


def add_bone_matrix(buffer: InputBuffer, source: FrameSource) -> Field:
    """Add the armature space matrix of a bone, transposed: `(4, 4)`.

    The bone is looked up on each read, since Blender may copy its rig again at any time.
    """
    owner, anchor_name, computed_names = source

    def read_matrix(output: Floats) -> None:
        if computed_names:
            output[:] = np.array(compute_bone_matrix(source)).T.ravel()
        else:
            bones: Any = owner.pose.bones
            bones[anchor_name].path_resolve("matrix", False).foreach_get(output)

    return buffer.add_source(read_matrix, 4, 4)


def compute_bone_matrix(source: FrameSource) -> Any:
    """Return the armature space matrix of the bone of `source`, whose owner is evaluated."""
    bones = source.owner.pose.bones
    matrix = bones[source.anchor_name].matrix if source.anchor_name else None
    for name in source.computed_names:
        matrix = _compute_matrix(bones[name], matrix)
    return matrix


def _compute_matrix(bone: PoseBone, parent_matrix: Any) -> Any:
    rest: Any = bone.bone
    if rest.id_data.pose_position == "REST":
        return rest.matrix_local
    if not rest.parent:
        return rest.convert_local_to_pose(bone.matrix_basis, rest.matrix_local)
    return rest.convert_local_to_pose(
        bone.matrix_basis,
        rest.matrix_local,
        parent_matrix=parent_matrix,
        parent_matrix_local=rest.parent.matrix_local,
    )
