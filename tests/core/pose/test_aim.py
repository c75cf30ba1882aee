"""The `Aim` solver."""

import numpy as np
import pytest
from limit_helpers import compute_limit_violation
from rig_helpers import make_chain_rig
from rotation_math import compute_norm, normalize

from dhik_core import Aim, GaveWay, Goal, Limits, Skeleton, Status, solve_pose

RIG = make_chain_rig([0.1, 0.3, 0.2])
NAMES, REST = RIG.skeleton.names, np.tile([1.0, 0, 0, 0], (3, 1))


def solve_aim(target, limits=None, solver=None, skeleton=RIG.skeleton, start=REST, **fields):
    goal = Goal(NAMES[-1], target, solver or Aim(), tip=RIG.tip, **fields)
    return solve_pose(skeleton, start, [goal], limits, 1e-7)


def measure_aim_error(pose, target, axis=(0, 1, 0)):
    frame = pose.skeleton.fk(pose.rotations)[..., -1, :3, :]
    return compute_norm(normalize(frame[..., :3] @ axis) - normalize(target - frame[..., 3]))


def get_angles(pose):
    return 2 * np.arccos(np.abs(pose.rotations[..., 0]).clip(max=1))


@pytest.mark.parametrize("axis", [*np.eye(3), *-np.eye(3)], ids=str)
def test_axis_points_at_target_from_any_pose_and_scale(axis):
    generator = np.random.default_rng(0)
    scales = generator.uniform(0.5, 2, (200, 3, 3)) * generator.choice([1, 1, -1], (200, 3, 3))
    start, targets = generator.normal(size=(200, 3, 4)), generator.normal(size=(200, 3))
    skeleton = RIG.skeleton.replace(scales=scales)
    pose = solve_aim(targets, None, Aim(axis), skeleton, start)
    assert measure_aim_error(pose, targets, axis).max() < 1e-9
    assert (pose.outcomes[0].status == Status.SUCCESS).all()


def test_target_on_the_axis_changes_nothing():
    assert get_angles(solve_aim((0, 5, 0), pole=(0, 1, 3))).max() < 1e-7


def test_rotation_is_shared_by_length_and_stiffness():
    angles = get_angles(solve_aim((30, 30, 0)))
    assert angles / angles.sum() == pytest.approx([1 / 6, 3 / 6, 2 / 6], abs=1e-3)
    stiffness = np.outer([0, 0.9, 0], np.ones(3))
    angles = get_angles(solve_aim((30, 30, 0), Limits(stiffness=stiffness)))
    assert angles[1] < 0.2 * angles[0]


def test_pole_is_up():
    generator = np.random.default_rng(1)
    targets, poles = generator.normal(size=(2, 100, 3)) * 3
    pose = solve_aim(targets, pole=poles)
    x, _, z, head = np.moveaxis(pose.skeleton.fk(pose.rotations)[:, -1, :3], -1, 0)
    assert np.abs((x * (poles - head)).sum(-1)).max() < 1e-9
    assert ((z * (poles - head)).sum(-1) > 0).all()
    assert not (pose.outcomes[0].gave_way & GaveWay.POLE).any()


def test_limits_hold_and_other_joints_make_up():
    maximum = np.outer([0.5, 0.1, 0.5], np.ones(3))
    limits = Limits(limited=np.ones((3, 3), bool), minimum=-maximum, maximum=maximum)
    angles = np.linspace(0, 2.5, 400)
    targets = 20 * np.stack([np.sin(angles), np.cos(angles), 0 * angles], -1)
    pose = solve_aim(targets, limits)
    assert compute_limit_violation(limits, pose.rotations).max() < 1e-6
    assert measure_aim_error(pose, targets)[angles < 1.05].max() < 1e-6
    assert (pose.outcomes[0].status[angles > 1.15] == Status.LIMITED).all()
    assert get_angles(pose)[-1] == pytest.approx([0.5, 0.1, 0.5], abs=1e-3)
    assert np.abs(np.diff(get_angles(pose), axis=0)).max() < 0.03


def test_turret_with_two_hinges_aims_anywhere():
    skeleton = Skeleton(["pan", "tilt"], [None, "pan"], [(0, 0, 0), (0, 0, 0.3)])
    limits = Limits(locked=[(True, True, False), (False, True, True)])
    targets = 3 * normalize(np.random.default_rng(2).normal(size=(200, 3)))
    pose = solve_pose(skeleton, REST[:2], [Goal("tilt", targets, Aim())], limits, 1e-6)
    assert measure_aim_error(pose, targets).max() < 1e-5


def test_aim_leaves_shared_joints_to_a_position_goal():
    position = Goal(NAMES[1], (0.1, 0.3, 0), tip=(0, 0.3, 0))
    pose = solve_pose(RIG.skeleton, REST, [Goal(NAMES[2], (2, 0, 1), Aim()), position])
    assert [outcome.status for outcome in pose.outcomes] == [Status.SUCCESS] * 2
    assert measure_aim_error(pose, np.array([2, 0, 1])) < 1e-9


def test_target_on_the_joint_gives_a_finite_pose():
    assert np.isfinite(solve_aim((0, 0.4, 0), pole=(0, 0.4, 0)).rotations).all()
    with pytest.raises(ValueError, match="axis must not be zero"):
        Aim((0, 0, 0))
