"""From the panel to a chain's empties, and from an empty or a control bone back to its chain."""

from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

import bpy
from bpy.app.handlers import persistent
from bpy.app.translations import pgettext_rpt as rpt_
from bpy.props import EnumProperty
from bpy.types import Context, Operator

from ..blender.armature import is_editable
from ..data.chains import get_active_chain
from ..data.properties import Chain, Rig
from ..operators.base import OperatorResult
from ..solving.runtime import runtime
from ..tools.selection import find_active_rig, uses_bone, uses_object
from .base import find_shown_chain

_SUBSCRIBER = object()


class DHIK_OT_select_input(Operator):
    """Select this object in Object Mode, ready to be moved or keyed"""

    bl_idname = "dhik.select_input"
    bl_label = "Select Target or Pole"
    bl_options = {"UNDO"}  # noqa: RUF012

    name: EnumProperty(
        name="Input",
        description="Which of the active chain's objects to select",
        items=(("target", "Target", "The target"), ("pole", "Pole", "The pole")),
    )

    @classmethod
    def poll(cls, context: Context) -> bool:
        cls.poll_message_set(rpt_("Add a chain first"))
        return bool(find_shown_chain(context))

    def execute(self, context: Context) -> OperatorResult:
        if not (owner := getattr(find_shown_chain(context), self.name)):
            self.report({"ERROR"}, rpt_("The chain has no {}").format(rpt_(self.name)))
            return {"CANCELLED"}
        if not owner.visible_get() or owner.hide_select:
            message = rpt_('"{}" is hidden or locked. See the Outliner')
            self.report({"ERROR"}, message.format(owner.name))
            return {"CANCELLED"}
        if context.mode != "OBJECT":
            bpy.ops.object.mode_set(mode="OBJECT")
        for selected in context.selected_objects:
            selected.select_set(False)
        owner.select_set(True)
        context.view_layer.objects.active = owner
        return {"FINISHED"}


def _activate_picked_chain() -> None:
    """Activate the chain that uses the active object."""
    rig, picked = find_active_rig(bpy.context), bpy.context.object
    if rig and picked and rig != picked:
        _activate_chain(rig, lambda chain: uses_object(chain, picked))


@persistent
def _activate_bone_chain(*_: Any) -> None:
    """Activate the chain of a control bone that was just picked. The message bus misses that."""
    bone: Any = None if runtime.is_paused else getattr(bpy.context, "active_pose_bone", None)
    if bone and (key := (bone.id_data.session_uid, bone.name)) != runtime.last_active_bone:
        runtime.last_active_bone = key
        _activate_chain(bone.id_data, lambda chain: uses_bone(chain, bone.name))


def _activate_chain(rig: Rig, is_match: Callable[[Chain], bool]) -> None:
    """Make the first matching chain active, unless the active one matches."""
    chains = [get_active_chain(rig), *rig.dhik_chains]
    if is_editable(rig) and (chain := next(filter(is_match, filter(None, chains)), None)):
        rig.dhik_active_index = chains.index(chain, 1) - 1


@persistent
def _subscribe_to_active_object(*_: Any) -> None:
    """Subscribe again after a load, which ends every subscription."""
    key: Any = bpy.types.LayerObjects, "active"
    bpy.msgbus.subscribe_rna(key=key, owner=_SUBSCRIBER, args=(), notify=_activate_picked_chain)


CLASSES = (DHIK_OT_select_input,)


def register(cleanup: ExitStack) -> None:
    handlers: Any = bpy.app.handlers.load_post
    handlers.append(_subscribe_to_active_object)
    cleanup.callback(handlers.remove, _subscribe_to_active_object)
    if not bpy.app.background:
        bpy.app.handlers.depsgraph_update_post.append(_activate_bone_chain)
        cleanup.callback(bpy.app.handlers.depsgraph_update_post.remove, _activate_bone_chain)
    _subscribe_to_active_object()
    cleanup.callback(bpy.msgbus.clear_by_owner, _SUBSCRIBER)
