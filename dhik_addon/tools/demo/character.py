"""The demo's character: a mannequin with character controls, which lifts a box."""

from typing import Any

import numpy as np

from ...blender.arrays import Array
from ...data.properties import Rig
from ..controls.character import add_character_controls
from .builder import DemoBuilder
from .mesh_builder import MeshBuilder
from .rigs import AMBER, CREAM, SLATE

_TRUNK = {
    "Hips": (0, 0, 0.98),
    "Waist": (0, 0, 1.08),
    "Ribs": (0, 0.01, 1.21),
    "Chest": (0, 0.01, 1.34),
    "Neck": (0, 0.01, 1.53),
    "Head": (0, 0, 1.63),
    "": (0, 0, 1.87),
}
_LIMBS = {
    "Chest": {
        "Clavicle": (0.03, 0, 1.47),
        "Upper Arm": (0.19, 0.01, 1.47),
        "Forearm": (0.27, 0.04, 1.18),
        "Hand": (0.32, -0.02, 0.92),
        "": (0.34, -0.03, 0.78),
    },
    "Hips": {
        "Thigh": (0.1, 0, 0.93),
        "Shin": (0.12, -0.02, 0.52),
        "Foot": (0.14, 0.01, 0.1),
        "Toe": (0.14, -0.13, 0.035),
        "": (0.14, -0.2, 0.035),
    },
}
"""The joints of each left limb, by its parent. An empty name is the last bone's tail."""
_RADII = {
    "Hips": (0.135, 0.11),
    "Waist": (0.1, 0.1),
    "Ribs": (0.115, 0.14),
    "Chest": (0.15, 0.05),
    "Neck": (0.04, 0.04),
    "Clavicle": (0.05, 0.06),
    "Upper Arm": (0.055, 0.042),
    "Forearm": (0.045, 0.032),
    "Hand": (0.04, 0.028),
    "Thigh": (0.085, 0.058),
    "Shin": (0.06, 0.04),
    "Foot": (0.045, 0.035),
    "Toe": (0.035, 0.035),
}
_BOX_SIZE = 0.34


def build_character(builder: DemoBuilder) -> Rig:
    """Key only the hips, the hands and the look-at. The hands' pull bends the back."""
    rig = build_mannequin(builder)
    add_character_controls(rig, builder.depsgraph)
    box = builder.add_cube(rig, "Box", _BOX_SIZE, AMBER)

    def get_box_center(phase: Array) -> Array:
        lift = 0.5 + 0.5 * np.cos(phase)
        return np.array([0 * lift, -0.52 + 0.1 * lift**2, _BOX_SIZE / 2 + 0.63 * lift])

    def key_bone(name: str, offset: tuple[float, float, float]) -> Any:
        bone = rig.pose.bones[name]
        shift = np.subtract(offset, np.array(bone.bone.head_local))[:, None]
        builder.key_loop(bone, "location", lambda phase: tuple(get_box_center(phase) + shift))
        return bone

    def get_hips_location(phase: Array) -> tuple[Array | float, ...]:
        depth = 0.5 - 0.5 * np.cos(phase)
        return 0.0, -0.03 - 0.34 * depth, -0.2 * depth  # Its Y is up, and its Z forward.

    builder.key_loop(box, "location", lambda phase: tuple(get_box_center(phase)))
    builder.key_loop(rig.pose.bones["Hips"], "location", get_hips_location)
    key_bone(rig.dhik_chains["Head"].target_bone, (0, -0.55, 0.3))
    for name, sign in (("Arm.L", 1), ("Arm.R", -1)):
        hand = key_bone(rig.dhik_chains[name].target_bone, (sign * 0.215, 0.09, 0.13))
        hand.rotation_quaternion = (0.92, -0.38, 0.07 * sign, 0)
    rig.rotation_euler.z = 0.7
    return rig


def build_mannequin(builder: DemoBuilder) -> Rig:
    """Build a skinned humanoid that faces -Y, with no chain."""
    paths: Any = [(None, list(_TRUNK), np.array(list(_TRUNK.values())))]
    for parent, joints in _LIMBS.items():
        for side, sign in (("L", 1), ("R", -1)):
            names = [f"{name}.{side}" for name in joints]
            paths.append((parent, names, np.array(list(joints.values())) * (sign, 1, 1)))
    rig = builder.add_tree(
        "Character", [(parent, names[:-1], points) for parent, names, points in paths]
    )
    bones = list(rig.data.bones)
    mesh = MeshBuilder([bone.name for bone in bones])
    for index, bone in enumerate(bones):
        head, tail = np.array([bone.head_local, bone.tail_local])
        if radii := _RADII.get(bone.name.partition(".")[0]):
            mesh.add_capsule(
                [0.9 * head + 0.1 * tail, 0.1 * head + 0.9 * tail], radii, index, CREAM
            )
            if bone.name.startswith("Foot"):
                mesh.add_capsule(
                    [np.add(head, (0, 0.015, -0.06)), tail], (0.04, 0.035), index, CREAM
                )
        else:
            center = (head + tail) / 2
            mesh.add_ball(center, 0.115, index, CREAM)
            for x in (-0.045, 0.045):
                mesh.add_ball(np.add(center, (x, -0.095, 0.015)), 0.02, index, SLATE)
    builder.bind_mesh(rig, mesh)
    return rig
