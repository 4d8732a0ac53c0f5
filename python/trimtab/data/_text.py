"""Text formats. One pass finds the blocks, their rows and each column's type over the whole file."""

import base64
import codecs
import warnings
from abc import abstractmethod
from collections.abc import Iterator
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from ._columns import column_of
from ._files import BLOCK_BYTES, DataFile, Slab, slabs_of
from ._index_cache import cached_index

# A quote that is never closed would otherwise draw the whole file into memory.
LONGEST_RECORD = 1 << 30


class TextFile(DataFile):
    FORMAT: str
    _dialect: dict[str, Any]  # what the subclass has found out about how the file is written

    @abstractmethod
    def _build_index(self, start: int) -> dict[str, Any]:
        """Sets the dialect and calls `_scan`. `start` is past the byte order mark."""

    @abstractmethod
    def _complete_part(self, text: bytes) -> int:
        """How many bytes of the text are whole records."""

    @abstractmethod
    def _parse(self, text: bytes, schema: pa.Schema | None) -> pa.Table:
        """With a schema, only its columns; without, all, with inferred types."""

    @abstractmethod
    def _common_type(self, name: str, first: pa.DataType, second: pa.DataType) -> pa.DataType:
        """For a column whose blocks differ."""

    @abstractmethod
    def _explain(self, text: bytes, error: pa.ArrowException) -> tuple[int, str]:
        """Where in the text the fault lies, and what it is."""

    def _survey(self) -> None:
        head = self._bytes_at(0, min(self._stamp[0], 4))
        if head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) or b"\0" in head:
            raise ValueError("it is in UTF-16, or is no text; save it as UTF-8")
        start = len(codecs.BOM_UTF8) if head.startswith(codecs.BOM_UTF8) else 0
        index = cached_index(self._absolute, self.FORMAT, lambda: self._build_index(start))
        schema = schema_in(index)
        self._dialect, self._spans = index["dialect"], index["spans"]
        self._schema = pa.schema([schema.field(name) for name in self._choose(schema.names)])
        self.block_rows = index["rows"]
        if "doubt" in index:
            warnings.warn(f"{self.path}: {index['doubt']}", stacklevel=1)
        for field in self._schema:
            has_gaps = index["values"].get(field.name, 0) < sum(self.block_rows)
            self.columns[field.name] = column_of(field.type, has_gaps, inferred=True)
            odd, example = index["odd"].get(field.name, (0, ""))
            if 0 < 2 * odd <= index["values"].get(field.name, 0) - index["blanks"].get(field.name, 0):
                note = f"{self.path}: {field.name!r} is mostly numbers, but is read as text because of {example!r}"
                warnings.warn(note, stacklevel=1)
        share = sum(index["bytes"][name] for name, column in self.columns.items() if not column.is_fixed)
        self.variable_bytes = [size * share // self._stamp[0] for _, size in self._spans]

    def _blocks(self, offset: int, end: int) -> Iterator[tuple[int, bytes]]:
        size = BLOCK_BYTES
        while offset < end:
            text = self._bytes_at(offset, min(size, end - offset))
            whole = len(text) if offset + len(text) == end else self._complete_part(text)
            if whole:
                yield offset, text[:whole]
            elif size >= LONGEST_RECORD:
                raise self._fault_at(offset, "a record does not end; is a quote left open?")
            offset, size = offset + whole, BLOCK_BYTES if whole else 2 * size

    def _scan(self, start: int, end: int, names: list[str]) -> dict[str, Any]:
        types = dict.fromkeys(names, pa.null())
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
                table = self._parse(text, None)
            except UnicodeDecodeError as error:
                raise self._fault_at(offset + error.start, "it is not in UTF-8; save it as that") from None
            except pa.ArrowException as error:
                place, fault = self._explain(text, error)
                raise self._fault_at(offset + place, fault) from None
            index["spans"].append((offset, len(text)))
            index["rows"].append(table.num_rows)
            for name, values in zip(table.column_names, table.columns, strict=True):
                known = types.get(name, pa.null())
                types[name] = known if known == values.type else self._common_type(name, known, values.type)
                index["values"][name] = index["values"].get(name, 0) + len(values) - values.null_count
                index["bytes"][name] = index["bytes"].get(name, 0) + values.nbytes
                if values.type == pa.string():
                    index["blanks"][name] = index["blanks"].get(name, 0) + len(values.filter(pc.equal(values, "")))
                if len(odd := self._odd_values(values)):
                    count, example = index["odd"].get(name, (0, odd[0].as_py()[:80]))
                    index["odd"][name] = (count + len(odd), example)
        return {**index, "dialect": self._dialect, "schema": base64.b64encode(pa.schema(types).serialize()).decode()}

    def _inspect(self, offset: int, text: bytes, is_last: bool) -> None:
        """Sees each block before it is first parsed."""

    def _odd_values(self, values: pa.ChunkedArray) -> pa.ChunkedArray:
        """Those that keep a column from being read as numbers."""
        return values[:0]

    def _fault_at(self, place: int, fault: str) -> ValueError:
        parts = (self._bytes_at(at, min(BLOCK_BYTES, place - at)) for at in range(0, place, BLOCK_BYTES))
        breaks = [(part.count(b"\n"), part.count(b"\r")) for part in parts]
        line = 1 + (sum(feeds for feeds, _ in breaks) or sum(returns for _, returns in breaks))
        return ValueError(f"line {line}: {fault}")

    def read(self, block: int, first: int, rows: int, slab_rows: int, alone: bool) -> Iterator[Slab]:
        table = self._parse(self._bytes_at(*self._spans[block]), self._schema)
        return slabs_of(table.to_batches(), first, rows, slab_rows)


def schema_in(index: dict[str, Any]) -> pa.Schema:
    return pa.ipc.read_schema(pa.py_buffer(base64.b64decode(index["schema"])))


def promoted(first: pa.DataType, second: pa.DataType) -> pa.DataType | None:
    """The type that holds both without turning either into text, if there is one."""
    try:
        schemas = [pa.schema({"column": kind}) for kind in (first, second)]
        return pa.unify_schemas(schemas, promote_options="permissive").field(0).type
    except pa.ArrowException:
        return None
