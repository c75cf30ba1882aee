"""Solving one level of a rig's jobs on every frame."""

from dataclasses import dataclass, replace

import numpy as np
from bpy.app.translations import pgettext_iface as iface_
from bpy.app.translations import pgettext_rpt as rpt_
from bpy.types import Depsgraph
from numpy.typing import NDArray

from ..blender.arrays import Array, Floats, Mask
from ..blender.drivers import Dependency
from ..blender.errors import ChainError
from ..blender.frames import TimeMapping
from ..solving.frame_sources import get_animation_dependency
from ..solving.input_buffer import InputBuffer, Samples
from ..solving.input_errors import InputError
from ..solving.job_reader import JobBones, JobReader
from ..solving.job_solver import JobSolver
from ..solving.jobs import Job
from ..solving.progress import Progress, ProgressGenerator
from ..solving.results import INTENDED_STATUSES
from ..solving.sampling import create_sampler
from .checksums import SetupReader
from .muting import mute_unused_curves

_MAX_BATCH_BONE_FRAMES = 32_768
"""The bones times the frames of one batch. It bounds the memory of a long bake."""
_MIN_BATCH_FRAME_COUNT = 150
"""With fewer frames in a batch, the set-up of a batch dominates on a long chain."""


@dataclass
class Track:
    """One job on all frames.

    Attributes:
        channels: `(F, n, 4)`, its outputs, with no sign flips or angle wraps.
        is_missed: `(F, chain_count)`, where the tip of each of its chains is off target.
        digests: `(F,)`, hashes of its set-up.
    """

    job: Job
    channels: Floats
    is_missed: Mask
    digests: NDArray[np.uint64]

    def get_output_channels(self) -> dict[str, Floats]:
        return dict(zip(self.job.output_keys, self.channels.swapaxes(0, 1), strict=True))

    def select_frames(self, frames: slice) -> "Track":
        return replace(self, channels=self.channels[frames], is_missed=self.is_missed[frames])


def list_bake_dependencies(jobs: list[Job]) -> list[Dependency]:
    dependencies = [dependency for job in jobs for dependency in job.list_dependencies()]
    return list(dict.fromkeys([get_animation_dependency(jobs[0].rig), *dependencies]))


def solve_frames(
    jobs: list[Job],
    times: Array,
    mapping: TimeMapping,
    weights: dict[int, Array] | None,
    depsgraph: Depsgraph,
) -> ProgressGenerator[list[Track]]:
    """Solve `jobs`, of one rig, at the action times `times` `(F,)`.

    Args:
        weights: By uid, the multiplier `(F,)` of the influence. It replaces the clip weight. With
            None, only the digests are computed.
    """
    rig, dependencies, task = jobs[0].rig, list_bake_dependencies(jobs), iface_("Baking")
    tracks = [
        Track(
            job,
            np.empty((len(times), len(job.output_keys), 4), np.float32),
            np.zeros((len(times), len(job.uids)), bool),
            np.empty(len(times), np.uint64),
        )
        for job in jobs
    ]
    max_bone_count = max(len(job.bone_names) for job in jobs)
    batch_size = max(_MAX_BATCH_BONE_FRAMES // max_bone_count, _MIN_BATCH_FRAME_COUNT)

    def create_readers(buffer: InputBuffer) -> list[tuple[JobReader, SetupReader]]:
        readers = [
            JobReader(buffer, JobBones(buffer.lookup.rig, job.uids, job.hips_name)) for job in jobs
        ]
        return [
            (reader, SetupReader(buffer, job, reader, sampler.get_depsgraph()))
            for job, reader in zip(jobs, readers, strict=True)
        ]

    # The digests do not depend on the transforms of the jobs' own bones.
    bone_names = [name for job in jobs for name in job.bone_names] if weights else []
    with (
        mute_unused_curves(rig, bone_names, dependencies),
        create_sampler(depsgraph, dependencies) as sampler,
    ):
        for start in range(0, len(times), batch_size):
            batch = slice(start, start + batch_size)
            readers, samples = yield from sampler.sample(
                rig,
                create_readers,
                mapping.to_scene(times[batch]),
                lambda index, start=start: Progress(task, (start + index) / len(times)),
            )
            for track, (reader, setup_reader) in zip(tracks, readers, strict=True):
                track.digests[batch] = setup_reader.compute_digests(samples)
                if weights:
                    _solve_batch(track, reader, samples, times, weights, batch)
    return tracks


def _solve_batch(
    track: Track,
    reader: JobReader,
    samples: Samples,
    times: Array,
    weights: dict[int, Array],
    batch: slice,
) -> None:
    solver = JobSolver(reader.signature)
    job_weights = np.stack([weights[uid][batch] for uid in track.job.uids])
    # A frame with the inputs of the one before it is not solved, as most are outside the clip.
    is_changed = samples.find_changes()
    is_changed[1:] |= np.diff(job_weights).any(0)
    solved_indices = np.flatnonzero(is_changed)
    # The previous frame goes first, so that unwrapping continues from its representation.
    channels = np.empty((len(solved_indices) + 1, *track.channels.shape[1:]))
    is_missed = np.empty((len(solved_indices), len(track.job.uids)), bool)
    for indices, part in reader.split_batches(samples.select_frames(solved_indices)):
        inputs, frame_indices = reader.get_inputs(part), solved_indices[indices]
        goals = (
            goal._replace(clip_weight=goal_weights[frame_indices, None])
            for goal, goal_weights in zip(inputs.goals, job_weights, strict=True)
        )
        inputs = inputs._replace(goals=tuple(goals))
        if isinstance(solution := solver.solve(inputs, track.job.rig.name), InputError):
            time = times[batch][frame_indices[solution.batch_index]]
            raise ChainError(rpt_("On frame {:g}: {}").format(time, solution.message))
        channels[1 + indices] = solution.channels
        for goal_index, outcome in enumerate(solution.outcomes):
            is_missed[indices, goal_index] = np.isin(outcome.status, INTENDED_STATUSES, invert=True)
    channels[0] = track.channels[batch.start - 1] if batch.start else channels[1]
    rows = is_changed.cumsum()
    rotations = channels[:, : len(track.job.bone_names)]
    rotations[:] = solver.modes.unwrap(rotations)
    track.channels[batch] = channels[rows]
    track.is_missed[batch] = is_missed[rows - 1]
