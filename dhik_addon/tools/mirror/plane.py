"""A chain's bones, those of the opposite side, and the mirror plane between them."""

from contextlib import suppress

import numpy as np
from bpy.app.translations import pgettext_rpt as rpt_
from bpy.types import Depsgraph, PoseBone

from ....dhik_core import fit_reflection, rotation_part
from ...blender.armature import get_bone_path
from ...blender.arrays import Array, measure_distance, transform_points
from ...blender.errors import ChainError
from ...blender.transforms import get_points_world, get_world_matrix, to_rotation_matrix
from ...data.chains import get_chain_bones
from ...data.properties import Chain, Rig
from ..chains import check_chain_ends
from .names import find_mirrored_name


class MirrorPlane:
    """The plane is fitted in the rest pose, and moves with the common ancestor of both limbs.

    Creating one writes nothing, and raises ChainError if the chain cannot be mirrored.

    Attributes:
        reflection_world: `(4, 4)`, in the current pose.
        is_exact: Whether the two limbs are mirror images in the rest pose.
    """

    def __init__(self, chain: Chain, depsgraph: Depsgraph) -> None:
        rig, self._use_tail = chain.rig, chain.use_tail
        self.rig, self.source_bones = rig, get_chain_bones(chain)
        self.destination_bones = _find_mirrored_bones(rig, self.source_bones)
        limbs = self.source_bones, self.destination_bones
        for bones in limbs:
            check_chain_ends(rig, bones[0].name, bones[-1].name, chain.use_tail, depsgraph)
        source_ancestors, destination_ancestors = (bones[0].parent_recursive for bones in limbs)
        body = next((bone for bone in source_ancestors if bone in destination_ancestors), None)
        try:
            rest_joints = (self._get_rest_joints(bones[-1], body) for bones in limbs)
            self._reflection_rest, self.is_exact = fit_reflection(*rest_joints)
        except ValueError as error:
            message = rpt_('"{}" and "{}" are in the same place, so there is no plane to mirror in')
            raise ChainError(message.format(*(bones[-1].name for bones in limbs))) from error
        self._armature_to_world = np.array(get_world_matrix(rig, "", depsgraph))
        rest_to_world = np.array(get_world_matrix(rig, body.name if body else "", depsgraph))
        if body:
            rest_to_world = rest_to_world @ np.linalg.inv(_get_rest_matrix(body))
        self.reflection_world = rest_to_world @ self._reflection_rest @ np.linalg.inv(rest_to_world)

    def get_local_reflection(self, joint_index: int) -> Array:
        """Return the `(3, 3)` reflection from a source bone's axes to the destination bone's."""
        source = _get_rest_matrix(self.source_bones[joint_index])
        destination = _get_rest_matrix(self.destination_bones[joint_index])
        return (np.linalg.inv(destination) @ self._reflection_rest @ source)[:3, :3]

    def reflect_local_rotation(self, quaternion: Array, joint_index: int) -> Array:
        return np.append(quaternion[0], -self.get_local_reflection(joint_index) @ quaternion[1:])

    def reflect_target_orientation(self, target_world: Array) -> Array:
        """Return the world quaternion that is to the destination tip as `target_world` to ours."""
        to_world = self._armature_to_world[:3, :3]
        orientation = rotation_part(np.linalg.solve(to_world, target_world[:3, :3]))
        axes = self.reflection_world[:3, :3] @ to_world @ to_rotation_matrix(orientation)
        return rotation_part(axes @ self.get_local_reflection(-1).T)

    def measure_asymmetry(self, depsgraph: Depsgraph) -> float:
        """Return the largest world distance of a destination joint from the mirror image."""
        source, destination = (
            get_points_world(bones, self._use_tail, depsgraph)
            for bones in (self.source_bones, self.destination_bones)
        )
        return measure_distance(transform_points(self.reflection_world, source), destination)

    def _get_rest_joints(self, tip: PoseBone, body: PoseBone | None) -> Array:
        """Return the rest positions of the joints from below `body` down to the chain's tip."""
        ancestors = tip.parent_recursive
        bones = [tip, *ancestors[: ancestors.index(body) if body else None]][::-1]
        heads = [bone.bone.head_local for bone in bones]
        return np.array(heads + [tip.bone.tail_local] * self._use_tail)


def _find_mirrored_bones(rig: Rig, bones: list[PoseBone]) -> list[PoseBone]:
    """Return the bones of the opposite side. A root on the center line is shared."""
    root_name, tip_name = bones[0].name, bones[-1].name
    mirrored_root, mirrored_tip = (
        find_mirrored_name(name, rig.pose.bones.keys()) for name in (root_name, tip_name)
    )
    if not mirrored_tip:
        message = rpt_(
            '"{}" has no counterpart on the other side. '
            'Mirroring needs pairs of names such as "hand.L" and "hand.R"'
        )
        raise ChainError(message.format(tip_name))
    with suppress(ChainError):
        mirrored = get_bone_path(rig, mirrored_root or root_name, mirrored_tip)
        if len(mirrored) == len(bones):
            return mirrored
    message = rpt_('The bones above "{}" do not match those from "{}" down')
    raise ChainError(message.format(mirrored_tip, root_name))


def _get_rest_matrix(bone: PoseBone) -> Array:
    return np.array(bone.bone.matrix_local)
