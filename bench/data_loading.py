"""Times shuffled reading of Parquet beside a plain pyarrow scan and Hugging Face datasets, and measures its memory.

python bench/data_loading.py FOLDER [--gigabytes 2] [--rounds 3] [--alone]

FOLDER gets the data, which later runs use again. Each reading is a process of its own, on cached files.
"""

import argparse
import importlib
import os
import statistics
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from trimtab import _native
from trimtab.data import Loader

BATCH = 4096
WINDOW = 256 << 20
OTHER_WINDOWS = (64 << 20, 1024 << 20)
GROUP_ROWS = 125_000
PATIENCE = 20  # seconds, after which a slow reader's rate is taken from the rows so far


def row_group(random: np.random.Generator) -> pa.Table:
    """A click log: 24 measurements, 15 categories of skewed frequency, and a label."""
    columns = {f"x{n}": random.standard_normal(GROUP_ROWS, np.float32) for n in range(24)}
    columns |= {f"c{n}": (random.random(GROUP_ROWS) ** 3 * 10 ** (1 + n % 5)).astype(np.int64) for n in range(15)}
    return pa.table({**columns, "label": random.integers(2, size=GROUP_ROWS)})


def make_files(folder: Path, gigabytes: float) -> list[str]:
    folder.mkdir(parents=True, exist_ok=True)
    paths: list[Path] = []
    while sum(path.stat().st_size for path in paths) < gigabytes * 1e9:
        paths.append(folder / f"part-{len(paths)}.parquet")
        if not paths[-1].exists():
            random = np.random.default_rng(len(paths))
            groups = pa.concat_tables(row_group(random) for _ in range(6))
            pq.write_table(groups, folder / "draft", row_group_size=GROUP_ROWS)
            (folder / "draft").rename(paths[-1])
    return list(map(str, paths))


def scan(files: list[str]) -> int:
    return sum(batch.num_rows for file in files for batch in pq.ParquetFile(file).iter_batches())


def shuffled(files: list[str], window: int = WINDOW) -> int:
    return sum(len(batch["label"]) for batch in Loader(files, BATCH, window=window))


def hugging_face(files: list[str]) -> int:
    datasets = importlib.import_module("datasets")
    buffer_rows = WINDOW // row_group(np.random.default_rng(0)).slice(0, 1).nbytes
    stream = datasets.load_dataset("parquet", data_files=files, split="train", streaming=True)
    rows, began = 0, time.perf_counter()
    for batch in stream.shuffle(0, buffer_size=buffer_rows).with_format("numpy").iter(BATCH):
        rows += len(batch["label"])
        if time.perf_counter() - began > PATIENCE and rows > buffer_rows:
            break
    return rows


class Reading(NamedTuple):
    rate: float  # rows a second
    cpu: float  # nanoseconds a row
    peak: float  # resident megabytes


def timed(reader: Callable[[list[str]], int], files: list[str]) -> Reading:
    began, cpu_before = time.perf_counter(), time.process_time()
    rows = reader(files)
    seconds, cpu = time.perf_counter() - began, time.process_time() - cpu_before
    peak = next(line for line in Path("/proc/self/status").read_text().splitlines() if line.startswith("VmHWM"))
    return Reading(rows / seconds, 1e9 * cpu / rows, int(peak.split()[1]) / 1024)


def measure(reader: Callable[[list[str]], int], files: list[str]) -> Reading:
    with ProcessPoolExecutor(1, get_context("spawn")) as process:
        return process.submit(timed, reader, files).result()


def ten_times(files: list[str]) -> list[str]:
    """Hard links, which the loader takes for other files."""
    links = [(file, f"{file}.{copy}.parquet") for copy in range(10) for file in files]
    for file, link in links:
        if not os.path.exists(link):
            os.link(file, link)
    return [link for _, link in links]


def plan_milliseconds(group_rows: int) -> float:
    blocks = np.full((10**10 // group_rows, 2), [group_rows, 224 * group_rows])
    began = time.perf_counter()
    division = _native.Division(10**10, BATCH, 8, "exact")
    _native.EpochPlan(blocks, division, 7, True, 0, 0, WINDOW).batch(division.steps // 2)
    return 1000 * (time.perf_counter() - began)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--gigabytes", type=float, default=2)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--alone", action="store_true", help="without Hugging Face datasets")
    options = parser.parse_args()
    os.environ.update(HF_HUB_OFFLINE="1", HF_DATASETS_OFFLINE="1", HF_HUB_DISABLE_TELEMETRY="1")
    files = make_files(options.folder, options.gigabytes)

    rounds = [(measure(scan, files), measure(shuffled, files)) for _ in range(options.rounds)]
    results = [
        ("pyarrow, in order", 0, [plain for plain, _ in rounds]),
        ("trimtab, shuffled", WINDOW, [ours for _, ours in rounds]),
        ("trimtab, ten times the data", WINDOW, [measure(shuffled, ten_times(files))]),
    ]
    for window in OTHER_WINDOWS:
        name = f"trimtab, a window of {window >> 20:,} MB"
        results.append((name, window, [measure(partial(shuffled, window=window), files)]))
    if not options.alone:
        results.append(("Hugging Face datasets, shuffled", 0, [measure(hugging_face, files)]))
    plain = statistics.median(reading.rate for reading, _ in rounds)
    print("| | Rows a second | Of the scan | CPU a row | Peak memory | Beyond two windows |\n" + "|---" * 6 + "|")
    for name, window, runs in results:
        rate, cpu = statistics.median(run.rate for run in runs), statistics.median(run.cpu for run in runs)
        peak = max(run.peak for run in runs)
        beyond = f"{peak - 2 * (window >> 20):,.0f} MB" if window else ""
        print(f"| {name} | {rate:,.0f} | {rate / plain:.1%} | {cpu:,.0f} ns | {peak:,.0f} MB | {beyond} |")
    for group_rows in (1_000_000, 10_000):
        print(f"A plan for 10^10 rows in groups of {group_rows:,}: {plan_milliseconds(group_rows):.1f} ms")


if __name__ == "__main__":
    main()
