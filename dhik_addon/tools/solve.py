"""The Solve and Reset Pose buttons, and a chain's solved pose for other tools."""

from contextlib import suppress

import numpy as np
from bpy.types import Depsgraph

from ..blender.errors import ChainError
from ..blender.outputs import get_output
from ..data.bone_names import mark_bones
from ..data.chains import get_chain_bones
from ..data.properties import Chain, Rig
from ..data.stored_pose import StoredRotation, load_pose, restore_fk_pose, store_pose
from ..solving.current_frame import read_current_job
from ..solving.input_errors import InputError
from ..solving.job_solver import JobSolver
from ..solving.jobs import Job, group_chains
from ..solving.results import ChainResult, ChainStatus, SolvedChain, make_error_status, solve_frame
from ..solving.runtime import runtime
from ..solving.status import get_status
from ..solving.synchronization import synchronize_rig


def solve_rig(rig: Rig, depsgraph: Depsgraph) -> None:
    """Solve the enabled chains that are not live, and write their rotations to the channels."""
    results = runtime.get_record(rig).button_results
    levels, cycle_errors = runtime.order_chains(rig, runtime.get_plan(rig).chains.values())
    for job, error in cycle_errors.items():
        results |= dict.fromkeys(job.uids, make_error_status(error))
    for level in levels:
        for job in (job for job in level if not all(chain.is_live for chain in job.chains)):
            try:
                results |= _solve_job(job, depsgraph)
            except ChainError as error:
                results |= dict.fromkeys(job.uids, make_error_status(error))
        depsgraph.update()


def reset_pose(rig: Rig) -> None:
    """Restore the FK pose, and turn Live off on the enabled chains so that it stays."""
    for chain in rig.dhik_chains:
        chain.use_live = chain.use_live and not chain.enabled
    restore_fk_pose(rig, load_pose(rig))


def discard_button_result(chain: Chain) -> None:
    """Undo the Solve button for `chain`."""
    runtime.get_record(chain.rig).button_results.pop(chain.uid, None)
    with suppress(ChainError):
        restore_fk_pose(chain.rig, [bone.name for bone in get_chain_bones(chain)])


def solve_at_full_influence(chain: Chain, depsgraph: Depsgraph) -> SolvedChain:
    """Solve `chain` without writing its pose. Raise ChainError if it is broken or inactive."""
    rig = chain.rig
    synchronize_rig(rig)
    depsgraph.update()
    jobs = group_chains(rig, runtime.get_plan(rig).chains.values())
    job = next((job for job in jobs if chain.uid in job.uids), None)
    if job is None:
        raise ChainError(f'"{chain.name}": {get_status(chain, depsgraph).translated_text}')
    reader, samples = read_current_job(job, depsgraph)
    inputs, goal_index = reader.get_inputs(samples), job.uids.index(chain.uid)
    inputs.goals[goal_index].influence[:] = 1.0
    if isinstance(solution := JobSolver(reader.signature).solve(inputs, rig.name), InputError):
        raise ChainError(solution.message)
    return SolvedChain(solution, goal_index)


def _solve_job(job: Job, depsgraph: Depsgraph) -> dict[int, ChainResult]:
    rig = job.rig
    reader, samples = read_current_job(job, depsgraph)
    channels, results = solve_frame(reader, JobSolver(reader.signature), samples, rig.name)
    names = job.list_button_keys()
    if channels is None:
        if not any(
            isinstance(result, ChainStatus) and result.level == "ERROR"
            for result in results.values()
        ):
            restore_fk_pose(rig, names)
        return results
    pose, fk_rows = load_pose(rig), list(samples[reader.tree.rotation_field][0])
    if field := reader.tree.location_field:
        fk_rows.append(np.append(samples[field][0], 0.0))
    for key, fk, values in zip(job.output_keys, fk_rows, channels[0], strict=True):
        if key in names:
            (output := get_output(rig, key)).set_values(values)
            pose[key] = StoredRotation(output.mode, fk, output.get_values())
    store_pose(rig, pose)
    mark_bones(rig, names)
    return results
