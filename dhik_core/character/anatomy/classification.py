"""Which branches besides the legs are arms, wings or fins, and not hair, cloth or ears."""

import math

from ...vectors import Array, norm, normalize, reject
from .body_tree import BodyTree
from .branches import Branch
from .names import Hint
from .result import LimbKind
from .segmentation import Profile, divide_path
from .stance import Stance

_MIN_LENGTH = 0.15
"""The shortest arm or wing, relative to the legs. A tyrannosaur's arm is about 0.25."""
_MIN_EXTRA_LENGTH = 0.4
"""The same for one that has no digits and is not a biped's first pair."""
_MAX_COST = 5.0
_UPRIGHT_COSINE = math.cos(math.radians(45))
_NECK_COSINE = math.cos(math.radians(35))
"""A neck continues the spine's direction this closely, and a jaw or a snout does not."""
_PARALLEL_COSINE = math.cos(math.radians(65))
_MIN_FEATHER_LENGTH = 0.5
"""A side branch is a feather if it leaves its link by this many of the link's lengths."""
_MIN_LONE_PAIR_LENGTH = 0.3
"""The only pair of limbs is fins if it is shorter than this fraction of the skeleton's size."""


def classify_upper_limbs(
    tree: BodyTree, branches: list[Branch], stance: Stance
) -> dict[Branch, LimbKind]:
    """Return the arms and wings among `branches`, with the most plausible first."""
    legs, leg_length = stance.legs, min(leg.length for leg in stance.legs)
    candidates = [
        branch
        for branch in branches
        if branch not in legs
        and branch.length > _MIN_LENGTH * leg_length
        and (branch.cost < _MAX_COST or _has_wing_evidence(tree, branch))
        and _is_on_torso(tree, branch, stance)
    ]
    candidates.sort(key=lambda branch: -_compute_arm_likeness(branch, leg_length, stance.up))
    kinds: dict[Branch, LimbKind] = {}
    for branch in candidates:
        chord = normalize(branch.joints[0, -1] - branch.joints[0, 0])
        is_spread = chord @ stance.up > -0.5 and abs(chord @ stance.lateral) > 0.4
        is_large = branch.length > _MIN_EXTRA_LENGTH * leg_length
        is_upright = _is_above_legs(branch, stance)
        if _has_wing_evidence(tree, branch):
            kinds[branch] = LimbKind.WING
        elif branch.has_digits or Hint.ARM in branch.hints:
            kinds[branch] = LimbKind.ARM
        elif Hint.ACCESSORY in branch.hints or _is_on_head(tree, branch, stance, candidates):
            continue
        elif not kinds and (len(legs) == 1 or (is_large and is_upright)):
            is_wing = is_spread and is_large and not is_upright
            kinds[branch] = LimbKind.WING if is_wing else LimbKind.ARM
        elif is_large and (other := next((b for b in kinds if _is_similar(branch, b)), None)):
            kinds[branch] = kinds[other]
        elif is_large and is_spread:
            kinds[branch] = LimbKind.WING
    return kinds


def can_stand_on(branch: Branch) -> bool:
    """Return whether `branch` can be a biped's legs, which are not spread as fins are."""
    chords = normalize(branch.joints[:, -1] - branch.joints[:, 0])
    return bool(chords[0] @ chords[-1] > _PARALLEL_COSINE) and Hint.FIN not in branch.hints


def classify_only_pair(tree: BodyTree, branch: Branch) -> LimbKind:
    """Return the kind of the only pair of limbs, as on a fish or on half of a character."""
    for hint, kind in ((Hint.FIN, LimbKind.FIN), (Hint.WING, LimbKind.WING)):
        if hint in branch.hints:
            return kind
    if (Hint.ARM in branch.hints) != (Hint.LEG in branch.hints):
        return LimbKind.ARM if Hint.ARM in branch.hints else LimbKind.LEG
    if _has_wing_evidence(tree, branch):
        return LimbKind.WING
    # Arms are at the far end of a spine, and legs are where the hierarchy starts.
    spine = tree.list_ancestors(branch.parent)[:-1]
    is_long = branch.length > _MIN_LONE_PAIR_LENGTH
    vertebra_count = sum(0.08 < tree.offsets[bone] / branch.length < 0.7 for bone in spine[:-1])
    if (branch.has_digits and len(spine) > 2) or (is_long and vertebra_count >= 2):
        return LimbKind.ARM
    if can_stand_on(branch) and is_long:
        return LimbKind.LEG
    return LimbKind.ARM if branch.has_digits or not spine else LimbKind.FIN


def _has_wing_evidence(tree: BodyTree, branch: Branch) -> bool:
    """Return whether `branch` has a wing's name, feathers along it, or a bat's long fingers."""
    if branch.hints & (Hint.WING | Hint.ACCESSORY):
        return Hint.WING in branch.hints
    path, feather_count = branch.paths[0], 0
    if True in path.has_digits:
        return path.distances[path.has_digits.index(True)] < 0.55 * path.distances[-1]
    for joint in range(branch.division.joints[0], len(path.groups) - 1):
        start, end = (tree.heads[group[0]] for group in path.groups[joint : joint + 2])
        children = {child for bone in path.groups[joint] for child in tree.children[bone]}
        tips = [tree.find_heavy_path(child)[-1] for child in children.difference(path.bones)]
        width = norm(reject(tree.tips[tips] - start, normalize(end - start))).max(initial=0.0)
        length = norm(end - start)
        feather_count += length > 0.1 * branch.length and width > _MIN_FEATHER_LENGTH * length
    return bool(feather_count >= 2) and Hint.ARM not in branch.hints


def _compute_arm_likeness(branch: Branch, leg_length: float, up: Array) -> float:
    """Return a score that is high for a branch with fingers, or with a human arm's proportions."""
    path = branch.paths[0]
    division = divide_path(path, Profile.ARM) or branch.division
    width = (path.widths[division.joints[0]] if path.widths else 0.0) / leg_length
    rise = normalize(branch.joints[0, -1] - branch.joints[0, 0]) @ up
    score = math.log(min(width + 0.03, 0.25)) - abs(math.log(branch.length / (0.7 * leg_length)))
    return score + 5 * branch.has_digits - 0.3 * branch.cost - (rise > 0.2)


def _find_nearest_leg(branch: Branch, stance: Stance) -> Branch:
    return min(stance.legs, key=lambda leg: norm(leg.root - branch.root))


def _is_above_legs(branch: Branch, stance: Stance) -> bool:
    """Return whether `branch` is on an upright torso, as a human's or a centaur's arms are."""
    leg = _find_nearest_leg(branch, stance)
    offset = branch.root - leg.root
    if len(stance.legs) > 1:  # Wings are above the front legs too, but their spine bone is not.
        offset = branch.tree.heads[branch.parent] - branch.tree.heads[leg.parent]
    return bool(offset @ stance.up > max(_UPRIGHT_COSINE * norm(offset), 0.25 * leg.length))


def _is_on_torso(tree: BodyTree, branch: Branch, stance: Stance) -> bool:
    """Return whether `branch` starts above the knees, and is not a skirt around the hips."""
    leg = _find_nearest_leg(branch, stance)
    offset = (branch.root - leg.root) / ((leg.root - leg.extremity[-1]) @ stance.up)
    if branch.has_digits or _has_wing_evidence(tree, branch):
        return True
    if offset @ stance.up < -0.5:
        return False
    is_on_spine = branch.parent not in tree.list_ancestors(leg.parent) and norm(offset) > 0.2
    return bool(len(stance.legs) > 1 or is_on_spine or offset @ stance.up > 0.3)


def _is_on_head(tree: BodyTree, branch: Branch, stance: Stance, others: list[Branch]) -> bool:
    """Return whether `branch` is past the chest, on a bone from which no neck continues."""
    legs, parent, ancestors = stance.legs, branch.parent, tree.list_ancestors(branch.parent)
    # A biped has its chest at the first pair of arms, and a quadruped at its front legs.
    limbs = others if len(legs) == 1 else legs + others
    levels = [ancestors.index(limb.parent) for limb in limbs if limb.parent in ancestors[1:]]
    if not levels or any(leg.parent == parent for leg in legs):
        return False
    if min(levels) > 1 and not _is_above_legs(branch, stance):
        return True
    roots = {path.bones[0] for other in others for path in other.paths}
    direction = normalize(tree.heads[parent] - tree.heads[ancestors[1]])
    return not any(
        normalize(tree.heads[tree.children[child][0]] - tree.heads[parent]) @ direction
        > _NECK_COSINE
        for child in tree.children[parent]
        if tree.children[child] and child not in roots
    )


def _is_similar(first: Branch, second: Branch) -> bool:
    has_same_bones = len(first.paths[0].bones) == len(second.paths[0].bones)
    has_same_cost = abs(first.cost - second.cost) < 1
    return has_same_bones and has_same_cost and abs(math.log(first.length / second.length)) < 0.25
