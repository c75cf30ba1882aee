"""Finding the rig and the bones that the selection means."""

from collections.abc import Hashable
from functools import lru_cache
from typing import Any

import bpy
from bpy.app.translations import pgettext_rpt as rpt_
from bpy.types import Context, Object, PoseBone

from ..blender.errors import ChainError
from ..blender.ik_controls import ControlRig, IkLimb
from ..data.attachments import is_attachment
from ..data.chains import ChainInput, find_rigs, get_active_chain, get_chain_inputs, get_role
from ..data.pins import get_pins
from ..data.properties import Chain, Rig
from ..solving.runtime import runtime

_IS_SELECTION_ON_POSE_BONES = bpy.app.version >= (5, 0)
_DOES_SOLO_HIDE_UNASSIGNED_BONES = bpy.app.version >= (5, 0)


def find_active_rig(context: Context) -> Rig | None:
    """Return the active armature, or the one with a chain that uses the active object."""
    owner: Any = context.object
    if not owner or owner.type == "ARMATURE":
        return owner
    # A redraw calls this dozens of times, so two shortcuts avoid a search of the whole file.
    if owner.users < 2 and not get_role(owner):  # A chain counts as a user.
        return None
    rig: Any = bpy.data.objects.get(runtime.last_rig_name)
    if rig and (chain := get_active_chain(rig)) and uses_object(chain, owner):
        return rig
    for rig in find_rigs():
        if any(uses_object(chain, owner) for chain in rig.dhik_chains):
            runtime.last_rig_name = rig.name
            return rig
    return None


def uses_object(chain: Chain, owner: Object) -> bool:
    """Return whether `owner` is an input of `chain`, or carries or pins one."""
    inputs = (chain.target, chain.pole, chain.floor, chain.curve)
    if get_role(owner) == "Carrier":
        return any(child.parent == owner for child in inputs if child)
    if get_role(owner) == "Pin":
        target = get_chain_inputs(chain).get("target")
        return bool(target) and any(pin.empty == owner for pin in get_pins(target))
    return owner in inputs


def uses_bone(chain: Chain, bone_name: str) -> bool:
    """Return whether a bone of the chain's own rig is its target, its pole or its foot roll."""
    inputs = get_chain_inputs(chain).values()
    return bone_name == chain.roll_bone or ChainInput(chain.rig, bone_name) in inputs


def create_control_rig(rig: Rig) -> ControlRig:
    return ControlRig(rig, is_attachment)


def find_active_control(rig: Rig) -> ChainInput | None:
    """Return the main IK control of the active bone's limb, unless a chain has it as its target."""
    if not (bone := _get_active_bone(rig)) or _is_chain_target(rig, bone.name):
        return None
    # A redraw calls this a dozen times. A script may have edited the rig with no update since.
    find_name = _find_control_name if bpy.context.region else _find_control_name.__wrapped__
    name = find_name(bone.name, (rig.session_uid, runtime.animation_version))
    return ChainInput(rig, name) if name and not _is_chain_target(rig, name) else None


def find_active_limb(rig: Rig) -> IkLimb | None:
    """Return the limb of `find_active_control`."""
    control = find_active_control(rig)
    return create_control_rig(rig).find_limb(rig.pose.bones[control.bone_name]) if control else None


def find_pin_target(rig: Rig) -> ChainInput | None:
    """Return the active IK control, or else the active chain's target."""
    chain = get_active_chain(rig)
    return find_active_control(rig) or (get_chain_inputs(chain).get("target") if chain else None)


@lru_cache(maxsize=1)
def _find_control_name(bone_name: str, _rig_version: Hashable) -> str:
    """Return the main IK control of the limb of a bone of the active object, or an empty string."""
    rig: Any = bpy.context.object
    limb = create_control_rig(rig).find_limb(rig.pose.bones[bone_name])
    return limb.control.name if limb else ""


def _get_active_bone(rig: Rig) -> PoseBone | None:
    """Return the active bone of the active object `rig`. With chains, it must be selected too."""
    active = rig.data.bones.active if bpy.context.object == rig else None
    bone = rig.pose.bones.get(active.name) if active and rig.pose else None
    return bone if bone and (_get_state(bone).select or not rig.dhik_chains) else None


def _is_chain_target(rig: Rig, bone_name: str) -> bool:
    return any((chain.target, chain.target_bone) == (rig, bone_name) for chain in rig.dhik_chains)


def find_selected_tips(rig: Rig) -> dict[PoseBone, list[PoseBone]]:
    """Return each selected bone with no selected descendant, and its selected ancestors, upward.

    Hidden bones do not count. With no selection, the active bone does.
    """
    selected = [bone for bone in rig.pose.bones if _get_state(bone).select and is_visible(bone)]
    if not selected and (active := rig.data.bones.active):
        selected = list(filter(is_visible, [rig.pose.bones[active.name]]))
    if not selected:
        raise ChainError(rpt_("Select the bones of a chain in Pose Mode, or just its tip"))
    selection = set(selected)
    ancestors = {
        bone: [parent for parent in bone.parent_recursive if parent in selection]
        for bone in selected
    }
    inner_bones = {ancestor for found in ancestors.values() for ancestor in found}
    return {tip: ancestors[tip] for tip in selected if tip not in inner_bones}


def is_visible(bone: PoseBone) -> bool:
    """Return whether Pose Mode shows `bone`, given its own flag and its bone collections."""
    if _get_state(bone).hide:
        return False
    if collections := bone.bone.collections:
        return any(collection.is_visible_effectively for collection in collections)
    rig: Any = bone.id_data
    return not (_DOES_SOLO_HIDE_UNASSIGNED_BONES and rig.data.collections.is_solo_active)


def _get_state(bone: PoseBone) -> Any:
    """Return the owner of the `select` and `hide` flags of `bone`."""
    return bone if _IS_SELECTION_ON_POSE_BONES else bone.bone
