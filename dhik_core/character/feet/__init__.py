"""Foot contacts, foot locking and terrain adaptation. docs/capture.md describes the method."""

from .contacts import Contact, FootPart
from .detection import detect_contacts
from .ground import Ground
from .locking import FootLock, lock_feet
from .motion import Leg, LegMotion, find_legs
from .pinning import PinRelief, relieve_pin

__all__ = [
    "Contact",
    "FootLock",
    "FootPart",
    "Ground",
    "Leg",
    "LegMotion",
    "PinRelief",
    "detect_contacts",
    "find_legs",
    "lock_feet",
    "relieve_pin",
]
