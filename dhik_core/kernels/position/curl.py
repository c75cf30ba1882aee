"""Curling a short, nearly straight chain toward its target, as a spine does."""

try:
    import cython
except ImportError:
    from .. import cython_shim as cython

if not cython.compiled:
    from ..math.scalar import PI, RATIO_EPSILON, abs_complex, scale_complex, smoothstep
    from ..primitives import Complex, Index, make_complex, sin, sqrt
    from .geometry import FLOAT32_NOISE
    from .problem import ChainProblem, get_root_direction
    from .stereographic import to_chord_frame

MAX_CURLING_LINKS = cython.declare(Index, 8)
CURLING_JOINT_BEND = cython.declare(cython.double, 0.24)
CURLING_SLACK = cython.declare(cython.double, 0.02)
"""A chain within these three bounds curls. That fades out toward twice the bend or the slack."""
CURLING_DISTANCE = cython.declare(cython.double, 0.45)
"""It also fades out from this distance to 0, where few links cannot form an S-curve."""
SIDE_PREFERENCE = cython.declare(cython.double, 0.55)
"""The swing, relative to the bow's size, at which curling outweighs the side."""
UNRELIABLE_BEND_FRACTION = cython.declare(cython.double, 0.1)


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def measure_flexibility(problem: ChainProblem) -> float:
    """Return how far the chain is short and nearly straight, from 0 to 1."""
    if problem.start.significant_count > MAX_CURLING_LINKS:
        return 0.0
    flexibility = smoothstep(2.0 - problem.bends.max_bend / CURLING_JOINT_BEND)
    flexibility *= smoothstep(2.0 - (1.0 - problem.start.distance) / CURLING_SLACK)
    return flexibility * smoothstep(problem.distance / CURLING_DISTANCE)


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def compute_curl_direction(
    problem: ChainProblem, flexibility: float, total_square: float
) -> Complex:
    """Return the bow with which a chain leaves the root in its start direction, and then turns.

    Where that cancels the side, the result is shorter than 1.
    """
    chord, root = to_chord_frame(problem.axes, problem.start.chord), get_root_direction(problem)
    # The swing of the chord and the first link. As a sine, it fades out behind the root, where a
    # chain could curl either way.
    swing = scale_complex(chord.transverse + root.transverse, 0.5 * flexibility)
    preference = SIDE_PREFERENCE * sqrt(total_square) + FLOAT32_NOISE
    side = preference * smoothstep(1.0 - 0.25 * abs(swing.imag) / preference)
    direction = swing + make_complex(side, 0.0)
    size = abs_complex(direction) + RATIO_EPSILON
    return scale_complex(direction, sin(0.5 * PI * min(size / preference, 1.0)) / size)


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def measure_deviation_from_bow(problem: ChainProblem) -> float:
    """Return how far `problem.bow_direction` is from the pose's own first bend, from 0 to 1."""
    size = abs_complex(problem.bends.first_bend)
    difference = scale_complex(problem.bow_direction, size) - problem.bends.first_bend
    # The direction of a first bend that is small against the other bends is unreliable.
    divisor = size + UNRELIABLE_BEND_FRACTION * sqrt(problem.bends.mean_square) + RATIO_EPSILON
    return smoothstep(abs_complex(difference) / divisor)
