"""Bringing stored data, plans and triggers up to date with the user's edits.

This is the one step that writes to original rigs on behalf of live solving. It runs on the main
thread, before Blender builds its dependency graph, and changes nothing on an up-to-date rig.
"""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import Any

import bpy
from bpy.types import ID

from ..blender.actions import get_all_curves
from ..blender.anatomy import RigAnatomy
from ..blender.dependencies import DependencyGraph, NodeType, find_driver_sources
from ..blender.drivers import get_drivers
from ..blender.errors import ChainError
from ..blender.nla import get_active_action_users
from ..data.bake_records import get_all_bakes, get_baked_pose
from ..data.bone_names import apply_bone_renames, mark_bones
from ..data.chain_order import remap_chain_indices
from ..data.chains import find_armatures, get_chain_bones
from ..data.character import mark_clip, uses_controls
from ..data.migration import migrate_rig
from ..data.pins import restore_pin_drivers
from ..data.properties import FORMAT, Rig
from ..data.stored_pose import load_pose, update_stored_pose
from .body import capture_hips, may_pull
from .edit_detection import is_any_rig_outdated, take_snapshot
from .jobs import Job, group_chains, order_jobs
from .plan import ValidatedChain, build_plan
from .rig_lookup import RigLookup
from .runtime import RigRecord, runtime
from .start_pose import capture_sides, is_missing_side
from .triggers import is_own_driver, update_triggers
from .validation import is_writable


def synchronize_rigs() -> None:
    """Synchronize every rig in the file."""
    rigs = [rig for rig in find_armatures() if _has_own_data(rig)]
    for record in list(runtime.records.values()):
        record.plan, record.live_jobs = None, []
    runtime.animation_version += 1
    _update_rigs(rigs, {})
    removed_uids = {uid for uid, record in list(runtime.records.items()) if not record.plan}
    for uid in removed_uids:
        del runtime.records[uid]
    runtime.prune_copies(removed_uids)
    runtime.needs_synchronization = False


def synchronize_rig(rig: Rig, are_chains_unchanged: bool = False) -> None:
    """Synchronize one rig, after an edit that affects no other and adds no driver.

    Args:
        are_chains_unchanged: The edit has only added chains, so the others keep their plans.
    """
    plan = runtime.get_record(rig).plan
    runtime.animation_version += not are_chains_unchanged
    _update_rigs([rig], plan.chains if plan and are_chains_unchanged else {})


def synchronize_if_requested(rig: Rig) -> None:
    """Synchronize if a script has edited `rig`, or any other, with no update since."""
    is_unplanned = rig.dhik_chains and not runtime.get_record(rig).plan
    if runtime.needs_synchronization or is_unplanned or is_any_rig_outdated():
        synchronize_rigs()


@contextmanager
def suspend_chains(rig: Rig, uids: Collection[int]) -> Iterator[None]:
    """Let these live chains play their FK pose inside the block."""
    record = runtime.get_record(rig)
    previous, record.suspended_uids = record.suspended_uids, record.suspended_uids.union(uids)
    try:
        synchronize_rig(rig, are_chains_unchanged=True)
        yield
    finally:
        record.suspended_uids = previous
        synchronize_rig(rig)


def remove_all_triggers() -> None:
    """Leave every rig in its FK pose, with no driver that needs the add-on."""
    for rig in find_armatures():
        if rig.dhik_format <= FORMAT and any(map(is_own_driver, get_drivers(rig))):
            update_triggers(rig, ())


def _update_rigs(rigs: list[Rig], known_chains: dict[int, ValidatedChain]) -> None:
    with runtime.pause_handlers():
        writable_rigs = list(filter(is_writable, rigs))
        for rig in writable_rigs:
            _update_stored_data(rig)
        if not known_chains:
            apply_bone_renames(writable_rigs)
        for rig in writable_rigs:
            _capture_missing_hips(rig)
        graph = DependencyGraph(is_own_driver)
        current_jobs = {
            job
            for record in map(runtime.get_record, rigs)
            for job in record.live_jobs
            if job not in record.cycle_errors
        }
        unplanned = [rig for rig in rigs if not runtime.get_record(rig).plan]
        for rig, bone_names in _find_read_bones(unplanned).items():
            runtime.get_record(rig).read_bone_names = bone_names
        for rig in rigs:
            record, lookup = runtime.get_record(rig), runtime.create_lookup(rig)
            record.plan = plan = build_plan(lookup, graph, known_chains)
            chains = (
                chain for chain in plan.chains.values() if chain.uid not in record.suspended_uids
            )
            live_chains = [chain for chain in chains if chain.is_live]
            record.has_live_chains = any(
                chain.enabled and chain.use_live for chain in rig.dhik_chains
            )
            known_jobs = record.live_jobs if known_chains else ()
            record.live_jobs = group_chains(rig, live_chains, record.read_bone_names, known_jobs)
            if is_writable(rig):
                _update_stored_pose(record, lookup)
        _update_triggers(writable_rigs, current_jobs if known_chains else set())
        _capture_missing_sides(rigs, known_chains)
        for rig in rigs:
            take_snapshot(rig)


def _has_own_data(rig: Rig) -> bool:
    has_data = rig.dhik_chains or rig.dhik_order or rig.dhik_stored_pose or rig.dhik_held_values
    return bool(has_data or rig.dhik_parts or get_all_bakes(rig)) or any(
        map(is_own_driver, get_drivers(rig))
    )


def _update_stored_data(rig: Rig) -> None:
    migrate_rig(rig)
    remap_chain_indices(rig)
    for user in get_active_action_users(rig) if rig.dhik_character else ():
        if user.action.dhik_controls == "UNKNOWN" and any(get_all_curves(user.action)):
            mark_clip(user.action, uses_controls(rig, user.action))
    for chain in rig.dhik_chains if rig.override_library else ():
        restore_pin_drivers(chain)
    owners: tuple[Any, ...] = (rig, rig.data)
    for owner in owners:  # Allocate the marks now, and not during evaluation.
        if not owner.is_property_set("dhik_copy_id") or owner.dhik_copy_id[0]:
            owner.dhik_copy_id = (0,)
            owner.update_tag()


def _capture_missing_hips(rig: Rig) -> None:
    lookup, anatomy = runtime.create_lookup(rig), RigAnatomy(rig)
    for chain in rig.dhik_chains:
        if not chain.hips_bone and may_pull(chain, lookup):
            capture_hips(chain, anatomy)
            mark_bones(rig, [chain.hips_bone])


def _update_stored_pose(record: RigRecord, lookup: RigLookup) -> None:
    rig, plan = lookup.rig, record.plan
    baked_pose = get_baked_pose(rig)
    if not (plan and (baked_pose or rig.dhik_stored_pose)):
        return
    solved_names, inactive_names = set[str](), set[str]()
    for chain in (chain for chain in rig.dhik_chains if chain.enabled and not chain.use_live):
        status = plan.statuses.get(chain.uid)
        names = inactive_names if status and status.level == "INACTIVE" else solved_names
        try:
            names.update(bone.name for bone in get_chain_bones(chain))
        except ChainError:  # Its bones are unknown, so keep all but those of live chains.
            live_chains = (chain for chain in plan.chains.values() if chain.is_live)
            names |= load_pose(rig).keys() - {
                name for chain in live_chains for name in chain.bone_names
            }
    if not all(chain.is_live for chain in plan.chains.values()):
        for job in group_chains(rig, plan.chains.values()):
            solved_names.update(job.list_button_keys())
    update_stored_pose(rig, solved_names, inactive_names, baked_pose, lookup.written_channels)
    mark_bones(rig, load_pose(rig))


def _update_triggers(rigs: list[Rig], current_jobs: set[Job]) -> None:
    """Update `rigs`, and any other rig whose jobs have entered or left a cycle.

    Args:
        current_jobs: The jobs whose triggers are known to be up to date.
    """
    records, updated = list(map(runtime.get_record, rigs)), set(rigs)
    if any(map(_may_join_cycle, records)):
        others = filter(_may_join_cycle, list(runtime.records.values()))
        records += (record for record in others if record.plan and record.plan.rig not in updated)
    _, errors = order_jobs([job for record in records for job in record.live_jobs])
    for record in records:
        plan: Any = record.plan
        cycle_errors = {job: errors[job] for job in record.live_jobs if job in errors}
        if plan.rig in updated or (cycle_errors != record.cycle_errors and is_writable(plan.rig)):
            update_triggers(
                plan.rig, [job for job in record.live_jobs if job not in errors], current_jobs
            )
        record.cycle_errors = cycle_errors


def _may_join_cycle(record: RigRecord) -> bool:
    """Return whether a rig is in a cycle, or reads another rig and so can be in one with it."""
    return bool(record.cycle_errors) or any(job.reads_other_rig for job in record.live_jobs)


def _capture_missing_sides(rigs: list[Rig], known_chains: Collection[int]) -> None:
    for plan in (runtime.get_record(rig).plan for rig in rigs):
        for chain in plan.rig.dhik_chains if plan else ():
            is_new = plan and chain.uid in plan.chains and chain.uid not in known_chains
            if is_new and is_missing_side(chain):
                capture_sides(chain, bpy.context.evaluated_depsgraph_get())


def _find_read_bones(rigs: list[Rig]) -> dict[Rig, set[str]]:
    """Return the bones of each rig whose rotation channels some driver in the file reads."""
    bone_names: dict[Any, set[str]] = {rig: set() for rig in rigs}
    user_map: Any = bpy.data.user_map(subset=rigs) if rigs else {}
    users = set[ID](rigs).union(*user_map.values())
    users |= {tree for user in users if (tree := getattr(user, "node_tree", None))}
    for curve in (curve for user in users for curve in get_drivers(user)):
        if any(
            ".rotation_" in variable.targets[0].data_path for variable in curve.driver.variables
        ):
            for node in find_driver_sources(curve):
                if node.type is NodeType.BONE_ROTATION and node.owner in bone_names:
                    bone_names[node.owner].add(node.bone_name)
    return bone_names
