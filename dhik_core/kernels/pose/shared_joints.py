"""One initial guess from the analytic poses of goals that share joints."""

try:
    import cython
except ImportError:
    from .. import cython_shim as cython

if not cython.compiled:
    from ..kinematics import KinematicModel
    from ..link_rotations import to_local_delta
    from ..math.quaternion import (
        add_quaternions,
        dot_quaternions,
        make_quaternion,
        multiply_quaternions,
        normalize_quaternion,
        scale_quaternion,
    )
    from ..math.scalar import RATIO_EPSILON
    from ..math.vector import add, cross, dot, norm, subtract
    from ..primitives import Index, Void
    from .analytic import compute_local_rotation
    from .goal_chain import GoalChain, get_chain_joint, get_chain_point
    from .workspace import GoalGroup, PoseWorkspace, update_group_frames

MIN_BLEND_WEIGHT = cython.declare(cython.double, 1e-9)
SWING_BIAS = cython.declare(cython.double, 1.05)
"""Above 1, it fades a limb's swing out where its target is opposite and the arc is not unique."""


@cython.cfunc
@cython.nogil
def average_shared_joints(workspace: PoseWorkspace, group: GoalGroup) -> Void:
    """Set each joint to the weighted mean of the analytic poses, and aim each limb from there."""
    for position in range(group.joint_count):
        joint = group.joints[position]
        workspace.model.rotations[joint] = scale_quaternion(
            workspace.start_rotations[joint], RATIO_EPSILON
        )
    for index in range(group.chains.count):
        accumulate_rotations(workspace, cython.cast(GoalChain, group.chains.get_item(index)))
    for position in range(group.joint_count):
        joint = group.joints[position]
        workspace.model.rotations[joint] = normalize_quaternion(workspace.model.rotations[joint])
    update_group_frames(group, workspace.model)
    for index in range(group.chains.count):
        aim_limb(workspace.model, group, cython.cast(GoalChain, group.chains.get_item(index)))


@cython.cfunc
@cython.nogil
def accumulate_rotations(workspace: PoseWorkspace, chain: GoalChain) -> Void:
    for index in range(chain.link_count):
        joint = get_chain_joint(chain, index)
        rotation = compute_local_rotation(
            chain, workspace.model, index, workspace.start_rotations[joint]
        )
        # The dot product tends to 0 at a rotation of 180 degrees, where the quaternion's sign
        # flips, so the weighted mean stays continuous.
        blend_weight = (
            dot_quaternions(rotation, workspace.start_rotations[joint]) + MIN_BLEND_WEIGHT
        )
        weighted = scale_quaternion(rotation, blend_weight * chain.goal.weight)
        workspace.model.rotations[joint] = add_quaternions(
            workspace.model.rotations[joint], weighted
        )


@cython.cfunc
@cython.nogil
def aim_limb(model: KinematicModel, group: GoalGroup, chain: GoalChain) -> Void:
    """Rotate the part of `chain` after its last shared joint toward its target."""
    index: Index = chain.link_count
    while group.user_counts[get_chain_joint(chain, index - 1)] == 1:
        index -= 1
    while index < chain.link_count and chain.is_twist_joint[index]:
        index += 1
    if index < chain.link_count:
        joint, head = get_chain_joint(chain, index), get_chain_point(chain, model, index)
        current = subtract(get_chain_point(chain, model, chain.link_count), head)
        desired = subtract(add(chain.start.root, chain.effective_target), head)
        scalar = SWING_BIAS * norm(current) * norm(desired) + dot(current, desired)
        swing = normalize_quaternion(make_quaternion(scalar, cross(current, desired)))
        model.rotations[joint] = multiply_quaternions(
            model.rotations[joint], to_local_delta(swing, model.joint_axes[joint])
        )
