"""Finding and validating the object or the bone that a pin follows."""

import bpy
from bpy.app.translations import pgettext_rpt as rpt_
from bpy.types import Scene

from ..blender.dependencies import DependencyGraph, NodeType, list_dependency_nodes
from ..blender.drivers import Dependency
from ..blender.errors import ChainError
from ..blender.objects import is_deleted
from ..data.chains import ChainInput, get_chain_inputs
from ..data.properties import Chain
from ..solving.triggers import is_own_driver


def find_parent(name: str, bone_name: str, scene: Scene) -> ChainInput | None:
    """Return the object `name` and its bone `bone_name`, or None if both are empty."""
    if not name:
        if bone_name:
            raise ChainError(rpt_('Pick the armature of "{}" as the Parent').format(bone_name))
        return None
    owner = scene.objects.get(name) or bpy.data.objects.get(name)
    if not owner or is_deleted(owner):
        raise ChainError(rpt_('There is no object "{}". Pick another Parent').format(name))
    return ChainInput(owner, bone_name)


def check_parent(target: ChainInput, parent: ChainInput) -> None:
    """Raise ChainError if the bone of `parent` is missing, or if `target` moves `parent`."""
    owner, bone_name = parent
    if bone_name and not (owner.pose and bone_name in owner.pose.bones):
        message = rpt_('"{}" has no bone "{}". Pick another {} bone')
        raise ChainError(message.format(owner.name, bone_name, rpt_("parent")))
    if _depends_on(parent, target):
        message = rpt_('A cycle: "{}" moves with "{}", so the pin cannot follow it')
        names = bone_name or owner.name, target.bone_name or target.owner.name
        raise ChainError(message.format(*names))


def _depends_on(follower: ChainInput, source: ChainInput) -> bool:
    """Return whether `source` moves `follower`, also through a chain that is baked or not live."""
    graph, inputs = DependencyGraph(is_own_driver), {follower}
    source_nodes = list_dependency_nodes([Dependency(*source)])
    while True:
        upstream = graph.find_upstream(list_dependency_nodes(Dependency(*item) for item in inputs))
        if not upstream.isdisjoint(source_nodes):
            return True
        bones = {node[1:3] for node in upstream if node.type is NodeType.BONE_RESULT}
        chains: list[Chain] = [
            chain
            for rig in {rig for rig, _ in bones}
            for chain in rig.dhik_chains
            if chain.enabled and (rig, chain.root_bone) in bones
        ]
        chain_inputs = {item for chain in chains for item in get_chain_inputs(chain).values()}
        if chain_inputs <= inputs:
            return False
        inputs |= chain_inputs
