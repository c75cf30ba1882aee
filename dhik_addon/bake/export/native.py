"""Making Blender's own glTF and FBX exporters carry live chains, and leave out dhik's empties.

They export actions, and a live chain is in none. The FBX exporter has no hook, and glTF's does not
run after an error, so both operators' `execute` is wrapped while the add-on is enabled.
"""

from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

import bpy
from bpy.app.translations import pgettext_rpt as rpt_
from bpy.types import Context

from ...blender.actions import find_slot, get_all_curves, index_channelbags
from ...blender.armature import is_editable
from ...blender.drivers import Dependency
from ...blender.errors import ChainError
from ...blender.nla import get_active_action_users, get_all_action_users
from ...blender.objects import get_scene
from ...blender.temporary import assign_temporarily, set_temporarily
from ...data.backups import disable_paths, restore_paths
from ...data.bake_records import ActionSlot, find_record, parse_uids
from ...data.chains import get_role
from ...data.clips import applies_to_clip, find_clip_versions, find_foreign_slots, is_named_for
from ...data.properties import Rig
from ...solving.runtime import runtime
from ...solving.sampling import find_upstream
from ...solving.synchronization import synchronize_rigs
from ..playback import preserve_pose
from ..run import suspend_rig
from .clips import NO_CLIP, bake_clips, substitute_action
from .state import preserve_scene

_EXPORTS_ACTIONS: dict[str, Callable[[Any], bool]] = {
    "EXPORT_SCENE_OT_gltf": lambda operator: (
        operator.export_animations
        and operator.export_animation_mode in ("ACTIONS", "ACTIVE_ACTIONS")
    ),
    "EXPORT_SCENE_OT_fbx": lambda operator: (
        operator.bake_anim
        and (operator.bake_anim_use_all_actions or operator.bake_anim_use_nla_strips)
    ),
}
"""By exporter class, whether its options select actions. Otherwise it samples the live scene."""


def wrap_exporters() -> None:
    """Wrap each exporter that is enabled and not wrapped yet."""
    for name, exports_actions in _EXPORTS_ACTIONS.items():
        exporter = getattr(bpy.types, name, None)
        if exporter and exporter not in runtime.wrapped_exporters:
            runtime.wrapped_exporters[exporter] = exporter.execute
            exporter.execute = _wrap_execute(exporter.execute, exports_actions)


def unwrap_exporters() -> None:
    while runtime.wrapped_exporters:
        exporter, exporter.execute = runtime.wrapped_exporters.popitem()


def _wrap_execute(execute: Any, exports_actions: Callable[[Any], bool]) -> Any:
    def execute_with_bakes(operator: Any, context: Context) -> Any:
        with ExitStack() as cleanup:
            if not runtime.is_paused and exports_actions(operator):
                for note in _prepare_scene(cleanup, context, operator.use_selection):
                    operator.report({"WARNING"}, note)
            return execute(operator, context)

    return execute_with_bakes


def _prepare_scene(cleanup: ExitStack, context: Context, is_selection_only: bool) -> list[str]:
    """Substitute bakes for the clips with live chains until `cleanup` ends. Return warnings."""
    objects: Any = context.selected_objects if is_selection_only else context.scene.objects
    rigs = [owner for owner in objects if owner.pose and owner.dhik_chains]
    empties = [owner for owner in context.scene.objects if get_role(owner)]
    if not (rigs or empties):
        return []
    depsgraph, notes = context.evaluated_depsgraph_get(), []
    preserve_scene(cleanup, context, [])
    cleanup.callback(synchronize_rigs)
    needs_empties = False
    for rig in rigs:
        try:
            needs_empties |= not _substitute_bakes(cleanup, rig, depsgraph)
        except ChainError as error:
            needs_empties = True
            notes.append(rpt_('The chains of "{}" are not baked: {}').format(rig.name, error))
    if not needs_empties:
        _hide_empty_actions(cleanup, context, empties)
    for action in list[Any](bpy.data.actions):
        if action.dhik_bake.is_archived and action.users == action.use_fake_user:
            _hide_curves(cleanup, get_all_curves(action))
    synchronize_rigs()
    return notes


def _substitute_bakes(cleanup: ExitStack, rig: Rig, depsgraph: Any) -> bool:
    """Return whether no clip of `rig` is left with a live chain."""
    chains = [chain for chain in rig.dhik_chains if chain.enabled and chain.use_live]

    def has_live_chain(clip: ActionSlot) -> bool:
        baked_uids = parse_uids(find_record(rig, clip))
        return any(
            chain.uid not in baked_uids and applies_to_clip(chain, clip.action) for chain in chains
        )

    live_clips = list(filter(has_live_chain, find_clip_versions(rig))) if chains else []
    if chains and not get_active_action_users(rig):
        live_clips.append(NO_CLIP)
    if not (live_clips and is_editable(rig)):
        return not live_clips
    # Other objects would play the bake of a shared clip. Exporters sample such a clip live.
    shared = find_foreign_slots(rig, get_scene(depsgraph).objects)
    clips = list({clip.action: clip for clip in live_clips if clip not in shared}.values())
    preserve_pose(cleanup, rig)
    with suspend_rig(rig):
        exported = bake_clips(
            cleanup, rig, clips, tuple(chain.uid for chain in chains), [], depsgraph
        )
    for clip, bake in exported:
        if clip.action:
            substitute_action(cleanup, clip.action, bake.action)
        else:
            assign_temporarily(cleanup, rig.animation_data, bake.action, find_slot(*bake))
    return len(clips) == len(live_clips)


def _hide_empty_actions(cleanup: ExitStack, context: Context, empties: list[Any]) -> None:
    """Hide the animation of those `empties` that move nothing but chains."""
    others = [owner for owner in context.scene.objects if not get_role(owner)]
    dependencies = [Dependency(owner) for owner in others]
    dependencies += (
        Dependency(owner, bone.name) for owner in others if owner.pose for bone in owner.pose.bones
    )
    needed = {node.owner for node in find_upstream(dependencies, follow_solves=False)}
    hidden = [
        empty
        for empty in empties
        if empty not in needed and empty.animation_data and not empty.library
    ]
    slots = {ActionSlot.from_user(user) for empty in hidden for user in get_all_action_users(empty)}
    all_slots = (
        ActionSlot(action, handle)
        for action in list[Any](bpy.data.actions)
        for handle in index_channelbags(action)
    )
    slots |= {slot for slot in all_slots if any(is_named_for(empty, slot) for empty in hidden)}
    slots -= {
        ActionSlot.from_user(user) for owner in needed for user in get_all_action_users(owner)
    }
    for empty in hidden:
        animation = empty.animation_data
        set_temporarily(cleanup, animation, use_tweak_mode=False)
        assign_temporarily(cleanup, animation, None)
        for strip in (strip for track in animation.nla_tracks for strip in track.strips):
            set_temporarily(cleanup, strip, mute=True)
    # The FBX exporter would also play them on every other object that they fit.
    for bag in filter(None, (slot.get_channelbag() for slot in slots)):
        _hide_curves(cleanup, list(bag.fcurves))


def _hide_curves(cleanup: ExitStack, curves: list[Any]) -> None:
    cleanup.callback(restore_paths, curves)
    disable_paths(curves)
