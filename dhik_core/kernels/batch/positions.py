"""The entry point of `solve`."""

try:
    import cython
except ImportError:
    from .. import cython_shim as cython

if not cython.compiled:
    from ..array_access import read_point, read_vector, write_point, write_vector
    from ..columns import (
        BEND_DIRECTION_COLUMN,
        DEVIATION_COLUMN,
        ERROR_COLUMN,
        INNER_REACH_COLUMN,
        ITERATIONS_COLUMN,
        LENGTH_COLUMN,
        PARAMETER_COLUMN,
        REACH_COLUMN,
        REASON_COLUMN,
        STATUS_COLUMN,
    )
    from ..math.vector import ZERO, add, add_scaled, subtract
    from ..position.diagnostics import (
        Polyline,
        classify_reach,
        find_ideal_curve,
        get_position_status,
        get_sheared_point,
        is_blended_shape,
        measure_deviation,
    )
    from ..position.geometry import load_links
    from ..position.problem import get_bow_direction
    from ..position.solver import PositionSolver, get_solved_link, load_solver, solve_positions
    from ..position.stereographic import from_chord_frame
    from ..primitives import ChordVector, Flag, Index, Input2, Input3, Output2, Output3, Void


@cython.cclass
class PositionBatch:
    """The arrays of a batch of position solves. Each input's batch axis has length 1 or B.

    Attributes:
        start_points: `(B, n + 1, 3)`, in the space of `targets` and `poles` `(B, 3)`.
        settings: `(B, SETTING_COLUMN_COUNT)` or wider.
        diagnostics: `(B, DIAGNOSTIC_COLUMN_COUNT)`. Only `sample_curves` writes the deviation.
    """

    start_points: Input3
    targets: Input2
    has_poles: Flag
    poles: Input2
    sides: Input2
    settings: Input2
    curve_points: Input3
    diagnostics: Output2
    points: Output3

    def __init__(
        self,
        start_points: Input3,
        targets: Input2,
        has_poles: Flag,
        poles: Input2,
        sides: Input2,
        settings: Input2,
        curve_points: Input3,
        diagnostics: Output2,
        points: Output3,
    ) -> None:
        self.start_points = start_points
        self.targets = targets
        self.has_poles = has_poles
        self.poles = poles
        self.sides = sides
        self.settings = settings
        self.curve_points = curve_points
        self.diagnostics = diagnostics
        self.points = points

    def solve_range(self, solver: PositionSolver, start: Index, stop: Index) -> None:
        """Solve the entries from `start` to `stop`, and write their joints to `points`."""
        with cython.nogil:
            for batch_index in range(start, stop):
                solve_position_entry(self, solver, batch_index)
                root, offset = read_point(self.start_points, batch_index, 0), ZERO
                write_point(self.points, batch_index, 0, root)
                for index in range(solver.problem.start.link_count):
                    offset = add(offset, get_solved_link(solver, index))
                    write_point(self.points, batch_index, index + 1, add(root, offset))
                write_diagnostics(solver, self.diagnostics, batch_index)

    def sample_curves(self, solver: PositionSolver, start: Index, stop: Index) -> None:
        """Solve these entries again. Write their deviation, and `points` on their ideal curves."""
        polyline = Polyline(solver.problem.start.link_count)
        for batch_index in range(start, stop):
            solve_position_entry(self, solver, batch_index)
            curve, length = find_ideal_curve(solver, polyline), solver.problem.start.length
            shear, deviation = ChordVector(0.0, 0j), 0.0
            if curve is not polyline or is_blended_shape(solver.problem):
                # A relaxed curve may end off the target, so it is sheared onto it.
                end = curve.get_point(1.0)
                shear = ChordVector(solver.problem.distance - end.axial, -end.transverse)
                deviation = measure_deviation(solver.problem, curve, shear)
            self.diagnostics[batch_index, DEVIATION_COLUMN] = deviation * length
            root = read_point(self.start_points, batch_index, 0)
            for index in range(self.points.shape[1]):
                point = get_sheared_point(
                    curve, shear, index / max(self.points.shape[1] - 1.0, 1.0)
                )
                write_point(
                    self.points,
                    batch_index,
                    index,
                    add_scaled(root, from_chord_frame(solver.problem.axes, point), length),
                )


@cython.cfunc
@cython.nogil
def solve_position_entry(batch: PositionBatch, solver: PositionSolver, batch_index: Index) -> Void:
    root = read_point(batch.start_points, batch_index, 0)
    load_solver(solver, batch.settings, batch.curve_points, batch_index)
    load_links(solver.problem.start, batch.start_points, batch_index)
    solver.problem.target = subtract(read_vector(batch.targets, batch_index, 0), root)
    solver.problem.has_pole = batch.has_poles
    solver.problem.pole = subtract(read_vector(batch.poles, batch_index, 0), root)
    solver.problem.side = read_vector(batch.sides, batch_index, 0)
    solve_positions(solver)


@cython.cfunc
@cython.nogil
def write_diagnostics(solver: PositionSolver, table: Output2, row: Index) -> Void:
    length = solver.problem.start.length
    table[row, ERROR_COLUMN] = solver.error
    table[row, STATUS_COLUMN] = get_position_status(solver)
    table[row, LENGTH_COLUMN] = length
    table[row, ITERATIONS_COLUMN] = solver.iteration_count
    table[row, INNER_REACH_COLUMN] = solver.problem.inner_reach * length
    table[row, REACH_COLUMN] = classify_reach(solver.problem)
    table[row, PARAMETER_COLUMN] = solver.problem.parameter * length
    table[row, REASON_COLUMN] = solver.problem.reason
    write_vector(table, row, BEND_DIRECTION_COLUMN, get_bow_direction(solver.problem))
