"""Validation of the inputs that can be wrong on one frame and right on the next."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from bpy.app.translations import pgettext_rpt as rpt_

from ...dhik_core import SceneFrame, SceneSkeleton
from ..blender.arrays import Array, Mask
from ..data.properties import Chain
from .inputs import SETTING_NAMES, GoalInputs, GoalSignature, JobInputs, JobSignature, TreeSignature

_MAX_FINITE = 1e38
"""Blender clamps an infinity to the largest float32, which is above this."""


class InputError(NamedTuple):
    batch_index: int
    message: str


class _Check(NamedTuple):
    """`is_invalid` is `(B,)`, or `(B, n)` with one of `names` to format `message` for each item."""

    is_invalid: Mask
    message: str
    names: tuple[str, ...] = ("",)


def has_setup_error(inputs: JobInputs) -> bool:
    """Return whether `inputs` have an error that the core's `SceneSolver` does not detect."""
    checks = (check for goal in inputs.goals for check in _check_setup(goal))
    return _has_invalid_limits(inputs) or _find_first_error(checks) is not None


def may_have_setup_error(inputs: JobInputs) -> bool:
    """Return whether `has_setup_error` is true at some influence."""
    return _has_invalid_limits(inputs) or any(any(_check_setup(goal)) for goal in inputs.goals)


def find_input_error(signature: JobSignature, inputs: JobInputs, rig_name: str) -> InputError:
    """Return the first reason why `inputs`, which were rejected, cannot be solved."""
    return (
        _find_first_error(_list_finite_checks(signature.tree, inputs, rig_name))
        or _find_first_error(_list_job_checks(signature, inputs, rig_name))
        or InputError(0, rpt_("A transform is too large or flat to solve with. Reset it"))
    )


def _has_invalid_limits(inputs: JobInputs) -> bool:
    return not all(np.abs(values).max() < _MAX_FINITE for values in _list_limit_numbers(inputs))


def _list_limit_numbers(inputs: JobInputs) -> list[Array]:
    return [values for values in inputs.limits or () if getattr(values, "ndim", 0) == 3]  # pyright: ignore[reportReturnType]


def _get_matrices(frame: SceneFrame) -> Array:
    with np.errstate(invalid="ignore"):
        return frame.outer @ frame.inner


def find_tree_error(
    signature: TreeSignature, tree: SceneSkeleton, rig_name: str
) -> InputError | None:
    checks = _list_finite_checks(signature, JobInputs(1, tree, (), None), rig_name)
    return _find_first_error(checks) or _find_first_error(_check_scales(signature, tree, rig_name))


def _find_first_error(checks: Iterator[_Check]) -> InputError | None:
    for is_invalid, message, names in checks:
        if is_invalid.any():
            batch_index, item_index = np.argwhere(is_invalid.reshape(len(is_invalid), -1))[0]
            return InputError(int(batch_index), message.format(names[item_index]))
    return None


def _list_job_checks(signature: JobSignature, inputs: JobInputs, rig_name: str) -> Iterator[_Check]:
    yield from _check_scales(signature.tree, inputs.tree, rig_name)
    for pair in zip(signature.goals, inputs.goals, strict=True):
        yield from _check_goal(*pair)


def _check_scales(signature: TreeSignature, tree: SceneSkeleton, rig_name: str) -> Iterator[_Check]:
    names = signature.bone_names
    if not tree.scales.all():
        yield _Check(~tree.scales.all(-1), rpt_('The scale of "{}" is zero. Scale it up'), names)
    if not (determinants := np.linalg.det(tree.to_world)).all():
        yield _Check(determinants == 0, rpt_('The scale of "{}" is zero. Scale it up'), (rig_name,))
    if not (determinants := np.linalg.det(tree.parent_frame)).all():
        message = rpt_('The scale of the parent of "{}" is zero. Scale it up')
        yield _Check(determinants == 0, message, names)


def _check_goal(signature: GoalSignature, goal: GoalInputs) -> Iterator[_Check]:
    # A flat object, such as a plane with no height, still has the two axes that are used.
    if signature.use_rotation or signature.use_roll:
        message = rpt_("The scale of the target is zero. Scale it up")
        yield _Check(~_get_matrices(goal.target)[:, :3, 1:3].any(1).all(-1), message)
    if goal.floor is not None:
        message = rpt_("The scale of the floor is zero. Scale it up")
        yield _Check(~_get_matrices(goal.floor)[:, :3, :2].any(1).all(-1), message)
    yield from _check_setup(goal)


def _check_setup(goal: GoalInputs) -> Iterator[_Check]:
    if goal.override_error:
        yield _Check(goal.effective_influence > 0, "{}", (goal.override_error,))
    if goal.enums[:2] == ("SHAPE", "CURVE") and not goal.curve:
        yield _Check(np.ones(1, bool), rpt_("Pick a Curve object for the shape"))


def _list_finite_checks(tree: TreeSignature, inputs: JobInputs, rig_name: str) -> Iterator[_Check]:
    names = tree.bone_names
    message = rpt_('The transform of "{}" is not a finite number. Reset it')
    yield _check_finite(inputs.tree.to_world[:, None], message, (rig_name,))
    message = rpt_('The transform of the parent of "{}" is not a finite number. Reset it')
    yield _check_finite(inputs.tree.parent_frame[:, None], message, names)
    for values, message in (
        (inputs.tree.locations, rpt_('The location of "{}" is not a finite number. Reset it')),
        (inputs.tree.scales, rpt_('The scale of "{}" is not a finite number. Reset it')),
        (inputs.tree.rotations, rpt_('The rotation of "{}" is not a finite number. Reset it')),
    ):
        yield _check_finite(values, message, names)
    for values in _list_limit_numbers(inputs):
        yield _check_finite(values, rpt_('A limit of "{}" is not a finite number. Reset it'), names)
    for goal in inputs.goals:
        for name, values in zip((*SETTING_NAMES, "pull"), goal.settings.T, strict=False):
            message = rpt_("The setting {} is not a finite number. Reset it")
            label = rpt_(Chain.bl_rna.properties[name].name)  # pyright: ignore[reportAttributeAccessIssue]
            yield _check_finite(values[:, None], message, (label,))
        curve_arrays = goal.curve and (*goal.curve.frame[:2], goal.curve.points, goal.curve.side)
        for arrays, label in (
            (goal.target[:2], rpt_("target")),
            (goal.pole and goal.pole[:2], rpt_("pole")),
            (goal.floor and goal.floor[:2], rpt_("floor")),
            (curve_arrays, rpt_("curve")),
        ):
            for values in arrays or ():
                message = rpt_("The transform of the {} is not a finite number. Reset it")
                yield _check_finite(values[:, None], message, (label,))


def _check_finite(values: Array, message: str, names: tuple[str, ...]) -> _Check:
    """Check `values` `(B, n, ...)`."""
    is_finite = np.abs(values.reshape(*values.shape[:2], -1)) < _MAX_FINITE
    return _Check(~is_finite.all(-1), message, names)
