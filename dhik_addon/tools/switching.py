"""Switching between FK and IK without a discontinuity."""

from typing import Any

import numpy as np
from bpy.app.translations import pgettext_rpt as rpt_
from bpy.types import Depsgraph

from ...dhik_core import Status, compute_side_toward, compute_solved_pole
from ..blender.actions import get_keyed_channels
from ..blender.armature import (
    get_quaternion,
    get_rotation_property,
    set_quaternion,
)
from ..blender.arrays import Floats
from ..blender.errors import ChainError
from ..blender.nla import get_writing_action_users
from ..blender.outputs import Output, get_location_key, get_output
from ..blender.transforms import get_transform_owner, get_world_matrix, set_world_transform
from ..data.chains import get_chain, set_rotation_offset, set_side
from ..data.properties import Chain, Rig
from ..data.stored_pose import accept_as_fk_pose
from ..solving.job_solver import Solution
from ..solving.results import SolvedChain
from ..solving.start_pose import read_start_pose
from ..solving.tree_reader import compute_frames
from ..solving.validation import check_inputs
from .solve import solve_at_full_influence


def snap_to_fk(chain: Chain, depsgraph: Depsgraph, use_auto_key: bool) -> None:
    """Move the target and the pole to where solving gives the FK pose."""
    inputs, pose = check_inputs(chain), read_start_pose(chain, depsgraph)
    positions, orientations = pose.compute_target_world(chain, chain.softness)
    transforms = {
        "target": (positions[0], orientations[0]),
        "pole": (pose.compute_pole_world(chain)[0], None),
    }
    for name, (position, orientation) in transforms.items():
        if chain_input := inputs.get(name):
            depsgraph.update()  # The pole may be a child of the target.
            owner: Any = get_transform_owner(*chain_input)
            current = get_world_matrix(*chain_input, depsgraph)
            set_world_transform(owner, current, position, orientation)
            group_name = chain_input.bone_name or "Object Transforms"
            if use_auto_key:
                owner.keyframe_insert("location", group=group_name)
            if use_auto_key and orientation is not None:
                owner.keyframe_insert(
                    get_rotation_property(owner.rotation_mode)[0], group=group_name
                )
    _clear_twist(chain, use_auto_key)
    _clear_roll(chain, use_auto_key)


def keep_as_fk(chain: Chain, depsgraph: Depsgraph, use_auto_key: bool) -> str:
    """Make the solved pose the FK pose. Return a warning for the user, or an empty string.

    That includes the body if a pull has moved it, and the chains on it move their targets along.
    """
    solution, goal_index = solve_at_full_influence(chain, depsgraph)
    rig = chain.rig
    pulled = [
        get_chain(rig, goal.uid)
        for goal, outcome in zip(solution.signature.goals, solution.outcomes, strict=True)
        if outcome.status[0] == Status.PULLED
    ]
    values = _select_outputs(solution, {chain.uid, *(other.uid for other in pulled)}, rig)
    for output, row in values.items():
        output.set_values(row)
        if use_auto_key:
            output.bone.keyframe_insert(output.get_property()[0], group=output.bone.name)
    accept_as_fk_pose(rig, values)
    if chain.solver != "AIM":
        _store_solved_side(chain, SolvedChain(solution, goal_index))
    _clear_twist(chain, use_auto_key)
    for other in [*pulled, chain] if _is_rolled(chain) else pulled:
        depsgraph.update()
        snap_to_fk(other, depsgraph, use_auto_key)
    keyed = get_keyed_channels(get_writing_action_users(rig))
    if use_auto_key or all(keyed.isdisjoint(output.list_channels()) for output in values):
        return ""
    return rpt_(
        "These bones have keys, which replace the pose on the next frame. Key it to keep it"
    )


def switch_chain(chain: Chain, use_ik: bool, depsgraph: Depsgraph, use_auto_key: bool) -> str:
    """Set the influence to 1 or 0, and keep the pose of the other. Return as `keep_as_fk` does."""
    warning = ""
    if use_ik and chain.influence < 1:
        snap_to_fk(chain, depsgraph, use_auto_key)
    elif not use_ik and chain.influence > 0:
        warning = keep_as_fk(chain, depsgraph, use_auto_key)
    chain.influence = float(use_ik)
    if use_auto_key:
        chain.keyframe_insert("influence")
    return warning


def keep_rotation_offset(chain: Chain, depsgraph: Depsgraph) -> None:
    """Make the tip bone follow the target's rotation, from the orientation that it has now.

    If it follows already, that is its FK orientation.
    """
    target = np.array(get_world_matrix(*check_inputs(chain)["target"], depsgraph))
    pose = read_start_pose(chain, depsgraph)
    tip = (pose.armature_to_world @ pose.frames[:, -1])[0]
    if not chain.use_rotation:
        tip = np.array(get_world_matrix(chain.rig, chain.tip_bone, depsgraph))
    if not (np.isfinite(target).all() and np.linalg.det(target)):
        raise ChainError(rpt_("The target has zero scale or a value that is not finite. Reset it"))
    set_rotation_offset(chain, target, tip)
    chain.use_rotation = True


def _select_outputs(solution: Solution, uids: set[int], rig: Rig) -> dict[Output, Floats]:
    """Return the solved values of the chains `uids`, and those that a pull has changed."""
    signature, tree, is_own = solution.signature, solution.inputs.tree, dict[str, bool]()
    names, rows = signature.tree.bone_names, solution.channels[0]
    for goal in sorted(signature.goals, key=lambda goal: goal.uid in uids):
        path = [names[joint] for joint in solution.topology.path(goal.root_bone, goal.tip_bone)]
        is_own |= dict.fromkeys([*path, goal.toe_bone or goal.tip_bone], goal.uid in uids)
    values = {
        get_output(rig, name): row
        for name, row, fk in zip(names, rows, tree.rotations[0], strict=False)
        if is_own.get(name, (row != fk).any())
    }
    body = signature.body
    if (
        body
        and body.translates
        and (rows[-1, :3] != tree.locations[0, names.index(body.hips)]).any()
    ):
        values[get_output(rig, get_location_key(body.hips))] = rows[-1]
    return values


def _store_solved_side(chain: Chain, solved: SolvedChain) -> None:
    solution, goal_index = solved
    bone_names = solution.signature.tree.bone_names
    outcome, pole = solution.outcomes[goal_index], solution.scene.get_pole(goal_index)
    pole = compute_solved_pole(outcome) if pole is None else pole
    tree = solution.inputs.tree._replace(rotations=solution.channels[:, : len(bone_names)])
    frames = compute_frames(solution.signature.tree, tree)
    root_frame = frames[0, bone_names.index(chain.root_bone)]
    set_side(chain, compute_side_toward(root_frame, outcome.points[0], pole[0]))


def _is_rolled(chain: Chain) -> bool:
    bone = chain.rig.pose.bones.get(chain.roll_bone)
    return bool(bone) and abs(get_quaternion(bone)[0]) < 1


def _clear_roll(chain: Chain, use_auto_key: bool) -> None:
    if _is_rolled(chain):
        set_quaternion(bone := chain.rig.pose.bones[chain.roll_bone], (1, 0, 0, 0))
        if use_auto_key:
            bone.keyframe_insert(get_rotation_property(bone.rotation_mode)[0], group=bone.name)


def _clear_twist(chain: Chain, use_auto_key: bool) -> None:
    """Set `chain.twist` to 0, since a solve adds it to the FK pose."""
    if chain.twist:
        chain.twist = 0.0
        if use_auto_key:
            chain.keyframe_insert("twist")
