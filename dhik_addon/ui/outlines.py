"""Colored outlines for dhik's empties, which Blender draws in the theme's one color, black."""

from itertools import product
from typing import Any

import numpy as np

from ..blender.arrays import Array, transform_points
from ..data.chains import get_chain_inputs, get_role
from ..data.pins import get_pins
from ..solving.runtime import runtime
from ..tools.empties import DISPLAY_STYLES

_Color = tuple[float, ...]


def _make_circle(segment_count: int) -> Array:
    """Return the segments `(n, 2, 3)` of the unit circle in the XZ plane."""
    angles = np.linspace(0.0, 2 * np.pi, segment_count + 1)
    points = np.stack([np.sin(angles), 0 * angles, np.cos(angles)], -1)
    return np.stack([points[:-1], points[1:]], 1)


def _make_shapes() -> dict[str, Array]:
    """Return the segments that Blender draws for an empty of size 1, by display type."""
    edges = np.array([[(-1.0, y, z), (1.0, y, z)] for y, z in product((-1, 1), repeat=2)])
    base, circle = _make_circle(8), _make_circle(32)
    sides = np.stack([base[:, 0], np.broadcast_to((0.0, 2.0, 0.0), (len(base), 3))], 1)
    return {
        "CUBE": np.concatenate([np.roll(edges, axis, -1) for axis in range(3)]),
        "SPHERE": np.concatenate([np.roll(circle, axis, -1) for axis in range(3)]),
        "CONE": np.concatenate([base, sides]),
    }


_SHAPES = _make_shapes()


def compute_outlines(context: Any) -> dict[_Color, Array]:
    """Return world space segments `(n, 2, 3)` by color. A selected empty keeps Blender's color."""
    outlines: dict[_Color, list[Array]] = {}
    for empty in _find_empties(context):
        style, shape = DISPLAY_STYLES.get(get_role(empty)), _SHAPES.get(empty.empty_display_type)
        if not (style and style.color) or shape is None:
            continue
        if empty.visible_get(viewport=context.space_data) and not empty.select_get():
            points = empty.empty_display_size * shape.reshape(-1, 3)
            color = style.color if empty.color[:3] == (1, 1, 1) else empty.color[:3]
            outlines.setdefault(color, []).append(
                transform_points(np.array(empty.matrix_world), points)
            )
    return {color: np.concatenate(parts).reshape(-1, 2, 3) for color, parts in outlines.items()}


def _find_empties(context: Any) -> set[Any]:
    """Return the inputs and pins of all chains, and the pins of the active rig's controls."""
    rigs: set[Any] = {record.plan.rig for record in list(runtime.records.values()) if record.plan}
    empties = set[Any]()
    for rig in rigs | ({context.object} if context.object else set()):
        try:
            inputs = [
                item for chain in rig.dhik_chains for item in get_chain_inputs(chain).values()
            ]
        except ReferenceError:  # It was removed after the last synchronization.
            continue
        empties.update(item.owner for item in inputs)
        empties.update(pin.empty for item in inputs for pin in get_pins(item))
        empties.update(edit.empty for edit in rig.dhik_rig_edits if edit.empty)
    return empties
