"""Attachments: the empties that move a target or an IK control through a constraint on it.

| Role | The constraint | Its influence |
|---|---|---|
| Pin | Copies the empty's world transform | Is driven by `dhik_pin_expression` |
| Release | Adds the empty's transform to the channels | Is driven by `dhik_pin_expression` |
| Carrier | Adds the empty's transform to the channels | Is 1 |
"""

import secrets
from contextlib import ExitStack
from typing import Any, NamedTuple

import bpy
from bpy import props
from bpy.types import Action, Object, PoseBone, PropertyGroup

from ..blender.drivers import add_expression_driver
from .chains import ChainInput, get_role

_ROLES = frozenset({"Pin", "Release", "Carrier"})
_HIDDEN: Any = {"override": {"LIBRARY_OVERRIDABLE"}, "options": {"HIDDEN"}}


class AttachmentRecord(PropertyGroup):
    """`Object.dhik_attachment`, on the empty."""

    uid: props.IntProperty(description="What a bake lists it by", **_HIDDEN)
    is_suspended: props.BoolProperty(description="dhik has muted its constraint", **_HIDDEN)
    clip: props.PointerProperty(type=Action, description="A carrier's only clip", **_HIDDEN)
    release: props.PointerProperty(type=Object, description="A hold's second empty", **_HIDDEN)
    hips: props.PointerProperty(
        type=Object, description="The carrier that lowers the hips for a pin", **_HIDDEN
    )
    samples: props.StringProperty(description="What a hold was computed from, as JSON", **_HIDDEN)


class RigEdit(PropertyGroup):
    """An item of `Object.dhik_rig_edits`: a change to a bone, which regenerating the rig undoes.

    `name` is that of the constraint or the custom property.
    """

    kind: props.StringProperty(description="ATTACHMENT, CONVERSION or SWITCH", **_HIDDEN)
    bone_name: props.StringProperty(**_HIDDEN)
    uid: props.IntProperty(description="The chain or the attachment that needs it", **_HIDDEN)
    empty: props.PointerProperty(type=Object, description="The attachment's empty", **_HIDDEN)
    is_restored: props.BoolProperty(description="A regeneration had lost it", **_HIDDEN)
    value: props.FloatProperty(description="The switch's new value", **_HIDDEN)
    previous_value: props.FloatProperty(description="The switch's earlier value", **_HIDDEN)


class Attachment(NamedTuple):
    """`constraint` is on the object or the bone `target`."""

    target: ChainInput
    constraint: Any

    @property
    def empty(self) -> Any:
        return self.constraint.target

    @property
    def role(self) -> str:
        return get_role(self.empty)

    @property
    def record(self) -> Any:
        return self.empty.dhik_attachment


def get_constraint_stack(target: ChainInput) -> Any:
    """Return the constraints of the object or the bone `target`. A missing bone has none."""
    owner, bone_name = target
    holder = (owner.pose and owner.pose.bones.get(bone_name)) if bone_name else owner
    return holder.constraints if holder else ()


def is_attachment(constraint: Any) -> bool:
    return constraint.type == "COPY_TRANSFORMS" and get_role(constraint.target) in _ROLES


def get_attachments(target: ChainInput, role: str = "") -> list[Attachment]:
    """Return the attachments of `target` in stack order: those with `role`, or else all."""
    constraints = filter(is_attachment, get_constraint_stack(target))
    attachments = (Attachment(target, constraint) for constraint in constraints)
    return [attachment for attachment in attachments if role in ("", attachment.role)]


def list_attached_bones(rig: Object) -> list[ChainInput]:
    bones = (bone for bone in rig.pose.bones if any(map(is_attachment, bone.constraints)))
    return [ChainInput(rig, bone.name) for bone in bones]


def list_attached_targets() -> list[ChainInput]:
    """Return every object and bone in the file that has an attachment."""
    targets = []
    for owner in bpy.data.objects:
        if any(map(is_attachment, owner.constraints)):
            targets.append(ChainInput(owner))
        targets += list_attached_bones(owner) if owner.pose else ()
    return targets


def ensure_uid(empty: Any) -> int:
    record = empty.dhik_attachment
    record.uid = record.uid or secrets.randbelow(2**31 - 1) + 1
    return record.uid


def attach_empty(target: ChainInput, empty: Any) -> Attachment:
    """Append the constraint for the role of `empty` to the stack of `target`."""
    constraint = get_constraint_stack(target).new("COPY_TRANSFORMS")
    constraint.name, constraint.target = f"dhik {get_role(empty)}", empty
    if get_role(empty) != "Pin":
        constraint.mix_mode, constraint.show_expanded = "AFTER_SPLIT", False
        constraint.owner_space = "LOCAL" if target.bone_name else "WORLD"
    if empty.dhik_pin_expression:
        add_influence_driver(constraint)
    constraint.mute = empty.dhik_attachment.is_suspended
    return Attachment(target, constraint)


def add_influence_driver(constraint: Any) -> None:
    path, expression = constraint.path_from_id("influence"), constraint.target.dhik_pin_expression
    add_expression_driver(constraint.id_data, path, 0, expression)
    constraint.id_data.update_tag(refresh={"OBJECT", "DATA"})


def move_attachment(attachment: Attachment, index: int) -> None:
    stack = get_constraint_stack(attachment.target)
    if (current_index := stack.find(attachment.constraint.name)) != index:
        stack.move(current_index, index)


def remove_attachment(attachment: Attachment) -> None:
    """Remove the constraint, its driver and its empty."""
    attachment.constraint.driver_remove("influence")
    bpy.data.objects.remove(attachment.empty)
    get_constraint_stack(attachment.target).remove(attachment.constraint)


def register(cleanup: ExitStack) -> None:
    for property_group in (AttachmentRecord, RigEdit):
        bpy.utils.register_class(property_group)
        cleanup.callback(bpy.utils.unregister_class, property_group)
    definitions = {
        (Object, "dhik_attachment"): props.PointerProperty(type=AttachmentRecord, **_HIDDEN),
        (Object, "dhik_rig_edits"): props.CollectionProperty(type=RigEdit, options={"HIDDEN"}),
        (PoseBone, "dhik_edit_marks"): props.StringProperty(options={"HIDDEN"}),
        (PoseBone, "dhik_live_channels"): props.StringProperty(**_HIDDEN),
    }
    for (owner_type, name), definition in definitions.items():
        setattr(owner_type, name, definition)
        cleanup.callback(delattr, owner_type, name)
