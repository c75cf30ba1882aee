"""`PoseSolver` gives the results of `solve_pose`, independently of its previous calls."""

from dataclasses import replace

import numpy as np
import pytest
from rig_helpers import make_rest_rotations
from rotation_math import normalize

from dhik_core import Goal, Limits, PoseSolver, Skeleton, Status, solve_pose

NAMES = ["a", "b", "c", "d"]
SKELETON = Skeleton(NAMES, [None, *NAMES[:-1]], [(0, 0, 0), *[(0, 0.25, 0.05)] * 3])
REST = make_rest_rotations(SKELETON)
GOAL = Goal("d", (0.2, 0.4, 0.1), tip=(0, 0.25, 0))


def make_start_rotations(generator, *batch_shape):
    return normalize(REST + 0.2 * generator.normal(size=(*batch_shape, 4, 4)))


@pytest.mark.parametrize("seed", range(8))
def test_random_sequence_matches_solve_pose(seed):
    generator, solver = np.random.default_rng(seed), PoseSolver(SKELETON, [GOAL])
    start_poses = [make_start_rotations(generator, *shape) for shape in ((), (), (1,), (3,))]
    skeletons = [SKELETON, SKELETON.replace(offsets=1.2 * SKELETON.offsets)]
    for _ in range(20):
        rotations, skeleton = start_poses[generator.integers(4)], skeletons[generator.integers(2)]
        limits = Limits(limited=np.ones((4, 3)), maximum=1.0) if generator.random() < 0.2 else None
        target = generator.uniform(-0.5, 0.5, (3, 3) if generator.random() < 0.5 else 3)
        goal = replace(GOAL, tip=np.array([0, generator.choice([0.1, 0.25]), 0]), target=target)
        actual = solver.solve(rotations, goals=[goal], skeleton=skeleton, limits=limits)
        expected = solve_pose(skeleton, rotations, [goal], limits)
        assert actual.rotations.shape == expected.rotations.shape
        np.testing.assert_allclose(actual.rotations, expected.rotations, atol=1e-7)
        np.testing.assert_array_equal(actual.outcomes[0].status, expected.outcomes[0].status)


def test_targets_apply_to_one_call():
    solver = PoseSolver(SKELETON, [GOAL])
    for targets, expected in (([(0, 0.3, -0.3)], (0, 0.3, -0.3)), (None, GOAL.target)):
        (outcome,) = solver.solve(REST, targets=targets).outcomes
        assert outcome.status is Status.SUCCESS
        np.testing.assert_allclose(outcome.points[-1], expected, atol=1e-8)


def test_solver_copies_goal_arrays():
    target = np.array(GOAL.target)
    solver = PoseSolver(SKELETON, [replace(GOAL, target=target)])
    target[:] = np.nan
    np.testing.assert_allclose(solver.solve(REST).outcomes[0].points[-1], GOAL.target, atol=1e-8)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"targets": []}, "targets must have 1 entries, got 0"),
        ({"targets": [(0, np.nan, 0)]}, "target must be finite"),
        ({"goals": [replace(GOAL, end="c")]}, "goals must have the roots, ends and twist joints"),
        ({"skeleton": Skeleton(["a"], [None], [(0, 0, 0)])}, "skeleton must have the joints"),
        ({"limits": Limits(np.ones((2, 3)))}, "all 4 joints, got 2 joints"),
    ],
)
def test_invalid_replacement_raises_error(arguments, message):
    with pytest.raises(ValueError, match=message):
        PoseSolver(SKELETON, [GOAL]).solve(REST, **arguments)
