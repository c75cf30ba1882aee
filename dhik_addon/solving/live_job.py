"""One live job on one evaluated rig, from one evaluation to the next."""

from collections.abc import Iterable
from typing import NamedTuple

from bpy.types import PoseBone

from ..blender.arrays import Floats
from .frame_solver import FrameSolver
from .goal_reader import StaleReaderError
from .input_buffer import InputBuffer
from .job_reader import JobBones, JobReader
from .job_solver import JobSolver
from .live_channels import LiveChannels
from .rig_lookup import JobDescriptor, RigLookup
from .validation import check_inputs, check_rig


class CopyVersion(NamedTuple):
    """Identifies the state of an evaluated rig. A new `copy_id` frees all its parts."""

    copy_id: int
    armature_copy_id: int
    animation_version: int


class LiveJob:
    """Caches the readers for as long as the copy is unchanged, and its solver beyond that.

    Attributes:
        result_sources: The solver that has the result of each chain, by uid.
    """

    def __init__(self) -> None:
        self.result_sources: dict[int, FrameSolver] = {}
        self._version: CopyVersion | None = None
        self._has_animated_modes = False
        self._channels: LiveChannels | None = None
        self._buffer: InputBuffer | None = None
        self._solver: FrameSolver | None = None

    def evaluate(
        self, root: PoseBone, version: CopyVersion, lookup: RigLookup, time: float
    ) -> None:
        """Solve the job that starts at `root`, and write its channels. An error leaves FK."""
        if version is not self._version or self._has_animated_modes:
            self._bind_bones(root, lookup, version)
        channels, output = self._channels, None
        assert channels
        if channels.read_fk(time) and self._buffer:
            self._fk_values[:] = self._fk_rotations
        try:
            try:
                if self._buffer:
                    self._buffer.read(time)
                    if self._location_values:  # It has read the last output.
                        self._location_values[:] = self._fk_location
            except StaleReaderError:
                self._buffer = None
            if not self._buffer:
                self._create_reader(lookup, channels, time)
            assert self._solver
            output = self._solver.solve()
        finally:
            channels.write(output)

    def list_fk_rows(self, copy_id: int) -> Iterable[tuple[str, Floats]]:
        """Return each output's key and FK values, if the job has written to the copy `copy_id`."""
        if not (self._channels and self._version and self._version.copy_id == copy_id):
            return ()
        return zip(self._channels.keys, self._channels.fk, strict=True)

    def _bind_bones(self, root: PoseBone, lookup: RigLookup, version: CopyVersion) -> None:
        is_same_copy = self._version and self._version.copy_id == version.copy_id
        if not (is_same_copy and self._channels and not self._channels.has_mode_changed()):
            self._channels = None
        elif version == self._version:
            self._version = version
            return
        self._buffer = None
        self._descriptor = JobDescriptor.decode(root)
        self._job = JobBones(lookup.rig, self._descriptor.uids, self._descriptor.hips_name)
        self._channels = self._channels or LiveChannels(self._job.list_outputs())
        self._channels.set_animation(lookup.written_channels, lookup.animated_names)
        self._version, self._has_animated_modes = version, "rotation_mode" in lookup.animated_names

    def _create_reader(self, lookup: RigLookup, channels: LiveChannels, time: float) -> None:
        """Create the buffer, read it, and give it to a solver that fits its layout."""
        check_rig(lookup.rig)
        for chain in self._job.chains:
            check_inputs(chain, lookup.animated_names)
        buffer, previous = InputBuffer(lookup, self._descriptor), self._solver
        reader = JobReader(buffer, self._job)
        if (
            not previous
            or previous.reader.layout != reader.layout
            or previous.rig_name != lookup.rig.name
        ):
            is_reusable = previous and previous.solver.signature == reader.signature
            solver = previous.solver if previous and is_reusable else JobSolver(reader.signature)
            self._solver = FrameSolver(reader, solver, lookup.rig.name)
            self.result_sources = dict.fromkeys(self._descriptor.uids, self._solver)
        assert self._solver
        values, (start, stop, shape) = buffer.read(time), reader.tree.rotation_field
        self._fk_values = values[start:stop].reshape(shape)
        self._fk_values[:] = self._fk_rotations = channels.fk[: shape[0]]
        self._location_values = None
        if field := reader.tree.location_field:
            self._location_values = values[field.start : field.stop].data
            self._location_values[:] = self._fk_location = channels.fk[-1, :3].data
        fk_offsets = range(start, stop) if channels.is_animated else ()
        self._solver.set_buffer(values, [*buffer.list_animated_offsets(), *fk_offsets])
        self._buffer = buffer
