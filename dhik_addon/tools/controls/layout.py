"""Where a chain's controls are at rest, and how large they are drawn."""

from typing import Any

import numpy as np
from mathutils import Vector

from ....dhik_core import compute_side
from ...blender.anatomy import RigAnatomy
from ...blender.arrays import Array, measure_length, normalize
from ...data.chains import get_aim_axes, set_side
from ...data.character import make_control_mark
from ...data.properties import AIM_AXES, Chain
from ...solving.limb_side import compute_limb_side
from .bones import ControlBone, Style
from .matching import Frames, create_start_pose

_TARGET_RADIUS, _POLE_RADIUS = 0.1, 0.05
"""In chain lengths."""
_MIN_FORWARD_COSINE = 0.94
"""A head's axis within 20 degrees of forward is where it looks, as a snout that dips does."""
_MIN_SIDE_OFFSET = 0.03
"""A chain that ends this many of its lengths from the middle of the body has a side."""


class ChainLayout:
    """The rest pose of one chain, from which its controls are derived.

    The controls have the character's axes, the same on both sides, so that Blender's flipping of a
    pose mirrors them whatever the axes of the rig's own bones.
    """

    def __init__(self, chain: Chain, anatomy: RigAnatomy, rest_frames: Frames) -> None:
        self._chain, self._anatomy, self.axes = chain, anatomy, anatomy.axes
        self._pose = create_start_pose(chain, rest_frames)
        self.points = self._pose.points[0]
        self.length = measure_length(self.points)
        self.side = find_side(anatomy, self.points[-1], self.length)

    def store_rest_side(self) -> None:
        """Store the bend direction of the rest pose, so that the poles of a pair are symmetric."""
        side = compute_limb_side(self._chain, self._anatomy)
        set_side(
            self._chain,
            compute_side(self._pose.frames[0, 0], self.points) if side is None else side,
        )

    def describe_target(self, name: str, parent: str | None) -> ControlBone:
        chain, radii = self._chain, [_TARGET_RADIUS * self.length] * 3
        style = Style("Box" if chain.use_rotation else "Sphere", self.side, self.axes, radii)
        # The control of a plain chain may take over Rotation or Roll later.
        is_rotatable = chain.use_rotation or not chain.part_uid
        channels = ("location", "rotation") if is_rotatable else ("location",)
        mark = make_control_mark(chain.part_uid, "target")
        return ControlBone(name, mark, self.points[-1], self.axes, parent, style, channels)

    def describe_pole(self, name: str, parent: str | int | None) -> ControlBone:
        style = Style("Diamond", self.side, self.axes, [_POLE_RADIUS * self.length] * 3)
        head = self._pose.compute_pole_world(self._chain)[0]
        mark = make_control_mark(self._chain.part_uid, "pole")
        return ControlBone(name, mark, head, self.axes, parent, style)

    def store_forward_axis(self) -> Array:
        """Make the chain aim with its tip bone's forward axis, and return that direction."""
        chain, tip_axes = self._chain, self._pose.frames[0, -1, :3, :3]
        forward = -self.axes[:, 1] @ tip_axes
        chain.aim_axis = max(AIM_AXES, key=lambda name: forward @ AIM_AXES[name])
        axis = Vector(AIM_AXES[chain.aim_axis])
        is_aligned = forward @ np.array(axis) > _MIN_FORWARD_COSINE
        chain.aim_offset = (0, 0, 0) if is_aligned else axis.rotation_difference(forward).to_euler()
        return tip_axes @ get_aim_axes(chain)[0]

    def make_ring_axes(self, normal: Any) -> Array:
        """Return the axes of a ring around `normal`, whose X stays the character's left."""
        left = self.axes[:, 0]
        normal = normalize(normal - np.dot(normal, left) * left)
        return (
            np.array([left, np.cross(normal, left), normal], float).T if normal.any() else self.axes
        )


def find_side(anatomy: RigAnatomy, point: Array, length: float) -> str:
    """Return "L" or "R" for a `point` beside the middle of the skeleton, and otherwise ""."""
    body, bones = anatomy.body, anatomy.skeleton
    roots = [bones.names.index(limb.root) for limb in body.limbs]
    offset = (point - bones.heads[roots].mean(0)) @ anatomy.axes[:, 0] if roots else 0.0
    return "" if abs(offset) <= _MIN_SIDE_OFFSET * length else "L" if offset > 0 else "R"
