"""The wire meshes that control bones are drawn as. Each spans about -1 to 1."""

from collections.abc import Iterable
from itertools import pairwise, product
from typing import Any, Literal

import bpy
import numpy as np

from ...blender.arrays import Array

ShapeName = Literal["Box", "Diamond", "Ring", "Sole", "Sphere", "Roll"]

_SHAPE_ROLE = "Shape {}"
_CIRCLE_SEGMENT_COUNT = 32


def get_shape(name: ShapeName) -> Any:
    """Return the object of a shape, which all rigs share. It is in no scene."""
    role, objects = _SHAPE_ROLE.format(name), list[Any](bpy.data.objects)
    shape = next(
        (found for found in objects if found.dhik_role == role and not found.library), None
    )
    if shape:
        return shape
    points, edges = list[list[float]](), list[tuple[int, int]]()
    for line in _list_polylines(name):
        edges += pairwise(range(len(points), len(points) + len(line)))
        points += line.tolist()
    mesh = bpy.data.meshes.new(f"dhik {name}")
    mesh.from_pydata(points, edges, [])
    created: Any = bpy.data.objects.new(mesh.name, mesh)
    created.dhik_role = role
    return created


def remove_unused_shapes() -> None:
    for owner in list[Any](bpy.data.objects):
        if owner.dhik_role.startswith(_SHAPE_ROLE.format("")) and not owner.users:
            bpy.data.meshes.remove(owner.data)


def _list_polylines(name: ShapeName) -> Iterable[Array]:
    angles = np.linspace(0, 2 * np.pi, _CIRCLE_SEGMENT_COUNT + 1)
    circle = np.stack([np.cos(angles), np.sin(angles), 0 * angles], 1)
    if name == "Ring":
        return [circle]
    if name == "Sole":
        return [np.sign(circle) * np.abs(circle) ** 0.4]
    if name == "Roll":  # An arc about X behind the heel, with a bar at each end.
        arc = np.roll(np.r_[circle[-5:-1], circle[:5]], 1, 1)
        return [np.add(arc, (x, 0, 0)) for x in (-0.2, 0.2)] + [
            end + np.outer((-0.35, 0.35), (1, 0, 0)) for end in arc[[0, -1]]
        ]
    if name == "Box":
        lines = [np.array([(x, y, -1.0), (x, y, 1.0)]) for x, y in product((-1, 1), repeat=2)]
    else:
        lines = [circle if name == "Sphere" else circle[:: _CIRCLE_SEGMENT_COUNT // 4]]
    return [np.roll(line, shift, 1) for line in lines for shift in range(3)]
