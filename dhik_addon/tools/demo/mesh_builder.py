"""Smooth meshes made of tubes and balls, skinned to a rig."""

from collections.abc import Callable, Sequence
from typing import Any

import bpy
import numpy as np
from bpy.types import ArmatureModifier, Collection, Material, Object
from numpy.typing import ArrayLike

from ...blender.arrays import Array, normalize

Color = tuple[float, float, float]
Pattern = Callable[[int, int], Color]
"""Returns the color of a tube's face, from its ring index and its index around that ring."""

SIDE_COUNT = 18


class MeshBuilder:
    """Collects the geometry of one skinned mesh.

    A bone coordinate is a fractional index into `bones`: 2 is weighted to the third bone alone,
    and 2.5 equally to it and the next.
    """

    def __init__(self, bones: Sequence[str]) -> None:
        self._bones = bones
        self._vertices: list[Array] = []
        self._bone_coordinates: list[float] = []
        self._faces: list[tuple[int, ...]] = []
        self._colors: list[Color] = []

    def add_tube(
        self,
        path: ArrayLike,
        radii: ArrayLike,
        bone_coordinates: ArrayLike,
        color: Color | Pattern,
        twist: float = 0.0,
    ) -> None:
        """Add a ring around each point of `path`, rotated `twist` radians from the one before.

        `radii` are one number, one per ring `(n, 1)`, or one per vertex `(n, SIDE_COUNT)`.
        """
        path = np.asarray(path, float)
        first, rings = len(self._vertices), np.arange(len(path))
        angles = np.linspace(0, 2 * np.pi, SIDE_COUNT, endpoint=False) + twist * rings[:, None]
        normals, binormals = _compute_normals(path)
        directions = np.cos(angles)[..., None] * normals + np.sin(angles)[..., None] * binormals
        self._vertices += list(
            (path[:, None] + np.atleast_2d(radii)[..., None] * directions).reshape(-1, 3)
        )
        self._bone_coordinates += (
            np.broadcast_to(bone_coordinates, len(path)).repeat(SIDE_COUNT).tolist()
        )
        for ring, side in np.ndindex(len(path) - 1, SIDE_COUNT):
            vertex, next_vertex = (
                first + ring * SIDE_COUNT + side,
                first + ring * SIDE_COUNT + (side + 1) % SIDE_COUNT,
            )
            self._faces.append((vertex, next_vertex, next_vertex + SIDE_COUNT, vertex + SIDE_COUNT))
            self._colors.append(color(ring, side) if callable(color) else color)

    def add_capsule(
        self, ends: ArrayLike, radii: tuple[float, float], bone_coordinate: float, color: Color
    ) -> None:
        """Add a rigid cylinder with a round cap on each end."""
        ends = np.asarray(ends, float)
        angles = np.linspace(0, np.pi, 14)[:, None]
        end_indices = (np.arange(14) >= 7).astype(int)
        radius = np.take(radii, end_indices)[:, None]
        axis = normalize(ends[1] - ends[0]) if (ends[0] != ends[1]).any() else np.array([0, 0, 1.0])
        path = ends[end_indices] - radius * np.cos(angles) * axis
        self.add_tube(path, radius * np.sin(angles), bone_coordinate, color)

    def add_ball(
        self, center: ArrayLike, radius: float, bone_coordinate: float, color: Color
    ) -> None:
        self.add_capsule([center, center], (radius, radius), bone_coordinate, color)

    def create_object(self, rig: Object, collection: Collection, name: str) -> Object:
        """Create the mesh object, as a child of the rig that deforms it."""
        mesh = bpy.data.meshes.new(name)
        mesh.from_pydata(np.array(self._vertices).tolist(), [], self._faces)
        palette = list(dict.fromkeys(self._colors))
        for color in palette:
            mesh.materials.append(create_material(name, color))
        mesh.polygons.foreach_set("material_index", list(map(palette.index, self._colors)))
        mesh.shade_smooth()
        owner = bpy.data.objects.new(name, mesh)
        bone_coordinates = np.clip(self._bone_coordinates, 0, len(self._bones) - 1)
        for index, bone in enumerate(self._bones):
            group, weights = owner.vertex_groups.new(name=bone), 1 - abs(bone_coordinates - index)
            for weight in np.unique(weights[weights > 0]):
                group.add(np.flatnonzero(weights == weight).tolist(), weight, "REPLACE")
        modifier = owner.modifiers.new("Armature", "ARMATURE")
        assert isinstance(modifier, ArmatureModifier)
        modifier.object, modifier.use_deform_preserve_volume, owner.parent = rig, True, rig
        collection.objects.link(owner)
        return owner


def _compute_normals(path: Array) -> tuple[Array, Array]:
    """Return a rotation-minimizing frame: two axes `(n, 1, 3)` perpendicular to `path`."""
    tangents = normalize(np.gradient(path, axis=0))
    normals = [np.eye(3)[abs(tangents[0]).argmin()]]
    for tangent in tangents:
        normals.append(normalize(normals[-1] - (normals[-1] @ tangent) * tangent))
    transported = np.array(normals[1:])
    return transported[:, None], np.cross(tangents, transported)[:, None]


def create_material(name: str, color: Color) -> Material:
    material: Any = bpy.data.materials.new(name)
    material.diffuse_color, material.roughness = (*color, 1.0), 0.45
    # From Blender 5.0 a new material has nodes, and a render takes its color from those.
    for node in material.node_tree.nodes if material.node_tree else ():
        if node.type == "BSDF_PRINCIPLED":
            node.inputs["Base Color"].default_value = material.diffuse_color
    return material
