"""Simulated mouse and keyboard input. Call each generator with `yield from`."""

import bpy
from bpy_extras.view3d_utils import location_3d_to_region_2d
from harness import get_center, get_region, get_viewport, move_mouse, press_key, redraw_viewport
from mathutils import Euler

ROW_HEIGHT = 20
"""The height of a button, in pixels at a scale of 1."""


def rows_to_pixels(row_count):
    return row_count * ROW_HEIGHT * bpy.context.preferences.system.ui_scale


def view_from_top(center=(0, 0, 0), distance=3):
    """View the XY plane from above, with no perspective."""
    view = get_viewport().spaces.active.region_3d
    view.view_perspective, view.view_rotation = "ORTHO", Euler().to_quaternion()
    view.view_location, view.view_distance = center, distance
    yield from redraw_viewport()


def project_to_window(position):
    """Return the window coordinates of the world point `position`."""
    region_box = get_region()
    x, y = location_3d_to_region_2d(region_box, get_viewport().spaces.active.region_3d, position)
    return region_box.x + x, region_box.y + y


def click_at(x, y, **modifiers):
    yield from move_mouse(x, y)
    yield from press_key("LEFTMOUSE", **modifiers)


def open_sidebar():
    get_viewport().spaces.active.show_region_ui = True
    yield from redraw_viewport()
    get_region("UI").active_panel_category = "dhik"
    yield from redraw_viewport()


def open_sub_panels(header_rows=(5.35, 0.8)):
    """Ctrl-click the headers that are so many rows down, which expands their subpanels."""
    region_box = get_region("UI")
    for row_count in header_rows:
        y = region_box.y + region_box.height - rows_to_pixels(row_count)
        yield from click_at(region_box.x + rows_to_pixels(5), y, ctrl=True)


def click_button(call):
    """Move down the sidebar to the button whose Python is `bpy.ops.<call>`, and click it."""
    region_box = get_region("UI")
    for y in range(region_box.y + region_box.height, region_box.y, -round(rows_to_pixels(0.9))):
        yield from move_mouse(region_box.x + rows_to_pixels(4), y)
        if _get_hovered_call() == f"bpy.ops.{call}":
            return (yield from press_key("LEFTMOUSE"))
    raise LookupError(f"the sidebar has no button for {call}")


def _get_hovered_call():
    with bpy.context.temp_override(region=get_region("UI")):
        if not bpy.ops.ui.copy_python_command_button.poll():
            return None
        bpy.ops.ui.copy_python_command_button()
    return bpy.context.window_manager.clipboard


def run_search(text):
    """Run the first result of an operator search for `text`."""
    yield from move_mouse(*get_center())
    yield from press_key("F3")
    bpy.context.window_manager.clipboard = text
    yield from press_key("V", ctrl=True)
    yield from press_key("RET")
