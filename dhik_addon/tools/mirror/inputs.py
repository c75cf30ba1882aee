"""The target, the pole, the floor and the curve of a mirrored chain."""

from contextlib import suppress
from typing import Any

import numpy as np
from bpy.app.translations import pgettext_data as data_
from bpy.app.translations import pgettext_rpt as rpt_
from bpy.types import Depsgraph, Object
from mathutils import Euler, Matrix, Quaternion

from ...blender.anatomy import RigAnatomy
from ...blender.armature import get_quaternion, set_quaternion
from ...blender.arrays import Array
from ...blender.errors import ChainError
from ...blender.nla import get_active_action_users
from ...blender.objects import get_scene, is_deleted, link_to_rig_collections
from ...blender.transforms import (
    get_transform_owner,
    get_world_matrix,
    set_parent,
    set_world_transform,
)
from ...data.chains import ChainInput, get_carrier, get_chain_inputs, get_role
from ...data.properties import Chain
from ..carriers import follow_animation
from ..controls.chain import add_pole_bone, add_target_bones
from ..empties import create_empty
from .names import find_mirrored_name
from .plane import MirrorPlane


def check_input_transforms(chain: Chain, depsgraph: Depsgraph) -> None:
    for name, chain_input in get_chain_inputs(chain).items():
        if (
            _is_present(chain_input)
            and not np.isfinite(np.array(get_world_matrix(*chain_input, depsgraph))).all()
        ):
            message = rpt_("The transform of the {} is not a finite number. Reset it")
            raise ChainError(message.format(rpt_(name)))


def mirror_input(
    chain: Chain, mirrored: Chain, name: str, plane: MirrorPlane, depsgraph: Depsgraph
) -> None:
    """Give `mirrored` a 'target' or a 'pole' at the mirror image of that of `chain`."""
    if not (source := get_chain_inputs(chain).get(name)) or not _is_present(source):
        _set_input(mirrored, name, None, "")
        return
    owner, bone_name = _find_mirrored_input(source, depsgraph)
    if bone_name == source.bone_name and getattr(get_transform_owner(*source), "dhik_control", ""):
        owner, bone_name = _ensure_own_control(mirrored, name, source, depsgraph)
    elif not bone_name and owner == source.owner:
        owner = _ensure_own_object(mirrored, name, source.owner, depsgraph)
    _set_input(mirrored, name, owner, bone_name)
    transform_owner: Any = get_transform_owner(owner, bone_name)
    if (owner, bone_name) == source or owner.library or (bone_name and transform_owner.constraints):
        return  # It serves both sides, or cannot be moved.
    is_own_empty = bool(get_role(transform_owner))
    if is_own_empty and get_carrier(source.owner):
        with suppress(ChainError):  # With no clip to follow, it is positioned like any other.
            _follow_own_motion(mirrored, name, source.owner, plane, depsgraph)
            return
    if is_own_empty and not (get_active_action_users(owner) or owner.constraints):
        _mirror_parent(owner, source.owner, {chain.target: mirrored.target}, depsgraph)
    frame = np.array(get_world_matrix(*source, depsgraph))
    is_oriented = name == "target" and (chain.use_rotation or chain.use_roll or is_own_empty)
    orientation = _reflect_orientation(chain, mirrored, frame, plane) if is_oriented else None
    depsgraph.update()
    current = get_world_matrix(owner, bone_name, depsgraph)
    position = (plane.reflection_world @ frame)[:3, 3]
    set_world_transform(transform_owner, current, position, orientation)


def mirror_floor(chain: Chain, mirrored: Chain, depsgraph: Depsgraph) -> None:
    """Give `mirrored` the object with the opposite name of the floor, or else the same floor."""
    mirrored.floor = chain.floor and _find_mirrored_input(ChainInput(chain.floor), depsgraph).owner


def mirror_curve(chain: Chain, mirrored: Chain, plane: MirrorPlane, depsgraph: Depsgraph) -> None:
    """Give `mirrored` a reflected object with the same curve data, so one edit shapes both."""
    source, curve = chain.curve, mirrored.curve
    if not source or chain.shape != "CURVE":
        return
    if not curve or curve == source or curve.data != source.data or is_deleted(curve):
        curve = mirrored.curve = source.copy()
        curve.name = data_("{} Curve").format(mirrored.name)
        link_to_rig_collections(curve, plane.rig, get_scene(depsgraph))
    desired = Matrix(plane.reflection_world.tolist()) @ get_world_matrix(source, "", depsgraph)
    # Only the parent inverse can hold any matrix, as a rig with nonuniform scale needs.
    set_parent(curve, plane.rig, "", depsgraph)
    curve.matrix_basis = source.matrix_basis
    curve.matrix_parent_inverse @= desired @ source.matrix_basis.inverted_safe()


def _reflect_orientation(chain: Chain, mirrored: Chain, frame: Array, plane: MirrorPlane) -> Array:
    """Return the target's quaternion that mirrors the tip bone, given both rotation offsets."""
    offset, mirrored_offset = (
        Euler(item.rotation_offset).to_quaternion() for item in (chain, mirrored)
    )
    orientation = plane.reflect_target_orientation(frame @ np.array(offset.to_matrix().to_4x4()))
    return np.array(Quaternion([*orientation]) @ mirrored_offset.conjugated(), float)


def _ensure_own_control(
    mirrored: Chain, name: str, source: ChainInput, depsgraph: Depsgraph
) -> ChainInput:
    """Return the current input `name` of `mirrored`, or else a new control bone like `source`."""
    rig, current = mirrored.rig, get_chain_inputs(mirrored).get(name)
    if not current or current == source or not _is_present(current):
        follows_parent = bool(source.owner.pose.bones[source.bone_name].parent)
        if name == "target":
            add_target_bones(rig, [mirrored], follows_parent, RigAnatomy(rig), depsgraph)
        else:
            parent = rig.pose.bones[mirrored.root_bone].parent if follows_parent else None
            add_pole_bone(mirrored, np.zeros(3), parent and parent.name, depsgraph)
    return get_chain_inputs(mirrored)[name]


def _ensure_own_object(mirrored: Chain, name: str, source: Object, depsgraph: Depsgraph) -> Object:
    """Return the current input `name` if only `mirrored` uses it, and otherwise a new empty."""
    current = get_chain_inputs(mirrored).get(name)
    if current and _is_present(current) and current.owner.type != "ARMATURE":
        used = [
            found
            for chain in mirrored.rig.dhik_chains
            for found in get_chain_inputs(chain).values()
        ]
        if used.count(current) == 1 and not current.owner.library:
            return current.owner
    empty = create_empty(mirrored, "Target" if name == "target" else "Pole", depsgraph)
    if source.type == "EMPTY":
        empty.empty_display_type = source.empty_display_type
        empty.empty_display_size = source.empty_display_size
    return empty


def _mirror_parent(
    empty: Object, source: Object, known_pairs: dict[Object, Object], depsgraph: Depsgraph
) -> None:
    """Parent `empty` to the counterpart of the parent of `source`: in `known_pairs`, or by name."""
    parent, bone_name = source.parent, source.parent_bone if source.parent_type == "BONE" else ""
    if not parent:
        empty.parent = None
    elif parent in known_pairs and not bone_name:
        set_parent(empty, known_pairs[parent], "", depsgraph)
    elif not get_role(parent):
        set_parent(
            empty, *_find_mirrored_input(ChainInput(parent, bone_name), depsgraph), depsgraph
        )


def _follow_own_motion(
    mirrored: Chain, name: str, source: Object, plane: MirrorPlane, depsgraph: Depsgraph
) -> None:
    """Make an input of `mirrored` follow its own limb, with the mirrored offset of `source`."""
    follow_animation(mirrored, (name,), depsgraph)
    child = getattr(mirrored, name)
    child.location = plane.reflection_world[:3, :3] @ np.array(source.location)
    set_quaternion(child, plane.reflect_local_rotation(get_quaternion(source), -1))


def _find_mirrored_input(source: ChainInput, depsgraph: Depsgraph) -> ChainInput:
    """Return the bone or the user's object with the opposite name, or else `source`."""
    owner, bone_name = source
    if bone_name:
        return ChainInput(
            owner, find_mirrored_name(bone_name, owner.pose.bones.keys()) or bone_name
        )
    objects = get_scene(depsgraph).objects
    name = None if get_role(owner) else find_mirrored_name(owner.name, objects.keys())
    return ChainInput(objects[name] if name else owner)


def _set_input(chain: Chain, name: str, owner: Object | None, bone_name: str) -> None:
    setattr(chain, name, owner)
    setattr(chain, f"{name}_bone", bone_name)


def _is_present(chain_input: ChainInput) -> bool:
    owner, bone_name = chain_input
    return not is_deleted(owner) and (not bone_name or bone_name in owner.pose.bones)
