"""Setting a control rig's IK/FK switch, so that the half which dhik moves is the one that shows."""

from typing import Any

from bpy.app.translations import pgettext_rpt as rpt_
from bpy.types import Depsgraph, PoseBone
from bpy.utils import escape_identifier

from ..blender.actions import get_keyed_channels
from ..blender.armature import get_transform_paths, is_local, set_quaternion
from ..blender.drivers import get_drivers
from ..blender.ik_controls import BlendedBone, IkLimb, LimbSwitch
from ..blender.nla import get_active_action_users
from ..blender.transforms import get_local_matrix
from ..data.chains import get_chain_bones
from ..data.properties import Chain, Rig
from ..data.rig_edits import find_edits, record_edit, remove_edits
from .selection import create_control_rig

_POSE_TOLERANCE = 1e-3
"""In radians. Blender's IK does not return the rest pose exactly."""


def set_switch_value(bone: Any, name: str, value: float) -> None:
    bone[name] = type(bone[name])(value)
    bone.id_data.update_tag(refresh={"OBJECT", "DATA"})


def is_switch_animated(switch: LimbSwitch) -> bool:
    rig: Any = switch.bone.id_data
    path = f'{switch.bone.path_from_id()}["{escape_identifier(switch.name)}"]'
    is_keyed = (path, 0) in get_keyed_channels(get_active_action_users(rig))
    return is_keyed or any(curve.data_path == path for curve in get_drivers(rig))


def is_keyed(rig: Rig, bones: list[PoseBone]) -> bool:
    """Return whether the animation that plays keys a transform of any of `bones`."""
    paths, channels = get_transform_paths(rig), get_keyed_channels(get_active_action_users(rig))
    return any(path in paths and paths[path][0] in bones for path, _ in channels)


def find_switch_edits(rig: Rig, switch: LimbSwitch) -> list[Any]:
    key = switch.bone.name, switch.name
    return [edit for edit in find_edits(rig, "SWITCH") if (edit.bone_name, edit.name) == key]


def flip_switch(rig: Rig, switch: LimbSwitch, value: float, uid: int) -> list[str]:
    """Set `switch` for the chain or the attachment `uid`. Return warnings for the user."""
    if is_local(rig):
        remove_edits(rig, find_switch_edits(rig, switch))
        edit = record_edit(rig, "SWITCH", switch.bone.name, switch.name, uid)
        edit.value, edit.previous_value = value, switch.value
    set_switch_value(switch.bone, switch.name, value)
    if not is_switch_animated(switch):
        return []
    message = rpt_('"{}" on "{}" is animated. The limb follows only where that is {:g}')
    return [message.format(switch.name, switch.bone.name, value)]


def show_fk_chains(rig: Rig, chains: list[Chain], depsgraph: Depsgraph) -> list[str]:
    """Switch to FK each limb that has one of the new `chains` on its FK half. Return warnings."""
    warnings = []
    for limb in create_control_rig(rig).limbs:
        fk_bones = {blended.fk_bone for blended in limb.blended_bones}
        chain = next(
            (item for item in chains if fk_bones.intersection(get_chain_bones(item))), None
        )
        if not (chain and (switch := limb.switch)):
            continue
        if switch.value != switch.fk_value:
            _match_fk_pose(rig, limb, depsgraph)
            if is_keyed(rig, [limb.control]):
                message = rpt_('The limb is now FK, so the keys of "{}" do not show')
                warnings.append(message.format(limb.control.name))
        warnings += flip_switch(rig, switch, switch.fk_value, chain.uid)
        depsgraph.update()
    return warnings


def _match_fk_pose(rig: Rig, limb: IkLimb, depsgraph: Depsgraph) -> None:
    """Give the FK controls the rotations that the limb shows, unless they have keys or a pose."""
    pairs: list[tuple[Any, BlendedBone]] = [
        (blended.fk_bone, blended) for blended in limb.blended_bones if blended.fk_bone
    ]
    fk_bones = [bone for bone, _ in pairs]
    if is_keyed(rig, fk_bones) or not all(bone.matrix_basis.is_identity for bone in fk_bones):
        return
    for fk_bone, blended in pairs:
        evaluated = rig.evaluated_get(depsgraph)
        shown = evaluated.pose.bones[blended.bone.name].matrix
        rotation = get_local_matrix(evaluated, fk_bone.name, shown).to_quaternion()
        if rotation.angle > _POSE_TOLERANCE:
            set_quaternion(fk_bone, rotation)
            depsgraph.update()
