"""Solving a rig's chains and keying them into a working copy of its action."""

from contextlib import ExitStack
from dataclasses import asdict, replace
from typing import Any

from bpy.app.translations import pgettext_rpt as rpt_
from bpy.types import Depsgraph

from ..blender.actions import Channel, find_slot
from ..blender.arrays import Array
from ..blender.curves import CurveData
from ..blender.errors import ChainError
from ..blender.keyframes import get_times
from ..blender.nla import get_active_action_users
from ..blender.objects import get_scene
from ..blender.outputs import get_output
from ..blender.temporary import assign_temporarily
from ..data.bake_history import Segment
from ..solving.jobs import Job
from ..solving.progress import ProgressGenerator
from ..solving.runtime import runtime
from .blending import (
    blend_temporarily,
    get_exclusive_blending,
    read_blending,
)
from .checksums import combine_digests
from .flatten import flatten_nla, get_sole_action_user
from .layers import OpenChannel
from .options import BakeOptions
from .ranges import BakeRange, Placement, get_bake_range, trim_range
from .reduction import reduce_tracks
from .selection import (
    find_outdated_uids,
    sample_clip_weights,
    sample_source_weights,
    validate_chains,
)
from .solve import Track, solve_frames
from .working_copy import WorkingCopy
from .write import TrackWriter


class ActionBaker:
    """Bakes what plays at `placement` into `copy`, which plays instead of its original.

    Attributes:
        summaries: The outcome for each chain that was solved, by uid.
        notes: What the user should know beyond that.
    """

    def __init__(
        self, copy: WorkingCopy, options: BakeOptions, placement: Placement, depsgraph: Depsgraph
    ) -> None:
        self._copy, self._rig, self._options = copy, copy.rig, options
        self._placement, self._depsgraph = placement, depsgraph
        self._opened: dict[Channel, OpenChannel] = {}
        self.summaries: dict[int, str] = {}
        self.notes: list[str] = []

    def bake_chains(self, cleanup: ExitStack, is_top_action: bool) -> ProgressGenerator[None]:
        """Solve and key the chains that are not baked, or whose bake is outdated.

        Args:
            is_top_action: Flatten the NLA, and make the copy the active action until `cleanup`.
        """
        copy, rig, options = self._copy, self._rig, self._options
        baked_uids = copy.history.get_uids()
        copy.restore_setting_curves()
        chains, bake_range = validate_chains(rig, baked_uids, options), self._get_range()
        outdated = yield from find_outdated_uids(
            rig, chains, copy.history, options, bake_range, self._placement, self._depsgraph
        )
        new_uids = chains.keys() - baked_uids
        levels, errors = runtime.order_chains(
            rig, [chain for uid, chain in chains.items() if uid in outdated | new_uids]
        )
        for error in errors.values():
            raise ChainError(error)
        if keys := [key for level in levels for job in level for key in job.output_keys]:
            self._opened = copy.open_channels(keys, outdated)
            if outdated and options.has_default_range:
                copy.release_channels(outdated, self._opened)
                bake_range = self._get_range()  # The clip no longer has the keys of those bakes.
            times = bake_range.list_times(4 * len(keys), bool(options.tolerance))
            weights = yield from self._sample_weights(new_uids, outdated, times)
            if is_top_action:
                yield from self._activate_copy(cleanup, bake_range)
            yield from self._key_levels(levels, times, weights, bake_range)
        copy.remove_setting_curves()

    def _get_range(self) -> BakeRange:
        return get_bake_range(self._rig, get_scene(self._depsgraph), self._options, self._placement)

    def _sample_weights(
        self, new_uids: set[int], outdated: set[int], times: Array
    ) -> ProgressGenerator[dict[int, Array]]:
        """Return the multiplier `(F,)` of each chain's influence, by uid."""
        copy, scene_times = self._copy, self._placement.mapping.to_scene(times)
        weights = yield from sample_clip_weights(self._rig, new_uids, scene_times, self._depsgraph)
        if outdated:
            source = copy.original.action.dhik_bake.source
            weights |= yield from sample_source_weights(
                self._rig, outdated, source, copy.blending, scene_times, self._depsgraph
            )
        fade = self._options.compute_fade(times)
        return {uid: fade * values for uid, values in weights.items()}

    def _activate_copy(self, cleanup: ExitStack, bake_range: BakeRange) -> ProgressGenerator[None]:
        """Make the copy the active, exclusive action, with the rig's motion unchanged."""
        copy, rig = self._copy, self._rig
        animation: Any = rig.animation_data
        if is_mixed := get_active_action_users(rig) and get_sole_action_user(rig) != animation:
            flattened = copy.add_flattened(
                *(yield from flatten_nla(rig, bake_range, self._depsgraph))
            )
            self._opened |= {
                channel: flattened[channel] for channel in flattened.keys() & self._opened.keys()
            }
        blending = get_exclusive_blending(animation)
        previous = read_blending(animation, blending)
        if is_mixed or (previous != blending and not animation.action):
            copy.blending = previous | copy.blending
            blend_temporarily(cleanup, animation, blending)
        if animation.action != copy.slot.action:
            assign_temporarily(cleanup, animation, copy.slot.action, find_slot(*copy.slot))

    def _key_levels(
        self,
        levels: list[list[Job]],
        times: Array,
        weights: dict[int, Array],
        bake_range: BakeRange,
    ) -> ProgressGenerator[None]:
        rig, mapping, depsgraph = self._rig, self._placement.mapping, self._depsgraph
        editor, tracks = self._copy.create_editor(), list[Track]()
        modifiers = (modifier for curve in editor.curves.values() for modifier in curve.modifiers)
        may_loop = any(modifier.type == "CYCLES" for modifier in modifiers)
        keys = (key for level in levels for job in level for key in job.output_keys)
        writer = TrackWriter(editor, self._opened, [get_output(rig, key) for key in keys])
        for level in levels:
            solved = yield from solve_frames(level, times, mapping, weights, depsgraph)
            tracks += solved
            if level is not levels[-1]:  # The next level plays these keys.
                yield from writer.write_tracks(solved, times, bake_range)
                self._copy.slot.action.update_tag()
        checksums = [combine_digests(track.digests, times, bake_range) for track in tracks]
        bake_range, kept = trim_range(
            bake_range, times, [track.channels for track in tracks], may_loop
        )
        times, tracks, reduced = times[kept], [track.select_frames(kept) for track in tracks], None
        if tolerance := self._options.tolerance:
            step = bake_range.reduction_step
            reduced = yield from reduce_tracks(
                rig, tracks, times, mapping, step, tolerance, depsgraph
            )
        yield from writer.write_tracks(tracks, times, bake_range, reduced)
        for track, checksum in zip(tracks, checksums, strict=True):
            self._record_track(track, checksum, writer.written, times, bake_range)
        edits = filter(None, (found.edits for found in self._opened.values()))
        if edited_times := [time for found in edits for time in get_times(found.set_keys)]:
            message = rpt_("Keys that were set by hand stay, from frame {:g} to {:g}")
            self.notes.append(message.format(min(edited_times), max(edited_times)))

    def _record_track(
        self,
        track: Track,
        checksum: int,
        written: dict[Channel, CurveData],
        times: Array,
        bake_range: BakeRange,
    ) -> None:
        job, options, frame_range = track.job, self._options, (float(times[0]), float(times[-1]))
        for key, uids in job.list_owners().items():
            for channel in get_output(job.rig, key).list_channels():
                self._copy.history.layers[channel] = self._opened[channel].list_layers(
                    uids, frame_range, written[channel], bake_range.is_default
                )
        if not bake_range.is_default:
            options = replace(options, first=bake_range.first, last=bake_range.last)
        is_whole = bake_range.is_default or (
            bake_range.covers_clip and not (options.blend_in or options.blend_out)
        )
        fields = asdict(replace(options, replace=False, uids=None, keeps_bakes=False))
        segment = Segment(job.uids, frame_range, fields, checksum if is_whole else None)
        self._copy.add_segment(segment, bake_range.is_default)
        for uid, miss_count in zip(job.uids, track.is_missed.sum(0).tolist(), strict=True):
            self.summaries[uid] = _summarize_chain(bake_range, miss_count)


def _summarize_chain(bake_range: BakeRange, miss_count: int) -> str:
    if miss_count:
        message = rpt_("baked frames {:g} to {:g}, short of its target on {} of them")
    else:
        message = rpt_("baked frames {:g} to {:g}")
    return message.format(bake_range.first, bake_range.last, miss_count)
