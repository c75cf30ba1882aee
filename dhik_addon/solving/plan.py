"""Which chains of a rig can be solved, and what each depends on. Planning writes nothing."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from bpy.app.translations import pgettext_rpt as rpt_
from bpy.types import PoseBone

from ..blender.actions import Channel, get_channel
from ..blender.armature import get_rotation_property
from ..blender.dependencies import (
    DependencyGraph,
    DrivenProperty,
    Node,
    NodeType,
    find_driver_sources,
    list_dependency_nodes,
)
from ..blender.drivers import Dependency, is_evaluated
from ..blender.errors import ChainError
from ..blender.objects import is_deleted
from ..data.chains import get_chain_bones, get_toe_bone
from ..data.clip_weight import ClipWeight
from ..data.properties import Chain, Rig
from .body import find_attachment, get_body_bones, may_pull
from .frame_sources import find_input_source, find_parent_source, get_input_dependency
from .inputs import SETTING_NAMES, EnumSettings
from .limit_reader import BONE_INPUT_NAMES, CONSTRAINT_INPUT_NAMES, find_watched_constraints
from .results import ChainStatus, make_error_status, make_zero_weight_status
from .rig_lookup import RigLookup
from .root_heads import find_head_source, list_head_dependencies
from .tree_reader import get_path_sort_key
from .validation import check_bone_count, check_inputs, check_rig

_SETTING_NAMES = frozenset({*SETTING_NAMES, "pull", *EnumSettings._fields})


class InputPlan(NamedTuple):
    """What a solve needs for some of its inputs.

    Attributes:
        dependencies: What they are read from after an evaluation.
        trigger_dependencies: What they are read from during one. See `root_heads`.
        upstream: All that a solve must wait for.
    """

    dependencies: list[Dependency]
    trigger_dependencies: list[Dependency]
    upstream: set[Node]


class ParentPlan(NamedTuple):
    """What the frame of a bone's parent is read from, and all that precedes that."""

    dependencies: list[Dependency]
    upstream: set[Node]


class ValidatedChain(NamedTuple):
    """A chain that can be solved. It references whole objects only, so it survives evaluation.

    Attributes:
        bone_names: From its root to its tip, and then any toe that its foot roll rotates.
        ancestor_names: Those of its root, from the top down.
        inputs: By field name. The sources of drivers have an empty name.
        attached_inputs: The anchor's name, and the plan for a job that moves it, by field name.
        hips: For a chain that may pull, the name of its hips and the plan for their parent.
        driven_settings: The chain's own properties that have a driver.
        driven_channels: The driven inputs on bones and their constraints, by bone name.
        bypassed: All that Blender evaluates before the inputs that are at a root's head.
    """

    uid: int
    name: str
    is_live: bool
    bone_names: tuple[str, ...]
    sort_key: tuple
    ancestor_names: tuple[str, ...]
    parent: ParentPlan
    inputs: dict[str, InputPlan]
    attached_inputs: dict[str, tuple[str, InputPlan]]
    hips: tuple[str, ParentPlan] | None
    driven_settings: list[Channel]
    driven_channels: dict[str, list[Channel]]
    bypassed: set[Node]

    @property
    def upstream(self) -> set[Node]:
        """All that a solve must wait for, apart from the root's parent."""
        return set[Node]().union(*(plan.upstream for plan in self.inputs.values()))

    def attach_inputs(self, hips_name: str, names: Iterable[str]) -> "ValidatedChain":
        """Return the chain with those of the inputs `names` attached that are under `hips_name`."""
        lineage = self.ancestor_names
        moved = lineage[lineage.index(hips_name) :] if hips_name in lineage else ()
        attached = self.attached_inputs
        plans = {
            name: attached[name][1] for name in names if attached.get(name, [None])[0] in moved
        }
        return self._replace(inputs=self.inputs | plans)


class RigPlan(NamedTuple):
    """The enabled chains of a rig, by uid: the validated ones, and the status of each other one."""

    rig: Rig
    chains: dict[int, ValidatedChain]
    statuses: dict[int, ChainStatus]


def build_plan(
    lookup: RigLookup, graph: DependencyGraph, known_chains: Mapping[int, ValidatedChain]
) -> RigPlan:
    """Validate the enabled chains of an original rig.

    Args:
        graph: It must leave out dhik's own drivers.
        known_chains: Chains that no edit has affected since they were validated.
    """
    plan = RigPlan(lookup.rig, {}, {})
    for uid, chain in lookup.chains_by_uid.items():
        if uid in known_chains:
            plan.chains[uid] = known_chains[uid]
        elif chain.enabled:
            try:
                check_rig(lookup.rig)
                bones = get_chain_bones(chain)
                weight = ClipWeight(chain, bones, lookup.action_users, lookup.get_channels)
                if weight.constant == 0:
                    plan.statuses[uid] = make_zero_weight_status(weight.is_baked)
                else:
                    plan.chains[uid] = validate_chain(chain, bones, lookup, graph)
            except ChainError as error:
                plan.statuses[uid] = make_error_status(error)
    return plan


def list_output_nodes(rig: Rig, bone_names: Iterable[str]) -> set[Node]:
    """Return the nodes that a solve of these bones changes."""
    types = (NodeType.BONE_RESULT, NodeType.BONE_ROTATION)
    return {Node(node_type, rig, name) for name in bone_names for node_type in types}


def validate_chain(
    chain: Chain, bones: list[PoseBone], lookup: RigLookup, graph: DependencyGraph
) -> ValidatedChain:
    """Raise ChainError if `chain`, with these `bones`, cannot be solved on any frame."""
    rig, bone_names = lookup.rig, tuple(bone.name for bone in bones)
    check_bone_count(len(bones), chain.use_tail or chain.solver == "AIM")
    is_pulling = bool(chain.hips_bone) and may_pull(chain, lookup)
    body_bones = get_body_bones(bones[0], chain.hips_bone) if is_pulling else []
    bones_in_order = [*body_bones, *bones]
    driven_inputs = _find_driven_inputs(chain, bones_in_order, lookup, graph)
    if is_pulling and chain.use_hips_location:
        _check_free_location(bones_in_order[0], driven_inputs)
    inputs = check_inputs(chain, lookup.animated_names)
    outputs = list_output_nodes(rig, bone_names) | {Node(NodeType.BONE_INPUT, rig, bone_names[0])}

    def find_upstream(nodes: Iterable[Node], subject: str) -> set[Node]:
        upstream = graph.find_upstream(nodes)
        if looped := {node.bone_name for node in upstream & outputs}:
            message = rpt_(
                '{} is moved by "{}" of the chain itself. Clear that parent, constraint or driver'
            )
            raise ChainError(message.format(subject, min(looped, key=bone_names.index)))
        return upstream

    plans, attached_plans, bypassed = {}, {}, set[Node]()
    for name, chain_input in inputs.items():
        owner, bone_name = chain_input
        if is_deleted(owner):
            message = rpt_('The {} "{}" was deleted. Pick another, or clear it')
            raise ChainError(message.format(rpt_(name), owner.name))
        added = find_input_source(chain, name, chain_input, lookup).list_dependencies(rig)
        if name == "curve":  # A path through `data` depends on the evaluated geometry.
            added.append(Dependency(owner, data_path="data.resolution_u"))
        dependencies = added
        if head_source := find_head_source(chain, name, chain_input, lookup):
            bypassed |= graph.find_upstream(list_dependency_nodes(added))
            added = list_head_dependencies(head_source, owner, rig)
        subject = rpt_('The {} "{}"').format(rpt_(name), bone_name or owner.name)
        upstream = find_upstream(list_dependency_nodes(added), subject)
        plans[name] = InputPlan(dependencies, added, upstream)
        if name in ("target", "pole") and (attachment := find_attachment(chain_input, bones[0])):
            added = [attachment.dependency]
            plan = InputPlan(added, added, graph.find_upstream(list_dependency_nodes(added)))
            attached_plans[name] = attachment.anchor_name, plan

    driven_settings = [
        driven.curve
        for driven in graph.get_drivers(rig).get(Node(NodeType.PROPERTY, rig), ())
        if driven.name in _SETTING_NAMES and driven.struct == chain and is_evaluated(driven.curve)
    ]
    nodes = [node for curve in driven_settings for node in find_driver_sources(curve)]
    for name, driven_properties in driven_inputs.items():
        if name in (bone_names[0], bones_in_order[0].name):
            # The trigger reads copies of these drivers, and of no others.
            nodes += (
                node for driven in driven_properties for node in find_driver_sources(driven.curve)
            )
        else:
            nodes.append(Node(NodeType.BONE_INPUT, rig, name))
    roll_bone = rig.pose.bones.get(chain.roll_bone)
    added = [get_input_dependency(roll_bone)] if roll_bone else []
    nodes += list_dependency_nodes(added)
    plans[""] = InputPlan(added, added, find_upstream(nodes, rpt_("A driver's input")))

    def plan_parent(bone: PoseBone) -> ParentPlan:
        dependencies = find_parent_source(bone, lookup).list_dependencies(rig)
        subject = rpt_("The rig, or the root's parent,")
        return ParentPlan(dependencies, find_upstream(list_dependency_nodes(dependencies), subject))

    toe = get_toe_bone(chain, bones)
    return ValidatedChain(
        chain.uid,
        chain.name,
        chain.use_live,
        (*bone_names, toe.name) if toe else bone_names,
        get_path_sort_key(bones),
        tuple(bone.name for bone in reversed(bones[0].parent_recursive)),
        plan_parent(bones[0]),
        plans,
        attached_plans,
        (chain.hips_bone, plan_parent(bones_in_order[0])) if is_pulling else None,
        list(map(get_channel, driven_settings)),
        {
            name: [get_channel(driven.curve) for driven in found]
            for name, found in driven_inputs.items()
        },
        bypassed,
    )


def _check_free_location(hips: PoseBone, driven_inputs: dict[str, list[DrivenProperty]]) -> None:
    if any(driven.name == "location" for driven in driven_inputs.get(hips.name, ())):
        message = rpt_('A driver overrides the location of "{}". Remove it, or turn off Move Hips')
        raise ChainError(message.format(hips.name))


def _find_driven_inputs(
    chain: Chain, bones: list[PoseBone], lookup: RigLookup, graph: DependencyGraph
) -> dict[str, list[DrivenProperty]]:
    """Return the drivers on what the solve reads from bones and constraints, by bone name."""
    if not (drivers := graph.get_drivers(lookup.rig)):
        return {}
    watched = [found for _, found, _ in find_watched_constraints(lookup, chain, bones)]
    constraints, chain_bones = [found.constraint for found in watched], set(bones)
    driven_inputs: dict[str, list[DrivenProperty]] = {}
    for bone in dict.fromkeys([*bones, *(found.owner for found in watched)]):
        for driven in drivers.get(Node(NodeType.BONE_INPUT, lookup.rig, bone.name), ()):
            if not is_evaluated(driven.curve):
                continue
            is_on_bone = driven.struct == bone and bone in chain_bones
            if is_on_bone and driven.name == get_rotation_property(bone.rotation_mode)[0]:
                message = rpt_('A driver overrides the rotation of "{}". Remove it')
                raise ChainError(message.format(bone.name))
            if (is_on_bone and driven.name in BONE_INPUT_NAMES) or (
                driven.struct in constraints and driven.name in CONSTRAINT_INPUT_NAMES
            ):
                driven_inputs.setdefault(bone.name, []).append(driven)
    return driven_inputs
