"""Exact, batched inverse kinematics with numpy alone. docs/scripting.md is the guide."""

from .chain import (
    SLIGHT_BEND,
    STRAIGHT_BEND,
    compute_bend_direction,
    compute_chain_points,
    compute_side,
    compute_side_toward,
    compute_solved_pole,
    compute_start_pole,
    fit_reflection,
    invert_soft_reach,
    measure_bend,
    rotation_part,
)
from .character.anatomy import (
    DISTINCT_BEND,
    Anatomy,
    BodySide,
    BoneTree,
    Limb,
    LimbKind,
    Segment,
    Uncertainty,
    find_limb_copy,
    find_twist_bones,
    recognize_anatomy,
    recognize_limb,
)
from .character.feet import (
    Contact,
    FootLock,
    FootPart,
    Ground,
    Leg,
    LegMotion,
    detect_contacts,
    find_legs,
    lock_feet,
)
from .character.retarget import (
    RestPose,
    Retargeter,
    has_drifting_floor,
    map_bones,
    plant_feet,
    transfer_contacts,
)
from .hinge import Hinge, hinge_from_bend
from .kernels import IS_COMPILED
from .key_reduction import reduce_keyframes
from .model.goal import Body, Goal
from .model.limits import Limits
from .model.rotation_modes import EULER_ORDERS, RotationModes
from .model.shapes import Arc, Catenary, Curve, Elastic, Helix, Sinusoid
from .model.skeleton import Skeleton
from .model.solvers import Aim, Fabrik, ShapeIK
from .solving.outcome import Outcome, Pose
from .solving.pose_solver import PoseSolver, solve_pose
from .solving.positions import solve
from .solving.result import Result
from .solving.scene_solver import (
    SceneCurve,
    SceneFoot,
    SceneFrame,
    SceneGoal,
    SceneMirror,
    SceneSkeleton,
    SceneSolver,
)
from .status import Fallback, GaveWay, Reach, Status
from .validation import MAX_BONES, MAX_POINTS, MAX_WAVES

__all__ = [
    "DISTINCT_BEND",
    "EULER_ORDERS",
    "IS_COMPILED",
    "MAX_BONES",
    "MAX_POINTS",
    "MAX_WAVES",
    "SLIGHT_BEND",
    "STRAIGHT_BEND",
    "Aim",
    "Anatomy",
    "Arc",
    "Body",
    "BodySide",
    "BoneTree",
    "Catenary",
    "Contact",
    "Curve",
    "Elastic",
    "Fabrik",
    "Fallback",
    "FootLock",
    "FootPart",
    "GaveWay",
    "Goal",
    "Ground",
    "Helix",
    "Hinge",
    "Leg",
    "LegMotion",
    "Limb",
    "LimbKind",
    "Limits",
    "Outcome",
    "Pose",
    "PoseSolver",
    "Reach",
    "RestPose",
    "Result",
    "Retargeter",
    "RotationModes",
    "SceneCurve",
    "SceneFoot",
    "SceneFrame",
    "SceneGoal",
    "SceneMirror",
    "SceneSkeleton",
    "SceneSolver",
    "Segment",
    "ShapeIK",
    "Sinusoid",
    "Skeleton",
    "Status",
    "Uncertainty",
    "compute_bend_direction",
    "compute_chain_points",
    "compute_side",
    "compute_side_toward",
    "compute_solved_pole",
    "compute_start_pole",
    "detect_contacts",
    "find_legs",
    "find_limb_copy",
    "find_twist_bones",
    "fit_reflection",
    "has_drifting_floor",
    "hinge_from_bend",
    "invert_soft_reach",
    "lock_feet",
    "map_bones",
    "measure_bend",
    "plant_feet",
    "recognize_anatomy",
    "recognize_limb",
    "reduce_keyframes",
    "rotation_part",
    "solve",
    "solve_pose",
    "transfer_contacts",
]
