"""What the sidebar's panels have in common."""

from collections.abc import Iterator
from typing import Any

import blf
import bpy
from bpy.types import Context, Panel, UILayout

from ..blender.armature import is_editable
from ..data.chains import get_active_chain
from ..data.properties import Chain, Rig
from ..tools.selection import find_active_rig

_MARGINS = 70
"""The part of the sidebar's width that its tabs and margins take, in pixels at a scale of 1."""
_ICON_WIDTH = 20


class SidebarPanel(Panel):
    bl_space_type = "VIEW_3D"
    bl_region_type = "UI"
    bl_category = "dhik"
    layout: Any  # It is never None in a draw method.


class ChainPanel(SidebarPanel):
    """A collapsed sub-panel about the active chain."""

    bl_parent_id = "DHIK_PT_chains"
    bl_options = {"DEFAULT_CLOSED"}  # noqa: RUF012

    @classmethod
    def poll(cls, context: Context) -> bool:
        return bool(find_shown_chain(context))

    def draw(self, context: Context) -> None:
        if chain := find_shown_chain(context):
            self.draw_chain(add_settings_column(self.layout, chain.rig), chain)

    def draw_header_preset(self, context: Context) -> None:
        if (chain := find_shown_chain(context)) and (text := self.get_summary(chain)):
            row = self.layout.row()
            row.active = False
            row.label(text=text, translate=False)

    def draw_chain(self, layout: UILayout, chain: Chain) -> None:
        raise NotImplementedError

    def get_summary(self, chain: Chain) -> str:
        """Return translated text for the header, which shows while the panel is collapsed."""
        return ""


def find_shown_chain(context: Context) -> Chain | None:
    rig = find_active_rig(context)
    return get_active_chain(rig) if rig else None


def add_settings_column(layout: UILayout, rig: Rig) -> UILayout:
    """Return a column with names on the left, values on the right, and keying buttons."""
    column = layout.column()
    column.use_property_split = True
    column.enabled = is_editable(rig)  # Blender would leave a linked rig's pickers open.
    return column


def add_labeled_row(layout: UILayout, label: str, label_fraction: float = 0.4) -> UILayout:
    """Return a row after the translated `label`, with no keying button."""
    split = layout.split(factor=label_fraction)
    split.use_property_split = False
    name = split.row()
    name.alignment = "RIGHT"
    name.label(text=label, translate=False)
    return split.row(align=True)


def draw_paragraph(layout: UILayout, text: str, icon: Any = "NONE") -> UILayout:
    """Draw the translated `text`, wrapped to the sidebar's width."""
    column = layout.column(align=True)
    column.scale_y = 0.85
    indent: Any = "NONE" if icon == "NONE" else "BLANK1"
    for index, line in enumerate(_wrap_text(text, _MARGINS + _ICON_WIDTH * (icon != "NONE"))):
        column.label(text=line, icon=indent if index else icon, translate=False)
    return column


def draw_hint(layout: UILayout, text: str) -> None:
    draw_paragraph(layout, text).active = False


def _wrap_text(text: str, margins: int) -> Iterator[str]:
    """Yield the lines of `text` that fit in the current region, less `margins` pixels."""
    preferences, region = bpy.context.preferences, bpy.context.region
    scale = preferences.system.ui_scale
    left, right = (region.view2d.region_to_view(x, 0)[0] for x in (0, region.width))
    width = right - left - margins * scale
    blf.size(0, preferences.ui_styles[0].widget.points * scale)
    line, *words = text.split(" ")
    for word in words:
        if blf.dimensions(0, f"{line} {word}")[0] > width:
            yield line
            line = word
        else:
            line += f" {word}"
    yield line
