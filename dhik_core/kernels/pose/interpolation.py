"""Interpolating from the start pose to the solved one, with no flip at a half turn.

The shorter arc reverses when a joint's change passes 180 degrees. So each joint takes the arc that
is nearer to a reference: for a root, the swing of its chord, and for the others, the way through
their rest pose. No such choice is continuous everywhere. Where both arcs are about as near, the
joint stays at one end for most influences, which leaves one point of discontinuity.
"""

try:
    import cython
except ImportError:
    from .. import cython_shim as cython

if not cython.compiled:
    from ..kinematics import update_path_frames
    from ..link_rotations import to_world_delta
    from ..math.quaternion import (
        IDENTITY,
        add_quaternions,
        axis_angle_to_quaternion,
        dot_quaternions,
        get_vector_part,
        invert_rotation,
        make_quaternion,
        multiply_quaternions,
        normalize_quaternion,
        relative_rotation,
        scale_quaternion,
    )
    from ..math.scalar import RATIO_EPSILON, clamp
    from ..math.vector import cross, dot, norm, normalize
    from ..primitives import Quat, QuatArray, Void, atan2, copysign
    from .evaluation import get_posed_tip
    from .goal_chain import GoalChain, get_chain_joint
    from .workspace import PoseWorkspace, copy_rotations

AMBIGUOUS_COSINE = cython.declare(cython.double, 0.035)
"""The arcs are about as near if the cosine of half the angle to the reference is below this."""
SWITCH_INFLUENCE = cython.declare(cython.double, 0.37)
TIE_ROTATION = cython.declare(Quat, Quat(0.9945, 0.06, 0.06, 0.06))
TIE_ROLL = cython.declare(cython.double, 0.15)
"""These three move that point away from round influences and from exact half turns."""
REST_POSE_WEIGHT = cython.declare(cython.double, 2.0)


@cython.cfunc
@cython.nogil
def interpolate_group(workspace: PoseWorkspace, solved: QuatArray, influence: float) -> Void:
    """Set the model's rotations of `workspace.group` between `fk_rotations` and `solved`."""
    if influence <= 0.0 or influence >= 1.0:
        copy_rotations(
            workspace.group,
            solved if influence >= 1.0 else workspace.fk_rotations,
            workspace.model.rotations,
        )
    elif workspace.group.chains.count == 1:
        interpolate_chain(
            workspace, cython.cast(GoalChain, workspace.group.chains.get_item(0)), solved, influence
        )
    else:
        for position in range(workspace.group.joint_count):
            joint = workspace.group.joints[position]
            start = workspace.fk_rotations[joint]
            delta = relative_rotation(start, solved[joint])
            cosine = dot_quaternions(bias_delta(delta), get_rest_reference(start))
            workspace.model.rotations[joint] = interpolate_joint(start, delta, cosine, influence)


@cython.cfunc
@cython.nogil
def interpolate_chain(
    workspace: PoseWorkspace, chain: GoalChain, solved: QuatArray, influence: float
) -> Void:
    # The model still has the solved pose, and `chain.start` has the start pose.
    update_path_frames(workspace.model, chain.path)
    start_chord, chord = (
        normalize(chain.start.chord),
        normalize(get_posed_tip(chain, workspace.model)),
    )
    swing = normalize_quaternion(
        make_quaternion(1.0 + dot(start_chord, chord), cross(start_chord, chord))
    )
    swing = multiply_quaternions(swing, axis_angle_to_quaternion(start_chord, TIE_ROLL))
    parent_delta = IDENTITY
    for index in range(chain.link_count):
        joint, axes = get_chain_joint(chain, index), chain.start.joint_axes[index]
        start = workspace.fk_rotations[joint]
        delta = relative_rotation(start, solved[joint])
        biased = bias_delta(delta)
        if index == 0 or not workspace.model.inherits_rotation[joint]:
            cosine, parent_delta = dot_quaternions(to_world_delta(delta, axes), swing), IDENTITY
        elif index == chain.link_count - 1 and chain.goal.has_orientation:
            # An end joint may follow its parent or keep still, so its reference is between those.
            reference = normalize_quaternion(
                add_quaternions(IDENTITY, invert_rotation(parent_delta))
            )
            cosine = dot_quaternions(to_world_delta(biased, axes), reference)
        else:
            cosine = dot_quaternions(biased, get_rest_reference(start))
        # It shrinks to 0 where an arc is ambiguous, so that its sign never jumps.
        factor = clamp(cosine / AMBIGUOUS_COSINE, -1.0, 1.0)
        parent_delta = multiply_quaternions(
            parent_delta, scale_quaternion(to_world_delta(delta, axes), factor)
        )
        workspace.model.rotations[joint] = interpolate_joint(start, delta, cosine, influence)


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def bias_delta(delta: Quat) -> Quat:
    return multiply_quaternions(delta, TIE_ROTATION)


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def get_rest_reference(start: Quat) -> Quat:
    """Return a delta from `start` partway to the rest pose. It fades out near a half turn."""
    to_rest = scale_quaternion(invert_rotation(start), REST_POSE_WEIGHT * start.w)
    return normalize_quaternion(add_quaternions(IDENTITY, to_rest))


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def interpolate_joint(start: Quat, delta: Quat, cosine: float, influence: float) -> Quat:
    """Apply a fraction of `delta`, or of `-delta` if its `cosine` to the reference is negative."""
    certainty = min(abs(cosine) / AMBIGUOUS_COSINE, 1.0) + RATIO_EPSILON
    fraction = clamp((influence - SWITCH_INFLUENCE * (1.0 - certainty)) / certainty, 0.0, 1.0)
    delta = scale_quaternion(delta, copysign(1.0, cosine))
    vector = get_vector_part(delta)
    angle = 2.0 * atan2(norm(vector), delta.w)
    return multiply_quaternions(
        start, axis_angle_to_quaternion(normalize(vector), fraction * angle)
    )
