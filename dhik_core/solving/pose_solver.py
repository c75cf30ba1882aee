"""Inverse kinematics on a skeleton: `PoseSolver`, and `solve_pose` for a single call."""

from collections.abc import Sequence
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from ..kernels import entry_points
from ..model.goal import Body, Goal, GoalTable, pack_goal, replace_target
from ..model.limits import Limits
from ..model.rotation_modes import RotationModes
from ..model.skeleton import Skeleton
from ..model.solvers import Aim
from ..validation import (
    MAX_COORDINATE,
    BatchSizes,
    describe_value,
    require_array,
    require_finite,
    require_range,
    require_unit,
)
from ..vectors import Array
from .outcome import Pose
from .plan import GoalEnds, SolvePlan, get_plan
from .scene_solver import SceneGoal, SceneSkeleton, SceneSolver
from .stages import GoalKind


class PoseSolver:
    """A skeleton, goals and limits, validated once, for repeated solves from any thread.

    Args:
        goals: Those that share joints are solved together, and the others parents first.
        limits: Those of the skeleton's n joints. They bind only the joints that a goal rotates.
        tolerance: A tip within this fraction of its chain's length is on its target.
        body: What the goals with a `pull` move. By default, all joints above their roots.

    Raises:
        ValueError: An argument is invalid. The message names it.
    """

    def __init__(
        self,
        skeleton: Skeleton,
        goals: Sequence[Goal],
        limits: Limits | None = None,
        tolerance: float = 1e-9,
        body: Body | None = None,
    ) -> None:
        if body is not None and not isinstance(body, Body):
            raise ValueError(f"body must be a Body or None, got {describe_value(body)}")
        if not isinstance(skeleton, Skeleton):
            raise ValueError(f"skeleton must be a Skeleton, got {describe_value(skeleton)}")
        is_plain = type(tolerance) is float and 0 <= tolerance <= 1
        if not is_plain and require_range("tolerance", tolerance, 0, 1).ndim:
            raise ValueError(f"tolerance must be one number, got {describe_value(tolerance)}")
        self._skeleton, self._limits, self._tolerance = skeleton, limits, float(tolerance)
        self._limit_table = self._get_limit_table(limits)
        self._plan, self._body = get_plan(skeleton.topology, _list_ends(goals), body), body
        self._goal_sizes = BatchSizes()
        self._goals = [pack_goal(goal, self._goal_sizes) for goal in goals]

    def solve(
        self,
        rotations: ArrayLike,
        *,
        targets: Sequence[ArrayLike] | None = None,
        goals: Sequence[Goal] | None = None,
        skeleton: Skeleton | None = None,
        limits: Limits | None = None,
    ) -> Pose:
        """Rotate the joints from a start pose to meet the goals.

        Any array or number may have a leading batch axis, and they broadcast. The keyword arguments
        apply to this call only.

        Args:
            rotations: The start pose, as local quaternions `(n, 4)`.
            targets: A position `(3,)` for each goal, which replaces its `target`.
            goals: Replacements for the goals, with the same `root`, `end` and `twist_joints`.
            skeleton: A replacement with the same joints, such as one from `Skeleton.replace`.
            limits: A replacement for the limits.

        Returns:
            The pose. If no argument has a batch axis, it has none either, and each outcome holds
            plain numbers and enum members.

        Raises:
            ValueError: An argument is invalid. The message names it.
        """
        skeleton = self._skeleton if skeleton is None else self._require_same_joints(skeleton)
        limit_table = self._limit_table if limits is None else self._get_limit_table(limits)
        plan = self._plan if goals is None else self._get_plan(goals)
        tables, sizes = self._pack_goals(goals, targets)
        if (limits := self._limits if limits is None else limits) is not None:
            sizes.merge(limits.batch_sizes)
        start = require_array("rotations", rotations, (len(skeleton), 4), copy=False)
        start = sizes.add_batch_axis("rotations", start, 2)
        skeleton_arrays = entry_points.SkeletonArrays(*skeleton.batched_arrays)
        sizes.merge(skeleton.batch_sizes)
        batch_size, is_batched = sizes.compute_size(), bool(sizes)

        outcomes = plan.allocate_outcomes(batch_size)
        batch = entry_points.ArrayPoseBatch(
            skeleton_arrays, plan.bind_goals(tables), limit_table, self._tolerance, outcomes
        )
        solved = np.empty((batch_size, len(skeleton), 4))
        batch.set_rotations(start, solved)
        if plan.has_body:
            batch.set_translations(translations := np.empty((batch_size, 3)))
        else:
            translations = None
        entry_cost = plan.estimate_cost(limit_table is not None)
        if not all(plan.pool.run_batch(batch.solve_range, batch_size, entry_cost)):
            # The kernel checks the rotations faster than numpy, but cannot describe the error.
            require_finite("rotations", start, max_magnitude=MAX_COORDINATE)
            require_unit("rotations", start, 4)
        if translations is not None and plan.hips is not None:
            offsets = np.array(np.broadcast_to(skeleton.offsets, (batch_size, len(skeleton), 3)))
            offsets[:, plan.hips] += translations
            skeleton = skeleton.replace(offsets=offsets if is_batched else offsets[0])
        return Pose(
            solved if is_batched else solved[0],
            skeleton,
            partial(plan.create_outcomes, outcomes, tables, is_batched),
        )

    def bind_scene(
        self,
        modes: RotationModes,
        skeleton: SceneSkeleton,
        goals: Sequence[SceneGoal],
        limits: Limits | None,
        batch_size: int,
        *,
        with_outcomes: bool,
    ) -> SceneSolver:
        """Return a solver for this one's joints and goal ends that reads a scene's own arrays.

        Args:
            with_outcomes: Whether each solve also computes `SceneSolver.outcomes`.
        """
        limit_table = self._get_limit_table(limits)
        return SceneSolver(
            self._plan,
            modes,
            skeleton,
            goals,
            limit_table,
            self._tolerance,
            batch_size,
            with_outcomes,
        )

    def _get_limit_table(self, limits: Limits | None) -> Array | None:
        if not isinstance(limits, Limits | None):
            raise ValueError(f"limits must be Limits or None, got {describe_value(limits)}")
        return None if limits is None else limits.get_table(len(self._skeleton))

    def _require_same_joints(self, skeleton: Skeleton) -> Skeleton:
        if not isinstance(skeleton, Skeleton) or skeleton.topology != self._skeleton.topology:
            received = describe_value(getattr(skeleton, "names", skeleton))
            raise ValueError(
                f"skeleton must have the joints {describe_value(self._skeleton.names)} with the "
                f"same parents and inheritance, got {received}"
            )
        return skeleton

    def _get_plan(self, goals: Sequence[Goal]) -> SolvePlan:
        """Return the plan for replacement `goals`, whose kinds may differ."""
        ends = _list_ends(goals)
        expected, received = (tuple(row[:3] for row in rows) for rows in (self._plan.ends, ends))
        if received != expected:
            raise ValueError(
                f"goals must have the roots, ends and twist joints {expected}, got {received}"
            )
        return get_plan(self._plan.topology, ends, self._body)

    def _pack_goals(
        self, goals: Sequence[Goal] | None, targets: Sequence[ArrayLike] | None
    ) -> tuple[list[GoalTable], BatchSizes]:
        """Return the tables of the goals of one call, and the sizes of their batch axes."""
        if goals is None:
            tables, sizes = self._goals, BatchSizes(self._goal_sizes)
        else:
            sizes = BatchSizes()
            tables = [pack_goal(goal, sizes) for goal in goals]
        if targets is None:
            return tables, sizes
        if len(targets) != len(tables):
            raise ValueError(f"targets must have {len(tables)} entries, got {len(targets)}")
        pairs = zip(tables, targets, strict=True)
        return [replace_target(table, target, sizes) for table, target in pairs], sizes


def _list_ends(goals: Sequence[Goal]) -> GoalEnds:
    if isinstance(goals, (list, Sequence)):
        ends: GoalEnds = tuple(
            (goal.root, goal.end, tuple(goal.twist_joints), _get_kind(goal))
            for goal in goals
            if isinstance(goal, Goal)
        )
        if len(ends) == len(goals):
            return ends
    raise ValueError(f"goals must be a list of Goal, got {describe_value(goals)}")


def _get_kind(goal: Goal) -> GoalKind:
    if type(goal.solver) is Aim:
        return "aim"
    is_pulling = goal.pull is not Goal.pull and require_range("pull", goal.pull, 0, 1).any()
    return "pull" if is_pulling else "position"


def solve_pose(
    skeleton: Skeleton,
    rotations: ArrayLike,
    goals: Sequence[Goal],
    limits: Limits | None = None,
    tolerance: float = 1e-9,
    body: Body | None = None,
) -> Pose:
    """Rotate the joints to meet the goals. For repeated solves, a `PoseSolver` is faster.

    Args:
        rotations: The start pose, as local quaternions `(n, 4)` or a batch `(B, n, 4)`.
        goals: Those that share joints are solved together, and the others parents first.
        limits: Those of the skeleton's n joints.
        tolerance: A tip within this fraction of its chain's length is on its target.
        body: What the goals with a `pull` move. By default, all joints above their roots.

    Returns:
        The solved local rotations, and an outcome for each goal.

    Raises:
        ValueError: An argument is invalid. The message names it.
    """
    return PoseSolver(skeleton, goals, limits, tolerance, body).solve(rotations)
