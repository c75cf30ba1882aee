"""A list of tasks over one vector of degrees of freedom."""

try:
    import cython
except ImportError:
    from .. import cython_shim as cython

if not cython.compiled:
    from ..math.scalar import square
    from ..primitives import (
        Flag,
        FloatArray,
        Index,
        IndexArray,
        ProjectedWeightsArray,
        ReferenceList,
        Vec3Array,
        Void,
        allocate_floats,
        allocate_indices,
        allocate_projected_weights,
        allocate_vectors,
        sqrt,
    )
    from ..tags import PRIORITY_BOUND, PRIORITY_COUNT
    from .state import KinematicState, copy_blocks, update_jacobian_terms, update_pose
    from .system import LinearSystem, reserve_system
    from .tasks import Task


@cython.cclass
class Iterate:
    """Coordinates, by block, and the norm of the weighted residuals there, by priority."""

    coordinates: Vec3Array
    residual_norms: FloatArray

    def __init__(self, block_count: Index) -> None:
        self.coordinates = allocate_vectors(block_count)
        self.residual_norms = allocate_floats(PRIORITY_COUNT)


@cython.cclass
class Problem:
    """The input of the optimizer, and its working arrays, which are indexed by block.

    Attributes:
        tasks: In any order.
        tolerance: The sum of the residual norms at which the tasks are met.
        curvature_bound: About the most that a unit force on a tip changes its own moment arm. The
            damping must exceed it, or a chain that cannot reach its target would oscillate.
        is_lightly_damped: Whether steps may be long. That suits a tree, which has many degrees of
            freedom. It would let a single chain overshoot onto another branch.
        minimum_residual: The residual of the targets that the link lengths alone force.
        max_priority: The tasks with a higher number are left out of `system`.
        residual_norms: By priority, as of the last `compute_residual_norms`.
        last_entries: The head of each block's list in `system.previous_entries`.
        projected_weights: The active set of the joints' bounds.
    """

    state: KinematicState
    system: LinearSystem
    tasks: ReferenceList
    tolerance: float
    curvature_bound: float
    is_lightly_damped: Flag
    minimum_residual: float
    max_priority: Index
    has_inequalities: Flag
    residual_norms: FloatArray
    step_weights: Vec3Array
    projected_weights: ProjectedWeightsArray
    last_entries: IndexArray
    forces: Vec3Array
    drifts: Vec3Array
    steps: Vec3Array
    best: Iterate

    def __init__(self, state: KinematicState, max_task_count: Index) -> None:
        block_count = state.model.joint_count + 1
        self.state, self.system = state, LinearSystem()
        self.is_lightly_damped = False
        self.tasks = ReferenceList(max_task_count)
        self.residual_norms = allocate_floats(PRIORITY_COUNT)
        self.step_weights = allocate_vectors(block_count)
        self.projected_weights = allocate_projected_weights(block_count)
        self.last_entries = allocate_indices(block_count)
        self.forces = allocate_vectors(block_count)
        self.drifts = allocate_vectors(block_count)
        self.steps = allocate_vectors(block_count)
        self.best = Iterate(block_count)


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def has_priority(problem: Problem, priority: Index) -> Flag:
    task_count: Index = 0
    for index in range(problem.tasks.count):
        if cython.cast(Task, problem.tasks.get_item(index)).priority == priority:
            task_count += 1
    return task_count > 0


@cython.cfunc
@cython.nogil
def select_tasks(problem: Problem, max_priority: Index) -> Void:
    """Assign rows of the system to the tasks whose priority is at most `max_priority`."""
    row_count: Index = 0
    entry_count: Index = 0
    for index in range(problem.tasks.count):
        task_rows = cython.cast(Task, problem.tasks.get_item(index)).row_count
        row_count += task_rows
        entry_count += task_rows * cython.cast(Task, problem.tasks.get_item(index)).max_row_entries
    row_capacity, entry_capacity = problem.system.row_capacity, problem.system.entry_capacity
    if row_count > row_capacity or entry_count > entry_capacity:
        reserve_system(
            problem.system, max(row_count, row_capacity), max(entry_count, entry_capacity)
        )
    problem.max_priority, problem.system.row_count = max_priority, 0
    problem.has_inequalities = has_priority(problem, PRIORITY_BOUND)
    for index in range(problem.tasks.count):
        if is_task_selected(problem, index):
            assign_rows(problem.system, cython.cast(Task, problem.tasks.get_item(index)))


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def is_task_selected(problem: Problem, index: Index) -> Flag:
    return cython.cast(Task, problem.tasks.get_item(index)).priority <= problem.max_priority


@cython.cfunc
@cython.nogil
def assign_rows(system: LinearSystem, task: Task) -> Void:
    task.first_row = system.row_count
    system.row_count += task.row_count
    for row in range(task.first_row, system.row_count):
        system.priorities[row], system.row_weights[row] = task.priority, task.weight


@cython.cfunc
@cython.nogil
def evaluate_tasks(problem: Problem) -> float:
    """Compute the pose and the residuals at `state.coordinates`. Return the sum of their norms."""
    update_pose(problem.state)
    for index in range(problem.tasks.count):
        if is_task_selected(problem, index):
            cython.cast(Task, problem.tasks.get_item(index)).compute_error(
                problem.state, problem.system
            )
    return compute_residual_norms(problem, problem.system.residuals)


@cython.cfunc
@cython.nogil
def linearize_tasks(problem: Problem) -> Void:
    """Compute the Jacobian at the pose of the last `evaluate_tasks`."""
    update_jacobian_terms(problem.state)
    problem.system.entry_count = 0
    for index in range(problem.tasks.count):
        if is_task_selected(problem, index):
            cython.cast(Task, problem.tasks.get_item(index)).compute_jacobian(
                problem.state, problem.system
            )


@cython.cfunc
@cython.nogil
def compute_residual_norms(problem: Problem, residuals: FloatArray) -> float:
    """Set `problem.residual_norms` from a residual for each row, and return their sum."""
    for priority in range(PRIORITY_COUNT):
        problem.residual_norms[priority] = 0.0
    for row in range(problem.system.row_count):
        if problem.system.priorities[row] != PRIORITY_BOUND or residuals[row] > 0.0:
            weighted = residuals[row] * problem.system.row_weights[row]
            problem.residual_norms[problem.system.priorities[row]] += square(weighted)
    norm_sum = 0.0
    for priority in range(PRIORITY_COUNT):
        problem.residual_norms[priority] = sqrt(problem.residual_norms[priority])
        norm_sum += problem.residual_norms[priority]
    return norm_sum


@cython.cfunc
@cython.nogil
def store_iterate(problem: Problem, iterate: Iterate) -> Void:
    """Store the coordinates and the residual norms of the last `evaluate_tasks`."""
    copy_blocks(problem.state, problem.state.coordinates, iterate.coordinates)
    for priority in range(PRIORITY_COUNT):
        iterate.residual_norms[priority] = problem.residual_norms[priority]


@cython.cfunc
@cython.nogil
def restore_iterate(problem: Problem, iterate: Iterate) -> Void:
    copy_blocks(problem.state, iterate.coordinates, problem.state.coordinates)
    update_pose(problem.state)
