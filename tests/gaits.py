"""Synthetic clips with known contacts. The leg length is 1, Z is up, and forward is -Y."""

from typing import NamedTuple

import numpy as np

ANKLE_HEIGHT, TOE_HEIGHT = 0.09, 0.03
FOOT = np.array([0, -0.16, TOE_HEIGHT - ANKLE_HEIGHT])
SEGMENT_NAMES = "thigh", "shin", "foot", "toe"


class Gait(NamedTuple):
    """`joints` is `(leg_count, F, 4, 3)`, and `is_planted` `(leg_count, F)`."""

    joints: np.ndarray
    is_planted: np.ndarray
    frame_rate: float


def rotate_about(axis, angles, vectors):
    """Rotate `vectors` about the world axis with the index `axis`."""
    first, second = (axis + 1) % 3, (axis + 2) % 3
    rotated = np.array(np.broadcast_to(vectors, (len(angles), 3)))
    planar = (rotated[:, first] + 1j * rotated[:, second]) * np.exp(1j * angles)
    rotated[:, first], rotated[:, second] = planar.real, planar.imag
    return rotated


def ease(fractions):
    fractions = np.clip(fractions, 0, 1)
    return fractions**2 * (3 - 2 * fractions)


def build_leg(hips, ankles, toes):
    chords = ankles - hips
    lengths = np.linalg.norm(chords, axis=1, keepdims=True)
    assert lengths.max() < 1
    forward = np.cross(np.cross(chords, [0, -1, 0]), chords)
    forward /= np.linalg.norm(forward, axis=1, keepdims=True)
    knees = hips + chords / 2 + forward * np.sqrt(0.25 - lengths**2 / 4)
    return np.stack([hips, knees, ankles, toes], 1)


def make_walk(frame_rate=30, cycle_count=4, duty=0.6, period=1.0, stride=1.0, leg_count=2):
    """Return a closed loop whose heels lift before the toes. A `duty` under 0.5 is a run."""
    cycles = np.arange(round(cycle_count * period * frame_rate) + 1) / (period * frame_rate)
    legs, is_planted = [], []
    for index in range(leg_count):
        phase, origin = (
            (0.1, 0.6, 0.85, 0.35)[index],
            np.array([0.1 * (-1) ** index, index // 2, 0]),
        )
        steps, fractions = np.divmod(cycles + phase, 1)
        swing = np.clip((fractions - duty) / (1 - duty), 0, 1)
        travel = steps + ease(swing) + duty / 2 - phase
        toes = origin + np.outer(travel * stride, [0, -1, 0]) + FOOT * (1, 1, 0)
        toes[:, 2] = TOE_HEIGHT + 0.12 * np.sin(np.pi * swing)
        pitches = 0.6 * (ease((fractions / duty - 0.65) / 0.5) - ease(swing * 1.5 - 0.4))
        hips = origin + np.outer(cycles * stride, [0, -1, 0])
        hips[:, 2] = 0.99 - 0.02 * np.cos(4 * np.pi * (cycles + 0.05))
        legs.append(build_leg(hips, toes - rotate_about(0, pitches, FOOT), toes))
        is_planted.append(fractions <= duty + 1e-9)
    return Gait(np.array(legs), np.array(is_planted), frame_rate)


def make_stand(heights, headings, frame_rate=30):
    """Return a figure that is lifted by `heights`, and whose left foot pivots by `headings`."""
    legs, lift = [], np.outer(heights, [0, 0, 1])
    for x, angles in ((0.1, headings), (-0.1, 0 * headings)):
        toes = lift + np.array([x, -0.16, TOE_HEIGHT])
        legs.append(
            build_leg(lift + np.array([x, 0, 1]), toes - rotate_about(2, angles, FOOT), toes)
        )
    return Gait(np.array(legs), np.array([heights == 0] * 2), frame_rate)


def add_errors(gait, seed, drift=0.03, noise=0.002):
    """Translate the whole figure by a slow drift and by white noise."""
    generator = np.random.default_rng(seed)
    seconds = np.arange(gait.joints.shape[1])[:, None] / gait.frame_rate
    waves = np.sin(seconds * generator.uniform(1, 3, 3) + generator.uniform(0, 7, 3))
    offsets = drift * waves * (1, 1, 0.4) + generator.normal(0, noise, waves.shape)
    return gait._replace(joints=gait.joints + offsets[:, None])


def remove_travel(gait):
    return gait._replace(joints=gait.joints - gait.joints[0, :, :1] * (0, 1, 0))


def make_frames(joints):
    """Return the matrices of the bones "thigh0" and so on. Each Y points at the next joint."""
    frames = {}
    for index, leg in enumerate(joints):
        links = np.diff(leg, axis=1)
        links /= np.linalg.norm(links, axis=2, keepdims=True)
        for joint, name in enumerate(SEGMENT_NAMES):
            y = links[:, min(joint, 2)]
            x = np.cross(links[:, 0], links[:, 1]) if joint < 2 else np.cross([0, 0, 1], y)
            x /= np.linalg.norm(x, axis=1, keepdims=True)
            matrices = frames[f"{name}{index}"] = np.tile(np.eye(4), (len(leg), 1, 1))
            matrices[:, :3] = np.stack([x, y, np.cross(x, y), leg[:, joint]], 2)
    return frames


def make_height_field(compute_height, y_values):
    """Return the vertices and triangles of a strip along Y."""
    vertices = [(x, y, compute_height(y)) for y in y_values for x in (-3, 3)]
    quads = np.arange(0, len(vertices) - 2, 2)[:, None]
    return np.array(vertices), np.vstack([quads + np.array([0, 1, 2]), quads + np.array([1, 3, 2])])


TERRAINS = {
    "uphill": lambda y: -0.25 * y,
    "downhill": lambda y: 0.25 * y,
    "bumps": lambda y: 0.08 * np.sin(3.3 * y),
    "upstairs": lambda y: 0.16 * np.floor(-y / 0.45),
    "downstairs": lambda y: -0.16 * np.floor(-y / 0.45),
}
TERRAIN_SAMPLES = np.add.outer(np.arange(-160, 61) * 0.05, [-1e-7, 1e-7]).ravel()
