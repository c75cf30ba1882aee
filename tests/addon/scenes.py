"""Test rigs, and measurements of the pose that Blender evaluates."""

import os
from contextlib import contextmanager
from pathlib import Path

import addon_utils
import bpy
import numpy as np
import pytest
from bl_ext.user_default.dhik.dhik_addon.blender.actions import HAS_SLOTS, get_all_curves
from mathutils import Matrix, Vector

EXTENSION = "bl_ext.user_default.dhik"
SHAPES = ("ARC", "CATENARY", "SINUSOID", "HELIX", "ELASTIC")
SOLVERS = ("FABRIK", *SHAPES)
LEG = [(0, 0, 0), (0, 0, -0.5), (0, 0, -1)]
BENT_LEG = [(0, 0, 0), (0, -0.3, -0.4), (0, 0, -0.8)]


def make_curved_points(bone_count, length=1.0):
    """Return `count` + 1 joints of a nonplanar chain of equal bones that bends by 1.5 rad."""
    angles = np.linspace(0, 1.5, bone_count)
    links = np.stack([np.sin(angles), np.cos(angles), 0.3 * angles], 1)
    links *= length / bone_count / np.linalg.norm(links, axis=1, keepdims=True)
    return np.vstack([np.zeros(3), np.cumsum(links, 0)])


def create_armature(bones, name="Rig"):
    """Create a rig from `bones`: (name, parent, head, tail), and optional edit bone settings."""
    rig = bpy.data.objects.new(name, bpy.data.armatures.new(name))
    bpy.context.scene.collection.objects.link(rig)
    activate_object(rig)
    bpy.ops.object.mode_set(mode="EDIT")
    for bone_name, parent, head, tail, *settings in bones:
        bone = rig.data.edit_bones.new(bone_name)
        bone.head, bone.tail = head, tail
        bone.parent = rig.data.edit_bones[parent] if parent else None
        for setting, value in dict(*settings).items():
            setattr(bone, setting, value)
    bpy.ops.object.mode_set(mode="OBJECT")
    return rig


def connect_points(points, prefix="b", parent=None):
    """Return the bones b0, b1... through `points`, for `create_armature`."""
    names = [f"{prefix}{index}" for index in range(len(points) - 1)]
    return list(zip(names, [parent, *names], points, points[1:], strict=False))


def create_simple_rig(points, name="Rig"):
    """Create a rig with the bones b0, b1... under the bone hips."""
    hips = ("hips", None, np.add(points[0], (0, 0.1, 0.2)), points[0])
    return create_armature([hips, *connect_points(points, parent="hips")], name)


def create_torso():
    """Create a rig with the arms l0 to l2 and r0 to r2 on the spine s0 to s3."""
    spine = [(0, 0.02 * index**2, 0.25 * index) for index in range(5)]
    arm = np.array([(0.1, 0.32, 1), (0.4, 0.4, 1), (0.7, 0.3, 1), (0.8, 0.25, 1)])
    return create_armature(
        [
            *connect_points(spine, "s"),
            *connect_points(arm, "l", "s3"),
            *connect_points(arm * (-1, 1, 1), "r", "s3"),
        ]
    )


def activate_object(owner):
    if bpy.context.object and bpy.context.object.mode != "OBJECT":
        bpy.ops.object.mode_set(mode="OBJECT")
    for selected in bpy.context.selected_objects:
        selected.select_set(False)
    bpy.context.view_layer.objects.active = owner
    owner.select_set(True)


def add_chain(rig, root="b0", tip=None, solver="FABRIK", **settings):
    bpy.context.view_layer.objects.active = rig
    assert bpy.ops.dhik.add_chain(root_bone=root, tip_bone=tip or rig.pose.bones[-1].name)
    chain = rig.dhik_chains[-1]
    if solver != "FABRIK":
        chain.solver, chain.shape = "SHAPE", solver
    for name, value in settings.items():
        setattr(chain, name, value)
    return chain


def create_empty(location=(0, 0, 0), name="Empty"):
    owner = bpy.data.objects.new(name, None)
    owner.location = location
    bpy.context.scene.collection.objects.link(owner)
    return owner


def load_real_rig(name):
    """Import the file `name` from the directory DHIK_RIGS, with default settings."""
    if "DHIK_RIGS" not in os.environ:
        pytest.skip("DHIK_RIGS is not set to a directory of rigs")
    return import_rig(Path(os.environ["DHIK_RIGS"], name))


def import_rig(path):
    load = {
        ".glb": bpy.ops.import_scene.gltf,
        ".fbx": bpy.ops.import_scene.fbx,
        ".bvh": bpy.ops.import_anim.bvh,
        ".blend": bpy.ops.wm.open_mainfile,
    }
    load[path.suffix](filepath=str(path))
    rigs = [owner for owner in bpy.context.scene.objects if owner.type == "ARMATURE"]
    rig = max(rigs, key=lambda rig: len(rig.data.bones))
    activate_object(rig)
    return rig


def select_bones(rig, names=None):
    """Enter Pose Mode and select the bones in `names`, or all bones."""
    activate_object(rig)
    bpy.ops.object.mode_set(mode="POSE")
    for bone in rig.pose.bones:
        owner = bone if hasattr(bone, "select") else bone.bone
        owner.select = names is None or bone.name in names


def run_in_editor(area_type, operator, **properties):
    """Run `operator` in an editor of `area_type`."""
    window = bpy.context.window_manager.windows[0]
    area = max(window.screen.areas, key=lambda area: area.width * area.height)
    area.type = area_type
    region = next(region for region in area.regions if region.type == "WINDOW")
    with bpy.context.temp_override(window=window, area=area, region=region):
        assert operator(**properties) == {"FINISHED"}


def add_constraint(owner, constraint_type, **settings):
    constraint = owner.constraints.new(constraint_type)
    for name, value in settings.items():
        setattr(constraint, name, value)
    return constraint


def parent_to_bone(child, rig, bone_name):
    child.parent, child.parent_type, child.parent_bone = rig, "BONE", bone_name


def add_driver(owner, path, source, source_path, expression="var", index=-1):
    """Drive a property of `owner` by `expression` of the property `source_path` of `source`."""
    curve = owner.driver_add(path, index)
    curve.driver.expression, target = expression, curve.driver.variables.new().targets[0]
    target.id, target.data_path = source, source_path
    return curve


def link_collection(path, name, as_override=False):
    """Link the collection `name` from `path` into an empty file, and return it or its override."""
    bpy.ops.wm.read_homefile(use_empty=True)
    with bpy.data.libraries.load(str(path), link=True) as (_, linked):
        linked.collections = [name]
    (collection,), context = linked.collections, bpy.context
    # Blender 5.3 overrides only a collection that the scene uses.
    context.scene.collection.children.link(collection)
    if not as_override:
        return collection
    override = collection.override_hierarchy_create(
        context.scene, context.view_layer, do_fully_editable=True
    )
    context.scene.collection.children.unlink(collection)
    return override


def reopen_as_library(objects, directory, as_override=False):
    """Write `objects` to a library in `directory`, and link them into an empty file."""
    collection, path = bpy.data.collections.new("Character"), directory / "library.blend"
    for member in objects:
        collection.objects.link(member)
    bpy.data.libraries.write(str(path), {collection})
    link_collection(path, "Character", as_override)


def assign_action(rig, action):
    rig.animation_data.action = action
    if action and getattr(action, "slots", None) and not rig.animation_data.action_slot:
        rig.animation_data.action_slot = action.slots[0]


def insert_keys(owner, name, values):
    """Key the property `name` of `owner`. `values` maps frames to values."""
    for frame, value in values.items():
        setattr(owner, name, value)
        owner.keyframe_insert(name, frame=frame)


def get_keyframes(action):
    return {
        (curve.data_path, curve.array_index): [point.co[:] for point in curve.keyframe_points]
        for curve in get_all_curves(action)
    }


def save_and_reopen(directory):
    path = str(directory / "saved.blend")
    bpy.ops.wm.save_as_mainfile(filepath=path)
    bpy.ops.wm.open_mainfile(filepath=path)


@contextmanager
def disable_extension():
    addon_utils.disable(EXTENSION)
    try:
        yield
    finally:
        addon_utils.enable(EXTENSION)


def get_evaluated(owner):
    return owner.evaluated_get(bpy.context.evaluated_depsgraph_get())


def get_joints(rig, depsgraph=None):
    """Return the head and the tail of every bone in world space, `(bone_count, 2, 3)`."""
    rig = rig.evaluated_get(depsgraph) if depsgraph else get_evaluated(rig)
    world = np.array(rig.matrix_world)
    ends = np.array([(bone.head[:], bone.tail[:]) for bone in rig.pose.bones])
    return ends @ world[:3, :3].T + world[:3, 3]


def sample_joints(rig, frames):
    """Return `get_joints` for each of `frames`."""
    poses = []
    for frame in frames:
        bpy.context.scene.frame_set(int(frame // 1), subframe=frame % 1)
        poses.append(get_joints(rig))
    return np.array(poses)


def get_chain_points(chain):
    """Return the chain's joints and its tip in world space."""
    rig = chain.id_data
    bones = [rig.pose.bones[chain.tip_bone]]
    while bones[0].name != chain.root_bone:
        bones.insert(0, bones[0].parent)
    ends = get_joints(rig)[[rig.pose.bones.find(bone.name) for bone in bones]]
    return np.vstack([ends[:, 0], ends[-1:, 1]] if chain.use_tail else [ends[:, 0]])


def get_chain_length(chain):
    return np.linalg.norm(np.diff(get_chain_points(chain), axis=0), axis=1).sum()


def get_relative_error(chain):
    """Return the distance from tip to target, divided by the chain's length."""
    target = get_evaluated(chain.target)
    bone = (
        target.pose.bones[chain.target_bone].matrix
        if target.pose and chain.target_bone
        else Matrix()
    )
    return np.linalg.norm(
        get_chain_points(chain)[-1] - (target.matrix_world @ bone).translation
    ) / get_chain_length(chain)


def move_target_inward(chain, fraction=0.8, offset=(0.1, 0.05, -0.08)):
    """Move the target to `fraction` of the chord, plus `offset` times the chain length."""
    root, tip = get_chain_points(chain)[[0, -1]]
    chain.target.location = Vector(
        root + fraction * (tip - root) + np.multiply(offset, get_chain_length(chain))
    )


def get_orientation(owner, bone=None):
    """Return the world orientation of `owner`, or of its bone `bone`."""
    owner = get_evaluated(owner)
    return (
        owner.matrix_world @ (owner.pose.bones[bone].matrix if bone else Matrix())
    ).to_quaternion()


def measure_angle(a, b):
    a, b = np.array(a), np.array(b)
    return 2 * min(np.linalg.norm(a - b), np.linalg.norm(a + b))


def get_channels(rig):
    """Return every transform channel of every bone."""
    names = ("location", "rotation_quaternion", "rotation_euler", "rotation_axis_angle", "scale")
    return [[getattr(bone, name)[:] for name in names] for bone in rig.pose.bones]


def assert_close(actual, expected, tolerance=1e-5):
    """Assert that the largest distance between corresponding points is within `tolerance`."""
    distance = np.linalg.norm(np.subtract(actual, expected), axis=-1).max()
    assert distance <= tolerance, f"{distance:.3g} apart, over {tolerance:.3g}"


def assert_apart(a, b, distance=0.01):
    assert np.linalg.norm(np.subtract(a, b), axis=-1).max() > distance


def animate_target(chain, last=20):
    """Key the target along a path that is in reach, from frame 1."""
    root, tip = get_chain_points(chain)[[0, -1]]
    offsets = np.array([(0.1, 0, 0), (-0.1, 0.05, 0.15), (0, -0.1, -0.1)]) * get_chain_length(chain)
    positions = root + np.array([[0.8], [0.6], [0.75]]) * (tip - root) + offsets
    insert_keys(chain.target, "location", dict(zip((1, last // 2, last), positions, strict=True)))


def create_animated_scene(solver="FABRIK"):
    """Create a chain with an animated parent, FK keys, and a keyed target and influence."""
    rig = create_simple_rig(make_curved_points(6))
    chain = add_chain(rig, solver=solver)
    animate_target(chain)
    bones = rig.pose.bones
    bones["b3"].rotation_mode, bones["b4"].rotation_mode = "ZXY", "AXIS_ANGLE"
    insert_keys(rig, "location", {1: (0, 0, 0), 20: (0.05, 0, 0.02)})
    insert_keys(bones["hips"], "location", {1: (0, 0, 0), 20: (0, 0.05, 0.03)})
    insert_keys(bones["b1"], "rotation_quaternion", {1: (1, 0, 0, 0), 20: (0.9, 0.3, 0, 0.1)})
    bones["b3"].rotation_euler = (0, 0.2, 0.1)
    for frame, angle in ((1, 0), (20, 0.5)):
        bones["b3"].rotation_euler.x = angle
        bones["b3"].keyframe_insert("rotation_euler", index=0, frame=frame)
    insert_keys(chain, "influence", {1: 1, 12: 1, 20: 0.4})
    bpy.context.scene.frame_start, bpy.context.scene.frame_end = 1, 20
    bpy.context.scene.frame_set(1)
    return rig, chain


def push_down_action(rig, start=None):
    """Move the active action to a new NLA track."""
    animation = rig.animation_data
    action, animation.action = animation.action, None
    first = int(action.frame_range[0] if start is None else start)
    return animation.nla_tracks.new().strips.new(action.name, first, action)


def create_two_clip_rig():
    """Create a rig with the stashed actions Idle and Reach, and Reach active. Neither keys b2."""
    rig = create_simple_rig(make_curved_points(4))
    for name, rotation in (("Idle", 0.1), ("Reach", 0.3)):
        insert_keys(
            rig.pose.bones["b1"], "rotation_quaternion", {1: (1, 0, 0, 0), 20: (1, rotation, 0, 0)}
        )
        rig.animation_data.action.name = name
        push_down_action(rig)
        rig.animation_data.nla_tracks[-1].mute = True
    assign_action(rig, bpy.data.actions["Reach"])
    return rig


def assign_new_slot(owner, action):
    """Assign `action` to `owner` with a new slot, or skip the test before Blender 4.4."""
    if not HAS_SLOTS:
        pytest.skip("Actions have no slots")
    animation = owner.animation_data_create()
    animation.action = action
    animation.action_slot = action.slots.new(owner.id_type, owner.name)


def create_clips_with_targets(method):
    """Create the clips Kick and Step, each with its own target keys in a "slot" or a "track".

    Returns:
        The rig, its chain, and by clip name the joints on frames 1 to 10. Step plays.
    """
    rig = create_simple_rig(make_curved_points(4))
    chain, expected = add_chain(rig), {}
    owners = rig, chain.target
    for name, location in (("Kick", (0.5, 0.4, 0.3)), ("Step", (0.2, 0.6, -0.2))):
        for owner in owners:
            owner.animation_data_create().action = None
        insert_keys(rig.pose.bones["hips"], "location", {1: (0, 0, 0), 10: (0, 0.05, 0)})
        action = rig.animation_data.action
        action.name, action.use_fake_user = name, True
        if method == "slot":
            assign_new_slot(chain.target, action)
        insert_keys(chain.target, "location", {1: (0.5, 0.5, 0), 10: location})
        expected[name] = sample_joints(rig, range(1, 11))
        for owner in owners if method == "track" else ():
            push_down_action(owner)
            track = owner.animation_data.nla_tracks[-1]
            track.name, track.mute = name, name == "Kick"
    return rig, chain, expected


def describe_file():
    """Return all that a bake or an export may change, as plain values."""

    def describe_animation(animation):
        tracks = [
            (
                track.name,
                track.mute,
                track.is_solo,
                track.select,
                *((strip.name, strip.mute, strip.action.name) for strip in track.strips),
            )
            for track in animation.nla_tracks
        ]
        slot = getattr(animation, "action_slot", None)
        drivers = [(curve.data_path, curve.mute) for curve in animation.drivers]
        blending = animation.use_nla, animation.action_blend_type, animation.action_influence
        return (
            animation.action and animation.action.name,
            slot and slot.identifier,
            tracks,
            drivers,
            blending,
        )

    context = bpy.context
    context.view_layer.update()
    objects = {
        owner.name: (
            (
                owner.mode,
                owner.hide_viewport,
                owner.select_get(),
                np.array(owner.matrix_basis).tolist(),
            ),
            owner.animation_data and describe_animation(owner.animation_data),
            owner.pose and get_channels(owner),
            owner.pose and [item.mute for bone in owner.pose.bones for item in bone.constraints],
            [[clip.action.name for clip in chain.clips] for chain in owner.dhik_chains],
        )
        for owner in bpy.data.objects
    }
    actions = {
        action.name: (action.use_fake_user, get_keyframes(action)) for action in bpy.data.actions
    }
    time = (
        context.scene.frame_current,
        context.scene.frame_subframe,
        context.scene.render.frame_map_new,
    )
    return objects, actions, time, bpy.data.scenes.keys(), bpy.data.collections.keys()


def render_joints(rigs, output_directory):
    """Render every fourth frame. Return the joints of `rigs` by view layer name and frame."""
    scene, rendered = bpy.context.scene, {}
    bpy.ops.object.camera_add()
    scene.camera, scene.frame_step, scene.render.engine = bpy.context.object, 4, "CYCLES"
    scene.cycles.samples, scene.cycles.use_denoising = 1, False
    scene.render.resolution_x = scene.render.resolution_y = 4
    scene.render.filepath = str(output_directory / "frame")

    def record_frame(scene, depsgraph):
        if depsgraph.mode == "RENDER":
            key = depsgraph.view_layer.name, scene.frame_current_final
            rendered[key] = [get_joints(rig, depsgraph) for rig in rigs]

    bpy.app.handlers.frame_change_post.append(record_frame)
    try:
        bpy.ops.render.render(animation=True)
    finally:
        bpy.app.handlers.frame_change_post.remove(record_frame)
    return rendered
