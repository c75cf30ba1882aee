"""Targets and poles at the head of a chain's root bone, which no solve of that chain moves.

Blender evaluates that bone after its chain, so a job that waited for it would be in a cycle with a
chain that aims back, as in a piston. A live job computes the head from the bone's parent instead.
"""

from typing import Any

from bpy.types import Object

from ..blender.constraints import can_move_head
from ..blender.drivers import Dependency, get_drivers
from ..blender.transforms import find_followed_head
from ..data.chains import ChainInput
from ..data.properties import Chain, Rig
from .frame_sources import (
    FrameSource,
    get_animation_dependency,
    get_armature_dependency,
    is_position_input,
)
from .rig_lookup import RigLookup


def find_head_source(
    chain: Chain, name: str, chain_input: ChainInput, lookup: RigLookup
) -> FrameSource | None:
    """Return the source of the root's head at which the input `name` is, or None."""
    if not is_position_input(chain, name):
        return None
    owner, bone_name = chain_input
    bone: Any = owner.pose.bones[bone_name] if bone_name else find_followed_head(owner)
    if not (bone and _is_root(bone.id_data, bone.name)) or _has_driven_location(bone):
        return None
    if any(can_move_head(found, bone) for found in lookup.get_constraints(bone)):
        return None
    return FrameSource(bone.id_data, bone.parent.name if bone.parent else "", (bone.name,))


def list_head_dependencies(source: FrameSource, owner: Object, rig: Rig) -> list[Dependency]:
    """Return what a job of `rig` must wait for to read `source`, the head source of `owner`."""
    dependencies = source._replace(computed_names=()).list_dependencies(rig)
    if source.owner != rig and not source.anchor_name:
        dependencies += (
            get_animation_dependency(source.owner),
            get_armature_dependency(source.owner),
        )
    if owner != source.owner:  # This keeps a hidden object in the dependency graph.
        dependencies.append(get_animation_dependency(owner))
    return dependencies


def list_head_candidates(rig: Rig) -> list[Object]:
    """Return the inputs of `rig` that an edit of a value can move to a root's head, or off it."""
    return [
        owner
        for chain in rig.dhik_chains
        for owner in (chain.target, chain.pole)
        if owner
        and (
            (owner.parent and _is_root(owner.parent, owner.parent_bone))
            or any(constraint.type == "COPY_LOCATION" for constraint in owner.constraints)
        )
    ]


def _is_root(rig: Rig, bone_name: str) -> bool:
    """Return whether a chain of `rig`, in any state, starts at the bone `bone_name`."""
    return any(chain.root_bone == bone_name for chain in rig.dhik_chains)


def _has_driven_location(bone: Any) -> bool:
    path = bone.path_from_id("location")
    return any(curve.data_path == path for curve in get_drivers(bone.id_data))
