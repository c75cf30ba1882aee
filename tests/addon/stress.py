"""Scrub, drag, render, undo and reload a crowd, and compare every pose with a bake.

test_evaluation.py runs this in a Blender with 8 threads. DHIK_STRESS_STEPS sets its length.
"""

import os
import random
import sys
from pathlib import Path

sys.path += [str(Path(__file__).parent), *os.environ["DHIK_PYTHON_PATH"].split(os.pathsep)]

import bpy
from crowd import FRAMES, create_crowd, get_crowd_joints, list_rigs, sample_baked_crowd
from scenes import assert_close, save_and_reopen

TOLERANCE = 3e-5
"""Three rigs of length 1 are stacked on one another."""


def render_and_compare(expected):
    rendered = {}

    def record_frame(scene, depsgraph):
        if depsgraph.mode == "RENDER":
            rendered[scene.frame_current] = get_crowd_joints(depsgraph)

    bpy.app.handlers.frame_change_post.append(record_frame)
    bpy.ops.render.render(animation=True)
    bpy.app.handlers.frame_change_post.remove(record_frame)
    assert len(rendered) == 3
    for frame, joints in rendered.items():
        assert_close(joints, expected[frame], TOLERANCE)


def main():
    directory, generator = Path(sys.argv[-1]), random.Random(0)
    sys.setswitchinterval(1e-5)  # Threads then interleave inside each callback.
    bpy.ops.wm.read_homefile(use_empty=True)
    create_crowd(9)
    bpy.context.scene.render.filepath, bpy.context.scene.frame_step = str(directory / "frame"), 4
    expected = sample_baked_crowd()
    bpy.ops.ed.undo_push()
    for step_index in range(int(os.environ.get("DHIK_STRESS_STEPS", 60))):
        scene, rig = bpy.context.scene, generator.choice(list_rigs())
        scene.frame_set(frame := generator.choice(FRAMES))
        assert_close(get_crowd_joints(), expected[frame], TOLERANCE)
        bpy.ops.ed.undo_push()
        target, bone = generator.choice(rig.dhik_chains).target, rig.pose.bones["s2"]
        edited = generator.choice((target.delta_location, bone.rotation_quaternion))
        edited.x = 0.3
        get_crowd_joints()
        if step_index % 5 == 0:
            bpy.ops.ed.undo_push()
            bpy.ops.ed.undo()
        else:
            edited.x = 0
        if step_index % 30 == 9:
            scene.render.use_persistent_data ^= True
            render_and_compare(expected)
        if step_index % 30 == 19:
            save_and_reopen(directory)
            bpy.ops.ed.undo_push()
        assert_close(get_crowd_joints(), expected[frame], TOLERANCE)


main()
