"""The one owner of the add-on's runtime state. Nothing here is saved."""

from collections.abc import Container, Hashable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from itertools import count
from typing import Any

from bpy.types import Depsgraph, Object

from ..blender.render_guard import RenderGuard
from ..blender.splines import SplineReader
from ..blender.threads import ThreadState
from ..blender.update_flags import UpdateFlags
from ..data.properties import Rig
from .evaluated_rig import EvaluatedRig
from .jobs import Job, group_chains, order_jobs
from .plan import RigPlan, ValidatedChain
from .results import ChainResult
from .rig_lookup import RigLookup


@dataclass
class RigRecord:
    """The state of one original rig. Evaluation threads do not use it.

    Attributes:
        plan: As of the last synchronization.
        has_live_chains: Whether any enabled chain is live, even if it is broken or inactive.
        live_jobs: The jobs of its live chains, including those in `cycle_errors`.
        read_bone_names: The bones whose rotation channels a driver reads.
        signature: A summary of what `plan` depends on and Blender flags as an ordinary edit.
        uids: Those of its chains, in order. Blender flags no edit when a script moves one.
        twist_bone_counts: By chain uid, where not 0. Blender flags no edit when one is removed.
        driver_count: How many drivers the rig had. Blender flags only the scene if one is removed.
        job_drivers: A summary of the drivers that its live jobs rely on.
        head_followers: For each of `list_head_candidates`, whether it follows a bone's head.
        suspended_uids: The live chains that play their FK pose while a tool samples the rig.
        button_results: The results of the Solve button for chains that are not live, by uid.
    """

    plan: RigPlan | None = None
    has_live_chains: bool = False
    live_jobs: list[Job] = field(default_factory=list)
    cycle_errors: dict[Job, str] = field(default_factory=dict)
    read_bone_names: set[str] = field(default_factory=set)
    signature: Hashable = None
    uids: list[int] = field(default_factory=list)
    twist_bone_counts: dict[int, int] = field(default_factory=dict)
    driver_count: int = 0
    job_drivers: list[Hashable] = field(default_factory=list)
    head_followers: dict[Object, bool] = field(default_factory=dict)
    suspended_uids: frozenset[int] = frozenset()
    button_results: dict[int, ChainResult] = field(default_factory=dict)


class Runtime:
    """The state of the add-on in this Blender process.

    Attributes:
        cleanup: Undoes the registration of the add-on.
        records: By the session uid of the original rig.
        copies: By the `id` of the evaluated rig, which each one keeps from being reused.
        needs_synchronization: Whether an edit may have outdated the plans.
        has_attachments: Whether the file has a hold, or a bone with a pin, a carrier or a bake.
        are_holds_outdated: Whether an edit may have outdated the offsets of a hold.
        animation_version: It changes whenever an action may have changed.
        last_rig_name: The rig that was last found through one of its empties.
        last_active_bone: The session uid of its rig, and its name.
        wrapped_exporters: The original `execute` of each exporter class whose own is wrapped.
        discarded_ids: The temporary data-blocks that await removal, while that is deferred.
    """

    def __init__(self) -> None:
        self.cleanup = ExitStack()
        self.records: dict[int, RigRecord] = {}
        self.copies: dict[int, EvaluatedRig] = {}
        self.needs_synchronization = True
        self.has_attachments = self.are_holds_outdated = False
        self.animation_version = 0
        self.last_rig_name = ""
        self.last_active_bone = 0, ""
        self.render_guard = RenderGuard()
        self.thread_state = ThreadState()
        self.update_flags = UpdateFlags()
        self.wrapped_exporters: dict[Any, Any] = {}
        self.discarded_ids: list[Any] | None = None
        self.is_paused, self._pause_count = False, 0
        self._spline_reader = SplineReader()
        self._copy_ids = count(1)

    @contextmanager
    def pause_handlers(self) -> Iterator[None]:
        """Keep the handlers from synchronizing a half-finished edit. Live chains go on solving."""
        self._pause_count += 1
        self.is_paused = True
        try:
            yield
        finally:
            self._pause_count -= 1
            self.is_paused = self._pause_count > 0

    def get_record(self, rig: Rig) -> RigRecord:
        key = rig.original.session_uid
        return self.records.get(key) or self.records.setdefault(key, RigRecord())

    def get_copy(self, evaluated: Rig) -> EvaluatedRig:
        """Return the state of an evaluated rig. Any thread may call it."""
        if copy := self.copies.get(id(evaluated)):
            return copy
        # Pruning at each power of two keeps the cost of adding n copies linear.
        if len(self.copies).bit_count() == 1:
            self.prune_copies()
        copy = EvaluatedRig(evaluated, self._spline_reader, self._copy_ids)
        return self.copies.setdefault(id(evaluated), copy)

    def prune_copies(self, removed_uids: Container[int] = ()) -> None:
        """Discard the copies that Blender has freed, and those of these original rigs."""
        for key, copy in list(self.copies.items()):
            if copy.is_freed() or copy.original_uid in removed_uids:
                self.copies.pop(key, None)

    def find_copy(self, rig: Rig, depsgraph: Depsgraph | None) -> EvaluatedRig | None:
        """Return the state of `rig` in `depsgraph`, if a live job has run there."""
        return depsgraph and self.copies.get(id(rig.evaluated_get(depsgraph)))

    def create_lookup(self, rig: Rig) -> RigLookup:
        return RigLookup(rig, self._spline_reader)

    def list_live_jobs(self) -> list[Job]:
        return [job for record in list(self.records.values()) for job in record.live_jobs]

    def get_plan(self, rig: Rig) -> RigPlan:
        return self.get_record(rig).plan or RigPlan(rig, {}, {})

    def order_chains(
        self, rig: Rig, chains: Iterable[ValidatedChain]
    ) -> tuple[list[list[Job]], dict[Job, str]]:
        """Return `order_jobs` for `chains` of `rig`, live or not.

        The live jobs of other rigs take part in the ordering, but are left out of the result.
        """
        jobs = group_chains(rig, chains)
        others = self.list_live_jobs() if any(job.reads_other_rig for job in jobs) else []
        levels, errors = order_jobs([*jobs, *(job for job in others if job.rig != rig)])
        own_levels = [[job for job in level if job.rig == rig] for level in levels]
        return list(filter(None, own_levels)), {job: errors[job] for job in jobs if job in errors}


runtime = Runtime()
