"""What joint limits imply for the analytic pose: a bend direction, and each link's twist range."""

try:
    import cython
except ImportError:
    from .. import cython_shim as cython

if not cython.compiled:
    from ..math.matrix import compute_determinant, transform_vector
    from ..math.scalar import PI, RATIO_EPSILON, get_sign
    from ..math.vector import ZERO, add_scaled, cross, dot, normalize, scale, sum_norm
    from ..optimizer.joint_limits import JointLimits, get_movable_axes
    from ..optimizer.parameterization import get_half_widths, get_middle
    from ..primitives import Flag, Range, Vec3, Void
    from .goal_chain import GoalChain, get_chain_joint

ONE_SIDED_BIAS = cython.declare(cython.double, 0.9)
"""Above this `measure_hinge_bias`, a hinge has no other side."""
HINGE_FLIP_MARGIN = cython.declare(cython.double, 1.0)
"""Hinges change sides for a pole that is this many radians beyond the root's twist range."""


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def get_hinge_axis(angles: Range) -> Vec3:
    """Return a hinge's local axis, signed by the way that it bends, or zero for any other joint."""
    axis = get_movable_axes(angles)
    if axis.y > 0.0 and axis.x != axis.z:  # A hinge with a twist.
        axis = Vec3(axis.x, 0.0, axis.z)
    if sum_norm(axis) != 1.0:
        return ZERO
    return scale(axis, -1.0) if dot(axis, get_middle(angles)) < 0.0 else axis


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def has_hinges(chain: GoalChain, limits: JointLimits) -> Flag:
    hinge_sum = 0.0
    for index in range(1, chain.link_count):
        hinge_sum += sum_norm(get_hinge_axis(limits.ranges[get_chain_joint(chain, index)]))
    return hinge_sum > 0.0


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def measure_hinge_bias(chain: GoalChain, limits: JointLimits) -> float:
    """Return how one-sided the hinges are: 0 if all ranges are symmetric, 1 if one ends at 0."""
    bias = 0.0
    for index in range(1, chain.link_count):
        angles = limits.ranges[get_chain_joint(chain, index)]
        axis = get_hinge_axis(angles)
        half_width = abs(dot(axis, get_half_widths(angles)))
        bias = max(bias, dot(axis, get_middle(angles)) / (half_width + RATIO_EPSILON))
    return bias


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def get_max_root_twist(chain: GoalChain, limits: JointLimits) -> float:
    return get_half_widths(limits.ranges[get_chain_joint(chain, 0)]).y


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def needs_other_hinge_side(chain: GoalChain, limits: JointLimits, roll: float) -> Flag:
    """Return whether hinges should reverse their bend, for a pole `roll` radians from it."""
    return (
        abs(roll) > max(0.5 * PI, get_max_root_twist(chain, limits) + HINGE_FLIP_MARGIN)
        and has_hinges(chain, limits)
        and measure_hinge_bias(chain, limits) < ONE_SIDED_BIAS
    )


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def find_hinge_bend_direction(chain: GoalChain, limits: JointLimits) -> Vec3:
    """Return the unit direction in which the hinges bend a straight chain, or zero."""
    axis_sum, arc_length = ZERO, chain.start.lengths[0]
    for index in range(1, chain.link_count):
        axes = chain.start.joint_axes[index]
        axis = normalize(
            transform_vector(axes, get_hinge_axis(limits.ranges[get_chain_joint(chain, index)]))
        )
        weight = (
            arc_length * (chain.start.length - arc_length) * get_sign(compute_determinant(axes))
        )
        axis_sum = add_scaled(axis_sum, axis, weight)
        arc_length += chain.start.lengths[index]
    return normalize(cross(normalize(chain.start.chord), axis_sum))


@cython.cfunc
@cython.nogil
def compute_twist_ranges(chain: GoalChain, limits: JointLimits) -> Void:
    """Set the least and the greatest twist of each joint about its link."""
    # A twist moves the links after it, unless all later joints can swing back.
    can_compensate: Flag = True
    for index in reversed(range(chain.link_count)):
        angles, axes = limits.ranges[get_chain_joint(chain, index)], chain.start.joint_axes[index]
        movable, minimum, maximum = get_movable_axes(angles), 0.0, 0.0
        if can_compensate and movable.y > 0.0:
            minimum, maximum = min(angles.low.y, 0.0), max(angles.high.y, 0.0)
        if dot(axes.y, chain.start.directions[index]) * compute_determinant(axes) < 0.0:
            minimum, maximum = -maximum, -minimum
        chain.twist_minima[index], chain.twist_maxima[index] = minimum, maximum
        can_compensate = can_compensate and movable.x * movable.z > 0.0
