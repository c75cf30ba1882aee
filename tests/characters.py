"""Generated skeletons of characters, with the anatomy that each is built to have.

A character stands on the XY plane and faces -Y, so its left is +X.
"""

from dataclasses import dataclass, field, replace

import numpy as np

UP, FORWARD, LEFT = np.array([0.0, 0, 1]), np.array([0.0, -1, 0]), np.array([1.0, 0, 0])
_MIRROR = np.array([-1, 1, 1])


@dataclass
class Character:
    """The bones as (name, parent, head, tail), and the expected parts.

    A bone of a pair is written with "{}" for its side, which `sides` replaces.

    Attributes:
        limbs: For each left limb, its kind and the names of its girdle, segments, twist bones in
            line, sibling twist bones, end, and each digit's first bone.
    """

    sides: tuple[str, str] = ("L", "R")
    bones: list = field(default_factory=list)
    trunk: dict = field(default_factory=dict)
    limbs: list = field(default_factory=list)

    def add_chain(self, names, parent, points):
        """Add bones from each of `points` to the next, on both sides if a name has a side."""
        for name, head, tail in zip(names, points, points[1:], strict=False):
            if np.allclose(head, tail):
                tail = np.add(head, 0.002 * UP)
            for side, mirror in zip(self.sides[: 1 + ("{}" in name)], (1, _MIRROR), strict=False):
                ends = np.multiply((head, tail), mirror)
                self.bones.append((name.format(side), parent and parent.format(side), *ends))
            parent = name

    def expect_limb(self, kind, segments, end, girdle=(), twists=(), siblings=(), digits=None):
        parts = {"girdle": girdle, "segments": segments, "twists": twists, "siblings": siblings}
        self.limbs.append({"kind": kind, "end": [end], "digits": digits, **parts})


@dataclass(frozen=True)
class Convention:
    """The names and the structure of a humanoid.

    Attributes:
        arm: The clavicle or None, upper arm, forearm and hand.
        leg: The pelvis bone or None, thigh, shin, foot, and toe or None.
        twist: "inline" or "sibling", with the names for the upper arm, forearm, thigh and shin.
        arm_parent: The bone with the clavicles, if it is not the last of `spine`.
        leg_parent: A bone of `spine`, or the name of a further bone under `hips`.
    """

    sides: tuple
    hips: str | None
    spine: tuple
    neck: tuple
    head: str
    arm: tuple
    leg: tuple
    roots: tuple = ()
    twist: str | None = None
    twist_names: tuple = ("upper_twist.{}", "fore_twist.{}", "thigh_twist.{}", "shin_twist.{}")
    arm_parent: str | None = None
    leg_parent: str | None = None
    finger_count: int = 5
    has_markers: bool = False
    has_eyes: bool = False
    has_ik_bones: bool = False
    has_aligned_tails: bool = True


def _split_names(text, prefix=""):
    return tuple(None if name == "-" else prefix + name for name in text.split(","))


_MIXAMO_PREFIX = "Armature|mixamorig:mixamorig1:"
CONVENTIONS = {
    "mixamo": Convention(
        ("Left", "Right"),
        _MIXAMO_PREFIX + "Hips",
        _split_names("Spine,Spine1,Spine2", _MIXAMO_PREFIX),
        _split_names("Neck", _MIXAMO_PREFIX),
        _MIXAMO_PREFIX + "Head",
        _split_names("{}Shoulder,{}Arm,{}ForeArm,{}Hand", _MIXAMO_PREFIX),
        _split_names("-,{}UpLeg,{}Leg,{}Foot,{}ToeBase", _MIXAMO_PREFIX),
        has_markers=True,
    ),
    "cmu": Convention(
        ("Left", "Right"),
        "Hips",
        _split_names("LowerBack,Spine,Spine1"),
        _split_names("Neck,Neck1"),
        "Head",
        _split_names("{}Shoulder,{}Arm,{}ForeArm,{}Hand"),
        _split_names("{}HipJoint,{}UpLeg,{}Leg,{}Foot,{}ToeBase"),
        finger_count=0,
    ),
    "unreal": Convention(
        ("l", "r"),
        "pelvis",
        _split_names("spine_01,spine_02,spine_03,spine_04,spine_05"),
        _split_names("neck_01,neck_02"),
        "head",
        _split_names("clavicle_{},upperarm_{},lowerarm_{},hand_{}"),
        _split_names("-,thigh_{},calf_{},foot_{},ball_{}"),
        roots=("root",),
        twist="sibling",
        twist_names=tuple(f"{n}_twist_01_{{}}" for n in ("upperarm", "lowerarm", "thigh", "calf")),
        has_ik_bones=True,
        has_aligned_tails=False,
    ),
    "100style": Convention(
        ("Left", "Right"),
        "Hips",
        _split_names("Chest,Chest2,Chest3,Chest4"),
        _split_names("Neck"),
        "Head",
        _split_names("{}Collar,{}Shoulder,{}Elbow,{}Wrist"),
        _split_names("-,{}Hip,{}Knee,{}Ankle,{}Toe"),
        finger_count=0,
    ),
    "biped": Convention(
        ("L", "R"),
        "Bip01 Pelvis",
        _split_names("Spine,Spine1,Spine2", "Bip01 "),
        _split_names("Bip01 Neck"),
        "Bip01 Head",
        _split_names("{} Clavicle,{} UpperArm,{} Forearm,{} Hand", "Bip01 "),
        _split_names("-,{} Thigh,{} Calf,{} Foot,{} Toe0", "Bip01 "),
        arm_parent="Bip01 Neck",
        leg_parent="Bip01 Spine",
        has_markers=True,
        has_aligned_tails=False,
    ),
    "character_creator": Convention(
        ("L", "R"),
        "CC_Base_Hip",
        _split_names("Waist,Spine01,Spine02", "CC_Base_"),
        _split_names("NeckTwist01,NeckTwist02", "CC_Base_"),
        "CC_Base_Head",
        _split_names("{}_Clavicle,{}_Upperarm,{}_Forearm,{}_Hand", "CC_Base_"),
        _split_names("-,{}_Thigh,{}_Calf,{}_Foot,{}_ToeBase", "CC_Base_"),
        roots=("CC_Base_BoneRoot",),
        twist="sibling",
        twist_names=tuple(
            f"CC_Base_{{}}_{n}Twist01" for n in _split_names("Upperarm,Forearm,Thigh,Calf")
        ),
        leg_parent="CC_Base_Pelvis",
        has_eyes=True,
    ),
    "daz": Convention(
        ("l", "r"),
        "hip",
        _split_names("abdomenLower,abdomenUpper,chestLower,chestUpper"),
        _split_names("neckLower,neckUpper"),
        "head",
        _split_names("{}Collar,{}ShldrBend,{}ForearmBend,{}Hand"),
        _split_names("-,{}ThighBend,{}Shin,{}Foot,{}Toe"),
        twist="inline",
        twist_names=_split_names("{}ShldrTwist,{}ForearmTwist,{}ThighTwist,-"),
        leg_parent="pelvis",
        has_eyes=True,
    ),
    "mmd": Convention(
        ("左", "右"),
        "センター",
        _split_names("上半身,上半身2"),
        _split_names("首"),
        "頭",
        _split_names("{}肩,{}腕,{}ひじ,{}手首"),
        _split_names("-,{}足,{}ひざ,{}足首,{}つま先"),
        roots=("全ての親",),
        twist="inline",
        twist_names=_split_names("{}腕捩,{}手捩,-,-"),
        leg_parent="下半身",
        has_eyes=True,
        has_ik_bones=True,
    ),
    "makehuman": Convention(
        ("L", "R"),
        "root",
        _split_names("spine05,spine04,spine03,spine02,spine01"),
        _split_names("neck01,neck02,neck03"),
        "head",
        _split_names("clavicle.{},upperarm01.{},lowerarm01.{},wrist.{}"),
        _split_names("pelvis.{},upperleg01.{},lowerleg01.{},foot.{},toe.{}"),
        twist="inline",
        twist_names=_split_names("upperarm02.{},lowerarm02.{},upperleg02.{},lowerleg02.{}"),
        has_eyes=True,
    ),
}
CONVENTIONS["biped_object_as_hips"] = replace(CONVENTIONS["biped"], hips=None, leg_parent=None)


def _interpolate_points(start, end, count):
    return list(np.linspace(start, end, count + 1))


def _make_bent_points(start, direction, side, lengths, angle):
    """Return three joints along `direction`, with the middle one bent by `angle` to `side`."""
    cosine, sine = np.cos(angle / 2), np.sin(angle / 2)
    middle = start + lengths[0] * (cosine * direction + sine * side)
    return [start, middle, middle + lengths[1] * (cosine * direction - sine * side)]


def _add_segments(character, names, parent, joints, twist, twist_names):
    """Add two segments. Return the last bone in line, and the twist bones by keyword."""
    twist_names = [name if twist else None for name in twist_names]
    for name, twist_name, start, end in zip(names, twist_names, joints, joints[1:], strict=False):
        middle = 0.55 * start + 0.45 * end
        if twist_name and twist == "inline":
            character.add_chain([name, twist_name], parent, [start, middle, end])
            parent = twist_name
        else:
            character.add_chain([name], parent, [start, end])
            character.add_chain([twist_name] if twist_name else [], name, [middle, end])
            parent = name
    return parent, {"twists" if twist == "inline" else "siblings": list(filter(None, twist_names))}


def create_humanoid(convention, rng=None, bend=0.0, arm_drop=0.0):
    """Create a humanoid, with random proportions if `rng` is given.

    Args:
        bend: The angle of its knees and elbows. A negative one is hyperextension.
        arm_drop: The angle of its arms below a T-pose.
    """

    def perturb_value(value, spread=0.2):
        return value * (rng.uniform(1 - spread, 1 + spread) if rng else 1)

    character, leg, arm = (
        Character(convention.sides),
        perturb_value(0.42, 0.35),
        perturb_value(0.27, 0.3),
    )
    hip_width, shoulder_width = perturb_value(0.09, 0.3), perturb_value(0.18, 0.3)
    knees = _make_bent_points(
        hip_width * LEFT, -UP, FORWARD, (perturb_value(leg, 0.1), perturb_value(leg, 0.1)), bend
    )
    knees = [joint + (0.08 - knees[2][2]) * UP for joint in knees]
    hips = (knees[0][2] + 0.02) * UP
    chest = hips + perturb_value(0.5) * UP
    skull = chest + perturb_value(0.1) * UP + 0.02 * FORWARD
    root = convention.roots[-1] if convention.roots else None
    character.add_chain(convention.roots, None, [0 * UP, -0.2 * FORWARD])
    points = _interpolate_points(hips, chest, len(convention.spine) + 1)
    character.add_chain([convention.hips] if convention.hips else [], root, points)
    character.add_chain(convention.spine, convention.hips, points[1:])
    points = [
        *_interpolate_points(chest, skull, len(convention.neck)),
        skull + perturb_value(0.2) * UP,
    ]
    character.add_chain([*convention.neck, convention.head], convention.spine[-1], points)
    if convention.has_markers:
        character.add_chain(["Top_End"], convention.head, [points[-1], 2 * points[-1] - skull])
    if convention.has_eyes:
        eye = skull + np.array((0.03, -0.08, 0.07))
        character.add_chain(["eye.{}"], convention.head, [eye, eye + 0.02 * FORWARD])
    character.trunk = {
        name: getattr(convention, name) for name in ("hips", "spine", "neck", "head")
    }
    character.trunk["tail"] = ()

    parent = convention.leg_parent or convention.hips
    if parent and parent not in (convention.hips, *convention.spine):
        character.add_chain([parent], convention.hips, [hips, hips - 0.1 * UP])
    _add_human_leg(character, convention, parent, hips, knees, perturb_value(0.13))
    direction = np.cos(arm_drop) * LEFT - np.sin(arm_drop) * UP
    shoulder = chest + shoulder_width * LEFT - 0.06 * UP
    elbows = _make_bent_points(
        shoulder,
        direction,
        -FORWARD,
        (perturb_value(arm, 0.1), perturb_value(0.92 * arm, 0.1)),
        bend,
    )
    _add_human_arm(
        character, convention, chest + np.array((0.03, -0.01, -0.05)), elbows, perturb_value(0.09)
    )
    if convention.has_ik_bones:
        character.add_chain(["ik_foot_root"], root, [0 * UP, 0.1 * UP])
        toes = [knees[2], knees[2] + (0, -0.13, -0.07), knees[2] + (0, -0.13, -0.15)]
        character.add_chain(["ik_foot_{}", "ik_toe_{}"], "ik_foot_root", toes)
        character.add_chain(["ik_hand_{}"], root, [elbows[2], elbows[2] + 0.1 * direction])
    if not convention.has_aligned_tails:
        misalign_tails(character)
    return character


def _add_human_leg(character, convention, parent, hips, joints, foot_length):
    pelvis, thigh, shin, foot, toe = convention.leg
    character.add_chain([pelvis] if pelvis else [], parent, [hips, joints[0]])
    twist = convention.twist, convention.twist_names[2:]
    last, twists = _add_segments(character, (thigh, shin), pelvis or parent, joints, *twist)
    ball = joints[2] + foot_length * FORWARD - 0.06 * UP
    names = [name for name in (foot, toe, convention.has_markers and "Toe_End.{}") if name]
    step = 0.06 * FORWARD if toe else ball - joints[2]
    character.add_chain(names, last, [joints[2], ball, ball + step, ball + 2 * step])
    girdle = [pelvis] if pelvis else []
    character.expect_limb("LEG", (thigh, shin), foot, girdle, digits=names[1:2], **twists)


def _add_human_arm(character, convention, sternum, joints, hand_length):
    clavicle, upper_arm, forearm, hand = convention.arm
    parent = convention.arm_parent or convention.spine[-1]
    character.add_chain([clavicle] if clavicle else [], parent, [sternum, joints[0]])
    twist = convention.twist, convention.twist_names[:2]
    last, twists = _add_segments(
        character, (upper_arm, forearm), clavicle or parent, joints, *twist
    )
    direction = (joints[2] - joints[1]) / np.linalg.norm(joints[2] - joints[1])
    character.add_chain([hand], last, [joints[2], joints[2] + hand_length * direction])
    digits = []
    for index in range(convention.finger_count):
        names = [f"finger{index}_{joint}.{{}}" for joint in range(3 + convention.has_markers)]
        base = joints[2] + hand_length * (direction + 0.22 * (2.5 - index) * FORWARD)
        step = hand_length * (0.32 - 0.03 * abs(index - 2)) * direction
        if index == 0:
            base = joints[2] + hand_length * 0.25 * (direction + FORWARD)
            step = hand_length * 0.23 * (direction + FORWARD)
        character.add_chain(names, hand, [base + joint * step for joint in range(5)])
        digits.append(names[0])
    girdle = [clavicle] if clavicle else []
    character.expect_limb("ARM", (upper_arm, forearm), hand, girdle, digits=digits, **twists)


def misalign_tails(character):
    """Point every tail in one arbitrary direction, as an importer may."""
    offset = np.array([0.03, 0.05, 0.04])
    character.bones = [
        (name, parent, head, head + offset) for name, parent, head, _ in character.bones
    ]


def get_head(character, name):
    return next(head for other, _, head, _ in character.bones if other == name)


def create_random_humanoid(rng):
    """Create a humanoid with a random structure, pose and set of accessories."""
    convention = Convention(
        ("L", "R"),
        "hips",
        tuple(f"spine{index}" for index in range(rng.integers(2, 6))),
        tuple(f"neck{index}" for index in range(rng.integers(1, 3))),
        "head",
        _split_names(
            rng.choice(["-", "clavicle.{}"], p=(0.2, 0.8)) + ",upper_arm.{},forearm.{},hand.{}"
        ),
        _split_names(rng.choice(["-", "pelvis.{}"]) + ",thigh.{},shin.{},foot.{},toe.{}"),
        roots=("root",) * rng.integers(2),
        twist=rng.choice([None, "inline", "sibling"]),
        leg_parent=rng.choice([None, "lower_body"]),
        finger_count=rng.choice([0, 3, 4, 5]),
        has_markers=rng.random() < 0.3,
        has_eyes=rng.random() < 0.4,
        has_ik_bones=rng.random() < 0.3,
    )
    bend, arm_drop = rng.choice([0, rng.uniform(0, 0.5)]), rng.choice([0, rng.uniform(0, 1.45)])
    character = create_humanoid(convention, rng, bend, arm_drop)
    hips, skull = get_head(character, "hips"), get_head(character, "head")
    shoulder = get_head(character, "upper_arm.L")

    def add_strand(name, parent, start, step, count):
        names = [name.replace("#", str(index)) for index in range(count)]
        points = [
            start + index * np.array(step) + (0, 0.004 * index**2, 0) for index in range(count + 1)
        ]
        character.add_chain(names, parent, points)
        return tuple(names)

    if rng.random() < 0.3:
        step, count = (0.02, 0.01, -rng.uniform(0.06, 0.14)), rng.integers(3, 9)
        add_strand("hair#.{}", "head", skull + np.array((0.09, 0.04, 0.12)), step, count)
    if rng.random() < 0.3:
        count = rng.integers(2, 6)
        step = rng.uniform(0.3, 0.75) * hips[2] / count
        for index, angle in enumerate((0.5, 1.57, 2.6)):
            outward = np.sin(angle) * LEFT + np.cos(angle) * FORWARD
            start = hips + 0.14 * outward
            add_strand(f"skirt{index}_#.{{}}", "hips", start, step * (0.25 * outward - UP), count)
    if rng.random() < 0.3:
        start = shoulder * (0.6, 1, 1) + (0, 0.12, 0)
        add_strand("cape#.{}", convention.spine[-1], start, (0.01, 0.03, -0.2), rng.integers(3, 6))
    if rng.random() < 0.3:
        start = shoulder * (0.4, 1, 1) + (0, -0.05, -0.15)
        add_strand("breast#.{}", convention.spine[-1], start, (0.01, -0.05, 0), 2)
    if rng.random() < 0.3:
        start, count = hips + np.array((0, 0.1, -0.03)), rng.integers(2, 9)
        character.trunk["tail"] = add_strand("tail#", "hips", start, (0, 0.1, -0.04), count)
    if rng.random() < 0.3 and convention.finger_count:
        grip = get_head(character, "hand.R") + np.array((-0.05, 0, -0.02))
        character.add_chain(["sword"], "hand.R", [grip, grip + 0.8 * FORWARD])
    if rng.random() < 0.3:
        misalign_tails(character)
    return character


def create_random_quadruped(rng):
    """Create a quadruped with two or three segments in each leg, and perhaps ears and wings."""
    character, height, width = Character(), rng.uniform(0.4, 1.1), rng.uniform(0.08, 0.14)
    spine = tuple(f"spine{index}" for index in range(rng.integers(2, 6)))
    neck = tuple(f"neck{index}" for index in range(rng.integers(1, 5)))
    hips, chest = (
        np.array([0, 0.45, 1.08 * height]),
        np.array([0, -0.5, rng.uniform(1, 1.2) * height]),
    )
    angle = rng.uniform(0, 1.1)
    skull = chest + rng.uniform(0.15, 0.6) * (np.cos(angle) * FORWARD + np.sin(angle) * UP)
    character.add_chain(["root"], None, [0 * UP, 0.2 * UP])
    character.add_chain(["hips", *spine], "root", _interpolate_points(hips, chest, len(spine) + 1))
    snout = skull + np.array((0, -0.22, -0.06))
    character.add_chain(
        [*neck, "head"], spine[-1], [*_interpolate_points(chest, skull, len(neck)), snout]
    )
    tail = tuple(f"tail{index}" for index in range(rng.choice([0, 1, 3, 8])))
    end = hips + rng.uniform(0.3, 1.2) * np.array([0, 1, rng.uniform(-0.8, 0.5)])
    character.add_chain(tail, "hips", _interpolate_points(hips - 0.08 * FORWARD, end, len(tail)))
    character.trunk = {"hips": "hips", "spine": spine, "neck": neck, "head": "head", "tail": tail}
    if rng.random() < 0.5:
        character.add_chain(
            ["jaw"], "head", [skull + np.array((0, -0.04, -0.05)), snout - 0.05 * UP]
        )
    if rng.random() < 0.5:
        points = _interpolate_points(
            skull + np.array((0.04, -0.02, 0.06)), skull + np.array((0.15, 0.05, 0.35)), 3
        )
        character.add_chain([f"ear{index}.{{}}" for index in range(3)], "head", points)
    for prefix, parent, y, sign in (("front", spine[-1], -0.42, 1), ("hind", "hips", 0.42, -1)):
        has_hock = rng.random() < 0.7
        levels = (1, 0.63, 0.28, 0.05) if has_hock else (1, 0.53, 0.07)
        offsets = (0, 0.1, 0.08 if sign > 0 else -0.14, 0.03 * sign) if has_hock else (0, 0.1, 0)
        joints = [
            np.array(
                [width, y + sign * offset * height, (level + rng.uniform(-0.03, 0.03)) * height]
            )
            for level, offset in zip(levels, offsets, strict=True)
        ]
        segments = [f"{prefix}_{name}.{{}}" for name in ("thigh", "shin", "cannon")[: 2 + has_hock]]
        girdle = [f"{prefix}_girdle.{{}}"] * rng.integers(2)
        start = joints[0] + (-0.6 * width, 0.1 * sign * height, rng.uniform(0.05, 0.3) * height)
        character.add_chain(girdle, parent, [start, joints[0]])
        names = [*segments, f"{prefix}_paw.{{}}", f"{prefix}_toe.{{}}"][
            : len(segments) + rng.integers(1, 3)
        ]
        toes = [joints[-1] * (1, 1, 0.2) + step * height * FORWARD for step in (0.12, 0.18)]
        character.add_chain(names, (girdle or [parent])[0], joints + toes)
        character.expect_limb("LEG", segments, names[len(segments)], girdle)
    if rng.random() < 0.25:
        names = [f"wing{index}.{{}}" for index in range(4)]
        span = np.array(
            [(0.1, 0, 0), (0.5, 0.1, 0.1), (0.95, -0.05, 0.2), (1.25, 0, 0.2), (1.6, 0.1, 0.15)]
        )
        character.add_chain(names, spine[-1], list(chest + np.array((0, 0.15, 0.1)) + span))
        character.expect_limb("WING", names[:2], names[2])
    return character


def create_random_arthropod(rng):
    """Create a body with 3 to 6 pairs of sprawling legs, on one bone or on one bone each."""
    character, pair_count, is_segmented = Character(), rng.integers(3, 7), rng.random() < 0.5
    spine = tuple(f"thorax{index}" for index in range(pair_count - 1 if is_segmented else 0))
    points = _interpolate_points(np.array([0, 0.3, 0.3]), np.array([0, -0.3, 0.3]), len(spine) + 1)
    skull = points[-1]
    character.add_chain(["body", *spine, "head"], None, [*points, skull + 0.2 * FORWARD])
    character.add_chain(
        ["fang.{}"],
        "head",
        [skull + np.array((0.04, -0.15, 0)), skull + np.array((0.03, -0.2, -0.08))],
    )
    character.add_chain(["abdomen"], "body", [points[0], points[0] + (0, 0.5, 0.05)])
    character.trunk = {
        "hips": "body",
        "spine": spine,
        "neck": (),
        "head": "head",
        "tail": ("abdomen",),
    }
    profile = [(0, 0), (0.35, 0.2), (0.72, 0.05), (0.9, -0.2), (0.97, -0.3)]
    profile = profile if rng.random() < 0.5 else [(0, 0), (0.35, 0.2), (0.7, -0.15), (0.8, -0.3)]
    girdle_count, spread = rng.integers(2), rng.uniform(0.2, 1.0)
    for index, fraction in enumerate(np.linspace(1, -1, pair_count)):
        outward = np.cos(spread * fraction) * LEFT + np.sin(spread * fraction) * FORWARD
        start = np.array([0.1, -0.25 * fraction, 0.3])
        joints = [start + 0.08 * outward + reach * outward + rise * UP for reach, rise in profile]
        names = [f"limb{index}_{joint}.{{}}" for joint in range(len(profile) - 1)]
        girdle, parent = (
            [f"coxa{index}.{{}}"] * girdle_count,
            ("body", *spine)[::-1][index * is_segmented],
        )
        character.add_chain(girdle + names, parent, [start] * girdle_count + joints)
        character.expect_limb("LEG", names[:-1], names[-1], girdle)
    return character
