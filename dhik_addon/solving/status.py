"""A chain's status as the panel and scripts see it."""

import bpy
import numpy as np
from bpy.app.translations import pgettext_n as n_
from bpy.app.translations import pgettext_rpt as rpt_
from bpy.types import Depsgraph
from mathutils import Vector

from ...dhik_core import Fallback, GaveWay, Reach, Status
from ..blender.arrays import Array, measure_length, normalize, transform_points
from ..blender.errors import ChainError
from ..blender.objects import format_length
from ..blender.transforms import get_points_world, get_world_matrix
from ..data.chains import ChainInput, get_aim_axes, get_chain_bones
from ..data.properties import Chain
from .frame_sources import compute_bone_matrix
from .results import (
    INTENDED_STATUSES,
    ChainResult,
    ChainStatus,
    SolvedChain,
    make_error_status,
    make_inactive_status,
)
from .root_heads import find_head_source
from .runtime import runtime
from .validation import check_inputs

_ON_TARGET = n_("On target")
_MIN_VISIBLE_ERROR = 5e-5
"""The least error of the evaluated tip that counts as off target, in chain lengths."""
_ROUNDING_PER_BONE = 3e-7
"""What each bone's float32 matrix may add to that error, relative to the coordinates."""

_SHORTFALL_MESSAGES = {
    Status.UNREACHABLE: n_("Out of reach by {0}"),
    Status.MAX_ITERATIONS: n_("Stopped short by {0}"),
    Status.LIMITED: n_('Short by {0}: "{1}" is at its limit'),
    Status.FLOOR: n_("Short by {0}: the floor is in the way"),
    Status.CONFLICT: n_("Short by {0}: another chain pulls on its bones"),
    Status.SOFTENED: n_("Soft reach holds it back by {0}"),
    Status.PULLED: n_("A limb pulls it off target by {0}"),
}
_RELAXATION_MESSAGES = {
    GaveWay.FLOOR: n_("Part of the chain cannot stay above the floor"),
    GaveWay.ORIENTATION: n_("The tip cannot turn as the target does"),
    GaveWay.POLE: n_("The chain cannot face its pole"),
    GaveWay.TWIST: n_("Limits leave no room for all of the twist"),
}


def get_result(chain: Chain, depsgraph: Depsgraph | None) -> ChainResult:
    """Return the last result of `chain`. For a live chain, that is the one in `depsgraph`."""
    if not chain.enabled:
        return make_inactive_status(rpt_("Disabled"))
    uid, record = chain.uid, runtime.get_record(chain.rig)
    if record.plan and uid in record.plan.statuses:
        return record.plan.statuses[uid]
    if not chain.use_live:
        result = record.button_results.get(uid)
    elif errors := [error for job, error in record.cycle_errors.items() if uid in job.uids]:
        result = make_error_status(errors[0])
    else:
        copy = None if uid in record.suspended_uids else runtime.find_copy(chain.rig, depsgraph)
        result = copy.get_result(uid) if copy else None
    return result or make_inactive_status(rpt_("Not solved yet"))


def get_status(chain: Chain, depsgraph: Depsgraph | None) -> ChainStatus:
    result = get_result(chain, depsgraph)
    if isinstance(result, ChainStatus):
        return result
    status = _describe_outcome(result)
    goal_signature = result.solution.signature.goals[result.goal_index]
    is_short = result.solution.outcomes[result.goal_index].status[0] == Status.UNREACHABLE
    if is_short and chain.pull and not goal_signature.may_pull:
        sentence = rpt_("It cannot pull the body, since a target or a pole moves with that")
        return status._replace(sentences=(*status.sentences, sentence))
    if depsgraph is None or status.sentences[0] != _ON_TARGET:
        return status
    try:
        error = _measure_visible_error(chain, result, depsgraph)
    except ChainError as invalid:  # It has been edited since it was solved.
        return make_error_status(invalid)
    if not error:
        return status
    goal = result.solution.inputs.goals[result.goal_index]
    if goal.effective_influence[0] < 1:
        level, message = "OK", rpt_("Influence holds it back by {}")
    elif chain.use_live:
        level, message = "WARNING", rpt_("Off target by {}: a constraint moves it after the solve")
    else:
        level, message = "WARNING", rpt_("Off target by {}. Press Solve")
    return ChainStatus(level, (message.format(format_length(error)),))


def get_status_text(chain: Chain) -> str:
    """Return `Chain.status`."""
    view_layer = bpy.context.view_layer
    original = chain.rig.original.path_resolve(chain.path_from_id())
    return get_status(original, view_layer.depsgraph if view_layer else None).text  # pyright: ignore[reportArgumentType]


def _measure_visible_error(chain: Chain, result: SolvedChain, depsgraph: Depsgraph) -> float:
    """Return the world distance of the evaluated tip from the target, or 0 if it is rounding."""
    bones, target = get_chain_bones(chain), check_inputs(chain)["target"]
    try:
        points = get_points_world(bones, chain.use_tail, depsgraph)
        target_world = np.array(_get_target_world(chain, target, depsgraph))
        if chain.solver == "AIM":
            points = np.vstack([points, _find_aimed_point(chain, target_world, depsgraph)])
        elif _is_rolled(result):
            to_world, scene = result.solution.inputs.tree.to_world, result.solution.scene
            target_world = transform_points(to_world, scene.get_target(result.goal_index))[0]
        error = np.linalg.norm(points[-1] - target_world)
    except KeyError as error:
        raise ChainError(rpt_("A bone has been renamed. Update the scene")) from error
    origin = get_world_matrix(chain.rig, "", depsgraph).translation
    magnitude = max(np.abs(points).max(), np.abs(points - origin).max())
    rounding = _ROUNDING_PER_BONE * np.sqrt(len(bones)) * magnitude
    return 0.0 if error <= max(_MIN_VISIBLE_ERROR * measure_length(points), rounding) else error


def _find_aimed_point(chain: Chain, target_world: Array, depsgraph: Depsgraph) -> Array:
    """Return the point on the evaluated axis of an aim that is as far away as its target."""
    frame = np.array(get_world_matrix(chain.rig, chain.tip_bone, depsgraph))
    direction = normalize(frame[:3, :3] @ get_aim_axes(chain)[0])
    return frame[:3, 3] + direction * np.linalg.norm(target_world - frame[:3, 3])


def _is_rolled(result: SolvedChain) -> bool:
    roll = result.solution.inputs.goals[result.goal_index].roll
    return roll is not None and bool(roll[0, 2, 1])


def _get_target_world(chain: Chain, target: ChainInput, depsgraph: Depsgraph) -> Vector:
    """Return the position of `target`. Blender does not evaluate a hidden one at a root's head."""
    lookup = runtime.create_lookup(chain.rig)
    if chain.use_live and (source := find_head_source(chain, "target", target, lookup)):
        rig = source.owner.evaluated_get(depsgraph)
        return rig.matrix_world @ compute_bone_matrix(source._replace(owner=rig)).translation
    return get_world_matrix(*target, depsgraph).translation


def _describe_outcome(result: SolvedChain) -> ChainStatus:
    solution, goal_index = result
    outcome, goal = solution.outcomes[goal_index], solution.signature.goals[goal_index]
    status, placement = Status(outcome.status[0]), outcome.placement
    bone_names = solution.signature.tree.bone_names
    if status == Status.SUCCESS:
        sentences = [_ON_TARGET]
    else:
        residual = solution.scene.get_target(goal_index)[0] - outcome.points[0, -1]
        if solution.inputs.goals[goal_index].enums.solver == "AIM":
            residual = outcome.error[0] * normalize(residual)
        error = np.linalg.norm(solution.inputs.tree.to_world[0, :3, :3] @ residual)
        is_too_near = status == Status.UNREACHABLE and placement.reach[0] == Reach.TOO_NEAR
        message = rpt_("Too near by {0}") if is_too_near else rpt_(_SHORTFALL_MESSAGES[status])
        sentences = [message.format(format_length(error), bone_names[outcome.limited_joint[0]])]
    relaxations = _RELAXATION_MESSAGES.items()
    sentences += [rpt_(message) for flag, message in relaxations if outcome.gave_way[0] & flag]
    path = solution.topology.path(goal.root_bone, goal.tip_bone)
    if solution.limits and (contradiction := solution.limits.contradiction(bone_names, path)):
        sentences.append(contradiction)
    is_as_requested = status in INTENDED_STATUSES and len(sentences) == 1
    if status == Status.SUCCESS and placement.fallback[0] == Fallback.RELAXED:
        sentences.append(rpt_("The shape is relaxed: {}").format(rpt_(placement.reason[0])))
    return ChainStatus("OK" if is_as_requested else "WARNING", tuple(sentences))
