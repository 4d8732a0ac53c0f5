"""JSON Lines. Arrow parses them where it gives what Python's `json` does, and `json` does the rest."""

import json
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.json

from ._columns import AS_JSON, LOOSE, NAN, has_long_numbers, json_texts, promoted
from ._spelling import EXACT_UP_TO, LONG
from ._text import Misread, TextFile, Traits

Rows = list[tuple[int, dict[str, Any]]]  # each with its place in the block
# What each of JSON's kinds is called, and a type that joins with any other of that kind.
_KINDS: dict[type, tuple[str, pa.DataType]] = {
    bool: ("a flag", pa.bool_()),
    int: ("a number", pa.float64()),
    float: ("a number", pa.float64()),
    str: ("a string", pa.string()),
    list: ("a list", pa.list_(pa.null())),
    dict: ("an object", pa.struct([])),
}
_ONE_KIND = "write it as one kind in all lines, with null for a gap"


def _with_dates_as_text(kind: pa.DataType) -> pa.DataType:
    """JSON has no dates, but Arrow takes text for one wherever all of a block's looks like it."""
    if pa.types.is_list(kind):
        return pa.list_(_with_dates_as_text(kind.value_type))
    if pa.types.is_struct(kind):
        return pa.struct({field.name: _with_dates_as_text(field.type) for field in kind})
    return pa.string() if pa.types.is_timestamp(kind) else kind


def _by_arrow(text: bytes, schema: pa.Schema | None) -> pa.Table | None:
    reading = pa.json.ReadOptions(block_size=len(text) + 1, use_threads=False)
    parsing = pa.json.ParseOptions(schema, unexpected_field_behavior="infer" if schema is None else "ignore")
    try:
        table = pa.json.read_json(pa.BufferReader(text), reading, parsing)
        table.validate(full=schema is None)  # it lets half a surrogate pair through, and miscounts nulls in lists
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
        return None
    return table


def _finite_line(value: Any) -> str:
    line = json.dumps({"value": value})
    return json.dumps(json.loads(line, parse_constant=lambda _: 0.5)) if "NaN" in line or "Infinity" in line else line


def _typed_like(values: list[Any]) -> pa.ChunkedArray | None:
    """A column of the type that Arrow infers for these, if it would read NaN and Infinity."""
    if set(map(type, values)) <= {float, type(None)}:
        return pa.chunked_array([pa.array(values)])
    table = _by_arrow("\n".join(map(_finite_line, values)).encode(), None)
    return None if table is None else table["value"]


def _values_of(name: str, rows: Rows) -> list[Any]:
    """NaN is a gap, which is how pandas leaves one in a column of any kind."""
    return [None if (value := row.get(name)) != value else value for _, row in rows]


def _rows_in(text: bytes) -> Rows:
    rows, place = [], 0
    for line in text.splitlines(keepends=True):
        if line.strip():
            try:
                row = json.loads(line.decode())
            except (ValueError, RecursionError):
                row = None
            if not isinstance(row, dict):
                raise Misread(place, f"each line must be one JSON object (found {line.strip().decode()[:80]!r})")
            rows.append((place, row))
        place += len(line)
    return rows


def _may_be_rounded(values: pa.Array) -> bool:
    if pa.types.is_list(values.type):
        return _may_be_rounded(values.flatten())
    if pa.types.is_struct(values.type):
        return any(map(_may_be_rounded, values.flatten()))
    if pa.types.is_floating(values.type):
        return bool(pc.any(pc.greater_equal(pc.abs(values), float(EXACT_UP_TO))).as_py())
    return has_long_numbers(values)


def _holds_long_number(value: Any) -> bool:
    if isinstance(value, list | dict):
        return any(map(_holds_long_number, value.values() if isinstance(value, dict) else value))
    return isinstance(value, int) and abs(value) > EXACT_UP_TO


def _stand_in(name: str, rows: Rows) -> pa.Array:
    """For a column that Arrow cannot hold: one with its kind and its gaps."""
    values = _values_of(name, rows)
    given = [(place, value) for (place, _), value in zip(rows, values, strict=True) if value is not None]
    first = given[0][1]
    called, kind = _KINDS[type(first)]
    for place, value in given:
        if (other := _KINDS[type(value)][0]) != called:
            found = f"{other} here ({json.dumps(value)[:80]}), but {called} in earlier lines"
            raise Misread(place, f"{name!r} is {found}; {_ONE_KIND}")
    return pa.array([None if value is None else type(first)() for value in values], kind)


class JsonLinesFile(TextFile):
    FORMAT = "jsonl"

    def _build_index(self, start: int) -> dict[str, Any]:
        self._dialect = {}
        return self._scan(start, self._size, [])

    def _complete_part(self, text: bytes) -> int:
        return text.rfind(b"\n") + 1

    def _infer(self, text: bytes, traits: Traits) -> tuple[int, dict[str, pa.ChunkedArray]]:
        table = _by_arrow(text, None)
        if table is None:
            rows = _rows_in(text)
            columns: dict[str, pa.ChunkedArray] = {}
            for name in dict.fromkeys(name for _, row in rows for name in row):
                typed = _typed_like(_values_of(name, rows))
                columns[name] = pa.chunked_array([_stand_in(name, rows)]) if typed is None else typed
                if typed is None:
                    traits[name].add(LOOSE)
                if any(row.get(name) != row.get(name) for _, row in rows):
                    traits[name].add(NAN)
        else:
            rows, columns = [], dict(zip(table.column_names, table.columns, strict=True))
        for name, values in columns.items():
            trait = LOOSE if pa.types.is_nested(values.type) else LONG
            if trait in traits[name] or not any(map(_may_be_rounded, values.chunks)):
                continue
            if values.type != pa.int64():
                rows = rows or _rows_in(text)
                if not any(_holds_long_number(row.get(name)) for _, row in rows):
                    continue
            traits[name].add(trait)
        return len(rows) if table is None else table.num_rows, columns

    def _parse(self, text: bytes, schema: pa.Schema) -> pa.Table:
        typed = pa.schema([field for field in schema if field.type != AS_JSON])
        table = _by_arrow(text, typed) if len(typed) else None
        if table is not None and len(typed) == len(schema):
            return table
        rows = _rows_in(text)
        columns = {}
        for field in schema:
            if field.type == AS_JSON:
                columns[field.name] = json_texts(_values_of(field.name, rows))
            elif table is None:
                columns[field.name] = pa.array(_values_of(field.name, rows), field.type)
            else:
                columns[field.name] = table[field.name]
        return pa.table(columns)

    def _common_type(self, name: str, first: pa.DataType, second: pa.DataType, traits: set[str]) -> pa.DataType:
        second = _with_dates_as_text(second)
        if (kind := promoted(first, second)) is not None:
            return kind
        if first.id != second.id:
            raise ValueError(f"{name!r} is {first} in some lines and {second} in others; {_ONE_KIND}")
        traits.add(LOOSE)
        return first
