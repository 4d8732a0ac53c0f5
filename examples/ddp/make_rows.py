"""Writes points of two spirals into uneven Parquet files: rows/train/day=N/part.parquet and rows/val/part.parquet."""

from __future__ import annotations

from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

ROWS_BY_FOLDER = {"train/day=1": 21_000, "train/day=2": 3_500, "train/day=3": 15_611, "val": 5_001}


def main() -> None:
    random = np.random.default_rng(0)
    for folder, count in ROWS_BY_FOLDER.items():
        label = random.integers(2, size=count)
        radius = np.sqrt(random.random(count))
        angle = 3 * np.pi * radius + np.pi * label
        x, y = (3 * radius * turn(angle) + 0.15 * random.normal(size=count) for turn in (np.cos, np.sin))
        path = Path(__file__).parent / "rows" / folder / "part.parquet"
        path.parent.mkdir(parents=True, exist_ok=True)
        table = pa.table({"x": x.astype("float32"), "y": y.astype("float32"), "label": label})
        pq.write_table(table, path, row_group_size=2048)


if __name__ == "__main__":
    main()
