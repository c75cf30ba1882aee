"""Running foot locking on the synthetic gaits."""

import numpy as np
from gaits import SEGMENT_NAMES, make_frames

from dhik_core import Leg, LegMotion, detect_contacts, lock_feet


def create_motion(gait, to_world=None, frame_rate=None):
    legs = [
        Leg(((f"thigh{index}",), (f"shin{index}",)), f"foot{index}", f"toe{index}")
        for index in range(len(gait.joints))
    ]
    to_world = np.eye(4) if to_world is None else to_world
    frames = {name: to_world @ matrices for name, matrices in make_frames(gait.joints).items()}
    return LegMotion(legs, frames, frame_rate or gait.frame_rate)


def get_joints(frames):
    """Return the inverse of `make_frames`."""
    legs = range(len(frames) // len(SEGMENT_NAMES))
    heads = [[frames[f"{name}{index}"][:, :3, 3] for name in SEGMENT_NAMES] for index in legs]
    return np.swapaxes(heads, 1, 2)


def lock_gait(gait, ground=None, **options):
    """Return the locked joints and the `FootLock`."""
    motion = create_motion(gait)
    lock = lock_feet(motion, detect_contacts(motion), ground, **options)
    return get_joints(lock.frames), lock
