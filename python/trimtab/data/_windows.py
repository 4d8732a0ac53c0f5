"""Fetches the rows that a plan names: one window is read in the background while the one before it is handed out."""

from bisect import bisect_right
from collections.abc import Generator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import accumulate
from threading import Event

import numpy as np
import pyarrow as pa

from .._native import EpochPlan, RowStore
from ._columns import Array, fixed_values, object_values, takeable
from ._dataset import THREADS, Dataset
from ._files import Slab

Batch = dict[str, Array]
PADDING = "_padding"
SLAB_BYTES = 32 << 20  # a usual row group: decoding one in parts fetches its dictionaries into the cache for each


class _Window:
    """Fixed-size columns lie in `room`. The others stay in Arrow's form, in the slabs that they came in."""

    def __init__(self, dataset: Dataset, plan: EpochPlan, number: int, room: RowStore, abandoned: Event) -> None:
        self.room = room
        self._dataset = dataset
        self._abandoned = abandoned
        self._pieces = plan.pieces(number)
        self._shuffle = plan.shuffle_of(number)
        self._slabs: list[tuple[int, dict[str, pa.Array]]] = []
        self._reads: list[Future[None]] = []

    def start(self, pool: ThreadPoolExecutor) -> None:
        starts = accumulate((rows for _, _, rows in self._pieces), initial=0)
        self._reads = [
            pool.submit(self._read, start, *piece) for start, piece in zip(starts, self._pieces, strict=False)
        ]

    def wait(self) -> None:
        for read in self._reads:
            read.result()
        self._slabs.sort(key=lambda slab: slab[0])
        self._slab_starts = np.array([start for start, _ in self._slabs])

    def _read(self, start: int, block: int, first: int, rows: int) -> None:
        file, number = self._dataset.locate(block)
        end = start + rows
        file.check_unchanged()
        with file.blamed():
            slab_rows = max(1, SLAB_BYTES // self._dataset.row_bytes)
            for slab in file.read(number, first, rows, slab_rows, alone=len(self._pieces) == 1):
                if self._abandoned.is_set():
                    return
                start += self._keep(start, slab)
            if start != end:
                raise ValueError("it has fewer rows than it announces")
        file.check_unchanged()

    def _keep(self, start: int, slab: Slab) -> int:
        rows = len(next(iter(slab.values())))
        fixed = self._dataset.fixed_columns
        self.room.put(start, rows, [fixed_values(name, slab[name], column) for name, column in fixed.items()])
        if others := {name: takeable(slab[name]) for name in self._dataset.columns if name not in fixed}:
            self._slabs.append((start, others))
        return rows

    def take(self, begin: int, end: int) -> Batch:
        """Copies out the rows at these positions."""
        rows = np.empty(end - begin, np.uint32)
        self._shuffle.rows_at(begin, rows)
        batch = {name: np.empty((end - begin, *each.shape), each.dtype) for name, each in self._dataset.columns.items()}
        self.room.get(rows, [batch[name] for name in self._dataset.fixed_columns])
        if not self._slabs:
            return batch
        homes = np.searchsorted(self._slab_starts, rows, "right") - 1
        by_home = np.argsort(homes, kind="stable")
        for places in np.split(by_home, np.flatnonzero(np.diff(homes[by_home])) + 1):
            start, slab = self._slabs[homes[places[0]]]
            within = pa.array(rows[places] - start)
            for name, values in slab.items():
                batch[name][places] = object_values(values, within, self._dataset.columns[name])
        return batch


class _Reader:
    """Goes through a plan's windows once, in two rooms that it uses in turn."""

    def __init__(self, dataset: Dataset, plan: EpochPlan, marks_padding: bool) -> None:
        self._dataset = dataset
        self._plan = plan
        self._marks_padding = marks_padding
        self._windows = plan.windows()
        self._pool = ThreadPoolExecutor(THREADS, "trimtab-data")
        self._abandoned = Event()
        self._loaded: dict[int, _Window] = {}
        self._current = -1
        self._free_rooms: list[RowStore] = []
        self._room_rows = max(rows for _, rows, _ in self._windows)
        self.rows = sum(rows for _, rows, _ in self._windows)

    def take(self, begin: int, end: int) -> Batch:
        parts = []
        while begin < end:
            number = bisect_right(self._windows, begin, key=lambda window: window[0]) - 1
            start, rows, is_padding = self._windows[number]
            stop = min(end, start + rows)
            parts.append(self._enter(number).take(begin - start, stop - start))
            if self._marks_padding:
                parts[-1][PADDING] = np.full(stop - begin, is_padding)
            begin = stop
        return (
            parts[0] if len(parts) == 1 else {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
        )

    def _enter(self, number: int) -> _Window:
        if number != self._current:
            self._current = number
            for passed in [each for each in self._loaded if each < number]:
                self._loaded[passed].wait()
                self._free_rooms.append(self._loaded.pop(passed).room)
            for wanted in range(number, min(number + 2, len(self._windows))):
                if wanted not in self._loaded:
                    self._loaded[wanted] = _Window(self._dataset, self._plan, wanted, self._room(), self._abandoned)
                    self._loaded[wanted].start(self._pool)
            self._loaded[number].wait()
        return self._loaded[number]

    def _room(self) -> RowStore:
        if self._free_rooms:
            return self._free_rooms.pop()
        widths = [column.row_bytes for column in self._dataset.fixed_columns.values()]
        return RowStore(np.empty(self._room_rows * sum(widths), np.uint8), widths)

    def close(self) -> None:
        self._abandoned.set()
        self._pool.shutdown(wait=False, cancel_futures=True)


def _keep_freed_memory() -> None:
    """glibc gives each batch's pages back to the kernel, and faults them in again for the next, until the process has
    once freed a large block. From then on it keeps up to twice that much: see M_MMAP_THRESHOLD in mallopt(3).
    """
    np.empty(30 << 20, np.uint8)


def read_batches(
    dataset: Dataset, plan: EpochPlan, steps: Sequence[int], batch_size: int, marks_padding: bool
) -> Generator[Batch, None, None]:
    """The batches of these steps, which rise. Windows that lie before the first are never read."""
    _keep_freed_memory()
    reader = _Reader(dataset, plan, marks_padding)
    try:
        for step in steps:
            yield reader.take(step * batch_size, min((step + 1) * batch_size, reader.rows))
    finally:
        reader.close()
