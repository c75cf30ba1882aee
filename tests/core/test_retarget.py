"""Retargeting between generated humanoids, on arrays."""

import characters
import numpy as np
import pytest
from rotation_math import convert_to_matrix, make_random_rotations
from squat_clips import (
    compute_directions,
    list_joint_names,
    make_rest_frames,
    make_squats,
    pose_bones,
)

from dhik_core import BoneTree, RestPose, Retargeter, map_bones

NAMES = list(characters.CONVENTIONS)


def create_rest_pose(bones, frames, matrix=None):
    names, parents, _, tails = zip(*bones, strict=True)
    return RestPose(BoneTree(names, parents, frames[:, :3, 3], tails), frames[:, :3, :3], matrix)


def create_humanoid(name, rng=None, arm_drop=0.0, matrix=None):
    """Return a rest pose and its clip."""
    convention = characters.CONVENTIONS[name]
    bones = characters.create_humanoid(convention, rng, 0.05, arm_drop).bones
    frames = make_rest_frames(bones, rng)
    return create_rest_pose(bones, frames, matrix), make_squats(convention, bones, frames)


def get_limb_joints(name, pose, frames):
    chains = list_joint_names(characters.CONVENTIONS[name])
    return frames[..., :3, 3][:, [list(map(pose.find_bone, chain)) for chain in chains]]


@pytest.mark.parametrize("seed", range(18))
def test_limbs_of_any_two_humanoids_have_equal_directions(seed):
    rng = np.random.default_rng(seed)
    source_name, name = NAMES[seed % len(NAMES)], str(rng.choice(NAMES))
    source, clip = create_humanoid(source_name, rng)
    matrix = np.eye(4)
    matrix[:3, :3] = 10 ** rng.uniform(-2, 2) * np.eye(3)[[1, 2, 0]]
    target, _ = create_humanoid(name, rng, rng.uniform(0, 1), matrix)
    frames = Retargeter(source, target, clip).compute_frames()
    joints, expected = (
        get_limb_joints(name, target, frames),
        get_limb_joints(source_name, source, clip),
    )
    assert np.abs(compute_directions(joints) - compute_directions(expected)).max() < 0.02
    rest_ankle = target.bones.heads[target.find_bone(target.legs[0].end)]
    assert np.abs(joints[:, 0, 2, 2] - rest_ankle[2]).max() < 0.02
    foot = target.find_bone(target.legs[0].end)
    assert np.abs(frames[:, foot, :3, :3] - target.axes[foot]).max() < 0.02


@pytest.mark.parametrize("name", NAMES)
def test_copy_with_other_axes_pose_and_units_has_equal_joints(name):
    rng, convention = np.random.default_rng(len(name)), characters.CONVENTIONS[name]
    bones = characters.create_humanoid(convention, rng, 0.05).bones
    rest = make_rest_frames(bones, rng)
    rotations = convert_to_matrix(make_random_rotations(rng, 11, len(bones), spread=0.15))
    poses = pose_bones(bones, rest, rotations)
    posed = [
        (bone_name, parent, *(100 * transform[:3] @ (*point, 1) for point in (head, tail)))
        for (bone_name, parent, head, tail), transform in zip(
            bones, poses[0] @ np.linalg.inv(rest), strict=True
        )
    ]
    target = create_rest_pose(posed, make_rest_frames(posed, rng))
    retargeter = Retargeter(create_rest_pose(bones, rest), target, poses[1:])
    assert retargeter.is_congruent
    errors = retargeter.compute_frames()[..., :3, 3] / 100 - poses[1:, :, :3, 3]
    assert np.abs(errors).max() < 1e-6


def test_map_has_fingers_and_twist_bones_of_both_skeletons():
    (source, _), (target, _) = create_humanoid("unreal"), create_humanoid("daz")
    bone_map = map_bones(source, target)
    for limb, source_limb in zip(target.anatomy.limbs, source.anatomy.limbs, strict=True):
        for digit, source_digit in zip(limb.digits, source_limb.digits, strict=True):
            assert bone_map[digit[0]] == source_digit[0]
    arm, source_arm = target.anatomy.limbs[2], source.anatomy.limbs[2]
    for segment, source_segment in zip(arm.segments, source_arm.segments, strict=True):
        assert bone_map[segment.twist_bones[0]] == source_segment.sibling_twist_bones[0]


def test_forearm_twist_bone_without_source_takes_part_of_hand_twist():
    (source, clip), (target, _) = create_humanoid("mixamo"), create_humanoid("daz")
    frames = Retargeter(source, target, clip).compute_frames()[12, :, :3, :3]
    arm = target.anatomy.limbs[2]
    forearm, twist, hand = (
        frames[target.find_bone(name)]
        for name in (arm.segments[1].bone, arm.segments[1].twist_bones[0], arm.end)
    )
    angles = [np.arccos((np.trace(forearm.T @ bone) - 1) / 2) for bone in (twist, hand)]
    assert angles == pytest.approx([0.25, 0.5], abs=0.05)


def test_result_is_independent_of_source_transform_and_slices():
    (source, clip), (target, _) = create_humanoid("cmu"), create_humanoid("unreal")
    expected = Retargeter(source, target, clip).compute_frames()
    matrix = np.eye(4)
    matrix[:3, :3] = 0.01 * np.array([[0.6, -0.8, 0], [0.8, 0.6, 0], [0, 0, 1]])
    matrix[:3, 3] = 3, 4, 5
    retargeter = Retargeter(create_humanoid("cmu", matrix=matrix)[0], target, clip)
    parts = retargeter.compute_frames(0, 7), retargeter.compute_frames(7)
    assert np.abs(np.concatenate(parts) - expected).max() < 1e-9


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"frames": np.zeros((2, 3, 4, 4))}, "frames must be"),
        ({"matrices": np.zeros((2, 4, 4))}, "matrices must have"),
        ({"matrices": np.full((4, 4), np.nan)}, "matrices must"),
        ({"bone_map": {"pelvis": "absent"}}, "no bone 'absent'"),
    ],
)
def test_invalid_argument_raises_error(arguments, message):
    (source, clip), (target, _) = create_humanoid("cmu"), create_humanoid("unreal")
    with pytest.raises(ValueError, match=message):
        Retargeter(source, target, **{"frames": clip} | arguments)


def test_target_without_legs_raises_error():
    source, clip = create_humanoid("cmu")
    bones = [("a", None, (0, 0, 0), (0, 0, 1)), ("b", "a", (0, 0, 1), (0, 0, 2))]
    with pytest.raises(ValueError, match="target must have a pair of legs"):
        Retargeter(source, create_rest_pose(bones, make_rest_frames(bones)), clip)
