"""Creating and comparing drivers."""

from collections.abc import Hashable, Iterable
from typing import Any, NamedTuple

from bpy.types import ID, FCurve, Object

from .keyframes import read_keyframes, remove_modifiers
from .nla import get_animation_data

_VARIABLE_PREFIX = "dhik_"
"""A library override addresses a variable by its name, which must therefore be no user's."""
_INTERFACE_PROPERTIES = frozenset({"rna_type", "active", "show_expanded", "is_valid"})


class Dependency(NamedTuple):
    """What a driver variable reads: the property at `data_path`, or else a world transform."""

    owner: Object
    bone_name: str = ""
    data_path: str = ""


def get_drivers(owner: ID) -> list[FCurve]:
    animation = get_animation_data(owner)
    return list(animation.drivers) if animation else []


def is_evaluated(curve: FCurve) -> bool:
    return not curve.mute and curve.driver.is_valid


def needs_python(curve: FCurve) -> bool:
    return curve.driver.type == "SCRIPTED" and not curve.driver.is_simple_expression


def get_dependencies(curve: FCurve) -> tuple[Dependency, ...]:
    """Return the inverse of `set_dependencies`."""
    targets = list[Any](variable.targets[0] for variable in curve.driver.variables)
    return tuple(Dependency(target.id, target.bone_target, target.data_path) for target in targets)


def set_dependencies(curve: FCurve, dependencies: Iterable[Dependency]) -> None:
    """Replace the variables of a driver. Blender orders even a muted driver after them."""
    variables = curve.driver.variables
    for variable in list(variables):
        variables.remove(variable)
    for index, (owner, bone_name, data_path) in enumerate(dependencies):
        variable = variables.new()
        variable.name = f"{_VARIABLE_PREFIX}{index}"
        variable.type = "SINGLE_PROP" if data_path else "TRANSFORMS"
        target = variable.targets[0]
        target.id, target.bone_target, target.data_path = owner, bone_name, data_path


def add_expression_driver(owner: ID, path: str, index: int, expression: str) -> FCurve:
    """Create or reset the driver at `path`, with no keyframes or modifiers.

    Blender evaluates a simple `expression` itself, so the driver needs no script auto-run.
    """
    drivers = owner.animation_data_create().drivers
    curve: Any = drivers.find(path, index=index) or drivers.new(path, index=index)
    curve.driver.type, curve.driver.expression = "SCRIPTED", expression
    curve.is_valid = curve.driver.is_valid = True
    curve.mute, curve.extrapolation = False, "CONSTANT"
    curve.keyframe_points.clear()
    remove_modifiers(curve)
    return curve


def add_frame_driver(owner: ID, path: str, index: int) -> FCurve:
    """Create a driver whose keyframes play like an action's, but which no exporter takes."""
    return add_expression_driver(owner, path, index, "frame")


def describe_driver(curve: FCurve) -> Hashable:
    """Return a value that is equal for two drivers that differ at most in their expression."""
    driver = curve.driver
    return (
        (driver.type, driver.use_self, curve.mute, curve.extrapolation),
        tuple(values.tobytes() for values in read_keyframes(curve).values()),
        tuple(map(_describe_struct, curve.modifiers)),
        tuple(map(_describe_struct, driver.variables)),
    )


def _describe_struct(struct: Any) -> Hashable:
    values = []
    for name in set(struct.bl_rna.properties.keys()) - _INTERFACE_PROPERTIES:
        value, definition = getattr(struct, name), struct.bl_rna.properties[name]
        if definition.type == "COLLECTION":
            value = tuple(map(_describe_struct, value))
        values.append((name, tuple(value) if getattr(definition, "is_array", False) else value))
    return frozenset(values)
