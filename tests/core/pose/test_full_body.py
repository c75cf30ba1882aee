"""`Goal.pull`: the trunk and the hips help a limb, while the other limbs stay on their targets."""

from dataclasses import replace

import numpy as np
import pytest
from limit_helpers import compute_limit_violation
from rotation_math import compute_norm, normalize

from dhik_core import Body, Goal, Limits, PoseSolver, Skeleton, Status, solve_pose

TRUNK = {"root": (0, 0, 0), "hips": (0, 0, 1), "spine": (0, 0, 1.1), "chest": (0, 0, 1.3)}
ARM = {"clavicle": (0.03, -0.03, 1.45), "upper": (0.18, 0.02, 1.45), "fore": (0.38, 0.05, 1.25)}
ARM["hand"] = (0.55, -0.05, 1.08)
LEG = {"thigh": (0.1, 0, 0.95), "shin": (0.1, -0.02, 0.5), "foot": (0.1, 0, 0.08)}
ENDS = [("upper", "hand"), ("thigh", "foot")]
BODY = Body("hips", up=(0, 0, 1))
ARM_LENGTH = 0.55


def make_skeleton():
    heads, parents = dict(TRUNK), dict(zip(TRUNK, [None, *TRUNK], strict=False))
    for side, sign in (("_l", 1), ("_r", -1)):
        for limb, parent in ((ARM, "chest"), (LEG, "hips")):
            names = [name + side for name in limb]
            heads |= zip(names, np.array(list(limb.values())) * (sign, 1, 1), strict=True)
            parents |= zip(names, [parent, *names], strict=False)
    offsets = [np.subtract(heads[name], heads.get(parents[name], 0)) for name in heads]
    return Skeleton(list(heads), list(parents.values()), offsets), heads


SKELETON, HEADS = make_skeleton()
REST = np.tile([1.0, 0, 0, 0], (len(SKELETON), 1))
HIPS = SKELETON.index("hips")


def make_goals(pull=1.0, **targets):
    """Return goals for the left hand, the right hand and the feet, at rest unless in `targets`."""
    return [
        Goal(end + side, targets.get(end + side, HEADS[end + side]), root=root + side, pull=pull)
        for root, end in ENDS
        for side in ("_l", "_r")
    ]


def get_points(pose):
    return pose.skeleton.fk(pose.rotations)[..., :3, 3]


def measure_errors(pose, goals):
    points = get_points(pose)
    errors = [
        compute_norm(points[..., SKELETON.index(goal.end), :] - goal.target) for goal in goals
    ]
    return np.stack(np.broadcast_arrays(*errors), -1)


def make_limits():
    """Return hinges that cannot straighten for knees and elbows, and a narrow trunk."""
    locked, limited = np.zeros((2, len(SKELETON), 3), bool)
    minimum, maximum = np.full((len(SKELETON), 3), -0.15), np.full((len(SKELETON), 3), 0.15)
    for joint, name in enumerate(SKELETON.names):
        if name.startswith("shin"):
            locked[joint, 1:], limited[joint, 0] = True, True
            minimum[joint, 0], maximum[joint, 0] = 0, 2.2
        limited[joint] |= name.startswith(("spine", "chest", "clavicle"))
    return Limits(locked, limited, minimum, maximum)


def sample_targets(seed, count, radii):
    generator = np.random.default_rng(seed)
    directions = normalize(generator.normal(size=(count, 3)))
    return HEADS["upper_l"] + directions * generator.uniform(*radii, (count, 1)) * ARM_LENGTH


def make_path(seed, times):
    frequencies, phases = np.random.default_rng(seed).uniform((2, 0), (9, 7), (3, 2)).T
    return HEADS["upper_l"] + 1.1 * np.sin(times[:, None] * frequencies + phases)


def test_body_stays_within_reach():
    goals = make_goals(hand_l=sample_targets(0, 200, (0.35, 0.99)))
    pose = solve_pose(SKELETON, REST, goals, body=BODY)
    plain = solve_pose(SKELETON, REST, [replace(goal, pull=0.0) for goal in goals])
    assert np.array_equal(pose.rotations, plain.rotations)
    assert (pose.skeleton.offsets == SKELETON.offsets).all()


def test_trunk_bends_before_hips_move():
    distances = np.array([[0.6], [0.7], [1.15]])
    goals = make_goals(hand_l=HEADS["upper_l"] + distances * normalize(np.array([0, -1, -0.5])))
    pose = solve_pose(SKELETON, REST, goals[:1] + goals[2:], body=BODY)
    assert all((outcome.status == Status.SUCCESS).all() for outcome in pose.outcomes)
    for name in ("clavicle_l", "chest", "spine"):
        assert (pose.rotations[:, SKELETON.index(name), 0] < 1 - 1e-6).all()
    travel = compute_norm(get_points(pose)[:, HIPS] - HEADS["hips"])
    assert travel[:2].max() < 1e-8 and travel[2] > 0.05


@pytest.mark.parametrize("limits", [None, make_limits()], ids=["free", "limited"])
@pytest.mark.parametrize("other_pull", [0.0, 1.0])
def test_other_limbs_stay_on_their_targets(limits, other_pull):
    targets = sample_targets(1, 600, (1, 5))
    goals = [make_goals(hand_l=targets)[0], *make_goals(other_pull)[1:]]
    pose = solve_pose(SKELETON, REST, goals, limits, 1e-6, BODY)
    errors = measure_errors(pose, goals)
    assert errors[:, 1:].max() < 1e-5 * ARM_LENGTH
    unpulled = solve_pose(SKELETON, REST, make_goals(0.0, hand_l=targets), limits)
    assert (errors[:, 0] < unpulled.outcomes[0].error + 1e-6).all()
    assert np.allclose(errors[:, 0], pose.outcomes[0].error)
    assert not limits or compute_limit_violation(limits, pose.rotations).max() < 1e-6


@pytest.mark.parametrize("limits", [None, make_limits()], ids=["free", "limited"])
@pytest.mark.parametrize("seed", range(4))
def test_body_moves_continuously(seed, limits):
    targets = make_path(seed, np.linspace(0, 1, 3000))
    pose = solve_pose(SKELETON, REST, make_goals(hand_l=targets), limits, 1e-6, BODY)
    roots = [SKELETON.index(name) for name in ("hips", "chest", "upper_l", "upper_r", "thigh_l")]
    steps = compute_norm(np.diff(get_points(pose)[:, roots], axis=0)).max(-1)
    # Like a knee, the body moves several times as fast as the target just before it is taut.
    assert steps.max() < 8 * compute_norm(np.diff(targets, axis=0)).max()


def test_pulling_arm_stays_straight():
    targets = np.linspace((0.2, -0.45, 1.0), (0.2, -0.45, 0.3), 200)
    goals = make_goals(hand_l=targets, hand_r=targets * (-1, 1, 1))
    points = get_points(solve_pose(SKELETON, REST, goals, None, 1e-5, BODY))
    links = np.diff(points[:, SKELETON.path("upper_l", "hand_l")], axis=1)
    assert compute_norm(np.diff(normalize(links), axis=1)).max() < np.radians(1.5)


def test_pull_and_influence_scale_the_motion():
    target, fractions = HEADS["upper_l"] + (0, -0.9, 0), np.linspace(0, 1, 501)
    for name in ("pull", "influence"):
        goals = [*make_goals(0.0)[2:], replace(make_goals(hand_l=target)[0], **{name: fractions})]
        shoulders = get_points(solve_pose(SKELETON, REST, goals, body=BODY))
        shoulders = shoulders[:, SKELETON.index("upper_l")]
        assert np.allclose(shoulders[0], HEADS["upper_l"], atol=1e-12)
        assert compute_norm(np.diff(shoulders, axis=0)).max() < 0.01
        assert compute_norm(shoulders[-1] - target) < ARM_LENGTH * 1.01


def test_hands_do_not_undo_a_crouch():
    offsets = SKELETON.offsets - np.outer(np.arange(len(SKELETON)) == HIPS, (0, 0, 0.35))
    goals = make_goals(hand_l=(0.73, 0, 1.45), hand_r=(-0.73, 0, 1.45))
    pose = solve_pose(SKELETON.replace(offsets=offsets), REST, goals, body=BODY)
    assert get_points(pose)[HIPS, 2] == pytest.approx(0.65)
    assert measure_errors(pose, goals)[2:].max() < 1e-6


def test_feet_hold_raised_hips_down():
    offsets = SKELETON.offsets + np.outer(np.arange(len(SKELETON)) == HIPS, (0, 0, 0.2))
    goals = make_goals()
    pose = solve_pose(SKELETON.replace(offsets=offsets), REST, goals, body=BODY)
    assert measure_errors(pose, goals).max() < 1e-6


def test_lone_limb_takes_the_body_anywhere():
    goals = make_goals(hand_l=sample_targets(2, 100, (1, 20)))[:1]
    pose = solve_pose(SKELETON, REST, goals, tolerance=1e-6)
    assert (pose.outcomes[0].status == Status.SUCCESS).all()


def test_fixed_hips_do_not_translate():
    goals = make_goals(hand_l=(2, -2, 1))
    pose = solve_pose(SKELETON, REST, goals, body=replace(BODY, translates=False))
    assert pose.skeleton is SKELETON and pose.rotations[SKELETON.index("chest"), 0] < 0.9999


def test_trunk_goal_is_solved_first_and_gives_way():
    chest = Goal("chest", (0, -0.1, 1.1 + 0.03**0.5), root="spine")
    hands = np.array([(0.3, -0.5, 1.2), (0.3, -1.0, 1.2)])
    pose = solve_pose(SKELETON, REST, [chest, make_goals(hand_l=hands)[0]], body=BODY)
    assert pose.outcomes[0].status.tolist() == [Status.SUCCESS, Status.PULLED]
    assert (pose.outcomes[1].status == Status.SUCCESS).all()


def test_result_does_not_depend_on_other_entries():
    solver = PoseSolver(SKELETON, make_goals(), make_limits(), body=BODY)
    targets = [sample_targets(3, 30, (0.5, 3)), *(goal.target for goal in make_goals()[1:])]
    batch = solver.solve(REST, targets=targets)
    for index in reversed(range(30)):
        single = solver.solve(REST, targets=[targets[0][index], *targets[1:]])
        assert np.array_equal(single.rotations, batch.rotations[index])
        assert np.array_equal(single.skeleton.offsets, batch.skeleton.offsets[index])


def test_invalid_arguments_are_named():
    with pytest.raises(ValueError, match="under the hips 'chest', got the root 'thigh_l'"):
        solve_pose(SKELETON, REST, make_goals(), body=Body("chest"))
    with pytest.raises(ValueError, match="pull"):
        solve_pose(SKELETON, REST, make_goals(2.0))
    with pytest.raises(ValueError, match="up"):
        Body(up=(0, 0, 0))
