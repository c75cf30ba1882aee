"""What every demo rig needs: an armature, a chain on it, and cyclic keys."""

from collections.abc import Callable, Sequence
from typing import Any

import bmesh
import bpy
import numpy as np
from bpy.types import Context, Depsgraph
from numpy.typing import ArrayLike

from ...blender.actions import get_channel, get_curves
from ...blender.arrays import Array
from ...blender.keyframes import make_bezier_keyframes, write_keyframes
from ...data.properties import Chain, Rig
from ..chains import add_pole, add_target, create_chains
from .mesh_builder import Color, MeshBuilder, create_material

Motion = Callable[[Array], tuple[Array | float, ...]]
"""Maps phases `(n,)`, of which 2π is one loop, to each component of a property."""

_LOOP_SECONDS = 2.5
_TARGET_SIZE = 0.13
_PHASE_STEP = 1e-4
"""The phase step of the central difference that gives a key's slope, in radians."""


class DemoBuilder:
    """Builds at the origin, in a new collection. It needs Object Mode and nothing selected."""

    def __init__(self, context: Context) -> None:
        self._context, scene = context, context.scene
        self._collection = bpy.data.collections.new("dhik Demo")
        scene.collection.children.link(self._collection)
        # A whole number of loops fills the scene's range, so that playback wraps without a jump.
        frame_count = scene.frame_end - scene.frame_start + 1
        default_period = _LOOP_SECONDS * scene.render.fps / scene.render.fps_base
        self._period = (
            frame_count / loop_count
            if (loop_count := round(frame_count / default_period))
            else default_period
        )

    @property
    def depsgraph(self) -> Depsgraph:
        return self._context.evaluated_depsgraph_get()

    def add_armature(self, name: str, bones: list[str], joints: ArrayLike) -> Rig:
        """Create one unbranched chain of `bones` through `joints`."""
        return self.add_tree(name, [(None, bones, np.asarray(joints))])

    def add_tree(self, name: str, paths: Sequence[tuple[str | None, list[str], Array]]) -> Rig:
        """Create an armature. Each path is its parent's name, its bones and its joints."""
        data = bpy.data.armatures.new(name)
        rig: Any = bpy.data.objects.new(name, data)
        self._collection.objects.link(rig)
        self._context.view_layer.objects.active = rig
        bpy.ops.object.mode_set(mode="EDIT")
        for parent_name, bones, joints in paths:
            parent = data.edit_bones[parent_name] if parent_name else None
            for bone_name, head, tail in zip(bones, joints[:-1], joints[1:], strict=True):
                bone = data.edit_bones.new(bone_name)
                bone.head, bone.tail, bone.parent = head, tail, parent
                bone.use_connect, parent = bone_name != bones[0], bone
        bpy.ops.object.mode_set(mode="OBJECT")
        rig.select_set(False)
        data.display_type = "STICK"
        return rig

    def add_chain(self, rig: Rig, name: str, **settings: Any) -> Chain:
        """Add a chain over all but the first bone, with a target that is a child of the rig."""
        bones = rig.data.bones
        (chain,) = create_chains(rig, [(bones[1].name, bones[-1].name)])
        for field, value in {"name": name, **settings}.items():
            setattr(chain, field, value)
        add_target(chain, "RIG", self.depsgraph)
        chain.target.empty_display_size = _TARGET_SIZE
        return chain

    def add_pole(self, chain: Chain, position: tuple[float, float, float]) -> None:
        add_pole(chain, "RIG", self.depsgraph)
        chain.pole.location, chain.pole.empty_display_size = position, 0.6 * _TARGET_SIZE

    def add_cube(self, parent: Rig, name: str, size: float, color: Color) -> Any:
        mesh, geometry = bpy.data.meshes.new(name), bmesh.new()
        bmesh.ops.create_cube(geometry, size=size)
        geometry.to_mesh(mesh)
        geometry.free()
        mesh.materials.append(create_material(name, color))
        cube = bpy.data.objects.new(name, mesh)
        cube.parent = parent
        self._collection.objects.link(cube)
        return cube

    def bind_mesh(self, rig: Rig, mesh: MeshBuilder) -> None:
        mesh.create_object(rig, self._collection, f"{rig.name} Skin")

    def key_loop(self, owner: Any, name: str, motion: Motion, interval_count: int = 8) -> None:
        """Key one loop of `motion` on the property `name`, with a Cycles modifier."""
        start = self._context.scene.frame_start
        owner.keyframe_insert(name, frame=start)
        curves = {get_channel(curve): curve for curve in get_curves(owner.id_data.animation_data)}
        phases, rate = np.linspace(0, 2 * np.pi, interval_count + 1), 2 * np.pi / self._period
        before, values, after = (
            np.array(np.broadcast_arrays(*motion(phases + step), phases)[:-1])
            for step in (-_PHASE_STEP, 0, _PHASE_STEP)
        )
        for index, slopes in enumerate((after - before) * rate / (2 * _PHASE_STEP)):
            curve = curves[owner.path_from_id(name), index]
            write_keyframes(
                curve, make_bezier_keyframes(start + phases / rate, values[index], slopes)
            )
            curve.modifiers.new("CYCLES")
