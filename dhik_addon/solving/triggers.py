"""The drivers that put a rig's live jobs into Blender's dependency graph.

| Driver on | Purpose |
|---|---|
| `dhik_trigger` of the root | Calls the solver after its variables, and before every bone |
| `dhik_driver_copies` of the rig | Copies of the drivers that the trigger cannot wait for |
| `dhik_trigger` of a later bone, muted | Delays the drivers that read that bone's channels |
"""

from collections.abc import Container, Iterable
from typing import Any, NamedTuple

from bpy.types import FCurve

from ..blender.actions import Channel, get_channel
from ..blender.armature import is_local
from ..blender.drivers import (
    Dependency,
    add_expression_driver,
    describe_driver,
    get_dependencies,
    get_drivers,
    set_dependencies,
)
from ..data.properties import TRIGGER, Rig
from .frame_sources import get_armature_dependency, get_input_dependency
from .jobs import Job
from .rig_lookup import JobDescriptor

_COPIES = "dhik_driver_copies"
_VISUAL_KEYING_CONSTRAINT = "dhik Visual Keying"


class _TriggerDriver(NamedTuple):
    expression: str
    is_muted: bool
    dependencies: tuple[Dependency, ...]


def is_own_driver(curve: FCurve) -> bool:
    return curve.data_path.endswith(f'"].{TRIGGER}') or curve.data_path.startswith(_COPIES)


def update_triggers(rig: Rig, jobs: Iterable[Job], current_jobs: Container[Job] = ()) -> None:
    """Make the drivers and descriptors on `rig` those of `jobs`. An up-to-date rig is untouched.

    Args:
        current_jobs: The jobs whose triggers need no comparison.
    """
    drivers = {get_channel(curve): curve for curve in get_drivers(rig)}
    obsolete = {channel: curve for channel, curve in drivers.items() if is_own_driver(curve)}
    descriptors, is_changed = dict[str, JobDescriptor](), False
    animation = rig.animation_data
    # An animated rig depends on time anyway. A static one must not, or its mesh would deform.
    expression = "frame" if animation and (animation.action or animation.nla_tracks) else "0"
    for job in jobs:
        descriptor = descriptors[job.bone_names[0]] = JobDescriptor(
            job.uids, job.copied_channels, job.hips_name
        )
        copies_path = f'{_COPIES}["{descriptor.copies_key}"]'
        for index, channel in enumerate(job.copied_channels):
            copy_channel = copies_path, index
            existing = obsolete.pop(copy_channel, None)
            is_changed |= _update_copy(rig, copy_channel, existing, drivers[channel])
        if job in current_jobs:
            for name in job.late_bone_names:
                obsolete.pop((rig.pose.bones[name].path_from_id(TRIGGER), 0), None)
            continue
        for path, trigger in _describe_triggers(job, expression, copies_path).items():
            is_changed |= _update_trigger(rig, path, obsolete.pop((path, 0), None), trigger)
    for curve in obsolete.values():
        is_changed |= _discard_driver(rig, curve)
    is_changed |= _update_root_bones(rig, descriptors)
    is_changed |= _update_copy_arrays(rig, descriptors.values())
    if is_changed:
        rig.update_tag(refresh={"OBJECT", "DATA"})


def _describe_triggers(job: Job, expression: str, copies_path: str) -> dict[str, _TriggerDriver]:
    """Return the drivers on `dhik_trigger` that `job` needs, by data path."""
    rig, bones = job.rig, job.rig.pose.bones
    root, *late_bones = (bones[name] for name in job.late_bone_names)
    dependencies = job.list_dependencies(is_trigger=True)
    if job.copied_channels:
        dependencies.append(Dependency(rig, data_path=f"{copies_path}[0]"))
    if not any(dependency.owner == rig and dependency.bone_name for dependency in dependencies):
        # Blender can copy the rig again after an edit of its armature without running its drivers.
        dependencies.append(get_armature_dependency(rig))
    triggers = {job.trigger_path: _TriggerDriver(expression, False, tuple(dependencies))}
    delay = _TriggerDriver("0", True, (get_input_dependency(root),))
    return triggers | {bone.path_from_id(TRIGGER): delay for bone in late_bones}


def _update_trigger(rig: Rig, path: str, curve: Any, trigger: _TriggerDriver) -> bool:
    if curve and curve.is_valid and curve.driver.is_valid and curve.driver.type == "SCRIPTED":
        current = _TriggerDriver(curve.driver.expression, curve.mute, get_dependencies(curve))
        if current == trigger and not (curve.keyframe_points or curve.modifiers):
            return False
    curve = add_expression_driver(rig, path, 0, trigger.expression)
    curve.mute = trigger.is_muted
    set_dependencies(curve, trigger.dependencies)
    return True


def _update_copy(rig: Rig, channel: Channel, curve: Any, source: FCurve) -> bool:
    expression = source.driver.expression
    if source.driver.use_self:  # Rebind `self`, which is the owner of the driven property.
        owner_path = source.data_path.rpartition(".")[0]
        expression = f"(self := self.id_data.path_resolve({owner_path!r}), {expression})[1]"
    is_equal = curve and describe_driver(curve) == describe_driver(source)
    if is_equal and curve.is_valid and curve.driver.expression == expression:
        return False
    if curve:
        _discard_driver(rig, curve)
    copy: Any = rig.animation_data.drivers.from_existing(src_driver=source)
    copy.data_path, copy.array_index = channel
    copy.driver.expression = expression
    return True


def _update_copy_arrays(rig: Rig, descriptors: Iterable[JobDescriptor]) -> bool:
    arrays = rig.dhik_driver_copies
    sizes = {job.copies_key: len(job.copied_channels) for job in descriptors if job.copied_channels}
    current_sizes = {key: len(array) for key, array in arrays.items()}
    for key, _ in current_sizes.items() - sizes.items():
        del arrays[key]
    for key, size in sizes.items() - current_sizes.items():
        arrays[key] = [0.0] * size
    return sizes != current_sizes


def _discard_driver(rig: Rig, curve: FCurve) -> bool:
    """Remove a driver, or only disable it where an override addresses drivers by their index."""
    if is_local(rig):
        rig.animation_data.drivers.remove(curve)
    elif curve.mute and not curve.driver.variables:
        return False
    else:
        curve.mute, curve.driver.expression = True, "0"
        set_dependencies(curve, ())
        if curve.data_path.startswith(_COPIES):  # Free its channel for a new copy.
            curve.data_path = _COPIES
    return True


def _update_root_bones(rig: Rig, descriptors: dict[str, JobDescriptor]) -> bool:
    is_changed, bones = False, list[Any](rig.pose.bones)
    for bone in bones:
        descriptor = descriptors[bone.name].encode() if bone.name in descriptors else ""
        if bone.dhik_job != descriptor:
            bone.dhik_job, is_changed = descriptor, True
        if not bone.parent and is_local(rig):
            _update_visual_keying(bone, bool(descriptor))
    return is_changed


def _update_visual_keying(bone: Any, is_root: bool) -> None:
    """Blender keys the visual rotation of a bone without a parent only if it has a constraint."""
    constraint = bone.constraints.get(_VISUAL_KEYING_CONSTRAINT)
    if constraint and not is_root:
        bone.constraints.remove(constraint)
    elif is_root and not constraint:
        constraint = bone.constraints.new("LIMIT_ROTATION")
        constraint.name, constraint.mute = _VISUAL_KEYING_CONSTRAINT, True
        constraint.show_expanded = False
