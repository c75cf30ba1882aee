"""Lock Feet: from the clip that plays to a copy whose feet are planted."""

import json
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from bpy.app.translations import pgettext_data as data_
from bpy.app.translations import pgettext_rpt as rpt_
from bpy.types import Depsgraph, Scene

from ....dhik_core import FootLock, Leg, LegMotion, detect_contacts, find_legs, lock_feet
from ...blender.actions import make_action_name
from ...blender.anatomy import RigAnatomy
from ...blender.arrays import Array, Mask
from ...blender.errors import ChainError
from ...blender.frames import get_time_scale
from ...blender.nla import get_active_action_users
from ...data.bake_records import ActionSlot
from ...data.capture import LOCK_FEET, get_capture_source
from ...data.properties import Rig
from ...solving.progress import Progress, ProgressGenerator
from .clip_sampling import (
    ClipSamples,
    get_active_clip,
    get_clip_mapping,
    list_clip_times,
    sample_clip,
)
from .contact_list import (
    add_contact,
    convert_to_contacts,
    convert_to_rows,
    find_edited_rows,
    read_rows,
    write_rows,
)
from .ground import measure_sole, read_ground
from .leg_keys import LegKeys
from .results import ResultPlan, commit_result, write_result

_MAX_LISTED_RANGE_COUNT = 8
_NEW_CONTACT_FRAME_COUNT = 10


class LockOptions(NamedTuple):
    """The arguments of `dhik.lock_feet`. None lets the clip decide."""

    ground_name: str = ""
    is_detection_forced: bool = False
    is_floor_level: bool | None = None
    up: Sequence[float] | None = None


class LockReport(NamedTuple):
    summary: str
    notes: list[str]


def get_source_clip(rig: Rig) -> ActionSlot:
    """Return the clip that plays, or its source if Lock Feet has made it."""
    clip = get_active_clip(rig)
    return get_capture_source(clip.action, LOCK_FEET) or clip


def are_contacts_current(rig: Any) -> bool:
    """Return whether the rig's list of contacts is that of the clip that plays."""
    is_playing = bool(get_active_action_users(rig))
    return is_playing and rig.dhik_contact_clip in (None, get_source_clip(rig).action)


def require_legs(rig: Rig, anatomy: RigAnatomy) -> tuple[Leg, ...]:
    if not (rig.data.bones and (legs := find_legs(anatomy.skeleton, anatomy.body))):
        raise ChainError(rpt_('No legs were found on "{}"').format(rig.name))
    return legs


def create_motion(
    legs: Sequence[Leg], samples: ClipSamples, up: Sequence[float] | None = None
) -> LegMotion:
    frames = {name: samples.to_world @ samples.frames[name] for leg in legs for name in leg.bones}
    return LegMotion(legs, frames, samples.frame_rate, times=samples.times, up=up)


def lock_active_clip(
    rig: Rig, options: LockOptions, depsgraph: Depsgraph
) -> ProgressGenerator[LockReport]:
    """Play a copy of the rig's clip whose feet are locked. Nothing changes until the last step."""
    anatomy = RigAnatomy(rig)
    legs, source = require_legs(rig, anatomy), get_source_clip(rig)
    times, keys = list_clip_times(source), LegKeys(rig, source, legs, anatomy.body.hips)
    rows = find_edited_rows(rig, source.action, get_active_clip(rig).action)
    edited_rows = [] if options.is_detection_forced else rows
    contacts = convert_to_contacts(edited_rows, legs, times)
    ground = read_ground(rig, options.ground_name, depsgraph) if options.ground_name else None
    samples = yield from sample_clip(rig, source, keys.bone_names, times, depsgraph)
    yield Progress(rpt_("Finding contacts"), 0.0)
    motion = create_motion(legs, samples, options.up)
    if not (contacts := contacts if edited_rows else detect_contacts(motion)):
        message = rpt_('No foot contact was found in "{}". Add contacts to the list by hand')
        raise ChainError(message.format(source.action.name))
    yield Progress(rpt_("Locking the feet"), 0.0)
    sole = measure_sole(rig, anatomy, legs) if ground else None
    lock = lock_feet(
        motion,
        contacts,
        ground,
        is_floor_level=options.is_floor_level,
        sole_thickness=sole and sole * motion.leg_length,
    )
    yield Progress(rpt_("Locking the feet"), 0.5)
    to_armature = np.linalg.inv(samples.to_world)
    channels = keys.compute_channels(
        samples.frames,
        {name: to_armature @ frames for name, frames in lock.frames.items()},
        to_armature @ lock.body_transforms @ samples.to_world,
    )
    name = make_action_name(data_("{} Locked"), source.action.name)
    plan = ResultPlan(LOCK_FEET, name, source, True, times, channels, keys.uses_controls)
    result = yield from write_result(rig, plan)
    action: Any = result.action
    action.dhik_capture.contacts = json.dumps(edited_rows)
    notes = commit_result(rig, result)
    rows = edited_rows or convert_to_rows(contacts, legs, times)
    write_rows(rig, source.action, rows, is_detected=not edited_rows)
    summary = rpt_('"{}" holds {:,} contacts').format(action.name, len(contacts))
    return LockReport(summary, notes + _list_notes(lock, legs, times))


def add_contact_at_frame(rig: Any, scene: Scene) -> None:
    """Add a toe contact from the current frame, on the leg of the active bone or contact."""
    legs, source = require_legs(rig, RigAnatomy(rig)), get_source_clip(rig)
    index, active_bone = rig.dhik_contact_index, rig.data.bones.active
    names = [
        active_bone and active_bone.name,
        *(row[0] for row in read_rows(rig)[index : index + 1]),
    ]
    leg = next((leg for name in names for leg in legs if name in leg.bones), legs[0])
    first = round(get_clip_mapping(rig).to_action(scene.frame_current * get_time_scale(scene)))
    add_contact(rig, source.action, (leg.name, "TOE", first, first + _NEW_CONTACT_FRAME_COUNT - 1))


def _list_notes(lock: FootLock, legs: Sequence[Leg], times: Array) -> list[str]:
    message = rpt_('There is no ground under "{}" on frames {}, where it keeps its height')
    notes = [
        message.format(leg.name, _describe_frames(is_missing, times))
        for leg, is_missing in zip(legs, lock.is_ground_missing, strict=True)
        if is_missing.any()
    ]
    if lock.floor_drift:
        message = rpt_("The clip's floor drifted by {:.3g}, and is now level")
        notes.append(message.format(lock.floor_drift))
    return notes


def _describe_frames(mask: Mask, times: Array) -> str:
    ranges = np.flatnonzero(np.diff(mask, prepend=False, append=False)).reshape(-1, 2)
    texts = [
        f"{times[start]:g}-{times[stop - 1]:g}" if stop - start > 1 else f"{times[start]:g}"
        for start, stop in ranges[:_MAX_LISTED_RANGE_COUNT]
    ]
    return ", ".join(texts + ["..."] * (len(ranges) > _MAX_LISTED_RANGE_COUNT))
