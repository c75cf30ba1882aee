"""What dhik keeps for one evaluated copy of a rig. The viewport and each render have their own."""

from collections.abc import Iterator
from typing import Any

from ..blender.arrays import Floats
from ..blender.splines import SplineReader
from ..data.properties import Rig
from .frame_solver import FrameSolver
from .live_job import CopyVersion, LiveJob
from .results import ChainResult, ChainStatus
from .rig_lookup import RigLookup, ScanCache


class EvaluatedRig:
    """The jobs of one rig may run on several threads at once, so no method needs a lock.

    Attributes:
        rig: Blender keeps this Python object when it copies the rig again, and invalidates it when
            it frees the dependency graph.
        original_uid: The session uid of the original rig.
        jobs: By the name of the root bone.
        result_sources: By chain uid, an error or the solver that has its result.
    """

    def __init__(self, rig: Rig, spline_reader: SplineReader, ids: Iterator[int]) -> None:
        self.rig, self.original_uid = rig, rig.original.session_uid
        self.jobs: dict[str, LiveJob] = {}
        self.result_sources: dict[int, ChainStatus | FrameSolver] = {}
        self._spline_reader, self._ids = spline_reader, ids
        self._copy_id = 1
        self._current: tuple[CopyVersion, RigLookup] | None = None
        self._scans = ScanCache()
        self._rig_mark: Any = rig.path_resolve("dhik_copy_id", False)
        self._armature_mark: Any = None

    def is_freed(self) -> bool:
        try:
            _ = self.rig.name
        except ReferenceError:
            return True
        return False

    def get_lookup(self, animation_version: int) -> tuple[CopyVersion, RigLookup]:
        """Return the version of the copy, and a lookup that is valid for it."""
        current = self._current
        if current:
            copy_id, armature_copy_id, last_animation_version = current[0]
            # A new copy of the rig may have another armature, so the rig is compared first.
            if (
                self._rig_mark[0] == copy_id
                and self._armature_mark[0] == armature_copy_id
                and animation_version == last_animation_version
            ):
                return current
        version = CopyVersion(self._mark_rig(), self._mark_armature(), animation_version)
        current = self._current
        if not current or current[0] != version:
            if not current or current[0].animation_version != animation_version:
                self._scans = ScanCache()
            lookup = RigLookup(self.rig, self._spline_reader, self._scans)
            current = self._current = version, lookup
        return current

    def get_result(self, uid: int) -> ChainResult | None:
        source = self.result_sources.get(uid)
        return source.get_results().get(uid) if isinstance(source, FrameSolver) else source

    def get_fk_pose(self) -> dict[str, Floats]:
        """Return the FK values of the outputs whose evaluated channels hold a solved pose."""
        copy_id = self._mark_rig()
        return {name: row for job in self.jobs.values() for name, row in job.list_fk_rows(copy_id)}

    def _mark_rig(self) -> int:
        """Return the id of the current copy. A new copy has the original's `dhik_copy_id`, 0."""
        # In this order of reads and writes, two threads that find a new copy give it the same id.
        copy_id, mark = self._copy_id, self._rig_mark
        if mark[0] != copy_id:
            copy_id += 1
            mark.foreach_set([copy_id])
            self._copy_id = copy_id
        return copy_id

    def _mark_armature(self) -> int:
        """Return the id of the armature's copy. Several rigs may share it."""
        mark: Any = self.rig.data.path_resolve("dhik_copy_id", False)
        self._armature_mark = mark
        if not mark[0]:
            mark.foreach_set([next(self._ids)])
        return mark[0]
