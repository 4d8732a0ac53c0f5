"""Text formats. One pass finds the blocks, their rows and each column's type over the whole file."""

import base64
import codecs
import warnings
from abc import abstractmethod
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from . import _utf16
from ._columns import AS_JSON, LOOSE, Column, column_of
from ._files import BLOCK_BYTES, DataFile, Slab, slabs_of
from ._index_cache import cached_index
from ._spelling import LONG

# A quote that is never closed would otherwise draw the whole file into memory.
LONGEST_RECORD = 1 << 30
Traits = defaultdict[str, set[str]]  # by column
_SAVE_AS = 'save it as UTF-8 (in Excel, "CSV UTF-8"; in Python, encoding="utf-8")'


class Misread(ValueError):
    """A fault at a place within a block."""

    def __init__(self, place: int, fault: str) -> None:
        super().__init__(fault)
        self.place = place


class TextFile(DataFile):
    """Offsets and sizes count the bytes of the text in UTF-8, whatever the file is in."""

    FORMAT: str
    _dialect: dict[str, Any]  # what the subclass has found out about how the file is written

    @abstractmethod
    def _build_index(self, start: int) -> dict[str, Any]:
        """Sets the dialect and calls `_scan`. `start` is past the byte order mark."""

    @abstractmethod
    def _complete_part(self, text: bytes) -> int:
        """How many bytes of the text are whole records."""

    @abstractmethod
    def _infer(self, text: bytes, traits: Traits) -> tuple[int, dict[str, pa.ChunkedArray]]:
        """A block's number of rows, and its columns with inferred types. Adds to their traits. Raises Misread."""

    @abstractmethod
    def _parse(self, text: bytes, schema: pa.Schema) -> pa.Table:
        """The schema's columns, of a block that has been scanned."""

    @abstractmethod
    def _common_type(self, name: str, first: pa.DataType, second: pa.DataType, traits: set[str]) -> pa.DataType:
        """For a column whose blocks differ. May add to its traits."""

    def _text_at(self, offset: int, size: int) -> bytes:
        if self._encoding is None:
            return self._bytes_at(offset, size)
        return _utf16.utf8_at(self._bytes_at, self._marks, self._encoding, offset, size)

    def _index(self, start: int) -> dict[str, Any]:
        self._marks = _utf16.marks_in(self._bytes_at, self._stamp[0], self._encoding) if self._encoding else []
        self._size = self._marks[-1][0] if self._marks else self._stamp[0]
        if b"\0" in self._text_at(0, min(self._size, 64)).partition(b"\n")[0]:
            raise ValueError(f"it has zero bytes, as UTF-16 without a byte order mark or UTF-32 does; {_SAVE_AS}")
        return {**self._build_index(start), "marks": self._marks, "size": self._size}

    def _survey(self) -> None:
        head = self._bytes_at(0, min(self._stamp[0], 3))
        self._encoding = _utf16.ENCODINGS.get(head[:2])
        start = len(head) if head == codecs.BOM_UTF8 else 0
        index = cached_index(self._absolute, self.FORMAT, lambda: self._index(start))
        self._marks, self._size, self._column_bytes = index["marks"], index["size"], index["bytes"]
        schema = schema_in(index)
        self._dialect, self._spans = index["dialect"], index["spans"]
        self._schema = pa.schema([schema.field(name) for name in self._choose(schema.names)])
        self.block_rows = index["rows"]
        if "doubt" in index:
            warnings.warn(f"{self.path}: {index['doubt']}", stacklevel=1)
        for field in self._schema:
            has_gaps = index["values"].get(field.name, 0) < sum(self.block_rows)
            traits = frozenset(index["traits"].get(field.name, ()))
            self.columns[field.name] = replace(column_of(field.type, has_gaps, inferred=True), traits=traits)
            odd, example = index["odd"].get(field.name, (0, ""))
            if 0 < 2 * odd <= index["values"].get(field.name, 0) - index["blanks"].get(field.name, 0):
                note = f"{self.path}: {field.name!r} is mostly numbers, but is read as text because of {example!r}"
                warnings.warn(note, stacklevel=1)
        self.variable_bytes = [0] * len(self._spans)

    def has_long_numbers(self, name: str) -> bool:
        return LONG in self.columns[name].traits

    def settle(self, columns: Mapping[str, Column]) -> None:
        kinds = {}
        for field in self._schema:
            column = columns[field.name]
            if column.is_exact and (column.label != "int64" or LOOSE in column.traits):
                kinds[field.name] = AS_JSON
            elif column.label == "string":
                kinds[field.name] = pa.string()
            else:
                is_widened = column.kind is not None and pa.types.is_nested(column.kind)
                kinds[field.name] = column.kind if is_widened else field.type
        self._schema = pa.schema(kinds)
        share = sum(self._column_bytes[name] for name, column in columns.items() if not column.is_fixed)
        if any(LOOSE in column.traits for column in columns.values()):  # the scan did not measure those
            share = max(share, self._size)
        self.variable_bytes = [size * share // self._size for _, size in self._spans]

    def _blocks(self, offset: int, end: int) -> Iterator[tuple[int, bytes]]:
        size = BLOCK_BYTES
        while offset < end:
            text = self._text_at(offset, min(size, end - offset))
            whole = len(text) if offset + len(text) == end else self._complete_part(text)
            if whole:
                yield offset, text[:whole]
            elif size >= LONGEST_RECORD:
                raise self._fault_at(offset, "a record does not end; is a quote left open?")
            offset, size = offset + whole, BLOCK_BYTES if whole else 2 * size

    def _scan(self, start: int, end: int, names: list[str]) -> dict[str, Any]:
        types = dict.fromkeys(names, pa.null())
        traits: Traits = defaultdict(set)
        index: dict[str, Any] = {
            "spans": [],
            "rows": [],
            "values": {},
            "odd": {},
            "blanks": {},
            "bytes": dict.fromkeys(names, 0),
        }
        for offset, text in self._blocks(start, end):
            self._inspect(offset, text, is_last=offset + len(text) == end)
            if not text.strip():
                continue
            try:
                text.decode()
                rows, columns = self._infer(text, traits)
            except UnicodeDecodeError as error:
                raise self._fault_at(offset + error.start, not_utf8(error)) from None
            except Misread as error:
                raise self._fault_at(offset + error.place, str(error)) from None
            index["spans"].append((offset, len(text)))
            index["rows"].append(rows)
            for name, values in columns.items():
                known = types.get(name, pa.null())
                is_same = known == values.type
                types[name] = known if is_same else self._common_type(name, known, values.type, traits[name])
                index["values"][name] = index["values"].get(name, 0) + len(values) - values.null_count
                index["bytes"][name] = index["bytes"].get(name, 0) + values.nbytes
                if values.type == pa.string():
                    index["blanks"][name] = index["blanks"].get(name, 0) + len(values.filter(pc.equal(values, "")))
                if len(odd := self._odd_values(values)):
                    count, example = index["odd"].get(name, (0, odd[0].as_py()[:80]))
                    index["odd"][name] = (count + len(odd), example)
        index["traits"] = {name: sorted(found) for name, found in traits.items()}
        return {**index, "dialect": self._dialect, "schema": base64.b64encode(pa.schema(types).serialize()).decode()}

    def _inspect(self, offset: int, text: bytes, is_last: bool) -> None:
        """Sees each block before it is first parsed."""

    def _odd_values(self, values: pa.ChunkedArray) -> pa.ChunkedArray:
        """Those that keep a column from being read as numbers."""
        return values[:0]

    def _fault_at(self, place: int, fault: str) -> ValueError:
        parts = (self._text_at(at, min(BLOCK_BYTES, place - at)) for at in range(0, place, BLOCK_BYTES))
        breaks = [(part.count(b"\n"), part.count(b"\r")) for part in parts]
        line = 1 + (sum(feeds for feeds, _ in breaks) or sum(returns for _, returns in breaks))
        return ValueError(f"line {line}: {fault}")

    def read(self, block: int, first: int, rows: int, slab_rows: int, alone: bool) -> Iterator[Slab]:
        table = self._parse(self._text_at(*self._spans[block]), self._schema)
        return slabs_of(table.to_batches(), first, rows, slab_rows)


def schema_in(index: dict[str, Any]) -> pa.Schema:
    return pa.ipc.read_schema(pa.py_buffer(base64.b64decode(index["schema"])))


def not_utf8(error: UnicodeDecodeError) -> str:
    return f"it is not in UTF-8 (found the byte 0x{error.object[error.start]:02X}); {_SAVE_AS}"
