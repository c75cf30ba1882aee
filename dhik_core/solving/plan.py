"""What a topology and the ends of its goals determine: paths, their order, and workspaces."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import accumulate, pairwise
from typing import Any

import numpy as np

from ..kernels import entry_points
from ..model.goal import Body, GoalTable
from ..model.skeleton import Topology
from ..validation import MAX_BONES
from ..vectors import Array
from .outcome import Outcome, count_outcome_columns, create_outcome
from .parallel import WorkspacePool
from .stages import GoalKind, plan_body, trim_aim_paths

GoalEnds = tuple[tuple[str | None, str, tuple[str, ...], GoalKind], ...]

_CACHED_PLAN_COUNT = 32
_JOINT_COST = 2
"""The `entry_cost` of `WorkspacePool.run_batch` for one joint."""
_REFINED_JOINT_COST = 20
"""The same if the optimizer runs."""


class SolvePlan:
    """The state that all solves with the same topology and goal ends share.

    Args:
        ends: The `root`, the `end`, the `twist_joints` and the kind of each goal.

    Attributes:
        hips: The index of the joint that translates, or None.

    Raises:
        ValueError: Those do not define a path of at most `MAX_BONES` joints.
    """

    def __init__(self, topology: Topology, ends: GoalEnds, body: Body | None) -> None:
        self.topology, self.ends, self._body = topology, ends, body or Body()
        paths = [topology.find_path(root, end) for root, end, _, _ in ends]
        self._twist_flags = [
            _flag_twist_joints([topology.names[joint] for joint in path], twist_joints)
            for path, (_, _, twist_joints, _) in zip(paths, ends, strict=True)
        ]
        kinds: list[GoalKind] = [kind for *_, kind in ends]
        self.paths = trim_aim_paths(paths, kinds)
        self._body_plan = plan_body(topology, self.paths, kinds, self._body.hips)
        self.has_body = bool(self._body_plan.joints)
        self.hips = self._body_plan.joints[0] if self.has_body and self._body.translates else None
        link_counts = list(map(len, self.paths))
        if (link_count := max(link_counts, default=0)) > MAX_BONES:
            raise ValueError(
                f"the path from root to end must have at most {MAX_BONES} joints, got {link_count}"
            )
        # Sorting puts parents first, and makes the result independent of the order of the goals.
        self._order = sorted(range(len(ends)), key=self.paths.__getitem__)
        self._outcome_columns = list(accumulate(map(count_outcome_columns, link_counts), initial=0))
        self._link_count = sum(link_counts)
        self.pool = WorkspacePool(self._create_workspace)

    def __reduce__(self) -> tuple:
        """Leave the workspaces out of a pickle or a deep copy, since they hold C arrays."""
        return SolvePlan, (self.topology, self.ends, self._body)

    def bind_goals(self, goals: Sequence[GoalTable]) -> list[Any]:
        """Return the kernels' `GoalArrays`, in their order."""
        return [
            entry_points.GoalArrays(*goals[index], self._outcome_columns[index])
            for index in self._order
        ]

    def allocate_outcomes(self, batch_size: int) -> Array:
        return np.empty((batch_size, self._outcome_columns[-1]))

    def create_outcomes(
        self, table: Array, goals: Sequence[GoalTable], is_batched: bool
    ) -> list[Outcome]:
        spans = zip(pairwise(self._outcome_columns), goals, strict=True)
        return [
            create_outcome(table[:, start:stop], goal, is_batched) for (start, stop), goal in spans
        ]

    def estimate_cost(self, has_limits: bool) -> int:
        is_refined = has_limits or len(self.paths) > 1
        return self._link_count * (_REFINED_JOINT_COST if is_refined else _JOINT_COST)

    def _create_workspace(self) -> "entry_points.PoseWorkspace":
        paths = []
        for index in self._order:
            ancestors = self.topology.find_path(None, self.ends[index][1])
            link_count, is_aim = len(self.paths[index]), self.ends[index][3] == "aim"
            flags, stage = self._twist_flags[index][-link_count:], self._body_plan.stages[index]
            paths.append((ancestors, len(ancestors) - link_count, flags, is_aim, stage))
        joints, names = self._body_plan.joints, self.topology.names
        hips_depth = len(self.topology.find_path(None, names[joints[0]])) - 1 if joints else 0
        up = np.zeros(3) if self._body.up is None else np.array(self._body.up)
        body = entry_points.BodyState(joints, hips_depth, up.tolist(), self._body.translates)
        return entry_points.PoseWorkspace(self.topology.create_model(), paths, body)


def _flag_twist_joints(path_names: list[str], twist_joints: tuple[str, ...]) -> list[bool]:
    for name in twist_joints:
        if name not in path_names[1:-1]:
            raise ValueError(
                f"twist_joints must be between the root {path_names[0]!r} and the end "
                f"{path_names[-1]!r}, got {name!r}"
            )
    return [name in twist_joints for name in path_names]


get_plan = lru_cache(_CACHED_PLAN_COUNT)(SolvePlan)
