"""A render on its own thread, while the viewport plays the same rigs on other frames.

The viewport shows a second scene. An edit would tag the render's dependency graph from the main
thread, which can crash Blender with or without dhik.
"""

import random
import time

import bpy
from crowd import FRAMES, create_crowd, get_crowd_joints, list_rigs, sample_baked_crowd
from gestures import open_sidebar
from harness import get_region, get_window, in_window, wait_for_redraw
from scenes import assert_close, save_and_reopen

TOLERANCE = 3e-5
"""Three rigs of length 1 are stacked on one another."""


class EmptyEngine(bpy.types.RenderEngine):
    """Renders nothing. Cycles' OpenGL context is unreliable beside a busy virtual screen."""

    bl_idname = bl_label = "EMPTY"

    def render(self, _depsgraph):
        time.sleep(0.02)


def scrub_and_compare(expected, generator):
    bpy.context.scene.frame_set(frame := generator.choice(FRAMES))
    assert_close(get_crowd_joints(), expected[frame], TOLERANCE)


def render_while_scrubbing(expected, generator):
    rendered, update_count = {}, 0

    def record_frame(scene, depsgraph):
        if depsgraph.mode == "RENDER":
            rendered[scene.frame_current] = get_crowd_joints(depsgraph)

    bpy.app.handlers.frame_change_post.append(record_frame)
    try:
        bpy.ops.render.render("INVOKE_DEFAULT", animation=True, scene="Scene")
        while bpy.app.is_job_running("RENDER"):
            scrub_and_compare(expected, generator)
            get_region("UI").tag_redraw()
            update_count += 1
            yield
    finally:
        bpy.app.handlers.frame_change_post.remove(record_frame)
    bpy.context.scene.use_gravity = True  # This raises if the render has left data read-only.
    assert update_count > 3
    assert set(rendered) == set(FRAMES)
    for frame, joints in rendered.items():
        assert_close(joints, expected[frame], TOLERANCE)


@in_window
def test_render_during_viewport_updates_with_undo_and_load_in_between(tmp_path):
    create_crowd(6)
    bpy.utils.register_class(EmptyEngine)
    bpy.context.scene.render.engine = EmptyEngine.bl_idname
    bpy.context.scene.render.filepath = str(tmp_path / "frame")
    bpy.context.preferences.view.render_display_type = "NONE"
    expected, generator = sample_baked_crowd(), random.Random(0)
    get_window().scene = bpy.context.scene.copy()
    yield from open_sidebar()
    for interruption in ("undo", "load", "none"):
        yield from wait_for_redraw()
        assert bpy.context.scene.name != "Scene"
        yield from render_while_scrubbing(expected, generator)
        assert not any(scene.render.use_lock_interface for scene in bpy.data.scenes)
        if interruption == "undo":
            bpy.ops.ed.undo_push()
            list_rigs()[0].dhik_chains[0].root_bone = "s1"
            yield from wait_for_redraw()
            bpy.ops.ed.undo_push()
            bpy.ops.ed.undo()
        elif interruption == "load":
            save_and_reopen(tmp_path)
        yield from wait_for_redraw()
        scrub_and_compare(expected, generator)
