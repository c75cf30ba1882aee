"""Which clips a character's controls apply to, and moving a clip onto them."""

from contextlib import ExitStack
from typing import Any

import bpy
import numpy as np
from bpy.app.translations import pgettext_data as data_
from bpy.app.translations import pgettext_rpt as rpt_
from bpy.types import Depsgraph

from ...bake.playback import play_clip, preserve_pose
from ...blender.actions import Channel, get_all_curves
from ...blender.armature import is_local
from ...blender.arrays import Array, broadcast_batch
from ...blender.curves import CurveData, CurveEditor
from ...blender.drivers import Dependency
from ...blender.errors import ChainError
from ...blender.frames import get_action_range, list_sample_times
from ...blender.keyframes import make_linear_keyframes, read_keyframes
from ...blender.nla import get_active_action_users
from ...data.bake_records import ActionSlot, find_record
from ...data.character import list_character_chains, mark_clip, uses_controls
from ...data.clips import find_clip_versions
from ...data.properties import Chain, Rig
from ...solving.input_buffer import Field, InputBuffer
from ...solving.progress import run_to_completion
from ...solving.sampling import sample_rig
from ...solving.synchronization import suspend_chains
from ...solving.validation import check_not_tweaking
from .matching import Frames, list_needed_bones, match_controls, read_frames

_STATIC_TOLERANCE = 1e-6


def mark_existing_clips(rig: Rig) -> None:
    """Keep the controls off the clips of `rig`, except for a mere pose that plays by itself."""
    active = [user.action for user in get_active_action_users(rig)]
    for action in (slot.action for slot in find_clip_versions(rig)):
        if action.dhik_controls != "CONTROLS":  # Another rig has controls for it.
            mark_clip(action, active == [action] and not has_bone_motion(action))


def find_fk_clip(rig: Rig) -> ActionSlot | None:
    """Return the topmost clip that plays without the controls, or None."""
    users = reversed(get_active_action_users(rig))
    user = next((user for user in users if not uses_controls(rig, user.action)), None)
    return user and ActionSlot.from_user(user)


def start_new_clip(rig: Rig, depsgraph: Depsgraph) -> None:
    """Give `rig` an empty action for its controls, and put those on the present pose."""
    check_not_tweaking(rig)
    chains, animation = list_character_chains(rig), rig.animation_data_create()
    if find_fk_clip(rig):
        frames = read_frames(rig.evaluated_get(depsgraph), "matrix")
        for chain in chains:
            for output, values in match_controls(chain, frames).items():
                output.set_values(values[0])
    if animation.action and animation.action.users < 2 and is_local(animation.action):
        animation.action.use_fake_user = True
    animation.action = action = bpy.data.actions.new(data_("{}Action").format(rig.name))
    mark_clip(action, True)


def move_clip_to_controls(rig: Rig, depsgraph: Depsgraph) -> None:
    """Key the controls in the clip that plays, so that they reproduce it. Its own keys stay."""
    check_not_tweaking(rig)
    if not (clip := find_fk_clip(rig)):
        raise ChainError(rpt_("No clip plays that is not on the controls already"))
    if not is_local(clip.action):
        raise ChainError(rpt_('"{}" is linked. Make it local first').format(clip.action.name))
    if find_record(rig, clip):
        raise ChainError(rpt_("This clip is a bake. Go back to live first"))
    chains, bag = list_character_chains(rig), clip.get_channelbag()
    first, last = get_action_range(clip.action, bag) or (0.0, 0.0)
    times = list_sample_times(first, last)
    frames = _sample_frames(rig, chains, clip, times, depsgraph)
    modifiers = (modifier for curve in bag.fcurves for modifier in curve.modifiers)
    cycles = [{"type": "CYCLES"}] * any(modifier.type == "CYCLES" for modifier in modifiers)
    curves = dict[Channel, CurveData]()
    for chain in chains:
        for output, values in match_controls(chain, frames).items():
            for channel, column in zip(output.list_channels(), values.T, strict=False):
                count = len(times) if np.ptp(column) else 1
                curve = CurveData(
                    make_linear_keyframes(times[:count], column[:count]), output.bone.name
                )
                curves[channel] = curve._replace(modifiers=cycles)
    CurveEditor(bag).write_all(curves)
    mark_clip(clip.action, True)
    clip.action.update_tag()


def _sample_frames(
    rig: Rig, chains: list[Chain], clip: ActionSlot, times: Array, depsgraph: Depsgraph
) -> Frames:
    names = list_needed_bones(chains)

    def add_matrices(buffer: InputBuffer) -> Field:
        return buffer.add_bone_matrices([buffer.lookup.rig.pose.bones[name] for name in names])

    with ExitStack() as cleanup:
        cleanup.enter_context(suspend_chains(rig, [chain.uid for chain in rig.dhik_chains]))
        preserve_pose(cleanup, rig)
        placement, _ = play_clip(cleanup, rig, clip)
        dependencies = [Dependency(rig, name) for name in names]
        scene_times = placement.mapping.to_scene(times)
        steps = sample_rig(rig, dependencies, add_matrices, scene_times, "", depsgraph)
        field, samples = run_to_completion(steps)
    frames = (
        broadcast_batch(samples[field], len(times)).reshape(len(times), -1, 4, 4).swapaxes(2, 3)
    )
    if not (np.isfinite(frames).all() and np.linalg.det(frames).all()):
        raise ChainError(rpt_("The rig or a bone has zero scale or a value that is not finite"))
    return dict(zip(names, frames.swapaxes(0, 1), strict=True))


def has_bone_motion(action: Any) -> bool:
    for curve in (curve for curve in get_all_curves(action) if curve.data_path.startswith("pose.")):
        values = read_keyframes(curve, ("co",))["co"][:, 1]
        if curve.modifiers or (
            len(values) and np.ptp(values) > _STATIC_TOLERANCE * max(abs(values).max(), 1)
        ):
            return True
    return False
