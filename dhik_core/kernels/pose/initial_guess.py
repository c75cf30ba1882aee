"""The feasible pose from which refinement starts.

An analytic pose that is far from feasible is bent the wrong way, and a descent from it would end
on an arbitrary branch. So the more it violates the limits, the more it gives way to the analytic
pose without the pole, and that in turn to the fallback pose.
"""

try:
    import cython
except ImportError:
    from .. import cython_shim as cython

if not cython.compiled:
    from ..math.quaternion import (
        multiply_quaternions,
        quaternion_to_rotation_vector,
        relative_rotation,
        rotation_vector_to_quaternion,
    )
    from ..math.scalar import PI, abs_complex, smoothstep, square
    from ..math.vector import ONES, add_scaled, dot, max_norm, multiply_components, norm, subtract
    from ..optimizer.feasible_set import project_coordinates, reflect_inside
    from ..optimizer.joint_limits import get_movable_axes
    from ..optimizer.parameterization import compute_coordinates, get_bounds
    from ..optimizer.state import (
        KinematicState,
        compute_max_stiffness_weight,
        copy_blocks,
        get_axis_weights,
    )
    from ..position.geometry import FLOAT32_NOISE
    from ..position.stereographic import to_chord_frame
    from ..primitives import Flag, QuatArray, Vec3Array, Void, atan2, sqrt
    from ..tags import SHAPE_NONE
    from .analytic import apply_analytic_pose, solve_analytic_pose
    from .fallback import compute_fallback_pose
    from .goal_chain import GoalChain
    from .path_freedom import has_hinges, needs_other_hinge_side
    from .workspace import GoalGroup, PoseWorkspace, copy_rotations

MAX_VIOLATION = cython.declare(cython.double, 2.0)
"""An analytic pose that violates the limits by this many radians has no weight."""
LOCKED_AXIS_FACTOR = cython.declare(cython.double, 5.0)
ROLLED_HINGE_FACTOR = cython.declare(cython.double, 3.0)
SHARED_JOINT_FACTOR = cython.declare(cython.double, 6.0)
"""These multiply violations that a projection repairs badly: of a locked axis, of hinges that a
pole has rolled, and of a mean over several goals."""
SHAPE_HALF_WEIGHT_VIOLATION = cython.declare(cython.double, 3.0)
"""At this violation a shape, which the start pose does not approximate, weighs as much as that."""


@cython.cfunc
@cython.nogil
def solve_pole_free_pose(workspace: PoseWorkspace, group: GoalGroup, chain: GoalChain) -> Void:
    """Set `pole_free_rotations`. The pole only chooses the side of hinges that have two."""
    pole, chain.goal.has_pole = chain.goal.pole, False
    solve_analytic_pose(chain, workspace.limits, True, chain.effective_target)
    chain.goal.has_pole, axes = True, chain.solver.problem.axes
    offset = to_chord_frame(axes, subtract(pole, chain.start.root)).transverse
    if abs_complex(offset) > FLOAT32_NOISE * chain.start.length and needs_other_hinge_side(
        chain, workspace.limits, atan2(offset.imag, offset.real)
    ):
        chain.goal.pole = add_scaled(chain.start.root, axes.y, -chain.start.length)
        solve_analytic_pose(chain, workspace.limits, True, chain.effective_target)
        chain.goal.pole = pole
    apply_analytic_pose(chain, workspace.model, workspace.start_rotations)
    copy_rotations(group, workspace.model.rotations, workspace.pole_free_rotations)


@cython.cfunc
@cython.nogil
def blend_initial_guess(workspace: PoseWorkspace, group: GoalGroup, violation: float) -> Void:
    """Blend the coordinates from `make_feasible`, which has returned `violation`."""
    if workspace.has_pole_free_pose and has_hinges(
        cython.cast(GoalChain, group.chains.get_item(0)), workspace.limits
    ):
        violation *= ROLLED_HINGE_FACTOR
    if group.chains.count > 1:
        violation *= SHARED_JOINT_FACTOR
    weight = compute_analytic_weight(group, violation)
    compute_fallback_pose(workspace, group)
    if workspace.has_pole_free_pose and weight < 1.0:
        violation = make_feasible(
            workspace.problem.state, workspace.pole_free_rotations, workspace.pole_free_coordinates
        )
        blend_coordinates(
            workspace.problem.state,
            workspace.fallback_coordinates,
            workspace.pole_free_coordinates,
            compute_analytic_weight(group, violation),
        )
        copy_blocks(
            workspace.problem.state, workspace.pole_free_coordinates, workspace.fallback_coordinates
        )
    blend_coordinates(
        workspace.problem.state,
        workspace.fallback_coordinates,
        workspace.problem.state.coordinates,
        weight,
    )


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def compute_analytic_weight(group: GoalGroup, violation: float) -> float:
    for index in range(group.chains.count):
        if (
            cython.cast(GoalChain, group.chains.get_item(index)).solver.problem.settings.shape
            != SHAPE_NONE
        ):
            return 1.0 / (1.0 + square(violation / SHAPE_HALF_WEIGHT_VIOLATION))
    return 1.0 - smoothstep(violation / MAX_VIOLATION)


@cython.cfunc
@cython.nogil
def blend_coordinates(
    state: KinematicState, fallback: Vec3Array, coordinates: Vec3Array, weight: float
) -> Void:
    """Interpolate from `fallback` to `coordinates`, in place. Locked joints are skipped."""
    for position in range(state.joint_count):
        joint = state.blocks[position]
        if max_norm(state.weights[joint]) > 0.0:
            blended = add_scaled(
                fallback[joint], subtract(coordinates[joint], fallback[joint]), weight
            )
            coordinates[joint] = project_coordinates(state.limits.primary[joint], blended, ONES)


@cython.cfunc
@cython.nogil
def apply_stiffness(workspace: PoseWorkspace, group: GoalGroup) -> Flag:
    """Scale each joint's change of rotation by its axis weights. Return whether any is stiff."""
    max_weight = compute_max_stiffness_weight(workspace.limits, group.joints, group.joint_count)
    is_stiff: Flag = False
    for position in range(group.joint_count):
        joint = group.joints[position]
        stiffness = subtract(ONES, get_axis_weights(workspace.limits, joint, max_weight))
        if max_norm(stiffness) > 0.0:
            start, is_stiff = workspace.start_rotations[joint], True
            vector = quaternion_to_rotation_vector(
                relative_rotation(start, workspace.model.rotations[joint])
            )
            # The effect fades out toward 180 degrees, where the rotation could go either way.
            fade = min(2.0 - norm(vector) * (2.0 / PI), 1.0)
            vector = multiply_components(vector, add_scaled(ONES, stiffness, -fade))
            workspace.model.rotations[joint] = multiply_quaternions(
                start, rotation_vector_to_quaternion(vector)
            )
    return is_stiff


@cython.cfunc
@cython.nogil
def make_feasible(state: KinematicState, rotations: QuatArray, feasible: Vec3Array) -> float:
    """Set `feasible` to the coordinates of `rotations`, reflected inside. Return the violation."""
    squared_violation = 0.0
    for position in range(state.joint_count):
        joint = state.blocks[position]
        coordinates = compute_coordinates(state.limits.primary[joint], rotations[joint])
        feasible[joint] = reflect_inside(state.limits.primary[joint], coordinates)
        change = subtract(feasible[joint], coordinates)
        locked = subtract(ONES, get_movable_axes(get_bounds(state.limits.primary[joint])))
        change = multiply_components(change, add_scaled(ONES, locked, LOCKED_AXIS_FACTOR - 1.0))
        squared_violation += dot(change, change)
    return sqrt(squared_violation)
