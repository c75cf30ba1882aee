"""Add Character Controls: making the controls and the chains agree with the list of parts."""

from typing import Any

import numpy as np
from bpy.app.translations import pgettext_data as data_
from bpy.app.translations import pgettext_rpt as rpt_
from bpy.types import Depsgraph

from ....dhik_core import Uncertainty
from ...blender.anatomy import RigAnatomy
from ...blender.armature import get_bone_path
from ...blender.edit_mode import check_bones_editable, edit_bones
from ...blender.errors import ChainError
from ...data.bone_names import mark_bones
from ...data.chain_order import remap_chain_indices
from ...data.chains import get_chain_bones, set_field_keeping_side
from ...data.character import (
    LIMB_KINDS,
    find_part_chain,
    list_character_controls,
    make_control_mark,
)
from ...data.properties import Chain, Rig
from ...solving.synchronization import suspend_chains
from ...solving.validation import check_not_tweaking
from ..chains import check_chain_ends, configure_limb, create_chains
from .appearance import lock_location, restore_bones, store_display, style_hips
from .bones import move_to_control_collection, remove_bones, write_controls
from .character_layout import CharacterLayout
from .clips import mark_existing_clips
from .matching import Frames, match_controls, read_frames, store_rest_offset
from .parts import Part, add_part, check_parts, recognize_parts

_MIN_HEADLESS_TAIL_COUNT = 3
"""A tail with this many bones ends at the last one's head, since an import's tail is arbitrary."""
_NEW_HIPS_LENGTH = 0.1
"""In sizes of the skeleton."""


def add_character_controls(rig: Rig, depsgraph: Depsgraph) -> list[str]:
    """Add controls for the parts of `rig`, or update them. Return notes for the user.

    With no parts listed, they are recognized first. A part whose bones are unchanged keeps its
    chain's settings and the pose of its controls.
    """
    check_bones_editable(rig)
    check_not_tweaking(rig)
    anatomy = RigAnatomy(rig)
    listed = [(part.kind, part.name, part.root_bone, part.tip_bone) for part in rig.dhik_parts]
    parts = listed or recognize_parts(rig, anatomy.body)
    check_parts(rig, parts)
    _check_chains(rig, parts, depsgraph)
    with suspend_chains(rig, [chain.uid for chain in rig.dhik_chains]):
        depsgraph.update()
        frames = read_frames(rig.evaluated_get(depsgraph), "matrix")
        for part in () if listed else parts:
            add_part(rig, *part)
        if not rig.dhik_character:
            mark_existing_clips(rig)
        store_display(rig)
        _build_controls(rig, anatomy, frames)
    doubts = () if listed else anatomy.body.uncertainties
    return [rpt_(doubt.value) for doubt in doubts if doubt is not Uncertainty.SYMMETRY]


def remove_part_chains(rig: Rig, kept_uids: set[int]) -> None:
    """Remove the chains of the character's parts whose uids are not in `kept_uids`."""
    for index, chain in reversed(list(enumerate(rig.dhik_chains))):
        if chain.part_uid and chain.part_uid not in kept_uids:
            rig.dhik_chains.remove(index)
    remap_chain_indices(rig)
    rig.dhik_active_index = max(min(rig.dhik_active_index, len(rig.dhik_chains) - 1), 0)


def _check_chains(rig: Rig, parts: list[Part], depsgraph: Depsgraph) -> None:
    names = set[str]()
    for _, _, root_name, tip_name in (part for part in parts if part[0] != "HIPS"):
        check_chain_ends(rig, root_name, tip_name, True, depsgraph)
        names.update(bone.name for bone in get_bone_path(rig, root_name, tip_name))
    for chain in rig.dhik_chains:
        if chain.enabled and not chain.part_uid and names & {chain.root_bone, chain.tip_bone}:
            message = rpt_('The chain "{}" has some of the same bones. Remove or disable it first')
            raise ChainError(message.format(chain.name))


def _build_controls(rig: Rig, anatomy: RigAnatomy, frames: Frames) -> None:
    restore_bones(rig)
    hips_part = next(part for part in rig.dhik_parts if part.kind == "HIPS")
    if not hips_part.root_bone:
        hips_part.root_bone = _insert_hips(rig, anatomy, hips_part.uid)
        frames = read_frames(rig, "matrix_local") | dict(frames)
    hips_name, parts = hips_part.root_bone, [part for part in rig.dhik_parts if part.kind != "HIPS"]
    remove_part_chains(rig, {part.uid for part in parts})
    changed_uids = {part.uid for part in parts if _update_chain(rig, part, anatomy)}
    chains: list[tuple[Any, Any]] = [(part, find_part_chain(rig, part)) for part in parts]
    layout = CharacterLayout(rig, anatomy, hips_name, chains)
    existing = {bone.dhik_control: bone.name for bone in list_character_controls(rig)}
    marks = [control.mark for control in layout.controls]
    names = dict(zip(marks, write_controls(rig, layout.controls, existing), strict=True))
    remove_bones(
        rig, (name for mark, name in existing.items() if mark not in names and name != hips_name)
    )
    for part, chain in chains:
        target, pole, roll = (
            names.get(make_control_mark(part.uid, role), "") for role in ("target", "pole", "roll")
        )
        chain.target, chain.target_bone, chain.roll_bone = rig, target, roll
        set_field_keeping_side(chain, "pole", rig if pole else None)
        set_field_keeping_side(chain, "pole_bone", pole)
        store_rest_offset(chain, anatomy.axes)
        if part.kind in LIMB_KINDS:
            chain.hips_bone, chain.body_up = hips_name, anatomy.axes[:, 2].tolist()
        if part.uid in changed_uids or make_control_mark(part.uid, "target") not in existing:
            for output, values in match_controls(chain, frames).items():
                output.set_values(values[0])
    _protect_bones(rig, [chain for _, chain in chains], hips_name)
    style_hips(rig.pose.bones[hips_name], layout.hips_style)
    mark_bones(rig, [hips_name, *names.values()])


def _update_chain(rig: Rig, part: Any, anatomy: RigAnatomy) -> bool:
    """Give `part` a chain over its bones. Return False if it has that already."""
    ends, is_limb = (part.root_bone, part.tip_bone), part.kind in LIMB_KINDS
    if not (chain := find_part_chain(rig, part)):
        (chain,) = create_chains(rig, [ends])
        chain.name, chain.part_uid = part.name, part.uid
        chain.clips.clear()
    elif (chain.root_bone, chain.tip_bone) == ends:
        return False
    chain.target, chain.root_bone, chain.tip_bone = None, *ends
    chain.solver, chain.pull = "AIM" if part.kind == "HEAD" else "FABRIK", float(is_limb)
    bone_count = len(get_chain_bones(chain))
    if is_limb:
        limb = anatomy.body.find_limb(part.tip_bone)
        chain.use_tail = bone_count == 2 or bool(
            limb and not limb.end and limb.bones[-1] == ends[1]
        )
        configure_limb(chain, anatomy)
    else:
        min_counts = {"HEAD": 1, "CHEST": 2, "TAIL": _MIN_HEADLESS_TAIL_COUNT}
        chain.use_tail, chain.use_rotation = (
            bone_count < min_counts[part.kind],
            part.kind == "CHEST",
        )
    return True


def _insert_hips(rig: Rig, anatomy: RigAnatomy, part_uid: int) -> str:
    """Add a parent above all bones of a rig whose object is its hips. Return its name."""
    skeleton, control_names = anatomy.skeleton, {bone.name for bone in list_character_controls(rig)}
    with edit_bones(rig) as bones:
        top_bones = [bone for bone in bones if not bone.parent and bone.name not in control_names]
        head = np.mean([bone.head for bone in top_bones if bone.children] or [np.zeros(3)], 0)
        length = _NEW_HIPS_LENGTH * np.ptp(skeleton.heads, axis=0).max()
        hips = bones.new(data_("Hips"))
        hips.head, hips.tail = head.tolist(), (head + length * anatomy.axes[:, 1]).tolist()
        hips.align_roll(anatomy.axes[:, 2].tolist())
        hips.use_deform, name = False, hips.name
        for bone in top_bones:
            bone.parent = hips
    created: Any = rig.pose.bones[name]
    created.dhik_control = make_control_mark(part_uid, "hips")
    move_to_control_collection(created)
    return name


def _protect_bones(rig: Rig, chains: list[Chain], hips_name: str) -> None:
    """Lock the location of each bone that a solve rotates, so that grabbing cannot dislocate it."""
    bones, names = rig.pose.bones, set[str]()
    for chain in chains:
        lineage = [chain.tip_bone, *(bone.name for bone in bones[chain.tip_bone].parent_recursive)]
        top_name = hips_name if hips_name in lineage else chain.root_bone
        names.update(lineage[: lineage.index(top_name) + 1], filter(None, [chain.toe_bone]))
    for name in names - {hips_name}:
        lock_location(bones[name])
