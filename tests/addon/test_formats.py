"""A file of each stored format loads completely. Each rig in it stores its expected poses.

formats/make.py made the files.
"""

from pathlib import Path

import bpy
import numpy as np
import pytest
from scenes import (
    activate_object,
    assert_apart,
    assert_close,
    get_keyframes,
    insert_keys,
    link_collection,
    sample_joints,
    save_and_reopen,
)

PATHS = sorted((Path(__file__).parent / "formats").glob("*.blend"))
PATHS_WITH_TOOLS = [path for path in PATHS if path.stem != "format-1"]
"""These also have a collection, a pin, carriers and a chain that is not live."""


def list_rigs():
    rigs = [owner for owner in bpy.context.scene.objects if owner.type == "ARMATURE"]
    assert len(rigs) >= 7
    return rigs


def assert_stored_poses(rig, name, is_baked_again=False):
    """Only the inner joints of a chain that FABRIK solves anew may differ, as CHANGELOG.md says."""
    frames = list(rig["frames"])
    poses = sample_joints(rig, frames)
    expected = np.reshape(rig[name], poses.shape)
    is_fixed = np.ones(poses.shape[:-1], bool)
    for chain in rig.dhik_chains:
        is_solved = chain.use_live and (is_baked_again or chain.status != "Baked")
        if name == "poses" and chain.solver == "FABRIK" and is_solved:
            first, last = map(rig.pose.bones.find, (chain.root_bone, chain.tip_bone))
            is_fixed[:, first : last + 1] = False
            is_fixed[:, first, 0] = True
            for frame_index, frame in enumerate(frames):
                bpy.context.scene.frame_set(frame)
                is_fixed[frame_index, last, 1] = chain.influence == 1
    assert_close(poses[is_fixed], expected[is_fixed], 1e-4)
    assert_close(poses, expected, 0.1)


def assert_rigs_are_intact():
    for rig in list_rigs():
        activate_object(rig)
        assert_stored_poses(rig, "poses")
        if bpy.ops.dhik.unbake.poll():
            bpy.ops.dhik.unbake()
            assert_stored_poses(rig, "poses")
        bpy.ops.dhik.reset_pose()
        assert_stored_poses(rig, "fk_poses")


@pytest.mark.parametrize("is_saved_again", [False, True])
@pytest.mark.parametrize("path", PATHS, ids=lambda path: path.stem)
def test_file_loads_completely(path, is_saved_again, tmp_path):
    bpy.ops.wm.open_mainfile(filepath=str(path))
    if is_saved_again:
        save_and_reopen(tmp_path)
    assert {rig.dhik_format for rig in list_rigs()} == {2}
    assert not any("dhik_deps" in rig for rig in list_rigs())
    assert_rigs_are_intact()


@pytest.mark.parametrize("path", PATHS, ids=lambda path: path.stem)
def test_channels_of_live_chains_hold_fk_pose(path):
    bpy.ops.wm.open_mainfile(filepath=str(path))
    rig = next(rig for rig in list_rigs() if "l1" in rig.pose.bones)
    rotations = [bone.rotation_quaternion for bone in rig.pose.bones if bone.name[0] == "l"]
    assert_close(rotations, [(1, 0, 0, 0), (0.9, 0.3, 0, 0), (1, 0, 0, 0)], 1e-7)


@pytest.mark.parametrize("is_linked", [False, True])
@pytest.mark.parametrize("path", PATHS, ids=lambda path: path.stem)
def test_appended_or_linked_rigs_play(path, is_linked, tmp_path):
    with bpy.data.libraries.load(str(path), link=is_linked) as (library, loaded):
        loaded.objects = library.objects
    for owner in loaded.objects:
        bpy.context.scene.collection.objects.link(owner)
    for _ in range(2):
        for rig in list_rigs():
            assert_stored_poses(rig, "poses")
        save_and_reopen(tmp_path)


@pytest.mark.parametrize("path", PATHS_WITH_TOOLS, ids=lambda path: path.stem)
def test_overridden_rigs_play_and_return_to_fk(path, tmp_path):
    link_collection(path, "Characters", as_override=True)
    for _ in range(2):
        for rig in list_rigs():
            assert_stored_poses(rig, "poses")
        save_and_reopen(tmp_path)
    names = [rig.name for rig in list_rigs() if rig.dhik_chains[0].status != "Baked"]
    for name in names:
        activate_object(bpy.data.objects[name, None])
        bpy.ops.dhik.reset_pose()
    for _ in range(2):
        for name in names:
            assert_stored_poses(bpy.data.objects[name, None], "fk_poses")
        save_and_reopen(tmp_path)


@pytest.mark.parametrize("path", PATHS_WITH_TOOLS, ids=lambda path: path.stem)
def test_stored_pin_and_carrier_can_be_edited(path):
    bpy.ops.wm.open_mainfile(filepath=str(path))
    rig = next(rig for rig in list_rigs() if rig.dhik_chains[0].target.constraints)
    activate_object(rig)
    pinned = sample_joints(rig, [11])
    (pin,) = (owner.dhik_pin for owner in bpy.data.objects if owner.dhik_role == "Pin")
    assert (pin.frame_start, pin.frame_end, pin.ease, pin.parent) == (6, 12, 3, "")
    pin.frame_end = 13
    assert_close(sample_joints(rig, [11]), pinned)
    bpy.ops.dhik.clear_pins()
    assert_apart(sample_joints(rig, [11]), pinned)
    object_count = len(bpy.data.objects)
    bpy.ops.dhik.target_from_animation()
    assert len(bpy.data.objects) == object_count
    assert rig.dhik_chains[0].target.location[:] == (0, 0, 0)


@pytest.mark.parametrize("path", PATHS, ids=lambda path: path.stem)
def test_stored_bake_can_be_baked_again_and_reverted(path):
    for bakes_again in (False, True):
        bpy.ops.wm.open_mainfile(filepath=str(path))
        rigs = [rig for rig in list_rigs() if rig.dhik_chains[0].status == "Baked"]
        assert len(rigs) == 2
        action_count = len(bpy.data.actions)
        for rig in rigs:
            activate_object(rig)
            if bakes_again:
                bpy.ops.dhik.bake()
                assert_stored_poses(rig, "poses", is_baked_again=True)
            bpy.ops.dhik.unbake()
            assert_stored_poses(rig, "poses")
            animation = rig.dhik_chains[0].target.animation_data
            assert animation.action and not animation.drivers
        # FABRIK gives other inner joints now, so its stored bake is kept unless it was replaced.
        # Baking again leaves a bake whose record shows an unchanged set-up.
        is_replaced = bakes_again and path.stem != "format-2-bakes"
        assert len(bpy.data.actions) == action_count - 1 - is_replaced


def test_edited_format_1_bake_loses_no_key():
    bpy.ops.wm.open_mainfile(filepath=str(PATHS[0].with_stem("format-1")))
    activate_object(rig := next(rig for rig in list_rigs() if rig.dhik_chains[0].status == "Baked"))
    insert_keys(rig.pose.bones["b2"], "rotation_quaternion", {7: (0.5, 0.5, 0.5, 0.5)})
    expected, keys = sample_joints(rig, range(1, 21)), get_keyframes(rig.animation_data.action)
    bpy.ops.dhik.bake()
    assert_close(sample_joints(rig, range(1, 21)), expected, 0)
    bpy.ops.dhik.bake(frame_start=1, frame_end=20)
    channel = 'pose.bones["b2"].rotation_quaternion', 1
    assert keys[channel] in [get_keyframes(action).get(channel) for action in bpy.data.actions]
