"""The results of recognition. Bones are given by name, and vectors in the skeleton's space."""

from dataclasses import dataclass
from enum import Enum
from functools import cached_property

Direction = tuple[float, float, float]
"""A unit vector."""

DISTINCT_BEND = 0.07
"""A limb whose `measure_bend` is above this, about 16 degrees, is bent that way on purpose."""


class LimbKind(Enum):
    """What a limb is for. A quadruped has four legs and no arm."""

    LEG = "leg"
    ARM = "arm"
    WING = "wing"
    FIN = "fin"


class BodySide(Enum):
    """The character's own left or right. Left is `up` × `forward`."""

    LEFT = "left"
    RIGHT = "right"


class Uncertainty(Enum):
    """A part of an `Anatomy` that is missing or is a guess. The value is a message for users."""

    SYMMETRY = "No mirrored pair of limbs was found"
    LEGS = "No legs were found"
    HEAD = "No head was found"
    UP = "The pose does not show which way is up"
    FORWARD = "The pose does not show which way is forward"
    SEGMENTS = "A limb can be divided into segments in more than one way"


@dataclass(frozen=True)
class Segment:
    """A rigid part of a limb between two joints, such as a thigh or a forearm.

    Attributes:
        bone: The bone that rotates at the first joint.
        length: The distance between the two joints.
        twist_bones: The twist bones in line, which are ancestors of the next joint.
        sibling_twist_bones: The twist bones that branch off. Both are ordered from the body out.
    """

    bone: str
    length: float
    twist_bones: tuple[str, ...]
    sibling_twist_bones: tuple[str, ...]


@dataclass(frozen=True)
class Limb:
    """An arm, a leg, a wing or a fin.

    Attributes:
        kind: None for a limb without a body, if neither its shape nor its names show the kind.
        side: None for a limb without a body, if its names do not show the side.
        parent: The trunk bone that it is attached to, or None for the skeleton's own origin.
        girdle: The clavicle or pelvis bones, between `parent` and the first segment.
        segments: Two for a human limb, three for a digitigrade leg, and more for an arthropod's.
        end: The hand or foot. None if the limb ends at the tail of its last segment.
        bones: Every bone from the first segment down to `end`.
        digits: The fingers from the thumb on, or the toes from the innermost on. Each is a chain
            of bones from the body out. A foot with one toe bone has one digit.
        bend_direction: From the chord toward the elbow or knee, or where that joint should go if
            the limb is nearly straight. None if it is straight and forward is uncertain.
        is_certain: Whether no other division into segments fits about as well.
        original: For a result of `find_limb_copy`, the root of the limb that it is a copy of.
    """

    kind: LimbKind | None
    side: BodySide | None
    parent: str | None
    girdle: tuple[str, ...]
    segments: tuple[Segment, ...]
    end: str | None
    bones: tuple[str, ...]
    digits: tuple[tuple[str, ...], ...]
    bend_direction: Direction | None
    is_certain: bool
    original: str | None = None

    @property
    def root(self) -> str:
        """The upper arm or thigh."""
        return self.segments[0].bone

    @property
    def length(self) -> float:
        return sum(segment.length for segment in self.segments)

    @property
    def twist_bones(self) -> tuple[str, ...]:
        """The twist bones among `bones`."""
        return tuple(name for segment in self.segments for name in segment.twist_bones)

    @cached_property
    def all_bones(self) -> frozenset[str]:
        """The girdle, `bones`, the sibling twist bones and the digits."""
        siblings = (segment.sibling_twist_bones for segment in self.segments)
        return frozenset(self.girdle).union(self.bones, *siblings, *self.digits)


@dataclass(frozen=True)
class Anatomy:
    """The parts of a character. A part that it lacks is None or empty.

    Attributes:
        up: From the ground toward the body.
        forward: Orthogonal to `up`.
        hips: Where the hind legs, the spine and the tail meet. None if those have no common bone,
            as on a rig whose object is its hips.
        spine: From the bone after `hips` to the chest.
        neck: From the chest to the bone before `head`.
        tail: From the body out.
        limbs: Legs, arms, wings and then fins. Each kind is ordered from front to back, or from
            top to bottom, with the left limb of a pair first.
        uncertainties: What is missing or is a guess.
    """

    up: Direction
    forward: Direction
    hips: str | None
    spine: tuple[str, ...]
    neck: tuple[str, ...]
    head: str | None
    tail: tuple[str, ...]
    limbs: tuple[Limb, ...]
    uncertainties: tuple[Uncertainty, ...]

    @property
    def is_certain(self) -> bool:
        return not self.uncertainties

    def get_limbs(self, kind: LimbKind, side: BodySide | None = None) -> tuple[Limb, ...]:
        """Return the limbs of one `kind`, on one `side` or on both."""
        return tuple(limb for limb in self.limbs if limb.kind is kind and side in (None, limb.side))

    def find_limb(self, bone_name: str) -> Limb | None:
        """Return the limb that has `bone_name` in its `all_bones`, or None."""
        return next((limb for limb in self.limbs if bone_name in limb.all_bones), None)
