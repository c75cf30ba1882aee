"""World transforms of objects and bones."""

from typing import Any, cast

import numpy as np
from bpy.types import Depsgraph, Object, PoseBone
from mathutils import Matrix, Quaternion, Vector
from numpy.typing import ArrayLike

from ...dhik_core import rotation_part
from .armature import get_quaternion, set_quaternion
from .arrays import Array, measure_length

_MAX_HEAD_OFFSET = 1e-5
"""A child that is nearer to a bone's head, relative to the coordinates, is off by rounding."""
_PLAIN_COPY_LOCATION = {
    "mute": False,
    "influence": 1.0,
    "head_tail": 0.0,
    "use_offset": False,
    "use_bbone_shape": False,
    "owner_space": "WORLD",
    "target_space": "WORLD",
    **{f"use_{axis}": True for axis in "xyz"},
    **{f"invert_{axis}": False for axis in "xyz"},
}


def get_world_matrix(owner: Object, bone_name: str, depsgraph: Depsgraph) -> Matrix:
    """Return the evaluated world matrix of `owner`, or of its bone if `bone_name` is set."""
    evaluated = owner.evaluated_get(depsgraph)
    bone_matrix = evaluated.pose.bones[bone_name].matrix if bone_name else Matrix()
    return evaluated.matrix_world @ bone_matrix


def get_transform_owner(owner: Object, bone_name: str) -> Object | PoseBone:
    return owner.pose.bones[bone_name] if bone_name else owner


def get_joint_world(bone: PoseBone, use_tail: bool, depsgraph: Depsgraph) -> Vector:
    """Return the evaluated world position of the head of `bone`, or of its tail."""
    frame = get_world_matrix(cast(Object, bone.id_data), bone.name, depsgraph)
    return frame @ Vector((0, bone.bone.length * use_tail, 0))


def get_points_world(bones: list[PoseBone], use_tail: bool, depsgraph: Depsgraph) -> Array:
    """Return the evaluated heads of `bones` and then the chain's tip, shape `(n + 1, 3)`."""
    rig = cast(Object, bones[0].id_data).evaluated_get(depsgraph)
    to_world, evaluated_bones = rig.matrix_world, rig.pose.bones
    heads = [(to_world @ evaluated_bones[bone.name].head)[:] for bone in bones]
    return np.array([*heads, get_joint_world(bones[-1], use_tail, depsgraph)[:]], float)


def measure_bones(bones: list[PoseBone], depsgraph: Depsgraph) -> float:
    """Return the world length of a chain of `bones`, up to the last one's tail."""
    return measure_length(get_points_world(bones, True, depsgraph))


def set_parent(child: Object, parent: Object, bone_name: str, depsgraph: Depsgraph) -> None:
    """Parent `child` to an object or its bone, so that its channels are its world transform."""
    child.parent = parent
    child.parent_type, child.parent_bone = "BONE" if bone_name else "OBJECT", bone_name
    frame = get_world_matrix(parent, bone_name, depsgraph)
    if bone_name:
        frame @= _get_child_offset(parent.pose.bones[bone_name])
    child.matrix_parent_inverse = frame.inverted_safe()


def find_followed_head(owner: Any) -> PoseBone | None:
    """Return the bone at whose head the unanimated object `owner` is in every pose, or None.

    That takes a bone parent with no offset, or one plain Copy Location constraint.
    """
    if len(constraints := owner.constraints) == 1 and _copies_head(constraints[0]):
        bone = _find_bone(constraints[0].target, constraints[0].subtarget)
    elif not constraints and owner.parent_type == "BONE":
        if not (bone := _find_bone(owner.parent, owner.parent_bone)):
            return None
        offset = _get_child_offset(bone) @ owner.matrix_parent_inverse @ owner.matrix_basis
        magnitude = max(bone.bone.length, owner.location.length)
        if not offset.translation.length <= _MAX_HEAD_OFFSET * magnitude:
            return None
    else:
        return None
    animation = owner.animation_data
    is_animated = animation and (animation.action or animation.nla_tracks or animation.drivers)
    return None if is_animated else bone


def _copies_head(constraint: Any) -> bool:
    return constraint.type == "COPY_LOCATION" and all(
        getattr(constraint, name) == value for name, value in _PLAIN_COPY_LOCATION.items()
    )


def _find_bone(rig: Object | None, bone_name: str) -> PoseBone | None:
    return rig.pose.bones.get(bone_name) if rig and rig.pose else None


def _get_child_offset(bone: PoseBone) -> Matrix:
    """Return the transform from `bone` to the parent space of an object that is its child."""
    rest_bone = bone.bone
    if rest_bone.use_relative_parent:
        return rest_bone.matrix_local.inverted()
    return Matrix.Translation((0, rest_bone.length, 0))


def set_world_transform(
    owner: Object | PoseBone,
    current_world: Matrix,
    position_world: ArrayLike | Vector,
    orientation_world: Array | None = None,
) -> None:
    """Change the channels of `owner` so that it moves from `current_world` to a world transform."""
    basis = np.array(owner.matrix_basis)
    world_to_basis = basis @ np.linalg.pinv(np.array(current_world))
    owner.location += Vector(world_to_basis[:3] @ [*np.asarray(position_world), 1.0] - basis[:3, 3])
    if orientation_world is not None:
        desired = rotation_part(world_to_basis[:3, :3] @ to_rotation_matrix(orientation_world))
        # The basis may include a delta rotation, so the channels rotate by the difference.
        delta = Quaternion([*rotation_part(basis)]).conjugated() @ Quaternion([*desired])
        set_quaternion(owner, Quaternion([*get_quaternion(owner)]) @ delta)


def to_rotation_matrix(quaternion: Array) -> Array:
    return np.array(Quaternion([*quaternion]).to_matrix(), float)


def get_local_rotation(bone: PoseBone, depsgraph: Depsgraph) -> Array:
    """Return the quaternion that `bone` shows relative to its rest pose, after constraints."""
    rig = cast(Object, bone.id_data).evaluated_get(depsgraph)
    return np.array(get_local_matrix(rig, bone.name).to_quaternion(), float)


def get_local_matrix(evaluated: Any, bone_name: str, matrix: Matrix | None = None) -> Matrix:
    """Return the basis that gives a bone of the rig `evaluated` the armature space `matrix`.

    By default, that is the bone's own matrix after its constraints.
    """
    bone = evaluated.pose.bones[bone_name]
    return evaluated.convert_space(
        pose_bone=bone, matrix=matrix or bone.matrix, from_space="POSE", to_space="LOCAL"
    )


def compose_matrix(location: Any, rotation: Any, scale: Any = None) -> Matrix:
    return Matrix.LocRotScale(location, rotation, scale)


def is_invertible(matrix: Matrix) -> bool:
    values = np.array(matrix)
    return bool(np.isfinite(values).all() and np.linalg.det(values))


def compute_offset(own: Matrix, result: Matrix) -> tuple[Vector, Quaternion, Vector]:
    """Return the location, rotation and scale with which `apply_offset` makes `own` `result`."""
    (location, rotation, scale), expected = own.decompose(), result.decompose()
    ratios = [new / old if old else 1.0 for new, old in zip(expected[2][:], scale[:], strict=True)]
    return expected[0] - location, rotation.conjugated() @ expected[1], Vector(ratios)


def apply_offset(own: Matrix, offset: Matrix) -> Matrix:
    """Return the result of Copy Transforms with the mix mode After Original (Split Channels)."""
    (location, rotation, scale), added = own.decompose(), offset.decompose()
    return compose_matrix(location + added[0], rotation @ added[1], scale * added[2])
