"""The channels that give a rig's legs and trunk new matrices: its bones, and its controls."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from bpy.app.translations import pgettext_rpt as rpt_

from ....dhik_core import Leg
from ...blender.arrays import Array
from ...blender.errors import ChainError
from ...blender.outputs import Output
from ...data.attachments import is_attachment
from ...data.bake_records import ActionSlot, find_record, parse_uids
from ...data.character import list_character_chains, uses_controls
from ...data.clips import applies_to_clip
from ...data.properties import Rig
from ..controls.matching import Frames, list_needed_bones, list_own_controls, match_controls
from ..selection import create_control_rig
from .channels import compute_channels
from .leg_controls import LegControls, list_followed_bones

_MIN_BODY_MOTION = 1e-9
_OVERRIDING_TYPES = frozenset({"COPY_ROTATION", "COPY_TRANSFORMS", "IK", "SPLINE_IK"})


class LegKeys:
    """Plans the keys for `legs` in a copy of `clip`. Raises ChainError if none would have effect.

    Args:
        hips_name: The bone that carries the legs and the spine, or None if the object does.

    Attributes:
        bone_names: The bones whose matrices `compute_channels` reads.
        uses_controls: Whether the result is on a character's controls, or None if there are none.
    """

    def __init__(
        self, rig: Rig, clip: ActionSlot, legs: Sequence[Leg], hips_name: str | None
    ) -> None:
        self._bones = bones = rig.pose.bones
        leg_names = {name for leg in legs for name in leg.bones}
        baked_uids = parse_uids(find_record(rig, clip))
        _check_live_chains(rig, clip, leg_names, baked_uids)
        chains = [
            chain
            for chain in list_character_chains(rig)
            if chain.enabled and chain.uid not in baked_uids
        ]
        self.uses_controls = True if chains else None
        # A clip that is on the controls already keeps the keys of those outside the legs.
        is_on_controls = bool(chains) and uses_controls(rig, clip.action)
        self._chains = [
            chain for chain in chains if not is_on_controls or chain.tip_bone in leg_names
        ]
        others = (chain for chain in chains if chain not in self._chains)
        controls = [bone for chain in others for bone in list_own_controls(chain).values()]
        limbs = LegControls(rig, clip, legs)
        carriers = {*find_hips(rig, legs, hips_name), *controls, *limbs.other_controls}
        self._carriers = [
            bone
            for bone in bones
            if bone in carriers and carriers.isdisjoint(list_followed_bones(bone))
        ]
        self._followers, self._outputs = limbs.followers, list(limbs.outputs)
        for leg in (leg for leg in legs if leg not in limbs.legs):
            names = filter(None, (*(segment[0] for segment in leg.segments), leg.foot))
            self._outputs += (Output(_require_unconstrained(bones[name])) for name in names)
        keyed = [*(output.bone for output in self._outputs), *self._carriers]
        names = [bone.name for bone in (*keyed, *(bone.parent for bone in keyed)) if bone]
        self.bone_names = list(
            dict.fromkeys([*names, *sorted(leg_names), *list_needed_bones(self._chains)])
        )

    def compute_channels(
        self, frames: Frames, leg_frames: Frames, body: Array
    ) -> dict[Output, Array]:
        """Return the values `(F, 4)` of the channels to key. All matrices are in armature space.

        Args:
            frames: The clip's matrices for `bone_names`.
            leg_frames: The new matrices of the legs' bones.
            body: `(F, 4, 4)`, the transform of the trunk.
        """
        transforms = dict.fromkeys(self._carriers, body) | {
            control: leg_frames[name] @ np.linalg.inv(frames[name])
            for control, name in self._followers.items()
        }
        posed = dict(frames) | dict(leg_frames)
        for bone in (self._bones[name] for name in frames.keys() - leg_frames.keys()):
            if moved := next(
                filter(transforms.__contains__, (bone, *list_followed_bones(bone))), None
            ):
                posed[bone.name] = transforms[moved] @ frames[bone.name]
        outputs = [*self._outputs, *(Output(bone, True) for bone in self._carriers)]
        if abs(body[:, :3, :3] - np.eye(3)).max() > _MIN_BODY_MOTION:
            outputs += map(Output, self._carriers)
        channels = compute_channels(outputs, posed)
        for chain in self._chains:
            channels |= match_controls(chain, posed)
        return channels


def _check_live_chains(
    rig: Rig, clip: ActionSlot, leg_names: set[str], baked_uids: set[int]
) -> None:
    for chain in rig.dhik_chains:
        is_solved = chain.enabled and chain.use_live and chain.target and chain.uid not in baked_uids
        is_on_leg = {chain.root_bone, chain.tip_bone} & leg_names
        if is_solved and is_on_leg and not chain.part_uid and applies_to_clip(chain, clip.action):
            message = rpt_('The chain "{}" poses a leg. Bake or disable it first')
            raise ChainError(message.format(chain.name))


def _require_unconstrained(bone: Any) -> Any:
    for constraint in bone.constraints:
        is_active = (
            constraint.enabled and constraint.influence and getattr(constraint, "target", None)
        )
        if is_active and constraint.type in _OVERRIDING_TYPES:
            message = rpt_('The constraint "{}" poses "{}". Bake the action and clear it first')
            raise ChainError(message.format(constraint.name, bone.name))
    return bone


def find_hips(rig: Rig, legs: Sequence[Leg], hips_name: str | None) -> list[Any]:
    """Return the lowest bone that can translate the whole body, or else those with no parent."""
    bones = rig.pose.bones
    thighs = [bones[leg.bones[0]] for leg in legs]
    shared = [
        bone
        for bone in thighs[0].parent_recursive
        if not bone.bone.use_connect and all(bone in thigh.parent_recursive for thigh in thighs)
    ]
    hips = bones[hips_name] if hips_name else None
    if hips and not all(map(is_attachment, hips.constraints)):
        # A control rig moves its hips through a torso control, which is below its root control.
        is_control = create_control_rig(rig).is_control
        if controls := [bone for bone in shared if bone.parent and is_control(bone)]:
            return controls[-1:]
    if hips and (carriers := [bone for bone in shared if bone in (hips, *hips.parent_recursive)]):
        return carriers[:1]
    return [bone for bone in list[Any](bones) if not (bone.parent or bone.dhik_control)]
