"""The sidebar's panels, the menus and the viewport overlay."""

from contextlib import ExitStack

from ..operators.base import register_classes
from . import (
    animation,
    capture,
    chains,
    character,
    controls,
    manual,
    menus,
    overlay,
    picking,
    retarget,
    timeline,
)


def register(cleanup: ExitStack) -> None:
    for module in (
        character,
        chains,
        controls,
        animation,
        capture,
        retarget,
        manual,
        menus,
        picking,
    ):
        register_classes(cleanup, module.CLASSES)
    for module in (menus, overlay, picking, timeline):
        module.register(cleanup)
