"""The directions and the trunk of a body without legs, such as a snake or a fish."""

import numpy as np

from ...vectors import Array, norm, normalize, reject
from .body_tree import ORIGIN, BodyTree
from .names import Hint
from .trunk import Trunk


def find_body_axis(tree: BodyTree, lateral_roots: set[int]) -> list[int]:
    """Return the longest route through the bones that are in no pair, with the head first."""
    tops = [bone for bone in tree.children[ORIGIN] if bone not in lateral_roots]
    bones, stack = [], tops[:1] or [ORIGIN]
    while stack:
        bones.append(bone := stack.pop())
        stack += (child for child in tree.children[bone] if child not in lateral_roots)
    start = end = bones[0]
    for _ in range(2):  # The farthest bone from any other is an end of the body.
        end, start = start, bones[int(norm(tree.tips[bones] - tree.tips[start]).argmax())]
    route = tree.find_route(start, end)
    # The top of the hierarchy, the fins and the forks of a face are nearer to the head.
    points = tree.heads[route]
    forks = [bone for bone in route if len(tree.children[bone]) > 1] or [bones[0]]
    vote = np.sign(np.diff(norm(points[[0, -1]] - tree.heads[forks].mean(0)))[0])
    for bone, sign in ((route[0], 2), (route[-1], -2)):
        hints = tree.get_hints(bone)
        vote += sign * ((Hint.HEAD in hints) - (Hint.TAIL in hints))
    return route if vote >= 0 else route[::-1]


def fit_body_direction(tree: BodyTree, route: list[int]) -> Array:
    """Return the principal axis of `route`, toward its first bone."""
    points = np.vstack([tree.tips[route[:1]], tree.heads[route], tree.tips[route[-1:]]])
    offsets = points - points.mean(0)
    axis = np.linalg.eigh(offsets.T @ offsets)[1][:, -1]
    return -axis if (points[0] - points[-1]) @ axis < 0 else axis


def estimate_up(tree: BodyTree, forward: Array, lateral: Array | None) -> Array:
    """Guess up from what is off the body's axis: a root bone, fins and a jaw are below it."""
    points = tree.heads[tree.bones]
    offsets = reject(points - points.mean(0), forward)
    if lateral is not None:
        axis = normalize(np.cross(forward, lateral))
    else:
        axis = np.linalg.eigh(offsets.T @ offsets - np.outer(forward, forward))[1][:, -1]
    heights = offsets @ axis
    is_root_apart = abs(heights[0]) > heights.std()
    return -axis if (heights[0] if is_root_apart else (heights**3).sum()) > 0 else axis


def find_limbless_trunk(tree: BodyTree, route: list[int]) -> Trunk:
    """Return the head and the tail of a body with no limbs, whose axis is `route`."""
    top = route.index(tree.find_common_ancestor((route[0], route[-1])))
    return Trunk(None, [], [], route[top], route[top + 1 :])
