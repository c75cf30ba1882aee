"""Restoring what exporters and sampling change besides the actions."""

from collections.abc import Iterable
from contextlib import ExitStack
from typing import Any

import bpy
from bpy.types import Context, Object

from ...blender.actions import assign_action, get_curves, get_slot
from ...blender.armature import TRANSFORM_SIZES
from ...blender.nla import get_all_action_users, get_animation_data
from ...blender.temporary import preserve_properties
from ..playback import preserve_pose


def preserve_scene(cleanup: ExitStack, context: Context, exported: Iterable[Object]) -> None:
    """Restore the frame, the mode, and each animated value, even an edit that is not keyed."""
    exported, scene, active = list(exported), context.scene, context.view_layer.objects.active
    owners: list[Any] = [*bpy.data.objects, *bpy.data.shape_keys]
    cleanup.callback(context.view_layer.update)
    for owner in filter(get_animation_data, owners):
        curves = (curve for user in get_all_action_users(owner) for curve in get_curves(user))
        preserve_properties(cleanup, owner, (curve.data_path for curve in curves))
    for owner in exported:
        if not owner.animation_data:
            cleanup.callback(owner.animation_data_clear)
        preserve_properties(cleanup, owner, TRANSFORM_SIZES)
        if owner.pose:
            preserve_pose(cleanup, owner)  # pyright: ignore[reportArgumentType]
    cleanup.callback(scene.frame_set, scene.frame_current, subframe=scene.frame_subframe)
    # The FBX exporter forgets the slot of an action that it has unassigned.
    for animation in filter(None, map(get_animation_data, exported)):
        if animation.action:
            cleanup.callback(assign_action, animation, animation.action, get_slot(animation))
    if active:
        cleanup.callback(_restore_mode, active, active.mode)


def _restore_mode(owner: Object, mode: Any) -> None:
    if owner.mode != mode:
        bpy.ops.object.mode_set(mode=mode)
