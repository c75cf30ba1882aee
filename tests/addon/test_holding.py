"""Pins with a parent: taking hold, holding and letting go, and editing the list of pins."""

import bpy
import numpy as np
import pytest
from bl_ext.user_default.dhik.dhik_addon.blender.actions import get_curves
from mathutils import Matrix, Vector
from scenes import (
    activate_object,
    add_chain,
    add_constraint,
    assert_apart,
    assert_close,
    assign_action,
    connect_points,
    create_armature,
    create_empty,
    describe_file,
    get_evaluated,
    get_keyframes,
    import_rig,
    insert_keys,
    parent_to_bone,
    render_joints,
    reopen_as_library,
    sample_joints,
    save_and_reopen,
)

FRAMES = range(1, 41)
ARM = np.array([(0.1, 0, 1), (0.5, 0.3, 1), (0.8, 0, 1), (0.9, 0, 1)])


def create_character(kind):
    """Return a rig with two arms, and the owner of the left target's channels, which has keys."""
    rig = create_armature(
        [
            ("root", None, (0, 0, 0), (0.1, 0.3, 0)),
            ("spine", "root", (0, 0, 0.5), (0, 0, 1)),
            ("head", "spine", (0, 0, 1), (0, 0, 1.2)),
            *connect_points(ARM, "l", "spine"),
            *connect_points(ARM * (-1, 1, 1), "r", "spine"),
            ("left", "root" if kind == "child bone" else None, (0.5, 0, 1), (0.55, 0.1, 1.1)),
            ("right", None, (-0.3, 0, 1), (-0.4, 0, 1)),
        ]
    )
    bpy.context.scene.frame_end = FRAMES[-1]
    bones = rig.pose.bones
    insert_keys(bones["root"], "rotation_quaternion", {1: (1, 0, 0, 0), 40: (1, 0, 0, 0.1)})
    insert_keys(bones["head"], "rotation_quaternion", {1: (1, 0, 0, 0), 40: (1, 0.2, 0.3, 0)})
    for side, name in (("r", "right"), ("l", "left")):
        chain = add_chain(rig, f"{side}0", f"{side}2", use_tail=False, use_rotation=True)
        if kind != "empty":
            bpy.data.objects.remove(chain.target)
            chain.target, chain.target_bone = rig, name
    if kind == "empty":
        chain.target.location = (0.5, 0, 1)
        rig.dhik_chains[0].target.location = (-0.3, 0, 1)
    target = chain.target if kind == "empty" else bones["left"]
    start = target.location.copy()
    insert_keys(target, "location", {1: start, 40: start + Vector((-0.05, 0.1, -0.1))})
    return rig, target


def create_prop(name="Prop"):
    prop = create_empty(name=name)
    prop.scale = (0.3, 2, 0.7)
    insert_keys(prop, "location", {1: (0.4, 0, 0.9), 40: (0.3, 0.15, 1.1)})
    insert_keys(prop, "rotation_euler", {1: (0.2, 0, 0), 40: (0.6, 0.5, 1.2)})
    return prop


def get_world(owner):
    evaluated = get_evaluated(owner.id_data)
    is_bone = isinstance(owner, bpy.types.PoseBone)
    matrix = evaluated.pose.bones[owner.name].matrix if is_bone else Matrix()
    return np.array(evaluated.matrix_world @ matrix)


def sample_world(owner, frames=FRAMES):
    matrices = []
    for frame in frames:
        bpy.context.scene.frame_set(int(frame // 1), subframe=frame % 1)
        matrices.append(get_world(owner))
    return np.array(matrices)


def assert_held(target, parent, first, last):
    frames = range(first, last + 1)
    offsets = np.linalg.inv(sample_world(parent, frames)) @ sample_world(target, frames)
    assert_close(offsets, offsets[0], 1e-4)


def assert_continuous(target, frames):
    """Assert that `target` has no step near `frames`, nor a large one between two frames."""
    for frame in frames:
        matrices = sample_world(target, [frame - 0.02, frame, frame + 0.02])
        assert_close(matrices[1:], matrices[:-1], 3e-3)
    assert np.abs(np.diff(sample_world(target), axis=0)).max() < 0.12


def get_pin_settings():
    pins = [owner.dhik_pin for owner in bpy.data.objects if owner.dhik_role == "Pin"]
    return sorted(pins, key=lambda pin: pin.frame_start)


@pytest.mark.parametrize("kind", ["empty", "bone", "child bone"])
def test_target_follows_prop_and_then_its_own_motion(kind):
    rig, target = create_character(kind)
    prop, own = create_prop(), sample_world(target)
    keys = get_keyframes(target.id_data.animation_data.action)
    bpy.ops.dhik.pin(frame_start=10, frame_end=25, ease=2, parent="Prop")
    held = sample_world(target)
    assert_close(held[[*range(7), 9]], own[[*range(7), 9]])
    assert_held(target, prop, 10, 25)
    assert_continuous(target, (10, 25))
    assert_apart(held[24], own[24], 0.1)
    if kind != "child bone":  # There the offset turns with the root bone.
        assert_close(held[24:, :3, 3] - held[24, :3, 3], own[24:, :3, 3] - own[24, :3, 3])
        assert_close(held[24:, :3, :3], held[24, :3, :3])
    assert_close(sample_world(rig.pose.bones["l2"]), held, 1e-4)
    assert_close(sample_world(target, FRAMES[::-1]), held[::-1], 0)
    assert get_keyframes(target.id_data.animation_data.action) == keys
    bpy.ops.dhik.clear_pins()
    assert_close(sample_world(target), own)
    assert not [owner for owner in bpy.data.objects if owner.dhik_role in ("Pin", "Release")]


@pytest.mark.parametrize("seed", range(6))
def test_random_holds_and_edits_never_jump(seed):
    random = np.random.default_rng(seed)
    rig, target = create_character(("empty", "bone", "child bone")[seed % 3])
    parents = [create_prop(), rig.pose.bones["head"], rig.pose.bones["r2"]]
    rig.scale, rig.rotation_euler = [random.uniform(0.9, 1.1)] * 3, random.uniform(-0.2, 0.2, 3)
    for start in random.choice(np.arange(2, 30), 3, replace=False).tolist():
        parent = parents[random.integers(3)]
        bpy.ops.dhik.pin(
            frame_start=start,
            frame_end=start + int(random.integers(0, 10)),
            ease=int(random.integers(0, 4)),
            parent=parent.id_data.name,
            parent_bone=parent.name * (parent.id_data == rig),
        )
    for _ in range(3):
        pins, frame = get_pin_settings(), int(random.integers(2, 38))
        match random.integers(4):
            case 0:
                insert_keys(parents[0], "location", {1: random.uniform(0.3, 0.5, 3)})
            case 1:
                insert_keys(target, "location", {1: target.location + Vector((0, 0, 0.05))})
            case 2:
                pins[random.integers(3)].frame_start = frame
            case 3:
                pins[random.integers(3)].frame_end = frame
        pins = get_pin_settings()
        assert_continuous(target, [end for pin in pins for end in (pin.frame_start, pin.frame_end)])
        if (last := pins[-1]).frame_start > pins[-2].frame_start:
            parent = rig.pose.bones[last.parent_bone] if last.parent_bone else parents[0]
            assert_held(target, parent, last.frame_start, last.frame_end)


@pytest.mark.parametrize("kind", ["empty", "bone"])
def test_second_hand_holds_prop_of_first_in_render_bake_and_saved_file(kind, tmp_path):
    rig, _ = create_character(kind)
    parent_to_bone(prop := create_empty(), rig, "l2")
    rig.dhik_active_index = 0
    bpy.ops.dhik.pin(frame_start=15, frame_end=30, parent=prop.name)
    rig.dhik_active_index = 1
    bpy.ops.dhik.pin(frame_start=5, frame_end=20, parent=rig.name, parent_bone="head")
    assert_held(rig.pose.bones["r2"], prop, 15, 30)
    assert_continuous(rig.pose.bones["r2"], (5, 15, 20, 30))
    expected = sample_joints(rig, FRAMES)
    for (_, frame), (joints,) in render_joints([rig], tmp_path).items():
        assert_close(joints, expected[int(frame) - 1])
    activate_object(rig)
    bpy.ops.dhik.bake()
    assert_close(sample_joints(rig, FRAMES), expected, 1e-4)
    bpy.ops.dhik.unbake()
    save_and_reopen(tmp_path)
    assert_close(sample_joints(bpy.data.objects["Rig"], FRAMES), expected, 1e-4)


@pytest.mark.parametrize("kind", ["empty", "bone"])
@pytest.mark.parametrize("has_keys", [True, False])
def test_target_stays_where_it_is_moved_and_keyed_after_release(kind, has_keys):
    _, target = create_character(kind)
    for curve in get_curves(target.id_data.animation_data):
        if not has_keys and curve.data_path.endswith("location"):
            target.keyframe_delete("location", index=curve.array_index, frame=40)
    if not has_keys:
        target.keyframe_delete("location", frame=1)
    create_prop()
    bpy.ops.dhik.pin(frame_start=10, frame_end=20, parent="Prop")
    held = sample_world(target, range(10, 21))
    before = sample_world(target, [30])[0]
    target.location.x += 0.1
    moved = get_world(target)
    axis = np.array(target.bone.x_axis if kind == "bone" else (1, 0, 0))
    assert_close(moved[:3, 3] - before[:3, 3], 0.1 * axis)
    target.keyframe_insert("location")
    assert_close(sample_world(target, range(10, 21)), held)
    assert_close(sample_world(target, [30])[0], moved)
    assert_continuous(target, (10, 20))


def test_moving_unanimated_parent_takes_target_along():
    _, target = create_character("empty")
    prop = create_empty((0.4, 0, 1), "Prop")
    bpy.ops.dhik.pin(frame_start=10, frame_end=20, parent="Prop")
    before = sample_world(target)[9:, :3, 3]
    prop.location.z += 0.1
    assert_close(sample_world(target)[9:, :3, 3] - before, (0, 0, 0.1))


def test_hidden_prop_and_target_are_sampled():
    rig, target = create_character("empty")
    create_prop()
    bpy.ops.dhik.pin(frame_start=10, frame_end=20, parent="Prop")
    expected = sample_joints(rig, FRAMES)
    bpy.ops.dhik.clear_pins()
    target.hide_viewport = bpy.data.objects["Prop"].hide_viewport = True
    bpy.ops.dhik.pin(frame_start=10, frame_end=20, parent="Prop")
    assert_close(sample_joints(rig, FRAMES), expected)


@pytest.mark.parametrize("kind", ["empty", "bone"])
@pytest.mark.parametrize("edit", ["delete empty", "remove constraint", "mute constraint"])
def test_hold_that_is_undone_by_hand_leaves_no_offset(kind, edit):
    _, target = create_character(kind)
    create_prop()
    own = sample_world(target)
    bpy.ops.dhik.pin(frame_start=10, frame_end=20, parent="Prop")
    constraint = target.constraints["dhik Pin"]
    if edit == "delete empty":
        activate_object(constraint.target)
        bpy.ops.object.delete()
    elif edit == "remove constraint":
        constraint.driver_remove("influence")
        target.constraints.remove(constraint)
    else:
        constraint.mute = True
    assert_close(sample_world(target), own)


def test_duplicated_rig_has_its_own_hold():
    rig, target = create_character("bone")
    bpy.ops.dhik.pin(frame_start=10, frame_end=20, parent="Rig", parent_bone="head")
    expected = sample_world(target)
    activate_object(rig)
    bpy.ops.object.duplicate()
    copy = bpy.context.object
    copy.location.x = 3
    assert_close(sample_world(target), expected)
    assert_close(sample_world(copy.pose.bones["left"])[:, :3, 3] - expected[:, :3, 3], (3, 0, 0))


@pytest.mark.parametrize("scene_feature", ["simulation", "frame handler", "time stretching"])
def test_hold_follows_edit_in_scene_with(scene_feature):
    _, target = create_character("bone")
    scene, prop, handlers = bpy.context.scene, create_prop(), bpy.app.handlers.frame_change_pre

    def move_prop(scene, *_):
        prop.delta_location.x = 0.004 * scene.frame_current_final

    if scene_feature == "simulation":
        active = bpy.context.object
        bpy.ops.mesh.primitive_cube_add()
        bpy.ops.rigidbody.object_add()
        scene.gravity, prop.parent = (0, 0, -0.1), bpy.context.object
        activate_object(active)
    elif scene_feature == "time stretching":
        scene.render.frame_map_new = 150
    else:
        handlers.append(move_prop)
    try:
        bpy.ops.dhik.pin(frame_start=10, frame_end=20, parent="Prop")
        insert_keys(prop, "location", {1: (0.3, 0.1, 0.8)})
        sample_world(prop)  # A simulation plays from its first frame.
        assert_held(target, prop, 10, 20)
        assert_continuous(target, (10, 20))
    finally:
        if move_prop in handlers:
            handlers.remove(move_prop)


def test_export_contains_hold(tmp_path):
    rig, _ = create_character("bone")
    create_prop()
    bpy.ops.dhik.pin(frame_start=10, frame_end=20, parent="Prop")
    expected = sample_joints(rig, FRAMES)
    bpy.ops.dhik.export(filepath=str(tmp_path / "rig.glb"))
    assert_close(sample_joints(rig, FRAMES), expected)
    index = rig.pose.bones.find("l2")
    bpy.ops.wm.read_homefile(use_empty=True)
    imported = sample_world(import_rig(tmp_path / "rig.glb").pose.bones["l2"])
    assert_close(imported[:, :3, 3], expected[:, index, 0], 1e-4)


def test_growing_prop_does_not_scale_target():
    _, target = create_character("bone")
    insert_keys(create_prop(), "scale", {1: (1, 1, 1), 40: (1.5, 2, 3)})
    bpy.ops.dhik.pin(frame_start=10, frame_end=25, parent="Prop")
    assert_close(np.linalg.norm(sample_world(target)[:, :3, :3], axis=1), (1, 1, 1), 1e-3)
    assert_continuous(target, (10, 25))


def test_pin_is_edited_between_still_and_held_and_removed():
    rig, target = create_character("bone")
    prop, own = create_prop(), sample_world(target)
    bpy.ops.dhik.pin(frame_start=25, frame_end=30, ease=1)
    bpy.ops.dhik.pin(frame_start=5, frame_end=8, ease=2)
    pin = get_pin_settings()[0]
    assert (pin.frame_start, pin.frame_end, pin.ease, pin.parent) == (5, 8, 2, "")
    pin.frame_start, pin.frame_end = 10, 15
    assert_close(sample_world(target)[9:15], own[9])
    pin.parent = "Prop"
    assert_held(target, prop, 10, 15)
    assert_close(sample_world(target)[24:30], own[24])
    pin.parent, pin.parent_bone = rig.name, "head"
    rig.data.bones["head"].name = "skull"
    pin.parent_bone = "l1"
    assert "cycle" in pin.error and pin.parent_bone == "skull"
    assert_held(target, rig.pose.bones["skull"], 10, 15)
    pin.parent = ""
    assert_close(sample_world(target)[17:23], own[17:23])
    bpy.ops.dhik.remove_pin(index=0)
    assert [pin.frame_start for pin in get_pin_settings()] == [25]


@pytest.mark.parametrize("kind", ["empty", "bone"])
@pytest.mark.parametrize("is_live", [True, False])
def test_bad_parent_changes_nothing(kind, is_live):
    rig, _ = create_character(kind)
    rig.dhik_chains[1].use_live = is_live
    add_constraint(create_empty(name="Carried"), "CHILD_OF", target=rig, subtarget="l2")
    create_empty(name="Flat").scale.z = 0
    before = describe_file()
    for options, message in (
        ({"parent": "Carried"}, "A cycle"),
        ({"parent": "Rig", "parent_bone": "l1"}, "A cycle"),
        ({"parent": "Missing"}, "no object"),
        ({"parent": "Rig", "parent_bone": "missing"}, "no bone"),
        ({"parent": "Flat", "parent_bone": "head"}, "no bone"),
        ({"parent_bone": "head"}, "Pick the armature"),
        ({"parent": "Flat"}, "zero scale"),
        ({"parent": "Rig", "frame_start": 9, "frame_end": 3}, "before the start"),
    ):
        with pytest.raises(RuntimeError, match=message):
            bpy.ops.dhik.pin(**options)
        assert describe_file() == before


def test_each_clip_is_baked_with_its_own_hold():
    rig, target = create_character("bone")
    create_prop()
    first, second = rig.animation_data.action, rig.animation_data.action.copy()
    first.use_fake_user = second.use_fake_user = True
    bpy.ops.dhik.pin(frame_start=10, frame_end=25, parent="Prop")
    assign_action(rig, second)
    insert_keys(target, "location", {1: (0, 0.05, -0.1)})
    expected = {}
    for action in (second, first):
        assign_action(rig, action)
        expected[action.name] = sample_joints(rig, FRAMES)
        assert_continuous(target, (10, 25))
    bpy.ops.dhik.bake_all_clips()
    for name, joints in expected.items():
        assign_action(rig, bpy.data.actions[name])
        assert_close(sample_joints(rig, FRAMES), joints, 1e-4)


@pytest.mark.parametrize("kind", ["empty", "bone"])
def test_holds_survive_on_library_override(kind, tmp_path):
    create_character(kind)
    create_prop()
    bpy.ops.dhik.pin(frame_start=5, frame_end=10, parent="Prop")
    reopen_as_library(bpy.data.objects[:], tmp_path, as_override=True)
    activate_object(rig := bpy.data.objects["Rig", None])
    bpy.ops.dhik.pin(frame_start=20, frame_end=30, parent="Prop")
    assert_held(rig.pose.bones["l2"], bpy.data.objects["Prop", None], 20, 30)
    next(pin for pin in get_pin_settings() if pin.id_data.override_library).frame_end = 14
    assert_held(rig.pose.bones["l2"], bpy.data.objects["Prop", None], 5, 14)
    expected = sample_joints(rig, FRAMES)
    save_and_reopen(tmp_path)
    assert_close(sample_joints(bpy.data.objects["Rig", None], FRAMES), expected, 1e-4)
