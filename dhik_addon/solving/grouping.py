"""Which chains are solved together: those that share bones, and those that a pull involves."""

from collections.abc import Iterable
from typing import NamedTuple

from ..blender.constraints import is_local_rotation_limit
from ..blender.dependencies import Node, NodeType
from ..blender.drivers import get_drivers
from ..data.properties import TRIGGER, Rig
from .plan import ValidatedChain


class ChainGroup(NamedTuple):
    """`chains`, sorted by the depth of their roots. If some of them pull, `hips_name` is set."""

    chains: list[ValidatedChain]
    hips_name: str = ""

    def list_bone_names(self) -> set[str]:
        return {name for chain in self.chains for name in chain.bone_names}


def find_groups(rig: Rig, chains: Iterable[ValidatedChain]) -> list[ChainGroup]:
    groups: list[ChainGroup] = []
    bone_groups: dict[str, ChainGroup] = {}
    chains = sorted(chains, key=lambda chain: chain.sort_key[0])
    # Two paths in a tree overlap only if one contains the other's root.
    for chain in chains:
        if (group := bone_groups.get(chain.bone_names[0])) is None:
            groups.append(group := ChainGroup([]))
        group.chains.append(chain)
        bone_groups |= dict.fromkeys(chain.bone_names, group)
    hips_names = {chain.hips[0] for chain in chains if chain.hips}
    for name in sorted(hips_names, key=lambda name: len(rig.pose.bones[name].parent_recursive)):
        groups = _merge_body(rig, groups, name)
    return groups


def _merge_body(rig: Rig, groups: list[ChainGroup], hips_name: str) -> list[ChainGroup]:
    """Replace the groups that pull on `hips_name`, are held, or are on the trunk, by one.

    A group whose inputs move with the body stays apart. It is solved later, and does not pull.
    """
    hips_node = Node(NodeType.BONE_RESULT, rig, hips_name)

    def attach_group(group: ChainGroup, *names: str) -> list[ValidatedChain] | None:
        chains = [chain.attach_inputs(hips_name, names) for chain in group.chains]
        return None if any(hips_node in chain.upstream for chain in chains) else chains

    def is_under_hips(group: ChainGroup) -> bool:
        return any(hips_name in chain.ancestor_names + chain.bone_names for chain in group.chains)

    candidates = [group for group in groups if not group.hips_name and is_under_hips(group)]
    pulling = [
        group
        for group in candidates
        if any(chain.hips for chain in group.chains) and attach_group(group, "pole")
    ]
    trunk_names = {name for group in pulling for name in group.chains[0].ancestor_names}
    members, merged, limb_names = list[ValidatedChain](), list[ChainGroup](), set[str]()
    for group in candidates:
        bone_names, ancestor_names = group.list_bone_names(), group.chains[0].ancestor_names
        if not limb_names.isdisjoint(ancestor_names):
            chains = None
        elif group not in pulling and not trunk_names.isdisjoint(bone_names):
            if not (chains := attach_group(group, "target", "pole")):
                return groups
            bone_names = set[str]()
        elif group in pulling or _can_hold(rig, group, trunk_names):
            chains = attach_group(group, "pole")
        else:
            chains = None
        limb_names |= bone_names
        if chains:
            members += chains
            merged.append(group)
    if not any(chain.hips and chain.hips[0] == hips_name for chain in members):
        return groups
    return [ChainGroup(members, hips_name), *(group for group in groups if group not in merged)]


def _can_hold(rig: Rig, group: ChainGroup, trunk_names: set[str]) -> bool:
    """Return whether `group` has a position to keep, and the body may take over its ancestors."""
    uids = {chain.uid for chain in group.chains}
    if all(chain.solver == "AIM" for chain in rig.dhik_chains if chain.uid in uids):
        return False
    names = set(group.chains[0].ancestor_names) - trunk_names
    bones = [rig.pose.bones[name] for name in names]
    paths = tuple(f"{bone.path_from_id()}." for bone in bones)
    is_driven = any(
        curve.data_path.startswith(paths) and not curve.data_path.endswith(TRIGGER)
        for curve in get_drivers(rig)
    )
    constraints = (constraint for bone in bones for constraint in bone.constraints)
    return not is_driven and all(map(is_local_rotation_limit, constraints))
