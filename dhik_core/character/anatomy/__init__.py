"""Recognition of a skeleton's trunk and limbs. docs/anatomy.md is the guide.

`recognition` runs the stages in this order: `body_tree` removes control bones, `symmetry` pairs
mirrored branches, `segmentation` divides each into segments, `stance` finds the legs and up,
`facing` finds forward, `classification` the other limbs, and `trunk` and `head` the bones between
them. `limbs` and `digits` assemble each `Limb`.
"""

from .bone_tree import BoneTree
from .limb_copies import find_limb_copy
from .recognition import recognize_anatomy
from .result import DISTINCT_BEND, Anatomy, BodySide, Limb, LimbKind, Segment, Uncertainty
from .single_limb import find_twist_bones, recognize_limb

__all__ = [
    "DISTINCT_BEND",
    "Anatomy",
    "BodySide",
    "BoneTree",
    "Limb",
    "LimbKind",
    "Segment",
    "Uncertainty",
    "find_limb_copy",
    "find_twist_bones",
    "recognize_anatomy",
    "recognize_limb",
]
