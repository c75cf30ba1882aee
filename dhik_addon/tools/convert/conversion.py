"""Replacing each IK constraint of a rig with a chain."""

from dataclasses import dataclass, field
from typing import Any

from bpy.app.translations import pgettext_rpt as rpt_
from bpy.types import Depsgraph, PoseBone

from ...blender.armature import is_local
from ...blender.constraints import BoneConstraint, get_affected_bones, get_rotation_limit, has_input
from ...blender.dependencies import DependencyGraph
from ...blender.errors import ChainError
from ...data.chain_order import remap_chain_indices
from ...data.chains import get_chain
from ...data.properties import Chain, Rig
from ...data.rig_edits import find_edits, record_edit, remove_edits
from ...solving.limit_reader import describe_override, find_watched_constraints
from ...solving.plan import validate_chain
from ...solving.runtime import runtime
from ...solving.triggers import is_own_driver
from ..chains import check_chain_ends, create_chains
from .influence import InfluenceAnimation
from .pose import PoseSnapshot, match_pole, store_as_fk_pose


@dataclass
class Conversion:
    """The conversion of one IK constraint.

    Attributes:
        error: Why the constraint stays, or else empty.
        is_repeated: Whether an earlier conversion has made its chain.
        notes: What the user should know about its chain.
    """

    rig: Rig
    owner: PoseBone
    constraint: Any
    influence: InfluenceAnimation
    bones: list[PoseBone]
    original_pose: PoseSnapshot | None = None
    uid: int = 0
    was_muted: bool = False
    is_repeated: bool = False
    error: str = ""
    notes: list[str] = field(default_factory=list)

    @property
    def label(self) -> str:
        return rpt_('"{}" on "{}"').format(self.constraint.name, self.owner.name)

    @property
    def chain(self) -> Chain:
        return get_chain(self.rig, self.uid)

    def measure_displacement(self, depsgraph: Depsgraph) -> float:
        """Return the largest world distance of a joint from where the constraint put it."""
        assert self.original_pose
        return self.original_pose.measure_distance(PoseSnapshot(self.rig, self.bones, depsgraph))


def find_ik_constraints(rig: Rig) -> list[BoneConstraint]:
    found = (
        BoneConstraint(bone, constraint)
        for bone in rig.pose.bones
        for constraint in bone.constraints
    )
    return [item for item in found if item.constraint.type == "IK"]


def has_restored_conversion(rig: Rig) -> bool:
    """Return whether `rig` was regenerated, and its chains restored, since it was converted."""
    return any(edit.is_restored for edit in find_edits(rig, "CONVERSION"))


def convert_ik(rig: Rig, use_pose: bool, depsgraph: Depsgraph) -> list[Conversion]:
    """Convert each constraint that is enabled, or that keys or a driver can enable."""
    for edit in find_edits(rig, "CONVERSION"):
        edit.is_restored = False
    conversions, active_index = list[Conversion](), rig.dhik_active_index
    for owner, constraint in find_ik_constraints(rig):
        influence = InfluenceAnimation(rig, constraint)
        if constraint.enabled or influence.is_switch_animated:
            bones = get_affected_bones(owner, constraint)[::-1]
            conversions.append(conversion := Conversion(rig, owner, constraint, influence, bones))
            _reuse_chain(conversion, conversions, depsgraph)
    for conversion in conversions:
        if conversion.is_repeated:
            continue
        try:
            _check_convertible(conversion, depsgraph)
        except ChainError as error:
            conversion.error = str(error)
        else:
            conversion.original_pose = PoseSnapshot(rig, conversion.bones, depsgraph)
            _replace_constraint(conversion)
    # A constraint that stays may override the bones of one that has been converted.
    new = [conversion for conversion in conversions if not conversion.is_repeated]
    while any(_revert_if_invalid(conversion) for conversion in new if not conversion.error):
        pass
    for conversion in (conversion for conversion in conversions if not conversion.error):
        _record_conversion(conversion)
    converted = [conversion for conversion in new if not conversion.error]
    for conversion in converted:
        conversion.influence.transfer_to(conversion.chain)
    for conversion in converted:
        _preserve_pose(conversion, use_pose, depsgraph)
    rig.dhik_active_index = len(rig.dhik_chains) - len(converted) if converted else active_index
    return conversions


def adopt_constraint(chain: Chain, constraint: Any) -> None:
    """Make `chain` replace again the `constraint` from which it was converted."""
    InfluenceAnimation(chain.rig, constraint).transfer_to(chain)
    constraint.mute = True


def _reuse_chain(conversion: Conversion, others: list[Conversion], depsgraph: Depsgraph) -> None:
    """Give `conversion` the chain that its constraint was converted to before, if there is one."""
    rig, taken_uids = conversion.rig, {other.uid for other in others}
    key = conversion.owner.name, conversion.constraint.name
    sources = {edit.uid: (edit.bone_name, edit.name) for edit in find_edits(rig, "CONVERSION")}
    for chain in (chain for chain in rig.dhik_chains if chain.uid not in taken_uids):
        if sources[chain.uid] == key if chain.uid in sources else _is_equivalent(chain, conversion):
            conversion.uid, conversion.is_repeated = chain.uid, True
            conversion.original_pose = PoseSnapshot(rig, conversion.bones, depsgraph)
            adopt_constraint(chain, conversion.constraint)
            return


def _is_equivalent(chain: Chain, conversion: Conversion) -> bool:
    """Return whether `chain`, whose source is not recorded, has the same bones and inputs."""
    constraint, names = conversion.constraint, [bone.name for bone in conversion.bones]
    return (
        [chain.root_bone, chain.tip_bone] == names[:1] + names[-1:]
        and (chain.target, chain.target_bone) == (constraint.target, constraint.subtarget)
        and bool(chain.pole) == bool(constraint.pole_target)
    )


def _record_conversion(conversion: Conversion) -> None:
    rig, uid = conversion.rig, conversion.uid
    if is_local(rig):
        remove_edits(rig, [edit for edit in find_edits(rig, "CONVERSION") if edit.uid == uid])
        record_edit(rig, "CONVERSION", conversion.owner.name, conversion.constraint.name, uid)


def _check_convertible(conversion: Conversion, depsgraph: Depsgraph) -> None:
    """Raise ChainError for a constraint that no chain can replace."""
    constraint, bones = conversion.constraint, conversion.bones
    if not constraint.target:
        raise ChainError(rpt_("It has no target"))
    if not bones:
        raise ChainError(rpt_("It moves no bone. Turn on its Use Tail"))
    if not constraint.use_location or constraint.ik_type != "COPY_POSE":
        raise ChainError(rpt_("It does not bring the tip to its target, as a chain does"))
    for owner, name in (
        (constraint.target, constraint.subtarget),
        (constraint.pole_target, constraint.pole_subtarget),
    ):
        if owner and name in getattr(owner, "vertex_groups", ()):
            message = rpt_('It follows the vertex group "{}". Use an object or a bone')
            raise ChainError(message.format(name))
    if not constraint.is_valid:
        raise ChainError(rpt_("Blender ignores it, as its target or its pole is not valid"))
    conversion.influence.check_transferable()
    check_chain_ends(conversion.rig, bones[0].name, bones[-1].name, True, depsgraph)


def _replace_constraint(conversion: Conversion) -> None:
    """Add the chain. Without Use Tail, Blender's IK ends at the tail of its owner's parent."""
    constraint, bones = conversion.constraint, conversion.bones
    (chain,) = create_chains(conversion.rig, [(bones[0].name, bones[-1].name)])
    chain.clips.clear()
    chain.target, chain.target_bone = constraint.target, constraint.subtarget
    chain.pole, chain.pole_bone = constraint.pole_target, constraint.pole_subtarget
    chain.use_rotation, chain.weight = constraint.use_rotation, constraint.weight
    chain.influence = conversion.influence.current
    conversion.uid, conversion.was_muted, constraint.mute = chain.uid, constraint.mute, True


def _revert_if_invalid(conversion: Conversion) -> bool:
    """Undo `_replace_constraint` if the chain cannot be solved. Return whether it was undone."""
    rig, chain, bones = conversion.rig, conversion.chain, conversion.bones
    lookup = runtime.create_lookup(rig)
    try:
        validate_chain(chain, bones, lookup, DependencyGraph(is_own_driver))
        for bone, found, is_joint_moved in find_watched_constraints(lookup, chain, bones):
            constraint = found.constraint
            is_active = constraint.enabled and constraint.influence and has_input(constraint)
            # The FK half of an IK/FK switch is inactive whenever the IK half is active.
            if (is_active and is_joint_moved and constraint != get_rotation_limit(bone)) and (
                chain.influence or not InfluenceAnimation(rig, constraint).is_animated
            ):
                raise ChainError(describe_override(bone, found))
    except ChainError as error:
        conversion.error, conversion.constraint.mute = str(error), conversion.was_muted
        rig.dhik_chains.remove(list(rig.dhik_chains).index(chain))
        remap_chain_indices(rig)
    return bool(conversion.error)


def _preserve_pose(conversion: Conversion, use_pose: bool, depsgraph: Depsgraph) -> None:
    chain, constraint, influence = conversion.chain, conversion.constraint, conversion.influence
    solved = conversion.original_pose if influence.current == 1 else None
    if use_pose and solved and not influence.is_animated and store_as_fk_pose(chain, solved):
        conversion.notes.append(rpt_("Its solved pose is now the FK pose"))
    depsgraph.update()
    match_pole(chain, constraint.pole_angle, solved, depsgraph)
    if chain.pole != constraint.pole_target:
        conversion.notes.append(rpt_("A hidden empty follows its pole, to keep the pole angle"))
    if constraint.use_stretch and any(bone.ik_stretch for bone in conversion.bones):
        conversion.notes.append(rpt_("It no longer stretches"))
