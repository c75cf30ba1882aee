"""The optimizer minimizes any list of tasks, over joint rotations and the root's translation."""

from itertools import permutations

import numpy as np
import pytest
from optimizer_helpers import TOLERANCE, make_problem, make_quaternion, make_state, make_vector
from rig_helpers import compute_rig_points, make_chain_rig
from rotation_math import (
    compute_angle_between,
    compute_norm,
    convert_to_matrix,
    make_random_rotations,
)

from dhik_core.kernels.optimizer.constraints import PlaneConstraint
from dhik_core.kernels.optimizer.least_squares import minimize
from dhik_core.kernels.optimizer.state import add_root_translation
from dhik_core.kernels.optimizer.system import append_entry, finish_row
from dhik_core.kernels.optimizer.tasks import OrientationTask, PositionTask, Task
from dhik_core.kernels.tags import PRIORITY_POLE, PRIORITY_TARGET

RIG = make_chain_rig([0.25] * 4)
START = make_random_rotations(np.random.default_rng(0), 4, spread=0.3)
MAX_ITERATIONS = 200
DISTANT_TARGET = np.array([2.0, 1.5, -1.0])


class CouplingTask(Task):
    """Make the sum of the first coordinates of `joints` equal to `total`."""

    def __init__(self, joints, total):
        self.joints, self.total = joints, total
        self.priority, self.weight = PRIORITY_TARGET, 1.0
        self.row_count, self.max_row_entries = 1, len(joints)

    def compute_error(self, state, system):
        current = sum(state.coordinates[joint].x for joint in self.joints)
        system.residuals[self.first_row] = self.total - current

    def compute_jacobian(self, state, system):
        for joint in self.joints:
            append_entry(system, joint, make_vector([1, 0, 0]))
        finish_row(system, self.first_row)


def make_position_task(path, target):
    task = PositionTask(path)
    task.target = make_vector(target)
    return task


def minimize_tasks(rig, state, tasks):
    """Return the chain's points at the minimum, by `Skeleton.fk`."""
    minimize(make_problem(state, tasks), PRIORITY_POLE, MAX_ITERATIONS, False)
    moved_rig = rig._replace(skeleton=rig.skeleton.replace(offsets=state.model.offsets))
    return compute_rig_points(moved_rig, state.model.rotations)


def test_fixed_root_leaves_distant_target_unreached():
    state, path = make_state(RIG, START)
    points = minimize_tasks(RIG, state, [make_position_task(path, DISTANT_TARGET)])
    np.testing.assert_array_equal(points[0], 0)
    error = compute_norm(points[-1] - DISTANT_TARGET)
    assert error == pytest.approx(compute_norm(DISTANT_TARGET) - 1, abs=1e-3)


@pytest.mark.parametrize("root_depth", [0, 1])
def test_root_translation_reaches_distant_target(root_depth):
    root = np.eye(4)
    root[:3, :3] = convert_to_matrix(START[0]) * [1.2, 0.8, -1]
    rig = make_chain_rig([0.25] * 4, root=root)
    state, path = make_state(rig, START, root_depth=root_depth)
    add_root_translation(state, make_vector([1, 1, 1]))
    points = minimize_tasks(rig, state, [make_position_task(path, DISTANT_TARGET)])
    assert compute_norm(points[-1] - DISTANT_TARGET) < 2 * TOLERANCE
    is_translated = (np.array(state.model.offsets) != rig.skeleton.offsets).any(-1)
    assert np.flatnonzero(is_translated).tolist() == [root_depth]


def test_root_does_not_translate_along_axis_of_zero_weight():
    state, path = make_state(RIG, START)
    add_root_translation(state, make_vector([1, 1, 0]))
    target = [2.0, 1.5, 0.4]
    points = minimize_tasks(RIG, state, [make_position_task(path, target)])
    assert compute_norm(points[-1] - target) < 2 * TOLERANCE
    assert points[0, 2] == 0


def test_new_task_class_is_minimized_in_any_order():
    goal_rotations = make_random_rotations(np.random.default_rng(1), 4, spread=0.3)
    target = compute_rig_points(RIG, goal_rotations)[-1] * 0.9
    poses = []
    for order in permutations(range(4)):
        state, path = make_state(RIG, START)
        orientation_task, floor = OrientationTask(path), PlaneConstraint(path)
        orientation_task.orientation = make_quaternion(goal_rotations[0])
        floor.normal, floor.level = make_vector([0, 0, 1]), -0.14
        tasks = [make_position_task(path, target), orientation_task, floor]
        tasks.append(CouplingTask([1, 2], 0.4))
        points = minimize_tasks(RIG, state, [tasks[index] for index in order])
        assert compute_norm(points[-1] - target) < 2 * TOLERANCE
        assert -1e-9 < points[:, 2].min() - floor.level < 1e-6
        assert state.coordinates[1].x + state.coordinates[2].x == pytest.approx(0.4, abs=1e-9)
        np.testing.assert_allclose(
            RIG.skeleton.fk(state.model.rotations)[-1, :3, :3],
            convert_to_matrix(goal_rotations[0]),
            atol=1e-8,
        )
        poses.append(state.model.rotations)
    assert compute_angle_between(np.array(poses), np.array(poses[0])).max() < 1e-7
