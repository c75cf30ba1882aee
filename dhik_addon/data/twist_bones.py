"""`Chain.twist_bones`: the bones of a chain that rotate only about their link."""

from collections.abc import Iterable, Sequence
from contextlib import suppress

from bpy.app.translations import pgettext_rpt as rpt_
from bpy.types import PoseBone

from ..blender.errors import ChainError
from .chains import get_chain_bones
from .properties import Chain


def get_interior_bones(bones: Sequence[PoseBone]) -> Sequence[PoseBone]:
    """Return those of a chain's `bones` that can be twist bones: all but the root and the tip."""
    return bones[1:-1]


def get_twist_bone_names(chain: Chain, bones: Sequence[PoseBone]) -> tuple[str, ...]:
    """Return the interior `bones` of `chain` that it lists as twist bones, from the root down."""
    if not (listed_names := chain.twist_bones.keys()):
        return ()
    return tuple(bone.name for bone in get_interior_bones(bones) if bone.name in listed_names)


def set_twist_bones(chain: Chain, bone_names: Iterable[str]) -> None:
    """Make `bone_names` the twist bones of `chain`."""
    items, missing_names = chain.twist_bones, list(bone_names)
    for index in reversed(range(len(items))):
        if (name := items[index].name) in missing_names:
            missing_names.remove(name)
            continue
        items[index].name = ""  # An override cannot remove an item that comes from its library.
        with suppress(TypeError):
            items.remove(index)
    for name in missing_names:
        blank_item = next((item for item in items if not item.name), None)
        (blank_item or items.add()).name = name


def toggle_twist_bone(chain: Chain, bone_name: str) -> None:
    """Add `bone_name` to the twist bones of `chain`, or remove it if it is among them."""
    bones = get_chain_bones(chain)
    if all(bone.name != bone_name for bone in get_interior_bones(bones)):
        message = rpt_('Pick a bone between "{}" and "{}"')
        raise ChainError(message.format(chain.root_bone, chain.tip_bone))
    names = get_twist_bone_names(chain, bones)
    other_names = [name for name in names if name != bone_name]
    set_twist_bones(chain, other_names if bone_name in names else [*names, bone_name])
