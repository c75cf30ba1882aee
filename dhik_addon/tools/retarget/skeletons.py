"""Reading the two armatures, and the bone map between them."""

from itertools import pairwise
from typing import Any

import bpy
from bpy.app.translations import pgettext_rpt as rpt_

from ....dhik_core import Anatomy, BoneTree, RestPose, map_bones
from ...blender.anatomy import RigAnatomy
from ...blender.arrays import Array
from ...blender.errors import ChainError
from ...data.bone_map import is_map_edited, read_bone_map, write_bone_map
from ...data.properties import Rig
from ...solving.validation import check_rig
from ..controls.matching import read_frames
from .rigify import is_rigify


def find_source(rig: Any, name: str) -> Rig:
    """Return the armature `name`, or else the rig's stored source or the other selected one."""
    name = name or rig.dhik_source
    if not name:
        selected = bpy.context.selected_objects
        others = [other for other in selected if other.type == "ARMATURE" and other != rig]
        if len(others) != 1:
            raise ChainError(rpt_("Pick a Source: the armature that has the clip"))
        name = others[0].name
    source: Any = bpy.data.objects.get(name)
    if not source or source.type != "ARMATURE":
        raise ChainError(rpt_('There is no armature "{}". Pick another Source').format(name))
    if source == rig:
        raise ChainError(rpt_("The source is the active rig. Select the rig that gets the clip"))
    try:
        check_rig(source)
    except ChainError as error:
        raise ChainError(f'"{name}": {error}') from error
    return source


def read_rest_pose(rig: Rig, matrix: Array | None = None) -> RestPose:
    """Return the skeleton of `rig` at `matrix`, or where it is. For Rigify, only its body."""
    if not rig.data.bones:
        raise ChainError(_describe_missing_legs(rig))
    anatomy, frames = RigAnatomy(rig), read_frames(rig, "matrix_local")
    bones = _extract_body(anatomy.skeleton, anatomy.body) if is_rigify(rig) else anatomy.skeleton
    axes = [frames[name][0, :3, :3] for name in bones.names]
    try:
        return RestPose(bones, axes, rig.matrix_world if matrix is None else matrix, anatomy.body)
    except ValueError as error:
        message = rpt_('"{}" has zero scale or a value that is not finite')
        raise ChainError(message.format(rig.name)) from error


def check_legs(rig: Rig, pose: RestPose) -> None:
    if len(pose.legs) < 2:
        raise ChainError(_describe_missing_legs(rig))


def map_rigs(rig: Any, source: Rig) -> int:
    """Replace the bone map of `rig` by the automatic one. Return the number of mapped bones."""
    source_pose, pose = read_rest_pose(source), read_rest_pose(rig)
    check_legs(source, source_pose)
    check_legs(rig, pose)
    write_bone_map(rig, bone_map := map_bones(source_pose, pose), is_automatic=True)
    rig.dhik_source = source.name
    return len(bone_map)


def read_edited_map(rig: Rig, source: Rig) -> dict[str, str] | None:
    """Return the bone map if the user has edited or loaded it. Raise ChainError if it is stale."""
    if not is_map_edited(rig):
        return None
    bone_map = read_bone_map(rig)
    for owner, names in ((rig, bone_map), (source, bone_map.values())):
        known = set(read_rest_pose(owner).bones.names)
        if missing := [name for name in names if name not in known]:
            message = rpt_(
                'The bone map has "{}", which is not in the body of "{}". Edit it, or use Map Bones'
            )
            raise ChainError(message.format(missing[0], owner.name))
    return bone_map


def _describe_missing_legs(rig: Rig) -> str:
    return rpt_('No legs were found on "{}". Retargeting needs two characters').format(rig.name)


def _extract_body(bones: BoneTree, anatomy: Anatomy) -> BoneTree:
    """Return the bones of `anatomy`, with the parents that they have in a body."""
    trunk = [*filter(None, (anatomy.hips, *anatomy.spine, *anatomy.neck, anatomy.head))]
    chains: list[list[Any]] = [[None, *trunk], [anatomy.hips, *anatomy.tail]]
    for limb in anatomy.limbs:
        chains.append([limb.parent, *limb.girdle, *limb.bones])
        chains += ([limb.end, *digit] for digit in limb.digits)
    parents = {child: parent for chain in chains for parent, child in pairwise(chain)}
    for segment in (segment for limb in anatomy.limbs for segment in limb.segments):
        parents |= dict.fromkeys(segment.sibling_twist_bones, segment.bone)
    indices = list(map(bones.find_bone, parents))
    known_parents = [parent if parent in parents else None for parent in parents.values()]
    return BoneTree(list(parents), known_parents, bones.heads[indices], bones.tails[indices])
