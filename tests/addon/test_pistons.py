"""Targets and poles at the head of a chain's root bone."""

import bpy
import numpy as np
import pytest
from mathutils import Matrix, Vector
from scenes import (
    activate_object,
    add_chain,
    add_constraint,
    add_driver,
    assert_apart,
    assert_close,
    create_armature,
    create_empty,
    create_torso,
    get_joints,
    insert_keys,
    move_target_inward,
    parent_to_bone,
    render_joints,
)

FRAMES = [1, 10, 4, 7]
BONES = {
    "cylinder": [
        ("base", None, (0, 0, 0), (0, 0, 1)),
        ("cylinder", "base", (0, 0, 0.3), (0.35, 0, 0.65)),
    ],
    "rod": [("boom", None, (0, 0, 1), (1, 0, 1)), ("rod", "boom", (0.7, 0, 1), (0.35, 0, 0.65))],
}
LAYOUTS = ("one rig", "two rigs", "no parents")
LINKS = ("bone", "child", "constraint")


def create_piston(layout="one rig", link="bone"):
    """Return the chains of a cylinder and a rod that aim at each other, with both heads keyed."""
    if layout == "one rig":
        rigs = [create_armature([*BONES["cylinder"], *BONES["rod"]])] * 2
    elif layout == "two rigs":
        rigs = [create_armature(bones, name) for name, bones in BONES.items()]
    else:
        rigs = [create_armature([(name, None, *BONES[name][1][2:])], name) for name in BONES]
    for rig, name in zip(rigs, BONES, strict=True):
        bpy.data.objects.remove(add_chain(rig, name, name).target)
        insert_keys(rig.pose.bones[name], "location", {1: (0, 0, 0), 10: (0.1, -0.05, 0.1)})
    if layout != "no parents":
        rotations = {1: (1, 0, 0, 0), 10: (1, 0.3, 0, 0.1)}
        insert_keys(rigs[1].pose.bones["boom"], "rotation_quaternion", rotations)
    chains = [rig.dhik_chains[name] for rig, name in zip(rigs, BONES, strict=True)]
    for chain, other in zip(chains, chains[::-1], strict=True):
        aim_at_root(chain, other, link)
    return chains


def aim_at_root(chain, other, link):
    rig, bone_name = other.id_data, other.root_bone
    chain.target = rig if link == "bone" else create_empty()
    if link == "bone":
        chain.target_bone = bone_name
    elif link == "child":
        parent_to_bone(chain.target, rig, bone_name)
        chain.target.location.y = -rig.data.bones[bone_name].length
    else:
        add_constraint(chain.target, "COPY_LOCATION", target=rig, subtarget=bone_name)


def get_bone_ends(chains):
    """Return the head and the tail of each chain's root, `(2, 2, 3)`."""
    return np.array(
        [
            get_joints(chain.id_data)[chain.id_data.pose.bones.find(chain.root_bone)]
            for chain in chains
        ]
    )


def assert_aimed(ends):
    for (head, tail), (other_head, _) in zip(ends, ends[::-1], strict=True):
        assert_close(Vector(tail - head).normalized(), Vector(other_head - head).normalized())


def play_piston(chains):
    poses = []
    for frame in FRAMES:
        bpy.context.scene.frame_set(frame)
        poses.append(get_bone_ends(chains))
        assert_aimed(poses[-1])
    assert_apart(poses[0], poses[1])
    return poses


@pytest.mark.parametrize("link", LINKS)
@pytest.mark.parametrize("layout", LAYOUTS)
def test_piston_agrees_live_solved_and_baked(layout, link, capfd):
    chains = create_piston(layout, link)
    rigs, live = {chain.id_data for chain in chains}, play_piston(chains)
    for rig in rigs:
        activate_object(rig)
        bpy.ops.dhik.bake(frame_start=1, frame_end=10)
    assert [chain.status for chain in chains] == ["Baked"] * 2
    assert_close(play_piston(chains), live)
    for rig in rigs:
        activate_object(rig)
        bpy.ops.dhik.unbake()
    for chain in chains:
        chain.use_live = False
    bpy.context.scene.frame_set(FRAMES[1])
    for rig in rigs:
        activate_object(rig)
        bpy.ops.dhik.solve()
    assert_close(get_bone_ends(chains), live[1])
    assert "cycle" not in "".join(capfd.readouterr())


@pytest.mark.parametrize("layout", LAYOUTS)
def test_piston_follows_edits(layout):
    chains = create_piston(layout)
    rod_rig = chains[1].id_data
    rod_rig.animation_data.action = None
    get_bone_ends(chains)
    for owner, name, value in (
        (rod_rig.pose.bones["rod"], "location", (0.2, 0.1, -0.3)),
        (rod_rig, "location", (0, 0.5, 0)),
        (rod_rig.data.bones["rod"], "use_local_location", False),
    ):
        setattr(owner, name, value)
        assert_aimed(get_bone_ends(chains))


def test_rig_in_rest_position_gives_its_rest_head():
    chains = create_piston("no parents")
    play_piston(chains)
    chains[1].id_data.data.pose_position = "REST"
    (head, tail), (rod_head, _) = get_bone_ends(chains)
    assert_close(Vector(tail - head).normalized(), Vector(rod_head - head).normalized())


def test_baking_one_chain_reads_keys_of_other_root():
    chains = create_piston()
    live = play_piston(chains)
    chains[1].enabled = False
    bpy.ops.dhik.bake(frame_start=1, frame_end=10)
    chains[1].enabled = True
    assert_close(play_piston(chains), live)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_piston_is_aimed_in_render(layout, tmp_path):
    chains = create_piston(layout, "child")
    for chain in chains:
        chain.target.hide_render = True
    bpy.context.scene.frame_end = 9
    rendered = render_joints([chain.id_data for chain in chains], tmp_path)
    assert len(rendered) == 3
    indices = [chain.id_data.pose.bones.find(chain.root_bone) for chain in chains]
    for joints in rendered.values():
        assert_aimed([ends[index] for ends, index in zip(joints, indices, strict=True)])


@pytest.mark.parametrize("link", ["child", "constraint"])
def test_moving_target_off_head_is_a_cycle_until_it_returns(link):
    chains = create_piston(link=link)
    play_piston(chains)
    for value in (0.5, 0):
        for target in (chain.target for chain in chains):
            if link == "child":
                target.location.x = value
            else:
                target.constraints[0].head_tail = value
        get_bone_ends(chains)
        assert [chain.status.startswith("A cycle") for chain in chains] == [bool(value)] * 2
    play_piston(chains)


@pytest.mark.parametrize("cause", ["use_rotation", "use_roll", "constraint", "driver"])
def test_real_cycle_is_reported(cause):
    chains = create_piston()
    controller = create_empty((0.05, 0, 0))
    for is_cycle, chain in enumerate(chains):
        bone = chain.id_data.pose.bones[chain.root_bone]
        if cause == "constraint":
            add_constraint(bone, "COPY_LOCATION", target=controller, mute=True)
        elif cause == "driver":
            add_driver(bone, "location", controller, "location[0]", index=0)
        else:
            setattr(chain, cause, True)
        get_bone_ends(chains)
        assert [other.status.startswith("A cycle") for other in chains] == [is_cycle] * 2
        if not is_cycle and cause != "use_rotation":
            play_piston(chains)


@pytest.mark.parametrize("link", LINKS)
def test_arms_reach_for_each_others_shoulders(link):
    rig = create_torso()
    for side in "lr":
        add_chain(rig, f"{side}0", f"{side}2")
    left, right = rig.dhik_chains
    for chain, other in ((left, right), (right, left)):
        aim_at_root(chain, other, link)
        chain.target.hide_viewport = link != "bone"
    rig.pose.bones["s1"].matrix_basis = Matrix.Rotation(0.5, 4, "X")
    get_joints(rig)
    assert [left.status, right.status] == ["On target"] * 2


def test_poles_may_be_on_root_heads():
    rig = create_torso()
    for side in "lr":
        move_target_inward(add_chain(rig, f"{side}0", f"{side}2"))
    for pole_bones in (("r0", "l0"), ("l0", "r0")):
        for chain, bone_name in zip(rig.dhik_chains, pole_bones, strict=True):
            chain.pole, chain.pole_bone = rig, bone_name
        get_joints(rig)
        assert all(chain.status.startswith("On target") for chain in rig.dhik_chains)
