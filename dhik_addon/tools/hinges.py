"""Making a knee or an elbow a hinge."""

from contextlib import suppress
from typing import Any

import numpy as np
from bpy.app.translations import pgettext_rpt as rpt_
from bpy.types import Depsgraph, PoseBone

from ...dhik_core import hinge_from_bend
from ..blender.arrays import transform_points
from ..blender.constraints import get_rotation_limit
from ..blender.errors import ChainError
from ..blender.transforms import get_local_rotation
from ..data.chains import get_chain_bones
from ..data.properties import Rig


def make_hinge(rig: Rig, bone: PoseBone, depsgraph: Depsgraph) -> str:
    """Limit `bone` to bending in its current direction. Return a report for the user."""
    evaluated = rig.evaluated_get(depsgraph).pose.bones
    frame = np.array(evaluated[bone.name].matrix)
    heads = [np.array(evaluated[ancestor.name].head) for ancestor in bone.parent_recursive]
    previous_joint = next((head for head in heads if not np.allclose(head, frame[:3, 3])), None)
    if previous_joint is None or not np.linalg.det(frame):
        message = rpt_('"{}" has no parent to bend against. Pick a knee or an elbow')
        raise ChainError(message.format(bone.name))
    child = _find_next_bone(rig, bone)
    next_joint = evaluated[child.name].head if child else evaluated[bone.name].tail
    to_previous, to_next = transform_points(np.linalg.inv(frame), [previous_joint, next_joint])
    try:
        hinge = hinge_from_bend(get_local_rotation(bone, depsgraph), -to_previous, to_next)
    except ValueError as error:
        message = rpt_('"{}" is straight. Bend it the way it should go')
        raise ChainError(message.format(bone.name)) from error

    constraint: Any = get_rotation_limit(bone)
    if constraint or not hinge.fits_ik_limits:
        constraint = constraint or bone.constraints.new("LIMIT_ROTATION")
        constraint.owner_space, constraint.euler_order = "LOCAL", hinge.order
    for index, axis in enumerate("xyz"):
        minimum, maximum, is_free = hinge.minimum[index], hinge.maximum[index], index == hinge.axis
        setattr(bone, f"lock_ik_{axis}", not (constraint or is_free))
        setattr(bone, f"use_ik_limit_{axis}", is_free and not constraint)
        if constraint:
            for name, value in (("use_limit", True), ("min", minimum), ("max", maximum)):
                setattr(constraint, f"{name}_{axis}", value)
        elif is_free:
            setattr(bone, f"ik_min_{axis}", minimum)
            setattr(bone, f"ik_max_{axis}", maximum)
    if constraint:
        message = rpt_('"{}" is a hinge about {}, by a Limit Rotation constraint')
    else:
        message = rpt_('"{}" is a hinge about {}, by its IK limits')
    return message.format(bone.name, "XYZ"[hinge.axis])


def _find_next_bone(rig: Rig, bone: PoseBone) -> PoseBone | None:
    """Return the child of `bone` that is in a chain with it, or else its only child."""
    for chain in rig.dhik_chains:
        with suppress(ChainError):
            if bone in (bones := get_chain_bones(chain))[:-1]:
                return bones[bones.index(bone) + 1]
    return bone.children[0] if len(bone.children) == 1 else None
