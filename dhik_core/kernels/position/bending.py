"""The start pose, bent so that it about spans the distance to the target.

A joint that is bent keeps its direction and bends further. The straight joints take a *bow*: an
even bend, toward the side or around the target.
"""

try:
    import cython
except ImportError:
    from .. import cython_shim as cython

if not cython.compiled:
    from ..math.matrix import transform_vector
    from ..math.quaternion import (
        IDENTITY,
        add_quaternions,
        invert_rotation,
        make_quaternion,
        multiply_quaternions,
        normalize_quaternion,
        quaternion_to_matrix,
        rotate_vector,
        scale_quaternion,
    )
    from ..math.scalar import (
        DIVISION_EPSILON,
        PI,
        RATIO_EPSILON,
        ROUNDING_EPSILON,
        abs_complex,
        abs_squared,
        dot_complex,
        safe_sqrt,
        scale_complex,
        smoothstep,
        square,
    )
    from ..math.vector import ZERO, compute_distance, cross, dot, scale
    from ..primitives import BendMeasures, Complex, Vec3, Void, cos, make_complex, sin, sqrt
    from .curl import compute_curl_direction, measure_deviation_from_bow, measure_flexibility
    from .geometry import (
        FLOAT32_NOISE,
        compute_bow_scale,
        get_bend_weight,
        get_bow_profile,
        get_s_curve_profile,
    )
    from .problem import ChainProblem
    from .stereographic import from_stereographic, to_chord_frame, to_stereographic

UNFOLDING_BEND = cython.declare(cython.double, 0.02)
"""Radians of bend for each chain length that the tip moves. It opens a pose that is folded flat."""
CROSSOVER_FRACTION = cython.declare(cython.double, 0.8)
"""A pose that is bent to the wrong side has crossed over once it lacks this much of its bend."""
MIN_BOW_DIVISOR = cython.declare(cython.double, 0.3)
"""It bounds the projection of a backward link in the measure of the existing bow."""
BOW_FIT_COEFFICIENT = cython.declare(cython.double, 1.45)
"""Fitted so that `estimate_mean_square` holds from a straight chain to a closed ring."""
STRAIGHT_JOINT_BEND = cython.declare(cython.double, 0.03)
DEFINITE_JOINT_BEND = cython.declare(cython.double, 0.16)
"""Between these two bends, in radians, a joint changes from straight to bent."""
DEFINITE_SLACK = cython.declare(cython.double, 0.05)
"""In a start pose with this much slack, even the slight bends are a part of its shape."""
DEFINITE_BEND_FRACTION = cython.declare(cython.double, 0.3)
"""There, a joint is bent if it has this fraction of the mean bend."""
MIN_SCALED_SQUARE = cython.declare(cython.double, 1e-3)
"""Bounds the factor of the bends, as if the start pose had at least this mean square."""
OPPOSED_COSINE = cython.declare(cython.double, 0.7)
DOMINANT_BOW_SHARE = cython.declare(cython.double, 0.6)
"""A pose that is this opposed to its side, and this much a bow, crosses over however it is bent."""


@cython.cfunc
@cython.nogil
def bend_start_pose(problem: ChainProblem) -> Void:
    """Set `problem.directions` to the start pose, with about the slack that the target needs."""
    project_start_pose(problem)
    problem.straightness = 0.0
    start_square = estimate_mean_square(problem.start.distance)
    total_square = estimate_mean_square(problem.distance)
    if total_square <= start_square:
        if problem.start.significant_count > 2:
            unroll_joints(problem, sqrt(total_square / (start_square + RATIO_EPSILON)))
        return 0
    bow_scale = compute_bow_scale(problem.start)
    start_bow = scale_complex(problem.bends.bow, bow_scale)
    straight_share = 1.0
    if problem.start.significant_count > 2:
        flexibility = measure_flexibility(problem)
        if flexibility > 0.0 and not (problem.has_pole or problem.settings.keeps_side):
            problem.bow_direction = compute_curl_direction(problem, flexibility, total_square)
        # Even the bent joints take the bow, if it goes against a slight bend or a whole one.
        release = flexibility * measure_deviation_from_bow(problem)
        release += (1.0 - release) * measure_opposition(problem, start_bow)
        straight_share = weigh_straight_joints(problem, release)
    missing_square = total_square - start_square
    factor = sqrt(
        1.0 + (1.0 - square(straight_share)) * missing_square / (start_square + MIN_SCALED_SQUARE)
    )
    scale_directions(problem, factor)
    add_bow(
        problem,
        factor * dot_complex(start_bow, problem.bow_direction),
        bow_scale,
        start_square,
        missing_square,
    )
    return 0


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def estimate_mean_square(distance: float) -> float:
    """Return the mean squared stereographic direction of a bow whose ends are `distance` apart."""
    slack = abs(1.0 - distance)
    return slack / (2.0 - BOW_FIT_COEFFICIENT * slack)


@cython.cfunc
@cython.nogil
def project_start_pose(problem: ChainProblem) -> Void:
    """Set `problem.directions` to the start pose, and measure it in `problem.bends`."""
    unfolding = UNFOLDING_BEND * abs(problem.distance - problem.start.distance)
    bow, first_bend, previous = 0j, 0j, ZERO
    mean_square, bend_sum, max_bend = 0.0, 0.0, 0.0
    for index in range(problem.start.link_count):
        length, midpoint = problem.start.lengths[index], problem.start.midpoints[index]
        unit_link = scale(problem.start.links[index], 1.0 / (length + DIVISION_EPSILON))
        link = to_chord_frame(problem.start_axes, unit_link)
        transverse = link.transverse + make_complex(unfolding * (0.5 - midpoint), 0.0)
        problem.directions[index] = to_stereographic(link.axial, transverse)
        bounded = scale_complex(link.transverse, 1.0 / max(1.0 + link.axial, MIN_BOW_DIVISOR))
        bow += scale_complex(bounded, length * get_bow_profile(problem.start, index))
        first_bend += scale_complex(link.transverse, length * get_bend_weight(midpoint))
        mean_square += length * abs_squared(bounded)
        bend = 0.0
        if length > FLOAT32_NOISE:
            bend = (
                compute_distance(unit_link, previous) if index > problem.start.first_index else 0.0
            )
            previous = unit_link
        problem.joint_bends[index], problem.bow_weights[index] = bend, 1.0
        bend_sum, max_bend = bend_sum + bend, max(max_bend, bend)
    mean_bend = bend_sum / max(problem.start.significant_count - 1.0, 1.0)
    problem.bends = BendMeasures(bow, first_bend, mean_square, mean_bend, max_bend)


@cython.cfunc
@cython.nogil
def scale_directions(problem: ChainProblem, factor: float) -> Void:
    """Scale all bends. As a Möbius transformation, it keeps the direction of each."""
    for index in range(problem.start.link_count):
        problem.directions[index] = scale_complex(problem.directions[index], factor)


@cython.cfunc
@cython.nogil
def unroll_joints(problem: ChainProblem, factor: float) -> Void:
    """Multiply the tangent of half of each joint's bend by `factor`, with no mean rotation.

    Unlike `scale_directions`, it unrolls a hook whose links point back along the chord.
    """
    rotation, mean_rotation, previous = IDENTITY, scale_quaternion(IDENTITY, RATIO_EPSILON), ZERO
    for index in range(problem.start.link_count):
        link = from_stereographic(problem.directions[index])
        direction = Vec3(link.axial, link.transverse.real, link.transverse.imag)
        if problem.start.lengths[index] > FLOAT32_NOISE:
            scalar, axis = 1.0 + dot(previous, direction), cross(previous, direction)
            change = make_quaternion(
                square(scalar) + factor * dot(axis, axis), scale(axis, (factor - 1.0) * scalar)
            )
            rotation, previous = (
                normalize_quaternion(multiply_quaternions(rotation, change)),
                direction,
            )
            mean_rotation = add_quaternions(
                mean_rotation, scale_quaternion(rotation, problem.start.lengths[index])
            )
        problem.unrolled_directions[index] = rotate_vector(rotation, direction)
    inverse_mean = quaternion_to_matrix(invert_rotation(normalize_quaternion(mean_rotation)))
    for index in range(problem.start.link_count):
        direction = transform_vector(inverse_mean, problem.unrolled_directions[index])
        problem.directions[index] = to_stereographic(
            direction.x, make_complex(direction.y, direction.z)
        )


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def measure_opposition(problem: ChainProblem, start_bow: Complex) -> float:
    """Return how far the start pose is one bow against its side, from 0 to 1."""
    cosine = problem.bends.first_bend.real / (abs_complex(problem.bends.first_bend) + RATIO_EPSILON)
    bow_share = square(min(start_bow.real, 0.0)) / (problem.bends.mean_square + RATIO_EPSILON)
    # The direction of a first bend that is small against the other bends is unreliable.
    size = abs_complex(problem.bends.first_bend) / (sqrt(problem.bends.mean_square) + RATIO_EPSILON)
    return smoothstep(-cosine * min(2.0 * size, 1.0) / OPPOSED_COSINE) * smoothstep(
        bow_share / DOMINANT_BOW_SHARE
    )


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def weigh_straight_joints(problem: ChainProblem, min_weight: float) -> float:
    """Set `problem.bow_weights`, and return the share of a whole bow that they leave."""
    definiteness = smoothstep(2.0 * (1.0 - problem.start.distance) / DEFINITE_SLACK - 1.0)
    relative_bend = min(DEFINITE_BEND_FRACTION * problem.bends.mean_bend, DEFINITE_JOINT_BEND)
    definite_bend = DEFINITE_JOINT_BEND + definiteness * (relative_bend - DEFINITE_JOINT_BEND)
    straight_fraction = STRAIGHT_JOINT_BEND / DEFINITE_JOINT_BEND
    weighted_sum, total, previous_midpoint = 0.0, RATIO_EPSILON, 0.0
    problem.straightness = 1.0
    for index in range(problem.start.link_count):
        length, midpoint = problem.start.lengths[index], problem.start.midpoints[index]
        if length > FLOAT32_NOISE:
            fraction = problem.joint_bends[index] / (definite_bend + RATIO_EPSILON)
            weight = 1.0 - (1.0 - min_weight) * smoothstep(
                (fraction - straight_fraction) / (1.0 - straight_fraction)
            )
            arc_length = midpoint - 0.5 * length
            leverage = (midpoint - previous_midpoint) * arc_length * (1.0 - arc_length)
            weighted_sum, total = weighted_sum + weight * leverage, total + leverage
            problem.bow_weights[index], previous_midpoint = weight, midpoint
            problem.straightness = min(problem.straightness, weight)
    return weighted_sum / total


@cython.cfunc
@cython.nogil
def add_bow(
    problem: ChainProblem,
    start_bow: float,
    bow_scale: float,
    start_square: float,
    missing_square: float,
) -> Void:
    """Bend each joint by its weight times its part of a bow that absorbs `missing_square`.

    Args:
        start_bow: The amplitude that the pose already has along `problem.bow_direction`.
    """
    # The bow takes only its share of the shortening, so that the other bends grow as well.
    total_square = start_square + missing_square + RATIO_EPSILON
    share: float = min((square(start_bow) + missing_square) / total_square, 1.0)
    size = sqrt(square(start_bow) + missing_square * share) - abs(start_bow)
    # A bow that changes sides would snap as it passed through straight. It passes through an
    # S-curve instead, or out of the plane if there are only two links.
    direction = problem.bow_direction
    detour = make_complex(-size * safe_sqrt(1.0 - abs_squared(direction) - ROUNDING_EPSILON), 0.0)
    if start_bow < 0.0:
        angle = PI * smoothstep((1.0 - sqrt(start_square / total_square)) / CROSSOVER_FRACTION)
        size -= start_bow * (1.0 - cos(angle))
        detour -= scale_complex(direction, start_bow * sin(angle))
    bow = scale_complex(direction, size)
    if problem.start.significant_count <= 2:
        bow, detour = bow + make_complex(0.0, detour.real), 0j

    offset, previous, mean = 0j, 0j, 0j
    for index in range(problem.start.link_count):
        length = problem.start.lengths[index]
        if length > FLOAT32_NOISE:
            whole = scale_complex(bow, bow_scale * get_bow_profile(problem.start, index))
            whole += scale_complex(detour, get_s_curve_profile(problem.start, index))
            offset += scale_complex(whole - previous, problem.bow_weights[index])
            previous, mean = whole, mean + scale_complex(offset, length)
        problem.directions[index] = problem.directions[index] + offset
    for index in range(problem.start.link_count):
        problem.directions[index] = problem.directions[index] - mean
