"""The typed input of a solve. A job is the chains of one rig that are solved together.

Every array has a leading batch axis of frames. Its length is 1 if the value is the same on all.
"""

from typing import NamedTuple

from ...dhik_core import SceneCurve, SceneFrame, SceneSkeleton
from ..blender.arrays import Array, Mask

SETTING_NAMES = (
    "influence",
    "twist",
    "softness",
    "weight",
    "floor_thickness",
    "shape_strength",
    "ease",
    "phase",
    "half_waves",
    "envelope",
    "turns",
    "taper_radius",
    "taper_pitch",
)
"""A chain's numeric fields, which can be animated."""


class TreeSignature(NamedTuple):
    """The non-numeric structure of n connected bones, parents first."""

    bone_names: tuple[str, ...]
    parent_names: tuple[str | None, ...]
    rotation_modes: tuple[str, ...]
    inherit_rotation: tuple[bool, ...]
    inherit_scale: tuple[str, ...]


class GoalExtras(NamedTuple):
    """The numbers of a chain that cannot be animated, and that few chains change."""

    aim_axis: str = "Y"
    aim_up: tuple[float, ...] = (0.0, 0.0, 0.0)
    aim_offset: tuple[float, ...] = (0.0, 0.0, 0.0)
    rotation_offset: tuple[float, ...] = (0.0, 0.0, 0.0)
    foot_pivots: tuple[float, ...] = ()


class GoalSignature(NamedTuple):
    """The fields of a chain that cannot be animated.

    Attributes:
        extras: None if all have their defaults, as in the checksums of saved bakes.
    """

    uid: int
    root_bone: str
    tip_bone: str
    use_rotation: bool
    use_roll: bool
    twist_bones: tuple[str, ...]
    may_pull: bool
    toe_bone: str | None
    extras: GoalExtras | None


class BodySignature(NamedTuple):
    """The fields of the core's `Body`. An `up` of zeros is none."""

    hips: str
    up: tuple[float, ...]
    translates: bool


class JobSignature(NamedTuple):
    tree: TreeSignature
    goals: tuple[GoalSignature, ...]
    body: BodySignature | None


class EnumSettings(NamedTuple):
    """A chain's enum fields, which are the same throughout a batch."""

    solver: str
    shape: str
    handedness: str


class GoalInputs(NamedTuple):
    """One chain's settings and objects.

    Attributes:
        settings: `(B, m)`, the values of `SETTING_NAMES`, and then the pull if the chain may pull.
        roll: `(B, 4, 4)`, the local transform of the bone that rolls the foot.
        clip_weight: `(B, 1)`, the multiplier of the influence.
        tip: `(B, 3)`, in the tip bone's frame.
        side: `(B, 2, 3)`, as `Goal.side`.
        override_error: The message for an active constraint that would undo the solved pose.
    """

    settings: Array
    enums: EnumSettings
    clip_weight: Array
    tip: Array
    side: Array | None
    target: SceneFrame
    pole: SceneFrame | None
    floor: SceneFrame | None
    curve: SceneCurve | None
    roll: Array | None
    override_error: str

    @property
    def influence(self) -> Array:
        return self.settings[:, SETTING_NAMES.index("influence")]

    @property
    def effective_influence(self) -> Array:
        return self.influence * self.clip_weight[:, 0]


class LimitInputs(NamedTuple):
    """The arguments of the core's `Limits`. The masks are `(n, 3)`, the numbers `(B, n, 3)`."""

    locked: Mask
    limited: Mask
    minimum: Array
    maximum: Array
    stiffness: Array
    euler_limited: Mask
    euler_minimum: Array
    euler_maximum: Array
    euler_order: tuple[str, ...]


class JobInputs(NamedTuple):
    batch_size: int
    tree: SceneSkeleton
    goals: tuple[GoalInputs, ...]
    limits: LimitInputs | None
