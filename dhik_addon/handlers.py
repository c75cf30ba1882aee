"""The handlers that synchronize rigs after an edit. None of them solves."""

from contextlib import ExitStack
from typing import Any

import bpy
from bpy.app.handlers import persistent
from bpy.types import Scene

from .bake.export.native import unwrap_exporters, wrap_exporters
from .solving.edit_detection import has_any_list_changed, is_any_rig_outdated
from .solving.runtime import runtime
from .solving.synchronization import remove_all_triggers, synchronize_rigs
from .tools.attachment_updates import synchronize_attachments, update_attachments


def request_synchronization() -> None:
    """Synchronize before the next evaluation."""
    runtime.needs_synchronization = True
    _set_frame_handler(True)


def _update_frame_handler() -> None:
    """Install the frame handler only while it has work, so that other files pay nothing."""
    has_live_chains = any(record.has_live_chains for record in list(runtime.records.values()))
    _set_frame_handler(runtime.needs_synchronization or has_live_chains or runtime.has_attachments)
    runtime.render_guard.set_enabled(has_live_chains)
    if runtime.records:  # An exporter may be enabled after this add-on.
        wrap_exporters()


def _set_frame_handler(is_needed: bool) -> None:
    handlers = bpy.app.handlers.frame_change_pre
    if is_needed and _on_frame_change not in handlers:
        handlers.append(_on_frame_change)
    elif not is_needed and _on_frame_change in handlers:
        handlers.remove(_on_frame_change)


def _is_outdated(scene: Scene, is_frame_change: bool) -> bool:
    """Return whether the edits that await evaluation call for a synchronization.

    Blender flags the types of data that were edited. A change of relations flags the scene too.
    """
    flags = runtime.update_flags
    is_updated = flags.get_query(scene) if is_frame_change else flags.find_query(scene)
    if not is_updated:
        return runtime.needs_synchronization or is_any_rig_outdated()
    if is_action_edited := is_updated("ACTION"):
        runtime.animation_version += 1
    is_rig_edited = is_action_edited or is_updated("ARMATURE")
    is_object_edited = is_updated("OBJECT")
    if runtime.needs_synchronization:
        return True
    if not is_updated("SCENE"):
        if is_rig_edited or is_object_edited:
            return is_any_rig_outdated(is_rig_edited, is_object_edited)
        return has_any_list_changed()
    if is_rig_edited or is_object_edited or is_updated("COLLECTION"):
        return True
    # Playback flags the scene on every frame, so there that flag alone means little.
    return is_any_rig_outdated(compare_signatures=not is_frame_change)


@persistent
def _on_update(scene: Scene, *_: Any) -> None:
    if not runtime.is_paused and _is_outdated(scene, is_frame_change=False):
        synchronize_attachments()
        synchronize_rigs()
    if runtime.has_attachments and not runtime.is_paused:
        update_attachments(scene, is_frame_change=False)
    _update_frame_handler()


@persistent
def _on_frame_change(scene: Scene, *_: Any) -> None:
    """Handle a script that edits a rig and then changes the frame, with no update in between."""
    # A render from the window calls this on its own thread, which must not write.
    if runtime.is_paused or bpy.app.is_job_running("RENDER"):
        return
    if _is_outdated(scene, is_frame_change=True):
        synchronize_attachments()
        synchronize_rigs()
        # Removing any but the last entry of the list would make Blender skip the next handler.
        if bpy.app.handlers.frame_change_pre[-1] is _on_frame_change:
            _update_frame_handler()
    if runtime.has_attachments:
        update_attachments(scene, is_frame_change=True)


@persistent
def _on_data_replaced(*_: Any) -> None:
    """Synchronize after an undo or a load, which free the data that the plans reference."""
    for record in list(runtime.records.values()):
        record.button_results.clear()
    synchronize_attachments()
    synchronize_rigs()
    _update_frame_handler()


@persistent
def _on_data_changing(*_: Any) -> None:
    request_synchronization()


def register(cleanup: ExitStack) -> None:
    for name, handler in {
        "depsgraph_update_pre": _on_update,
        "undo_pre": _on_data_changing,
        "redo_pre": _on_data_changing,
        "load_pre": _on_data_changing,
        "blend_import_post": _on_data_changing,
        "undo_post": _on_data_replaced,
        "redo_post": _on_data_replaced,
        "load_post": _on_data_replaced,
    }.items():
        getattr(bpy.app.handlers, name).append(handler)
        cleanup.callback(getattr(bpy.app.handlers, name).remove, handler)
    cleanup.callback(runtime.records.clear)
    cleanup.callback(runtime.copies.clear)
    cleanup.callback(_set_frame_handler, False)
    cleanup.callback(runtime.render_guard.set_enabled, False)
    cleanup.callback(remove_all_triggers)
    cleanup.callback(unwrap_exporters)
    request_synchronization()
    # `bpy.data` is not accessible during registration, so cause an update instead.
    for window in bpy.context.window_manager.windows:
        window.scene.update_tag()
