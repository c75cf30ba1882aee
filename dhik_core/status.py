"""The enumerations that describe the result of a solve."""

from enum import IntEnum, IntFlag


class Status(IntEnum):
    """Whether the tip has reached its target and, if not, why."""

    SUCCESS = 0
    """The tip is on the target, within the tolerance."""
    UNREACHABLE = 1
    """The target is too far or too near. The pose is the nearest possible."""
    MAX_ITERATIONS = 2
    """The target is in reach, but the solver did not converge."""
    LIMITED = 3
    """Joint limits keep the tip off the target. `Outcome.limited_joint` names the joint."""
    FLOOR = 4
    """The floor keeps the tip off the target."""
    CONFLICT = 5
    """Another goal pulls the joints that it shares with this one elsewhere."""
    SOFTENED = 6
    """`Goal.softness` keeps the tip off a target that is in reach."""
    PULLED = 7
    """The goal is on the trunk, and a limb's `Goal.pull` has bent that away from the target."""


class GaveWay(IntFlag):
    """What was relaxed for something of a higher priority. It does not affect the `Status`."""

    FLOOR = 1
    """A joint is below the floor, because the root is, or because lengths and limits force it."""
    ORIENTATION = 2
    """The end joint does not have the requested orientation."""
    POLE = 4
    """The chain does not bend straight toward its pole."""
    SHAPE = 8
    """Joints have left the positions that the solver gave them."""
    TWIST = 16
    """Limits do not allow all of the twist."""


class Reach(IntEnum):
    """Where a target lies relative to a chain's reach bounds."""

    INSIDE = 0
    NEARLY_STRAIGHT = 1
    NEARLY_FOLDED = 2
    TOO_FAR = 3
    TOO_NEAR = 4


class Fallback(IntEnum):
    """What has replaced the requested pose."""

    NONE = 0
    STRAIGHT = 1
    FOLDED = 2
    RELAXED = 3


class FallbackReason(IntEnum):
    """Why. The first three equal those of `Fallback`, and the others are `Fallback.RELAXED`."""

    NONE = 0
    STRAIGHT = 1
    FOLDED = 2
    TWO_LINKS = 3
    VERTICAL_CHORD = 4
    WAVE_COUNT = 5
    SHORT_WAVE = 6
    TURN_COUNT = 7
    TAPER = 8
    THREE_LINKS = 9
    END_DIRECTIONS = 10
    STRAIGHT_CURVE = 11
    OVERHANG = 12
    SHORT_CURVE = 13


REASON_MESSAGES = {
    FallbackReason.NONE: "",
    FallbackReason.STRAIGHT: "the target is at full reach, or beyond it",
    FallbackReason.FOLDED: "the target is as near as the chain can fold, or nearer",
    FallbackReason.TWO_LINKS: "two links can only bend as a knee does",
    FallbackReason.VERTICAL_CHORD: "the rope is within one link of vertical",
    FallbackReason.WAVE_COUNT: "the bones are too few or too long for so many waves",
    FallbackReason.SHORT_WAVE: "the target is too near the root for a wave",
    FallbackReason.TURN_COUNT: "the bones are too few or too long for so many turns",
    FallbackReason.TAPER: "the taper does not fit",
    FallbackReason.THREE_LINKS: "three links cannot keep the directions of both ends",
    FallbackReason.END_DIRECTIONS: "the chain is too taut to keep the directions of its ends",
    FallbackReason.STRAIGHT_CURVE: "the curve is straight",
    FallbackReason.OVERHANG: "the curve doubles back too far for this target",
    FallbackReason.SHORT_CURVE: "the target is too near the root for this curve",
}
