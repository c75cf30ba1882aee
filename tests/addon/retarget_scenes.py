"""A humanoid with a clip of squats, and rigs to put it on."""

import bpy
import characters
import numpy as np
from humanoids import sample_matrices
from scenes import activate_object, create_armature
from squat_clips import FRAME_COUNT, compute_directions, list_joint_names, make_squats

FRAMES = range(1, FRAME_COUNT + 1)


def create_humanoid_rig(name, arm_drop=0.0, rng=None):
    bones = characters.create_humanoid(characters.CONVENTIONS[name], rng, 0.05, arm_drop).bones
    return create_armature(bones, name), bones


def create_source(name="cmu", frame_count=FRAME_COUNT):
    """Create the humanoid of a convention, with its clip "Squats" from frame 1."""
    rig, bones = create_humanoid_rig(name)
    rest = np.array([rig.data.bones[bone[0]].matrix_local for bone in bones])
    frames = make_squats(characters.CONVENTIONS[name], bones, rest, frame_count)
    names = [bone[0] for bone in bones]
    for index, (bone_name, parent, *_) in enumerate(bones):
        unposed, bone = rest[index], rig.pose.bones[bone_name]
        if parent:
            parent_index = names.index(parent)
            unposed = frames[:, parent_index] @ np.linalg.solve(rest[parent_index], unposed)
        local = np.linalg.solve(unposed, frames[:, index])
        for frame, matrix in enumerate(local if np.ptp(local, axis=0).max() > 1e-6 else (), 1):
            bone.matrix_basis = matrix.T.tolist()
            for path in ("location", "rotation_quaternion"):
                bone.keyframe_insert(path, frame=frame)
    rig.animation_data.action.name = "Squats"
    bpy.context.scene.frame_set(1)
    return rig


def create_pair(source_name="cmu", target_name="unreal"):
    """Return a source, and an active rig with other proportions in an A-pose."""
    source = create_source(source_name)
    rig, _ = create_humanoid_rig(target_name, 0.8, np.random.default_rng(1))
    activate_object(rig)
    return source, rig


def sample_limbs(rig, chains=None, frames=FRAMES):
    """Return the three joints of both legs and both arms `(F, 4, 3, 3)`, in armature space."""
    chains = chains or list_joint_names(characters.CONVENTIONS[rig.data.name])
    joints = sample_matrices(rig, np.ravel(chains).tolist(), frames)[..., :3, 3]
    return joints.reshape(len(frames), -1, 3, 3)


def measure_direction_errors(joints, expected):
    """Return the angle of each limb segment on each frame, in degrees."""
    cosines = (compute_directions(joints) * compute_directions(expected)).sum(-1)
    return np.degrees(np.arccos(cosines.clip(-1, 1)))


def list_action_names():
    return sorted(bpy.data.actions.keys())
