"""A render evaluates the same poses as the viewport."""

import math

import bpy
import pytest
from scenes import (
    add_constraint,
    assert_apart,
    assert_close,
    create_animated_scene,
    create_empty,
    get_joints,
    insert_keys,
    parent_to_bone,
    render_joints,
)


def create_stacked_rigs():
    """Return a rig with a keyed constraint and a hidden target, and a rig on one of its bones."""
    lower, chain = create_animated_scene()
    constraint = add_constraint(
        lower.pose.bones["hips"], "COPY_LOCATION", target=create_empty((0, 0.1, 0.3))
    )
    insert_keys(constraint, "influence", {1: 0, 20: 1})
    chain.target.hide_render = chain.target.hide_viewport = True
    upper, chain = create_animated_scene("ARC")
    parent_to_bone(upper, lower, "b5")
    chain.target.parent = upper
    return lower, upper


@pytest.mark.parametrize("use_persistent_data", [False, True])
@pytest.mark.parametrize("use_motion_blur", [False, True])
@pytest.mark.parametrize("layer_count", [1, 3])
def test_render_matches_viewport(layer_count, use_motion_blur, use_persistent_data, tmp_path):
    rigs, scene = create_stacked_rigs(), bpy.context.scene
    scene.render.use_motion_blur = use_motion_blur
    scene.render.use_persistent_data = use_persistent_data
    for _ in range(layer_count - 1):
        scene.view_layers.new("Layer")
    rendered = render_joints(rigs, tmp_path)
    assert len(rendered) == layer_count * 5 * (3 if use_motion_blur else 1)
    for (_, frame), joints in rendered.items():
        scene.frame_set(math.floor(frame), subframe=frame % 1)
        assert_close(joints, [get_joints(rig) for rig in rigs])
    assert_apart(rendered["ViewLayer", 1], rendered["ViewLayer", 17])
    assert not scene.render.use_lock_interface


def test_render_includes_edit_made_with_no_viewport_update(tmp_path):
    rig, chain = create_animated_scene()
    get_joints(rig)
    bpy.ops.object.camera_add()
    scene = bpy.context.scene
    scene.camera, scene.render.engine, scene.cycles.samples = bpy.context.object, "CYCLES", 1
    scene.render.resolution_x = scene.render.resolution_y = 4
    scene.cycles.use_denoising, rendered = False, []

    def record_frame(_, depsgraph):
        if depsgraph.mode == "RENDER":
            rendered.append(get_joints(rig, depsgraph))

    chain.root_bone, chain.target = "b2", create_empty((0.4, 0.6, 0.3))
    bpy.app.handlers.frame_change_post.append(record_frame)
    try:
        bpy.ops.render.render()
    finally:
        bpy.app.handlers.frame_change_post.remove(record_frame)
    assert_close(rendered, [get_joints(rig)])
