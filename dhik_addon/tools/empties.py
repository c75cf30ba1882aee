"""The empties that dhik creates: targets, poles, and those that carry or pin them."""

from typing import Any, Literal, NamedTuple, cast

import bpy
from bpy.app.translations import pgettext_data as data_
from bpy.app.translations import pgettext_n as n_
from bpy.types import Depsgraph, Object, PoseBone, Scene

from ..blender.objects import get_scene, link_to_rig_collections
from ..blender.transforms import measure_bones, set_parent
from ..data.chains import ChainInput, get_active_chain, get_chain_bones, get_chain_inputs
from ..data.properties import Chain, Rig

Role = Literal["Target", "Pole", "Carrier", "Pin", "Release", "Swivel"]
ParentMode = Literal["WORLD", "RIG", "PARENT"]


class DisplayStyle(NamedTuple):
    """An empty's display type, its size in chain lengths, and its color in the overlay."""

    display_type: Any
    relative_size: float
    color: tuple[float, float, float] | None = None


DISPLAY_STYLES = {
    n_("Target"): DisplayStyle("CUBE", 0.09, (0.2, 1.0, 0.35)),
    n_("Pole"): DisplayStyle("SPHERE", 0.07, (0.15, 0.8, 1.0)),
    n_("Pin"): DisplayStyle("CONE", 0.05, (1.0, 0.35, 0.8)),
    n_("Carrier"): DisplayStyle("PLAIN_AXES", 0.02),
    n_("Release"): DisplayStyle("PLAIN_AXES", 0.02),
    n_("Swivel"): DisplayStyle("PLAIN_AXES", 0.02),
}
"""By role. Those with no color are not meant to be selected."""
_LIMB_LENGTH_PER_CONTROL_LENGTH = 6


def create_empty(chain: Chain, role: Role, depsgraph: Depsgraph, base_name: str = "") -> Any:
    """Create an empty in the collections of the chain's rig, named after the chain by default."""
    length = measure_bones(get_chain_bones(chain), depsgraph)
    return create_sized_empty(
        chain.rig, role, base_name or chain.name, length, get_scene(depsgraph)
    )


def create_sized_empty(
    peer: Object, role: Role, base_name: str, length: float, scene: Scene
) -> Any:
    """Create an empty for a chain of the world `length`, in the collections of `peer`."""
    empty: Any = bpy.data.objects.new(f"{base_name} {data_(role)}", None)
    style = DISPLAY_STYLES[role]
    empty.dhik_role, empty.show_in_front = role, True
    empty.empty_display_type = style.display_type
    empty.empty_display_size = style.relative_size * length
    if style.color:
        empty.color = (*style.color, 1.0)
    link_to_rig_collections(empty, peer, scene)
    return empty


def create_offset_empty(peer: Object, role: Role, base_name: str, scene: Scene) -> Any:
    """Create a hidden empty whose transform is an offset, and so is no position in the scene."""
    empty = create_sized_empty(peer, role, base_name, 1.0, scene)
    empty.hide_select = empty.hide_viewport = True
    return empty


def measure_target(rig: Rig, target: ChainInput, depsgraph: Depsgraph) -> float:
    """Return the world length of the chain that `target` moves, or an estimate for a control."""
    for chain in filter(None, (get_active_chain(rig), *rig.dhik_chains)):
        if get_chain_inputs(chain).get("target") == target:
            return measure_bones(get_chain_bones(chain), depsgraph)
    control = rig.pose.bones[target.bone_name]
    return _LIMB_LENGTH_PER_CONTROL_LENGTH * measure_bones([control], depsgraph)


def set_parent_mode(empty: Object, mode: ParentMode, root: PoseBone, depsgraph: Depsgraph) -> None:
    """Parent a new empty to the rig or to the parent of `root`, without moving it."""
    if mode != "WORLD":
        bone_name = root.parent.name if mode == "PARENT" and root.parent else ""
        set_parent(empty, cast(Object, root.id_data), bone_name, depsgraph)
