"""The Retarget panel and its progress, in a window."""

import bpy
from gestures import open_sidebar, run_search
from harness import get_window, in_window, press_key, wait_until
from retarget_scenes import create_pair, list_action_names


def is_retargeting():
    return "DHIK_OT_retarget" in get_window().modal_operators


@in_window
def test_escape_cancels_retarget_and_undo_removes_result():
    source, rig = create_pair()
    rig.dhik_source, action = source.name, source.animation_data.action
    action.use_frame_range, action.frame_range = True, (1, 500_000)
    yield from open_sidebar()
    bpy.ops.dhik.retarget("INVOKE_DEFAULT")
    assert is_retargeting()
    yield from press_key("ESC")
    assert not is_retargeting()
    assert (list_action_names(), len(bpy.data.scenes)) == (["Squats"], 1)

    action.use_frame_range = False
    bpy.ops.ed.undo_push()
    yield from run_search("Retarget All Clips")
    yield from wait_until(lambda: len(bpy.data.actions) == 2 and not is_retargeting())
    yield from press_key("Z", ctrl=True)
    assert list_action_names() == ["Squats"]
