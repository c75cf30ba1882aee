"""Applying bone renames to the names that dhik stores, which Blender does not do for strings.

Each referenced bone has its last known name in `dhik_name`, so a mismatch shows a rename.
"""

from collections.abc import Iterable
from typing import Any, NamedTuple

from bpy.utils import escape_identifier

from ..blender.curves import CurveData
from ..blender.nla import get_all_action_users
from ..blender.outputs import get_location_key
from .bake_history import load_history, load_origin, store_history, store_origin
from .bake_records import ActionSlot, find_record, get_all_bakes, load_bake_pose, store_bake_pose
from .chains import set_field_keeping_side
from .clips import is_shared
from .properties import Chain, Rig
from .stored_pose import StoredPose, load_pose, store_pose


class BoneReference(NamedTuple):
    armature: Rig
    chain: Chain
    field: str


def apply_bone_renames(rigs: list[Rig]) -> None:
    """Update the bone names in the chains, stored poses and bakes of `rigs`."""
    references = [
        reference
        for rig in rigs
        for chain in rig.dhik_chains
        for reference in _get_references(chain)
    ]
    armatures = dict.fromkeys([*rigs, *(reference.armature for reference in references)])
    renames = {armature: _collect_renames(armature) for armature in armatures}
    for armature, chain, field in references:
        if new_name := renames[armature].get(getattr(chain, field)):
            set_field_keeping_side(chain, field, new_name)
        mark_bones(armature, [getattr(chain, field)])
    for rig in rigs:
        fields = [(item, "name") for chain in rig.dhik_chains for item in chain.twist_bones]
        fields += ((part, name) for part in rig.dhik_parts for name in ("root_bone", "tip_bone"))
        for item, field in fields:
            if new_name := renames[rig].get(getattr(item, field)):
                setattr(item, field, new_name)
            mark_bones(rig, [getattr(item, field)])
        bakes = get_all_bakes(rig)
        if renames[rig]:
            store_pose(rig, _rename_pose(load_pose(rig), renames[rig]))
            for bake in bakes:
                _rename_in_bake(rig, bake, renames[rig])
        if bakes:  # Their sources may key any bone.
            mark_bones(rig, rig.pose.bones.keys())


def mark_bones(armature: Any, bone_names: Iterable[str]) -> None:
    bones = armature.pose.bones
    for name in bone_names:
        if (bone := bones.get(name)) and bone.dhik_name != name:
            bone.dhik_name = name


def _get_references(chain: Chain) -> list[BoneReference]:
    owners = {
        "root_bone": chain.rig,
        "tip_bone": chain.rig,
        "hips_bone": chain.rig,
        "toe_bone": chain.rig,
        "roll_bone": chain.rig,
        "target_bone": chain.target,
        "pole_bone": chain.pole,
    }
    return [
        BoneReference(owner, chain, field)
        for field, owner in owners.items()
        if owner and owner.pose and getattr(chain, field)
    ]


def _collect_renames(armature: Any) -> dict[str, str]:
    """Return new names by old, and update the marks. A duplicated bone copies its mark."""
    marked = [bone for bone in armature.pose.bones if bone.dhik_name]
    unchanged = {bone.name for bone in marked if bone.dhik_name == bone.name}
    renames: dict[str, str] = {}
    for bone in marked:
        if bone.dhik_name != bone.name:
            if bone.dhik_name not in unchanged:
                renames.setdefault(bone.dhik_name, bone.name)
            bone.dhik_name = bone.name
    return renames


def _rename_pose(pose: StoredPose, renames: dict[str, str]) -> StoredPose:
    renames = renames | {
        get_location_key(old_name): get_location_key(name) for old_name, name in renames.items()
    }
    return {renames.get(key, key): stored for key, stored in pose.items()}


def _rename_in_bake(rig: Rig, bake: ActionSlot, renames: dict[str, str]) -> None:
    """Update the record and the source of `bake`. Blender renames only curves that `rig` uses."""
    record: Any = find_record(rig, bake)
    store_bake_pose(record, _rename_pose(load_bake_pose(record), renames))
    paths = {
        _make_bone_path(old_name): _make_bone_path(new_name)
        for old_name, new_name in renames.items()
    }

    def rename_path(path: str) -> str:
        old_path = next((old_path for old_path in paths if old_path in path), None)
        return path.replace(old_path, paths[old_path], 1) if old_path else path

    def rename_group(curve: CurveData | None) -> CurveData | None:
        return curve and curve._replace(group_name=renames.get(curve.group_name, curve.group_name))

    if record != bake.action.dhik_bake:
        history = load_history(rig, bake)
        history.layers = {
            (rename_path(path), index): [
                layer._replace(
                    before=rename_group(layer.before), written=rename_group(layer.written)
                )
                for layer in layers
            ]
            for (path, index), layers in history.layers.items()
        }
        store_history(rig, bake, history)

    source = bake._replace(action=bake.action.dhik_bake.source)
    if not (bag := source.get_channelbag()) or source.action.library or is_shared(rig, source):
        return  # Going back finds that the curves differ, and makes a new action.
    if source not in map(ActionSlot.from_user, get_all_action_users(rig)):
        for curve in bag.fcurves:
            curve.data_path = rename_path(curve.data_path)
        for group in [group for group in bag.groups if group.name in renames]:
            group.name = renames[group.name]
    if not bake.action.dhik_bake.origin:  # Format 1
        return
    origin = load_origin(bake.action)
    checksums = origin.curves.get(bake.handle, {}).items()
    origin.curves[bake.handle] = {
        (rename_path(path), index): crc for (path, index), crc in checksums
    }
    store_origin(bake.action, origin)


def _make_bone_path(name: str) -> str:
    return f'pose.bones["{escape_identifier(name)}"]'
