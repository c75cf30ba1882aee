"""The task interface, and the equality tasks: position, orientation and pole."""

try:
    import cython
except ImportError:
    from .. import cython_shim as cython

if not cython.compiled:
    from ..kinematics import JointPath, KinematicModel, get_end_orientation, get_path_point
    from ..math.matrix import transform_vector
    from ..math.quaternion import (
        axis_angle_to_quaternion,
        quaternion_to_matrix,
        quaternion_to_rotation_vector,
        relative_rotation,
        rotate_vector,
    )
    from ..math.scalar import DIVISION_EPSILON, fold_angle, smoothstep, square
    from ..math.vector import (
        ZERO,
        add,
        add_scaled,
        cross,
        dot,
        get_basis_vector,
        get_component,
        norm,
        reject,
        scale,
        subtract,
    )
    from ..primitives import Flag, FloatArray, Index, Mat3, Quat, Vec3, Void, allocate_floats, atan2
    from ..tags import PRIORITY_ORIENTATION, PRIORITY_POLE, PRIORITY_TARGET
    from .state import KinematicState, compute_jacobian_block, compute_jacobian_rows
    from .system import LinearSystem, append_entry, append_rows, finish_row, set_block_rows

MAX_SWIVEL = cython.declare(cython.double, 1.6)
"""The most radians by which a pole task swivels a chain."""
MIN_BEND_FRACTION = cython.declare(cython.double, 0.5)
"""A bend vector below this fraction of its expected length has an unreliable direction."""
RADIAN_LENGTH = cython.declare(cython.double, 0.25)
"""The residual, in chain lengths, that an angle of one radian counts as."""


@cython.cclass
class Task:
    """Rows of residuals to minimize. A new kind of task is a subclass with these two methods.

    Attributes:
        priority: A `PRIORITY_` tag.
        weight: Relative to the other tasks of that priority.
        max_row_entries: The largest number of blocks on which one row depends.
        first_row: Where its rows start in the system. The problem sets it.
    """

    priority: Index
    weight: float
    row_count: Index
    max_row_entries: Index
    first_row: Index

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(-1, check=False)
    def compute_error(self, state: KinematicState, system: LinearSystem) -> Void:
        """Set this task's `system.residuals` for the current pose."""
        raise NotImplementedError

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(-1, check=False)
    def compute_jacobian(self, state: KinematicState, system: LinearSystem) -> Void:
        """Append this task's rows, for the pose of the last `compute_error`."""
        raise NotImplementedError


@cython.cclass
class PathTask(Task):
    """A task on the joints of one path."""

    path: JointPath

    def __init__(self, path: JointPath, priority: Index, row_count: Index) -> None:
        self.path, self.priority, self.row_count = path, priority, row_count
        self.weight, self.max_row_entries, self.first_row = 1.0, path.depth_count + 1, 0


@cython.cfunc
@cython.nogil
def append_path_entries(
    state: KinematicState, system: LinearSystem, path: JointPath, direction: Vec3
) -> Void:
    """Append the derivatives of `state.moment_arms` along `direction`."""
    for depth in range(state.root_depth, path.depth_count):
        joint = path.joints[depth]
        append_entry(
            system, joint, compute_jacobian_block(state, joint, state.moment_arms[depth], direction)
        )


@cython.cfunc
@cython.nogil
def append_point_row(
    state: KinematicState, system: LinearSystem, path: JointPath, direction: Vec3, row: Index
) -> Void:
    """Append the row of a point's coordinate along the unit `direction`."""
    append_path_entries(state, system, path, scale(direction, state.length_scale))
    if state.block_count > state.joint_count:
        append_entry(system, state.model.joint_count, direction)
    finish_row(system, row)


@cython.cfunc
@cython.nogil
def compute_weighted_arms(state: KinematicState, path: JointPath, link_weights: FloatArray) -> Void:
    """Set `state.moment_arms` for the sum of the links times `link_weights`, by depth."""
    suffix_sum, end = ZERO, get_path_point(state.model, path, path.depth_count)
    for depth in reversed(range(state.root_depth, path.depth_count)):
        start = get_path_point(state.model, path, depth)
        if path.rigid_segment_ends[depth] == depth + 1:
            suffix_sum = ZERO
        suffix_sum = add_scaled(suffix_sum, subtract(end, start), link_weights[depth])
        state.moment_arms[depth], end = suffix_sum, start


@cython.cfunc
@cython.nogil
def set_residuals(system: LinearSystem, first_row: Index, residuals: Vec3) -> Void:
    for axis in range(3):
        system.residuals[first_row + axis] = get_component(residuals, axis)


@cython.cclass
class PositionTask(PathTask):
    """Move the tip of a path to `target`."""

    target: Vec3

    def __init__(self, path: JointPath) -> None:
        super().__init__(path, PRIORITY_TARGET, 3)

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(-1, check=False)
    def compute_error(self, state: KinematicState, system: LinearSystem) -> Void:
        tip = get_path_point(state.model, self.path, self.path.depth_count)
        set_residuals(system, self.first_row, scale(subtract(self.target, tip), state.length_scale))

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(-1, check=False)
    def compute_jacobian(self, state: KinematicState, system: LinearSystem) -> Void:
        joint_count: Index = self.path.depth_count - state.root_depth
        has_translation: Flag = state.block_count > state.joint_count
        row_length: Index = joint_count + has_translation
        first_entry = append_rows(system, self.first_row, 3, row_length)
        tip = get_path_point(state.model, self.path, self.path.depth_count)
        for index in range(joint_count):
            joint = self.path.joints[state.root_depth + index]
            end_depth = self.path.rigid_segment_ends[state.root_depth + index]
            end = tip
            if end_depth < self.path.depth_count:
                end = get_path_point(state.model, self.path, end_depth)
            moment_arm = scale(subtract(end, state.model.frames[joint].origin), state.length_scale)
            rows = compute_jacobian_rows(state, joint, moment_arm)
            set_block_rows(system, first_entry + index, row_length, joint, rows)
        if has_translation:
            rows = Mat3(get_basis_vector(0), get_basis_vector(1), get_basis_vector(2))
            set_block_rows(
                system, first_entry + joint_count, row_length, state.model.joint_count, rows
            )


@cython.cclass
class OrientationTask(PathTask):
    """Rotate the end joint of a path to `orientation`. The residuals are about its own axes."""

    orientation: Quat

    def __init__(self, path: JointPath) -> None:
        super().__init__(path, PRIORITY_ORIENTATION, 3)

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(-1, check=False)
    def compute_error(self, state: KinematicState, system: LinearSystem) -> Void:
        difference = relative_rotation(
            get_end_orientation(state.model, self.path), self.orientation
        )
        set_residuals(
            system, self.first_row, scale(quaternion_to_rotation_vector(difference), RADIAN_LENGTH)
        )

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(-1, check=False)
    def compute_jacobian(self, state: KinematicState, system: LinearSystem) -> Void:
        # Only Y and Z define an orientation. A rotation about X moves Y toward Z, and so on.
        axes = quaternion_to_matrix(get_end_orientation(state.model, self.path))
        directions = Mat3(axes.z, axes.x, scale(axes.x, -1.0))
        for axis in range(3):
            moment_arm = axes.z if axis == 1 else axes.y
            for depth in range(state.root_depth, self.path.depth_count):
                is_rotated: Flag = self.path.rigid_segment_ends[depth] == self.path.depth_count
                state.moment_arms[depth] = moment_arm if is_rotated else ZERO
            direction = transform_vector(directions, get_basis_vector(axis))
            append_path_entries(state, system, self.path, scale(direction, RADIAN_LENGTH))
            finish_row(system, self.first_row + axis)


@cython.cclass
class PoleTask(PathTask):
    """Swivel a chain about `chord` until its bend vector points along `bend_direction`.

    Attributes:
        link_weights: By depth. The bend vector is the weighted sum of the links, plus `bias`.
        bend_size: The length that the bend vector is expected to have.
        bias: A short vector in the frame of the path's root, which gives a straight chain a bend.
    """

    link_weights: FloatArray
    bias: Vec3
    chord: Vec3
    bend_direction: Vec3
    bend_size: float
    posed_bias: Vec3
    bend: Vec3

    def __init__(self, path: JointPath) -> None:
        super().__init__(path, PRIORITY_POLE, 1)
        self.link_weights = allocate_floats(path.depth_count)

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(-1, check=False)
    def compute_error(self, state: KinematicState, system: LinearSystem) -> Void:
        system.residuals[self.first_row] = RADIAN_LENGTH * measure_swivel(self, state.model)

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(-1, check=False)
    def compute_jacobian(self, state: KinematicState, system: LinearSystem) -> Void:
        compute_weighted_arms(state, self.path, self.link_weights)
        for depth in range(state.root_depth, self.path.root_depth + 1):
            if self.path.rigid_segment_ends[depth] > self.path.root_depth:
                state.moment_arms[depth] = add(state.moment_arms[depth], self.posed_bias)
        squared_size = max(dot(self.bend, self.bend), square(MIN_BEND_FRACTION * self.bend_size))
        direction = scale(
            cross(self.chord, self.bend), RADIAN_LENGTH / (squared_size + DIVISION_EPSILON)
        )
        append_path_entries(state, system, self.path, direction)
        finish_row(system, self.first_row)


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def measure_swivel(task: PoleTask, model: KinematicModel) -> float:
    """Set `task.bend`, and return the angle from it to `task.bend_direction`."""
    root_axes = model.frames[task.path.joints[task.path.root_depth]].axes
    task.posed_bias = transform_vector(root_axes, task.bias)
    link_sum = sum_weighted_links(model, task.path, task.link_weights)
    task.bend = reject(add(task.posed_bias, link_sum), task.chord)
    sine = dot(cross(task.chord, task.bend), task.bend_direction)
    return atan2(sine, dot(task.bend, task.bend_direction))


@cython.cfunc
@cython.nogil
def limit_swivel(task: PoleTask, model: KinematicModel) -> Void:
    """Move `task.bend_direction` toward the current bend, where the way to it is ambiguous."""
    angle = measure_swivel(task, model)
    reliability = smoothstep(
        norm(task.bend) / (MIN_BEND_FRACTION * task.bend_size + DIVISION_EPSILON)
    )
    excess = fold_angle(angle, MAX_SWIVEL * reliability) - angle
    task.bend_direction = rotate_vector(
        axis_angle_to_quaternion(task.chord, excess), task.bend_direction
    )


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def sum_weighted_links(model: KinematicModel, path: JointPath, link_weights: FloatArray) -> Vec3:
    link_sum = ZERO
    for depth in range(path.root_depth, path.depth_count):
        link = subtract(get_path_point(model, path, depth + 1), get_path_point(model, path, depth))
        link_sum = add_scaled(link_sum, link, link_weights[depth])
    return link_sum
