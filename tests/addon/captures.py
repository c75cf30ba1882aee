"""A rig with a walk to clean, and a ground for it."""

import bpy
import numpy as np
from gaits import SEGMENT_NAMES, add_errors, make_frames, make_height_field, make_stand, make_walk
from mathutils import Matrix
from scenes import create_armature

WALKER_LEGS = [[f"{name}{index}" for name in SEGMENT_NAMES] for index in range(2)]


def create_walker(gait=None, rotation_mode="QUATERNION"):
    """Create a biped that plays `gait` from frame 0: by default, a walk that slides."""
    gait = gait or add_errors(make_walk(cycle_count=2), 0)
    rest = make_stand(np.zeros(1), np.zeros(1)).joints[:, 0]
    bones = [
        ("hips", None, (0, 0, 1), (0, 0, 1.2)),
        ("spine", "hips", (0, 0, 1.2), (0, 0, 1.4)),
        ("chest", "spine", (0, 0, 1.4), (0, 0, 1.6)),
        ("neck", "chest", (0, 0, 1.6), (0, 0, 1.7)),
        ("head", "neck", (0, 0, 1.7), (0, 0, 1.9)),
    ]
    for side, names, heads in zip((1, -1), WALKER_LEGS, rest, strict=True):
        tails = [*heads[1:], heads[3] - (0, 0.06, 0)]
        bones += zip(names, ["hips", *names[:-1]], heads, tails, strict=True)
        arm = [f"{name}{side}" for name in ("arm", "forearm", "hand")]
        points = [(side * x, y, 1.55) for x, y in ((0.2, 0), (0.5, 0.03), (0.8, 0), (0.9, 0))]
        bones += zip(arm, ["chest", *arm[:-1]], points[:-1], points[1:], strict=True)
    rig = create_armature(bones, "Walker")
    rest_frames = make_frames(rest[:, None])
    deltas = {
        name: frames @ np.linalg.inv(rest_frames[name])
        for name, frames in make_frames(gait.joints).items()
    }
    deltas["hips"] = np.tile(np.eye(4), (gait.joints.shape[1], 1, 1))
    deltas["hips"][:, :3, 3] = gait.joints[:, :, 0].mean(0) - (0, 0, 1)
    for name, transforms in deltas.items():
        bone = rig.pose.bones[name]
        bone.rotation_mode, own = rotation_mode, np.array(bone.bone.matrix_local)
        parents = deltas[bone.parent.name] if bone.parent else np.eye(4)
        path = "rotation_quaternion" if rotation_mode == "QUATERNION" else "rotation_euler"
        for frame, basis in enumerate(np.linalg.inv(parents @ own) @ transforms @ own):
            bone.matrix_basis = Matrix(basis.tolist())
            bone.keyframe_insert("location" if name == "hips" else path, frame=frame)
    rig.animation_data.action.name = "Walk"
    bpy.context.scene.render.fps = gait.frame_rate
    return rig


def create_ground(compute_height, y_values):
    vertices, triangles = make_height_field(compute_height, y_values)
    mesh = bpy.data.meshes.new("Ground")
    mesh.from_pydata(vertices.tolist(), [], triangles.tolist())
    ground = bpy.data.objects.new("Ground", mesh)
    bpy.context.scene.collection.objects.link(ground)
    return ground
