"""Drive a real Blender window from pytest.

A test is a generator marked `@in_window`. It starts in an empty file, with the 3D viewport as its
context, and yields whenever Blender should handle the input so far and redraw:

    @in_window
    def test_undo():
        yield from move_mouse(*get_center())
        yield from press_key("Z", ctrl=True)

pytest has its own thread, and only the generators run on Blender's. So fixtures must not use bpy.
"""

import functools
import os
import queue
import struct
import time
from concurrent.futures import Future
from pathlib import Path

import bpy
import numpy as np

TIMEOUT_SECONDS = 120

_pending_tests = queue.SimpleQueue()
_mouse = {"x": 0, "y": 0}


def in_window(test):
    """Turn a generator into a test that waits while Blender's main thread steps through it."""

    @functools.wraps(test)
    def run_and_wait(*arguments, **fixtures):
        outcome = Future()
        _pending_tests.put((test(*arguments, **fixtures), outcome))
        outcome.result()

    return run_and_wait


def start_harness():
    """Begin taking tests. Call it once, on the main thread."""
    preferences = bpy.context.preferences
    preferences.view.show_splash = preferences.view.show_tooltips = False
    preferences.view.smooth_view = 0
    # With no graphics card, drawing is most of a test's time.
    preferences.system.viewport_aa = "OFF"
    bpy.app.timers.register(_serve_tests().__next__, persistent=True)


def _serve_tests():
    """Yield the seconds until the timer's next call."""
    while True:
        while _pending_tests.empty():
            yield 0.02
        steps, outcome = _pending_tests.get()
        try:
            for _ in _run_test(steps):
                yield 0.02
        except BaseException as error:  # pytest's skips and failures are not Exceptions.
            outcome.set_exception(error)
        else:
            outcome.set_result(None)


def _run_test(steps):
    bpy.ops.wm.read_homefile(use_empty=True)
    overlay = get_viewport().spaces.active.overlay
    overlay.show_floor = overlay.show_ortho_grid = overlay.show_axis_x = overlay.show_axis_y = False
    yield from wait_for_redraw()
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while True:
        if time.monotonic() > deadline:
            steps.throw(TimeoutError(f"the test took over {TIMEOUT_SECONDS} s"))
        with bpy.context.temp_override(
            window=get_window(), area=get_viewport(), region=get_region()
        ):
            try:
                next(steps)
            except StopIteration:
                return
        yield


def get_window():
    return bpy.context.window_manager.windows[0]


def get_viewport():
    return next(area for area in get_window().screen.areas if area.type == "VIEW_3D")


def get_region(variant="WINDOW"):
    """Return a region of the 3D viewport. The sidebar is 'UI'."""
    return next(region for region in get_viewport().regions if region.type == variant)


def get_center(variant="WINDOW"):
    """Return the center of a region, in pixels from the window's lower left corner."""
    region_box = get_region(variant)
    return region_box.x + region_box.width // 2, region_box.y + region_box.height // 2


def wait_for_redraw():
    """Wait for the events so far to be handled, and for the redraw that follows them."""
    yield
    yield


def wait_until(condition):
    while not condition():
        yield


def redraw_viewport():
    get_viewport().tag_redraw()
    yield from wait_for_redraw()


def move_mouse(x, y):
    """Send two move events, since the first may only deactivate the previous button."""
    for offset in (1, 0):
        _mouse.update(x=round(x) + offset, y=round(y))
        get_window().event_simulate("MOUSEMOVE", "NOTHING", **_mouse)
        yield
    yield


def press_key(key, *, unicode=None, **modifiers):
    """Press and release a key or a button, such as 'G' or 'LEFTMOUSE', where the mouse is."""
    text = {"unicode": unicode} if unicode else {}
    get_window().event_simulate(key, "PRESS", **_mouse, **modifiers, **text)
    yield
    get_window().event_simulate(key, "RELEASE", **_mouse, **modifiers)
    yield from wait_for_redraw()


def take_screenshot(region_box=None):
    """`yield from` gives the pixels of the window, or of an area or a region of it.

    They are `(height, width, 3)`, from 0 to 1, bottom row first.
    """
    yield from redraw_viewport()
    if "DHIK_SCREEN" in os.environ:  # Blender's own screenshot is black on a virtual screen.
        pixels = _read_xwd(Path(os.environ["DHIK_SCREEN"]))
    else:
        path = Path(bpy.app.tempdir, "screenshot.png")
        bpy.ops.screen.screenshot(filepath=str(path))
        pixels = read_image(path)[..., :3]
    return (
        pixels[
            region_box.y : region_box.y + region_box.height,
            region_box.x : region_box.x + region_box.width,
        ]
        if region_box
        else pixels
    )


def read_image(path):
    """Return the pixels, `(height, width, 4)`."""
    image = bpy.data.images.load(str(path))
    pixels = np.empty((*reversed(image.size), 4), np.float32)
    image.pixels.foreach_get(pixels.ravel())
    bpy.data.images.remove(image)
    return pixels


def write_image(path, pixels):
    """Write `pixels` `(height, width, 3)` as a PNG file."""
    image = bpy.data.images.new(path.name, pixels.shape[1], pixels.shape[0])
    image.pixels.foreach_set(np.dstack([pixels, np.ones(pixels.shape[:2])]).astype("f").ravel())
    image.save(filepath=str(path))
    bpy.data.images.remove(image)


def _read_xwd(path):
    data = path.read_bytes()
    width, height = struct.unpack_from(">II", data, 16)
    stored = np.frombuffer(data[-width * height * 4 :], np.uint8).reshape(height, width, 4)
    return stored[::-1, :, 2::-1] / np.float32(255)
