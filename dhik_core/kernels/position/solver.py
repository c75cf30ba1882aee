"""The stages of a position solve: alignment, an estimate by FABRIK or a shape, and gap closure."""

try:
    import cython
except ImportError:
    from .. import cython_shim as cython

if not cython.compiled:
    from ..array_access import read_number, read_vector
    from ..columns import (
        DIRECTION_COLUMN,
        EASE_COLUMN,
        ENVELOPE_COLUMN,
        HALF_WAVES_COLUMN,
        HANDEDNESS_COLUMN,
        KEEPS_SIDE_COLUMN,
        MAX_ITERATIONS_COLUMN,
        PHASE_COLUMN,
        SHAPE_COLUMN,
        STRENGTH_COLUMN,
        TAPER_PITCH_COLUMN,
        TAPER_RADIUS_COLUMN,
        TOLERANCE_COLUMN,
        TURNS_COLUMN,
    )
    from ..math.vector import ZERO, add_scaled, compute_distance, scale
    from ..primitives import (
        ComplexArray,
        Flag,
        Index,
        Input2,
        Input3,
        Vec3,
        Vec3Array,
        Void,
        allocate_complexes,
        allocate_vectors,
        make_complex,
    )
    from ..tags import (
        REASON_FOLDED,
        REASON_NONE,
        REASON_STRAIGHT,
        REASON_TWO_LINKS,
        SHAPE_ARC,
        SHAPE_CATENARY,
        SHAPE_CURVE,
        SHAPE_ELASTIC,
        SHAPE_HELIX,
        SHAPE_NONE,
        SHAPE_SINUSOID,
    )
    from .alignment import align_chain
    from .arc import ArcResidual, Circle, estimate_arc
    from .blends import apply_root_ease, blend_with_fabrik
    from .catenary import estimate_catenary
    from .curve_fit import CurveFit
    from .elastic import Elastica, estimate_elastic
    from .fabrik import estimate_fabrik
    from .gap_closure import close_gap
    from .geometry import measure_chain
    from .helix import Coil, estimate_helix
    from .problem import ChainProblem, SolverSettings, report_fallback
    from .profile import Profile, estimate_profile, load_profile
    from .sinusoid import Wave, estimate_sinusoid
    from .stereographic import BACKWARD_DIRECTION, from_chord_frame, from_stereographic
    from .two_bone import solve_two_bone

REACH_EPSILON = cython.declare(cython.double, 1e-14)
"""A target within this many chain lengths of a reach bound is on it."""
DEFAULT_MAX_ITERATIONS = cython.declare(Index, 100)


@cython.cclass
class ShapeWorkspace:
    """The curves and the working arrays of all shapes.

    Attributes:
        unblended_directions: The shape's estimate before `strength` and `ease` apply.
    """

    fit: CurveFit
    arc_residual: ArcResidual
    circle: Circle
    wave: Wave
    coil: Coil
    rod: Elastica
    profile: Profile
    unblended_directions: ComplexArray
    blend_directions: ComplexArray

    def __init__(self, problem: ChainProblem) -> None:
        link_count = problem.start.link_count
        self.fit = CurveFit(link_count)
        self.arc_residual = ArcResidual(problem)
        self.circle = Circle(link_count)
        self.wave = Wave(link_count)
        self.coil = Coil(link_count)
        self.rod = Elastica(link_count)
        self.profile = Profile(link_count)
        self.unblended_directions = allocate_complexes(link_count)
        self.blend_directions = allocate_complexes(link_count)


@cython.cclass
class PositionSolver:
    """A `ChainProblem` and its solution, for chains of one link count.

    Attributes:
        shapes: It is allocated when the first shape is loaded.
        directions: The solved links as unit vectors, in the caller's space.
        error: The distance from the tip to the target, in the caller's unit.
    """

    problem: ChainProblem
    has_shapes: Flag
    shapes: ShapeWorkspace
    directions: Vec3Array
    error: float
    iteration_count: Index

    def __init__(self, link_count: Index) -> None:
        self.problem = ChainProblem(link_count)
        self.has_shapes = False
        self.directions = allocate_vectors(link_count)


@cython.cfunc
@cython.with_gil
def allocate_shapes(solver: PositionSolver) -> Void:
    solver.shapes = ShapeWorkspace(solver.problem)
    solver.has_shapes = True


@cython.cfunc
@cython.nogil
def load_solver(
    solver: PositionSolver, table: Input2, curve_points: Input3, batch_index: Index
) -> Void:
    """Read the settings from the first columns of `table`, and any `curve_points` `(B, m, 3)`."""
    read_settings(solver.problem.settings, table, batch_index)
    if solver.problem.settings.shape != SHAPE_NONE and not solver.has_shapes:
        allocate_shapes(solver)
    if solver.problem.settings.shape == SHAPE_CURVE:
        load_profile(solver.shapes.profile, curve_points, batch_index)


@cython.cfunc
@cython.nogil
def read_settings(settings: SolverSettings, table: Input2, batch_index: Index) -> Void:
    settings.shape = cython.cast(Index, read_number(table, batch_index, SHAPE_COLUMN))
    settings.tolerance = read_number(table, batch_index, TOLERANCE_COLUMN)
    settings.max_iterations = cython.cast(
        Index, read_number(table, batch_index, MAX_ITERATIONS_COLUMN)
    )
    settings.strength = read_number(table, batch_index, STRENGTH_COLUMN)
    settings.ease = read_number(table, batch_index, EASE_COLUMN)
    settings.half_waves = read_number(table, batch_index, HALF_WAVES_COLUMN)
    settings.phase = read_number(table, batch_index, PHASE_COLUMN)
    settings.envelope = read_number(table, batch_index, ENVELOPE_COLUMN)
    settings.turns = read_number(table, batch_index, TURNS_COLUMN)
    settings.handedness = read_number(table, batch_index, HANDEDNESS_COLUMN)
    settings.taper_radius = read_number(table, batch_index, TAPER_RADIUS_COLUMN)
    settings.taper_pitch = read_number(table, batch_index, TAPER_PITCH_COLUMN)
    settings.direction = read_vector(table, batch_index, DIRECTION_COLUMN)
    settings.keeps_side = read_number(table, batch_index, KEEPS_SIDE_COLUMN) != 0.0


@cython.cfunc
@cython.nogil
def select_fabrik(settings: SolverSettings, tolerance: float) -> Void:
    settings.shape, settings.tolerance = SHAPE_NONE, tolerance
    settings.max_iterations, settings.keeps_side = DEFAULT_MAX_ITERATIONS, True


@cython.cfunc
@cython.nogil
def solve_positions(solver: PositionSolver) -> Void:
    """Solve `solver.problem`, whose settings, start links, target, pole and side are set."""
    measure_chain(solver.problem.start)
    align_chain(solver.problem)
    solver.iteration_count, solver.problem.bow_direction = 0, make_complex(1.0, 0.0)
    if not solve_degenerate_reach(solver.problem):
        if solver.problem.settings.shape == SHAPE_NONE:
            estimate_fabrik(solver.problem)
        else:
            estimate_shape(solver.problem, solver.shapes)
        solver.iteration_count = close_gap(solver.problem)
    tip, axes = ZERO, solver.problem.axes
    for index in range(solver.problem.start.link_count):
        direction = from_chord_frame(axes, from_stereographic(solver.problem.directions[index]))
        solver.directions[index] = direction
        tip = add_scaled(tip, direction, solver.problem.start.lengths[index])
    solver.error = compute_distance(scale(tip, solver.problem.start.length), solver.problem.target)


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def get_solved_length(solver: PositionSolver, index: Index) -> float:
    return solver.problem.start.lengths[index] * solver.problem.start.length


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def get_solved_link(solver: PositionSolver, index: Index) -> Vec3:
    return scale(solver.directions[index], get_solved_length(solver, index))


@cython.cfunc
@cython.nogil
def solve_degenerate_reach(problem: ChainProblem) -> Flag:
    """Set the reach bound. If the pose must be straight or folded, set it and return True."""
    inner_reach = 2.0 * problem.start.max_length - 1.0
    problem.inner_reach = inner_reach if inner_reach > REACH_EPSILON else 0.0
    problem.parameter, problem.reason = 0.0, REASON_NONE
    if problem.inner_reach > 0.0 and problem.distance < inner_reach + REACH_EPSILON:
        problem.reason = REASON_FOLDED
    elif max(problem.distance, inner_reach) > 1.0 - REACH_EPSILON or problem.start.length == 0.0:
        problem.reason = REASON_STRAIGHT
    else:
        return False
    for index in range(problem.start.link_count):
        is_backward: Flag = problem.reason == REASON_FOLDED and index != problem.start.longest_index
        problem.directions[index] = make_complex(BACKWARD_DIRECTION if is_backward else 0.0, 0.0)
    return True


@cython.cfunc
@cython.nogil
def estimate_shape(problem: ChainProblem, shapes: ShapeWorkspace) -> Void:
    """Set `problem.directions` to the shape, blended by its `ease` and `strength`."""
    shape, link_count = problem.settings.shape, problem.start.link_count
    has_two_links: Flag = problem.start.significant_count <= 2
    is_two_bone: Flag = has_two_links and shape != SHAPE_ARC and shape != SHAPE_CATENARY
    if is_two_bone:
        report_fallback(problem, REASON_TWO_LINKS)
    if shape == SHAPE_ARC:
        estimate_arc(problem, shapes.arc_residual, shapes.circle)
    elif shape == SHAPE_CATENARY:
        estimate_catenary(problem)
    elif shape == SHAPE_SINUSOID:
        estimate_sinusoid(problem, shapes.fit, shapes.wave)
    elif shape == SHAPE_HELIX:
        estimate_helix(problem, shapes.fit, shapes.coil)
    elif shape == SHAPE_ELASTIC:
        estimate_elastic(problem, shapes.rod)
    else:
        estimate_profile(problem, shapes.fit, shapes.profile)
    if is_two_bone:
        for index in range(link_count):
            problem.directions[index] = make_complex(-problem.start.midpoints[index], 0.0)
        solve_two_bone(problem)

    for index in range(link_count):
        shapes.unblended_directions[index] = problem.directions[index]
    if problem.settings.ease > 0.0 and not has_two_links:
        apply_root_ease(problem)
    if problem.settings.strength < 1.0:
        blend_with_fabrik(problem, shapes.blend_directions)
