"""Locking synthetic clips, on their own floor and on terrain."""

import numpy as np
import pytest
from foot_helpers import create_motion, get_joints, lock_gait
from foot_measures import compute_knee_angles, list_missed_goals
from gaits import (
    ANKLE_HEIGHT,
    TERRAIN_SAMPLES,
    TERRAINS,
    TOE_HEIGHT,
    add_errors,
    ease,
    make_height_field,
    make_stand,
    make_walk,
    remove_travel,
)

from dhik_core import Contact, FootPart, Ground, LegMotion, lock_feet


def make_ground(compute_height, y_values=TERRAIN_SAMPLES):
    return Ground(*make_height_field(compute_height, y_values))


@pytest.mark.parametrize("seed", range(12))
def test_random_walk_meets_goals_and_keeps_bone_lengths(seed):
    generator = np.random.default_rng(seed)
    frame_rate, leg_count = generator.choice([24, 30, 60, 120]), generator.choice([2, 4])
    period, stride = generator.uniform(0.9, 1.4), generator.uniform(0.6, 1.1)
    gait = make_walk(frame_rate, period=period, stride=stride, leg_count=leg_count)
    gait = add_errors(gait, seed)
    joints, lock = lock_gait(gait)
    assert not list_missed_goals(list(joints), list(gait.joints), frame_rate)
    lengths = [np.linalg.norm(np.diff(points, axis=2), axis=3) for points in (joints, gait.joints)]
    assert np.allclose(*lengths)
    assert np.allclose(lock.body_transforms[:, :3, 3], joints[0, :, 0] - gait.joints[0, :, 0])


def test_leading_reference_pose_is_kept_and_does_not_affect_later_frames():
    gait = add_errors(make_walk(), 0)
    repeated = np.concatenate([gait.joints[:, :1], gait.joints[:, :-7]], 1)  # Not a loop.
    with_reference = repeated.copy()
    with_reference[:, 0] = gait.joints[:, 8] + (0.3, 0.3, 0)
    expected, actual = (
        lock_gait(gait._replace(joints=joints))[0] for joints in (repeated, with_reference)
    )
    assert np.allclose(actual[:, 1:], expected[:, 1:], atol=1e-3)
    assert np.allclose(actual[:, 0, :, :2], with_reference[:, 0, :, :2])


def test_clean_walk_hardly_changes():
    gait = make_walk()
    assert np.abs(lock_gait(gait)[0] - gait.joints).max() < 0.015


@pytest.mark.parametrize("is_in_place", [False, True])
def test_loop_still_loops(is_in_place):
    gait = make_walk(cycle_count=1)
    wobble = 0.02 * np.sin(np.linspace(0, 4 * np.pi, 31) + 1)[:, None, None]
    gait = remove_travel(gait) if is_in_place else gait
    gait = gait._replace(joints=gait.joints + wobble)
    offsets = lock_gait(gait)[0] - gait.joints
    assert np.abs(offsets).max() > 0.01 and np.allclose(offsets[:, 0], offsets[:, -1], atol=1e-6)


def test_in_place_foot_moves_at_constant_velocity():
    gait = add_errors(remove_travel(make_walk()), 1)
    steps = np.diff(lock_gait(gait)[0][0, 30:43, 3], axis=0)
    assert np.ptp(steps, axis=0).max() < 1e-9 and steps[0, 1] == pytest.approx(1 / 30, rel=0.1)


@pytest.mark.parametrize("frame_count", [10, 90])
def test_pivoting_foot_turns_about_its_toe(frame_count):
    headings = ease((np.arange(150) - 30) / frame_count)
    joints = lock_gait(add_errors(make_stand(0 * headings, headings), 2, drift=0.02))[0]
    chords = joints[0, :, 2] - joints[0, :, 3]
    assert np.ptp(np.arctan2(chords[:, 1], chords[:, 0])) == pytest.approx(1, abs=0.02)
    assert np.ptp(joints[0, 3:-3, 3], axis=0).max() < 1e-9


def test_jump_keeps_its_flight():
    heights = np.maximum(0.4 - 5 * (np.arange(60) / 30 - 1) ** 2, 0)
    joints = lock_gait(add_errors(make_stand(heights, 0 * heights), 3, drift=0.02))[0]
    assert np.abs(joints[:, :, 3, 2] - joints[:, :1, 3, 2] - heights).max() < 0.025


def test_steps_are_kept_and_drift_in_one_position_is_leveled():
    climb = make_walk()
    climb = climb._replace(joints=lock_gait(climb, make_ground(TERRAINS["upstairs"]))[0])
    assert np.abs(lock_gait(climb)[0] - climb.joints).max() < 0.05
    march = make_walk(stride=0, cycle_count=8)
    drift = np.linspace(0, 0.5, march.joints.shape[1])[:, None, None] * (0, 0, 1)
    joints, lock = lock_gait(march._replace(joints=march.joints + drift))
    assert np.ptp(joints[:, :, 3, 2][march.is_planted]) < 0.02 and lock.floor_drift > 0.4


@pytest.mark.parametrize("height", [0, TOE_HEIGHT])
def test_flat_ground_changes_nothing(height):
    gait = make_walk()
    gait = gait._replace(
        joints=gait.joints + (add_errors(gait, 4).joints - gait.joints) * (1, 1, 0)
    )
    on_ground = lock_gait(gait, make_ground(lambda _: height))[0]
    assert np.allclose(on_ground, lock_gait(gait)[0], atol=1e-9)


@pytest.mark.parametrize("name", TERRAINS)
@pytest.mark.parametrize("leg_count", [2, 4])
def test_feet_land_on_terrain_and_clear_it(name, leg_count):
    gait, compute_height = make_walk(leg_count=leg_count), TERRAINS[name]
    joints = lock_gait(gait, make_ground(compute_height))[0]
    clearances = (
        joints[..., 2:, 2] - compute_height(joints[..., 2:, 1]) - (ANKLE_HEIGHT, TOE_HEIGHT)
    )
    assert clearances.min() > -0.002 and clearances[..., 1][gait.is_planted].max() < 0.01
    is_held = gait.is_planted[:, 1:] & gait.is_planted[:, :-1]
    assert np.abs(np.diff(joints[:, :, 3], axis=1))[is_held].max() < 1e-6
    assert compute_knee_angles(list(joints)).min() > 20


def test_feet_tilt_and_quadruped_pitches_with_slope():
    gait = make_walk(leg_count=4)
    joints = lock_gait(gait, make_ground(TERRAINS["uphill"]))[0]

    def measure_pitch(vector):
        return np.arctan2(vector[2], -vector[1])

    foot, flat_foot = (points[0, 32, 3] - points[0, 32, 2] for points in (joints, gait.joints))
    assert measure_pitch(foot) - measure_pitch(flat_foot) == pytest.approx(
        np.arctan(0.25), abs=0.01
    )
    spine = (joints[0, :, 0] - joints[2, :, 0]).mean(0)
    assert measure_pitch(spine) == pytest.approx(np.arctan(0.25), abs=0.03)


def test_foot_without_ground_keeps_its_height():
    gait = make_walk()
    joints, lock = lock_gait(gait, make_ground(lambda _: 0.2, [-1.9, 3]))
    heights = joints[:, :, 3, 2]
    assert lock.is_ground_missing[:, 80:].all() and not lock.is_ground_missing[:, :30].any()
    assert np.allclose(heights[gait.is_planted & lock.is_ground_missing], TOE_HEIGHT)
    assert np.allclose(heights[gait.is_planted & ~lock.is_ground_missing], TOE_HEIGHT + 0.2)


def test_roof_and_underside_are_not_ground():
    layers = [make_height_field(lambda _, z=z: z, [-8, 3]) for z in (-0.1, 0.3, 3)]
    triangles = np.vstack([layer[1] + 4 * index for index, layer in enumerate(layers)])
    joints = lock_gait(make_walk(), Ground(np.vstack([layer[0] for layer in layers]), triangles))[0]
    assert joints[:, :, 3, 2].min() == pytest.approx(0.3 + TOE_HEIGHT)


def test_leg_without_contacts_goes_with_the_body():
    gait = make_stand(np.zeros(20), np.zeros(20))
    lock = lock_feet(
        create_motion(gait), [Contact(0, FootPart.HEEL, 3, 9)], make_ground(lambda _: 1)
    )
    assert np.allclose(get_joints(lock.frames), gait.joints + np.array([0, 0, 1]))


def test_invalid_arguments_raise_value_error():
    motion = create_motion(make_walk())
    for call, pattern in (
        (lambda: lock_feet(motion, []), "at least one contact"),
        (lambda: lock_feet(motion, [Contact(0, FootPart.TOE, 5, 500)]), "121 frames"),
        (lambda: LegMotion([], {}, 30), "at least one leg"),
        (lambda: LegMotion(motion.legs, {}, 30), "lacks 'thigh0'"),
        (lambda: LegMotion(motion.legs, motion.frames, 0), "frame_rate"),
        (lambda: Ground(np.zeros((3, 3)), [(0, 1, 3)]), "index 3 vertices"),
    ):
        with pytest.raises(ValueError, match=pattern):
            call()
