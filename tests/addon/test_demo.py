"""dhik.add_demo, and the script behind the README's first command."""

import runpy
import sys
from pathlib import Path

import bpy
import numpy as np
import pytest
from scenes import (
    BENT_LEG,
    assert_apart,
    assert_close,
    create_simple_rig,
    get_evaluated,
    get_joints,
    get_relative_error,
)

SCRIPT = Path(__file__).parents[2] / "scripts" / "demo_scene.py"


def add_demo():
    """Add the demo, and return the new rigs."""
    before = set(bpy.data.objects)
    assert bpy.ops.dhik.add_demo() == {"FINISHED"}
    return [owner for owner in bpy.data.objects if owner.dhik_chains and owner not in before]


def get_vertices(rig):
    (mesh,) = (get_evaluated(child).data for child in rig.children if child.modifiers)
    positions = np.empty((len(mesh.vertices), 3), np.float32)
    mesh.vertices.foreach_get("co", positions.ravel())
    return positions


def sample_vertices(rigs, frames):
    """Return each rig's mesh vertices by frame, and assert that its tip is on target."""
    skins = []
    for frame in frames:
        bpy.context.scene.frame_set(int(frame), subframe=frame % 1)
        for chain in (rig.dhik_chains[-1] for rig in rigs):
            assert get_relative_error(chain) < 1e-5
            assert chain.status == "On target"
        skins.append([get_vertices(rig) for rig in rigs])
    return [np.array(vertices) for vertices in zip(*skins, strict=True)]


def test_demo_motion_is_continuous_and_on_target():
    rigs = add_demo()
    assert [rig.name for rig in rigs] == ["Character", "Leg", "Rope", "Snake", "Spring"]
    for frames in sample_vertices(rigs, np.arange(1, 65, 0.5)):
        assert_apart(frames[0], frames[32], 0.3)
        steps = np.diff(frames, axis=0)
        # A discontinuity shows as a large second difference.
        assert_close(steps[1:], steps[:-1], 0.25 * np.linalg.norm(steps, axis=-1).max())


@pytest.mark.parametrize(("start", "end"), [(1, 250), (10, 109)])
def test_demo_loops_over_scene_range(start, end):
    scene = bpy.context.scene
    scene.frame_start, scene.frame_end = start, end
    for first, wrapped in sample_vertices(add_demo(), [start, end + 1]):
        assert_close(first, wrapped, 1e-4)


@pytest.mark.parametrize("mode", ["OBJECT", "POSE", "EDIT"])
def test_demo_preserves_existing_data(mode):
    scene, rig = bpy.context.scene, create_simple_rig(BENT_LEG, "Leg")
    scene.frame_end = scene.frame_current = 7
    before = get_joints(rig)
    bpy.ops.object.mode_set(mode=mode)
    sample_vertices(add_demo(), [7])
    assert_close(get_joints(rig), before, 0)
    assert (rig.name, len(rig.dhik_chains), scene.frame_end) == ("Leg", 0, 7)
    assert bpy.context.selected_objects == [bpy.context.object] != [rig]


def test_second_demo_is_independent_and_at_cursor():
    first = add_demo()
    bpy.context.scene.cursor.location = (1, 4, 0)
    second = add_demo()
    sample_vertices(first + second, [20])
    for first_rig, second_rig in zip(first, second, strict=True):
        assert_close(get_joints(first_rig) + np.array([1, 4, 0]), get_joints(second_rig), 1e-4)


def test_undo_removes_demo():
    bpy.ops.ed.undo_push()
    bpy.ops.dhik.add_demo("EXEC_DEFAULT", True)
    bpy.ops.ed.undo()
    assert not (bpy.data.objects or bpy.data.collections or bpy.data.actions)
    bpy.ops.ed.redo()
    sample_vertices([rig for rig in bpy.data.objects if rig.dhik_chains], [20])


def test_demo_script_saves_playable_scene(tmp_path, monkeypatch, capfd):
    path = str(tmp_path / "demo.blend")
    monkeypatch.setattr(sys, "argv", ["blender", "--", path])
    script = runpy.run_path(str(SCRIPT))
    assert script["main"]() == 0
    assert "Helix" in capfd.readouterr().out
    assert not script["Result"]("Off target", 3, "On target", 1e-3).is_correct
    bpy.ops.wm.open_mainfile(filepath=path)
    assert bpy.context.scene.camera
    rigs = [owner for owner in bpy.data.objects if owner.dhik_chains]
    assert len(sample_vertices(rigs, [30])) == 5
