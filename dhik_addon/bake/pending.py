"""Making a baked action, while leaving everything else in the file as it was."""

from contextlib import ExitStack
from typing import NamedTuple

from bpy.app.translations import pgettext_rpt as rpt_
from bpy.types import Depsgraph, NlaStrip

from ..blender.actions import ActionUser, find_slot
from ..blender.armature import is_local
from ..blender.errors import ChainError
from ..blender.nla import get_active_action_users
from ..blender.temporary import assign_temporarily, set_temporarily
from ..data.bake_records import ActionSlot, find_record, find_unreplaced_source, get_baked_uids
from ..data.clips import applies_to_clip, find_constraint_actions, is_shared
from ..data.properties import Rig
from ..solving.holds import list_holds, preserve_holds, update_holds
from ..solving.progress import ProgressGenerator
from ..solving.runtime import runtime
from ..solving.synchronization import synchronize_rig
from .controls import RigBaker, compute_control_uid, list_baked_controls
from .flatten import get_sole_action_user, is_action_exclusive
from .mechanisms import remove_mechanism_keys
from .options import BakeOptions
from .playback import play_clip, preserve_pose
from .ranges import Placement
from .working_copy import WorkingCopy


class PendingBake(NamedTuple):
    """A baked working copy that nothing plays. It must be committed or removed.

    Attributes:
        is_top_action: Whether it must become the active action.
        summaries: The outcome for each chain that was solved, by uid. Controls have uids too.
        control_summaries: The outcome for each control, by bone name.
    """

    copy: WorkingCopy
    is_top_action: bool
    replace: bool
    summaries: dict[int, str]
    notes: list[str]
    control_summaries: dict[str, str]


def create_pending_bake(
    rig: Rig,
    options: BakeOptions,
    depsgraph: Depsgraph,
    clip: ActionSlot | None = None,
    control_name: str = "",
) -> ProgressGenerator[PendingBake]:
    """Bake what plays on `rig`, whose chains must be suspended.

    Args:
        clip: With `options.plays_alone`, the clip to play instead.
        control_name: An IK control to bake even if it has no pin or carrier.
    """
    with ExitStack() as cleanup:
        preserve_pose(cleanup, rig)
        placement, notes = (
            play_clip(cleanup, rig, clip) if clip and options.plays_alone else (Placement(), [])
        )
        pending = yield from bake_playback(rig, options, placement, depsgraph, control_name)
    pending.notes.extend(notes)
    return pending


def bake_playback(
    rig: Rig,
    options: BakeOptions,
    placement: Placement,
    depsgraph: Depsgraph,
    control_name: str = "",
) -> ProgressGenerator[PendingBake]:
    """Bake what plays on `rig` at `placement`. The caller preserves the pose."""
    animation, user = rig.animation_data, _choose_action_user(rig, options)
    original = ActionSlot.from_user(user)
    if options.replace and original.action:
        _check_replaceable(rig, original)
    is_top_action = user == animation and not options.plays_alone
    is_continued = bool(find_record(rig, original)) and (
        user != animation or is_action_exclusive(animation)
    )
    copy = WorkingCopy(rig, original, is_continued)
    baker = RigBaker(copy, options, placement, depsgraph)
    with ExitStack() as rollback:
        rollback.callback(copy.remove_action)
        with ExitStack() as cleanup:
            if original.action:
                assign_temporarily(cleanup, user, copy.slot.action, find_slot(*copy.slot))
            control_names = _select_controls(rig, options, control_name)
            baker.open_controls(cleanup, control_names)
            if options.plays_alone or (control_names and is_continued):
                _update_holds(cleanup, rig, depsgraph)
            yield from baker.bake_chains(cleanup, user == animation)
            remove_mechanism_keys(copy)
            yield from baker.bake_controls(cleanup, user == animation)
        rollback.pop_all()
    if isinstance(user, NlaStrip) and not options.plays_alone and baker.summaries:
        first, last = copy.history.segments[-1].frame_range
        if first < user.action_frame_start - 0.5 or last > user.action_frame_end + 0.5:
            message = rpt_(
                "The bake runs from frame {:g} to {:g}. Extend its strip to play all of it"
            )
            baker.notes.append(message.format(first, last))
    return PendingBake(
        copy, is_top_action, options.replace, baker.summaries, baker.notes, baker.control_summaries
    )


def _select_controls(rig: Rig, options: BakeOptions, extra_name: str) -> list[str]:
    if options.keeps_bakes:  # An exporter samples the constraints itself.
        return []
    if options.uids is not None:
        return [
            bone.name for bone in rig.pose.bones if compute_control_uid(bone.name) in options.uids
        ]
    return list(dict.fromkeys(filter(None, [*list_baked_controls(rig), extra_name])))


def _update_holds(cleanup: ExitStack, rig: Rig, depsgraph: Depsgraph) -> None:
    """Compute the holds for what plays now, until `cleanup` ends. Chains may move their parents."""
    if not (holds := list_holds() if runtime.has_attachments else []):
        return
    preserve_holds(cleanup, holds)
    with ExitStack() as resumed:
        resumed.callback(synchronize_rig, rig)
        set_temporarily(resumed, runtime.get_record(rig), suspended_uids=frozenset())
        synchronize_rig(rig)
        update_holds(holds, depsgraph)


def _choose_action_user(rig: Rig, options: BakeOptions) -> ActionUser:
    """Return the user whose action gets the keys: a strip that plays alone, or the `AnimData`."""
    users, sole_user = get_active_action_users(rig), get_sole_action_user(rig)
    if options.plays_alone and users:
        return users[0]
    if options.replace and users and not sole_user:
        raise ChainError(
            rpt_(
                "Replace needs one clip that plays alone, and the NLA is mixing. "
                "Bake without Replace, or use Bake All Clips"
            )
        )
    if not sole_user or options.replace:
        return sole_user or rig.animation_data
    # A strip ends, so only the active action can hold all motion of a chain that is still live.
    baked_uids = get_baked_uids(sole_user)
    chains = (
        chain
        for chain in rig.dhik_chains
        if chain.enabled and applies_to_clip(chain, sole_user.action)
    )
    is_baked = baked_uids and all(chain.uid in baked_uids for chain in chains)
    return sole_user if is_baked else rig.animation_data


def _check_replaceable(rig: Rig, clip: ActionSlot) -> None:
    # Replacing a bake that stands beside its source replaces that source.
    source = find_unreplaced_source(rig, clip)
    for slot in (clip, clip._replace(action=source)) if source else (clip,):
        if not is_local(slot.action):
            message = rpt_('"{}" is linked. Make it local, or bake without Replace')
        elif is_shared(rig, slot):
            message = rpt_(
                'Another object plays "{}" too. Make it single-user, or bake without Replace'
            )
        elif slot.action in find_constraint_actions():
            message = rpt_('An Action constraint uses "{}". Bake without Replace')
        else:
            continue
        raise ChainError(message.format(slot.action.name))
