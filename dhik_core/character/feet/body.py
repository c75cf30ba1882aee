"""The rigid motion of the trunk that keeps the feet within reach. Distances are in leg lengths."""

import numpy as np

from ...vectors import Array, Mask, dot, norm, normalize
from .rotations import HORIZONTAL, UP, make_rotations, rotate_vectors
from .signals import compute_envelope, smooth_signal

_FOLLOW_DURATION, _LOWERING_DURATION, _JITTER_DURATION = 0.5, 0.15, 0.055
"""In seconds."""
_MAX_LAG = 0.1
"""The trunk follows a horizontal offset of the feet beyond this."""
_MAX_LOWERING = 0.6
_MIN_WHEELBASE = 0.3
_PIVOT_FRACTION = 0.7
"""The trunk pitches about a point this far from the hips toward the ankles."""


def follow_feet(
    hips: Array, ankles: Array, offsets: Array, heights: Array, tempo: float
) -> tuple[Array, Array]:
    """Return the trunk's rotations `(P, 3, 3)` about the origin, and its translations `(P, 3)`.

    Args:
        hips: `(leg_count, P, 3)`, ordered from front to back.
        ankles: The same shape.
        offsets: The same shape: how far holding has moved each ankle.
        heights: `(leg_count, P)`, how far the terrain has raised it.
    """
    radius = _FOLLOW_DURATION * tempo
    translations = smooth_signal(offsets.mean(0) + heights.mean(0)[:, None] * UP, radius)
    lags = norm(translations * HORIZONTAL)[:, None]
    translations[:, :2] *= np.maximum(1 - _MAX_LAG / np.maximum(lags, _MAX_LAG), 0) ** 2
    rotation_vectors = np.zeros_like(translations)
    if len(hips) > 2:
        spans = smooth_signal(ankles[:2].mean(0) - ankles[-2:].mean(0), radius) * HORIZONTAL
        rises = smooth_signal(heights[:2].mean(0) - heights[-2:].mean(0), radius)
        pitches = np.arctan2(rises, np.maximum(norm(spans), _MIN_WHEELBASE))
        rotation_vectors = normalize(np.cross(spans, UP)) * pitches[:, None]
    rotations, centers = (
        make_rotations(rotation_vectors),
        hips.mean(0) + _PIVOT_FRACTION * (ankles - hips).mean(0),
    )
    return rotations, translations + centers - rotate_vectors(rotations, centers)


def cancel_jitter(hips: Array, offsets: Array, is_planted: Mask, tempo: float) -> Array:
    """Return the translations `(P, 3)` that remove jitter which the hips and planted feet share.

    The knees would otherwise absorb it. `hips` and `offsets` are as for `follow_feet`.
    """
    radius, hips, offsets = (
        max(_JITTER_DURATION * tempo, 3),
        hips.swapaxes(0, 1),
        offsets.swapaxes(0, 1),
    )
    trunk, feet = smooth_signal(hips, radius) - hips, offsets - smooth_signal(offsets, radius)
    shared, weights = (
        np.clip(feet, np.minimum(trunk, 0), np.maximum(trunk, 0)),
        is_planted.T[..., None],
    )
    return (shared * weights).sum(1) / np.maximum(weights.sum(1), 1)


def compute_lowering(chords: Array, max_reaches: Array, is_planted: Mask, tempo: float) -> Array:
    """Return a smooth drop `(P,)` of the hips that keeps every planted ankle within reach.

    Args:
        chords: `(leg_count, P, 3)`, from each hip to its ankle.
        max_reaches: `(leg_count, P)`, as is `is_planted`.
    """
    horizontal = chords * HORIZONTAL
    max_heights = np.sqrt(np.maximum(max_reaches**2 - dot(horizontal, horizontal), 0))
    drops = np.clip(-chords[..., 2] - max_heights, 0, _MAX_LOWERING) * is_planted
    return compute_envelope(drops.max(0), _LOWERING_DURATION * tempo)
