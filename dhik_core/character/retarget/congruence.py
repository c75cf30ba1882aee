"""The exact alignment of two rest poses of one skeleton."""

import numpy as np

from ...vectors import Array, norm
from .rest_pose import RestPose
from .rotations import compute_swing, project_to_rotation

_TOLERANCE = 1e-3
"""The error of a limb's segment or a tail, in leg lengths, up to which two skeletons are one."""
_MAX_OFFSET_ERROR = 0.05
"""The same for any other joint. A rest pose may come from a clip that translates its bone."""
_MIN_SPREAD = 1e-4
"""The ratio of two singular values below which a bone's children are collinear."""


def align_congruent(
    source: RestPose, target: RestPose, sources: dict[int, int], body_alignment: Array
) -> Array | None:
    """Return for each bone of `target` the rotation `(m + 1, 3, 3)` onto its bone in `source`.

    Args:
        sources: The source's bone index, by the target's.
        body_alignment: The rotation of a bone that neither a child nor a parent determines.

    Returns:
        None if the skeletons differ in more than rest pose, bone axes and size.
    """
    links = _list_links(source, target, sources)
    if links is None:
        return None
    for use_tails in (True, False):
        alignments = np.tile(body_alignment, (len(target.parents), 1, 1))
        for index in target.order[1:]:
            alignments[index] = alignments[target.parents[index]]
            if index not in sources:
                continue
            offsets = links.get(index, np.zeros((2, 0, 3)))
            if use_tails:
                tails = [
                    [(pose.tails[bone] - pose.heads[bone]) / pose.leg_length]
                    for pose, bone in ((target, index), (source, sources[index]))
                ]
                offsets = np.concatenate([offsets, tails], 1)
            alignments[index] = _fit_rotation(offsets[0], offsets[1], alignments[index])
            errors = norm(offsets[0] @ alignments[index].T - offsets[1])
            if (errors > _MAX_OFFSET_ERROR).any() or (use_tails and errors[-1] > _TOLERANCE):
                break
        else:
            return alignments
    return None


def _list_links(
    source: RestPose, target: RestPose, sources: dict[int, int]
) -> dict[int, Array] | None:
    """Return by bone the offsets `(2, k, 3)` of its children in both poses, in leg lengths."""
    limb_joints = {joint for limb in target.anatomy.limbs for joint in target.list_joints(limb)[1:]}
    if not limb_joints <= sources.keys():
        return None
    above_hips = {target.hips_index, *target.iterate_ancestors(target.hips_index)}
    links: dict[int, list[list[Array]]] = {}
    for index in sorted(sources.keys() - above_hips):
        parent, source_index = target.parents[index], sources[index]
        source_parent = source.parents[source_index]
        if parent in above_hips - {target.hips_index}:
            continue
        if sources.get(parent) != source_parent:
            return None
        offset = (target.heads[index] - target.heads[parent]) / target.leg_length
        expected = (source.heads[source_index] - source.heads[source_parent]) / source.leg_length
        if index in limb_joints and abs(norm(offset) - norm(expected)) > _TOLERANCE:
            return None
        links.setdefault(parent, []).append([offset, expected])
    return {index: np.swapaxes(offsets, 0, 1) for index, offsets in links.items()}


def _fit_rotation(offsets: Array, expected: Array, initial: Array) -> Array:
    """Return the rotation of `offsets` onto `expected`. If that is not unique, near `initial`."""
    covariance = expected.T @ offsets
    left, spreads, right = np.linalg.svd(covariance)
    if spreads[0] < _TOLERANCE**2:
        return initial
    if spreads[1] > _MIN_SPREAD * spreads[0]:
        return project_to_rotation(covariance)
    return compute_swing(initial @ right[0], left[:, 0]) @ initial
