"""Measuring a foot at rest: where its heel, its ball and its toe are."""

from typing import Any, NamedTuple

import bpy
import numpy as np

from ...blender.arrays import Array, transform_points
from ...blender.objects import find_deformed_meshes
from ...data.properties import Rig

_SEARCH_RADIUS = 0.45
"""A vertex of a foot is at most this many leg lengths from the ankle."""
_SOLE_THICKNESS = 0.03
_DEFAULT_ANKLE_HEIGHT, _DEFAULT_TOE_REACH = 0.05, 0.2
"""These three are in leg lengths too."""
_HEEL_FRACTION, _TOE_FRACTION, _WIDTH_FRACTION = 0.3, 1.3, 0.2
"""Without a mesh: the heel, the toe's tip and half the width, relative to the farthest joint."""


class Foot(NamedTuple):
    """Positions relative to the ankle, along the character's left, back and up.

    Attributes:
        pivots: `(3, 3)`, the heel, the ball and the tip of the toe.
        bounds: `(2, 3)`, the corners of the sole.
        toe_name: The bone at the ball, or an empty string.
    """

    pivots: Array
    bounds: Array
    toe_name: str


def read_skin_points(rig: Rig) -> Array:
    """Return the vertices `(n, 3)` of the meshes that `rig` deforms, at rest in armature space."""
    arrays = [np.zeros((0, 3))]
    for mesh in find_deformed_meshes(rig, bpy.context.scene):
        points = np.empty(3 * len(mesh.data.vertices), np.float32)
        mesh.data.vertices.foreach_get("co", points)
        to_armature = np.array(rig.matrix_world.inverted_safe() @ mesh.matrix_world)
        arrays.append(points.reshape(-1, 3) @ to_armature[:3, :3].T + to_armature[:3, 3])
    return np.concatenate(arrays)


def measure_foot(
    bone: Any, frame: Array, leg_length: float, skin_points: Array, other_ankles: Array
) -> Foot:
    """Measure the foot `bone`, from its skin if it has one, and else from its joints.

    Args:
        frame: `(4, 4)`, at the ankle and with the character's axes.
        other_ankles: `(m, 3)`, whose vertices belong to other feet.
    """
    to_local = np.linalg.inv(frame)
    heads = [child.head_local for child in (bone, *bone.children_recursive)]
    joints = transform_points(to_local, np.array(heads))
    sole = _find_sole(skin_points, to_local, other_ankles, leg_length)
    if len(sole):
        bounds = np.array([sole.min(0), sole.max(0)])
        bounds[1, 1] = max(bounds[1, 1], 0.0)  # A raised heel is not part of the sole.
    else:
        reach = max(-joints[:, 1].min(), 0.0) or _DEFAULT_TOE_REACH * leg_length
        height = min(joints[:, 2].min(), -_DEFAULT_ANKLE_HEIGHT * leg_length)
        width = _WIDTH_FRACTION * reach * (_TOE_FRACTION + _HEEL_FRACTION)
        bounds = np.array(
            [(-width, -_TOE_FRACTION * reach, height), (width, _HEEL_FRACTION * reach, height)]
        )
    heel, tip = ((0.0, y, bounds[0, 2]) for y in bounds[::-1, 1])
    toes = [child for child in bone.children if child.use_deform]
    ball = transform_points(to_local, toes[0].head_local) if len(toes) == 1 else np.zeros(3)
    if ball[1] >= 0:  # It has no single toe in front of the ankle.
        return Foot(np.array([heel, tip, tip]), bounds, "")
    return Foot(np.array([heel, ball, tip]), bounds, toes[0].name)


def _find_sole(points: Array, to_local: Array, other_ankles: Array, leg_length: float) -> Array:
    points, others = (
        array @ to_local[:3, :3].T + to_local[:3, 3] for array in (points, other_ankles)
    )
    points = points[
        (points[:, 2] < 0) & (np.linalg.norm(points, axis=1) < _SEARCH_RADIUS * leg_length)
    ]
    for other in others:
        points = points[points @ other < other @ other / 2]
    return points[points[:, 2] < points[:, 2].min(initial=0) + _SOLE_THICKNESS * leg_length]
