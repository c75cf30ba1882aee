"""Whole bakes, which complete entirely or change nothing."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from typing import NamedTuple

from bpy.app.translations import pgettext_rpt as rpt_
from bpy.types import Depsgraph

from ..blender.errors import ChainError
from ..blender.nla import get_active_action_users
from ..data.attachments import get_attachments
from ..data.bake_records import ActionSlot, get_active_bakes, get_baked_uids
from ..data.chains import ChainInput
from ..data.clips import applies_to_clip, find_clips
from ..data.control_bakes import applies_to_action, update_suspension
from ..data.properties import Clip, Rig
from ..solving.progress import Progress, ProgressGenerator, Result, map_progress
from ..solving.runtime import runtime
from ..solving.status import get_status
from ..solving.synchronization import suspend_chains
from .commit import commit_bake
from .controls import list_baked_controls
from .options import BakeOptions
from .pending import PendingBake, create_pending_bake
from .revert import revert_bake


class BakeReport(NamedTuple):
    """`summaries` has the outcome for each chain, by uid, and `control_summaries` by bone name."""

    action_name: str
    summaries: dict[int, str]
    notes: list[str]
    control_summaries: dict[str, str] = {}  # noqa: RUF012


def bake_active_clip(
    rig: Rig, options: BakeOptions, depsgraph: Depsgraph, control_name: str = ""
) -> ProgressGenerator[list[BakeReport]]:
    """Bake the enabled chains of `rig`, and its controls with pins or carriers, into what plays.

    Args:
        control_name: An IK control to bake even if it has neither.
    """
    with suspend_rig(rig):
        baked_names = {
            uid: user.action.name
            for user in get_active_action_users(rig)
            for uid in get_baked_uids(user)
        }
        pending = yield from create_pending_bake(rig, options, depsgraph, None, control_name)
        report = _create_report(rig, pending, commit_bake(rig, pending))
        update_suspension(rig)
    reports = [report] if report.summaries or report.control_summaries else []
    for chain in rig.dhik_chains:
        if chain.enabled and chain.uid in baked_names.keys() - report.summaries.keys():
            reports.append(
                BakeReport(baked_names[chain.uid], {chain.uid: _describe_kept_bake()}, [])
            )
    if not reports:
        reasons = (
            f'"{chain.name}": {get_status(chain, None).translated_text}'
            for chain in rig.dhik_chains
        )
        raise ChainError(rpt_("There is no chain to bake. {}").format(". ".join(reasons)))
    return reports


def bake_all_clips(
    rig: Rig, options: BakeOptions, depsgraph: Depsgraph
) -> ProgressGenerator[list[BakeReport]]:
    """Replace each clip with a bake of the chains that apply to it."""
    chains = [chain for chain in rig.dhik_chains if chain.enabled]
    controls = [ChainInput(rig, name) for name in list_baked_controls(rig)]
    attachments = [item for control in controls for item in get_attachments(control)]
    clips = [
        clip
        for clip in find_clips(rig)
        if any(applies_to_clip(chain, clip.action) for chain in chains)
        or any(applies_to_action(attachment, clip.action) for attachment in attachments)
    ]
    if not clips:
        raise ChainError(rpt_("No enabled chain applies to any of the rig's clips"))
    options = replace(options, replace=True, plays_alone=True)
    pending_bakes: list[PendingBake] = []
    with suspend_rig(rig), ExitStack() as rollback:
        for clip in clips:
            steps = create_pending_bake(rig, options, depsgraph, clip)
            pending_bakes.append((yield from label_steps(clip.action.name, steps)))
            rollback.callback(pending_bakes[-1].copy.remove_action)
        rollback.pop_all()
        reports, bakes = [], dict[Clip, Clip]()
        for pending in pending_bakes:
            # Another slot of the same action may have been replaced already.
            action, handle = pending.copy.original
            pending.copy.original = ActionSlot(bakes.get(action, action), handle)
            bakes[action] = commit_bake(rig, pending)
            reports.append(_create_report(rig, pending, bakes[action]))
        update_suspension(rig)
        return reports


def revert_active_bakes(rig: Rig, depsgraph: Depsgraph) -> list[str]:
    """Go back from each bake that plays on `rig`. Return notes for the user."""
    notes = []
    with suspend_rig(rig):
        for bake in reversed(get_active_bakes(rig)):
            if bake in get_active_bakes(rig):
                notes += revert_bake(rig, bake, depsgraph)
    return notes


@contextmanager
def suspend_rig(rig: Rig) -> Iterator[None]:
    """Keep the FK pose in the evaluated channels, for a bake to read."""
    with runtime.pause_handlers(), suspend_chains(rig, [chain.uid for chain in rig.dhik_chains]):
        yield


def label_steps(clip_name: str, steps: ProgressGenerator[Result]) -> ProgressGenerator[Result]:
    """Add `clip_name` to the progress and the errors of `steps`."""
    try:
        return (
            yield from map_progress(
                steps, lambda step: Progress(f"{clip_name}: {step.task}", step.fraction)
            )
        )
    except ChainError as error:
        raise ChainError(rpt_('In "{}": {}').format(clip_name, error)) from error


def _create_report(rig: Rig, pending: PendingBake, action: Clip | None) -> BakeReport:
    baked_uids = pending.copy.history.get_uids()
    summaries = {
        chain.uid: pending.summaries.get(chain.uid) or _describe_kept_bake()
        for chain in rig.dhik_chains
        if chain.enabled and chain.uid in baked_uids
    }
    return BakeReport(
        action.name if action else "", summaries, pending.notes, pending.control_summaries
    )


def _describe_kept_bake() -> str:
    return rpt_("left as it was baked")
