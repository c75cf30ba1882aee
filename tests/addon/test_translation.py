"""Messages are translated in the interface, and `Chain.status` stays English for scripts."""

import bpy
import pytest
from bl_ext.user_default.dhik.dhik_addon.solving.status import get_status
from scenes import BENT_LEG, add_chain, create_simple_rig, get_joints

TRANSLATIONS = {
    "On target": "Am Ziel",
    "Out of reach by {0}": "Um {0} zu weit",
    "Select an armature": "Keine Armatur",
}


@pytest.fixture(autouse=True)
def _use_german():
    view = bpy.context.preferences.view
    messages = {("*", source): text for source, text in TRANSLATIONS.items()}
    bpy.app.translations.register(__name__, {"de_DE": messages})
    previous, view.language = view.language, "de_DE"
    view.use_translate_reports = True
    yield
    view.language = previous
    bpy.app.translations.unregister(__name__)


def get_panel_text(chain):
    get_joints(chain.id_data)
    return get_status(chain, bpy.context.view_layer.depsgraph).translated_text


def test_status_is_translated_for_panel_but_stable_for_scripts():
    chain = add_chain(create_simple_rig(BENT_LEG))
    assert (get_panel_text(chain), chain.status) == ("Am Ziel", "On target")
    chain.target.location = (0, 0, -3)
    assert get_panel_text(chain).endswith("zu weit")


def test_poll_message_is_translated():
    with pytest.raises(RuntimeError, match="Keine Armatur"):
        bpy.ops.dhik.add_chain()
