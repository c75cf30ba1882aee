"""Lock Feet in a window: its progress, Esc, undo, and the contacts in the Timeline."""

import bpy
import numpy as np
from captures import create_walker
from gestures import open_sidebar, run_search
from harness import get_window, in_window, press_key, take_screenshot, wait_for_redraw, wait_until
from scenes import describe_file, insert_keys


def is_locking():
    return "DHIK_OT_lock_feet" in get_window().modal_operators


@in_window
def test_contacts_show_in_timeline_until_undo():
    create_walker()
    bpy.ops.ed.undo_push()
    yield from open_sidebar()
    yield from run_search("dhik Lock Feet")
    yield from wait_until(lambda: bpy.context.view_layer.objects.active.dhik_contacts)
    area = next(area for area in get_window().screen.areas if area.type == "PROPERTIES")
    area.ui_type = "TIMELINE"
    yield from wait_for_redraw()
    pixels = yield from take_screenshot(area)
    area.ui_type = "PROPERTIES"
    import pathlib,harness;harness.write_image(pathlib.Path("/tmp/f_scratch/w.png"),pixels)
    assert (np.abs(pixels - (1.0, 0.3, 0.25)).max(2) < 0.05).sum() > 20
    yield from press_key("Z", ctrl=True)
    assert bpy.data.actions.keys() == ["Walk"] and not bpy.data.objects["Walker"].dhik_contacts


@in_window
def test_escape_cancels_long_take():
    rig = create_walker()
    insert_keys(rig.pose.bones["head"], "scale", {500_000: (1, 1, 1)})
    bpy.context.scene.frame_set(1)
    before = describe_file()
    yield from run_search("dhik Lock Feet")
    assert is_locking()
    yield from press_key("ESC")
    assert not is_locking() and describe_file() == before
