"""Keeping the Python thread states of Blender's evaluation threads.

Blender enters Python through `PyGILState_Ensure`. On a thread that Python did not start, each call
creates a thread state and maps memory for its stack, and `PyGILState_Release` frees both, for the
cost of a solve. One more reference, which is never released, keeps the state for the next call.
"""

from contextlib import suppress
from contextvars import ContextVar


class ThreadState:
    """`is_retained.get()` tells whether `retain_state` has run on the current thread."""

    def __init__(self) -> None:
        self.is_retained = ContextVar("is_retained", default=False)

    def retain_state(self) -> None:
        """Keep the current thread's state until Python exits, if this Python exports its C API."""
        self.is_retained.set(True)
        with suppress(ImportError, AttributeError):
            import ctypes

            ctypes.pythonapi.PyGILState_Ensure()
