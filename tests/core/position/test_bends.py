"""FABRIK keeps the direction of each bend, and curls a short, nearly straight chain."""

import numpy as np
import pytest
from chain_helpers import (
    accumulate_links,
    compute_links,
    compute_max_steps,
    make_curved_points,
    make_straight_points,
)
from rotation_math import X, Y, Z, compute_norm, normalize
from solver_helpers import assert_continuous, solve_points

from dhik_core import Fabrik, compute_bend_direction


def make_planar_points(bend_degrees, lengths):
    """Return a chain of length 1 in the XY plane, with signed bends at its joints."""
    angles = np.radians(np.r_[0, np.cumsum(bend_degrees)])
    directions = np.stack([-np.sin(angles), np.cos(angles), 0 * angles], 1)
    return accumulate_links(directions * np.reshape(lengths, (-1, 1)) / np.sum(lengths))


def compute_signed_bends(points):
    links = compute_links(points)
    first, second = links[..., :-1, :], links[..., 1:, :]
    return np.degrees(np.arctan2(np.cross(first, second) @ Z, (first * second).sum(-1)))


def solve_along_chord(start, distances, **settings):
    return solve_points(start, np.outer(distances, normalize(start[-1])), Fabrik(), **settings)


@pytest.mark.parametrize("seed", range(60))
def test_each_joint_keeps_its_bend_direction(seed):
    generator = np.random.default_rng(seed)
    link_count = generator.integers(3, 8)
    bends = generator.uniform(10, 70, link_count - 1) * generator.choice([-1, 1], link_count - 1)
    start = make_planar_points(bends, generator.uniform(0.7, 1.3, link_count))
    poses = solve_along_chord(start, np.linspace(0.55, 0.999, 40))
    assert (np.sign(compute_signed_bends(poses)) == np.sign(bends)).all()
    assert abs(poses[..., 2]).max() < 1e-9


@pytest.mark.parametrize("bends", [(70, -58), (20, -25), (-40, 40, -40), (30, -30, 30, -30, 30)])
@pytest.mark.parametrize("pole", [None, X, -X])
def test_zigzag_folds_evenly(bends, pole):
    start = make_planar_points(bends, np.ones(len(bends) + 1))
    solved_bends = abs(compute_signed_bends(solve_along_chord(start, [0.99, 0.8, 0.5], pole=pole)))
    factors = solved_bends / np.abs(bends)
    assert (factors.max(1) / factors.min(1)).max() < 1.15


def test_smooth_s_curve_keeps_both_bends():
    bends = 12 * np.sin(np.linspace(0.2, 2 * np.pi - 0.2, 20))
    poses = solve_along_chord(make_planar_points(bends, np.ones(21)), [0.95, 0.7, 0.5])
    assert (np.sign(compute_signed_bends(poses)) == np.sign(bends)).all()


def test_uneven_straight_tail_takes_one_bow():
    bends = np.random.default_rng(0).uniform(-2, 2, 19)
    (pose,) = solve_along_chord(make_planar_points(bends, np.ones(20)), [0.7])
    assert abs(np.sign(compute_signed_bends(pose)).sum()) == 19


def test_straight_joints_share_bend_with_kink():
    (pose,) = solve_along_chord(make_planar_points([0, 30, *[0] * 7], np.ones(10)), [0.6])
    assert 5 < compute_signed_bends(pose).min() < compute_signed_bends(pose).max() < 90


@pytest.mark.parametrize("link_count", [3, 5, 8])
@pytest.mark.parametrize("start_angle", [0, 0.15, 0.45])
def test_short_chain_curls_toward_target(link_count, start_angle):
    start, azimuths = make_curved_points(link_count, start_angle), np.linspace(0, 2 * np.pi, 13)
    leans = np.outer(np.cos(azimuths), X) + np.outer(np.sin(azimuths), Z)
    for lean, height in ((0.3, 0.85), (0.6, 0.6)):
        targets = lean * leans + height * Y
        bulges = compute_bend_direction(solve_points(start, targets, Fabrik()))
        toward_start = normalize(Y - normalize(targets) * (height / compute_norm(targets))[:, None])
        assert (bulges * toward_start).sum(-1).min() > np.cos(np.radians(45))


@pytest.mark.parametrize("link_count", [3, 4, 8])
@pytest.mark.parametrize("start_angle", [0, 0.3])
@pytest.mark.parametrize("direction", [X, Z, normalize(X + 0.05 * Z)])
def test_curl_reverses_without_jump(link_count, start_angle, direction):
    def compute_poses(times):
        angles = 4 * times - 2
        targets = 0.8 * (np.outer(np.cos(angles), Y) + np.outer(np.sin(angles), direction))
        return solve_points(make_curved_points(link_count, start_angle), targets, Fabrik())

    assert_continuous(compute_poses)
    target_step = 0.8 * 4 / 400
    assert compute_max_steps(compute_poses(np.linspace(0, 1, 401))).max() < 8 * target_step


def test_pole_overrides_curl():
    (pose,) = solve_points(make_straight_points(4), [(0.4, 0.7, 0)], Fabrik(), pole=X)
    assert compute_bend_direction(pose[None])[0] @ X > 0.8
