"""FABRIK (Aristidou and Lasenby, 2011), as an estimate. docs/solvers.md lists the differences."""

try:
    import cython
except ImportError:
    from .. import cython_shim as cython

if not cython.compiled:
    from ..math.scalar import RATIO_EPSILON, scale_complex
    from ..primitives import ChordVector, Index, Void
    from .bending import bend_start_pose
    from .problem import ChainProblem, compute_tip_residual
    from .stereographic import from_stereographic, measure_chord_vector, to_stereographic
    from .two_bone import solve_two_bone

SWEEP_COUNT = cython.declare(Index, 1)
"""A fixed count keeps the pose continuous. docs/solvers.md has the measurements behind it."""
SWEEP_LEAD = cython.declare(cython.double, 1.1)
"""How far beyond its previous position a link's far joint is aimed at, relative to the gap."""


@cython.cfunc
@cython.nogil
def estimate_fabrik(problem: ChainProblem) -> Void:
    """Set `problem.directions` to the start pose, bent toward the target."""
    bend_start_pose(problem)
    if problem.start.significant_count <= 2:
        solve_two_bone(problem)
    elif problem.straightness > 0.0:
        for _ in range(SWEEP_COUNT):
            sweep_chain(problem)


@cython.cfunc
@cython.nogil
def sweep_chain(problem: ChainProblem) -> Void:
    """Run FABRIK's forward pass from the tip, and then its backward pass from the root.

    The original algorithm aims a link at the previous position of its far joint, and so flips it
    when the near joint is pushed past that. Here it is aimed at a point farther along its previous
    line, which the near joint cannot pass.
    """
    link_count, gap = problem.start.link_count, compute_tip_residual(problem)
    # A sweep could reverse the bend of a joint, so it fades out as any joint becomes bent.
    gap = ChordVector(
        gap.axial * problem.straightness, scale_complex(gap.transverse, problem.straightness)
    )
    for pass_index in range(2):
        lead = SWEEP_LEAD * measure_chord_vector(gap.axial, gap.transverse) + RATIO_EPSILON
        for position in range(link_count):
            index: Index = link_count - 1 - position if pass_index == 0 else position
            length, previous = (
                problem.start.lengths[index],
                from_stereographic(problem.directions[index]),
            )
            axial = previous.axial * (length + lead) + gap.axial
            transverse = scale_complex(previous.transverse, length + lead) + gap.transverse
            factor = 1.0 / measure_chord_vector(axial, transverse)
            axial, transverse = axial * factor, scale_complex(transverse, factor)
            gap = ChordVector(
                gap.axial + (previous.axial - axial) * length,
                gap.transverse + scale_complex(previous.transverse - transverse, length),
            )
            problem.directions[index] = to_stereographic(axial, transverse)
