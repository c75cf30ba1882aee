"""What `Chain.pull` adds to a chain: the bones above it, and inputs that are attached to those."""

from typing import Any, NamedTuple

import numpy as np
from bpy.app.translations import pgettext_rpt as rpt_
from bpy.types import PoseBone
from mathutils import Matrix

from ...dhik_core import Uncertainty
from ..blender.anatomy import RigAnatomy
from ..blender.armature import get_rest_bone
from ..blender.arrays import Floats
from ..blender.drivers import Dependency, get_drivers
from ..blender.errors import ChainError
from ..data.chains import ChainInput
from ..data.properties import Chain
from .frame_sources import add_object_matrix, get_animation_dependency, get_input_dependency
from .input_buffer import Field, InputBuffer
from .rig_lookup import RigLookup


class Attachment(NamedTuple):
    """An input that is a plain child of the bone `anchor_name`.

    If the job moves that bone, it cannot wait for the input's matrix. It reads the input's local
    transform instead, after `dependency`, and the core applies the bone's.
    """

    anchor_name: str
    dependency: Dependency


def may_pull(chain: Chain, lookup: RigLookup) -> bool:
    """Return whether `chain.pull` is in effect on some frame."""
    if chain.solver == "AIM" and "solver" not in lookup.animated_names:
        return False
    if chain.pull or "pull" not in lookup.animated_names:
        return chain.pull > 0
    path = chain.path_from_id("pull")
    is_driven = any(curve.data_path == path for curve in get_drivers(lookup.rig))
    return is_driven or (path, 0) in lookup.written_channels


def capture_hips(chain: Chain, anatomy: RigAnatomy) -> None:
    """Set `chain.hips_bone` to the recognized hips, or else to the topmost bone above the chain."""
    root: Any = chain.rig.data.bones.get(chain.root_bone)
    if not root:
        return
    body, lineage = anatomy.body, [root, *root.parent_recursive]
    is_character = Uncertainty.SYMMETRY not in body.uncertainties
    hips = next((bone for bone in lineage if is_character and bone.name == body.hips), None)
    # If the object itself is the hips, moving a topmost bone would detach it from the others.
    chain.use_hips_location = hips is not None or not is_character
    chain.hips_bone = find_movable_bone(hips or lineage[-1]).name
    chain.body_up = anatomy.axes[:, 2].tolist() if is_character else (0.0, 0.0, 0.0)


def find_movable_bone(bone: Any) -> Any:
    """Return `bone`, or its nearest ancestor whose location has an effect."""
    return find_movable_bone(bone.parent) if bone.use_connect and bone.parent else bone


def get_body_bones(root: PoseBone, hips_name: str) -> list[PoseBone]:
    """Return the bones from `hips_name` down to the parent of `root`, or raise ChainError."""
    bones, bone = list[PoseBone](), root
    while bone.name != hips_name:
        if not (bone := bone.parent):
            message = rpt_('Root "{}" is not under Hips "{}". Pick other Hips, or clear them')
            raise ChainError(message.format(root.name, hips_name))
        bones.append(bone)
    return bones[::-1]


def find_attachment(chain_input: ChainInput, root: PoseBone) -> Attachment | None:
    """Return how an input hangs from an ancestor of `root`, or None."""
    owner, bone_name = chain_input
    rig: Any = root.id_data
    if bone_name:
        if owner != rig:
            return None
        bone = rig.pose.bones[bone_name]
        rest, anchor, dependency = get_rest_bone(bone), bone.parent, get_input_dependency(bone)
        is_plain = rest.use_inherit_rotation and rest.use_local_location
        is_plain = is_plain and rest.inherit_scale == "FULL" and not bone.constraints
    else:
        is_child = owner.parent == rig and owner.parent_type == "BONE"
        anchor = rig.pose.bones.get(owner.parent_bone) if is_child else None
        dependency = get_animation_dependency(owner)
        is_plain = anchor and not get_rest_bone(anchor).use_relative_parent
        is_plain = is_plain and not (owner.constraints or get_drivers(owner))
    if is_plain and anchor and anchor in root.parent_recursive:
        return Attachment(anchor.name, dependency)
    return None


def add_attached_frame(buffer: InputBuffer, chain_input: ChainInput) -> list[Field]:
    """Add two transposed matrices, whose product is an attached input in its anchor's frame."""
    owner, bone_name = chain_input
    if bone_name:
        bone: Any = owner.pose.bones[bone_name]
        offset = bone.parent.bone.matrix_local.inverted() @ bone.bone.matrix_local
        values = [value for column in offset.col for value in column[:]]
        return [buffer.add_constant(values, 4, 4), add_bone_basis(buffer, bone)]
    to_tail = Matrix.Translation((0, buffer.lookup.rig.data.bones[owner.parent_bone].length, 0))

    def read_offset(output: Floats) -> None:
        output[:] = np.array(to_tail @ owner.matrix_parent_inverse).T.ravel()

    return [buffer.add_source(read_offset, 4, 4), add_object_matrix(buffer, owner, "matrix_basis")]


def add_bone_basis(buffer: InputBuffer, bone: PoseBone) -> Field:
    """Add the local transform of a bone of the buffer's own rig, transposed: `(4, 4)`."""
    array: Any = bone.path_resolve("matrix_basis", False)
    return buffer.add_source(array.foreach_get, 4, 4)
