"""Hints from bone names. They add to the evidence of structure, and never replace it."""

import re
from enum import Flag, auto
from functools import lru_cache


class Hint(Flag):
    """What a name suggests. "Shoulder" and "hip" suggest no segment, since conventions differ."""

    LEFT = auto()
    RIGHT = auto()
    GIRDLE = auto()
    UPPER = auto()
    LOWER = auto()
    END = auto()
    TWIST = auto()
    THUMB = auto()
    ARM = auto()
    LEG = auto()
    WING = auto()
    FIN = auto()
    TRUNK = auto()
    NECK = auto()
    HEAD = auto()
    TAIL = auto()
    MARKER = auto()
    ACCESSORY = auto()


_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|[^\x00-\x7f]+")
_ROLE_PATTERNS = {
    Hint.TWIST: r"twist|\broll\b|捩",
    Hint.GIRDLE: r"clavicle|collar|scapula|pelvis|肩",
    Hint.END: r"hand\b|wrist|foot|ankle|\bpaw\b|手首|足首",
    Hint.LOWER: r"\bfore\b(?! leg)|forearm|\blow|elbow|knee|\bshin\b|calf|ひじ|ひざ",
    Hint.UPPER: r"\bup(per|leg|arm|\b)|thigh|humerus|femur|\barm\b|腕|足",
}
"""A name has at most one of these: the first that matches."""
_PATTERNS = {
    Hint.LEFT: r"\bl\b|\bleft|左",
    Hint.RIGHT: r"\br\b|\bright|右",
    Hint.THUMB: r"thumb|親指",
    Hint.ARM: r"arm\b|hand\b|elbow|wrist|腕|手首",
    Hint.LEG: r"leg\b|thigh|knee|\bshin\b|calf|foot|足",
    Hint.WING: r"\bwing|翼|羽",
    Hint.FIN: r"\bfin\b|flipper",
    Hint.TRUNK: r"spine|chest|torso|\bbody\b|\bhips\b|\broot$|半身",
    Hint.NECK: r"neck|^首",
    Hint.HEAD: r"\bhead\b|頭",
    Hint.TAIL: r"\btail\b|尻尾|しっぽ",
    Hint.MARKER: r"\b(end|nub|leaf|site)\b",
    Hint.ACCESSORY: (
        r"hair|skirt|cloth|dress\b|ribbon|breast|antenna|antler|whisker|髪|スカート"
        r"|\b(cape|coat|ear|horn|ik|pole|target)\b"
    ),
}


@lru_cache(maxsize=4096)
def parse_name(name: str) -> Hint:
    """Return the hints in a bone's `name`, ignoring any namespace before a colon."""
    words = " ".join(_WORD.findall(name.rpartition(":")[2])).lower()
    roles = (role for role, pattern in _ROLE_PATTERNS.items() if re.search(pattern, words))
    hints = next(roles, Hint(0))
    for hint, pattern in _PATTERNS.items():
        if re.search(pattern, words):
            hints |= hint
    return hints
