"""Changes to Blender's data that an `ExitStack` undoes."""

from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from typing import Any

from bpy.types import ID, Action
from bpy.utils import unescape_identifier

from .actions import HAS_SLOTS, ActionUser, assign_action, get_slot, is_path_valid
from .frames import TimeMapping


def set_temporarily(cleanup: ExitStack, owner: Any, **values: Any) -> None:
    for name, value in values.items():
        if (previous := getattr(owner, name)) != value:
            cleanup.callback(setattr, owner, name, previous)
            setattr(owner, name, value)


def assign_temporarily(
    cleanup: ExitStack, user: ActionUser, action: Action | None, slot: Any = None
) -> None:
    if HAS_SLOTS:
        cleanup.callback(setattr, user, "last_slot_identifier", user.last_slot_identifier)
    cleanup.callback(assign_action, user, user.action, get_slot(user))
    assign_action(user, action, slot)


def disable_tracks(cleanup: ExitStack, animation: Any) -> None:
    """Mute every track of `animation`, with the NLA enabled for those that are added later."""
    set_temporarily(cleanup, animation, use_nla=True)
    for track in animation.nla_tracks:
        set_temporarily(cleanup, track, is_solo=False, mute=True)


def add_temporary_strip(
    cleanup: ExitStack,
    animation: Any,
    action: Action,
    slot: Any,
    action_range: Sequence[float],
    mapping: TimeMapping,
) -> None:
    """Play `action_range` of `action` at the times of `mapping`, in a new top track."""
    tracks = animation.nla_tracks
    cleanup.callback(setattr, tracks, "active", tracks.active)
    for other in tracks:
        cleanup.callback(setattr, other, "select", other.select)
    track = tracks.new()
    cleanup.callback(tracks.remove, track)
    track.name = action.name
    strip = track.strips.new(action.name, 0, action)
    assign_action(strip, action, slot)
    first, last = action_range
    strip.action_frame_start = min(first, strip.action_frame_start)  # It bounds the end.
    strip.action_frame_end, strip.action_frame_start = max(last, first + 1), first
    strip.scale, strip.use_reverse = abs(mapping.scale), mapping.scale < 0
    strip.frame_start_ui = min(map(mapping.to_scene, (first, strip.action_frame_end)))


def preserve_properties(cleanup: ExitStack, owner: ID, paths: Iterable[str]) -> None:
    """Restore the properties of `owner` at `paths`, which animation is about to overwrite."""
    values = {path: _get_value(owner, path) for path in set(paths) if is_path_valid(owner, path)}

    def restore_values() -> None:
        for path, value in values.items():
            if _get_value(owner, path) != value:
                set_property(owner, path, value)

    cleanup.callback(restore_values)


def _get_value(owner: ID, path: str) -> Any:
    value: Any = owner.path_resolve(path)
    return value[:] if hasattr(value, "__len__") else value


def set_property(owner: ID, path: str, value: Any) -> None:
    is_custom = path.endswith('"]')
    struct_path, _, name = path.rpartition('["' if is_custom else ".")
    struct: Any = owner.path_resolve(struct_path) if struct_path else owner
    if is_custom:
        struct[unescape_identifier(name[:-2])] = value
    else:
        setattr(struct, name, value)
