"""Grouping chains into jobs, and ordering jobs by their dependencies."""

from collections.abc import Collection, Iterable
from graphlib import CycleError, TopologicalSorter

from bpy.app.translations import pgettext_rpt as rpt_

from ..blender.actions import Channel
from ..blender.dependencies import Node, NodeType
from ..blender.drivers import Dependency
from ..data.properties import TRIGGER, Rig
from .frame_sources import get_input_dependency
from .grouping import ChainGroup, find_groups
from .job_reader import JobBones
from .plan import ValidatedChain, list_output_nodes


class Job:
    """Chains of one rig that are solved together.

    Args:
        read_bone_names: The rig's bones whose rotation channels a driver reads.

    Attributes:
        hips_name: The bone that its chains pull, or an empty string.
        output_keys: The `Output.key` of each row of the solved channels.
        late_bone_names: The bones whose properties Blender must evaluate after the solve: the root,
            and those in `read_bone_names`. The solve cannot wait for their drivers.
        copied_channels: The driven inputs on those bones, and the chains' driven settings, which
            share one node with those of all other chains.
        outputs: The nodes that wait for the solve.
        upstream: The nodes that the solve waits for.
        reads_other_rig: Whether a bone of another rig is among those.
    """

    def __init__(self, rig: Rig, group: ChainGroup, read_bone_names: Collection[str]) -> None:
        chains, self.hips_name = group
        self.rig, self.chains, self.uids = rig, chains, [chain.uid for chain in chains]
        job_bones = JobBones(rig, self.uids, self.hips_name)
        self.bone_names = [bone.name for bone in job_bones.bones]
        self.output_keys = [output.key for output in job_bones.list_outputs()]
        root_name, *other_names = self.bone_names
        self.trigger_path = rig.pose.bones[root_name].path_from_id(TRIGGER)
        self.late_bone_names = [
            root_name,
            *(name for name in other_names if name in read_bone_names),
        ]
        self.copied_channels: list[Channel] = sorted(
            {
                channel
                for chain in chains
                for name in self.late_bone_names
                for channel in chain.driven_channels.get(name, ())
            }.union(*(chain.driven_settings for chain in chains))
        )
        parents = {chain.bone_names[0]: chain.parent for chain in chains}
        self._parent = (parents | dict(chain.hips for chain in chains if chain.hips))[root_name]
        late_nodes = [Node(NodeType.BONE_INPUT, rig, name) for name in self.late_bone_names]
        self.outputs = list_output_nodes(rig, self.bone_names).union(late_nodes)
        # A chain waits for the drivers on its other bones. For late bones, copies replace them.
        self.upstream = self._parent.upstream.union(*(chain.upstream for chain in chains))
        self.upstream.difference_update(late_nodes[1:])
        self.reads_other_rig = any(node.bone_name and node.owner != rig for node in self.upstream)

    def list_owners(self) -> dict[str, list[int]]:
        """Return the uids of the chains that may change each output, by its key."""
        body_uids = [chain.uid for chain in self.chains if chain.hips and self.hips_name]
        return {
            key: [chain.uid for chain in self.chains if key in chain.bone_names] or body_uids
            for key in self.output_keys
        }

    def list_button_keys(self) -> list[str]:
        """Return the keys of the outputs that the Solve button writes to the original rig."""
        uids = {chain.uid for chain in self.chains if not chain.is_live}
        return [key for key, owners in self.list_owners().items() if uids.intersection(owners)]

    def list_dependencies(self, is_trigger: bool = False) -> list[Dependency]:
        """Return what Blender must evaluate before the job is read.

        Args:
            is_trigger: Leave out the drivers of `copied_channels`, and the bypassed bones.
        """
        bones, dependencies = self.rig.pose.bones, list(self._parent.dependencies)
        skipped_bone_names = self.late_bone_names if is_trigger else ()
        for chain in self.chains:
            for plan in chain.inputs.values():
                dependencies += plan.trigger_dependencies if is_trigger else plan.dependencies
            for path, _ in () if is_trigger else chain.driven_settings:
                dependencies.append(Dependency(self.rig, data_path=path))
            driven_names = [
                name for name in chain.driven_channels if name not in skipped_bone_names
            ]
            dependencies += (get_input_dependency(bones[name]) for name in driven_names)
        return list(dict.fromkeys(dependencies))


def group_chains(
    rig: Rig,
    chains: Iterable[ValidatedChain],
    read_bone_names: Collection[str] = (),
    known_jobs: Iterable[Job] = (),
) -> list[Job]:
    """Return a job for each group of `chains`, reusing those in `known_jobs`."""
    jobs = {tuple(job.uids): job for job in known_jobs}
    return [
        jobs.get(tuple(chain.uid for chain in group.chains)) or Job(rig, group, read_bone_names)
        for group in find_groups(rig, chains)
    ]


def order_jobs(jobs: Collection[Job]) -> tuple[list[list[Job]], dict[Job, str]]:
    """Sort `jobs` topologically.

    Returns:
        Levels of jobs that depend only on earlier levels, and an error for each job in a cycle.
    """
    producers: dict[Node, list[Job]] = {}
    for job in jobs:
        for node in job.outputs:
            producers.setdefault(node, []).append(job)
    predecessors = {
        job: {producer for node in job.upstream for producer in producers.get(node, ())}
        for job in jobs
    }
    errors: dict[Job, str] = {}
    while True:
        remaining = {
            job: sources.difference(errors)
            for job, sources in predecessors.items()
            if job not in errors
        }
        sorter = TopologicalSorter(remaining)
        try:
            sorter.prepare()
            break
        except CycleError as error:
            # Which of several overlapping cycles the sorter finds is arbitrary, so all count.
            component = _find_strong_component(error.args[1][0], remaining)
            errors |= dict.fromkeys(component, _describe_cycle(component))
    levels: list[list[Job]] = []
    while sorter.is_active():
        levels.append(list(sorter.get_ready()))
        sorter.done(*levels[-1])
    return levels, errors


def _find_strong_component(job: Job, predecessors: dict[Job, set[Job]]) -> set[Job]:
    """Return the jobs that both precede and follow `job`."""
    successors: dict[Job, set[Job]] = {other: set() for other in predecessors}
    for other, sources in predecessors.items():
        for source in sources:
            successors[source].add(other)

    def find_reachable(edges: dict[Job, set[Job]]) -> set[Job]:
        reached, frontier = set[Job](), {job}
        while frontier:
            reached |= frontier
            frontier = {neighbor for other in frontier for neighbor in edges[other]} - reached
        return reached

    return find_reachable(predecessors) & find_reachable(successors)


def _describe_cycle(cycle: Iterable[Job]) -> str:
    names = sorted(f'"{chain.name}"' for job in cycle for chain in job.chains)
    message = rpt_(
        "A cycle: the chains {} move one another's targets or poles. "
        "Clear a parent or constraint on one of those"
    )
    return message.format(rpt_(" and ").join(names))
