"""Every input of a live chain is a dependency, and is read on the frame that is evaluated."""

import math

import bpy
import numpy as np
import pytest
from scenes import (
    add_chain,
    add_constraint,
    add_driver,
    animate_target,
    assert_apart,
    assert_close,
    connect_points,
    create_armature,
    create_empty,
    create_simple_rig,
    create_torso,
    get_evaluated,
    get_joints,
    get_relative_error,
    insert_keys,
    make_curved_points,
    move_target_inward,
    sample_joints,
)

FRAMES = [1, 20, 7, 13, 2, 19]


def create_chain(**settings):
    rig = create_simple_rig(make_curved_points(5))
    chain = add_chain(rig, **settings)
    move_target_inward(chain)
    return rig, chain


def create_late_controller():
    """Return an empty whose X goes from 0 to 1, and which Blender evaluates late."""
    controller = create_empty()
    insert_keys(controller, "location", {1: (0, 0, 0), 20: (1, 0, 0)})
    for _ in range(30):
        source, controller = controller, create_empty()
        add_driver(controller, "location", source, "location[0]", index=0)
    return controller


def assert_live_matches_button(rig, chain):
    """Compare live poses with those of the Solve button, which runs after all evaluation."""
    live = sample_joints(rig, FRAMES)
    assert_apart(live[0], live[1])
    chain.use_live = False
    for frame, expected in zip(FRAMES, live, strict=True):
        bpy.context.scene.frame_set(frame)
        bpy.ops.dhik.solve()
        assert_close(get_joints(rig), expected)


def add_rotation_limit(bone, **settings):
    ranges = {f"use_limit_{axis}": True for axis in "xyz"} | {"min_x": -0.05, "max_x": 0.05}
    return add_constraint(bone, "LIMIT_ROTATION", owner_space="LOCAL", **ranges | settings)


def limit_x(bone):
    bone.lock_ik_y = bone.lock_ik_z = bone.use_ik_limit_x = True
    bone.ik_min_x = 0
    return bone


RANGE_DRIVERS = {"b0": ("max_x", -1, "var"), "b2": ("min_z", -1, "-var")}
"""For each bone, a bound against which it rests."""
BONE_INPUTS = {
    "location": lambda bone: (bone, "location", 1, "0.1 * var"),
    "scale": lambda bone: (bone, "scale", 1, "1 + 0.3 * var"),
    "stiffness": lambda bone: (bone, "ik_stiffness_z", -1, "2 * var"),
    "IK limit": lambda bone: (limit_x(bone), "ik_max_x", -1, "var"),
    "IK lock": lambda bone: (bone, "lock_ik_z", -1, "var > 0.5"),
    "limit range": lambda bone: (add_rotation_limit(bone), *RANGE_DRIVERS[bone.name]),
    "limit switch": lambda bone: (add_rotation_limit(bone), "use_limit_z", -1, "var > 0.5"),
    "limit influence": lambda bone: (add_rotation_limit(bone), "influence", -1, "var > 0.5"),
    "limit mute": lambda bone: (add_rotation_limit(bone), "mute", -1, "var > 0.5"),
    "limit enabled": lambda bone: (add_rotation_limit(bone), "enabled", -1, "var > 0.5"),
}


@pytest.mark.parametrize("bone_name", ["b0", "b2"])
@pytest.mark.parametrize("name", BONE_INPUTS)
def test_driven_bone_input_applies_on_same_frame(name, bone_name):
    rig, chain = create_chain()
    chain.target.location = (0.1, 0.7, -0.2)
    owner, path, index, expression = BONE_INPUTS[name](rig.pose.bones[bone_name])
    add_driver(owner, path, create_late_controller(), "location[0]", expression, index)
    assert_live_matches_button(rig, chain)


@pytest.mark.parametrize("name", ["IK lock", "limit switch", "limit influence", "limit mute"])
def test_keyed_switch_applies_live_and_in_bake(name):
    rig, chain = create_chain()
    chain.target.location = (0.1, 0.7, -0.2)
    owner, path, *_ = BONE_INPUTS[name](rig.pose.bones["b0"])
    insert_keys(owner, path, {1: 1, 10: 1, 11: 0, 20: 0})
    live = sample_joints(rig, FRAMES)
    bpy.ops.dhik.bake()
    assert_close(sample_joints(rig, FRAMES), live)
    bpy.ops.dhik.unbake()
    assert_live_matches_button(rig, chain)


def test_editing_driver_on_root_bone_updates_pose():
    rig, chain = create_chain()
    curve = add_driver(
        rig.pose.bones["b0"], "location", create_late_controller(), "location[0]", "0", 1
    )
    sample_joints(rig, [20])
    curve.driver.expression = "0.1 * var"
    assert get_relative_error(chain) < 1e-5
    curve.modifiers.new("GENERATOR").coefficients = (0.02, -1)
    assert get_relative_error(chain) < 1e-5
    rig.pose.bones["b0"].driver_remove("location", 1)
    assert get_relative_error(chain) < 1e-5
    assert len(rig.animation_data.drivers) == 1


@pytest.mark.parametrize("name", ["influence", "twist", "softness", "phase"])
def test_driven_setting_applies_on_same_frame(name):
    rig, chain = create_chain(solver="SINUSOID")
    animate_target(chain)
    insert_keys(rig.pose.bones["b1"], "rotation_quaternion", {1: (1, 0, 0, 0), 20: (1, 0.3, 0, 0)})
    add_driver(chain, name, create_late_controller(), "location[0]")
    assert_live_matches_button(rig, chain)


def test_driven_shape_applies_on_same_frame():
    rig, chain = create_chain(solver="ARC")
    add_driver(chain, "shape", create_late_controller(), "location[0]", "3.5 * var")
    assert_live_matches_button(rig, chain)


def test_setting_may_be_driven_by_a_bone_of_a_chain_with_a_driven_setting():
    rig = create_torso()
    add_chain(rig, "s0", "s2")
    arm, spine = add_chain(rig, "l0", "l2"), rig.dhik_chains[0]
    arm.target.parent, arm.target.location = None, (0.1, 0, 0.5)
    move_target_inward(spine, 0.8)
    add_driver(spine, "influence", create_late_controller(), "location[0]")
    add_driver(arm, "twist", rig, 'pose.bones["s1"].rotation_quaternion[0]')
    live = sample_joints(rig, FRAMES)
    assert arm.status == "On target"
    bpy.ops.dhik.bake(frame_start=1, frame_end=20)
    assert len(rig.animation_data.drivers) == 2
    assert_close(sample_joints(rig, FRAMES), live)


def test_driver_on_root_bone_may_use_self(tmp_path):
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "trusted.blend"))
    bpy.ops.wm.open_mainfile(filepath=bpy.data.filepath, use_scripts=True)
    rig, chain = create_chain()
    bone, expression = rig.pose.bones["b0"], "var * self.bone.length"
    curve = add_driver(bone, "location", create_late_controller(), "location[0]", expression, 1)
    curve.driver.use_self = True
    assert_live_matches_button(rig, chain)


@pytest.mark.parametrize("has_own_driver", [False, True])
def test_driver_on_rotation_channel_reads_solved_value(has_own_driver):
    rig, chain = create_chain()
    animate_target(chain)
    if has_own_driver:
        add_driver(
            rig.pose.bones["b2"], "location", create_late_controller(), "location[0]", "var/9", 1
        )
    reader = create_empty()
    add_driver(reader, "location", rig, 'pose.bones["b2"].rotation_quaternion[3]', index=0)
    for frame in FRAMES:
        bpy.context.scene.frame_set(frame)
        solved = get_evaluated(rig).pose.bones["b2"].rotation_quaternion[3]
        assert get_evaluated(reader).location.x == solved != 0
        assert get_relative_error(chain) < 1e-5


def create_poly_curve():
    curve = bpy.data.objects.new("Curve", bpy.data.curves.new("Curve", "CURVE"))
    bpy.context.scene.collection.objects.link(curve)
    spline = curve.data.splines.new("POLY")
    spline.points.add(3)
    spline.points.foreach_set("co", (0, 0, 0, 1, 1, 1, 0, 1, 2, 0.2, 0, 1, 3, 0, 0, 1))
    return curve


@pytest.mark.parametrize("deformer", ["hook", "shape key"])
def test_deformed_curve_applies_on_same_frame(deformer):
    curve, controller = create_poly_curve(), create_late_controller()
    curve.data.bevel_depth, curve.hide_viewport = 0.01, True
    if deformer == "hook":
        hook = curve.modifiers.new("Hook", "HOOK")
        hook.object = controller
        hook.vertex_indices_set([1])
    else:
        _, shape = (curve.shape_key_add(name=name) for name in ("Basis", "Shape"))
        shape.data[2].co.y = 2
        add_driver(shape, "value", controller, "location[0]")
    rig, chain = create_chain(solver="CURVE", curve=curve)
    live = sample_joints(rig, FRAMES)
    bpy.ops.dhik.bake(frame_start=1, frame_end=20)
    assert_close(sample_joints(rig, FRAMES), live)
    bpy.ops.dhik.unbake()
    assert_live_matches_button(rig, chain)


def test_adding_curve_point_updates_pose():
    curve = create_poly_curve()
    rig, chain = create_chain(solver="CURVE", curve=curve)
    before, points = get_joints(rig), curve.data.splines[0].points
    points.add(1)
    points[-1].co = (6, 0, 0, 1)
    assert_apart(get_joints(rig), before)
    assert get_relative_error(chain) < 1e-5


def test_keys_switch_shape_to_curve():
    rig, chain = create_chain(solver="ARC", curve=create_poly_curve())
    insert_keys(chain, "shape", {1: "ARC", 10: "CURVE"})
    bpy.context.scene.frame_set(1)
    assert_live_matches_button(rig, chain)


@pytest.mark.parametrize("has_parent", [True, False])
def test_armature_edit_updates_pose(has_parent):
    points = make_curved_points(5)
    rig = create_simple_rig(points) if has_parent else create_armature(connect_points(points))
    chain = add_chain(rig)
    move_target_inward(chain)
    for name, value in (("use_inherit_rotation", False), ("name", "renamed")):
        get_joints(rig)
        setattr(rig.data.bones["b2"], name, value)
        assert get_relative_error(chain) < 1e-5


@pytest.mark.parametrize("settings", [{}, {"mute": True}])
def test_inactive_ik_constraint_above_root_causes_no_cycle(settings):
    rig = create_torso()
    target = create_empty() if settings else None
    add_constraint(rig.pose.bones["l2"], "IK", target=target, chain_count=5, **settings)
    insert_keys(rig.pose.bones["s2"], "rotation_quaternion", {1: (1, 0, 0, 0), 20: (1, 0.1, 0, 0)})
    chain = add_chain(rig, "l0", "l2")
    move_target_inward(chain, 0.6)
    for frame in FRAMES:
        bpy.context.scene.frame_set(frame)
        assert get_relative_error(chain) < 1e-5


def test_target_bone_may_copy_rotation_from_chain():
    control = ("control", None, (0.4, 0.5, 0.2), (0.4, 0.6, 0.2))
    rig = create_armature([control, *connect_points(make_curved_points(4))])
    add_constraint(rig.pose.bones["control"], "COPY_ROTATION", target=rig, subtarget="b3")
    insert_keys(rig.pose.bones["control"], "location", {1: (0, 0, 0), 20: (0.1, -0.2, 0)})
    chain = add_chain(rig, tip="b3", target=rig, target_bone="control")
    for frame in FRAMES:
        bpy.context.scene.frame_set(frame)
        assert get_relative_error(chain) < 1e-5
    chain.use_rotation = True
    get_joints(rig)
    assert 'The target "control" is moved by "b0"' in chain.status


@pytest.mark.parametrize("relation", ["muted constraint", "shrinkwrap", "driver", "setting"])
def test_cycle_is_reported_before_blender_builds_it(relation):
    rig, chain = create_chain()
    get_joints(rig)
    if relation == "muted constraint":
        add_constraint(chain.target, "COPY_LOCATION", target=rig, subtarget="b3", mute=True)
    elif relation == "shrinkwrap":
        bpy.ops.mesh.primitive_cube_add()
        bpy.context.object.modifiers.new("Armature", "ARMATURE").object = rig
        add_constraint(chain.target, "SHRINKWRAP", target=bpy.context.object)
    else:
        owner, path, index = (
            (chain, "twist", -1) if relation == "setting" else (chain.target, "scale", 0)
        )
        add_driver(owner, path, rig, 'pose.bones["b3"].rotation_quaternion[1]', index=index)
    get_joints(rig)
    assert "of the chain itself" in chain.status


def test_hidden_target_is_evaluated_for_solve_button():
    _, chain = create_chain(use_live=False)
    animate_target(chain)
    chain.target.hide_viewport = True
    bpy.context.scene.frame_set(10)
    bpy.ops.dhik.solve()
    chain.target.hide_viewport = False
    assert get_relative_error(chain) < 1e-5
    assert len(bpy.data.objects) == 2


def test_legacy_limit_across_half_turn_is_honored():
    rig, chain = create_chain()
    limits = {"min_x": math.radians(100), "max_x": math.radians(260), "use_legacy_behavior": True}
    add_constraint(
        rig.pose.bones["b0"], "LIMIT_ROTATION", owner_space="LOCAL", use_limit_x=True, **limits
    )
    for target in np.random.default_rng(0).uniform(-0.35, 0.35, (8, 3)):
        chain.target.location = target
        assert get_relative_error(chain) < 1e-4, chain.status


@pytest.mark.parametrize("cause", ["influence", "moved target", "action constraint", "pivot"])
def test_status_is_not_on_target_if_evaluated_tip_is_off(cause):
    rig, chain = create_chain()
    bone = rig.pose.bones["b1"]
    if cause == "influence":
        chain.influence, expected = 0.5, "Influence holds it back by"
    elif cause == "moved target":
        chain.use_live, expected = False, "Press Solve"
        bpy.ops.dhik.solve()
        assert chain.status == "On target"
        chain.target.location.x += 0.1
    elif cause == "pivot":
        add_constraint(bone, "PIVOT", offset=(0.3, 0, 0))
        expected = '"Pivot" overrides "b1"'
    else:
        insert_keys(bone, "rotation_quaternion", {1: (1, 0.3, 0, 0)})
        action, rig.animation_data.action = rig.animation_data.action, None
        add_constraint(bone, "ACTION", action=action, use_eval_time=True)
        expected = '"Action" overrides "b1"'
    assert get_relative_error(chain) > 1e-3
    assert expected in chain.status


def test_all_chains_of_overlapping_cycles_are_reported():
    rigs = [create_simple_rig(make_curved_points(4), name) for name in "ABC"]
    first, second, third = map(add_chain, rigs)
    for chain, name, source in (
        (first, "target", rigs[1]),
        (first, "pole", rigs[2]),
        (second, "target", rigs[0]),
        (third, "target", rigs[0]),
    ):
        setattr(chain, name, source)
        setattr(chain, f"{name}_bone", "b3")
    bpy.context.view_layer.update()
    assert all(chain.status.startswith("A cycle") for chain in (first, second, third))
