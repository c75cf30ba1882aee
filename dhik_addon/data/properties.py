"""The properties that dhik adds to Blender's types. This module imports no other of the add-on."""

from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

import bpy
from bpy import props
from bpy.app.translations import pgettext_n as n_
from bpy.types import Action, Armature, Context, Object, PoseBone, PropertyGroup

from ...dhik_core import MAX_WAVES, Arc, Catenary, Curve, Elastic, Helix, Sinusoid

FORMAT = 2
"""The version of the stored data."""
TRIGGER = "dhik_trigger"
"""The pose bone property whose driver makes the dependency graph call the solver."""
TRIGGER_VALUE = -1e9
"""Blender skips a driver's write if the property has the driver's value, a frame, already."""


class ShapeDefinition(NamedTuple):
    """One item of `Chain.shape`.

    Attributes:
        value: The stored integer.
        settings: The chain's fields that only this shape uses, named as `core_class` names them.
        mirrored_settings: Those of `settings` whose sign a mirror image reverses.
    """

    value: int
    label: str
    description: str
    core_class: Any
    settings: tuple[str, ...] = ()
    mirrored_settings: tuple[str, ...] = ()


SHAPES = {
    "ARC": ShapeDefinition(0, n_("Arc"), n_("Part of a circle: an even bend"), Arc),
    "CATENARY": ShapeDefinition(
        1, n_("Catenary"), n_("A rope or chain hanging under gravity"), Catenary
    ),
    "SINUSOID": ShapeDefinition(
        2,
        n_("Sinusoid"),
        n_("A flat wave: a snake or a fish"),
        Sinusoid,
        ("half_waves", "phase", "envelope"),
    ),
    "HELIX": ShapeDefinition(
        3,
        n_("Helix"),
        n_("A coil: a spring or a curled tail"),
        Helix,
        ("turns", "handedness", "phase", "taper_radius", "taper_pitch"),
        ("phase",),
    ),
    "ELASTIC": ShapeDefinition(
        4,
        n_("Elastic"),
        n_("The least bending from the root's direction: a hose or a neck"),
        Elastic,
    ),
    "CURVE": ShapeDefinition(
        5, n_("Curve"), n_("The profile of a curve object that you draw"), Curve, ("curve",)
    ),
}


AIM_AXES = {
    "X": (1, 0, 0),
    "Y": (0, 1, 0),
    "Z": (0, 0, 1),
    "NEG_X": (-1, 0, 0),
    "NEG_Y": (0, -1, 0),
    "NEG_Z": (0, 0, -1),
}


class Callbacks(NamedTuple):
    """The behavior of the properties, which higher layers supply to `register`.

    Attributes:
        on_edit: Runs after an edit that may change the bones or the dependencies of a chain.
        on_toggle: Takes a chain after an edit of `enabled` or `use_live`.
        on_use_tail: Takes a chain and the context after an edit of `use_tail`.
        on_trigger: The setter of `TRIGGER`.
    """

    on_edit: Callable[[], None]
    on_toggle: Callable[[Any], None]
    on_use_tail: Callable[[Any, Context], None]
    on_trigger: Callable[[Any, float], None]
    get_status: Callable[[Any], str]


def _update_value(_owner: Any, _context: Context) -> None:
    """Do nothing. Blender evaluates an edit only if its property has an update function."""


def _update_structure(_owner: Any, _context: Context) -> None:
    Chain.callbacks.on_edit()


def _update_side(chain: "Chain", context: Context) -> None:
    chain.has_side = False
    _update_aim_up(chain, context)


def _update_curve(chain: "Chain", context: Context) -> None:
    chain.curve_side = (0.0, 0.0, 0.0)
    _update_structure(chain, context)


def _update_aim_up(chain: "Chain", context: Context) -> None:
    chain.aim_up = (0.0, 0.0, 0.0)
    _update_structure(chain, context)


def _update_toggle(chain: "Chain", context: Context) -> None:
    Chain.callbacks.on_toggle(chain)
    _update_structure(chain, context)


def _update_use_tail(chain: "Chain", context: Context) -> None:
    Chain.callbacks.on_use_tail(chain, context)
    _update_side(chain, context)


_OVERRIDABLE: Any = {"LIBRARY_OVERRIDABLE"}
_INSERTABLE: Any = {"LIBRARY_OVERRIDABLE", "USE_INSERTION"}
_NOT_ANIMATABLE: Any = set()
_HIDDEN: Any = {"override": _OVERRIDABLE, "options": {"HIDDEN"}}


def _define_setting(define: Any, update: Any, **defaults: Any) -> Any:
    return partial(define, override=_OVERRIDABLE, update=update, **defaults)


Switch = _define_setting(props.BoolProperty, _update_structure, options=_NOT_ANIMATABLE)
Name = _define_setting(props.StringProperty, _update_side)
Pointer = _define_setting(props.PointerProperty, _update_structure, type=Object)
Choice = _define_setting(props.EnumProperty, _update_structure)
Count = _define_setting(
    props.IntProperty, _update_value, min=1, max=MAX_WAVES, soft_max=12, default=2
)
Number = _define_setting(props.FloatProperty, _update_value)
Vector = _define_setting(props.FloatVectorProperty, _update_value, options=_NOT_ANIMATABLE)
Factor = partial(Number, subtype="FACTOR", min=0.0, max=1.0)
Angle = partial(Number, subtype="ANGLE", step=100)
Taper = partial(Number, min=-1.0, max=1.0, soft_min=-0.2, soft_max=0.2, step=0.2, precision=3)


class ChainClip(PropertyGroup):
    action: Pointer(type=Action, name="Clip", description="An action that the chain applies to")


class TwistBone(PropertyGroup):
    name: Name(name="Bone", description="A bone that only twists", update=_update_structure)


class Chain(PropertyGroup):
    """One item of `Object.dhik_chains`."""

    if TYPE_CHECKING:
        callbacks: Callbacks

    name: Name(
        name="Name", description="The chain's name", default="Chain", update=_update_structure
    )
    enabled: Switch(
        name="Enabled",
        description="Solve and bake this chain. When off, its bones go back to their FK pose",
        default=True,
        update=_update_toggle,
    )
    use_live: Switch(
        name="Live",
        description="Follow the target all the time, not only when Solve is pressed",
        default=True,
        update=_update_toggle,
    )
    root_bone: Name(name="Root", description="The first bone that rotates")
    tip_bone: Name(name="Tip", description="The last bone, which must be under the root")
    use_tail: Switch(
        name="Use Tail",
        description="End the chain at the tip bone's tail. "
        "When off it ends at the head, which suits a hand, a foot or an imported rig",
        default=True,
        update=_update_use_tail,
    )
    target: Pointer(name="Target", description="The object that the tip goes to")
    target_bone: Name(
        name="Target Bone",
        description="The target armature's bone to go to",
        update=_update_structure,
    )
    pole: Pointer(
        name="Pole",
        description="An object that the chain bends toward, or that is up for an aim",
        update=_update_side,
    )
    pole_bone: Name(name="Pole Bone", description="The pole armature's bone to bend toward")
    influence: Factor(
        name="Influence", description="The blend from the FK pose to the solved pose", default=1.0
    )

    solver: Choice(
        name="Solver",
        description="How the joints between the root and the target are positioned",
        items=(
            ("FABRIK", "FABRIK", "Bend the FK pose to the target, keeping its character", 0),
            ("SHAPE", "Shape", "Lay the chain on a curve, with no bone stretched", 1),
            ("AIM", "Aim", "Point an axis of the tip bone at the target: a head or a turret", 2),
        ),
    )
    aim_axis: Choice(
        name="Axis",
        description="The axis of the tip bone that points from its head at the target",
        items=[
            (name, name.replace("NEG_", "-"), "The bone's own axis", value)
            for value, name in enumerate(AIM_AXES)
        ],
        default="Y",
        options=_NOT_ANIMATABLE,
        update=_update_aim_up,
    )
    aim_offset: Vector(
        name="Axis Offset",
        description="A rotation of the axis, for a bone that has none in the right direction",
        subtype="EULER",
    )
    shape: Choice(
        name="Shape",
        description="The curve that the chain lies on",
        items=[(key, shape.label, shape.description, shape.value) for key, shape in SHAPES.items()],
    )
    shape_strength: Factor(
        name="Strength",
        description="The blend from the FABRIK pose, which keeps the clip's motion, to the shape",
        default=1.0,
    )
    ease: Factor(
        name="Root Ease",
        description="The part of the chain over which it eases out of the root's FK direction",
    )
    phase: Angle(
        name="Phase", description="Move the wave or coil along the chain. Key it to travel"
    )
    half_waves: Count(name="Half Waves", description="The number of bends from root to tip")
    envelope: Factor(
        name="Envelope",
        description="Above 0 the wave grows toward the tip, and below 0 it fades",
        min=-1.0,
    )
    turns: Count(name="Turns", description="The number of whole turns from root to tip")
    handedness: Choice(
        name="Winding",
        description="Which way a coil winds, and to which side a floor pushes the slack",
        items=(
            ("RIGHT", "Right", "Wind like an ordinary screw", 0),
            ("LEFT", "Left", "Wind like an ordinary screw's mirror image", 1),
        ),
    )
    taper_radius: Taper(
        name="Taper Radius",
        description="The coil's radius at the tip minus that at the root, in chain lengths",
    )
    taper_pitch: Taper(
        name="Taper Pitch",
        description="The rise of a turn at the tip minus that at the root, in chain lengths",
    )
    curve: Pointer(
        name="Curve",
        description="A Bézier or poly curve, whose profile is fitted between root and target",
        poll=lambda _, owner: owner.type == "CURVE",
        update=_update_curve,
    )

    use_rotation: Switch(name="Rotation", description="The tip bone takes the target's rotation")
    rotation_offset: Vector(
        name="Offset",
        description="The rotation from the target to the tip bone",
        subtype="EULER",
    )
    use_roll: Switch(
        name="Target Roll", description="Spread the target's own roll along the chain, like Twist"
    )
    twist: Angle(name="Twist", description="A roll spread along the chain. It moves no joint")
    twist_bones: props.CollectionProperty(
        type=TwistBone,
        name="Twist Bones",
        description="The bones between the root and the tip that only twist, and do not bend",
        override=_INSERTABLE | {"NO_PROPERTY_NAME"},
    )
    softness: Factor(
        name="Softness",
        description="The part of the chain's length over which it eases into full reach, "
        "so that a knee does not pop",
    )
    weight: Number(
        name="Weight",
        description="When chains that share bones conflict, a higher weight gets a smaller error",
        default=1.0,
        min=0.001,
        max=1000.0,
        soft_max=10.0,
    )
    pull: Factor(
        name="Pull",
        description="How far a target beyond the chain's reach moves the rest of the body",
        update=_update_structure,
    )
    hips_bone: Name(
        name="Hips",
        description="The topmost bone that Pull moves. If it is empty, the hips are recognized",
        update=_update_structure,
    )
    use_hips_location: Switch(
        name="Move Hips", description="Let Pull change the location of the hips", default=True
    )
    roll_bone: Name(
        name="Foot Roll",
        description="A bone whose rotation about X rolls the foot",
        update=_update_structure,
    )
    toe_bone: Name(
        name="Toe",
        description="The child of the tip that stays flat as the heel lifts",
        update=_update_structure,
    )
    foot_pivots: Vector(
        name="Foot Pivots",
        description="The heel, the ball and the tip of the toe, in the target's space",
        size=9,
    )
    floor: Pointer(name="Floor", description="An object whose local XY plane no joint goes below")
    floor_thickness: Number(
        name="Thickness",
        description="How far above the floor the joints stay",
        subtype="DISTANCE",
        min=0.0,
        step=1,
    )
    clips: props.CollectionProperty(
        type=ChainClip,
        name="Clips",
        description="The actions that the chain is limited to. With none, it applies to all",
        override=_INSERTABLE,
    )

    status: props.StringProperty(
        name="Status",
        description="The result of the last solve",
        get=lambda chain: Chain.callbacks.get_status(chain),
    )
    uid: props.IntProperty(**_HIDDEN)
    has_side: props.BoolProperty(**_HIDDEN)
    side: props.FloatVectorProperty(size=6, **_HIDDEN)
    curve_side: props.FloatVectorProperty(**_HIDDEN)
    aim_up: props.FloatVectorProperty(**_HIDDEN)
    body_up: props.FloatVectorProperty(**_HIDDEN)
    part_uid: props.IntProperty(**_HIDDEN)

    @property
    def rig(self) -> "Rig":
        return self.id_data  # pyright: ignore[reportReturnType]


class SlotRecord(PropertyGroup):
    """One baked slot of an action."""

    handle: props.IntProperty(description="The slot's handle, or 0 before Blender 4.4")
    chains: props.StringProperty(description="The uids of the baked chains")
    mix: props.StringProperty(description="How the source was blended with the NLA, as JSON")
    held_bones: props.StringProperty(description="The baked bones and their rotation modes")
    held_values: props.StringProperty(description="The FK rotations of those bones")
    history: props.StringProperty(description="What was written over what, as JSON")
    arrays: props.StringProperty(description="The keyframes of `history`", subtype="BYTE_STRING")


class BakeRecord(PropertyGroup):
    """`Action.dhik_bake`: what is needed to revert a bake. `name` is the one that dhik gave it."""

    slots: props.CollectionProperty(type=SlotRecord)
    source: props.PointerProperty(type=Action, description="The action that was baked, if any")
    origin: props.StringProperty(description="Checksums of the source when it was baked, as JSON")
    is_replacement: props.BoolProperty(description="This action has the source's name and users")
    is_archived: props.BoolProperty(description="It is only kept, so it is no clip")
    has_added_fake_user: props.BoolProperty(description="The bake gave the source its fake user")
    # Format 1 has no `slots`, but these fields of `SlotRecord` and a checksum of all keys.
    chains: props.StringProperty()
    mix: props.StringProperty()
    held_bones: props.StringProperty()
    held_values: props.StringProperty()
    checksum: props.IntProperty()


class DriverCopies(PropertyGroup):
    """`Object.dhik_driver_copies`: an array of driven inputs for each job that has some.

    They are custom properties, since only those get a dependency graph node of their own.
    """


if TYPE_CHECKING:

    class Rig(Object):
        """An armature object, with the properties that dhik adds to it."""

        data: Armature  # pyright: ignore[reportIncompatibleVariableOverride]
        dhik_chains: Any
        dhik_active_index: int
        dhik_format: int
        dhik_order: str
        dhik_stored_pose: str
        dhik_held_bones: str
        dhik_held_values: str
        dhik_driver_copies: Any
        dhik_parts: Any
        dhik_character: str

    class Clip(Action):
        """An action, with the property that dhik adds to it."""

        dhik_bake: BakeRecord
        dhik_controls: str

else:
    Rig, Clip = Object, Action


def register(cleanup: ExitStack, callbacks: Callbacks) -> None:
    Chain.callbacks = callbacks
    for property_group in (ChainClip, TwistBone, Chain, SlotRecord, BakeRecord, DriverCopies):
        bpy.utils.register_class(property_group)
        cleanup.callback(bpy.utils.unregister_class, property_group)
    # It is an array, since `foreach_set` is the one way to write with no update notification.
    copy_id = partial(props.IntVectorProperty, size=1, options={"HIDDEN"})
    definitions = {
        (Object, "dhik_chains"): props.CollectionProperty(
            type=Chain,
            name="dhik Chains",
            description="The armature's IK chains",
            override=_INSERTABLE,
        ),
        (Object, "dhik_active_index"): props.IntProperty(
            name="Active Chain",
            description="The chain that the panel shows",
            min=0,
            override=_OVERRIDABLE,
            options=_NOT_ANIMATABLE,
        ),
        (Object, "dhik_format"): props.IntProperty(**_HIDDEN),
        (Object, "dhik_order"): props.StringProperty(**_HIDDEN),
        (Object, "dhik_stored_pose"): props.StringProperty(**_HIDDEN),
        (Object, "dhik_held_bones"): props.StringProperty(**_HIDDEN),
        (Object, "dhik_held_values"): props.StringProperty(**_HIDDEN),
        (Object, "dhik_role"): props.StringProperty(**_HIDDEN),
        (Object, "dhik_pin_expression"): props.StringProperty(**_HIDDEN),
        (Object, "dhik_shelved"): props.PointerProperty(type=Action, options={"HIDDEN"}),
        (Object, "dhik_driver_copies"): props.PointerProperty(
            type=DriverCopies, options={"HIDDEN"}
        ),
        (Object, "dhik_copy_id"): copy_id(),
        (Armature, "dhik_copy_id"): copy_id(),
        (PoseBone, "dhik_name"): props.StringProperty(**_HIDDEN),
        (PoseBone, "dhik_job"): props.StringProperty(**_HIDDEN),
        (PoseBone, TRIGGER): props.FloatProperty(
            name="dhik Solve",
            description="Its driver solves the live chains that start at this bone",
            options={"HIDDEN", "ANIMATABLE"},
            get=lambda _: TRIGGER_VALUE,
            set=callbacks.on_trigger,
        ),
        (Action, "dhik_bake"): props.PointerProperty(type=BakeRecord, options={"HIDDEN"}),
    }
    for (owner_type, name), definition in definitions.items():
        setattr(owner_type, name, definition)
        cleanup.callback(delattr, owner_type, name)
