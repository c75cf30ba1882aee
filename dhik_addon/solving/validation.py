"""Validation of a rig and a chain, before any number is read."""

from collections.abc import Container

from bpy.app.translations import pgettext_rpt as rpt_
from bpy.types import Object

from ...dhik_core import MAX_BONES
from ..blender.armature import is_editable
from ..blender.errors import ChainError
from ..data.chains import ChainInput, get_chain_inputs
from ..data.properties import FORMAT, Chain, Rig


def is_writable(rig: Rig) -> bool:
    """Return whether synchronization may update the stored data and the triggers of `rig`."""
    return rig.dhik_format <= FORMAT and not rig.data.is_editmode


def check_rig(rig: Rig) -> None:
    if rig.dhik_format > FORMAT:
        raise ChainError(rpt_("These chains were saved by a newer dhik. Update the extension"))
    if rig.data.is_editmode:
        raise ChainError(rpt_("Leave Edit Mode: bones have no pose in it"))
    if rig.data.pose_position == "REST":
        raise ChainError(rpt_("The armature is in Rest Position. Switch it to Pose Position"))


def check_editable(owner: Object) -> None:
    if not is_editable(owner):
        message = rpt_('"{}" is linked. Make it an editable library override, or local')
        raise ChainError(message.format(owner.name))


def check_not_tweaking(rig: Rig) -> None:
    if rig.animation_data and rig.animation_data.use_tweak_mode:
        raise ChainError(rpt_("Leave the NLA's tweak mode first"))


def check_bone_count(bone_count: int, use_tail: bool) -> None:
    if bone_count > MAX_BONES:
        message = rpt_("The chain has {:,} bones, and the most is {:,}. Split it")
        raise ChainError(message.format(bone_count, MAX_BONES))
    if bone_count == 1 and not use_tail:
        raise ChainError(rpt_("The chain ends where it starts. Turn on Use Tail, or add a bone"))


def check_inputs(chain: Chain, animated_names: Container[str] = ()) -> dict[str, ChainInput]:
    """Return the inputs of `chain`. Raise ChainError if the target or a bone is missing."""
    inputs = get_chain_inputs(chain, animated_names)
    if "target" not in inputs:
        raise ChainError(rpt_("Pick a Target"))
    for name, (owner, bone_name) in inputs.items():
        if bone_name and not (owner.pose and bone_name in owner.pose.bones):
            message = rpt_('"{}" has no bone "{}". Pick another {} bone')
            raise ChainError(message.format(owner.name, bone_name, rpt_(name)))
    return inputs
