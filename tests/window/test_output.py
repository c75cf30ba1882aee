"""Baking and rendering, started from the window."""

import bpy
import numpy as np
from gestures import run_search
from harness import (
    get_window,
    in_window,
    press_key,
    read_image,
    wait_for_redraw,
    wait_until,
)
from scenes import (
    assert_apart,
    assert_close,
    create_animated_scene,
    describe_file,
    get_channels,
    get_evaluated,
    get_keyframes,
    sample_joints,
)

FRAMES = range(1, 21)


def is_baking():
    return "DHIK_OT_bake" in get_window().modal_operators


@in_window
def test_bake_from_dialog_preserves_motion_and_can_be_undone():
    rig, chain = create_animated_scene()
    live, source = sample_joints(rig, FRAMES), rig.animation_data.action.name
    bpy.ops.ed.undo_push()
    yield from run_search("dhik Bake Chains")
    assert rig.animation_data.action.name == source
    yield from press_key("RET")
    yield from wait_until(lambda: not is_baking())
    assert chain.status == "Baked"
    assert_close(sample_joints(rig, FRAMES), live)

    yield from press_key("Z", ctrl=True)
    rig = bpy.data.objects["Rig"]
    assert rig.animation_data.action.name == source
    assert_close(sample_joints(rig, FRAMES), live)


@in_window
def test_escape_cancels_bake_and_changes_nothing():
    rig, _ = create_animated_scene()
    live, data = sample_joints(rig, FRAMES), bpy.data

    def get_file_state():
        names = [collection.keys() for collection in (data.actions, data.scenes, data.objects)]
        return (
            names,
            get_keyframes(rig.animation_data.action),
            get_channels(rig),
            data.scenes[0].frame_current,
        )

    before = get_file_state()
    bpy.ops.dhik.bake("INVOKE_DEFAULT", frame_start=1, frame_end=500_000)
    yield from press_key("RET")
    assert is_baking()
    yield from press_key("ESC")
    assert not is_baking()
    assert get_file_state() == before
    assert_close(sample_joints(rig, FRAMES), live)


@in_window
def test_export_from_file_browser_follows_typed_suffix(tmp_path):
    create_animated_scene()
    before, windows = describe_file(), bpy.context.window_manager.windows
    yield from run_search("dhik Export Baked")
    yield from wait_until(lambda: len(windows) == 2)
    yield from wait_for_redraw()
    parameters = windows[1].screen.areas[0].spaces.active.params
    assert parameters.filename == "Rig.glb"
    parameters.directory, parameters.filename = f"{tmp_path}/".encode(), "Hero.fbx"
    for event in ("MOUSEMOVE", "NOTHING"), ("MOUSEMOVE", "NOTHING"), ("RET", "PRESS"):
        yield from wait_for_redraw()
        windows[1].event_simulate(*event, x=400, y=300)
    yield from wait_until(lambda: any(tmp_path.iterdir()))
    assert [path.name for path in tmp_path.iterdir()] == ["Hero.fbx"]
    assert describe_file() == before


@in_window
def test_animation_render_matches_viewport(tmp_path):
    rig, chain = create_animated_scene()
    chain.target.hide_render = True
    scene, size, width = bpy.context.scene, 64, 2.0
    bpy.ops.mesh.primitive_ico_sphere_add(radius=0.1)
    sphere = bpy.context.object
    sphere.parent, sphere.parent_type, sphere.parent_bone = rig, "BONE", "b3"
    bpy.ops.object.camera_add(location=(0, 0, 5), rotation=(0, 0, 0), align="WORLD")
    scene.camera, scene.frame_step = bpy.context.object, 6
    scene.camera.data.type, scene.camera.data.ortho_scale = "ORTHO", width
    scene.render.engine, scene.render.film_transparent = "CYCLES", True
    scene.cycles.samples, scene.cycles.use_denoising = 8, False
    scene.render.resolution_x = scene.render.resolution_y = size
    scene.render.filepath = str(tmp_path / "#")
    bpy.context.preferences.view.render_display_type = "NONE"

    bpy.ops.render.render("INVOKE_DEFAULT", animation=True)
    yield from wait_until(lambda: not bpy.app.is_job_running("RENDER"))

    displayed, rendered = [], []
    for frame in FRAMES[:: scene.frame_step]:
        scene.frame_set(frame)
        displayed.append(get_evaluated(sphere).matrix_world.translation[:2])
        alpha = read_image(tmp_path / f"{frame}.png")[..., 3]
        middle = (np.indices(alpha.shape)[::-1] * alpha).sum((1, 2)) / alpha.sum()
        rendered.append(((middle + 0.5) / size - 0.5) * width)
    assert_apart(displayed, displayed[0], 0.1)
    assert_close(rendered, displayed, 0.005)
