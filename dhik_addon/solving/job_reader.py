"""Reading a job: the chains of one rig that are solved together."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from bpy.app.translations import pgettext_rpt as rpt_
from bpy.types import PoseBone
from numpy.typing import NDArray

from ..blender.armature import get_rest_bone
from ..blender.arrays import broadcast_batch
from ..blender.errors import ChainError
from ..blender.outputs import Output
from ..data.chains import get_chain_bones, get_toe_bone
from ..data.properties import Rig
from .body import get_body_bones
from .goal_reader import GoalReader
from .input_buffer import Field, InputBuffer, Samples
from .inputs import BodySignature, JobInputs, JobSignature
from .limit_reader import LimitReader
from .tree_reader import TreeReader, get_path_sort_key, merge_paths


class JobBones:
    """The validated chains with `uids`, their `paths`, and all their `bones`, parents first.

    Attributes:
        body_paths: Each of `paths`, preceded by the bones from `hips_name` on if there are such.
        hips_chain: The chain whose settings describe the hips, if there are any.
        moves_hips: Whether the location of the hips is an output.
    """

    def __init__(self, rig: Rig, uids: Sequence[int], hips_name: str) -> None:
        chains_by_uid = {chain.uid: chain for chain in rig.dhik_chains}
        if not uids or not all(uid in chains_by_uid for uid in uids):
            raise ChainError(rpt_("The list of chains has changed. Update the scene"))
        self.chains = [chains_by_uid[uid] for uid in uids]
        self.paths = self.body_paths = [get_chain_bones(chain) for chain in self.chains]
        self.hips_chain, self.moves_hips = None, False
        if hips_name:
            self._add_body(hips_name)
        self.bones: list[PoseBone] = self.body_paths[0]
        if len(uids) > 1:
            sort_keys = [get_path_sort_key(path) for path in self.body_paths]
            self.bones = merge_paths(self.body_paths, sort_keys)
        if toes := list(filter(None, map(get_toe_bone, self.chains, self.paths))):
            self.bones = list(dict.fromkeys([*self.bones, *toes]))

    def list_outputs(self) -> list[Output]:
        outputs = list(map(Output, self.bones))
        if self.moves_hips and (chain := self.hips_chain):
            outputs.append(Output(chain.rig.pose.bones[chain.hips_bone], is_location=True))
        return outputs

    def _add_body(self, hips_name: str) -> None:
        chain = next((chain for chain in self.chains if chain.hips_bone == hips_name), None)
        if not (chain and (hips := chain.rig.pose.bones.get(hips_name))):
            raise ChainError(rpt_("A bone has been renamed. Update the scene"))
        self.hips_chain = chain
        self.moves_hips = chain.use_hips_location and not get_rest_bone(hips).use_connect
        self.body_paths = [
            path if hips in path else get_body_bones(path[0], hips_name) + path
            for path in self.paths
        ]


class JobReader:
    """Adds a job's fields to `buffer`, and turns samples of them into `JobInputs`.

    Attributes:
        limit_field: All that restricts the bones.
        bound_fields: The values that a `SceneSolver` reads only once.
        layout: Two readers with an equal layout give equal inputs for equal samples.
    """

    def __init__(self, buffer: InputBuffer, job: JobBones) -> None:
        chain, body = job.hips_chain, None
        if chain:
            body = BodySignature(chain.hips_bone, chain.body_up[:], job.moves_hips)
        self.tree = TreeReader(buffer, job.bones, body.hips if body and body.translates else "")
        moved_names = self.tree.signature.bone_names if body else ()
        self.goals = [
            GoalReader(buffer, chain, path, moved_names)
            for chain, path in zip(job.chains, job.paths, strict=True)
        ]
        start = buffer.value_count
        self._limits = LimitReader(buffer, job.bones, job.chains, job.body_paths)
        self.limit_field = Field(start, buffer.value_count, ())
        self.signature = JobSignature(
            self.tree.signature, tuple(goal.signature for goal in self.goals), body
        )
        goal_layouts = [(goal.input_names, goal.anchors, goal.is_baked) for goal in self.goals]
        self.value_count = buffer.value_count
        self.layout = self.signature, goal_layouts, self._limits.constraints, self.value_count
        self.bound_fields = [self.limit_field, *(goal.bound_field for goal in self.goals)]

    def get_inputs(self, samples: Samples) -> JobInputs:
        """Return the inputs of one frame, or of a batch from `split_batches`."""
        limits, errors = self._limits.get_inputs(samples)
        goals = [
            goal.get_inputs(samples, error) for goal, error in zip(self.goals, errors, strict=True)
        ]
        return JobInputs(samples.frame_count, self.tree.get_inputs(samples), tuple(goals), limits)

    def split_batches(self, samples: Samples) -> list[tuple[NDArray, Samples]]:
        """Return the frame indices and samples of each batch with constant enums and switches."""
        switches: list[Any] = [goal.get_switches(samples) for goal in self.goals]
        switches += self._limits.get_switches(samples)
        varying = [
            switch.reshape(len(switch), -1) for switch in switches if (switch != switch[0]).any()
        ]
        if not varying:
            return [(np.arange(samples.frame_count), samples)]
        table = np.hstack([broadcast_batch(values, samples.frame_count) for values in varying])
        batches = [np.flatnonzero((table == row).all(1)) for row in np.unique(table, axis=0)]
        return [(indices, samples.select_frames(indices)) for indices in sorted(batches, key=min)]
