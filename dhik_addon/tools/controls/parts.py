"""Filling and checking the list of a character's parts."""

import secrets
from typing import Any

from bpy.app.translations import pgettext_data as data_
from bpy.app.translations import pgettext_rpt as rpt_

from ....dhik_core import Anatomy, BodySide, Limb, LimbKind, Uncertainty
from ...blender.armature import get_bone_path
from ...blender.constraints import has_input, is_local_rotation_limit, map_constraints
from ...blender.errors import ChainError
from ...data.character import LIMB_KINDS
from ...data.properties import Rig
from ...solving.body import find_movable_bone
from ..selection import find_selected_tips

Part = tuple[str, str, str, str]
"""A part's kind, name, root bone and tip bone."""


def recognize_parts(rig: Rig, body: Anatomy) -> list[Part]:
    """Return the parts of `body`, or raise ChainError with what is missing."""
    if not (legs := body.get_limbs(LimbKind.LEG)):
        missing = (Uncertainty.SYMMETRY, Uncertainty.LEGS, Uncertainty.HEAD)
        reasons = [rpt_(item.value) for item in missing if item in body.uncertainties]
        message = rpt_('"{}" is not recognized as a character. {}. Add its body parts by hand')
        raise ChainError(message.format(rig.name, ". ".join(reasons)))
    bones: Any = rig.data.bones
    limbs = [limb for limb in body.limbs if limb.kind is not LimbKind.FIN]

    def drop_carriers(names: tuple[str, ...], carried: Any) -> list[str]:
        """Return `names` without the ancestors of the limbs `carried`."""
        ancestors = {bone.name for limb in carried for bone in bones[limb.root].parent_recursive}
        return [name for name in names if name not in ancestors]

    hips = find_movable_bone(bones[body.hips]).name if body.hips else ""
    parts = [("HIPS", data_("Hips"), hips, "")]
    if spine := drop_carriers(body.spine, legs[-1:]):
        parts.append(("CHEST", data_("Spine"), spine[0], spine[-1]))
    if body.head and (neck := drop_carriers((*body.neck, body.head), limbs)):
        parts.append(("HEAD", data_("Head"), neck[0], neck[-1]))
    if body.tail:
        parts.append(("TAIL", data_("Tail"), body.tail[0], body.tail[-1]))
    for limb in limbs:
        kind = "LEG" if limb.kind is LimbKind.LEG else "ARM"
        parts.append((kind, _name_limb(body, limb), limb.root, limb.bones[-1]))
    return parts


def add_part(rig: Rig, kind: str, name: str, root_name: str, tip_name: str) -> None:
    part = rig.dhik_parts.add()
    part.kind, part.name, part.root_bone, part.tip_bone = kind, name, root_name, tip_name
    part.uid = secrets.randbits(30) + 1


def add_selected_part(rig: Rig) -> None:
    """Add the selected bones as a part: the hips if there are none yet, and else a limb."""
    for tip, ancestors in find_selected_tips(rig).items():
        if any(part.kind == "HIPS" for part in rig.dhik_parts):
            root = (ancestors or [tip, *tip.parent_recursive[:2]])[-1]
            add_part(rig, "ARM", tip.name, root.name, tip.name)
        else:
            add_part(rig, "HIPS", data_("Hips"), tip.name, "")


def check_parts(rig: Rig, parts: list[Part]) -> None:
    """Raise ChainError if `parts` cannot get controls. Hips with no bone get a new one."""
    hips_names = [root_name for kind, _, root_name, _ in parts if kind == "HIPS"]
    if len(hips_names) != 1:
        raise ChainError(rpt_("A character has one Hips part, got {}").format(len(hips_names)))
    if (hips_name := hips_names[0]) and hips_name not in rig.pose.bones:
        raise ChainError(rpt_('There is no bone "{}". Pick other Hips').format(hips_name))
    constraints, owners = map_constraints(rig.pose.bones), dict[str, str]()
    for kind, name, root_name, tip_name in (part for part in parts if part[0] != "HIPS"):
        try:
            bones = get_bone_path(rig, root_name, tip_name)
        except ChainError as error:
            raise ChainError(f'"{name}": {error}') from error
        ancestor_names = [bone.name for bone in bones[0].parent_recursive]
        if kind in LIMB_KINDS and hips_name and hips_name not in ancestor_names:
            message = rpt_('"{}" is not under the hips "{}". Pick other bones')
            raise ChainError(message.format(root_name, hips_name))
        if kind in LIMB_KINDS and len(bones) < 2:
            raise ChainError(rpt_('"{}" has one bone. Pick a Tip below the Root').format(name))
        for bone in bones:
            if (owner := owners.setdefault(bone.name, name)) != name:
                message = rpt_('"{}" and "{}" both have the bone "{}". Pick other bones')
                raise ChainError(message.format(owner, name, bone.name))
        moved = get_bone_path(rig, hips_name, tip_name) if hips_name in ancestor_names else bones
        for bone in moved:
            for _, constraint in constraints.get(bone.name, ()):
                is_active = constraint.enabled and constraint.influence and has_input(constraint)
                if is_active and not is_local_rotation_limit(constraint):
                    message = rpt_(
                        'The rig has its own controls: the constraint "{}" moves "{}". '
                        "Use Add Limb on those, or disable it"
                    )
                    raise ChainError(message.format(constraint.name, bone.name))


def _name_limb(body: Anatomy, limb: Limb) -> str:
    assert limb.kind
    labels = {LimbKind.LEG: data_("Leg"), LimbKind.ARM: data_("Arm"), LimbKind.WING: data_("Wing")}
    label, siblings = labels[limb.kind], body.get_limbs(limb.kind, limb.side)
    if len(siblings) == 2 and limb.kind is LimbKind.LEG:
        label = data_("Front Leg") if limb is siblings[0] else data_("Hind Leg")
    elif len(siblings) > 1:
        label += f" {siblings.index(limb) + 1}"
    return f"{label}.{'L' if limb.side is BodySide.LEFT else 'R'}"
