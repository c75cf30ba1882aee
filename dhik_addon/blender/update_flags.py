"""Blender's flags for the types of data whose edits await evaluation."""

from collections.abc import Callable
from typing import Any

import bpy
from bpy.types import Scene

FlagQuery = Callable[[str], bool]
"""Takes an ID type such as "OBJECT", and returns whether it is flagged."""


class UpdateFlags:
    """Finds the flags of a scene's dependency graph, which costs as much as reading them."""

    def __init__(self) -> None:
        self._last: tuple[Scene, Scene, FlagQuery] | None = None

    def find_query(self, scene: Scene) -> FlagQuery | None:
        """Return the query for the active view layer of `scene`, if it has been evaluated."""
        view_layers, self._last = scene.view_layers[:], None
        is_ambiguous = len(view_layers) > 1 and bpy.context.scene == scene
        depsgraph: Any = (bpy.context.view_layer if is_ambiguous else view_layers[0]).depsgraph
        # The evaluated scene has no name until its first evaluation.
        if not (depsgraph and (evaluated_scene := depsgraph.scene_eval) and evaluated_scene.name):
            return None
        query = depsgraph.id_type_updated
        if len(view_layers) == 1:
            self._last = scene, evaluated_scene, query
        return query

    def get_query(self, scene: Scene) -> FlagQuery | None:
        """Return the last result of `find_query` if it is valid for `scene`, or else a new one."""
        if (last := self._last) and last[0] is scene:
            # Blender does not invalidate a graph that it frees, but does its evaluated scene.
            try:
                _ = last[1].session_uid
            except ReferenceError:
                return self.find_query(scene)
            return last[2]
        return self.find_query(scene)
