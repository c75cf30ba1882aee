"""Full-body IK: moving the trunk until each limb can reach its target. The limbs are solved later.

The body takes a fixed schedule of steps with bounded forces, and no step makes a discrete choice.
So the result is a continuous function of the goals, even where no pose meets them all.
"""

try:
    import cython
except ImportError:
    from .. import cython_shim as cython

if not cython.compiled:
    from ..columns import ERROR_COLUMN, STATUS_COLUMN
    from ..kinematics import KinematicModel, get_moment_arm, update_path_frames
    from ..math.quaternion import (
        extract_rotation,
        invert_rotation,
        multiply_quaternions,
        rotate_vector,
    )
    from ..math.scalar import DIVISION_EPSILON, RATIO_EPSILON, square
    from ..math.vector import (
        ONES,
        ZERO,
        add_scaled,
        compute_distance,
        dot,
        norm,
        normalize,
        scale,
        subtract,
    )
    from ..optimizer.feasible_set import project_coordinates
    from ..optimizer.parameterization import compute_coordinates, compute_joint_motion
    from ..optimizer.search import store_rotations
    from ..optimizer.state import KinematicState, add_root_translation, select_joints, update_pose
    from ..primitives import Flag, Index, Void
    from ..tags import STATUS_PULLED
    from .aim import measure_aim_error
    from .body_state import BodyLimb, BodyState
    from .body_step import measure_limb, take_body_step
    from .evaluation import get_posed_tip, has_uniform_scale, measure_error
    from .goal_chain import GoalChain, get_chain_joint, get_start_link, load_goal
    from .group import TOLERANCE_FRACTION, solve_goal_group
    from .outcomes import record_points
    from .refinement import FEASIBILITY_TOLERANCE, MIN_TOLERANCE
    from .start_pose import capture_start_pose
    from .workspace import (
        PoseWorkspace,
        add_candidate,
        copy_rotations,
        select_next_group,
        update_group_frames,
    )

BEND_STEP_COUNT = cython.declare(Index, 8)
HIPS_STEP_COUNT = cython.declare(Index, 34)
HOLD_STEP_COUNT = cython.declare(Index, 60)
"""The phases: only bending, then the hips too, and then returning to the limbs that are held."""
PULL_FORCE = cython.declare(cython.double, 0.25)
FORCE_GROWTH = cython.declare(cython.double, 1.15)
"""The force of a full pull, and its factor for each step in which the hips move."""
HIPS_RATE = cython.declare(cython.double, 0.1)
"""The hips' weight is the square of this times the step's number, up to 1. So they start gently."""
HOLD_STRENGTH = cython.declare(cython.double, 20.0)
HOLD_RANGE = cython.declare(cython.double, 0.02)
"""A limb in reach is this much stronger than a pull. That halves this many lengths beyond it."""
HOLD_FADE = cython.declare(cython.double, 0.8)
"""In the last phase, a joint at its largest angle loses only this fraction of its weight."""
PROBE_FACTOR = cython.declare(cython.double, 1.05)
"""A limited limb's reach is measured with a target this many of its lengths away."""
MAX_TRUNK_ANGLE = cython.declare(cython.double, 1.4)
"""The radians that the longest path from the hips to a limb shares by length."""
MAX_HIPS_ANGLE = cython.declare(cython.double, 1.0)
MIN_FOLD_FRACTION = cython.declare(cython.double, 0.3)
"""The body does not fold a limb to less than this fraction of its length."""
LIMB_ARM_FRACTION = cython.declare(cython.double, 0.3)
"""The part of a limb that counts toward the moment arms of the joints above it."""
REACH_MARGIN = cython.declare(cython.double, 5e-5)
"""The body brings a limb this far inside its reach, since rounded bone axes vary its length."""
TRAVEL_RATE = cython.declare(cython.double, 0.5)
"""The hips translate faster by this much for each limb length that a far target is beyond reach."""
FADE_SLACK = cython.declare(cython.double, 0.25)
"""Scales the range that a limb gains as its influence falls."""


@cython.cfunc
@cython.nogil
def solve_body(workspace: PoseWorkspace) -> Flag:
    """Rotate the body's joints and change the hips' offset. Return False if it stays as it is."""
    max_pull = 0.0
    for index in range(workspace.body.limbs.count):
        max_pull = max(
            max_pull,
            get_effective_pull(cython.cast(BodyLimb, workspace.body.limbs.get_item(index))),
        )
    if max_pull == 0.0:
        return False
    is_clamped: Flag = clamp_body_joints(workspace.body, workspace.problem.state)
    workspace.body.unit, workspace.body.max_lift = DIVISION_EPSILON, 0.0
    workspace.body.travel_scale = 1.0
    for index in range(workspace.body.limbs.count):
        capture_limb(workspace, cython.cast(BodyLimb, workspace.body.limbs.get_item(index)))
    for index in range(workspace.body.limbs.count):
        set_limb_range(workspace, cython.cast(BodyLimb, workspace.body.limbs.get_item(index)))
    tolerance = max(TOLERANCE_FRACTION * workspace.tolerance, MIN_TOLERANCE)
    if measure_body(workspace.body, workspace.model) <= tolerance:
        return is_clamped
    move_body(workspace.body, workspace.problem.state, tolerance)
    return True


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def get_effective_pull(limb: BodyLimb) -> float:
    return limb.chain.goal.pull * limb.chain.goal.influence


@cython.cfunc
@cython.nogil
def clamp_body_joints(body: BodyState, state: KinematicState) -> Flag:
    """Bring the start pose within its limits. Return whether any joint had to rotate."""
    is_clamped: Flag = False
    for position in range(body.joint_count):
        joint = body.joints[position]
        if state.limits.is_restricted[joint] and not state.limits.primary[joint].is_free:
            coordinates = compute_coordinates(
                state.limits.primary[joint], state.model.rotations[joint]
            )
            feasible = project_coordinates(state.limits.primary[joint], coordinates, ONES)
            if compute_distance(feasible, coordinates) > FEASIBILITY_TOLERANCE:
                motion = compute_joint_motion(state.limits.primary[joint], feasible)
                state.model.rotations[joint], is_clamped = motion.rotation, True
    return is_clamped


@cython.cfunc
@cython.nogil
def capture_limb(workspace: PoseWorkspace, limb: BodyLimb) -> Void:
    """Set the target, and the distances that the limb can span, in the skeleton's units."""
    capture_start_pose(limb.chain, workspace.model)
    workspace.body.unit = max(workspace.body.unit, limb.chain.start.length)
    limb.target, limb.force = limb.chain.goal.target, 0.0
    if limb.chain.goal.has_floor:
        normal = limb.chain.goal.floor_normal
        depth = -dot(normal, limb.target) - limb.chain.goal.floor_offset
        limb.target = add_scaled(limb.target, normal, max(depth, 0.0))
    link_count: Index = limb.chain.link_count
    if limb.chain.goal.has_orientation and link_count > 1:
        link_count -= 1  # The last link is given, so the others reach for its start.
        delta = multiply_quaternions(
            limb.chain.goal.orientation,
            invert_rotation(extract_rotation(limb.chain.start.end_axes)),
        )
        link = rotate_vector(delta, get_start_link(limb.chain, link_count))
        limb.target = subtract(limb.target, link)
    length, max_length = 0.0, 0.0
    for index in range(link_count):
        length += limb.chain.start.lengths[index]
        max_length = max(max_length, limb.chain.start.lengths[index])
    limb.min_distance = max(2.0 * max_length - length, MIN_FOLD_FRACTION * length)
    limb.max_distance = length
    is_irregular: Flag = not has_uniform_scale(limb.chain, 2.0 * REACH_MARGIN)
    for index in range(1, link_count):
        if workspace.limits.is_restricted[get_chain_joint(limb.chain, index)]:
            is_irregular = True
    if is_irregular:
        span = compute_distance(limb.chain.start.points[link_count], limb.chain.start.root)
        limb.min_distance = probe_reach(workspace, limb.chain, limb.min_distance, link_count)
        limb.max_distance = probe_reach(workspace, limb.chain, PROBE_FACTOR * length, link_count)
        limb.max_distance = max(limb.max_distance, span)


@cython.cfunc
@cython.nogil
def probe_reach(
    workspace: PoseWorkspace, chain: GoalChain, distance: float, link_count: Index
) -> float:
    """Return how near to `distance` the limits let the first `link_count` links span."""
    is_recording: Flag = workspace.is_recording
    workspace.is_recording, workspace.subgroup.candidates.count = False, 0
    add_candidate(workspace.subgroup, chain)
    select_next_group(workspace.subgroup)
    chord = subtract(chain.start.points[link_count], chain.start.root)
    chain.goal.target = add_scaled(chain.start.root, normalize(chord), distance)
    chain.goal.has_pole = chain.goal.has_floor = chain.goal.has_orientation = False
    chain.goal.softness = 0.0
    if link_count < chain.link_count:
        chain.path.tip = ZERO
    solve_goal_group(workspace, workspace.subgroup)
    update_group_frames(workspace.subgroup, workspace.model)
    distance = norm(get_posed_tip(chain, workspace.model))
    copy_rotations(workspace.subgroup, workspace.start_rotations, workspace.model.rotations)
    load_goal(chain, workspace.batch_index, workspace.tolerance)
    workspace.is_recording = is_recording
    return distance


@cython.cfunc
@cython.nogil
def set_limb_range(workspace: PoseWorkspace, limb: BodyLimb) -> Void:
    """Widen the range of `capture_limb` until only the pull leaves it, and set the strength."""
    unit, influence = workspace.body.unit, limb.chain.goal.influence
    offset = scale(subtract(limb.target, limb.chain.start.root), 1.0 / unit)
    reach, pull = limb.max_distance / unit, get_effective_pull(limb)
    excess = max(norm(offset) - reach, 0.0)
    slack = FADE_SLACK * square(1.0 - influence) / (influence + RATIO_EPSILON)
    limb.min_distance = min(limb.min_distance / unit, norm(offset)) - slack
    margin = min(REACH_MARGIN * reach, abs(norm(offset) - reach))
    limb.max_distance = reach - margin + (1.0 - pull) * excess + slack
    limb.held_distance = reach - margin + excess * (1.0 + excess / HOLD_RANGE) + slack
    limb.strength = pull + influence * HOLD_STRENGTH / (1.0 + square(excess / HOLD_RANGE))
    workspace.body.travel_scale = max(workspace.body.travel_scale, pull * excess * TRAVEL_RATE)
    limb.impulse, limb.max_impulse = 0.0, pull * min(excess, PULL_FORCE)
    lift = pull * (dot(offset, workspace.body.up) - reach)
    workspace.body.max_lift = max(workspace.body.max_lift, lift)


@cython.cfunc
@cython.nogil
def measure_body(body: BodyState, model: KinematicModel) -> float:
    """Measure each limb, and return the largest distance by which one is out of range."""
    excess = 0.0
    for index in range(body.limbs.count):
        excess = max(
            excess, measure_limb(body, cython.cast(BodyLimb, body.limbs.get_item(index)), model)
        )
    return excess


@cython.cfunc
@cython.nogil
def move_body(body: BodyState, state: KinematicState, tolerance: float) -> Void:
    start_body_motion(body, state)
    update_pose(state)
    take_body_steps(body, state, BEND_STEP_COUNT, 1.0, 0.0, 1.0, tolerance)
    take_body_steps(body, state, HIPS_STEP_COUNT, FORCE_GROWTH, HIPS_RATE, 1.0, tolerance)
    for index in range(body.limbs.count):
        release_target(cython.cast(BodyLimb, body.limbs.get_item(index)))
    take_body_steps(body, state, HOLD_STEP_COUNT, 1.0, 1.0, HOLD_FADE, tolerance)
    store_rotations(state)


@cython.cfunc
@cython.nogil
def take_body_steps(
    body: BodyState,
    state: KinematicState,
    step_count: Index,
    growth: float,
    hips_rate: float,
    fade: float,
    tolerance: float,
) -> Void:
    """Repeat `take_body_step` until every limb is in range. The force grows by `growth`."""
    max_force = PULL_FORCE
    for step in range(step_count):
        if measure_body(body, state.model) <= tolerance:
            break
        take_body_step(body, state, max_force, min(square(hips_rate * (step + 1)), 1.0), fade)
        update_pose(state)
        max_force *= growth


@cython.cfunc
@cython.nogil
def release_target(limb: BodyLimb) -> Void:
    limb.max_distance = limb.held_distance
    limb.force = limb.impulse = limb.max_impulse = 0.0


@cython.cfunc
@cython.nogil
def start_body_motion(body: BodyState, state: KinematicState) -> Void:
    select_joints(state, body.joints, body.joint_count, body.hips_depth)
    add_root_translation(state, ONES)
    state.length_scale = 1.0 / body.unit
    for position in range(state.block_count):
        block = state.blocks[position]
        body.start_coordinates[block] = state.coordinates[block] = (
            compute_coordinates(state.limits.primary[block], state.model.rotations[block])
            if position < body.joint_count
            else ZERO
        )
        body.forces[block], body.curvatures[block] = ZERO, 0.0
        body.max_angles[block], body.moment_arms[block] = 0.0, LIMB_ARM_FRACTION
    for index in range(body.limbs.count):
        measure_trunk_path(body, cython.cast(BodyLimb, body.limbs.get_item(index)), state.model)
    hips = body.joints[0]
    length = max(body.moment_arms[hips] - LIMB_ARM_FRACTION, 1.0)
    for position in range(body.joint_count):
        body.max_angles[body.joints[position]] *= MAX_TRUNK_ANGLE / length
    body.max_angles[hips] = MAX_HIPS_ANGLE if body.translates else body.max_angles[hips]


@cython.cfunc
@cython.nogil
def measure_trunk_path(body: BodyState, limb: BodyLimb, model: KinematicModel) -> Void:
    """Raise `max_angles` to the length of each link above `limb`, and `moment_arms` to the sum."""
    moment_arm = LIMB_ARM_FRACTION
    for depth in reversed(range(body.hips_depth, limb.chain.path.root_depth)):
        joint = limb.chain.path.joints[depth]
        length = norm(get_moment_arm(model, limb.chain.path, depth, depth + 1)) / body.unit
        moment_arm += length
        body.max_angles[joint] = max(body.max_angles[joint], length)
        body.moment_arms[joint] = max(body.moment_arms[joint], moment_arm)


@cython.cfunc
@cython.nogil
def record_pulled_outcome(workspace: PoseWorkspace, chain: GoalChain) -> Void:
    """Update the outcome of a goal on the trunk, after the body has moved."""
    update_path_frames(workspace.model, chain.path)
    record_points(workspace, chain)
    row, first_column = workspace.batch_index, chain.arrays.outcome_column
    error = (
        measure_aim_error(chain, workspace.model)
        if chain.is_aim
        else measure_error(chain, workspace.model)
    )
    workspace.outcomes[row, first_column + ERROR_COLUMN] = error
    if error > workspace.tolerance * chain.start.length:
        workspace.outcomes[row, first_column + STATUS_COLUMN] = STATUS_PULLED
