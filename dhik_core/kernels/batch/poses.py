"""The entry point of `PoseSolver.solve`."""

try:
    import cython
except ImportError:
    from .. import cython_shim as cython

if not cython.compiled:
    from ..array_access import write_rotation, write_vector
    from ..kinematics import KinematicModel, SkeletonArrays, load_rotations, load_skeleton
    from ..math.vector import subtract
    from ..optimizer.joint_limits import clear_joint_limits, load_joint_limits
    from ..pose.body import record_pulled_outcome, solve_body
    from ..pose.goal_chain import GoalChain, load_goal
    from ..pose.influence import solve_goals
    from ..pose.workspace import PoseWorkspace, get_chain_stage
    from ..primitives import Flag, Index, Input3, Input4, Output2, Output3, Vec3, Void
    from ..tags import STAGE_TRUNK


@cython.cclass
class PoseBatch:
    """The arrays of a batch of pose solves. A subclass reads and writes the rotations.

    Attributes:
        goals: `GoalArrays`, in the order of the workspace's paths.
        limit_table: `(B, n, LIMIT_ROW_COUNT, 3)` or None. It must never change.
        outcomes: `(B, m)`, the columns of all goals. With no columns, none are computed.
    """

    skeleton: SkeletonArrays
    goals: list
    limit_table: object
    limits: Input4
    has_batched_limits: Flag
    tolerance: float
    outcomes: Output2

    def __init__(
        self,
        skeleton: SkeletonArrays,
        goals: list,
        limit_table: object,
        tolerance: float,
        outcomes: Output2,
    ) -> None:
        self.skeleton, self.goals, self.limit_table = skeleton, goals, limit_table
        self.tolerance, self.has_batched_limits = tolerance, False
        self.outcomes = outcomes
        if limit_table is not None:
            self.limits = limit_table  # pyright: ignore[reportAttributeAccessIssue]
            self.has_batched_limits = self.limits.shape[0] > 1

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(-1, check=False)
    def load_pose(self, model: KinematicModel, batch_index: Index) -> Flag:
        """Set the start pose of the loaded skeleton. Return whether the entry can be solved."""
        raise NotImplementedError

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(-1, check=False)
    def store_pose(self, model: KinematicModel, batch_index: Index) -> Void:
        raise NotImplementedError

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(-1, check=False)
    def update_goals(self, model: KinematicModel, batch_index: Index) -> Void:
        """Write again the tables of the goals that depend on the pose of the body."""
        return 0

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(-1, check=False)
    def store_translation(self, joint: Index, translation: Vec3, batch_index: Index) -> Void:
        """Store the change of the offset of `joint`."""
        raise NotImplementedError

    def solve_range(self, workspace: PoseWorkspace, start: Index, stop: Index) -> bool:
        """Solve the entries from `start` to `stop`. Return False at the first invalid one."""
        chain: GoalChain
        for index, chain in enumerate(workspace.owned_chains):
            chain.arrays = self.goals[index]
        if workspace.limit_source is not self.limit_table:
            load_limits(self, workspace, start)
            workspace.limit_source = self.limit_table
        workspace.tolerance, workspace.is_recording = self.tolerance, self.outcomes.shape[1] > 0
        workspace.outcomes = self.outcomes
        with cython.nogil:
            is_valid: Flag = solve_pose_entries(self, workspace, start, stop)
        for chain in workspace.owned_chains:  # An idle workspace must not keep the arrays alive.
            chain.arrays = None  # pyright: ignore[reportAttributeAccessIssue]
        workspace.outcomes = None  # pyright: ignore[reportAttributeAccessIssue]
        return is_valid


@cython.cfunc
@cython.nogil
def load_limits(batch: PoseBatch, workspace: PoseWorkspace, batch_index: Index) -> Void:
    for joint in range(workspace.model.joint_count):
        if batch.limit_table is None:
            clear_joint_limits(workspace.limits, joint)
        else:
            load_joint_limits(workspace.limits, batch.limits, batch_index, joint)


@cython.cfunc
@cython.nogil
def solve_pose_entries(
    batch: PoseBatch, workspace: PoseWorkspace, start: Index, stop: Index
) -> Flag:
    for batch_index in range(start, stop):
        load_skeleton(workspace.model, batch.skeleton, batch_index)
        if not batch.load_pose(workspace.model, batch_index):
            return False
        if batch.has_batched_limits:
            load_limits(batch, workspace, batch_index)
        workspace.batch_index = batch_index
        load_goals(workspace)
        if workspace.body.joint_count > 0:
            solve_trunk(batch, workspace)
        solve_goals(workspace, False)
        batch.store_pose(workspace.model, batch_index)
    return True


@cython.cfunc
@cython.nogil
def load_goals(workspace: PoseWorkspace) -> Void:
    for index in range(workspace.chains.count):
        load_goal(
            cython.cast(GoalChain, workspace.chains.get_item(index)),
            workspace.batch_index,
            workspace.tolerance,
        )


@cython.cfunc
@cython.nogil
def solve_trunk(batch: PoseBatch, workspace: PoseWorkspace) -> Void:
    """Solve the goals on the trunk and then the body, and store the hips' translation."""
    hips = workspace.body.joints[0]
    start_offset = workspace.model.offsets[hips]
    solve_goals(workspace, True)
    is_moved: Flag = solve_body(workspace)
    batch.update_goals(workspace.model, workspace.batch_index)
    load_goals(workspace)
    for index in range(workspace.chains.count if is_moved and workspace.is_recording else 0):
        if get_chain_stage(workspace, index) == STAGE_TRUNK:
            record_pulled_outcome(
                workspace, cython.cast(GoalChain, workspace.chains.get_item(index))
            )
    translation = subtract(workspace.model.offsets[hips], start_offset)
    batch.store_translation(hips, translation, workspace.batch_index)


@cython.cclass
class ArrayPoseBatch(PoseBatch):
    """A batch from the quaternions `start_rotations` `(B, n, 4)` to `rotations`."""

    start_rotations: Input3
    rotations: Output3
    translations: Output2

    def set_rotations(self, start_rotations: Input3, rotations: Output3) -> None:
        self.start_rotations = start_rotations
        self.rotations = rotations

    def set_translations(self, translations: Output2) -> None:
        self.translations = translations

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(-1, check=False)
    def store_translation(self, joint: Index, translation: Vec3, batch_index: Index) -> Void:
        write_vector(self.translations, batch_index, 0, translation)

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(-1, check=False)
    def load_pose(self, model: KinematicModel, batch_index: Index) -> Flag:
        return load_rotations(model, self.start_rotations, batch_index)

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(-1, check=False)
    def store_pose(self, model: KinematicModel, batch_index: Index) -> Void:
        for joint in range(model.joint_count):
            write_rotation(self.rotations, batch_index, joint, model.rotations[joint])
