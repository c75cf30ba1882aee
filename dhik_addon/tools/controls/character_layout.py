"""The controls of each part of a character."""

from typing import Any

import numpy as np
from bpy.app.translations import pgettext_data as data_

from ...blender.anatomy import RigAnatomy
from ...blender.arrays import Array
from ...data.character import LIMB_KINDS, make_control_mark
from ...data.properties import Chain, Rig
from .bones import ControlBone, Style
from .feet import measure_foot, read_skin_points
from .layout import ChainLayout
from .matching import read_frames

_HIPS_RADIUS, _CHEST_RADIUS, _TAIL_RADIUS, _LOOK_RADIUS = 0.3, 0.26, 0.07, 0.07
_LOOK_DISTANCE = 1.2
"""All in lengths of the longest limb."""
_SOLE_MARGIN = 1.15
_ROLL_RADIUS = 0.55
"""In lengths of the foot."""


class CharacterLayout:
    """Derives the controls from the rest pose, and stores what the chains need to know of it.

    Args:
        chains: Each part but the hips, with its chain.

    Attributes:
        controls: Those of all parts.
        hips_style: How the hips are drawn.
    """

    def __init__(
        self, rig: Rig, anatomy: RigAnatomy, hips_name: str, chains: list[tuple[Any, Chain]]
    ) -> None:
        self._rig, self._axes, self._hips = rig, anatomy.axes, rig.data.bones[hips_name]
        rest_frames = read_frames(rig, "matrix_local")
        layouts = [ChainLayout(chain, anatomy, rest_frames) for _, chain in chains]
        rows = [(*pair, layout) for pair, layout in zip(chains, layouts, strict=True)]
        limb_lengths = [layout.length for part, _, layout in rows if part.kind in LIMB_KINDS]
        self._size = max(limb_lengths, default=0.0) or float(
            np.ptp(anatomy.skeleton.heads, axis=0).max()
        )
        self._ankles = [layout.points[-1] for part, _, layout in rows if part.kind == "LEG"]
        self._skin_points = read_skin_points(rig)
        self._chest_names = {chain.tip_bone for part, chain, _ in rows if part.kind == "CHEST"}
        # Hands and feet follow a root bone, but never a bone that their own pull moves.
        self._root_name = self._hips.parent_recursive[-1].name if self._hips.parent else None
        self.hips_style = Style("Ring", "", self._axes, [_HIPS_RADIUS * self._size] * 3)
        self.controls: list[ControlBone] = []
        for part, chain, layout in rows:
            if part.kind in LIMB_KINDS:
                self._add_limb(part, chain, layout)
            elif part.kind == "HEAD":
                self._add_look_at(chain, layout)
            else:
                self._add_trunk(part, chain, layout)

    def _add_trunk(self, part: Any, chain: Chain, layout: ChainLayout) -> None:
        parent = self._rig.data.bones[chain.root_bone].parent
        name = data_("Chest IK") if part.kind == "CHEST" else _name_control(part.name, data_("IK"))
        control = layout.describe_target(name, parent and parent.name)
        style = control.style._replace(side="", radii=[_TAIL_RADIUS * self._size] * 3)
        if part.kind == "CHEST":
            axes = layout.make_ring_axes(layout.points[-1] - self._hips.head_local)
            style = Style("Ring", "", axes, [_CHEST_RADIUS * self._size] * 3)
            self.hips_style = self.hips_style._replace(axes=axes)
        self.controls.append(control._replace(style=style))

    def _add_look_at(self, chain: Chain, layout: ChainLayout) -> None:
        direction = layout.store_forward_axis()
        head = layout.points[-1] + _LOOK_DISTANCE * self._size * direction
        style = Style("Sphere", "", self._axes, [_LOOK_RADIUS * self._size] * 3)
        control = layout.describe_target(data_("Look At"), self._root_name)
        self.controls.append(control._replace(head=head, style=style))

    def _add_limb(self, part: Any, chain: Chain, layout: ChainLayout) -> None:
        layout.store_rest_side()
        is_leg = part.kind == "LEG"
        end_name = _replace_word(part.name, data_("Foot") if is_leg else data_("Hand"))
        target_index = len(self.controls)
        self.controls.append(
            layout.describe_target(_name_control(end_name, data_("IK")), self._root_name)
        )
        ancestors = self._rig.data.bones[chain.root_bone].parent_recursive
        carriers = (bone.name for bone in ancestors if bone.name in self._chest_names)
        pole = layout.describe_pole("", next(carriers, self._hips.name))
        # A knee follows its foot through a kick. A pole behind a paw would flip as the paw flexes.
        is_knee = is_leg and (pole.head - layout.points[0]) @ self._axes[:, 1] < 0
        joint_name = _replace_word(part.name, data_("Knee") if is_knee else data_("Elbow"))
        pole = pole._replace(name=_name_control(joint_name, data_("Pole")))
        self.controls.append(pole._replace(parent=target_index) if is_knee else pole)
        if is_leg and chain.use_rotation:
            self._add_foot(chain, layout, target_index, _name_control(end_name, data_("Roll")))

    def _add_foot(self, chain: Chain, layout: ChainLayout, target_index: int, name: str) -> None:
        target, frame = self.controls[target_index], np.eye(4)
        frame[:3, :3], frame[:3, 3] = self._axes, target.head
        others: Array = np.reshape(
            [ankle for ankle in self._ankles if (ankle != target.head).any()], (-1, 3)
        )
        bone = self._rig.data.bones[chain.tip_bone]
        foot = measure_foot(bone, frame, layout.length, self._skin_points, others)
        chain.foot_pivots, chain.toe_bone = foot.pivots.ravel().tolist(), foot.toe_name
        width, length, _ = np.maximum(np.ptp(foot.bounds, axis=0), min(target.style.radii))
        center = self._axes @ (*foot.bounds.mean(0)[:2], foot.bounds[0, 2])
        radii = [_SOLE_MARGIN * extent / 2 for extent in (width, length, width)]
        self.controls[target_index] = target._replace(
            style=Style("Sole", layout.side, self._axes, radii, center.tolist())
        )
        style = Style("Roll", layout.side, self._axes, [_ROLL_RADIUS * length] * 3)
        mark = make_control_mark(chain.part_uid, "roll")
        self.controls.append(
            ControlBone(name, mark, target.head, self._axes, target_index, style, ("roll",))
        )


def _replace_word(part_name: str, word: str) -> str:
    return part_name.replace(data_("Leg"), word).replace(data_("Arm"), word)


def _name_control(name: str, suffix: str) -> str:
    """Append `suffix` to `name`, before the side by which Blender pairs bones."""
    stem, side = (name[:-2], name[-2:]) if name.endswith((".L", ".R")) else (name, "")
    return f"{stem} {suffix}{side}"
