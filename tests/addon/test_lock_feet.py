"""Lock Feet: its result, its contacts, the ground, control rigs, and pins on a leg."""

import addon_utils
import bpy
import numpy as np
import pytest
from bl_ext.user_default.dhik.dhik_addon.blender.actions import get_all_curves
from bl_ext.user_default.dhik.dhik_addon.tools.capture import foot_locking
from capture_files import CAPTURES, read_capture, read_legs
from captures import WALKER_LEGS, create_ground, create_walker
from foot_measures import compute_knee_angles, list_missed_goals
from gaits import TOE_HEIGHT, make_stand, make_walk, remove_travel
from scenes import (
    activate_object,
    add_constraint,
    assert_close,
    create_empty,
    create_simple_rig,
    describe_file,
    get_joints,
    get_keyframes,
    insert_keys,
    load_real_rig,
    make_curved_points,
    push_down_action,
    sample_joints,
    save_and_reopen,
)

FRAMES = range(61)


def read_walker(rig, frames=FRAMES):
    return read_legs(rig, WALKER_LEGS, frames)


def assert_locked(rig, source):
    assert not list_missed_goals(list(read_walker(rig)), list(source), 30)


def assert_refused(pattern, **properties):
    bpy.context.scene.frame_set(1)
    before = describe_file()
    with pytest.raises(RuntimeError, match=pattern):
        bpy.ops.dhik.lock_feet(**properties)
    assert describe_file() == before


def list_keyed_bones(rig):
    paths = {path for path, _ in get_keyframes(rig.animation_data.action)}
    return {bone.name for bone in rig.pose.bones for path in paths if bone.path_from_id() in path}


@pytest.mark.parametrize("file_name", CAPTURES)
def test_capture_meets_five_goals(file_name):
    rig = load_real_rig(file_name)
    source = read_capture(rig, file_name)
    bpy.ops.dhik.lock_feet()
    missed = list_missed_goals(read_capture(rig, file_name), source, CAPTURES[file_name][0])
    assert missed.keys() <= ({"displacement"} if "video" in file_name else set())


@pytest.mark.parametrize("file_name", ["cmu_stairs.bvh", "cmu_walk_turn.bvh"])
def test_knees_do_not_pop_where_take_starts_in_lift_off(file_name):
    rig = load_real_rig(file_name)
    source = compute_knee_angles(read_capture(rig, file_name))
    bpy.ops.dhik.lock_feet()
    changes = compute_knee_angles(read_capture(rig, file_name)) - source
    assert np.abs(changes[:, :12]).max() < 15


@pytest.mark.parametrize(("rotation_mode", "mode"), [("QUATERNION", "OBJECT"), ("ZXY", "POSE")])
def test_result_is_a_copy_that_does_not_stack(rotation_mode, mode, tmp_path):
    rig = create_walker(rotation_mode=rotation_mode)
    bpy.ops.object.mode_set(mode=mode)
    source, source_keys = read_walker(rig), get_keyframes(bpy.data.actions["Walk"])
    bpy.ops.dhik.lock_feet()
    assert_locked(rig, source)
    keys = get_keyframes(rig.animation_data.action)
    save_and_reopen(tmp_path)
    rig = bpy.context.object
    bpy.ops.dhik.lock_feet()
    assert bpy.data.actions.keys() == ["Walk", "Walk Locked"]
    assert get_keyframes(rig.animation_data.action) == keys
    bpy.ops.dhik.revert_clip()
    assert bpy.data.actions.keys() == ["Walk"]
    assert get_keyframes(rig.animation_data.action) == source_keys


@pytest.mark.parametrize("operator", ["lock_feet", "revert_clip"])
@pytest.mark.parametrize("edit", [{"co": (3, 0.5)}, {"interpolation": "CONSTANT"}])
def test_edited_result_is_kept(operator, edit):
    rig = create_walker()
    bpy.ops.dhik.lock_feet()
    edited = rig.animation_data.action
    for name, value in edit.items():
        setattr(get_all_curves(edited)[1].keyframe_points[3], name, value)
    getattr(bpy.ops.dhik, operator)()
    assert rig.animation_data.action != edited and edited.use_fake_user


def test_transformed_rig_in_a_strip_is_locked():
    rig = create_walker()
    rig.scale, rig.rotation_euler, rig.location = (0.01,) * 3, (0, 0, 2), (0.03, 0, 0.02)
    push_down_action(rig, 10)
    source = read_walker(rig, range(10, 71))
    bpy.ops.dhik.lock_feet()
    assert rig.animation_data.nla_tracks[0].strips[0].action.name == "Walk Locked"
    assert not list_missed_goals(list(read_walker(rig, range(10, 71))), list(source), 30)


def test_cyclic_clip_still_repeats():
    rig = create_walker(remove_travel(make_walk(cycle_count=1)))
    for curve in get_all_curves(rig.animation_data.action):
        curve.modifiers.new("CYCLES")
    bpy.ops.dhik.lock_feet()
    assert_close(sample_joints(rig, range(31)), sample_joints(rig, range(60, 91)), 1e-4)


def test_edited_contacts_are_applied_until_detected_again():
    rig = create_walker()
    bpy.ops.dhik.lock_feet()
    contact_count = len(rig.dhik_contacts)
    assert {(item.bone, item.part) for item in rig.dhik_contacts} == {
        (bone, part) for bone in ("foot0", "foot1") for part in ("HEEL", "TOE")
    }
    while rig.dhik_contacts:
        bpy.ops.dhik.remove_contact()
    bpy.context.scene.frame_set(30)
    bpy.ops.dhik.add_contact()
    rig.dhik_contacts[0].frame_end = 42
    bpy.ops.dhik.lock_feet()
    toes = read_walker(rig)[0, :, 3]
    assert np.ptp(toes[30:43], axis=0).max() < 1e-4 < 0.005 < np.ptp(toes[:12], axis=0).max()
    rig.dhik_contacts[0].frame_end = 20
    assert_refused("ends on frame 20")
    rig.dhik_contacts[0].bone = "head"
    assert_refused("not a bone of a leg")
    bpy.ops.dhik.lock_feet(detect=True)
    assert len(rig.dhik_contacts) == contact_count


def test_refusals_change_nothing():
    create_simple_rig(make_curved_points(4))
    assert_refused("No legs")
    rig = create_walker(make_stand(np.linspace(3, 1, 20), np.zeros(20)))
    assert_refused("No foot contact")
    assert_refused("no object", ground="Hill")
    assert_refused("not a mesh", ground=create_empty().name)
    add_constraint(rig.pose.bones["shin0"], "COPY_ROTATION", target=create_empty())
    assert_refused('poses "shin0"')
    bpy.ops.dhik.add_chain(root_bone="thigh1", tip_bone="foot1")
    assert_refused("poses a leg")
    rig.animation_data.action = None
    assert_refused("has no clip")


def test_cancelling_at_any_step_changes_nothing():
    rig = create_walker()
    bpy.context.scene.frame_set(5)
    before, options = describe_file(), foot_locking.LockOptions()
    for step_count in (1, 3, 5, 9):
        steps = foot_locking.lock_active_clip(rig, options, bpy.context.evaluated_depsgraph_get())
        for _ in range(step_count):
            assert 0 <= next(steps).fraction <= 1
        steps.close()
        assert describe_file() == before and not rig.dhik_contacts


@pytest.mark.parametrize("is_hidden", [False, True])
def test_ground_is_read_with_its_modifiers_and_transform(is_hidden, capfd):
    gait = make_walk(cycle_count=2)
    rig, ground = create_walker(gait), create_ground(lambda y: -0.2 * y, [-1.5, 3])
    modifier = ground.modifiers.new("Displace", "DISPLACE")
    modifier.direction, modifier.strength, modifier.mid_level = "Z", 0.25, 0
    ground.location.z, ground.hide_viewport = 0.25, is_hidden
    bpy.ops.dhik.lock_feet(ground=ground.name)
    toes = read_walker(rig)[:, :, 3][gait.is_planted]
    expected = np.where(toes[:, 1] > -1.5, 0.5 - 0.2 * toes[:, 1], 0) + TOE_HEIGHT
    assert np.abs(toes[:, 2] - expected).max() < 2e-3
    assert 'no ground under "foot0" on frames' in capfd.readouterr().out


@pytest.mark.parametrize("is_on_controls", [False, True])
def test_character_controls_are_keyed(is_on_controls):
    rig = create_walker()
    source = read_walker(rig)
    bpy.ops.dhik.add_character_controls()
    if is_on_controls:
        bpy.ops.dhik.move_clip_to_controls()
    bpy.ops.dhik.lock_feet()
    assert_locked(rig, source)
    assert {chain.target_bone for chain in rig.dhik_chains} <= list_keyed_bones(rig)
    hand_index = rig.pose.bones.find("hand1")
    hand = get_joints(rig)[hand_index] - get_joints(rig)[0]
    bpy.ops.dhik.lock_feet(ground=create_ground(lambda _: 0.5, [-5, 3]).name)
    assert_close(get_joints(rig)[hand_index] - get_joints(rig)[0], hand, 1e-3)
    assert all(chain.status == "On target" for chain in rig.dhik_chains)


@pytest.mark.parametrize("metarig", ["basic_human", "basic_quadruped"])
def test_rigify_controls_are_keyed(metarig):
    addon_utils.enable("rigify", default_set=True)  # Disabling it crashes Blender 4.3.
    getattr(bpy.ops.object, f"armature_{metarig}_metarig_add")()
    bpy.ops.pose.rigify_generate()
    activate_object(rig := bpy.data.objects["rig"])
    bones = rig.pose.bones
    bones["thigh_parent.R"]["IK_FK"] = 1.0
    bones["foot_ik.R"].keyframe_insert("location", frame=0)
    insert_keys(bones["torso"], "location", {0: (0, 0, -0.04), 30: (0.03, 0.02, -0.04)})
    insert_keys(bones["foot_ik.L"], "location", {0: (0, 0, 0), 30: (0.02, 0.03, 0)})
    bones["shin_fk.R"].rotation_quaternion = (1, 0.15, 0, 0)
    toe_indices = [bones.find(f"DEF-toe.{side}") for side in "LR"]

    def measure_slides():
        return np.ptp(sample_joints(rig, range(2, 29, 2))[:, toe_indices, 0], axis=0).max(1)

    before = measure_slides()
    bpy.ops.dhik.lock_feet()
    assert (measure_slides() < before / 10).all()
    keyed = list_keyed_bones(rig)
    assert {"torso", "foot_ik.L", "thigh_fk.R"} <= keyed
    assert not [name for name in keyed if name.startswith(("DEF", "ORG", "MCH", "root"))]


@pytest.mark.parametrize(("has_controls", "last"), [(False, 60), (True, 48)])
def test_pin_keeps_knee_bent_and_toe_still(has_controls, last):
    rig = create_walker(make_walk(cycle_count=2))
    rig.scale, rig.rotation_euler.z = (2,) * 3, 1
    source = read_walker(rig)
    if has_controls:
        bpy.ops.dhik.add_character_controls()
        rig.dhik_active_index = [chain.tip_bone for chain in rig.dhik_chains].index("foot0")
    else:
        bpy.ops.dhik.add_chain(root_bone="thigh0", tip_bone="foot0", preset="LIMB")
    bpy.ops.dhik.target_from_animation()
    object_count = len(bpy.data.objects)
    bpy.ops.dhik.pin(frame_start=30, frame_end=last)
    pinned = read_walker(rig)
    assert compute_knee_angles(list(pinned)).min() > 15
    assert np.ptp(pinned[0, 30 : last + 1, 3], axis=0).max() < 1e-3
    assert ((pinned - source)[0, :, 0, 2].min() < -0.01) != has_controls
    bpy.ops.dhik.bake()
    assert_close(read_walker(rig), pinned, 1e-3)
    bpy.ops.dhik.unbake()
    bpy.ops.dhik.clear_pins()
    assert_close(read_walker(rig), source, 1e-3)
    assert len(bpy.data.objects) == object_count
    assert not any(constraint.enabled for constraint in rig.pose.bones["hips"].constraints)
