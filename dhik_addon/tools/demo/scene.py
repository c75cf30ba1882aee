"""Adding the demo's rigs to a scene."""

import bpy
from bpy.types import Context
from mathutils import Vector

from .builder import DemoBuilder
from .character import build_character
from .rigs import build_leg, build_rope, build_snake, build_spring

_OFFSETS = {
    build_rope: (-1.15, 0.4, 0.0),
    build_spring: (2.2, 0.4, 0.0),
    build_snake: (1.6, -1.2, 0.0),
    build_character: (-3.8, 0.2, 0.0),
    build_leg: (-2.5, 0.4, 0.0),
}


def add_demo(context: Context) -> None:
    """Add the demo around the 3D cursor. It ends in Object Mode, with the leg selected."""
    if context.mode != "OBJECT":
        bpy.ops.object.mode_set(mode="OBJECT")
    for owner in context.view_layer.objects:
        owner.select_set(False)
    builder = DemoBuilder(context)
    for build_rig, offset in _OFFSETS.items():
        build_rig(builder).location = context.scene.cursor.location + Vector(offset)
    context.view_layer.objects.active.select_set(True)
