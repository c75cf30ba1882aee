"""Count the jumps of dhik and of Blender's IK on seeded arms, and print a Markdown table.

    python benchmarks/continuity.py

Set BLENDER to choose a Blender. Its IK has no floor, and so solves those arms without one.
"""

import sys
from collections import defaultdict
from importlib.util import find_spec
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
sys.path[:0] = [str(ROOT / name) for name in ("", "tests", "scripts", "benchmarks")]

ARM_COUNT = 528
REACH_TOLERANCE = 1e-3
"""In chain lengths."""


def print_table() -> None:
    import numpy as np
    from native_arm import NativeArm
    from seeded_arms import FRAME_COUNT, find_jumps, make_arm

    groups = defaultdict(list)
    for arm in map(make_arm, range(ARM_COUNT)):
        targets, figures = arm.sample_goal(np.arange(FRAME_COUNT + 1)).target, []
        for solver in (arm, NativeArm(arm)):
            jump_frames, points = find_jumps(solver.solve_points)
            errors = np.linalg.norm(points[:, -1] - targets, axis=-1)
            figures += len(jump_frames), np.mean(errors < REACH_TOLERANCE)
        for name in ("all", arm.arm_class, f"with {', '.join(arm.controls) or 'no control'}"):
            groups[name].append(figures)
    print("| Arms | Count | Jumps, dhik | Reached, dhik | Jumps, Blender | Reached, Blender |")
    print("|---|---|---|---|---|---|")
    for name in sorted(groups, key=lambda name: name.startswith("with")):
        sums, means = np.sum(groups[name], axis=0), np.mean(groups[name], axis=0)
        cells = f"{sums[0]:.0f} | {means[1]:.2%} | {sums[2]:.0f} | {means[3]:.2%}"
        print(f"| {name} | {len(groups[name])} | {cells} |")


if __name__ == "__main__":
    if find_spec("bpy"):
        print_table()
    else:
        import blender

        with blender.install_extension() as profile:
            sys.exit(profile.run_script(__file__))
