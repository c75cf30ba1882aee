"""What all operators on a rig have in common."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import bpy
from bpy.app.translations import pgettext_rpt as rpt_
from bpy.types import Context, Depsgraph, Operator

from ..blender.drivers import Dependency
from ..blender.errors import ChainError
from ..data.chains import get_active_chain, get_chain_inputs
from ..data.properties import Chain, Rig
from ..solving.frame_sources import get_animation_dependency
from ..solving.runtime import runtime
from ..solving.sampling import keep_evaluated
from ..solving.synchronization import synchronize_if_requested, synchronize_rigs
from ..solving.validation import check_editable, check_rig
from ..tools.selection import find_active_rig

OperatorResult = Any
"""A set such as `{'FINISHED'}`."""


class RigOperator(Operator):
    """Runs on the active rig, which is synchronized and evaluated before and after."""

    bl_options = {"REGISTER", "UNDO"}  # noqa: RUF012

    @classmethod
    def poll(cls, context: Context) -> bool:
        try:
            if not (rig := find_active_rig(context)):
                raise ChainError(rpt_("Select an armature"))
            check_editable(rig)
            check_rig(rig)
            cls.check_available(rig)
        except ChainError as error:
            cls.poll_message_set(str(error))
            return False
        return True

    @classmethod
    def check_available(cls, rig: Rig) -> None:
        """Raise ChainError with the reason why the operator is disabled."""
        if not rig.dhik_chains:
            raise ChainError(rpt_("Add a chain first"))

    def execute(self, context: Context) -> OperatorResult:
        rig, depsgraph = prepare_active_rig(context)
        with runtime.pause_handlers(), _evaluate_hidden_inputs(context, rig, depsgraph):
            try:
                self.run_tool(context, rig, depsgraph)
            except ChainError as error:
                self.report({"ERROR"}, str(error))
                return {"CANCELLED"}
            finally:
                self.synchronize_edits(rig)
                runtime.needs_synchronization = False
                depsgraph.update()
        return {"FINISHED"}

    def run_tool(self, context: Context, rig: Rig, depsgraph: Depsgraph) -> None:
        """Do the work, or raise ChainError before anything has changed."""
        raise NotImplementedError

    def synchronize_edits(self, rig: Rig) -> None:
        """Synchronize after `run_tool`. An operator whose edits are local can do less."""
        synchronize_rigs()


def prepare_active_rig(context: Context) -> tuple[Rig, Depsgraph]:
    """Return the rig of an operator whose poll has passed, with all edits evaluated."""
    rig, depsgraph = find_active_rig(context), context.evaluated_depsgraph_get()
    assert rig
    synchronize_if_requested(rig)
    depsgraph.update()
    return rig, depsgraph


def require_active_chain(rig: Rig) -> Chain:
    """Return the active chain of a rig that has passed `RigOperator.check_available`."""
    chain = get_active_chain(rig)
    assert chain
    return chain


def register_classes(cleanup: ExitStack, classes: Iterable[type]) -> None:
    for registered_class in classes:
        bpy.utils.register_class(registered_class)
        cleanup.callback(bpy.utils.unregister_class, registered_class)


@contextmanager
def _evaluate_hidden_inputs(context: Context, rig: Rig, depsgraph: Depsgraph) -> Iterator[None]:
    """Evaluate a hidden rig, and hidden inputs that no live job depends on, inside the block."""
    dependencies, live_uids = list[Dependency](), set[int]()
    if rig.visible_get():
        jobs = runtime.get_record(rig).live_jobs
        live_uids = {chain.uid for job in jobs for chain in job.chains if not chain.bypassed}
    else:
        dependencies += get_animation_dependency(rig), Dependency(rig, data_path="dimensions[0]")
    for chain in (chain for chain in rig.dhik_chains if chain.uid not in live_uids):
        for owner, bone_name in get_chain_inputs(chain).values():
            if not owner.visible_get():
                dependencies += Dependency(owner, bone_name), Dependency(owner, "", "dimensions[0]")
    with ExitStack() as cleanup:
        if dependencies:
            cleanup.callback(depsgraph.update)
            cleanup.enter_context(keep_evaluated(context.scene, dependencies))
            depsgraph.update()
        yield
