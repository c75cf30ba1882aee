"""Which bone of one skeleton drives which bone of another, by anatomy."""

from collections.abc import Iterator, Sequence
from itertools import product

from ...vectors import norm
from ..anatomy import BodySide, Limb, LimbKind
from .rest_pose import RestPose

Pair = tuple[str, str]
"""The names of a target bone and of its source."""

_PHALANX_COUNT = 3


def map_bones(source: RestPose, target: RestPose) -> dict[str, str]:
    """Return the name of the source bone for each bone of `target` that has one.

    Chains are paired by anatomy, and their bones by position in the chain. Two copies of one
    hierarchy are paired bone by bone.
    """
    if copies := _map_copies(source, target):
        return copies
    pairs = list(_pair_trunks(source, target))
    for limb, source_limb in pair_limbs(source, target):
        pairs += _pair_limb_bones(limb, source_limb)
        pairs += _pair_digits(source, target, source_limb, limb)
    bone_map = dict(pairs)
    names = target.bones.names
    if target.bones.parents == source.bones.parents:  # A copy whose bones were renamed
        renamed = dict(zip(names, source.bones.names, strict=True))
        if all(renamed[limb.root] == bone_map.get(limb.root) for limb in target.anatomy.limbs):
            return renamed
    return bone_map


def pair_limbs(source: RestPose, target: RestPose) -> Iterator[tuple[Limb, Limb]]:
    """Yield limbs of `target` with those of `source`. Legs are counted from the hindmost."""
    for kind, side in product(LimbKind, BodySide):
        step = -1 if kind is LimbKind.LEG else 1
        limbs, source_limbs = (
            pose.anatomy.get_limbs(kind, side)[::step] for pose in (target, source)
        )
        yield from zip(limbs, source_limbs, strict=False)


def list_phalanges(pose: RestPose, limb: Limb, digit_index: int) -> tuple[str, ...]:
    """Return a digit without its metacarpal or metatarsal, which a thumb keeps."""
    digit = limb.digits[digit_index]
    is_thumb = limb.kind is not LimbKind.LEG and not digit_index
    if is_thumb or len(digit) < _PHALANX_COUNT:
        return digit
    wrist, first, second = map(pose.get_head, (limb.end, *digit[:2]))
    return digit[1:] if norm(second - first) > 0.75 * norm(first - wrist) else digit


def _map_copies(source: RestPose, target: RestPose) -> dict[str, str]:
    """Pair equal names if every bone of the source's body has the same parent in `target`."""
    parents, source_parents = (
        {
            name: bones.names[parent] if parent >= 0 else None
            for name, parent in zip(bones.names, bones.parents, strict=True)
        }
        for bones in (target.bones, source.bones)
    )
    anatomy = source.anatomy
    body = [*anatomy.spine, *anatomy.neck, *(name for limb in anatomy.limbs for name in limb.bones)]
    if not body or any(parents.get(name, "") != source_parents[name] for name in body):
        return {}
    return {name: name for name in parents if name in source_parents}


def _pair_chains(chain: Sequence[str], source_chain: Sequence[str]) -> Iterator[Pair]:
    """Pair each bone of the shorter chain with the one that ends at the same part of the other."""
    count = min(len(chain), len(source_chain))
    for end in range(1, count + 1):
        name, source_name = (
            bones[round(end * len(bones) / count) - 1] for bones in (chain, source_chain)
        )
        yield name, source_name


def _pair_trunks(source: RestPose, target: RestPose) -> Iterator[Pair]:
    anatomy, source_anatomy = target.anatomy, source.anatomy
    roots = ([*pose.iterate_ancestors(pose.hips_index)][:-1] for pose in (target, source))
    for root, source_root in list(zip(*roots, strict=False))[:1]:
        yield target.bones.names[root], source.bones.names[source_root]
    if anatomy.hips and source_anatomy.hips:
        yield anatomy.hips, source_anatomy.hips
    # A spine bone that carries the thighs, as in a Biped, must move with the hips.
    spine = [name for name in anatomy.spine if target.find_bone(name) not in target.thigh_ancestors]
    yield from _pair_chains(spine, source_anatomy.spine)
    yield from _pair_chains(anatomy.neck, source_anatomy.neck)
    if anatomy.head and source_anatomy.head:
        yield anatomy.head, source_anatomy.head
    yield from _pair_chains(anatomy.tail, source_anatomy.tail)


def _pair_limb_bones(limb: Limb, source_limb: Limb) -> Iterator[Pair]:
    if limb.girdle and source_limb.girdle:
        yield limb.girdle[0], source_limb.girdle[-1]
    for segment, source_segment in zip(limb.segments, source_limb.segments, strict=False):
        yield segment.bone, source_segment.bone
        yield from _pair_chains(
            *(item.twist_bones + item.sibling_twist_bones for item in (segment, source_segment))
        )
    if limb.end and source_limb.end:
        yield limb.end, source_limb.end


def _pair_digits(
    source: RestPose, target: RestPose, source_limb: Limb, limb: Limb
) -> Iterator[Pair]:
    """Pair the digits in order. If the source has fewer, its last one drives the others."""
    if not source_limb.digits:
        return
    is_leg = limb.kind is LimbKind.LEG
    for index, digit in enumerate(limb.digits):
        source_index = min(index, len(source_limb.digits) - 1)
        source_digit = source_limb.digits[source_index]
        # A capture with no fingers has stubs that only mark the direction of the hand.
        is_stub = len(source_digit) < min(len(digit), _PHALANX_COUNT)
        if not is_leg and (is_stub or (index and not source_index)):
            continue
        phalanges = list_phalanges(target, limb, index)
        source_phalanges = list_phalanges(source, source_limb, source_index)
        if phalanges != digit and source_phalanges != source_digit:
            yield digit[0], source_digit[0]
        count = 1 if is_leg and len(limb.digits) != len(source_limb.digits) else _PHALANX_COUNT
        yield from zip(phalanges[:count], source_phalanges, strict=False)
