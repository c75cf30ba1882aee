"""Drawing the active chain's guides, and the colors of dhik's empties, in the 3D viewport."""

from contextlib import ExitStack
from typing import Any

import bpy
import gpu
import numpy as np
from bpy.props import BoolProperty
from bpy.types import Context, Panel, Scene, SpaceView3D
from gpu_extras.batch import batch_for_shader

from ..blender.arrays import Array
from .base import find_shown_chain
from .guides import Guide, compute_guides
from .outlines import compute_outlines

_STYLES: dict[Guide, tuple[str, float, float]] = {
    "curve": ("gizmo_secondary", 1.0, 2.5),
    "reach": ("gizmo_view_align", 0.4, 1.5),
    "pole": ("gizmo_primary", 0.9, 1.5),
    "gap": ("axis_x", 1.0, 3.0),
}
"""Each guide's color in the theme, its opacity, and its width in pixels."""
_OUTLINE_WIDTH = 2.0

_OVERLAYS_POPOVER: Any = bpy.types.VIEW3D_PT_overlay_object


def _draw_guides() -> None:
    context: Any = bpy.context
    if not (context.scene.dhik_show_overlay and context.space_data.overlay.show_overlays):
        return
    gpu.state.blend_set("ALPHA")
    if context.space_data.overlay.show_extras and context.space_data.show_object_viewport_empty:
        for color, segments in compute_outlines(context).items():
            _draw_segments(segments, (*color, 1.0), _OUTLINE_WIDTH)
    if (chain := find_shown_chain(context)) and chain.rig.visible_get():
        theme = context.preferences.themes[0].user_interface
        for guide, segments in compute_guides(chain, context.view_layer.depsgraph).items():
            color_name, opacity, width = _STYLES[guide]
            _draw_segments(segments, (*getattr(theme, color_name), opacity), width)
    gpu.state.blend_set("NONE")


def _draw_segments(segments: Array, color: tuple[float, ...], width: float) -> None:
    shader = gpu.shader.from_builtin("POLYLINE_UNIFORM_COLOR")
    shader.uniform_float("viewportSize", gpu.state.viewport_get()[2:])
    shader.uniform_float("lineWidth", width * bpy.context.preferences.system.ui_scale)
    shader.uniform_float("color", color)
    positions: Any = np.ascontiguousarray(segments.reshape(-1, 3), np.float32)
    batch_for_shader(shader, "LINES", {"pos": positions}).draw(shader)


def _draw_switch(panel: Panel, context: Context) -> None:
    panel.layout.prop(context.scene, "dhik_show_overlay")


def _tag_redraw(_scene: Scene, context: Context) -> None:
    for window in context.window_manager.windows:
        for area in window.screen.areas:
            area.tag_redraw()


def register(cleanup: ExitStack) -> None:
    Scene.dhik_show_overlay = BoolProperty(  # pyright: ignore[reportAttributeAccessIssue]
        name="dhik Guides",
        description="Color dhik's empties. Show the active chain's ideal curve, the line to its "
        "pole and, when it falls short, its reach and the gap to its target",
        default=True,
        options=set(),
        update=_tag_redraw,
    )
    cleanup.callback(delattr, Scene, "dhik_show_overlay")
    _OVERLAYS_POPOVER.append(_draw_switch)
    cleanup.callback(_OVERLAYS_POPOVER.remove, _draw_switch)
    handler = SpaceView3D.draw_handler_add(_draw_guides, (), "WINDOW", "POST_VIEW")
    cleanup.callback(SpaceView3D.draw_handler_remove, handler, "WINDOW")
