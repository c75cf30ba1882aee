"""The commands that `blender --command` runs."""

from contextlib import ExitStack

import bpy

from . import bake, batch


def register(cleanup: ExitStack) -> None:
    for name, main in (("dhik_bake", bake.main), ("dhik_batch", batch.main)):
        command = bpy.utils.register_cli_command(name, main)
        cleanup.callback(bpy.utils.unregister_cli_command, command)
