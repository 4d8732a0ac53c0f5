"""How the values of a CSV column are spelled, which tells identifiers from the numbers that they look like."""

from collections.abc import Set

import pyarrow as pa
import pyarrow.compute as pc

LONG = "long"  # a whole number that float64 may not hold
EXACT_UP_TO = 1 << 53
_RARE = {
    "code": r"[-+]?0\d+([.,]\d*|e\d+)?|0x[\da-f]+",
    "phone": r"\+\d{5,}",
    # Programs write 1.2e46 or 1e+46, and people 1e5.
    "hash": r"(\d\d+|0)e\d+|\de(\d{3,}|0\d)",
    LONG: r"[-+]?\d{16,}",
}


def _matching(values: pa.ChunkedArray, pattern: str) -> pa.ChunkedArray:
    return values.filter(pc.match_substring_regex(values, rf"^\s*({pattern})\s*$", ignore_case=True))


def spellings_in(values: pa.ChunkedArray, known: Set[str], are_whole: bool) -> set[str]:
    """The traits of these fields. Those that are `known` of the column are not looked for again."""
    found = set()
    sought = {trait: pattern for trait, pattern in _RARE.items() if trait not in known}
    if sought and len(rare := _matching(values, "|".join(sought.values()))):
        for trait, pattern in sought.items():
            matches = _matching(rare, pattern)
            if trait == LONG:
                digits = pc.utf8_ltrim(pc.utf8_trim_whitespace(matches), "+-0")
                is_beyond = pc.or_(pc.greater(pc.utf8_length(digits), 16), pc.greater(digits, str(EXACT_UP_TO)))
                matches = matches.filter(is_beyond)
            if len(matches):
                found.add(trait)
    if "negative" not in known and pc.any(pc.starts_with(values, "-")).as_py():
        found.add("negative")
    if "fraction" not in known and not are_whole and len(_matching(values, r"[-+]?\d*([.,]\d+(e.*)?|\de[-+]\d+)")):
        found.add("fraction")
    return found


def spell_identifiers(traits: Set[str]) -> bool:
    """Whether a column with these traits, from all its files, would lose something by being read as numbers."""
    if "code" in traits:
        return True
    return "fraction" not in traits and ("hash" in traits or ("phone" in traits and "negative" not in traits))
