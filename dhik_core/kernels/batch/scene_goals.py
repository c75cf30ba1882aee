"""Converting a `SceneGoal` from world transforms to a row of its table, in the skeleton's space."""

try:
    import cython
except ImportError:
    from .. import cython_shim as cython

if not cython.compiled:
    from ..array_access import (
        create_indices,
        read_frame,
        read_number,
        read_point,
        read_vector,
        write_point,
        write_quaternion,
        write_vector,
    )
    from ..columns import (
        DIRECTION_COLUMN,
        FLOOR_COLUMN,
        FLOOR_THICKNESS_COLUMN,
        HAS_FLOOR_COLUMN,
        HAS_ORIENTATION_COLUMN,
        HAS_POLE_COLUMN,
        HAS_ROLL_FROM_COLUMN,
        INFLUENCE_COLUMN,
        ORIENTATION_COLUMN,
        POLE_COLUMN,
        ROLL_FROM_COLUMN,
        SHAPE_COLUMN,
        TARGET_COLUMN,
    )
    from ..kinematics import KinematicModel
    from ..math.matrix import (
        compute_determinant,
        invert_matrix,
        multiply_frames,
        multiply_matrices,
        transform_point,
        transform_transposed,
        transform_vector,
    )
    from ..math.quaternion import extract_rotation, multiply_quaternions
    from ..math.vector import cross, dot, max_norm, norm, normalize, scale, subtract, sum_norm
    from ..primitives import (
        Flag,
        Frame,
        Index,
        IndexArray,
        Input2,
        Input3,
        Mat3,
        Output2,
        Output3,
        Quat,
        copysign,
    )
    from ..tags import SHAPE_CATENARY, SHAPE_CURVE
    from .foot_roll import SceneFootArrays, compute_roll_frame

MAX_SCENE_MAGNITUDE = cython.declare(cython.double, 1e38)
"""Blender clamps an infinity to the largest float32, which is above this."""


@cython.cclass
class SceneFrameArrays:
    """The fields of a `SceneFrame`. `joint` is an index, or -1 for the world."""

    outer: Input3
    inner: Input3
    joint: Index

    def __init__(self, outer: Input3, inner: Input3, joint: Index) -> None:
        self.joint = joint
        self.outer = outer
        self.inner = inner


@cython.cclass
class SceneGoalArrays:
    """The fields of a `SceneGoal`, and the `table` and `curve_points` that they are written to.

    Attributes:
        setting_columns: The column of `table` for each column of `settings`.
    """

    table: Output2
    curve_points: Output3
    settings: Input2
    setting_columns: IndexArray
    influence_scales: Input2
    target: SceneFrameArrays
    pole: SceneFrameArrays
    floor: SceneFrameArrays
    curve: SceneFrameArrays
    local_curve_points: Input3
    local_curve_side: Input2
    rotation_offset: Quat
    has_foot: Flag
    foot: SceneFootArrays

    def __init__(
        self,
        table: Output2,
        settings: Input2,
        setting_columns: list,
        influence_scales: Input2,
        target: SceneFrameArrays,
        offset: list,
    ) -> None:
        self.rotation_offset = Quat(offset[0], offset[1], offset[2], offset[3])
        self.has_foot = False
        self.table = table
        self.settings = settings
        self.setting_columns = create_indices(setting_columns)
        self.influence_scales = influence_scales
        self.target = target

    def set_pole(self, pole: SceneFrameArrays) -> None:
        self.pole = pole

    def set_foot(self, foot: SceneFootArrays) -> None:
        self.foot, self.has_foot = foot, True

    def set_floor(self, floor: SceneFrameArrays) -> None:
        self.floor = floor

    def set_curve(
        self, curve: SceneFrameArrays, local_points: Input3, local_side: Input2, points: Output3
    ) -> None:
        self.curve = curve
        self.local_curve_points = local_points
        self.local_curve_side = local_side
        self.curve_points = points


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def is_finite_frame(frame: Frame) -> Flag:
    axes_norm = sum_norm(frame.axes.x) + sum_norm(frame.axes.y) + sum_norm(frame.axes.z)
    return axes_norm + sum_norm(frame.origin) < MAX_SCENE_MAGNITUDE


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def is_invertible_frame(frame: Frame) -> Flag:
    return is_finite_frame(frame) and compute_determinant(frame.axes) != 0.0


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def read_world_frame(arrays: SceneFrameArrays, batch_index: Index) -> Frame:
    return multiply_frames(
        read_frame(arrays.outer, batch_index), read_frame(arrays.inner, batch_index)
    )


@cython.cfunc
@cython.nogil
def convert_goal(goal: SceneGoalArrays, model: KinematicModel, to_world: Frame, row: Index) -> Flag:
    """Write one row of the goal's table, in the skeleton's space. Return whether it is valid."""
    inverse_axes = invert_matrix(to_world.axes)
    to_skeleton = Frame(inverse_axes, scale(transform_vector(inverse_axes, to_world.origin), -1.0))
    for index in range(goal.settings.shape[1]):
        value = read_number(goal.settings, row, index)
        if not abs(value) < MAX_SCENE_MAGNITUDE:
            return False
        goal.table[row, goal.setting_columns[index]] = value
    influence_scale = read_number(goal.influence_scales, row, 0)
    goal.table[row, INFLUENCE_COLUMN] *= influence_scale
    if not (
        abs(influence_scale) < MAX_SCENE_MAGNITUDE and convert_target(goal, model, to_skeleton, row)
    ):
        return False
    if goal.table[row, HAS_POLE_COLUMN] != 0.0:
        pole = read_world_frame(goal.pole, row)
        parent = to_skeleton if goal.pole.joint < 0 else model.frames[goal.pole.joint]
        if not is_finite_frame(pole):
            return False
        write_vector(goal.table, row, POLE_COLUMN, transform_point(parent, pole.origin))
    if goal.table[row, HAS_FLOOR_COLUMN] != 0.0 and not convert_floor(goal, to_world, row):
        return False
    if goal.table[row, SHAPE_COLUMN] == SHAPE_CATENARY:
        write_vector(goal.table, row, DIRECTION_COLUMN, normalize(scale(inverse_axes.z, -1.0)))
    return goal.table[row, SHAPE_COLUMN] != SHAPE_CURVE or convert_curve(goal, inverse_axes, row)


@cython.cfunc
@cython.nogil
def convert_target(
    goal: SceneGoalArrays, model: KinematicModel, to_skeleton: Frame, row: Index
) -> Flag:
    target = read_world_frame(goal.target, row)
    if goal.has_foot:
        target = multiply_frames(target, compute_roll_frame(goal.foot, row))
    if not is_finite_frame(target):
        return False
    parent = to_skeleton if goal.target.joint < 0 else model.frames[goal.target.joint]
    write_vector(goal.table, row, TARGET_COLUMN, transform_point(parent, target.origin))
    if goal.table[row, HAS_ORIENTATION_COLUMN] + goal.table[row, HAS_ROLL_FROM_COLUMN] == 0.0:
        return True
    orientation = multiply_quaternions(
        extract_rotation(multiply_matrices(parent.axes, target.axes)), goal.rotation_offset
    )
    write_quaternion(goal.table, row, ORIENTATION_COLUMN, orientation)
    write_quaternion(goal.table, row, ROLL_FROM_COLUMN, orientation)
    return min(max_norm(target.axes.y), max_norm(target.axes.z)) > 0.0


@cython.cfunc
@cython.nogil
def convert_floor(goal: SceneGoalArrays, to_world: Frame, row: Index) -> Flag:
    """Write the floor's XY plane, raised toward its +Z by the thickness."""
    floor = read_world_frame(goal.floor, row)
    normal = normalize(cross(floor.axes.x, floor.axes.y))
    if not is_finite_frame(floor) or max_norm(normal) == 0.0:
        return False
    normal = scale(normal, copysign(1.0, dot(normal, floor.axes.z)))
    offset = dot(normal, subtract(to_world.origin, floor.origin)) - float(
        goal.table[row, FLOOR_THICKNESS_COLUMN]
    )
    normal = transform_transposed(to_world.axes, normal)
    write_vector(goal.table, row, FLOOR_COLUMN, normalize(normal))
    goal.table[row, FLOOR_COLUMN + 3] = offset / norm(normal)
    return True


@cython.cfunc
@cython.nogil
def convert_curve(goal: SceneGoalArrays, inverse_axes: Mat3, row: Index) -> Flag:
    frame, magnitude = read_world_frame(goal.curve, row), 0.0
    axes = multiply_matrices(inverse_axes, frame.axes)
    for index in range(goal.curve_points.shape[1]):
        point = read_point(goal.local_curve_points, row, index)
        write_point(goal.curve_points, row, index, transform_vector(axes, point))
        magnitude += sum_norm(point)
    side = read_vector(goal.local_curve_side, row, 0)
    write_vector(goal.table, row, DIRECTION_COLUMN, normalize(transform_vector(axes, side)))
    return is_finite_frame(frame) and magnitude + sum_norm(side) < MAX_SCENE_MAGNITUDE
