"""A whole character with controls, against four of Blender's IK constraints on the same rig."""

import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import bpy
import numpy as np
from adapters import set_extension_enabled
from measurement import Row, measure_seconds, measure_steps
from motion import sample_sine_waves
from scene_objects import activate_object, get_scene, insert_keyframes, set_frame_count
from scenes import PERIOD, find_real_rig

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests"))

from characters import CONVENTIONS, create_humanoid

FRAME_COUNT, ROUND_COUNT = 120, 5
LIVE_GOAL = 0.5
"""A character may take twice as long as the four constraints."""
LARGE_BONE_COUNT, ADDING_SECONDS = 700, 1.0
_REPEAT_SECONDS = 0.15
_PEER = "four IK constraints"

_operators: Any = bpy.ops
RigBuilder = Callable[[], Any]


def measure_rows(quick: bool = False) -> Iterator[Row]:
    yield from measure_goal_rows()
    if quick:
        return
    for name in ("quaternius_female.glb", "m2m_fox_in_place.glb"):
        if path := find_real_rig(name):
            yield _measure_pair(
                f"a frame of {name}", partial(_import_rig, path), _list_frames, LIVE_GOAL
            )
    yield _measure_pair("dragging a hand's control", _create_rig, _list_drags)
    yield _measure_pair(f"baking {FRAME_COUNT} frames", _create_rig, _list_bakes)


def measure_goal_rows() -> Iterator[Row]:
    yield _measure_pair("a frame, with no mesh", _create_rig, _list_frames, LIVE_GOAL)
    set_extension_enabled(True)
    rounds = []
    for _ in range(3):
        _create_rig(LARGE_BONE_COUNT)
        rounds.append(measure_seconds(_operators.dhik.add_character_controls))
    label = f"Add Character Controls on {LARGE_BONE_COUNT} bones"
    # The first round recognizes the anatomy, and the others find it cached.
    yield Row(label, "one second", max(rounds), ADDING_SECONDS, goal=1)


def _measure_pair(
    label: str, build_rig: RigBuilder, list_steps: Any, goal: float | None = None
) -> Row:
    rounds, note = [], ""
    for _ in range(ROUND_COUNT):
        seconds = []
        for is_peer in (False, True):
            set_extension_enabled(True)
            rig = build_rig()
            hand_name, pulled_share = _animate_character(rig, is_peer)
            set_extension_enabled(not is_peer)
            steps = list_steps(rig, hand_name, is_peer)
            seconds.append(measure_steps(steps, _REPEAT_SECONDS * (len(steps) > 1)))
            note = f"the hips are pulled on {pulled_share:.0%} of the frames"
        rounds.append(seconds)
    dhik_seconds, peer_seconds = np.min(rounds, axis=0).mean(-1)
    return Row(label, _PEER, dhik_seconds, peer_seconds, goal, note=note)


def _create_rig(min_bone_count: int = 0) -> Any:
    """Create a humanoid with fingers and twist bones, and strands of hair up to that count."""
    bpy.ops.wm.read_homefile(use_empty=True)
    rig: Any = bpy.data.objects.new("Rig", bpy.data.armatures.new("Rig"))
    get_scene().collection.objects.link(rig)
    activate_object(rig)
    bpy.ops.object.mode_set(mode="EDIT")
    bones, generator = rig.data.edit_bones, np.random.default_rng(0)
    for name, parent, head, tail in create_humanoid(CONVENTIONS["unreal"], None, 0.2, 0.8).bones:
        bone = bones.new(name)
        bone.head, bone.tail, bone.parent = head, tail, parent and bones[parent]
    parent = bones["head"]
    for index in range(len(bones), min_bone_count):
        bone = bones.new(f"hair {index}")
        bone.parent = parent if index % 5 else bones["head"]
        bone.head = bone.parent.tail
        bone.tail, parent = np.array(bone.head) + generator.normal(0, 0.015, 3), bone
    bpy.ops.object.mode_set(mode="POSE")
    return rig


def _import_rig(path: Path) -> Any:
    bpy.ops.wm.read_homefile(use_empty=True)
    bpy.ops.import_scene.gltf(filepath=str(path))
    rig: Any = next(owner for owner in bpy.data.objects if owner.type == "ARMATURE")
    rig.animation_data_clear()
    bpy.data.batch_remove(bpy.data.actions)
    activate_object(rig)
    bpy.ops.object.mode_set(mode="POSE")
    for bone in rig.pose.bones:
        bone.matrix_basis.identity()
    return rig


def _animate_character(rig: Any, is_peer: bool) -> tuple[str, float]:
    """Key the hips and four targets. Return a hand's control, and how often it pulls the hips.

    The peer keeps only those four of the controls, so it evaluates no pole, chest or look-at.
    """
    _operators.dhik.add_character_controls()
    limbs = [chain for chain in rig.dhik_chains if chain.pull]
    hips, bones = rig.pose.bones[limbs[0].hips_bone], rig.pose.bones
    waves = sample_sine_waves(FRAME_COUNT, len(limbs) + 2, PERIOD)
    chords = [bones[chain.tip_bone].head - bones[chain.root_bone].head for chain in limbs]
    size = chords[0].length
    for index, (chain, chord) in enumerate(zip(limbs, chords, strict=True)):
        offsets = size * 0.1 * waves[:, index] - 0.2 * np.array(chord)
        offsets[:, 1] -= size * (0.5 + 0.6 * waves[:, index, 0]) * (index == len(limbs) - 1)
        insert_keyframes(bones[chain.target_bone], "location", offsets)
    insert_keyframes(hips, "location", 0.03 * size * waves[:, -1])
    set_frame_count(FRAME_COUNT)
    pulled_count, hand_name = 0, limbs[-1].target_bone
    for frame in range(1, FRAME_COUNT + 1):
        get_scene().frame_set(frame)
        fk_head = hips.bone.matrix_local @ hips.location
        pulled_count += (hips.head - fk_head).length > 1e-4 * size
    if is_peer:
        _replace_chains(
            rig, [(chain.root_bone, chain.tip_bone, chain.target_bone) for chain in limbs]
        )
    else:
        look_at = next(chain.target_bone for chain in rig.dhik_chains if chain.solver == "AIM")
        insert_keyframes(bones[look_at], "location", 0.5 * size * waves[:, -2])
    return hand_name, pulled_count / FRAME_COUNT


def _replace_chains(rig: Any, limbs: list[tuple[str, str, str]]) -> None:
    rig.dhik_chains.clear()
    bpy.context.evaluated_depsgraph_get()
    target_names = {target_name for *_, target_name in limbs}
    names = {bone.name for bone in rig.pose.bones if bone.dhik_control} - target_names
    bpy.ops.object.mode_set(mode="EDIT")
    for name in names:
        rig.data.edit_bones.remove(rig.data.edit_bones[name])
    bpy.ops.object.mode_set(mode="POSE")
    for root_name, tip_name, target_name in limbs:
        tip = rig.pose.bones[tip_name]
        constraint = tip.constraints.new("IK")
        constraint.target, constraint.subtarget, constraint.use_tail = rig, target_name, False
        constraint.chain_count = tip.parent_recursive.index(rig.pose.bones[root_name]) + 1


def _list_frames(*_: Any) -> list[Callable[[], object]]:
    return [partial(get_scene().frame_set, frame) for frame in range(1, FRAME_COUNT + 1)]


def _list_drags(rig: Any, hand_name: str, _: bool) -> list[Callable[[], object]]:
    def move_hand(distance: float) -> None:
        rig.pose.bones[hand_name].location.y = -distance
        bpy.context.evaluated_depsgraph_get()

    return [partial(move_hand, distance) for distance in np.linspace(0, 1, 20)]


def _list_bakes(rig: Any, _: str, is_peer: bool) -> list[Callable[[], object]]:
    if not is_peer:
        return [_operators.dhik.bake]
    bpy.ops.pose.select_all(action="DESELECT")
    for tip in (bone for bone in rig.pose.bones if "IK" in bone.constraints):
        for bone in (tip, *tip.parent_recursive[: tip.constraints["IK"].chain_count]):
            (bone if hasattr(bone, "select") else bone.bone).select = True
    options = {"visual_keying": True, "channel_types": {"ROTATION"}, "bake_types": {"POSE"}}
    return [partial(_operators.nla.bake, frame_start=1, frame_end=FRAME_COUNT, **options)]
