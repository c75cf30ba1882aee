"""A crowd of rigs that depend on one another, for the tests of threaded evaluation."""

import bpy
import numpy as np
from scenes import (
    SOLVERS,
    activate_object,
    add_chain,
    add_constraint,
    add_driver,
    animate_target,
    create_empty,
    create_torso,
    get_joints,
    insert_keys,
    parent_to_bone,
)

FRAMES = range(1, 13)


def create_shared_curve():
    bpy.ops.curve.primitive_bezier_curve_add()
    curve = bpy.context.object
    hook = curve.modifiers.new("Hook", "HOOK")
    hook.object = create_empty()
    hook.vertex_indices_set([0, 1, 2])
    insert_keys(hook.object, "location", {1: (0, 0, 0), 12: (0, 0.5, 0.3)})
    return curve


def create_crowd(rig_count):
    """Create rigs with three jobs each. Two of every three are parented to the previous rig."""
    scene, curve, rig = bpy.context.scene, create_shared_curve(), None
    for index in range(rig_count):
        parent, rig = rig, create_torso()
        bones = rig.pose.bones
        bones["r1"].rotation_mode = "ZXY"
        insert_keys(bones["l1"], "rotation_quaternion", {1: (1, 0, 0, 0), 12: (1, 0.3, 0, 0)})
        add_driver(bones["l0"], "location", curve.modifiers[0].object, "location[1]", "var / 9", 1)
        add_constraint(bones["r1"], "LIMIT_ROTATION", owner_space="LOCAL", use_limit_y=True)
        for root, tip, solver in (
            ("s0", "s3", SOLVERS[index % 6]),
            ("l0", "l2", "CURVE"),
            ("r0", "r2", "FABRIK"),
        ):
            chain = add_chain(rig, root, tip, solver, influence=0.8, curve=curve)
            animate_target(chain, last=12)
            chain.target.parent = rig
        if index % 3:
            parent_to_bone(rig, parent, "r2")
    scene.frame_start, scene.frame_end = FRAMES[0], FRAMES[-1]
    bpy.ops.object.camera_add()
    scene.camera, scene.render.engine = bpy.context.object, "CYCLES"
    scene.cycles.samples, scene.cycles.use_denoising = 1, False
    scene.render.resolution_x = scene.render.resolution_y = 4


def list_rigs():
    return [owner for owner in bpy.data.objects if owner.type == "ARMATURE"]


def get_crowd_joints(depsgraph=None):
    return np.array([get_joints(rig, depsgraph) for rig in list_rigs()])


def sample_baked_crowd():
    """Bake every rig, and return the joints by frame. The bakes are then reverted."""
    poses = {}
    for rig in list_rigs():
        activate_object(rig)
        bpy.ops.dhik.bake()
    for frame in FRAMES:
        bpy.context.scene.frame_set(frame)
        poses[frame] = get_crowd_joints()
    for rig in list_rigs():
        activate_object(rig)
        bpy.ops.dhik.unbake()
    return poses
