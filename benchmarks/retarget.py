"""Retarget with locked feet, against Copy Rotation constraints and `nla.bake`, on real captures."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import bpy
import numpy as np
from adapters import set_extension_enabled
from measurement import Row, create_scaling_row, measure_peak_memory, measure_seconds
from scene_objects import activate_object
from scenes import find_real_rig

GOAL, ROUND_COUNT = 3, 3
CHARACTER = "quaternius_female.glb"
CAPTURES = (
    "cmu_walk_turn.bvh",
    "cmu_jumping_jacks.bvh",
    "cmu_stairs.bvh",
    "fair_zombie.bvh",
    "rokoko_video_dance.bvh",
    "rocketbox_turn_to_walk.fbx",
    "pab_walk.fbx",
)
_PEER = "Copy Rotation and nla.bake"

_operators: Any = bpy.ops


def measure_rows(quick: bool = False) -> Iterator[Row]:
    set_extension_enabled(True)
    if not (character := find_real_rig(CHARACTER)):
        return
    paths = list(filter(None, map(find_real_rig, CAPTURES[:1] if quick else CAPTURES)))
    for path in paths:
        for has_mesh in (True, False):
            yield _compare(path, character, has_mesh)
    for path in paths[:1]:
        yield from _measure_scaling(path, character, 10_000 if quick else 100_000)


def _compare(capture: Path, character: Path, has_mesh: bool) -> Row:
    rounds, frame_count = [], 0
    for _ in range(ROUND_COUNT):
        source, rig = _load_pair(capture, character, has_mesh)
        first, last = map(int, source.animation_data.action.frame_range)
        seconds = measure_seconds(partial(_operators.dhik.retarget, source=source.name))
        _operators.dhik.revert_clip()
        peer_seconds = measure_seconds(partial(_bake_constraints, source, rig, first, last))
        rounds.append((seconds, peer_seconds))
        frame_count = last - first + 1
    label = f"{capture.name}, {frame_count:,} frames, {'skinned' if has_mesh else 'no mesh'}"
    return Row(label, _PEER, *np.min(rounds, 0).tolist(), goal=GOAL)


def _measure_scaling(capture: Path, character: Path, frame_count: int) -> Iterator[Row]:
    costs = []
    for count in (frame_count // 10, frame_count):
        source, _ = _load_pair(capture, character, has_mesh=False)
        _extend_clip(source.animation_data.action, count)
        retarget = partial(_operators.dhik.retarget, source=source.name)
        seconds = measure_seconds(retarget)
        _operators.dhik.revert_clip()
        costs.append((seconds, measure_peak_memory(retarget)))
    (small_seconds, small_bytes), (seconds, peak_bytes) = costs
    label = f"{frame_count // 10:,} to {frame_count:,} frames"
    yield create_scaling_row(label, small_seconds, seconds)
    yield create_scaling_row(label, small_bytes, peak_bytes, unit="bytes")


def _load_pair(capture: Path, character: Path, has_mesh: bool) -> tuple[Any, Any]:
    bpy.ops.wm.read_homefile(use_empty=True)
    importers = {
        ".bvh": _operators.import_anim.bvh,
        ".fbx": _operators.import_scene.fbx,
        ".glb": _operators.import_scene.gltf,
    }
    rigs = []
    for path in (capture, character):
        importers[path.suffix](filepath=str(path))
        rigs += [owner for owner in bpy.data.objects if owner.pose and owner not in rigs]
    if not has_mesh:
        bpy.data.batch_remove([owner for owner in bpy.data.objects if owner.type == "MESH"])
    activate_object(rigs[1])
    bpy.context.evaluated_depsgraph_get()
    return rigs[0], rigs[1]


def _bake_constraints(source: Any, rig: Any, first: int, last: int) -> None:
    """Constrain and bake only the bones of the map. It aligns no rest pose and locks no foot."""
    bpy.ops.object.mode_set(mode="POSE")
    bpy.ops.pose.select_all(action="DESELECT")
    for entry in (entry for entry in rig.dhik_bone_map if entry.source_bone):
        bone = rig.pose.bones[entry.name]
        constraint = bone.constraints.new("COPY_ROTATION")
        constraint.target, constraint.subtarget = source, entry.source_bone
        (bone if hasattr(bone, "select") else bone.bone).select = True
    _operators.nla.bake(
        frame_start=first,
        frame_end=last,
        visual_keying=True,
        clear_constraints=True,
        bake_types={"POSE"},
        channel_types={"LOCATION", "ROTATION"},
    )


def _extend_clip(action: Any, frame_count: int) -> None:
    """Play the keys after the first forward and backward in turn, for `frame_count` frames."""
    bags = action.layers[0].strips[0].channelbags if bpy.app.version >= (4, 4) else [action]
    for curve in bags[0].fcurves:
        points = curve.keyframe_points
        values = np.array([point.co.y for point in points[1:]])
        keys = np.c_[1 : frame_count + 1, np.resize([*values, *values[-2:0:-1]], frame_count)]
        points.add(frame_count - len(points))
        points.foreach_set("co", keys.astype(np.float32).ravel())
        curve.update()
