"""The stages of recognition, in order."""

from typing import NamedTuple

import numpy as np

from ...vectors import Array, norm, normalize, reject
from .body_tree import COINCIDENT_DISTANCE, BodyTree
from .bone_tree import BoneTree
from .branches import Branch, find_branches
from .classification import can_stand_on, classify_only_pair, classify_upper_limbs
from .facing import CERTAIN_VOTE, compute_facing_vote, measure_side_hints
from .limbless import estimate_up, find_body_axis, find_limbless_trunk, fit_body_direction
from .limbs import LimbContext, compute_expected_bend, create_limb, to_direction
from .result import Anatomy, BodySide, Limb, LimbKind, Uncertainty
from .segmentation import Division, Profile, divide_arthropod_leg, divide_path
from .stance import Stance, find_stance
from .symmetry import find_pairs
from .trunk import Trunk, TrunkFinder

_MAX_ONLY_PAIR_COST = 6.0
_MIN_ONLY_PAIR_LENGTH = 0.1
"""As a fraction of the skeleton's size. A snake's horns are shorter."""
_UPRIGHT_COSINE = 0.94
"""A spine within 20 degrees of the legs' direction refines the estimate of up."""


class _Body(NamedTuple):
    up: Array
    forward: Array
    kinds: dict[Branch, LimbKind]
    trunk: Trunk
    uncertainties: set[Uncertainty]


def recognize_anatomy(skeleton: BoneTree) -> Anatomy:
    """Find the directions, the trunk and the limbs of `skeleton`.

    The result does not depend on the order of the bones, or on the skeleton's position,
    orientation or size. Any valid skeleton has one: see its `uncertainties`.
    """
    tree = BodyTree(skeleton)
    pairs, plane = find_pairs(tree)
    branches = find_branches(tree, pairs, plane) if plane else []
    paired_roots = {path[0] for pair in pairs for path in pair.paths}
    body = plane and _find_body_with_limbs(tree, branches, paired_roots, plane.normal)
    body = body or _find_limbless_body(tree, paired_roots)
    limbs = _create_limbs(body)
    uncertainties, trunk = set(body.uncertainties), body.trunk
    if trunk.head is None:
        uncertainties.add(Uncertainty.HEAD)
    if not all(limb.is_certain for limb in limbs):
        uncertainties.add(Uncertainty.SEGMENTS)
    return Anatomy(
        up=to_direction(body.up),
        forward=to_direction(body.forward),
        hips=tree.get_name(trunk.hips),
        spine=tree.get_names(trunk.spine),
        neck=tree.get_names(trunk.neck),
        head=tree.get_name(trunk.head),
        tail=tree.get_names(trunk.tail),
        limbs=limbs,
        uncertainties=tuple(item for item in Uncertainty if item in uncertainties),
    )


def _find_body_with_limbs(
    tree: BodyTree, branches: list[Branch], paired_roots: set[int], lateral: Array
) -> _Body | None:
    stance = find_stance(tree, branches, lateral)
    upper_kinds = classify_upper_limbs(tree, branches, stance) if stance else {}
    has_hands = any(branch.has_digits for branch in upper_kinds)
    if stance and (
        len(stance.legs) > 1 or has_hands or (upper_kinds and can_stand_on(stance.legs[0]))
    ):
        return _find_standing_body(tree, stance, upper_kinds, paired_roots)
    plausible = [
        branch
        for branch in branches
        if len(branch.paths) == 2
        and branch.cost < _MAX_ONLY_PAIR_COST
        and branch.length > _MIN_ONLY_PAIR_LENGTH
    ]
    if not plausible:
        return None
    branch = max(plausible, key=lambda branch: branch.length)
    kind = classify_only_pair(tree, branch)
    if kind is LimbKind.LEG and stance:
        return _find_standing_body(tree, stance, {}, paired_roots)
    return _find_legless_body(tree, branch, kind, paired_roots, lateral)


def _find_standing_body(
    tree: BodyTree, stance: Stance, upper_kinds: dict[Branch, LimbKind], paired_roots: set[int]
) -> _Body:
    (legs, up, lateral), others, uncertainties = stance, list(upper_kinds), set[Uncertainty]()
    if len(legs) == 1 and others:
        spine = normalize(reject(others[0].root - legs[0].root, lateral))
        if spine @ up > _UPRIGHT_COSINE:
            up = normalize(up + 0.5 * spine)
        elif spine @ up < -0.7:  # Some captures have every bone of the rest pose on one axis.
            uncertainties |= {Uncertainty.UP, Uncertainty.FORWARD}
            up, lateral = _estimate_hip_axes(tree, legs[0], others[0]) or (up, lateral)
    axis = np.cross(lateral, up)
    vote = compute_facing_vote(tree, legs, others, axis, up)
    forward = axis if vote >= 0 else -axis
    if abs(vote) < CERTAIN_VOTE:
        uncertainties.add(Uncertainty.FORWARD)
    kinds = dict.fromkeys(legs, LimbKind.LEG) | upper_kinds
    hind = min(legs, key=lambda leg: leg.root @ forward)
    fronts = [limb for limb in kinds if limb is not hind]
    # The chest is the last bone with a limb, and the neck continues from there.
    front = max(
        fronts,
        key=lambda limb: (len(tree.find_route(hind.parent, limb.parent)), limb.root @ forward),
        default=None,
    )
    trunk_direction = normalize(front.root - hind.root) if front else up
    if Uncertainty.UP not in uncertainties:
        trunk_direction = normalize(trunk_direction + 0.3 * (up + forward))
    roots = paired_roots | {path.bones[0] for limb in kinds for path in limb.paths}
    trunk = TrunkFinder(tree, roots, up, forward).find_trunk(hind, front, trunk_direction)
    return _Body(up, forward, kinds, trunk, uncertainties)


def _estimate_hip_axes(tree: BodyTree, legs: Branch, arms: Branch) -> tuple[Array, Array] | None:
    """Return the up and lateral axes from the first links of the legs and of the spine."""
    lateral = normalize(legs.joints[0, 0] - legs.joints[-1, 0])
    offsets = reject(tree.heads[tree.find_route(legs.parent, arms.parent)] - legs.root, lateral)
    offsets = offsets[norm(offsets) > COINCIDENT_DISTANCE]
    return (normalize(offsets[0]), lateral) if len(offsets) and lateral.any() else None


def _find_legless_body(
    tree: BodyTree, branch: Branch, kind: LimbKind, paired_roots: set[int], lateral: Array
) -> _Body | None:
    """Return an upper body if `branch` is a pair of arms, or else a fish."""
    route, uncertainties = find_body_axis(tree, paired_roots), {Uncertainty.LEGS, Uncertainty.UP}
    axis = normalize(reject(fit_body_direction(tree, route), lateral))
    if kind is LimbKind.ARM:
        base = tree.heads[tree.list_ancestors(branch.parent)[-2:][0]]
        axis = normalize(reject(branch.root - base, lateral))
    if norm(axis) < 0.5:
        return None
    if kind is LimbKind.ARM:
        up, forward = axis, np.cross(lateral, axis)
        vote = compute_facing_vote(tree, [], [branch], forward, up)
        forward = forward if vote >= 0 else -forward
        if abs(vote) < CERTAIN_VOTE:
            uncertainties.add(Uncertainty.FORWARD)
        trunk = TrunkFinder(tree, paired_roots, up, forward).find_trunk(None, branch, axis)
    else:
        up, forward = estimate_up(tree, axis, lateral), axis
        trunk = TrunkFinder(tree, paired_roots, up, forward).find_fish_trunk(branch, route)
    return _Body(up, forward, {branch: kind}, trunk, uncertainties)


def _find_limbless_body(tree: BodyTree, paired_roots: set[int]) -> _Body:
    route = find_body_axis(tree, paired_roots)
    forward = fit_body_direction(tree, route)
    uncertainties = {Uncertainty.SYMMETRY, Uncertainty.LEGS, Uncertainty.UP, Uncertainty.FORWARD}
    trunk = find_limbless_trunk(tree, route)
    return _Body(estimate_up(tree, forward, None), forward, {}, trunk, uncertainties)


def _create_limbs(body: _Body) -> tuple[Limb, ...]:
    up, forward, kinds = body[:3]
    left, order = np.cross(up, forward), list(LimbKind)
    branches = sorted(kinds, key=lambda b: (order.index(kinds[b]), -b.root @ (forward + 0.5 * up)))
    legs = [branch for branch in branches if kinds[branch] is LimbKind.LEG]
    center = np.mean([b.root for b in branches if len(b.paths) == 2] or [np.zeros(3)], 0)
    limbs = []
    for branch in branches:
        division = _divide_limb(branch, kinds[branch], len(legs), up)
        # A knee bends forward. An elbow, which the front leg of a quadruped has, bends backward.
        has_knee = branch in legs[len(legs) > 1 :]
        positions = (branch.joints[:, 0] - (branch.root if len(branch.paths) == 2 else center)) @ (
            left - 1e-3 * up
        )
        if Uncertainty.UP in body.uncertainties:
            positions = measure_side_hints(branch) or positions
        for index in np.argsort(np.negative(positions)):
            path, is_left = branch.paths[index], positions[index] > 0
            chord = np.subtract(path.points[division.joints[-1]], path.points[division.joints[0]])
            expected_bend = compute_expected_bend(chord, forward if has_knee else -forward, up)
            if branch in legs and _is_arthropod_leg(branch, len(legs), up):
                expected_bend = up
            context = LimbContext(
                kind=kinds[branch],
                side=BodySide.LEFT if is_left else BodySide.RIGHT,
                expected_bend=None if Uncertainty.FORWARD in body.uncertainties else expected_bend,
                inward=-left if is_left else left,
            )
            limbs.append(create_limb(path, division, context))
    return tuple(limbs)


def _is_arthropod_leg(leg: Branch, leg_pair_count: int, up: Array) -> bool:
    chord = normalize(np.subtract(leg.paths[0].points[-1], leg.joints[0, 0]))
    return leg_pair_count > 2 and not leg.has_digits and bool(chord @ up > -0.8)


def _divide_limb(branch: Branch, kind: LimbKind, leg_pair_count: int, up: Array) -> Division:
    """Divide `branch` again, now that its kind is known."""
    path = branch.paths[0]
    if kind is not LimbKind.LEG:
        division = divide_path(path, Profile.ARM if kind is LimbKind.ARM else Profile.WING)
    elif _is_arthropod_leg(branch, leg_pair_count, up):
        division = divide_arthropod_leg(path)
    else:
        profile = Profile.BIPED_LEG if leg_pair_count == 1 else Profile.QUADRUPED_LEG
        division = divide_path(path, profile, up)
    return division or branch.division
