"""A goal's outcome, measured on the pose that forward kinematics gives."""

try:
    import cython
except ImportError:
    from .. import cython_shim as cython

if not cython.compiled:
    from ..array_access import read_number, write_vector
    from ..columns import (
        DIRECTION_COLUMN,
        ERROR_COLUMN,
        GAVE_WAY_COLUMN,
        KEEPS_SIDE_COLUMN,
        LENGTH_COLUMN,
        LIMITED_JOINT_COLUMN,
        POINT_COLUMN_COUNT,
        POINTS_COLUMN,
        POLE_COLUMN,
        PROBLEM_COLUMN,
        SETTING_COLUMN_COUNT,
        SIDE_COLUMN,
        STATUS_COLUMN,
        TARGET_COLUMN,
        TOLERANCE_COLUMN,
    )
    from ..kinematics import KinematicModel
    from ..math.vector import ZERO, add, add_scaled, compute_distance, dot, norm, normalize, reject
    from ..optimizer.tasks import sum_weighted_links
    from ..position.problem import ChainProblem
    from ..position.solver import get_solved_link
    from ..primitives import Flag, Index, Output2, Void
    from ..tags import (
        RELAXED_FLOOR,
        RELAXED_ORIENTATION,
        RELAXED_POLE,
        RELAXED_SHAPE,
        RELAXED_TWIST,
        STATUS_CONFLICT,
        STATUS_FLOOR,
        STATUS_LIMITED,
        STATUS_MAX_ITERATIONS,
        STATUS_SOFTENED,
        STATUS_SUCCESS,
        STATUS_UNREACHABLE,
    )
    from .evaluation import (
        get_posed_tip,
        measure_error,
        measure_min_height,
        measure_orientation_error,
    )
    from .goal_chain import GoalArrays, GoalChain, get_chain_point
    from .refinement import compute_bend_weights
    from .workspace import PoseWorkspace

ORIENTATION_TOLERANCE = cython.declare(cython.double, 1e-4)
"""An orientation or a twist that is within this many radians counts as met."""
STRETCH_TOLERANCE = cython.declare(cython.double, 1e-5)
"""A link whose length changes by this many chain lengths makes the reach bounds unreliable."""
SHAPE_TOLERANCE = cython.declare(cython.double, 1e-3)
"""How far a chain may be from its shape, in chain lengths, or from its pole, in radians."""


@cython.cfunc
@cython.nogil
def record_outcome(workspace: PoseWorkspace, chain: GoalChain, is_refined: Flag) -> Void:
    """Write the outcome of `chain`. The model's frames must be up to date."""
    margin = workspace.tolerance * chain.start.length
    record_points(workspace, chain)
    error, status = measure_error(chain, workspace.model), STATUS_SUCCESS
    limited_joint: Index = -1
    if error > margin:
        is_obstructed: Flag = (
            compute_distance(get_posed_tip(chain, workspace.model), chain.effective_target) > margin
        )
        status = find_failure_status(chain, workspace.model, margin, is_obstructed, is_refined)
        if is_obstructed:
            limited_joint = chain.limited_joint
    flags = find_relaxations(chain, workspace.model, margin, is_refined)
    record_status(workspace, chain, error, status, limited_joint, flags)
    record_position_problem(
        chain.solver.problem, chain.arrays, workspace.outcomes, workspace.batch_index
    )


@cython.cfunc
@cython.nogil
def record_points(workspace: PoseWorkspace, chain: GoalChain) -> Void:
    row, first_column, start_point = workspace.batch_index, chain.arrays.outcome_column, ZERO
    for index in range(chain.link_count + 1):
        column: Index = first_column + POINTS_COLUMN + index * POINT_COLUMN_COUNT
        write_vector(
            workspace.outcomes, row, column, get_chain_point(chain, workspace.model, index)
        )
        write_vector(workspace.outcomes, row, column + 3, start_point)
        if index < chain.link_count:
            start_point = add_scaled(
                start_point,
                chain.solver.problem.start.links[index],
                chain.solver.problem.start.length,
            )


@cython.cfunc
@cython.nogil
def record_status(
    workspace: PoseWorkspace,
    chain: GoalChain,
    error: float,
    status: Index,
    limited_joint: Index,
    flags: Index,
) -> Void:
    row, first_column = workspace.batch_index, chain.arrays.outcome_column
    workspace.outcomes[row, first_column + ERROR_COLUMN] = error
    workspace.outcomes[row, first_column + STATUS_COLUMN] = status
    workspace.outcomes[row, first_column + LENGTH_COLUMN] = chain.start.length
    workspace.outcomes[row, first_column + LIMITED_JOINT_COLUMN] = limited_joint
    workspace.outcomes[row, first_column + GAVE_WAY_COLUMN] = flags


@cython.cfunc
@cython.nogil
def record_position_problem(
    problem: ChainProblem, arrays: GoalArrays, outcomes: Output2, row: Index
) -> Void:
    """Write the input of the position solve, from which its diagnostics are computed on request."""
    first_column: Index = arrays.outcome_column + PROBLEM_COLUMN
    for column in range(SETTING_COLUMN_COUNT):
        outcomes[row, first_column + column] = read_number(arrays.table, row, column)
    outcomes[row, first_column + TOLERANCE_COLUMN] = problem.settings.tolerance
    outcomes[row, first_column + KEEPS_SIDE_COLUMN] = problem.settings.keeps_side
    write_vector(outcomes, row, first_column + DIRECTION_COLUMN, problem.settings.direction)
    write_vector(outcomes, row, first_column + TARGET_COLUMN, problem.target)
    write_vector(outcomes, row, first_column + POLE_COLUMN, problem.pole)
    write_vector(outcomes, row, first_column + SIDE_COLUMN, problem.side)


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def find_failure_status(
    chain: GoalChain, model: KinematicModel, margin: float, is_obstructed: Flag, is_refined: Flag
) -> Index:
    """Return why the tip is off its target. `is_obstructed` means off the effective target."""
    length, max_length = chain.start.length, 0.0
    max_stretch: float = 0.0
    for index in range(chain.link_count):
        posed_length = compute_distance(
            get_chain_point(chain, model, index + 1), get_chain_point(chain, model, index)
        )
        max_length = max(max_length, chain.start.lengths[index])
        start_length = compute_distance(chain.start.points[index + 1], chain.start.points[index])
        max_stretch = max(max_stretch, abs(posed_length - start_length))
    distance = compute_distance(chain.goal.target, get_chain_point(chain, model, 0))
    if distance > length + margin or distance < 2.0 * max_length - length - margin or length == 0.0:
        return STATUS_UNREACHABLE
    if compute_distance(chain.effective_target, chain.softened_target) > margin:
        return STATUS_FLOOR
    if not is_obstructed:
        return STATUS_SOFTENED
    if chain.has_conflict:
        return STATUS_CONFLICT
    if chain.is_on_floor:
        return STATUS_FLOOR
    if chain.limited_joint >= 0:
        return STATUS_LIMITED
    is_stretched: Flag = is_refined and max_stretch > STRETCH_TOLERANCE * length
    return STATUS_UNREACHABLE if is_stretched else STATUS_MAX_ITERATIONS


@cython.cfunc
@cython.nogil
def find_relaxations(
    chain: GoalChain, model: KinematicModel, margin: float, is_refined: Flag
) -> Index:
    """Return the sum of the `RELAXED_` flags."""
    flags: Index = 0
    if (
        chain.goal.has_orientation
        and measure_orientation_error(chain, model, chain.goal.orientation) > ORIENTATION_TOLERANCE
    ):
        flags |= RELAXED_ORIENTATION
    if is_refined and abs(chain.analytic.lost_twist) > ORIENTATION_TOLERANCE:
        flags |= RELAXED_TWIST
    if chain.goal.has_floor:
        root_height = dot(chain.start.root, chain.goal.floor_normal) + chain.goal.floor_offset
        if root_height + measure_min_height(chain, model) < -margin:
            flags |= RELAXED_FLOOR
    if (is_refined or chain.goal.has_floor) and has_left_shape(chain, model):
        flags |= RELAXED_SHAPE
        if chain.goal.has_pole and has_left_pole(chain, model, margin):
            flags |= RELAXED_POLE
    return flags


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def has_left_shape(chain: GoalChain, model: KinematicModel) -> Flag:
    """Return whether a joint is not where the position solver has put it."""
    point = chain.start.root
    for index in range(chain.link_count):
        if not chain.start.is_rigid[index] and (
            compute_distance(get_chain_point(chain, model, index), point)
            > SHAPE_TOLERANCE * chain.start.length
        ):
            return True
        point = add(point, get_solved_link(chain.solver, index))
    return False


@cython.cfunc
@cython.nogil
def has_left_pole(chain: GoalChain, model: KinematicModel, margin: float) -> Flag:
    """Return whether the position solver's pose has a bend direction that the chain lacks."""
    compute_bend_weights(chain)
    chord, point, desired, max_offset = normalize(chain.solver.problem.target), ZERO, ZERO, 0.0
    for index in range(chain.link_count):
        link = get_solved_link(chain.solver, index)
        point = add(point, link)
        desired = add_scaled(
            desired, link, chain.pole_task.link_weights[chain.path.root_depth + index]
        )
        max_offset = max(max_offset, norm(reject(point, chord)))
    current = sum_weighted_links(model, chain.path, chain.pole_task.link_weights)
    difference = compute_distance(
        normalize(reject(current, chord)), normalize(reject(desired, chord))
    )
    return max_offset > margin and difference > SHAPE_TOLERANCE
