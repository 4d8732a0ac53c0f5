"""Each trial works in a folder of its own, which shows the project as a run by hand would find it."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest
from harness import wait_until
from own_folders import LARGE, SYSTEMS, crowd, files_of, own_sweep, use, users_files, values
from own_folders import room_around as room_around
from pipelines import sweep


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
