"""The anatomy of an armature's rest pose."""

from functools import cached_property, lru_cache
from typing import Any

import numpy as np
from bpy.types import Object

from ...dhik_core import (
    Anatomy,
    BoneTree,
    Limb,
    Uncertainty,
    find_limb_copy,
    find_twist_bones,
    recognize_anatomy,
    recognize_limb,
)
from .arrays import Array, normalize

_MIN_AXIS_COSINE = 0.96


class RigAnatomy:
    """Reads and analyzes a rig once, on first use. It is valid until the bones are edited."""

    def __init__(self, rig: Object) -> None:
        self._rig: Any = rig

    @cached_property
    def skeleton(self) -> BoneTree:
        bones = self._rig.data.bones
        points, is_deforming = np.empty((2, 3 * len(bones)), np.float32), np.empty(len(bones), bool)
        bones.foreach_get("head_local", points[0])
        bones.foreach_get("tail_local", points[1])
        bones.foreach_get("use_deform", is_deforming)
        parents = tuple((parent := bone.parent) and parent.name for bone in bones)
        # A rest pose that is not finite gets its message from the solve, not from recognition.
        points = np.nan_to_num(points, posinf=0.0, neginf=0.0)
        return _create_skeleton(
            tuple(bones.keys()), parents, points.tobytes(), is_deforming.tobytes()
        )

    @property
    def body(self) -> Anatomy:
        return _recognize_anatomy(self.skeleton)

    @cached_property
    def axes(self) -> Array:
        """The character's left, back and up, as columns. A direction near an axis is that axis."""
        up, forward = map(_snap_direction, (self.body.up, self.body.forward))
        back = normalize(np.dot(forward, up) * up - forward)
        return np.stack([np.cross(back, up), back, up], 1)

    def find_body_limb(self, bone_name: str) -> Limb | None:
        """Return the limb of `body`, or a control rig's copy of one, that a bone is in or under."""
        body = self.body
        if limb := body.find_limb(bone_name) or find_limb_copy(self.skeleton, body, bone_name):
            return body.find_limb(limb.root) or limb
        return None

    def find_limb(self, bone_name: str) -> Limb | None:
        """Return `find_body_limb`, or else a limb on its own that a bone is in or under."""
        if limb := self.find_body_limb(bone_name):
            return limb
        if self._is_axial(bone_name) or not (limb := _recognize_limb(self.skeleton, bone_name)):
            return None
        return (
            limb if bone_name in limb.girdle or limb.root in self._list_lineage(bone_name) else None
        )

    def find_twist_bones(self, root_name: str, tip_name: str) -> tuple[str, ...]:
        """Return the twist bones of a limb that is known to run between two bones."""
        if limb := self.find_body_limb(tip_name):
            return limb.twist_bones
        if (limb := self.find_limb(tip_name)) and (limb.root, limb.bones[-1]) == (
            root_name,
            tip_name,
        ):
            return limb.twist_bones
        if self._is_axial(tip_name):
            return ()
        return find_twist_bones(self.skeleton, root_name, tip_name)

    def _list_lineage(self, bone_name: str) -> list[str]:
        return [
            bone_name,
            *(bone.name for bone in self._rig.data.bones[bone_name].parent_recursive),
        ]

    def _is_axial(self, bone_name: str) -> bool:
        """Return whether a bone is in the trunk or the face of a body that has limbs."""
        body = self.body
        if {Uncertainty.SYMMETRY, Uncertainty.HEAD}.intersection(body.uncertainties):
            return False
        trunk = (body.hips, *body.spine, *body.neck, *body.tail)
        return bone_name in trunk or body.head in self._list_lineage(bone_name)


def _snap_direction(direction: tuple[float, float, float]) -> Array:
    vector = np.array(direction)
    return vector.round() if np.abs(vector).max() > _MIN_AXIS_COSINE else vector


# A straight chain asks for its limb after every edit of the pose. These caches are keyed by the
# rest pose itself, so they need no invalidation.
@lru_cache(maxsize=8)
def _create_skeleton(
    names: tuple[str, ...], parents: tuple[str | None, ...], points: bytes, is_deforming: bytes
) -> BoneTree:
    heads, tails = np.frombuffer(points, np.float32).reshape(2, -1, 3)
    return BoneTree(names, parents, heads, tails, np.frombuffer(is_deforming, bool))


_recognize_anatomy = lru_cache(maxsize=8)(recognize_anatomy)
_recognize_limb = lru_cache(maxsize=256)(recognize_limb)
