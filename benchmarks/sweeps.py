"""Compare the poses of `Fabrik()` at several values of `SWEEP_COUNT`, and of textbook FABRIK.

    python benchmarks/sweeps.py

It needs numpy, and prints a Markdown table whose rows docs/solvers.md explains. The kernels run
interpreted, because `SWEEP_COUNT` is a constant in the binary. Every chain has the length 1.
"""

import os
import sys
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple
from unittest import mock

import numpy as np
from plain_fabrik import solve_plain_fabrik

os.environ["DHIK_INTERPRETED"] = "1"
sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from dhik_core import Fabrik, solve
from dhik_core.kernels.position import fabrik
from dhik_core.vectors import normalize

SEED = 12
SWEEP_COUNTS = (0, 1, 2, 4, 16, None)
"""None selects the textbook loop."""
LINK_COUNTS = (4, 8, 20)
TARGET_COUNT = 16
"""The size of each of a chain's two sets of targets."""
FRAME_COUNT = 60
"""The number of targets on each of a chain's two paths."""
NEAR_RADIUS = 0.2
"""The greatest offset of a near target from the start pose's tip."""
MIN_DISTANCE, MAX_DISTANCE = 0.3, 0.95
"""The bounds of a target's distance from the root."""


class Case(NamedTuple):
    """A start pose `(n + 1, 3)`, with its sets of targets and its paths, each `(m, 3)`."""

    start: np.ndarray
    target_sets: dict[str, np.ndarray]
    paths: list[np.ndarray]


def main() -> None:
    cases = list(generate_cases())
    columns = [measure_poses(cases, count) | measure_paths(cases, count) for count in SWEEP_COUNTS]
    headings = ["Textbook" if count is None else str(count) for count in SWEEP_COUNTS]
    lines = [["Sweeps", *headings], ["---"] * (len(columns) + 1)]
    lines += [[label, *(column[label] for column in columns)] for label in columns[0]]
    print("\n".join(f"| {' | '.join(line)} |" for line in lines))


def generate_cases() -> Iterator[Case]:
    generator = np.random.default_rng(SEED)
    for link_count in LINK_COUNTS:
        for start in create_start_poses(link_count, generator).values():
            directions = normalize(generator.normal(size=(2, TARGET_COUNT, 3)))
            offsets = directions[0] * generator.uniform(0, NEAR_RADIUS, (TARGET_COUNT, 1))
            distances = generator.uniform(MIN_DISTANCE, MAX_DISTANCE, (TARGET_COUNT, 1))
            target_sets = {
                "Near": clamp_distances(start[-1] + offsets),
                "Far": directions[1] * distances,
            }
            yield Case(start, target_sets, create_paths(start[-1]))


def create_start_poses(link_count: int, generator: np.random.Generator) -> dict[str, np.ndarray]:
    """Return joints `(link_count + 1, 3)` by name. Only "uneven" leaves the XY plane."""
    midpoints = (np.arange(link_count) + 0.5) / link_count
    headings = {
        "straight": np.zeros(link_count),
        "curved": 2.0 * (0.5 - midpoints),
        "S-curve": 0.9 * np.cos(2 * np.pi * midpoints + 0.3),
        "zigzag": 0.6 * (-1.0) ** np.arange(link_count),
    }
    links = {
        name: np.stack([np.sin(angles), np.cos(angles), np.zeros(link_count)], 1)
        for name, angles in headings.items()
    }
    directions = normalize(generator.normal((0, 1, 0), 0.4, (link_count, 3)))
    links["uneven"] = directions * generator.uniform(0.4, 1.6, (link_count, 1))
    return {
        name: np.cumsum([np.zeros(3), *vectors], 0) / compute_norms(vectors).sum()
        for name, vectors in links.items()
    }


def create_paths(tip: np.ndarray) -> list[np.ndarray]:
    """Return a line that passes through the chord of the start pose, and an orbit about it."""
    chord, times = normalize(tip), np.linspace(0, 1, FRAME_COUNT)[:, None]
    side = normalize(np.cross(chord, (0, 0, 1)))
    line = chord * (0.9 - 0.55 * times) + side * 0.3 * (times - 0.5)
    angles = 2 * np.pi * times
    radial = side * np.cos(angles) + np.cross(chord, side) * np.sin(angles)
    return [line, clamp_distances(chord * (0.5 + 0.25 * np.sin(2 * angles)) + 0.4 * radial)]


def solve_targets(
    start: np.ndarray, targets: np.ndarray, sweep_count: int | None
) -> tuple[np.ndarray, np.ndarray | None]:
    """Return the poses `(m, n + 1, 3)`, and the iterations of gap closure `(m,)`, if it ran."""
    if sweep_count is None:
        return np.array([solve_plain_fabrik(start, target) for target in targets]), None
    with mock.patch.object(fabrik, "SWEEP_COUNT", sweep_count):
        result = solve(start, targets, Fabrik())
    return result.points, result.iterations


def measure_poses(cases: list[Case], sweep_count: int | None) -> dict[str, str]:
    """Return the mean of each metric over each set of targets, formatted, by row label."""
    cells = {}
    for set_name in cases[0].target_sets:
        metrics = [
            compute_metrics(case.start, case.target_sets[set_name], sweep_count) for case in cases
        ]
        for label in metrics[0]:
            mean = np.mean([values[label] for values in metrics])
            cells[f"{set_name}: {label}"] = "–" if np.isnan(mean) else f"{mean:.3g}"
    return cells


def compute_metrics(
    start: np.ndarray, targets: np.ndarray, sweep_count: int | None
) -> dict[str, np.ndarray]:
    """Return each metric `(m,)` of the poses for `targets`. One that does not apply is NaN."""
    poses, iterations = solve_targets(start, targets, sweep_count)
    one_sweep_poses = solve_targets(start, targets, 1)[0]
    textbook_poses = solve_targets(start, targets, None)[0]
    changes = np.degrees([compute_bend_changes(start, pose) for pose in poses])
    return {
        "displacement (L)": compute_rms(compute_norms(poses - start)),
        "bend change, RMS (°)": compute_rms(changes),
        "bend change, largest (°)": changes.max(1),
        "evenness": (changes.mean(1) / compute_rms(changes)) ** 2,
        "distance to 1 sweep (L)": compute_rms(compute_norms(poses - one_sweep_poses)),
        "distance to textbook (L)": compute_rms(compute_norms(poses - textbook_poses)),
        "closure iterations": np.full(len(poses), np.nan) if iterations is None else iterations,
    }


def measure_paths(cases: list[Case], sweep_count: int | None) -> dict[str, str]:
    """Return statistics over paths of the largest ratio of a joint's step to the target's step."""
    ratios = []
    for case in cases:
        for path in case.paths:
            poses = solve_targets(case.start, path, sweep_count)[0]
            joint_steps = compute_norms(np.diff(poses, axis=0)).max(1)
            ratios.append((joint_steps / compute_norms(np.diff(path, axis=0))).max())
    return {
        "Paths: step ratio, median": f"{np.median(ratios):.3g}",
        "Paths: step ratio, largest": f"{max(ratios):.3g}",
    }


def compute_bend_changes(start: np.ndarray, pose: np.ndarray) -> np.ndarray:
    """Return the change of each interior joint's bend, in radians. A rigid rotation gives 0."""
    start_bends, bends = compute_bends(start), compute_bends(pose)
    best_roll = np.exp(1j * np.angle(np.vdot(bends, start_bends)))
    return np.abs(bends * best_roll - start_bends)


def compute_bends(points: np.ndarray) -> np.ndarray:
    """Return each interior joint's bend as a complex number, in a parallel transport frame.

    The modulus is the angle between the joint's links, and the phase is the bend direction.
    """
    directions = normalize(np.diff(points, axis=0))
    normal = normalize(np.cross(directions[0], np.eye(3)[np.abs(directions[0]).argmin()]))
    bends = []
    for previous, current in pairwise(directions):
        transverse = complex(current @ normal, current @ np.cross(previous, normal))
        angle = np.arctan2(abs(transverse), previous @ current)
        bends.append(angle * np.exp(1j * np.angle(transverse)))
        bisector = normalize(previous + current)
        normal = normal - 2 * (normal @ bisector) * bisector
    return np.array(bends)


def clamp_distances(targets: np.ndarray) -> np.ndarray:
    return normalize(targets) * compute_norms(targets).clip(MIN_DISTANCE, MAX_DISTANCE)[:, None]


def compute_norms(vectors: np.ndarray) -> np.ndarray:
    return np.linalg.norm(vectors, axis=-1)


def compute_rms(values: np.ndarray) -> np.ndarray:
    return np.sqrt(np.mean(values**2, axis=-1))


if __name__ == "__main__":
    main()
