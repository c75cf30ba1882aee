"""The entry points that Python calls. Each loops over a batch, whose axis comes first."""

from ..kinematics import KinematicModel, SkeletonArrays
from ..pose.body_state import BodyState
from ..pose.goal_chain import GoalArrays
from ..pose.workspace import PoseWorkspace
from ..position.solver import PositionSolver
from .conversions import (
    compute_bend_directions,
    compute_frames,
    convert_to_channels,
    convert_to_quaternions,
    extract_rotations,
    has_infeasible_euler_ranges,
    sample_hinge_angles,
    transport_sides,
    unwrap_channels,
)
from .foot_roll import SceneFootArrays
from .mirror import SceneMirror
from .poses import ArrayPoseBatch
from .positions import PositionBatch
from .scene_goals import SceneFrameArrays, SceneGoalArrays
from .scenes import ScenePoseBatch

__all__ = [
    "ArrayPoseBatch",
    "BodyState",
    "GoalArrays",
    "KinematicModel",
    "PoseWorkspace",
    "PositionBatch",
    "PositionSolver",
    "SceneFootArrays",
    "SceneFrameArrays",
    "SceneGoalArrays",
    "SceneMirror",
    "ScenePoseBatch",
    "SkeletonArrays",
    "compute_bend_directions",
    "compute_frames",
    "convert_to_channels",
    "convert_to_quaternions",
    "extract_rotations",
    "has_infeasible_euler_ranges",
    "sample_hinge_angles",
    "transport_sides",
    "unwrap_channels",
]
