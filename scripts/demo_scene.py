"""Test the installed extension inside Blender, and save the demo scene to the path after `--`.

Each result is measured on the pose that Blender evaluates. An incorrect result fails the run.
"""

import sys
from collections.abc import Iterator
from typing import Any, NamedTuple

import bpy
import numpy as np
from mathutils import Vector

TOLERANCE = 1e-5
"""The maximum tip error, as a fraction of the chain's length. Poses are float32."""
PROFILE_POINTS = ((0, 0, 0), (1, 1, 0), (2, 0.2, 0.4), (3, 0, 0))
"""The control points of the Curve shape."""


class Result(NamedTuple):
    """One solve. `error` is from tip to target, and `minimum_error` its bound, in chain lengths."""

    case_name: str
    bone_count: int
    status: str
    error: float
    minimum_error: float = 0.0

    @property
    def is_correct(self) -> bool:
        expected_status = "Out of reach" if self.minimum_error else "On target"
        excess_error = abs(self.error - self.minimum_error)
        return self.status.startswith(expected_status) and excess_error < TOLERANCE


def main() -> int:
    (output_path,) = sys.argv[sys.argv.index("--") + 1 :]
    reset_scene()
    solver_results = list(measure_solvers())
    reset_scene()
    playback_results = list(measure_playback())
    set_up_render()
    bpy.context.preferences.filepaths.save_version = 0
    bpy.ops.wm.save_as_mainfile(filepath=output_path, compress=True)

    print_results("One rig, each solver", solver_results)
    print_results("The demo, worst frame", playback_results)
    incorrect_cases = [
        result.case_name for result in (*solver_results, *playback_results) if not result.is_correct
    ]
    summary = f"Incorrect: {', '.join(incorrect_cases)}"
    print(f"\n{summary if incorrect_cases else 'Every result is correct.'}", flush=True)
    return int(bool(incorrect_cases))


def reset_scene() -> None:
    bpy.ops.wm.read_homefile(use_empty=True)
    bpy.ops.dhik.add_demo()


def measure_solvers() -> Iterator[Result]:
    """Add a new chain to the rope, and solve it with each solver through the operators."""
    rig = bpy.context.view_layer.objects.active = bpy.data.objects["Rope"]
    root_name, tip_name = rig.dhik_chains[0].root_bone, rig.dhik_chains[0].tip_bone
    bpy.ops.dhik.remove_chain()
    bpy.ops.dhik.add_chain(root_bone=root_name, tip_bone=tip_name)
    chain = rig.dhik_chains[0]
    chain.use_live, chain.curve = False, create_profile_curve()
    chain.target.location += Vector((0.1, 0.5, 0.3))
    yield solve_and_measure(chain, "FABRIK")
    chain.solver = "SHAPE"
    for shape in chain.bl_rna.properties["shape"].enum_items:
        chain.shape = shape.identifier
        yield solve_and_measure(chain, shape.name)
    chain.solver = "FABRIK"
    chain.target.location.x += 1.0
    yield solve_and_measure(chain, "FABRIK, out of reach")


def solve_and_measure(chain: Any, case_name: str) -> Result:
    bpy.ops.dhik.solve()
    return measure_chain(chain, case_name)


def measure_playback() -> Iterator[Result]:
    """Evaluate every frame of the demo, and yield the worst result of each chain."""
    scene = bpy.context.scene
    # Of the character, only the limbs count. Their pull takes the spine off its target.
    chains = [
        chain
        for owner in scene.objects
        for chain in owner.dhik_chains
        if chain.pull or len(owner.dhik_chains) == 1
    ]
    results_by_frame = []
    for frame in range(scene.frame_end, scene.frame_start - 1, -1):
        scene.frame_set(frame)
        results_by_frame.append(
            [measure_chain(chain, chain.name)._replace(minimum_error=0.0) for chain in chains]
        )
    for results in zip(*results_by_frame, strict=True):
        yield max(results, key=lambda result: (not result.is_correct, result.error))


def measure_chain(chain: Any, case_name: str) -> Result:
    depsgraph = bpy.context.evaluated_depsgraph_get()
    rig, target = (owner.evaluated_get(depsgraph) for owner in (chain.id_data, chain.target))
    tip = rig.pose.bones[chain.tip_bone]
    bones = [tip, *tip.parent_recursive]
    bones = bones[: bones.index(rig.pose.bones[chain.root_bone]) + 1]
    points = np.array([tip.tail] * chain.use_tail + [bone.head for bone in bones])
    offset = target.pose.bones[chain.target_bone].head if chain.target_bone else Vector()
    target_position = np.array(rig.matrix_world.inverted() @ target.matrix_world @ offset)
    length = np.linalg.norm(np.diff(points, axis=0), axis=1).sum()
    error, distance = np.linalg.norm(points[[0, -1]] - target_position, axis=1) / length
    return Result(case_name, len(bones), chain.status, error, max(distance - 1, 0.0))


def print_results(title: str, results: list[Result]) -> None:
    header = f"{title:<22} {'Bones':>5}  {'Error / length':>14}  Status"
    print(f"\n{header}\n{'-' * 68}")
    for result in results:
        marker = "" if result.is_correct else "  <- incorrect"
        columns = f"{result.case_name:<22} {result.bone_count:>5}  {result.error:>14.1e}"
        print(f"{columns}  {result.status}{marker}")


def create_profile_curve() -> Any:
    data = bpy.data.curves.new("Profile", "CURVE")
    points = data.splines.new("POLY").points
    points.add(len(PROFILE_POINTS) - 1)
    for point, position in zip(points, PROFILE_POINTS, strict=True):
        point.co.xyz = position
    return create_object("Profile", data)


def set_up_render() -> None:
    """Add a floor, a sun and a camera, and align the viewports with the camera."""
    scene = bpy.context.scene
    mesh = bpy.data.meshes.new("Floor")
    mesh.from_pydata([(-40, -40, 0), (40, -40, 0), (40, 40, 0), (-40, 40, 0)], [], [(0, 1, 2, 3)])
    floor = create_object("Floor", mesh)
    floor.hide_set(True)  # The viewport shows the grid instead.

    sun = create_object("Sun", bpy.data.lights.new("Sun", "SUN"))
    sun.location, sun.rotation_euler = (7, 3, 6), (0.6, -0.45, 0)
    sun.data.energy, sun.data.angle = 3.0, 0.2
    scene.world = bpy.data.worlds.new("World")
    scene.view_settings.view_transform = "Standard"

    center, camera_offset = Vector((-0.7, 0, 0.75)), Vector((0.6, -10.5, 4))
    camera = scene.camera = create_object("Camera", bpy.data.cameras.new("Camera"))
    camera.location, camera_rotation = center + camera_offset, camera_offset.to_track_quat("Z", "Y")
    camera.rotation_euler = camera_rotation.to_euler()
    camera.hide_set(True)
    for area in (area for screen in bpy.data.screens for area in screen.areas):
        if area.type == "VIEW_3D":
            space = area.spaces.active
            space.overlay.show_relationship_lines = False
            view = space.region_3d
            view.view_location, view.view_rotation = center, camera_rotation
            view.view_distance = 8.0


def create_object(name: str, data: Any) -> Any:
    owner = bpy.data.objects.new(name, data)
    bpy.context.scene.collection.objects.link(owner)
    return owner


if __name__ == "__main__":
    sys.exit(main())
