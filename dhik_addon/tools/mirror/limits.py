"""Mirroring a bone's limits."""

from typing import Any

import numpy as np
from bpy.types import PoseBone

from ...blender.arrays import Array, Mask
from ...blender.constraints import get_rotation_limit

_MIN_ALIGNMENT_COSINE = np.cos(np.radians(3))
_BONE_PATTERNS = ("ik_min_{}", "ik_max_{}", "lock_ik_{}", "use_ik_limit_{}", "ik_stiffness_{}")
_CONSTRAINT_PATTERNS = ("min_{}", "max_{}", "use_limit_{}")


def mirror_limits(source: PoseBone, destination: PoseBone, reflection: Array) -> None:
    """Copy the limits if `reflection` `(3, 3)` maps each axis onto its own line."""
    if abs(reflection.diagonal()).min() < _MIN_ALIGNMENT_COSINE:
        return
    keeps_sign = reflection.diagonal() < 0  # Only a rotation about the normal keeps its sign.
    _copy_ranges(source, destination, _BONE_PATTERNS, keeps_sign)
    if source_limit := get_rotation_limit(source):
        limit = get_rotation_limit(destination) or destination.constraints.new("LIMIT_ROTATION")
        for name in ("owner_space", "euler_order", "influence"):
            setattr(limit, name, getattr(source_limit, name))
        _copy_ranges(source_limit, limit, _CONSTRAINT_PATTERNS, keeps_sign)


def _copy_ranges(
    source: Any, destination: Any, patterns: tuple[str, ...], keeps_sign: Mask
) -> None:
    """Copy properties per axis. The first two `patterns` name the minimum and the maximum."""
    for axis, is_sign_kept in zip("xyz", keeps_sign, strict=True):
        names = [pattern.format(axis) for pattern in patterns]
        minimum, maximum, *others = (getattr(source, name) for name in names)
        bounds = (minimum, maximum) if is_sign_kept else (0.0 - maximum, 0.0 - minimum)
        for name, value in zip(names, (*bounds, *others), strict=True):
            setattr(destination, name, value)
