"""Sampling the first spline of a curve object."""

import time
from typing import Any

import bpy
import numpy as np
from bpy.app.translations import pgettext_rpt as rpt_
from bpy.types import Object

from ...dhik_core import MAX_POINTS
from .arrays import Array
from .errors import ChainError

_SAMPLES_PER_SEGMENT = 24


class SplineReader:
    """Reads curve objects, original or evaluated, from any thread."""

    def __init__(self) -> None:
        self._claims: dict[int, object] = {}

    def read_points(self, curve: Object) -> Array:
        """Return points `(m, 3)` in the space of `curve`, after its shape keys and modifiers."""
        data: Any = curve.data
        if not (curve.modifiers or data.shape_keys):
            return sample_spline(data, curve.name)
        # `to_curve` takes any depsgraph for an object that is already evaluated.
        layers = (layer for scene in bpy.data.scenes for layer in scene.view_layers)
        depsgraph = next(filter(None, (layer.depsgraph for layer in layers)))
        # It keeps one result on the object, and frees it when another thread calls it.
        key, claim = curve.as_pointer(), object()
        while self._claims.setdefault(key, claim) is not claim:
            time.sleep(0)
        try:
            return sample_spline(curve.to_curve(depsgraph, apply_modifiers=True), curve.name)
        finally:
            curve.to_curve_clear()
            del self._claims[key]


def sample_spline(data: Any, name: str) -> Array:
    """Return points `(m, 3)` on the first spline of `data`. Errors call the curve `name`."""
    spline = data.splines[0] if data.splines else None
    if not spline or spline.type == "NURBS" or len(spline.bezier_points or spline.points) < 2:
        message = rpt_('Give the curve "{}" a Bézier or poly spline of two points or more')
        raise ChainError(message.format(name))
    if len(spline.points) + len(spline.bezier_points) > MAX_POINTS:
        message = rpt_('The curve "{}" has over {:,} points. Simplify it')
        raise ChainError(message.format(name, MAX_POINTS))
    if spline.type == "POLY":
        return _read_vectors(spline.points, "co", 4)[:, :3]
    knots, left_handles, right_handles = (
        _read_vectors(spline.bezier_points, attribute, 3)
        for attribute in ("co", "handle_left", "handle_right")
    )
    sample_count = min(_SAMPLES_PER_SEGMENT, MAX_POINTS // len(knots))
    t = np.arange(sample_count)[:, None] / sample_count
    weights = np.hstack([(1 - t) ** 3, 3 * t * (1 - t) ** 2, 3 * t * t * (1 - t), t**3])
    segments = weights @ np.stack([knots[:-1], right_handles[:-1], left_handles[1:], knots[1:]], 1)
    return np.concatenate([segments.reshape(-1, 3), knots[-1:]])


def _read_vectors(points: Any, attribute: str, size: int) -> Array:
    values = np.empty((len(points), size), np.float32)
    points.foreach_get(attribute, values.ravel())
    return values.astype(float)
