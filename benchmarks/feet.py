"""Lock Feet on captures, with the five measures in each note."""

import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import bpy
import numpy as np
from adapters import get_dhik_operators
from measurement import Row, create_scaling_row, measure_peak_memory, measure_seconds
from scenes import find_real_rig

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests"))

from bl_ext.user_default.dhik.dhik_addon.blender.actions import get_all_curves
from bl_ext.user_default.dhik.dhik_addon.blender.keyframes import (
    make_linear_keyframes,
    read_keyframes,
    write_keyframes,
)
from capture_files import CAPTURES, list_capture_legs, read_capture
from foot_measures import measure_clip

_ROUND_COUNT = 3
_SHORT_FRAME_COUNT = 10_000


def measure_rows(quick: bool = False) -> Iterator[Row]:
    for file_name in list(CAPTURES)[: 1 if quick else None]:
        if path := find_real_rig(file_name):
            yield _measure_capture(Path(path))
    if not quick and (path := find_real_rig("cmu_walk_turn.bvh")):
        for unit, measure in (("seconds", measure_seconds), ("bytes", measure_peak_memory)):
            costs = []
            for frame_count in (_SHORT_FRAME_COUNT, 10 * _SHORT_FRAME_COUNT):
                _repeat_clip(_import_capture(Path(path)), frame_count)
                costs.append(measure(get_dhik_operators().lock_feet))
            yield create_scaling_row("100,000 frames", costs[0], costs[1], unit)  # pyright: ignore[reportArgumentType]


def _measure_capture(path: Path) -> Row:
    rig, operators = _import_capture(path), get_dhik_operators()
    frame_rate, source = CAPTURES[path.name][0], read_capture(rig, path.name)
    seconds = [measure_seconds(operators.lock_feet)]
    locked = read_capture(rig, path.name)
    for _ in range(_ROUND_COUNT - 1):
        operators.revert_clip()
        seconds.append(measure_seconds(operators.lock_feet))
    before, after = (measure_clip(clip, source, frame_rate) for clip in (source, locked))
    note = (
        f"slide {before.slide:.3f} to {after.slide:.4f} L/s, "
        f"knee speed {after.knee_speed / before.knee_speed:.2f}×, "
        f"straight knees {before.straight_share:.1%} to {after.straight_share:.1%}, "
        f"displacement {after.displacement:.3f} L, penetration {after.penetration:.4f} L"
    )
    peer_seconds = min(_measure_native_bake(path) for _ in range(_ROUND_COUNT))
    return Row(path.name, "nla.bake of the legs", min(seconds), peer_seconds, goal=1, note=note)


def _measure_native_bake(path: Path) -> float:
    rig, names = _import_capture(path), np.ravel(list_capture_legs(path.name))
    bpy.ops.object.mode_set(mode="POSE")
    for bone in rig.pose.bones:
        (bone if hasattr(bone, "select") else bone.bone).select = bone.name in names
    first, last = map(int, rig.animation_data.action.frame_range)
    options: Any = {"frame_start": first, "frame_end": last, "bake_types": {"POSE"}}
    return measure_seconds(partial(bpy.ops.nla.bake, visual_keying=True, **options))


def _import_capture(path: Path) -> Any:
    bpy.ops.wm.read_homefile(use_empty=True)
    load = bpy.ops.import_anim.bvh if path.suffix == ".bvh" else bpy.ops.import_scene.fbx
    load(filepath=str(path))
    rig = next(owner for owner in bpy.data.objects if owner.type == "ARMATURE")
    bpy.context.view_layer.objects.active = rig
    return rig


def _repeat_clip(rig: Any, frame_count: int) -> None:
    """Play the clip, less its T-pose, forward and backward for `frame_count` frames."""
    for curve in get_all_curves(rig.animation_data.action):
        values = read_keyframes(curve, ("co",))["co"][1:, 1]
        repeated = np.resize(np.concatenate([values, values[-2:0:-1]]), frame_count)
        write_keyframes(curve, make_linear_keyframes(np.arange(frame_count) + 1.0, repeated))
