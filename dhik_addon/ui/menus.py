"""Menus. Operator search finds what is in them, so they hold every operator."""

from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

import bpy
from bpy.types import Context, Menu, UILayout

from ..tools.selection import find_active_rig


def draw_new_chains(layout: UILayout) -> None:
    layout.operator("dhik.add_chain", icon="CON_SPLINEIK")
    layout.operator("dhik.add_chain", text="Add Limb", icon="CON_KINEMATIC").preset = "LIMB"
    layout.separator()
    layout.operator("dhik.convert_ik", icon="CONSTRAINT_BONE")


class DHIK_MT_add(Menu):
    """Add a chain over the selected bones, or make one from what the rig has"""

    bl_label = "Add Chain"

    def draw(self, context: Any) -> None:
        layout: Any = self.layout
        draw_new_chains(layout)
        layout.operator("dhik.mirror_chain", icon="MOD_MIRROR")


class DHIK_MT_chain(Menu):
    """Work on the active chain"""

    bl_label = "Active Chain"

    def draw(self, context: Any) -> None:
        layout: Any = self.layout
        layout.operator_context = "INVOKE_DEFAULT"
        layout.operator("dhik.add_pole")
        layout.operator("dhik.select_input", text="Select Target").name = "target"
        layout.operator("dhik.select_input", text="Select Pole").name = "pole"
        for group in (
            ("snap_to_fk", "keep_as_fk", "switch_chain"),
            ("target_from_animation", "pin", "remove_pin", "clear_pins", "stop_following"),
            ("add_clip", "remove_clip"),
            ("toggle_twist_bone", "keep_rotation_offset"),
        ):
            _draw_group(layout, *group)
        layout.separator()
        layout.operator("dhik.move_chain", text="Move Chain Up").direction = "UP"
        layout.operator("dhik.move_chain", text="Move Chain Down").direction = "DOWN"
        layout.operator("dhik.remove_chain", icon="X")


class DHIK_MT_character(Menu):
    """Work on the controls of a whole character"""

    bl_label = "Character"

    def draw(self, context: Any) -> None:
        layout: Any = self.layout
        layout.operator("dhik.add_character_controls", icon="OUTLINER_OB_ARMATURE")
        layout.operator("dhik.remove_character_controls", icon="X")
        _draw_group(layout, "move_clip_to_controls", "new_clip")
        _draw_group(layout, "add_part", "remove_part")


class DHIK_MT_main(Menu):
    """Inverse kinematics with dhik"""

    bl_label = "dhik"

    def draw(self, context: Any) -> None:
        layout: Any = self.layout
        layout.operator_context = "INVOKE_DEFAULT"  # A bake opens its dialog.
        layout.menu("DHIK_MT_character")
        layout.menu("DHIK_MT_retarget")
        layout.menu_contents("DHIK_MT_add")
        layout.separator()
        layout.menu("DHIK_MT_chain")
        _draw_group(layout, "solve", "reset_pose", "make_hinge")
        _draw_group(layout, "lock_feet", "add_contact", "remove_contact", "revert_clip")
        _draw_group(layout, "bake", "bake_all_clips", "unbake", "export")
        layout.separator()
        layout.operator("dhik.add_demo")
        layout.operator("dhik.open_manual", icon="HELP")


def _draw_group(layout: UILayout, *names: str) -> None:
    layout.separator()
    for name in names:
        layout.operator(f"dhik.{name}")


def _draw_main(menu: Menu, context: Context) -> None:
    if find_active_rig(context):
        menu.layout.separator()
        menu.layout.menu("DHIK_MT_main", icon="CON_KINEMATIC")


def _draw_demo(menu: Menu, _context: Context) -> None:
    menu.layout.operator("dhik.add_demo", text="dhik Demo", icon="CON_SPLINEIK")


def _draw_export(menu: Menu, _context: Context) -> None:
    menu.layout.operator("dhik.export", text="dhik Export Baked (.glb/.gltf/.fbx)")


_ENTRIES: dict[str, Callable[[Any, Context], None]] = {
    "VIEW3D_MT_pose": _draw_main,
    "VIEW3D_MT_pose_context_menu": _draw_main,
    "VIEW3D_MT_object": _draw_main,
    "VIEW3D_MT_object_context_menu": _draw_main,
    "VIEW3D_MT_armature_add": _draw_demo,
    "TOPBAR_MT_file_export": _draw_export,
}
CLASSES = (DHIK_MT_add, DHIK_MT_chain, DHIK_MT_character, DHIK_MT_main)


def register(cleanup: ExitStack) -> None:
    for menu_name, draw in _ENTRIES.items():
        getattr(bpy.types, menu_name).append(draw)
        cleanup.callback(getattr(bpy.types, menu_name).remove, draw)
