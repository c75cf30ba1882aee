"""A checksum of a job's set-up, which tells whether baking it again can give anything new.

The set-up is the chains' settings, limits, targets and other inputs. The rig's own animation is
not part of it: a bake keeps playing over later keys on other bones as it did.
"""

import zlib
from contextlib import suppress
from typing import Any

import numpy as np
from bpy.types import Depsgraph

from ..blender.arrays import Array, Floats
from ..blender.dependencies import Node, NodeType
from ..blender.errors import ChainError
from ..data.chains import get_chain_bones
from ..solving.frame_sources import add_object_matrix
from ..solving.input_buffer import Field, InputBuffer, Samples
from ..solving.job_reader import JobReader
from ..solving.jobs import Job
from ..solving.plan import list_output_nodes
from .ranges import BakeRange

_POSED_TYPES = (NodeType.TRANSFORM, NodeType.BONE_RESULT)


class SetupReader:
    """Selects the fields of `reader` that hold the set-up, and adds those that it lacks.

    An input that moves with the rig counts by the local transforms that move it relative to that.
    """

    def __init__(
        self, buffer: InputBuffer, job: Job, reader: JobReader, depsgraph: Depsgraph
    ) -> None:
        self._groups: list[list[Field]] = [[reader.limit_field]]
        layout: list[Any] = [reader.signature.tree[2:]]
        layout += filter(None, [reader.signature.body and reader.signature.body[1:]])
        for chain, goal in zip(job.chains, reader.goals, strict=True):
            nodes = [node for node in chain.upstream | chain.bypassed if node.type in _POSED_TYPES]
            self._groups += ([field] for field in goal.setting_fields)
            layout += (goal.signature.use_rotation, goal.signature.use_roll), goal.input_names
            # Indices survive a rename. Saved checksums of chains with no twist bone have no entry.
            layout += filter(None, [goal.signature.extras])
            layout += map(chain.bone_names.index, goal.signature.twist_bones)
            if any(node.owner == job.rig for node in nodes):
                own_nodes = set(nodes) - chain.parent.upstream - _list_chain_nodes(job)
                self._groups.append([_add_basis(buffer, node, depsgraph) for node in own_nodes])
            else:
                self._groups += (
                    [field] for fields in goal.frame_fields.values() for field in fields
                )
        self._layout_checksum = zlib.crc32(repr(layout).encode())

    def compute_digests(self, samples: Samples) -> Any:
        """Return a uint64 for each frame. The order within a group of fields does not matter."""
        digests = np.full(samples.frame_count, self._layout_checksum, np.uint64)
        for fields in self._groups:
            digests *= np.uint64(1_000_003)
            for field in fields:
                digests += samples.compute_digests(field)
        return digests


def combine_digests(digests: Any, times: Array, bake_range: BakeRange) -> int:
    """Return a checksum of the frames that the scene shows.

    It is the same with any constant frames added before or after, so the range does not matter.
    """
    frames = (times - bake_range.origin) / bake_range.step
    is_shown = np.abs(frames - frames.round()) < 1e-4
    digests, frames = digests[is_shown], frames[is_shown].round().astype(np.int64)
    changes = np.flatnonzero(digests[1:] != digests[:-1]) + 1
    return zlib.crc32(frames[changes], zlib.crc32(np.append(digests[:1], digests[changes])))


def _list_chain_nodes(job: Job) -> set[Node]:
    """Return the bones of all chains of the rig, whose rotations a bake changes."""
    nodes = set[Node]()
    for chain in job.rig.dhik_chains:
        with suppress(ChainError):
            nodes |= list_output_nodes(job.rig, (bone.name for bone in get_chain_bones(chain)))
    return nodes


def _add_basis(buffer: InputBuffer, node: Node, depsgraph: Depsgraph) -> Field:
    owner = node.owner.evaluated_get(depsgraph)
    if not (bone_name := node.bone_name):
        return add_object_matrix(buffer, owner, "matrix_basis")

    def read_basis(output: Floats) -> None:
        owner.pose.bones[bone_name].path_resolve("matrix_basis", False).foreach_get(output)

    return buffer.add_source(read_basis, 16)
