"""From link directions to local rotations, with the shortest arc for each joint.

A *delta* is a joint's rotation from the start pose to the solved pose, in the skeleton's space.
"""

try:
    import cython
except ImportError:
    from . import cython_shim as cython

if not cython.compiled:
    from .math.matrix import compute_determinant, transform_transposed, transform_vector
    from .math.quaternion import (
        dot_quaternions,
        get_vector_part,
        invert_rotation,
        make_quaternion,
        multiply_quaternions,
        normalize_quaternion,
    )
    from .math.scalar import square, wrap_angle
    from .math.vector import (
        add_scaled,
        cross,
        dot,
        find_least_aligned_axis,
        norm,
        normalize,
        scale,
        subtract,
    )
    from .primitives import Mat3, Quat, Vec3, atan2, copysign, sqrt

REVERSAL_COSINE = cython.declare(cython.double, 1e-5)
"""A link whose half angle of rotation has a smaller cosine is reversed, and has no unique arc."""
ACCURATE_COSINE = cython.declare(cython.double, 0.1)
"""Below this cosine, cancellation loses digits, and the projection is repeated."""


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def project_rotation(q: Quat, start: Vec3, end: Vec3) -> Quat:
    """Project `q` orthogonally onto the quaternions that rotate the unit vector `start` to `end`.

    The result is `(q - end q start) / 2`: `q` followed by the shortest arc that completes the
    rotation, times the cosine of half that arc. For a zero `start`, it is `q / 2`.
    """
    vector = get_vector_part(q)
    product_scalar, product_vector = (
        -dot(vector, start),
        add_scaled(cross(vector, start), start, q.w),
    )
    sandwich = add_scaled(cross(end, product_vector), end, product_scalar)
    return make_quaternion(
        0.5 * (q.w + dot(end, product_vector)), scale(subtract(vector, sandwich), 0.5)
    )


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def compute_link_delta(parent_delta: Quat, start: Vec3, end: Vec3, bend_direction: Vec3) -> Quat:
    """Return the delta nearest to `parent_delta` that rotates the link direction `start` to `end`.

    Args:
        start: A unit vector, or zero for a link with no length.
        bend_direction: That of the start pose. A reversed link rotates through it.
    """
    delta = project_rotation(parent_delta, start, end)
    if dot_quaternions(delta, delta) < square(ACCURATE_COSINE):
        if dot_quaternions(delta, delta) < square(REVERSAL_COSINE):
            axis = cross(start, bend_direction)
            if norm(axis) <= REVERSAL_COSINE:
                axis = cross(start, find_least_aligned_axis(start))
            delta = multiply_quaternions(parent_delta, make_quaternion(0.0, normalize(axis)))
        delta = project_rotation(normalize_quaternion(delta), start, end)
    return normalize_quaternion(delta)


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def to_local_delta(delta: Quat, axes: Mat3) -> Quat:
    """Express the rotation `delta` about a joint's own `axes`, with a nonnegative scalar part."""
    vector = get_vector_part(delta)
    axis = transform_transposed(axes, vector)
    squared_norm = dot(axis, axis)
    factor = sqrt(dot(vector, vector) / squared_norm) if squared_norm > 0.0 else 0.0
    # A mirrored joint rotates the opposite way about the same axis.
    factor = copysign(factor, compute_determinant(axes) * copysign(1.0, delta.w))
    return make_quaternion(abs(delta.w), scale(axis, factor))


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def to_world_delta(delta: Quat, axes: Mat3) -> Quat:
    """Express the rotation `delta` about a joint's own `axes` in their space. Its sign is kept."""
    vector = get_vector_part(delta)
    size = copysign(norm(vector), compute_determinant(axes))
    return make_quaternion(delta.w, scale(normalize(transform_vector(axes, vector)), size))


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def compute_roll_angle(current: Quat, desired: Quat, axis: Vec3) -> float:
    """Return the twist about `axis` from `current` to `desired`, in [-π, π]."""
    difference = multiply_quaternions(desired, invert_rotation(current))
    return wrap_angle(2.0 * atan2(dot(get_vector_part(difference), axis), difference.w))
