"""Creating chains, and their targets and poles."""

from contextlib import suppress

import numpy as np
from bpy.app.translations import pgettext_rpt as rpt_
from bpy.types import Context, Depsgraph
from mathutils import Matrix

from ...dhik_core import (
    compute_bend_direction,
    compute_side_toward,
    compute_solved_pole,
    compute_start_pole,
    rotation_part,
)
from ..blender.anatomy import RigAnatomy
from ..blender.armature import get_bone_path
from ..blender.arrays import Array, transform_points
from ..blender.drivers import get_drivers
from ..blender.edit_mode import check_bones_editable
from ..blender.errors import ChainError
from ..blender.nla import get_active_action_users
from ..blender.transforms import (
    get_joint_world,
    get_world_matrix,
    measure_bones,
    set_world_transform,
)
from ..data.bake_records import get_source
from ..data.bone_names import mark_bones
from ..data.chain_order import remap_chain_indices
from ..data.chains import get_chain_bones, get_chain_inputs, set_field_keeping_side, set_side
from ..data.clips import find_clips
from ..data.properties import Chain, Rig
from ..data.twist_bones import get_interior_bones, set_twist_bones
from ..solving.results import SolvedChain
from ..solving.runtime import runtime
from ..solving.start_pose import capture_sides, read_start_pose
from ..solving.validation import check_bone_count
from .controls.chain import add_pole_bone
from .empties import ParentMode, create_empty, set_parent_mode
from .solve import solve_at_full_influence

_ON_TIP_DISTANCE = 1e-4
"""A target this close to the tip, in chain lengths, is on it."""


def check_chain_ends(
    rig: Rig, root_name: str, tip_name: str, use_tail: bool, depsgraph: Depsgraph
) -> None:
    """Raise ChainError if no chain can run between these bones."""
    check_bone_count(len(get_bone_path(rig, root_name, tip_name)), use_tail)
    frame = np.array(get_world_matrix(rig, tip_name, depsgraph))
    if not (np.isfinite(frame).all() and np.linalg.det(frame)):
        message = rpt_('"{}" has zero scale or a value that is not finite. Reset it')
        raise ChainError(message.format(tip_name))


def create_chains(rig: Rig, ends: list[tuple[str, str]], use_tail: bool = True) -> list[Chain]:
    """Append a chain with no target for each root and tip, and make the last one active."""
    remap_chain_indices(rig)
    names = set(rig.dhik_chains.keys())
    is_limited = bool(get_active_action_users(rig)) and len(find_clips(rig)) > 1
    for root_name, tip_name in ends:
        chain = rig.dhik_chains.add()
        chain.name = _make_unique_name(tip_name, names)
        chain.root_bone, chain.tip_bone, chain.use_tail = root_name, tip_name, use_tail
        names.add(chain.name)
        mark_bones(rig, (root_name, tip_name))
        if is_limited:
            add_active_clips(chain)
    remap_chain_indices(rig)
    rig.dhik_active_index = len(rig.dhik_chains) - 1
    return rig.dhik_chains[-len(ends) :]


def configure_limb(chain: Chain, anatomy: RigAnatomy) -> None:
    """Make the hand or foot of `chain` follow its target's rotation, and list its twist bones."""
    chain.use_rotation = not chain.use_tail  # A limb with no hand ends at its forearm's tail.
    names = anatomy.find_twist_bones(chain.root_bone, chain.tip_bone)
    bones = get_interior_bones(get_chain_bones(chain))
    set_twist_bones(chain, [bone.name for bone in bones if bone.name in names])


def add_active_clips(chain: Chain) -> bool:
    """Add the rig's active clips to `chain.clips`. Return whether any was missing."""
    actions = (user.action for user in get_active_action_users(chain.rig))
    # A bake that has replaced its source stands for it everywhere.
    clips = {
        action if action.dhik_bake.is_replacement else get_source(action): None
        for action in actions
    }
    listed = {clip.action for clip in chain.clips}
    missing = [action for action in clips if action not in listed]
    for action in missing:
        chain.clips.add().action = action
    return bool(missing)


def add_target(chain: Chain, parent_mode: ParentMode, depsgraph: Depsgraph) -> None:
    """Give `chain` a new empty on its tip, with the tip bone's orientation."""
    bones = get_chain_bones(chain)
    target = chain.target = create_empty(chain, "Target", depsgraph)
    orientation = rotation_part(np.array(get_world_matrix(chain.rig, chain.tip_bone, depsgraph)))
    position = get_joint_world(bones[-1], chain.use_tail, depsgraph)
    set_world_transform(target, Matrix(), position, orientation)
    set_parent_mode(target, parent_mode, bones[0], depsgraph)


def add_pole(chain: Chain, parent_mode: ParentMode, depsgraph: Depsgraph) -> None:
    """Give `chain` a pole that keeps its pose: an empty, or a control bone if its target is one."""
    target, bone_name = get_chain_inputs(chain).get("target", (None, ""))
    is_bone = target == chain.rig and getattr(
        chain.rig.pose.bones.get(bone_name), "dhik_control", ""
    )
    if is_bone:
        check_bones_editable(chain.rig)
    solved = None
    with suppress(ChainError):
        solved = None if chain.solver == "AIM" else solve_at_full_influence(chain, depsgraph)
    if not solved:
        position = read_start_pose(chain, depsgraph).compute_pole_world(chain)[0]
        root_name = chain.root_bone
    else:
        # The pole must not be parented to a bone of another chain, but a body may carry it.
        position = _compute_pole_world(chain, solved)
        signature = solved.solution.signature
        root_name = chain.root_bone if signature.body else signature.tree.bone_names[0]
        if chain.solver == "FABRIK" and not (chain.use_rotation or solved.solution.limits):
            _store_solved_side(chain, solved, depsgraph)
    if is_bone:
        parent = chain.rig.pose.bones[root_name].parent if parent_mode == "PARENT" else None
        add_pole_bone(chain, position, parent and parent.name, depsgraph)
    else:
        pole = create_empty(chain, "Pole", depsgraph)
        pole.location = position.tolist()
        set_parent_mode(pole, parent_mode, chain.rig.pose.bones[root_name], depsgraph)
        set_field_keeping_side(chain, "pole", pole)
        set_field_keeping_side(chain, "pole_bone", "")
    depsgraph.update()
    capture_sides(chain, depsgraph)


def follow_tip(chain: Chain, context: Context) -> None:
    """After `use_tail` is toggled, move an unanimated target from the old tip to the new one."""
    target, bone_name = get_chain_inputs(chain).get("target", (None, ""))
    if runtime.is_paused or not target or bone_name or target.constraints:
        return
    if get_active_action_users(target) or get_drivers(target):
        return
    with suppress(ChainError), runtime.pause_handlers():
        bones, use_tail = get_chain_bones(chain), chain.use_tail
        set_field_keeping_side(chain, "use_tail", not use_tail)
        depsgraph = context.evaluated_depsgraph_get()
        chain.use_tail = use_tail
        old_tip, new_tip = (
            get_joint_world(bones[-1], is_tail, depsgraph) for is_tail in (not use_tail, use_tail)
        )
        target_world = get_world_matrix(target, "", depsgraph)
        distance = (target_world.translation - old_tip).length
        if distance < _ON_TIP_DISTANCE * measure_bones(bones, depsgraph):
            set_world_transform(target, target_world, new_tip)


def _compute_pole_world(chain: Chain, solved: SolvedChain) -> Array:
    outcome, direction = solved.solution.outcomes[solved.goal_index], None
    if chain.solver == "SHAPE" and chain.shape == "CATENARY" and not chain.pole:
        sag = compute_bend_direction(outcome.points)
        direction = sag if sag.any() else None
    pole = compute_solved_pole(outcome, direction)
    return transform_points(solved.solution.inputs.tree.to_world, pole)[0]


def _store_solved_side(chain: Chain, solved: SolvedChain, depsgraph: Depsgraph) -> None:
    """Make the direction in which `chain` has curled its side, so that a pole does not roll it."""
    outcome, pose = solved.solution.outcomes[solved.goal_index], read_start_pose(chain, depsgraph)
    root_frames = pose.frames[:, 0]
    side = compute_side_toward(root_frames[0], outcome.points[0], compute_solved_pole(outcome)[0])
    start_pole = compute_start_pole(root_frames, pose.points, side)[0]
    set_side(chain, compute_side_toward(root_frames[0], pose.points[0], start_pole))


def _make_unique_name(name: str, names: set[str]) -> str:
    numbered = (f"{name}.{number:03}" for number in range(1, len(names) + 1))
    return (
        name
        if name not in names
        else next(candidate for candidate in numbered if candidate not in names)
    )
