"""Rolling a foot about its heel, its ball and its toe."""

try:
    import cython
except ImportError:
    from .. import cython_shim as cython

if not cython.compiled:
    from ..array_access import read_axes, read_point
    from ..kinematics import KinematicModel
    from ..math.matrix import multiply_frames, transform_transposed, transform_vector
    from ..math.quaternion import (
        axis_angle_to_quaternion,
        multiply_quaternions,
        quaternion_to_matrix,
    )
    from ..math.scalar import clamp
    from ..math.vector import get_basis_vector, normalize, subtract
    from ..primitives import Frame, Index, Input3, Vec3, Void, atan2

MAX_BALL_ANGLE = cython.declare(cython.double, 0.7)
"""The radians of roll after which the foot goes on about the tip of its toe."""


@cython.cclass
class SceneFootArrays:
    """The fields of a `SceneFoot`. `toe_joint` is an index, or -1."""

    roll: Input3
    pivots: Input3
    toe_joint: Index

    def __init__(self, roll: Input3, pivots: Input3, toe_joint: Index) -> None:
        self.roll = roll
        self.pivots = pivots
        self.toe_joint = toe_joint


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def read_roll_angle(foot: SceneFootArrays, row: Index) -> float:
    axes = read_axes(foot.roll, row)
    return atan2(axes.y.z, axes.y.y)


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def get_ball_angle(foot: SceneFootArrays, angle: float) -> float:
    return clamp(angle, 0.0, MAX_BALL_ANGLE) if foot.toe_joint >= 0 else 0.0


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def make_pivot_frame(pivot: Vec3, angle: float) -> Frame:
    axes = quaternion_to_matrix(axis_angle_to_quaternion(get_basis_vector(0), angle))
    return Frame(axes, subtract(pivot, transform_vector(axes, pivot)))


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def compute_roll_frame(foot: SceneFootArrays, row: Index) -> Frame:
    """Return the motion of the foot, in the frame of its target."""
    angle = read_roll_angle(foot, row)
    if angle < 0.0:
        return make_pivot_frame(read_point(foot.pivots, 0, 0), angle)
    ball_angle = get_ball_angle(foot, angle)
    return multiply_frames(
        make_pivot_frame(read_point(foot.pivots, 0, 2), angle - ball_angle),
        make_pivot_frame(read_point(foot.pivots, 0, 1), ball_angle),
    )


@cython.cfunc
@cython.nogil
def flatten_toe(
    foot: SceneFootArrays, model: KinematicModel, axis: Vec3, influence: float, row: Index
) -> Void:
    """Undo the roll about the ball on the toe. `axis` is in the frame of the toe's parent."""
    angle = influence * get_ball_angle(foot, read_roll_angle(foot, row))
    if angle > 0.0:
        axis = normalize(transform_transposed(model.rest_axes[foot.toe_joint], axis))
        model.rotations[foot.toe_joint] = multiply_quaternions(
            axis_angle_to_quaternion(axis, -angle), model.rotations[foot.toe_joint]
        )
