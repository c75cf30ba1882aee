"""Looking up rigs, their chains, and the bones and objects that a chain uses."""

from collections.abc import Container, Sequence
from typing import Any, NamedTuple

import bpy
import numpy as np
from bpy.types import Object, PoseBone
from mathutils import Euler

from ...dhik_core import RotationModes, rotation_part
from ..blender.armature import get_bone_path
from ..blender.arrays import Array
from ..blender.transforms import to_rotation_matrix
from .properties import AIM_AXES, Chain, Rig


class ChainInput(NamedTuple):
    """An object that a chain reads, with a bone if the object is an armature."""

    owner: Object
    bone_name: str = ""


def find_armatures() -> list[Rig]:
    objects: Any = bpy.data.objects
    return [owner for owner in objects if owner.type == "ARMATURE" and owner.pose]


def find_rigs() -> list[Rig]:
    """Return the armature objects that have chains."""
    return [rig for rig in find_armatures() if rig.dhik_chains]


def get_active_chain(rig: Rig) -> Chain | None:
    chains = rig.dhik_chains
    return chains[min(rig.dhik_active_index, len(chains) - 1)] if chains else None


def get_chain(rig: Rig, uid: int) -> Chain:
    return next(chain for chain in rig.dhik_chains if chain.uid == uid)


def get_chain_bones(chain: Chain) -> list[PoseBone]:
    return get_bone_path(chain.rig, chain.root_bone, chain.tip_bone)


def get_toe_bone(chain: Chain, bones: Sequence[PoseBone]) -> PoseBone | None:
    """Return the child of the last of the chain's `bones` that a foot roll keeps flat, or None."""
    toe = chain.rig.pose.bones.get(chain.toe_bone) if chain.toe_bone else None
    return toe if toe and toe.parent == bones[-1] else None


def get_chain_inputs(chain: Chain, animated_names: Container[str] = ()) -> dict[str, ChainInput]:
    """Return the objects that `chain` reads, by field name.

    Args:
        animated_names: The keyed or driven fields, which may select the curve on another frame.
    """
    may_use_curve = (chain.solver == "SHAPE" or "solver" in animated_names) and (
        chain.shape == "CURVE" or "shape" in animated_names
    )
    inputs = {
        "target": (chain.target, chain.target_bone),
        "pole": (chain.pole, chain.pole_bone),
        "floor": (chain.floor, ""),
        "curve": (chain.curve if may_use_curve else None, ""),
    }
    return {
        name: ChainInput(owner, bone_name if owner.type == "ARMATURE" else "")
        for name, (owner, bone_name) in inputs.items()
        if owner
    }


def get_default_up(aim_axis: str) -> tuple[int, int, int]:
    return AIM_AXES["Y" if aim_axis.endswith("Z") else "Z"]


def get_aim_axes(chain: Any) -> Array:
    """Return the axis and the up axis `(2, 3)` of a chain, or of a copy of its `aim_` fields."""
    up = chain.aim_up if any(chain.aim_up) else get_default_up(chain.aim_axis)
    return (
        np.array([AIM_AXES[chain.aim_axis], up], float)
        @ np.array(Euler(chain.aim_offset).to_matrix()).T
    )


def set_rotation_offset(chain: Chain, target_frame: Array, tip_frame: Array) -> None:
    """Store the offset between two frames. Blender's own Euler angles are poor near gimbal lock."""
    target_axes, tip_axes = (
        to_rotation_matrix(rotation_part(frame)) for frame in (target_frame, tip_frame)
    )
    quaternion = rotation_part(target_axes.T @ tip_axes)[None]
    chain.rotation_offset = (
        RotationModes(["XYZ"]).to_channels(quaternion, np.zeros((1, 4)))[0, :3].tolist()
    )


def get_side(chain: Chain) -> Array | None:
    """Return the stored `Goal.side` `(2, 3)`, or None."""
    return np.reshape(chain.side, (2, 3)) if chain.has_side else None


def set_side(chain: Chain, side: Array) -> None:
    chain.side, chain.has_side = side.ravel().tolist(), True
    chain.rig.update_tag(refresh={"OBJECT"})


def set_field_keeping_side(chain: Chain, name: str, value: Any) -> None:
    """Set a field whose edits by the user make the chain take its side again."""
    has_side, aim_up = chain.has_side, chain.aim_up[:]
    setattr(chain, name, value)
    chain.has_side, chain.aim_up = has_side, aim_up


def get_role(owner: Any) -> str:
    """Return what dhik made the empty `owner` for, or an empty string."""
    return getattr(owner, "dhik_role", "")


def get_carrier(child: Any) -> Object | None:
    parent = getattr(child, "parent", None)
    return parent if get_role(parent) == "Carrier" else None
