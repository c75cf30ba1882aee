"""The search for the best pose: dropping priorities that cannot be met, and fixed restarts."""

try:
    import cython
except ImportError:
    from .. import cython_shim as cython

if not cython.compiled:
    from ..math.quaternion import normalize_quaternion
    from ..math.scalar import PI, square
    from ..math.vector import (
        ONES,
        ZERO,
        add,
        add_scaled,
        clamp_components,
        max_norm,
        multiply_components,
        scale,
        subtract,
        sum_norm,
    )
    from ..primitives import Flag, Index, Vec3, Void, sin
    from ..tags import PRIORITY_BOUND, PRIORITY_ORIENTATION, PRIORITY_POLE, PRIORITY_TARGET
    from .feasible_set import project_coordinates
    from .joint_limits import get_movable_axes
    from .least_squares import minimize
    from .parameterization import (
        compute_coordinates,
        compute_joint_motion,
        get_bounds,
        get_half_widths,
        get_middle,
    )
    from .problem import Problem, has_priority, restore_iterate, store_iterate
    from .state import KinematicState
    from .tasks import PoleTask, Task, limit_swivel

MAX_ITERATIONS = cython.declare(Index, 120)
MAX_TRIAL_ITERATIONS = cython.declare(Index, 30)
"""For a restart."""
MAX_POLE_ITERATIONS = cython.declare(Index, 12)
"""Limits often make a pole infeasible, and a longer pull would drag the chain to another branch."""
POSITION_FIRST_ITERATIONS = cython.declare(Index, 5)
RESTART_COUNT = cython.declare(Index, 12)
RESTART_THRESHOLD = cython.declare(cython.double, 10.0)
"""A residual within this many tolerances does not justify the jump to a restart."""
RESTART_AMPLITUDE = cython.declare(cython.double, 0.6)
"""How far restarts rotate a free joint, in radians."""
RESTART_RANGE_FRACTION = cython.declare(cython.double, 0.7)
"""How far they move a limited coordinate from its middle, as a fraction of half its range."""
SCATTER_FREQUENCY = cython.declare(cython.double, 2.718281828459045)
MIN_RESTART_GAIN = cython.declare(cython.double, 0.01)
"""A restart that fails too must halve the residual and gain this, or poses would alternate."""
MAX_VIOLATION_RATIO = cython.declare(cython.double, 0.1)
"""It may violate the inequalities by this fraction of its residual."""
RESIDUAL_ALLOWANCE = cython.declare(cython.double, 1.01)
"""Lower priorities may raise the residual of a restart's higher ones by this factor."""
CENTERING_ROUND_COUNT = cython.declare(Index, 10)
CENTERING_FRACTION = cython.declare(cython.double, 0.3)
CENTERING_ITERATIONS = cython.declare(Index, 2)
"""Each round moves this fraction of the way to the middle of the ranges, and takes these steps."""
MAX_PROJECTION_ROUNDS = cython.declare(Index, 50)
SECONDARY_TOLERANCE = cython.declare(cython.double, 1e-7)


@cython.cfunc
@cython.nogil
def search_pose(problem: Problem) -> Void:
    """Minimize from `state.coordinates`, and keep the result unless a restart is clearly better.

    The result is in `problem.best`, in `state.coordinates` and in the model.
    """
    # An orientation could wind ball joints the wrong way round, unless they first reach the target.
    # Single-axis joints have few solutions, and need the orientation to choose among them.
    root_axes = get_movable_axes(problem.state.limits.ranges[problem.state.blocks[0]])
    if has_priority(problem, PRIORITY_ORIENTATION) and sum_norm(root_axes) == 3.0:
        minimize(problem, PRIORITY_TARGET, POSITION_FIRST_ITERATIONS, False)
    minimize_by_priority(problem, PRIORITY_ORIENTATION)
    store_iterate(problem, problem.best)
    for priority in range(PRIORITY_TARGET, PRIORITY_POLE):
        if has_priority(problem, priority) and is_stuck(problem, priority):
            try_restarts(problem, priority)
            restore_iterate(problem, problem.best)
    if has_priority(problem, PRIORITY_POLE):
        swivel_toward_poles(problem)


@cython.cfunc
@cython.nogil
def swivel_toward_poles(problem: Problem) -> Void:
    """Add the pole tasks to a solved pose, and then restore the others if that has harmed them."""
    for index in range(problem.tasks.count):
        if cython.cast(Task, problem.tasks.get_item(index)).priority == PRIORITY_POLE:
            limit_swivel(cython.cast(PoleTask, problem.tasks.get_item(index)), problem.state.model)
    minimize(problem, PRIORITY_POLE, MAX_POLE_ITERATIONS, False)
    minimize_by_priority(problem, PRIORITY_ORIENTATION)
    store_if_harmless(problem, PRIORITY_ORIENTATION)
    restore_iterate(problem, problem.best)


@cython.cfunc
@cython.nogil
def minimize_by_priority(problem: Problem, max_priority: Index) -> Void:
    """Minimize all tasks. While higher priorities are unmet, continue without the lowest."""
    while not has_priority(problem, max_priority):
        max_priority -= 1
    minimize(problem, max_priority, MAX_ITERATIONS, False)
    for priority in reversed(range(max_priority)):
        residual = 0.0
        for higher_priority in range(priority + 1):
            residual += problem.residual_norms[higher_priority]
        if residual > problem.tolerance and has_priority(problem, priority):
            minimize(problem, priority, MAX_ITERATIONS, False)
            minimize(problem, max_priority, 0, False)


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def is_stuck(problem: Problem, priority: Index) -> Flag:
    """Return whether a restart could improve `problem.best` at `priority`."""
    threshold = RESTART_THRESHOLD * problem.tolerance
    violation, residual = (
        problem.best.residual_norms[PRIORITY_BOUND],
        problem.best.residual_norms[PRIORITY_TARGET],
    )
    if priority == PRIORITY_ORIENTATION:
        return (
            problem.best.residual_norms[priority] > threshold
            and max(violation, residual) <= threshold
        )
    return violation > threshold or residual > max(threshold, 2.0 * problem.minimum_residual)


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def is_improvement(problem: Problem, priority: Index) -> Flag:
    """Return whether the current pose meets all tasks to `priority`, or far outdoes `best`."""
    violation, residual = (
        problem.residual_norms[PRIORITY_BOUND],
        problem.residual_norms[PRIORITY_TARGET],
    )
    if max(violation, residual, problem.residual_norms[priority]) <= problem.tolerance:
        return True
    if priority == PRIORITY_ORIENTATION or violation > MAX_VIOLATION_RATIO * residual:
        return False
    return (
        residual < 0.5 * problem.best.residual_norms[PRIORITY_TARGET] - MIN_RESTART_GAIN
        or problem.best.residual_norms[PRIORITY_BOUND] > 2.0 * violation + MIN_RESTART_GAIN
    )


@cython.cfunc
@cython.nogil
def try_restarts(problem: Problem, priority: Index) -> Void:
    """Replace `problem.best` by each restart that improves it, until it is no longer stuck."""
    for restart_index in range(RESTART_COUNT):
        set_restart_coordinates(problem.state, restart_index)
        minimize(problem, priority, MAX_TRIAL_ITERATIONS, True)
        if is_improvement(problem, priority):
            finish_restart(problem, priority)
            if not is_stuck(problem, priority):
                break


@cython.cfunc
@cython.nogil
def finish_restart(problem: Problem, priority: Index) -> Void:
    """Converge the tasks to `priority`, and then any orientation unless it harms those."""
    minimize_by_priority(problem, priority)
    minimize(problem, PRIORITY_ORIENTATION, 0, False)
    store_iterate(problem, problem.best)
    if priority == PRIORITY_TARGET and has_priority(problem, PRIORITY_ORIENTATION):
        minimize_by_priority(problem, PRIORITY_ORIENTATION)
        store_if_harmless(problem, priority)
    elif priority == PRIORITY_ORIENTATION:
        center_solution(problem)


@cython.cfunc
@cython.nogil
def center_solution(problem: Problem) -> Void:
    """Move a solution toward the middle of the ranges, so that different restarts converge."""
    for _ in range(CENTERING_ROUND_COUNT):
        for position in range(problem.state.joint_count):
            joint = problem.state.blocks[position]
            if max_norm(problem.state.weights[joint]) > 0.0:
                parameterization, coordinates = (
                    problem.state.limits.primary[joint],
                    problem.state.coordinates[joint],
                )
                offsets = subtract(get_middle(get_bounds(parameterization)), coordinates)
                problem.state.coordinates[joint] = project_coordinates(
                    parameterization, add_scaled(coordinates, offsets, CENTERING_FRACTION), ONES
                )
        minimize(problem, PRIORITY_ORIENTATION, CENTERING_ITERATIONS, False)
    minimize_by_priority(problem, PRIORITY_ORIENTATION)
    store_if_harmless(problem, PRIORITY_ORIENTATION)


@cython.cfunc
@cython.nogil
def store_if_harmless(problem: Problem, priority: Index) -> Void:
    """Make the current pose `problem.best`, unless its tasks to `priority` are worse."""
    for higher_priority in range(priority + 1):
        max_residual = (
            RESIDUAL_ALLOWANCE * problem.best.residual_norms[higher_priority] + problem.tolerance
        )
        if problem.residual_norms[higher_priority] > max_residual:
            return 0
    store_iterate(problem, problem.best)
    return 0


@cython.cfunc
@cython.nogil
def set_restart_coordinates(state: KinematicState, restart_index: Index) -> Void:
    """Set a fixed pseudorandom pose. Restart 0 is the middle of every range."""
    state.coordinates[state.model.joint_count] = ZERO
    for position in range(state.joint_count):
        if max_norm(state.weights[state.blocks[position]]) == 0.0:
            continue
        joint = state.limits.primary[state.blocks[position]]
        half_widths = clamp_components(get_half_widths(get_bounds(joint)), ZERO, scale(ONES, PI))
        amplitudes = (
            scale(ONES, RESTART_AMPLITUDE)
            if joint.is_free
            else scale(half_widths, RESTART_RANGE_FRACTION)
        )
        scatter = Vec3(
            compute_scatter(restart_index, 3 * position + 1),
            compute_scatter(restart_index, 3 * position + 2),
            compute_scatter(restart_index, 3 * position + 3),
        )
        coordinates = add(get_middle(get_bounds(joint)), multiply_components(scatter, amplitudes))
        state.coordinates[state.blocks[position]] = project_coordinates(joint, coordinates, ONES)


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def compute_scatter(restart_index: Index, coordinate_number: Index) -> float:
    return sin(restart_index * (square(coordinate_number) + 0.5) * SCATTER_FREQUENCY)


@cython.cfunc
@cython.nogil
def store_rotations(state: KinematicState) -> Void:
    """Set the model's rotations. Alternating projections remove any secondary limit's violation."""
    for position in range(state.joint_count):
        joint = state.blocks[position]
        rotation = normalize_quaternion(state.model.rotations[joint])
        for _ in range(MAX_PROJECTION_ROUNDS if state.limits.has_secondary[joint] else 0):
            primary, secondary = state.limits.primary[joint], state.limits.secondary[joint]
            coordinates = compute_coordinates(secondary, rotation)
            feasible = project_coordinates(secondary, coordinates, ONES)
            if max_norm(subtract(feasible, coordinates)) <= SECONDARY_TOLERANCE:
                break
            coordinates = compute_coordinates(
                primary, compute_joint_motion(secondary, feasible).rotation
            )
            rotation = compute_joint_motion(
                primary, project_coordinates(primary, coordinates, ONES)
            ).rotation
        state.model.rotations[joint] = rotation
