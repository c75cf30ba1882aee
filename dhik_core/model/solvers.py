"""The solvers: FABRIK and ShapeIK for positions, and Aim for a direction."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from ..kernels import columns, tags
from ..validation import BatchSizes, describe_value, freeze_array
from ..vectors import Array
from .settings import ValidatedSettings
from .shapes import Curve, Shape

_MAX_ITERATIONS = 1e6
_NO_POINTS = freeze_array(np.zeros((1, 2, 3)))


@dataclass(frozen=True)
class ConvergenceCriteria(ValidatedSettings):
    """When a solver stops closing the gap between the tip and the target.

    Attributes:
        tolerance: The error that counts as success, in chain lengths. A larger one saves a step or
            two, and lets the pose jitter by that much, or near full reach by its square root. On
            a skeleton, the smaller of this and the pose's tolerance applies.
        max_iterations: Few targets take over 5, and one very near a reach bound takes 70.
    """

    tolerance: ArrayLike = field(default=1e-9, kw_only=True)
    max_iterations: ArrayLike = field(default=100, kw_only=True)

    def __post_init__(self) -> None:
        self._check_number("tolerance", 0, 1)
        self._check_number("max_iterations", 0, _MAX_ITERATIONS, is_integer=True)

    def list_columns(self) -> Iterator[tuple[int | slice, Any]]:
        yield columns.TOLERANCE_COLUMN, self.tolerance
        yield columns.MAX_ITERATIONS_COLUMN, self.max_iterations

    @cached_property
    def default_table(self) -> Array:
        """The kernels' table `(B, GOAL_COLUMN_COUNT)` of these settings and a default goal."""
        table = np.zeros((BatchSizes(self.batch_sizes).compute_size(), columns.GOAL_COLUMN_COUNT))
        table[:, columns.INFLUENCE_COLUMN] = table[:, columns.WEIGHT_COLUMN] = 1.0
        table[:, columns.FLOOR_SIDE_COLUMN] = 1.0
        for column, value in self.list_columns():
            table[:, column] = value
        return freeze_array(table)

    @cached_property
    def curve_points(self) -> Array:
        """The points `(B, m, 3)` of a `Curve` shape, or a placeholder."""
        shape = getattr(self, "shape", None)
        return (
            freeze_array(np.array(shape.points, ndmin=3))
            if isinstance(shape, Curve)
            else _NO_POINTS
        )


@dataclass(frozen=True)
class Fabrik(ConvergenceCriteria):
    """Bend the start pose to the target. A target on its tip leaves it unchanged."""

    def list_columns(self) -> Iterator[tuple[int | slice, Any]]:
        yield from super().list_columns()
        yield columns.SHAPE_COLUMN, tags.SHAPE_NONE


@dataclass(frozen=True)
class ShapeIK(ConvergenceCriteria):
    """Lay the chain on a shape. By default, only the start pose's lengths and side count.

    Attributes:
        strength: From 0, the pose that FABRIK gives, to 1, the shape. The tip is on the target at
            any value.
        ease: The fraction of the chain over which the shape leaves the root's start direction.
    """

    shape: Shape
    strength: ArrayLike = 1.0
    ease: ArrayLike = 0.0

    def __post_init__(self) -> None:
        super().__post_init__()
        if not isinstance(self.shape, Shape):
            raise ValueError(
                f"shape must be a shape such as Arc(), got {describe_value(self.shape)}"
            )
        self._check_number("strength", 0, 1)
        self._check_number("ease", 0, 1)

    def arriving_along(self, direction: ArrayLike) -> Self:
        shape = self.shape.arriving_along(direction)
        return self if shape is self.shape else replace(self, shape=shape)

    def list_columns(self) -> Iterator[tuple[int | slice, Any]]:
        yield from super().list_columns()
        yield from self.shape.list_columns()
        yield columns.STRENGTH_COLUMN, self.strength
        yield columns.EASE_COLUMN, self.ease


@dataclass(frozen=True)
class Aim(ConvergenceCriteria):
    """Point an axis of a `Goal`'s end joint from that joint at the target.

    The joints share the rotation by their links' lengths, times their weights from stiffness.

    Attributes:
        axis: A direction in the end joint's frame.
        up: The direction in that frame that rolls toward the goal's pole, if it has one.
    """

    axis: ArrayLike = (0.0, 1.0, 0.0)
    up: ArrayLike = (0.0, 0.0, 1.0)

    def __post_init__(self) -> None:
        super().__post_init__()
        self._check_direction("axis")
        self._check_direction("up")
        if not np.any(self.axis, -1).all():
            raise ValueError(f"axis must not be zero, got {describe_value(self.axis)}")

    def list_columns(self) -> Iterator[tuple[int | slice, Any]]:
        yield from super().list_columns()
        yield slice(columns.AIM_AXIS_COLUMN, columns.AIM_AXIS_COLUMN + 3), self.axis
        yield slice(columns.AIM_UP_COLUMN, columns.AIM_UP_COLUMN + 3), self.up


Solver = Fabrik | ShapeIK


def require_solver(solver: object) -> None:
    if not isinstance(solver, Solver):
        raise ValueError(f"solver must be Fabrik() or ShapeIK(shape), got {describe_value(solver)}")
