"""Creating or updating the mirror image of a chain."""

import numpy as np
from bpy.types import Depsgraph

from ....dhik_core import SLIGHT_BEND, RotationModes, compute_side, measure_bend
from ...blender.actions import get_keyed_channels
from ...blender.armature import get_rotation_channels, set_quaternion
from ...blender.arrays import Array, transform_points
from ...blender.nla import get_active_action_users
from ...data.chains import get_side, set_side
from ...data.properties import SHAPES, Chain
from ...data.stored_pose import accept_as_fk_pose
from ...data.twist_bones import get_twist_bone_names, set_twist_bones
from ...solving.start_pose import StartPose, compute_start_pose, read_fk_inputs, read_start_pose
from ..chains import create_chains
from .inputs import check_input_transforms, mirror_curve, mirror_floor, mirror_input
from .limits import mirror_limits
from .names import iterate_flipped_names
from .plane import MirrorPlane

_UNCOPIED_FIELDS = frozenset(
    {"name", "uid", "root_bone", "tip_bone", "side", "has_side"}
    | {"target", "target_bone", "pole", "pole_bone", "floor", "curve"}
    | {
        "part_uid",
        "roll_bone",
        "toe_bone",
        "foot_pivots",
        "aim_up",
        "aim_offset",
        "rotation_offset",
    }
)


def mirror_chain(chain: Chain, plane: MirrorPlane, use_pose: bool, depsgraph: Depsgraph) -> Chain:
    """Return the mirrored chain. With `use_pose`, its unkeyed bones take the mirrored FK pose."""
    check_input_transforms(chain, depsgraph)
    signature, tree = read_fk_inputs(chain, depsgraph)
    pose = compute_start_pose(chain, signature, tree)
    rotations = RotationModes(signature.rotation_modes).to_quaternions(tree.rotations)[0]
    chain, mirrored = _ensure_mirrored_chain(chain, plane)
    _copy_settings(chain, mirrored)
    _mirror_twist_bones(chain, mirrored, plane)
    _mirror_bones(plane, rotations if use_pose else None)
    for name in ("target", "pole"):
        depsgraph.update()  # The pole may be a child of the target.
        mirror_input(chain, mirrored, name, plane, depsgraph)
    mirror_floor(chain, mirrored, depsgraph)
    mirror_curve(chain, mirrored, plane, depsgraph)
    # A limb that is not a mirror image takes its side from its own pose, unless it is straight.
    mirrored.has_side = False
    if plane.is_exact or measure_bend(read_start_pose(mirrored, depsgraph).points) < SLIGHT_BEND:
        set_side(mirrored, _get_effective_side(chain, pose) @ plane.get_local_reflection(0).T)
    return mirrored


def _ensure_mirrored_chain(chain: Chain, plane: MirrorPlane) -> tuple[Chain, Chain]:
    """Return `chain` and its mirror image. Chains on the same bones pair by name, else in order."""
    rig, ends = chain.rig, (plane.destination_bones[0].name, plane.destination_bones[-1].name)
    sources, destinations = (
        [other for other in rig.dhik_chains if (other.root_bone, other.tip_bone) == bone_names]
        for bone_names in ((chain.root_bone, chain.tip_bone), ends)
    )
    is_named = chain.name != chain.tip_bone
    flipped_name = next(iterate_flipped_names(chain.name), None) if is_named else None
    candidates = [other for other in destinations if other.name == flipped_name]
    if candidates := candidates or destinations[sources.index(chain) :]:
        return chain, candidates[0]
    index, active_index = list(rig.dhik_chains).index(chain), rig.dhik_active_index
    (mirrored,) = create_chains(rig, [ends], chain.use_tail)
    if flipped_name and flipped_name not in rig.dhik_chains:
        mirrored.name = flipped_name
    rig.dhik_active_index = active_index
    return rig.dhik_chains[index], mirrored  # Adding an item moves the others in memory.


def _copy_settings(source: Chain, destination: Chain) -> None:
    for definition in source.bl_rna.properties:
        name = definition.identifier
        is_copied = not (definition.is_readonly or name in _UNCOPIED_FIELDS)
        if is_copied and getattr(destination, name) != getattr(source, name):
            setattr(destination, name, getattr(source, name))
    actions = [clip.action for clip in source.clips]
    if actions != [clip.action for clip in destination.clips]:
        destination.clips.clear()
        for action in actions:
            destination.clips.add().action = action
    destination.handedness = "LEFT" if source.handedness == "RIGHT" else "RIGHT"
    for name in ("twist", *SHAPES[source.shape].mirrored_settings):
        setattr(destination, name, 0.0 - getattr(source, name))


def _mirror_twist_bones(source: Chain, destination: Chain, plane: MirrorPlane) -> None:
    names = get_twist_bone_names(source, plane.source_bones)
    pairs = zip(plane.source_bones, plane.destination_bones, strict=True)
    set_twist_bones(destination, (mirrored.name for bone, mirrored in pairs if bone.name in names))


def _mirror_bones(plane: MirrorPlane, rotations: Array | None) -> None:
    """Mirror the limits, and the FK quaternions `rotations` `(n, 4)` if they are given."""
    keyed, posed_bones = get_keyed_channels(get_active_action_users(plane.rig)), []
    pairs = zip(plane.source_bones, plane.destination_bones, strict=True)
    for index, (source, destination) in enumerate(pairs):
        if destination == source:
            continue
        mirror_limits(source, destination, plane.get_local_reflection(index))
        if rotations is not None and keyed.isdisjoint(get_rotation_channels(destination)):
            set_quaternion(destination, plane.reflect_local_rotation(rotations[index], index))
            posed_bones.append(destination)
    accept_as_fk_pose(plane.rig, posed_bones)


def _get_effective_side(chain: Chain, pose: StartPose) -> Array:
    """Return the stored side, or else the default one, which is not symmetric by itself."""
    if (side := get_side(chain)) is not None:
        return side
    pole = transform_points(np.linalg.inv(pose.armature_to_world), pose.compute_pole_world(chain))
    return compute_side(pose.frames[0, 0], pose.points[0], pole[0])
