"""Argument checks, size limits and batch broadcasting.

Each `ValueError` names the argument, the requirement and the value that was received.
"""

import reprlib
import sys
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .vectors import Array

MAX_BONES = 4096
MAX_WAVES = 1000
"""The most turns of a helix, or half waves of a sinusoid."""
MAX_POINTS = 10_000
"""The most points of a `Curve`."""
MAX_COORDINATE = 1e100
"""The square of a larger coordinate could overflow in a sum."""


def describe_value(value: object) -> str:
    """Return a representation of `value` that is short enough for an error message."""
    return reprlib.repr(value)


def require_array(name: str, value: ArrayLike, shape: tuple[int, ...], copy: bool) -> Array:
    """Return `value` as a float64 array. Raise ValueError unless its last axes are `shape`."""
    try:
        array = (np.array if copy else np.asarray)(value, np.float64)
    except (TypeError, ValueError, OverflowError) as error:
        raise ValueError(f"{name} must be numeric, got {describe_value(value)}") from error
    if shape and array.shape[-len(shape) :] != shape:
        raise ValueError(f"{name} must have the shape {shape}, or a batch of it, got {array.shape}")
    return array


def require_finite(
    name: str,
    value: ArrayLike,
    *shape: int,
    max_magnitude: float = sys.float_info.max,
    copy: bool = True,
) -> Array:
    """Return `value` as a float64 array, by default a copy, whose last axes must be `shape`.

    Raises:
        ValueError: It has another shape, or an item that is NaN or above `max_magnitude`.
    """
    array = require_array(name, value, shape, copy)
    if (
        array.size
        and not -max_magnitude
        <= array.flat[array.argmin()]
        <= array.flat[array.argmax()]
        <= max_magnitude
    ):
        invalid = array[~(abs(array) <= max_magnitude)][0]
        requirement = (
            f"at most {max_magnitude:g} in magnitude" if np.isfinite(invalid) else "finite"
        )
        raise ValueError(f"{name} must be {requirement}, got {None if value is None else invalid}")
    return array


def require_range(name: str, value: ArrayLike, minimum: float, maximum: float) -> Array:
    """Return `value` as a float64 array. Raise ValueError if outside [`minimum`, `maximum`]."""
    array = require_finite(name, value)
    if (is_outside := (array < minimum) | (array > maximum)).any():
        raise ValueError(
            f"{name} must be in [{minimum:g}, {maximum:g}], got {array[is_outside][0]:g}"
        )
    return array


def require_unit(name: str, array: Array, component_count: int) -> Array:
    """Divide `array` by the norm of the first components of its last axis, which must not be 0."""
    leading = array[..., :component_count]
    norms = np.sqrt(np.add.reduce(leading * leading, -1, keepdims=True))
    if np.count_nonzero(norms) < norms.size:
        invalid = array[norms[..., 0] == 0][0].tolist()
        raise ValueError(
            f"{name} must have a nonzero length in its first {component_count} components, "
            f"got {invalid}"
        )
    return array / norms


class BatchSizes(dict[str, int]):
    """The length of the batch axis of each argument that has one, by name."""

    def add_batch_axis(self, name: str, array: Array, item_axis_count: int) -> Array:
        """Return `array` with one axis before its own `item_axis_count`, and record any it had."""
        if array.ndim == item_axis_count:
            return array[None]
        if array.ndim != item_axis_count + 1:
            raise ValueError(
                f"{name} must have {item_axis_count} axes, or one more for a batch, "
                f"got the shape {array.shape}"
            )
        self.merge({name: len(array)})
        return array

    def merge(self, sizes: Mapping[str, int]) -> None:
        """Add `sizes`. Several goals have arguments of the same name, and each must count."""
        for name, size in sizes.items():
            self[name if self.get(name, size) == size else f"another {name} ({size})"] = size

    def compute_size(self) -> int:
        """Return the size to which all batch axes broadcast, which is 1 if there is none."""
        if not self:
            return 1
        sizes = set(self.values()) - {1}
        if len(sizes) > 1:
            listed = ", ".join(f"{name} has {size}" for name, size in self.items())
            raise ValueError(f"batches must have one size, but {listed}")
        if 0 in sizes:
            raise ValueError(
                f"{min(self, key=self.__getitem__)} must not be an empty batch, got size 0"
            )
        return sizes.pop() if sizes else 1


def freeze_array(array: np.ndarray) -> np.ndarray:
    """Make `array`, which nobody else references, read-only."""
    array.flags.writeable = False
    return array


class Immutable:
    """A base class whose attributes are set once, through `vars(self)`."""

    def __setattr__(self, name: str, value: Any) -> None:
        raise AttributeError(f"{type(self).__name__}.{name} is read-only. Use replace({name}=...)")

    def __delattr__(self, name: str) -> None:
        self.__setattr__(name, None)

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Freeze the arrays again, which a pickle or a deep copy has made writable."""
        for name, value in state.items():
            vars(self)[name] = freeze_array(value) if isinstance(value, np.ndarray) else value
