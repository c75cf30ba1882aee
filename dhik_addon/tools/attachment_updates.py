"""When attachments follow the user's edits. The handlers call this, and evaluation never does.

An edit of keys updates the holds at once. Any other edit does before the next frame change, or in
a window as soon as the edits pause.
"""

from contextlib import ExitStack
from typing import Any

import bpy
from bpy.app.handlers import persistent
from bpy.types import Depsgraph, Scene

from ..blender.frames import get_time_scale
from ..data.attachments import get_attachments, list_attached_targets
from ..data.chains import find_armatures
from ..data.control_bakes import update_suspension
from ..data.pins import restore_influence_drivers
from ..data.rig_edits import record_attachments
from ..solving.holds import Hold, list_hold_dependencies, list_holds, update_holds
from ..solving.runtime import runtime
from ..solving.sampling import find_upstream, needs_own_scene
from ..solving.synchronization import synchronize_rigs
from ..solving.validation import is_writable
from .attachment_repair import repair_attachments
from .hold_keys import has_unkeyed_move, key_released_holds
from .regeneration import restore_rig_edits

_DELAY_SECONDS = 0.3
_EDITED_TYPES = ("ACTION", "OBJECT", "ARMATURE", "CURVE")
_EDITING_OPERATORS = ("TRANSFORM_OT", "GRAPH_OT", "ACTION_OT", "POSE_OT", "POSELIB_OT")


def synchronize_attachments() -> None:
    """Repair what a load, an undo or a regeneration has lost. It precedes a synchronization."""
    rigs = list(filter(is_writable, find_armatures()))
    with runtime.pause_handlers():
        for rig in rigs:
            restore_rig_edits(rig)
        repair_attachments(targets := list_attached_targets())
        for target in targets:
            restore_influence_drivers(target)
            record_attachments(target)
        has_baked_control = any(list(map(update_suspension, rigs)))
    runtime.has_attachments = has_baked_control or any(target.bone_name for target in targets)
    runtime.has_attachments = runtime.has_attachments or any(
        get_attachments(target, "Release") for target in targets
    )


def update_attachments(scene: Scene, is_frame_change: bool) -> None:
    """Follow the edits that await evaluation in `scene`."""
    if not runtime.has_attachments or scene != bpy.context.scene:
        return
    is_updated = runtime.update_flags.get_query(scene)
    is_edited = not is_updated or any(map(is_updated, _EDITED_TYPES))
    runtime.are_holds_outdated |= is_edited
    if not runtime.are_holds_outdated:
        return
    if _is_editing():
        _restart_timer()
        return
    depsgraph: Any = bpy.context.view_layer.depsgraph
    with runtime.pause_handlers():
        if is_edited:
            for rig in filter(is_writable, find_armatures()):
                update_suspension(rig)
            repair_attachments(list_attached_targets())
        if is_updated and is_updated("ACTION"):
            key_released_holds(holds := list_holds(), _get_shown_time(depsgraph))
            if not _needs_frame_change(holds, scene):
                update_outdated_holds(depsgraph)
        if is_frame_change:
            update_outdated_holds(depsgraph)
        elif is_edited and runtime.are_holds_outdated:
            _restart_timer()


def update_outdated_holds(depsgraph: Depsgraph) -> None:
    if runtime.are_holds_outdated and depsgraph:
        with runtime.pause_handlers():
            update_holds(list_holds(), depsgraph)
        runtime.are_holds_outdated = False


def update_all_holds(depsgraph: Depsgraph) -> None:
    """Update the holds after an operator has changed the animation."""
    if runtime.has_attachments:
        runtime.are_holds_outdated = True
        synchronize_rigs()
        update_outdated_holds(depsgraph)


def register(cleanup: ExitStack) -> None:
    handlers: Any = bpy.app.handlers.save_pre
    handlers.append(_update_before_save)
    cleanup.callback(handlers.remove, _update_before_save)
    cleanup.callback(_cancel_timer)


@persistent
def _update_before_save(*_: Any) -> None:
    if runtime.has_attachments:
        update_outdated_holds(bpy.context.evaluated_depsgraph_get())


def _get_shown_time(depsgraph: Depsgraph) -> float:
    """Return the animation time of the last evaluation, also just before a frame change."""
    scene: Any = depsgraph.scene_eval
    return (scene.frame_current + scene.frame_subframe) * get_time_scale(scene)


def _needs_frame_change(holds: list[Hold], scene: Scene) -> bool:
    """Return whether sampling `holds` would step `scene`, which discards unkeyed poses."""
    return needs_own_scene(find_upstream(list_hold_dependencies(holds)), scene)


def _is_editing() -> bool:
    """Return whether a modal operator may hold pointers to keys, or cancel its edit."""
    return any(
        operator.bl_idname.startswith(_EDITING_OPERATORS)
        for window in bpy.context.window_manager.windows
        for operator in window.modal_operators
    )


def _cancel_timer() -> None:
    if bpy.app.timers.is_registered(_update_after_pause):
        bpy.app.timers.unregister(_update_after_pause)


def _restart_timer() -> None:
    _cancel_timer()
    bpy.app.timers.register(_update_after_pause, first_interval=_DELAY_SECONDS)


def _update_after_pause() -> float | None:
    """Update the holds, unless that would move a target that the user may be about to key."""
    if runtime.is_paused or _is_editing() or bpy.app.is_job_running("RENDER"):
        return _DELAY_SECONDS
    depsgraph, holds = bpy.context.evaluated_depsgraph_get(), list_holds()
    if not (
        has_unkeyed_move(holds, _get_shown_time(depsgraph))
        or _needs_frame_change(holds, bpy.context.scene)
    ):
        with runtime.pause_handlers():
            update_outdated_holds(depsgraph)
            depsgraph.update()
    return None
