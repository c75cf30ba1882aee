"""Poses have no jump under influence, limits and a floor, and floors mirror."""

import numpy as np
import pytest
from chain_helpers import compute_max_steps
from rig_helpers import (
    compute_rig_points,
    make_chain_rig,
    make_goal,
    make_leg_rig,
    make_rest_rotations,
)
from rotation_math import (
    IDENTITY,
    X,
    Y,
    Z,
    compute_angle_between,
    compute_norm,
    convert_from_axis_angle,
    make_random_rotations,
    normalize,
)
from seeded_arms import ARM_CLASSES, FRAME_COUNT, find_jumps, make_arm

from dhik_core import Arc, Catenary, Fabrik, GaveWay, Limits, ShapeIK, Status, solve_pose


def make_bent_chain(bone_count):
    """Return a rig of length 1, and a start pose that is bent by 0.6 radians about Z."""
    rig = make_chain_rig(np.full(bone_count, 1 / bone_count))
    return rig, convert_from_axis_angle(Z, np.r_[-0.3, np.full(bone_count - 1, 0.6 / bone_count)])


def sample_targets(frames, phase=0.0):
    """Return a smooth path that goes up to 110 degrees around the root."""
    angles = 2 * np.pi * frames / FRAME_COUNT + phase
    azimuths, elevations = 1.9 * np.sin(angles), 0.7 * np.sin(2 * angles + 1)
    directions = [np.sin(azimuths), np.cos(azimuths), np.tan(elevations)]
    return normalize(np.stack(directions, 1)) * (0.7 + 0.25 * np.sin(3 * angles))[:, None]


def solve_points(rig, start, targets, limits=None, **settings):
    pose = solve_pose(rig.skeleton, start, [make_goal(rig, targets, **settings)], limits)
    return compute_rig_points(rig, pose.rotations)


@pytest.mark.parametrize(("bone_count", "has_tail"), [(3, False), (3, True), (8, True), (20, True)])
@pytest.mark.parametrize("influence", [0.2, 0.5, 0.8])
@pytest.mark.parametrize(
    "settings",
    [{}, {"pole": 3 * Z}, {"orientation": IDENTITY}, {"pole": 3 * Z, "orientation": IDENTITY}],
)
def test_partial_influence_has_bounded_steps(bone_count, has_tail, influence, settings):
    rig, start = make_bent_chain(bone_count)
    rig = rig._replace(tip=np.multiply(rig.tip, has_tail))
    targets = sample_targets(np.arange(0, FRAME_COUNT, 0.25)) * (1 if has_tail else 2 / 3)
    full_steps = compute_max_steps(solve_points(rig, start, targets, **settings))
    steps = compute_max_steps(solve_points(rig, start, targets, influence=influence, **settings))
    assert steps.max() < 1.5 * full_steps.max()


@pytest.mark.parametrize("influence", [0.15, 0.5, 0.8])
@pytest.mark.parametrize("name", ["pole", "orientation"])
def test_partial_influence_is_continuous_through_half_turn(influence, name):
    rig, start = make_chain_rig([0.45, 0.45, 0.1]), make_bent_chain(3)[1]

    def solve_turn(frames):
        angles = 2 * np.pi * frames / FRAME_COUNT
        values = {
            "pole": np.outer(np.cos(angles), X) + np.outer(np.sin(angles), Z),
            "orientation": convert_from_axis_angle(Z, angles),
        }
        return solve_points(rig, start, 0.5 * Y, influence=influence, **{name: values[name]})

    assert not len(find_jumps(solve_turn)[0])


@pytest.mark.parametrize("pole", [None, X, -X, Z])
@pytest.mark.parametrize("degrees", [0, 100, 170])
def test_influence_fades_evenly(pole, degrees):
    rig, start = make_bent_chain(4)
    target = 0.6 * (np.cos(np.radians(degrees)) * Y + np.sin(np.radians(degrees)) * X)
    goal = make_goal(rig, target, pole=pole, influence=np.linspace(0, 1, 21))
    rotations = solve_pose(rig.skeleton, start, [goal]).rotations
    steps = compute_angle_between(rotations[1:], rotations[:-1])
    assert np.ptp(steps, axis=0).max() < 1e-6


@pytest.mark.parametrize("arm_class", ["ball", "human", "free"])
def test_limited_arms_rarely_jump(arm_class):
    """Each of these 24 arms has 120 frames. benchmarks/continuity.py compares with Blender."""
    jump_count, frames = 0, np.arange(FRAME_COUNT + 1)
    for seed in range(ARM_CLASSES.index(arm_class), 24 * len(ARM_CLASSES), len(ARM_CLASSES)):
        arm = make_arm(seed)
        jump_frames, points = find_jumps(arm.solve_points)
        jump_count += len(jump_frames)
        assert (compute_norm(points[:, -1] - arm.sample_goal(frames).target) < 1e-4).mean() > 0.99
    assert jump_count <= 12


@pytest.mark.parametrize(("has_orientation", "max_jump_count"), [(False, 111), (True, 108)])
def test_robot_arms_have_bounded_jump_count(has_orientation, max_jump_count):
    """Each case has 44 arms, which benchmarks/continuity.py does not use."""
    arms = map(make_arm, range(2016 + ARM_CLASSES.index("robot"), 2016 + 528, len(ARM_CLASSES)))
    arms = [arm for arm in arms if ("orientation" in arm.controls) == has_orientation]
    assert sum(len(find_jumps(arm.solve_points)[0]) for arm in arms) <= max_jump_count


@pytest.mark.parametrize("elbow_angle", [-1.0, -0.1, 0.1, 1.0])
def test_robot_elbow_keeps_side_of_start_pose(elbow_angle):
    rig, axes = make_chain_rig([0.1, 0.45, 0.45]), np.array([Y, X, X])
    limits = Limits(axes == 0, True, -2.0, 2.0)
    start = convert_from_axis_angle(axes, np.array([0, -0.5 * elbow_angle, elbow_angle]))
    angles = np.random.default_rng(0).uniform([-1, -1, 0.5], [1, 1, 1.5], (100, 3))
    angles[:, 2] *= np.sign(elbow_angle)
    targets = compute_rig_points(rig, convert_from_axis_angle(axes, angles))[:, -1]
    pose = solve_pose(rig.skeleton, start, [make_goal(rig, targets)], limits)
    assert (pose.outcomes[0].status == Status.SUCCESS).all()
    assert (pose.rotations[:, 2, 0] * pose.rotations[:, 2, 1] * elbow_angle > 0).all()


def test_hinges_keep_their_side_as_root_reaches_its_limit():
    rig, angles = make_chain_rig([0.25] * 4), np.radians(np.linspace(-50, 50, 201))
    targets = 0.85 * np.stack([np.sin(angles), np.cos(angles), 0 * angles], 1)
    limits = Limits([True, True, False], True, -np.pi / 3, np.pi / 3)
    points = solve_points(rig, make_rest_rotations(rig.skeleton), targets, limits)
    assert compute_norm(points[:, -1] - targets).max() < 1e-8
    assert compute_max_steps(points).max() < 0.01


@pytest.mark.parametrize("bone_count", [2, 3, 5])
@pytest.mark.parametrize(("min_angle", "expected_side"), [(-2.5, -1), (0, 1)])
@pytest.mark.parametrize("sideways", [0, 0.3])
def test_pole_selects_hinge_side_within_limits(bone_count, min_angle, expected_side, sideways):
    rig = make_chain_rig(np.full(bone_count, 1 / bone_count))
    start = convert_from_axis_angle(Z, np.r_[-0.1, np.full(bone_count - 1, 0.2 / bone_count)])
    minimum = np.r_[-2.5, np.full(bone_count - 1, min_angle)][:, None]
    limits = Limits([True, True, False], True, minimum, 2.5)
    points = solve_points(rig, start, 0.7 * Y, limits, pole=(-1, 0.3, sideways))
    assert points[-1] == pytest.approx(0.7 * Y, abs=1e-8)
    assert (np.sign(points[1:-1, 0]) == expected_side).all()


def test_free_hand_keeps_orientation_when_limits_block_target():
    rig, generator = make_chain_rig([0.5, 0.5, 0]), np.random.default_rng(0)
    limits = Limits(limited=np.arange(3)[:, None] == 0, minimum=-0.3, maximum=0.3)
    goal = make_goal(rig, 0.5 * Y, orientation=make_random_rotations(generator, 20))
    (outcome,) = solve_pose(
        rig.skeleton, make_rest_rotations(rig.skeleton), [goal], limits
    ).outcomes
    assert (outcome.status == Status.LIMITED).all()
    assert not (outcome.gave_way & GaveWay.ORIENTATION).any()


@pytest.mark.parametrize("bone_count", [3, 4, 6, 20])
@pytest.mark.parametrize("pole", [None, (0.5, 0, -2)])
def test_floor_causes_no_jump(bone_count, pole):
    rig, start = make_bent_chain(bone_count)

    def solve_path(frames):
        return solve_points(rig, start, sample_targets(frames), pole=pole, floor=(0, 0, 1, 0.25))

    jump_frames, points = find_jumps(solve_path)
    assert points[..., 2].min() > -0.25 - 1e-8
    assert not len(jump_frames)


@pytest.mark.parametrize("bone_count", [3, 4])
def test_deflected_chains_have_bounded_jump_count(bone_count):
    """Chains that are folded tight can still change sides within a fraction of a frame."""
    rig, generator = make_bent_chain(bone_count)[0], np.random.default_rng(bone_count)
    jump_count = 0
    for _ in range(100):
        axis, angle = normalize(generator.normal(size=3) * [1, 0, 1]), generator.uniform(0, 1.2)
        start = convert_from_axis_angle(axis, np.full(bone_count, angle / bone_count))
        height, phase = generator.uniform([0.05, 0], [0.3, 2 * np.pi])

        def solve_path(frames, start=start, height=height, phase=phase):
            return solve_points(rig, start, sample_targets(frames, phase), floor=(0, 0, 1, height))

        jump_count += len(find_jumps(solve_path)[0])
    assert jump_count <= 6


@pytest.mark.parametrize("has_hinge", [False, True])
@pytest.mark.parametrize(
    ("height", "stride", "pole_offset", "pole_sway", "is_deflected"),
    [(0.85, 0.4, 0, 1, False), (0.45, 0.15, 0, 1, False), (0.3, 0.1, 0, 0, True)]
    + [(0.3, 0.1, pole_offset, 0.2, True) for pole_offset in (-0.3, 0.3)],
    ids=["walk", "crouch", "kneel", "kneel_left", "kneel_right"],
)
def test_floor_causes_no_jump_in_leg_with_pole(
    has_hinge, height, stride, pole_offset, pole_sway, is_deflected
):
    """A knee that touches the floor needs a pole that stays on one side of the leg's plane."""
    rig = make_leg_rig()
    start = make_rest_rotations(rig.skeleton)
    limits = Limits([[0, 0, 0], [0, 1, 1]], [[0, 0, 0], [1, 0, 0]], 0, 2.8) if has_hinge else None

    def solve_path(frames):
        angles = 2 * np.pi * frames / FRAME_COUNT
        targets = np.outer(0.4 * is_deflected + stride * np.sin(angles), Y)
        targets += np.outer(0.1 * np.cos(2 * angles) + 0.05 - height, Z)
        poles = np.outer(pole_offset + pole_sway * np.sin(3 * angles), X) - 2 * Y
        return solve_points(rig, start, targets, limits, pole=poles, floor=(0, 0, 1, height))

    jump_frames, points = find_jumps(solve_path)
    assert not len(jump_frames)
    assert points[..., 2].min() > -height - 1e-6
    assert (points[:, 1, 2].min() < 1e-3 - height) == is_deflected


@pytest.mark.parametrize("bone_count", [2, 3, 4, 12])
@pytest.mark.parametrize("solver", [Fabrik(), ShapeIK(Arc()), ShapeIK(Catenary())])
def test_other_floor_side_mirrors_pose(bone_count, solver):
    rig, start = make_bent_chain(bone_count)
    targets, mirror = sample_targets(np.arange(0.0, FRAME_COUNT, 3)), np.array([-1, 1, 1])
    settings = {"solver": solver, "floor": (0, 0, 1, 0.1)}
    points = solve_points(rig, start, targets, **settings)
    mirrored = solve_points(
        rig, start * [1, 1, -1, -1], targets * mirror, floor_side=-1, **settings
    )
    assert mirrored * mirror == pytest.approx(points, abs=1e-6)


def test_invalid_floor_side_raises_error():
    with pytest.raises(ValueError, match=r"floor_side must be 1 or -1, got 0\.5"):
        solve_points(*make_bent_chain(2), Y, floor_side=0.5)
