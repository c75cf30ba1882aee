"""What plays before a default bake plays after it, over the range that the motion needs."""

import bpy
import numpy as np
import pytest
from bl_ext.user_default.dhik.dhik_addon.blender.actions import get_curves
from scenes import (
    activate_object,
    add_chain,
    animate_target,
    assert_apart,
    assert_close,
    assign_new_slot,
    create_animated_scene,
    create_empty,
    create_simple_rig,
    describe_file,
    disable_extension,
    get_keyframes,
    insert_keys,
    load_real_rig,
    make_curved_points,
    move_target_inward,
    push_down_action,
    sample_joints,
)

FRAMES = range(1, 41)


@pytest.fixture
def rig():
    """A chain with a static target, in a 40-frame scene, with a clip on frames 5 to 15."""
    bpy.context.scene.frame_end = 40
    rig = create_simple_rig(make_curved_points(4))
    move_target_inward(add_chain(rig))
    insert_keys(rig.pose.bones["hips"], "location", {5: (0, 0, 0), 10: (0, 0.1, 0), 15: (0, 0, 0)})
    insert_keys(
        rig.pose.bones["b1"],
        "rotation_quaternion",
        {5: (1, 0, 0, 0), 10: (1, 0.2, 0, 0), 15: (1, 0, 0, 0)},
    )
    return rig


def assert_bake_preserves_playback(rig, frames=FRAMES, tolerance=0):
    """Bake with the default range, and return the range of the keys."""
    expected = sample_joints(rig, frames)
    activate_object(rig)
    bpy.ops.dhik.bake(tolerance=tolerance)
    with disable_extension():
        assert_close(sample_joints(rig, frames), expected, tolerance or 1e-5)
    path = rig.pose.bones[rig.dhik_chains[0].root_bone].path_from_id("rotation_quaternion")
    keys = get_keyframes(rig.animation_data.action)[path, 0]
    return pytest.approx((keys[0][0], keys[-1][0]))


def add_modifiers(owner, modifier_type):
    modifiers = [curve.modifiers.new(modifier_type) for curve in get_curves(owner.animation_data)]
    owner.animation_data.action.update_tag()
    return modifiers


def test_static_target_keeps_clip_range(rig):
    assert assert_bake_preserves_playback(rig) == (5, 15)


@pytest.mark.parametrize("name", ["target", "pole", "parent", "setting"])
def test_range_covers_keys_outside_clip_and_scene(rig, name):
    chain = rig.dhik_chains[0]
    if name == "setting":
        insert_keys(chain, "twist", {-3: 0, 50: 1})
    else:
        moved = create_empty()
        insert_keys(moved, "location", {-3: (0, 0, 0.2), 50: (0.2, 0.1, 0.3)})
        if name == "parent":
            chain.target.parent = moved
        else:
            setattr(chain, name, moved)
    assert assert_bake_preserves_playback(rig, range(-5, 53)) == (-3, 50)


@pytest.mark.parametrize("motion", ["driver", "noise", "extrapolation", "cyclic target", "pin"])
def test_range_covers_motion_without_keys(rig, motion):
    target = rig.dhik_chains[0].target
    if motion == "driver":
        target.driver_add("delta_location", 2).driver.expression = "frame / 200"
    elif motion == "noise":
        for modifier in add_modifiers(rig, "NOISE"):
            modifier.strength = 0.1
    elif motion == "extrapolation":
        insert_keys(target, "delta_location", {5: (0, 0, 0), 6: (0, 0, 0.005)})
        for curve in get_curves(target.animation_data):
            curve.extrapolation = "LINEAR"
            for key in curve.keyframe_points:
                key.interpolation = "LINEAR"
        target.animation_data.action.update_tag()
    elif motion == "cyclic target":
        animate_target(rig.dhik_chains[0], last=7)
        add_modifiers(target, "CYCLES")
    else:
        bpy.ops.dhik.pin(frame_start=30, frame_end=45, ease=3)
        target.location.z += 0.1
    assert assert_bake_preserves_playback(rig) != (5, 15)


@pytest.mark.parametrize("tolerance", [0, 0.001])
@pytest.mark.parametrize("is_carried", [False, True])
def test_looping_clip_keeps_range_and_loops_past_scene(rig, is_carried, tolerance):
    add_modifiers(rig, "CYCLES")
    if is_carried:
        bpy.ops.dhik.target_from_animation()
        rig.dhik_chains[0].target.location.x = -0.1
    assert assert_bake_preserves_playback(rig, tolerance=tolerance) == (5, 15)
    assert_close(*sample_joints(rig, [8, 1008]))


def test_imported_clip_with_carried_target_keeps_range():
    rig = load_real_rig("khronos_fox.glb")
    expected = rig.animation_data.action.frame_range[:]
    add_chain(rig, "b_Tail01_012", "b_Tail03_014")
    bpy.ops.dhik.target_from_animation()
    rig.dhik_chains[0].target.location.z = 3
    bpy.ops.dhik.bake()
    assert rig.animation_data.action.frame_range[:] == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("tolerance", [0, 0.001])
@pytest.mark.parametrize("new_length", [40, 130, 300])
def test_time_stretching(rig, new_length, tolerance):
    animate_target(rig.dhik_chains[0])
    bpy.context.scene.render.frame_map_new = new_length
    assert_bake_preserves_playback(rig, tolerance=tolerance)


@pytest.mark.parametrize("mix", ["solo", "nothing", "muted", "influence", "repeat", "action ends"])
def test_nla_mix(rig, mix):
    animate_target(rig.dhik_chains[0], last=35)
    animation, strip = rig.animation_data, push_down_action(rig, start=12)
    insert_keys(rig.pose.bones["hips"], "location", {3: (0.1, 0, 0), 8: (0, 0, 0.1)})
    match mix:
        case "solo":
            animation.nla_tracks[0].is_solo = True
        case "nothing":
            strip.extrapolation = "NOTHING"
        case "muted":
            strip.mute, animation.action_influence = True, 0.5
        case "influence":
            animation.action_blend_type, animation.action_influence = "ADD", 0.4
        case "repeat":
            strip.repeat, strip.use_reverse = 2.5, True
        case "action ends":
            animation.action_extrapolation = "NOTHING"
    expected = sample_joints(rig, FRAMES)
    before = describe_file()
    assert_bake_preserves_playback(rig)
    bpy.ops.dhik.unbake()
    assert_close(sample_joints(rig, FRAMES), expected)
    assert describe_file() == before


def test_keyed_action_influence_fades_limited_chain(rig):
    strip = push_down_action(rig)
    insert_keys(rig.pose.bones["hips"], "location", {1: (0.1, 0, 0), 8: (0, 0, 0.1)})
    rig.dhik_chains[0].clips.add().action = rig.animation_data.action
    for frame, influence in ((1, 1), (3, 1), (20, 0.2)):
        rig.animation_data.action_influence = influence
        rig.keyframe_insert("animation_data.action_influence", frame=frame)
    assert strip.action != rig.animation_data.action
    sample_joints(rig, [1, 1])
    expected = sample_joints(rig, FRAMES)
    sample_joints(rig, [1, 1])
    bpy.ops.dhik.bake()
    with disable_extension():
        assert_close(sample_joints(rig, FRAMES), expected)


@pytest.mark.parametrize("expression", ["0.4", "1 - frame / 50"])
def test_driven_action_influence_is_baked_and_restored(rig, expression):
    push_down_action(rig)
    insert_keys(rig.pose.bones["hips"], "location", {1: (0.1, 0, 0), 8: (0, 0, 0.1)})
    curve = rig.driver_add("animation_data.action_influence")
    curve.driver.expression = expression

    def play_frames():
        """Blender applies the driver one evaluation late, so the first frame plays twice."""
        return sample_joints(rig, [1, *FRAMES])[1:]

    expected = play_frames()
    sample_joints(rig, [1, 1])
    for _ in range(2):
        bpy.ops.dhik.bake()
        assert rig.dhik_chains[0].status == "Baked"
        with disable_extension():
            assert_close(play_frames(), expected)
    bpy.ops.dhik.unbake()
    assert not curve.mute
    assert_close(play_frames(), expected)


@pytest.mark.parametrize("simulation", ["rigid body", "cloth"])
def test_simulation_is_stepped_from_its_start(rig, simulation):
    chain = rig.dhik_chains[0]
    bpy.context.scene.gravity = (0, 0, -0.5)
    bpy.ops.mesh.primitive_plane_add(size=0.05, location=(0.4, 0.5, 0.4))
    body = bpy.context.object
    if simulation == "cloth":
        body.modifiers.new("Cloth", "CLOTH")
        chain.target.location = (0, 0, 0)
        chain.target.parent, chain.target.parent_type = body, "VERTEX"
    else:
        bpy.ops.rigidbody.object_add()
        chain.target = body
    expected = sample_joints(rig, FRAMES)[19:30]
    assert_apart(expected[0], expected[-1])
    bpy.context.scene.frame_set(1)
    bpy.context.scene.gravity = (0, 0, -0.5)  # Setting it again clears the caches.
    body.update_tag()
    activate_object(rig)
    bpy.ops.dhik.bake(frame_start=20, frame_end=30)
    assert_close(sample_joints(rig, range(20, 31)), expected)


def test_handler_that_reads_context_scene(rig):
    target = rig.dhik_chains[0].target

    def move_target(*_):
        target.delta_location.z = bpy.context.scene.frame_current / 200

    bpy.app.handlers.frame_change_pre.append(move_target)
    try:
        assert assert_bake_preserves_playback(rig) == (1, 40)
    finally:
        bpy.app.handlers.frame_change_pre.remove(move_target)


@pytest.mark.parametrize("state", ["muted curve", "muted group", "samples", "manual range"])
def test_unusual_source_curves(rig, state):
    action = rig.animation_data.action
    insert_keys(rig.pose.bones["b1"], "location", {5: (0, 0, 0), 15: (0, 0.05, 0)})
    curve = next(
        curve
        for curve in get_curves(rig.animation_data)
        if "rotation" in curve.data_path and curve.array_index == 1
    )
    match state:
        case "muted curve":
            curve.mute = True
        case "muted group":
            curve.group.mute = True
        case "samples":
            curve.convert_to_samples(5, 15)
        case "manual range":
            action.use_frame_range, action.frame_range = True, (7, 9)
    action.update_tag()
    expected = sample_joints(rig, FRAMES)
    assert_bake_preserves_playback(rig)
    bpy.ops.dhik.unbake()
    assert bpy.data.actions[:] == [action]
    assert_close(sample_joints(rig, FRAMES), expected)


def test_partial_bake_of_loop_preserves_later_cycles(rig):
    add_modifiers(rig, "CYCLES")
    with disable_extension():
        expected = sample_joints(rig, FRAMES)
    bpy.ops.dhik.bake(frame_start=5, frame_end=8)
    is_outside = ~np.isin(FRAMES, range(5, 9))
    assert_close(sample_joints(rig, FRAMES)[is_outside], expected[is_outside])


@pytest.mark.parametrize("replace", [False, True])
def test_rigs_in_slots_of_one_action_are_baked_and_reverted_apart(replace):
    first, _ = create_animated_scene()
    action, second = first.animation_data.action, create_simple_rig(make_curved_points(4), "Second")
    assign_new_slot(second, action)
    insert_keys(second.pose.bones["hips"], "location", {1: (0, 0, 0), 20: (0.1, 0, 0)})
    animate_target(add_chain(second))
    expected, names = (
        [sample_joints(rig, FRAMES) for rig in (first, second)],
        bpy.data.actions.keys(),
    )
    for operator, options, baked in (
        (bpy.ops.dhik.bake, {"replace": replace}, ([True, False], [True, True])),
        (bpy.ops.dhik.unbake, {}, ([False, True], [False, False])),
    ):
        for rig, expected_baked in zip((first, second), baked, strict=True):
            activate_object(rig)
            operator(**options)
            for other, joints in zip((first, second), expected, strict=True):
                assert_close(sample_joints(other, FRAMES), joints)
            assert [
                other.dhik_chains[0].status == "Baked" for other in (first, second)
            ] == expected_baked
    assert first.animation_data.action == second.animation_data.action == action
    assert bpy.data.actions.keys() == names
