"""The anatomy of rigs made by other people, and Add Limb on each of their limbs.

The expected bones are model-labelled from the rigs' names and joint positions.
"""

import re
import subprocess

import bpy
import numpy as np
import pytest
from anatomy_helpers import create_variant, describe_anatomy, measure_degrees
from bl_ext.user_default.dhik.dhik_core import BoneTree, Uncertainty, recognize_anatomy
from scenes import get_chain_length, get_joints, load_real_rig, select_bones

X, Y, Z = np.eye(3)
_CMU = (
    "Hips|Spine1|Head|",
    "LEG LeftUpLeg|LeftLeg|LeftFoot",
    "ARM LeftArm|LeftForeArm|LeftHand",
)
_BIPED = (
    "{0} Pelvis|{0} Spine2|{0} Head|",
    "LEG {0} L Thigh|{0} L Calf|{0} L Foot",
    "ARM {0} L UpperArm|{0} L Forearm|{0} L Hand",
)
_HUMAN = (
    "spine|spine.003|spine.006|",
    "LEG thigh.L|shin.L|foot.L",
    "ARM upper_arm.L|forearm.L|hand.L",
)
_WOLF = (
    "spine.004|spine.008|spine.011|spine.003",
    "LEG front_thigh.L|front_shin.L|front_foot.L|front_toe.L",
    "LEG thigh.L|shin.L|foot.L|toe.L",
)

# Up, forward, "hips|chest|head|first tail bone", and each left limb as "kind segments|end".
# A segment's twist bones in line follow a plus sign.
REAL_RIGS = {
    "cmu_jumping_jacks.bvh": (
        Z,
        -Y,
        "Hips|Chest2|Head|",
        "LEG LeftHip|LeftKnee|LeftAnkle",
        "ARM LeftShoulder|LeftElbow|LeftWrist",
    ),
    "cmu_stairs.bvh": (Z, -Y, *_CMU),
    "cmu_walk_turn.bvh": (Z, -Y, *_CMU),
    "fair_zombie.bvh": (-Y, -Z, "Hips|Spine3|Head|", *_CMU[1:]),
    "rokoko_video_dance.bvh": (Z, -Y, "Hips|Spine2|Head|", *_CMU[1:]),
    "pab_walk.fbx": (Z, X, "Pelvis|Spine3|Head|", _CMU[1], "ARM LeftArm|LeftForeArm|Lefthand"),
    "rocketbox_child.fbx": (Z, X, *(text.format("Bip02") for text in _BIPED)),
    "rocketbox_turn_to_walk.fbx": (Z, X, *(text.format("Bip01") for text in _BIPED)),
    "quaternius_female.glb": (
        Z,
        -Y,
        "pelvis|spine_03|head|",
        "LEG thigh_l|calf_l|foot_l",
        "ARM upperarm_l|lowerarm_l|hand_l",
    ),
    "makehuman_twist_rig.bvh": (
        -Y,
        -Z,
        "root|spine01|head|",
        "LEG upperleg01.L+upperleg02.L|lowerleg01.L+lowerleg02.L|foot.L",
        "ARM upperarm01.L+upperarm02.L|lowerarm01.L+lowerarm02.L|wrist.L",
    ),
    "khronos_fox.glb": (
        Z,
        -Y,
        "b_Hip_01|b_Spine02_03|b_Head_05|b_Tail01_012",
        "LEG b_LeftUpperArm_09|b_LeftForeArm_010|b_LeftHand_011",
        "LEG b_LeftLeg01_015|b_LeftLeg02_016|b_LeftFoot01_017|b_LeftFoot02_018",
    ),
    "m2m_fox_in_place.glb": (
        Z,
        -Y,
        "Hips|Spine_2.001|Head|Tail_Base",
        *(
            f"LEG {n}_Leg_Upper_L|{n}_Leg_Lower_L|{n}_Leg_Ankle_L|{n}_Leg_Foot_L"
            for n in ("Front", "Back")
        ),
    ),
    "m2m_dragon.glb": (
        Z,
        -Y,
        "hips|spine_1|head|tail_1",
        *(f"LEG {n}_leg_l|{n}_ankle_l|{n}_foot_l" for n in ("front", "back")),
        "WING wing_1_l|wing_2_l|wing_3_l",
    ),
    "m2m_rig_dragon.blend": (
        Z,
        -Y,
        "hips|spine_2|head|tail_1",
        *(f"LEG {n}UpperLeg_L|{n}LowerLeg_L|{n}Foot_L" for n in ("Front", "Back")),
        "WING wing_1_L|wing_2_L|wing_3_L",
    ),
    "m2m_snake.glb": (Z, -Y, "||head|neck"),
    "quaternius_manta_ray.fbx": (
        Z,
        -Y,
        "Spine1||Head|Spine2",
        "FIN TopFlipper.L|MidFlipper.L|BottomFlipper.L",
    ),
    "quaternius_whale.blend": (
        Z,
        -Y,
        "Spine1||Head|Spine2",
        "FIN TopFlipper.L|MidFlipper.L|BottomFlipper.L",
    ),
}
METARIGS = {
    "human": _HUMAN,
    "basic_human": _HUMAN,
    "wolf": _WOLF,
    "basic_quadruped": _WOLF,
    "cat": (
        "spine|spine.003|spine.006|tail.001",
        "LEG upper_arm.L|forearm.L|hand.L|f_toe.L",
        "LEG thigh.L|shin.L|foot.L|r_toe.L",
    ),
    "horse": (
        "spine.001|spine.005|head|tail.001",
        "LEG upper_arm.L|forearm.L|forefoot.L|f_toe.L",
        "LEG thigh.L|lower_leg.L|hind_foot.L|r_toe.L",
    ),
    "bird": ("spine.003|spine.005|head|spine.002", _HUMAN[1], "WING Wing.L|Wing.001.L|Wing.002.L"),
    "shark": ("spine.003|spine.005|spine.007|spine.002", "FIN side_fin.L|side_fin.L.001|"),
}


GENERATED_RIG_ENDS = {
    "basic_human": [("thigh_fk.L", "foot_fk.L"), ("upper_arm_fk.L", "hand_fk.L")],
    "basic_quadruped": [("front_thigh_fk.L", "front_foot_fk.L"), ("thigh_fk.L", "foot_fk.L")],
}
RIGIFY_SCRIPT = """
import addon_utils, bpy
addon_utils.enable("rigify", default_set=True)
for name in {metarig_names}:
    getattr(bpy.ops.object, f"armature_{{name}}_metarig_add")()
    bpy.context.object.name = name
    if name in {generated_names}:
        bpy.ops.pose.rigify_generate()
        bpy.context.object.name = "generated " + name
        bpy.ops.object.mode_set(mode="OBJECT")
bpy.ops.wm.save_as_mainfile(filepath={path!r})
"""


@pytest.fixture(scope="module")
def load_rigify_rig(tmp_path_factory):
    """Create the rigs in a subprocess, since disabling Rigify again crashes Blender 4.3."""
    path = str(tmp_path_factory.mktemp("rigify") / "rigs.blend")
    script = RIGIFY_SCRIPT.format(
        metarig_names=list(METARIGS), generated_names=list(GENERATED_RIG_ENDS), path=path
    )
    command = [bpy.app.binary_path, "--background", "--factory-startup", "--python-expr", script]
    subprocess.run(command, check=True, capture_output=True, timeout=120)

    def load_named_rig(name):
        with bpy.data.libraries.load(path) as (_, appended):
            appended.objects = [name]
        bpy.context.scene.collection.objects.link(rig := appended.objects[0])
        return rig

    return load_named_rig


def read_bones(rig):
    return [
        (
            bone.name,
            bone.parent and bone.parent.name,
            bone.head_local,
            bone.tail_local,
            bone.use_deform,
        )
        for bone in rig.data.bones
    ]


def recognize_variant(variant):
    return recognize_anatomy(BoneTree(*variant.arguments))


def format_anatomy(anatomy):
    trunk = (anatomy.hips, *(anatomy.spine[-1:] or [""]), anatomy.head, *(anatomy.tail[:1] or [""]))
    texts = ["|".join(name or "" for name in trunk)]
    for limb in anatomy.limbs[::2]:
        segments = ("+".join((segment.bone, *segment.twist_bones)) for segment in limb.segments)
        texts.append(f"{limb.kind.name} {'|'.join(segments)}|{limb.end or ''}")
    return texts


def assert_anatomy(rig, up, forward, *expected):
    """Assert the anatomy of `rig`, also with its bones renamed, shuffled, rotated and scaled."""
    bones = read_bones(rig)
    anatomy = recognize_variant(original := create_variant(bones))
    assert format_anatomy(anatomy) == list(expected)
    has_legs = any(text.startswith("LEG") for text in expected[1:])
    assert (Uncertainty.LEGS not in anatomy.uncertainties) == has_legs
    for seed in range(4):
        other = recognize_variant(
            variant := create_variant(bones, np.random.default_rng(seed), seed > 0)
        )
        assert describe_anatomy(other, variant) == describe_anatomy(anatomy, original)
        assert measure_degrees(other.up, up, variant) < 10
        assert measure_degrees(other.forward, forward, variant) < 10
    return anatomy


def assert_add_limb(rig, anatomy):
    """Assert the chain for a selected hand, elbow or fingertip, and that its pole moves nothing."""
    for index, limb in enumerate(anatomy.limbs):
        digit_tip = limb.digits[0][-1] if limb.digits else limb.root
        select_bones(rig, [(limb.bones[-1], limb.segments[1].bone, digit_tip)[index % 3]])
        bpy.ops.dhik.add_chain(preset="LIMB")
        chain = rig.dhik_chains[-1]
        assert (chain.root_bone, chain.tip_bone) == (limb.root, limb.bones[-1])
        assert tuple(chain.twist_bones.keys()) == limb.twist_bones
        joints = get_joints(rig)
        bpy.ops.dhik.add_pole()
        assert abs(get_joints(rig) - joints).max() < 1e-4 * get_chain_length(chain)


@pytest.mark.parametrize("file_name", REAL_RIGS)
def test_real_rig(file_name):
    rig = load_real_rig(file_name)
    anatomy = assert_anatomy(rig, *REAL_RIGS[file_name])
    if file_name.startswith("rokoko"):  # Every bone of its rest pose points along X.
        assert anatomy.uncertainties == (Uncertainty.UP, Uncertainty.FORWARD)
        posed = [
            (bone.name, bone.parent and bone.parent.name, bone.head, bone.tail)
            for bone in rig.pose.bones
        ]
        posed_anatomy = recognize_variant(variant := create_variant(posed, is_renamed=True))
        assert describe_anatomy(posed_anatomy, variant)[0]["head"] == "Head"
        assert posed_anatomy.is_certain
        feet = (rig.pose.bones["LeftFoot"].head + rig.pose.bones["RightFoot"].head) / 2
        standing = (rig.pose.bones["Neck"].head - feet).normalized()
        assert measure_degrees(posed_anatomy.up, standing, variant) < 10
    elif Uncertainty.LEGS not in anatomy.uncertainties:
        assert anatomy.is_certain
    if file_name.startswith("makehuman"):  # Its location keys move every joint to the hips.
        rig.animation_data.action = None
        rig.pose.bones.foreach_set("location", [0.0] * 3 * len(rig.pose.bones))
    if file_name != "m2m_rig_dragon.blend":  # Its deforming bones are hidden.
        assert_add_limb(rig, anatomy)


@pytest.mark.parametrize("name", METARIGS)
def test_metarig(load_rigify_rig, name):
    rig = load_rigify_rig(name)
    anatomy = assert_anatomy(rig, Z, -Y, *METARIGS[name])
    assert anatomy.is_certain == (name != "shark")
    assert_add_limb(rig, anatomy)


@pytest.mark.parametrize(("name", "ends"), GENERATED_RIG_ENDS.items())
def test_generated_rig_has_anatomy_of_its_metarig(load_rigify_rig, name, ends):
    rig = load_rigify_rig(f"generated {name}")
    bones = read_bones(rig)
    for arguments in (bones, [bone[:4] for bone in bones]):  # An export has no deform flags.
        texts = format_anatomy(recognize_variant(create_variant(arguments)))
        assert tuple(re.sub(r"\+[^|]*|DEF-", "", text) for text in texts) == METARIGS[name]
    select_bones(rig, [tip for _, tip in ends])
    bpy.ops.dhik.add_chain(preset="LIMB")
    assert sorted((chain.root_bone, chain.tip_bone) for chain in rig.dhik_chains) == ends


@pytest.mark.parametrize(
    ("file_name", "tip", "use_tail"),
    [
        ("khronos_fox.glb", "b_Tail03_014", False),
        ("quaternius_manta_ray.fbx", "Tail_end", False),
        ("quaternius_whale.blend", "Tail", True),
    ],
)
def test_add_chain_uses_only_authored_tail(file_name, tip, use_tail):
    select_bones(rig := load_real_rig(file_name), [tip])
    bpy.ops.dhik.add_chain()
    assert (rig.dhik_chains[0].tip_bone, rig.dhik_chains[0].use_tail) == (tip, use_tail)
