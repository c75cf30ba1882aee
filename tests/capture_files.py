"""The real captures, and reading a rig's legs in Blender for `foot_measures`."""

import bpy
import numpy as np

CAPTURES = {
    "cmu_jumping_jacks.bvh": (30, 1, ("{}Hip", "{}Knee", "{}Ankle", "{}Toe")),
    "cmu_stairs.bvh": (120, 2, ("{}UpLeg", "{}Leg", "{}Foot", "{}ToeBase")),
    "cmu_walk_turn.bvh": (120, 2, ("{}UpLeg", "{}Leg", "{}Foot", "{}ToeBase")),
    "fair_zombie.bvh": (30, 1, ("{}UpLeg", "{}Leg", "{}Foot", "{}ToeBase")),
    "rokoko_video_dance.bvh": (100, 1, ("{}UpLeg", "{}Leg", "{}Foot", "{}ToeBase")),
    "pab_walk.fbx": (30, 1, ("{}UpLeg", "{}Leg", "{}Foot", "{}FootThumb1")),
    "rocketbox_turn_to_walk.fbx": (
        30,
        1,
        tuple(f"Bip01 {{0[0]}} {name}" for name in ("Thigh", "Calf", "Foot", "Toe0")),
    ),
}
"""By file: the frame rate, the first frame after any T-pose, and the legs' bones."""


def list_capture_legs(file_name):
    return [[name.format(side) for name in CAPTURES[file_name][2]] for side in ("Left", "Right")]


def read_legs(rig, legs, frames, axes=(0, 1, 2), signs=(1, 1, 1)):
    """Return the joints `(leg_count, F, 4, 3)` in leg lengths, along the world's `axes`."""
    bones = [[rig.pose.bones[name] for name in leg] for leg in legs]
    poses = []
    for frame in frames:
        bpy.context.scene.frame_set(frame)
        poses.append([[(rig.matrix_world @ bone.head)[:] for bone in leg] for leg in bones])
    joints = np.swapaxes(poses, 0, 1)[..., list(axes)] * signs
    return joints / np.linalg.norm(np.diff(joints[:, 0, :3], axis=1), axis=2).sum(1).mean()


def read_capture(rig, file_name):
    """Return `read_legs` for the whole clip of one of `CAPTURES`."""
    frames = range(CAPTURES[file_name][1], int(rig.animation_data.action.frame_range[1]) + 1)
    upright = ((0, 2, 1), (1, 1, -1)) if file_name == "fair_zombie.bvh" else ()  # Its up is -Y.
    return list(read_legs(rig, list_capture_legs(file_name), frames, *upright))


