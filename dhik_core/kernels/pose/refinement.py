"""Refining an analytic pose with the tasks of its goals."""

try:
    import cython
except ImportError:
    from .. import cython_shim as cython

if not cython.compiled:
    from ..kinematics import KinematicModel, get_end_orientation, update_path_frames
    from ..link_rotations import to_local_delta
    from ..math.matrix import invert_matrix, transform_vector
    from ..math.quaternion import (
        add_quaternions,
        align_quaternion,
        invert_rotation,
        multiply_quaternions,
        normalize_quaternion,
        rotate_vector,
        scale_quaternion,
    )
    from ..math.scalar import HUGE
    from ..math.vector import ZERO, add, add_scaled, dot, max_norm, norm, normalize, reject, scale
    from ..optimizer.constraints import count_limit_rows
    from ..optimizer.problem import Problem
    from ..optimizer.search import search_pose
    from ..optimizer.state import select_joints
    from ..optimizer.tasks import PoleTask
    from ..position.geometry import get_bend_weight
    from ..primitives import Flag, Index, Void
    from .evaluation import has_uniform_scale
    from .goal_chain import GoalChain, get_chain_joint, is_limb
    from .initial_guess import apply_stiffness, blend_initial_guess, make_feasible
    from .workspace import GoalGroup, PoseWorkspace, get_root_depth

FEASIBILITY_TOLERANCE = cython.declare(cython.double, 1e-12)
MIN_CURVATURE_BOUND = cython.declare(cython.double, 0.1)
MIN_GOAL_WEIGHT = cython.declare(cython.double, 1e-6)
MIN_TOLERANCE = cython.declare(cython.double, 1e-14)
POLE_BIAS = cython.declare(cython.double, 0.005)
"""The bend, in chain lengths, that a straight chain counts as having."""


@cython.cfunc
@cython.nogil
def refine_pose(
    workspace: PoseWorkspace, group: GoalGroup, is_unmet: Flag, tolerance: float
) -> Flag:
    """Make the model's rotations feasible, and meet the goals as far as possible.

    Args:
        is_unmet: Whether the current pose is known to miss a goal.
        tolerance: A fraction of the shortest chain's length.

    Returns:
        Whether the optimizer ran. A feasible pose that meets its goals is left unchanged.
    """
    if apply_stiffness(workspace, group):
        is_unmet = True
    select_joints(workspace.problem.state, group.joints, group.joint_count, get_root_depth(group))
    for index in range(group.chains.count):
        exclude_joints(
            workspace, group, cython.cast(GoalChain, group.chains.get_item(index)), tolerance
        )
    count_limit_rows(workspace.limit_constraint, workspace.problem.state)
    violation = make_feasible(
        workspace.problem.state, workspace.model.rotations, workspace.problem.state.coordinates
    )
    if (
        not is_unmet
        and violation <= FEASIBILITY_TOLERANCE
        and workspace.limit_constraint.row_count == 0
    ):
        return False
    blend_initial_guess(workspace, group, violation)
    set_up_problem(workspace.problem, group, tolerance)
    if workspace.limit_constraint.row_count > 0:
        workspace.problem.tasks.append(workspace.limit_constraint)
    search_pose(workspace.problem)
    return True


@cython.cfunc
@cython.nogil
def exclude_joints(
    workspace: PoseWorkspace, group: GoalGroup, chain: GoalChain, tolerance: float
) -> Void:
    """Lock the twist joints, and set `chain.has_free_end`."""
    for index in range(chain.link_count):
        if chain.is_twist_joint[index]:
            workspace.problem.state.weights[get_chain_joint(chain, index)] = ZERO
    end_joint = get_chain_joint(chain, chain.link_count - 1)
    chain.has_free_end = (
        is_limb(chain)
        and not workspace.limits.is_restricted[end_joint]
        and group.user_counts[end_joint] == 1
        and has_uniform_scale(chain, tolerance)
    )


@cython.cfunc
@cython.nogil
def orient_free_end(model: KinematicModel, chain: GoalChain) -> Void:
    if chain.has_free_end:
        update_path_frames(model, chain.path)
        joint = get_chain_joint(chain, chain.link_count - 1)
        delta = multiply_quaternions(
            chain.goal.orientation, invert_rotation(get_end_orientation(model, chain.path))
        )
        model.rotations[joint] = multiply_quaternions(
            model.rotations[joint], to_local_delta(delta, model.joint_axes[joint])
        )


@cython.cfunc
@cython.nogil
def set_up_problem(problem: Problem, group: GoalGroup, tolerance: float) -> Void:
    """Set the tasks of the group's goals. Residuals are in lengths of the longest chain."""
    max_length, min_length, max_weight, min_weight = 0.0, HUGE, 0.0, HUGE
    for index in range(group.chains.count):
        length = cython.cast(GoalChain, group.chains.get_item(index)).start.length
        weight = cython.cast(GoalChain, group.chains.get_item(index)).goal.weight
        max_length, min_length = (
            max(max_length, length),
            min(min_length, length if length > 0.0 else HUGE),
        )
        max_weight, min_weight = max(max_weight, weight), min(min_weight, weight)
    problem.state.length_scale = 1.0 / max_length if max_length > 0.0 else 1.0
    tolerance *= min(min_length * problem.state.length_scale, 1.0) * max(
        min_weight / max_weight, MIN_GOAL_WEIGHT
    )
    problem.is_lightly_damped = group.chains.count > 1
    problem.tolerance = max(tolerance, MIN_TOLERANCE)
    problem.curvature_bound, problem.minimum_residual, problem.tasks.count = (
        MIN_CURVATURE_BOUND,
        0.0,
        0,
    )
    for index in range(group.chains.count):
        add_goal_tasks(problem, cython.cast(GoalChain, group.chains.get_item(index)), max_weight)


@cython.cfunc
@cython.nogil
def add_goal_tasks(problem: Problem, chain: GoalChain, max_weight: float) -> Void:
    weight, length_scale = (
        max(chain.goal.weight / max_weight, MIN_GOAL_WEIGHT),
        problem.state.length_scale,
    )
    moment_arm, curvature = 0.0, 0.0
    for index in reversed(range(chain.link_count)):
        moment_arm += chain.start.lengths[index] * length_scale
        curvature += moment_arm * max_norm(problem.state.weights[get_chain_joint(chain, index)])
    problem.curvature_bound = max(problem.curvature_bound, curvature)
    uncertainty = chain.analytic.reach_uncertainty
    forced_residual = chain.solver.error * length_scale * weight * (1.0 - uncertainty)
    problem.minimum_residual = max(problem.minimum_residual, forced_residual)

    chain.position_task.weight = chain.orientation_task.weight = chain.pole_task.weight = weight
    chain.position_task.target = add(chain.start.root, chain.effective_target)
    problem.tasks.append(chain.position_task)
    if chain.goal.has_floor:
        chain.floor_constraint.normal = chain.goal.floor_normal
        chain.floor_constraint.level = (
            dot(chain.start.root, chain.goal.floor_normal) - chain.clearance
        )
        problem.tasks.append(chain.floor_constraint)
    if chain.goal.has_orientation and not chain.has_free_end:
        # Requesting no more than the lengths allow keeps the optimizer from undoing the pose.
        reachable = chain.analytic.orientation
        requested = scale_quaternion(
            align_quaternion(chain.goal.orientation, reachable), uncertainty
        )
        blended = add_quaternions(scale_quaternion(reachable, 1.0 - uncertainty), requested)
        chain.orientation_task.orientation = normalize_quaternion(blended)
        problem.tasks.append(chain.orientation_task)
    if chain.goal.has_pole:
        set_up_pole_task(chain, chain.pole_task)
        problem.tasks.append(chain.pole_task)


@cython.cfunc
@cython.nogil
def compute_bend_weights(chain: GoalChain) -> Void:
    """Set link weights under which the links add up to their first bend, or to 0 if straight."""
    mean_weight = 0.0
    for index in range(chain.link_count):
        mean_weight += (
            get_bend_weight(chain.solver.problem.start.midpoints[index])
            * chain.solver.problem.start.lengths[index]
        )
    for index in range(chain.link_count):
        weight = get_bend_weight(chain.solver.problem.start.midpoints[index]) - mean_weight
        has_length: Flag = chain.solver.problem.start.lengths[index] > 0.0
        depth: Index = chain.path.root_depth + index
        if chain.start.is_rigid[index]:
            chain.pole_task.link_weights[depth] = chain.pole_task.link_weights[depth - 1]
        else:
            chain.pole_task.link_weights[depth] = weight if has_length else 0.0


@cython.cfunc
@cython.nogil
def set_up_pole_task(chain: GoalChain, task: PoleTask) -> Void:
    """Set the task that the analytic pose meets exactly, however its solver has used the pole."""
    compute_bend_weights(chain)
    bias = bend = scale(chain.solver.problem.axes.y, POLE_BIAS * chain.start.length)
    for index in range(chain.link_count):
        weight = chain.start.lengths[index] * task.link_weights[chain.path.root_depth + index]
        bend = add_scaled(bend, chain.analytic.directions[index], weight)
    task.chord = normalize(chain.solver.problem.target)
    bend = reject(bend, task.chord)
    task.bend_direction, task.bend_size = normalize(bend), norm(bend)
    start_bias = rotate_vector(invert_rotation(chain.analytic.deltas[0]), bias)
    task.bias = transform_vector(invert_matrix(chain.start.root_axes), start_bias)
