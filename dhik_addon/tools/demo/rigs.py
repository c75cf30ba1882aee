"""The demo's rigs with one chain. Each is made to be seen from the front, standing on Z = 0."""

import numpy as np
from numpy import cos, pi, sin

from ...blender.arrays import Array
from ...data.properties import Rig
from .builder import DemoBuilder
from .mesh_builder import SIDE_COUNT, Color, MeshBuilder

SLATE: Color = (0.06, 0.07, 0.1)
CREAM: Color = (0.9, 0.85, 0.7)
_CORAL: Color = (0.85, 0.17, 0.1)
AMBER: Color = (0.95, 0.5, 0.06)
_HEMP: Color = (0.62, 0.4, 0.17)
_GREEN: Color = (0.04, 0.38, 0.16)
_BLUE: Color = (0.08, 0.33, 0.8)


def build_leg(builder: DemoBuilder) -> Rig:
    """Build a limb with a pole for its knee, which walks on the spot."""
    bones = ["Hip", "Thigh", "Shin", "Foot"]
    joints = np.array([(0, 0, 1.95), (0, 0, 1.7), (0.18, 0, 0.92), (0, 0, 0.16), (0.36, 0, 0.16)])
    rig, (_, hip, knee, ankle, _) = builder.add_armature("Leg", bones, joints), joints
    mesh = MeshBuilder(bones)
    mesh.add_ball(hip, 0.21, 0, SLATE)
    mesh.add_capsule([0.85 * hip + 0.15 * knee, 0.13 * hip + 0.87 * knee], (0.17, 0.12), 1, AMBER)
    mesh.add_ball(knee, 0.115, 2, SLATE)
    mesh.add_capsule(
        [0.85 * knee + 0.15 * ankle, 0.1 * knee + 0.9 * ankle], (0.115, 0.07), 2, AMBER
    )
    mesh.add_ball(ankle, 0.08, 3, SLATE)
    mesh.add_capsule([(-0.04, 0, 0.09), (0.3, 0, 0.07)], (0.09, 0.07), 3, CREAM)
    builder.bind_mesh(rig, mesh)

    chain = builder.add_chain(rig, "Leg", use_tail=False, use_rotation=True)
    builder.add_pole(chain, (1.1, 0, 1.2))

    def get_lift(phase: Array) -> Array:
        return np.maximum(sin(phase), 0) ** 2

    def get_foot_location(phase: Array) -> tuple[Array | float, ...]:
        return -0.42 * cos(phase), 0.0, 0.16 + 0.38 * get_lift(phase)

    def get_foot_rotation(phase: Array) -> tuple[Array | float, ...]:
        return 0.0, get_lift(phase) * (0.35 + 0.9 * cos(phase)), 0.0

    builder.key_loop(chain.target, "location", get_foot_location)
    builder.key_loop(chain.target, "delta_rotation_euler", get_foot_rotation)
    builder.key_loop(
        rig.pose.bones["Hip"], "location", lambda phase: (0, 0.06 + 0.04 * cos(2 * phase), 0)
    )
    return rig


def build_rope(builder: DemoBuilder) -> Rig:
    """Build a catenary from a post to a ball, which takes it from slack to nearly taut."""

    def sample_rope(fractions: Array) -> Array:
        return np.stack(
            [1.7 * fractions, 0 * fractions, 1.9 - 3.2 * fractions * (1 - fractions)], 1
        )

    bones, joints = _make_bone_names("Post", "Rope", 28), sample_rope(np.linspace(0, 1, 29))
    rig = builder.add_armature("Rope", bones, [(0, 0, 0), *joints])
    mesh, fractions = MeshBuilder(bones), np.linspace(0, 1, 141)
    radii = 0.03 + 0.018 * abs(sin(np.arange(SIDE_COUNT) * 3 * pi / SIDE_COUNT))
    mesh.add_tube(
        sample_rope(fractions), radii, _to_bone_coordinates(fractions, bones), _HEMP, twist=0.36
    )
    mesh.add_capsule([(0, 0, 0.06), joints[0]], (0.06, 0.045), 0, SLATE)
    mesh.add_ball(joints[0], 0.09, 0, SLATE)
    mesh.add_ball(joints[-1], 0.09, len(bones), _CORAL)
    builder.bind_mesh(rig, mesh)

    chain = builder.add_chain(rig, "Rope", solver="SHAPE", shape="CATENARY")
    builder.key_loop(
        chain.target, "location", lambda phase: (1.55 + 0.6 * sin(phase), 0, 1.7 + 0.4 * cos(phase))
    )
    return rig


def build_snake(builder: DemoBuilder) -> Rig:
    """Build a sinusoid whose keyed phase sends waves from the head to the tail."""

    def sample_body(fractions: Array) -> Array:
        return np.stack([-4.6 * fractions, 0 * fractions, 0.12 + 0 * fractions], 1)

    bones = _make_bone_names("Head", "Body", 40)
    rig = builder.add_armature(
        "Snake", bones, [(0.3, 0, 0.12), *sample_body(np.linspace(0, 1, 41))]
    )
    mesh, fractions = MeshBuilder(bones), np.linspace(0, 1, 121)
    radii = (0.085 + 0.04 * sin(pi * fractions)) * (1 - fractions**3) ** 0.8

    def get_band_color(ring: int, _: int) -> Color:
        return {5: SLATE, 6: CREAM, 7: SLATE}.get(ring % 8, _GREEN)

    mesh.add_tube(
        sample_body(fractions),
        radii[:, None],
        _to_bone_coordinates(fractions, bones),
        get_band_color,
    )
    mesh.add_capsule([(0.07, 0, 0.125), (0.25, 0, 0.1)], (0.125, 0.08), 0, _GREEN)
    for side in (-1, 1):
        mesh.add_ball((0.15, 0.07 * side, 0.2), 0.045, 0, CREAM)
        mesh.add_ball((0.168, 0.085 * side, 0.212), 0.026, 0, SLATE)
    builder.bind_mesh(rig, mesh)

    settings = {"solver": "SHAPE", "shape": "SINUSOID", "half_waves": 4, "envelope": 0.2}
    chain = builder.add_chain(rig, "Snake", ease=0.08, **settings)
    builder.add_pole(chain, (-1.7, -0.9, 0.12))
    chain.target.location.x = -3.5
    builder.key_loop(chain, "phase", lambda phase: (phase,), interval_count=1)
    return rig


def build_spring(builder: DemoBuilder) -> Rig:
    """Build a helix that bounces and sways. Its length is constant, so compression widens it."""

    def sample_coil(fractions: Array) -> Array:
        angles = 10 * pi * fractions
        return np.stack([0.26 * sin(angles), -0.26 * cos(angles), 0.2 + 1.3 * fractions], 1)

    bones, joints = _make_bone_names("Base", "Coil", 80), sample_coil(np.linspace(0, 1, 81))
    rig = builder.add_armature("Spring", bones, [(0, -0.26, 0), *joints])
    mesh, fractions = MeshBuilder(bones), np.linspace(0, 1, 241)
    mesh.add_tube(sample_coil(fractions), 0.035, _to_bone_coordinates(fractions, bones), _BLUE)
    mesh.add_capsule([(0, -0.26, 0.06), joints[0]], (0.09, 0.065), 0, SLATE)
    mesh.add_ball(joints[-1], 0.09, len(bones), _CORAL)
    builder.bind_mesh(rig, mesh)

    chain = builder.add_chain(rig, "Spring", solver="SHAPE", shape="HELIX", turns=5)

    def get_tip_location(phase: Array) -> tuple[Array | float, ...]:
        return 0.3 * sin(phase), -0.26, 1.5 + 0.55 * cos(2 * phase)

    builder.key_loop(chain.target, "location", get_tip_location)
    return rig


def _make_bone_names(anchor: str, name: str, bone_count: int) -> list[str]:
    return [anchor, *(f"{name}.{number:03}" for number in range(1, bone_count + 1))]


def _to_bone_coordinates(fractions: Array, bones: list[str]) -> Array:
    """Convert `fractions`, from 0 to 1, to bone coordinates that blend across each joint."""
    return np.maximum(0.5 + fractions * (len(bones) - 1), 1)
