"""`function:` trials are forks of a parent that has paid for the imports, and keep every promise of a command."""

import json
import os
import signal
from pathlib import Path

import pytest
from harness import wait_until

PRELUDE = """
import os, sys, time, trimtab

def real(name):
    return os.path.join(os.environ["PROJECT"], name)

def note(name, text):
    with open(real(name), "a") as file:
        print(text, file=file)

def await_file(name):
    while not os.path.exists(real(name)):
        time.sleep(0.01)

def trial_id():
    return int(os.environ["TRIMTAB_TRIAL_ID"])

note("imports", os.getpid())
"""


def sweep(project, source, trials=3, limits=None, **config):
    project.write("train.py", PRELUDE + project.write("train.py", source).read_text())
    project.sweep(**{"function": "train:main", "limits": {"trials": trials, **(limits or {})}, **config})


def metric(project, name):
    return [trial["metrics"].get(name) for trial in project.trials()]


def is_alive(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    except OSError:
        return False


def test_the_import_is_paid_once_and_each_trial_is_a_process_of_its_own(project):
    source = """
        seen = []
        def main(params):
            seen.append(params)
            print("trial", trial_id(), sys.stdin.read())
            return {"loss": params["x"], "pid": os.getpid(), "parent": os.getppid(), "seen": len(seen)}
    """
    sweep(project, source, trials=6)
    project.run()
    [parent] = project.lines("imports")
    trials = project.trials()
    assert [trial["value"] for trial in trials] == [trial["params"]["x"] for trial in trials]
    assert metric(project, "seen") == [1] * 6
    assert metric(project, "parent") == [int(parent)] * 6
    assert metric(project, "pid") == [trial["attempts"][0]["pid"] for trial in trials]
    assert len(set(metric(project, "pid"))) == 6
    assert project.cli("logs", 4).stdout.strip() == "trial 4"


def test_each_way_to_die_costs_one_trial_and_is_named(project):
    source = """
        import ctypes
        def helper():
            raise KeyError("no such column")
        ENDS = [lambda: 1, helper, lambda: ctypes.string_at(0), lambda: os._exit(7), lambda: sys.exit("tired"),
                lambda: "text", lambda: None, lambda: 2]
        def main(params):
            return ENDS[trial_id()]()
    """
    sweep(project, source, trials=8)
    project.run()
    assert project.states() == ["succeeded", *["failed"] * 6, "succeeded"]
    causes = ["KeyError: 'no such column'", "SIGSEGV", "code 7", "code 1: tired", "must return a number", "without"]
    for trial, cause in zip(project.trials()[1:], causes, strict=False):
        assert cause in trial["reason"]
    traceback = project.cli("logs", 1).stdout
    assert 'raise KeyError("no such column")' in traceback
    assert all("train.py" in line for line in traceback.splitlines() if line.startswith("  File"))
    assert 'train.py", line' in project.cli("logs", 2).stdout
    assert len(project.lines("imports")) == 1


def test_a_trial_that_ignores_sigterm_is_killed_with_all_that_it_started(project):
    source = """
        import signal, subprocess
        def main(params):
            if trial_id() == 1:
                signal.signal(signal.SIGTERM, signal.SIG_IGN)
                note("pids", subprocess.Popen(["sleep", "1000"], start_new_session=True).pid)
                note("pids", os.getpid())
                await_file("never")
            return {"loss": 1, "alive": [os.path.exists(f"/proc/{pid.strip()}") for pid in open(real("pids"))]}
    """
    sweep(project, source, limits={"grace": "200ms"})
    project.touch("pids")
    run = project.start()
    wait_until(lambda: len(project.lines("pids")) == 2)
    project.cli("cancel", 1)
    assert run.wait() == 0
    assert project.states() == ["succeeded", "canceled", "succeeded"]
    assert metric(project, "alive")[2] == [False, False]


def test_a_daemon_is_ended_before_the_next_trial_and_the_parent_stays(project):
    source = """
        def main(params):
            alive = [os.path.exists(f"/proc/{pid.strip()}") for pid in open(real("pids"))]
            os.system("setsid sleep 1000 & echo $! >> $PROJECT/pids")
            return sum(alive)
    """
    sweep(project, source)
    project.touch("pids")
    project.run()
    assert metric(project, "loss") == [0, 0, 0]
    assert len(project.lines("imports")) == 1


@pytest.mark.parametrize("hangs", ["await_file('never')\ndef main(p): pass", "def main(p): await_file('never')"])
def test_the_time_limit_holds_in_the_import_and_in_the_function(project, hangs):
    sweep(project, hangs, trials=2, limits={"trial_time": "500ms"})
    project.run(code=1)
    assert project.states() == ["timed_out"] * 2


WAITS_IN_TRIAL_1 = """
    def main(params):
        if trial_id() == 1 and os.environ["TRIMTAB_ATTEMPT"] == "0":
            import signal
            signal.signal(signal.SIGTERM, signal.SIG_IGN)
            note("waiting", f"{os.getpid()} {os.getppid()}")
            await_file("go")
            trimtab.report(loss=1)
            sys.exit(int(open(real("go")).read() or 0))
        return 1
"""


def start_and_await_trial_1(project):
    sweep(project, WAITS_IN_TRIAL_1, limits={"grace": "200ms"})
    run = project.start()
    trial, parent = map(int, wait_until(lambda: project.lines("waiting"))[0].split())
    return run, trial, parent


@pytest.mark.parametrize("blow", [signal.SIGKILL, signal.SIGTERM])
def test_a_trial_outlives_its_parent_and_keeps_its_exit_status(project, blow):
    run, _, parent = start_and_await_trial_1(project)
    os.kill(parent, blow)
    wait_until(lambda: not is_alive(parent))
    project.write("go.draft", "5").rename(project.path / "go")
    assert run.wait() == 0
    assert [trial["attempts"][0]["exit_code"] for trial in project.trials()] == [0, 5, 0]


def test_a_suspended_parent_cannot_keep_a_trial_from_ending(project):
    run, _, parent = start_and_await_trial_1(project)
    os.kill(parent, signal.SIGSTOP)
    project.cli("cancel", 1)
    assert run.wait() == 0
    assert project.states() == ["succeeded", "canceled", "succeeded"]


def test_a_trial_outlives_the_controller(project):
    run, trial, _ = start_and_await_trial_1(project)
    run.kill()
    run.wait()
    project.touch("go")
    wait_until(lambda: not is_alive(trial))
    project.run()
    assert [len(trial["attempts"]) for trial in project.trials()] == [1, 1, 1]
    assert project.states() == ["succeeded"] * 3


@pytest.mark.parametrize("victims", [["--home"], ["--keeper"], ["--home", "--keeper"]])
def test_a_trial_ends_with_its_agent_or_keeper_and_runs_again(project, victims):
    run, trial, parent = start_and_await_trial_1(project)
    processes = project.processes()
    project.kill([pid for pid in project.agents() if set(victims) & set(processes[pid])])
    assert run.wait() == 0
    assert not is_alive(trial) and not is_alive(parent)
    assert [attempt["state"] for attempt in project.trials()[1]["attempts"]] == ["lost", "succeeded"]


@pytest.mark.parametrize(("shared", "losses"), [([], [1, 1, 1, 1]), (["."], [1, 1, 2, 2])])
def test_an_edit_reaches_only_trials_that_run_in_place_and_is_refused_in_the_next_run(project, shared, losses):
    project.write("helper.py", "VALUE = 1\n")
    source = """
        import helper
        def main(params):
            if trial_id() == 1:
                note("helper.py", "VALUE = 2")
            return helper.VALUE
    """
    sweep(project, source, trials=4, shared=shared)
    project.run()
    assert metric(project, "loss") == losses
    project.write("train.py", "def main(params): return 3")
    assert "train.py changed" in project.run(code=2).stderr


@pytest.mark.parametrize("seed", [None, 7])
def test_random_states_are_those_of_a_fresh_process(project, seed):
    source = f"""
        import random, numpy
        if {seed}:
            random.seed({seed})
            numpy.random.seed({seed})
        own, modern, legacy = random.Random({seed}), numpy.random.default_rng({seed}), numpy.random.RandomState({seed})
        def main(params):
            return {{"loss": 0, "draws": [each.random() for each in (random, numpy.random, own, modern, legacy)]}}
    """
    sweep(project, source)
    project.run()
    assert len(project.lines("imports")) == 1
    assert [len(set(draws)) for draws in zip(*metric(project, "draws"), strict=True)] == [1 if seed else 3] * 5


@pytest.mark.parametrize(
    ("at_import", "named"),
    [
        ("trimtab.params()", "reads TRIMTAB_PARAMS"),
        (
            "import threading; threading.Thread(None, time.sleep, 'feeder', [1000], daemon=True).start()",
            "feeder",
        ),
        ("import _thread; _thread.start_new_thread(time.sleep, (1000,))", "a library's own thread"),
        ("import subprocess; subprocess.Popen(['sleep', '1000'])", "child process"),
        ("import socket; kept = socket.socketpair()", "socket:"),
        ("import types; sys.modules['torch.cuda'] = types.SimpleNamespace(is_initialized=lambda: True)", "GPU"),
    ],
)
def test_an_import_that_a_fork_would_break_is_repeated_and_the_log_says_why(project, at_import, named):
    sweep(project, at_import + "\ndef main(params): return {'loss': params['x'], 'pid': os.getpid()}", trials=2)
    project.run()
    assert project.lines("imports") == list(map(str, metric(project, "pid")))
    assert named in project.cli("logs", 1).stdout


def test_files_and_exit_handlers_behave_as_in_a_fresh_process(project):
    project.write("rows.txt", "a\nb\n")
    source = """
        import atexit, tempfile, threading
        rows, journal, scratch = open("rows.txt"), open(real("journal"), "a"), tempfile.TemporaryDirectory(dir=".")
        environment = dict(os.environ)
        journal.write("imported\\n")
        def main(params):
            global unclosed
            unclosed = open(real("unclosed"), "a")
            for file in (journal, unclosed):
                file.write("trial\\n")
            atexit.register(note, "handlers", "ran")
            threading.Timer(0.05, note, ["threads", "ran"]).start()
            return len(rows.readlines()) + os.path.isdir(scratch.name)
    """
    sweep(project, source)
    project.run()
    assert metric(project, "loss") == [3, 3, 3]
    assert project.lines("journal") == ["imported", "trial", "trial", "trial"]
    assert [len(project.lines(name)) for name in ("imports", "unclosed", "handlers", "threads")] == [1, 3, 3, 3]
    assert not list(project.path.glob("tmp*"))


def test_what_a_library_reads_at_import_is_the_trials_own(project):
    project.stand_in_gpus(2)
    source = """
        at_import = [os.environ[name] for name in ("CUDA_VISIBLE_DEVICES", "OMP_NUM_THREADS", "FROM_SETUP")]
        def main(params):
            note("begun", "")
            while len(open(real("begun")).readlines()) < 2:
                time.sleep(0.01)
            return {"loss": 1, "at_import": at_import}
    """
    project.env.pop("OMP_NUM_THREADS", None)
    executor = {"type": "local", "cpus": 6}
    sweep(project, source, 12, resources={"gpus": 1, "cpus": 3}, executor=executor, setup="export FROM_SETUP=yes")
    project.run()
    expected = [[*trial["attempts"][0]["gpus"], "3", "yes"] for trial in project.trials()]
    assert metric(project, "at_import") == expected
    assert len(project.lines("imports")) == 2


def test_an_env_that_differs_between_trials_is_honoured_with_a_warning(project):
    sweep(project, "X = float(os.environ['X'])\ndef main(): return X", env={"X": "${{ params.x }}"})
    assert "import the function anew, since 'env' differs" in project.run().stderr
    assert metric(project, "loss") == [trial["params"]["x"] for trial in project.trials()]


def test_the_parent_learns_what_an_installed_package_imports_late(project):
    project.write("site-packages/library/__init__.py", "def fit():\n    from . import heavy\n")
    project.write("site-packages/library/heavy.py", f"open('{project.path}/heavy', 'a').write('imported\\n')")
    sweep(project, "import library\ndef main(p): return library.fit() or 1", 5, env={"PYTHONPATH": "site-packages"})
    project.run()
    assert len(project.lines("heavy")) == 2


def test_checkpoints_and_a_scheduler_work_with_a_generator(project):
    source = """
        def main(params):
            assert (trimtab.restore() is None) == (trimtab.step() == 0)
            for step in range(trimtab.step() + 1, 5):
                with trimtab.checkpoint() as folder:
                    note(folder + "/state", step)
                yield {"step": step, "loss": params["x"] / step}
    """
    sweep(
        project, source, trials=4, scheduler={"name": "hyperband", "max_step": 4, "min_step": 1, "reduction_factor": 2}
    )
    project.run()
    best = project.json("best")
    assert best["step"] == 4 and best["attempts"][-1]["from_step"] > 0
    assert "failed" not in project.states()
    assert len(project.lines("imports")) == 1


@pytest.mark.parametrize(("shared", "imports"), [([], 6), (["."], 2)])
def test_a_gangs_workers_meet_anew_for_each_trial_and_are_forks_where_they_run_in_place(project, shared, imports):
    source = """
        import socket
        RANK = int(os.environ["RANK"])
        def main(params):
            meeting = os.environ["MASTER_ADDR"], int(os.environ["MASTER_PORT"])
            if RANK == 0:
                return int(socket.create_server(meeting).accept()[0].recv(9))
            while (link := socket.socket()).connect_ex(meeting):
                time.sleep(0.01)
            link.send(b"%d" % trial_id())
    """
    sweep(project, source, resources={"workers": 2}, shared=shared)
    project.run()
    assert metric(project, "loss") == [0, 1, 2]
    assert len(project.lines("imports")) == imports


def test_a_fork_starts_in_the_folder_that_the_import_changed_into(project):
    project.write("data/rows", "7")
    sweep(project, "os.chdir('data')\ndef main(): return int(open('rows').read())")
    project.run()
    assert (metric(project, "loss"), len(project.lines("imports"))) == ([7, 7, 7], 1)


def test_a_file_in_a_folder_and_a_pipelines_plain_step(project):
    project.write("src/tools.py", "VALUE = 4")
    project.write("src/fit.py", "import tools\nclass Model:\n    fit = staticmethod(lambda params: tools.VALUE)")
    project.write("prepare.py", "def main(): print('prepared')")
    tune = json.loads(project.sweep(function="src/fit.py:Model.fit", limits={"trials": 1}).read_text())
    steps = {"prepare": {"function": {"name": "prepare:main", "python": "python"}}, "tune": tune}
    project.write("sweep.yaml", json.dumps({"steps": steps}))
    project.run()
    assert project.json("best")["value"] == 4
    assert "prepared" in project.cli("logs", "--step", "prepare").stdout


@pytest.mark.parametrize(
    ("config", "code", "message"),
    [
        ({"function": "train.main"}, 2, "must be MODULE:FUNCTION"),
        ({"function": "trian.py:main"}, 2, "there is no file 'trian.py'"),
        ({"function": "train:main", "command": "true"}, 2, "keep one of the two"),
        ({"function": "train:mian"}, 1, "has no attribute 'mian'"),
        ({"function": "absent:main"}, 1, "No module named 'absent'"),
        ({"function": "train:os"}, 1, "train:os is no function"),
        ({"function": "train:by_name"}, 1, "by_name() takes 0 positional arguments"),
    ],
)
def test_mistakes_are_named(project, config, code, message):
    sweep(project, "def main(params): return 1\ndef by_name(*, x=1): return x", trials=1, **config)
    assert message in project.run(code=code).stderr
