"""Drawing the active rig's foot contacts as bars in the Timeline and the Dope Sheet."""

from contextlib import ExitStack
from typing import Any

import bpy
import gpu
import numpy as np
from bpy.types import SpaceDopeSheetEditor
from gpu_extras.batch import batch_for_shader

from ..blender.frames import get_time_scale
from ..tools.capture.clip_sampling import get_clip_mapping
from ..tools.capture.contact_list import read_rows
from ..tools.capture.foot_locking import are_contacts_current
from ..tools.selection import find_active_rig

_BOTTOM, _BAR_HEIGHT, _FOOT_SPACING = 18, 4, 10
"""In pixels at a scale of 1. The scroll bar is below them."""
_FOOT_COLORS = (0.2, 0.55, 1.0), (1.0, 0.3, 0.25), (0.3, 0.85, 0.4), (1.0, 0.75, 0.2)
_ACTIVE_COLOR = 1.0, 1.0, 1.0
_HEEL_OPACITY = 0.55


def _draw_contacts() -> None:
    context: Any = bpy.context
    rig: Any = find_active_rig(context)
    if not (
        rig and rig.dhik_contacts and context.scene.dhik_show_overlay and are_contacts_current(rig)
    ):
        return
    rows, scale, view = read_rows(rig), context.preferences.system.ui_scale, context.region.view2d
    lanes = {name: index for index, name in enumerate(dict.fromkeys(row[0] for row in rows))}
    first, last = (view.region_to_view(x, 0)[0] for x in (0, context.region.width))
    mapping, time_scale = get_clip_mapping(rig), get_time_scale(context.scene)
    positions, colors = [], []
    for index, (bone, part, start, end) in enumerate(rows):
        frames = mapping.to_scene(np.array([start - 0.5, end + 0.5])) / time_scale
        left, right = (frames - first) / (last - first) * context.region.width
        bottom = scale * (_BOTTOM + _FOOT_SPACING * lanes[bone] + _BAR_HEIGHT * (part == "TOE"))
        top = bottom + scale * _BAR_HEIGHT
        positions += (left, bottom), (right, bottom), (right, top)
        positions += (left, bottom), (right, top), (left, top)
        is_active = index == rig.dhik_contact_index
        color = _ACTIVE_COLOR if is_active else _FOOT_COLORS[lanes[bone] % len(_FOOT_COLORS)]
        colors += [(*color, _HEEL_OPACITY if part == "HEEL" else 1.0)] * 6
    shader = gpu.shader.from_builtin("FLAT_COLOR")
    gpu.state.blend_set("ALPHA")
    batch_for_shader(shader, "TRIS", {"pos": positions, "color": colors}).draw(shader)
    gpu.state.blend_set("NONE")


def register(cleanup: ExitStack) -> None:
    handler = SpaceDopeSheetEditor.draw_handler_add(_draw_contacts, (), "WINDOW", "POST_PIXEL")
    cleanup.callback(SpaceDopeSheetEditor.draw_handler_remove, handler, "WINDOW")
