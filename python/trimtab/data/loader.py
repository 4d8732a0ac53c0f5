import hashlib
import operator
import os
import re
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from typing import Any, Literal

from .._native import Division, EpochPlan
from ._dataset import Dataset, Paths
from ._files import DataError
from ._position import Position
from ._windows import PADDING, Batch, read_batches

STATE_VERSION = 1
EVERYTHING = 1 << 62


def _whole(name: str, value: Any, least: int) -> int:
    try:
        number = operator.index(value)
    except TypeError:
        number = least - 1
    if not least <= number <= EVERYTHING or isinstance(value, bool):
        raise ValueError(f"{name} must be a whole number from {least} up (found {value!r})")
    return number


def _from_environment(variable: str, fallback: int) -> int:
    text = os.environ.get(variable, "").strip()
    return _whole(f"the variable {variable}", int(text) if text.isdecimal() else text, fallback) if text else fallback


def _window_bytes(window: int | str | None) -> int:
    if not isinstance(window, str):
        return EVERYTHING if window is None else _whole("window", window, 1)
    size = re.fullmatch(r"\s*(\d+\.?\d*)\s*(?:([kmgt])i?)?b?\s*", window.lower())
    if size is None or float(size[1]) == 0:
        raise ValueError(f"window must be a size such as '256MB', or None for everything (found {window!r})")
    return min(EVERYTHING, int(float(size[1]) * 1024 ** " kmgt".index(size[2] or " ")))


def _loader_worker() -> Any:
    """PyTorch's description of the loader worker that this process is, if it is one."""
    torch_data = sys.modules.get("torch.utils.data")
    return torch_data and torch_data.get_worker_info()


class Loader:
    """One worker's batches of a dataset. Each pass is the next epoch, and a batch maps column names to numpy arrays.

    paths: files, folders and globs of Parquet, Arrow, CSV, JSON Lines or .npy.
    batch_size: for each worker.
    window: how much data is shuffled together; two windows are in memory. None is everything. It never changes counts.
    remainder: "exact" gives every row once, with a short last batch. "pad" fills that with repeats, which the column
        "_padding" marks. "drop" leaves it out, and `dropped` says how many rows that is.
    rank, world_size: by default the variables RANK and WORLD_SIZE, or else one worker.

    Raises DataError for a bad file, and ValueError when the rows cannot be divided as asked.
    """

    def __init__(
        self,
        paths: Paths,
        batch_size: int,
        *,
        columns: Sequence[str] | None = None,
        window: int | str | None = "256MB",
        shuffle: bool = True,
        seed: int = 0,
        remainder: Literal["exact", "pad", "drop"] = "exact",
        rank: int | None = None,
        world_size: int | None = None,
    ) -> None:
        self.batch_size = _whole("batch_size", batch_size, 1)
        self.world_size = (
            _from_environment("WORLD_SIZE", 1) if world_size is None else _whole("world_size", world_size, 1)
        )
        # One who says that there is a single worker means it, whatever the environment says.
        own_rank = _from_environment("RANK", 0) if rank is None and world_size != 1 else 0
        self.rank = own_rank if rank is None else _whole("rank", rank, 0)
        if self.rank >= self.world_size:
            raise ValueError(f"rank must be below world_size (found {self.rank} and {self.world_size})")
        self._window = _window_bytes(window)
        self._shuffle = bool(shuffle)
        self._seed = operator.index(seed) % (1 << 64)
        self._remainder = remainder
        wanted = [columns] if isinstance(columns, str) else columns
        if wanted is not None and not len(wanted):
            raise ValueError("columns names no column; leave it out to get all")

        self._dataset = Dataset(paths, None if wanted is None else list(wanted))
        if remainder == "pad" and PADDING in self._dataset.columns:
            raise DataError(f"{self._dataset.files[0].path} has a column {PADDING!r}, which is needed to mark repeats")
        self._steps = self._division().steps
        self._position = Position(self._steps)

    def __len__(self) -> int:
        """The steps of a whole epoch, which are the same on every worker."""
        return self._steps

    @property
    def rows(self) -> int:
        """Of the whole dataset."""
        return self._dataset.rows

    @property
    def columns(self) -> list[str]:
        return list(self._dataset.columns)

    @property
    def dropped(self) -> int:
        """The rows that each epoch leaves out, over all workers."""
        return self._division().dropped

    @property
    def padded(self) -> int:
        """The repeats that each epoch adds, over all workers."""
        return sum(map(self._division().padding_of, range(self.world_size)))

    @property
    def epoch(self) -> int:
        """The epoch of the next batch, from 0."""
        return self._position.next_batch()[0]

    def set_epoch(self, epoch: int) -> None:
        """Makes the next pass this epoch. A position that was just loaded for the same epoch stays."""
        self._position.choose_epoch(_whole("epoch", epoch, 0))

    def __iter__(self) -> Iterator[Batch]:
        worker = _loader_worker()
        reader, workers = (worker.id, worker.num_workers) if worker else (0, 0)
        return self._make_pass(reader, *self._position.join_pass(reader, workers))

    def _make_pass(self, reader: int, serial: int, epoch: int, steps: range) -> Iterator[Batch]:
        batches = read_batches(self._dataset, self._plan(epoch), steps, self.batch_size, self._remainder == "pad")
        with closing(batches):
            for step, batch in zip(steps, batches, strict=True):
                self._position.note_progress(serial, reader, step + steps.step)
                yield batch

    def state_dict(self, taken: int | None = None) -> dict[str, Any]:
        """The position after the batches handed out so far, as plain JSON data. It serves every rank.

        PyTorch's loader workers run ahead, so during their pass say how many batches you have `taken` from it.
        """
        epoch, step = self._position.next_batch(None if taken is None else _whole("taken", taken, 0))
        if step is None:
            raise RuntimeError("loader workers run ahead of you: say how far you are, with state_dict(taken=BATCHES)")
        files = list(self._dataset.rows_by_file)
        return {"version": STATE_VERSION, "epoch": epoch, "step": step, "rows_by_file": files, **self._settings()}

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        """Makes the next pass continue from there. Raises ValueError unless it would give just the rows still owed."""
        if not isinstance(state, Mapping) or not {"version", "epoch", "step", "rows_by_file"} <= state.keys():
            raise ValueError("this is no state of a trimtab.data.Loader")
        if state["version"] != STATE_VERSION:
            raise ValueError(f"the state has version {state['version']!r}, which needs a later trimtab")
        epoch, step = _whole("the state's epoch", state["epoch"], 0), _whole("the state's step", state["step"], 0)
        self._check_same_files(state["rows_by_file"])
        for name, now in self._settings().items() if step else ():
            if state.get(name) != now:
                other = (
                    "other columns or row groups" if name == "blocks" else f"{name} {state.get(name)!r}, not {now!r}"
                )
                raise ValueError(f"the state was saved mid-epoch with {other}; that may change only between epochs")
        if step >= self._steps:
            raise ValueError(f"the state is at step {step}, but an epoch has {self._steps}")
        self._position.move_to(epoch, step)

    def _check_same_files(self, saved: Sequence[int]) -> None:
        dataset = self._dataset
        if len(saved) != len(dataset.files):
            raise DataError(f"the state was saved with {len(saved)} files, but there are {len(dataset.files)} now")
        for file, before, now in zip(dataset.files, saved, dataset.rows_by_file, strict=True):
            if before != now:
                raise DataError(f"{file.path} had {before} rows when the state was saved, but has {now} now")

    def _settings(self) -> dict[str, Any]:
        """All that decides which rows a step has."""
        settings = {"batch_size": self.batch_size, "world_size": self.world_size, "remainder": self._remainder}
        blocks = hashlib.sha256(self._dataset.blocks.astype("<i8").tobytes()).hexdigest()[:16]
        order = {"seed": self._seed, "window": self._window, "blocks": blocks} if self._shuffle else {}
        return {**settings, "shuffle": self._shuffle, **order}

    def _division(self) -> Division:
        return Division(self._dataset.rows, self.batch_size, self.world_size, str(self._remainder))

    def _plan(self, epoch: int) -> EpochPlan:
        return EpochPlan(
            self._dataset.blocks, self._division(), self.rank, self._shuffle, self._seed, epoch, self._window
        )

    def __getattribute__(self, name: str) -> Any:
        # isinstance reads __class__ first. That is the moment to become an IterableDataset: PyTorch may be imported
        # after the loader is made, and a program without it should not pay for importing it.
        if name == "__class__" and (dataset := sys.modules.get("torch.utils.data.dataset")):
            dataset.IterableDataset.register(Loader)
        return super().__getattribute__(name)
