"""The operators. Each reads the context, calls a tool and reports the result."""

from contextlib import ExitStack

from . import animation, bake, capture, chains, character, export, pose, retarget, setup
from .base import register_classes


def register(cleanup: ExitStack) -> None:
    for module in (chains, character, pose, animation, bake, capture, retarget, export, setup):
        register_classes(cleanup, module.CLASSES)
