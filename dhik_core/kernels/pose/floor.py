"""Lifting an analytic pose above the floor."""

try:
    import cython
except ImportError:
    from .. import cython_shim as cython

if not cython.compiled:
    from ..math.scalar import safe_sqrt, square
    from ..math.vector import ZERO, add, add_scaled, cross, dot, norm, normalize, reject, scale
    from ..position.deflection import deflect_chain
    from ..position.solver import get_solved_length, select_fabrik, solve_positions
    from ..position.stereographic import from_chord_frame, from_stereographic
    from ..primitives import Flag, Index, Vec3, Void
    from ..tags import REASON_FOLDED, REASON_STRAIGHT
    from .goal_chain import GoalChain

VERTICAL_ANGLE = cython.declare(cython.double, 1e-9)
"""A chord within this many radians of the normal has no left or right."""
MAX_DEFLECTED_LINKS = cython.declare(Index, 4)
"""A chain of more links is laid along the floor instead."""
FLOOR_TOLERANCE = cython.declare(cython.double, 1e-12)


@cython.cfunc
@cython.nogil
def lift_above_floor(chain: GoalChain) -> Void:
    """Move `analytic.directions` above the floor. The lengths and the ends do not change."""
    reason = chain.solver.problem.reason
    is_rigid: Flag = reason in (REASON_STRAIGHT, REASON_FOLDED)
    if chain.solver.problem.start.significant_count <= MAX_DEFLECTED_LINKS and not is_rigid:
        deflect_chain(
            chain.deflection, chain.goal.floor_normal, chain.clearance, chain.goal.floor_side
        )
        for index in range(chain.link_count):
            chain.analytic.directions[index] = from_chord_frame(
                chain.solver.problem.axes,
                from_stereographic(chain.solver.problem.directions[index]),
            )
    else:
        project_chain(chain)


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def get_analytic_link(chain: GoalChain, index: Index) -> Vec3:
    return scale(chain.analytic.directions[index], get_solved_length(chain.solver, index))


@cython.cfunc
@cython.nogil
def project_chain(chain: GoalChain) -> Void:
    """Lay the part of the chain that is below the floor along it.

    The sunken part is folded up onto the floor. That fixes each link's rise, and leaves a planar
    chain of projections, whose tip FABRIK returns to its position.
    """
    normal, height, min_height, chord = chain.goal.floor_normal, chain.clearance, 0.0, ZERO
    for index in range(chain.link_count):
        link = get_analytic_link(chain, index)
        height += dot(link, normal)
        min_height, chord = min(min_height, height), add(chord, reject(link, normal))
    if min_height >= 0.0:
        return 0

    fold_direction, height = find_fold_direction(chain, chord), chain.clearance
    for index in range(chain.link_count):
        link = get_analytic_link(chain, index)
        next_height = height + dot(link, normal)
        rise = max(next_height, 0.0) - max(height, 0.0)
        depth_change = max(-next_height, 0.0) - max(-height, 0.0)
        heading = normalize(add_scaled(reject(link, normal), fold_direction, depth_change))
        chain.floor_solver.problem.start.links[index] = scale(
            heading, safe_sqrt(dot(link, link) - square(rise))
        )
        chain.analytic.directions[index], height = scale(normal, rise), next_height
    select_fabrik(chain.floor_solver.problem.settings, FLOOR_TOLERANCE)
    chain.floor_solver.problem.target, chain.floor_solver.problem.side = chord, fold_direction
    chain.floor_solver.problem.has_pole = False
    solve_positions(chain.floor_solver)
    for index in range(chain.link_count):
        rise_vector, length = (
            chain.analytic.directions[index],
            get_solved_length(chain.solver, index),
        )
        heading = normalize(reject(chain.floor_solver.directions[index], normal))
        width = safe_sqrt(square(length) - dot(rise_vector, rise_vector))
        chain.analytic.directions[index] = normalize(add_scaled(rise_vector, heading, width))
    return 0


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def find_fold_direction(chain: GoalChain, chord: Vec3) -> Vec3:
    """Return the level direction on `floor_side` of `chord`, so a moving chain keeps its side."""
    normal = chain.goal.floor_normal
    left = cross(normal, chord)
    if norm(left) <= VERTICAL_ANGLE * chain.solver.problem.start.length:
        left = cross(normal, chain.solver.problem.axes.y)
    return scale(normalize(left), chain.goal.floor_side)
