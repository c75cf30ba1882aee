import sys
from pathlib import Path

import pytest

sys.path.append(str(Path(__file__).parents[1] / "addon"))  # For its scenes.


@pytest.fixture(autouse=True)
def _assert_no_printed_error(capfd):
    """Fail on a drawing error or a missing operator, which Blender only prints."""
    yield
    output = "".join(capfd.readouterr())
    assert "Traceback" not in output, output
    assert "dhik_addon" not in output, output
