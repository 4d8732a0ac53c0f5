"""What the loader needs of a data file, whatever its format."""

import os
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager

import pyarrow as pa

from ._columns import Array, Column, has_long_numbers

Slab = dict[str, "pa.Array | Array"]  # some consecutive rows, by column
BLOCK_BYTES = 1 << 20  # for formats that have no blocks of their own


def _plain(values: "pa.Array | Array") -> pa.Array:
    if not isinstance(values, pa.Array):
        return pa.array(values.astype(values.dtype.newbyteorder("=")))
    return values.dictionary_decode() if pa.types.is_dictionary(values.type) else values


class DataError(ValueError):
    """A data file is missing, damaged, changed or unlike the others. The message names it."""


class DataFile(ABC):
    """A file as a run of blocks, each of which can be read alone. Holds no open file, and may be pickled."""

    def __init__(self, path: str, wanted: Sequence[str] | None) -> None:
        self.path = path
        self.columns: dict[str, Column] = {}  # the wanted ones that it has
        self.names: list[str] = []  # all that it has
        self.block_rows: list[int] = []
        self.variable_bytes: list[int] = []  # by block: about what the wanted object columns take in memory
        self._absolute = os.path.abspath(path)
        self._wanted = wanted
        with self.blamed():
            self._stamp = self._current_stamp()
            self._survey()
        self.check_unchanged()

    @abstractmethod
    def _survey(self) -> None:
        """Fills in the columns and the blocks."""

    @abstractmethod
    def read(self, block: int, first: int, rows: int, slab_rows: int, alone: bool) -> Iterator[Slab]:
        """These rows of a block, in slabs of at most `slab_rows`. When it is read `alone` it may use all cores."""

    def as_text(self, name: str) -> Column:
        """The column as it is when its numbers are taken for text, which only a format without types can do."""
        return self.columns[name]

    def has_long_numbers(self, name: str) -> bool:
        """Whether float64 may round a value of this column of 64-bit whole numbers. Reads it, if nothing else tells."""
        blocks = [(block, rows) for block, rows in enumerate(self.block_rows) if rows]
        slabs = (slab for block, rows in blocks for slab in self.read(block, 0, rows, rows, alone=True))
        return any(has_long_numbers(_plain(slab[name])) for slab in slabs)

    def settle(self, columns: Mapping[str, Column]) -> None:
        """Learns what the columns are in the whole dataset, before any batch is read."""
        exact = sum(column.is_exact and self.columns[name].is_fixed for name, column in columns.items())
        self.variable_bytes = [
            size + 8 * exact * rows for size, rows in zip(self.variable_bytes, self.block_rows, strict=True)
        ]

    def _choose(self, names: Sequence[str]) -> list[str]:
        """Notes the file's column names, and returns the wanted ones."""
        self.names = list(names)
        chosen = [name for name in names if self._wanted is None or name in self._wanted]
        if len(set(chosen)) < len(chosen):
            twice = next(name for name in chosen if chosen.count(name) > 1)
            raise ValueError(f"it has two columns named {twice!r}")
        return chosen

    def _bytes_at(self, offset: int, size: int) -> bytes:
        with open(self._absolute, "rb") as file:
            file.seek(offset)
            content = file.read(size)
        if len(content) < size:
            raise ValueError("it is cut short")
        return content

    def _current_stamp(self) -> tuple[int, int]:
        status = os.stat(self._absolute)
        return status.st_size, status.st_mtime_ns

    def check_unchanged(self) -> None:
        try:
            stamp = self._current_stamp()
        except OSError as error:
            raise DataError(f"{self.path} cannot be read any more: {error.strerror}") from None
        if stamp != self._stamp:
            how = "was written to" if stamp[0] == self._stamp[0] else f"went from {self._stamp[0]} to {stamp[0]} bytes"
            raise DataError(f"{self.path} has changed since the loader was made: it {how}")

    @contextmanager
    def blamed(self) -> Iterator[None]:
        """Turns what goes wrong within into a DataError that names this file."""
        try:
            yield
        except (OSError, ValueError, pa.ArrowException) as error:
            if isinstance(error, MemoryError):
                raise
            if self.block_rows:
                self.check_unchanged()
            raise DataError(f"{self.path} cannot be read: {getattr(error, 'strerror', None) or error}") from error


def slabs_of(batches: Iterable[pa.RecordBatch], first: int, rows: int, slab_rows: int) -> Iterator[Slab]:
    """Cuts the rows from `first` on out of a block that comes as record batches."""
    end = first + rows
    for batch in batches:
        for start in range(max(first, 0), min(end, batch.num_rows), slab_rows):
            part = batch.slice(start, min(slab_rows, end - start))
            yield dict(zip(part.schema.names, part.columns, strict=True))
        first -= batch.num_rows
        end -= batch.num_rows
        if end <= 0:
            return
