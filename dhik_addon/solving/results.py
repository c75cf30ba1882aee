"""The result of solving a job on one frame, for each of its chains."""

from typing import Literal, NamedTuple

from bpy.app.translations import pgettext_n as n_
from bpy.app.translations import pgettext_rpt as rpt_

from ...dhik_core import Status
from ..blender.arrays import Floats
from .input_buffer import Samples
from .input_errors import InputError
from .job_reader import JobReader
from .job_solver import JobSolver, Solution

INTENDED_STATUSES = (Status.SUCCESS, Status.SOFTENED, Status.PULLED)
"""The tip is on its target, or off it only because a setting says so."""


class ChainStatus(NamedTuple):
    """Scripts compare the texts "On target" and "Baked", so only the panel translates those."""

    level: Literal["OK", "WARNING", "ERROR", "INACTIVE"]
    sentences: tuple[str, ...]

    @property
    def text(self) -> str:
        return ". ".join(self.sentences)

    @property
    def translated_text(self) -> str:
        return ". ".join(map(rpt_, self.sentences))


class SolvedChain(NamedTuple):
    """One goal of a solved frame. Its status is computed on request, since few are read."""

    solution: Solution
    goal_index: int


ChainResult = ChainStatus | SolvedChain


def make_error_status(error: Exception | str) -> ChainStatus:
    return ChainStatus("ERROR", (str(error),))


def make_inactive_status(text: str) -> ChainStatus:
    return ChainStatus("INACTIVE", (text,))


def make_zero_weight_status(is_baked: bool) -> ChainStatus:
    return make_inactive_status(n_("Baked") if is_baked else rpt_("Not for this clip"))


def solve_frame(
    reader: JobReader, solver: JobSolver, samples: Samples, rig_name: str
) -> tuple[Floats | None, dict[int, ChainResult]]:
    """Solve one frame.

    Returns:
        The rotation channels `(1, n, 4)`, or None for the FK pose, and each chain's result by uid.
    """
    inputs, results = reader.get_inputs(samples), dict[int, ChainResult]()
    uids = [goal.uid for goal in reader.signature.goals]
    for uid, goal_reader, goal in zip(uids, reader.goals, inputs.goals, strict=True):
        if not goal.clip_weight.any():
            results[uid] = make_zero_weight_status(goal_reader.is_baked)
        elif not goal.influence.any():
            results[uid] = make_inactive_status(rpt_("Influence is 0"))
    if len(results) == len(uids):
        return None, results
    if isinstance(solution := solver.solve(inputs, rig_name), InputError):
        return None, dict.fromkeys(uids, make_error_status(solution.message))
    solved = {uid: SolvedChain(solution, index) for index, uid in enumerate(uids)}
    return solution.channels, solved | results
