"""One goal, bound to its joint path and its start pose."""

try:
    import cython
except ImportError:
    from .. import cython_shim as cython

if not cython.compiled:
    from ..array_access import create_indices, read_number, read_quaternion, read_vector
    from ..columns import (
        AIM_AXIS_COLUMN,
        AIM_UP_COLUMN,
        FLOOR_COLUMN,
        FLOOR_SIDE_COLUMN,
        HAS_FLOOR_COLUMN,
        HAS_ORIENTATION_COLUMN,
        HAS_POLE_COLUMN,
        HAS_ROLL_FROM_COLUMN,
        HAS_SIDE_COLUMN,
        INFLUENCE_COLUMN,
        ORIENTATION_COLUMN,
        POLE_COLUMN,
        PULL_COLUMN,
        ROLL_FROM_COLUMN,
        SIDE_COLUMN,
        SOFTNESS_COLUMN,
        TARGET_COLUMN,
        TIP_COLUMN,
        TWIST_COLUMN,
        WEIGHT_COLUMN,
    )
    from ..kinematics import JointPath, KinematicModel, get_path_point
    from ..math.vector import scale
    from ..optimizer.constraints import PlaneConstraint
    from ..optimizer.tasks import OrientationTask, PoleTask, PositionTask
    from ..position.deflection import Deflection
    from ..position.solver import PositionSolver, load_solver
    from ..primitives import (
        Flag,
        FloatArray,
        Index,
        IndexArray,
        Input2,
        Input3,
        Mat3,
        Mat3Array,
        Quat,
        QuatArray,
        Vec3,
        Vec3Array,
        Void,
        allocate_floats,
        allocate_indices,
        allocate_matrices,
        allocate_quaternions,
        allocate_vectors,
    )
    from .aim_task import AimTask


@cython.cclass
class GoalArrays:
    """The caller's arrays for one goal.

    Attributes:
        table: `(B, GOAL_COLUMN_COUNT)`. Its quaternions and its floor normal have length 1.
        curve_points: `(B, m, 3)`, for a `Curve` shape.
        outcome_column: Where the goal's columns start in the table of outcomes.
    """

    table: Input2
    curve_points: Input3
    outcome_column: Index

    def __init__(self, table: Input2, curve_points: Input3, outcome_column: Index) -> None:
        self.table = table
        self.curve_points = curve_points
        self.outcome_column = outcome_column


@cython.cclass
class GoalSettings:
    """The fields of a `Goal`, for one batch entry. `side` and `side_chord` are its two rows."""

    target: Vec3
    has_pole: Flag
    pole: Vec3
    has_side: Flag
    side: Vec3
    side_chord: Vec3
    has_orientation: Flag
    orientation: Quat
    has_roll_from: Flag
    roll_from: Quat
    has_floor: Flag
    floor_normal: Vec3
    floor_offset: float
    floor_side: float
    influence: float
    twist: float
    softness: float
    weight: float
    pull: float
    aim_axis: Vec3
    aim_up: Vec3


@cython.cclass
class StartPose:
    """A path before it is solved. Arrays are indexed by link, from the goal's root.

    Attributes:
        points: The joints and the tip.
        is_rigid: Whether a link is merged into an earlier one, and has no length of its own.
        directions: Unit vectors, or zero for a link with no length.
        chord: The vector from the root to the tip.
    """

    root: Vec3
    root_axes: Mat3
    end_axes: Mat3
    joint_axes: Mat3Array
    points: Vec3Array
    is_rigid: IndexArray
    directions: Vec3Array
    lengths: FloatArray
    length: float
    chord: Vec3

    def __init__(self, link_count: Index) -> None:
        self.joint_axes = allocate_matrices(link_count)
        self.points = allocate_vectors(link_count + 1)
        self.is_rigid = allocate_indices(link_count)
        self.directions = allocate_vectors(link_count)
        self.lengths = allocate_floats(link_count)


@cython.cclass
class AnalyticPose:
    """The closed-form pose, which is exact without limits, shared joints and nonuniform scale.

    Attributes:
        directions: The solved links, as unit vectors.
        deltas: Each joint's rotation from the start pose, in the skeleton's space.
        tip: Relative to the root.
        orientation: The end joint's: the nearest to the goal's that lets the tip reach its target.
        lost_twist: The angle for which the limits have no room.
        reach_uncertainty: From 0 to 1, how unreliable this pose is as a test of what is in reach,
            because links change their length or other goals move the root.
    """

    directions: Vec3Array
    deltas: QuatArray
    tip: Vec3
    orientation: Quat
    lost_twist: float
    reach_uncertainty: float

    def __init__(self, link_count: Index) -> None:
        self.directions = allocate_vectors(link_count)
        self.deltas = allocate_quaternions(link_count)


@cython.cclass
class GoalChain:
    """The working state of one goal. Its targets are relative to `start.root`.

    Attributes:
        is_twist_joint: By link, whether it is one of `Goal.twist_joints`.
        is_aim: Whether its solver is `Aim`.
        stage: A `STAGE_` tag.
        softened_target: The target after soft reach.
        effective_target: The target after soft reach and the floor.
        clearance: The root's height above the floor, or 0 if it is below.
        has_free_end: Whether the end joint alone meets the orientation, after refinement.
        limited_joint: The joint whose limit most obstructs the tip, or -1.
        level_influence: The influence in the current pass of `average_levels`.
        tip_sum: The sum of the tips of that pass, with weights that add up to `tip_weight`.
    """

    path: JointPath
    link_count: Index
    is_twist_joint: IndexArray
    is_aim: Flag
    stage: Index
    arrays: GoalArrays
    goal: GoalSettings
    start: StartPose
    softened_target: Vec3
    effective_target: Vec3
    clearance: float
    solver: PositionSolver
    floor_solver: PositionSolver
    deflection: Deflection
    twist_minima: FloatArray
    twist_maxima: FloatArray
    analytic: AnalyticPose
    position_task: PositionTask
    orientation_task: OrientationTask
    pole_task: PoleTask
    aim_task: AimTask
    floor_constraint: PlaneConstraint
    limited_joint: Index
    is_on_floor: Flag
    has_conflict: Flag
    has_free_end: Flag
    level_influence: float
    tip_sum: Vec3
    tip_weight: float

    def __init__(self, path: JointPath, is_twist_joint: list, is_aim: Flag, stage: Index) -> None:
        self.is_aim, self.stage = is_aim, stage
        self.is_twist_joint = create_indices(is_twist_joint)
        self.path, self.link_count = path, path.depth_count - path.root_depth
        self.goal, self.start = GoalSettings(), StartPose(self.link_count)
        self.solver = PositionSolver(self.link_count)
        self.floor_solver = PositionSolver(self.link_count)
        self.deflection = Deflection(self.solver.problem)
        self.twist_minima = allocate_floats(self.link_count)
        self.twist_maxima = allocate_floats(self.link_count)
        self.analytic = AnalyticPose(self.link_count)
        self.position_task, self.orientation_task = PositionTask(path), OrientationTask(path)
        self.pole_task, self.floor_constraint = PoleTask(path), PlaneConstraint(path)
        self.aim_task = AimTask(path)


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def get_chain_joint(chain: GoalChain, index: Index) -> Index:
    """Return the skeleton's index of the joint at which link `index` starts."""
    return chain.path.joints[chain.path.root_depth + index]


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def get_chain_point(chain: GoalChain, model: KinematicModel, index: Index) -> Vec3:
    """Return the current position of joint `index`, or of the tip for `chain.link_count`."""
    return get_path_point(model, chain.path, chain.path.root_depth + index)


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def is_limb(chain: GoalChain) -> Flag:
    """Return whether the goal orients an end joint that is its own tip: a hand or a foot."""
    return chain.goal.has_orientation and chain.start.lengths[chain.link_count - 1] == 0.0


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def get_start_link(chain: GoalChain, index: Index) -> Vec3:
    return scale(chain.start.directions[index], chain.start.lengths[index])


@cython.cfunc
@cython.nogil
def load_goal(chain: GoalChain, batch_index: Index, tolerance: float) -> Void:
    """Read a row of `chain.arrays`. The solver closes the gap to `tolerance` or less."""
    load_solver(chain.solver, chain.arrays.table, chain.arrays.curve_points, batch_index)
    chain.solver.problem.settings.tolerance = min(
        chain.solver.problem.settings.tolerance, tolerance
    )
    chain.path.tip = read_vector(chain.arrays.table, batch_index, TIP_COLUMN)
    read_goal(chain.goal, chain.arrays.table, batch_index)


@cython.cfunc
@cython.nogil
def read_goal(goal: GoalSettings, table: Input2, batch_index: Index) -> Void:
    goal.target = read_vector(table, batch_index, TARGET_COLUMN)
    goal.has_pole = read_number(table, batch_index, HAS_POLE_COLUMN) != 0.0
    goal.pole = read_vector(table, batch_index, POLE_COLUMN)
    goal.has_side = read_number(table, batch_index, HAS_SIDE_COLUMN) != 0.0
    goal.side = read_vector(table, batch_index, SIDE_COLUMN)
    goal.side_chord = read_vector(table, batch_index, SIDE_COLUMN + 3)
    goal.has_orientation = read_number(table, batch_index, HAS_ORIENTATION_COLUMN) != 0.0
    goal.orientation = read_quaternion(table, batch_index, ORIENTATION_COLUMN)
    goal.has_roll_from = read_number(table, batch_index, HAS_ROLL_FROM_COLUMN) != 0.0
    goal.roll_from = read_quaternion(table, batch_index, ROLL_FROM_COLUMN)
    goal.has_floor = read_number(table, batch_index, HAS_FLOOR_COLUMN) != 0.0
    goal.floor_normal = read_vector(table, batch_index, FLOOR_COLUMN)
    goal.floor_offset = read_number(table, batch_index, FLOOR_COLUMN + 3)
    goal.floor_side = read_number(table, batch_index, FLOOR_SIDE_COLUMN)
    goal.influence = read_number(table, batch_index, INFLUENCE_COLUMN)
    goal.twist = read_number(table, batch_index, TWIST_COLUMN)
    goal.softness = read_number(table, batch_index, SOFTNESS_COLUMN)
    goal.weight = read_number(table, batch_index, WEIGHT_COLUMN)
    goal.pull = read_number(table, batch_index, PULL_COLUMN)
    goal.aim_axis = read_vector(table, batch_index, AIM_AXIS_COLUMN)
    goal.aim_up = read_vector(table, batch_index, AIM_UP_COLUMN)


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def find_last_nonzero_link(chain: GoalChain) -> Index:
    index: Index = chain.link_count - 1
    while index > 0 and chain.start.lengths[index] == 0.0:
        index -= 1
    return index
