"""Deflecting a solved chain sideways until it clears a plane, with both ends fixed.

The part of its bend that is toward the plane shrinks, and a level bow takes up that slack. A chain
of few links cannot be laid along the plane link by link, since it would snap between poses.
"""

try:
    import cython
except ImportError:
    from .. import cython_shim as cython

if not cython.compiled:
    from ..math.scalar import (
        PI,
        RATIO_EPSILON,
        abs_complex,
        clamp,
        dot_complex,
        scale_complex,
        square,
    )
    from ..primitives import (
        ChordVector,
        Complex,
        ComplexArray,
        Index,
        Vec3,
        Void,
        allocate_complexes,
        cos,
        make_complex,
        sin,
        sqrt,
    )
    from .gap_closure import close_gap
    from .geometry import FLOAT32_NOISE, compute_bow_scale, get_bow_profile, get_s_curve_profile
    from .problem import ChainProblem
    from .stereographic import from_stereographic, project_direction, to_chord_frame

SIDE_BIAS = cython.declare(cython.double, 0.5)
"""A level bow keeps its own side if it is twice this, relative to the first bow that is added."""
DEFLECTION_STEP_COUNT = cython.declare(Index, 5)


@cython.cclass
class Deflection:
    """The working state of `deflect_chain`.

    Attributes:
        normal: The plane's, in the chord frame.
        clearance: The root's height above the plane, in chain lengths.
        upward: The transverse unit vector away from the plane, and `level` that along it.
        base_directions: The stereographic directions before the deflection.
        upward_square: The mean square of their unit vectors along `upward`.
        depth: How far below the chord the lowest joint is, in chain lengths.
        level_bow: The amplitude of their bow along `level`.
        side_margin: Half the range of `level_bow` in which the bow changes sides. It is the same
            in every step, or the side and the height would amplify each other's changes.
    """

    problem: ChainProblem
    normal: ChordVector
    clearance: float
    upward: Complex
    level: Complex
    base_directions: ComplexArray
    upward_square: float
    bow_scale: float
    level_bow: float
    depth: float
    side_margin: float

    def __init__(self, problem: ChainProblem) -> None:
        self.problem = problem
        self.base_directions = allocate_complexes(problem.start.link_count)


@cython.cfunc
@cython.nogil
def deflect_chain(deflection: Deflection, normal: Vec3, clearance: float, side: float) -> Void:
    """Change the solved `problem.directions` as little as clears the plane.

    Args:
        clearance: The root's height along the unit `normal`, in the caller's unit.
        side: 1 if a chain that bends straight down goes to the left of its chord, or else -1.
    """
    deflection.normal = to_chord_frame(deflection.problem.axes, normal)
    deflection.clearance = clearance / deflection.problem.start.length
    height = measure_lowest_joint(deflection)
    if height >= 0.0:
        return 0
    transverse = deflection.normal.transverse + make_complex(RATIO_EPSILON, 0.0)
    deflection.upward = scale_complex(transverse, 1.0 / abs_complex(transverse))
    deflection.level = deflection.upward * make_complex(0.0, -side)
    measure_base_pose(deflection)
    first_fraction = max(1.0 + height / deflection.depth, 0.0)
    deflection.side_margin = SIDE_BIAS * compute_added_bow(deflection, first_fraction)
    # Exact root finding would jump wherever the height is not monotonic in the fraction.
    fraction = 1.0
    for _ in range(DEFLECTION_STEP_COUNT):
        fraction = max(fraction + height / deflection.depth, 0.0)
        estimate_deflection(deflection, fraction)
        close_gap(deflection.problem)
        height = measure_lowest_joint(deflection)
        if height >= 0.0 or fraction == 0.0:
            break
    return 0


@cython.cfunc
@cython.nogil
def measure_base_pose(deflection: Deflection) -> Void:
    deflection.bow_scale = compute_bow_scale(deflection.problem.start)
    deflection.upward_square = deflection.level_bow = 0.0
    offset, deflection.depth = 0.0, FLOAT32_NOISE
    for index in range(deflection.problem.start.link_count):
        deflection.base_directions[index] = deflection.problem.directions[index]
        transverse = from_stereographic(deflection.problem.directions[index]).transverse
        length = deflection.problem.start.lengths[index]
        bow = deflection.bow_scale * get_bow_profile(deflection.problem.start, index)
        offset += length * dot_complex(transverse, deflection.normal.transverse)
        deflection.depth = max(deflection.depth, -offset)
        deflection.upward_square += length * square(dot_complex(transverse, deflection.upward))
        deflection.level_bow += length * bow * dot_complex(transverse, deflection.level)


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def compute_added_bow(deflection: Deflection, fraction: float) -> float:
    """Return the amplitude that takes up the slack, if `fraction` of the bend is kept."""
    return sqrt((1.0 - square(fraction)) * deflection.upward_square)


@cython.cfunc
@cython.nogil
def estimate_deflection(deflection: Deflection, fraction: float) -> Void:
    """Keep `fraction` of the bend toward the plane, and turn the rest into a level bow."""
    added = compute_added_bow(deflection, fraction)
    size = sqrt(square(deflection.level_bow) + square(added))
    # The bow changes sides through a raised S-curve. Two links have no S-curve, and would invert.
    phase = clamp(1.0 + deflection.level_bow / (deflection.side_margin + RATIO_EPSILON), -1.0, 1.0)
    if deflection.problem.start.significant_count <= 2:
        phase = 1.0 if deflection.level_bow > -FLOAT32_NOISE else -1.0
    bow = (size * sin(0.5 * PI * phase) - deflection.level_bow) * deflection.bow_scale
    detour = size * cos(0.5 * PI * phase)
    lift = detour * deflection.bow_scale
    for index in range(deflection.problem.start.link_count):
        link = from_stereographic(deflection.base_directions[index])
        rise = (fraction - 1.0) * dot_complex(link.transverse, deflection.upward)
        rise += lift * get_bow_profile(deflection.problem.start, index)
        shift = bow * get_bow_profile(deflection.problem.start, index)
        shift += detour * get_s_curve_profile(deflection.problem.start, index)
        deflection.problem.directions[index] = project_direction(
            link.axial,
            link.transverse
            + scale_complex(deflection.upward, rise)
            + scale_complex(deflection.level, shift),
        )


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def measure_lowest_joint(deflection: Deflection) -> float:
    """Return the least height of the joints between the significant links."""
    height, min_height = deflection.clearance, 1.0
    for index in range(deflection.problem.start.link_count):
        length = deflection.problem.start.lengths[index]
        if length > FLOAT32_NOISE and index > deflection.problem.start.first_index:
            min_height = min(min_height, height)
        link = from_stereographic(deflection.problem.directions[index])
        height += length * (
            link.axial * deflection.normal.axial
            + dot_complex(link.transverse, deflection.normal.transverse)
        )
    return min_height
