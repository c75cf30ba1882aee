"""Operators whose work is long enough to need progress and cancelling."""

import math
import time
from typing import Any

from bpy.app.translations import pgettext_iface as iface_
from bpy.app.translations import pgettext_rpt as rpt_
from bpy.types import Context, Depsgraph, Event

from ..blender.errors import ChainError
from ..data.properties import Rig
from ..solving.progress import ProgressGenerator
from ..tools.attachment_updates import update_outdated_holds
from .base import OperatorResult, RigOperator, prepare_active_rig

_TIME_SLICE_SECONDS = 0.05
"""How long the work runs before the window can redraw and handle Esc."""


class ModalOperator(RigOperator):
    """Steps a generator: modally if it was invoked, and to completion if it was executed."""

    bl_options = {"UNDO"}  # noqa: RUF012

    is_modal = False

    def start_steps(self, rig: Rig, depsgraph: Depsgraph) -> ProgressGenerator[Any]:
        raise NotImplementedError

    def report_result(self, rig: Rig, result: Any) -> None:
        """Report what the generator of `start_steps` has returned."""
        raise NotImplementedError

    def invoke(self, context: Context, event: Event) -> OperatorResult:
        self.is_modal = True
        return self.execute(context)

    def execute(self, context: Context) -> OperatorResult:
        self._rig, depsgraph = prepare_active_rig(context)
        update_outdated_holds(depsgraph)
        self._steps = self.start_steps(self._rig, depsgraph)
        self._timer: Any = None
        result = self._run_steps(context, _TIME_SLICE_SECONDS if self.is_modal else math.inf)
        if result == {"RUNNING_MODAL"}:
            self._timer = context.window_manager.event_timer_add(0.001, window=context.window)
            context.window_manager.modal_handler_add(self)
        return result

    def modal(self, context: Context, event: Event) -> OperatorResult:
        if event.type == "ESC":
            self.cancel(context)
            self.report({"INFO"}, rpt_("It was cancelled, and nothing has changed"))
            return {"CANCELLED"}
        if event.type == "TIMER":
            return self._run_steps(context, _TIME_SLICE_SECONDS)
        return {"RUNNING_MODAL"}

    def cancel(self, context: Context) -> None:
        """End the work. Blender also calls this when the dialog or the file is closed."""
        if steps := self.__dict__.pop("_steps", None):
            steps.close()
            if self._timer:
                context.window_manager.event_timer_remove(self._timer)
                context.workspace.status_text_set(None)
            context.evaluated_depsgraph_get()

    def _run_steps(self, context: Context, timeout_seconds: float) -> OperatorResult:
        deadline, result = time.monotonic() + timeout_seconds, {"CANCELLED"}
        try:
            progress = next(self._steps)
            while time.monotonic() < deadline:
                progress = next(self._steps)
            if self._timer:
                text = iface_("{}: {:.0%}      Esc to cancel").format(*progress)
                context.workspace.status_text_set(text)
            result = {"RUNNING_MODAL"}
        except StopIteration as stop:
            self.report_result(self._rig, stop.value)
            result = {"FINISHED"}
        except ChainError as error:
            self.report({"ERROR"}, str(error))
        finally:
            if result != {"RUNNING_MODAL"}:
                self.cancel(context)
        return result
