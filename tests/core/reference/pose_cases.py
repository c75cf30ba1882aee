"""Reference cases of `Skeleton.fk` and `solve_pose`."""

from functools import partial

import numpy as np
from chain_helpers import make_link_lengths
from limit_helpers import make_feasible_rotations, make_random_limits
from rig_helpers import (
    INHERIT_SCALE_MODES,
    compute_rig_points,
    make_branched_skeleton,
    make_chain_rig,
    make_goal,
)
from rotation_math import (
    Y,
    convert_to_matrix,
    make_random_rotations,
    normalize,
)

from dhik_core import (
    Aim,
    Arc,
    Catenary,
    Elastic,
    Fabrik,
    Goal,
    Helix,
    Limits,
    ShapeIK,
    Sinusoid,
    Skeleton,
    solve_pose,
)
from dhik_core.chain import rotation_part

FABRIK, ARC, CATENARY = Fabrik(), ShapeIK(Arc()), ShapeIK(Catenary())


def run_fk_case(sampler, *, inherit_scale, inherits_rotation):
    """Return the frames of a scaled and mirrored tree in which two joints have the given modes."""
    root = np.eye(4) + np.eye(4, 3) @ (0.2 * sampler.draw_normal(3, 4))
    scale_signs = np.where(sampler.draw_integers(0, 7, 5, 3), 1, -1)
    skeleton = Skeleton(
        list("abcde"),
        [None, "a", "b", "c", "a"],
        0.15 * sampler.draw_normal(5, 3),
        root,
        rest=convert_to_matrix(sampler.draw_rotations(5)),
        scales=scale_signs * sampler.draw_uniform(0.7, 1.3, 5, 3),
        inherit_rotation=[True, True, inherits_rotation, True, inherits_rotation],
        inherit_scale=["FULL", "FULL", inherit_scale, "FULL", inherit_scale],
        root_rest=convert_to_matrix(sampler.draw_rotations()),
    )
    return {"frames": skeleton.fk(sampler.draw_rotations(5))}


def extract_pose_results(pose):
    """Return the rotations of `pose`, and the fields of each outcome in its chain's length."""
    results = {"rotations": pose.rotations}
    for goal_index, outcome in enumerate(pose.outcomes):
        length = np.asarray(outcome.length)
        results |= {
            f"points_{goal_index}": outcome.points / length[..., None, None],
            f"error_{goal_index}": outcome.error / length,
            f"log_length_{goal_index}": np.log(length),
            f"status_{goal_index}": outcome.status,
            f"gave_way_{goal_index}": outcome.gave_way,
            f"limited_joint_{goal_index}": outcome.limited_joint,
        }
    return results


def draw_floor(sampler, root, target):
    """Return planes `(B, 4)` near the lower of `root` and `target`. Some exclude `target`."""
    chord = normalize(target - root)
    normal = normalize(np.cross(chord, sampler.draw_normal(3)))
    normal = normalize(normal + chord * sampler.draw_uniform(-0.25, 0.25, 1))
    offset = sampler.draw_uniform(-0.01, 0.15, 1) - (normal * root).sum(-1, keepdims=True)
    return np.concatenate([normal, offset], -1)


def draw_goal_settings(sampler, names, root, target, orientation):
    """Return a random value for each `Goal` field in `names`."""
    factories = {
        "pole": lambda: root + sampler.draw_normal(3),
        "side": lambda: normalize(np.eye(2, 3) + 0.3 * sampler.draw_normal(2, 3)),
        "orientation": lambda: orientation,
        "twist": lambda: sampler.draw_uniform(-8, 8),
        "roll_from": sampler.draw_rotations,
        "softness": lambda: sampler.draw_uniform(0.05, 0.5),
        "influence": lambda: sampler.draw_uniform(-0.1, 1.1).clip(0, 1),
        "floor": lambda: draw_floor(sampler, root, target),
    }
    return {name: factories[name]() for name in names}


def run_chain_case(
    sampler,
    *,
    settings=(),
    solver=FABRIK,
    bone_count=5,
    zero_length_indices=(),
    joint_types=None,
    limit_factor=1.0,
    has_stiffness=False,
    start_spread=0.3,
    distances=None,
    is_orientation_random=False,
    root_scale=(1, 1, 1),
    root_name=None,
    **skeleton_settings,
):
    """Solve one goal on a chain of length 1 with random rest orientations.

    Args:
        settings: The names of the `Goal` fields that get random values.
        zero_length_indices: The bones whose length is 0.
        joint_types: The limits, as in `make_random_limits`. It overrides `bone_count`.
        limit_factor: Scales the ranges of the limits.
        start_spread: The standard deviation of the start pose's rotation vectors.
        distances: The range of the distance from root to target. By default, the target and the
            orientation are those of a random pose within the limits.
        root_scale: The scale `(3,)` of the skeleton's root transform.
        root_name: The first joint that the goal rotates.
    """
    generator = sampler.generator
    bone_count = len(joint_types) if joint_types else bone_count
    lengths = make_link_lengths(bone_count, "uneven")
    lengths[list(zero_length_indices)] = 0
    root_frame = np.eye(4)
    root_frame[:3, :3] = convert_to_matrix(make_random_rotations(generator)) * root_scale
    root_frame[:3, 3] = root = 0.3 * generator.normal(size=3)
    rest = make_random_rotations(generator, bone_count, spread=0.15 if start_spread else 0)
    rest = convert_to_matrix(normalize(sampler.add_noise(rest)))
    rig = make_chain_rig(lengths, root=root_frame, rest=rest, **skeleton_settings)
    start = normalize(sampler.add_noise(sampler.draw_rotations(bone_count, spread=start_spread)))

    limits, feasible = None, sampler.draw_rotations(bone_count, spread=0.6)
    if joint_types:
        limits = make_random_limits(generator, joint_types)
        bound_names = "minimum", "maximum", "euler_minimum", "euler_maximum"
        limit_factor = sampler.add_noise(limit_factor)
        bounds = {name: limit_factor * getattr(limits, name) for name in bound_names}
        limits = limits.replace(**bounds)
        feasible = make_feasible_rotations(limits, sampler.draw_uniform(0, 1, bone_count, 3))
    if has_stiffness:
        stiffness = sampler.draw_uniform(0, 0.95, bone_count, 3)
        limits = limits.replace(stiffness=stiffness) if joint_types else Limits(stiffness=stiffness)

    target = compute_rig_points(rig, feasible)[..., -1, :]
    if distances:
        target = root + sampler.draw_directions() * sampler.draw_uniform(*distances, 1)
    orientation = rotation_part(rig.skeleton.fk(feasible)[..., -1, :, :])
    if is_orientation_random:
        orientation = sampler.draw_rotations()
    goal_settings = draw_goal_settings(sampler, settings, root, target, orientation)
    goal = make_goal(rig, target, solver=solver, root=root_name, **goal_settings)
    return extract_pose_results(solve_pose(rig.skeleton, start, [goal], limits))


def run_tree_case(
    sampler,
    *,
    goal_paths=((None, "0.2"), (None, "1.2")),
    settings=(),
    solver=FABRIK,
    joint_types=None,
    target_error=0.0,
    has_weights=False,
):
    """Solve several goals on a trunk of two bones with two branches.

    Args:
        goal_paths: The root and the end of each goal.
        settings: The names of the `Goal` fields that get random values.
        joint_types: The limits of the eight joints, as in `make_random_limits`.
        target_error: The standard deviation of each target about a pose that meets all goals.
    """
    skeleton, _ = make_branched_skeleton(2, 2, 2)
    skeleton = skeleton.replace(offsets=sampler.add_noise(skeleton.offsets / 4))
    start = sampler.draw_rotations(len(skeleton), spread=0.2)
    limits, feasible = None, sampler.draw_rotations(len(skeleton), spread=0.4)
    if joint_types:
        limits = make_random_limits(sampler.generator, joint_types)
        feasible = make_feasible_rotations(limits, sampler.draw_uniform(0, 1, len(skeleton), 3))
    frames, goals = skeleton.fk(feasible), []
    for root_name, end_name in goal_paths:
        end_frame = frames[..., skeleton.index(end_name), :, :]
        target = end_frame[..., :3, 3] + target_error * sampler.draw_normal(3)
        goal_settings = draw_goal_settings(
            sampler, settings, Y / 4, target, rotation_part(end_frame)
        )
        if has_weights:
            goal_settings["weight"] = 10 ** sampler.draw_uniform(-1, 1)
        goals.append(Goal(end_name, target, solver, root_name, **goal_settings))
    return extract_pose_results(solve_pose(skeleton, start, goals, limits))


def run_body_case(sampler):
    """Pull a trunk by one branch, while the other is held and the trunk has a goal of its own."""
    skeleton, _ = make_branched_skeleton(3, 2, 2)
    start = sampler.draw_rotations(len(skeleton), spread=0.4)
    points = skeleton.fk(start)[..., :3, 3]
    trunk, first, second = (
        points[..., skeleton.index(name), :] for name in ("trunk2", "0.2", "1.2")
    )
    goals = [
        Goal("trunk2", trunk, root="trunk1"),
        Goal("0.2", first + sampler.draw_normal(3), root="0.0", pull=1.0),
        Goal("1.2", second, root="1.0"),
    ]
    return extract_pose_results(solve_pose(skeleton, start, goals))


def define_chain_case(*settings, **options):
    """Return a case of `run_chain_case` with random values for the `Goal` fields `settings`."""
    return partial(run_chain_case, settings=settings, **options)


def define_tree_case(*settings, **options):
    """Return a case of `run_tree_case` with random values for the `Goal` fields `settings`."""
    return partial(run_tree_case, settings=settings, **options)


NONUNIFORM_SCALES = [[1.2, 0.8, 1], [0.9, 1.1, 1.25], [1, 1, 1], [1.1, 0.85, 0.9], [1, 1.2, 1]]
LIMIT_TYPES = {
    "hinge": "hhhh",
    "ball": "bbbb",
    "swing": "ssss",
    "twisting_hinge": "tttt",
    "euler": "eeee",
    "leg": "bh",
    "arm": "bhb",
    "mixed": "fstehb",
}

POSE_CASES = {
    **{
        f"fk/{mode.lower()}{suffix}": partial(
            run_fk_case, inherit_scale=mode, inherits_rotation=inherits_rotation
        )
        for mode in INHERIT_SCALE_MODES
        for suffix, inherits_rotation in (("", True), ("_no_inherit_rotation", False))
    },
    "pose/default": define_chain_case(),
    "pose/straight": define_chain_case(start_spread=0),
    "pose/straight_pole": define_chain_case("pole", start_spread=0),
    "pose/one_bone": define_chain_case(bone_count=1),
    "pose/two_bones": define_chain_case(bone_count=2, distances=(0.1, 1.2)),
    "pose/two_bones_pole": define_chain_case("pole", bone_count=2),
    "pose/out_of_reach": define_chain_case(distances=(1.01, 2)),
    "pose/zero_length_end_links": define_chain_case(
        "twist", bone_count=6, zero_length_indices=[0, 5]
    ),
    "pose/subchain": define_chain_case("pole", root_name="2"),
    "pose/pole": define_chain_case("pole"),
    "pose/side": define_chain_case("side"),
    "pose/pole_and_side": define_chain_case("pole", "side"),
    "pose/orientation": define_chain_case("orientation"),
    "pose/orientation_pole": define_chain_case("orientation", "pole", bone_count=3),
    "pose/orientation_unreachable": define_chain_case(
        "orientation", is_orientation_random=True, distances=(0.7, 1.05)
    ),
    "pose/twist": define_chain_case("twist"),
    "pose/roll_from": define_chain_case("roll_from"),
    "pose/twist_and_roll_from": define_chain_case("twist", "roll_from", solver=ARC),
    "pose/softness": define_chain_case("softness", distances=(0.6, 1.2)),
    "pose/softness_orientation": define_chain_case("softness", "orientation"),
    "pose/floor": define_chain_case("floor", distances=(0.4, 0.8)),
    "pose/floor_pole": define_chain_case("floor", "pole", bone_count=2, distances=(0.5, 0.8)),
    "pose/floor_catenary": define_chain_case(
        "floor", solver=CATENARY, bone_count=10, distances=(0.4, 0.8)
    ),
    "pose/influence": define_chain_case("influence"),
    "pose/influence_twist": define_chain_case("influence", "twist", "pole"),
    "pose/arc": define_chain_case("pole", solver=ARC),
    "pose/catenary": define_chain_case(solver=CATENARY),
    "pose/sinusoid": define_chain_case(solver=ShapeIK(Sinusoid(), ease=0.3), bone_count=8),
    "pose/helix": define_chain_case("side", solver=ShapeIK(Helix(1), 0.7), bone_count=8),
    "pose/elastic_orientation": define_chain_case(
        "orientation", solver=ShapeIK(Elastic()), bone_count=8
    ),
    "scale/uniform": define_chain_case("pole", root_scale=(2.5, 2.5, 2.5)),
    "scale/mirrored": define_chain_case("orientation", "twist", root_scale=(-1, 1, 1)),
    "scale/nonuniform_root": define_chain_case("pole", root_scale=(1.3, 0.8, 1)),
    "scale/nonuniform_orientation": define_chain_case("orientation", root_scale=(1.2, 0.8, 1)),
    "scale/nonuniform_mirrored": define_chain_case(
        scales=np.multiply(NONUNIFORM_SCALES, [[1], [1], [-1], [1], [1]])
    ),
    "scale/no_inherit_rotation": define_chain_case(
        inherit_rotation=[True, True, False, True, True]
    ),
    **{
        f"scale/inherit_{mode.lower()}": define_chain_case(
            scales=NONUNIFORM_SCALES, inherit_scale=["FULL", mode, "FULL", mode, "FULL"]
        )
        for mode in INHERIT_SCALE_MODES
    },
    **{
        f"limits/{name}": define_chain_case(joint_types=joint_types)
        for name, joint_types in LIMIT_TYPES.items()
    },
    "limits/straight": define_chain_case(joint_types="bhb", start_spread=0),
    "limits/stiffness_only": define_chain_case(has_stiffness=True),
    "limits/stiffness": define_chain_case(joint_types="bhbb", has_stiffness=True),
    "limits/pole": define_chain_case("pole", joint_types="bhb"),
    "limits/leg_pole": define_chain_case("pole", joint_types="fh"),
    "limits/orientation": define_chain_case("orientation", joint_types="bhbhb"),
    "limits/orientation_unreachable": define_chain_case(
        "orientation", joint_types="bhb", is_orientation_random=True
    ),
    "limits/floor": define_chain_case("floor", joint_types="fbbbb"),
    "limits/twist": define_chain_case("twist", joint_types="bbtb"),
    "limits/influence": define_chain_case("influence", joint_types="bhb"),
    "limits/arc": define_chain_case(joint_types="bbbbbb", solver=ARC),
    "limits/nonuniform_scale": define_chain_case(joint_types="bhb", root_scale=(-1.2, 0.8, 1)),
    "limits/blocked_arm": define_chain_case(
        joint_types="bhb", limit_factor=0.5, distances=(0.3, 0.9)
    ),
    "limits/blocked_hinge": define_chain_case(joint_types="hhh", distances=(0.3, 0.9)),
    "limits/blocked_euler": define_chain_case(
        joint_types="eee", limit_factor=0.5, distances=(0.3, 0.9)
    ),
    "limits/blocked_out_of_reach": define_chain_case(joint_types="bbb", distances=(1.05, 1.5)),
    "goals/pull": run_body_case,
    "pose/aim": define_chain_case("pole", solver=Aim()),
    "goals/shared_trunk": define_tree_case(),
    "goals/shared_trunk_arc": define_tree_case(solver=ARC),
    "goals/conflict": define_tree_case(target_error=0.25),
    "goals/weights": define_tree_case(target_error=0.25, has_weights=True),
    "goals/influence": define_tree_case("influence"),
    "goals/influence_three_goals": define_tree_case(
        "influence", goal_paths=[(None, "0.2"), (None, "1.2"), (None, "0.1")]
    ),
    "goals/nested": define_tree_case(goal_paths=[(None, "0.2"), (None, "0.0")]),
    "goals/disjoint": define_tree_case(goal_paths=[("0.0", "0.2"), (None, "trunk1")]),
    "goals/pole": define_tree_case("pole"),
    "goals/orientation": define_tree_case("orientation"),
    "goals/limits": define_tree_case(joint_types="bbbhfbhf"),
}
