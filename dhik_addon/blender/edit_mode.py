"""Editing an armature's bones from any mode."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any, cast

import bpy
from bpy.app.translations import pgettext_rpt as rpt_
from bpy.types import ID, Object

from .armature import is_local
from .errors import ChainError
from .temporary import set_temporarily


def check_bones_editable(rig: Object) -> None:
    if not (is_local(rig) and is_local(cast(ID, rig.data))):
        message = rpt_('The bones of "{}" come from a library. Edit them in that file')
    elif rig.data.users - rig.data.use_fake_user > 1:
        message = rpt_('Another object shares the bones of "{}". Make them single-user')
    elif not rig.visible_get():
        message = rpt_('"{}" is hidden. Show it first')
    else:
        return
    raise ChainError(message.format(rig.name))


@contextmanager
def edit_bones(rig: Object) -> Iterator[Any]:
    """Yield the edit bones of `rig`, and then restore the mode. Its pose bones are replaced."""
    objects, armature = bpy.context.view_layer.objects, rig.data
    with ExitStack() as cleanup:
        set_temporarily(cleanup, objects, active=rig)
        set_temporarily(cleanup, armature, use_mirror_x=False)
        cleanup.enter_context(bpy.context.temp_override(active_object=rig, object=rig))
        cleanup.callback(bpy.ops.object.mode_set, mode=rig.mode)
        bpy.ops.object.mode_set(mode="EDIT")
        yield armature.edit_bones  # pyright: ignore[reportAttributeAccessIssue]
