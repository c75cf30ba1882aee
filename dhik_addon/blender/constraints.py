"""Which bones a constraint moves, and whether it has an effect."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from bpy.types import Object, PoseBone

from ...dhik_core import EULER_ORDERS

SWITCH_NAMES = frozenset({"mute", "enabled"})
"""Two names of one constraint flag."""
IK_TYPES = frozenset({"IK", "SPLINE_IK"})
ROTATION_ONLY_TYPES = frozenset(
    {"COPY_ROTATION", "DAMPED_TRACK", "LOCKED_TRACK", "TRACK_TO", "LIMIT_ROTATION"}
)
"""The constraints that move a bone's tail but not its head."""
SCALE_ONLY_TYPES = frozenset({"COPY_SCALE", "LIMIT_SCALE", "MAINTAIN_VOLUME"})


class BoneConstraint(NamedTuple):
    owner: PoseBone
    constraint: Any


def get_affected_bones(owner: PoseBone, constraint: Any) -> list[PoseBone]:
    """Return the bones that `constraint` moves, from its `owner` up. IK moves ancestors too."""
    if constraint.type not in IK_TYPES:
        return [owner]
    skipped_count = constraint.type == "IK" and not constraint.use_tail
    return [owner, *owner.parent_recursive][skipped_count:][: constraint.chain_count or None]


def can_move_head(found: BoneConstraint, bone: PoseBone) -> bool:
    """Return whether `found`, a constraint that affects `bone`, can change its head's position."""
    if found.constraint.type == "IK":
        return get_affected_bones(*found)[-1] != bone
    return found.constraint.type not in ROTATION_ONLY_TYPES


def list_ik_owners(rig: Object) -> list[PoseBone]:
    """Return the bones that have a constraint which can move other bones too."""
    return [
        owner
        for owner in rig.pose.bones
        if any(constraint.type in IK_TYPES for constraint in owner.constraints)
    ]


def map_constraints(owners: Iterable[PoseBone]) -> dict[str, list[BoneConstraint]]:
    """Return the constraints of `owners` that can move each bone, muted or not, by bone name."""
    constraints: dict[str, list[BoneConstraint]] = {}
    for owner in owners:
        for constraint in owner.constraints:
            for bone in get_affected_bones(owner, constraint):
                constraints.setdefault(bone.name, []).append(BoneConstraint(owner, constraint))
    return constraints


def has_input(constraint: Any) -> bool:
    """Return whether `constraint` has the target that it needs to have any effect."""
    if constraint.type == "ACTION" and constraint.use_eval_time:
        return bool(constraint.action)
    is_optional = constraint.type == "PIVOT"
    return constraint.is_valid and bool(is_optional or getattr(constraint, "target", True))


def is_local_rotation_limit(constraint: Any) -> bool:
    return constraint.type == "LIMIT_ROTATION" and constraint.owner_space == "LOCAL"


def get_rotation_limit(bone: PoseBone) -> Any:
    """Return the first active Limit Rotation constraint in Local Space on `bone`, or None."""
    limits = filter(is_local_rotation_limit, bone.constraints)
    return next((limit for limit in limits if limit.enabled and limit.influence), None)


def get_limit_euler_order(bone: PoseBone, limit: Any) -> str:
    """Return the Euler order in which a Limit Rotation constraint clamps `bone`."""
    orders = (limit.euler_order, bone.rotation_mode)
    return next((order for order in orders if order in EULER_ORDERS), "XYZ")
