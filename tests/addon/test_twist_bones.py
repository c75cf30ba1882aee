"""`Chain.twist_bones`."""

import bpy
import numpy as np
import pytest
from scenes import (
    activate_object,
    add_chain,
    animate_target,
    assert_close,
    connect_points,
    create_armature,
    get_chain_points,
    get_joints,
    get_relative_error,
    reopen_as_library,
    sample_joints,
    save_and_reopen,
)

ARM = [(0.2, 0, 0), (0.35, 0.02, 0), (0.5, 0.04, 0), (0.65, 0.02, 0), (0.8, 0, 0), (0.9, 0, 0)]
TWIST_BONES = ["l1", "l3"]


def create_twist_arm():
    """Return a chain over the arm l0 to l4. The bones l1 and l3 continue their parents."""
    rig = create_armature(
        [("chest", None, (0, 0, -1), (0, 0, 0)), *connect_points(ARM, "l", "chest")]
    )
    chain = add_chain(rig, "l0", "l4", use_tail=False)
    for name in TWIST_BONES:
        chain.twist_bones.add().name = name
    chain.target.location = (0.5, -0.15, 0.1)
    get_joints(rig)
    return chain


def list_twist_bones(chain):
    return sorted(item.name for item in chain.twist_bones if item.name)


def list_straight_bones(chain):
    """Return the names of the bones that are in line with their parent."""
    links = np.diff(get_chain_points(chain), axis=0)
    links /= np.linalg.norm(links, axis=1, keepdims=True)
    is_straight = np.linalg.norm(np.diff(links, axis=0), axis=1) < 1e-5
    return [f"l{index + 1}" for index in np.flatnonzero(is_straight)]


def test_twist_bones_do_not_bend_live_solved_or_baked():
    chain, frames = create_twist_arm(), [1, 6, 20]
    rig = chain.id_data
    animate_target(chain)
    live = sample_joints(rig, frames)
    assert list_straight_bones(chain) == TWIST_BONES
    assert get_relative_error(chain) < 1e-5
    bpy.ops.dhik.bake(frame_start=1, frame_end=20)
    assert_close(sample_joints(rig, frames), live)
    bpy.ops.dhik.unbake()
    chain.use_live = False
    bpy.ops.dhik.solve()
    assert_close(get_joints(rig), live[-1])


def test_edits_by_a_script_apply():
    chain = create_twist_arm()
    chain.twist_bones[0].name = "chest"
    assert list_straight_bones(chain) == ["l3"]
    chain.twist_bones.add().name = "l1"
    assert list_straight_bones(chain) == TWIST_BONES
    chain.twist_bones.clear()
    bpy.context.scene.frame_set(2)
    assert list_straight_bones(chain) == []


def test_names_of_other_bones_are_ignored():
    chain = create_twist_arm()
    expected = get_joints(chain.id_data)
    for name in ("l0", "l4", "chest", "missing", "", "l1"):
        chain.twist_bones.add().name = name
    assert_close(get_joints(chain.id_data), expected, 0)
    assert chain.status == "On target"


def test_second_bake_notices_an_edit_but_no_rename(capfd):
    chain = create_twist_arm()
    animate_target(chain)
    bpy.ops.dhik.bake()
    chain.id_data.pose.bones["l1"].name = "upper_twist"
    bpy.ops.dhik.bake()
    assert "left as it was baked" in capfd.readouterr().out
    bpy.ops.dhik.toggle_twist_bone(bone="l3")
    bpy.ops.dhik.bake()
    assert (list_straight_bones(chain), chain.status) == (["l1"], "Baked")


def test_twist_bones_follow_renames(tmp_path):
    rig = create_twist_arm().id_data
    rig.pose.bones["l1"].name = "upper_twist"
    get_joints(rig)
    save_and_reopen(tmp_path)
    assert list_twist_bones(bpy.data.objects["Rig"].dhik_chains[0]) == ["l3", "upper_twist"]


def test_operator_toggles_named_or_active_bone():
    chain = create_twist_arm()
    bones = chain.id_data.data.bones
    bpy.ops.dhik.toggle_twist_bone(bone="l1")
    assert chain.twist_bones.keys() == ["l3"]
    bones.active = bones["l2"]
    bpy.ops.dhik.toggle_twist_bone()
    assert list_twist_bones(chain) == ["l2", "l3"]
    for name in ("l0", "l4", "chest", "missing"):
        with pytest.raises(RuntimeError, match='between "l0" and "l4"'):
            bpy.ops.dhik.toggle_twist_bone(bone=name)


def test_override_keeps_edited_twist_bones(tmp_path):
    chain = create_twist_arm()
    reopen_as_library([chain.id_data, chain.target], tmp_path, as_override=True)
    expected = set(TWIST_BONES)
    for name in ("l2", "l1", "l3", "l2", "l1", "l3", "l2"):
        activate_object(bpy.data.objects["Rig", None])
        bpy.ops.dhik.toggle_twist_bone(bone=name)
        expected ^= {name}
        save_and_reopen(tmp_path)
        chain = bpy.data.objects["Rig", None].dhik_chains[0]
        assert list_twist_bones(chain) == sorted(expected)
        assert set(list_straight_bones(chain)) == expected - {"l2"}  # It is bent at rest.
