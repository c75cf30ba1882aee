"""Functions of real and complex numbers."""

try:
    import cython
except ImportError:
    from .. import cython_shim as cython

if not cython.compiled:
    from ..primitives import Complex, copysign, cos, make_complex, rint, sin, sqrt

PI = cython.declare(cython.double, 3.141592653589793)
TAU = cython.declare(cython.double, 2.0 * PI)
HUGE = cython.declare(cython.double, 1e300)
DIVISION_EPSILON = cython.declare(cython.double, 1e-300)
"""Added to a divisor so that 0 / 0 gives 0. It changes no other quotient."""
RATIO_EPSILON = cython.declare(cython.double, 1e-30)
"""The same for quantities of order 1, where the quotient must also be safe to square."""
ROUNDING_EPSILON = cython.declare(cython.double, 1e-15)
"""The rounding error of a float64 sum of order 1."""


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def clamp(value: float, minimum: float, maximum: float) -> float:
    return min(max(value, minimum), maximum)


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def square(value: float) -> float:
    return value * value


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def smoothstep(value: float) -> float:
    """Return the cubic Hermite step, which rises from 0 to 1 as `value` does."""
    value = clamp(value, 0.0, 1.0)
    return value * value * (3.0 - 2.0 * value)


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def safe_sqrt(value: float) -> float:
    """Return the square root of `value`, or 0 if rounding has made it negative."""
    return sqrt(max(value, 0.0))


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def get_sign(value: float) -> float:
    return copysign(1.0, value) if value != 0.0 else 0.0


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def wrap_angle(angle: float) -> float:
    """Return the equivalent of `angle` in [-π, π]."""
    return angle - TAU * rint(angle / TAU)


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def fold_angle(angle: float, max_angle: float) -> float:
    """Return `angle` up to `max_angle`, and from there one that returns to 0 at ±π."""
    return copysign(min(abs(angle), max_angle * (PI - abs(angle)) / (PI - max_angle)), angle)


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def abs_squared(value: Complex) -> float:
    return value.real * value.real + value.imag * value.imag


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def abs_complex(value: Complex) -> float:
    """Return `abs(value)`. C and Python round their built-in versions differently."""
    return sqrt(abs_squared(value))


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def dot_complex(a: Complex, b: Complex) -> float:
    """Return the dot product of `a` and `b` as plane vectors."""
    return a.real * b.real + a.imag * b.imag


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def scale_complex(value: Complex, factor: float) -> Complex:
    """Return `value * factor`. The operator would convert `factor` to a complex number first."""
    return make_complex(value.real * factor, value.imag * factor)


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def make_phasor(angle: float) -> Complex:
    return make_complex(cos(angle), sin(angle))
