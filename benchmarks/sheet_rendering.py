"""Render a grid of posed meshes, with their joints and targets, as one image."""

from pathlib import Path
from typing import Any, NamedTuple

import bpy
import numpy as np
from motion import Array
from scene_objects import create_object, create_polyline, get_scene

_CELL_PIXELS = 240
_MARGIN = 1.7
"""The size of a cell, relative to the extent of all joints and targets."""
_CELL_RADIUS = 0.49
_OVERLAY_DEPTH = 50.0
"""The Z of the joints and labels, in cells. It is in front of every mesh."""
_SKIN_COLOR = (0.55, 0.6, 0.65)
_CHAIN_COLOR = (1.0, 0.35, 0.0)
_MARK_COLOR = (0.0, 0.0, 0.0)
_TARGET_COLOR = (0.0, 0.6, 0.1)


class Cell(NamedTuple):
    """One pose in view space: X is right, Y is up, and Z points to the camera."""

    vertices: Array
    triangles: Array
    joints: Array
    target: Array


def render_sheet(rows: dict[str, list[Cell]], path: Path) -> None:
    """Replace the open file by a scene of `rows`, by label, and render it to the PNG `path`."""
    bpy.ops.wm.read_homefile(use_empty=True)
    points = np.vstack([[*cell.joints, cell.target] for row in rows.values() for cell in row])
    center = (points.min(0) + points.max(0)) / 2
    cell_size = _MARGIN * np.ptp(points[:, :2], axis=0).max()
    for row_index, (label, row) in enumerate(rows.items()):
        text: Any = bpy.data.curves.new("Label", "FONT")
        text.body, text.size = label, 0.1
        _set_color(
            create_object("Label", text, (-0.47, 0.39 - row_index, _OVERLAY_DEPTH)), _MARK_COLOR
        )
        for column_index, cell in enumerate(row):
            normalized = cell._replace(
                vertices=(cell.vertices - center) / cell_size,
                joints=(cell.joints - center) / cell_size,
                target=(cell.target - center) / cell_size,
            )
            _add_cell(normalized, np.array([column_index, -row_index, 0]))
    _set_up_render(max(map(len, rows.values())), len(rows))
    get_scene().render.filepath = str(path)
    bpy.ops.render.render(write_still=True)


def _add_cell(cell: Cell, origin: Array) -> None:
    """Add the objects of `cell`, whose width is 1, around `origin`. The mesh is cropped."""
    vertices = cell.vertices.copy()
    is_inside = (np.abs(vertices[:, :2]) < _CELL_RADIUS).all(1)
    vertices[:, :2] = vertices[:, :2].clip(-_CELL_RADIUS, _CELL_RADIUS)
    mesh = bpy.data.meshes.new("Skin")
    mesh.from_pydata(
        vertices.tolist(), [], cell.triangles[is_inside[cell.triangles].any(1)].tolist()
    )
    _set_color(create_object("Skin", mesh, origin), _SKIN_COLOR, is_shaded=True)

    *joints, target = (
        np.array([*cell.joints, cell.target]) * (1, 1, 0) + origin + (0, 0, _OVERLAY_DEPTH)
    )
    _add_line(np.array(joints), 0.007, _CHAIN_COLOR)
    angles = np.linspace(0, 2 * np.pi, 13)
    circle = np.c_[np.cos(angles), np.sin(angles), 0 * angles]
    for joint in joints:
        _add_line(joint + 0.006 * circle, 0.008, _MARK_COLOR)
    _add_line(target + 0.035 * circle, 0.006, _TARGET_COLOR)


def _add_line(points: Array, radius: float, color: tuple[float, ...]) -> None:
    line = create_polyline(points)
    line.data.bevel_depth = radius
    _set_color(line, color)


def _set_color(owner: Any, color: tuple[float, ...], is_shaded: bool = False) -> None:
    """Give `owner` an emissive material. With `is_shaded`, it darkens away from the camera."""
    if not (material := bpy.data.materials.get(str(color))):
        material = bpy.data.materials.new(str(color))
        if not material.node_tree:  # Before Blender 5.0
            material.use_nodes = True
        tree: Any = material.node_tree
        emission = tree.nodes.new("ShaderNodeEmission")
        emission.inputs["Color"].default_value = (*color, 1)
        tree.links.new(emission.outputs[0], tree.nodes["Material Output"].inputs["Surface"])
        if is_shaded:
            facing, inverse = map(tree.nodes.new, ("ShaderNodeLayerWeight", "ShaderNodeInvert"))
            tree.links.new(facing.outputs["Facing"], inverse.inputs["Color"])
            tree.links.new(inverse.outputs[0], emission.inputs["Strength"])
        material.cycles.emission_sampling = "NONE"
    owner.data.materials.append(material)


def _set_up_render(column_count: int, row_count: int) -> None:
    scene = get_scene()
    location = ((column_count - 1) / 2, (1 - row_count) / 2, 2 * _OVERLAY_DEPTH)
    scene.camera = create_object("Camera", bpy.data.cameras.new("Camera"), location)
    scene.camera.data.type, scene.camera.data.ortho_scale = "ORTHO", max(column_count, row_count)
    scene.world = bpy.data.worlds.new("World")
    scene.world.color = (1, 1, 1)
    if scene.world.node_tree:
        scene.world.node_tree.nodes["Background"].inputs["Color"].default_value = (1, 1, 1, 1)
    scene.render.engine, scene.view_settings.view_transform = "CYCLES", "Standard"
    scene.cycles.samples, scene.cycles.use_denoising = 4, False
    scene.render.resolution_x = column_count * _CELL_PIXELS
    scene.render.resolution_y = row_count * _CELL_PIXELS
