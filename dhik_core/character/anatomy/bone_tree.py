"""The validated input of recognition."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from ...validation import MAX_COORDINATE, Immutable, describe_value, freeze_array, require_finite
from ...vectors import Array, Mask


class BoneTree(Immutable):
    """The n bones of a skeleton in one pose, normally the rest pose. The arrays are copied.

    Args:
        names: One for each bone, in any order.
        parents: Each bone's parent by name, or None.
        heads: `(n, 3)`, the joint positions, in any one space and unit.
        tails: `(n, 3)`. They count only if most bones point at a child. By default, `heads`.
        is_deforming: `(n,)`, False for a control or marker bone. By default, True.

    Raises:
        ValueError: An argument is invalid. The message names it.
    """

    names: tuple[str, ...]
    parents: tuple[int, ...]
    """Each bone's parent index, or -1."""
    heads: Array
    tails: Array
    is_deforming: Mask

    def __init__(
        self,
        names: Sequence[str],
        parents: Sequence[str | None],
        heads: ArrayLike,
        tails: ArrayLike | None = None,
        is_deforming: ArrayLike | None = None,
    ) -> None:
        names = tuple(names)
        if not names or not all(isinstance(name, str) for name in names):
            raise ValueError(f"names must be one or more strings, got {describe_value(names)}")
        indices = {name: index for index, name in enumerate(names)}
        if len(indices) < len(names):
            repeated_name = Counter(names).most_common(1)[0][0]
            raise ValueError(f"names must be unique, got {repeated_name!r} more than once")
        shape = (len(names), 3)
        flags = np.ones(len(names)) if is_deforming is None else is_deforming
        vars(self).update(
            names=names,
            parents=_find_parent_indices(parents, indices),
            heads=freeze_array(_require_shape("heads", heads, shape)),
            tails=freeze_array(_require_shape("tails", heads if tails is None else tails, shape)),
            is_deforming=freeze_array(_require_shape("is_deforming", flags, shape[:1]) != 0),
            _indices=indices,
        )

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError(f"BoneTree.{name} is read-only. Create another BoneTree")

    def find_bone(self, name: str) -> int:
        """Return the index of the bone `name`, or raise ValueError."""
        if (index := vars(self)["_indices"].get(name)) is None:
            raise ValueError(f"the skeleton has no bone {name!r}")
        return index


def _require_shape(name: str, value: ArrayLike, shape: tuple[int, ...]) -> Array:
    array = require_finite(name, value, max_magnitude=MAX_COORDINATE)
    if array.shape != shape:
        raise ValueError(f"{name} must have the shape {shape}, got {array.shape}")
    return array


def _find_parent_indices(parents: Sequence[str | None], indices: dict[str, int]) -> tuple[int, ...]:
    if len(parents) != len(indices):
        raise ValueError(f"parents must have {len(indices)} items, got {len(parents)}")
    for parent in parents:
        if parent is not None and not (isinstance(parent, str) and parent in indices):
            raise ValueError(f"parents must be in names or None, got {describe_value(parent)}")
    parent_indices = tuple(-1 if parent is None else indices[parent] for parent in parents)
    # Pointer doubling: after log2(n) steps, only a bone in or under a cycle has an ancestor left.
    ancestors = np.array([*parent_indices, -1])
    for _ in range(len(indices).bit_length()):
        ancestors = ancestors[ancestors]
    if (index := ancestors.max()) >= 0:
        raise ValueError(f"parents must have no cycle, got one through {list(indices)[index]!r}")
    return parent_indices
