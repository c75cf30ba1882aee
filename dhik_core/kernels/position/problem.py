"""The input and the working state of a position solve."""

try:
    import cython
except ImportError:
    from .. import cython_shim as cython

if not cython.compiled:
    from ..math.scalar import RATIO_EPSILON, abs_squared, scale_complex
    from ..math.vector import normalize
    from ..primitives import (
        BendMeasures,
        ChordVector,
        Complex,
        ComplexArray,
        Flag,
        FloatArray,
        Index,
        Mat3,
        Vec3,
        Vec3Array,
        Void,
        allocate_complexes,
        allocate_floats,
        allocate_vectors,
    )
    from ..tags import REASON_NONE, SHAPE_NONE
    from .geometry import ChainGeometry, get_first_direction
    from .stereographic import from_chord_frame, from_stereographic, to_chord_frame


@cython.cclass
class SolverSettings:
    """The fields of `Fabrik` or `ShapeIK` and of its shape, for one batch entry.

    Attributes:
        shape: A `SHAPE_` tag.
        handedness: 1 for a right-handed helix, and -1 for a left-handed one.
        direction: A unit vector or zero: `gravity`, `end_direction` or a curve's `side`.
        keeps_side: Whether the chain has a knee or a hinge, and so must not curl toward the target.
    """

    shape: Index
    tolerance: float
    max_iterations: Index
    strength: float
    ease: float
    half_waves: float
    phase: float
    envelope: float
    turns: float
    handedness: float
    taper_radius: float
    taper_pitch: float
    direction: Vec3
    keeps_side: Flag


@cython.cclass
class ChainProblem:
    """One chain and its target. Solvers work in the chord frame, in units of the chain's length.

    There the root is at 0, the target at `distance` on the axial axis, and the bend direction on
    the real transverse axis.

    Attributes:
        start: The start pose.
        target: Relative to the root, in the caller's space, as are `pole` and `side`.
        side: The bend direction of the start pose. If it is zero, the pose's own is used.
        start_axes: The chord, the bend direction and their normal, in the start pose.
        axes: The same after alignment with the target and the pole.
        directions: The stereographic link directions: first an estimate, and then the solution.
        joint_bends: For each link, about its angle to the one before in the start pose.
        bow_weights: For each link, from 0 to 1, how far its joint takes FABRIK's bow.
        bow_direction: Where that bow bulges. It is 1, the bend direction, unless the chain curls.
        straightness: The least of `bow_weights`, or 0 if the chain is not shortened.
        parameter: The length that a shape solved for.
        reason: A `REASON_` tag: why the pose is not the requested one.
    """

    start: ChainGeometry
    settings: SolverSettings
    target: Vec3
    has_pole: Flag
    pole: Vec3
    side: Vec3
    start_axes: Mat3
    axes: Mat3
    distance: float
    inner_reach: float
    directions: ComplexArray
    saved_directions: ComplexArray
    bends: BendMeasures
    joint_bends: FloatArray
    bow_weights: FloatArray
    bow_direction: Complex
    straightness: float
    unrolled_directions: Vec3Array
    log_scale_excess: float
    parameter: float
    reason: Index

    def __init__(self, link_count: Index) -> None:
        self.start = ChainGeometry(link_count)
        self.settings = SolverSettings()
        self.directions = allocate_complexes(link_count)
        self.saved_directions = allocate_complexes(link_count)
        self.unrolled_directions = allocate_vectors(link_count)
        self.joint_bends = allocate_floats(link_count)
        self.bow_weights = allocate_floats(link_count)


@cython.cfunc
@cython.nogil
def report_fallback(problem: ChainProblem, reason: Index) -> Void:
    """Store `reason`, unless there is an earlier one."""
    if problem.reason == REASON_NONE:
        problem.reason = reason


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def get_bow_direction(problem: ChainProblem) -> Vec3:
    """Return the unit vector toward which a solved chain bulges, in the caller's space."""
    if problem.settings.shape != SHAPE_NONE or abs_squared(problem.bow_direction) < RATIO_EPSILON:
        return problem.axes.y
    return normalize(from_chord_frame(problem.axes, ChordVector(0.0, problem.bow_direction)))


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def get_root_direction(problem: ChainProblem) -> ChordVector:
    """Return the direction that the first significant link had before the alignment."""
    return to_chord_frame(problem.axes, get_first_direction(problem.start))


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def compute_tip_residual(problem: ChainProblem) -> ChordVector:
    """Return the vector from the tip of `problem.directions` to the target."""
    axial, transverse = problem.distance, 0j
    for index in range(problem.start.link_count):
        direction = from_stereographic(problem.directions[index])
        axial -= direction.axial * problem.start.lengths[index]
        transverse -= scale_complex(direction.transverse, problem.start.lengths[index])
    return ChordVector(axial, transverse)
