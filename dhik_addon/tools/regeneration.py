"""Repeating dhik's changes to a rig after a generator, such as Rigify's, has replaced its bones."""

from typing import Any

from ..blender.armature import is_local
from ..data.attachments import attach_empty, get_attachments
from ..data.chains import ChainInput
from ..data.properties import Rig
from ..data.rig_edits import find_edits, is_marked, mark_edit, remove_edits
from ..solving.runtime import runtime
from .convert.conversion import adopt_constraint
from .limb_switch import set_switch_value


def restore_rig_edits(rig: Any) -> None:
    """Repeat each lost edit whose bone is ready. A generator builds bones in several stages."""
    edits = rig.dhik_rig_edits
    if not (edits and is_local(rig)):
        return
    _remove_obsolete_edits(rig)
    chains = {chain.uid: chain for chain in rig.dhik_chains}
    bones = rig.pose.bones
    for edit in [edit for edit in edits if edit.bone_name in bones and not is_marked(rig, edit)]:
        bone = bones[edit.bone_name]
        if edit.kind == "ATTACHMENT":
            attach_empty(ChainInput(rig, bone.name), edit.empty)
            runtime.are_holds_outdated = True
        elif edit.kind == "SWITCH" and edit.name in bone:
            set_switch_value(bone, edit.name, edit.value)
        elif edit.kind == "CONVERSION" and edit.name in bone.constraints:
            adopt_constraint(chains[edit.uid], bone.constraints[edit.name])
        else:
            continue
        edit.is_restored = True
        mark_edit(rig, edit)


def _remove_obsolete_edits(rig: Any) -> None:
    """Remove the edits whose chain, empty or constraint the user has removed."""
    attached = [edit for edit in find_edits(rig, "ATTACHMENT") if _is_attached(rig, edit)]
    uids = {item.uid for item in (*rig.dhik_chains, *attached)}
    remove_edits(rig, [edit for edit in rig.dhik_rig_edits if edit.uid not in uids])


def _is_attached(rig: Rig, edit: Any) -> bool:
    if not (edit.empty and is_marked(rig, edit)):
        return bool(edit.empty)
    attachments = get_attachments(ChainInput(rig, edit.bone_name))
    return any(attachment.empty == edit.empty for attachment in attachments)
