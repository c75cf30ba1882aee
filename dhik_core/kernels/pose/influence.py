"""Solving all groups, and blending each into the start pose by the influences of its goals.

A *level* is the pose for the goals whose influence is at least some threshold. Each level counts by
how far its threshold exceeds the previous one, so a goal fades out continuously and leaves no
trace, even on joints that it shares.
"""

try:
    import cython
except ImportError:
    from .. import cython_shim as cython

if not cython.compiled:
    from ..kinematics import KinematicModel, update_path_frames
    from ..math.quaternion import slerp
    from ..math.scalar import DIVISION_EPSILON, HUGE
    from ..math.vector import ZERO, add_scaled, scale
    from ..position.solver import select_fabrik
    from ..primitives import Flag, Index, QuatArray, Void
    from ..tags import STAGE_TRUNK
    from .goal_chain import GoalChain, get_chain_point
    from .group import solve_goal_group
    from .interpolation import interpolate_group
    from .workspace import (
        GoalGroup,
        PoseWorkspace,
        add_candidate,
        copy_rotations,
        get_chain_stage,
        select_next_group,
    )

PIN_RANGE = cython.declare(cython.double, 0.1)
"""A goal is pinned gradually, as its influence comes within this fraction of the greatest."""
PIN_TOLERANCE = cython.declare(cython.double, 1e-9)


@cython.cfunc
@cython.nogil
def solve_goals(workspace: PoseWorkspace, is_trunk: Flag) -> Void:
    """Solve the loaded goals of `STAGE_TRUNK`, or else the others, in the model's rotations."""
    workspace.group.candidates.count = 0
    for index in range(workspace.chains.count):
        if (get_chain_stage(workspace, index) == STAGE_TRUNK) == is_trunk:
            add_candidate(workspace.group, cython.cast(GoalChain, workspace.chains.get_item(index)))
    while select_next_group(workspace.group):
        min_influence, max_influence = 1.0, 0.0
        for index in range(workspace.group.chains.count):
            influence = reset_level(cython.cast(GoalChain, workspace.group.chains.get_item(index)))
            min_influence, max_influence = (
                min(min_influence, influence),
                max(max_influence, influence),
            )
        if min_influence == 1.0:
            solve_goal_group(workspace, workspace.group)
        else:
            blend_goal_group(workspace, min_influence, max_influence)


@cython.cfunc
@cython.nogil
def reset_level(chain: GoalChain) -> float:
    """Prepare `chain` for `average_levels`, and return its influence."""
    chain.level_influence, chain.tip_sum, chain.tip_weight = chain.goal.influence, ZERO, 0.0
    return chain.level_influence


@cython.cfunc
@cython.nogil
def blend_goal_group(workspace: PoseWorkspace, min_influence: float, max_influence: float) -> Void:
    """Blend `workspace.group`. An outcome is that of the first level which contains its goal."""
    is_recording: Flag = workspace.is_recording
    copy_rotations(workspace.group, workspace.model.rotations, workspace.fk_rotations)
    if is_recording and min_influence == 0.0:
        solve_level(workspace, workspace.fk_rotations, 0.0)
    if average_levels(workspace, workspace.fk_rotations, workspace.mean_rotations) > 1:
        # A mean of poses that all reach a target does not reach it, so solve for the tips again.
        for index in range(workspace.group.chains.count):
            pin_goal(
                cython.cast(GoalChain, workspace.group.chains.get_item(index)),
                max_influence,
                workspace.tolerance,
            )
        average_levels(workspace, workspace.mean_rotations, workspace.pinned_rotations)
        copy_rotations(workspace.group, workspace.pinned_rotations, workspace.mean_rotations)
    interpolate_group(workspace, workspace.mean_rotations, max_influence)
    workspace.is_recording = is_recording


@cython.cfunc
@cython.nogil
def average_levels(workspace: PoseWorkspace, start: QuatArray, mean: QuatArray) -> Index:
    """Set `mean` to the weighted mean of the levels from `start`, and return their number."""
    copy_rotations(workspace.group, start, mean)
    level_count: Index = 0
    previous_threshold, threshold = 0.0, find_next_threshold(workspace.group, 0.0)
    while threshold < HUGE:
        solve_level(workspace, start, threshold)
        workspace.is_recording = False
        weight = threshold - previous_threshold
        for position in range(workspace.group.joint_count):
            joint = workspace.group.joints[position]
            mean[joint] = slerp(mean[joint], workspace.model.rotations[joint], weight / threshold)
        for index in range(workspace.group.chains.count if workspace.group.chains.count > 1 else 0):
            accumulate_tip(
                cython.cast(GoalChain, workspace.group.chains.get_item(index)),
                workspace.model,
                threshold,
                weight,
            )
        previous_threshold, threshold = threshold, find_next_threshold(workspace.group, threshold)
        level_count += 1
    return level_count


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def find_next_threshold(group: GoalGroup, previous_threshold: float) -> float:
    """Return the least `level_influence` above `previous_threshold`, or `HUGE`."""
    threshold = HUGE
    for index in range(group.chains.count):
        influence = cython.cast(GoalChain, group.chains.get_item(index)).level_influence
        if previous_threshold < influence < threshold:
            threshold = influence
    return threshold


@cython.cfunc
@cython.nogil
def solve_level(workspace: PoseWorkspace, start: QuatArray, threshold: float) -> Void:
    """Solve the goals of `workspace.group` whose `level_influence` is at least `threshold`."""
    copy_rotations(workspace.group, start, workspace.model.rotations)
    workspace.subgroup.candidates.count = 0
    for index in range(workspace.group.chains.count):
        if (
            cython.cast(GoalChain, workspace.group.chains.get_item(index)).level_influence
            >= threshold
        ):
            add_candidate(
                workspace.subgroup, cython.cast(GoalChain, workspace.group.chains.get_item(index))
            )
    while select_next_group(workspace.subgroup):
        solve_goal_group(workspace, workspace.subgroup)


@cython.cfunc
@cython.nogil
def accumulate_tip(
    chain: GoalChain, model: KinematicModel, threshold: float, weight: float
) -> Void:
    if chain.level_influence >= threshold:
        update_path_frames(model, chain.path)
        chain.tip_sum = add_scaled(
            chain.tip_sum, get_chain_point(chain, model, chain.link_count), weight
        )
        chain.tip_weight += weight


@cython.cfunc
@cython.nogil
def pin_goal(chain: GoalChain, max_influence: float, tolerance: float) -> Void:
    """Replace the goal by one that only moves the tip to its mean position over the levels."""
    chain.level_influence = max(1.0 + (chain.goal.influence / max_influence - 1.0) / PIN_RANGE, 0.0)
    chain.goal.target = scale(chain.tip_sum, 1.0 / (chain.tip_weight + DIVISION_EPSILON))
    chain.goal.has_pole = chain.goal.has_side = False
    chain.goal.has_orientation = chain.goal.has_roll_from = False
    chain.goal.twist, chain.goal.softness, chain.goal.weight = 0.0, 0.0, 1.0
    select_fabrik(chain.solver.problem.settings, min(PIN_TOLERANCE, tolerance))
