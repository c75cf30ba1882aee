"""Every panel and menu draws, whatever state the chain is in. conftest.py sees any error."""

import os

import bpy
import pytest
from bl_ext.user_default.dhik.dhik_addon import ui
from bl_ext.user_default.dhik.dhik_core.kernels.loader import BINARY_DIRECTORY
from gestures import open_sidebar, open_sub_panels
from harness import get_center, get_region, in_window, move_mouse, press_key, wait_for_redraw
from scenes import (
    activate_object,
    add_chain,
    create_animated_scene,
    create_empty,
    create_simple_rig,
    make_curved_points,
)


def find_classes(variant):
    return {
        getattr(bpy.types, name) for name in dir(bpy.types) if name.startswith(f"DHIK_{variant}_")
    }


@pytest.fixture
def lines(monkeypatch):
    """The lines of wrapped text that the sidebar has drawn."""
    drawn, wrap = [], ui.base._wrap_text

    def record_lines(*arguments):
        drawn.extend(wrapped := list(wrap(*arguments)))
        return wrapped

    monkeypatch.setattr(ui.base, "_wrap_text", record_lines)
    return drawn


def iterate_states(directory):
    """Edit the scene, and after each edit yield text that the sidebar must show."""
    yield "select the bones"
    activate_object(create_empty())
    yield "Select an armature"
    rig, chain = create_animated_scene()
    yield "On target"
    chain.solver = "SHAPE"
    for chain.shape, text in (
        ("SINUSOID", "On target"),
        ("HELIX", "On target"),
        ("CURVE", "Pick a"),
    ):
        yield text
    chain.solver = "FABRIK"
    bpy.ops.dhik.add_pole()
    bpy.ops.dhik.pin()
    bpy.ops.dhik.toggle_twist_bone(bone="b1")
    bone = rig.pose.bones["b2"]
    rig.data.bones.active, bone.use_ik_limit_x, bone.lock_ik_y = bone.bone, True, True
    bone.constraints.new("LIMIT_ROTATION").owner_space = "LOCAL"
    chain.floor = create_empty((0, 0, -1))
    for name in ("b5 Target Pin", "b5 Pole"):
        activate_object(bpy.data.objects[name])
        yield "applies to every clip"
    activate_object(rig)
    bpy.ops.dhik.bake()
    yield "Playing the bake"
    bpy.ops.dhik.unbake()
    chain.clips.add().action = bpy.data.actions.new("Another clip, with a name too long to show")
    yield "Not for this clip"
    chain.clips.clear()
    chain.clips.add()
    chain.enabled = False
    yield "Disabled"
    chain.clips.clear()
    chain.enabled, chain.target, chain.target_bone = True, bpy.data.objects["Other"], "gone"
    yield '"Other" has no bone "gone". Pick another target bone'
    chain.target = None
    yield "Pick a Target"
    bpy.ops.object.mode_set(mode="EDIT")
    rig.data.edit_bones.active = rig.data.edit_bones.new("new")
    yield "Leave Edit Mode"
    bpy.ops.object.mode_set(mode="OBJECT")
    chain.root_bone, rig.dhik_active_index = "", 9
    yield "Pick a Root bone"
    activate_object(link_copy(rig, directory))
    yield "is linked"


def link_copy(rig, directory):
    path = str(directory / "library.blend")
    bpy.data.libraries.write(path, {rig})
    with bpy.data.libraries.load(path, link=True) as (_, expected):
        expected.objects = [rig.name]
    bpy.context.scene.collection.objects.link(expected.objects[0])
    return expected.objects[0]


@in_window
def test_panels_draw_in_every_state(lines, tmp_path):
    create_simple_rig(make_curved_points(3), "Other")
    chain = add_chain(bpy.context.object)
    yield from open_sidebar()
    yield from open_sub_panels()
    chain.rig.dhik_chains.clear()
    for text in iterate_states(tmp_path):
        lines.clear()
        get_region("UI").tag_redraw()
        yield from wait_for_redraw()
        assert text in " ".join(lines)
        assert max(map(len, lines)) < 50


@in_window
def test_twist_bone_menu_toggles_a_bone():
    chain = add_chain(create_simple_rig(make_curved_points(4)))
    yield from move_mouse(*get_center())
    bpy.ops.wm.call_menu(name="DHIK_MT_twist_bones")
    yield from wait_for_redraw()
    yield from press_key("TWO")
    assert chain.twist_bones.keys() == ["b2"]


@in_window
def test_slow_mode_notice_shows_only_without_binary(lines):
    """tests/packaging also runs this test, on a source-only zip."""
    has_binary = any(BINARY_DIRECTORY.glob("unit-*")) and not os.environ.get("DHIK_INTERPRETED")
    yield from open_sidebar()
    text = " ".join(lines)
    assert "Select an armature" in text
    assert ("Slow mode" in text) != has_binary
    assert ("scripts/build.py" in text) != has_binary


@pytest.mark.parametrize("mode", ["OBJECT", "POSE"])
@in_window
def test_search_offers_every_operator(mode, monkeypatch):
    """Search draws every reachable menu, and polls each operator in it."""
    add_chain(create_simple_rig(make_curved_points(3)))
    bpy.ops.object.mode_set(mode=mode)
    unpolled = {cls for cls in find_classes("OT") if hasattr(cls, "poll")}
    for operator in unpolled:
        monkeypatch.setattr(operator, "poll", classmethod(lambda cls, _: not unpolled.discard(cls)))
    assert unpolled
    yield from move_mouse(*get_center())
    yield from press_key("F3")
    yield from press_key("ESC")
    assert not unpolled
