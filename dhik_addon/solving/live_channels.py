"""The output channels of a live job, on one evaluated copy of its rig."""

import operator
from collections.abc import Container, Sequence
from typing import Any

import numpy as np

from ..blender.actions import Channel
from ..blender.outputs import Output

_call: Any = operator.call
"""`any(map(_call, ...))` makes calls that return None in a loop that needs no bytecode."""


class LiveChannels:
    """Writes solved rotations, and recovers the FK pose that they replace.

    Until Blender copies the rig again, an evaluated channel keeps the last output unless animation
    writes to it. The access is per bone, since other threads may be writing other bones, and uses
    `foreach_set`, which sends no update notification and works on linked rigs.

    Attributes:
        fk: `(n, 4)`, the FK values as of the last `read_fk`.
        is_animated: Whether animation may write to the channels.
    """

    def __init__(self, outputs: Sequence[Output]) -> None:
        self._outputs, self.keys = outputs, [output.key for output in outputs]
        self._properties = [output.get_property() for output in outputs]
        self._modes = [output.mode for output in outputs]
        self._values = np.zeros((len(outputs), 4), np.float32)
        flat_values = self._flat_values = self._values.ravel().data
        self._rows = [
            flat_values[4 * index : 4 * index + size]
            for index, (_, size) in enumerate(self._properties)
        ]
        arrays: list[Any] = [
            output.bone.path_resolve(name, False)
            for output, (name, _) in zip(outputs, self._properties, strict=True)
        ]
        self._getters = [array.foreach_get for array in arrays]
        self._setters = [array.foreach_set for array in arrays]
        self.fk = np.full_like(self._values, np.nan)
        self._is_keyed, self._is_fully_keyed, self._time = None, False, 0.0
        self.is_animated, self._is_read = True, False
        self._has_output = False

    def set_animation(self, keyed_channels: set[Channel], animated_names: Container[str]) -> None:
        """Set the channels that animation writes on each frame, and the properties that it may."""
        masks = np.array(
            [output.get_mask(keyed_channels) for output in self._outputs] if keyed_channels else []
        )
        self._is_keyed = masks if masks.any() else None
        self._is_fully_keyed = masks.sum() == sum(size for _, size in self._properties)
        self.is_animated = any(name in animated_names for name, _ in self._properties)
        self._is_read = False

    def has_mode_changed(self) -> bool:
        return self._modes != [output.mode for output in self._outputs]

    def read_fk(self, time: float) -> bool:
        """Update `fk`. Return False if nothing can have written to the channels since `write`."""
        if self._is_read and not self.is_animated:
            return False
        is_new_frame, self._time, self._is_read = time != self._time, time, True
        is_all_fk = not self._has_output or (is_new_frame and self._is_fully_keyed)
        output = None if is_all_fk else self._values.copy()
        any(map(_call, self._getters, self._rows))
        if is_all_fk:
            self.fk[:] = self._values
            return True
        is_fk = self._values != output
        # A key may equal the last output. Animation writes all keyed channels or none.
        if self._is_keyed is not None and (is_new_frame or is_fk[self._is_keyed].any()):
            is_fk |= self._is_keyed
        np.copyto(self.fk, self._values, where=is_fk)
        return True

    def write(self, channels: memoryview | None) -> None:
        """Write `channels`, 4 float32 for each output, or FK for None. Call `read_fk` first."""
        self._flat_values[:] = channels or self.fk.ravel().data
        self._has_output = True
        any(map(_call, self._setters, self._rows))
