"""Arrow IPC files and streams. pyarrow tells a record batch's size only by decoding it, so its header is read here."""

import mmap
import struct
from collections.abc import Iterator
from dataclasses import dataclass

import pyarrow as pa

from ._columns import column_of
from ._files import DataFile, Slab, slabs_of

MAGIC = b"ARROW1"
DICTIONARY_BATCH, RECORD_BATCH = 2, 3


@dataclass
class _Table:
    """A FlatBuffers table. The numbers of its fields are their places in Arrow's Message.fbs and File.fbs."""

    content: mmap.mmap
    start: int

    def number(self, form: str, at: int) -> int:
        return int(struct.unpack_from("<" + form, self.content, at)[0])

    def place(self, field: int) -> int:
        """0 for a field that is absent."""
        fields = self.start - self.number("i", self.start)
        offset = self.number("H", fields + 4 + 2 * field) if 4 + 2 * field < self.number("H", fields) else 0
        return offset and self.start + offset

    def scalar(self, field: int, form: str) -> int:
        return self.place(field) and self.number(form, self.place(field))

    def table(self, field: int) -> "_Table":
        return self.follow(self.place(field))

    def follow(self, at: int) -> "_Table":
        return _Table(self.content, at + self.number("I", at))

    def structs(self, field: int, form: str) -> list[tuple[int, ...]]:
        if not self.place(field):
            return []
        start = self.table(field).start
        size = self.number("I", start) * struct.calcsize("<" + form)
        return list(struct.iter_unpack("<" + form, self.content[start + 4 : start + 4 + size]))


def _message_at(content: mmap.mmap, offset: int) -> tuple[_Table, int] | None:
    """Its header, and where its body starts. None at the end of a stream."""
    reader = _Table(content, 0)
    if offset == len(content):
        return None
    offset += 4 if reader.number("i", offset) == -1 else 0
    size = reader.number("I", offset)
    return (reader.follow(offset + 4), offset + 4 + size) if size else None


def _nodes_in(kind: pa.DataType) -> int:
    kind = kind.storage_type if isinstance(kind, pa.BaseExtensionType) else kind
    return 1 + sum(_nodes_in(kind.field(index).type) for index in range(kind.num_fields))


class ArrowFile(DataFile):
    """A block is a record batch."""

    def _survey(self) -> None:
        self._is_stream = self._bytes_at(0, len(MAGIC)) != MAGIC
        with pa.OSFile(self._absolute) as source:
            self._schema = (pa.ipc.open_stream if self._is_stream else pa.ipc.open_file)(source).schema
        with open(self._absolute, "rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
            try:
                self._offsets = list(self._batch_offsets(content))
                headers = [self._describe(content, offset) for offset in self._offsets]
            except struct.error:
                raise ValueError("it is cut short or damaged") from None

        chosen, node, fixed_bytes = self._choose(self._schema.names), 0, 0
        for field in self._schema:
            nodes = slice(node, node := node + _nodes_in(field.type))
            column = column_of(field.type, any(any(gaps[nodes]) for _, gaps, _ in headers))
            fixed_bytes += column.row_bytes if column.is_fixed else 0
            if field.name in chosen:
                self.columns[field.name] = column
        has_objects = not all(column.is_fixed for column in self.columns.values())
        self.block_rows = [rows for rows, _, _ in headers]
        self.variable_bytes = [max(0, size - rows * fixed_bytes) * has_objects for rows, _, size in headers]

    def _batch_offsets(self, content: mmap.mmap) -> Iterator[int]:
        if not self._is_stream:
            reader, footer_end = _Table(content, 0), len(content) - len(MAGIC) - 4
            footer = reader.follow(footer_end - reader.number("i", footer_end))
            yield from (offset for offset, _, _ in footer.structs(3, "qi4xq"))
            return
        offset = 0
        while found := _message_at(content, offset):
            message, body = found
            if message.scalar(1, "B") == DICTIONARY_BATCH:
                raise ValueError("an Arrow stream with dictionaries cannot be read in parts; write it as an Arrow file")
            if message.scalar(1, "B") == RECORD_BATCH:
                yield offset
            offset = body + message.scalar(3, "q")

    @staticmethod
    def _describe(content: mmap.mmap, offset: int) -> tuple[int, list[int], int]:
        """A record batch's rows, the missing values of each node, and its bytes once decoded."""
        found = _message_at(content, offset)
        if found is None:
            raise struct.error
        batch, body = found[0].table(2), found[1]
        # A compressed buffer begins with its full size.
        sizes = [
            max(size, batch.number("q", body + start)) if size and batch.place(3) else size
            for start, size in batch.structs(2, "qq")
        ]
        return batch.scalar(0, "q"), [gaps for _, gaps in batch.structs(1, "qq")], sum(sizes)

    def read(self, block: int, first: int, rows: int, slab_rows: int, alone: bool) -> Iterator[Slab]:
        with pa.OSFile(self._absolute) as source:
            if self._is_stream:
                source.seek(self._offsets[block])
                batch = pa.ipc.read_record_batch(pa.ipc.read_message(source), self._schema)
            else:
                fields = [self._schema.get_field_index(name) for name in self.columns]
                options = pa.ipc.IpcReadOptions(included_fields=fields, use_threads=alone)
                batch = pa.ipc.open_file(source, options=options).get_batch(block)
        batch.validate(full=True)
        for slab in slabs_of([batch.select(list(self.columns))], first, rows, slab_rows):
            # A view that is kept would keep the whole batch.
            yield {
                name: part if self.columns[name].is_fixed else pa.concat_arrays([part]) for name, part in slab.items()
            }
