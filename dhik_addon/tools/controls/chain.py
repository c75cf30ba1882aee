"""A control bone as the target or the pole of one chain."""

from bpy.app.translations import pgettext_data as data_
from bpy.types import Depsgraph

from ...blender.anatomy import RigAnatomy
from ...blender.arrays import Array
from ...blender.transforms import get_world_matrix, set_world_transform
from ...data.chains import get_chain_bones, set_field_keeping_side
from ...data.properties import Chain, Rig
from .bones import write_controls
from .layout import ChainLayout
from .matching import match_controls, read_frames, store_rest_offset


def add_target_bones(
    rig: Rig, chains: list[Chain], follows_parent: bool, anatomy: RigAnatomy, depsgraph: Depsgraph
) -> None:
    """Give each of `chains` a control bone on its tip, which is zero in the rest pose.

    Args:
        follows_parent: Make it a child of the parent of the chain's root.
    """
    rest_frames, frames = (
        read_frames(rig, "matrix_local"),
        read_frames(rig.evaluated_get(depsgraph), "matrix"),
    )
    controls = [
        ChainLayout(chain, anatomy, rest_frames).describe_target(
            data_("IK {}").format(chain.tip_bone), _get_parent_name(chain, follows_parent)
        )
        for chain in chains
    ]
    for chain, name in zip(chains, write_controls(rig, controls, {}), strict=True):
        chain.target, chain.target_bone = rig, name
        store_rest_offset(chain, anatomy.axes)
        for output, values in match_controls(chain, frames).items():
            output.set_values(values[0])


def add_pole_bone(
    chain: Chain, position_world: Array, parent_name: str | None, depsgraph: Depsgraph
) -> None:
    rig = chain.rig
    layout = ChainLayout(chain, RigAnatomy(rig), read_frames(rig, "matrix_local"))
    control = layout.describe_pole(data_("Pole {}").format(chain.tip_bone), parent_name)
    (name,) = write_controls(rig, [control], {})
    depsgraph.update()
    set_world_transform(
        rig.pose.bones[name], get_world_matrix(rig, name, depsgraph), position_world
    )
    set_field_keeping_side(chain, "pole", rig)
    set_field_keeping_side(chain, "pole_bone", name)


def _get_parent_name(chain: Chain, follows_parent: bool) -> str | None:
    parent = get_chain_bones(chain)[0].parent
    return parent.name if follows_parent and parent else None
