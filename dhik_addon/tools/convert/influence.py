"""Transferring the keys and drivers that switch or fade an IK constraint to its chain."""

from typing import Any, cast

from bpy.app.translations import pgettext_rpt as rpt_
from bpy.types import FCurve

from ...blender.actions import create_curve
from ...blender.constraints import SWITCH_NAMES
from ...blender.curves import add_control_points, add_modifier, read_modifier
from ...blender.drivers import get_drivers
from ...blender.errors import ChainError
from ...blender.keyframes import read_keyframes, write_keyframes
from ...data.clips import find_fitting_slots, is_shared
from ...data.properties import Chain, Rig


class InfluenceAnimation:
    """The curves that animate one constraint's influence or switch, in any of the rig's clips.

    Attributes:
        current: The effective influence on the current frame.
    """

    def __init__(self, rig: Rig, constraint: Any) -> None:
        self._rig, self._constraint = rig, constraint
        self._names = {constraint.path_from_id(name): name for name in ("influence", *SWITCH_NAMES)}
        self._keyed = [
            (slot, curve)
            for slot in find_fitting_slots(rig)
            if (bag := slot.get_channelbag())
            for curve in self._filter_curves(bag.fcurves)
        ]
        self._driven = self._filter_curves(get_drivers(rig))
        curves = [*self._driven, *(curve for _, curve in self._keyed)]
        self._animated_names = {self._names[curve.data_path] for curve in curves}
        self.current: float = constraint.influence * constraint.enabled
        self.is_animated = bool(self._animated_names)
        self.is_switch_animated = not self._animated_names.isdisjoint(SWITCH_NAMES)

    def check_transferable(self) -> None:
        """Raise ChainError if one chain's influence cannot reproduce this animation."""
        if len(self._animated_names) > 1:
            raise ChainError(
                rpt_("Both its switch and its influence are animated. Keep one of them")
            )
        if self._driven and self._rig.override_library:
            message = rpt_("An override cannot keep a copy of its driver. Convert in the library")
            raise ChainError(message)
        for slot, _ in self._keyed:
            if slot.action.library or is_shared(self._rig, slot):
                message = rpt_(
                    'It is keyed in "{}", which is linked or shared. Give the rig its own copy'
                )
                raise ChainError(message.format(slot.action.name))

    def transfer_to(self, chain: Chain) -> None:
        """Animate the influence of `chain` alike, and keep the constraint from being enabled."""
        channel = chain.path_from_id("influence"), 0
        for slot, curve in self._keyed:
            bag = slot.get_channelbag()
            if obsolete := bag.fcurves.find(channel[0]):
                bag.fcurves.remove(obsolete)
            copy = create_curve(bag, channel, "")
            write_keyframes(copy, read_keyframes(curve))
            copy.extrapolation, copy.mute = curve.extrapolation, curve.mute
            for modifier in curve.modifiers:
                add_modifier(copy, read_modifier(modifier))
            self._convert_switch(curve, copy)
        for curve in self._driven:
            self._rig.driver_remove(channel[0])
            copy = cast(FCurve, self._rig.animation_data.drivers.from_existing(src_driver=curve))
            copy.data_path, copy.array_index = channel
            self._convert_switch(curve, copy)

    def _convert_switch(self, curve: FCurve, copy: FCurve) -> None:
        """Map a switch's range of 0 to 1 onto the range from 0 to the constraint's influence."""
        if self.is_switch_animated:
            curve.mute, influence = True, self._constraint.influence
            envelope: Any = copy.modifiers.new("ENVELOPE")
            envelope.reference_value, envelope.default_min, envelope.default_max = 0.0, 0.0, 1.0
            is_inverted = self._names[curve.data_path] == "mute"
            minimum, maximum = (influence, 0.0) if is_inverted else (0.0, influence)
            add_control_points(envelope, [(0.0, minimum, maximum)])

    def _filter_curves(self, curves: Any) -> list[FCurve]:
        return [curve for curve in curves if curve.data_path in self._names and not curve.mute]
