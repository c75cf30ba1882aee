"""The function that Blender's dependency graph calls to solve a live job.

It may run on any thread. It uses no context and no operator, and writes only to the evaluated rig.
"""

import traceback
from typing import Any

from bpy.app.translations import pgettext_rpt as rpt_

from ..blender.errors import ChainError
from ..data.properties import TRIGGER_VALUE
from .live_job import LiveJob
from .results import make_error_status
from .rig_lookup import JobDescriptor
from .runtime import runtime


def solve_on_evaluation(root: Any, time: float) -> None:
    """Solve the job that starts at the pose bone `root`, at the animation time `time`."""
    rig = root.id_data
    # The viewport also writes the driver's value to the original. Before the drivers run, and
    # while animation is being evaluated, Blender 5 may write the getter's value back.
    copy = runtime.copies.get(id(rig))
    if time == TRIGGER_VALUE or not (copy or rig.is_evaluated):
        return
    if not runtime.thread_state.is_retained.get():
        runtime.thread_state.retain_state()
    copy = copy or runtime.get_copy(rig)
    try:
        version, lookup = copy.get_lookup(runtime.animation_version)
        job = copy.jobs.get(root.name) or copy.jobs.setdefault(root.name, LiveJob())
        job.evaluate(root, version, lookup, time)
        copy.result_sources |= job.result_sources
    except Exception as error:  # Blender would print it on every evaluation.
        is_expected = isinstance(error, ChainError)
        status = make_error_status(
            error if is_expected else rpt_("Internal error: {!r}").format(error)
        )
        uids = JobDescriptor.decode(root).uids
        if not is_expected and any(copy.result_sources.get(uid) != status for uid in uids):
            traceback.print_exc()
        copy.result_sources |= dict.fromkeys(uids, status)
