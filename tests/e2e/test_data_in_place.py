"""Large files and crowded folders are read where they lie, and writes to them are kept apart or noticed."""

import os
from pathlib import Path

import pytest
from harness import wait_until
from own_folders import LARGE, SYSTEMS, crowd, files_of, own_sweep, use, users_files, values
from own_folders import room_around as room_around

OVERWRITE = """
    printf $x | dd of=data/big.bin conv=notrunc status=none; echo $x > data/many/0.txt; echo $x > data/many/new
    meet saved-$TRIMTAB_ATTEMPT 2
    report "\\"loss\\": $(head -c 1 data/big.bin)$(cat data/many/0.txt data/many/new | tr -d '\\n')"
"""


@pytest.fixture
def data(project):
    crowd(project.path / "data/many")
    with open(project.path / "data/big.bin", "wb") as file:
        file.truncate(LARGE)
    return project.path / "data"


@pytest.mark.parametrize("system", SYSTEMS)
def test_data_is_read_in_place_and_found_by_a_walk(project, data, system):
    script = """
        paths = [os.path.join(folder, name) for folder, _, names in os.walk("data") for name in names]
        count = sum(len(open(path, "rb").read(1)) for path in paths)
        used = os.popen(f"du -sxk {os.environ['TRIMTAB_TRIAL_DIR']}/../..").read()
        trimtab.report(loss=count, kilobytes=int(used.split()[0]))
    """
    (data / "big.bin").write_bytes(b"1" * LARGE)
    project.sweep(python=script, own_folder=True, limits={"trials": 2})
    use(project, system)
    project.run()
    for trial in project.trials():
        assert trial["value"] == 1101
        assert trial["metrics"]["kilobytes"] < LARGE >> 10
        assert files_of(trial) == {}


@pytest.mark.parametrize("beside", ["labels.csv", "download.sh"])
def test_a_very_crowded_folder_is_walked_without_an_overlay_too(project, beside):
    crowd(project.path / "data/images", 10_100)
    project.write(f"data/{beside}", "1")
    script = 'trimtab.report(loss=sum(len(names) for _, _, names in os.walk("data")))'
    project.sweep(python=script, own_folder=True, limits={"trials": 1})
    use(project, "without overlays")
    project.run()
    assert project.json("best")["value"] == 10_101


@pytest.mark.parametrize("system", ["as it is", "as a user"])
def test_an_overlay_keeps_writes_from_large_files_and_crowded_folders(project, data, system):
    own_sweep(project, OVERWRITE, values=(1, 2, 3, 4), limits={"concurrency": 2})
    use(project, system)
    before = users_files(project)
    project.run()
    assert values(project) == {1: 111, 2: 222, 3: 333, 4: 444}
    assert users_files(project) == before
    assert [len(trial["attempts"]) for trial in project.trials()] == [1] * 4
    assert set(files_of(project.json("best"))) == {
        f"files/data/{name}" for name in ("big.bin", "many/0.txt", "many/new")
    }


@pytest.mark.parametrize("act", ["mv data old", "rm -r data/* || true"])
def test_a_trial_that_moves_or_removes_data_does_so_for_itself_alone(project, data, act):
    own_sweep(project, f'report "\\"loss\\": $(ls data/many | wc -l)"; test -e data/big.bin; {act}')
    before = users_files(project)
    project.run()
    assert [(trial["value"], trial["warnings"]) for trial in project.trials()] == [(1100, [])] * 2
    assert users_files(project) == before


@pytest.mark.parametrize("system", SYSTEMS)
@pytest.mark.parametrize("checkpoint", ["saved", "saved/big.bin"])
def test_a_checkpoint_takes_a_large_file_as_the_trial_left_it_and_leaves_the_users_own(project, system, checkpoint):
    os.truncate(project.write("saved/big.bin", "0"), LARGE)
    script = f"""
        touch saved/log; [ $x = 1 ] || printf $x | dd of=saved/big.bin conv=notrunc status=none
        report '"loss": 1, "checkpoint": "{checkpoint}"'
    """
    own_sweep(project, script, values=(1,) if system == "without overlays" else (1, 2, 3))
    use(project, system)
    before = users_files(project)
    project.run()
    assert users_files(project) == before
    for trial in project.trials():
        if (checkpoint, trial["params"]["x"]) == ("saved/big.bin", 1):
            assert trial["checkpoint"] is None
            assert "the trial has written nothing there" in trial["warnings"][0]
            continue
        kept = Path(trial["checkpoint"], "big.bin" if checkpoint == "saved" else "")
        assert not kept.is_symlink()
        assert kept.read_bytes() == {1: b"0", 2: b"2", 3: b"3"}[trial["params"]["x"]] + bytes(LARGE - 1)


@pytest.mark.parametrize("system", SYSTEMS)
def test_a_write_through_a_memory_map_is_the_trials_own_too(project, data, system):
    script = """
        import mmap
        with open("data/big.bin", "r+b") as file, mmap.mmap(file.fileno(), 0) as mapped:
            mapped[0] += 1
            trimtab.report(loss=mapped[0])
    """
    project.sweep(python=script, own_folder=True, limits={"trials": 3})
    use(project, system)
    if system == "without overlays":
        assert "data/big.bin changed after trials had begun to read it" in project.run(code=1).stderr
        (data / "big.bin").write_bytes(bytes(LARGE))
    project.run()
    assert [trial["value"] for trial in project.trials()] == [1] * 3
    assert (data / "big.bin").read_bytes() == bytes(LARGE)


def test_without_overlays_a_write_is_named_and_the_trials_run_again_with_their_own(project, data):
    script = OVERWRITE.replace("meet saved-$TRIMTAB_ATTEMPT 2", "meet saved 2")
    own_sweep(project, script, values=(1, 2, 3, 4), limits={"concurrency": 2})
    use(project, "without overlays")
    assert "data/big.bin was written to" in project.run().stdout
    assert values(project) == {1: 111, 2: 222, 3: 333, 4: 444}
    assert "data/big.bin" in project.trials()[0]["attempts"][0]["reason"]
    assert not (data / "many/new").exists()
    written = users_files(project)
    project.cli("add", "x=1")
    project.run()
    assert (len(project.trials()[-1]["attempts"]), users_files(project)) == (1, written)


def test_without_overlays_what_a_trial_added_to_a_real_folder_is_hidden_from_the_others(project):
    crowd(project.path / "runs", 10_100)
    own_sweep(project, 'echo x >> runs/resumed; report "\\"loss\\": $(wc -l < runs/resumed)"')
    use(project, "without overlays")
    assert "runs/resumed was written to" in project.run().stdout
    assert values(project) == {1: 1, 2: 1}


@pytest.mark.parametrize("system", SYSTEMS)
@pytest.mark.parametrize("file", ["data/big.bin", "data/many/5.txt"])
def test_data_that_changes_under_the_sweep_ends_the_run(project, data, system, file):
    script = f'head -c 1 {file}; [ $TRIMTAB_TRIAL_ID != 1 ] || meet read 2; report "\\"loss\\": $x"'
    own_sweep(project, script, values=(1, 2, 3))
    use(project, system)
    run = project.start()
    wait_until((project.gates / "read-1").exists)
    with open(project.path / file, "r+b") as opened:
        opened.write(b"7")
    (project.gates / "read-test").touch()
    assert run.wait() == 1
    assert "changed after trials had begun to read it" in (project.path / "run.out").read_text()
    assert "data/" in project.run(code=2).stderr
    project.run("--accept-changes")
    assert values(project) == {1: 1, 2: 2, 3: 3}


@pytest.mark.parametrize("system", SYSTEMS)
def test_a_change_to_data_that_no_trial_reads_disturbs_nothing(project, data, system):
    own_sweep(project, 'meet began 2; report "\\"loss\\": $x"')
    use(project, system)
    run = project.start()
    wait_until((project.gates / "began-0").exists)
    for name in ("big.bin", "many/5.txt", "many/new"):
        with open(data / name, "ab") as file:
            file.write(b"7")
    (project.gates / "began-test").touch()
    assert run.wait() == 0
    assert [len(trial["attempts"]) for trial in project.trials()] == [1, 1]
    project.run()
