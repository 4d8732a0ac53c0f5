from collections.abc import Iterator
from contextlib import suppress

import pyarrow.parquet as pq

from ._columns import column_of
from ._files import DataFile, Slab, slabs_of
from ._spelling import EXACT_UP_TO


def _decoded_bytes(chunk: pq.ColumnChunkMetaData) -> int:
    """A dictionary makes a chunk far smaller in the file than in memory, so its size alone would mislead."""
    value_bytes = 8
    if chunk.physical_type == "BYTE_ARRAY" and chunk.is_stats_set and chunk.statistics.has_min_max:
        with suppress(TypeError):
            value_bytes = 4 + (len(chunk.statistics.min_raw) + len(chunk.statistics.max_raw)) // 2
    return int(max(chunk.total_uncompressed_size, chunk.num_values * value_bytes))


class ParquetFile(DataFile):
    """A block is a row group."""

    def _survey(self) -> None:
        with pq.ParquetFile(self._absolute) as file:
            self._metadata, schema, leaves = file.metadata, file.schema_arrow, file.reader.column_paths
        groups = [self._metadata.row_group(index) for index in range(self._metadata.num_row_groups)]
        variable_bytes = [0] * len(groups)
        leaves_of: dict[str, list[int]] = {}
        for leaf, path in enumerate(leaves):
            leaves_of.setdefault(path[0], []).append(leaf)

        self._leaves_of = leaves_of
        for name in self._choose(schema.names):
            kind = schema.field(name).type
            column, has_gaps = column_of(kind), str(kind) == "null"
            for index, group in enumerate(groups if column.dtype.kind in "iubO" else []):
                for chunk in map(group.column, leaves_of[name]):
                    has_gaps = has_gaps or (chunk.is_stats_set and bool(chunk.statistics.null_count))
                    variable_bytes[index] += 0 if column.is_fixed else _decoded_bytes(chunk)
            self.columns[name] = column_of(kind, has_gaps)
        self.block_rows, self.variable_bytes = [group.num_rows for group in groups], variable_bytes

    def has_long_numbers(self, name: str) -> bool:
        for block, rows in enumerate(self.block_rows):
            known = self._metadata.row_group(block).column(self._leaves_of[name][0]).statistics
            if not rows or (known is not None and known.null_count == rows):
                continue
            if known is None or not known.has_min_max:
                return super().has_long_numbers(name)
            if max(-known.min, known.max) > EXACT_UP_TO:
                return True
        return False

    def read(self, block: int, first: int, rows: int, slab_rows: int, alone: bool) -> Iterator[Slab]:
        with pq.ParquetFile(self._absolute, metadata=self._metadata, buffer_size=1 << 16, pre_buffer=False) as file:
            batches = file.iter_batches(slab_rows, [block], list(self.columns), use_threads=alone)
            yield from slabs_of(batches, first, rows, slab_rows)
