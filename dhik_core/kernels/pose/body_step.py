"""One step of full-body IK: the least weighted motion that brings the limbs' roots into range.

It solves the dual problem, with one bounded force for each limb, by projected Gauss-Seidel.
"""

try:
    import cython
except ImportError:
    from .. import cython_shim as cython

if not cython.compiled:
    from ..kinematics import KinematicModel, get_moment_arm, update_frame
    from ..math.scalar import DIVISION_EPSILON, RATIO_EPSILON, clamp, square
    from ..math.vector import (
        ZERO,
        add,
        add_scaled,
        compute_distance,
        dot,
        multiply_components,
        norm,
        normalize,
        scale,
        subtract,
    )
    from ..optimizer.feasible_set import apply_weights, project_coordinates, project_weights
    from ..optimizer.state import KinematicState, compute_jacobian_block, update_jacobian_terms
    from ..primitives import Index, Vec3, Void
    from .body_state import BodyLimb, BodyState
    from .goal_chain import get_chain_joint, get_chain_point
    from .reach import clamp_length

FORCE_SWEEP_COUNT = cython.declare(Index, 40)
MIN_COUPLING = cython.declare(cython.double, 1e-9)
MAX_STEP_FRACTION = cython.declare(cython.double, 0.35)
"""A joint rotates by at most this fraction of its `max_angles` in one step."""
VERTICAL_WEIGHT = cython.declare(cython.double, 0.5)
HORIZONTAL_WEIGHT = cython.declare(cython.double, 0.1)
"""The hips sink more readily than they leave their support, which keeps the body over its feet."""
MIN_STEP_DISTANCE = cython.declare(cython.double, 0.05)
ACTIVATION_FRACTION = cython.declare(cython.double, 0.1)
"""A bound is fully active if the expected step exceeds it by this fraction of its length."""


@cython.cfunc
@cython.nogil
def measure_limb(body: BodyState, limb: BodyLimb, model: KinematicModel) -> float:
    """Set `limb.distance`, and return how far it is out of range."""
    joint = get_chain_joint(limb.chain, 0)
    update_frame(model, joint)
    limb.distance = compute_distance(limb.target, model.frames[joint].origin) / body.unit
    excess = abs(limb.distance - clamp(limb.distance, limb.min_distance, limb.max_distance))
    if limb.impulse > 0.0:
        excess = max(excess, min(limb.max_distance - limb.distance, limb.impulse))
    return excess if limb.strength > 0.0 else 0.0


@cython.cfunc
@cython.nogil
def take_body_step(
    body: BodyState, state: KinematicState, max_force: float, hips_weight: float, fade: float
) -> Void:
    """Change `state.coordinates`. The limbs must have been measured at those.

    Args:
        max_force: That of a limb with a strength of 1.
        hips_weight: From 0, which keeps the hips still, to 1.
        fade: From 0 to 1, how far a joint's weight falls as it nears its `max_angles`.
    """
    update_jacobian_terms(state)
    for position in range(body.joint_count):
        weigh_joint(body, state, body.joints[position], hips_weight if position == 0 else 1.0, fade)
    weigh_translation(
        body, state.model.joint_count, hips_weight * body.travel_scale if body.translates else 0.0
    )
    for index in range(body.limbs.count):
        compute_limb_gradient(body, cython.cast(BodyLimb, body.limbs.get_item(index)), state)
        for other_index in range(index + 1):
            coupling = compute_coupling(
                body,
                cython.cast(BodyLimb, body.limbs.get_item(index)),
                cython.cast(BodyLimb, body.limbs.get_item(other_index)),
            )
            body.couplings[index * body.limbs.count + other_index] = coupling
            body.couplings[other_index * body.limbs.count + index] = coupling
    for _ in range(FORCE_SWEEP_COUNT):
        change = 0.0
        update_lift_excess(body, state)
        for index in range(body.limbs.count):
            change += update_limb_force(
                body, cython.cast(BodyLimb, body.limbs.get_item(index)), index, max_force
            )
        if change < RATIO_EPSILON:
            break
    for position in range(state.block_count):
        body.forces[state.blocks[position]] = ZERO
        body.curvatures[state.blocks[position]] = 0.0
    for index in range(body.limbs.count):
        accumulate_limb_force(body, cython.cast(BodyLimb, body.limbs.get_item(index)), state)
    apply_body_forces(body, state)


@cython.cfunc
@cython.nogil
def weigh_joint(
    body: BodyState, state: KinematicState, joint: Index, factor: float, fade: float
) -> Void:
    """Set the weights at which a force brings all joints to their `max_angles` at once."""
    max_angle, coordinates = body.max_angles[joint], state.coordinates[joint]
    change = subtract(coordinates, body.start_coordinates[joint])
    usage = min(dot(change, change) / (square(max_angle) + DIVISION_EPSILON), 1.0)
    weight = factor * (1.0 - fade * usage) * max_angle / body.moment_arms[joint]
    weights = scale(state.weights[joint], weight / (1.0 + weight * body.curvatures[joint]))
    step = multiply_components(weights, body.forces[joint])
    body.weights[joint] = project_weights(
        state.limits.primary[joint],
        add(coordinates, step),
        weights,
        ACTIVATION_FRACTION * norm(step) + RATIO_EPSILON,
    )


@cython.cfunc
@cython.nogil
def weigh_translation(body: BodyState, block: Index, factor: float) -> Void:
    vertical, horizontal = factor * VERTICAL_WEIGHT, factor * HORIZONTAL_WEIGHT
    body.vertical_weight = vertical / (1.0 + vertical * body.curvatures[block])
    body.horizontal_weight = horizontal / (1.0 + horizontal * body.curvatures[block])


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def compute_translation(body: BodyState, force: Vec3) -> Vec3:
    extra_lift = (body.vertical_weight - body.horizontal_weight) * dot(force, body.up)
    return add_scaled(scale(force, body.horizontal_weight), body.up, extra_lift)


@cython.cfunc
@cython.nogil
def update_lift_excess(body: BodyState, state: KinematicState) -> Void:
    """Set how far the limbs' forces alone would lift the hips beyond `max_lift`."""
    block = state.model.joint_count
    lift = dot(state.coordinates[block], body.up)
    for index in range(body.limbs.count):
        slope = dot(cython.cast(BodyLimb, body.limbs.get_item(index)).direction, body.up)
        force = cython.cast(BodyLimb, body.limbs.get_item(index)).force
        lift += body.vertical_weight * slope * force
    body.lift_excess = max(lift - body.max_lift, 0.0)


@cython.cfunc
@cython.nogil
def compute_limb_gradient(body: BodyState, limb: BodyLimb, state: KinematicState) -> Void:
    root = get_chain_point(limb.chain, state.model, 0)
    direction = limb.direction = normalize(subtract(limb.target, root))
    for depth in range(body.hips_depth, limb.chain.path.root_depth):
        joint = limb.chain.path.joints[depth]
        moment_arm = get_moment_arm(state.model, limb.chain.path, depth, limb.chain.path.root_depth)
        limb.gradient[joint] = compute_jacobian_block(
            state, joint, scale(moment_arm, 1.0 / body.unit), direction
        )


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def compute_coupling(body: BodyState, limb: BodyLimb, other: BodyLimb) -> float:
    coupling = dot(limb.direction, compute_translation(body, other.direction))
    end_depth = min(limb.chain.path.root_depth, other.chain.path.root_depth)
    for depth in range(body.hips_depth, end_depth):
        block = limb.chain.path.joints[depth]
        if block != other.chain.path.joints[depth]:
            break
        motion = apply_weights(body.weights[block], other.gradient[block])
        coupling += dot(limb.gradient[block], motion)
    return coupling


@cython.cfunc
@cython.nogil
def update_limb_force(body: BodyState, limb: BodyLimb, index: Index, max_force: float) -> float:
    """Set the force that puts `limb` in range, given the others. Return the resulting move."""
    distance, first = limb.distance, index * body.limbs.count
    distance += body.lift_excess * dot(limb.direction, body.up)
    for other_index in range(body.limbs.count):
        if other_index != index:
            force = cython.cast(BodyLimb, body.limbs.get_item(other_index)).force
            distance -= body.couplings[first + other_index] * force
    previous_force, coupling = limb.force, body.couplings[first + index] + MIN_COUPLING
    distance += coupling * limb.impulse
    excess = distance - clamp(distance, limb.min_distance, limb.max_distance)
    max_force *= limb.strength
    limb.force = clamp(excess / coupling - limb.impulse, -max_force, max_force)
    return abs(limb.force - previous_force) * coupling


@cython.cfunc
@cython.nogil
def accumulate_limb_force(body: BodyState, limb: BodyLimb, state: KinematicState) -> Void:
    block, distance = state.model.joint_count, max(limb.distance, MIN_STEP_DISTANCE)
    limb.impulse = clamp(limb.impulse + limb.force, 0.0, limb.max_impulse)
    body.forces[block] = add_scaled(body.forces[block], limb.direction, limb.force)
    body.curvatures[block] += abs(limb.force) / distance
    for depth in range(body.hips_depth, limb.chain.path.root_depth):
        block = limb.chain.path.joints[depth]
        body.forces[block] = add_scaled(body.forces[block], limb.gradient[block], limb.force)
        arm = body.moment_arms[block]
        body.curvatures[block] += abs(limb.force) * arm * (1.0 + arm / distance)


@cython.cfunc
@cython.nogil
def apply_body_forces(body: BodyState, state: KinematicState) -> Void:
    for position in range(body.joint_count):
        joint = body.joints[position]
        step = apply_weights(body.weights[joint], body.forces[joint])
        step = clamp_length(step, MAX_STEP_FRACTION * body.max_angles[joint])
        state.coordinates[joint] = project_coordinates(
            state.limits.primary[joint], add(state.coordinates[joint], step), state.weights[joint]
        )
    block = state.model.joint_count
    translation = add(state.coordinates[block], compute_translation(body, body.forces[block]))
    excess = max(dot(translation, body.up) - body.max_lift, 0.0)
    state.coordinates[block] = add_scaled(translation, body.up, -excess)
