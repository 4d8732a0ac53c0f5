"""Preprocesses the data once for all trials that agree on how, through a cache in the state folder."""

from __future__ import annotations

import contextlib
import fcntl
import hashlib
import json
import os
import pickle
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ludwig.api import LudwigModel
from ludwig.globals import LUDWIG_VERSION

from ._config import FEATURE_LISTS, Config, Job

# src/dialects/ludwig/run.cpp removes this folder when the sweep has finished.
_CACHE_FOLDER = "ludwig-preprocessed"
# A range of a preprocessing parameter gives each trial an entry of its own.
_MOST_ENTRIES = 32


def local_backend(scratch: str) -> dict[str, str]:
    """With a cache folder of its own, Ludwig neither reads nor deletes a cache that lies beside the data."""
    return {"type": "local", "cache_dir": scratch}


def preprocessed(model: LudwigModel, job: Job, seed: int) -> dict[str, Any]:
    """The three splits and their metadata, as arguments of `LudwigModel.train`."""
    config = model.config_obj.to_dict()
    if trial_dir := os.environ.get("TRIMTAB_TRIAL_DIR"):
        entry = Path(trial_dir).parents[1] / _CACHE_FOLDER / f"{_cache_key(config, job, seed)}.pickle"
        tables, metadata = _cached(entry, lambda: _preprocess(model, job, seed))
    else:
        tables, metadata = _preprocess(model, job, seed)
    create = model.backend.dataset_manager.create
    splits = {name: None if table is None else create(table, config, metadata) for name, table in tables.items()}
    return {**splits, "training_set_metadata": metadata}


def _cached(entry: Path, make: Callable[[], Any]) -> Any:
    """Of the trials that want an entry at once, one makes it and the others wait."""
    entry.parent.mkdir(exist_ok=True)
    with entry.with_suffix(".lock").open("w") as lock:
        with contextlib.suppress(OSError):  # without locks, trials that start together do the work twice
            fcntl.flock(lock, fcntl.LOCK_EX)
        with contextlib.suppress(FileNotFoundError, EOFError, pickle.UnpicklingError), entry.open("rb") as file:
            os.utime(file.fileno())
            return pickle.load(file)
        print("trimtab: preprocessing the data")
        content = make()
        _store(entry, content)
        return content


def _cache_key(config: Config, job: Job, seed: int) -> str:
    """Ludwig's own checksum misses the seed and the columns, and changes with any encoder in `defaults`."""

    def what_counts(feature: Config) -> list[Any]:
        embeds = (feature.get("preprocessing") or {}).get("cache_encoder_embeddings")
        keys = ["name", "column", "proc_column", "type", "preprocessing", *(["encoder"] if embeds else [])]
        return [feature.get(key) for key in keys]

    files = [os.stat(path) for path in job.data.values() if os.path.exists(path)]
    parts = [
        [LUDWIG_VERSION, seed, job.data_format, job.data, [(file.st_size, file.st_mtime_ns) for file in files]],
        [config.get(key) for key in ("model_type", "base_model", "prompt", "preprocessing")],
        [[what_counts(feature) for feature in config[features]] for features in FEATURE_LISTS],
    ]
    return hashlib.sha256(json.dumps(parts, default=repr).encode()).hexdigest()


def _preprocess(model: LudwigModel, job: Job, seed: int) -> tuple[dict[str, Any], Any]:
    """Returns the tables that Ludwig makes its datasets of, since a dataset of images or audio cannot be pickled."""
    manager = model.backend.dataset_manager
    create, table_of = manager.create, {}

    def create_and_note(table: Any, *arguments: Any) -> Any:
        dataset = create(table, *arguments)
        table_of[id(dataset)] = table
        return dataset

    manager.create = create_and_note
    try:
        result = model.preprocess(**job.data, data_format=job.data_format, random_seed=seed)
    finally:
        manager.create = create
    names = ("training_set", "validation_set", "test_set")
    return {name: table_of.get(id(getattr(result, name))) for name in names}, result.training_set_metadata


def _store(entry: Path, content: Any) -> None:
    """A cache that cannot be written costs only time."""
    partial = entry.with_suffix(f".{os.getpid()}.partial")
    try:
        with partial.open("wb") as file:
            pickle.dump(content, file, pickle.HIGHEST_PROTOCOL)
        partial.replace(entry)
        for unused in sorted(entry.parent.glob("*.pickle"), key=os.path.getmtime)[:-_MOST_ENTRIES]:
            unused.unlink()
    except OSError as error:
        print(f"trimtab: the preprocessed data is not cached: {error}")
        partial.unlink(missing_ok=True)
