"""Retarget: read each clip of the source, convert it, lock the feet, and write an action."""

from collections.abc import Container
from contextlib import ExitStack
from typing import Any, NamedTuple

import bpy
import numpy as np
from bpy.app.translations import pgettext_rpt as rpt_
from bpy.types import Depsgraph

from ....dhik_core import (
    Contact,
    RestPose,
    Retargeter,
    detect_contacts,
    find_legs,
    has_drifting_floor,
    plant_feet,
    transfer_contacts,
)
from ...blender.actions import make_action_name
from ...blender.constraints import map_constraints
from ...blender.errors import ChainError
from ...blender.nla import get_all_action_users
from ...blender.temporary import set_temporarily
from ...data.bake_records import ActionSlot
from ...data.bone_map import write_bone_map
from ...data.capture import LOCK_FEET, RETARGET, get_capture_source
from ...data.character import list_character_chains
from ...data.clips import find_clips
from ...data.properties import Rig
from ...solving.progress import Progress, ProgressGenerator
from ...solving.validation import check_not_tweaking
from ..capture.clip_sampling import ClipSamples, get_active_clip, list_clip_times, sample_clip
from ..capture.contact_list import convert_to_contacts, find_edited_rows
from ..capture.foot_locking import create_motion
from ..capture.results import ResultPlan, commit_result, write_result
from ..controls.matching import Frames
from .keying import compute_keys, list_constants, list_posed_bones
from .rigify import is_rigify
from .skeletons import check_legs, read_edited_map, read_rest_pose

_FRAMES_PER_STEP = 1024


class RetargetOptions(NamedTuple):
    """The arguments of `dhik.retarget`, and actions that fit the source but are not its clips."""

    should_lock_feet: bool = True
    use_all_clips: bool = False
    ignored_actions: Container[Any] = ()


class RetargetReport(NamedTuple):
    action_names: list[str]
    notes: list[str]


def retarget_clips(
    rig: Any, source: Rig, options: RetargetOptions, depsgraph: Depsgraph
) -> ProgressGenerator[RetargetReport]:
    """Put the active clip of `source`, or all, on `rig`. Nothing changes before the last step."""
    check_not_tweaking(rig)
    check_legs(source, read_rest_pose(source))
    job = _RetargetJob(rig, source, options, depsgraph)
    results = list[ActionSlot]()
    try:
        for clip in job.list_clips():
            results.append((yield from write_result(rig, (yield from job.plan_clip(clip)))))
    except BaseException:
        bpy.data.batch_remove([result.action for result in results])
        raise
    names = []
    with ExitStack() as cleanup:
        set_temporarily(cleanup, rig.animation_data_create(), use_nla=False)  # Keep the strips.
        for result in results:
            job.notes += commit_result(rig, result, is_played=result is results[0])
            names.append(result.action.name)
    rig.dhik_source = source.name
    if job.edited_map is None:
        write_bone_map(rig, job.bone_map, is_automatic=True)
    return RetargetReport(names, list(dict.fromkeys(job.notes)))


class _RetargetJob:
    """Plans the results. With `use_all_clips`, a clip that is unsuitable gets a note."""

    def __init__(
        self, rig: Rig, source: Rig, options: RetargetOptions, depsgraph: Depsgraph
    ) -> None:
        self._rig, self._source, self._options, self._depsgraph = rig, source, options, depsgraph
        self._target = read_rest_pose(rig)
        self.edited_map = read_edited_map(rig, source)
        self.bone_map, self.notes = dict[str, str](), list[str]()

    def list_clips(self) -> list[ActionSlot]:
        """Return the clips to convert. The first one is to play."""
        source = self._source
        if not self._options.use_all_clips:
            return [get_active_clip(source)]
        used = [user.action for user in get_all_action_users(source)]
        clips = []
        for clip in find_clips(source):
            action: Any = clip.action
            is_ignored = action in self._options.ignored_actions
            if action in used or not (is_ignored or action.dhik_capture.tool == RETARGET):
                try:
                    list_clip_times(clip)
                    clips.append(clip)
                except ChainError as error:
                    self.notes.append(str(error))
        if not clips:
            raise ChainError(rpt_('"{}" has no clip with motion').format(source.name))
        active = source.animation_data and source.animation_data.action
        return sorted(clips, key=lambda clip: clip.action != active)

    def plan_clip(self, clip: ActionSlot) -> ProgressGenerator[ResultPlan]:
        rig, source, times = self._rig, self._source, list_clip_times(clip)
        names = read_rest_pose(source).bones.names
        samples = yield from sample_clip(source, clip, names, times, self._depsgraph)
        source_pose = read_rest_pose(source, samples.to_world[0])
        retargeter = self._create_retargeter(source_pose, samples)
        task = rpt_('Retargeting "{}"').format(clip.action.name)
        yield Progress(task, 0.0)
        target, contacts, has_drift = retargeter.target, list[Contact](), False
        if self._options.should_lock_feet:
            contacts, has_drift = self._find_contacts(clip, source_pose, samples, target)
        frame_rate = samples.frame_rate
        del samples
        frames = yield from _convert_frames(rig, retargeter, len(times), task)
        if contacts:
            frames = plant_feet(
                target, frames, contacts, frame_rate, times=times, is_floor_level=has_drift
            )
            yield Progress(task, 1.0)
        keys = compute_keys(rig, retargeter, frames)
        self._note_constraints([output.bone for output in keys])
        return ResultPlan(
            RETARGET,
            make_action_name("{} (" + _escape_braces(rig.name[:24]) + ")", clip.action.name),
            clip,
            is_copy=False,
            times=times,
            channels=keys | list_constants(rig, frames, keys),
            uses_controls=bool(list_character_chains(rig)) or None,
        )

    def _create_retargeter(self, source_pose: RestPose, samples: ClipSamples) -> Retargeter:
        frames = np.stack(list(samples.frames.values()), 1, dtype=np.float32)
        try:
            retargeter = Retargeter(
                source_pose, self._target, frames, samples.to_world, self.edited_map
            )
        except ValueError as error:
            check_legs(self._rig, self._target)
            raise ChainError(rpt_("The clip cannot be retargeted: {}").format(error)) from error
        self.bone_map = retargeter.bone_map
        return retargeter

    def _find_contacts(
        self, clip: ActionSlot, source_pose: RestPose, samples: ClipSamples, target: RestPose
    ) -> tuple[list[Contact], bool]:
        """Return the source's contacts on the rig's legs, and whether the source's floor drifts."""
        source_legs, legs = (find_legs(pose.bones, pose.anatomy) for pose in (source_pose, target))
        if source_legs:
            motion = create_motion(source_legs, samples)
            listed_clip = get_capture_source(clip.action, LOCK_FEET) or clip
            rows = find_edited_rows(self._source, listed_clip.action, clip.action)
            found = convert_to_contacts(rows, source_legs, samples.times) or detect_contacts(motion)
            if contacts := transfer_contacts(found, source_legs, legs, self.bone_map):
                return contacts, has_drifting_floor(motion, found)
        message = rpt_('"{}" has no foot contact').format(clip.action.name)
        if not self._options.use_all_clips:
            raise ChainError(rpt_("{}. Turn off Lock Feet").format(message))
        self.notes.append(rpt_("{}, so its feet are not locked").format(message))
        return [], False

    def _note_constraints(self, keyed_bones: list[Any]) -> None:
        if is_rigify(self._rig):
            return
        constraints = map_constraints(self._rig.pose.bones)
        for bone in keyed_bones:
            found = (item.constraint for item in constraints.get(bone.name, ()))
            if any(constraint.enabled and constraint.influence for constraint in found):
                message = rpt_('Constraints, as on "{}", can override the retargeted keys')
                self.notes.append(message.format(bone.name))
                return


def _convert_frames(
    rig: Rig, retargeter: Retargeter, frame_count: int, task: str
) -> ProgressGenerator[Frames]:
    names = list_posed_bones(rig, retargeter)
    indices = list(map(retargeter.target.find_bone, names))
    frames: Any = np.empty((len(names), frame_count, 4, 4), np.float32)
    for start in range(0, frame_count, _FRAMES_PER_STEP):
        part = retargeter.compute_frames(start, stop := start + _FRAMES_PER_STEP)
        frames[:, start:stop] = part.swapaxes(0, 1)[indices]
        yield Progress(task, start / frame_count)
    return dict(zip(names, frames, strict=True))


def _escape_braces(text: str) -> str:
    return text.replace("{", "{{").replace("}", "}}")
