"""Where a chain's tip and last link should go, if not simply to the target and its orientation."""

try:
    import cython
except ImportError:
    from .. import cython_shim as cython

if not cython.compiled:
    from ..math.quaternion import axis_angle_to_quaternion, multiply_quaternions, rotate_vector
    from ..math.scalar import DIVISION_EPSILON, RATIO_EPSILON, clamp, safe_sqrt, square
    from ..math.vector import (
        add,
        add_scaled,
        compute_distance,
        cross,
        dot,
        norm,
        normalize,
        reject,
        scale,
        subtract,
    )
    from ..primitives import Quat, Vec3, Void, acos, atan2, expm1
    from .goal_chain import GoalChain, get_start_link

MAX_SOFT_EXPONENT = cython.declare(cython.double, 1e3)
TIE_BREAKER = cython.declare(Vec3, Vec3(0.8e-13, 0.36e-13, 0.48e-13))
"""Chooses an axis for a link that must rotate away from exactly where it points."""


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def soften_distance(distance: float, reach: float, zone: float) -> float:
    """Return `distance`, or within `zone` of `reach`, one that approaches it exponentially."""
    excess = max(distance - (reach - zone), 0.0)
    exponent = min(excess, MAX_SOFT_EXPONENT * zone) / (zone + DIVISION_EPSILON)
    return distance - excess - zone * expm1(-exponent)


@cython.cfunc
@cython.nogil
def compute_effective_target(chain: GoalChain) -> Void:
    """Set `softened_target`, `clearance` and `effective_target`."""
    target, length = subtract(chain.goal.target, chain.start.root), chain.start.length
    if chain.goal.softness * length > 0.0:
        distance = soften_distance(norm(target), length, chain.goal.softness * length)
        target = scale(target, distance / (norm(target) + DIVISION_EPSILON))
    chain.softened_target = chain.effective_target = target
    if chain.goal.has_floor:
        height = dot(chain.goal.floor_normal, chain.start.root) + chain.goal.floor_offset
        chain.clearance = max(height, 0.0)
        chain.effective_target = clamp_target(
            target, length, chain.goal.floor_normal, chain.clearance
        )


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def clamp_length(vector: Vec3, max_length: float) -> Vec3:
    length = norm(vector)
    return scale(vector, max_length / length) if length > max_length else vector


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def clamp_target(target: Vec3, length: float, normal: Vec3, clearance: float) -> Vec3:
    """Return `target`, or the nearest point in reach on the floor if the tip would be below it."""
    if dot(clamp_length(target, length), normal) >= -clearance:
        return target
    radius = safe_sqrt(square(length) - square(clearance))
    return add_scaled(clamp_length(reject(target, normal), radius), normal, -clearance)


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def constrain_end_delta(chain: GoalChain, delta: Quat, target: Vec3) -> Quat:
    """Return the delta of the end joint that is nearest to `delta` and lets the tip reach `target`.

    The other links must reach the end joint, and with soft reach they ease into full reach too.
    """
    link, length = (
        get_start_link(chain, chain.link_count - 1),
        chain.start.lengths[chain.link_count - 1],
    )
    if length == 0.0:
        return delta
    if chain.goal.has_floor:
        height = dot(target, chain.goal.floor_normal) + chain.clearance
        delta = constrain_extent(delta, link, chain.goal.floor_normal, -length, height)
    outer_reach, max_length = 0.0, 0.0
    for index in range(chain.link_count - 1):
        outer_reach += chain.start.lengths[index]
        max_length = max(max_length, chain.start.lengths[index])
    inner_reach = max(2.0 * max_length - outer_reach, 0.0)
    if chain.goal.softness > 0.0:
        softening = subtract(subtract(chain.goal.target, chain.start.root), chain.softened_target)
        wrist_distance = compute_distance(add(target, softening), rotate_vector(delta, link))
        zone = min(chain.goal.softness * chain.start.length, outer_reach)
        outer_reach = max(soften_distance(wrist_distance, outer_reach, zone), inner_reach)
        # Soft reach must not bend the start pose when the goal matches it, so the bound is at least
        # the start pose's own, less a term that grows with the goal's distance from that pose.
        deviation = square(compute_distance(target, chain.start.chord)) + square(
            compute_distance(rotate_vector(delta, link), link)
        )
        start_reach = compute_distance(chain.start.chord, link)
        outer_reach = max(outer_reach, start_reach - deviation / (zone + DIVISION_EPSILON))
    # By the law of cosines, a bound on the wrist's distance bounds the link's extent on the chord.
    distance = norm(target)
    squares, divisor = (
        square(distance) + square(length),
        2.0 * distance + RATIO_EPSILON * length + DIVISION_EPSILON,
    )
    min_extent, max_extent = (
        (squares - square(outer_reach)) / divisor,
        (squares - square(inner_reach)) / divisor,
    )
    return constrain_extent(delta, link, normalize(target), min_extent, max_extent)


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def constrain_extent(
    delta: Quat, link: Vec3, axis: Vec3, min_extent: float, max_extent: float
) -> Quat:
    """Change `delta` by the least angle that puts the rotated `link` in a range along `axis`."""
    length, direction = norm(link), normalize(rotate_vector(delta, link))
    if length * norm(axis) == 0.0:
        return delta
    max_angle = acos(clamp(min_extent, -length, length) / length)
    min_angle = acos(clamp(max_extent, -length, length) / length)
    angle = atan2(norm(cross(axis, direction)), dot(axis, direction))
    pivot = normalize(reject(cross(axis, add(direction, TIE_BREAKER)), axis))
    return multiply_quaternions(
        axis_angle_to_quaternion(pivot, clamp(angle, min_angle, max_angle) - angle), delta
    )
