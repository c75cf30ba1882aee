"""Control rigs: Add Limb on FK controls, tools on IK controls, and regenerating the rig."""

import addon_utils
import bpy
import numpy as np
import pytest
from mathutils import Euler, Vector
from scenes import (
    BENT_LEG,
    activate_object,
    add_constraint,
    assert_apart,
    assert_close,
    assign_action,
    connect_points,
    create_armature,
    create_empty,
    disable_extension,
    get_joints,
    get_keyframes,
    get_relative_error,
    insert_keys,
    move_target_inward,
    parent_to_bone,
    push_down_action,
    sample_joints,
    save_and_reopen,
    select_bones,
)

FRAMES = range(1, 21)
LIMBS = [
    ("basic_human", "hand_ik.L", ("upper_arm", "forearm", "hand")),
    ("basic_human", "foot_ik.L", ("thigh", "shin", "foot")),
    ("basic_quadruped", "front_foot_ik.L", ("front_thigh", "front_shin", "front_foot")),
    ("basic_quadruped", "foot_ik.L", ("thigh", "shin", "foot")),
]
IK_TOLERANCE = 5e-3
"""Blender's IK is iterative, and squashes Rigify's bones slightly."""


@pytest.fixture(scope="module")
def open_rig(tmp_path_factory):
    """Rigify stays enabled, since disabling it crashes Blender 4.3."""
    addon_utils.enable("rigify", default_set=True)
    directory = tmp_path_factory.mktemp("rigify")

    def open_named_rig(name):
        if not (path := directory / f"{name}.blend").exists():
            getattr(bpy.ops.object, f"armature_{name}_metarig_add")()
            bpy.ops.pose.rigify_generate()
            bpy.context.scene.frame_end = FRAMES[-1]
            bpy.ops.wm.save_as_mainfile(filepath=str(path))
        bpy.ops.wm.open_mainfile(filepath=str(path))
        activate_object(bpy.data.objects["rig"])
        return bpy.context.object

    return open_named_rig


def regenerate_rig(rig):
    action = rig.animation_data.action
    activate_object(bpy.data.objects["metarig"])
    bpy.ops.pose.rigify_generate()
    assign_action(rig, action)  # Rigify clears the animation data.


def activate_bone(rig, name):
    select_bones(rig, [name])
    rig.data.bones.active = rig.data.bones[name]


def sample_bones(rig, names, frames=FRAMES):
    return sample_joints(rig, frames)[:, [rig.pose.bones.find(name) for name in names]]


def list_keyed_bones(action):
    return {path.split('"')[1] for path, _ in get_keyframes(action)}


def animate_fk_limb(rig, segments):
    """Key a limb in FK. Return the names of its shown bones, and the bone with its switch."""
    bones = rig.pose.bones
    angles = [(-0.5, 0.2, 0.2), (0.7, 0, 0), (0.2, 0, 0)]
    for segment, angle in zip(segments, angles, strict=True):
        rotations = {1: Euler(np.multiply(angle, 0.3)), 20: Euler(angle)}
        keys = {frame: euler.to_quaternion() for frame, euler in rotations.items()}
        insert_keys(bones[f"{segment}_fk.L"], "rotation_quaternion", keys)
    insert_keys(bones["torso"], "location", {1: (0, 0, 0), 20: (0, -0.1, -0.05)})
    switch = bones[f"{segments[0]}_parent.L"]
    switch["IK_FK"] = 1.0
    rig.update_tag()
    return [f"ORG-{segment}.L" for segment in segments], switch


@pytest.mark.parametrize("metarig", ["basic_human", "basic_quadruped", "horse"])
def test_add_limb_works_on_every_hand_and_foot_control(open_rig, metarig):
    rig = open_rig(metarig)
    rig.pose.bones["root"].scale = (1.3, 1.3, 1.3)
    parts = ("hand", "foot", "toe", "hoof")
    names = [bone.name for bone in rig.pose.bones if bone.custom_shape and ".L" in bone.name]
    for name in [name for name in names if any(part in name for part in parts)]:
        activate_bone(rig, name)
        assert bpy.ops.dhik.add_chain(preset="LIMB") == {"FINISHED"}
        assert len(rig.dhik_chains) == ("_ik" not in name), name
        for chain in rig.dhik_chains:
            move_target_inward(chain)
            assert get_relative_error(chain) < 1e-4 and chain.status == "On target", name
            shown = rig.pose.bones.find("ORG-" + chain.tip_bone.replace("_fk", ""))
            assert_close(get_joints(rig)[shown, 0], chain.target.location, 1e-4)
            bpy.ops.dhik.remove_chain()


def test_fk_limb_solves_on_duplicated_rig(open_rig):
    activate_bone(open_rig("basic_human"), "hand_fk.L")
    bpy.ops.dhik.add_chain(preset="LIMB")
    move_target_inward(bpy.context.object.dhik_chains[0])
    bpy.ops.object.mode_set(mode="OBJECT")
    bpy.ops.object.duplicate()
    assert bpy.context.object.name == "rig.001"
    assert get_relative_error(bpy.context.object.dhik_chains[0]) < 1e-4


def test_fk_limb_keeps_shown_pose_bakes_only_controls_and_survives_regeneration(open_rig):
    rig, shown = open_rig("basic_human"), ["DEF-forearm.L", "DEF-hand.L"]
    rig.pose.bones["hand_ik.L"].location = (-0.1, -0.15, 0.05)
    posed = sample_bones(rig, shown, [1])
    activate_bone(rig, "hand_fk.L")
    bpy.ops.dhik.add_chain(preset="LIMB")
    assert_close(sample_bones(rig, shown, [1]), posed, 0.02)
    target = rig.dhik_chains[0].target
    start = target.location.copy()
    insert_keys(target, "location", {1: start, 20: start + Vector((-0.1, -0.2, 0.1))})
    expected = sample_bones(rig, shown)
    for _ in range(2):
        bpy.ops.dhik.bake()
    keyed = list_keyed_bones(rig.animation_data.action)
    assert keyed == {"upper_arm_fk.L", "forearm_fk.L", "hand_fk.L"}
    assert_close(sample_bones(rig, shown), expected, 1e-4)
    bpy.ops.dhik.unbake()
    assert not [action for action in bpy.data.actions if action.dhik_bake.slots]
    regenerate_rig(rig)
    assert_close(sample_bones(rig, shown)[:, 1], expected[:, 1], 1e-4)
    assert rig.dhik_chains[0].status == "On target"


@pytest.mark.parametrize(("metarig", "control", "segments"), LIMBS)
@pytest.mark.parametrize("has_pole", [False, True])
def test_ik_control_follows_fk_animation(open_rig, metarig, control, segments, has_pole):
    rig = open_rig(metarig)
    for bone in rig.pose.bones:
        bone.ik_stretch = 0
    shown, switch = animate_fk_limb(rig, segments)
    switch["pole_vector"] = has_pole
    expected, keys = sample_bones(rig, shown), get_keyframes(rig.animation_data.action)
    activate_bone(rig, control)
    for _ in range(2):
        bpy.ops.dhik.target_from_animation()
        assert switch["IK_FK"] == 0 and not rig.dhik_chains
        assert_close(sample_bones(rig, shown), expected, IK_TOLERANCE)
    assert len(rig.pose.bones[control].constraints) == 1
    followed = sample_bones(rig, [control])[:, 0, 0]
    rig.pose.bones[control].location.z += 0.03
    offsets = sample_bones(rig, [control])[:, 0, 0] - followed
    rest = rig.data.bones[control]
    assert_close(
        offsets,
        0.03 * np.array(rest.matrix_local.col[2].xyz if rest.use_local_location else (0, 0, 1)),
    )
    assert_apart(sample_bones(rig, shown), expected)
    bpy.ops.dhik.stop_following()
    assert switch["IK_FK"] == 1 and get_keyframes(rig.animation_data.action) == keys
    assert_close(sample_bones(rig, shown), expected)


@pytest.mark.parametrize(("metarig", "control", "segments"), LIMBS[::3])
def test_ik_control_is_pinned_baked_and_regenerated(open_rig, metarig, control, segments, tmp_path):
    rig = open_rig(metarig)
    shown, _ = animate_fk_limb(rig, segments)
    source = rig.animation_data.action
    keys, prop = get_keyframes(source), create_empty(name="Prop")
    insert_keys(prop, "location", {1: (0, 0, 0), 20: (0, 0.05, 0.1)})
    activate_bone(rig, control)
    bpy.ops.dhik.target_from_animation()
    bpy.ops.dhik.pin(frame_start=3, frame_end=6, ease=1)
    bpy.ops.dhik.pin(frame_start=10, frame_end=14, parent="Prop")
    expected = sample_bones(rig, [control, *shown])
    assert_close(expected[2:6, 0], expected[2, 0])
    for _ in range(2):
        bpy.ops.dhik.bake()
        assert_close(sample_bones(rig, [control, *shown]), expected, 1e-3)
    bake = rig.animation_data.action
    assert all(rig.pose.bones[name].custom_shape for name in list_keyed_bones(bake))
    assert control in list_keyed_bones(bake) and get_keyframes(source) == keys
    assert len(bpy.data.actions) == 3
    with disable_extension():
        assert_close(sample_bones(rig, [control, *shown]), expected, 1e-3)
    for action in (source, bake):
        assign_action(rig, action)
        assert_close(sample_bones(rig, [control, *shown]), expected, 1e-3)
    save_and_reopen(tmp_path)
    rig = bpy.data.objects["rig"]
    bpy.ops.dhik.unbake()
    assert len(bpy.data.actions) == 2 and get_keyframes(rig.animation_data.action) == keys
    assert_close(sample_bones(rig, [control, *shown]), expected, 1e-3)
    regenerate_rig(rig)
    assert_close(sample_bones(rig, [control, *shown]), expected, 1e-3)
    activate_bone(rig, control)
    bpy.ops.dhik.clear_pins()
    assert len(rig.pose.bones[control].constraints) == 1


@pytest.mark.parametrize("metarig", ["basic_human", "basic_quadruped"])
def test_conversion_is_repeatable_and_survives_regeneration(open_rig, metarig):
    rig = open_rig(metarig)

    def sample_switch_states():
        rig.pose.bones["foot_ik.L"].location = (0.03, -0.05, 0.1)
        samples = []
        for rig.pose.bones["thigh_parent.L"]["pole_vector"] in (True, False):
            rig.update_tag()
            samples.append(sample_bones(rig, ["ORG-shin.L", "ORG-foot.L"], [1]))
        return samples

    bpy.ops.dhik.convert_ik()
    counts = len(rig.dhik_chains), len(bpy.data.objects), len(rig.animation_data.drivers)
    expected, statuses = sample_switch_states(), [chain.status for chain in rig.dhik_chains]
    with pytest.raises(RuntimeError, match="IK constraint"):
        bpy.ops.dhik.convert_ik()
    for change_rig in (regenerate_rig, lambda rig: rig.dhik_rig_edits.clear()):
        change_rig(rig)
        assert_close(sample_switch_states(), expected, 1e-3)
        if not rig.dhik_rig_edits:  # A released version keeps no record.
            regenerate_rig(rig)
        activate_object(rig)
        assert bpy.ops.dhik.convert_ik() == {"FINISHED"}
        assert_close(sample_switch_states(), expected, 1e-3)
        assert [chain.status for chain in rig.dhik_chains] == statuses
        assert (len(rig.dhik_chains), len(bpy.data.objects)) == counts[:2]
        assert len(rig.animation_data.drivers) == counts[2]


def create_plain_ik_rig():
    """Create a leg with Blender's IK, no FK copy, no shapes and names of no convention."""
    rig = create_armature(
        [
            ("hips", None, (0, 0.1, 0.2), (0, 0, 0)),
            *connect_points([*BENT_LEG, (0, -0.2, -0.8)], parent="hips"),
            ("handle", None, BENT_LEG[-1], (0, 0.2, -0.8)),
        ]
    )
    bones, bpy.context.scene.frame_end = rig.pose.bones, FRAMES[-1]
    add_constraint(bones["b1"], "IK", target=rig, subtarget="handle", chain_count=2)
    activate_bone(rig, "handle")
    return rig


def test_plain_ik_control_follows_keys_under_its_constraint():
    rig = create_plain_ik_rig()
    bones = rig.pose.bones
    insert_keys(bones["b1"], "rotation_quaternion", {1: (1, 0, 0, 0), 20: (1, 0.2, 0, 0)})
    bones["b1"].constraints[0].mute = True
    expected = sample_joints(rig, FRAMES)[:, :4]
    bones["b1"].constraints[0].mute = False
    bpy.ops.dhik.target_from_animation()
    assert_close(sample_joints(rig, FRAMES)[:, :4], expected, 1e-3)


@pytest.mark.parametrize("playback", ["action", "strip", "range", "replace"])
@pytest.mark.parametrize("rotation_mode", ["QUATERNION", "ZXY"])
def test_control_bake_adds_pins_and_keeps_later_keys(playback, rotation_mode):
    rig = create_plain_ik_rig()
    control = rig.pose.bones["handle"]
    control.rotation_mode = rotation_mode
    insert_keys(control, "location", {1: (0, 0, 0), 20: (0.1, 0.1, 0.2)})
    insert_keys(create_empty(name="Prop"), "rotation_euler", {1: (0, 0, 0), 20: (0.3, 0, 0.5)})
    source = rig.animation_data.action
    keys = get_keyframes(source)
    if playback == "strip":
        push_down_action(rig)
    options = {"range": {"frame_start": 2, "frame_end": 20}, "replace": {"replace": True}}
    for pin in ({"frame_start": 5, "parent": "Prop"}, {"frame_start": 14}):
        bpy.ops.dhik.pin(frame_end=pin["frame_start"] + 3, ease=1, **pin)
        expected = sample_joints(rig, FRAMES)
        bpy.ops.dhik.bake(**options.get(playback, {}))
        assert all(constraint.mute for constraint in control.constraints)
        assert_close(sample_joints(rig, FRAMES), expected, 1e-4)
    insert_keys(rig.pose.bones["hips"], "scale", {1: (1, 1, 1)})
    bpy.ops.dhik.unbake()
    assert_close(sample_joints(rig, FRAMES), expected, 1e-4)
    assert keys.items() <= get_keyframes(source).items()
    assert "hips" in list_keyed_bones(rig.animation_data.action)


@pytest.mark.parametrize("setup", ["FK chain", "converted", "all clips", "earlier bake"])
def test_ik_hand_holds_prop_of_other_hand_through_bake(open_rig, setup):
    rig, shown = open_rig("basic_human"), ["DEF-hand.L", "DEF-hand.R"]
    insert_keys(rig.pose.bones["hand_ik.R"], "location", {1: (0.2, -0.2, 0), 20: (0.25, -0.2, 0)})
    insert_keys(
        rig.pose.bones["hand_ik.L"], "location", {1: (-0.2, -0.2, 0), 20: (-0.3, -0.2, 0.1)}
    )
    if setup == "FK chain":
        activate_bone(rig, "hand_fk.L")
        bpy.ops.dhik.add_chain(preset="LIMB")
        insert_keys(
            rig.dhik_chains[0].target, "location", {1: (0.4, -0.2, 1.3), 20: (0.3, -0.2, 1.4)}
        )
    elif setup == "converted":
        bpy.ops.dhik.convert_ik()
    parent_to_bone(create_empty(name="Prop"), rig, "DEF-hand.L")
    activate_bone(rig, "hand_ik.R")
    if setup == "earlier bake":
        bpy.ops.dhik.bake()
    unpinned = sample_bones(rig, shown)
    bpy.ops.dhik.pin(frame_start=5, frame_end=15, parent="Prop")
    expected = sample_bones(rig, shown)
    assert_apart(expected, unpinned)
    for _ in range(2):
        bpy.ops.dhik.bake_all_clips() if setup == "all clips" else bpy.ops.dhik.bake()
        assert_close(sample_bones(rig, shown), expected, 1e-3)
    bpy.ops.dhik.unbake()
    assert_close(sample_bones(rig, shown), expected, 1e-3)
    assert not [action for action in bpy.data.actions if action.dhik_bake.slots]
    bpy.ops.dhik.clear_pins()
    assert_close(sample_bones(rig, shown), unpinned, 1e-3)


def test_keyed_switch_keeps_its_keys_and_its_motion(open_rig):
    rig = open_rig("basic_human")
    shown, switch = animate_fk_limb(rig, LIMBS[0][2])
    switch.keyframe_insert('["IK_FK"]', frame=1)
    expected, keys = sample_bones(rig, shown), get_keyframes(rig.animation_data.action)
    activate_bone(rig, "hand_ik.L")
    bpy.ops.dhik.target_from_animation()
    assert_close(sample_bones(rig, shown), expected)
    assert_close(sample_bones(rig, ["hand_ik.L"])[:, 0, 0], expected[:, 2, 0], 1e-4)
    assert get_keyframes(rig.animation_data.action) == keys
