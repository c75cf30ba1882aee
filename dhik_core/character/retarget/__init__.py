"""Transfer of a clip from one skeleton to another. docs/retargeting.md is the guide.

`mapping` pairs the bones, `reference` finds a neutral pose of each skeleton, `congruence` and
`alignment` rotate one onto the other, `placement` relates their spaces, and `retargeter` applies
the result to frames. `planting` then locks the feet.
"""

from .mapping import map_bones
from .planting import has_drifting_floor, plant_feet, transfer_contacts
from .rest_pose import RestPose
from .retargeter import Retargeter

__all__ = [
    "RestPose",
    "Retargeter",
    "has_drifting_floor",
    "map_bones",
    "plant_feet",
    "transfer_contacts",
]
