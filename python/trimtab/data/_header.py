"""Whether the first line of a CSV file names its columns. It is judged by how it differs from the rows below it."""

import re
from collections import Counter
from itertools import pairwise

NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?", re.IGNORECASE)
SAMPLE_ROWS = 200
_GAPS = {"", "?", "-", ".", "na", "n/a", "#n/a", "nan", "null", "none", "unknown", "missing", "\\n"}
_WAY_OUT = "add a line of names above it, or, if these are the names, put a letter before each"


def _form(field: str) -> str:
    """What values of one kind have in common: "9-9-9" for dates, "img_9.png" for files, and "" for plain words."""
    if NUMBER.fullmatch(field) or re.fullmatch(r"[-+]?inf(inity)?|0x[\da-f]+", field, re.IGNORECASE):
        return "9"
    if field.lower() in ("true", "false"):
        return "true"
    return re.sub(r"\d+", "9", field) if re.search(r"\d", field) else ""


def _is_no_word(form: str) -> bool:
    """Numbers, flags, dates and times."""
    return form == "true" or re.fullmatch(r"9([-/.: T+]9)*Z?", form) is not None


def _are_years(names: list[str], below: list[str]) -> bool:
    if not all(re.fullmatch(r"1[89]\d\d|20\d\d|2100", name) for name in names):
        return False
    steps = [int(second) - int(first) for first, second in pairwise(names)]
    if not (all(0 < step <= 10 for step in steps) or all(0 > step >= -10 for step in steps)):
        return False
    if len(names) == 1:  # one number makes no series, so it must be unlike every value
        return not any(re.fullmatch(r"\d{3,4}", value) for value in below)
    years = [value for value in below if re.fullmatch(r"(1[789]|2[012])\d\d", value)]
    return 2 * len(years) < max(len(below), 1)


def _are_places(names: list[str], below: list[str], has_labels: bool) -> bool:
    """pandas numbers the columns that have no name, as in 0,1,2,label."""
    start = next((first for first in (0, 1) if names == [str(first + each) for each in range(len(names))]), None)
    if start is None or len(names) < 2:
        return False
    has_fractions = 2 * sum(re.search(r"[.,]", value) is not None for value in below) > len(below)
    return has_fractions or (start == 0 and len(names) > 2 and has_labels)


def _sign_of_data(names: list[str], rows: list[list[str]]) -> str | None:
    """A field of the first line that belongs with the values below it, unless another shows the line to be a header."""
    columns = [
        (name, [row[place] for row in rows if row[place].lower() not in _GAPS])
        for place, name in enumerate(names)
        if name.lower() not in _GAPS
    ]
    alike: list[tuple[str, list[str]]] = []
    for name, values in columns:
        forms = Counter(map(_form, values))
        own = _form(name)
        if len(forms) == 1 and own not in forms and _is_no_word(_form(values[0])) and (not own or "9" in forms):
            return None
        if own and (2 * forms[own] >= len(values) if values else own == "9"):
            alike.append((name, values))
    words = [(name, values) for name, values in columns if not _form(name)]
    if recurring := [name for name, values in words if name in values]:
        return alike[0][0] if alike else recurring[0]
    headings, below = [name for name, _ in alike], [value for _, values in alike for value in values]
    has_labels = any(2 * len(set(values)) <= len(values) for _, values in words if values)
    if not alike or _are_years(headings, below) or _are_places(headings, below, has_labels):
        return None
    return headings[0]


def check_header(names: list[str], rows: list[list[str]]) -> None:
    """Raises ValueError where the first line may be a row of data, which would be lost."""
    places = names[1:] if names[:1] == [""] else names  # pandas leaves its index unnamed
    if places == [str(place) for place in range(len(places))]:
        return
    rows = [[field.strip() for field in row] for row in rows if len(row) == len(names)]
    rows = [row for row in rows if row != names] or rows * any(map(_form, names))
    sign = _sign_of_data(names, rows)
    if all(NUMBER.fullmatch(name) for name in names) and (sign or not all(map(str.isdecimal, names))):
        raise ValueError(f"its first line holds only numbers, but must name the columns; {_WAY_OUT}")
    if sign is not None:
        raise ValueError(
            f"it seems to have no header: its first line must name the columns, but {sign[:80]!r} there looks like "
            f"the values below it; {_WAY_OUT}"
        )
