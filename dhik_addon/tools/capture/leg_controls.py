"""The controls through which a control rig, such as Rigify's, poses a character's legs."""

from collections.abc import Sequence
from typing import Any

from bpy.utils import escape_identifier

from ....dhik_core import Leg
from ...blender.constraints import get_affected_bones
from ...blender.curves import index_curves
from ...blender.ik_controls import IkLimb
from ...blender.outputs import Output
from ...data.bake_records import ActionSlot
from ...data.properties import Rig
from ..selection import create_control_rig

_MAX_JOINT_DISTANCE = 0.05
"""A mechanism's bone is on a leg's joint if it is this near, relative to the leg's length."""


class LegControls:
    """Finds the halves of each IK limb that `clip` shows.

    Attributes:
        legs: Those of `legs` that have controls.
        followers: For each of their controls, the name of the leg's bone that it moves with.
        outputs: The channels of those controls.
        other_controls: The IK controls of the other limbs, which must go with the trunk.
    """

    def __init__(self, rig: Rig, clip: ActionSlot, legs: Sequence[Leg]) -> None:
        self._keyed_channels = index_curves(clip.get_channelbag())
        self.legs, self.outputs, self.other_controls = list[Leg](), list[Output](), list[Any]()
        self.followers = dict[Any, str]()
        for limb in create_control_rig(rig).limbs:
            has_fk, has_ik = self._find_shown_halves(limb)
            if not (leg := find_limb_leg(limb, legs)):
                self.other_controls += (limb.control, *limb.poles) if has_ik else ()
            elif has_ik or any(blended.fk_bone for blended in limb.blended_bones):
                self.legs.append(leg)
                self._add_controls(limb, leg, has_fk, has_ik)

    def _find_shown_halves(self, limb: IkLimb) -> tuple[bool, bool]:
        """Return whether the FK half and the IK half of `limb` show on some frame."""
        if not (switch := limb.switch):
            is_on = any(found.enabled and found.influence for _, found in limb.constraints)
            return not is_on, is_on
        path = f'{switch.bone.path_from_id()}["{escape_identifier(switch.name)}"]'
        curve = self._keyed_channels.get((path, 0))
        values = {point.co.y for point in curve.keyframe_points} if curve else {switch.value}
        return values != {switch.ik_value}, values != {switch.fk_value}

    def _add_controls(self, limb: IkLimb, leg: Leg, has_fk: bool, has_ik: bool) -> None:
        rotated = [
            (item.fk_bone, item.bone) for item in limb.blended_bones if has_fk and item.fk_bone
        ]
        if has_ik:
            self.followers |= {limb.control: leg.name} | dict.fromkeys(limb.poles, leg.bones[0])
            self.outputs += (
                Output(limb.control),
                *(Output(bone, True) for bone in (limb.control, *limb.poles)),
            )
            rotated += (
                (control, item.bone)
                for control, item in limb.posing_controls.items()
                if control != limb.control and control not in limb.ik_bones
            )
        for control, shown in rotated:
            name = _find_joint(shown, leg)
            is_thigh_swivel = (
                limb.blended_bones[0].bone == shown and control != limb.blended_bones[0].fk_bone
            )
            if name and name != leg.toe and not is_thigh_swivel:
                self.followers[control] = name
                self.outputs.append(Output(control))


def find_limb_leg(limb: IkLimb, legs: Sequence[Leg]) -> Leg | None:
    """Return the leg on whose hip the IK chain of `limb` starts."""
    roots = [get_affected_bones(*found)[-1] for found in limb.constraints]
    return next(
        (leg for leg in legs for root in roots if _find_joint(root, leg) == leg.bones[0]), None
    )


def list_followed_bones(bone: Any) -> list[Any]:
    """Return the ancestors of `bone`, with an Armature constraint counting as a parent."""
    followed = []
    while bone:
        targets = [
            target
            for constraint in bone.constraints
            if constraint.type == "ARMATURE" and constraint.enabled
            for target in constraint.targets
            if target.target == bone.id_data and target.weight > 0.5
        ]
        bone = bone.id_data.pose.bones.get(targets[0].subtarget) if targets else bone.parent
        if not bone or bone in followed:
            break
        followed.append(bone)
    return followed


def _find_joint(bone: Any, leg: Leg) -> str | None:
    """Return the bone of `leg` that has the same head as `bone` at rest."""
    rest_bones = bone.id_data.data.bones
    names = filter(None, (*(segment[0] for segment in leg.segments), leg.foot, leg.toe))
    heads = {name: rest_bones[name].head_local for name in names}
    size = (heads[leg.name] - heads[leg.bones[0]]).length
    distance, name = min(
        ((head - bone.bone.head_local).length, name) for name, head in heads.items()
    )
    return name if distance <= _MAX_JOINT_DISTANCE * size else None
