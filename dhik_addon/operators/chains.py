"""Operators that edit the list of chains."""

from contextlib import suppress
from typing import Any

from bpy.app.translations import pgettext_rpt as rpt_
from bpy.app.translations import pgettext_tip as tip_
from bpy.props import EnumProperty, StringProperty
from bpy.types import Context, Depsgraph

from ..blender.anatomy import RigAnatomy
from ..blender.edit_mode import check_bones_editable
from ..blender.errors import ChainError
from ..blender.objects import is_deleted
from ..data.chain_order import remap_chain_indices
from ..data.chains import get_carrier
from ..data.properties import Rig
from ..solving.start_pose import capture_sides
from ..solving.synchronization import synchronize_rig
from ..tools.carriers import follow_animation
from ..tools.chain_ends import (
    ChainEnds,
    adapt_to_control_rig,
    describe_ik_control,
    find_default_root,
    find_selected_chains,
    find_selected_limbs,
)
from ..tools.chains import add_pole, add_target, check_chain_ends, configure_limb, create_chains
from ..tools.controls.chain import add_target_bones
from ..tools.limb_switch import show_fk_chains
from .base import RigOperator, require_active_chain

_PARENT_MODES = (
    ("WORLD", "World", "Stay in place when the rig moves"),
    ("RIG", "Rig", "Move with the armature object"),
    ("PARENT", "Root's Parent", "Move with the bone that the chain hangs from"),
)


class DHIK_OT_add_chain(RigOperator):
    """Add an IK chain over the selected bones, with a target on its tip"""

    bl_idname = "dhik.add_chain"
    bl_label = "Add Chain"

    root_bone: StringProperty(
        name="Root",
        description="The first bone. By default, the upper arm or thigh of a limb, "
        "or else the one below the nearest fork",
        options={"SKIP_SAVE", "HIDDEN"},
    )
    tip_bone: StringProperty(
        name="Tip",
        description="The last bone. By default, the selection decides",
        options={"SKIP_SAVE", "HIDDEN"},
    )
    preset: EnumProperty(
        name="Preset",
        description="Where the chain ends",
        items=(
            ("CHAIN", "Chain", "End at the last bone's tail: a tail, a spine or a rope"),
            (
                "LIMB",
                "Limb",
                "End at the hand's or foot's head, and turn that bone with the target",
            ),
        ),
        options={"SKIP_SAVE"},
    )
    ride: EnumProperty(
        name="Rides On", description="What the target moves with", items=_PARENT_MODES
    )
    control: EnumProperty(
        name="Control",
        description="What the target is",
        items=(
            ("EMPTY", "Empty", "An object of its own, which leaves the armature as it is"),
            ("BONE", "Bone", "A bone in the rig, which is posed and keyed in Pose Mode"),
        ),
    )

    @classmethod
    def description(cls, context: Context, properties: Any) -> str:
        if properties.preset != "LIMB":
            return ""
        return tip_(
            "Add an IK chain over each arm or leg with a selected bone. It runs from the shoulder "
            "or hip to the wrist or ankle, and the hand or foot turns with the target"
        )

    @classmethod
    def check_available(cls, rig: Rig) -> None:
        if not rig.data.bones:
            raise ChainError(rpt_("The armature has no bones"))

    def draw(self, context: Context) -> None:
        self.layout.use_property_split = True
        self.layout.row().prop(self, "preset", expand=True)
        self.layout.prop(self, "ride", text="Target Rides On")
        self.layout.row().prop(self, "control", expand=True)

    def run_tool(self, context: Context, rig: Rig, depsgraph: Depsgraph) -> None:
        is_limb, anatomy = self.preset == "LIMB", RigAnatomy(rig)
        if is_bone := self.control == "BONE":
            check_bones_editable(rig)
        all_ends = self._find_ends(rig, anatomy if is_limb else None)
        if not all_ends:
            self.report({"INFO"}, describe_ik_control())
            return
        for ends in all_ends:
            check_chain_ends(rig, *ends, depsgraph)
        chains = create_chains(rig, [(ends.root_name, ends.tip_name) for ends in all_ends])
        for warning in show_fk_chains(rig, chains, depsgraph):
            self.report({"WARNING"}, warning)
        for chain, ends in zip(chains, all_ends, strict=True):
            chain.use_tail = ends.use_tail
            if is_limb:
                configure_limb(chain, anatomy)
            if not is_bone:
                add_target(chain, self.ride, depsgraph)
            capture_sides(chain, depsgraph, anatomy)
        if is_bone:
            add_target_bones(rig, chains, self.ride == "PARENT", anatomy, depsgraph)

    def synchronize_edits(self, rig: Rig) -> None:
        synchronize_rig(rig, are_chains_unchanged=True)

    def _find_ends(self, rig: Rig, anatomy: RigAnatomy | None) -> list[ChainEnds]:
        """Return the chains to add: limbs if `anatomy` is given."""
        if not (self.root_bone or self.tip_bone):
            return find_selected_limbs(rig, anatomy) if anatomy else find_selected_chains(rig)
        root_name = self.root_bone or self.tip_bone
        if not self.root_bone and self.tip_bone in rig.pose.bones:
            root_name = find_default_root(rig, self.tip_bone, anatomy)
        ends = ChainEnds(root_name, self.tip_bone, use_tail=not anatomy)
        return adapt_to_control_rig(rig, ends) if anatomy and not self.root_bone else [ends]


class DHIK_OT_remove_chain(RigOperator):
    """Remove the active chain and its keyed settings. Its bones go back to their FK pose"""

    bl_idname = "dhik.remove_chain"
    bl_label = "Remove Chain"

    def run_tool(self, context: Context, rig: Rig, depsgraph: Depsgraph) -> None:
        index = min(rig.dhik_active_index, len(rig.dhik_chains) - 1)
        try:
            rig.dhik_chains.remove(index)
        except TypeError as error:
            raise ChainError(
                rpt_("This chain comes from the library. Disable it instead")
            ) from error
        rig.dhik_active_index = max(min(index, len(rig.dhik_chains) - 1), 0)


class DHIK_OT_move_chain(RigOperator):
    """Move the active chain up or down the list. The order does not change the pose"""

    bl_idname = "dhik.move_chain"
    bl_label = "Move Chain"

    direction: EnumProperty(
        name="Direction",
        description="Which way to move the chain",
        items=(("UP", "Up", "Toward the top"), ("DOWN", "Down", "Toward the bottom")),
    )

    def run_tool(self, context: Context, rig: Rig, depsgraph: Depsgraph) -> None:
        last_index = len(rig.dhik_chains) - 1
        index = min(rig.dhik_active_index, last_index)
        new_index = max(min(index + (1 if self.direction == "DOWN" else -1), last_index), 0)
        try:
            rig.dhik_chains.move(index, new_index)
        except TypeError as error:
            raise ChainError(rpt_("Chains that come from the library keep their order")) from error
        remap_chain_indices(rig)
        rig.dhik_active_index = new_index


class DHIK_OT_add_pole(RigOperator):
    """Add a pole that the active chain bends toward, positioned so that the pose does not move"""

    bl_idname = "dhik.add_pole"
    bl_label = "Add Pole"

    ride: EnumProperty(
        name="Rides On",
        description="What the pole moves with",
        items=_PARENT_MODES,
        default="PARENT",
    )

    @classmethod
    def check_available(cls, rig: Rig) -> None:
        super().check_available(rig)
        if (pole := require_active_chain(rig).pole) and not is_deleted(pole):
            raise ChainError(rpt_("The chain has a pole already"))

    def run_tool(self, context: Context, rig: Rig, depsgraph: Depsgraph) -> None:
        chain = require_active_chain(rig)
        add_pole(chain, self.ride, depsgraph)
        if chain.target and get_carrier(chain.target) and self.ride == "PARENT":
            with suppress(ChainError):  # With no clip to follow, it keeps its parent.
                follow_animation(chain, ("pole",), depsgraph)


CLASSES = (DHIK_OT_add_chain, DHIK_OT_remove_chain, DHIK_OT_move_chain, DHIK_OT_add_pole)
