"""What one chain of a skeleton should do."""

import math
import struct
from collections.abc import Sequence
from dataclasses import dataclass
from operator import attrgetter, is_not
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ..kernels import columns
from ..validation import BatchSizes, require_finite, require_range, require_unit
from ..vectors import Array
from .solvers import Aim, Fabrik, Solver, require_solver

_MAX_MAGNITUDE = 1e30
_POINT_FORMATS = {count: struct.Struct(f"{3 * count}d") for count in (1, 2)}
_TARGET_OFFSET = struct.calcsize("d") * columns.TARGET_COLUMN
_DEFAULT_SOLVER = Fabrik()


@dataclass(frozen=True)
class Goal:
    """Move a point on the joint `end` to `target` by rotating the joints from `root` to `end`.

    Positions are in the space of the skeleton's frames. Each number or vector may have a leading
    batch axis.

    Attributes:
        root: The first joint that may rotate. By default, the top of the tree.
        tip: The end effector, in `end`'s own frame. By default, the joint itself.
        pole: A position toward which the chain bends.
        side: `(2, 3)`, from `compute_side`: a bend direction and the chord that it belongs to, both
            in the frame of `root`. With it, a start pose that passes through straight causes no
            flip. By default, the start pose's own bend direction is used.
        influence: From 0, the start pose, to 1, the solved pose.
        orientation: A quaternion for `end`'s frame, as `rotation_part` measures it.
        twist: In radians, any number of turns, distributed by length. It moves no joint.
        roll_from: The target's quaternion. Its roll about the last link is added to `twist`.
        softness: The fraction of the chain's length over which it eases into full reach.
        weight: Above 0. If goals that share joints conflict, a heavier one has the smaller error.
        floor: A plane `(4,)`, a normal n and then d. Every joint x keeps n·x + d ≥ 0.
        floor_side: 1 or -1. Slack that the floor displaces goes to the left of the chord, or to
            the right. The mirror image of a goal has the other one.
        twist_joints: The names of joints between `root` and `end` that never bend. Those that
            directly precede `end` share the roll that `orientation` gives it.
        pull: From 0 to 1, the fraction of a target's distance beyond reach that the `Body` covers.
    """

    end: str
    target: ArrayLike
    solver: Solver | Aim = _DEFAULT_SOLVER
    root: str | None = None
    tip: ArrayLike = (0.0, 0.0, 0.0)
    pole: ArrayLike | None = None
    side: ArrayLike | None = None
    influence: ArrayLike = 1.0
    orientation: ArrayLike | None = None
    twist: ArrayLike = 0.0
    roll_from: ArrayLike | None = None
    softness: ArrayLike = 0.0
    weight: ArrayLike = 1.0
    floor: ArrayLike | None = None
    floor_side: ArrayLike = 1.0
    twist_joints: Sequence[str] = ()
    pull: ArrayLike = 0.0


@dataclass(frozen=True)
class Body:
    """The joints that `Goal.pull` moves: those from `hips` down to the roots of the goals.

    Attributes:
        hips: By default, the top of the tree.
        up: A direction. With it, a pull lifts the hips only for a target that is higher above its
            root than the limb is long, so that outstretched arms do not undo a crouch.
        translates: Whether the hips may translate.
    """

    hips: str | None = None
    up: ArrayLike | None = None
    translates: bool = True

    def __post_init__(self) -> None:
        if self.up is not None:
            up = require_unit("up", require_finite("up", self.up, 3), 3)
            if up.ndim > 1:
                raise ValueError(f"up must be one direction, got the shape {up.shape}")
            object.__setattr__(self, "up", tuple(up.tolist()))


class _Field(NamedTuple):
    """Where a field of `Goal` is in the kernels' table.

    Attributes:
        flag_column: For an optional field, the column that tells whether it is set.
        unit_count: The number of leading components that are normalized to a unit vector.
    """

    column: int
    shape: tuple[int, ...] = ()
    flag_column: int | None = None
    unit_count: int = 0


_FIELDS = {
    "target": _Field(columns.TARGET_COLUMN, (3,)),
    "tip": _Field(columns.TIP_COLUMN, (3,)),
    "pole": _Field(columns.POLE_COLUMN, (3,), columns.HAS_POLE_COLUMN),
    "side": _Field(columns.SIDE_COLUMN, (2, 3), columns.HAS_SIDE_COLUMN),
    "orientation": _Field(columns.ORIENTATION_COLUMN, (4,), columns.HAS_ORIENTATION_COLUMN, 4),
    "roll_from": _Field(columns.ROLL_FROM_COLUMN, (4,), columns.HAS_ROLL_FROM_COLUMN, 4),
    "floor": _Field(columns.FLOOR_COLUMN, (4,), columns.HAS_FLOOR_COLUMN, 3),
    "floor_side": _Field(columns.FLOOR_SIDE_COLUMN),
    "influence": _Field(columns.INFLUENCE_COLUMN),
    "twist": _Field(columns.TWIST_COLUMN),
    "softness": _Field(columns.SOFTNESS_COLUMN),
    "weight": _Field(columns.WEIGHT_COLUMN),
    "pull": _Field(columns.PULL_COLUMN),
}
_OPTION_NAMES = tuple(name for name in _FIELDS if name not in ("target", "tip"))
_get_options = attrgetter(*_OPTION_NAMES)
_DEFAULT_OPTIONS = _get_options(Goal)


class GoalTable(NamedTuple):
    """A goal as the kernels read it: `(B, GOAL_COLUMN_COUNT)`, and its curve `(B, m, 3)`."""

    table: Array
    curve_points: Array


def create_goal_table(solver: Solver | Aim, row_count: int) -> Array:
    """Return the table of a goal with default fields."""
    return solver.default_table.repeat(row_count // len(solver.default_table), 0)


def set_goal_field(table: Array, name: str, values: Array) -> None:
    """Write `values`, with or without a batch axis, to the field `name`, and mark it as set."""
    column, shape, flag_column, _ = _FIELDS[name]
    if len(shape) == 1:
        table[:, column : column + shape[0]] = values
    else:
        table[:, column : column + math.prod(shape)] = values.reshape(-1, math.prod(shape))
    if flag_column is not None:
        table[:, flag_column] = 1.0


def pack_goal(goal: Goal, batch_sizes: BatchSizes) -> GoalTable:
    """Validate `goal`, and return its table. Its batch axes are added to `batch_sizes`."""
    if not isinstance(solver := goal.solver, Aim):
        require_solver(solver)
    if solver.batch_sizes:
        batch_sizes.merge(solver.batch_sizes)
    table = solver.default_table.copy()
    if not (len(table) == 1 and _write_points(table, goal.target, goal.tip)):
        for name in ("target", "tip"):
            table = _write_field(table, name, getattr(goal, name), batch_sizes)
    if any(map(is_not, options := _get_options(goal), _DEFAULT_OPTIONS)):
        for name, value, default in zip(_OPTION_NAMES, options, _DEFAULT_OPTIONS, strict=True):
            if value is not default:
                table = _write_field(table, name, value, batch_sizes)
    return GoalTable(table, solver.curve_points)


def replace_target(goal: GoalTable, target: ArrayLike, batch_sizes: BatchSizes) -> GoalTable:
    """Return a copy of `goal` with `target`, whose batch axis is added to `batch_sizes`."""
    table = goal.table.copy()
    if not (len(table) == 1 and _write_points(table, target)):
        table = _write_field(table, "target", target, batch_sizes)
    return GoalTable(table, goal.curve_points)


def _write_field(table: Array, name: str, value: ArrayLike, batch_sizes: BatchSizes) -> Array:
    """Validate and write a field. Return `table`, or a copy with more rows if it needs those."""
    values, axis_count = _validate_field(name, value), len(_FIELDS[name].shape)
    if values.ndim != axis_count:
        batch_sizes.add_batch_axis(name, values, axis_count)
        if len(table) < batch_sizes.compute_size() == len(values):
            table = table.repeat(len(values), 0)
    set_goal_field(table, name, values)
    return table


def _write_points(table: Array, *points: Any) -> bool:
    """Write the target, and any tip after it, if each is one valid point. numpy is far slower."""
    values: list[float] = []
    for point in points:
        if type(point) is np.ndarray and point.shape == (3,):
            values += point.tolist()
        elif type(point) in (list, tuple) and len(point) == 3:
            values += point
        else:
            return False
    try:
        _POINT_FORMATS[len(points)].pack_into(table.data, _TARGET_OFFSET, *values)
    except struct.error:
        return False
    return math.hypot(*values) <= _MAX_MAGNITUDE


def _validate_field(name: str, value: ArrayLike) -> Array:
    if name in ("influence", "softness", "pull"):
        return require_range(name, value, 0, 1)
    _, shape, _, unit_count = _FIELDS[name]
    array = require_finite(name, value, *shape, max_magnitude=_MAX_MAGNITUDE, copy=False)
    if name == "weight" and (array <= 0).any():
        raise ValueError(f"weight must be above 0, got {array.min():g}")
    if name == "floor_side" and (abs(array) != 1).any():
        raise ValueError(f"floor_side must be 1 or -1, got {array[abs(array) != 1].flat[0]:g}")
    return require_unit(name, array, unit_count) if unit_count else array
