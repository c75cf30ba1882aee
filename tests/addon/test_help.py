"""Tooltips and the installed manual."""

import bpy
from bl_ext.user_default.dhik.dhik_addon.ui.manual import FIRST_PAGE
from scenes import add_chain, create_simple_rig, make_curved_points


def test_operators_and_properties_have_descriptions():
    chain = add_chain(create_simple_rig(make_curved_points(3)))
    operators = [getattr(bpy.ops.dhik, name).get_rna_type() for name in dir(bpy.ops.dhik)]
    settings = [
        setting
        for owner in (*operators, chain.bl_rna)
        for setting in owner.properties
        if setting.is_runtime and not setting.is_hidden
    ]
    choices = [item for setting in settings for item in getattr(setting, "enum_items", ())]
    assert choices
    assert not [item for item in (*operators, *settings, *choices) if not item.description]


def test_manual_is_installed():
    assert FIRST_PAGE.is_file()
