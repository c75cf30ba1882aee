"""A clip for any generated humanoid: it squats on sliding feet, lifts one, and waves its arms."""

import characters
import numpy as np
from rotation_math import convert_from_rotation_vector, convert_to_matrix, make_random_rotations

FRAME_COUNT = 48
SLIDE_PER_FRAME = 0.001


def make_rest_frames(bones, rng=None):
    """Return the matrices `(n, 4, 4)` of `bones`, with random axes if `rng` is given."""
    frames = np.tile(np.eye(4), (len(bones), 1, 1))
    frames[:, :3, 3] = [bone[2] for bone in bones]
    if rng:
        frames[:, :3, :3] = convert_to_matrix(make_random_rotations(rng, len(bones)))
    return frames


def pose_bones(bones, rest_frames, rotations):
    """Return the matrices `(F, n, 4, 4)` after `rotations` `(F, n, 3, 3)` about the rest heads."""
    names, transforms = [bone[0] for bone in bones], {None: np.eye(4)}
    for index, (name, parent, head, _) in enumerate(bones):
        local = np.tile(np.eye(4), (len(rotations), 1, 1))
        local[:, :3, :3], local[:, :3, 3] = rotations[:, index], head - rotations[:, index] @ head
        transforms[name] = transforms[parent] @ local
    return np.stack([transforms[name] for name in names], 1) @ rest_frames


def make_squats(convention, bones, rest_frames, frame_count=FRAME_COUNT):
    """Return the matrices `(F, n, 4, 4)` of the clip. The left ankle only slides."""
    names, phases = [bone[0] for bone in bones], np.arange(frame_count) * 2 * np.pi / FRAME_COUNT
    squat, lift = 0.4 - 0.15 * np.cos(2 * phases), 0.7 * np.maximum(np.sin(phases), 0) ** 2
    vectors = np.zeros((frame_count, len(bones), 3))
    for side, sign, bend in zip(convention.sides, (1, -1), (squat, squat + lift), strict=True):
        thigh, shin, foot = (names.index(name.format(side)) for name in convention.leg[1:4])
        vectors[:, [thigh, shin, foot], 0] = bend[:, None] * (-1, 2, -1)
        upper_arm, forearm, hand = (names.index(name.format(side)) for name in convention.arm[1:])
        vectors[:, upper_arm, 1] = sign * (0.3 + 0.4 * np.sin(phases))
        vectors[:, forearm, 2] = -sign * (0.7 + 0.3 * np.cos(phases))
        vectors[:, hand, 0] = 0.5 * np.sin(phases)
    vectors[:, names.index(convention.spine[-1]), 2] = 0.4 * np.sin(phases)
    frames = pose_bones(
        bones, rest_frames, convert_to_matrix(convert_from_rotation_vector(vectors))
    )
    ankle = names.index(convention.leg[3].format(convention.sides[0]))
    offsets = rest_frames[ankle, :3, 3] - frames[:, ankle, :3, 3]
    offsets += SLIDE_PER_FRAME * np.arange(frame_count)[:, None] * characters.LEFT
    frames[..., :3, 3] += offsets[:, None]
    return frames


def list_joint_names(convention):
    """Return the three joints of each arm and leg."""
    chains = convention.leg[1:4], convention.arm[1:]
    return [[name.format(side) for name in chain] for chain in chains for side in convention.sides]


def compute_directions(joints):
    """Return the unit vectors between consecutive `joints` `(..., 3, 3)`."""
    offsets = np.diff(joints, axis=-2)
    return offsets / np.linalg.norm(offsets, axis=-1, keepdims=True)
