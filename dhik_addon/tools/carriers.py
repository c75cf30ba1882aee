"""Target from Animation: empties that carry a target or a pole along the clip's own motion.

Their motion is keyed on driver curves. They have no action, so no exporter takes them for clips.
"""

from collections.abc import Iterable
from typing import Any, cast

import numpy as np
from bpy.app.translations import pgettext_rpt as rpt_
from bpy.types import Depsgraph, Object, Scene
from mathutils import Matrix

from ...dhik_core import EULER_ORDERS, RotationModes
from ..blender.armature import get_rotation_property, is_local, set_quaternion
from ..blender.arrays import Array, broadcast_batch
from ..blender.drivers import Dependency, add_frame_driver
from ..blender.errors import ChainError
from ..blender.frames import get_clip_range, get_scene_range, get_time_scale, list_sample_times
from ..blender.keyframes import make_linear_keyframes, write_keyframes
from ..blender.nla import get_active_action_users
from ..blender.objects import get_scene, is_deleted
from ..data.bake_records import is_baked
from ..data.chains import get_carrier, get_chain_bones, get_role, set_field_keeping_side
from ..data.properties import Chain
from ..data.stored_pose import restore_fk_pose
from ..solving.frame_sources import add_object_matrix
from ..solving.input_buffer import Field, InputBuffer
from ..solving.inputs import SETTING_NAMES
from ..solving.progress import run_to_completion
from ..solving.runtime import runtime
from ..solving.sampling import find_upstream, sample_rig
from ..solving.start_pose import StartPose, get_tip_offset
from ..solving.synchronization import suspend_chains
from ..solving.validation import check_not_tweaking
from .empties import Role, create_empty


def follow_animation(chain: Chain, input_names: tuple[str, ...], depsgraph: Depsgraph) -> None:
    """Make the 'target' or 'pole' of `chain` follow the pose that plays without the chain.

    An object that the user made or keyed is left as it is, and a new empty replaces it.
    """
    times, pose, softness = _sample_unsolved_pose(chain, depsgraph)
    for name in input_names:
        child = _prepare_child(chain, name, depsgraph)
        if name == "target":
            positions, orientations = pose.compute_target_world(chain, softness)
            _key_delta_rotation(child, times, broadcast_batch(orientations, len(times)))
        else:
            positions = pose.compute_pole_world(chain)
        key_drivers(child.parent, "location", times, positions)


def list_clip_times(rig: Object, owners: Iterable[Object], scene: Scene) -> Array:
    """Return the animation times of the scene and of the actions of `owners`."""
    # F-curve modifiers, drivers and other objects may move the bones outside the clip.
    ends = [*get_scene_range(scene), *(get_clip_range(owners) or ())]
    # With keys on the clip's own ends, the path is constant outside of the clip.
    required = get_clip_range([rig]) or ()
    return list_sample_times(min(ends), max(ends), get_time_scale(scene), required=required)


def _sample_unsolved_pose(chain: Chain, depsgraph: Depsgraph) -> tuple[Array, StartPose, Array]:
    """Return animation times, the pose of `chain` with only it turned off, and its softness."""
    rig, scene = chain.rig, get_scene(depsgraph)
    bone_names = [bone.name for bone in get_chain_bones(chain)]
    if is_baked(chain):
        raise ChainError(rpt_("The chain is baked in this clip. Go back to live first"))
    check_not_tweaking(rig)

    def add_fields(buffer: InputBuffer) -> tuple[Field, Field, Field]:
        bones = [buffer.lookup.rig.pose.bones[name] for name in bone_names]
        return (
            buffer.add_bone_matrices(bones),
            add_object_matrix(buffer, buffer.lookup.rig),
            buffer.add_properties([buffer.lookup.chains_by_uid[chain.uid]], SETTING_NAMES),
        )

    dependencies = [
        Dependency(rig, bone_names[-1]),
        Dependency(rig, "", chain.path_from_id("softness")),
    ]
    with suspend_chains(rig, [chain.uid]):
        upstream = find_upstream(dependencies)
        owners = {node.owner for node in upstream if isinstance(node.owner, Object)}
        if not any(map(get_active_action_users, owners)):
            message = rpt_('"{}" has no animation to follow. Give it an action')
            raise ChainError(message.format(rig.name))
        if not chain.use_live:
            restore_fk_pose(rig, bone_names)
        times = list_clip_times(rig, owners, scene)
        jobs = runtime.get_record(rig).live_jobs
        unused_uids = [uid for job in jobs if upstream.isdisjoint(job.outputs) for uid in job.uids]
        with suspend_chains(rig, unused_uids):
            steps = sample_rig(rig, dependencies, add_fields, times, "", depsgraph)
            (bone_field, world_field, settings_field), samples = run_to_completion(steps)

    frames = samples[bone_field].reshape(-1, len(bone_names), 4, 4).swapaxes(-1, -2)
    armature_to_world = samples[world_field].swapaxes(-1, -2)
    is_finite = np.isfinite(frames).all() and np.isfinite(armature_to_world).all()
    if not (is_finite and np.linalg.det(armature_to_world[:, None] @ frames).all()):
        raise ChainError(rpt_("The rig or a bone has zero scale or a value that is not finite"))
    softness = samples[settings_field][:, 0, SETTING_NAMES.index("softness")]
    return times, StartPose(frames, get_tip_offset(chain), armature_to_world), softness


def _prepare_child(chain: Chain, name: str, depsgraph: Depsgraph) -> Any:
    """Return the chain's target or pole, or a new one, on a carrier and with no offset."""
    child, role = getattr(chain, name), cast(Role, name.title())
    # Blender does not save a new driver on a library override.
    is_own = get_role(child) == role and is_local(child) and not is_deleted(child)
    if is_own and get_carrier(child) and get_active_action_users(child):
        return child  # Its keys are an offset, which stays.
    if not is_own or get_active_action_users(child) or child.hide_viewport:
        child = create_empty(chain, role, depsgraph)
        set_field_keeping_side(chain, name, child)
    if not get_carrier(child):
        child.parent = create_empty(chain, "Carrier", depsgraph, child.name)
        child.parent_type, child.parent.hide_select = "OBJECT", True
    child.matrix_parent_inverse, child.location, child.scale = Matrix(), (0, 0, 0), (1, 1, 1)
    set_quaternion(child, (1, 0, 0, 0))
    return child


def _key_delta_rotation(child: Object, times: Array, orientations: Array) -> None:
    """Key the orientation on `child`. The carrier does not rotate, so offsets keep world axes."""
    if child.rotation_mode == "AXIS_ANGLE":  # That mode has no delta rotation.
        child.rotation_mode = "QUATERNION"
    order = child.rotation_mode if child.rotation_mode in EULER_ORDERS else "XYZ"
    for mode in ("QUATERNION", order):
        modes, (name, size) = RotationModes([mode]), get_rotation_property(mode)
        channels = modes.to_channels(orientations[:, None], np.zeros((len(times), 1, 4)))
        key_drivers(child, f"delta_{name}", times, modes.unwrap(channels)[:, 0, :size])


def key_drivers(owner: Object, path: str, times: Array, values: Array) -> None:
    for index, column in enumerate(values.T):
        write_keyframes(add_frame_driver(owner, path, index), make_linear_keyframes(times, column))
