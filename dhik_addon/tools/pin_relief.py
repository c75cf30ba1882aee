"""What a pin on a leg adds: a heel that lifts, and hips that sink, so that the knee stays bent.

The heel's lift is on the delta transform of the pin's empty. The hips get a carrier of their own.
"""

from contextlib import ExitStack
from typing import Any

import bpy
import numpy as np
from bpy.types import Depsgraph

from ...dhik_core import Leg, PinRelief, RotationModes, find_legs, relieve_pin, rotation_part
from ..blender.anatomy import RigAnatomy
from ..blender.armature import is_local
from ..blender.arrays import Array, transform_points
from ..blender.errors import ChainError
from ..blender.frames import list_sample_times
from ..blender.nla import get_active_action_users
from ..blender.objects import get_scene
from ..blender.temporary import set_temporarily
from ..data.attachments import (
    Attachment,
    attach_empty,
    get_attachments,
    get_constraint_stack,
    list_attached_bones,
)
from ..data.chains import ChainInput, get_chain_inputs
from ..data.pins import PinTimes, get_pin_parent, get_pin_times
from ..data.properties import Rig
from ..data.rig_edits import record_attachments
from ..solving.progress import run_to_completion
from ..solving.runtime import runtime
from ..solving.synchronization import synchronize_rigs
from .capture.clip_sampling import ClipSamples, sample_bones
from .capture.foot_locking import create_motion
from .capture.leg_controls import find_limb_leg
from .capture.leg_keys import find_hips
from .carriers import key_drivers
from .empties import create_offset_empty
from .selection import create_control_rig

_MARGIN_FRAME_COUNT, _MAX_FRAME_COUNT = 20, 20_000
"""The frames around a pin over which the hips ease, and the longest pin that is sampled."""
_MIN_CHANGE = 1e-5
"""In radians and leg lengths."""


def find_pinned_rigs(pin: Attachment) -> list[Rig]:
    """Return the rig that has the target of `pin` as a bone, or else those with a chain to it."""
    if pin.target.bone_name:
        return [pin.target.owner]  # pyright: ignore[reportReturnType]
    return [rig for rig in list[Any](bpy.data.objects) if _find_chain(rig, pin)]


def relieve_leg(rig: Rig, pin: Attachment, depsgraph: Depsgraph) -> None:
    """Compute the heel's and the hips' motion for `pin`, if it holds a foot of `rig` still."""
    remove_relief(pin)
    pin_times = get_pin_times(pin.empty)
    if get_pin_parent(pin.empty) or not (
        pin_times and is_local(rig) and get_active_action_users(rig)
    ):
        return
    anatomy = RigAnatomy(rig)
    legs = find_legs(anatomy.skeleton, anatomy.body)
    if (
        not (leg := _find_leg(rig, pin, legs))
        or pin_times.end - pin_times.ease_start > _MAX_FRAME_COUNT
    ):
        return
    margin = pin_times.start - pin_times.ease_start + _MARGIN_FRAME_COUNT
    times = list_sample_times(pin_times.start - margin, pin_times.end + margin)
    hips = find_hips(rig, legs, anatomy.body.hips)
    names = [*(name for other in legs for name in other.bones), *(bone.name for bone in hips)]
    with ExitStack() as cleanup:
        set_temporarily(cleanup, pin.constraint, mute=True)
        try:
            samples = run_to_completion(sample_bones(rig, names, times, "", depsgraph))
        except ChainError:  # The chain's status reports a transform that is not finite.
            return
    motion, chain = create_motion(legs, samples), _find_chain(rig, pin)
    row = motion.unpadded.start + int(np.abs(times - pin_times.start).argmin())
    pinned = motion.points[legs.index(leg)][row, -2:] @ motion.to_upright * motion.leg_length
    can_lift_heel = leg.has_toe and (not chain or chain.use_rotation)
    weights = _compute_weights(pin_times, times)
    relief = relieve_pin(motion, legs.index(leg), pinned, weights, can_lift_heel)
    if np.abs(relief.foot_transforms[:, :3, :3] - np.eye(3)).max() > _MIN_CHANGE:
        _key_heel(pin.empty, times, relief)
    # A constraint on the hips would override a chain that moves them itself.
    is_pulled = any(other.enabled and other.pull for other in rig.dhik_chains)
    if not is_pulled and np.abs(relief.hips_offsets).max() > _MIN_CHANGE * motion.leg_length:
        _key_hips(pin, hips, samples, relief.hips_offsets, depsgraph)


def remove_relief(pin: Attachment) -> None:
    empty = pin.empty
    for path in ("delta_location", "delta_rotation_euler") if empty.animation_data else ():
        if empty.driver_remove(path):
            setattr(empty, path, (0, 0, 0))
    if not (carrier := pin.record.hips):
        return
    rigs = (owner for owner in bpy.data.objects if owner.pose)
    for target in [target for rig in rigs for target in list_attached_bones(rig)]:
        for attachment in get_attachments(target, "Carrier"):
            if attachment.empty == carrier:
                get_constraint_stack(target).remove(attachment.constraint)
                record_attachments(target)
    bpy.data.objects.remove(carrier)
    synchronize_rigs()


def _find_chain(rig: Any, pin: Attachment) -> Any:
    chains = (chain for chain in rig.dhik_chains if chain.enabled)
    return next(
        (item for item in chains if get_chain_inputs(item).get("target") == pin.target), None
    )


def _find_leg(rig: Rig, pin: Attachment, legs: tuple[Leg, ...]) -> Leg | None:
    if chain := _find_chain(rig, pin):
        return next(
            (leg for leg in legs if {chain.root_bone, chain.tip_bone} <= {*leg.bones}), None
        )
    control = rig.pose.bones.get(pin.target.bone_name)
    limb = control and create_control_rig(rig).find_limb(control)
    return find_limb_leg(limb, legs) if limb else None


def _compute_weights(pin_times: PinTimes, times: Array) -> Array:
    """Return the influence that the pin's driver gives."""
    ease_start, start, end = pin_times
    rises = np.clip(np.minimum(times - start, end - times) / (start - ease_start) + 1, 0, 1)
    return rises**2 * (3 - 2 * rises)


def _key_heel(empty: Any, times: Array, relief: PinRelief) -> None:
    modes, location = RotationModes([empty.rotation_mode]), np.array(empty.location)
    quaternions = rotation_part(relief.foot_transforms)[:, None]
    angles = modes.unwrap(modes.to_channels(quaternions, np.zeros(quaternions.shape)))[:, 0, :3]
    key_drivers(empty, "delta_rotation_euler", times, angles)
    key_drivers(
        empty,
        "delta_location",
        times,
        transform_points(relief.foot_transforms, location) - location,
    )


def _key_hips(
    pin: Attachment, hips: list[Any], samples: ClipSamples, offsets: Array, depsgraph: Depsgraph
) -> None:
    rig = hips[0].id_data
    empty = pin.record.hips = create_offset_empty(
        rig, "Carrier", hips[0].name, get_scene(depsgraph)
    )
    offsets = offsets.copy()
    offsets[[0, -1]] = 0  # The curves hold these values outside the sampled frames.
    key_drivers(empty, "location", samples.times, offsets)
    for bone in hips:
        carrier = attach_empty(ChainInput(rig, bone.name), empty)
        carrier.constraint.owner_space = "WORLD"
        record_attachments(carrier.target)
    runtime.has_attachments = True
    synchronize_rigs()
