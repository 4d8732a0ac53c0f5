"""Datasets whose column `id` counts the rows."""

import json

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.feather
import pyarrow.parquet as pq

from trimtab.data import Loader

FORMATS = ("parquet", "arrow", "arrows", "csv", "jsonl", "npy")


def write_table(table, path, group=1000):
    if path.suffix == ".parquet":
        pq.write_table(table, path, row_group_size=group)
    elif path.suffix == ".arrow":
        pa.feather.write_feather(table, path, compression="lz4", chunksize=group)
    elif path.suffix == ".arrows":
        with pa.ipc.new_stream(path, table.schema) as writer:
            writer.write_table(table, max_chunksize=group)
    elif path.suffix == ".csv":
        pa.csv.write_csv(table, path)
    elif path.suffix == ".jsonl":
        path.write_text("".join(json.dumps(row) + "\n" for row in table.to_pylist()))
    else:
        columns = [np.array(column.to_pylist(), "U12" if column.type == "string" else None) for column in table.columns]
        np.save(path, np.rec.fromarrays(columns, names=table.column_names))
    return path


def write_files(folder, sizes, form="parquet", group=1000, text=False):
    folder.mkdir(exist_ok=True)
    first = 0
    for number, size in enumerate(sizes):
        ids = np.arange(first, first := first + size)
        columns = {"id": ids, "half": ids + 0.5}
        if text:
            columns["name"] = pa.array([f"row {each}" for each in ids], pa.string())
        write_table(pa.table(columns), folder / f"part-{number}.{form}", group)
    return folder


def read(path, **options):
    (batch,) = Loader(path, 1_000_000, shuffle=False, **options)
    return batch


def as_lists(batch):
    return {name: values.tolist() for name, values in batch.items()}


def ids_of(batches):
    return [batch["id"].tolist() for batch in batches]


def flat(lists):
    return [item for each in lists for item in each]
