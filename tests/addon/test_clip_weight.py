"""A chain's clip weight, against Blender's evaluation of random NLA stacks.

Each action keys a reference channel to the weight that it gives the chain. Blender blends that
channel, and the chain's angle shows the weight that dhik has computed.
"""

import math
import os
import random

import bpy
import pytest
from scenes import (
    LEG,
    add_chain,
    assert_close,
    assign_action,
    create_simple_rig,
    get_all_curves,
    get_chain_points,
    get_evaluated,
    insert_keys,
    run_in_editor,
    sample_joints,
)

SEEDS = range(*map(int, os.environ.get("DHIK_SEEDS", "0:60").split(":")))
EXTRAPOLATIONS = ("NOTHING", "HOLD", "HOLD_FORWARD")
FRAMES = [-3, 0, 0.5, *range(1, 50), 20.25, 33.5, 70]


def create_action(rig, generator, weight, path):
    """Return an action that sets the reference channel to `weight`, unless that is None."""
    first = generator.randint(1, 8)
    frames = (first, first + generator.randint(4, 12))
    bones = rig.pose.bones
    insert_keys(bones["hips"], "bbone_rollin", dict.fromkeys(frames, 0))
    if weight is not None:
        insert_keys(bones["b0"], "rotation_quaternion", dict.fromkeys(frames, (1, 0, 0, 0)))
        insert_keys(bones["hips"], path, dict.fromkeys(frames, weight))
    action, rig.animation_data.action = rig.animation_data.action, None
    if generator.random() < 0.25:
        modifier = get_all_curves(action)[0].modifiers.new("CYCLES")
        modifier.mode_before = generator.choice(("NONE", "REPEAT"))
    return action


def select_strips(animation, selected):
    for strip in (strip for track in animation.nla_tracks for strip in track.strips):
        strip.select = strip in selected


def add_track(animation, generator, actions):
    track, frame = animation.nla_tracks.new(), generator.randint(1, 10)
    for _ in range(generator.randint(0, 4)):
        strip = track.strips.new("Strip", frame + 1, generator.choice(actions))
        strip.frame_start_ui = frame  # Strips can share a frame only by being moved.
        frame = round(strip.frame_end) + generator.choice((0, 0, 3, 6))
    for operator in (bpy.ops.nla.transition_add, bpy.ops.nla.meta_add, bpy.ops.nla.transition_add):
        strips = list(track.strips)
        index = generator.randrange(max(len(strips) - 1, 1))
        pair = strips[index : index + 2]
        if (
            len(pair) < 2
            or generator.random() < 0.5
            or "TRANSITION" in (pair[0].type, pair[1].type)
        ):
            continue
        if operator.idname() == "NLA_OT_meta_add" or pair[0].frame_end < pair[1].frame_start:
            select_strips(animation, pair)
            run_in_editor("NLA_EDITOR", operator)
    randomize_strips(track.strips, generator)
    track.mute = generator.random() < 0.15


def randomize_strips(strips, generator):
    for strip in strips:
        strip.extrapolation = generator.choice(EXTRAPOLATIONS)
        strip.mute, strip.use_reverse = generator.random() < 0.15, generator.random() < 0.2
        strip.blend_in, strip.blend_out = generator.choice((0, 0, 2)), generator.choice((0, 0, 1.5))
        if generator.random() < 0.2:
            strip.use_animated_influence = True
            points = strip.fcurves.find("influence").keyframe_points
            points.clear()
            for frame in (strip.frame_start, strip.frame_end):
                points.insert(frame, generator.uniform(-0.2, 1.2))
        randomize_strips(strip.strips, generator)


def measure_weight(chain):
    x, _, z = get_chain_points(chain)[-1]
    return math.atan2(x, -z) / (math.pi / 2)


@pytest.mark.parametrize("seed", SEEDS)
def test_weight_matches_nla_evaluation(seed):
    generator, rig = random.Random(seed), create_simple_rig(LEG)
    chain, is_limited = add_chain(rig), seed % 3 > 0
    chain.target.location = (1, 0, 0)
    # The NLA's default for the channel is 0, so for an unlimited chain it holds 1 - weight.
    path, default, listed = "bbone_rollout", 0, 1
    actions = [create_action(rig, generator, weight, path) for weight in (listed, default, None)]
    if is_limited:
        chain.clips.add().action = actions[0]
    else:
        actions[0].dhik_bake.slots.add().chains = str(chain.uid)
    animation = rig.animation_data
    for _ in range(generator.randint(0, 3)):
        add_track(animation, generator, actions)
    if animation.nla_tracks and generator.random() < 0.1:
        generator.choice(animation.nla_tracks).is_solo = True
    assign_action(rig, generator.choice([None, *actions]))
    animation.action_influence = generator.choice((1, 0.4))
    animation.action_extrapolation = generator.choice(EXTRAPOLATIONS)
    animation.use_nla = generator.random() < 0.95
    setattr(rig.pose.bones["hips"], path, default)

    weights = {}
    for frame in generator.sample(FRAMES, len(FRAMES)):
        sample_joints(rig, [frame])
        reference = getattr(get_evaluated(rig).pose.bones["hips"], path)
        weights[frame] = measure_weight(chain), reference if is_limited else 1 - reference
    if is_limited and not has_contributing_action(animation):
        weights = {frame: (actual, 1) for frame, (actual, _) in weights.items()}
    assert {frame: pair for frame, pair in weights.items() if abs(pair[0] - pair[1]) > 1e-4} == {}


def has_contributing_action(animation):
    """Return False if no clip plays on any frame, in which case every chain applies."""

    def has_action(strips):
        is_blended = [strip.type == "TRANSITION" and not strip.mute for strip in strips]
        return any(
            (not strip.mute or any(is_blended[max(index - 1, 0) : index + 2]))
            and (strip.action or has_action(strip.strips))
            for index, strip in enumerate(strips)
        )

    tracks = list(animation.nla_tracks) if animation.use_nla else []
    solo_tracks = [track for track in tracks if track.is_solo]
    tracks = solo_tracks or [track for track in tracks if not track.mute]
    return bool(animation.action and not solo_tracks) or any(has_action(t.strips) for t in tracks)


def test_tweak_mode_applies_chain_to_tweaked_strip():
    rig, generator = create_simple_rig(LEG), random.Random(0)
    chain = add_chain(rig)
    chain.target.location = (1, 0, 0)
    listed, other = (create_action(rig, generator, weight, "bbone_rollout") for weight in (1, 0))
    chain.clips.add().action = listed
    animation = rig.animation_data
    track = animation.nla_tracks.new()
    strip = track.strips.new("Listed", 1, listed)
    strip.blend_in = 4
    track.strips.new("Other", 30, other)
    run_in_editor("NLA_EDITOR", bpy.ops.nla.select_all, action="DESELECT")
    animation.nla_tracks.active, strip.select = track, True
    run_in_editor("NLA_EDITOR", bpy.ops.nla.tweakmode_enter)
    for frame in (1, 3, 6, 35):
        sample_joints(rig, [frame])
        reference = get_evaluated(rig).pose.bones["hips"].bbone_rollout
        assert_close([measure_weight(chain)], [reference], 1e-4)
