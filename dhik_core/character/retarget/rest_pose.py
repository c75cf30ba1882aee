"""A skeleton as retargeting reads it: its bones, their axes, its anatomy and its transform."""

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from ...validation import freeze_array, require_finite
from ...vectors import Array, norm
from ..anatomy import Anatomy, BoneTree, Limb, LimbKind, Uncertainty, recognize_anatomy
from .rotations import orthonormalize

_MIN_AXIS_COSINE = 0.96
"""A direction within about 16 degrees of a coordinate axis stands for that axis."""


class Poses(NamedTuple):
    """The n bones of a skeleton, and then its object, on F frames in world space.

    Attributes:
        rotations: `(F, n + 1, 3, 3)`.
        heads: `(F, n + 1, 3)`.
    """

    rotations: Array
    heads: Array

    @classmethod
    def from_frames(cls, frames: Array, matrices: Array) -> Self:
        """Convert `frames` `(F, n, 4, 4)` in the spaces `matrices` `(F, 4, 4)`, less any mirror."""
        matrices = matrices.copy()
        matrices[np.linalg.det(matrices) < 0, 0] *= -1
        frames = np.concatenate([matrices[:, None] @ frames, matrices[:, None]], 1)
        return cls(orthonormalize(frames), frames[..., :3, 3])


class RestPose:
    """A skeleton of n bones. Its object is the parent of all bones that have none.

    Args:
        bones: The bones, in the object's space.
        axes: `(n, 3, 3)`, each bone's orientation in that space.
        matrix: `(4, 4)`, from that space to the world. By default, the identity.
        anatomy: By default, that of `recognize_anatomy`.

    Attributes:
        parents: Each bone's parent index, which is n for the object, and then -1 for the object.
        rotations: `(n + 1, 3, 3)`, in world space.
        heads: `(n + 1, 3)`, in world space.

    Raises:
        ValueError: An argument is invalid. The message names it.
    """

    def __init__(
        self,
        bones: BoneTree,
        axes: ArrayLike,
        matrix: ArrayLike | None = None,
        anatomy: Anatomy | None = None,
    ) -> None:
        bone_count = len(bones.names)
        self.bones, self.anatomy = bones, anatomy or recognize_anatomy(bones)
        self.axes = freeze_array(require_finite("axes", axes, 3, 3))
        self.matrix = freeze_array(
            require_finite("matrix", np.eye(4) if matrix is None else matrix, 4, 4)
        )
        if self.axes.shape != (bone_count, 3, 3):
            raise ValueError(f"axes must have the shape {bone_count, 3, 3}, got {self.axes.shape}")
        if self.matrix.ndim > 2 or not np.linalg.det(self.matrix):
            raise ValueError(f"matrix must be one invertible matrix, got {self.matrix.tolist()}")
        self.parents = (*(bone_count if index < 0 else index for index in bones.parents), -1)
        frames = np.tile(np.eye(4), (1, bone_count, 1, 1))
        frames[0, :, :3, :3], frames[0, :, :3, 3] = self.axes, bones.heads
        (self.rotations,), (self.heads,) = Poses.from_frames(frames, self.matrix[None])

    def replace_anatomy(self, anatomy: Anatomy) -> "RestPose":
        return RestPose(self.bones, self.axes, self.matrix, anatomy)

    def replace_pose(self, frames: ArrayLike) -> "RestPose":
        """Return the skeleton with `frames` `(n, 4, 4)` as its rest pose, recognized again."""
        frames, bones = require_finite("frames", frames, 4, 4), self.bones
        rotations, heads = orthonormalize(frames), frames[:, :3, 3]
        offsets = np.einsum("nij,nkj,nk->ni", rotations, self.axes, bones.tails - bones.heads)
        parents = [bones.names[index] if index >= 0 else None for index in bones.parents]
        posed = BoneTree(bones.names, parents, heads, heads + offsets, bones.is_deforming)
        return RestPose(posed, rotations, self.matrix)

    def convert_to_frames(self, deltas: Array, heads: Array) -> Array:
        """Return matrices `(F, n, 4, 4)` in the object's space.

        Args:
            deltas: `(F, n + 1, 3, 3)`, the rotations from this pose, in world space.
            heads: `(F, n + 1, 3)`, in world space.
        """
        to_object, frames = self.rotations[-1].T, np.zeros((len(heads), len(self.axes), 4, 4))
        frames[..., :3, :3] = to_object @ deltas[:, :-1] @ self.rotations[:-1]
        frames[..., :3, 3] = (heads[:, :-1] - self.heads[-1]) @ to_object.T / self.unit_length
        frames[..., 3, 3] = 1
        return frames

    def find_bone(self, name: str | None) -> int:
        """Return the index of the bone `name`, or that of the object for None."""
        return len(self.bones.names) if name is None else self.bones.find_bone(name)

    def iterate_ancestors(self, index: int) -> Iterator[int]:
        """Yield the parent of the bone `index`, and so on up to the object."""
        while (index := self.parents[index]) >= 0:
            yield index

    def get_head(self, name: str | None) -> Array:
        return self.heads[self.find_bone(name)]

    def list_joints(self, limb: Limb) -> list[int]:
        """Return the bones at the joints of `limb`, from its root to its hand or foot."""
        names = [*(segment.bone for segment in limb.segments), limb.end]
        return [self.find_bone(name) for name in names if name is not None]

    def list_points(self, limb: Limb) -> Array:
        """Return the positions of the ends of the segments of `limb`, in world space."""
        points = self.heads[self.list_joints(limb)]
        last = self.find_bone(limb.segments[-1].bone)
        return points if limb.end else np.vstack([points, self.tails[last]])

    @property
    def is_standing(self) -> bool:
        """Whether the pose shows which way is up and forward."""
        return not {Uncertainty.UP, Uncertainty.FORWARD}.intersection(self.anatomy.uncertainties)

    @property
    def legs(self) -> tuple[Limb, ...]:
        return self.anatomy.get_limbs(LimbKind.LEG)

    @cached_property
    def hips_index(self) -> int:
        return self.find_bone(self.anatomy.hips)

    @cached_property
    def thigh_indices(self) -> list[int]:
        """The roots of the hindmost pair of legs: left, right."""
        return [self.find_bone(leg.root) for leg in self.legs[-2:]]

    @cached_property
    def thigh_ancestors(self) -> set[int]:
        return {index for thigh in self.thigh_indices for index in self.iterate_ancestors(thigh)}

    @cached_property
    def order(self) -> list[int]:
        """The indices of the object and all bones, parents first."""
        depths = [len(list(self.iterate_ancestors(index))) for index in range(len(self.parents))]
        return sorted(range(len(depths)), key=depths.__getitem__)

    @cached_property
    def tails(self) -> Array:
        """`(n, 3)`, in world space."""
        offsets = (self.bones.tails - self.bones.heads) @ self.rotations[-1].T
        return self.heads[:-1] + self.unit_length * offsets

    @cached_property
    def unit_length(self) -> float:
        """The length in the world of one unit of the object's space."""
        return float(np.cbrt(abs(np.linalg.det(self.matrix))))

    @cached_property
    def leg_length(self) -> float:
        """The mean length of the hindmost legs through all their bones, in world space."""
        paths = [
            [*map(self.get_head, leg.bones), self.list_points(leg)[-1]] for leg in self.legs[-2:]
        ]
        return float(np.mean([norm(np.diff(points, axis=0)).sum() for points in paths]))

    @cached_property
    def up(self) -> Array:
        """In world space. It is an axis of the world or else of the object, if it is near one."""
        return snap_direction(self.rotations[-1] @ snap_direction(np.array(self.anatomy.up)))

    @cached_property
    def forward(self) -> Array:
        return self.rotations[-1] @ snap_direction(np.array(self.anatomy.forward))

    @cached_property
    def floor_height(self) -> float:
        """The height along `up` of the lowest joint of the legs."""
        indices = [self.find_bone(name) for leg in self.legs for name in leg.all_bones]
        return float((self.heads[indices] @ self.up).min())


def snap_direction(direction: Array) -> Array:
    """Return the coordinate axis that is near the unit vector `direction`, or else `direction`."""
    return direction.round() if np.abs(direction).max() > _MIN_AXIS_COSINE else direction
