"""Reading bones and jobs on the current frame, with their FK pose, outside of evaluation."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from bpy.types import Depsgraph

from ..blender.arrays import Floats
from ..blender.outputs import get_location_key, get_output
from ..data.properties import Rig
from ..data.stored_pose import load_pose, recover_fk_values
from .input_buffer import InputBuffer, Samples
from .job_reader import JobBones, JobReader
from .jobs import Job
from .runtime import runtime
from .tree_reader import TreeReader


def read_current_job(job: Job, depsgraph: Depsgraph) -> tuple[JobReader, Samples]:
    buffer = InputBuffer(runtime.create_lookup(job.rig.evaluated_get(depsgraph)))
    reader = JobReader(buffer, JobBones(buffer.lookup.rig, job.uids, job.hips_name))
    return reader, _read_with_fk_pose(job.rig, buffer, reader.tree, depsgraph)


def read_current_tree(
    rig: Rig, bone_names: Sequence[str], depsgraph: Depsgraph
) -> tuple[TreeReader, Samples]:
    buffer = InputBuffer(runtime.create_lookup(rig.evaluated_get(depsgraph)))
    reader = TreeReader(buffer, [buffer.lookup.rig.pose.bones[name] for name in bone_names])
    return reader, _read_with_fk_pose(rig, buffer, reader, depsgraph)


def _read_with_fk_pose(
    rig: Rig, buffer: InputBuffer, tree: TreeReader, depsgraph: Depsgraph
) -> Samples:
    """Read `buffer`, and replace the outputs of live jobs and of the Solve button by FK values."""
    scene: Any = depsgraph.scene_eval
    values, field = buffer.read(scene.frame_current_final), tree.rotation_field
    rotations: Floats = values[field.start : field.stop].reshape(field.shape)
    copy, stored_pose = runtime.find_copy(rig, depsgraph), load_pose(rig)
    live_pose = copy.get_fk_pose() if copy else {}
    rows = dict(zip(tree.signature.bone_names, rotations, strict=True))
    if field := tree.location_field:
        rows[get_location_key(tree.hips_name)] = values[field.start : field.stop]
    for key, row in rows.items():
        fk_values = live_pose.get(key, np.append(row, np.float32(0))[:4])
        if key in stored_pose:
            fk_values = recover_fk_values(get_output(rig, key), stored_pose[key], fk_values)
        row[:] = fk_values[: len(row)]
    return Samples(values)
