"""Solving repeatedly on a scene's own arrays: world transforms in, rotation channels out.

The arrays are bound once and read again by each solve, so a frame costs one call of a kernel. Each
is float64, may be any view, and has a batch axis whose length is 1 or the batch size.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ..kernels import columns, entry_points
from ..model.goal import GoalTable, create_goal_table, set_goal_field
from ..model.rotation_modes import RotationModes
from ..model.skeleton import Topology
from ..model.solvers import Aim, Solver
from ..validation import freeze_array
from ..vectors import Array
from .outcome import Outcome
from .plan import SolvePlan

SceneMirror = entry_points.SceneMirror

_IDENTITY_FRAMES = freeze_array(np.eye(4)[None])


class SceneSkeleton(NamedTuple):
    """The pose of n connected joints.

    Attributes:
        to_world: `(B, 4, 4)`, from the space in which the goals are solved.
        parent_frame: `(B, 4, 4)`, as `Skeleton.root`.
        parent_rest: `(B, 3, 3)`, as `Skeleton.root_rest`.
        rest_axes: `(B, n, 3, 3)`, as `Skeleton.rest`.
        rest_heads: `(B, n, 3)`, each joint's offset at a location of zero.
        location_axes: `(B, n, 3, 3)`, the directions in which `locations` `(B, n, 3)` move those.
        scales: `(B, n, 3)`.
        rotations: `(B, n, 4)`, the channels of the start pose, in each joint's rotation mode.
    """

    to_world: Array
    parent_frame: Array
    parent_rest: Array
    rest_axes: Array
    rest_heads: Array
    location_axes: Array
    locations: Array
    scales: Array
    rotations: Array


class SceneFrame(NamedTuple):
    """World transforms `(B, 4, 4)`: an object's, times that of one of its bones, if any.

    Attributes:
        joint: For a target or a pole, the joint above the goal's root that it is attached to. The
            product is then in that joint's frame. Only a goal on the trunk may attach its target.
    """

    outer: Array
    inner: Array = _IDENTITY_FRAMES
    joint: str | None = None


class SceneFoot(NamedTuple):
    """A roll of a target about lines that are parallel to its X axis. It is read with the goal.

    Attributes:
        roll: `(B, 4, 4)`, whose angle about X is the roll. A positive one lifts the heel.
        pivots: `(3, 3)`, the heel, the ball and the tip of the toe, in the target's frame.
        toe_joint: A child of the goal's end, at the ball, which stays flat as the heel lifts.
    """

    roll: Array
    pivots: ArrayLike
    toe_joint: str | None


class SceneCurve(NamedTuple):
    """A `Curve` shape, whose `points` `(B, m, 3)` and `side` `(B, 3)` are given in `frame`."""

    frame: SceneFrame
    points: Array
    side: Array


class SceneGoal(NamedTuple):
    """A `Goal` whose positions and orientations come from world transforms.

    Attributes:
        solver: Its numeric settings are defaults for `settings`. Gravity is the world's -Z.
        tip: `(B, 3)`. It is read once, as is `side` `(B, 2, 3)`.
        setting_names: Numeric fields of `Goal`, the solver or its shape, or "floor_thickness".
        settings: `(B, len(setting_names))`, which must be within their ranges.
        influence_scales: `(B, 1)`, a factor of the setting "influence", which must be present.
        use_orientation: Whether the target's orientation is `Goal.orientation`.
        use_roll: Whether it is `Goal.roll_from`.
        floor: A transform whose XY plane is the floor, and whose +Z is above it.
        floor_side: As `Goal.floor_side`.
        rotation_offset: A quaternion, from the target's orientation to the end joint's.
    """

    solver: Solver | Aim
    tip: Array
    side: Array | None
    setting_names: Sequence[str]
    settings: Array
    influence_scales: Array
    target: SceneFrame
    use_orientation: bool = False
    use_roll: bool = False
    pole: SceneFrame | None = None
    floor: SceneFrame | None = None
    floor_side: float = 1.0
    curve: SceneCurve | None = None
    rotation_offset: Sequence[float] = (1.0, 0.0, 0.0, 0.0)
    foot: SceneFoot | None = None


class SceneSolver:
    """The result of `PoseSolver.bind_scene`. Use it from one thread at a time.

    Attributes:
        channels: `(B, n, 4)` float32, the solved rotations in the representation that is nearest
            to the start pose. A joint that has not rotated keeps its channels exactly. If the hips
            can translate, their location follows as one more row.
    """

    def __init__(
        self,
        plan: SolvePlan,
        modes: RotationModes,
        skeleton: SceneSkeleton,
        goals: Sequence[SceneGoal],
        limit_table: Array | None,
        tolerance: float,
        batch_size: int,
        with_outcomes: bool,
    ) -> None:
        self._goals, scene_goals = zip(
            *(_bind_goal(goal, plan.topology, batch_size) for goal in goals), strict=True
        )
        self._plan = plan
        self._outcomes = plan.allocate_outcomes(batch_size) if with_outcomes else np.empty((1, 0))
        skeleton_arrays = entry_points.SkeletonArrays(
            skeleton.rest_heads,
            skeleton.parent_frame,
            skeleton.rest_axes,
            skeleton.scales,
            skeleton.parent_rest,
        )
        goal_arrays = plan.bind_goals(self._goals)
        batch = entry_points.ScenePoseBatch(
            skeleton_arrays, goal_arrays, limit_table, tolerance, self._outcomes
        )
        row_count = len(modes.modes) + (plan.hips is not None)
        self.channels = np.empty((batch_size, row_count, 4), np.float32)
        frames = filter(None, (frame for goal in goals for frame in (goal.target, goal.pole)))
        last_joint = max(_find_joint(plan.topology, frame.joint) for frame in frames)
        batch.set_scene(
            modes.tags,
            skeleton.to_world,
            skeleton.location_axes,
            skeleton.locations,
            skeleton.rotations,
            list(scene_goals),
            last_joint + 1,
            self.channels,
        )
        self._pool, self._kernel, self._batch_size = plan.pool, batch.solve_range, batch_size
        self._entry_cost = plan.estimate_cost(limit_table is not None)

    def solve(self) -> bool:
        """Solve the current contents of the arrays, and write `channels`.

        Returns:
            False if a value is not finite, or a transform that is needed has a scale of zero.
        """
        if self._batch_size == 1:
            return self._pool.run_range(self._kernel, 0, 1)
        return all(self._pool.run_batch(self._kernel, self._batch_size, self._entry_cost))

    def create_outcomes(self) -> list[Outcome]:
        """Return the batched outcomes of the last solve. Read `placement` before the next."""
        return self._plan.create_outcomes(self._outcomes, self._goals, is_batched=True)

    def get_target(self, goal_index: int) -> Array:
        """Return the positions `(B, 3)` of a goal's target in the last solve."""
        return self._goals[goal_index].table[:, columns.TARGET_COLUMN : columns.TARGET_COLUMN + 3]

    def get_pole(self, goal_index: int) -> Array | None:
        table = self._goals[goal_index].table
        return (
            table[:, columns.POLE_COLUMN : columns.POLE_COLUMN + 3]
            if table[0, columns.HAS_POLE_COLUMN]
            else None
        )


def _find_joint(topology: Topology, name: str | None) -> int:
    return -1 if name is None else topology.find_joint(name)


def _bind_frame(frame: SceneFrame, topology: Topology) -> "entry_points.SceneFrameArrays":
    joint = _find_joint(topology, frame.joint)
    return entry_points.SceneFrameArrays(frame.outer, frame.inner, joint)


def _bind_goal(
    goal: SceneGoal, topology: Topology, batch_size: int
) -> "tuple[GoalTable, entry_points.SceneGoalArrays]":
    table, curve_points = create_goal_table(goal.solver, batch_size), goal.solver.curve_points
    set_goal_field(table, "tip", goal.tip)
    if goal.side is not None:
        set_goal_field(table, "side", goal.side)
    table[:, columns.HAS_ORIENTATION_COLUMN] = goal.use_orientation
    table[:, columns.HAS_ROLL_FROM_COLUMN] = goal.use_roll
    setting_columns = [getattr(columns, f"{name.upper()}_COLUMN") for name in goal.setting_names]
    target = _bind_frame(goal.target, topology)
    arrays = entry_points.SceneGoalArrays(
        table,
        goal.settings,
        setting_columns,
        goal.influence_scales,
        target,
        list(goal.rotation_offset),
    )
    if goal.foot:
        roll, pivots, toe_joint = goal.foot
        pivot_table = np.array(pivots, float).reshape(1, 3, 3)
        toe_index = _find_joint(topology, toe_joint)
        arrays.set_foot(entry_points.SceneFootArrays(roll, pivot_table, toe_index))
    if goal.pole:
        table[:, columns.HAS_POLE_COLUMN] = True
        arrays.set_pole(_bind_frame(goal.pole, topology))
    if goal.floor:
        table[:, columns.HAS_FLOOR_COLUMN] = True
        table[:, columns.FLOOR_SIDE_COLUMN] = goal.floor_side
        arrays.set_floor(_bind_frame(goal.floor, topology))
    if goal.curve:
        frame, points, side = goal.curve
        curve_points = np.empty((batch_size, *points.shape[1:]))
        arrays.set_curve(_bind_frame(frame, topology), points, side, curve_points)
    return GoalTable(table, curve_points), arrays
