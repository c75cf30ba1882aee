"""Each task's Jacobian, against central differences of its residuals."""

import numpy as np
import pytest
from limit_helpers import make_random_limits
from optimizer_helpers import (
    compute_dense_jacobian,
    compute_residuals,
    make_problem,
    make_state,
    make_vector,
)
from rig_helpers import make_chain_rig
from rotation_math import convert_to_matrix, make_random_rotations, normalize

from dhik_core.kernels.kinematics import get_end_orientation
from dhik_core.kernels.math.vector import ONES
from dhik_core.kernels.optimizer import constraints, tasks
from dhik_core.kernels.optimizer.problem import select_tasks
from dhik_core.kernels.optimizer.state import add_root_translation, update_pose
from dhik_core.kernels.tags import PRIORITY_POLE

JOINT_TYPES = "fbhets"
JOINT_COUNT = len(JOINT_TYPES)
DIFFERENCE_STEP = 1e-6
SKELETON_SETTINGS = {
    "rigid": {},
    "sheared_and_mirrored": {"scales": [[1.3, 0.7, 1], [-1, 1, 1.5]] * 3},
    "no_inherited_rotation": {"inherit_rotation": [True, True, True, False, True, True]},
    "aligned": {"scales": [[1.3, 0.7, 1]] * 6, "inherit_scale": ["ALIGNED"] * 6},
}


def make_position_task(state, path):
    task = tasks.PositionTask(path)
    task.target = make_vector([1, 2, -1])
    return task


def make_orientation_task(state, path):
    """Return a task that is met. Its rows are angular velocities, which are exact only there."""
    task = tasks.OrientationTask(path)
    task.orientation = get_end_orientation(state.model, path)
    return task


def make_pole_task(state, path):
    task = tasks.PoleTask(path)
    task.link_weights[:] = np.linspace(0.5, -0.4, JOINT_COUNT).tolist()
    task.bend_size = 0.01
    task.bias = make_vector([0.02, 0.01, -0.03])
    task.chord, task.bend_direction = make_vector([0, 0.6, 0.8]), make_vector([1, 0, 0])
    return task


def make_plane_constraint(state, path):
    task = constraints.PlaneConstraint(path)
    task.normal, task.level = make_vector(normalize(np.array([1.0, 2, -2]))), 0.5
    return task


def make_joint_limit_constraint(state, path):
    task = constraints.JointLimitConstraint()
    constraints.count_limit_rows(task, state)
    return task


TASK_FACTORIES = {
    tasks.PositionTask: make_position_task,
    tasks.OrientationTask: make_orientation_task,
    tasks.PoleTask: make_pole_task,
    constraints.PlaneConstraint: make_plane_constraint,
    constraints.JointLimitConstraint: make_joint_limit_constraint,
}


def make_limits(generator):
    """Return limits whose ball joint has an Euler range, which makes its IK limits secondary."""
    limits = make_random_limits(generator, JOINT_TYPES)
    euler_limited = limits.euler_limited.copy()
    euler_limited[JOINT_TYPES.index("b"), 0] = True
    return limits.replace(euler_limited=euler_limited)


@pytest.mark.parametrize("root_depth", [0, 1])
@pytest.mark.parametrize("has_translation", [False, True], ids=["fixed_root", "free_root"])
@pytest.mark.parametrize("skeleton_name", SKELETON_SETTINGS)
@pytest.mark.parametrize("task_class", TASK_FACTORIES)
def test_jacobian_matches_finite_differences(
    task_class, skeleton_name, has_translation, root_depth
):
    generator = np.random.default_rng(0)
    rest, start = make_random_rotations(generator, 2, JOINT_COUNT)
    rig = make_chain_rig(
        np.ones(JOINT_COUNT), rest=convert_to_matrix(rest), **SKELETON_SETTINGS[skeleton_name]
    )
    state, path = make_state(rig, start, make_limits(generator), root_depth)
    if has_translation:
        add_root_translation(state, ONES)
    coordinates = generator.uniform(-0.7, 0.7, (JOINT_COUNT + 1, 3))
    state.coordinates[:] = map(make_vector, coordinates)
    update_pose(state)
    problem = make_problem(state, [TASK_FACTORIES[task_class](state, path)])
    select_tasks(problem, PRIORITY_POLE)

    jacobian = compute_dense_jacobian(problem, coordinates)
    expected = np.empty_like(jacobian)
    for block, axis in np.ndindex(coordinates.shape):
        step = np.zeros_like(coordinates)
        step[block, axis] = DIFFERENCE_STEP
        before, after = (compute_residuals(problem, coordinates + sign * step) for sign in (-1, 1))
        expected[:, block, axis] = (before - after) / (2 * DIFFERENCE_STEP)
    assert np.abs(expected).max() > 0.01
    np.testing.assert_allclose(jacobian, expected, atol=1e-6)


def test_every_task_class_is_covered():
    task_classes = {
        value
        for module in (tasks, constraints)
        for value in vars(module).values()
        if isinstance(value, type) and issubclass(value, tasks.Task)
    }
    assert task_classes - {tasks.Task, tasks.PathTask} == set(TASK_FACTORIES)
