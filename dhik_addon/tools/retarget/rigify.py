"""The FK controls of a rig that Rigify has generated, which it names after the deforming bones."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from ....dhik_core import Anatomy
from ...data.properties import Rig
from ..controls.matching import Frames, get_rest_frame

_DEFORM_NAME = re.compile(r"DEF-(.*?)((?:\.[LR])?(?:\.\d{3})?)")
_FK_SETTINGS = {"IK_FK": 1.0, "FK_limb_follow": 0.0, "neck_follow": 1.0, "head_follow": 1.0}
"""With these, each FK control poses its bone, and moves rigidly with its parent."""


def is_rigify(rig: Rig) -> bool:
    return "rig_id" in rig.data and "torso" in rig.data.bones


def list_fk_settings(rig: Rig) -> list[tuple[Any, str, tuple[float]]]:
    """Return the bone, the data path and the value of each of the rig's `_FK_SETTINGS`."""
    return [
        (bone, f'{bone.path_from_id()}["{name}"]', (value,))
        for bone in list[Any](rig.pose.bones)
        for name, value in _FK_SETTINGS.items()
        if name in bone
    ]


def find_controls(rig: Rig, anatomy: Anatomy, names: Iterable[str]) -> dict[str, str]:
    """Return the deforming bone among `names` that each FK control is to follow."""
    names, bones = list(names), rig.pose.bones
    trunk = zip(
        ("torso", "neck", "head"),
        (anatomy.hips, next(iter(anatomy.neck), None), anatomy.head),
        strict=True,
    )
    controls = {control: name for control, name in trunk if name and control in bones}
    for name in names:
        candidates = (bones.get(candidate) for candidate in _list_control_names(name))
        if control := next((bone for bone in candidates if bone and bone.custom_shape), None):
            controls.setdefault(control.name, name)
    return controls


def attach_controls(rig: Rig, controls: dict[str, str], frames: Frames) -> Frames:
    """Return the frames of `controls` and of their parents, given those of the deforming bones."""
    bones = rig.pose.bones
    leaders = {f"ORG-{name.removeprefix('DEF-')}": name for name in frames} | controls
    attached = {}
    for bone in (bone for name in controls for bone in (bones[name], bones[name].parent) if bone):
        lineage = (other.name for other in (bone, *bone.parent_recursive))
        attached[bone.name] = get_rest_frame(bone)[None]
        if leader := next((leaders[name] for name in lineage if name in leaders), None):
            offset = np.linalg.solve(get_rest_frame(bones[leader]), get_rest_frame(bone))
            attached[bone.name] = frames[leader] @ offset
    return attached


def _list_control_names(deform_name: str) -> Iterator[str]:
    if match := _DEFORM_NAME.fullmatch(deform_name):
        base, suffix = match.groups()
        yield f"{base}_fk{suffix}"
        yield base + suffix
