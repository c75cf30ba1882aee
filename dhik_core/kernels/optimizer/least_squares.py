"""Damped least squares (Levenberg-Marquardt) within bounds, in its dual form.

A step is solved for as a force on each row, so its cost is linear in the number of joints. Each
priority is damped by its own residual, which bounds its force: a task that cannot be met pulls
steadily, and one that can converges quadratically. Bounds become active gradually and no step is
rejected, so that the pose is continuous in the target.
"""

try:
    import cython
except ImportError:
    from .. import cython_shim as cython

if not cython.compiled:
    from ..math.linear_system import solve_cholesky
    from ..math.scalar import DIVISION_EPSILON, HUGE, ROUNDING_EPSILON, clamp, smoothstep, square
    from ..math.vector import ZERO, add, dot, multiply_components, subtract
    from ..primitives import Flag, Index, ProjectedWeights, Vec3, Vec3Array, Void, sqrt
    from ..tags import PRIORITY_BOUND, PRIORITY_ORIENTATION, PRIORITY_POLE
    from .feasible_set import MIN_WEIGHT, apply_weights, project_coordinates, project_weights
    from .parameterization import get_step_weights
    from .problem import (
        Problem,
        compute_residual_norms,
        evaluate_tasks,
        linearize_tasks,
        select_tasks,
    )
    from .state import KinematicState
    from .system import LinearSystem, accumulate_row, multiply_row

# Damping factors are in units of `Problem.curvature_bound`.
INITIAL_DAMPING = cython.declare(cython.double, 0.2)
LIGHT_INITIAL_DAMPING = cython.declare(cython.double, 0.05)
MAX_DAMPING = cython.declare(cython.double, 1.0)
MIN_DAMPING = cython.declare(cython.double, 0.003)
DISTANT_DAMPING = cython.declare(cython.double, 0.1)
"""Added to the minimum as the residual grows to `DISTANT_RESIDUAL`. It steadies a blocked tip."""
DISTANT_RESIDUAL = cython.declare(cython.double, 0.02)
SLOW_RESIDUAL_RATIO = cython.declare(cython.double, 0.75)
"""With light damping, it applies only once a step leaves more than this of the residual."""
DAMPING_DECAY = cython.declare(cython.double, 0.8)
"""Each step multiplies the factor by this or less, unless the measured curvature is higher."""
SHARED_DAMPING = cython.declare(cython.double, 0.02)
"""The part of the total residual that damps every priority, so that none that is met is rigid."""
BOUND_DAMPING = cython.declare(cython.double, 0.1)
ORIENTATION_DAMPING = cython.declare(cython.double, 0.6)
POLE_DAMPING = cython.declare(cython.double, 8.0)
"""These three multiply the damping of their priority, relative to that of a target."""
SINGULAR_DAMPING = cython.declare(cython.double, 1e-13)
SINGLE_PASS_ITERATIONS = cython.declare(Index, 8)
"""With no inequalities, this many steps trust the previous active set without a second pass."""
STALL_CHECK_ITERATION = cython.declare(Index, 5)
STALL_RESIDUAL_RATIO = cython.declare(cython.double, 0.95)
STATIONARY_STEP_RATIO = cython.declare(cython.double, 1e-3)
MAX_STATIONARY_RESIDUAL = cython.declare(cython.double, 0.1)
"""A step below `STATIONARY_STEP_RATIO` times the residual, and times this, ends the iteration."""
ACTIVATION_WIDTH = cython.declare(cython.double, 0.5)
"""A joint's bound becomes active over this fraction of a step."""
INEQUALITY_WIDTH = cython.declare(cython.double, 0.1)
"""An inequality task becomes active over this fraction of that."""


@cython.cfunc
@cython.nogil
def minimize(
    problem: Problem, max_priority: Index, max_iterations: Index, stop_on_stall: Flag
) -> Void:
    """Minimize the residuals, from the feasible `state.coordinates` and in place.

    The pose and `problem.residual_norms` are left at the result.

    Args:
        max_priority: The tasks with a higher number are ignored.
        stop_on_stall: From iteration 6, stop if the residual is above 95% of its previous value.
    """
    select_tasks(problem, max_priority)
    damping = LIGHT_INITIAL_DAMPING if problem.is_lightly_damped else INITIAL_DAMPING
    previous_residual, predicted_residual, squared_step = HUGE, 0.0, HUGE
    for iteration in range(max_iterations + 1):
        residual = evaluate_tasks(problem)
        if (
            residual <= problem.tolerance
            or iteration == max_iterations
            or squared_step
            < square(STATIONARY_STEP_RATIO * min(previous_residual, MAX_STATIONARY_RESIDUAL))
            or (
                stop_on_stall
                and iteration > STALL_CHECK_ITERATION
                and residual > STALL_RESIDUAL_RATIO * previous_residual
            )
        ):
            break
        if iteration > 0:
            curvature = 2.0 * (residual - predicted_residual) / (squared_step + DIVISION_EPSILON)
            decayed = damping * min(residual / previous_residual, DAMPING_DECAY)
            min_damping = compute_min_damping(problem, residual, residual / previous_residual)
            damping = min(
                max(curvature / problem.curvature_bound, decayed, min_damping), MAX_DAMPING
            )
        linearize_tasks(problem)
        set_regularization(problem, damping * problem.curvature_bound, residual)
        update_step_weights(problem)
        if iteration == 0:
            initialize_active_set(problem)
        is_single_pass: Flag = iteration < SINGLE_PASS_ITERATIONS and not problem.has_inequalities
        solve_step(problem, 1 if is_single_pass else 2)
        squared_step = apply_step(problem)
        predict_residuals(problem.system, problem.steps)
        predicted_residual = compute_residual_norms(problem, problem.system.right_side)
        previous_residual = residual


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def compute_min_damping(problem: Problem, residual: float, residual_ratio: float) -> float:
    fraction = min(residual / DISTANT_RESIDUAL, 1.0)
    if problem.is_lightly_damped:
        fraction *= smoothstep(
            (residual_ratio - SLOW_RESIDUAL_RATIO) / (STALL_RESIDUAL_RATIO - SLOW_RESIDUAL_RATIO)
        )
    return MIN_DAMPING + DISTANT_DAMPING * fraction


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def get_priority_damping(priority: Index) -> float:
    if priority == PRIORITY_BOUND:
        return BOUND_DAMPING
    if priority == PRIORITY_ORIENTATION:
        return ORIENTATION_DAMPING
    return POLE_DAMPING if priority == PRIORITY_POLE else 1.0


@cython.cfunc
@cython.nogil
def set_regularization(problem: Problem, damping: float, total_residual: float) -> Void:
    for row in range(problem.system.row_count):
        priority = problem.system.priorities[row]
        residual = problem.residual_norms[priority] + SHARED_DAMPING * total_residual
        factor = get_priority_damping(priority) / problem.system.row_weights[row]
        problem.system.regularization[row] = damping * residual * factor + SINGULAR_DAMPING


@cython.cfunc
@cython.nogil
def update_step_weights(problem: Problem) -> Void:
    for position in range(problem.state.block_count):
        block = problem.state.blocks[position]
        problem.step_weights[block] = get_step_weights(
            problem.state.limits.primary[block],
            problem.state.weights[block],
            problem.state.coordinates[block],
        )


@cython.cfunc
@cython.nogil
def initialize_active_set(problem: Problem) -> Void:
    """Leave all joint bounds inactive, and activate each inequality by its violation."""
    for position in range(problem.state.block_count):
        block = problem.state.blocks[position]
        problem.projected_weights[block] = ProjectedWeights(problem.step_weights[block], ZERO)
    squared_norm, max_violation = 0.0, 0.0
    for row in range(problem.system.row_count):
        if problem.system.priorities[row] == PRIORITY_BOUND:
            max_violation = max(max_violation, problem.system.residuals[row])
        else:
            squared_norm += square(problem.system.residuals[row])
    width = ACTIVATION_WIDTH * (sqrt(squared_norm) + max_violation) + ROUNDING_EPSILON
    for row in range(problem.system.row_count):
        is_inequality: Flag = problem.system.priorities[row] == PRIORITY_BOUND
        problem.system.activations[row] = (
            clamp(problem.system.residuals[row] / width, 0.0, 1.0) if is_inequality else 1.0
        )


@cython.cfunc
@cython.nogil
def solve_step(problem: Problem, pass_count: Index) -> Void:
    """Set `problem.steps`. The first pass uses the previous active set. Each updates it."""
    fill_blocks(problem.state, problem.drifts, ZERO)
    for row in range(problem.system.row_count):
        problem.system.right_side[row] = problem.system.residuals[row]
    for pass_index in range(pass_count):
        if pass_index > 0:
            update_drifts(problem)
            predict_residuals(problem.system, problem.drifts)
        solve_forces(problem)
        squared_norm = 0.0
        for position in range(problem.state.block_count):
            block = problem.state.blocks[position]
            step = add(
                problem.drifts[block],
                apply_weights(problem.projected_weights[block], problem.forces[block]),
            )
            problem.steps[block] = step
            squared_norm += dot(step, step)
        width = ACTIVATION_WIDTH * sqrt(squared_norm) + ROUNDING_EPSILON
        for position in range(problem.state.block_count):
            block = problem.state.blocks[position]
            problem.projected_weights[block] = project_weights(
                problem.state.limits.primary[block],
                get_unbounded_result(problem, block),
                problem.step_weights[block],
                width,
            )
        if problem.has_inequalities:
            update_activations(problem, INEQUALITY_WIDTH * width)


@cython.cfunc
@cython.nogil
def fill_blocks(state: KinematicState, vector: Vec3Array, value: Vec3) -> Void:
    for position in range(state.block_count):
        vector[state.blocks[position]] = value


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def get_unbounded_result(problem: Problem, block: Index) -> Vec3:
    """Return the coordinates to which the forces would move `block` if it had no bounds."""
    return add(
        problem.state.coordinates[block],
        multiply_components(problem.step_weights[block], problem.forces[block]),
    )


@cython.cfunc
@cython.nogil
def update_drifts(problem: Problem) -> Void:
    """Set the part of the step that the active bounds cause, whatever the forces are."""
    for position in range(problem.state.block_count):
        block = problem.state.blocks[position]
        feasible = project_coordinates(
            problem.state.limits.primary[block],
            get_unbounded_result(problem, block),
            problem.step_weights[block],
        )
        response = apply_weights(problem.projected_weights[block], problem.forces[block])
        problem.drifts[block] = subtract(
            subtract(feasible, problem.state.coordinates[block]), response
        )


@cython.cfunc
@cython.nogil
def solve_forces(problem: Problem) -> Void:
    """Solve `(J W Jᵀ + D) multipliers = right_side`, and set the forces to `Jᵀ multipliers`.

    A row's diagonal entry is divided by its activation, so an inactive row is left out.
    """
    size: Index = 0
    for row in range(problem.system.row_count):
        problem.system.multipliers[row] = 0.0
        if problem.system.activations[row] > 0.0:
            problem.system.active_rows[size] = row
            problem.system.active_values[size] = problem.system.right_side[row]
            size += 1
    fill_blocks(problem.state, problem.forces, ZERO)
    for position in range(problem.state.block_count):
        problem.last_entries[problem.state.blocks[position]] = -1
    for index in range(size):
        compute_gram_row(problem, index, size)
    solve_cholesky(problem.system.gram_matrix, problem.system.active_values, size)
    for index in range(size):
        active_row, multiplier = (
            problem.system.active_rows[index],
            problem.system.active_values[index],
        )
        problem.system.multipliers[active_row] = multiplier
        accumulate_row(problem.system, active_row, multiplier, problem.forces)


@cython.cfunc
@cython.nogil
def compute_gram_row(problem: Problem, index: Index, size: Index) -> Void:
    """Compute one row of the lower triangle, and link its entries to those of the earlier rows."""
    row, start = problem.system.active_rows[index], index * size
    for column in range(index + 1):
        problem.system.gram_matrix[start + column] = 0.0
    for entry in range(problem.system.row_starts[row], problem.system.row_starts[row + 1]):
        block = problem.system.entry_blocks[entry]
        weighted = apply_weights(
            problem.projected_weights[block], problem.system.entry_values[entry]
        )
        problem.system.entry_columns[entry] = index
        problem.system.previous_entries[entry], problem.last_entries[block] = (
            problem.last_entries[block],
            entry,
        )
        other: Index = entry
        while other >= 0:
            problem.system.gram_matrix[start + problem.system.entry_columns[other]] += dot(
                weighted, problem.system.entry_values[other]
            )
            other = problem.system.previous_entries[other]
    diagonal = (
        max(problem.system.gram_matrix[start + index], 0.0) + problem.system.regularization[row]
    )
    problem.system.gram_matrix[start + index] = diagonal / problem.system.activations[row]


@cython.cfunc
@cython.nogil
def update_activations(problem: Problem, width: float) -> Void:
    """Activate each inequality by how far the step would violate it without its own force."""
    for row in range(problem.system.row_count):
        if problem.system.priorities[row] == PRIORITY_BOUND:
            compliance = 0.0
            for entry in range(problem.system.row_starts[row], problem.system.row_starts[row + 1]):
                values = problem.system.entry_values[entry]
                weights = problem.step_weights[problem.system.entry_blocks[entry]]
                compliance += dot(values, multiply_components(weights, values))
            violation = problem.system.residuals[row] - multiply_row(
                problem.system, row, problem.steps
            )
            violation += problem.system.multipliers[row] * compliance
            problem.system.activations[row] = clamp(
                violation / (width * sqrt(compliance) + ROUNDING_EPSILON), 0.0, 1.0
            )


@cython.cfunc
@cython.nogil
def apply_step(problem: Problem) -> float:
    """Add the step, projected onto the bounds. Return its squared norm, by the inverse weights."""
    squared_norm = 0.0
    for position in range(problem.state.block_count):
        block = problem.state.blocks[position]
        start, weights = problem.state.coordinates[block], problem.step_weights[block]
        end = project_coordinates(
            problem.state.limits.primary[block], add(start, problem.steps[block]), weights
        )
        step = subtract(end, start)
        problem.state.coordinates[block], problem.steps[block] = end, step
        squared_norm += square(step.x) / (weights.x + MIN_WEIGHT)
        squared_norm += square(step.y) / (weights.y + MIN_WEIGHT) + square(step.z) / (
            weights.z + MIN_WEIGHT
        )
    return squared_norm


@cython.cfunc
@cython.nogil
def predict_residuals(system: LinearSystem, steps: Vec3Array) -> Void:
    """Set `system.right_side` to the residuals after `steps`, to first order."""
    for row in range(system.row_count):
        system.right_side[row] = system.residuals[row] - multiply_row(system, row, steps)
