"""Seeded random sequences of what users do. DHIK_SEEDS=first:stop runs other seeds."""

import contextlib
import os
import random

import addon_utils
import bpy
import numpy as np
import pytest
from bl_ext.user_default.dhik.dhik_addon.blender.actions import get_all_curves
from bl_ext.user_default.dhik.dhik_addon.solving.synchronization import synchronize_rigs
from scenes import (
    EXTENSION,
    SHAPES,
    activate_object,
    add_chain,
    animate_target,
    assert_close,
    create_torso,
    get_chain_length,
    get_channels,
    get_joints,
    get_relative_error,
    insert_keys,
    push_down_action,
    save_and_reopen,
)

SEEDS = range(*map(int, os.environ.get("DHIK_SEEDS", "0:12").split(":")))
STEPS = 50
NAMES = (
    'a"b',
    "back\\slash",
    "骨",
    "x.L",
    "x.R",
    'e"].location',
    "%s {0}",
    "s0",
    "l1",
    "ع" * 20,
    "end[",
)
OPERATORS = sorted(set(dir(bpy.ops.dhik)) - {"add_demo", "open_manual", "export"})
SENTINEL_KEYFRAMES = [(1.0, 0.125), (6.0, 0.375)]
"""User keyframes that no action may remove from the file."""


class User:
    """Each public method performs one user action."""

    def __init__(self, seed, directory):
        self.random, self.directory = random.Random(seed), directory
        self.pick = self.random.choice

    def _list_rigs(self):
        return [
            owner
            for owner in bpy.context.view_layer.objects
            if owner and owner.type == "ARMATURE" and owner.data.bones
        ]

    def _pick_rig(self):
        activate_object(rig := self.pick(self._list_rigs()))
        return rig

    def _pick_chain(self):
        rig = self._pick_rig()
        rig.dhik_active_index = self.random.randrange(max(len(rig.dhik_chains), 1))
        return rig.dhik_chains[rig.dhik_active_index]

    def _pick_bone(self):
        return self.pick(self._pick_rig().pose.bones)

    def _make_vector(self):
        return [self.random.uniform(-0.7, 0.7) for _ in range(3)]

    def _enter_edit_mode(self):
        rig = self._pick_rig()
        bpy.ops.object.mode_set(mode="EDIT")
        return rig.data.edit_bones

    def add_chain(self):
        tip = self._pick_bone()
        root = self.pick([tip, *tip.parent_recursive])
        options = {
            "preset": self.pick(("CHAIN", "LIMB")),
            "ride": self.pick(("WORLD", "RIG", "PARENT")),
        }
        bpy.ops.dhik.add_chain(root_bone=root.name, tip_bone=tip.name, **options)

    def run_operator(self):
        self._pick_chain()
        bone = self.pick(bpy.context.object.data.bones)
        bpy.context.object.data.bones.active = bone
        getattr(bpy.ops.dhik, self.pick(OPERATORS))()

    run_second_operator = run_third_operator = run_operator

    def bake_rig(self):
        self._pick_rig()
        part = self.pick(({}, {"frame_start": 2, "frame_end": 4, "blend_in": 1}))
        bpy.ops.dhik.bake(replace=self.pick((False, True)), tolerance=self.pick((0, 0.01)), **part)

    def change_setting(self):
        chain = self._pick_chain()
        objects = [None, *bpy.context.scene.objects]
        choices = {
            "name": NAMES,
            "solver": ("FABRIK", "SHAPE"),
            "shape": (*SHAPES, "CURVE"),
            "target": objects,
            "pole": objects,
            "floor": objects,
            "target_bone": ("", "l1", "s0"),
            "root_bone": chain.id_data.pose.bones.keys(),
            **dict.fromkeys(
                ("enabled", "use_live", "use_tail", "use_rotation", "use_roll"), (False, True, True)
            ),
            **dict.fromkeys(
                ("influence", "softness", "twist", "ease", "shape_strength"), (0, 0.4, 1)
            ),
        }
        name = self.pick(list(choices))
        if not chain.id_data.library:  # The interface cannot edit linked data.
            setattr(chain, name, self.pick(choices[name]))

    change_second_setting = change_setting

    def key_influence(self):
        insert_keys(
            self._pick_chain(), "influence", {self.random.randint(1, 6): self.pick((0.5, 1))}
        )
        self.change_frame()

    def move_target(self):
        self._pick_chain().target.location = self._make_vector()

    def delete_target(self):
        target = self._pick_chain().target
        if target.type == "EMPTY" and self.pick((False, True)):
            bpy.data.objects.remove(target)
        elif target.type == "EMPTY":
            activate_object(target)
            bpy.ops.object.delete()

    def reparent_target(self):
        target, bone = self._pick_chain().target, self._pick_bone()
        if target.type == "EMPTY":
            target.parent, target.parent_type, target.parent_bone = bone.id_data, "BONE", bone.name

    def rename_object(self):
        self.pick(bpy.context.scene.objects).name = self.pick(NAMES)

    def rename_bone(self):
        name, bone = self.pick(NAMES), self._pick_bone()
        if not bone.id_data.data.library:  # An undo does not restore linked data.
            bone.name = name

    def pose_bone(self):
        bone = self._pick_bone()
        bone.rotation_mode = self.pick(("QUATERNION", "ZXY", "AXIS_ANGLE"))
        bone.rotation_euler, bone.rotation_quaternion = (
            self._make_vector(),
            (1, *self._make_vector()),
        )

    def constrain_bone(self):
        constraint = self._pick_bone().constraints.new(self.pick(("IK", "COPY_LOCATION")))
        # Out of the scene it is never reparented, which could make a cycle of Blender's own.
        constraint.target = bpy.data.objects.new("Unlinked", None)
        if constraint.type == "IK":  # Blender's result for nested IK chains is not repeatable.
            constraint.chain_count = 1

    def add_bone(self):
        bones = self._enter_edit_mode()
        parent, bone = self.pick(bones), bones.new(self.pick(NAMES))
        bone.head, bone.tail, bone.parent = parent.tail, self._make_vector(), parent

    def reparent_bone(self):
        bones = self._enter_edit_mode()
        self.pick(bones).parent = self.pick([None, *bones])

    def delete_bone(self):
        bones = self._enter_edit_mode()
        if len(bones) > 3:
            bones.remove(self.pick(bones))

    def duplicate_rig(self):
        if len(self._list_rigs()) < 3:
            self._pick_rig()
            bpy.ops.object.duplicate(linked=self.pick((False, True)))

    def join_rigs(self):
        self._pick_rig()
        for rig in self._list_rigs():
            rig.select_set(rig.data.users == 1 and not rig.library and not rig.override_library)
        if bpy.context.object.select_get():
            bpy.ops.object.join()

    def link_rig(self):
        rig, path = self._pick_rig(), str(self.directory / f"library{self.random.random()}.blend")
        if len(self._list_rigs()) < 3 and not (rig.library or rig.override_library):
            bpy.data.libraries.write(path, {rig}, fake_user=True)
            with bpy.data.libraries.load(path, link=True) as (_, linked):
                linked.objects = [rig.name]
            (copy,) = linked.objects
            copy = self.pick((copy, copy.override_create()))
            bpy.context.scene.collection.objects.link(copy)

    def change_mode(self):
        self._pick_rig()
        bpy.ops.object.mode_set(mode=self.pick(("POSE", "EDIT")))

    def change_scene(self):
        self._pick_rig()
        bpy.context.window.scene = (
            bpy.context.scene.copy() if len(bpy.data.scenes) < 2 else self.pick(bpy.data.scenes)
        )
        # Blender writes keyed values to the originals only after an update activates the scene.
        bpy.context.view_layer.update()
        self.change_frame()

    def change_frame(self):
        bpy.context.scene.frame_set(self.random.randint(0, 8))

    def change_action(self):
        rig = self._pick_rig()
        if rig.animation_data.action and self.pick((False, True)):
            push_down_action(rig)
        else:
            rig.animation_data.action = self.pick([None, *bpy.data.actions])

    def undo_step(self):
        bpy.ops.ed.undo()
        if self.pick((False, True)):
            bpy.ops.ed.redo()

    def save_and_load(self):
        save_and_reopen(self.directory)
        bpy.ops.ed.undo_push()

    def disable_and_enable(self):
        addon_utils.disable(EXTENSION)
        addon_utils.enable(EXTENSION)


ACTIONS = sorted(name for name in vars(User) if not name.startswith("_"))


@contextlib.contextmanager
def suppress_operator_errors():
    """Ignore an action that is inapplicable or rejected, but not an exception inside dhik."""
    try:
        yield
    except (RuntimeError, IndexError, AttributeError, TypeError) as error:
        if "Traceback" in str(error):
            raise


def get_flat_channels(rig):
    return np.hstack([np.concatenate(bone) for bone in get_channels(rig)])


def assert_statuses_are_true():
    bpy.context.view_layer.update()
    for rig in bpy.context.view_layer.objects:
        if rig.type != "ARMATURE" or rig.data.is_editmode or not (rig.pose and rig.pose.bones):
            continue
        assert np.isfinite(get_joints(rig)).all()
        channels, joints = get_flat_channels(rig), get_joints(rig)
        synchronize_rigs()  # With a new plan and a new copy, any stale state would show.
        rig.update_tag(refresh={"DATA"})
        assert_close(get_joints(rig), joints)
        assert_close(get_flat_channels(rig), channels, 0)
        for chain in rig.dhik_chains:
            assert "Internal error" not in chain.status
            if chain.status.startswith("On target"):
                assert get_chain_length(chain) == 0 or get_relative_error(chain) < 1e-4, chain.name


@pytest.mark.parametrize("seed", SEEDS)
def test_random_actions_cause_no_traceback_false_status_or_lost_keyframe(seed, tmp_path, capfd):
    rig = create_torso()
    animate_target(add_chain(rig, "l0", "l2"), last=6)
    insert_keys(
        rig.pose.bones["l1"],
        "rotation_quaternion",
        {frame: (1, x, 0, 0) for frame, x in SENTINEL_KEYFRAMES},
    )
    rig.animation_data.action.use_fake_user = True
    bpy.context.scene.frame_end = 6
    bpy.ops.ed.undo_push()
    user, actions = User(seed, tmp_path), []
    for _ in range(STEPS):
        actions.append(user.pick(ACTIONS))
        with suppress_operator_errors():
            getattr(user, actions[-1])()
        try:
            assert_statuses_are_true()
            output = "".join(capfd.readouterr())
            assert "Traceback" not in output, output
        except Exception as error:
            error.add_note(f"After {actions}")
            raise
        if actions[-1] != "undo_step":
            bpy.ops.ed.undo_push()
    curves = [curve for action in bpy.data.actions for curve in get_all_curves(action)]
    times = [[point.co[:] for point in curve.keyframe_points] for curve in curves]
    assert SENTINEL_KEYFRAMES in times, actions
