"""Twist joints and links of negligible length never bend."""

import numpy as np
import pytest
from rig_helpers import ChainRig, compute_rig_points, make_goal, make_rest_rotations
from rotation_math import (
    Y,
    compute_angle_between,
    convert_from_rotation_vector,
    convert_to_matrix,
    make_random_rotations,
    normalize,
)

from dhik_core import GaveWay, Goal, Limits, Skeleton, Status, rotation_part, solve_pose

ARM_NAMES = ["upper", "upper_twist", "fore", "fore_twist", "wrist_twist", "hand"]
TWIST_NAMES = ["upper_twist", "fore_twist", "wrist_twist"]
ARM = Skeleton(ARM_NAMES, [None, *ARM_NAMES[:-1]], np.outer([0, 0.25, 0.25, 0.2, 0.2, 0.1], Y))


def make_random_arm(generator):
    """Return `ARM` with arbitrary bone axes, and twist joints that are slightly out of line."""
    axes = convert_to_matrix(make_random_rotations(generator, 6))
    parent_axes = np.r_[np.eye(3)[None], axes[:-1]].swapaxes(1, 2)
    offsets = ARM.offsets + generator.normal(size=(6, 3)) * 0.003
    return ARM.replace(
        offsets=np.einsum("nij,nj->ni", parent_axes, offsets), rest=parent_axes @ axes
    )


def compute_bend_angles(points):
    links = normalize(np.diff(points, axis=-2))
    return np.arccos(np.clip((links[..., :-1, :] * links[..., 1:, :]).sum(-1), -1, 1))


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize(
    "limits", [None, Limits(limited=np.arange(6)[:, None] == 0, minimum=-0.7, maximum=0.7)]
)
def test_twist_joints_do_not_bend(seed, limits):
    generator = np.random.default_rng(seed)
    arm = make_random_arm(generator)
    start = make_rest_rotations(arm)
    targets = 0.7 * normalize(Y + 0.2 * generator.normal(size=(20, 3)))
    orientations = make_random_rotations(generator, 20)
    goal = Goal("hand", targets, orientation=orientations, twist_joints=TWIST_NAMES)
    (outcome,) = solve_pose(arm, start, [goal], limits).outcomes
    assert (outcome.status == Status.SUCCESS).all()
    assert not (outcome.gave_way & GaveWay.ORIENTATION).any()
    assert limits or not outcome.gave_way.any()
    assert np.degrees(compute_bend_angles(outcome.points[:, :-1])[:, [0, 2, 3]]).max() < 6
    segment_lengths = np.linalg.norm(np.diff(outcome.points[:, [0, 2, 5]], axis=1), axis=-1)
    expected = np.linalg.norm(np.diff(arm.fk(start)[[0, 2, 5], :3, 3], axis=0), axis=-1)
    assert abs(segment_lengths - expected).max() < 1e-12


def solve_hand_rolls(rolls):
    orientations = convert_from_rotation_vector(np.outer(rolls, Y))
    goal = Goal("hand", Y, orientation=orientations, twist_joints=TWIST_NAMES)
    return solve_pose(ARM, make_rest_rotations(ARM), [goal]).rotations


def test_forearm_twist_joints_share_hand_roll():
    expected = convert_from_rotation_vector(np.outer([0, 0, 0, 0.5, 0.5, 0.5], Y))
    assert compute_angle_between(solve_hand_rolls([1.5])[0], expected).max() < 1e-6


def test_shared_roll_is_continuous_through_half_turn():
    rotations = solve_hand_rolls(np.linspace(0, 2 * np.pi, 721))
    assert np.degrees(compute_angle_between(rotations[1:], rotations[:-1])).max() < 3


@pytest.mark.parametrize("name", ["upper", "hand", "missing"])
def test_twist_joint_outside_path_raises_error(name):
    with pytest.raises(ValueError, match=f"twist_joints must be between .* got '{name}'"):
        solve_pose(ARM, make_rest_rotations(ARM), [Goal("hand", Y, twist_joints=[name])])


@pytest.mark.parametrize("noise", [0, 1e-8, 1e-5])
@pytest.mark.parametrize("link_index", range(5))
def test_negligible_link_does_not_determine_orientations(noise, link_index):
    generator = np.random.default_rng(link_index)
    links = generator.normal(size=(5, 3)) * 0.1 + 0.25 * Y
    names = list("abcde")
    start = make_random_rotations(generator, 5, spread=0.1)
    orientations = []
    for _ in range(2):
        links[link_index] = noise * generator.normal(size=3)
        skeleton = Skeleton(names, [None, *names[:-1]], np.r_[np.zeros((1, 3)), links[:-1]])
        rig = ChainRig(skeleton, links[-1])
        tip = compute_rig_points(rig, start)[-1]
        pose = solve_pose(skeleton, start, [make_goal(rig, [tip + 1e-7, 0.7 * tip])])
        assert (pose.outcomes[0].status == Status.SUCCESS).all()
        assert compute_angle_between(pose.rotations[0], start).max() < 1e-4
        orientations.append(rotation_part(skeleton.fk(pose.rotations[1])))
    assert compute_angle_between(*orientations).max() < 1e-2
