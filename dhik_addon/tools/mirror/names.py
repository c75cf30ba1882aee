"""Finding the name of the opposite side."""

import re
from collections.abc import Callable, Iterable, Iterator

from bpy.utils import flip_name

_SIDE = re.compile(r"(?i:left|right)|(?<![A-Za-z])[lr](?![a-z])|(?<![A-Z])[LR](?![a-z])")
_OPPOSITES = {"left": "right", "right": "left", "l": "r", "r": "l"}
_NORMALIZERS: tuple[Callable[[str], str], ...] = (
    str,
    str.casefold,
    lambda name: re.sub(r"_\d+$", "", name),  # Some exporters number every node.
)


def find_mirrored_name(name: str, names: Iterable[str]) -> str | None:
    """Return the one of `names` that is `name` with its side swapped, ignoring case if needed."""
    names = list(names)
    for normalize in _NORMALIZERS:
        normalized = [normalize(candidate) for candidate in names]
        for flipped in map(normalize, iterate_flipped_names(name)):
            if normalized.count(flipped) == 1 and normalized.count(normalize(name)) <= 1:
                return names[normalized.index(flipped)]
    return None


def iterate_flipped_names(name: str) -> Iterator[str]:
    """Yield Blender's own flip, then `name` with each possible side marker swapped in turn."""
    if (flipped := flip_name(name)) != name:
        yield flipped
    for match in _SIDE.finditer(name):
        side, opposite = match[0], _OPPOSITES[match[0].lower()]
        apply_case = str.upper if side.isupper() else str.title if side.istitle() else str
        yield name[: match.start()] + apply_case(opposite) + name[match.end() :]
