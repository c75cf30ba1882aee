"""The scenes in the manual's pictures."""

from itertools import pairwise
from typing import Any

import bpy
import numpy as np
from bl_ext.user_default.dhik.dhik_addon.tools.demo import character, rigs
from bl_ext.user_default.dhik.dhik_addon.tools.demo.builder import DemoBuilder
from bl_ext.user_default.dhik.dhik_addon.tools.demo.mesh_builder import Color, MeshBuilder

BACKGROUND_COLOR: Color = (0.018, 0.021, 0.03)
_ONION_SKIN_COLOR: Color = (0.09, 0.105, 0.14)
_WHITE: Color = (0.9, 0.9, 0.85)
_CORAL: Color = (0.95, 0.15, 0.1)
_PINK: Color = (0.95, 0.42, 0.42)
_BODY_COLOR: Color = (0.42, 0.45, 0.55)

_SHAPES: dict[str, tuple[Color, int, float, float, dict[str, Any]]] = {
    "ARC": ((0.95, 0.45, 0.05), 12, 2.75, -0.4, {}),
    "CATENARY": ((0.85, 0.7, 0.15), 14, 2.9, 0.45, {}),
    "SINUSOID": ((0.1, 0.65, 0.25), 24, 3.7, 0, {"half_waves": 4, "envelope": 0.4}),
    "HELIX": ((0.08, 0.42, 0.95), 52, 9.0, -0.1, {"turns": 4, "handedness": "LEFT"}),
    "ELASTIC": ((0.55, 0.3, 0.95), 16, 3.3, -0.1, {"use_rotation": True}),
    "CURVE": ((0.05, 0.7, 0.7), 26, 4.9, -0.5, {}),
}
"""Each shape's color, bone count, length, Z offset in its grid cell, and chain settings."""


def build_shapes_scene() -> None:
    """Build a chain of capsules for each shape, from a white root to a red target."""
    builder, profile = DemoBuilder(bpy.context), _create_profile_curve()
    for index, (shape, (color, bone_count, length, z_offset, settings)) in enumerate(
        _SHAPES.items()
    ):
        direction = (-0.3, 0, 0.95) if shape == "ELASTIC" else (1, 0, 0)
        rig = _add_capsule_chain(
            builder, np.linspace(0, length, bone_count + 1)[:, None] * direction, color
        )
        chain = builder.add_chain(
            rig, shape, solver="SHAPE", shape=shape, curve=profile, **settings
        )
        chain.target.location = (2.1, 0, 0)
        if shape == "HELIX":  # In side view, a helix looks like a sinusoid.
            rig.rotation_euler.z, chain.target.location.x = -0.6, 2.5
        elif shape == "ELASTIC":
            chain.target.delta_rotation_euler.y = 0.9
        elif shape != "CATENARY":
            builder.add_pole(chain, (1, 0, 2))
        x, z = 3.3 * (index % 3 - 1), 1.5 - 2.6 * (index // 3)
        rig.location = (x - 1.05, 0, z + z_offset)
        _add_caption("Your own curve" if shape == "CURVE" else shape.title(), (x, 0, z - 1.05))


def build_character_scene() -> None:
    """Build the demo's character on three frames of its lift, with only its controls shown."""
    scene, characters = bpy.context.scene, []
    for x, frame in ((-1.2, 31), (0.1, 45), (1.35, 1)):
        scene.frame_start, scene.frame_end = 101 - frame, 160 - frame
        rig = character.build_character(DemoBuilder(bpy.context))
        rig.location.x = x
        characters.append(rig)
        for bone in rig.pose.bones:
            (bone if hasattr(bone, "hide") else bone.bone).hide = not bone.custom_shape
    scene.dhik_show_overlay = False
    scene.frame_set(100)
    for rig in characters:
        rig.select_set(True)
    bpy.ops.object.mode_set(mode="POSE")
    bpy.ops.pose.select_all(action="DESELECT")


def build_leg_scene() -> None:
    rig = rigs.build_leg(DemoBuilder(bpy.context))
    bpy.context.scene.frame_set(20)
    rig.data.bones.active = rig.data.bones["Shin"]
    bpy.ops.dhik.make_hinge()
    rig.dhik_chains[0].softness = 0.03
    activate_rig(rig)


def build_rope_scene() -> None:
    """Build one rope, shown for three target locations."""
    rig = rigs.build_rope(DemoBuilder(bpy.context))
    chain = rig.dhik_chains[0]
    chain.target.animation_data_clear()
    for location in ((0.75, 0.05, 1.45), (2.3, 0.05, 2.0)):
        chain.target.location = location
        _add_onion_skin(rig)
    chain.target.location = (1.75, 0, 1.5)
    activate_rig(rig)


def build_tail_scene() -> None:
    """Build a mouse whose tail is a tapered helix."""
    builder, bone_count = DemoBuilder(bpy.context), 36
    fractions = np.linspace(0, 1, 145)
    path = np.array([0.0, 0, 0.42]) + fractions[:, None] * (5.0, 0, 0)
    bone_names = ["Body", *(f"Tail.{index:03}" for index in range(1, bone_count + 1))]
    rig = builder.add_armature("Mouse", bone_names, [(-0.6, 0, 0.42), *path[::4]])
    mesh_builder = MeshBuilder(bone_names)
    mesh_builder.add_tube(
        path, 0.06 - 0.04 * fractions[:, None], np.maximum(0.5 + fractions * bone_count, 1), _PINK
    )
    mesh_builder.add_capsule([(-0.4, 0, 0.45), (-0.85, 0, 0.42)], (0.44, 0.33), 0, _BODY_COLOR)
    mesh_builder.add_capsule([(-1.15, 0, 0.55), (-1.5, 0, 0.42)], (0.27, 0.09), 0, _BODY_COLOR)
    mesh_builder.add_ball((-1.6, 0, 0.42), 0.05, 0, _PINK)
    for side in (-1, 1):
        mesh_builder.add_ball((-1.05, 0.2 * side, 0.88), 0.15, 0, _PINK)
        mesh_builder.add_ball((-1.33, 0.16 * side, 0.6), 0.04, 0, BACKGROUND_COLOR)
        for x in (-0.35, -0.95):
            mesh_builder.add_capsule(
                [(x, 0.25 * side, 0.07), (x - 0.2, 0.3 * side, 0.05)], (0.07, 0.05), 0, _PINK
            )
    builder.bind_mesh(rig, mesh_builder)
    chain = builder.add_chain(
        rig, "Tail", solver="SHAPE", shape="HELIX", turns=3, taper_radius=-0.03, ease=0.06
    )
    chain.target.location = (1.9, 0, 1.2)
    activate_rig(rig)


def build_walk_scene() -> None:
    """Build a leg with FK keyframes on every frame, and offset and pin its foot on a step."""
    scene, period, stride = bpy.context.scene, 60, 1.7
    scene.frame_end = 2 * period
    rig = rigs.build_leg(DemoBuilder(bpy.context))
    bpy.ops.dhik.bake(frame_start=1, frame_end=2 * period)
    baked_action = rig.animation_data.action
    baked_action.property_unset("dhik_bake")
    bpy.ops.dhik.remove_chain()
    bpy.data.batch_remove({owner for owner in scene.objects if owner.type == "EMPTY"})
    bpy.data.batch_remove(set(bpy.data.actions) - {baked_action})
    for frame in range(1, 2 * period + 1):
        rig.location.x = stride * frame / period
        rig.keyframe_insert("location", frame=frame)

    bpy.ops.dhik.add_chain(root_bone="Thigh", tip_bone="Foot", preset="LIMB")
    bpy.ops.dhik.target_from_animation()
    target = rig.dhik_chains[0].target
    for frame, target.location.z in ((65, 0), (88, 0.35)):
        target.keyframe_insert("location", frame=frame)
    bpy.ops.dhik.pin(frame_start=97, frame_end=115)
    for frame in (14, 34, 58, 76):
        scene.frame_set(frame)
        _add_onion_skin(rig)
    scene.frame_set(99)
    bpy.ops.mesh.primitive_cube_add(size=1, location=(3.35, 0, 0.175), scale=(1.0, 0.9, 0.35))
    _set_color(bpy.context.object, (0.08, 0.33, 0.8))
    activate_rig(rig)


def activate_rig(rig: Any) -> None:
    """Make `rig` active, so that the panel shows it, and select only its target."""
    for owner in bpy.context.scene.objects:
        owner.select_set(owner == rig.dhik_chains[0].target)
    bpy.context.view_layer.objects.active = rig


def _add_capsule_chain(builder: DemoBuilder, joints: np.ndarray, color: Color) -> Any:
    bone_names = [f"Bone.{index:03}" for index in range(len(joints))]
    rig = builder.add_armature("Beads", bone_names, [(0, 0, -0.1), *joints])
    mesh_builder = MeshBuilder(bone_names)
    for bone_index, (head, tail) in enumerate(pairwise(joints), 1):
        direction = (tail - head) / np.linalg.norm(tail - head)
        mesh_builder.add_capsule(
            [head + 0.06 * direction, tail - 0.04 * direction], (0.068, 0.045), bone_index, color
        )
    mesh_builder.add_ball(joints[0], 0.105, 0, _WHITE)
    mesh_builder.add_ball(joints[-1], 0.105, len(bone_names), _CORAL)
    builder.bind_mesh(rig, mesh_builder)
    return rig


def _create_profile_curve() -> Any:
    """Create a hidden curve object that has a loop."""
    angles = np.linspace(-np.pi, np.pi, 64)
    data = bpy.data.curves.new("Profile", "CURVE")
    points = data.splines.new("POLY").points
    points.add(len(angles) - 1)
    for point, angle in zip(points, angles, strict=True):
        height = (1 + np.cos(angle)) ** 1.5
        point.co.xyz = (
            angle - 3.4 * np.sin(angle) * np.cos(angle / 2),
            0.1 * np.sin(angle),
            height,
        )
    return _create_object("Profile", data, is_hidden=True)


def _add_caption(text: str, location: tuple[float, float, float]) -> None:
    data = bpy.data.curves.new(text, "FONT")
    data.body, data.size, data.align_x = text, 0.27, "CENTER"
    caption = _create_object(text, data)
    caption.location, caption.rotation_euler.x = location, np.pi / 2
    _set_color(caption, _WHITE)


def _add_onion_skin(rig: Any) -> None:
    """Add a gray copy of the evaluated mesh of `rig`."""
    depsgraph = bpy.context.evaluated_depsgraph_get()
    mesh_object = bpy.data.objects[f"{rig.name} Skin"].evaluated_get(depsgraph)
    onion_skin = _create_object("Onion Skin", bpy.data.meshes.new_from_object(mesh_object))
    onion_skin.matrix_world = mesh_object.matrix_world
    onion_skin.location.y += 0.01
    _set_color(onion_skin, _ONION_SKIN_COLOR)


def _create_object(name: str, data: Any, is_hidden: bool = False) -> Any:
    owner = bpy.data.objects.new(name, data)
    bpy.context.scene.collection.objects.link(owner)
    owner.hide_set(is_hidden)
    return owner


def _set_color(owner: Any, color: Color) -> None:
    material = bpy.data.materials.new(owner.name)
    material.diffuse_color = (*color, 1)
    owner.data.materials.clear()
    owner.data.materials.append(material)
