"""Keeping attachments whole after the user deletes, mutes or duplicates a part of one."""

from typing import Any

from ..blender.armature import is_local
from ..blender.objects import is_deleted
from ..data.attachments import Attachment, get_attachments, remove_attachment
from ..data.chains import ChainInput
from ..data.pins import PARENT_CONSTRAINT, find_release, get_pins


def repair_attachments(targets: list[ChainInput]) -> None:
    """Give each of `targets` its own empties, and each release the state of its pin."""
    owners: dict[Any, ChainInput] = {}
    for target in (target for target in targets if is_local(target.owner)):
        for attachment in get_attachments(target):
            is_still_pin = attachment.role == "Pin" and not attachment.record.release
            first = owners.setdefault(attachment.empty, target)
            if first != target and not is_still_pin:
                _copy_empty(attachment, first)
        for pin in get_pins(target):
            if is_deleted(pin.empty):
                remove_attachment(pin)
        _update_releases(target)


def _copy_empty(attachment: Attachment, first: ChainInput) -> None:
    """Give `attachment` a copy of the empty that it shares with the target `first`."""
    original, copy = attachment.empty, attachment.empty.copy()
    for collection in original.users_collection:
        collection.objects.link(copy)
    attachment.constraint.target = copy
    for pin in get_pins(attachment.target):
        if pin.record.release == original:
            pin.record.release = copy
    if (child_of := copy.constraints.get(PARENT_CONSTRAINT)) and child_of.target == first.owner:
        child_of.target = attachment.target.owner


def _update_releases(target: ChainInput) -> None:
    pins = {find_release(pin): pin for pin in get_pins(target) if pin.record.release}
    for release in get_attachments(target, "Release"):
        if not (pin := pins.get(release)):
            remove_attachment(release)
        elif release.constraint.mute != pin.constraint.mute:
            release.constraint.mute = pin.constraint.mute
