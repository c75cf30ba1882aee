"""Pose the body parts of the contact sheets. `contact_sheets.py` runs this in Blender."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import bpy
import numpy as np

sys.path.insert(0, str(Path(__file__).resolve().parent))

from adapters import get_dhik_operators
from motion import Array
from scene_objects import activate_object, create_object, get_scene
from scenes import find_real_rig
from sheet_rendering import Cell, render_sheet

SIDE_VIEW = np.array([[0.0, 1, 0], [0, 0, 1], [1, 0, 0]])
"""The world directions of an image's right, its up, and the camera. All the rigs face -Y."""
TOP_VIEW = np.eye(3)


class BodyPart(NamedTuple):
    """A chain from the head of `root_bone` to that of `tip_bone`, and the targets to show.

    Attributes:
        preset: That of Add Chain.
        angles: Each target's angle from the rest chord, in degrees counterclockwise in the image.
        distances: Each target's distance from the root, in chain lengths.
    """

    file_name: str
    root_bone: str
    tip_bone: str
    preset: str
    view: Array
    angles: Sequence[float]
    distances: Sequence[float]


_HUMAN, _FOX, _DRAGON = "quaternius_female.glb", "m2m_fox_in_place.glb", "m2m_dragon.glb"
BODY_PARTS = {
    "arm": BodyPart(
        _HUMAN,
        "upperarm_l",
        "hand_l",
        "LIMB",
        TOP_VIEW,
        (30, 0, 0, -30, -60, -90, -100, -125),
        (0.9, 0.95, 0.75, 0.5, 0.8, 0.95, 0.6, 0.75),
    ),
    "leg": BodyPart(
        _HUMAN,
        "thigh_l",
        "foot_l",
        "LIMB",
        SIDE_VIEW,
        (40, 20, 0, 0, 0, -30, -55, -75),
        (0.8, 0.95, 0.95, 0.75, 0.5, 0.7, 0.55, 0.95),
    ),
    "hind_leg": BodyPart(
        _FOX,
        "Back_Leg_Upper_L",
        "Back_Leg_Foot_L",
        "LIMB",
        SIDE_VIEW,
        (50, 25, 0, 0, 0, 0, -30, -50),
        (0.98, 0.8, 0.97, 0.75, 0.6, 0.45, 0.65, 0.9),
    ),
    "spine": BodyPart(
        _HUMAN,
        "spine_01",
        "neck_01",
        "CHAIN",
        SIDE_VIEW,
        (-30, -15, 0, 10, 20, 35, 50, 70),
        (0.93, 0.97, 0.93, 0.97, 0.95, 0.92, 0.88, 0.8),
    ),
    "neck": BodyPart(
        _DRAGON,
        "spine_2",
        "head",
        "CHAIN",
        SIDE_VIEW,
        (-70, -45, -20, 0, 0, 20, 40, 60),
        (0.8, 0.9, 0.96, 0.9, 0.75, 0.96, 0.9, 0.8),
    ),
    "tail": BodyPart(
        _DRAGON,
        "tail_1",
        "tail_tip",
        "CHAIN",
        TOP_VIEW,
        (-110, -60, -25, 0, 0, 25, 60, 110),
        (0.55, 0.8, 0.95, 0.9, 0.6, 0.95, 0.8, 0.55),
    ),
}
BODY_PARTS["tail_side"] = BODY_PARTS["tail"]._replace(view=SIDE_VIEW)


def main(output_directory: Path, names: Sequence[str]) -> None:
    if unknown_names := set(names) - BODY_PARTS.keys():
        raise ValueError(f"names must be among {list(BODY_PARTS)}, got {sorted(unknown_names)}")
    for name in names or BODY_PARTS:
        part = BODY_PARTS[name]
        if path := find_real_rig(part.file_name):
            rows = {
                label: _capture_row(path, part, attach_solver)
                for label, attach_solver in (("dhik", _attach_chain), ("Blender", _attach_ik))
            }
            render_sheet(rows, output_directory / f"{name}.png")


def _capture_row(path: Path, part: BodyPart, attach_solver: Any) -> list[Cell]:
    """Import the rig at `path` in its rest pose, and return a cell for each target of `part`."""
    bpy.ops.wm.read_homefile(use_empty=True)
    bpy.ops.import_scene.gltf(filepath=str(path))
    rig = next(owner for owner in get_scene().objects if owner.pose)
    mesh = next(child for child in rig.children if child.type == "MESH")
    rig.animation_data_clear()
    for bone in rig.pose.bones:
        bone.matrix_basis.identity()
    tip = rig.pose.bones[part.tip_bone]
    bones = [tip, *tip.parent_recursive]
    bones = bones[bones.index(rig.pose.bones[part.root_bone]) :: -1]

    def get_joints() -> Array:
        bpy.context.evaluated_depsgraph_get()
        return np.array([rig.matrix_world @ bone.head for bone in bones]) @ part.view.T

    rest_joints = get_joints()
    length = np.linalg.norm(np.diff(rest_joints, axis=0), axis=1).sum()
    chord = rest_joints[-1] - rest_joints[0]
    target, cells = attach_solver(rig, bones, part), []
    for degrees, distance in zip(part.angles, part.distances, strict=True):
        angle = np.arctan2(chord[1], chord[0]) + np.radians(degrees)
        position = rest_joints[0] + distance * length * np.array([np.cos(angle), np.sin(angle), 0])
        target.location = position @ part.view
        joints = get_joints()
        vertices, triangles = _read_triangles(mesh)
        cells.append(Cell(vertices @ part.view.T, triangles, joints, position))
    return cells


def _attach_chain(rig: Any, bones: list[Any], part: BodyPart) -> Any:
    """Add a chain that ends at the head of the last of `bones`. Return its target."""
    activate_object(rig)
    get_dhik_operators().add_chain(
        root_bone=bones[0].name, tip_bone=bones[-1].name, preset=part.preset, ride="WORLD"
    )
    chain = rig.dhik_chains[-1]
    chain.use_tail = chain.use_rotation = False
    return chain.target


def _attach_ik(_rig: Any, bones: list[Any], _part: BodyPart) -> Any:
    """Add an IK constraint that ends at the head of the last of `bones`. Return its target."""
    constraint = bones[-1].constraints.new("IK")
    constraint.target, constraint.use_tail = create_object("Target"), False
    constraint.chain_count = len(bones) - 1
    return constraint.target


def _read_triangles(mesh: Any) -> tuple[Array, Array]:
    """Return the deformed world vertices `(m, 3)` of `mesh`, and its triangles `(k, 3)`."""
    data = mesh.evaluated_get(bpy.context.evaluated_depsgraph_get()).data
    vertices = np.empty((len(data.vertices), 3), np.float32)
    triangles = np.empty((len(data.loop_triangles), 3), np.int32)
    data.vertices.foreach_get("co", vertices.ravel())
    data.loop_triangles.foreach_get("vertices", triangles.ravel())
    to_world = np.array(mesh.matrix_world)
    return vertices @ to_world[:3, :3].T + to_world[:3, 3], triangles


if __name__ == "__main__":
    directory_name, *part_names = sys.argv[sys.argv.index("--") + 1 :]
    main(Path(directory_name), part_names)
