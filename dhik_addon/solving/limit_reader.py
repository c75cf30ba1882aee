"""Reading what restricts a job's bones: IK locks, limits and stiffness, and constraints."""

from collections.abc import Iterator, Sequence
from operator import attrgetter
from typing import NamedTuple

import numpy as np
from bpy.app.translations import pgettext_rpt as rpt_
from bpy.types import PoseBone

from ..blender.arrays import Array, Mask
from ..blender.constraints import (
    ROTATION_ONLY_TYPES,
    BoneConstraint,
    get_limit_euler_order,
    has_input,
    is_local_rotation_limit,
)
from ..data.properties import Chain
from .input_buffer import InputBuffer, Samples
from .inputs import LimitInputs
from .rig_lookup import RigLookup
from .scale_reader import is_scale_allowed


def _expand_axes(*patterns: str) -> tuple[str, ...]:
    return tuple(pattern.format(axis) for pattern in patterns for axis in "xyz")


_BONE_SWITCHES = _expand_axes("lock_ik_{}", "use_ik_limit_{}")
_BONE_NUMBERS = _expand_axes("ik_min_{}", "ik_max_{}", "ik_stiffness_{}")
_ENABLING_PROPERTIES = (*_BONE_SWITCHES, *_expand_axes("ik_stiffness_{}"))
_ACTIVITY_PROPERTIES = ("mute", "influence")
_LIMIT_SWITCHES = (*_expand_axes("use_limit_{}"), "use_legacy_behavior")
_LIMIT_NUMBERS = _expand_axes("min_{}", "max_{}")
_get_enabling_values = attrgetter(*_ENABLING_PROPERTIES)

BONE_INPUT_NAMES = frozenset({"location", "scale", *_BONE_SWITCHES, *_BONE_NUMBERS})
CONSTRAINT_INPUT_NAMES = frozenset(
    {"enabled", *_ACTIVITY_PROPERTIES, *_LIMIT_SWITCHES, *_LIMIT_NUMBERS}
)


class WatchedConstraint(NamedTuple):
    """A constraint that may be active on a bone of a job.

    Attributes:
        euler_order: That of a Limit Rotation in Local Space, and otherwise empty.
        goal_indices: The goals whose pose it overrides, unless it serves as the joint's limit.
    """

    joint_index: int
    euler_order: str
    goal_indices: tuple[int, ...]
    error: str


def find_watched_constraints(
    lookup: RigLookup, chain: Chain, bones: Sequence[PoseBone]
) -> Iterator[tuple[PoseBone, BoneConstraint, bool]]:
    """Yield each bone and constraint that matters to `chain`, and whether it can move a joint."""
    for bone in bones:
        for found in lookup.get_constraints(bone):
            constraint = found.constraint
            if is_scale_allowed(chain, bones, bone, constraint):
                continue
            is_joint_moved = constraint.type not in ROTATION_ONLY_TYPES or (
                bone.name != chain.tip_bone or chain.use_tail or chain.use_rotation
            )
            if is_joint_moved or is_local_rotation_limit(constraint):
                yield bone, found, is_joint_moved


class LimitReader:
    def __init__(
        self,
        buffer: InputBuffer,
        bones: Sequence[PoseBone],
        chains: Sequence[Chain],
        paths: Sequence[Sequence[PoseBone]],
    ) -> None:
        lookup, self._joint_count, self._goal_count = buffer.lookup, len(bones), len(chains)
        overridden_goals: dict[tuple[PoseBone, BoneConstraint], list[int]] = {}
        for goal_index, (chain, path) in enumerate(zip(chains, paths, strict=True)):
            for bone, found, is_joint_moved in find_watched_constraints(lookup, chain, path):
                may_be_enabled = found.constraint.enabled or "mute" in lookup.animated_names
                if may_be_enabled and has_input(found.constraint):
                    overridden_goals.setdefault((bone, found), []).extend(
                        [goal_index] * is_joint_moved
                    )
        self.constraints = tuple(
            WatchedConstraint(
                bones.index(bone),
                get_limit_euler_order(bone, found.constraint)
                if is_local_rotation_limit(found.constraint)
                else "",
                tuple(goal_indices),
                describe_override(bone, found),
            )
            for (bone, found), goal_indices in overridden_goals.items()
        )
        self.is_empty = (
            not self.constraints
            and lookup.animated_names.isdisjoint(_ENABLING_PROPERTIES)
            and not any(any(_get_enabling_values(bone)) for bone in bones)
        )
        if self.is_empty:
            return
        constraints = [found.constraint for _, found in overridden_goals]
        limits = list(filter(is_local_rotation_limit, constraints))
        self._bone_switches = buffer.add_properties(bones, _BONE_SWITCHES)
        self._bone_numbers = buffer.add_properties(bones, _BONE_NUMBERS)
        self._activity = buffer.add_properties(constraints, _ACTIVITY_PROPERTIES)
        self._limit_switches = buffer.add_properties(limits, _LIMIT_SWITCHES)
        self._limit_numbers = buffer.add_properties(limits, _LIMIT_NUMBERS)

    def get_switches(self, samples: Samples) -> list[Array | Mask]:
        """Return the values that must be the same throughout a batch, each `(B, ...)`."""
        if self.is_empty:
            return []
        switches = [samples[self._bone_switches], samples[self._limit_switches]]
        return [*switches, self._get_activity(samples)]

    def get_inputs(self, samples: Samples) -> tuple[LimitInputs | None, list[str]]:
        """Return the limits, and for each goal the error about a constraint that overrides it."""
        errors = [""] * self._goal_count
        if self.is_empty:
            return None, errors
        limit_switches, limit_numbers = samples[self._limit_switches], samples[self._limit_numbers]
        euler_limited = np.zeros((self._joint_count, 3), bool)
        euler_ranges = np.zeros((len(limit_numbers), self._joint_count, 2, 3))
        euler_orders: dict[int, str] = {}
        limit_index = -1
        for watched, is_active in zip(
            self.constraints, self._get_activity(samples)[0], strict=True
        ):
            joint_index = watched.joint_index
            limit_index += bool(watched.euler_order)
            if is_active and watched.euler_order and joint_index not in euler_orders:
                euler_orders[joint_index] = watched.euler_order
                *euler_limited[joint_index], is_legacy = limit_switches[0, limit_index]
                ranges = limit_numbers[:, limit_index].reshape(-1, 2, 3)
                euler_ranges[:, joint_index] = _clip_legacy_ranges(ranges) if is_legacy else ranges
            elif is_active:
                for goal_index in watched.goal_indices:
                    errors[goal_index] = errors[goal_index] or watched.error
        switches, numbers = samples[self._bone_switches][0] != 0, samples[self._bone_numbers]
        if not (switches.any() or euler_limited.any() or numbers[..., 6:].any()):
            return None, errors
        limits = LimitInputs(
            locked=switches[:, :3],
            limited=switches[:, 3:],
            minimum=numbers[..., :3],
            maximum=numbers[..., 3:6],
            stiffness=numbers[..., 6:],
            euler_limited=euler_limited,
            euler_minimum=euler_ranges[:, :, 0],
            euler_maximum=euler_ranges[:, :, 1],
            euler_order=tuple(euler_orders.get(index, "XYZ") for index in range(self._joint_count)),
        )
        return limits, errors

    def _get_activity(self, samples: Samples) -> Mask:
        values = samples[self._activity]
        return (values[..., 0] == 0) & (values[..., 1] > 0)


def _clip_legacy_ranges(ranges: Array) -> Array:
    """Clip `(B, 2, 3)` to the part that a legacy limit keeps: it clamps angles in [-π, π]."""
    return np.clip(np.clip(ranges, -np.pi, np.pi), ranges[:, :1], ranges.max(1, keepdims=True))


def describe_override(bone: PoseBone, found: BoneConstraint) -> str:
    if found.owner == bone:
        message = rpt_('The constraint "{0}" overrides "{2}". Disable it, or pick other bones')
    else:
        message = rpt_(
            'The constraint "{0}" on "{1}" overrides "{2}". Disable it, or pick other bones'
        )
    return message.format(found.constraint.name, found.owner.name, bone.name)
