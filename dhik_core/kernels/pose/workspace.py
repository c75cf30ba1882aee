"""The working state for one skeleton topology and its goals, and grouping by shared joints."""

try:
    import cython
except ImportError:
    from .. import cython_shim as cython

if not cython.compiled:
    from ..kinematics import JointPath, KinematicModel, update_frame
    from ..optimizer.constraints import JointLimitConstraint
    from ..optimizer.joint_limits import JointLimits
    from ..optimizer.problem import Problem
    from ..optimizer.state import KinematicState
    from ..primitives import (
        Flag,
        Index,
        IndexArray,
        Output2,
        QuatArray,
        ReferenceList,
        Vec3Array,
        Void,
        allocate_indices,
        allocate_quaternions,
        allocate_vectors,
    )
    from ..tags import STAGE_LIMB
    from .body_state import BodyState
    from .goal_chain import GoalChain, get_chain_joint


@cython.cclass
class GoalGroup:
    """Iterates over the groups of `candidates` that share joints, parents first.

    Attributes:
        candidates: Chains, sorted by their paths. `is_assigned` marks those of earlier groups.
        chains: Those of the current group.
        joints: The joints that they rotate, parents first.
        user_counts: By joint, how many of the chains rotate it.
    """

    candidates: ReferenceList
    is_assigned: IndexArray
    chains: ReferenceList
    joints: IndexArray
    joint_count: Index
    user_counts: IndexArray

    def __init__(self, joint_count: Index, goal_count: Index) -> None:
        self.candidates, self.chains = ReferenceList(goal_count), ReferenceList(goal_count)
        self.is_assigned = allocate_indices(goal_count)
        self.joints, self.joint_count = allocate_indices(joint_count), 0
        self.user_counts = allocate_indices(joint_count)


@cython.cclass
class PoseWorkspace:
    """All that a pose solve writes to, for one thread at a time. Results do not depend on its past.

    Args:
        paths: For each goal, its `JointPath.joints` and `root_depth`, and the other arguments of
            `GoalChain`. They are sorted by the rotated joints.
        body: With no joints if no goal pulls.

    Attributes:
        limit_source: The table from which `limits` was loaded, or None.
        group: The current group of all goals, and `subgroup` that of an influence level.
        is_recording: Whether outcomes are written, to the row `batch_index` of `outcomes`.
        start_rotations: Those before `solve_goal_group`.
        pole_free_rotations: The analytic pose of a single limited chain, without its pole.
        fk_rotations: Those before `blend_goal_group`, which uses the two arrays after it.
    """

    model: KinematicModel
    limits: JointLimits
    limit_source: object
    owned_chains: list
    chains: ReferenceList
    group: GoalGroup
    subgroup: GoalGroup
    body: BodyState
    problem: Problem
    limit_constraint: JointLimitConstraint
    tolerance: float
    is_recording: Flag
    outcomes: Output2
    batch_index: Index
    start_rotations: QuatArray
    has_pole_free_pose: Flag
    pole_free_rotations: QuatArray
    fallback_coordinates: Vec3Array
    pole_free_coordinates: Vec3Array
    fk_rotations: QuatArray
    mean_rotations: QuatArray
    pinned_rotations: QuatArray

    def __init__(self, model: KinematicModel, paths: list, body: BodyState) -> None:
        joint_count, goal_count = model.joint_count, len(paths)
        self.model, self.limits, self.limit_source = model, JointLimits(joint_count), None
        self.owned_chains = [
            GoalChain(JointPath(model, joints, depth), flags, is_aim, stage)
            for joints, depth, flags, is_aim, stage in paths
        ]
        self.body = body
        self.chains = ReferenceList(goal_count)
        chain: GoalChain
        limb_chains = []
        for chain in self.owned_chains:
            self.chains.append(chain)
            if chain.stage == STAGE_LIMB:
                limb_chains.append(chain)
        body.set_limbs(limb_chains, joint_count + 1)
        self.group = GoalGroup(joint_count, goal_count)
        self.subgroup = GoalGroup(joint_count, goal_count)
        self.problem = Problem(KinematicState(model, self.limits), 4 * goal_count + 1)
        self.limit_constraint = JointLimitConstraint()
        self.start_rotations = allocate_quaternions(joint_count)
        self.pole_free_rotations = allocate_quaternions(joint_count)
        self.fallback_coordinates = allocate_vectors(joint_count)
        self.pole_free_coordinates = allocate_vectors(joint_count)
        self.fk_rotations = allocate_quaternions(joint_count)
        self.mean_rotations = allocate_quaternions(joint_count)
        self.pinned_rotations = allocate_quaternions(joint_count)


@cython.cfunc
@cython.nogil
def add_candidate(group: GoalGroup, chain: GoalChain) -> Void:
    group.is_assigned[group.candidates.count] = False
    group.candidates.append(chain)


@cython.cfunc
@cython.nogil
def select_next_group(group: GoalGroup) -> Flag:
    """Advance to the next group. Return False if every candidate has been in one."""
    for position in range(group.joint_count):
        group.user_counts[group.joints[position]] = 0
    group.chains.count = group.joint_count = 0
    for index in range(group.candidates.count):
        if not group.is_assigned[index]:
            group.is_assigned[index] = join_group(
                group, cython.cast(GoalChain, group.candidates.get_item(index))
            )
    if group.chains.count > 1:
        sorted_count: Index = 0
        joint = group.joints[0]
        while sorted_count < group.joint_count:
            if group.user_counts[joint] > 0:
                group.joints[sorted_count] = joint
                sorted_count += 1
            joint += 1
    return group.chains.count > 0


@cython.cfunc
@cython.nogil
def join_group(group: GoalGroup, chain: GoalChain) -> Flag:
    """Add `chain` if it is the first or shares a joint, and return that. An aim stays alone."""
    # Two paths in a tree overlap only if one contains the other's root.
    if group.chains.count > 0 and (
        group.user_counts[get_chain_joint(chain, 0)] == 0
        or chain.is_aim
        or cython.cast(GoalChain, group.chains.get_item(0)).is_aim
    ):
        return False
    group.chains.append(chain)
    for index in range(chain.link_count):
        joint = get_chain_joint(chain, index)
        if group.user_counts[joint] == 0:
            group.joints[group.joint_count] = joint
            group.joint_count += 1
        group.user_counts[joint] += 1
    return True


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def get_root_depth(group: GoalGroup) -> Index:
    return cython.cast(GoalChain, group.chains.get_item(0)).path.root_depth


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def get_chain_stage(workspace: PoseWorkspace, index: Index) -> Index:
    return cython.cast(GoalChain, workspace.chains.get_item(index)).stage


@cython.cfunc
@cython.nogil
def copy_rotations(group: GoalGroup, source: QuatArray, destination: QuatArray) -> Void:
    for position in range(group.joint_count):
        destination[group.joints[position]] = source[group.joints[position]]


@cython.cfunc
@cython.nogil
def update_group_frames(group: GoalGroup, model: KinematicModel) -> Void:
    for position in range(group.joint_count):
        update_frame(model, group.joints[position])
