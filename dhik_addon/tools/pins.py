"""Pin Target: adding, editing and removing the pins of a target or an IK control."""

from contextlib import ExitStack
from typing import Any

import bpy
import numpy as np
from bpy.app.translations import pgettext_rpt as rpt_
from bpy.types import Depsgraph
from mathutils import Matrix

from ..blender.armature import is_local
from ..blender.drivers import Dependency
from ..blender.errors import ChainError
from ..blender.frames import check_frame_range, get_time_scale
from ..blender.objects import get_scene
from ..blender.temporary import set_temporarily
from ..blender.transforms import get_transform_owner, get_world_matrix, is_invertible
from ..data.attachments import (
    Attachment,
    attach_empty,
    get_constraint_stack,
    move_attachment,
    remove_attachment,
)
from ..data.chains import ChainInput
from ..data.pins import (
    PARENT_CONSTRAINT,
    SCALE_CONSTRAINT,
    SHEAR_CONSTRAINT,
    PinFrames,
    find_release,
    get_pin_frames,
    get_pin_parent,
    get_pin_times,
    get_pins,
    set_pin_times,
)
from ..data.properties import Rig
from ..data.rig_edits import record_attachments
from ..solving.holds import list_holds, place_pin, update_holds
from ..solving.runtime import runtime
from ..solving.sampling import create_sampler
from ..solving.synchronization import synchronize_rigs
from ..solving.validation import check_editable
from .empties import create_offset_empty, create_sized_empty, measure_target
from .pin_parents import check_parent
from .pin_relief import find_pinned_rigs, relieve_leg, remove_relief


def add_pin(
    rig: Rig, target: ChainInput, frames: PinFrames, parent: ChainInput | None, depsgraph: Depsgraph
) -> None:
    """Hold `target` over `frames`, where it is on the first one, in the world or on `parent`."""
    target_world = _sample_start(target, frames, parent, depsgraph)
    name, length = get_transform_owner(*target).name, measure_target(rig, target, depsgraph)
    empty = create_sized_empty(rig, "Pin", name, length, get_scene(depsgraph))
    pin = attach_empty(target, empty)
    _configure_pin(pin, frames, parent, target_world, depsgraph)
    relieve_leg(rig, pin, depsgraph)
    if runtime.has_attachments:
        pins = get_pins(target)
        unaffected = set(pins[: pins.index(pin)])
        update_holds([hold for hold in list_holds() if hold.pin not in unaffected], depsgraph)


def edit_pin(
    pin: Attachment, frames: PinFrames, parent: ChainInput | None, depsgraph: Depsgraph
) -> None:
    """Change `pin`. With a new first frame or parent, it starts where the target is there."""
    check_editable(pin.empty)
    previous = get_pin_frames(pin.empty, get_time_scale(get_scene(depsgraph)))
    is_moved = (frames.start, parent) != (previous.start, get_pin_parent(pin.empty))
    if pin.record.release and not parent:
        _check_removable(pin)
    with ExitStack() as cleanup:
        for attachment in filter(None, (pin, find_release(pin))):
            set_temporarily(cleanup, attachment.constraint, mute=True)
        target_world = _sample_start(pin.target, frames, parent, depsgraph)
    _configure_pin(pin, frames, parent, target_world if is_moved else None, depsgraph)
    for rig in find_pinned_rigs(pin):
        relieve_leg(rig, pin, depsgraph)
    update_holds(list_holds(), depsgraph)


def remove_pins(target: ChainInput, pins: list[Attachment], depsgraph: Depsgraph) -> None:
    check_editable(target.owner)
    for pin in pins:
        _check_removable(pin)
    for pin in pins:
        _remove_release(pin)
        remove_relief(pin)
        remove_attachment(pin)
    record_attachments(target)
    synchronize_rigs()
    update_holds(list_holds(), depsgraph)


def list_pins_by_start(target: ChainInput) -> list[Attachment]:
    return sorted(get_pins(target), key=_get_start_time)


def _check_removable(pin: Attachment) -> None:
    if not is_local(pin.empty):
        raise ChainError(rpt_("A pin comes from the library. Clear it in that file"))


def _sample_start(
    target: ChainInput, frames: PinFrames, parent: ChainInput | None, depsgraph: Depsgraph
) -> Matrix:
    """Return the world matrix of `target` on the first frame. Raise ChainError for bad input."""
    check_frame_range(frames.start, frames.end)
    check_editable(target.owner)
    if parent:
        check_parent(target, parent)
    dependencies = [Dependency(*found) for found in (target, parent) if found]
    with create_sampler(depsgraph, dependencies) as sampler:
        sampler.set_time(frames.start * get_time_scale(get_scene(depsgraph)))
        matrices = [get_world_matrix(*found[:2], sampler.get_depsgraph()) for found in dependencies]
    if not np.isfinite(np.array(matrices[0])).all():
        message = rpt_("The transform of the {} is not a finite number. Reset it")
        raise ChainError(message.format(rpt_("target")))
    for (owner, bone_name, _), matrix in zip(dependencies, matrices, strict=True):
        if parent and not is_invertible(matrix):
            message = rpt_('On frame {}, "{}" has zero scale or a value that is not finite')
            raise ChainError(message.format(frames.start, bone_name or owner.name))
    return matrices[0]


def _configure_pin(
    pin: Attachment,
    frames: PinFrames,
    parent: ChainInput | None,
    target_world: Matrix | None,
    depsgraph: Depsgraph,
) -> None:
    """Write the settings of `pin`, and move it to `target_world` if that is set."""
    is_parent_changed = parent != get_pin_parent(pin.empty)
    if parent:
        _set_parent(pin, parent)
    else:
        _remove_release(pin)
    if target_world:
        place_pin(pin.empty, target_world)
        pin.record.samples = ""
    set_pin_times(pin, frames.to_times(get_time_scale(get_scene(depsgraph))))
    _sort_pin(pin)
    record_attachments(pin.target)
    if is_parent_changed:  # A pin with no parent depends on nothing, so the plans stay valid.
        synchronize_rigs()
    runtime.has_attachments |= bool(parent or pin.target.bone_name)


def _set_parent(pin: Attachment, parent: ChainInput) -> None:
    constraints = pin.empty.constraints
    if not (child_of := constraints.get(PARENT_CONSTRAINT)):
        child_of = constraints.new("CHILD_OF")
        child_of.name, child_of.set_inverse_pending = PARENT_CONSTRAINT, False
        # A parent that grows moves the target, but neither shears nor scales it.
        constraints.new("LIMIT_ROTATION").name = SHEAR_CONSTRAINT
        limit = constraints.new("LIMIT_SCALE")
        limit.name = SCALE_CONSTRAINT
        for name in (f"use_{end}_{axis}" for end in ("min", "max") for axis in "xyz"):
            setattr(limit, name, True)
    child_of.target, child_of.subtarget = parent
    if not find_release(pin):
        pin.record.release = _create_release_empty(pin)
        attach_empty(pin.target, pin.record.release)


def _create_release_empty(pin: Attachment) -> Any:
    name = get_transform_owner(*pin.target).name
    empty = create_offset_empty(pin.empty, "Release", name, bpy.context.scene)
    empty.dhik_attachment.is_suspended = pin.record.is_suspended
    return empty


def _remove_release(pin: Attachment) -> None:
    if release := find_release(pin):
        remove_attachment(release)
    constraints = pin.empty.constraints
    names = PARENT_CONSTRAINT, SHEAR_CONSTRAINT, SCALE_CONSTRAINT
    for constraint in filter(None, map(constraints.get, names)):
        constraints.remove(constraint)


def _sort_pin(pin: Attachment) -> None:
    """Order `pin` among the others by their first frames. Two pins with no parent keep theirs."""
    stack, release = get_constraint_stack(pin.target), find_release(pin)
    others = [other for other in get_pins(pin.target) if other != pin]
    ordered = [other for other in others if release or other.record.release]
    if not ordered and not release:
        return
    moved = list(filter(None, (pin, release)))
    for attachment in moved:
        move_attachment(attachment, len(stack) - 1)
    later = (other for other in ordered if _get_start_time(other) > _get_start_time(pin))
    if successor := next(later, None):
        for attachment in moved:
            move_attachment(attachment, stack.find(successor.constraint.name))


def _get_start_time(pin: Attachment) -> float:
    times = get_pin_times(pin.empty)
    return times.start if times else 0.0
