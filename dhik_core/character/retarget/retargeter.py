"""The transfer of poses from one skeleton to another."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from ...validation import describe_value, require_finite
from ...vectors import Array, normalize
from ..feet.rotations import make_rotations
from .alignment import AnatomicalAlignment, list_segment_links
from .congruence import align_congruent
from .followers import Twist, list_interpolations, list_twists
from .mapping import map_bones
from .placement import compute_height_correction, compute_placement
from .reference import ClipSample, compute_mean_pose, estimate_up, make_upright_pose
from .rest_pose import Poses, RestPose
from .rotations import (
    compute_swing,
    interpolate_rotations,
    invert_rotation,
    measure_twist,
)

_MAX_SAMPLE_COUNT = 128
"""The number of frames from which the alignment is estimated."""
_MIN_FACING_COSINE = 0.75


class Retargeter:
    """Puts a clip of `source`, which has n bones, on `target`, which has m.

    Args:
        frames: `(F, n, 4, 4)`, the source's bones in its object's space.
        matrices: `(F, 4, 4)`, the source's object in the world. By default, `source.matrix`.
        bone_map: The source bone's name by the target bone's. By default, that of `map_bones`.
            The hips follow the source's unless it names another bone for them.

    Attributes:
        target: The target, with the source's anatomy if it is a copy that is not recognized.
        bone_map: The one that is used.
        is_congruent: Whether the two differ only in rest pose, bone axes and size. Every joint
            then matches, and a bone that translates in the source does so in the target.
        moved_indices: The target's bones that do not merely follow their parents.
        up: The direction in the world along which the source's clip stands.

    Raises:
        ValueError: A skeleton has no legs, or an argument is invalid. The message names it.
    """

    def __init__(
        self,
        source: RestPose,
        target: RestPose,
        frames: ArrayLike,
        matrices: ArrayLike | None = None,
        bone_map: Mapping[str, str] | None = None,
    ) -> None:
        self._frames, self._matrices = _require_clip(source, frames, matrices)
        _require_legs("source", source)
        frame_count = len(self._frames)
        indices = np.linspace(0, max(frame_count - 2, 0), min(frame_count, _MAX_SAMPLE_COUNT))
        indices = indices.round().astype(int)
        sample = ClipSample(*map(self._read, (indices, (indices + 1).clip(max=frame_count - 1))))
        self.up = estimate_up(source, sample.poses)
        reference = source
        if not source.is_standing:
            mean_pose = compute_mean_pose(source, sample.poses, self.up)
            reference = mean_pose if len(mean_pose.legs) == len(source.legs) else source
        bone_map = map_bones(reference, target) if bone_map is None else bone_map
        self.bone_map = dict(bone_map)
        self.target = target = make_upright_pose(_complete_anatomy(source, target, bone_map))
        _require_legs("target", target)
        sources = {target.hips_index: source.hips_index} | {
            target.find_bone(name): source.find_bone(source_name)
            for name, source_name in bone_map.items()
        }
        self._placement = compute_placement(source, target, sample.poses, self.up)
        alignments = align_congruent(source, target, sources, self._placement.rotation.T)
        self.is_congruent = alignments is not None
        self._source, self._sources = source, sources
        self._links, self._twists, self._interpolations = [], {}, {}
        if alignments is None:
            self._source = reference
            alignment = AnatomicalAlignment(reference, target, sources, sample, self.up)
            alignments = alignment.compute_rotations()
            self._links = list_segment_links(reference, target, sources)
            self._twists = list_twists(target, sources, self._links)
            self._interpolations = list_interpolations(target, sources)
        self._alignments = alignments
        moved = {*sources, *self._twists, *self._interpolations}
        if (object_index := target.find_bone(None)) in moved:  # Its children move in its place.
            moved |= {
                index for index, parent in enumerate(target.parents) if parent == object_index
            }
        self.moved_indices = sorted(moved - {object_index})
        if not self.is_congruent:
            heads = self._transfer(sample.poses)[1]
            height = compute_height_correction(source, sample.poses.heads, target, heads)
            offset = self._placement.offset + height * target.up
            self._placement = self._placement._replace(offset=offset)

    def compute_frames(self, start: int = 0, stop: int | None = None) -> Array:
        """Return the target's bones `(F, m, 4, 4)` in its object's space, for a slice of the clip.

        No frame depends on the slice, so a long clip can be converted in parts.
        """
        return self.target.convert_to_frames(*self._transfer(self._read(slice(start, stop))))

    def _read(self, selection: slice | np.ndarray) -> Poses:
        return Poses.from_frames(
            require_finite("frames", self._frames[selection]),
            require_finite("matrices", self._matrices[selection]),
        )

    def _transfer(self, poses: Poses) -> tuple[Array, Array]:
        """Return the target's rotations from its rest pose, and its heads, in world space."""
        deltas = self._compute_deltas(poses)
        return deltas.swapaxes(0, 1), self._compute_heads(poses, deltas).swapaxes(0, 1)

    def _compute_deltas(self, poses: Poses) -> Array:
        """Return rotations `(m + 1, F, 3, 3)`, with the bone axis first."""
        target, facing = self.target, self._placement.rotation
        deltas = np.empty((len(target.parents), len(poses.heads), 3, 3))
        deltas[-1] = np.eye(3)
        for index, source_index in self._sources.items():
            offset = self._source.rotations[source_index].T @ self._alignments[index]
            deltas[index] = facing @ poses.rotations[:, source_index] @ offset
        for start, end, source_start, source_end in self._links:
            # A bone between two joints, or one that translates, turns the segment further.
            expected = (poses.heads[:, source_end] - poses.heads[:, source_start]) @ facing.T
            actual = deltas[start] @ (target.heads[end] - target.heads[start])
            deltas[start] = compute_swing(actual, expected) @ deltas[start]
        for index in target.order[1:]:
            if twist := self._twists.get(index):
                angles = self._measure_twist(twist, poses, deltas)
                deltas[index] = deltas[twist.link.start] @ make_rotations(
                    angles[:, None] * twist.axis
                )
            elif index in self._interpolations:
                start, end, weight = self._interpolations[index]
                deltas[index] = interpolate_rotations(deltas[start], deltas[end], weight)
            elif index not in self._sources:
                deltas[index] = deltas[target.parents[index]]
        return deltas

    def _measure_twist(self, twist: Twist, poses: Poses, deltas: Array) -> Array:
        source, (start, end, source_start, source_end) = self._source, twist.link
        if twist.source_index is None:
            relative = invert_rotation(deltas[start]) @ deltas[end]
            return twist.share * measure_twist(relative, twist.axis)
        segment, bone = (
            poses.rotations[:, index] @ source.rotations[index].T
            for index in (source_start, twist.source_index)
        )
        axis = normalize(source.heads[source_end] - source.heads[source_start])
        return measure_twist(invert_rotation(segment) @ bone, axis)

    def _compute_heads(self, poses: Poses, deltas: Array) -> Array:
        """Return positions `(m + 1, F, 3)`, with the bone axis first."""
        source, target, place = self._source, self.target, self._placement.transform
        heads, hips = np.empty(deltas.shape[:-1]), target.hips_index
        roots = set(target.iterate_ancestors(hips))
        for index in target.order:
            parent, source_index = target.parents[index], self._sources.get(index)
            if self.is_congruent and source_index is not None:
                heads[index] = place(poses.heads[:, source_index])
            elif index == hips:
                # The point between the thighs is the same in every rig, and the hips' head is not.
                offset = target.heads[hips] - target.heads[target.thigh_indices].mean(0)
                center = place(poses.heads[:, source.thigh_indices].mean(1))
                heads[index] = center + deltas[index] @ offset
            elif index in roots and source_index is not None:
                travel = place(poses.heads[:, source_index]) - place(source.heads[source_index])
                heads[index] = target.heads[index] + travel
            elif parent < 0:
                heads[index] = target.heads[index]
            else:
                offset = target.heads[index] - target.heads[parent]
                heads[index] = heads[parent] + deltas[parent] @ offset
        return heads


def _require_clip(
    source: RestPose, frames: ArrayLike, matrices: ArrayLike | None
) -> tuple[np.ndarray, np.ndarray]:
    """Check the shapes. The arrays keep their type, so that a long clip is not copied."""
    frames, shape = np.asarray(frames), (len(source.axes), 4, 4)
    if frames.shape[1:] != shape or not len(frames):
        raise ValueError(f"frames must be one or more arrays {shape}, got {frames.shape}")
    matrices = np.asarray(source.matrix if matrices is None else matrices)
    if matrices.shape not in ((4, 4), (len(frames), 4, 4)):
        raise ValueError(f"matrices must have the shape {len(frames), 4, 4}, got {matrices.shape}")
    return frames, np.broadcast_to(matrices, (len(frames), 4, 4))


def _require_legs(name: str, pose: RestPose) -> None:
    if len(pose.legs) < 2:
        raise ValueError(f"{name} must have a pair of legs, got {describe_value(pose.bones.names)}")


def _complete_anatomy(source: RestPose, target: RestPose, bone_map: Mapping[str, str]) -> RestPose:
    """Return `target`. If it is a copy, the source shows what its own pose may hide or tilt."""
    known, anatomy = source.anatomy, target.anatomy
    names = [name for limb in known.limbs for name in limb.all_bones]
    names += filter(None, (known.hips, *known.spine, *known.neck, known.head, *known.tail))
    if any(bone_map.get(name) != name for name in names):
        return target
    cosine = min(np.dot(known.up, anatomy.up), np.dot(known.forward, anatomy.forward))
    if [leg.bones for leg in target.legs] != [leg.bones for leg in source.legs]:
        anatomy = known
    elif cosine > _MIN_FACING_COSINE:
        anatomy = replace(anatomy, up=known.up, forward=known.forward)
    return target.replace_anatomy(anatomy)
