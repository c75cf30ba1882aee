"""Which chains a bake solves, in which order, and with what weight."""

from collections.abc import Collection, Iterable
from contextlib import ExitStack
from typing import Any

import numpy as np
from bpy.app.translations import pgettext_iface as iface_
from bpy.types import Depsgraph

from ..blender.actions import get_slot
from ..blender.armature import get_rotation_channels
from ..blender.arrays import Array, broadcast_batch
from ..blender.dependencies import DependencyGraph
from ..blender.errors import ChainError
from ..blender.temporary import assign_temporarily
from ..data.bake_history import BakeHistory
from ..data.chains import get_chain_bones
from ..data.clip_weight import ClipWeight
from ..data.properties import Rig
from ..solving.frame_sources import get_animation_dependency
from ..solving.input_buffer import Field, InputBuffer
from ..solving.jobs import group_chains
from ..solving.plan import ValidatedChain, list_output_nodes, validate_chain
from ..solving.progress import ProgressGenerator
from ..solving.rig_lookup import RigLookup
from ..solving.runtime import runtime
from ..solving.sampling import sample_rig
from ..solving.triggers import is_own_driver
from .blending import (
    blend_temporarily,
)
from .checksums import combine_digests
from .options import BakeOptions
from .ranges import BakeRange, Placement
from .solve import solve_frames


def validate_chains(
    rig: Rig, baked_uids: Collection[int], options: BakeOptions
) -> dict[int, ValidatedChain]:
    """Return the enabled chains that apply to what plays, and those of `baked_uids`, by uid.

    A broken chain raises ChainError, unless it is baked. Then it is left out, and its keys stay.
    """
    lookup, graph, chains = runtime.create_lookup(rig), DependencyGraph(is_own_driver), {}
    for uid, chain in lookup.chains_by_uid.items():
        is_requested = options.uids is None or uid in options.uids
        if not (chain.enabled and is_requested) or (options.keeps_bakes and uid in baked_uids):
            continue
        try:
            if uid in baked_uids or _create_clip_weight(lookup, uid).constant != 0:
                chains[uid] = validate_chain(chain, get_chain_bones(chain), lookup, graph)
        except ChainError as error:
            if uid not in baked_uids:
                raise ChainError(f'"{chain.name}": {error}') from error
    return chains


def find_outdated_uids(
    rig: Rig,
    chains: dict[int, ValidatedChain],
    history: BakeHistory,
    options: BakeOptions,
    bake_range: BakeRange,
    placement: Placement,
    depsgraph: Depsgraph,
) -> ProgressGenerator[set[int]]:
    """Return the baked chains to solve again.

    With a default range, those are the ones whose set-up has changed, and all that depend on them.
    A chain that is baked in part is completed, unless the bake is for other, unbaked chains.
    """
    baked = {uid: chains[uid] for uid in history.get_uids() & chains.keys()}
    if not options.has_default_range:
        return set(baked)
    if history.has_unknown_keys:
        return set()
    outdated, checksums = set[int](), dict[frozenset[int], int]()
    for uid, chain in baked.items():
        segment = next(segment for segment in reversed(history.segments) if uid in segment.uids)
        if not baked.keys() >= set(segment.uids):
            continue  # It was solved together with a chain that is gone.
        if segment.checksum is None:
            outdated.update([uid] if baked.keys() == chains.keys() else ())
        elif segment.options["tolerance"] != options.tolerance or not _owns_bones(
            rig, chain, history
        ):
            outdated.add(uid)
        else:
            checksums[frozenset(segment.uids)] = segment.checksum
    jobs = [job for uids in checksums for job in group_chains(rig, map(baked.__getitem__, uids))]
    if jobs:
        times = bake_range.list_times(0, bool(options.tolerance))
        tracks = yield from solve_frames(jobs, times, placement.mapping, None, depsgraph)
        for track in tracks:
            if combine_digests(track.digests, times, bake_range) != checksums.get(
                frozenset(track.job.uids)
            ):
                outdated.update(track.job.uids)
    bodies = [job for job in group_chains(rig, chains.values()) if job.hips_name]
    while True:
        bone_names = {name for uid in outdated for name in baked[uid].bone_names}
        for job in bodies:  # A body is solved whole, even if only one of its chains is new.
            if outdated.intersection(job.uids) or not baked.keys() >= set(job.uids):
                bone_names.update(job.bone_names)
        outputs = list_output_nodes(rig, bone_names)
        affected = {
            uid
            for uid, chain in baked.items()
            if bone_names.intersection(chain.bone_names)
            or outputs & (chain.upstream | chain.parent.upstream)
        }
        if affected <= outdated:
            return outdated
        outdated |= affected


def sample_clip_weights(
    rig: Rig, uids: Iterable[int], scene_times: Array, depsgraph: Depsgraph
) -> ProgressGenerator[dict[int, Array]]:
    """Return the weight `(F,)` that what plays gives each chain, by uid."""
    lookup = runtime.create_lookup(rig)
    constants = {uid: _create_clip_weight(lookup, uid).constant for uid in uids}
    weights = {uid: np.array([value]) for uid, value in constants.items() if value is not None}

    def add_weights(buffer: InputBuffer) -> dict[int, Field]:
        varying = {
            uid: _create_clip_weight(buffer.lookup, uid)
            for uid in constants.keys() - weights.keys()
        }
        return {
            uid: buffer.add_source(
                lambda out, weight=weight: out.fill(weight.evaluate(buffer.time))
            )
            for uid, weight in sorted(varying.items())
        }

    if len(weights) < len(constants):
        task = iface_("Mixing the NLA")
        fields, samples = yield from sample_rig(
            rig, [get_animation_dependency(rig)], add_weights, scene_times, task, depsgraph
        )
        weights |= {uid: samples[field] for uid, field in fields.items()}
    return {uid: broadcast_batch(values, len(scene_times)) for uid, values in weights.items()}


def sample_source_weights(
    rig: Rig,
    uids: Collection[int],
    source: Any,
    blending: dict[str, Any],
    scene_times: Array,
    depsgraph: Depsgraph,
) -> ProgressGenerator[dict[int, Array]]:
    """Return the weights of chains that the active action has a bake of, as they are without it.

    Args:
        blending: How `source` was blended with the NLA. It is empty if the bake flattened nothing.
    """
    if not (uids and blending):
        return dict.fromkeys(uids, np.ones(len(scene_times)))
    with ExitStack() as cleanup:
        assign_temporarily(cleanup, rig.animation_data, source, get_slot(rig.animation_data))
        blend_temporarily(cleanup, rig.animation_data, blending)
        return (yield from sample_clip_weights(rig, uids, scene_times, depsgraph))


def _create_clip_weight(lookup: RigLookup, uid: int) -> ClipWeight:
    chain = lookup.chains_by_uid[uid]
    return ClipWeight(chain, get_chain_bones(chain), lookup.action_users, lookup.get_channels)


def _owns_bones(rig: Rig, chain: ValidatedChain, history: BakeHistory) -> bool:
    """Return whether the chain is baked on the channels that now rotate its bones."""
    return all(
        any(chain.uid in layer.uids for layer in history.layers.get(channel, ()))
        for name in chain.bone_names
        for channel in get_rotation_channels(rig.pose.bones[name])
    )
