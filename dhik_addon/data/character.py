"""What a .blend stores for character controls: the body's parts, and marks on bones and clips."""

from contextlib import ExitStack
from typing import Any, Literal

import bpy
from bpy import props
from bpy.types import Action, Object, PoseBone, PropertyGroup

from ..blender.actions import get_all_curves
from ..blender.armature import get_bone_path
from ..blender.errors import ChainError
from .properties import Chain, Rig

ControlRole = Literal["target", "pole", "roll", "hips"]
LIMB_KINDS = ("ARM", "LEG")

_CHAINS_PATH = "dhik_chains["
_OVERRIDABLE: Any = {"LIBRARY_OVERRIDABLE"}
_HIDDEN: Any = {"override": _OVERRIDABLE, "options": {"HIDDEN"}}
_NOT_ANIMATABLE: Any = set()


class BodyPart(PropertyGroup):
    """One item of `Object.dhik_parts`. Its `name` is that of its chain and of its control."""

    kind: props.EnumProperty(
        name="Part",
        description="What the bones are",
        items=(
            ("HIPS", "Hips", "The bone that carries the legs and the spine", 0),
            ("CHEST", "Spine", "From above the hips to the chest", 1),
            ("HEAD", "Head", "From the neck to the head", 2),
            ("TAIL", "Tail", "From the base of the tail to its tip", 3),
            ("ARM", "Arm", "From the upper arm to the hand, or a wing or a fin", 4),
            ("LEG", "Leg", "From the thigh to the foot", 5),
        ),
        default="ARM",
        options=_NOT_ANIMATABLE,
    )
    root_bone: props.StringProperty(name="Root", description="The first bone of the part")
    tip_bone: props.StringProperty(name="Tip", description="The last bone of the part")
    uid: props.IntProperty(**_HIDDEN)


def find_part_chain(rig: Rig, part: Any) -> Chain | None:
    return next((chain for chain in rig.dhik_chains if part.uid == chain.part_uid != 0), None)


def list_character_chains(rig: Rig) -> list[Chain]:
    return [chain for chain in rig.dhik_chains if chain.part_uid]


def make_control_mark(part_uid: int, role: ControlRole) -> str:
    """Return `PoseBone.dhik_control`. The control of a chain outside a character has the uid 0."""
    return f"{part_uid} {role}"


def list_controls(rig: Object) -> list[Any]:
    """Return the bones that dhik has added to `rig` as targets, poles, foot rolls and hips."""
    return [bone for bone in list[Any](rig.pose.bones) if bone.dhik_control]


def is_inserted_hips(bone: Any) -> bool:
    return bone.dhik_control.endswith(" hips")


def list_character_controls(rig: Object) -> list[Any]:
    return [bone for bone in list_controls(rig) if not bone.dhik_control.startswith("0 ")]


def has_control_keys(rig: Rig, action: Action) -> bool:
    """Return whether `action` keys a character's control, or a setting of a chain."""
    paths = (_CHAINS_PATH, *(f"{bone.path_from_id()}." for bone in list_character_controls(rig)))
    return any(curve.data_path.startswith(paths) for curve in get_all_curves(action))


def uses_controls(rig: Rig, action: Any) -> bool:
    """Return whether the character's chains apply to `action`.

    Until it is marked, they do unless it animates their bones and keys no control.
    """
    if action.dhik_controls != "UNKNOWN":
        return action.dhik_controls == "CONTROLS"
    paths = list[str]()
    for chain in list_character_chains(rig):
        try:
            bones = get_bone_path(rig, chain.root_bone, chain.tip_bone)
        except ChainError:
            continue
        paths += (f"{bone.path_from_id()}.rotation_" for bone in bones)
    curves = (curve for curve in get_all_curves(action) if len(curve.keyframe_points) > 1)
    prefixes = tuple(paths)
    is_animated = any(curve.data_path.startswith(prefixes) for curve in curves)
    return not is_animated or has_control_keys(rig, action)


def mark_clip(action: Any, is_on_controls: bool | None) -> None:
    """Store the result of `uses_controls`, or clear it with None. A linked action keeps its own."""
    mark = {None: "UNKNOWN", True: "CONTROLS", False: "FK"}[is_on_controls]
    if not action.library and action.dhik_controls != mark:
        action.dhik_controls = mark


def register(cleanup: ExitStack) -> None:
    bpy.utils.register_class(BodyPart)
    cleanup.callback(bpy.utils.unregister_class, BodyPart)
    clip_marks = (("UNKNOWN", "", "", 0), ("FK", "", "", 1), ("CONTROLS", "", "", 2))
    definitions = {
        (Object, "dhik_parts"): props.CollectionProperty(
            type=BodyPart, name="dhik Body Parts", description="The parts that get controls"
        ),
        (Object, "dhik_character"): props.StringProperty(**_HIDDEN),
        (PoseBone, "dhik_control"): props.StringProperty(**_HIDDEN),
        (PoseBone, "dhik_original"): props.StringProperty(**_HIDDEN),
        (PoseBone, "dhik_original_shape"): props.PointerProperty(type=Object, **_HIDDEN),
        (Action, "dhik_controls"): props.EnumProperty(items=clip_marks, options={"HIDDEN"}),
    }
    for (owner_type, name), definition in definitions.items():
        setattr(owner_type, name, definition)
        cleanup.callback(delattr, owner_type, name)
