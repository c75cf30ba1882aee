"""The weight that the active clips give a chain."""

from collections.abc import Callable

from bpy.types import NlaStrip, PoseBone

from ..blender.actions import ActionUser, Channel
from ..blender.armature import get_rotation_channels
from ..blender.nla import (
    ACTION_INFLUENCE,
    evaluate_stack,
    is_always_at_full_influence,
    is_influence_driven,
)
from .bake_records import get_baked_uids
from .clips import applies_to_clip
from .properties import Chain


class ClipWeight:
    """Compute the multiplier in [0, 1] that the NLA stack applies to `chain.influence`.

    The weight blends like a channel that is 1 by default, or 0 if the chain has `clips` or is a
    character's. An action sets it to 0 if it contains a bake of the chain, and to 1 if such a chain
    applies to it. Any other with Replace blending that keys the chain's bones sets the default.

    Args:
        users: The rig's active action users.
        get_channels: Returns the channels that a user keys.

    Attributes:
        constant: The weight if it is the same on every frame, else None.
        is_baked: Whether one of `users` contains a bake of the chain.
    """

    def __init__(
        self,
        chain: Chain,
        bones: list[PoseBone],
        users: list[ActionUser],
        get_channels: Callable[[ActionUser], set[Channel]],
    ) -> None:
        self.is_baked = any(chain.uid in get_baked_uids(user) for user in users)
        self.constant: float | None = 1.0
        is_limited = bool(chain.clips or chain.part_uid)
        if not (users and (is_limited or self.is_baked)):
            return
        self._animation, self._default = chain.rig.animation_data, 0.0 if is_limited else 1.0
        self._values: dict[int, float] = {}
        channels, top_user = set[Channel](), None
        for user in users:
            if chain.uid in get_baked_uids(user):
                value = 0.0
            elif is_limited and applies_to_clip(chain, user.action):
                value = 1.0
            else:
                channels = channels or {
                    channel for bone in bones for channel in get_rotation_channels(bone)
                }
                blend = user.blend_type if isinstance(user, NlaStrip) else user.action_blend_type
                if blend != "REPLACE" or channels.isdisjoint(get_channels(user)):
                    continue
                value = self._default
            self._values[user.as_pointer()], top_user = value, user
        if set(self._values.values()) <= {self._default}:
            self.constant = self._default
        elif (
            top_user
            and is_always_at_full_influence(self._animation, top_user)
            and not (
                is_influence_driven(self._animation)
                or any(ACTION_INFLUENCE in get_channels(user) for user in users)
            )
        ):
            self.constant = self._values[top_user.as_pointer()]
        else:
            self.constant = None

    def evaluate(self, time: float) -> float:
        if self.constant is not None:
            return self.constant
        weight = evaluate_stack(
            self._animation, time, self._default, lambda user: self._values.get(user.as_pointer())
        )
        return min(max(weight, 0.0), 1.0)
