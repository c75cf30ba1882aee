"""Seeded arms whose targets follow a smooth, legal motion, and a count of the jumps in a pose."""

from dataclasses import dataclass
from itertools import product

import numpy as np
from limit_helpers import make_feasible_rotations, make_random_limits
from rig_helpers import ChainRig, compute_rig_points, make_chain_rig, make_goal
from rotation_math import compute_norm, normalize, transform_points

from dhik_core import Limits, rotation_part, solve_pose

ARM_CLASSES = ("ball", "human", "planar", "robot", "mixed", "free")
CONTROL_NAMES = ("pole", "orientation", "floor")
FRAME_COUNT, SUBDIVISION_COUNT = 120, 6
JUMP_DISTANCE = 0.03
"""A joint that moves this many chain lengths in 1/64 of a frame has jumped."""

_CONTROL_MIXES = list(product((False, True), repeat=len(CONTROL_NAMES)))


@dataclass
class Arm:
    """A chain of length 1, and a motion within its limits that defines its inputs.

    Attributes:
        controls: Those of `CONTROL_NAMES` that it uses.
        waves: `(3, n, 3)`, the amplitude, frequency and phase of each joint's axes.
        pole: A position in the world, or in the first bone's frame if `is_pole_attached`.
    """

    arm_class: str
    controls: tuple
    rig: ChainRig
    limits: Limits
    start: np.ndarray
    waves: np.ndarray
    pole: np.ndarray
    is_pole_attached: bool
    floor: np.ndarray | None = None

    def sample_rotations(self, frames):
        amplitudes, frequencies, phases = self.waves
        angles = 2 * np.pi / FRAME_COUNT * np.reshape(frames, (-1, 1, 1)) * frequencies + phases
        return make_feasible_rotations(self.limits, 0.5 + 0.5 * amplitudes * np.sin(angles))

    def sample_goal(self, frames):
        matrices = self.rig.skeleton.fk(self.sample_rotations(frames))
        settings = {
            "pole": transform_points(matrices[:, 0], self.pole)
            if self.is_pole_attached
            else self.pole,
            "orientation": rotation_part(matrices[:, -1]),
            "floor": self.floor,
        }
        targets = transform_points(matrices[:, -1], self.rig.tip)
        return make_goal(self.rig, targets, **{name: settings[name] for name in self.controls})

    def solve_points(self, frames):
        """Return the solved joints and tips `(B, n + 1, 3)`, to the add-on's tolerance."""
        pose = solve_pose(
            self.rig.skeleton, self.start, [self.sample_goal(frames)], self.limits, 1e-5
        )
        return pose.outcomes[0].points


def make_arm(seed):
    """Return an arm. Consecutive seeds cycle through each class and each mix of controls."""
    generator = np.random.default_rng(seed)
    mix_index, class_index = divmod(seed, len(ARM_CLASSES))
    arm_class, mix = ARM_CLASSES[class_index], _CONTROL_MIXES[mix_index % len(_CONTROL_MIXES)]
    limits = _make_limits(generator, arm_class)
    joint_count = len(limits.euler_order)
    lengths = generator.uniform(0.6, 1.4, joint_count)
    if arm_class == "human":
        lengths = generator.uniform(0.85, 1.15, 3) * [1, 0.9, 0.35]
    # The start pose is near the rest pose, and a third of them are exactly at rest.
    rest_fractions = -limits.minimum / (limits.maximum - limits.minimum)
    spread = generator.choice([0, 0.15, 0.4])
    fractions = rest_fractions + spread * (generator.random((joint_count, 3)) - rest_fractions)
    bounds = np.array([(0.4, 0.5, 0), (0.95, 2, 2 * np.pi)])[..., None, None]
    arm = Arm(
        arm_class,
        tuple(name for name, is_used in zip(CONTROL_NAMES, mix, strict=True) if is_used),
        make_chain_rig(lengths / lengths.sum()),
        limits,
        make_feasible_rotations(limits, fractions),
        generator.uniform(*bounds, (3, joint_count, 3)),
        2 * normalize(generator.normal(size=3) * [1, 0.2, 1]),
        generator.random() < 0.5,
    )
    # The floor is just below the lowest point of the motion.
    normal = normalize(generator.normal(size=3) * [1, 0.3, 1])
    heights = compute_rig_points(arm.rig, arm.sample_rotations(np.arange(FRAME_COUNT + 1))) @ normal
    arm.floor = np.append(normal, 0.01 - heights.min())
    return arm


def find_jumps(solve_points):
    """Return the frames of the jumps in `solve_points(frames)`, and the points on whole frames.

    Each large step is bisected `SUBDIVISION_COUNT` times, so that a fast motion does not count.
    """
    frames = np.arange(FRAME_COUNT + 1.0)
    points = solve_points(frames)
    starts, first, last = frames[:-1], points[:-1], points[1:]
    for level in range(1, SUBDIVISION_COUNT + 2):
        is_large = compute_norm(last - first).max(-1) > JUMP_DISTANCE
        starts, first, last = starts[is_large], first[is_large], last[is_large]
        if level > SUBDIVISION_COUNT or not len(starts):
            break
        middle = solve_points(starts + 0.5**level)
        starts, first, last = (
            np.r_[starts, starts + 0.5**level],
            np.r_[first, middle],
            np.r_[middle, last],
        )
    return starts[np.unique(starts.astype(int), return_index=True)[1]], points


def _make_limits(generator, arm_class):
    if arm_class == "mixed":
        joint_types = generator.choice(list("hbst"), generator.integers(2, 7))
        return make_random_limits(generator, ["b", *joint_types])
    joint_count = {"human": 3, "robot": generator.integers(5, 8)}.get(
        arm_class, generator.integers(3, 7)
    )
    locked, maximum = np.zeros((joint_count, 3), bool), np.empty((joint_count, 3))
    maximum[:] = generator.uniform(0.6, 1.5, (joint_count, 1))
    minimum = -maximum
    if arm_class == "human":
        minimum, maximum = generator.uniform(0.9, 1.6, (2, 3, 3)) * [[[-1]], [[1]]]
        locked[1], minimum[1, 0], maximum[1, 0] = (False, True, True), 0, 2.5
    elif arm_class == "planar":
        locked[:, 1:] = True
    elif arm_class == "robot":
        axis_indices = np.r_[1, 0, generator.integers(3, size=joint_count - 2)]
        locked = np.arange(3) != axis_indices[:, None]
        minimum, maximum = 1.3 * minimum, 1.3 * maximum
    return Limits(locked, arm_class != "free", minimum, maximum, euler_order=["XYZ"] * joint_count)
