"""The part of `trimtab data plan` that opens files, so that it counts with the loader's own code."""

import json
import sys
import warnings

from .._native import Division
from ._dataset import Dataset


def main(batch_size: str, workers: str, remainder: str, *paths: str) -> None:
    """Prints one JSON object: the plan, or an `error`."""
    try:
        with warnings.catch_warnings(record=True) as notes:
            warnings.simplefilter("always", UserWarning)
            dataset = Dataset(paths)
        division = Division(dataset.rows, int(batch_size), int(workers), remainder)
    except ValueError as error:
        json.dump({"error": str(error).encode(errors="replace").decode()}, sys.stdout)
        return
    ranks = range(int(workers))
    plan = {
        "files": len(dataset.files),
        "rows": dataset.rows,
        "columns": {name: column.label for name, column in dataset.columns.items()},
        "batch_size": int(batch_size),
        "workers": len(ranks),
        "remainder": remainder,
        "steps_per_epoch": division.steps,
        "rows_per_worker": [division.rows_of(rank) for rank in ranks],
        "padded": sum(map(division.padding_of, ranks)),
        "dropped": division.dropped,
        "warnings": [str(note.message).encode(errors="replace").decode() for note in notes],
    }
    json.dump(plan, sys.stdout)
