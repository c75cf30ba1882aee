"""Which joints each goal rotates, and whether it is solved before or after the body."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from ..kernels import tags
from ..model.skeleton import Topology

GoalKind = Literal["position", "pull", "aim"]


class BodyPlan(NamedTuple):
    """The body's joints, parents first, and a `STAGE_` tag for each goal."""

    joints: list[int]
    stages: list[int]


def trim_aim_paths(paths: Sequence[list[int]], kinds: Sequence[GoalKind]) -> list[list[int]]:
    """Return `paths`, with each aim below the joints of the positions and of the aims above it."""
    trimmed = list(paths)
    taken = {
        joint for path, kind in zip(paths, kinds, strict=True) if kind != "aim" for joint in path
    }
    for index in sorted(range(len(paths)), key=paths.__getitem__):
        if kinds[index] == "aim":
            path = paths[index]
            counts = (count for count, joint in enumerate(path, 1) if joint in taken)
            trimmed[index] = path[min(max(counts, default=0), len(path) - 1) :]
            taken.update(trimmed[index])
    return trimmed


def plan_body(
    topology: Topology, paths: Sequence[list[int]], kinds: Sequence[GoalKind], hips: str | None
) -> BodyPlan:
    """Return the stages of the goals. With no goal that pulls, the body has no joints.

    Raises:
        ValueError: A goal that pulls is not under `hips`.
    """
    stages = [tags.STAGE_LAST] * len(paths)
    if not (pulling := [index for index, kind in enumerate(kinds) if kind == "pull"]):
        return BodyPlan([], stages)
    lineages = [topology.find_path(None, topology.names[path[0]]) for path in paths]
    hips_joint = lineages[pulling[0]][0] if hips is None else topology.find_joint(hips)
    for index in pulling:
        if hips_joint not in lineages[index]:
            raise ValueError(
                f"a goal that pulls must be under the hips {topology.names[hips_joint]!r}, "
                f"got the root {topology.names[paths[index][0]]!r}"
            )
    ancestors = {joint for index in pulling for joint in lineages[index][:-1]}
    pulling_joints = {joint for index in pulling for joint in paths[index]}
    joints, late_joints = {hips_joint}, set[int]()
    for index in sorted(range(len(paths)), key=paths.__getitem__):
        path, lineage = paths[index], lineages[index]
        if not late_joints.isdisjoint(lineage[:-1]):
            pass  # Its root moves after the body has, so it cannot constrain the body.
        elif ancestors.intersection(path) and pulling_joints.isdisjoint(path):
            stages[index] = tags.STAGE_TRUNK
            continue
        elif hips_joint in lineage and kinds[index] != "aim":
            stages[index] = tags.STAGE_LIMB
            joints.update(lineage[lineage.index(hips_joint) : -1])
        late_joints.update(path)
    return BodyPlan(sorted(joints), stages)
