"""The geometry of the overlay's lines, as segments `(n, 2, 3)` in world space."""

from typing import Literal

import numpy as np
from bpy.types import Depsgraph

from ...dhik_core import Reach
from ..blender.arrays import Array, measure_distance, measure_length, normalize, transform_points
from ..blender.errors import ChainError
from ..blender.transforms import get_points_world, get_world_matrix
from ..data.chains import get_chain_bones, get_chain_inputs
from ..data.properties import Chain
from ..solving.results import SolvedChain
from ..solving.status import get_result

Guide = Literal["curve", "reach", "pole", "gap"]

_CURVE_SAMPLE_COUNT = 256
_CIRCLE_SEGMENT_COUNT = 96
_DASH_COUNT = 12
_MIN_VISIBLE_DISTANCE = 1e-4
"""In chain lengths."""


def compute_guides(chain: Chain, depsgraph: Depsgraph) -> dict[Guide, Array]:
    """Return the guides of `chain`. A broken or inactive chain has none."""
    solved = get_result(chain, depsgraph)
    if not isinstance(solved, SolvedChain):
        return {}
    try:
        bones = get_chain_bones(chain)
        points = get_points_world(bones, chain.use_tail, depsgraph)
        positions = {
            name: np.array(get_world_matrix(*chain_input, depsgraph).translation)
            for name, chain_input in get_chain_inputs(chain).items()
        }
        target = positions["target"]
    except (ChainError, KeyError):  # It has been edited since it was solved.
        return {}
    if chain.solver == "AIM":
        return {"pole": np.linspace(points[-2], target, 2 * _DASH_COUNT).reshape(-1, 2, 3)}
    solution, goal_index = solved
    if chain.roll_bone and chain.use_live:
        rolled = solution.scene.get_target(goal_index)
        target = transform_points(solution.inputs.tree.to_world, rolled)[0]
    min_distance = _MIN_VISIBLE_DISTANCE * measure_length(points)
    guides = _compute_solver_guides(chain, solved, np.array([points[0], target]), min_distance)
    if "pole" in positions:
        middle = points[(len(bones) + chain.use_tail) // 2]
        guides["pole"] = np.linspace(middle, positions["pole"], 2 * _DASH_COUNT).reshape(-1, 2, 3)
    if measure_distance(points[-1], target) > min_distance:
        guides["gap"] = _to_segments(np.array([points[-1], target]))
    return guides


def _compute_solver_guides(
    chain: Chain, solved: SolvedChain, ends: Array, min_distance: float
) -> dict[Guide, Array]:
    """Return the ideal curve and the reach, unless the `ends` have moved since the solve."""
    solution, goal_index = solved
    outcome, to_world = solution.outcomes[goal_index], solution.inputs.tree.to_world
    placement, root = outcome.placement, outcome.points[0, 0]
    solved_ends = transform_points(to_world, [root, solution.scene.get_target(goal_index)[0]])
    if not chain.use_live and measure_distance(solved_ends, ends) > min_distance:
        return {}

    curve = placement.curve(_CURVE_SAMPLE_COUNT) if chain.solver == "SHAPE" else placement.points
    guides: dict[Guide, Array] = {"curve": _to_segments(curve[0])}
    bounds = {Reach.TOO_FAR: placement.outer_reach, Reach.TOO_NEAR: placement.inner_reach}
    if (radii := bounds.get(placement.reach[0])) is not None:
        guides["reach"] = radii[0] * _make_circles(
            normalize(placement.target[0]), placement.side[0]
        )
    return {name: transform_points(to_world, root + lines) for name, lines in guides.items()}


def _to_segments(points: Array) -> Array:
    return np.stack([points[:-1], points[1:]], 1)


def _make_circles(axis: Array, side: Array) -> Array:
    """Return two unit great circles that cross at `axis`. One passes through `side`."""
    angles = np.linspace(0.0, 2 * np.pi, _CIRCLE_SEGMENT_COUNT + 1)
    circle = np.stack([np.cos(angles), np.sin(angles)], -1)
    planes = np.array([(axis, side), (axis, np.cross(axis, side))])
    return np.concatenate([_to_segments(points) for points in circle @ planes])
