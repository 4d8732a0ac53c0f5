import csv
import io
import re
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from .._native import find_record_ends
from ._columns import AS_JSON, Column, column_of, json_texts, promoted
from ._files import BLOCK_BYTES
from ._header import NUMBER, SAMPLE_ROWS, check_header
from ._spelling import spellings_in
from ._text import Misread, TextFile, Traits, not_utf8, schema_in

DELIMITERS = "\t;,|"
GAPS = frozenset(pa.csv.ConvertOptions().null_values)


def _records(text: bytes, delimiter: str, most: int) -> list[list[str]]:
    """The first few that are not blank."""
    records: list[list[str]] = []
    while text and len(records) < most:
        end = find_record_ends(text, delimiter)[0] or len(text)
        try:
            record = next(csv.reader(io.StringIO(text[:end].decode(errors="replace"), newline=""), delimiter=delimiter))
        except csv.Error:
            break
        if "".join(record).strip():
            records.append(record)
        text = text[end:]
    return records


def _sample(text: bytes, delimiter: str) -> list[list[str]]:
    """The first rows, as far as `csv` reads them."""
    rows: list[list[str]] = []
    with suppress(csv.Error):
        reader = csv.reader(io.StringIO(text.decode(errors="replace"), newline=""), delimiter=delimiter)
        rows.extend(islice(reader, SAMPLE_ROWS))
    return rows


def _exact_number(field: str) -> int | float | None:
    if field in GAPS:
        return None
    try:
        return int(field)
    except ValueError:
        return float(field.replace(",", "."))


def _guess_delimiter(head: bytes) -> str:
    """The one that splits the header, and the first rows into as many fields; of several, the one that gives most."""

    def merit(delimiter: str) -> tuple[bool, bool, int]:
        header, *rows = _records(head, delimiter, 4) or [[]]
        return len(header) > 1, all(len(row) == len(header) for row in rows), max(len(header), 1)

    best = max(DELIMITERS, key=merit)
    if merit(best)[0]:
        return best
    # Either there is one column, perhaps with decimal commas, or a title stands above the header. In that case the
    # delimiter that splits the rows has them refused for not fitting it.
    if all(NUMBER.fullmatch(row[0].strip()) for row in _records(head, ";", 20)[1:]):
        return ";"
    return max(",;\t", key=lambda delimiter: sum(len(row) > 1 for row in _records(head, delimiter, 20)))


def _numeric_columns(index: dict[str, Any]) -> set[str]:
    return {
        field.name for field in schema_in(index) if pa.types.is_integer(field.type) or pa.types.is_floating(field.type)
    }


def _better_reading(with_points: dict[str, Any], with_commas: dict[str, Any]) -> dict[str, Any]:
    """Where columns disagree, 1.200 may be over a thousand, and 1,2 may be a list."""
    points, commas = _numeric_columns(with_points), _numeric_columns(with_commas)
    index, mark = (with_commas, "commas") if len(commas) > len(points) else (with_points, "points")
    if points - commas and commas - points:
        index["doubt"] = (
            f"the numbers in {min(commas - points)!r} have commas and those in {min(points - commas)!r} have points; "
            f"only {mark} are read as decimal marks"
        )
    return index


class CsvFile(TextFile):
    FORMAT = "csv"
    _misfit: tuple[str, int] | None = None  # a row with another number of fields than the header, and that number

    def _build_index(self, start: int) -> dict[str, Any]:
        head = self._text_at(start, min(self._size - start, 4 * BLOCK_BYTES))
        # Excel's way to name the delimiter, and blank lines.
        opening = re.match(rb'(?:"?sep=([ -~\t])"?(?=[\r\n]))?(?:[ \t]*[\r\n])*', head)
        skipped, named = (opening.end(), opening[1]) if opening else (0, None)
        head = head[skipped:]
        delimiter = named.decode() if named else _guess_delimiter(head[: BLOCK_BYTES // 4])
        header = head[: find_record_ends(head, delimiter)[0] or len(head)]
        start += skipped + len(header)
        end = self._end_of_rows(start, delimiter)
        names = self._names_in(header, head[len(header) :], delimiter)

        self._dialect = {"delimiter": delimiter, "decimal": ".", "names": names}
        self._has_decimal_commas = False
        index = self._scan(start, end, names)
        if self._has_decimal_commas:
            self._dialect = {**self._dialect, "decimal": ","}
            index = _better_reading(index, self._scan(start, end, names))
        return index

    def _names_in(self, header: bytes, below: bytes, delimiter: str) -> list[str]:
        try:
            header.decode()
        except UnicodeDecodeError as error:
            raise ValueError(f"in its header: {not_utf8(error)}") from None
        names = [name.strip() for record in _records(header, delimiter, 1) for name in record]
        if len(names) > 2 and names[0] and not any(names[1:]):
            raise ValueError(f"its first line holds only {names[0][:80]!r}, but must name the columns; is it a title?")
        check_header(names, _sample(below, delimiter))
        if twice := [name for name in names if name and names.count(name) > 1]:
            raise ValueError(f"it has two columns named {twice[0]!r}")
        return [name or f"column {place}" for place, name in enumerate(names, 1)]

    def _complete_part(self, text: bytes) -> int:
        return find_record_ends(text, self._dialect["delimiter"])[1]

    def _end_of_rows(self, start: int, delimiter: str) -> int:
        """Spreadsheets leave lines of bare delimiters at the end."""
        start = max(start, self._size - BLOCK_BYTES)
        tail = self._text_at(start, self._size - start)
        content = len(tail.rstrip(b" \r\n" + delimiter.encode()))
        line_end = re.compile(rb"[\r\n]|\Z").search(tail, content)
        return start + (line_end.start() if content and line_end else 0)

    def _inspect(self, offset: int, text: bytes, is_last: bool) -> None:
        delimiter = self._dialect["delimiter"]
        if delimiter == ";" and not self._has_decimal_commas:
            self._has_decimal_commas = b"," in text and re.search(rb"\d,\d", text) is not None
        if is_last and (ends := find_record_ends(text, delimiter))[2]:
            raise self._fault_at(offset + ends[1], "a quote is never closed; is the file cut short?")

    def as_text(self, name: str) -> Column:
        own = self.columns[name]
        return replace(column_of(pa.string(), own.has_gaps, inferred=True), traits=own.traits)

    def _infer(self, text: bytes, traits: Traits) -> tuple[int, dict[str, pa.ChunkedArray]]:
        try:
            table = self._by_arrow(text, None)
        except pa.ArrowException as error:
            raise Misread(*self._explain(text, error)) from None
        columns = dict(zip(table.column_names, table.columns, strict=True))
        numeric = [name for name, values in columns.items() if values.type in (pa.int64(), pa.float64())]
        fields = self._by_arrow(text, pa.schema(dict.fromkeys(numeric, pa.string()))) if numeric else table
        for name, values in columns.items():
            if values.type in (pa.int64(), pa.float64(), pa.string()):
                spelled = values if values.type == pa.string() else fields[name]
                traits[name] |= spellings_in(spelled, traits[name], are_whole=values.type == pa.int64())
        return table.num_rows, columns

    def _parse(self, text: bytes, schema: pa.Schema) -> pa.Table:
        table = self._by_arrow(text, schema)
        for place, field in enumerate(table.schema):
            if field.type == AS_JSON:
                numbers = (_exact_number(each.decode()) for each in table[place].to_pylist())
                table = table.set_column(place, field, json_texts(numbers))
        return table

    def _by_arrow(self, text: bytes, schema: pa.Schema | None) -> pa.Table:
        """With a schema, only its columns; without, all, with inferred types."""
        reading = pa.csv.ReadOptions(column_names=self._dialect["names"], block_size=len(text) + 2, use_threads=False)
        parsing = pa.csv.ParseOptions(
            delimiter=self._dialect["delimiter"], newlines_in_values=True, invalid_row_handler=self._judge
        )
        converting = pa.csv.ConvertOptions(
            column_types=schema,
            include_columns=schema.names if schema else None,
            decimal_point=self._dialect["decimal"],
        )
        return pa.csv.read_csv(pa.BufferReader(text + b"\n"), reading, parsing, converting)

    def _odd_values(self, values: pa.ChunkedArray) -> pa.ChunkedArray:
        if values.type != pa.string():
            return values[:0]
        return values.filter(
            pc.invert(pc.match_substring_regex(values, rf"^\s*({NUMBER.pattern})?\s*$", ignore_case=True))
        )

    def _judge(self, row: pa.csv.InvalidRow) -> str:
        if not row.text.strip():
            return "skip"
        self._misfit = (row.text, row.actual_columns)
        return "error"

    def _explain(self, text: bytes, error: pa.ArrowException) -> tuple[int, str]:
        if self._misfit is None:
            return 0, f"from here on: {error}"
        row, fields = self._misfit
        found = re.search(rb"(?<![^\r\n])" + re.escape(row.encode()) + rb"(?![^\r\n])", text)
        header = f"the header has {len(self._dialect['names'])}, split at {self._dialect['delimiter']!r}"
        return (
            found.start() if found else 0,
            f"a row has {fields} field{'s' * (fields > 1)}, but {header}: {row[:80]!r}",
        )

    def _common_type(self, name: str, first: pa.DataType, second: pa.DataType, traits: set[str]) -> pa.DataType:
        kind = promoted(first, second)
        return pa.string() if kind is None else kind
