from collections.abc import Iterator
from math import prod
from threading import Lock
from tokenize import TokenError

import numpy as np
from numpy.lib import format as npy

from ._columns import Column
from ._files import BLOCK_BYTES, DataFile, Slab

PLAIN_COLUMN = "data"
# A header is parsed with ast, which some releases of Python 3.11 and 3.12 cannot do on two threads at once.
_ONE_HEADER_AT_A_TIME = Lock()


class NpyFile(DataFile):
    """The first axis counts the rows. A structured array's fields are the columns."""

    def _survey(self) -> None:
        with open(self._absolute, "rb") as file:
            read_header = npy.read_array_header_1_0 if npy.read_magic(file) == (1, 0) else npy.read_array_header_2_0
            try:
                with _ONE_HEADER_AT_A_TIME:
                    shape, by_columns, self._dtype = read_header(file)
            except TokenError:
                raise ValueError("its header is damaged") from None
            self._start = file.tell()
        if self._dtype.hasobject or not shape:
            raise ValueError("it holds pickled objects or a single value, not an array of rows")
        rows, self._shape = shape[0], tuple(shape[1:])
        self._rows, self._by_columns = rows, by_columns
        self._row_bytes = self._dtype.itemsize * prod(self._shape)
        if self._stamp[0] < self._start + rows * self._row_bytes:
            raise ValueError(f"it is cut short: its header announces {rows} rows")

        for name in self._choose(self._dtype.names or [PLAIN_COLUMN]):
            kind = self._dtype[name] if self._dtype.names else self._dtype
            dtype, row_shape = kind.base.newbyteorder("="), self._shape + kind.shape
            self.columns[name] = Column(f"{dtype} of shape {row_shape}" if row_shape else str(dtype), dtype, row_shape)
        self._full_block = max(1, BLOCK_BYTES // max(1, self._row_bytes))
        self.block_rows = [min(self._full_block, rows - first) for first in range(0, rows, self._full_block)]
        self.variable_bytes = [0] * len(self.block_rows)

    def read(self, block: int, first: int, rows: int, slab_rows: int, alone: bool) -> Iterator[Slab]:
        first += block * self._full_block
        # In Fortran order each place within a row has a run of its own.
        runs, width = (prod(self._shape), self._dtype.itemsize) if self._by_columns else (1, self._row_bytes)
        content = b"".join(
            self._bytes_at(self._start + (run * self._rows + first) * width, rows * width) for run in range(runs)
        )
        values = np.frombuffer(content, self._dtype).reshape(
            (rows, *self._shape), order="F" if self._by_columns else "C"
        )
        yield {name: values[name] if self._dtype.names else values for name in self.columns}
