"""Characters with controls, and posing them as an animator does."""

import bpy
import characters
import numpy as np
from mathutils import Matrix
from scenes import activate_object, create_armature, get_evaluated, load_real_rig

REAL_CHARACTERS = (
    "quaternius_female.glb",
    "rocketbox_child.fbx",
    "m2m_fox_in_place.glb",
    "khronos_fox.glb",
    "m2m_dragon.glb",
    "pab_walk.fbx",
    "cmu_jumping_jacks.bvh",
    "cmu_stairs.bvh",
    "rocketbox_turn_to_walk.fbx",
)


def create_character(name="unreal"):
    """Create a generated humanoid by its convention's name, or import a file."""
    if "." in name:
        rig = load_real_rig(name)
    else:
        rig = create_armature(
            characters.create_humanoid(characters.CONVENTIONS[name], None, 0.1, 0.8).bones
        )
    activate_object(rig)
    return rig


def create_posable_character(name="unreal"):
    """Return a character in its rest pose, with controls and no clip."""
    rig = create_character(name)
    if rig.animation_data:
        rig.animation_data.action = None
    clear_pose(rig)
    assert bpy.ops.dhik.add_character_controls() == {"FINISHED"}
    return rig


def clear_pose(rig):
    for bone in rig.pose.bones:
        bone.matrix_basis = Matrix()


def list_own_bones(rig):
    return [bone.name for bone in rig.pose.bones if not bone.dhik_control]


def list_limbs(rig, kind=None):
    kinds = {part.uid: part.kind for part in rig.dhik_parts}
    allowed = (kind,) if kind else ("ARM", "LEG")
    return [chain for chain in rig.dhik_chains if kinds.get(chain.part_uid) in allowed]


def get_hips(rig):
    return rig.pose.bones[list_limbs(rig)[0].hips_bone]


def get_matrices(rig, names):
    """Return the evaluated matrices `(n, 4, 4)` of the bones `names`, in armature space."""
    bones = get_evaluated(rig).pose.bones
    return np.array([bones[name].matrix for name in names])


def sample_matrices(rig, names, frames):
    poses = []
    for frame in frames:
        bpy.context.scene.frame_set(int(frame))
        poses.append(get_matrices(rig, names))
    return np.array(poses)


def get_head(rig, name):
    return get_matrices(rig, [name])[0, :3, 3]


def get_axes(rig):
    """Return the character's left, forward and up."""
    left, back, up = np.array(rig.data.bones[list_limbs(rig)[0].target_bone].matrix_local).T[:3, :3]
    return left, -back, up


def measure_limb(chain):
    """Return the length of a limb in armature space."""
    bones = chain.rig.data.bones
    path = [bones[chain.tip_bone], *bones[chain.tip_bone].parent_recursive]
    heads = [bone.head_local for bone in path[: path.index(bones[chain.root_bone]) + 1]]
    return np.linalg.norm(np.diff(heads, axis=0), axis=1).sum()


def measure_tip_error(chain):
    """Return the distance of a limb's tip from its control, in limb lengths."""
    tip, target = get_matrices(chain.rig, [chain.tip_bone, chain.target_bone])[:, :3, 3]
    return np.linalg.norm(tip - target) / measure_limb(chain)


def move_bone(rig, name, offset):
    """Add an `offset` in armature space to the location of a bone whose parent is not rotated."""
    bone = rig.pose.bones[name]
    bone.location = np.array(bone.location) + np.array(bone.bone.matrix_local)[:3, :3].T @ offset


def assert_same_pose(actual, expected, size, tolerance=1e-4, angle=2e-3):
    """Compare matrices: positions to `tolerance` times `size`, and axes to `angle`."""
    difference = np.subtract(actual, expected)
    assert np.linalg.norm(difference[..., :3, 3], axis=-1).max() <= tolerance * size
    scales = np.linalg.norm(np.asarray(expected)[..., :3, :3], axis=-2)
    assert (np.linalg.norm(difference[..., :3, :3], axis=-2) / scales).max() <= angle
