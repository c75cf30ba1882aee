import bpy
import pytest


@pytest.fixture(autouse=True)
def _reset_file(capfd):
    """Start in an empty file, and fail if a callback raised or Blender detected a cycle."""
    bpy.ops.wm.read_homefile(use_empty=True)
    yield
    output = "".join(capfd.readouterr())
    assert "Traceback" not in output, output
    assert "ependency cycle" not in output, output
