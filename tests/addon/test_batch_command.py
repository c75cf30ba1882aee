"""The dhik_batch command, in a subprocess."""

import re

import bpy
import numpy as np
import pytest
from retarget_scenes import (
    create_humanoid_rig,
    create_source,
    measure_direction_errors,
    sample_limbs,
)
from scenes import import_rig
from test_command_line import run_blender


def save_and_clear(path):
    bpy.ops.wm.save_as_mainfile(filepath=str(path))
    bpy.ops.wm.read_homefile(use_empty=True)


def run_batch(*arguments):
    """Return the exit code, and the lines about files."""
    process = run_blender("--command", "dhik_batch", *arguments)
    lines = [line for line in process.stdout.splitlines() if re.match(r"\w+\.[a-z]+: ", line)]
    return process.returncode, lines


@pytest.fixture
def captures(tmp_path):
    """Return a directory with one capture, and the joints of its limbs."""
    (directory := tmp_path / "my captures").mkdir()
    joints = sample_limbs(create_source())
    save_and_clear(directory / "squats.blend")
    return directory, joints


def test_damaged_file_fails_and_others_are_put_on_ground(captures, tmp_path):
    directory, joints = captures
    (directory / "damaged.bvh").write_text("HIERARCHY\nROOT")
    (directory / "notes.txt").write_text("No capture")
    bpy.ops.mesh.primitive_plane_add(size=9, location=(0, 0, 1))
    save_and_clear(ground := tmp_path / "ground.blend")
    exit_code, lines = run_batch(directory, tmp_path / "output", "--ground", ground)
    assert exit_code == 1
    assert len(lines) == 2
    assert lines[0].startswith("damaged.bvh: failed: ")
    assert lines[1].startswith("squats.blend: wrote squats.blend")
    ankles = sample_limbs(import_rig(tmp_path / "output" / "squats.blend"))[:, 0, 2]
    assert np.ptp(ankles[:, 0]) < np.ptp(joints[:, 0, 2, 0]) / 5
    assert ankles[:, 2].min() > 1


@pytest.mark.parametrize("suffix", ["blend", "fbx"])
def test_retarget_writes_only_character_and_its_new_clip(captures, tmp_path, suffix):
    directory, expected = captures
    create_humanoid_rig("unreal", 0.7)
    save_and_clear(character := tmp_path / "character.blend")
    options = "--retarget", character, "--format", suffix
    exit_code, lines = run_batch(directory, tmp_path / "output", *options)
    assert (exit_code, len(lines)) == (0, 1)
    rig = import_rig(tmp_path / "output" / f"squats.{suffix}")
    assert (len(bpy.data.objects), len(bpy.data.actions)) == (1, 1)
    assert np.median(measure_direction_errors(sample_limbs(rig), expected), 0).max() < 5


def test_output_in_input_directory_is_refused(captures):
    directory, _ = captures
    saved = (directory / "squats.blend").read_bytes()
    assert run_batch(directory, directory) == (1, [])
    assert (directory / "squats.blend").read_bytes() == saved
