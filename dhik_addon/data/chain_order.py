"""Keeping keys and drivers on their chain. Blender addresses a chain by its index in the list."""

import re
import secrets
from collections.abc import Iterator
from typing import Any

import bpy
from bpy.types import Action

from ..blender.actions import assign_action, get_all_curves, get_channelbags, get_slot
from ..blender.drivers import get_drivers
from ..blender.nla import get_all_action_users
from .clips import find_fitting_slots, find_foreign_slots
from .properties import Rig

_CHAIN_PATH = re.compile(r"(?<![^.])dhik_chains\[(\d+)\]")

IndexMap = dict[int, int | None]
"""The new index by the old one. None means that the chain was removed."""


def get_chain_order(rig: Rig) -> str:
    return " ".join([str(chain.uid) for chain in rig.dhik_chains])


def remap_chain_indices(rig: Rig) -> None:
    """Give new chains a uid, and update the data paths of those that were moved or removed."""
    if get_chain_order(rig) == rig.dhik_order:
        return
    indices: dict[int, int] = {}
    for index, chain in enumerate(rig.dhik_chains):
        while not chain.uid or chain.uid in indices:
            chain.uid = secrets.randbits(31)
        indices[chain.uid] = index
    old_uids = enumerate(map(int, rig.dhik_order.split()))
    index_map = {old: indices.get(uid) for old, uid in old_uids if indices.get(uid) != old}
    rig.dhik_order = " ".join(map(str, indices))
    rig.update_tag(refresh={"OBJECT"})
    if not index_map:
        return

    clips = [slot.action for slot in find_fitting_slots(rig)]
    for action in {*clips, *(clip.dhik_bake.source for clip in clips if clip.dhik_bake.source)}:
        if any(_parse_index(curve.data_path) in index_map for curve in get_all_curves(action)):
            action = _make_single_user(rig, action)
            for bag in get_channelbags(action):
                _remap_curves(bag.fcurves, index_map)
            action.update_tag()
    if rig.animation_data:
        _remap_curves(rig.animation_data.drivers, index_map)
    for target in _find_driver_targets(rig):
        if (index := _parse_index(target.data_path)) in index_map:
            target.data_path = _replace_index(target.data_path, index_map[index])


def _parse_index(path: str) -> int:
    return int(match[1]) if (match := _CHAIN_PATH.search(path)) else -1


def _replace_index(path: str, index: int | None) -> str:
    return "" if index is None else _CHAIN_PATH.sub(f"dhik_chains[{index}]", path)


def _remap_curves(curves: Any, index_map: IndexMap) -> None:
    for curve in list(curves):
        if (index := _parse_index(curve.data_path)) in index_map:
            if path := _replace_index(curve.data_path, index_map[index]):
                curve.data_path = path
            else:
                curves.remove(curve)


def _make_single_user(rig: Rig, action: Action) -> Action:
    """Return `action`, or a copy that replaces it on `rig` if it is linked or shared."""
    if not action.library and all(slot.action != action for slot in find_foreign_slots(rig)):
        return action
    copy: Any = action.copy()
    for user in get_all_action_users(rig):
        if user.action == action:
            assign_action(user, copy, get_slot(user))
    for clip in (clip for chain in rig.dhik_chains for clip in chain.clips):
        if clip.action == action:
            clip.action = copy
    return copy


def _find_driver_targets(rig: Rig) -> Iterator[Any]:
    """Yield each target of an object's driver that reads a property of `rig`."""
    for curve in (curve for owner in bpy.data.objects for curve in get_drivers(owner)):
        for variable in curve.driver.variables:
            yield from (target for target in variable.targets if target.id == rig)
