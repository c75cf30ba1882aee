"""Computing the two constant offsets of each hold, so that its evaluation reads no other frame.

The *grip* is the target's transform relative to the parent on the first frame. The *release
offset* is what the target's own channels lack on the last frame to be where the parent left it.
"""

import json
from collections.abc import Iterable
from contextlib import ExitStack
from typing import Any, NamedTuple

import numpy as np
from bpy.types import Depsgraph, Object
from mathutils import Matrix, Quaternion

from ...dhik_core import rotation_part
from ..blender.armature import get_rotation_property, is_editable
from ..blender.drivers import Dependency, get_drivers
from ..blender.nla import get_active_action_users
from ..blender.temporary import preserve_properties, set_temporarily
from ..blender.transforms import (
    compose_matrix,
    compute_offset,
    get_transform_owner,
    get_world_matrix,
    is_invertible,
)
from ..data.attachments import Attachment, get_attachments, list_attached_targets
from ..data.chains import ChainInput
from ..data.hold_samples import HoldSamples, compute_key_checksum, load_samples
from ..data.pins import (
    PARENT_CONSTRAINT,
    SCALE_CONSTRAINT,
    PinTimes,
    get_pin_parent,
    get_pin_times,
)
from .sampling import FrameSampler, create_sampler, find_upstream

_MATRIX_TOLERANCE = 1e-6
"""Two samples of a transform that differ by less, relative to its values, are equal."""


class Hold(NamedTuple):
    """`parent` is None if it was deleted. The pin then stays where it was on its first frame."""

    pin: Attachment
    release: Attachment
    parent: ChainInput | None
    times: PinTimes


def get_holds(target: ChainInput) -> list[Hold]:
    """Return the holds of `target` that are neither muted nor linked, in stack order."""
    armature: Any = target.owner.data if target.bone_name else None
    if armature and (armature.is_editmode or armature.pose_position == "REST"):
        return []
    attachments = get_attachments(target)
    by_empty = {attachment.empty: attachment for attachment in attachments}
    return [
        Hold(pin, release, get_pin_parent(pin.empty), times)
        for pin in attachments
        if (release := by_empty.get(pin.record.release))
        and (times := get_pin_times(pin.empty))
        and pin.constraint.enabled
        and is_editable(pin.empty)
    ]


def list_holds() -> list[Hold]:
    return [hold for target in list_attached_targets() for hold in get_holds(target)]


def list_hold_dependencies(holds: Iterable[Hold]) -> list[Dependency]:
    return [Dependency(*target) for target in dict.fromkeys(hold.pin.target for hold in holds)]


def update_holds(holds: list[Hold], depsgraph: Depsgraph) -> None:
    """Compute the offsets of `holds` from the animation as it is now."""
    if not holds:
        return
    by_target: dict[ChainInput, list[Hold]] = {}
    for hold in holds:
        by_target.setdefault(hold.pin.target, []).append(hold)
    targets = list(by_target)
    if len(targets) > 1:  # A target that follows another has more upstream nodes than that one.
        targets.sort(key=lambda target: len(find_upstream([Dependency(*target)])))
    with create_sampler(depsgraph, list_hold_dependencies(holds)) as sampler:
        for target in targets:
            _update_stack(by_target[target], sampler)


def preserve_holds(cleanup: ExitStack, holds: list[Hold]) -> None:
    """Restore with `cleanup` all that `update_holds` writes."""
    for hold in holds:
        paths = ["location", "rotation_euler", "scale", "dhik_attachment.samples"]
        paths += (
            f'constraints["{SCALE_CONSTRAINT}"].{end}_{axis}'
            for end in ("min", "max")
            for axis in "xyz"
        )
        for empty in (hold.pin.empty, hold.release.empty):
            preserve_properties(cleanup, empty, paths)
        if constraint := hold.pin.empty.constraints.get(PARENT_CONSTRAINT):
            cleanup.callback(
                setattr, constraint, "inverse_matrix", constraint.inverse_matrix.copy()
            )


def place_pin(empty: Any, target_world: Matrix) -> None:
    """Give the channels of the pin `empty` the transform `target_world`, without its shear."""
    orientation, scale = rotation_part(np.array(target_world)).tolist(), target_world.to_scale()
    empty.matrix_basis = compose_matrix(target_world.translation, Quaternion(orientation), scale)
    if limit := empty.constraints.get(SCALE_CONSTRAINT):
        for axis, size in zip("xyz", scale[:], strict=True):
            setattr(limit, f"min_{axis}", abs(size))
            setattr(limit, f"max_{axis}", abs(size))


def _update_stack(holds: list[Hold], sampler: FrameSampler) -> None:
    """Update the holds of one target. Each is sampled with only the constraints below it."""
    attachments = get_attachments(holds[0].pin.target)
    by_pin = {hold.pin: hold for hold in holds}
    first_index = min(attachments.index(holds[0].pin), attachments.index(holds[0].release))
    upper = [found for found in attachments[first_index:] if found.constraint.enabled]
    with ExitStack() as cleanup:
        for attachment in upper:
            set_temporarily(cleanup, attachment.constraint, mute=True)
        for attachment in upper:
            if hold := by_pin.get(attachment):
                _update_hold(hold, sampler)
            attachment.constraint.mute = False


def _update_hold(hold: Hold, sampler: FrameSampler) -> None:
    target, empty = hold.pin.target, hold.pin.empty
    sampler.set_time(hold.times.start)
    depsgraph = sampler.get_depsgraph()
    target_world = get_world_matrix(*target, depsgraph)
    parent_world = _get_parent_world(hold, depsgraph)
    if not (is_invertible(target_world) and is_invertible(parent_world)):
        return
    start_channels, previous = _read_channels(target, depsgraph), load_samples(empty)
    if _is_grip_outdated(hold, previous, target_world, parent_world):
        place_pin(empty, target_world)
        if constraint := empty.constraints.get(PARENT_CONSTRAINT):
            constraint.inverse_matrix = parent_world.inverted()
    sampler.set_time(hold.times.end)
    _update_release(hold, depsgraph)
    samples = HoldSamples(
        np.array(target_world).tolist(),
        np.array(parent_world).tolist(),
        [(hold.times.start, start_channels), (hold.times.end, _read_channels(target, depsgraph))],
        compute_key_checksum(target, hold.times.end),
    )
    empty.dhik_attachment.samples = json.dumps(samples)


def _get_parent_world(hold: Hold, depsgraph: Depsgraph) -> Matrix:
    owner, bone_name = hold.parent or (None, "")
    if not owner or (bone_name and not (owner.pose and bone_name in owner.pose.bones)):
        return Matrix()
    return get_world_matrix(owner, bone_name, depsgraph)


def _is_grip_outdated(
    hold: Hold, previous: HoldSamples | None, target_world: Matrix, parent_world: Matrix
) -> bool:
    """Return whether to compute the grip again. Moving a parent with no animation keeps it."""
    if not (previous and _is_close(previous.target_world, target_world)):
        return True
    if not hold.parent or _is_close(previous.parent_world, parent_world):
        return False
    owners = {node.owner for node in find_upstream([Dependency(*hold.parent)])}
    return any(get_active_action_users(owner) or get_drivers(owner) for owner in owners)


def _is_close(stored: list[list[float]], matrix: Matrix) -> bool:
    values = np.array(matrix)
    return bool(np.abs(values - stored).max() <= _MATRIX_TOLERANCE * np.abs(values).max())


def _update_release(hold: Hold, depsgraph: Depsgraph) -> None:
    """Store the offset in the space of the target's channels, so that those keep their axes."""
    target = hold.pin.target
    worlds = get_world_matrix(*target, depsgraph), get_world_matrix(hold.pin.empty, "", depsgraph)
    if not all(map(is_invertible, worlds)):
        return
    if target.bone_name:
        rig: Any = target.owner.evaluated_get(depsgraph)
        bone = rig.pose.bones[target.bone_name]
        own, held = (
            rig.convert_space(pose_bone=bone, matrix=world, from_space="WORLD", to_space="LOCAL")
            for world in worlds
        )
    else:
        to_local = _update_release_space(hold.release, depsgraph).inverted_safe()
        own, held = (to_local @ world for world in worlds)
    hold.release.empty.matrix_basis = compose_matrix(*compute_offset(own, held))


def _update_release_space(release: Attachment, depsgraph: Depsgraph) -> Matrix:
    """Make `release` work in the space of its object's parent, and return that space."""
    child, constraint = release.target.owner, release.constraint
    parent: Object | None = child.parent
    is_on_bone = parent and parent.pose and child.parent_type == "BONE"
    bone_name = child.parent_bone if is_on_bone and child.parent_bone in parent.pose.bones else ""
    space = "CUSTOM" if parent else "WORLD", parent, bone_name
    if (constraint.owner_space, constraint.space_object, constraint.space_subtarget) != space:
        constraint.owner_space, constraint.space_object, constraint.space_subtarget = space
    return get_world_matrix(parent, bone_name, depsgraph) if parent else Matrix()


def _read_channels(target: ChainInput, depsgraph: Depsgraph) -> dict[str, list[float]]:
    """Return the evaluated location and rotation channels of `target`, by property name."""
    owner = get_transform_owner(target.owner.evaluated_get(depsgraph), target.bone_name)
    names = "location", get_rotation_property(owner.rotation_mode)[0]
    return {name: list(getattr(owner, name)) for name in names}
