"""The hierarchy of a control rig's deforming bones, without the mechanism between them."""

from collections.abc import Callable
from functools import cache

import numpy as np

from ...vectors import Array, norm


def remove_controls(
    parents: list[int], is_deforming: list[bool], heads: Array, tails: Array, tolerance: float
) -> list[int]:
    """Return the deforming bones and the ancestors that join them.

    A control rig parents its deforming bones to non-deforming duplicates of other deforming
    bones. Each such duplicate is replaced by its original, which restores the body's hierarchy.

    Args:
        parents: Each bone's parent index, or -1. It is updated, as are `heads` and `tails`.
        tolerance: The distance within which two positions are equal.
    """
    kept = [bone for bone, is_kept in enumerate(is_deforming) if is_kept]
    if len(kept) == len(parents):
        return kept
    deforming, ends = np.array(kept), np.hstack([heads, tails])
    deforming_ends = ends[deforming]

    @cache
    def find_originals(bone: int) -> list[int]:
        return deforming[norm(deforming_ends - ends[bone]) < tolerance].tolist()

    _reverse_inward_chains(parents, is_deforming, heads, tails, tolerance)
    source_parents, known = list(parents), set(kept)
    for bone in kept:  # The list grows by each ancestor that is needed.
        parent = _find_body_parent(bone, source_parents, is_deforming, find_originals)
        if parent != parents[bone] and not _is_under(parent, bone, parents):
            parents[bone] = parent
        if (parent := parents[bone]) >= 0 and parent not in known:
            known.add(parent)
            kept.append(parent)
    return kept


def _find_body_parent(
    bone: int,
    parents: list[int],
    is_deforming: list[bool],
    find_originals: Callable[[int], list[int]],
) -> int:
    """Return the nearest ancestor that is no duplicate of `bone`, or that ancestor's original."""
    parent = parents[bone]
    while parent >= 0 and not is_deforming[parent] and (originals := find_originals(parent)):
        if bone not in originals:
            return originals[0]
        parent = parents[parent]
    return parent


def _is_under(bone: int, ancestor: int, parents: list[int]) -> bool:
    while bone not in (ancestor, -1):
        bone = parents[bone]
    return bone == ancestor


def _reverse_inward_chains(
    parents: list[int], is_deforming: list[bool], heads: Array, tails: Array, tolerance: float
) -> None:
    """Reverse each chain that runs from a control to the top of the body, as Rigify's tails do."""
    deforming = [bone for bone, is_kept in enumerate(is_deforming) if is_kept]
    children: dict[int, list[int]] = {bone: [] for bone in deforming}
    for bone in deforming:
        children.get(parents[bone], []).append(bone)
    roots = [bone for bone in deforming if parents[bone] not in children]
    tops = [bone for bone in roots if parents[bone] < 0 or parents[parents[bone]] < 0]
    for root in (root for root in roots if root not in tops):
        chain = [root]
        while len(children[chain[-1]]) == 1:
            chain += children[chain[-1]]
        attachments = np.flatnonzero(norm(heads[tops] - tails[chain[-1]]) < tolerance)
        if len(chain) > 1 and len(attachments) and not children[chain[-1]]:
            for bone, parent in zip(chain, [*chain[1:], tops[attachments[0]]], strict=True):
                parents[bone] = parent
            heads[chain], tails[chain] = tails[chain], heads[chain]
