"""Bone maps as JSON files: an object with the source bone's name for each bone of the rig."""

import json
from pathlib import Path

import bpy
from bpy.app.translations import pgettext_rpt as rpt_

from ...blender.errors import ChainError
from ...data.bone_map import read_bone_map, write_bone_map
from ...data.properties import Rig

PRESET_SUFFIX = ".json"


def get_preset_directory(create: bool = False) -> Path:
    """Return the user's directory of presets, which outlasts an upgrade of the extension."""
    extension = __name__.rsplit(".", 4)[0]
    return Path(bpy.utils.extension_path_user(extension, path="bone_maps", create=create))


def save_preset(rig: Rig, path: Path) -> None:
    text = json.dumps(read_bone_map(rig), ensure_ascii=False, indent=2)
    try:
        path.write_text(f"{text}\n", "utf-8")
    except OSError as error:
        raise ChainError(rpt_('Cannot write "{}": {}').format(path, error.strerror)) from error


def load_preset(rig: Rig, path: Path) -> None:
    try:
        bone_map = json.loads(path.read_bytes())
    except OSError as error:
        raise ChainError(rpt_('Cannot read "{}": {}').format(path, error.strerror)) from error
    except (ValueError, RecursionError):
        bone_map = None
    names = bone_map.values() if isinstance(bone_map, dict) else ()
    if not (bone_map and names and all(name and isinstance(name, str) for name in names)):
        raise ChainError(rpt_('"{}" is not a bone map').format(path.name))
    if missing := [name for name in bone_map if name not in rig.data.bones]:
        message = rpt_('"{}" is for another rig: "{}" has no bone "{}"')
        raise ChainError(message.format(path.name, rig.name, missing[0]))
    write_bone_map(rig, bone_map, is_automatic=False)
