"""The fingers or toes under a hand or foot, in anatomical order."""

import numpy as np

from ...vectors import Array, norm, normalize, reject
from .body_tree import BodyTree
from .names import Hint

_MAX_HEEL_POSITION = 0.3
"""A single bone that is behind this fraction of the foot's length marks the heel."""


def find_fingers(tree: BodyTree, hand: int) -> list[list[int]]:
    """Return the chains under `hand`, from the thumb on."""
    if not (chains := _list_chains(tree, hand)):
        return []
    centers = _compute_centers(tree, chains) - tree.heads[hand]
    return [chains[index] for index in _order_fingers(tree, chains, centers)]


def find_toes(tree: BodyTree, foot: int, shin: Array, inward: Array | None) -> list[list[int]]:
    """Return the chains under `foot`, from the one that is farthest in the direction `inward`.

    Args:
        shin: The direction in which the leg arrives at the foot.
    """
    if not (chains := _list_chains(tree, foot)):
        return []
    main_toe, ankle = tree.find_heavy_path(foot), tree.heads[foot]
    forward = reject(tree.tips[main_toe[-1]] - ankle, normalize(shin))
    heel_limit = _MAX_HEEL_POSITION * forward @ forward
    chains = [
        chain
        for chain in chains
        if len(chain) > 1
        or chain[0] in main_toe
        or (tree.heads[chain[0]] - ankle) @ forward >= heel_limit
    ]
    if inward is None or not chains:
        return chains
    return [chains[index] for index in np.argsort(-_compute_centers(tree, chains) @ inward)]


def _list_chains(tree: BodyTree, end: int) -> list[list[int]]:
    """Return the heavy paths under `end`. A single bone beside long ones is a socket or a prop."""
    chains, roots = [], list(tree.children[end])
    while roots:
        chains.append(chain := tree.find_heavy_path(roots.pop()))
        roots += (child for bone in chain for child in tree.children[bone][1:])
    has_long_chain = any(len(chain) >= 3 for chain in chains)
    return [chain for chain in chains if len(chain) > 1 or not has_long_chain]


def _compute_centers(tree: BodyTree, chains: list[list[int]]) -> Array:
    return np.array([np.mean([*tree.heads[chain], tree.tips[chain[-1]]], 0) for chain in chains])


def _order_fingers(tree: BodyTree, chains: list[list[int]], centers: Array) -> list[int]:
    """Return the indices of the thumb, which is the most isolated, and then of its neighbors."""
    distances = norm(centers[:, None] - centers)
    isolation = distances.mean(1) - 0.5 * norm(centers)
    is_named = [Hint.THUMB in tree.get_hints(*chain) for chain in chains]
    thumb = is_named.index(True) if sum(is_named) == 1 else int(isolation.argmax())
    fingers = [index for index in range(len(chains)) if index != thumb]
    if len(fingers) > 1:
        spans = distances[np.ix_(fingers, fingers)]
        first, last = (fingers[index] for index in np.unravel_index(spans.argmax(), spans.shape))
        axis = reject(centers[last] - centers[first], normalize(centers[fingers].mean(0)))
        axis *= np.sign((centers[fingers].mean(0) - centers[thumb]) @ axis)
        fingers.sort(key=lambda index: centers[index] @ axis)
    return [thumb, *fingers]
