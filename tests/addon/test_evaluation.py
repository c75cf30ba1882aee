"""How often live chains are solved and meshes deformed, and evaluation on many threads."""

import os
import subprocess
import sys
from pathlib import Path

import bpy
import pytest
from bl_ext.user_default.dhik.dhik_core import SceneSolver
from scenes import (
    EXTENSION,
    add_chain,
    add_driver,
    assert_close,
    create_animated_scene,
    create_empty,
    create_simple_rig,
    get_joints,
    make_curved_points,
    move_target_inward,
    sample_joints,
    save_and_reopen,
)


@pytest.fixture
def solves(monkeypatch):
    """The solver of every live solve."""
    calls, solve = [], SceneSolver.solve
    monkeypatch.setattr(SceneSolver, "solve", lambda self: calls.append(self) or solve(self))
    return calls


@pytest.fixture
def deformations():
    """One item for each evaluation of a driver on `Object.deformation_probe`."""
    calls = []

    def record_call(owner, value):
        if owner.is_evaluated and value >= 0:
            calls.append(value)

    bpy.types.Object.deformation_probe = bpy.props.FloatProperty(get=lambda _: -1, set=record_call)
    yield calls
    bpy.ops.wm.read_homefile(use_empty=True)
    del bpy.types.Object.deformation_probe


def add_skinned_mesh(rig):
    """Skin a grid of 62,500 vertices to `rig`, with a probe that waits for its geometry."""
    bpy.ops.mesh.primitive_grid_add(x_subdivisions=249, y_subdivisions=249)
    mesh = bpy.context.object
    mesh.vertex_groups.new(name="b3").add(range(len(mesh.data.vertices)), 1, "REPLACE")
    mesh.modifiers.new("Armature", "ARMATURE").object = rig
    add_driver(create_empty(), "deformation_probe", mesh, "dimensions[0]")
    get_joints(rig)


def list_frame_handlers():
    handlers = (*bpy.app.handlers.frame_change_pre, *bpy.app.handlers.frame_change_post)
    return [handler for handler in handlers if handler.__module__.startswith(EXTENSION)]


def test_frame_change_and_drag_solve_and_deform_once(solves, deformations):
    rig, chain = create_animated_scene()
    add_skinned_mesh(rig)
    solves.clear()
    deformations.clear()
    sample_joints(rig, range(2, 12))
    for _ in range(5):
        chain.target.delta_location.x += 0.01
        get_joints(rig)
        rig.pose.bones["b2"].rotation_quaternion.x += 0.01
        get_joints(rig)
    assert (len(solves), len(deformations)) == (20, 20)


def test_static_chain_costs_no_solve_and_no_deformation(solves, deformations):
    rig = create_simple_rig(make_curved_points(5))
    move_target_inward(add_chain(rig))
    add_skinned_mesh(rig)
    solves.clear()
    deformations.clear()
    sample_joints(rig, range(2, 12))
    assert not (solves or deformations)


@pytest.mark.parametrize("state", ["no chain", "not live", "disabled", "removed"])
def test_scene_without_live_chain_runs_no_code_per_frame(state):
    if state != "no chain":
        _, chain = create_animated_scene()
        assert list_frame_handlers()
        chain.use_live, chain.enabled = state != "not live", state != "disabled"
    if state == "removed":
        bpy.ops.dhik.remove_chain()
    bpy.context.view_layer.update()
    assert not list_frame_handlers()
    assert not any(owner.animation_data.drivers for owner in bpy.data.objects)


def test_baked_rig_has_no_driver():
    rig, _ = create_animated_scene()
    bpy.ops.dhik.bake()
    assert not rig.animation_data.drivers


def test_threaded_evaluation_matches_bake(tmp_path):
    command = [bpy.app.binary_path, "-b", "--factory-startup", "--addons", EXTENSION]
    command += ["--threads", "8", "--python-exit-code", "1"]
    command += ["--python", Path(__file__).with_name("stress.py"), "--", tmp_path]
    environment = os.environ | {"DHIK_PYTHON_PATH": os.pathsep.join(sys.path)}
    process = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=280)
    output = process.stdout + process.stderr
    assert process.returncode == 0, output
    assert "Traceback" not in output
    assert "ependency cycle" not in output


@pytest.mark.parametrize("change", ["view layer", "scene", "undo", "file"])
def test_frame_change_finds_edits_after_dependency_graph_is_freed(change, tmp_path):
    create_animated_scene()
    scene = bpy.context.scene
    bpy.ops.ed.undo_push()
    expected = sample_joints(bpy.data.objects["Rig"], [3, 9])
    if change == "view layer":
        scene.view_layers.new("Second")
        scene.view_layers.remove(scene.view_layers[0])
    elif change == "scene":
        bpy.context.window.scene = scene.copy()
        scene.frame_set(2)
        bpy.data.scenes.remove(scene)
    elif change == "undo":
        bpy.ops.ed.undo_push()
        bpy.ops.ed.undo()
    else:
        save_and_reopen(tmp_path)
    rig = bpy.data.objects["Rig"]
    for _ in range(2):
        rig.animation_data.drivers.remove(rig.animation_data.drivers[0])
        assert_close(sample_joints(rig, [3, 9]), expected)
