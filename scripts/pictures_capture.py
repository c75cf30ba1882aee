"""Capture the manual's pictures in a Blender window. The picture names follow `--`."""

import os
import sys
import threading
import traceback
from collections.abc import Generator, Iterator
from pathlib import Path
from typing import Any

import bpy
import numpy as np
from mathutils import Euler

ROOT = Path(__file__).resolve().parents[1]
sys.path += [str(ROOT / "scripts"), str(ROOT / "tests" / "window")]

import gestures  # noqa: E402
import harness  # noqa: E402
import pictures_scenes as scenes  # noqa: E402

Capture = Generator[None, None, np.ndarray]
"""A generator that the window harness steps, and that returns a picture's pixels."""


def capture_shapes() -> Capture:
    scenes.build_shapes_scene()
    space = harness.get_viewport().spaces.active
    space.overlay.show_overlays = False
    set_view((0, 0, 0), 7.0)
    return (yield from capture_viewport())[65:-75, 20:-20]


def capture_character() -> Capture:
    scenes.build_character_scene()
    harness.get_viewport().spaces.active.overlay.show_bones = True
    set_view((0.85, 0, 0.92), 3.8, pitch=0.14)
    yield from gestures.open_sidebar()
    return (yield from capture_viewport())


def capture_panel() -> Capture:
    bpy.ops.dhik.add_demo()
    scenes.activate_rig(bpy.data.objects["Snake"])
    set_view((0.1, 0, 0.7), 7.4, pitch=0.42)
    yield from gestures.open_sidebar()
    return (yield from capture_viewport())


def capture_leg() -> Capture:
    scenes.build_leg_scene()
    set_view((0.5, 0, 1.0), 3.3, pitch=0.18, yaw=0.3)
    yield from gestures.open_sidebar()
    return (yield from capture_viewport())


def capture_rope() -> Capture:
    scenes.build_rope_scene()
    set_view((1.4, 0, 1.1), 3.4, pitch=0.15)
    yield from gestures.open_sidebar()
    return (yield from capture_viewport())


def capture_tail() -> Capture:
    scenes.build_tail_scene()
    set_view((0.3, 0, 0.75), 4.5, pitch=0.25, yaw=-0.45)
    yield from gestures.open_sidebar()
    return (yield from capture_viewport())


def capture_walk() -> Capture:
    scenes.build_walk_scene()
    set_view((2.3, 0, 1.0), 4.6, pitch=0.12)
    yield from gestures.open_sidebar()
    return (yield from capture_viewport())


def capture_export() -> Capture:
    scenes.build_leg_scene()
    set_view((1.6, 0, 1.0), 3.7, pitch=0.18)
    yield from gestures.open_sidebar()
    x, y = harness.get_center()
    yield from harness.move_mouse(x + gestures.rows_to_pixels(6), y + gestures.rows_to_pixels(3))
    bpy.ops.dhik.bake("INVOKE_DEFAULT", replace=True, tolerance=0.002)
    yield from harness.move_mouse(x + gestures.rows_to_pixels(6), y + gestures.rows_to_pixels(5))
    pixels = yield from capture_viewport()
    yield from harness.press_key("ESC")
    return pixels


CAPTURE_FUNCTIONS = {
    "character": capture_character,
    "shapes": capture_shapes,
    "panel": capture_panel,
    "leg": capture_leg,
    "rope": capture_rope,
    "tail": capture_tail,
    "walk": capture_walk,
    "export": capture_export,
}


def set_view(
    center: tuple[float, ...], distance: float, pitch: float = 0.0, yaw: float = 0.0
) -> None:
    """Orbit the front view by `pitch` and `yaw` radians. It is orthographic if `pitch` is 0."""
    view = harness.get_viewport().spaces.active.region_3d
    view.view_location, view.view_distance = center, distance
    view.view_rotation = Euler((np.pi / 2 - pitch, 0, yaw)).to_quaternion()
    view.view_perspective = "PERSP" if pitch else "ORTHO"


def capture_viewport() -> Capture:
    bpy.context.preferences.system.viewport_aa = "16"
    for _ in range(3):  # Anti-aliasing accumulates over several redraws.
        yield from harness.wait_for_redraw()
    pixels = yield from harness.take_screenshot(harness.get_region())
    bpy.context.preferences.system.viewport_aa = "OFF"
    return pixels[4:-1, 14:-2]  # Crop the editor's border and the toolbar's tab.


def clear_viewport() -> None:
    """Hide everything in the viewport except the scene and the sidebar."""
    space: Any = harness.get_viewport().spaces.active
    space.show_region_toolbar = space.show_region_header = space.show_gizmo = False
    space.show_region_hud = False
    for name in (
        "text",
        "bones",
        "cursor",
        "relationship_lines",
        "object_origins",
        "outline_selected",
    ):
        setattr(space.overlay, f"show_{name}", False)
    space.overlay.show_floor = True
    space.shading.background_type, space.shading.background_color = (
        "VIEWPORT",
        scenes.BACKGROUND_COLOR,
    )
    space.shading.studio_light = "paint.sl"
    theme = bpy.context.preferences.themes[0].view_3d
    theme.empty = (0.85, 0.85, 0.85)


@harness.in_window
def save_picture(name: str) -> Iterator[None]:
    clear_viewport()
    pixels = yield from CAPTURE_FUNCTIONS[name]()
    height, width, _ = pixels.shape
    image = bpy.data.images.new(name, width, height)
    image.pixels.foreach_set(np.dstack([pixels, np.ones((height, width), np.float32)]).ravel())
    scene, path = bpy.context.scene, ROOT / "docs" / "images" / f"{name}.png"
    scene.view_settings.view_transform, scene.render.dither_intensity = "Standard", 0
    scene.render.image_settings.color_mode, scene.render.image_settings.compression = "RGB", 100
    image.save_render(str(path))
    print(f"{path.relative_to(ROOT)}: {path.stat().st_size // 1000} kB", flush=True)


def save_pictures(names: list[str]) -> None:
    """Save the pictures `names`, or all if it is empty, then exit Blender. Call it on a thread."""
    try:
        for name in names or CAPTURE_FUNCTIONS:
            save_picture(name)
    except Exception:
        traceback.print_exc()
        os._exit(1)
    os._exit(0)


harness.start_harness()
threading.Thread(target=save_pictures, args=(sys.argv[sys.argv.index("--") + 1 :],)).start()
