"""The record of dhik's changes to a rig's bones, which a generator such as Rigify's discards.

A generator keeps the object and replaces its bones. So the object lists each change, and its bone
has a mark for it. A change whose bone lacks the mark was lost, and one that the user has undone
is still marked.
"""

from typing import Any

from ..blender.armature import is_local
from .attachments import ensure_uid, get_attachments
from .chains import ChainInput


def record_edit(rig: Any, kind: str, bone_name: str, name: str, uid: int) -> Any:
    """Add and return an item of `rig.dhik_rig_edits`, for the chain or the attachment `uid`."""
    edit = rig.dhik_rig_edits.add()
    edit.kind, edit.bone_name, edit.name, edit.uid = kind, bone_name, name, uid
    mark_edit(rig, edit)
    return edit


def find_edits(rig: Any, kind: str) -> list[Any]:
    return [edit for edit in rig.dhik_rig_edits if edit.kind == kind]


def remove_edits(rig: Any, removed: list[Any]) -> None:
    edits = rig.dhik_rig_edits
    for index in reversed([index for index, edit in enumerate(edits) if edit in removed]):
        edits.remove(index)


def mark_edit(rig: Any, edit: Any) -> None:
    if not is_marked(rig, edit):
        rig.pose.bones[edit.bone_name].dhik_edit_marks += f" {_get_mark(edit)}"


def is_marked(rig: Any, edit: Any) -> bool:
    bone = rig.pose.bones.get(edit.bone_name)
    return bool(bone) and _get_mark(edit) in bone.dhik_edit_marks.split()


def record_attachments(target: ChainInput) -> None:
    """Make the edits of a local rig list the attachments of its bone `target`, in stack order."""
    rig, bone_name = target
    if not (bone_name and is_local(rig)):
        return
    empties = [attachment.empty for attachment in get_attachments(target)]
    edits = [
        edit
        for edit in find_edits(rig, "ATTACHMENT")
        if edit.bone_name == bone_name or edit.empty in empties  # The bone may have been renamed.
    ]
    if [(edit.bone_name, edit.empty) for edit in edits] != [(bone_name, item) for item in empties]:
        remove_edits(rig, edits)
        for empty in empties:
            record_edit(rig, "ATTACHMENT", bone_name, "", ensure_uid(empty)).empty = empty


def _get_mark(edit: Any) -> str:
    return edit.kind if edit.kind == "ATTACHMENT" else f"{edit.kind}{edit.uid}"
