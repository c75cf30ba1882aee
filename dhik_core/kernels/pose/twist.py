"""Rolling the joints of an analytic pose about their links, which moves no link."""

try:
    import cython
except ImportError:
    from .. import cython_shim as cython

if not cython.compiled:
    from ..link_rotations import compute_roll_angle
    from ..math.quaternion import (
        axis_angle_to_quaternion,
        extract_rotation,
        multiply_quaternions,
        rotate_vector,
    )
    from ..math.scalar import PI, clamp, smoothstep
    from ..math.vector import ZERO, dot, normalize, subtract
    from ..optimizer.joint_limits import JointLimits
    from ..primitives import Flag, Index, Void
    from .goal_chain import GoalChain, find_last_nonzero_link
    from .path_freedom import compute_twist_ranges

ROLL_FADE_ANGLE = cython.declare(cython.double, 0.7)
"""Twist joints let go within this many radians of a half turn, where the roll changes its sign."""


@cython.cfunc
@cython.nogil
def distribute_twist(chain: GoalChain, limits: JointLimits, has_limits: Flag) -> Void:
    """Twist the links about themselves, each by its share of the length of those that can."""
    twist = chain.goal.twist
    if chain.goal.has_roll_from:
        current = multiply_quaternions(
            chain.analytic.deltas[chain.link_count - 1], extract_rotation(chain.start.end_axes)
        )
        twist += compute_roll_angle(
            current, chain.goal.roll_from, chain.analytic.directions[find_last_nonzero_link(chain)]
        )
    twisting_length = chain.start.length
    if has_limits:
        compute_twist_ranges(chain, limits)
        twisting_length = 0.0
        for index in range(chain.link_count):
            if chain.twist_maxima[index] > chain.twist_minima[index]:
                twisting_length += chain.start.lengths[index]
    total_angle, axis = 0.0, ZERO
    for index in range(chain.link_count):
        length = chain.start.lengths[index]
        if length > 0.0:
            angle = twist * (length / twisting_length) if twisting_length > 0.0 else 0.0
            total_angle += (
                clamp(angle, chain.twist_minima[index], chain.twist_maxima[index])
                if has_limits
                else angle
            )
            axis = chain.analytic.directions[index]
        roll = axis_angle_to_quaternion(axis, total_angle)
        chain.analytic.deltas[index] = multiply_quaternions(roll, chain.analytic.deltas[index])
    chain.analytic.lost_twist = twist - total_angle


@cython.cfunc
@cython.nogil
def share_end_roll(chain: GoalChain) -> Void:
    """Divide the end joint's roll equally among itself and the twist joints that precede it."""
    last_index: Index = chain.link_count - 1
    segment_index: Index = last_index - 1
    twist_count: Index = 0
    while segment_index > 0 and chain.start.is_rigid[segment_index]:
        twist_count += chain.is_twist_joint[segment_index]
        segment_index -= 1
    if twist_count == 0:
        return 0
    delta, end_delta = chain.analytic.deltas[segment_index], chain.analytic.deltas[last_index]
    roll = compute_roll_angle(delta, end_delta, chain.analytic.directions[segment_index])
    # The roll is also undefined where the end joint has swung back along the segment.
    start_direction = chain.start.directions[segment_index]
    cosine = dot(rotate_vector(delta, start_direction), rotate_vector(end_delta, start_direction))
    fade = smoothstep((PI - abs(roll)) / ROLL_FADE_ANGLE) * smoothstep(2.0 + 2.0 * cosine)
    for index in range(segment_index + 1, last_index):
        if chain.is_twist_joint[index]:
            # An axis through the end joint keeps it fixed, even if the links are not quite in line.
            axis = normalize(subtract(chain.start.points[last_index], chain.start.points[index]))
            twist = axis_angle_to_quaternion(axis, fade * roll / (twist_count + 1.0))
            delta = multiply_quaternions(delta, twist)
        chain.analytic.deltas[index] = delta
    return 0
