"""The closed-form pose of one goal: joint positions, the floor, link rotations and twist."""

try:
    import cython
except ImportError:
    from .. import cython_shim as cython

if not cython.compiled:
    from ..kinematics import KinematicModel
    from ..link_rotations import compute_link_delta, to_local_delta
    from ..math.matrix import multiply_matrices, transpose
    from ..math.quaternion import (
        IDENTITY,
        extract_rotation,
        invert_rotation,
        matrix_to_quaternion,
        multiply_quaternions,
        relative_rotation,
        rotate_vector,
    )
    from ..math.scalar import PI, fold_angle
    from ..math.vector import (
        ZERO,
        add_scaled,
        dot,
        max_norm,
        norm,
        normalize,
        reject,
        scale,
        subtract,
    )
    from ..optimizer.joint_limits import JointLimits
    from ..position.alignment import make_chord_axes, swing_axes
    from ..position.geometry import (
        find_bend_direction,
        find_largest_offset,
        measure_chain,
        transport_side,
    )
    from ..position.solver import solve_positions
    from ..primitives import Flag, Index, Quat, QuatArray, Vec3, Void, atan2, copysign, cos, sin
    from ..tags import SHAPE_ELASTIC
    from .floor import lift_above_floor
    from .goal_chain import (
        GoalChain,
        find_last_nonzero_link,
        get_chain_joint,
        get_start_link,
        is_limb,
    )
    from .path_freedom import (
        find_hinge_bend_direction,
        get_max_root_twist,
        has_hinges,
        needs_other_hinge_side,
    )
    from .reach import constrain_end_delta
    from .twist import distribute_twist, share_end_roll

NEARLY_STRAIGHT_OFFSET = cython.declare(cython.double, 0.02)
"""Hinges choose the bend direction of a start pose within this many lengths of its chord."""


@cython.cfunc
@cython.nogil
def solve_analytic_pose(
    chain: GoalChain, limits: JointLimits, has_limits: Flag, target: Vec3
) -> Void:
    """Set `chain.analytic` so that the tip is at `target`, relative to the root."""
    last_index: Index = chain.link_count - 1
    side, end_delta, end_link = find_start_bend_direction(chain, limits, has_limits), IDENTITY, ZERO
    pole = subtract(chain.goal.pole, chain.start.root)
    chain.solver.problem.settings.keeps_side = is_limb(chain) or (
        has_limits and has_hinges(chain, limits)
    )
    if chain.goal.has_orientation:
        # The last link is given, so the others are solved to reach its start.
        end_delta = multiply_quaternions(
            chain.goal.orientation, invert_rotation(extract_rotation(chain.start.end_axes))
        )
        end_delta = constrain_end_delta(chain, end_delta, target)
        end_link = rotate_vector(end_delta, get_start_link(chain, last_index))
        if chain.solver.problem.settings.shape == SHAPE_ELASTIC:
            arrival = chain.start.directions[find_last_nonzero_link(chain)]
            chain.solver.problem.settings.direction = rotate_vector(end_delta, arrival)
        if chain.goal.has_pole:
            side = find_side_without_end(chain, side, pole, normalize(target))

    load_start_links(chain)
    if chain.goal.has_orientation:
        chain.solver.problem.start.links[last_index] = ZERO
    chain.solver.problem.target, chain.solver.problem.side = subtract(target, end_link), side
    chain.solver.problem.has_pole, chain.solver.problem.pole = chain.goal.has_pole, pole
    solve_positions(chain.solver)
    for index in range(chain.link_count):
        chain.analytic.directions[index] = chain.solver.directions[index]
    if chain.goal.has_floor:
        lift_above_floor(chain)
    if chain.goal.has_orientation:
        chain.analytic.directions[last_index] = normalize(end_link)

    compute_world_deltas(chain, compute_alignment(chain, limits, has_limits))
    chain.analytic.lost_twist = 0.0
    if chain.goal.has_roll_from or chain.goal.twist != 0.0:
        distribute_twist(chain, limits, has_limits)
    if chain.goal.has_orientation:
        chain.analytic.deltas[last_index] = end_delta
        share_end_roll(chain)
        chain.analytic.orientation = multiply_quaternions(
            end_delta, extract_rotation(chain.start.end_axes)
        )


@cython.cfunc
@cython.nogil
def load_start_links(chain: GoalChain) -> Void:
    for index in range(chain.link_count):
        chain.solver.problem.start.links[index] = get_start_link(chain, index)


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def find_start_bend_direction(chain: GoalChain, limits: JointLimits, has_limits: Flag) -> Vec3:
    """Return the bend direction of the start pose. Zero leaves it to the position solver."""
    side, chord = ZERO, normalize(chain.start.chord)
    is_hinged: Flag = has_limits and has_hinges(chain, limits)
    if is_hinged or (chain.goal.has_orientation and chain.goal.has_pole):
        load_start_links(chain)
        measure_chain(chain.solver.problem.start)
        side = find_bend_direction(chain.solver.problem.start)
    if chain.goal.has_side:
        side = transport_side(chain.start.root_axes, chain.goal.side, chain.goal.side_chord, chord)
    if not is_hinged:
        return side
    # A straight chain can bend only the way that its hinges allow.
    hinge_direction = find_hinge_bend_direction(chain, limits)
    if max_norm(hinge_direction) == 0.0:
        return normalize(side)
    weight = min(
        norm(find_largest_offset(chain.solver.problem.start)) / NEARLY_STRAIGHT_OFFSET, 1.0
    )
    return add_scaled(scale(normalize(side), weight), hinge_direction, 1.0 - weight)


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def find_side_without_end(chain: GoalChain, side: Vec3, pole: Vec3, target_direction: Vec3) -> Vec3:
    """Return the side for all but the last link, so that a pole which suits the chain suits those.

    It points to where the pole would be if the chain were rotated back to its start pose.
    """
    chord = normalize(chain.start.chord)
    side = normalize(reject(side, chord))
    if max_norm(side) == 0.0:
        return ZERO
    return add_scaled(
        scale(side, norm(reject(pole, target_direction))), chord, dot(pole, target_direction)
    )


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def compute_alignment(chain: GoalChain, limits: JointLimits, has_limits: Flag) -> Quat:
    """Return the rigid rotation of the start pose. The links bend the rest of the way to the pole.

    If the root's twist is limited, ball joints bend toward the pole with no roll, a knee rolls only
    within the range, and hinges that can take their other side do so.
    """
    if chain.start.length == 0.0:
        return IDENTITY
    start_axes, axes = chain.solver.problem.start_axes, chain.solver.problem.axes
    if has_limits and chain.goal.has_pole and get_max_root_twist(chain, limits) < PI:
        swung = swing_axes(start_axes, axes.x)
        roll = atan2(dot(axes.y, swung.z), dot(axes.y, swung.y))
        if not has_hinges(chain, limits):
            is_two_bone: Flag = chain.solver.problem.start.significant_count <= 2
            roll = fold_angle(roll, get_max_root_twist(chain, limits)) if is_two_bone else 0.0
        elif needs_other_hinge_side(chain, limits, roll):
            roll -= copysign(PI, roll)
        axes = make_chord_axes(axes.x, add_scaled(scale(swung.y, cos(roll)), swung.z, sin(roll)))
    return matrix_to_quaternion(multiply_matrices(axes, transpose(start_axes)))


@cython.cfunc
@cython.nogil
def compute_world_deltas(chain: GoalChain, alignment: Quat) -> Void:
    """Rotate the chain rigidly by `alignment`, and then each link by the shortest arc."""
    delta, bend_direction, tip = alignment, chain.solver.problem.start_axes.y, ZERO
    for index in range(chain.link_count):
        direction = chain.analytic.directions[index]
        delta = compute_link_delta(delta, chain.start.directions[index], direction, bend_direction)
        chain.analytic.deltas[index] = delta
        tip = add_scaled(tip, direction, chain.start.lengths[index])
    chain.analytic.tip = tip


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def compute_local_rotation(
    chain: GoalChain, model: KinematicModel, index: Index, start_rotation: Quat
) -> Quat:
    """Return the local rotation of joint `index` in the analytic pose."""
    delta = chain.analytic.deltas[index]
    if index > 0 and model.inherits_rotation[get_chain_joint(chain, index)]:
        delta = relative_rotation(chain.analytic.deltas[index - 1], delta)
    return multiply_quaternions(
        start_rotation, to_local_delta(delta, chain.start.joint_axes[index])
    )


@cython.cfunc
@cython.nogil
def apply_analytic_pose(
    chain: GoalChain, model: KinematicModel, start_rotations: QuatArray
) -> Void:
    for index in range(chain.link_count):
        joint = get_chain_joint(chain, index)
        model.rotations[joint] = compute_local_rotation(chain, model, index, start_rotations[joint])
