"""Foot locking: hold the contacts, fit them to the ground, move the trunk, and solve the legs."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from ...validation import require_range
from ...vectors import Array, Mask
from .body import cancel_jitter, compute_lowering, follow_feet
from .contacts import Contact, estimate_ground_travel, get_foot_points, make_masks
from .floor import fit_floor
from .ground import Ground
from .holding import FootPath, hold_foot, lift_heel, shift_swings
from .leg_solver import create_leg_solver
from .motion import LegMotion
from .rotations import UP, rotate_vectors
from .terrain import Terrain


class FootLock(NamedTuple):
    """The result of `lock_feet`, in world space.

    Attributes:
        frames: The new matrices `(F, 4, 4)` of the legs' bones, by name.
        body_transforms: `(F, 4, 4)`. Multiply the matrices of the hips, and of every bone under
            them that is not in a leg, by these from the left.
        is_ground_missing: `(leg_count, F)`, where the ground has no surface under a foot.
        floor_drift: The range of the vertical drift that was removed.
    """

    frames: dict[str, Array]
    body_transforms: Array
    is_ground_missing: Mask
    floor_drift: float


def lock_feet(
    motion: LegMotion,
    contacts: Iterable[Contact],
    ground: Ground | None = None,
    *,
    is_floor_level: bool | None = None,
    sole_thickness: float | None = None,
) -> FootLock:
    """Return `motion` with its feet held during `contacts`, on its own floor or on `ground`.

    Args:
        is_floor_level: True puts all contacts at one height, and False keeps steps. By default,
            the floor is leveled if the clip has contacts at different heights in one position.
        sole_thickness: The height of a planted toe joint over the ground, in world units.

    Raises:
        ValueError: There is no contact, or one is outside the clip.
    """
    if not (masks := make_masks(motion, contacts)).any():
        raise ValueError("contacts must have at least one contact, got none")
    source, motion = motion, motion.replace_reference_pose()
    travel = estimate_ground_travel(motion, masks)[:, None]
    feet, tempo = get_foot_points(motion), motion.tempo
    floor = fit_floor(feet - travel, masks, motion, is_floor_level)
    drift = floor.drift_offsets[:, None] * UP
    paths = list[FootPath]()
    for index, (points, mask) in enumerate(zip(feet, masks, strict=True)):
        path = hold_foot(
            points - travel + drift[:, None], mask, floor.compute_heights(index), tempo
        )
        paths.append(path._replace(points=path.points + travel))
    offsets = np.array([path.points[:, 0] for path in paths]) - feet[:, :, 0] - drift
    hips = np.array([points[:, 0] for points in motion.points])
    jitter = cancel_jitter(hips, offsets, masks.any(2), tempo)
    paths = [
        shift_swings(path, masks[index], floor.compute_heights(index), jitter)
        for index, path in enumerate(paths)
    ]
    heights, is_missing = np.zeros(masks.shape[:2]), np.zeros(masks.shape[:2], bool)
    if ground:
        if sole_thickness is not None:
            sole_thickness = float(require_range("sole_thickness", sole_thickness, 0, np.inf))
        terrain = Terrain(motion, ground, floor, paths, masks, travel[:, 0], sole_thickness)
        for index in range(len(paths)):
            paths[index], heights[index], is_missing[index] = terrain.fit_foot(index)
    rotations, translations = follow_feet(hips, feet[:, :, 0], offsets, heights, tempo)
    frames, body_transforms = pose_legs(
        motion, paths, masks, rotations, translations + drift + jitter
    )
    if motion is not source:
        lift = max(path.points[0, 0, 2] for path in paths) - feet[:, 0, 0, 2].max()
        body_transforms[0] = np.eye(4)
        body_transforms[0, :3, 3] = lift * motion.leg_length * motion.up
        for name, matrices in frames.items():
            matrices[0] = body_transforms[0] @ source.frames[name][0]
    drift_range = float(np.ptp(floor.drift_offsets)) * motion.leg_length
    return FootLock(frames, body_transforms, is_missing[:, motion.unpadded], drift_range)


def pose_legs(
    motion: LegMotion,
    paths: list[FootPath],
    masks: Mask,
    rotations: Array,
    translations: Array,
) -> tuple[dict[str, Array], Array]:
    """Return the `frames` and the `body_transforms` of a `FootLock` whose feet follow `paths`.

    The trunk has `rotations` and `translations`, and is lowered for the feet that are planted.
    """
    solvers = [create_leg_solver(motion, index) for index in range(len(paths))]
    hips = np.array([rotate_vectors(rotations, leg[:, 0]) for leg in motion.points]) + translations
    reaches = np.array([solver.max_reach for solver in solvers])
    paths = [
        lift_heel(*arguments, motion.tempo)
        for arguments in zip(paths, masks, hips, reaches, strict=True)
    ]
    ankles = np.array([path.points[:, 0] for path in paths])
    drops = compute_lowering(ankles - hips, reaches, masks.any(2), motion.tempo)[:, None] * UP
    frames = dict[str, Array]()
    for index, (leg, points) in enumerate(zip(motion.legs, motion.points, strict=True)):
        hip = hips[index] - drops
        # The swing from the clip's own pose is the shortest arc, whatever the trunk's rotation.
        segment_rotations, joints = solvers[index].solve(ankles[index] - hip)
        groups = (*leg.segments, tuple(filter(None, (leg.foot, leg.toe))))
        for joint, rotation in enumerate((*segment_rotations, paths[index].rotations)):
            shift = hip + joints[:, joint] - rotate_vectors(rotation, points[:, joint])
            transforms = make_world_transforms(motion, rotation, shift)
            frames |= {name: transforms @ motion.frames[name] for name in groups[joint]}
    return frames, make_world_transforms(motion, rotations, translations - drops)


def make_world_transforms(motion: LegMotion, rotations: Array, translations: Array) -> Array:
    transforms, to_upright = np.tile(np.eye(4), (motion.frame_count, 1, 1)), motion.to_upright
    transforms[:, :3, :3] = to_upright.T @ rotations[motion.unpadded] @ to_upright
    transforms[:, :3, 3] = translations[motion.unpadded] @ to_upright * motion.leg_length
    return transforms
