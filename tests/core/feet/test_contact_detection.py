"""Contact detection on synthetic clips with known contacts."""

import numpy as np
import pytest
from foot_helpers import create_motion
from gaits import add_errors, make_stand, make_walk, remove_travel

from dhik_core import FootPart, detect_contacts

GAITS = {
    "walk": make_walk,
    "slow walk": lambda frame_rate: make_walk(frame_rate, period=2, stride=0.6),
    "run": lambda frame_rate: make_walk(frame_rate, duty=0.35, period=0.7, stride=1.7),
    "quadruped": lambda frame_rate: make_walk(frame_rate, leg_count=4),
    "in place": lambda frame_rate: remove_travel(make_walk(frame_rate)),
}


def detect_planted_frames(gait, **options):
    is_planted = np.zeros_like(gait.is_planted)
    for leg_index, _, first, last in detect_contacts(create_motion(gait, **options)):
        is_planted[leg_index, first : last + 1] = True
    return is_planted


@pytest.mark.parametrize("name", GAITS)
@pytest.mark.parametrize(("frame_rate", "scene_rate"), [(24, 24), (30, 30), (60, 60), (120, 24)])
def test_f1_score_with_drift_and_noise(name, frame_rate, scene_rate):
    for seed in range(4):
        gait = add_errors(GAITS[name](frame_rate), seed)
        detected = detect_planted_frames(gait, frame_rate=scene_rate)
        true_count = (detected & gait.is_planted).sum()
        assert 2 * true_count / (detected.sum() + gait.is_planted.sum()) >= 0.95


@pytest.mark.parametrize("scale", [1e-3, 1, 170])
@pytest.mark.parametrize("axes", [[0, 1, 2], [1, 2, 0], [2, 0, 1]])
@pytest.mark.parametrize("sign", [1, -1])
def test_contacts_do_not_depend_on_scale_or_up_axis(scale, axes, sign):
    gait, to_world = add_errors(make_walk(), 0, noise=0), np.eye(4)
    to_world[:3, :3] = scale * np.eye(3)[axes] * (1, sign, sign)
    assert detect_contacts(create_motion(gait, to_world)) == detect_contacts(create_motion(gait))


def test_heel_contact_ends_before_toe_contact():
    contacts = [item for item in detect_contacts(create_motion(make_walk())) if item.leg_index == 0]
    heels, toes = ([item.last for item in contacts if item.part is part][:3] for part in FootPart)
    assert (np.subtract(toes, heels) >= 3).all()


@pytest.mark.parametrize("frame_rate", [30, 120])
def test_apex_of_jump_is_no_contact(frame_rate):
    seconds = np.arange(2 * frame_rate) / frame_rate
    heights = np.maximum(0.4 - 5 * (seconds - 1) ** 2, 0)
    detected = detect_planted_frames(make_stand(heights, 0 * heights, frame_rate))
    assert detected[:, heights == 0].mean() > 0.95 and not detected[:, heights > 0.05].any()


@pytest.mark.parametrize("heights", [np.linspace(3, 0, 40), 8 - 5 * np.linspace(0, 1.2, 37) ** 2])
def test_fall_has_no_contact(heights):
    assert detect_contacts(create_motion(make_stand(heights, 0 * heights))) == []
