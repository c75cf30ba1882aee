"""The bones on which Add Chain and Add Limb start and end a new chain."""

import math
import re
from collections.abc import Hashable
from itertools import pairwise
from typing import NamedTuple

from bpy.app.translations import pgettext_rpt as rpt_
from bpy.types import Bone, PoseBone
from mathutils import Vector

from ...dhik_core import Limb
from ..blender.anatomy import RigAnatomy
from ..blender.armature import get_bone_path
from ..blender.ik_controls import ControlRig
from ..data.properties import Rig
from .selection import create_control_rig, find_selected_tips, is_visible

_ALIGNED_COSINE = math.cos(math.radians(20))
_MARKER_NAME = re.compile(r"(?:End|Nub|Leaf|[\W_](?i:end|nub|leaf))(?![a-z])")
_RELATIVE_TOLERANCE = 1e-3


class ChainEnds(NamedTuple):
    root_name: str
    tip_name: str
    use_tail: bool


def find_selected_chains(rig: Rig) -> list[ChainEnds]:
    """Return a chain for each selected tip, up to the topmost selected bone or the nearest fork."""
    chains = []
    for tip, ancestors in find_selected_tips(rig).items():
        root = ancestors[-1] if ancestors else _find_root_below_fork(tip, 1)
        bones = [bone.bone for bone in get_bone_path(rig, root.name, tip.name)]
        chains.append(ChainEnds(root.name, tip.name, not _has_arbitrary_tail(bones)))
    return chains


def find_selected_limbs(rig: Rig, anatomy: RigAnatomy) -> list[ChainEnds]:
    """Return a chain for each limb with a selected bone, and for other tips as Add Chain does.

    An IK control gets none.
    """
    control_rig = create_control_rig(rig)
    tips = find_selected_tips(rig)
    tips = {tip: ancestors for tip, ancestors in tips.items() if not control_rig.find_limb(tip)}
    limbs = {tip: anatomy.find_body_limb(tip.name) for tip in tips}
    if any(limbs.values()):  # If the whole character is selected, its face is not meant as a limb.
        tips = {
            tip: ancestors
            for tip, ancestors in tips.items()
            if limbs[tip] or (tip.parent and tip.bone.use_deform and not ancestors)
        }
    candidates: dict[Hashable, list[tuple[tuple[int, int], ChainEnds]]] = {}
    for tip, ancestors in tips.items():
        if not (limb := limbs[tip] or anatomy.find_limb(tip.name)):
            root = ancestors[-1] if ancestors else _find_root_below_fork(tip, 2)
            candidates[tip] = [((0, 0), ChainEnds(root.name, tip.name, False))]
            continue
        # A control rig has several copies of a limb. The one that it shows gets the chain.
        key = limb.original or limb.root
        ends = _find_limb_ends(rig, limb, tip, ancestors)
        visible_count = sum(is_visible(rig.pose.bones[name]) for name in limb.bones)
        rank = visible_count, len(rig.pose.bones[ends.tip_name].parent_recursive)
        candidates.setdefault(key, []).append((rank, ends))
    best = (max(ranked, key=lambda item: item[0])[1] for ranked in candidates.values())
    return list(dict.fromkeys(_move_to_fk_half(rig, control_rig, ends) for ends in best))


def adapt_to_control_rig(rig: Rig, ends: ChainEnds) -> list[ChainEnds]:
    """Return the chain to add for `ends`: none on an IK control, and else one that can move."""
    control_rig, tip = create_control_rig(rig), rig.pose.bones.get(ends.tip_name)
    return [] if tip and control_rig.find_limb(tip) else [_move_to_fk_half(rig, control_rig, ends)]


def describe_ik_control() -> str:
    return rpt_(
        "An IK control needs no chain. Target from Animation, Pin and Bake act on it directly"
    )


def _move_to_fk_half(rig: Rig, control_rig: ControlRig, ends: ChainEnds) -> ChainEnds:
    """Return `ends`, or the FK controls that its bones copy if an IK/FK switch blends them."""
    for limb in control_rig.limbs:
        if any(blended.bone.name == ends.root_name for blended in limb.blended_bones):
            copied = [blended.fk_bone for blended in limb.blended_bones if blended.fk_bone]
            below = [bone for bone in copied if copied[0] in bone.parent_recursive]
            if below:  # The third bone is the hand or the foot.
                return ChainEnds(copied[0].name, below[:2][-1].name, len(below) == 1)
    return ends


def find_default_root(rig: Rig, tip_name: str, anatomy: RigAnatomy | None) -> str:
    """Return the root of the limb of `tip_name` if `anatomy` is given, or else by forks."""
    tip = rig.pose.bones[tip_name]
    limb = anatomy.find_limb(tip_name) if anatomy else None
    if limb and rig.pose.bones[limb.root] in tip.parent_recursive:
        return limb.root
    return _find_root_below_fork(tip, 2 if anatomy else 1).name


def _find_limb_ends(
    rig: Rig, limb: Limb, selected: PoseBone, ancestors: list[PoseBone]
) -> ChainEnds:
    """Return the whole of `limb`, unless the selection asks for another root or tip."""
    # Rigs call the third segment of an animal's leg its foot as often as the bone after that.
    bones = rig.pose.bones
    is_tip = any(_is_coincident(selected, bones[item.bone], limb) for item in limb.segments[2:])
    tip = selected if is_tip else bones[limb.bones[-1]]
    # A control rig puts a hidden bone at the wrist, between the forearm and the hand's control.
    for child in tip.children if not is_visible(tip) else ():
        if is_visible(child) and _is_coincident(child, tip, limb):
            tip = child
            break
    root_name, lineage = limb.root, tip.parent_recursive
    if ancestors and ancestors[-1] in lineage and ancestors[-1].name not in limb.all_bones:
        # A bone of the trunk that is selected apart from the limb is meant as the root.
        between = get_bone_path(rig, ancestors[-1].name, selected.name)[:-1]
        is_apart = any(is_visible(bone) and bone not in ancestors for bone in between)
        if is_apart and ancestors[-1] in rig.pose.bones[limb.root].parent_recursive:
            root_name = ancestors[-1].name
    return ChainEnds(root_name, tip.name, limb.end is None and not is_tip)


def _is_coincident(first: PoseBone, second: PoseBone, limb: Limb) -> bool:
    distance = (first.bone.head_local - second.bone.head_local).length
    return distance < _RELATIVE_TOLERANCE * limb.length


def _find_root_below_fork(tip: PoseBone, min_bone_count: int) -> PoseBone:
    """Return the topmost visible bone below the nearest fork that gives `min_bone_count` bones."""
    bone, root, bone_count = tip, tip, 1
    while bone.parent and (bone_count < min_bone_count or len(bone.parent.bone.children) == 1):
        bone, bone_count = bone.parent, bone_count + 1
        if is_visible(bone) or bone_count <= min_bone_count:
            root = bone
    return root


def _has_arbitrary_tail(bones: list[Bone]) -> bool:
    """Return whether an importer made up the tail of the last of `bones`, a parent-child path."""
    tip = bones[-1]
    links = [(parent, child.head_local - parent.head_local) for parent, child in pairwise(bones)]
    links = [(bone, link) for bone, link in links if link.length > _RELATIVE_TOLERANCE * tip.length]
    if not links:
        return False
    last_link = links[-1][1]
    if not tip.children and _MARKER_NAME.search(tip.name):
        # An end marker has only a position, so importers give it the length of its parent.
        lengths = (last_link.length, tip.parent.length)
        if any(math.isclose(tip.length, length, rel_tol=_RELATIVE_TOLERANCE) for length in lengths):
            return True
    directions = [last_link, *(child.head_local - tip.head_local for child in tip.children)]
    if any(_is_pointing_along(tip, direction) for direction in directions):
        return False
    return 2 * sum(_is_pointing_along(*link) for link in links) < len(links)


def _is_pointing_along(bone: Bone, direction: Vector) -> bool:
    axis = bone.tail_local - bone.head_local
    return axis.dot(direction) > _ALIGNED_COSINE * axis.length * direction.length
