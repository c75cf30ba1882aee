"""Target from Animation on an IK control: carriers that put a limb's controls on its FK motion.

Each carrier holds, on driver curves, what its control's own channels lack on every frame. A later
change of those channels is therefore an offset from the clip, and no key is changed.
"""

from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from typing import Any

import numpy as np
from bpy.app.translations import pgettext_rpt as rpt_
from bpy.types import Depsgraph, PoseBone
from mathutils import Matrix, Vector

from ...dhik_core import RotationModes
from ..blender.armature import is_local
from ..blender.arrays import Array
from ..blender.constraints import get_affected_bones
from ..blender.drivers import Dependency
from ..blender.errors import ChainError
from ..blender.ik_controls import IkLimb
from ..blender.nla import get_active_action_users
from ..blender.objects import get_scene
from ..blender.temporary import set_temporarily
from ..blender.transforms import compose_matrix, compute_offset, get_local_matrix, is_invertible
from ..data.attachments import (
    Attachment,
    attach_empty,
    ensure_uid,
    get_attachments,
    is_attachment,
    move_attachment,
    remove_attachment,
)
from ..data.bake_records import get_source
from ..data.chains import ChainInput
from ..data.control_bakes import applies_to_playback, get_active_uids
from ..data.properties import Rig
from ..data.rig_edits import record_attachments
from ..solving.runtime import runtime
from ..solving.sampling import create_sampler
from ..solving.synchronization import suspend_chains, synchronize_rig
from ..solving.validation import check_not_tweaking
from .carriers import key_drivers, list_clip_times
from .empties import create_offset_empty
from .limb_switch import (
    find_switch_edits,
    flip_switch,
    is_keyed,
    is_switch_animated,
    set_switch_value,
)
from .selection import is_visible

_Pose = dict[str, Matrix]
"""Armature space matrices by bone name."""
_Matcher = Callable[[Any, _Pose], Matrix]
"""Takes the evaluated rig and the FK pose, and returns a control's armature space matrix."""


def get_control_carriers(*controls: ChainInput) -> list[Attachment]:
    """Return the carriers of `controls` for the clip that plays."""
    carriers = (item for control in controls for item in get_attachments(control, "Carrier"))
    return list(filter(applies_to_playback, carriers))


def follow_fk_animation(rig: Rig, limb: IkLimb, depsgraph: Depsgraph) -> list[str]:
    """Make the controls of `limb` follow what it plays without them. Return warnings."""
    _check_followable(rig, limb)
    switch, carriers = limb.switch, get_control_carriers(*_list_targets(limb))
    is_animated = bool(switch and is_switch_animated(switch))
    is_ik = not switch or (switch.value == switch.ik_value and not is_animated)
    fk_bones = [blended.fk_bone for blended in limb.blended_bones if blended.fk_bone]
    has_no_fk_keys = fk_bones and not is_keyed(rig, fk_bones)
    if is_ik and not carriers and (has_no_fk_keys or is_keyed(rig, [limb.control])):
        return [rpt_('The limb follows "{}" in this clip already').format(limb.control.name)]
    times, matchers = list_clip_times(rig, [rig], get_scene(depsgraph)), _create_matchers(rig, limb)
    with ExitStack() as cleanup:
        for attachment in (
            item for found in _list_targets(limb) for item in get_attachments(found)
        ):
            set_temporarily(cleanup, attachment.constraint, mute=True)
        poses = _sample_fk_poses(rig, limb, times, is_animated, depsgraph)
        own = {carrier.target.bone_name: carrier for carrier in carriers}
        for control, match_pose in matchers.items():
            carrier = own.get(control.name) or _add_carrier(rig, control, depsgraph)
            offsets = _sample_offsets(rig, limb, control, match_pose, times, poses, depsgraph)
            _key_carrier(carrier, times, offsets)
            carrier.constraint.mute = False  # The next control may hang from this one.
    runtime.has_attachments = True
    if not switch:
        return []
    uid = ensure_uid(get_control_carriers(*_list_targets(limb))[0].empty)
    is_recorded = carriers and switch.value == switch.ik_value and not is_animated
    return [] if is_recorded else flip_switch(rig, switch, switch.ik_value, uid)


def remove_control_carriers(rig: Rig, limb: IkLimb) -> None:
    """Undo `follow_fk_animation`."""
    carriers = get_control_carriers(*_list_targets(limb))
    if not all(is_local(carrier.empty) for carrier in carriers):
        raise ChainError(rpt_("A carrier comes from the library. Remove it in that file"))
    uids = {carrier.record.uid for carrier in carriers}
    if switch := limb.switch:
        for edit in (edit for edit in find_switch_edits(rig, switch) if edit.uid in uids):
            set_switch_value(switch.bone, switch.name, edit.previous_value)
    for carrier in carriers:
        remove_attachment(carrier)
        record_attachments(carrier.target)


def _list_targets(limb: IkLimb) -> list[ChainInput]:
    controls = dict.fromkeys([limb.control, *limb.posing_controls, *limb.poles])
    rig: Any = limb.control.id_data
    return [ChainInput(rig, control.name) for control in controls]


def _check_followable(rig: Rig, limb: IkLimb) -> None:
    check_not_tweaking(rig)
    if not get_active_action_users(rig):
        raise ChainError(
            rpt_('"{}" has no animation to follow. Give it an action').format(rig.name)
        )
    uids = {item.record.uid for found in _list_targets(limb) for item in get_attachments(found)}
    if not uids.isdisjoint(get_active_uids(rig)):
        raise ChainError(rpt_("The control is baked in this clip. Go back to live first"))


def _list_shown_bones(limb: IkLimb) -> list[PoseBone]:
    """Return the bones that show the limb's pose, parents first."""
    if limb.blended_bones:
        return [blended.bone for blended in limb.blended_bones]
    bones = get_affected_bones(*limb.constraints[0])[::-1]
    followers = (child for child in bones[-1].children if _list_control_constraints(limb, child))
    return [*bones, *followers][: len(bones) + 1]


def _list_control_constraints(limb: IkLimb, bone: Any) -> list[Any]:
    """Return the constraints through which the control of `limb` moves `bone`."""
    names = {found.name for found in (limb.control, *limb.control.children_recursive)}
    return [
        constraint
        for constraint in bone.constraints
        if getattr(constraint, "target", None) == bone.id_data
        and getattr(constraint, "subtarget", "") in names
    ]


def _sample_fk_poses(
    rig: Rig, limb: IkLimb, times: Array, is_switch_kept: bool, depsgraph: Depsgraph
) -> list[_Pose]:
    """Return the pose of the shown bones at `times`: in FK, unless `is_switch_kept`."""
    bones, switch, poses = _list_shown_bones(limb), limb.switch, list[_Pose]()
    with ExitStack() as cleanup:
        if switch and not is_switch_kept:
            cleanup.callback(set_switch_value, switch.bone, switch.name, switch.value)
            set_switch_value(switch.bone, switch.name, switch.fk_value)
        elif not switch:
            for constraint in (
                item for bone in bones for item in _list_control_constraints(limb, bone)
            ):
                set_temporarily(cleanup, constraint, mute=True)
            cleanup.enter_context(suspend_chains(rig, _find_converted_uids(rig, limb)))
        dependencies = [Dependency(rig, bone.name) for bone in bones]
        sampler = cleanup.enter_context(create_sampler(depsgraph, dependencies))
        for time in times.tolist():
            sampler.set_time(time)
            evaluated = rig.evaluated_get(sampler.get_depsgraph()).pose.bones
            poses.append({bone.name: evaluated[bone.name].matrix.copy() for bone in bones})
    if not all(is_invertible(matrix) for pose in poses for matrix in pose.values()):
        raise ChainError(rpt_("The rig or a bone has zero scale or a value that is not finite"))
    return poses


def _find_converted_uids(rig: Rig, limb: IkLimb) -> list[int]:
    names = {bone.name for bone in limb.ik_bones}
    return [chain.uid for chain in rig.dhik_chains if chain.tip_bone in names]


def _create_matchers(rig: Rig, limb: IkLimb) -> dict[PoseBone, _Matcher]:
    """Return a matcher for each control to carry, in the order in which they must be matched."""
    shown, matchers = _list_shown_bones(limb), dict[PoseBone, _Matcher]()
    if end := limb.posing_controls.get(limb.control):
        matchers[limb.control] = partial(_match_end, limb.control, end.ik_bone, end.bone)
    else:
        matchers[limb.control] = partial(_match_tip, limb, shown[-1])
    for pole in limb.poles:
        is_used = is_visible(pole) or any(
            constraint.enabled and constraint.pole_subtarget == pole.name
            for _, constraint in limb.constraints
        )
        if is_used and not limb.is_in_ik_half(pole) and all(map(is_attachment, pole.constraints)):
            matchers[pole] = partial(_match_rest_offset, pole, shown[0], True)
    for control, blended in limb.posing_controls.items():
        matchers.setdefault(control, partial(_match_rest_offset, control, blended.bone, False))
    return matchers


def _get_rest_offset(source: PoseBone, bone: PoseBone) -> Matrix:
    return source.bone.matrix_local.inverted() @ bone.bone.matrix_local


def _match_end(
    control: PoseBone, ik_bone: PoseBone, shown: PoseBone, evaluated: Any, pose: _Pose
) -> Matrix:
    """Return the matrix with which `control` carries its descendant `ik_bone` onto `shown`."""
    if control not in ik_bone.parent_recursive:
        return pose[shown.name] @ _get_rest_offset(shown, control)
    # The constraints of `ik_bone` itself only limit the reach.
    bones, parent = evaluated.pose.bones, ik_bone.parent_recursive[0]
    carried = bones[parent.name].matrix @ _get_rest_offset(parent, ik_bone)
    return (
        _remove_scale(pose[shown.name])
        @ _remove_scale(carried).inverted()
        @ bones[control.name].matrix
    )


def _match_rest_offset(
    control: PoseBone, shown: PoseBone, is_position: bool, evaluated: Any, pose: _Pose
) -> Matrix:
    """Return `control` with either the position or the orientation that `shown` carries it to."""
    carried = pose[shown.name] @ _get_rest_offset(shown, control)
    location, rotation, scale = evaluated.pose.bones[control.name].matrix.decompose()
    if is_position:
        return compose_matrix(carried.translation, rotation, scale)
    return compose_matrix(location, carried.to_quaternion(), scale)


def _match_tip(limb: IkLimb, shown: PoseBone, evaluated: Any, pose: _Pose) -> Matrix:
    """Return the matrix that puts the IK target on the chain's tip, in a rig with no FK copy."""
    found, bones = limb.constraints[0], evaluated.pose.bones
    tip, current = get_affected_bones(*found)[0], bones[limb.control.name].matrix
    if tip.name not in pose:
        return pose[shown.name] @ _get_rest_offset(shown, limb.control)
    is_turned = shown != tip or found.constraint.use_rotation
    matrix = (
        _match_rest_offset(limb.control, shown, False, evaluated, pose)
        if is_turned
        else current.copy()
    )
    target = matrix @ current.inverted_safe() @ bones[found.constraint.subtarget].head
    matrix.translation += pose[tip.name] @ Vector((0, tip.bone.length, 0)) - target
    return matrix


def _remove_scale(matrix: Matrix) -> Matrix:
    return compose_matrix(matrix.translation, matrix.to_quaternion())


def _add_carrier(rig: Rig, control: PoseBone, depsgraph: Depsgraph) -> Attachment:
    """Attach a muted carrier below the pins of `control`, for the clip that plays."""
    empty = create_offset_empty(rig, "Carrier", control.name, get_scene(depsgraph))
    empty.rotation_mode = "QUATERNION"
    empty.dhik_attachment.clip = get_source(get_active_action_users(rig)[0].action)
    carrier = attach_empty(ChainInput(rig, control.name), empty)
    carrier.constraint.mute = True
    move_attachment(carrier, 0)
    record_attachments(carrier.target)
    return carrier


def _sample_offsets(
    rig: Rig,
    limb: IkLimb,
    control: PoseBone,
    match_pose: _Matcher,
    times: Array,
    poses: list[_Pose],
    depsgraph: Depsgraph,
) -> Array:
    """Return the location and the quaternion `(F, 7)` that the channels of `control` lack."""
    synchronize_rig(rig)
    bones = [control, *(blended.ik_bone for blended in limb.blended_bones), *limb.ik_bones]
    offsets = np.empty((len(times), 7))
    with create_sampler(depsgraph, [Dependency(rig, bone.name) for bone in bones]) as sampler:
        for row, time, pose in zip(offsets, times.tolist(), poses, strict=True):
            sampler.set_time(time)
            evaluated = rig.evaluated_get(sampler.get_depsgraph())
            basis = get_local_matrix(evaluated, control.name, match_pose(evaluated, pose))
            own = evaluated.pose.bones[control.name].matrix_basis
            row[:3], row[3:], _ = compute_offset(own, basis)
    return offsets


def _key_carrier(carrier: Attachment, times: Array, offsets: Array) -> None:
    quaternions = RotationModes(["QUATERNION"]).unwrap(offsets[:, None, 3:])[:, 0]
    key_drivers(carrier.empty, "location", times, offsets[:, :3])
    key_drivers(carrier.empty, "rotation_quaternion", times, quaternions)
