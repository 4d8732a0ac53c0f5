"""Every row once, in the announced number of steps."""

import copy
import json
import pickle
import threading
from itertools import islice

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from rows import FORMATS, flat, ids_of, write_files

from trimtab.data import DataError, Loader


def loaders(path, batch_size, workers, **options):
    return [Loader(path, batch_size, rank=rank, world_size=workers, **options) for rank in range(workers)]


@pytest.mark.parametrize(
    ("sizes", "batch_size", "steps"),
    [
        ([10_000] * 10, 4096, {1: 25, 2: 13, 4: 7}),
        ([1, 90_000, 0, 2999, 7000], 4096, {1: 25, 2: 13, 4: 7}),
        ([120_000, 3, 50_000, 997, 33_000, 70_000, 1000, 41_000, 8000, 30_000], 32_768, {1: 11, 2: 6, 4: 3}),
    ],
)
def test_epoch_windowed(tmp_path, sizes, batch_size, steps):
    write_files(tmp_path, sizes, group=7000)
    for window in ("2KB", "300KB", "1MB", None):
        for workers, expected in steps.items():
            gang = loaders(tmp_path, batch_size, workers, window=window)
            epochs = [list(loader) for loader in gang]
            assert [len(loader) for loader in gang] == [len(batches) for batches in epochs] == [expected] * workers
            seen = np.sort(np.concatenate([batch["id"] for batch in flat(epochs)]))
            assert np.array_equal(seen, np.arange(sum(sizes)))
            assert [loader.epoch for loader in gang] == [1] * workers


@settings(max_examples=100, derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck))
@given(
    sizes=st.lists(st.just(0) | st.integers(1, 60), min_size=1, max_size=5).filter(any),
    form=st.sampled_from(FORMATS),
    group=st.integers(3, 40),
    window=st.none() | st.integers(1, 3000),
    workers=st.integers(1, 4),
    batch_size=st.integers(1, 25),
    remainder=st.sampled_from(["exact", "pad", "drop"]),
    shuffle=st.booleans(),
    cut=st.integers(0, 1000),
)
def test_any_dataset_gives_exact_epochs_and_restores_from_any_step(
    tmp_path_factory, sizes, form, group, window, workers, batch_size, remainder, shuffle, cut
):
    folder = write_files(tmp_path_factory.mktemp("rows"), sizes, form, group, text=True)
    options = {"window": window, "remainder": remainder, "shuffle": shuffle}
    rows, per_step = sum(sizes), batch_size * workers
    left = rows % per_step
    if (remainder == "exact" and 0 < left < workers) or (remainder == "drop" and rows < per_step):
        with pytest.raises(ValueError, match="pad"):
            loaders(folder, batch_size, workers, **options)
        return

    steps = rows // per_step + (left > 0 and remainder != "drop")
    seen, state = [], None
    for loader in loaders(folder, batch_size, workers, **options):
        batches = []
        for batch in loader:
            batches.append(batch)
            if loader.rank == 0 and len(batches) == 1 + cut % steps:
                state = json.loads(json.dumps(loader.state_dict()))
        assert len(loader) == len(batches) == steps
        for batch in batches:
            assert len(batch["id"]) == batch_size or (
                batch is batches[-1] and remainder == "exact" and len(batch["id"])
            )
            assert batch["half"].tolist() == [each + 0.5 for each in batch["id"]]
            assert batch["name"].tolist() == [f"row {each}" for each in batch["id"]]
            seen += batch["id"][~batch["_padding"]].tolist() if remainder == "pad" else batch["id"].tolist()

        owed = ids_of(batches[1 + cut % steps :]) or ids_of(loader)
        restored = Loader(folder, batch_size, rank=loader.rank, world_size=workers, **options)
        restored.load_state_dict(state)
        assert ids_of(restored) == owed
    assert len(set(seen)) == len(seen) == rows - loader.dropped
    assert loader.dropped == (left if remainder == "drop" else 0)
    assert shuffle or seen == list(range(len(seen)))


def test_the_rows_delivered_are_those_of_the_plan(tmp_path):
    loader = Loader(write_files(tmp_path, [5000, 3000], group=500), 300, window="50KB", rank=1, world_size=2)
    planned = [[500 * block + row for block, row, _ in loader._plan(0).batch(step)] for step in range(len(loader))]
    assert ids_of(loader) == planned


def test_shard_eval_exact(tmp_path):
    write_files(tmp_path, [10])
    assert [ids_of(loader) for loader in loaders(tmp_path, 3, 4, shuffle=False)] == [
        [[0, 1, 2]],
        [[3, 4, 5]],
        [[6, 7]],
        [[8, 9]],
    ]
    padded = loaders(tmp_path, 3, 4, remainder="pad")
    marks = [batch["_padding"].tolist() for loader in padded for batch in loader]
    assert (marks, padded[0].padded) == ([[False] * 3] * 2 + [[False, False, True]] * 2, 2)
    trimmed = loaders(tmp_path, 2, 4, remainder="drop")
    assert (len(set(flat(flat(map(ids_of, trimmed))))), trimmed[0].dropped) == (8, 2)


def test_shard_few_files(tmp_path):
    one_block = write_files(tmp_path / "one", [1000])
    assert [len(flat(ids_of(loader))) for loader in loaders(one_block, 32, 4)] == [250] * 4
    with pytest.raises(ValueError, match=r"3 rows .* 4 workers .* fewer workers"):
        Loader(write_files(tmp_path / "few", [3]), 32, world_size=4)


def test_shard_batch_parity(tmp_path):
    write_files(tmp_path, [500] + [20] * 25, group=500)
    for loader in loaders(tmp_path, 64, 2, window="1KB"):
        assert [len(batch["id"]) for batch in loader] == [64] * 7 + [52]


def test_shard_resume(tmp_path):
    write_files(tmp_path, [100] * 10)
    options = {"window": "2KB", "seed": 3}
    unbroken = Loader(tmp_path, 50, **options)
    first, second = ids_of(unbroken), ids_of(unbroken)
    broken = Loader(tmp_path, 50, **options)
    assert ids_of(islice(broken, 5)) == first[:5]
    state = broken.state_dict()

    restored = Loader(tmp_path, 50, **options)
    restored.load_state_dict(state)
    restored.set_epoch(0)
    assert restored.state_dict() == state
    assert (ids_of(restored), ids_of(restored)) == (first[5:], second)

    for name, other in {"seed": 4, "window": "9KB", "world_size": 2, "shuffle": False, "columns": ["id"]}.items():
        with pytest.raises(ValueError, match=name):
            Loader(tmp_path, 50, **{**options, name: other}).load_state_dict(state)
    for wrong in ({}, None, {**state, "step": 20}, {**state, "step": -1}, {**state, "version": 2}):
        with pytest.raises(ValueError, match="state"):
            restored.load_state_dict(wrong)
    write_files(tmp_path, [100, 101])
    with pytest.raises(DataError, match=r"part-1\.parquet had 100 rows"):
        Loader(tmp_path, 50, **options).load_state_dict(state)


def test_a_restore_does_not_read_the_windows_that_it_skips(tmp_path):
    write_files(tmp_path, [100] * 10)
    before, after = (Loader(tmp_path, 50, window="2KB") for _ in range(2))
    done = flat(ids_of(islice(before, 12)))
    after.load_state_dict(before.state_dict())
    for number in {each // 100 for each in done}:
        (tmp_path / f"part-{number}.parquet").unlink()
    assert sorted(done + flat(ids_of(after))) == list(range(1000))


def test_between_epochs_the_batch_size_and_workers_may_change(tmp_path):
    first = Loader(write_files(tmp_path, [100]), 10)
    list(first)
    second = Loader(tmp_path, 25, rank=1, world_size=2)
    second.load_state_dict(first.state_dict())
    assert (second.epoch, len(list(second)), second.epoch) == (1, 2, 2)


def test_each_pass_is_the_next_epoch_even_if_the_last_was_left(tmp_path):
    write_files(tmp_path, [300])
    whole, left = Loader(tmp_path, 100), Loader(tmp_path, 100)
    epochs = [ids_of(whole) for _ in range(3)]
    assert epochs[0] != epochs[1] != epochs[2] != ids_of(Loader(tmp_path, 100, seed=1))
    next(iter(left))
    copies = [pickle.loads(pickle.dumps(left)), copy.deepcopy(left)]
    assert [ids_of(each) for each in (left, *copies)] == [epochs[1]] * 3
    left.set_epoch(0)
    assert ids_of(left) == epochs[0]
    for thread in threading.enumerate():
        if thread.name.startswith("trimtab-data"):
            thread.join(60)
            assert not thread.is_alive()


def test_shuffling_mixes_blocks_across_the_dataset_and_rows_within_the_window(tmp_path):
    ids = next(iter(Loader(write_files(tmp_path, [20_000] * 5, group=500), 1000, window="200KB")))["id"]
    assert len(set(ids // 500)) == 25
    assert len(set(ids // 20_000)) == 5
    assert np.mean(np.diff(ids) > 0) == pytest.approx(0.5, abs=0.05)


def test_the_environment_names_the_worker(tmp_path, monkeypatch):
    write_files(tmp_path, [8])
    monkeypatch.setenv("RANK", "1")
    monkeypatch.setenv("WORLD_SIZE", "2")
    assert ids_of(Loader(tmp_path, 8, shuffle=False)) == [[4, 5, 6, 7]]
    assert ids_of(Loader(tmp_path, 8, shuffle=False, world_size=1)) == [list(range(8))]


@pytest.mark.parametrize(
    "wrong",
    [{"batch_size": 0}, {"batch_size": 2.5}, {"window": "lots"}, {"remainder": "last"}, {"rank": 1}, {"columns": []}],
)
def test_a_bad_argument_is_named(tmp_path, wrong):
    with pytest.raises(ValueError, match=next(iter(wrong))):
        Loader(write_files(tmp_path, [8]), **{"batch_size": 2, **wrong})
