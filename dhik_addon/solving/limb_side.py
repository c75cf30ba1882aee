"""The bend direction that a chain takes from anatomy: elbows backward and knees forward."""

import numpy as np

from ...dhik_core import LimbKind
from ..blender.anatomy import RigAnatomy
from ..blender.arrays import Array, normalize
from ..data.chains import get_chain_bones
from ..data.properties import Chain

_MAX_BONE_COUNT = 16
"""A longer chain is no limb, so its rig is not analyzed."""
_BACKWARD = (0.0, 1.0, 0.0)
"""Characters face -Y by Blender's convention, which serves for an arm with no body."""
_MIN_SINE = 0.1
"""A direction that is nearer to the chord than this is no bend direction."""


def compute_limb_side(chain: Chain, anatomy: RigAnatomy) -> Array | None:
    """Return the `Goal.side` `(2, 3)` of a chain that has an elbow or a knee inside, or None.

    It comes from the rest pose. Being in the root bone's frame, it holds in any pose.
    """
    bones = [bone.bone for bone in get_chain_bones(chain)]
    inner_names = [bone.name for bone in (bones[1:] if chain.use_tail else bones[1:-1])]
    if not inner_names or len(bones) > _MAX_BONE_COUNT:
        return None
    limb = anatomy.find_limb(chain.tip_bone)
    if not (limb and limb.kind) or limb.segments[1].bone not in inner_names:
        return None
    direction = limb.bend_direction or (_BACKWARD if limb.kind is LimbKind.ARM else None)
    if direction is None:
        return None
    tip = bones[-1].tail_local if chain.use_tail else bones[-1].head_local
    chord = normalize(np.array(tip - bones[0].head_local))
    offset = np.array(direction) - np.dot(direction, chord) * chord
    if not chord.any() or not np.linalg.norm(offset) > _MIN_SINE:
        return None
    return normalize(np.stack([offset, chord]) @ np.array(bones[0].matrix_local)[:3, :3])
