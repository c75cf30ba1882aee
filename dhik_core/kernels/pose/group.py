"""Solving one group of goals at full influence: analytically, and then by refinement if needed."""

try:
    import cython
except ImportError:
    from .. import cython_shim as cython

if not cython.compiled:
    from ..math.scalar import square
    from ..math.vector import add_scaled, dot, norm, subtract
    from ..optimizer.search import store_rotations
    from ..primitives import Flag, Void
    from ..tags import PRIORITY_TARGET
    from .aim import solve_aim
    from .analytic import apply_analytic_pose, solve_analytic_pose
    from .evaluation import compensate_nonuniform_scale, has_uniform_scale, needs_refinement
    from .failure_causes import find_failure_causes
    from .goal_chain import GoalChain
    from .initial_guess import solve_pole_free_pose
    from .outcomes import record_outcome
    from .reach import compute_effective_target
    from .refinement import orient_free_end, refine_pose
    from .shared_joints import average_shared_joints
    from .start_pose import capture_start_pose
    from .workspace import (
        GoalGroup,
        PoseWorkspace,
        copy_rotations,
        get_root_depth,
        update_group_frames,
    )

TOLERANCE_FRACTION = cython.declare(cython.double, 0.25)
"""A solve continues to this fraction of the tolerance. The rest is left for rounding errors."""
SNAP_FRACTION = cython.declare(cython.double, 0.25)
"""A target within this fraction of the tolerance of the start pose's tip counts as on it."""


@cython.cfunc
@cython.nogil
def solve_goal_group(workspace: PoseWorkspace, group: GoalGroup) -> Void:
    """Replace the model's rotations of `group.joints` by the solved ones."""
    tolerance = TOLERANCE_FRACTION * workspace.tolerance
    has_limits: Flag = False
    for position in range(group.joint_count):
        if workspace.limits.is_restricted[group.joints[position]]:
            has_limits = True
    copy_rotations(group, workspace.model.rotations, workspace.start_rotations)
    if cython.cast(GoalChain, group.chains.get_item(0)).is_aim:
        return solve_aim(workspace, group, has_limits, tolerance)
    for index in range(group.chains.count):
        solve_chain(
            workspace, group, cython.cast(GoalChain, group.chains.get_item(index)), has_limits
        )

    is_unmet: Flag = True
    if group.chains.count > 1:
        average_shared_joints(workspace, group)
    else:
        is_unmet = apply_single_chain(
            workspace, cython.cast(GoalChain, group.chains.get_item(0)), has_limits, tolerance
        )
    is_refined: Flag = has_limits or is_unmet
    if is_refined and refine_pose(workspace, group, is_unmet, tolerance):
        residual = workspace.problem.best.residual_norms[PRIORITY_TARGET]
        if workspace.is_recording and residual > workspace.problem.tolerance:
            find_failure_causes(workspace, group)
        store_rotations(workspace.problem.state)
        for index in range(group.chains.count):
            orient_free_end(workspace.model, cython.cast(GoalChain, group.chains.get_item(index)))

    if workspace.is_recording:
        update_group_frames(group, workspace.model)
        for index in range(group.chains.count):
            record_outcome(
                workspace, cython.cast(GoalChain, group.chains.get_item(index)), is_refined
            )
    return 0


@cython.cfunc
@cython.nogil
def solve_chain(
    workspace: PoseWorkspace, group: GoalGroup, chain: GoalChain, has_limits: Flag
) -> Void:
    """Compute the analytic pose of `chain`, as if it were alone."""
    capture_start_pose(chain, workspace.model)
    compute_effective_target(chain)
    snap_to_start_tip(chain, SNAP_FRACTION * workspace.tolerance * chain.start.length)
    workspace.has_pole_free_pose = has_limits and chain.goal.has_pole and group.chains.count == 1
    if workspace.has_pole_free_pose:
        solve_pole_free_pose(workspace, group, chain)
    solve_analytic_pose(chain, workspace.limits, has_limits, chain.effective_target)
    chain.analytic.reach_uncertainty = 1.0 if chain.path.root_depth > get_root_depth(group) else 0.0
    chain.limited_joint, chain.is_on_floor, chain.has_conflict = -1, False, False


@cython.cfunc
@cython.nogil
def snap_to_start_tip(chain: GoalChain, radius: float) -> Void:
    """Keep rounding from bending a straight chain, which it would by its square root."""
    offset = subtract(chain.effective_target, chain.start.chord)
    if dot(offset, offset) < square(2.0 * radius):
        factor = max(norm(offset) / radius - 1.0, 0.0)
        chain.effective_target = add_scaled(chain.start.chord, offset, factor)


@cython.cfunc
@cython.nogil
def apply_single_chain(
    workspace: PoseWorkspace, chain: GoalChain, has_limits: Flag, tolerance: float
) -> Flag:
    """Apply the analytic pose of an independent chain. Return whether it needs refinement."""
    apply_analytic_pose(chain, workspace.model, workspace.start_rotations)
    if not chain.goal.has_floor and has_uniform_scale(chain, tolerance):
        return False
    compensate_nonuniform_scale(workspace, chain, has_limits, tolerance)
    return needs_refinement(chain, workspace.model, tolerance)
