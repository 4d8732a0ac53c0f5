"""Each trial works in a folder of its own, which shows the project as a run by hand would find it."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from harness import BINARY, wait_until
from pipelines import contents, sweep

LARGE = 9 << 20
FORBID_MOUNTS = 'echo 0 > /proc/sys/user/max_mnt_namespaces && exec "$@"'
SYSTEMS = {
    "as it is": [],
    "as a user": ["unshare", "-U", "--map-user=1000", "--map-group=1000"],
    "without overlays": ["unshare", "-Ur", "sh", "-c", FORBID_MOUNTS, "sh"],
}
# Holds a trial until as many as it says have come this far.
MEET = """
meet() { touch "$GATES/$1-$TRIMTAB_TRIAL_ID"; while [ $(ls "$GATES" | grep -c "^$1-") -lt $2 ]; do sleep 0.01; done; }
"""


@pytest.fixture
def project(project):
    """It has room around it, and $GATES beside it."""
    project.path = project.path / "above" / "project"
    project.path.mkdir(parents=True)
    project.state = project.path / ".trimtab/sweep"
    project.gates = project.path.parents[1] / ".gates"
    project.gates.mkdir()
    project.env.update(GATES=str(project.gates), PROJECT=str(project.path))
    with tempfile.TemporaryDirectory() as project.env["TRIMTAB_RUNTIME_DIR"]:
        yield project


def use(project, system):
    project.program = [*SYSTEMS[system], BINARY]


def own_sweep(project, shell, values=(1, 2), **config):
    project.sweep(shell=MEET + shell, space={"x": list(values)}, search="grid", own_folder=True, **config)


def values(project):
    return {trial["params"]["x"]: trial["value"] for trial in project.trials()}


def files_of(trial):
    folder = Path(trial["dir"])
    return {str(path.relative_to(folder)): path.read_text() for path in folder.glob("files*/**/*") if path.is_file()}


def users_files(project):
    return {name: content for name, content in contents(project.path.parent).items() if ".trimtab" not in name}


def crowd(folder, count=1100):
    folder.mkdir(parents=True)
    for number in range(count):
        (folder / f"{number}.txt").write_text("1")


def test_shared_output_file(project):
    script = 'echo $x > model.txt; meet saved 2; report "\\"loss\\": $(cat model.txt)"'
    own_sweep(project, script, limits={"concurrency": 2})
    project.run()
    assert values(project) == {1: 1, 2: 2}
    assert [files_of(trial) for trial in project.trials()] == [{"files/model.txt": f"{x}\n"} for x in values(project)]
    best = project.json("best")
    assert f"Files: .trimtab/sweep/trials/{best['id']}/files\n" in project.cli("best").stdout
    assert not {"work", "snapshots"} & set(os.listdir(project.state))


def test_existing_file_overwritten(project):
    project.write("checkpoints/best.pt", "0")
    script = 'echo $x > checkpoints/best.pt; meet saved 2; report "\\"loss\\": $(cat checkpoints/best.pt)"'
    own_sweep(project, script, limits={"concurrency": 2})
    before = users_files(project)
    project.run()
    assert values(project) == {1: 1, 2: 2}
    assert files_of(project.json("best")) == {"files/checkpoints/best.pt": "1\n"}
    assert users_files(project) == before


@pytest.mark.parametrize(
    "act",
    [
        "rm -rf notes",
        "mv notes other",
        "echo more >> notes/a",
        "truncate -s 0 notes/a",
        "chmod 000 notes/a notes",
        "rm notes/a; mkdir notes/a",
        "rm link; echo b > link",
        "mkdir -p deep/er; echo 1 > deep/er/b; chmod -R a-w deep",
        'here=$PWD; cd ..; rm -rf "$here"',
    ],
)
def test_the_next_trial_sees_nothing_of_what_one_did(project, act):
    project.write("notes/a", "a")
    (project.path / "link").symlink_to("notes/a")
    look = 'find . -printf "%p %y %m\\n" | sort; cat notes/a link'
    own_sweep(project, f'{look}; report "\\"loss\\": $x"\n{act}', values=(1, 2, 3))
    use(project, "as a user")
    before = users_files(project)
    project.run()
    logs = {project.cli("logs", trial).stdout for trial in range(3)}
    assert len(logs) == 1
    assert logs.pop().endswith("aa")
    assert users_files(project) == before


def test_a_generated_module_is_not_run_from_an_earlier_trials_bytecode(project):
    project.env.pop("PYTHONDONTWRITEBYTECODE", None)
    script = """
        echo "X = $x" > generated.py; touch -d 2020-01-01 generated.py
        python -c 'import generated, trimtab; trimtab.report(loss=generated.X)'
        test ! -e __pycache__/kernel.nbi || exit 1; touch __pycache__/kernel.nbi
    """
    own_sweep(project, script, values=(1, 2, 3))
    project.run()
    assert values(project) == {1: 1, 2: 2, 3: 3}


def test_a_replacement_of_the_same_size_and_time_and_a_hard_link_stay_the_trials_own(project):
    for name, text in (("config", "5"), ("other", "9"), ("table", "1")):
        os.utime(project.write(name, text), (1e9, 1e9))
    script = """
        if [ $x = 1 ]; then cp -p other config; ln table linked; else printf 7 | dd of=table status=none; fi
        report "\\"loss\\": $(cat config)"
    """
    own_sweep(project, script)
    project.run()
    assert values(project) == {1: 9, 2: 5}
    first = next(trial for trial in project.trials() if trial["params"]["x"] == 1)
    assert files_of(first) == {"files/config": "9", "files/linked": "1"}


def test_a_folder_above_that_only_a_config_names_is_private(project):
    project.write("../results/best", "0")
    project.write("../.cache/entry", "0")
    project.write("paths.yaml", "out: results")
    script = """
        for file in "../$(cut -c 6- paths.yaml)/best" ../.cache/entry; do echo $x >> $file; done
        report "\\"loss\\": $x"
    """
    own_sweep(project, script)
    before = users_files(project)
    project.run()
    assert (users_files(project), project.states()) == (before, ["succeeded"] * 2)


def test_the_folder_of_an_interpreter_is_not_taken_for_a_part_of_the_project(project):
    project.write("../other/notes", "1")
    project.write("../data/rows", "1")
    own_sweep(project, ": ../other/env/bin/python ../data/rows; find .. -maxdepth 1 -type l; report '\"loss\": 1'")
    project.run()
    assert project.cli("logs", 0).stdout == "../other\n"


def test_a_commit_that_a_trial_makes_is_its_own(project):
    git = "git -c user.name=a -c user.email=a@example.org"
    own_sweep(
        project,
        f'echo $x > result; git add result; {git} commit -qm trial; report "\\"loss\\": $(git rev-list --count HEAD)"',
    )
    subprocess.run(f"git init -q && git add . && {git} commit -qm first", shell=True, cwd=project.path, check=True)
    project.run()
    assert values(project) == {1: 2, 2: 2}
    state = subprocess.check_output("git log --format=%s; git status -suno", shell=True, cwd=project.path, text=True)
    assert state == "first\n"


def test_a_copy_of_a_folder_with_large_files_outlasts_the_run(project):
    for name in ("tuned", "frozen"):
        project.write(f"base/{name}", "0" * LARGE)
    own_sweep(project, 'cp -r base run; echo $x > run/tuned; report "\\"loss\\": $x"', values=(1,))
    before = users_files(project)
    project.run()
    kept = files_of(project.json("best"))
    assert (kept["files/run/tuned"], len(kept["files/run/frozen"])) == ("1\n", LARGE)
    assert users_files(project) == before


def test_edit_during_run(project):
    project.write("scale", "1")
    own_sweep(project, 'meet began 2; report "\\"loss\\": $(($(cat scale) * x))"', values=(1, 2, 3))
    run = project.start()
    wait_until((project.gates / "began-0").exists)
    project.write("scale", "100")
    project.write("trial.sh", "exit 1")
    (project.gates / "began-test").touch()
    assert run.wait() == 0
    assert values(project) == {1: 1, 2: 2, 3: 3}


def test_a_trial_reads_ignored_data_and_what_lies_around_the_project(project):
    project.write(".gitignore", "data\n")
    project.write("data/a", "1")
    project.write("../data/b", "20")
    project.write("../../far/c", "300")
    project.write("../../scratch/d", "4000")
    (project.path / "linked").symlink_to(project.path.parents[1] / "scratch")
    script = """
        name=$(echo raf | rev)
        report "\\"loss\\": $(($(cat data/a) + $(cat ../data/b) + $(cat ../../$name/c) + $(cat ../project/linked/d)))"
    """
    own_sweep(project, script, values=(1,))
    project.run()
    assert values(project) == {1: 4321}


@pytest.mark.parametrize("system", SYSTEMS)
def test_writes_above_the_project_and_through_its_links_are_the_trials_own(project, system):
    project.write("../models/last.pt", "0")
    project.write("../../scratch/old", "0")
    (project.path / "linked").symlink_to(project.path.parents[1] / "scratch")
    script = """
        for file in ../models/last.pt ../new.txt linked/old; do echo $x > $file; done
        echo $x > "$PROJECT/absolute-$x"
        meet saved 2
        report "\\"loss\\": $(cat ../models/last.pt ../new.txt linked/old | tr -d '\\n')"
    """
    own_sweep(project, script, limits={"concurrency": 2})
    use(project, system)
    project.run()
    assert values(project) == {1: 111, 2: 222}
    kept = ["files-above/1/models/last.pt", "files-above/1/new.txt", "files/linked/old"]
    assert files_of(project.json("best")) == dict.fromkeys(kept, "1\n")
    assert (project.lines("../models/last.pt"), project.lines("linked/old"), project.lines("../new.txt")) == (
        ["0"],
        ["0"],
        [],
    )
    assert project.lines("absolute-2") == ["2"]


def test_a_script_above_the_config_writes_beside_itself_in_private(project):
    project.write("../helpers.py", "OFFSET = 10")
    project.write(
        "../train.py",
        """
        import pathlib, helpers, trimtab
        beside = pathlib.Path(__file__).resolve().parent / "seen"
        with beside.open("a") as file:
            file.write("x")
        trimtab.report(loss=helpers.OFFSET + len(beside.read_text()))
        """,
    )
    project.sweep(command="python ../train.py", limits={"trials": 2})
    project.run()
    assert [trial["value"] for trial in project.trials()] == [11, 11]
    project.write("../helpers.py", "OFFSET = 20")
    assert "../helpers.py changed" in project.run(code=2).stderr


@pytest.mark.parametrize("system", SYSTEMS)
def test_files_survive_a_retry_at_the_same_absolute_path(project, system):
    crowd(project.path / "runs")
    script = """
        if [ $TRIMTAB_ATTEMPT = 0 ]; then
          mkdir out; echo $x > out/a; echo $x > runs/b; echo $x > ../c
          echo "$PWD/out/a" > where; ln -s "$PWD/out" latest
          exit 1
        fi
        report "\\"loss\\": $(cat "$(cat where)" runs/b ../c latest/a runs/7.txt | tr -d '\\n')"
    """
    own_sweep(project, script, limits={"retries": 1, "concurrency": 2})
    use(project, system)
    project.run()
    assert values(project) == {1: 11111, 2: 22221}
    assert Path(project.json("best")["dir"], "files/latest/a").read_text() == "1\n"
    assert "files/runs/7.txt" not in files_of(project.json("best"))


@pytest.mark.parametrize("killed", ["agent", "keeper", "both"])
def test_files_survive_the_death_of_what_supervises_the_trial(project, killed):
    script = """
        echo x >> marks
        [ $TRIMTAB_ATTEMPT != 0 ] || { touch "$GATES/began"; sleep 600; }
        report "\\"loss\\": $(wc -l < marks)"
    """
    own_sweep(project, script, values=(1,))
    run = project.start()
    wait_until((project.gates / "began").exists)
    processes = project.processes()
    keepers = [pid for pid in project.agents() if "--keeper" in processes[pid]]
    agents = [pid for pid in project.agents() if pid not in keepers]
    project.kill({"agent": agents, "keeper": keepers, "both": keepers + agents}[killed])
    assert run.wait() == 0
    assert values(project) == {1: 2}


def test_a_checkpoint_may_be_named_by_a_relative_path_as_the_trial_exits(project):
    script = 'mkdir saved; echo $x > saved/w; echo log > log; report "\\"loss\\": $x, \\"checkpoint\\": \\"saved\\""'
    own_sweep(project, script, values=range(20), limits={"concurrency": 2})
    project.run()
    for trial in project.trials():
        assert Path(trial["checkpoint"], "w").read_text() == f"{trial['params']['x']}\n"
        assert files_of(trial) == {"files/log": "log\n"}


def test_keep_trials_covers_what_trials_wrote(project):
    own_sweep(project, 'echo $x > w; report "\\"loss\\": $x"', values=(3, 1, 4, 2), checkpoints={"keep_trials": 2})
    project.run()
    assert {trial["value"] for trial in project.trials() if files_of(trial)} == {1, 2}
    project.cli("set", "checkpoints.keep_trials=1")
    project.run()
    assert {trial["value"] for trial in project.trials() if files_of(trial)} == {1}


def test_shared_paths_are_the_real_ones_and_do_not_count(project):
    script = """
        mkdir -p cache/downloads; touch cache/downloads/$x cache/own-$x; echo $x >> all.log
        meet saved 2
        report "\\"loss\\": $(ls cache cache/downloads | grep -c '[12]$'), \\"lines\\": $(wc -l < all.log)"
    """
    own_sweep(project, script, shared=["cache/downloads", "all.log"], limits={"concurrency": 2})
    project.run()
    assert [trial["metrics"] for trial in project.trials()] == [{"loss": 3, "lines": 2}] * 2
    assert sorted(path.name for path in project.path.glob("cache/**/*")) == ["1", "2", "downloads"]
    project.write("all.log", "edited")
    project.run()


def test_a_shared_path_may_lie_above_the_project(project):
    project.write("../results/old", "")
    own_sweep(
        project, 'touch ../cache/$x ../results/all/$x; report "\\"loss\\": $x"', shared=["../cache", "../results/all"]
    )
    project.run()
    assert [sorted(os.listdir(project.path.parent / name)) for name in ("cache", "results/all")] == [["1", "2"]] * 2


def test_sharing_everything_runs_in_place_and_still_counts_the_source(project):
    project.write("lib.sh", "scale=1")
    own_sweep(project, '. ./lib.sh; pwd >> places; report "\\"loss\\": $(wc -l < places)"', shared=["."])
    project.run()
    assert project.lines("places") == [str(project.path)] * 2
    project.write("places", "")
    project.run()
    project.write("lib.sh", "scale=2")
    assert "lib.sh changed" in project.run(code=2).stderr


@pytest.mark.parametrize(
    ("path", "complaint"),
    [("/data", "shared anyway"), ("..", "does not hold the project"), ("*.pt", "without wildcards")],
)
def test_a_shared_path_that_cannot_be_meant_is_refused(project, path, complaint):
    own_sweep(project, "true", shared=[path])
    assert complaint in project.run(code=2).stderr


def test_workdir_names_the_project(project):
    own_sweep(project, 'echo x >> seen; report "\\"loss\\": $(wc -l < seen)"', workdir="code")
    (project.path / "code").mkdir()
    shutil.move(project.path / "trial.sh", project.path / "code")
    project.run()
    assert values(project) == {1: 1, 2: 1}
    project.write("code/trial.sh", "true")
    assert "trial.sh changed" in project.run(code=2).stderr


def test_the_trials_of_a_pipelines_step_have_folders_of_their_own(pipeline):
    pipeline.define(tune=sweep('echo x >> seen; report "\\"loss\\": $(wc -l < seen)"'))
    pipeline.project.cli("run", "pipeline.yaml")
    trials = pipeline.project.json("trials", "pipeline")
    assert [(trial["value"], files_of(trial)) for trial in trials] == [(1, {"files/seen": "x\n"})] * 3


# ---- Large files and crowded folders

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
        touch log; [ $x = 1 ] || printf $x | dd of=saved/big.bin conv=notrunc status=none
        report '"loss": 1, "checkpoint": "{checkpoint}"'
    """
    own_sweep(project, script, values=(1,) if system == "without overlays" else (1, 2, 3))
    use(project, system)
    before = users_files(project)
    project.run()
    assert users_files(project) == before
    for trial in project.trials():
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


# ---- Functions

FUNCTION = """
    import os, pathlib
    HERE = pathlib.Path(__file__).parent
    {at_import}
    def main(params):
        for path in (HERE / "beside", pathlib.Path("out/relative")):
            with path.open("a") as file:
                file.write("x")
        return {{"loss": len((HERE / "beside").read_text() + open("out/relative").read()), "parent": os.getppid()}}
"""


@pytest.mark.parametrize(("at_import", "parents"), [("", 1), ("open('out/log', 'a').write('imported')", 3)])
def test_forked_trials_have_folders_of_their_own(project, at_import, parents):
    project.write("train.py", FUNCTION.format(at_import=f"os.makedirs('out', exist_ok=True); {at_import}"))
    project.sweep(function={"name": "train:main", "python": sys.executable}, limits={"trials": 3})
    project.run()
    written = {"files/beside": "x", "files/out/relative": "x"} | ({"files/out/log": "imported"} if at_import else {})
    assert [(trial["value"], files_of(trial)) for trial in project.trials()] == [(2, written)] * 3
    assert ("importing it writes out/log" in project.cli("logs", 2).stdout) == (parents == 3)
    assert len({trial["metrics"]["parent"] for trial in project.trials()}) == 1


def test_tune_gives_paths_made_from_the_scripts_own_in_the_trials_folder(project):
    call = """
    import trimtab
    print([trial.value for trial in trimtab.tune(main, {"x": [1, 2]}, metric="loss", progress=False).trials])
    """
    project.write("out/keep", "")
    project.write("script.py", FUNCTION.format(at_import="") + call)
    project.program = [sys.executable]
    project.env.update(TRIMTAB_BIN=BINARY, PYTHONPATH=str(Path(__file__).parents[2] / "python"))
    assert project.cli("script.py").stdout == "[2.0, 2.0]\n"
    assert not (project.path / "beside").exists()


@pytest.mark.parametrize("path", ["MODELS / 'm'", "paths.MODELS / 'm'", "MODEL", "OTHER"])
def test_tune_gives_paths_made_from_a_modules_own_in_the_trials_folder(project, path):
    project.write("../src/paths.py", "import pathlib\nMODELS = pathlib.Path(__file__).resolve().parents[1] / 'models'")
    project.write("../models/keep", "")
    script = f"""
        import sys, trimtab
        sys.path.append("../src")
        import paths
        from paths import MODELS
        MODEL = MODELS / "m"
        OTHER = paths.MODELS / "m"
        def main(params):
            with open({path}, "a") as file:
                return file.write("x") and file.tell()
        print([trial.value for trial in trimtab.tune(main, {{"x": [1, 2]}}, progress=False).trials])
    """
    project.write("script.py", script)
    project.program = [sys.executable]
    project.env.update(TRIMTAB_BIN=BINARY, PYTHONPATH=str(Path(__file__).parents[2] / "python"))
    assert project.cli("script.py").stdout == "[1.0, 1.0]\n"
    assert os.listdir(project.path.parent / "models") == ["keep"]


@pytest.mark.parametrize("way", ["path", "finder"])
def test_an_editable_install_is_imported_from_the_snapshot(project, way):
    project.write("src/pkg/__init__.py", "import os\nSCALE = 1\nopen(os.path.dirname(__file__) + '/seen', 'w')")
    project.program = [sys.executable]
    project.cli("-m", "venv", "--without-pip", ".venv")
    project.program = [BINARY]
    (packages,) = project.path.glob(".venv/lib/*/site-packages")
    finder = f"""
        import importlib.machinery, os, sys
        MAPPING = {{"pkg": "{project.path}/src/pkg"}}
        class Finder:
            def find_spec(name, path=None, target=None):
                if name in MAPPING:
                    return importlib.machinery.PathFinder.find_spec(name, [os.path.dirname(MAPPING[name])])
        sys.meta_path.append(Finder)
    """
    project.write(packages / "__editable___pkg_finder.py", finder)
    (packages / "pkg.pth").write_text(f"{project.path}/src\n" if way == "path" else "import __editable___pkg_finder\n")
    project.write("train.py", "import pkg, trimtab\ntrimtab.report(loss=pkg.SCALE)")
    project.sweep(command=".venv/bin/python train.py", limits={"trials": 1})
    project.run()
    assert files_of(project.json("best")) == {"files/src/pkg/seen": ""}
    project.write("src/pkg/__init__.py", "SCALE = 2")
    assert "src/pkg/__init__.py changed" in project.run(code=2).stderr
