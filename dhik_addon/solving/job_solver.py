"""Solving `JobInputs` with the core's `PoseSolver`."""

from functools import cache
from typing import Any, NamedTuple

import numpy as np
from mathutils import Euler

from ...dhik_core import (
    Aim,
    Body,
    Fabrik,
    Goal,
    Limits,
    Outcome,
    PoseSolver,
    RotationModes,
    SceneFoot,
    SceneGoal,
    SceneSolver,
    ShapeIK,
    Skeleton,
)
from ..blender.arrays import Floats
from ..data.chains import get_aim_axes
from ..data.properties import SHAPES
from .input_errors import InputError, find_input_error, has_setup_error
from .inputs import (
    SETTING_NAMES,
    EnumSettings,
    GoalExtras,
    GoalInputs,
    GoalSignature,
    JobInputs,
    JobSignature,
    LimitInputs,
)
from .tree_reader import create_skeleton

TOLERANCE = 1e-5
"""The tip error that counts as on target, in chain lengths. Blender's poses are float32."""

_CORE_SETTING_NAMES = tuple(name.removeprefix("shape_") for name in SETTING_NAMES)


class Solution(NamedTuple):
    """A solved batch in armature space. `scene` has its targets and poles."""

    signature: JobSignature
    inputs: JobInputs
    topology: Skeleton
    limits: Limits | None
    scene: SceneSolver
    outcomes: list[Outcome]

    @property
    def channels(self) -> Floats:
        """`(B, n, 4)`, in each bone's rotation mode, and then any location of the hips."""
        return self.scene.channels


class JobSolver:
    """Solves the jobs of one signature."""

    def __init__(self, signature: JobSignature) -> None:
        self.signature = signature
        self.modes = RotationModes(signature.tree.rotation_modes)
        self._topology = create_skeleton(signature.tree)
        self._solvers: dict[tuple[bool, ...], PoseSolver] = {}
        self._last_limits: tuple[list, Limits] | None = None

    def solve(self, inputs: JobInputs, rig_name: str) -> Solution | InputError:
        """Solve `inputs` once, with outcomes."""
        if not has_setup_error(inputs) and (scene := self.bind(inputs, with_outcomes=True)).solve():
            limits = self._get_limits(inputs.limits)
            return Solution(
                self.signature, inputs, self._topology, limits, scene, scene.create_outcomes()
            )
        return find_input_error(self.signature, inputs, rig_name)

    def bind(self, inputs: JobInputs, with_outcomes: bool) -> SceneSolver:
        """Return a solver that reads the arrays of `inputs`, which must have no set-up error."""
        goals = list(map(_create_goal, self.signature.goals, inputs.goals))
        limits = self._get_limits(inputs.limits)
        return self._get_pose_solver(inputs).bind_scene(
            self.modes, inputs.tree, goals, limits, inputs.batch_size, with_outcomes=with_outcomes
        )

    def _get_pose_solver(self, inputs: JobInputs) -> PoseSolver:
        """Return the solver for the goals that aim in `inputs`, which keys can change."""
        aim_flags = tuple(goal.enums.solver == "AIM" for goal in inputs.goals)
        if aim_flags not in self._solvers:
            goals = [
                Goal(
                    goal.tip_bone,
                    np.zeros(3),
                    Aim() if is_aim else Fabrik(),
                    goal.root_bone,
                    twist_joints=goal.twist_bones,
                    pull=float(goal.may_pull),
                )
                for goal, is_aim in zip(self.signature.goals, aim_flags, strict=True)
            ]
            body = self.signature.body
            body = body and Body(body.hips, body.up if any(body.up) else None, body.translates)
            self._solvers[aim_flags] = PoseSolver(self._topology, goals, None, TOLERANCE, body)
        return self._solvers[aim_flags]

    def _get_limits(self, inputs: LimitInputs | None) -> Limits | None:
        """Return the limits of `inputs`. They rarely change, so the last are kept."""
        if not inputs:
            return None
        key, last = (
            [value if isinstance(value, tuple) else value.tobytes() for value in inputs],
            self._last_limits,
        )
        if not last or last[0] != key:
            last = self._last_limits = key, Limits(*inputs)
        return last[1]


def _create_goal(signature: GoalSignature, goal: GoalInputs) -> SceneGoal:
    extras, is_aim = signature.extras or GoalExtras(), goal.enums.solver == "AIM"
    foot = None
    if goal.roll is not None and signature.use_rotation:
        foot = SceneFoot(goal.roll, extras.foot_pivots, signature.toe_bone)
    return SceneGoal(
        solver=Aim(*get_aim_axes(extras)) if is_aim else _get_solver(goal.enums),
        tip=goal.tip,
        side=goal.side,
        setting_names=_CORE_SETTING_NAMES + ("pull",) * signature.may_pull,
        settings=goal.settings,
        influence_scales=goal.clip_weight,
        target=goal.target,
        use_orientation=signature.use_rotation,
        use_roll=signature.use_roll,
        pole=goal.pole,
        floor=goal.floor,
        floor_side=1.0 if goal.enums.handedness == "RIGHT" else -1.0,
        curve=goal.curve,
        rotation_offset=Euler(extras.rotation_offset).to_quaternion()[:],
        foot=foot,
    )


@cache
def _get_solver(enums: EnumSettings) -> Fabrik | ShapeIK:
    """Return the solver for these enums. The scene supplies its numbers and its curve."""
    if enums.solver == "FABRIK":
        return Fabrik()
    arguments: dict[str, Any] = {
        "HELIX": {"handedness": enums.handedness},
        "CURVE": {"points": np.eye(3)},
    }
    return ShapeIK(SHAPES[enums.shape].core_class(**arguments.get(enums.shape, {})))
