"""From the paths that a user gave to one run of blocks with one set of columns."""

import difflib
import glob
import os
import re
import warnings
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np

from ._arrow import ArrowFile
from ._columns import Column
from ._csv import CsvFile
from ._files import DataError, DataFile
from ._jsonl import JsonLinesFile
from ._npy import NpyFile
from ._parquet import ParquetFile
from ._spelling import LONG, spell_identifiers

Paths = str | os.PathLike[str] | Iterable[str | os.PathLike[str]]

FORMATS: dict[str, type[DataFile]] = {
    **dict.fromkeys((".parquet", ".parq", ".pq"), ParquetFile),
    **dict.fromkeys((".arrow", ".arrows", ".feather", ".ipc"), ArrowFile),
    **dict.fromkeys((".csv", ".tsv"), CsvFile),
    **dict.fromkeys((".jsonl", ".ndjson", ".json"), JsonLinesFile),
    ".npy": NpyFile,
}
# In a folder these describe the data, and are not part of it.
COMPANIONS = re.compile(r"(readme|license).*|.*\.(md|txt|json|ya?ml|crc)", re.IGNORECASE)
THREADS = min(4, len(os.sched_getaffinity(0)))


def _format_of(path: str) -> type[DataFile] | None:
    return FORMATS.get(os.path.splitext(path)[1].lower())


def _in_natural_order(paths: Iterable[str]) -> list[str]:
    """part-2 comes before part-10."""
    return sorted(paths, key=lambda path: (re.sub(r"\d+", lambda digits: digits[0].zfill(40), path), path))


def _files_below(folder: str) -> Iterator[str]:
    for name in _in_natural_order(os.listdir(folder)):
        path = os.path.join(folder, name)
        if name.startswith((".", "_")):
            continue
        if os.path.isdir(path):
            yield from _files_below(path)
        elif _format_of(name) and not name.lower().endswith(".json"):
            yield path
        elif not COMPANIONS.fullmatch(name):
            warnings.warn(f"{path} is left out, since its name gives no format that trimtab reads", stacklevel=1)


def find_files(paths: Paths) -> list[str]:
    """In the order given. A file that is named twice counts once."""
    found: dict[str, str] = {}
    for entry in [paths] if isinstance(paths, str | os.PathLike) else paths:
        given = os.path.expanduser(entry)
        if "://" in given and not os.path.exists(given):
            raise DataError(f"{given} is an address, and the loader reads only local files: copy or mount it")
        matches = [given] if os.path.exists(given) else _in_natural_order(glob.glob(given, recursive=True))
        try:
            files = [file for match in matches for file in (_files_below(match) if os.path.isdir(match) else [match])]
        except OSError as error:
            raise DataError(f"{error.filename} cannot be read: {error.strerror}") from None
        if not files:
            raise DataError(f"{given} holds no data file" if matches else f"there is no file {given}")
        for file in files:
            found.setdefault(os.path.realpath(file), file)
    if not found:
        raise DataError("no path was given")
    return list(found.values())


def _open(path: str, wanted: Sequence[str] | None) -> DataFile:
    kind = _format_of(path)
    if kind is None:
        packed = path.lower().endswith((".gz", ".bz2", ".xz", ".zst", ".zip", ".npz"))
        why = "is packed, so it cannot be read in parts: unpack it" if packed else "is not named " + ", ".join(FORMATS)
        raise DataError(f"{path} {why}")
    return kind(path, wanted)


def _common_column(name: str, files: list[DataFile]) -> Column:
    for file in files:
        if name not in file.columns:
            near = difflib.get_close_matches(name, file.names, 1)
            hint = f"did you mean {near[0]!r}?" if near else "it has " + ", ".join(map(repr, file.names[:20]))
            raise DataError(f"{file.path} has no column {name!r} ({hint})")
    is_text = spell_identifiers({trait for file in files for trait in file.columns[name].traits})
    columns = {file: file.as_text(name) if is_text else file.columns[name] for file in files}
    common = columns[files[0]]
    for file in files[1:]:
        own = columns[file]
        if (joined := common.joined(own)) is None:
            other = next((each for each in files if columns[each].label == common.label), files[0])
            raise DataError(f"{file.path} has {name!r} as {own.label}, but {other.path} has it as {common.label}")
        common = joined
    if common.has_gaps and common.label in ("int64", "uint64"):
        for file in files:
            with file.blamed():
                if columns[file].label == common.label and file.has_long_numbers(name):
                    return replace(common, traits=common.traits | {LONG}).delivered()
    return common.delivered()


class Dataset:
    def __init__(self, paths: Paths, wanted: Sequence[str] | None = None) -> None:
        with ThreadPoolExecutor(THREADS) as pool:
            self.files = list(pool.map(lambda path: _open(path, wanted), find_files(paths)))
        self.rows_by_file = [sum(file.block_rows) for file in self.files]
        self.rows = sum(self.rows_by_file)
        # An empty file's columns say nothing: they have no types to infer, and often no names.
        filled = [file for file, rows in zip(self.files, self.rows_by_file, strict=True) if rows]
        if not filled:
            raise DataError(
                f"there are no rows in {self.files[0].path}" + " or the other files" * (len(self.files) > 1)
            )
        names = dict.fromkeys(wanted or [name for file in filled for name in file.names])
        self.columns = {name: _common_column(name, filled) for name in names}
        for file in filled:
            file.settle(self.columns)
        self.fixed_columns = {name: column for name, column in self.columns.items() if column.is_fixed}

        self.first_blocks = np.cumsum([0] + [len(file.block_rows) for file in self.files])
        rows = np.concatenate([np.array(file.block_rows, np.int64) for file in self.files])
        variable = np.concatenate([np.array(file.variable_bytes, np.int64) for file in self.files])
        row_bytes = sum(column.row_bytes for column in self.fixed_columns.values())
        self.blocks = np.stack([rows, rows * row_bytes + variable], axis=1)  # each one's rows, and bytes in memory
        self.row_bytes = max(1, int(self.blocks[:, 1].sum()) // self.rows)

    def locate(self, block: int) -> tuple[DataFile, int]:
        """The file that has this block, and its number there."""
        index = int(np.searchsorted(self.first_blocks, block, "right")) - 1
        return self.files[index], block - int(self.first_blocks[index])
