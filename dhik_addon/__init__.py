"""dhik inside Blender: it reads armatures, has `dhik_core` solve them, and writes the result."""

from contextlib import ExitStack

from . import cli, handlers, operators, ui
from .data import attachments, bone_map, capture, character, properties
from .solving.callback import solve_on_evaluation
from .solving.runtime import runtime
from .solving.status import get_status_text
from .tools import attachment_updates, pin_settings
from .tools.chains import follow_tip
from .tools.solve import discard_button_result


def register() -> None:
    callbacks = properties.Callbacks(
        on_edit=handlers.request_synchronization,
        on_toggle=discard_button_result,
        on_use_tail=follow_tip,
        on_trigger=solve_on_evaluation,
        get_status=get_status_text,
    )
    with ExitStack() as cleanup:
        properties.register(cleanup, callbacks)
        for module in (capture, character, attachments, pin_settings, attachment_updates):
            module.register(cleanup)
        for module in (bone_map, operators, ui, handlers, cli):
            module.register(cleanup)
        runtime.cleanup = cleanup.pop_all()


def unregister() -> None:
    runtime.cleanup.close()
