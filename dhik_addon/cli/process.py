"""What the commands have in common: exit codes, Ctrl-C, console output and saving."""

import ctypes
import os
import signal
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import bpy

from ..blender.errors import ChainError

COMMAND_ERRORS = (ChainError, OSError, RuntimeError)
"""An operator raises RuntimeError for a file that it cannot use."""
_INTERRUPTED_EXIT_CODE = 130
_STDOUT_DESCRIPTOR = 1


class Interruption:
    """Records Ctrl-C. Blender would ignore it, as it does an exception in a driver or a handler."""

    def __init__(self, cleanup: ExitStack) -> None:
        self._is_received = False
        previous = signal.signal(signal.SIGINT, self._record_signal)
        cleanup.callback(signal.signal, signal.SIGINT, previous or signal.SIG_DFL)

    def raise_if_received(self, step: Any = None) -> Any:
        if self._is_received:
            raise KeyboardInterrupt
        return step

    def _record_signal(self, *_: Any) -> None:
        self._is_received = True


def run_command(name: str, run: Callable[[Interruption], None], interrupted_message: str) -> int:
    """Call `run`, report its failure on stderr, and return the exit code."""
    try:
        with ExitStack() as cleanup:
            run(Interruption(cleanup))
    except KeyboardInterrupt:
        print(f"{name}: {interrupted_message}", file=sys.stderr)
        return _INTERRUPTED_EXIT_CODE
    except COMMAND_ERRORS as error:
        print(f"{name}: {str(error).strip()}", file=sys.stderr)
        return 1
    return 0


def save_blend(output_path: Path, interruption: Interruption) -> None:
    """Save a copy of the open file. `output_path` is replaced only by a complete one."""
    # The file is saved beside the output, since relative paths start from its directory.
    with tempfile.NamedTemporaryFile(dir=output_path.parent, suffix=".blend") as placeholder:
        saved_path = Path(placeholder.name)
    try:
        bpy.ops.wm.save_as_mainfile(filepath=str(saved_path), copy=True)
        interruption.raise_if_received()
        saved_path.replace(output_path)
    finally:
        saved_path.unlink(missing_ok=True)


@contextmanager
def discard_stdout() -> Iterator[None]:
    """Discard what Blender and its importers print inside the block."""
    _flush_stdout()
    saved_descriptor = os.dup(_STDOUT_DESCRIPTOR)
    try:
        with Path(os.devnull).open("wb") as null_file:
            os.dup2(null_file.fileno(), _STDOUT_DESCRIPTOR)
        yield
    finally:
        _flush_stdout()
        os.dup2(saved_descriptor, _STDOUT_DESCRIPTOR)
        os.close(saved_descriptor)


def _flush_stdout() -> None:
    sys.stdout.flush()
    if os.name == "posix":  # Blender's C code has a buffer of its own.
        ctypes.CDLL(None).fflush(None)
