"""Reading what the feet stand on: a ground mesh, and the soles of the character's own skin."""

from collections.abc import Sequence
from typing import Any

import bpy
import numpy as np
from bpy.app.translations import pgettext_rpt as rpt_
from bpy.types import Depsgraph

from ....dhik_core import Ground, Leg
from ...blender.anatomy import RigAnatomy
from ...blender.arrays import transform_points
from ...blender.drivers import Dependency
from ...blender.errors import ChainError
from ...blender.objects import find_deformed_meshes, get_scene
from ...data.properties import Rig
from ...solving.sampling import keep_evaluated
from ..controls.feet import read_skin_points

_SOLE_RADIUS, _MAX_SOLE_THICKNESS = 0.3, 0.2
"""In leg lengths: how far from the toe joint a vertex of the sole may be, and how far below."""


def read_ground(rig: Rig, name: str, depsgraph: Depsgraph) -> Ground:
    """Return the mesh object `name` with its modifiers, as it is on the current frame."""
    owner: Any = bpy.data.objects.get(name)
    if not owner:
        raise ChainError(rpt_('There is no object "{}". Pick a mesh as the ground').format(name))
    if owner.type != "MESH":
        raise ChainError(rpt_('"{}" is not a mesh. Pick a mesh as the ground').format(name))
    scene = get_scene(depsgraph)
    if owner in find_deformed_meshes(rig, scene):
        raise ChainError(rpt_('"{}" is part of the character. Pick another ground').format(name))
    with keep_evaluated(scene, [Dependency(owner), Dependency(owner, "", "dimensions[0]")]):
        depsgraph.update()
        evaluated = owner.evaluated_get(depsgraph)
        mesh, to_world = evaluated.to_mesh(), np.array(evaluated.matrix_world)
        vertices = np.empty((len(mesh.vertices), 3), np.float32)
        triangles = np.empty((len(mesh.loop_triangles), 3), np.int32)
        mesh.vertices.foreach_get("co", vertices.ravel())
        mesh.loop_triangles.foreach_get("vertices", triangles.ravel())
        evaluated.to_mesh_clear()
    if not len(triangles):
        raise ChainError(rpt_('"{}" has no faces. Pick another ground').format(name))
    if not (np.isfinite(vertices).all() and np.isfinite(to_world).all()):
        raise ChainError(rpt_('"{}" has a coordinate that is not finite').format(name))
    return Ground(transform_points(to_world, vertices), triangles)


def measure_sole(rig: Rig, anatomy: RigAnatomy, legs: Sequence[Leg]) -> float | None:
    """Return the lowest toe joint's height over its skin at rest, in leg lengths, or None."""
    points, up, bones = read_skin_points(rig), anatomy.axes[:, 2], rig.data.bones
    toes = {leg: np.array(bones[leg.toe].head_local) for leg in legs if leg.toe}
    if len(toes) < len(legs):
        return None
    leg = min(toes, key=lambda leg: toes[leg] @ up)
    heads = np.array([bones[name].head_local for name in leg.bones[:-1]])
    offsets = (points - toes[leg]) / np.linalg.norm(np.diff(heads, axis=0), axis=1).sum()
    depths = -offsets[np.linalg.norm(offsets, axis=1) < _SOLE_RADIUS] @ up
    return float(depths.max()) if len(depths) and 0 <= depths.max() < _MAX_SOLE_THICKNESS else None
