"""Pointing an axis of the end joint at the target, with the rotation shared over the chain."""

try:
    import cython
except ImportError:
    from .. import cython_shim as cython

if not cython.compiled:
    from ..kinematics import KinematicModel
    from ..link_rotations import compute_link_delta
    from ..math.matrix import invert_matrix, transform_vector
    from ..math.quaternion import (
        IDENTITY,
        axis_angle_to_quaternion,
        multiply_quaternions,
        quaternion_to_rotation_vector,
        rotate_vector,
        rotation_vector_to_quaternion,
    )
    from ..math.scalar import DIVISION_EPSILON
    from ..math.vector import (
        ZERO,
        add,
        add_scaled,
        compute_distance,
        cross,
        dot,
        max_norm,
        multiply_components,
        norm,
        normalize,
        reject,
        scale,
        subtract,
        sum_norm,
    )
    from ..optimizer.least_squares import minimize
    from ..optimizer.search import store_rotations
    from ..optimizer.state import select_joints
    from ..position.geometry import measure_chain
    from ..primitives import Flag, Index, Vec3, Void, atan2
    from ..tags import (
        PRIORITY_TARGET,
        RELAXED_POLE,
        STATUS_LIMITED,
        STATUS_MAX_ITERATIONS,
        STATUS_SUCCESS,
    )
    from .analytic import apply_analytic_pose, load_start_links
    from .goal_chain import GoalChain, get_chain_joint
    from .initial_guess import make_feasible
    from .outcomes import SHAPE_TOLERANCE, record_points, record_position_problem, record_status
    from .refinement import MIN_TOLERANCE
    from .start_pose import capture_start_pose
    from .workspace import GoalGroup, PoseWorkspace, update_group_frames

AIM_PASS_COUNT = cython.declare(Index, 8)
"""The end joint moves as the chain bends, so the shared rotation is found by iteration."""
MAX_AIM_ITERATIONS = cython.declare(Index, 60)


@cython.cfunc
@cython.nogil
def solve_aim(
    workspace: PoseWorkspace, group: GoalGroup, has_limits: Flag, tolerance: float
) -> Void:
    """Solve the only goal of `group`, from `workspace.start_rotations`."""
    capture_start_pose(cython.cast(GoalChain, group.chains.get_item(0)), workspace.model)
    share_aim_rotation(workspace, cython.cast(GoalChain, group.chains.get_item(0)))
    update_group_frames(group, workspace.model)
    aim_end_joint(workspace.model, cython.cast(GoalChain, group.chains.get_item(0)))
    if has_limits:
        refine_aim(workspace, group, cython.cast(GoalChain, group.chains.get_item(0)), tolerance)
    if workspace.is_recording:
        update_group_frames(group, workspace.model)
        record_aim_outcome(workspace, cython.cast(GoalChain, group.chains.get_item(0)))


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def get_aim_share(workspace: PoseWorkspace, chain: GoalChain, index: Index) -> float:
    """Return a joint's unnormalized share. An end joint with no tip counts as an average link."""
    length = compute_distance(chain.start.points[index + 1], chain.start.points[index])
    if index == chain.link_count - 1 and length == 0.0:
        length = chain.start.length / index if chain.start.length > 0.0 else 1.0
    weights = workspace.limits.stiffness_weights[get_chain_joint(chain, index)]
    return 0.0 if chain.is_twist_joint[index] else length * sum_norm(weights)


@cython.cfunc
@cython.nogil
def share_aim_rotation(workspace: PoseWorkspace, chain: GoalChain) -> Void:
    """Give each joint its share of one swing toward the target, and of one roll toward the pole."""
    axis = normalize(transform_vector(chain.start.end_axes, chain.goal.aim_axis))
    total_share, swing, roll = DIVISION_EPSILON, ZERO, 0.0
    for index in range(chain.link_count):
        total_share += get_aim_share(workspace, chain, index)
    end, span = chain.start.points[chain.link_count - 1], chain.start.length
    for _ in range(AIM_PASS_COUNT if span > 0.0 and chain.link_count > 1 else 0):
        offset = subtract(chain.goal.target, end)
        rotation = compute_link_delta(IDENTITY, axis, normalize(offset), ZERO)
        # A near target's direction changes faster than the chain bends, so the step is shorter.
        rate = norm(offset) / (norm(offset) + 0.5 * span)
        swing = add_scaled(swing, subtract(quaternion_to_rotation_vector(rotation), swing), rate)
        if chain.goal.has_pole:
            up = rotate_vector(rotation, transform_vector(chain.start.end_axes, chain.goal.aim_up))
            roll = measure_roll(up, subtract(chain.goal.pole, end), normalize(offset))
        end = set_aim_deltas(workspace, chain, swing, scale(axis, roll), total_share)
    if span > 0.0 and chain.link_count > 1:
        apply_analytic_pose(chain, workspace.model, workspace.start_rotations)


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def set_aim_deltas(
    workspace: PoseWorkspace, chain: GoalChain, swing: Vec3, roll: Vec3, total_share: float
) -> Vec3:
    """Set `chain.analytic.deltas` from two rotation vectors. Return the end joint's position."""
    point, fraction = chain.start.root, 0.0
    for index in range(chain.link_count):
        if index > 0:
            link = subtract(chain.start.points[index], chain.start.points[index - 1])
            point = add(point, rotate_vector(chain.analytic.deltas[index - 1], link))
        fraction += get_aim_share(workspace, chain, index) / total_share
        chain.analytic.deltas[index] = multiply_quaternions(
            rotation_vector_to_quaternion(scale(swing, fraction)),
            rotation_vector_to_quaternion(scale(roll, fraction)),
        )
    return point


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def measure_roll(current: Vec3, desired: Vec3, axis: Vec3) -> float:
    """Return the angle about the unit vector `axis` from `current` to `desired`."""
    current, desired = reject(current, axis), reject(desired, axis)
    return atan2(dot(cross(current, desired), axis), dot(current, desired))


@cython.cfunc
@cython.nogil
def aim_end_joint(model: KinematicModel, chain: GoalChain) -> Void:
    """Complete the aim about the end joint's own axes, which is exact at any scale."""
    joint = get_chain_joint(chain, chain.link_count - 1)
    to_local, origin = invert_matrix(model.joint_axes[joint]), model.frames[joint].origin
    direction = normalize(transform_vector(to_local, subtract(chain.goal.target, origin)))
    if max_norm(direction) == 0.0:
        return 0
    axis = normalize(multiply_components(chain.goal.aim_axis, model.scales[joint]))
    delta = compute_link_delta(IDENTITY, axis, direction, ZERO)
    if chain.goal.has_pole:
        up = rotate_vector(delta, multiply_components(chain.goal.aim_up, model.scales[joint]))
        pole = transform_vector(to_local, subtract(chain.goal.pole, origin))
        roll = axis_angle_to_quaternion(direction, measure_roll(up, pole, direction))
        delta = multiply_quaternions(roll, delta)
    model.rotations[joint] = multiply_quaternions(model.rotations[joint], delta)
    return 0


@cython.cfunc
@cython.nogil
def refine_aim(
    workspace: PoseWorkspace, group: GoalGroup, chain: GoalChain, tolerance: float
) -> Void:
    """Bring the joints within their limits, and let the others make up for that."""
    select_joints(workspace.problem.state, group.joints, group.joint_count, chain.path.root_depth)
    make_feasible(
        workspace.problem.state, workspace.model.rotations, workspace.problem.state.coordinates
    )
    chain.aim_task.target, chain.aim_task.axis = chain.goal.target, chain.goal.aim_axis
    workspace.problem.tasks.count, workspace.problem.is_lightly_damped = 0, False
    workspace.problem.tasks.append(chain.aim_task)
    workspace.problem.tolerance = max(tolerance, MIN_TOLERANCE)
    workspace.problem.curvature_bound, workspace.problem.minimum_residual = chain.link_count, 0.0
    minimize(workspace.problem, PRIORITY_TARGET, MAX_AIM_ITERATIONS, False)
    store_rotations(workspace.problem.state)


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def measure_aim_error(chain: GoalChain, model: KinematicModel) -> float:
    """Return the distance from the target to the point on the axis that is as far away."""
    frame = model.frames[get_chain_joint(chain, chain.link_count - 1)]
    offset = subtract(chain.goal.target, frame.origin)
    axis = normalize(transform_vector(frame.axes, chain.goal.aim_axis))
    return compute_distance(offset, scale(axis, norm(offset)))


@cython.cfunc
@cython.nogil
def record_aim_outcome(workspace: PoseWorkspace, chain: GoalChain) -> Void:
    load_start_links(chain)
    measure_chain(chain.solver.problem.start)
    chain.solver.problem.target = chain.start.chord
    chain.solver.problem.pole = chain.solver.problem.side = ZERO
    record_points(workspace, chain)
    record_position_problem(
        chain.solver.problem, chain.arrays, workspace.outcomes, workspace.batch_index
    )
    frame = workspace.model.frames[get_chain_joint(chain, chain.link_count - 1)]
    offset = subtract(chain.goal.target, frame.origin)
    axis = normalize(transform_vector(frame.axes, chain.goal.aim_axis))
    error = measure_aim_error(chain, workspace.model)
    is_met: Flag = error <= workspace.tolerance * max(norm(offset), chain.start.length)
    limited_joint: Index = -1
    for index in range(0 if is_met else chain.link_count):
        if workspace.limits.is_restricted[get_chain_joint(chain, index)]:
            limited_joint = get_chain_joint(chain, index)
    flags: Index = 0
    if chain.goal.has_pole:
        up = transform_vector(frame.axes, chain.goal.aim_up)
        if abs(measure_roll(up, subtract(chain.goal.pole, frame.origin), axis)) > SHAPE_TOLERANCE:
            flags = RELAXED_POLE
    status = STATUS_LIMITED if limited_joint >= 0 else STATUS_MAX_ITERATIONS
    record_status(
        workspace, chain, error, STATUS_SUCCESS if is_met else status, limited_joint, flags
    )
