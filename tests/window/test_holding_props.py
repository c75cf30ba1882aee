"""Holding a prop, and the colors of dhik's empties, in a real window."""

import time

import bpy
import numpy as np
from bl_ext.user_default.dhik.dhik_addon.solving.runtime import runtime
from gestures import view_from_top
from harness import (
    get_center,
    get_region,
    in_window,
    move_mouse,
    press_key,
    take_screenshot,
    wait_for_redraw,
    wait_until,
)
from scenes import (
    BENT_LEG,
    activate_object,
    add_chain,
    assert_apart,
    assert_close,
    connect_points,
    create_armature,
    create_empty,
    create_simple_rig,
    get_joints,
    insert_keys,
    make_curved_points,
    sample_joints,
    select_bones,
)


def wait_seconds(seconds):
    deadline = time.monotonic() + seconds
    yield from wait_until(lambda: time.monotonic() > deadline)


def drag_selection(offset):
    x, y = get_center()
    yield from move_mouse(x, y)
    yield from press_key("G")
    for step in (0.5, 1):
        yield from move_mouse(x + step * offset, y)
    yield from press_key("RET")


@in_window
def test_control_is_dragged_and_keyed_after_release():
    rig = create_armature([*connect_points(BENT_LEG), ("hand", None, (0, 0, -0.7), (0, 0.1, -0.7))])
    add_chain(rig, "b0", "b1", target=rig, target_bone="hand")
    insert_keys(rig.pose.bones["hand"], "location", {1: (0, 0, 0), 5: (0, 0.1, 0)})
    insert_keys(create_empty(name="Prop"), "rotation_euler", {1: (0, 0, 0), 30: (0.5, 0, 2)})
    select_bones(rig, ["hand"])
    bpy.ops.dhik.pin(frame_start=10, frame_end=20, parent="Prop")
    held = sample_joints(rig, range(10, 21))
    released = sample_joints(rig, [30])[0]
    bpy.ops.ed.undo_push()
    yield from view_from_top()
    yield from drag_selection(60)
    moved = get_joints(rig)
    offset = moved[-1, 0] - released[-1, 0]
    assert offset[0] > 0.05 and np.abs(offset[1:]).max() < 1e-3
    # The holds are updated after a pause, which must keep the unkeyed pose.
    yield from wait_until(lambda: not runtime.are_holds_outdated)
    yield from wait_for_redraw()
    assert_close(get_joints(rig), moved)
    yield from press_key("I")
    yield from wait_seconds(0.5)
    assert_close(sample_joints(rig, range(10, 21)), held)
    assert_close(sample_joints(rig, [30])[0], moved)
    for _ in range(2):
        yield from press_key("Z", ctrl=True)
    assert_close(sample_joints(bpy.data.objects["Rig"], [31])[0], released)
    assert_apart(moved, released)


@in_window
def test_unselected_target_is_colored():
    def count_green_pixels():
        pixels = yield from take_screenshot(get_region())
        return np.count_nonzero(np.abs(pixels - (0.2, 1.0, 0.35)).max(-1) < 0.05)

    chain = add_chain(create_simple_rig(make_curved_points(4)))
    yield from view_from_top()
    assert (yield from count_green_pixels()) > 200
    activate_object(chain.target)
    yield from wait_for_redraw()
    assert (yield from count_green_pixels()) == 0
