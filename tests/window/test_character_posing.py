"""An animator imports a character, crouches, lifts a box, looks at it, keys that and exports it."""

import os
from pathlib import Path

import bpy
import numpy as np
import pytest
from gestures import click_at, click_button, open_sidebar, open_sub_panels, project_to_window
from harness import (
    get_center,
    get_viewport,
    in_window,
    move_mouse,
    press_key,
    redraw_viewport,
    take_screenshot,
    write_image,
)
from humanoids import (
    create_character,
    create_posable_character,
    get_axes,
    get_hips,
    list_limbs,
    list_own_bones,
    measure_limb,
    measure_tip_error,
)
from mathutils import Matrix, Vector
from scenes import (
    assert_close,
    assign_action,
    get_evaluated,
    get_keyframes,
    import_rig,
    insert_keys,
    select_bones,
)

REST_FRAME, GRIP_FRAME, LIFT_FRAME = 1, 12, 24


class Character:
    """A character with controls. Offsets are along its left, forward and up, in leg lengths."""

    def __init__(self, rig):
        self.rig, self.is_biped = rig, bool(list_limbs(rig, "ARM"))
        self.hands = (list_limbs(rig, "ARM") or list_limbs(rig))[:2]
        feet = list_limbs(rig, "LEG")[-2:]
        self.axes = np.array(get_axes(rig)) @ np.array(rig.matrix_world)[:3, :3].T
        self.axes *= measure_limb(feet[0])
        front_feet = feet if self.is_biped else self.hands
        self.origin = np.mean([self.get_position(chain.target_bone) for chain in front_feet], 0)

    def get_position(self, name):
        rig = get_evaluated(self.rig)
        return np.array(rig.matrix_world @ rig.pose.bones[name].head)

    def to_world(self, offset):
        return self.origin + offset @ self.axes

    def grab_bone(self, name, position):
        select_bones(self.rig, [name])
        bpy.ops.transform.translate(value=position - self.get_position(name))

    def rotate_bone(self, name, axis_index, angle):
        select_bones(self.rig, [name])
        basis = self.rig.pose.bones[name].matrix.to_3x3().normalized().transposed()
        axis = basis @ Vector(get_axes(self.rig)[axis_index])
        bone = self.rig.pose.bones[name]
        bone.matrix_basis @= Matrix.Rotation(angle, 4, axis)

    def show_character(self):
        view = get_viewport().spaces.active.region_3d
        view.view_location = self.to_world((0, 0.2 if self.is_biped else -0.4, 0.8))
        view.view_distance = 4.2 * np.linalg.norm(self.axes[0])
        view.view_rotation = Vector((1.2, 1, 0.35) @ self.axes).to_track_quat("Z", "Y")
        yield from redraw_viewport()


def key_all_controls(rig):
    select_bones(
        rig, [get_hips(rig).name, *(bone.name for bone in rig.pose.bones if bone.dhik_control)]
    )
    yield from move_mouse(*get_center())
    yield from press_key("I")


def save_screenshot(name):
    """Write the window to the directory DHIK_SCREENSHOTS, for a person to look at."""
    if directory := os.environ.get("DHIK_SCREENSHOTS"):
        write_image(Path(directory, f"{name}.png"), (yield from take_screenshot()))


def add_box(character, size):
    mesh = bpy.data.meshes.new("Box")
    corners = (np.indices((2, 2, 2)).reshape(3, -1).T - 0.5) * size @ character.axes
    faces = [(0, 1, 3, 2), (4, 6, 7, 5), (0, 4, 5, 1), (2, 3, 7, 6), (0, 2, 6, 4), (1, 5, 7, 3)]
    mesh.from_pydata(corners.tolist(), [], faces)
    bpy.context.scene.collection.objects.link(box := bpy.data.objects.new("Box", mesh))
    return box


@pytest.mark.parametrize(
    "name", ["quaternius_female.glb", "rocketbox_child.fbx", "m2m_fox_in_place.glb"]
)
@in_window
def test_lifting_a_box_in_pose_mode(name, tmp_path):
    rig, scene = create_character(name), bpy.context.scene
    scene.frame_end = LIFT_FRAME
    select_bones(rig, [])
    yield from open_sidebar()
    yield from click_button("dhik.add_character_controls()")
    if any(chain.status != "On target" for chain in rig.dhik_chains):
        yield from click_button("dhik.new_clip()")
    character, hips_name = Character(rig), get_hips(rig).name
    look_name = next(chain.target_bone for chain in rig.dhik_chains if chain.solver == "AIM")
    yield from character.show_character()
    box = add_box(character, 0.36)
    box_offsets = np.array(
        [(0, 0.55, 0.1), (0, 0.42, 0.95) if character.is_biped else (0, 0.65, 0.4)]
    )
    insert_keys(
        box,
        "location",
        dict(zip((GRIP_FRAME, LIFT_FRAME), character.to_world(box_offsets), strict=True)),
    )
    scene.frame_set(REST_FRAME)
    yield from key_all_controls(rig)
    yield from save_screenshot(f"{name}-rest")

    # A click picks the look-at control, and G moves it.
    scene.frame_set(GRIP_FRAME)
    select_bones(rig, [])
    x, y = project_to_window(character.get_position(look_name))
    yield from click_at(x, y)
    assert [bone.name for bone in bpy.context.selected_pose_bones] == [look_name]
    assert rig.dhik_chains[rig.dhik_active_index].solver == "AIM"
    yield from press_key("G")
    yield from move_mouse(x, y - 60)
    yield from press_key("RET")
    assert rig.pose.bones[look_name].location.length > 0

    standing = character.get_position(hips_name)
    character.grab_bone(
        hips_name, standing + (0, -0.15, -0.42 if character.is_biped else -0.3) @ character.axes
    )
    character.grab_bone(look_name, character.to_world(box_offsets[0]))
    for chain, sign in zip(character.hands, (1, -1), strict=True):
        character.grab_bone(
            chain.target_bone, character.to_world(box_offsets[0] + (0.21 * sign, -0.1, 0.13))
        )
        if character.is_biped:
            character.rotate_bone(chain.target_bone, 2, -1.4 * sign)
    yield from key_all_controls(rig)
    assert max(map(measure_tip_error, list_limbs(rig))) < 1e-4
    yield from save_screenshot(f"{name}-grip")

    for chain in character.hands:
        rig.dhik_active_index = list(rig.dhik_chains).index(chain)
        bpy.ops.dhik.pin(frame_start=GRIP_FRAME, frame_end=LIFT_FRAME, parent=box.name)
    yield from redraw_viewport()
    scene.frame_set(LIFT_FRAME)
    character.grab_bone(
        hips_name, standing + (0, 0, -0.05 if character.is_biped else -0.3) @ character.axes
    )
    character.grab_bone(look_name, character.to_world(box_offsets[1]))
    yield from key_all_controls(rig)
    yield from save_screenshot(f"{name}-lift")
    assert max(map(measure_tip_error, list_limbs(rig))) < 1e-4
    assert_close(character.get_position(look_name), box.location, 1e-4)
    hands = np.mean([character.get_position(chain.tip_bone) for chain in character.hands], 0)
    assert np.allclose(hands, character.to_world(box_offsets[1] + (0, -0.1, 0.13)), atol=1e-3)

    # Alt+G and Alt+R give a control's rest pose.
    foot = list_limbs(rig, "LEG")[-1].target_bone
    character.grab_bone(foot, character.get_position(foot) + 0.2 * character.axes[2])
    yield from press_key("G", alt=True)
    yield from press_key("R", alt=True)
    assert rig.pose.bones[foot].matrix_basis == Matrix()

    names, poses = list_own_bones(rig), []
    for frame in (REST_FRAME, GRIP_FRAME, LIFT_FRAME):
        scene.frame_set(frame)
        poses.append([character.get_position(bone_name) for bone_name in names])
    clip_name, path = rig.animation_data.action.name, tmp_path / "character.glb"
    bpy.ops.dhik.export(filepath=str(path))
    assert bpy.context.mode == "POSE" and bpy.context.object == rig

    bpy.ops.object.mode_set(mode="OBJECT")
    bpy.data.batch_remove([*bpy.data.objects, *bpy.data.actions])
    character.rig = imported = import_rig(path)
    assert set(imported.pose.bones.keys()) == set(names)
    assign_action(
        imported, next(action for action in bpy.data.actions if action.name.startswith(clip_name))
    )
    for frame, pose in zip((REST_FRAME, GRIP_FRAME, LIFT_FRAME), poses, strict=True):
        scene.frame_set(frame)
        assert_close([character.get_position(bone_name) for bone_name in names], pose, 1e-3)


@in_window
def test_grabbing_with_auto_keying():
    rig = create_posable_character()
    character, leg = Character(rig), list_limbs(rig, "LEG")[0]
    bpy.context.tool_settings.use_keyframe_insert_auto = True
    bpy.context.preferences.edit.use_keyframe_insert_available = False
    yield from character.show_character()
    yield from open_sidebar()
    yield from open_sub_panels([0.8])
    x, y = get_center()
    for name in (get_hips(rig).name, leg.target_bone, "calf_l", "clavicle_l"):
        select_bones(rig, [name])
        yield from move_mouse(x - 100, y)
        yield from press_key("G")
        yield from move_mouse(x - 100, y + (20 if name == leg.target_bone else -20))
        yield from press_key("RET")
    yield from save_screenshot("parts")
    bpy.context.scene.frame_set(2)
    (action,) = bpy.data.actions
    moved_paths = {path for (path, _), keys in get_keyframes(action).items() if keys[0][1]}
    assert {path for path in moved_paths if path.endswith("location")} == {
        rig.pose.bones[name].path_from_id("location") for name in ("pelvis", leg.target_bone)
    }
    assert max(map(measure_tip_error, list_limbs(rig, "LEG"))) < 1e-4
