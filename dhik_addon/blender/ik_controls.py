"""Recognizing a control rig's IK limbs by their constraints and drivers, and not by names."""

import re
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any, NamedTuple

from bpy.types import Object, PoseBone
from bpy.utils import unescape_identifier

from .constraints import BoneConstraint, get_affected_bones
from .drivers import get_drivers

_QUOTED = r'\["((?:[^"\\]|\\.)*)"\]'
_BONE_PROPERTY_PATH = re.compile(rf"pose\.bones{_QUOTED}{_QUOTED}")
_COPY_TYPES = frozenset({"COPY_TRANSFORMS", "COPY_ROTATION"})
_MAX_ROOT_DISTANCE = 0.01
"""Two IK chains whose roots are nearer, relative to a root's length, belong to one limb."""


class LimbSwitch(NamedTuple):
    """The custom property `name` of `bone`, which is `ik_value` (0 or 1) where the limb is IK."""

    bone: PoseBone
    name: str
    ik_value: float

    @property
    def fk_value(self) -> float:
        return 1 - self.ik_value

    @property
    def value(self) -> float:
        return float(self.bone[self.name])


class BlendedBone(NamedTuple):
    """A bone that copies `ik_bone` in IK, and `fk_bone` or else its own channels in FK."""

    bone: PoseBone
    ik_bone: PoseBone
    fk_bone: PoseBone | None
    switch: LimbSwitch


class IkLimb:
    """The IK constraints that the bone `control` moves. Any edit of the rig invalidates it."""

    def __init__(
        self, control: PoseBone, constraints: list[BoneConstraint], rig: "ControlRig"
    ) -> None:
        self.control, self.constraints, self._rig = control, constraints, rig
        self.ik_bones = {bone for found in constraints for bone in get_affected_bones(*found)}

    def is_in_ik_half(self, bone: PoseBone) -> bool:
        lineage = _list_lineage(bone)
        return self.control in lineage or not self.ik_bones.isdisjoint(lineage)

    @cached_property
    def blended_bones(self) -> list[BlendedBone]:
        """The bones that a switch blends between IK and FK, parents first."""
        blended = []
        for bone, (driven, curve) in self._rig.switched_constraints.items():
            sources = [
                self._rig.get_subtarget(constraint)
                for constraint in bone.constraints
                if constraint.type in _COPY_TYPES
            ]
            ik_bones = [source for source in sources if source and self.is_in_ik_half(source)]
            if ik_bones and not self.is_in_ik_half(bone):
                fk_bone = next((item for item in sources if item and item not in ik_bones), None)
                is_ik_driven = self._rig.get_subtarget(driven) in ik_bones
                switch = self._rig.read_switch(driven, curve, is_ik_driven)
                blended.append(BlendedBone(bone, ik_bones[0], fk_bone, switch))
        blended.sort(key=lambda item: len(item.bone.parent_recursive))
        return [item for item in blended if item.switch[:2] == blended[0].switch[:2]]

    @cached_property
    def switch(self) -> LimbSwitch | None:
        if self.blended_bones:
            return self.blended_bones[0].switch
        for owner, constraint in self.constraints:
            driven, curve = self._rig.switched_constraints.get(owner, (None, None))
            if driven == constraint:
                return self._rig.read_switch(driven, curve, True)
        return None

    @cached_property
    def poles(self) -> list[PoseBone]:
        poles = (self._rig.get_subtarget(found.constraint, "pole_") for found in self.constraints)
        return list(dict.fromkeys(filter(None, poles)))

    @cached_property
    def posing_controls(self) -> dict[PoseBone, BlendedBone]:
        """The controls that pose the blended bones: `control` first, and then parents first."""
        posing: dict[PoseBone, BlendedBone] = {}
        for blended in self.blended_bones:
            lineage = _list_lineage(blended.ik_bone)
            nearest = next(filter(self._rig.is_control, lineage), None)
            if nearest and not self._is_outside(nearest):
                posing.setdefault(nearest, blended)
        # A pivot control, such as a foot's spin, lies between the main control and the limb.
        below = [bone for bone in posing if self.control in bone.parent_recursive]
        if self.control not in posing and below:
            posing[self.control] = posing.pop(below[0])
        return dict(sorted(posing.items(), key=lambda item: item[0] != self.control))

    def has_control(self, bone: PoseBone) -> bool:
        """Return whether `bone` is `control` or one of the limb's other IK controls."""
        if bone == self.control:
            return True
        is_member = self.control in bone.parent_recursive or bone in self.poles
        return self._rig.is_control(bone) and (is_member or bone in self.posing_controls)

    def _is_outside(self, bone: PoseBone) -> bool:
        """Return whether `bone` also moves the blended bones in FK, as a torso control does."""
        return bone in self.blended_bones[0].bone.parent_recursive


class ControlRig:
    """Analyzes `rig` on first use.

    Args:
        is_ignored: Selects the constraints that do not make a bone a mechanism.
    """

    def __init__(self, rig: Object, is_ignored: Callable[[Any], bool]) -> None:
        self._rig, self._is_ignored = rig, is_ignored

    @cached_property
    def limbs(self) -> list[IkLimb]:
        constraints = [
            BoneConstraint(bone, constraint)
            for bone in self._rig.pose.bones
            for constraint in bone.constraints
            if constraint.type == "IK"
            and self.get_subtarget(constraint)
            and get_affected_bones(bone, constraint)
        ]
        targets = {found: _list_lineage(self._get_target(found)) for found in constraints}
        ik_bones = {bone for found in constraints for bone in get_affected_bones(*found)}
        groups: dict[PoseBone, list[BoneConstraint]] = {}
        for found in constraints:
            is_dependent = not ik_bones.isdisjoint(targets[found])
            if not is_dependent and (control := self._find_control(found, targets)):
                groups.setdefault(control, []).append(found)
        for group in groups.values():  # One chain of a paw's leg carries the target of the next.
            moved = {bone for found in group for bone in get_affected_bones(*found)}
            group += [found for found in constraints if not moved.isdisjoint(targets[found])]
        return [IkLimb(control, group, self) for control, group in groups.items()]

    def find_limb(self, bone: PoseBone) -> IkLimb | None:
        """Return the limb that has `bone` as an IK control."""
        if not self.is_control(bone, needs_shape=False):
            return None
        limbs = sorted(self.limbs, key=lambda limb: limb.control != bone)
        return next((limb for limb in limbs if limb.has_control(bone)), None)

    def is_control(self, bone: PoseBone, needs_shape: bool = True) -> bool:
        is_free = all(map(self._is_ignored, bone.constraints))
        return is_free and bool(bone.custom_shape or not needs_shape)

    def get_subtarget(self, constraint: Any, prefix: str = "") -> PoseBone | None:
        if getattr(constraint, f"{prefix}target") != self._rig:
            return None
        return self._rig.pose.bones.get(getattr(constraint, f"{prefix}subtarget"))

    @cached_property
    def switched_constraints(self) -> dict[PoseBone, tuple[Any, Any]]:
        """By bone, a copy or IK constraint whose influence one bone's property drives, and how."""
        return {bone: (constraint, curve) for bone, constraint, curve in self._iterate_switched()}

    def read_switch(self, constraint: Any, curve: Any, is_ik_driven: bool) -> LimbSwitch:
        """Return the switch of an item of `switched_constraints`, as it was last evaluated."""
        bone, name = self._find_driving_property(curve)
        if curve.driver.type == "SCRIPTED":
            is_rising = (bone[name] >= 0.5) == (constraint.influence >= 0.5)
        else:
            is_rising = not curve.modifiers or curve.evaluate(1) >= curve.evaluate(0)
        return LimbSwitch(bone, name, float(is_rising == is_ik_driven))

    def _iterate_switched(self) -> Iterator[tuple[PoseBone, Any, Any]]:
        curves = {curve.data_path: curve for curve in get_drivers(self._rig) if not curve.mute}
        for bone in self._rig.pose.bones if curves else ():
            for constraint in bone.constraints:
                if constraint.type in _COPY_TYPES or constraint.type == "IK":
                    curve = curves.get(constraint.path_from_id("influence"))
                    if curve and self._find_driving_property(curve):
                        yield bone, constraint, curve

    def _find_driving_property(self, curve: Any) -> Any:
        """Return the bone and the name of the one number that `curve` reads, or None."""
        targets = [variable.targets[0] for variable in curve.driver.variables]
        if len(targets) != 1 or targets[0].id != self._rig:
            return None
        if not (match := _BONE_PROPERTY_PATH.fullmatch(targets[0].data_path)):
            return None
        bone_name, name = map(unescape_identifier, match.groups())
        bone = self._rig.pose.bones.get(bone_name)
        return (bone, name) if bone and isinstance(bone.get(name), int | float) else None

    def _get_target(self, found: BoneConstraint) -> Any:
        return self.get_subtarget(found.constraint)

    def _find_control(
        self, found: BoneConstraint, targets: dict[BoneConstraint, list[PoseBone]]
    ) -> PoseBone | None:
        """Return the topmost free bone that moves the target of `found` and no other limb."""
        root = get_affected_bones(*found)[-1]
        candidates = []
        for bone in targets[found]:
            roots = [get_affected_bones(*other)[-1] for other in targets if bone in targets[other]]
            if bone in root.parent_recursive or not all(
                bone in other.parent_recursive or _is_same_limb(root, other) for other in roots
            ):
                break
            if self.is_control(bone, needs_shape=False):
                candidates.append(bone)
        return ([bone for bone in candidates if bone.custom_shape] or candidates or [None])[-1]


def _list_lineage(bone: PoseBone) -> list[PoseBone]:
    return [bone, *bone.parent_recursive]


def _is_same_limb(first: PoseBone, second: PoseBone) -> bool:
    """Return whether the IK chains with these roots start on one joint, or one below the other."""
    if first in second.parent_recursive or second in first.parent_recursive:
        return True
    distance = (first.bone.head_local - second.bone.head_local).length
    return distance <= _MAX_ROOT_DISTANCE * first.bone.length
