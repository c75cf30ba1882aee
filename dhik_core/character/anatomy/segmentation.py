"""The division of a path of bones into girdle, segments and end.

Every division gets a cost, roughly a negative log-likelihood, and the cheapest one is used. The
terms compare lengths within the limb, so none depends on its size or on the rest of the body.
"""

import copy
import math
from collections.abc import Iterator, Sequence
from enum import Enum, auto
from itertools import accumulate, pairwise
from typing import NamedTuple

from ...vectors import Array
from .body_tree import BodyTree
from .names import Hint

_ZERO_LINK = 0.004
"""A shorter link, as a fraction of the path's length, joins two bones of the same joint."""
_MAX_GIRDLE_LINKS = 4
_MAX_SEGMENT_LINKS = 5
_MAX_TWIST_ANGLE = math.radians(15)
_TWIST_ANGLE_SIGMA = math.radians(5)
_TWIST_COST = 0.8
_STRAIGHT_ANGLE, _STRAIGHT_JOINT_COST = math.radians(1), 0.6
"""Riggers bend a joint a little, and subdivide a bone into an exactly straight line."""
_MIN_HOCK_ANGLE = math.radians(12)
_GIRDLE_LINK_COST = 0.3
_MEAN_LOG_RATIO, _LOG_RATIO_SIGMA = -0.05, 0.33
"""The distribution of the logarithm of the second segment's length over the first's."""
_MISSING_END_COST = 2.0
_STEEP_COSINE = math.cos(math.radians(45))
"""A link after the ankle that is this near to vertical is a segment, not a foot."""
_CERTAIN_MARGIN = 0.4
_MAX_CERTAIN_COST = 4.5


class Profile(Enum):
    """Which proportions to expect."""

    UNKNOWN = auto()
    ARM = auto()
    WING = auto()
    BIPED_LEG = auto()
    QUADRUPED_LEG = auto()


_MIN_THIRD_SEGMENT = {Profile.UNKNOWN: 0.5, Profile.BIPED_LEG: 0.55, Profile.QUADRUPED_LEG: 0.15}
"""The least length of a third segment, relative to the mean of the first two."""


class Division(NamedTuple):
    """The indices in `JointPath.groups` of each segment's first joint, and then of the end."""

    joints: tuple[int, ...]
    cost: float
    is_certain: bool = False


class JointPath:
    """A path of bones, in which consecutive bones with the same head form one joint.

    Args:
        widths: Each bone's distance from the plane of symmetry, if there is one.

    Attributes:
        groups: The bones of each joint.
        points: The position of each joint, and then the last bone's tip if it has one.
        distances: The length of the path up to each of `points`.
    """

    def __init__(
        self, tree: BodyTree, bones: Sequence[int], widths: Sequence[float] | None = None
    ) -> None:
        self.tree, self.bones = tree, list(bones)
        min_length = _ZERO_LINK * tree.measure_path(bones)
        starts = [0, *(i for i in range(1, len(bones)) if tree.offsets[bones[i]] > min_length)]
        self.groups = [self.bones[start:end] for start, end in pairwise([*starts, len(bones)])]
        self.points: list[list[float]] = tree.heads[[group[0] for group in self.groups]].tolist()
        self.widths = None if widths is None else [widths[start] for start in starts]
        if tree.tip_lengths[bones[-1]] > min_length:
            self.points.append(tree.tips[bones[-1]].tolist())
        links = (math.dist(*link) for link in pairwise(self.points))
        self.distances = [0.0, *accumulate(links)]
        self.hints = [*(tree.get_hints(*group) for group in self.groups), Hint(0)]
        self._segments: dict[int, dict[int, float]] = {}
        self.has_digits = [*(self._count_chains(group) >= 3 for group in self.groups), False]

    def mirror_path(self, bones: Sequence[int]) -> "JointPath":
        """Return the path of the corresponding `bones` on the other side, with the same joints."""
        mirrored, images = copy.copy(self), dict(zip(self.bones, bones, strict=True))
        mirrored.bones = list(bones)
        mirrored.groups = [[images[bone] for bone in group] for group in self.groups]
        heads = self.tree.heads[[group[0] for group in mirrored.groups]].tolist()
        mirrored.points = [*heads, self.tree.tips[bones[-1]].tolist()][: len(self.points)]
        return mirrored

    def _count_chains(self, group: list[int]) -> int:
        children = (child for bone in group for child in self.tree.children[bone])
        return sum(self.tree.depths[child] >= 3 and child not in group for child in children)

    def measure_chord(self, start: int, end: int) -> float:
        return math.dist(self.points[start], self.points[end])

    def measure_turn(self, start: int, middle: int, end: int) -> float:
        """Return the angle in radians by which the line through three joints turns."""
        a, b = self.measure_chord(start, middle), self.measure_chord(middle, end)
        cosine = (self.measure_chord(start, end) ** 2 - a * a - b * b) / (2 * a * b or 1.0)
        return math.acos(max(-1.0, min(cosine, 1.0)))

    def find_segments(self, start: int) -> dict[int, float]:
        """Return each joint at which a segment from `start` can end, with its twist cost."""
        if start not in self._segments:
            self._segments[start] = dict(self._iterate_segments(start))
        return self._segments[start]

    def _iterate_segments(self, start: int) -> Iterator[tuple[int, float]]:
        for end in range(start + 1, min(start + _MAX_SEGMENT_LINKS + 1, len(self.points))):
            cost = 0.0
            for joint in range(start + 1, end):
                angle = self.measure_turn(start, joint, end)
                if angle > _MAX_TWIST_ANGLE or self.has_digits[joint]:
                    return
                if Hint.TWIST in self.hints[joint]:
                    cost -= 0.5
                else:
                    cost += _TWIST_COST + (angle / _TWIST_ANGLE_SIGMA) ** 2 / 2
            if self.measure_chord(start, end) > 0:
                yield end, cost


def divide_path(
    path: JointPath, profile: Profile, up: Array | None = None, end_bone: int | None = None
) -> Division | None:
    """Return the most plausible division of `path`, or None if it has too few joints.

    Args:
        up: The character's up direction. By default, that from the limb's end to its root.
        end_bone: A bone that is likely to be the hand or foot.
    """
    divisions = []
    for root in range(min(_MAX_GIRDLE_LINKS + 1, len(path.groups))):
        for middle, upper_cost in path.find_segments(root).items():
            for end, lower_cost in path.find_segments(middle).items():
                joints = _extend_leg(path, (root, middle, end), profile, up)
                cost = upper_cost + lower_cost + compute_segment_cost(path, joints)
                cost += _compute_girdle_cost(path, joints, profile)
                cost += _compute_end_cost(path, joints, profile)
                if any(end_bone in group for j in joints[2:] for group in path.groups[j : j + 1]):
                    cost -= 0.7
                divisions.append(Division(joints, cost))
    if not divisions:
        return None
    best, *others = sorted(divisions, key=lambda division: division.cost)
    margin = others[0].cost - best.cost if others else math.inf
    return best._replace(is_certain=margin > _CERTAIN_MARGIN and best.cost < _MAX_CERTAIN_COST)


def divide_arthropod_leg(path: JointPath) -> Division | None:
    """Return a division in which every link from the first long one to the last is a segment."""
    lengths = [end - start for start, end in pairwise(path.distances)]
    long_links = [index for index, length in enumerate(lengths) if length > 0.45 * max(lengths)]
    root, end = long_links[0], min(long_links[-1] + 1, len(path.groups) - 1)
    joints = [joint for joint in range(root, end) if Hint.TWIST not in path.hints[joint]]
    return Division((*joints, end), 0.0, True) if len(joints) >= 2 else None


def compute_segment_cost(path: JointPath, joints: Sequence[int]) -> float:
    """Return the cost of the proportions and the names of the first two segments."""
    root, middle, end = joints[:3]
    log_ratio = math.log(path.measure_chord(middle, end) / path.measure_chord(root, middle))
    deviation = abs(log_ratio - _MEAN_LOG_RATIO) / _LOG_RATIO_SIGMA
    cost = deviation**2 / 2 if deviation < 2 else 2 * deviation - 2  # The Huber loss.
    cost += _STRAIGHT_JOINT_COST * _count_straight_joints(path, joints)
    if Hint.UPPER in path.hints[root]:
        cost -= 1.0
    elif path.hints[root] & (Hint.GIRDLE | Hint.LOWER | Hint.TWIST | Hint.TRUNK):
        cost += 1.5
    return cost - (Hint.LOWER in path.hints[middle]) - 0.5 * (Hint.END in path.hints[end])


def _count_straight_joints(path: JointPath, joints: Sequence[int]) -> int:
    """Count the straight joints. A straight shoulder or wrist counts only beside a bent elbow."""

    def is_straight(*triple: int) -> bool:
        is_valid = triple[0] >= 0 and triple[2] < len(path.points)
        return is_valid and path.measure_turn(*triple) < _STRAIGHT_ANGLE

    inner = [is_straight(*joints[index : index + 3]) for index in range(len(joints) - 2)]
    shoulder = is_straight(joints[0] - 1, *joints[:2])
    if all(inner):
        return len(inner) + 2 * (shoulder and joints[0] > 1)
    return (
        3 * sum(inner)
        + (1 + (joints[0] > 1)) * shoulder
        + is_straight(*joints[-2:], joints[-1] + 1)
    )


def _extend_leg(
    path: JointPath, joints: tuple[int, int, int], profile: Profile, up: Array | None
) -> tuple[int, ...]:
    """Append the end of a third segment to `joints` if the leg stands on its toes."""
    root, middle, ankle = joints
    if profile not in _MIN_THIRD_SEGMENT or path.has_digits[ankle]:
        return joints
    ends = [end for end in path.find_segments(ankle) if end < len(path.groups)]
    if not ends:
        return joints
    # The third segment has as many twist bones as the second, or none.
    end = end if (end := 2 * ankle - middle) in ends else ends[0]
    link = [a - b for a, b in zip(path.points[ankle], path.points[end], strict=True)]
    chord = [a - b for a, b in zip(path.points[root], path.points[ankle], strict=True)]
    vertical = chord if up is None else up.tolist()
    height = sum(a * b for a, b in zip(link, vertical, strict=True))
    is_steep = height > _STEEP_COSINE * math.hypot(*link) * math.hypot(*vertical)
    mean_length = (path.distances[ankle] - path.distances[root]) / 2
    is_long = math.hypot(*link) > _MIN_THIRD_SEGMENT[profile] * mean_length
    is_joint = (
        profile is Profile.QUADRUPED_LEG or path.measure_turn(middle, ankle, end) > _MIN_HOCK_ANGLE
    )
    return (*joints, end) if is_steep and is_long and is_joint else joints


def _compute_girdle_cost(path: JointPath, joints: Sequence[int], profile: Profile) -> float:
    """Return the cost of the first joint's position: a girdle leads from the spine out to it."""
    root, middle, end = joints[:3]
    distances, widths = path.distances, path.widths
    length = distances[end] - distances[root]
    # A scapula is as long as a segment, and a clavicle is not.
    has_scapula = widths and profile not in (Profile.ARM, Profile.BIPED_LEG)
    excess = max(distances[root] / length - 0.45, 0.0)
    cost = _GIRDLE_LINK_COST * root + (2 if has_scapula else 12) * excess**2
    if not widths:
        return cost
    if profile is Profile.ARM:  # Most arms have a clavicle, which starts near the spine.
        cost += 1.5 * (widths[0] > 0.25 * length) if root else 2 * _GIRDLE_LINK_COST
    min_width = 0.2 if profile is Profile.ARM else 0.06
    cost += 4 * max(1 - widths[root] / (min_width * length), 0.0)
    upper_length = distances[middle] - distances[root]
    if root and widths[root - 1] > 0.8 * widths[root]:  # The last girdle link does not lead out.
        cost += 3 * min((distances[root] - distances[root - 1]) / upper_length, 1.0) ** 2
        is_in_line = path.measure_turn(root - 1, root, middle) < _MAX_TWIST_ANGLE
        cost += 1.5 * (is_in_line and profile is not Profile.ARM)
    if end < len(widths) and widths[middle] < 0.5 * (distances[joints[-1]] - distances[root]):
        # A limb that is under the body is in one plane, which its girdle starts inside of.
        slope = max(widths[end] - widths[middle], 0.0) / (distances[end] - distances[middle])
        expected_width = widths[middle] - slope * upper_length
        if has_scapula and widths[root] < 0.8 * expected_width:
            cost += min(16 * (0.8 - widths[root] / expected_width), 4.0)
    return cost


def _compute_end_cost(path: JointPath, joints: Sequence[int], profile: Profile) -> float:
    """Return the cost of what follows the segments: a hand or foot is shorter than they are."""
    root, end = joints[0], joints[-1]
    cost = _MISSING_END_COST * (end == len(path.groups))
    if profile is Profile.WING:
        return cost
    remainder = (path.distances[-1] - path.distances[end]) / (
        path.distances[end] - path.distances[root]
    )
    weight = 3 if profile is Profile.QUADRUPED_LEG else 12
    cost += min(weight * max(remainder - 0.5, 0.0) ** 2, 4 + remainder)
    if profile is Profile.ARM and end + 1 < len(path.groups) and not path.has_digits[end]:
        cost += 1.5 * (path.measure_chord(end, end + 1) > 0.7 * path.measure_chord(*joints[-2:]))
    return cost + 3 * any(path.has_digits[root:end]) - path.has_digits[end]
