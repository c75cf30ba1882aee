"""The result of a solve on a skeleton."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from ..kernels import columns
from ..model.goal import GoalTable
from ..model.skeleton import Skeleton
from ..status import GaveWay, Status
from ..vectors import Array, Indices
from .result import PositionProblem, Result


@dataclass(frozen=True)
class Outcome:
    """The result for one goal, before influence blends the pose. Arrays have the batch axis first.

    Attributes:
        points: `(B, n + 1, 3)`, the chain's joints and its tip.
        error: `(B,)`, the distance from the tip to the target.
        status: `(B,)` values of `Status`.
        limited_joint: `(B,)`, the index of the joint whose limit most obstructs the tip, or -1.
        gave_way: `(B,)` sums of `GaveWay` flags.
        length: `(B,)`, that of the chain.
    """

    points: Array
    error: Array
    status: Indices
    limited_joint: Indices
    gave_way: Indices
    length: Array
    _problem: PositionProblem = field(repr=False, compare=False)

    @cached_property
    def placement(self) -> Result:
        """The position solver's own result, relative to the root, before limits and the floor.

        It always has a batch axis. With `Goal.orientation`, it ends at the end joint.
        """
        return Result(self._problem, len(self._problem.start_points), is_batched=True)


def count_outcome_columns(link_count: int) -> int:
    return columns.POINTS_COLUMN + (link_count + 1) * columns.POINT_COLUMN_COUNT


def create_outcome(table: Array, goal: GoalTable, is_batched: bool) -> Outcome:
    """Return the outcome of `goal`, from the columns `(B, m)` that the kernels have written."""
    points = table[:, columns.POINTS_COLUMN :].reshape(len(table), -1, columns.POINT_COLUMN_COUNT)
    settings = table[:, columns.PROBLEM_COLUMN : columns.POINTS_COLUMN]
    targets, poles, sides = (
        settings[:, column : column + 3]
        for column in (columns.TARGET_COLUMN, columns.POLE_COLUMN, columns.SIDE_COLUMN)
    )
    has_poles = bool(goal.table[0, columns.HAS_POLE_COLUMN])
    problem = PositionProblem(
        points[..., 3:], targets, has_poles, poles, sides, settings, goal.curve_points
    )
    joints = points[..., :3].copy()
    error, length = table.T[[columns.ERROR_COLUMN, columns.LENGTH_COLUMN]]
    integer_columns = [columns.STATUS_COLUMN, columns.LIMITED_JOINT_COLUMN, columns.GAVE_WAY_COLUMN]
    status, limited_joint, gave_way = table.T[integer_columns].astype(np.intp)
    if is_batched:
        return Outcome(joints, error, status, limited_joint, gave_way, length, problem)
    scalars: list = [
        error.item(),
        Status(status.item()),
        limited_joint.item(),
        GaveWay(gave_way.item()),
        length.item(),
    ]
    return Outcome(joints[0], *scalars, _problem=problem)


class Pose:
    """Local `rotations` `(B, n, 4)` for the whole skeleton, and an outcome for each goal.

    Attributes:
        skeleton: The one that was solved, with the offset of the hips changed by any pull.
    """

    def __init__(
        self, rotations: Array, skeleton: Skeleton, create_outcomes: Callable[[], Sequence[Outcome]]
    ) -> None:
        self.skeleton = skeleton
        self.rotations, self._create_outcomes = rotations, create_outcomes

    @cached_property
    def outcomes(self) -> tuple[Outcome, ...]:
        return tuple(self._create_outcomes())
