"""The options of a bake."""

from dataclasses import dataclass

import numpy as np

from ..blender.arrays import Array


@dataclass(frozen=True)
class BakeOptions:
    """What to bake, and how.

    Attributes:
        first, last: In the action's times. By default, they cover all motion of the chains.
        tolerance: In scene units.
        blend_in, blend_out: In frames.
        uids: The chains to bake, if not all enabled ones.
        plays_alone: Play one clip with its own target animation, instead of what plays now.
        keeps_bakes: Solve no chain that the action has a bake of.
    """

    first: float | None = None
    last: float | None = None
    tolerance: float = 0.0
    replace: bool = False
    blend_in: int = 0
    blend_out: int = 0
    uids: tuple[int, ...] | None = None
    plays_alone: bool = False
    keeps_bakes: bool = False

    @property
    def has_default_range(self) -> bool:
        return self.first is None and self.last is None and not (self.blend_in or self.blend_out)

    def compute_fade(self, times: Array) -> Array:
        """Return the weight of the solved pose: a smoothstep from 0 just outside `times`."""
        rising = (times - times[0] + 1) / (self.blend_in + 1)
        falling = (times[-1] - times + 1) / (self.blend_out + 1)
        fraction = np.minimum(np.minimum(rising, falling), 1)
        return fraction * fraction * (3 - 2 * fraction)
