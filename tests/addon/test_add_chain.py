"""Add Chain derives its bones and empties from the selection."""

from itertools import product
from random import Random

import bpy
import numpy as np
import pytest
from scenes import (
    add_chain,
    assert_close,
    connect_points,
    create_armature,
    create_simple_rig,
    create_torso,
    get_chain_length,
    get_chain_points,
    get_evaluated,
    get_orientation,
    get_relative_error,
    load_real_rig,
    make_curved_points,
    measure_angle,
    move_target_inward,
    select_bones,
)


def select_only(rig, names):
    select_bones(rig, names)
    rig.data.bones.active = None


@pytest.mark.parametrize(
    ("selected", "ends"),
    [
        (["l2"], [("l0", "l2")]),
        (["s2"], [("s0", "s2")]),
        (["s1", "l1"], [("s1", "l1")]),
        (["l0", "l1", "l2"], [("l0", "l2")]),
        (["l2", "r1"], [("l0", "l2"), ("r0", "r1")]),
        (["s0", "l2", "r2"], [("s0", "l2"), ("s0", "r2")]),
    ],
)
def test_selection_determines_root_and_tip(selected, ends):
    select_only(rig := create_torso(), selected)
    bpy.ops.dhik.add_chain()
    assert sorted((chain.root_bone, chain.tip_bone) for chain in rig.dhik_chains) == ends
    assert bpy.context.mode == "POSE"


def test_empty_selection_is_rejected():
    select_only(create_torso(), [])
    with pytest.raises(RuntimeError, match="Select the bones"):
        bpy.ops.dhik.add_chain()


def test_limb_preset_targets_tip_head_and_rotation():
    select_only(rig := create_torso(), ["l2"])
    bpy.ops.dhik.add_chain(preset="LIMB")
    (chain,) = rig.dhik_chains
    assert (chain.use_tail, chain.use_rotation) == (False, True)
    assert chain.target.location[:] == pytest.approx(rig.pose.bones["l2"].head[:])


def test_empties_get_chain_name_scaled_size_and_rig_collection():
    rig = create_simple_rig(make_curved_points(4, 300))
    rig.scale = (0.01,) * 3
    for _ in range(2):
        chain = add_chain(rig)
        bpy.ops.dhik.add_pole()
    empties = [owner for owner in rig.users_collection[0].objects if owner != rig]
    names = sorted(empty.name for empty in empties)
    assert names == ["b3 Pole", "b3 Target", "b3.001 Pole", "b3.001 Target"]
    for empty in empties:
        assert (
            0.02
            < empty.empty_display_size * empty.matrix_world.median_scale / get_chain_length(chain)
            < 0.1
        )


def test_snake_tail_solves_as_helix():
    select_only(rig := load_real_rig("m2m_snake.glb"), ["tail_tip"])
    bpy.ops.dhik.add_chain()
    (chain,) = rig.dhik_chains
    chain.solver, chain.shape = "SHAPE", "HELIX"
    move_target_inward(chain, 0.6)
    bpy.ops.dhik.solve()
    assert (chain.root_bone, chain.status) == ("neck", "On target")
    assert get_relative_error(chain) < 1e-5


def hide_bones(rig, names, method):
    collections = rig.data.collections
    group = collections.new("Group")
    collection = collections.new("Hidden", parent=group)
    for name in names:
        collection.assign(rig.data.bones[name])
    if method == "bone":
        for bone in map(rig.pose.bones.get, names):
            (bone if hasattr(bone, "select") else bone.bone).hide = True
    elif method == "solo":
        solo = collections.new("Solo")
        solo.is_solo = True
        for bone in (bone for bone in rig.data.bones if bone.name not in names):
            solo.assign(bone)
        if bpy.app.version >= (5, 0):  # Before that, a bone in no collection stays visible.
            collection.unassign(rig.data.bones[names[0]])
    else:
        (group if method == "parent collection" else collection).is_visible = False
    visible_names = {bone.name for bone in bpy.context.visible_pose_bones}
    assert visible_names == set(rig.pose.bones.keys()).difference(names)


@pytest.mark.parametrize("selected", [None, ["b2"]])
@pytest.mark.parametrize("method", ["bone", "collection", "parent collection", "solo"])
def test_hidden_bones_are_ignored(method, selected):
    select_only(rig := create_simple_rig(make_curved_points(4)), selected)
    hide_bones(rig, ["hips", "b0", "b3"], method)
    bpy.ops.dhik.add_chain()
    assert [(chain.root_bone, chain.tip_bone) for chain in rig.dhik_chains] == [("b1", "b2")]


def test_hidden_active_bone_is_no_selection():
    select_only(rig := create_torso(), ["l2"])
    rig.data.bones.active = rig.data.bones["l2"]
    hide_bones(rig, ["l2"], "collection")
    with pytest.raises(RuntimeError, match="Select the bones"):
        bpy.ops.dhik.add_chain()


@pytest.mark.parametrize(
    ("tail_offset", "selected", "use_tail"),
    [((0, 0, 0.1), "b3", False), ((0, 0, 0.1), "b2", False), ((0, 0.1, 0), "b3", True)],
)
def test_chain_ends_on_tail_only_if_bones_point_along_it(tail_offset, selected, use_tail):
    bones = connect_points([(0, 0.2 * index, 0) for index in range(5)])
    rig = create_armature([(*bone[:3], np.add(bone[2], tail_offset)) for bone in bones])
    select_only(rig, [selected])
    bpy.ops.dhik.add_chain()
    assert (rig.dhik_chains[0].use_tail, rig.dhik_chains[0].status) == (use_tail, "On target")
    assert add_chain(rig, tip=selected).use_tail


@pytest.mark.parametrize("start_bend", [0, 0.01])
@pytest.mark.parametrize(
    "location", [(0.5, 0.7, 0), (-0.5, 0.7, 0), (0.2, 0.6, -0.5), (0, 0.7, 0.5)]
)
def test_add_pole_preserves_curled_pose(start_bend, location):
    points = [(start_bend * index * (4 - index), 0.25 * index, 0) for index in range(5)]
    chain = add_chain(create_simple_rig(points))
    chain.target.location = location
    expected = get_chain_points(chain)
    orientation = get_orientation(chain.rig, "b3")
    bpy.ops.dhik.add_pole()
    assert_close(get_chain_points(chain), expected, 0.01)
    assert measure_angle(get_orientation(chain.rig, "b3"), orientation) < 0.05


def get_bone_orientations(rig):
    return np.array([bone.matrix.to_quaternion() for bone in get_evaluated(rig).pose.bones])


@pytest.mark.parametrize(
    "file",
    [
        "cmu_jumping_jacks.bvh",
        "cmu_stairs.bvh",
        "khronos_fox.glb",
        "makehuman_twist_rig.bvh",
        "pab_walk.fbx",
    ],
)
def test_target_on_tip_preserves_orientations(file):
    """The chains are some links of zero length, and a seeded sample of the others."""
    rig = load_real_rig(file)
    if file.startswith("makehuman"):  # Its clip moves every joint to one point.
        rig.animation_data_clear()
        for bone in rig.pose.bones:
            bone.location = (0, 0, 0)
    bpy.context.scene.frame_set(10)
    bones = rig.data.bones
    ends = [(root.name, tip.name) for tip in bones for root in tip.parent_recursive]
    zero_links = [
        (tip.parent.name, tip.name)
        for tip in bones
        if tip.parent and (tip.head_local - tip.parent.head_local).length < 1e-4
    ]
    expected = get_bone_orientations(rig)
    for (root, tip), preset in product(
        [*zero_links[:8], *Random(0).sample(ends, 12)], ("CHAIN", "LIMB")
    ):
        bpy.ops.dhik.add_chain(root_bone=root, tip_bone=tip, preset=preset)
        angles = list(map(measure_angle, get_bone_orientations(rig), expected))
        assert np.degrees(max(angles)) < 0.1, (root, tip, preset)
        bpy.ops.dhik.remove_chain()
