"""Which epoch and step come next."""

import fcntl
import mmap
import os
import tempfile
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from multiprocessing.context import get_spawning_popen
from typing import Any

MOST_READERS = 1024
# The fields. A pass that is OPEN began at FIRST_STEP, and is made by loader WORKERS or, if that is 0, by the loader's
# own process. Each reader has a field from PROGRESS on, with the next step that is its own, or NOT_JOINED.
EPOCH, FIRST_STEP, OPEN, WORKERS, SERIAL, PROGRESS = range(6)
NOT_JOINED = -1
SIZE = 8 * (PROGRESS + MOST_READERS)


class Position:
    """It lies in shared memory, because PyTorch's loader workers each get a copy of the loader, and the passes that
    they make must move the original on.
    """

    def __init__(self, steps: int, content: bytes = bytes(SIZE), shared_path: str | None = None) -> None:
        self._steps = steps
        if shared_path is None:
            # Conda's Python has no memfd_create.
            with tempfile.TemporaryFile(dir="/dev/shm" if os.access("/dev/shm", os.W_OK) else None) as nameless:
                file = os.dup(nameless.fileno())
            os.write(file, content)
        else:
            file = os.open(shared_path, os.O_RDWR)
        weakref.finalize(self, os.close, file)
        self._file = file
        self._fields = memoryview(mmap.mmap(file, SIZE)).cast("q")

    def __reduce__(self) -> tuple[Any, ...]:
        """A process that is being started shares the position. Any other copy goes its own way."""
        shared_path = f"/proc/{os.getpid()}/fd/{self._file}" if get_spawning_popen() else None
        return Position, (self._steps, self._fields.tobytes(), shared_path)

    @contextmanager
    def _locked(self) -> Iterator[None]:
        fcntl.lockf(self._file, fcntl.LOCK_EX)
        try:
            yield
        finally:
            fcntl.lockf(self._file, fcntl.LOCK_UN)

    def move_to(self, epoch: int, step: int) -> None:
        """The next pass starts there."""
        fields = self._fields
        fields[EPOCH], fields[FIRST_STEP], fields[OPEN] = epoch, step, False
        fields[SERIAL] += 1

    def join_pass(self, reader: int, workers: int) -> tuple[int, int, range]:
        """Returns the pass's serial number and epoch, and this reader's steps. One that comes again opens the next."""
        readers = max(workers, 1)
        if readers > MOST_READERS:
            raise ValueError(f"a loader takes at most {MOST_READERS} loader workers")
        fields = self._fields
        with self._locked():
            if fields[OPEN] and (fields[WORKERS] != workers or fields[PROGRESS + reader] != NOT_JOINED):
                self.move_to(fields[EPOCH] + 1, 0)
            if not fields[OPEN]:
                fields[OPEN], fields[WORKERS] = True, workers
                for each in range(readers):
                    fields[PROGRESS + each] = NOT_JOINED
            fields[PROGRESS + reader] = first = fields[FIRST_STEP] + reader
            return fields[SERIAL], fields[EPOCH], range(first, self._steps, readers)

    def note_progress(self, serial: int, reader: int, next_step: int) -> None:
        if self._fields[SERIAL] == serial:
            self._fields[PROGRESS + reader] = next_step

    def next_batch(self, taken: int | None = None) -> tuple[int, int | None]:
        """Its epoch and step. The step is None while loader workers run ahead, unless the batches `taken` are given."""
        fields = self._fields
        if not fields[OPEN]:
            return fields[EPOCH], fields[FIRST_STEP]
        reached = min(fields[PROGRESS : PROGRESS + max(fields[WORKERS], 1)])
        step = reached if taken is None else fields[FIRST_STEP] + taken
        if step >= self._steps:
            return fields[EPOCH] + 1, 0
        return fields[EPOCH], None if fields[WORKERS] and taken is None else step

    def choose_epoch(self, epoch: int) -> None:
        """Keeps a step that was set for that epoch and not yet used."""
        if self._fields[OPEN] or self._fields[EPOCH] != epoch:
            self.move_to(epoch, 0)
