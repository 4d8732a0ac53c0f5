"""trimtab.tune, run and load, from scripts, a terminal and a Jupyter kernel."""

import os
import pty
import shutil
import signal
import subprocess
import sys
import tempfile
import textwrap
from pathlib import Path
from xml.etree import ElementTree

import pytest
from harness import BINARY, PATIENCE, ROOT, wait_until
from jupyter_client.manager import KernelManager

PRELUDE = """
import os, sys, time, trimtab
SPACE = {"x": {"type": "float", "low": 0, "high": 1}}
"""


@pytest.fixture
def script(project):
    """Writes and runs script.py, which has no __main__ guard."""
    project.env["PYTHONPATH"] = str(ROOT / "python")
    project.env["PATH"] = os.pathsep.join([str(Path(BINARY).parent), os.defpath])  # as if never activated

    def run(source=None, *arguments, code=0, start=None):
        if source is not None:
            project.write("script.py", PRELUDE + textwrap.dedent(source))
        words, options = [sys.executable, "script.py", *arguments], {"cwd": project.path, "env": project.env}
        if start is not None:
            return subprocess.Popen(words, **options, **start)
        done = subprocess.run(words, **options, capture_output=True, text=True, timeout=PATIENCE, check=False)
        assert done.returncode == code, done.stdout + done.stderr
        return done

    return run


def test_a_closure_is_tuned_and_its_results_are_objects_and_a_frame(project, script):
    project.write("helper.py", "def square(x): return x * x")
    done = script("""
        import math, pickle, numpy, helper
        open("script-ran", "a").write("once\\n")
        class Model:
            pass
        def make(centre):
            def objective(params):
                assert type(pickle.loads(pickle.dumps(Model()))) is Model
                for step in (1, 2):
                    trimtab.report(step=step, loss=9, odd=math.nan)
                return {"loss": helper.square(params["x"] - centre[0]), "prefix": sys.prefix}
            return objective
        space = {**SPACE, "width": numpy.array([8, 16]), "depth": range(2), "mark": "é😀NaN"}
        result = trimtab.tune(make(numpy.array([0.3])), space, metric="loss", trials=6, concurrency=2, seed=1)
        assert (result.name, result.state, result.counts["succeeded"]) == ("objective", "finished", 6)
        best = result.best
        assert best.value == min(trial.value for trial in result.trials) == helper.square(best.params["x"] - 0.3)
        assert (best.step, best.metrics["prefix"], best.params["mark"]) == (2, sys.prefix, "é😀NaN")
        assert math.isnan(best.metrics["odd"]) and best.error is None
        assert [report["loss"] for report in result.reports(best)] == [9, 9, best.value]
        frame = result.to_pandas()
        assert list(frame["id"]) == list(range(6)) and frame["metrics.loss"].min() == best.value
        assert set(frame["params.width"]) <= {8, 16}
        assert trimtab.load("objective").best.id == trimtab.load().best.id == best.id
    """)
    assert "trial 5 succeeded" in done.stdout
    [warning] = done.stderr.splitlines()
    assert warning.startswith("warning: parameters 'width', 'depth', 'mark' have had no effect")
    assert project.lines("script-ran") == ["once"]
    assert project.json("status", "objective")["counts"]["succeeded"] == 6


MEANING = """
    import dataclasses, enum, functools, helper
    WORDS, SCALE, unused = {"a", "b", "c", "d"}, 2, 1
    class Kind(enum.Enum):
        ONE = 1
    @dataclasses.dataclass
    class Model:
        offset: int = 10
        @functools.cached_property
        def score(self): return self.offset + Kind.ONE.value
    @functools.cache
    def inner(x):
        "Before."
        return x * SCALE
    def objective(params):
        return inner(params["x"]) + len(WORDS) + Model().score + helper.VALUE
    options = eval(sys.argv[1])
    print(len(trimtab.tune(objective, SPACE, progress=False, **options).trials))
"""


def test_the_same_call_continues_and_a_change_of_meaning_is_refused(project, script):
    project.write("helper.py", "VALUE = 1")
    assert script(MEANING, "dict(trials=2)").stdout == "2\n"
    harmless = "\n    # moved down\n" + MEANING.replace("Before.", "After.").replace("2, 1", "2, 5")
    assert script(harmless, "dict(trials=3)").stdout == "3\n"
    for old, new, named in [
        ("x * SCALE", "x + SCALE", "the function inner changed"),
        ("2, 1", "3, 1", "the value of SCALE changed"),
        ("= 10", "= 11", "the class Model changed"),
    ]:
        refusal = script(MEANING.replace(old, new), "dict(trials=4)", code=1).stderr
        assert named in refusal and "ValueError" in refusal and "fresh=True" in refusal
    project.write("helper.py", "VALUE = 20")
    assert "the module helper changed" in script(MEANING, "dict(trials=4)", code=1).stderr
    assert script(None, "dict(trials=4, accept_changes=True)").stdout == "4\n"
    assert [trial["value"] > 30 for trial in project.json("trials")] == [False, False, False, True]
    assert script(None, "dict(trials=1, fresh=True)").stdout == "1\n"
    assert len(list(project.path.glob(".trimtab/objective/function/*"))) == 1


def test_using_a_class_or_a_matrix_is_no_change_to_it(script):
    source = """
        import enum, scipy.sparse
        rows = scipy.sparse.csr_matrix(([1, int(sys.argv[1])], [1, 0], [0, 2]))
        class Part(enum.Flag):
            HEAD, TAIL = 1, int(sys.argv[1])
        class Model:
            def fit(self): return Part.TAIL.value + rows.nnz
        trimtab.tune(Model().fit, SPACE, trials=1)
        Model.__annotations__, Part.HEAD | Part.TAIL, rows.max()
        assert trimtab.tune(Model().fit, SPACE, trials=2).counts["succeeded"] == 2
    """
    script(source, "2")
    refusal = script(source, "4", code=1).stderr
    assert "the class Part changed" in refusal and "of rows changed" in refusal and "name=..." in refusal


def test_a_failure_shows_the_functions_own_traceback_and_a_mended_one_goes_on(project, script):
    source = """
        def objective(params):
            return 1 / (params["n"] * 0)
        result = trimtab.tune(objective, {"n": [0, 1]}, search="grid")
        assert "ZeroDivisionError" in result.trials[0].error and result.best.params == {"n": 1}
    """
    failure = script(source, code=1).stderr
    assert "NoResult" in failure and 'return 1 / (params["n"] * 0)' in failure
    assert "trimtab/call" not in failure
    assert 'return 1 / (params["n"] * 1)' in script(source.replace("* 0", "* 1")).stderr


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ("tune(lambda p: lock, SPACE)", "TypeError: the value of lock cannot be sent"),
        ("tune(lambda p: measure(p), SPACE)", "TypeError: the value of measure cannot be sent"),
        ("tune(SPACE, abs)", "TypeError: tune takes the function first"),
        ("tune(abs, {'x': [abs]})", "use a name to stand for it"),
        ("tune(abs, {'x': {'type': 'float', 'low': 2, 'high': 1}})", "ValueError: "),
        ("tune(abs, SPACE, schedular='asha')", "did you mean 'scheduler'"),
        ("tune(abs, SPACE, n_trials=3)", "unknown key 'n_trials'\n  hint: did you mean trials=...?"),
        ("tune(type('Model', (), {'lock': lock}), SPACE)", "TypeError: the class Model cannot be sent"),
        ("tune(abs, SPACE, metric='loss', goal='down')", "'goal' must be one of minimize"),
        ("tune(abs, SPACE, limits=3)", "ValueError: 'limits' must be a dict"),
        ("tune(lambda x, y: x, SPACE)", "one dict of parameters, but it takes (x, y)"),
        ("tune(lambda *, x=1: x, SPACE)", "one dict of parameters, but it takes (*, x=1)"),
        ("run('absent.yaml')", "ValueError: cannot read the config file"),
        ("load('absent')", "ValueError: 'absent' is no config file"),
    ],
)
def test_mistakes_raise_and_leave_no_experiment(project, script, call, message):
    source = "import functools, threading\nlock, measure = threading.Lock(), functools.singledispatch(lambda x: x)"
    assert message in script(f"{source}\ntrimtab.{call}", code=1).stderr
    assert not list(project.path.glob(".trimtab/*"))


def test_a_result_under_another_name_points_to_the_argument(script):
    assert "metric=..." in script("trimtab.tune(lambda p: {'loss': 1}, SPACE, trials=1)", code=1).stderr


@pytest.mark.parametrize("method", ["fork", "spawn", "forkserver"])
def test_a_trials_own_worker_processes_know_the_scripts_definitions(script, method):
    source = """
        import concurrent.futures, dataclasses, multiprocessing
        METHOD = sys.argv[1]
        @dataclasses.dataclass
        class Row:
            size: int
        def doubled(row):
            return Row(2 * row.size)
        def objective(params):
            with concurrent.futures.ProcessPoolExecutor(1, multiprocessing.get_context(METHOD)) as pool:
                row = pool.submit(doubled, Row(params["n"])).result()
            assert type(row) is Row
            return row.size
        assert sorted(trial.value for trial in trimtab.tune(objective, {"n": [1, 2]}, search="grid").trials) == [2, 4]
    """
    script(source, method)


def test_another_function_of_the_same_module_is_a_change(project, script):
    project.write("models.py", "def small(params): return 1\ndef large(params): return 2")
    source = "import models\ntrimtab.tune(getattr(models, sys.argv[1]), SPACE, name='model', trials=1)"
    script(source, "small")
    assert "the object that is called changed" in script(None, "large", code=1).stderr


def test_the_example_runs_from_python_and_from_its_file(project, script):
    shutil.copytree(ROOT / "examples/function", project.path, dirs_exist_ok=True, ignore=shutil.ignore_patterns(".*"))
    (project.path / "script.py").write_text((project.path / "tune_forest.py").read_text())
    assert "state='succeeded'" in script(None, "2").stdout
    script("assert trimtab.run('forest.yaml', trials=2, set={'seed': 1}).best.value > 0.5")


def test_a_module_that_tunes_as_it_is_imported_is_told_so(project, script):
    project.write("study.py", "import trimtab\ndef f(p): return 1\ntrimtab.tune(f, {'x': [1]})")
    assert 'if __name__ == "__main__"' in script("import study", code=1).stderr


WAITING = """
    def objective(params):
        if trimtab.restore() is None and os.environ["TRIMTAB_TRIAL_ID"] == "1":
            with trimtab.checkpoint():
                pass
            trimtab.report(step=1, value=5)
            open(os.environ["PROJECT"] + "/waiting", "w").close()
            while not os.path.exists(os.environ["PROJECT"] + "/go"):
                time.sleep(0.01)
        return params["x"]
    result = trimtab.tune(objective, SPACE, trials=3)
"""


def test_ctrl_c_on_a_terminal_leaves_a_run_that_continues(project, script):
    ours, theirs = pty.openpty()
    project.env["TERM"] = "xterm"
    process = script(WAITING, start={"stdout": theirs, "stderr": theirs, "start_new_session": True})
    os.close(theirs)
    shown = b""
    # The first trial shows a step 1 too, and an interrupt before the second's checkpoint would leave it waiting.
    while b"1/3 trials" not in shown or b"step 1" not in shown or not (project.path / "waiting").exists():
        shown += os.read(ours, 4096)
    os.killpg(process.pid, signal.SIGINT)
    while b"KeyboardInterrupt" not in shown:
        shown += os.read(ours, 4096)
    assert process.wait() == -signal.SIGINT
    os.close(ours)
    assert project.json("status")["state"] == "interrupted"
    script()
    assert [attempt["from_step"] for attempt in project.json("trials")[1]["attempts"]] == [0, 1]


def test_trials_outlive_a_caller_that_is_killed(project, script):
    process = script(WAITING, start={"stdout": subprocess.DEVNULL})
    wait_until((project.path / "waiting").exists)
    assert "is held by" in script(code=1).stderr
    process.kill()
    process.wait()
    project.touch("go")
    script()
    assert [[each["state"] for each in trial["attempts"]] for trial in project.json("trials")] == [["succeeded"]] * 3


def test_a_host_needs_neither_trimtab_nor_cloudpickle(project, script):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", project.path / "bare"], check=True)
    script("""
        class Model:
            size = 3
        objective = lambda params: {"value": Model.size, "sdk": trimtab.__file__}
        best = trimtab.tune(objective, SPACE, trials=1, python="bare/bin/python", env={"PYTHONPATH": ""}).best
        assert best.value == 3 and "bundled" in best.metrics["sdk"]
    """)


def test_several_objectives_and_a_config_file(project, script):
    project.write("train.py", "def main(params): return params['x']")
    project.sweep(function="train:main")
    script("""
        both = trimtab.tune(lambda p: (p["n"], p["n"]), {"n": [1, 2]}, goal=["minimize", "maximize"], dir="both")
        assert sorted(trial.values for trial in both.pareto) == [[1, 1], [2, 2]]
        result = trimtab.run("sweep.yaml", trials=2, set={"space.x": [0.25, 0.5]})
        assert result.best.value == trimtab.load("sweep.yaml").best.value == 0.25
    """)


def test_a_pipeline_gives_its_steps(project, script):
    project.write("sweep.yaml", "steps: {make: {command: 'echo 7 > ${{ outputs.out }}/n', outputs: [out]}}")
    script("""
        result = trimtab.run("sweep.yaml")
        assert open(result.steps["make"]["outputs"]["out"] + "/n").read() == "7\\n"
        assert trimtab.load("sweep.yaml", step="make").trials[0].state == "succeeded"
    """)


def test_importing_the_package_loads_only_the_standard_library_and_little_of_that(script):
    loaded = script(
        "assert {'tune', 'load', 'Study', 'report'} <= set(dir(trimtab)); print(*sys.modules)"
    ).stdout.split()
    assert {name for name in loaded if "trimtab" in name} == {
        "trimtab",
        "trimtab._trial",
        "trimtab._agent_link",
        "trimtab._parameters",
        "trimtab._watched_params",
        "trimtab._report_text",
        "trimtab._steps",
    }
    assert not {"cloudpickle", "subprocess", "typing"} & set(loaded)


class Notebook:
    def __init__(self, project):
        self._sockets = tempfile.TemporaryDirectory()  # a socket's path must be short
        sockets = os.path.join(self._sockets.name, "kernel")
        env = {**project.env, "IPYTHONDIR": str(project.path / ".ipython")}
        self.manager = KernelManager(transport="ipc", connection_file=str(project.path / "kernel.json"), ip=sockets)
        self.manager.start_kernel(cwd=project.path, env=env)
        self.client = self.manager.client()
        self.client.start_channels()
        self.client.wait_for_ready(PATIENCE)
        self.is_waiting = (project.path / "waiting").exists
        self.run(PRELUDE)

    def run(self, source, interrupt_at=None):
        """Returns the cell's outputs as text, by their kind."""
        outputs = {}

        def take(message):
            nonlocal interrupt_at
            content = message["content"]
            text = content.get("text") or content.get("data", {}).get("text/html") or content.get("evalue", "")
            outputs.setdefault(message["msg_type"], []).append(content.get("ename", "") + text)
            if interrupt_at is not None and interrupt_at in text and self.is_waiting():
                self.manager.interrupt_kernel()
                interrupt_at = None

        # With stop_on_error the kernel skips a cell that arrives just after one that failed.
        cell = textwrap.dedent(source)
        self.client.execute_interactive(cell, stop_on_error=False, output_hook=take, timeout=PATIENCE)
        return outputs

    def close(self):
        self.client.stop_channels()
        self.manager.shutdown_kernel(now=True)
        self._sockets.cleanup()


def test_a_notebook_shows_progress_and_continues_after_an_interrupt_and_a_restart(project, script):
    notebook = Notebook(project)
    try:
        outputs = notebook.run(WAITING, interrupt_at="1/3")
        assert outputs["error"] == ["KeyboardInterrupt"]
        assert len(outputs["display_data"]) == 1 and "interrupted" in outputs["update_display_data"][-1]
        outputs = notebook.run("""
            def broken(params):
                raise ValueError("<b>" + params["word"])
            trimtab.tune(broken, {"word": ["bad"]})
        """)
        assert 'raise ValueError("<b>" + params["word"])' in outputs["error"][0]
        shown = (outputs["display_data"] + outputs.get("update_display_data", []))[-1]
        assert "&lt;b&gt;bad" in shown
        outputs = notebook.run("def magic(params):\n    !true\ntrimtab.tune(magic, SPACE)")
        assert "cannot use %magics or !commands" in outputs["error"][0]
    finally:
        notebook.close()
    notebook = Notebook(project)
    try:
        outputs = notebook.run(WAITING + "    print(result.counts['succeeded'])")
        assert "".join(outputs["stream"]) == "3\n" and "error" not in outputs
    finally:
        notebook.close()


def test_a_crash_keeps_its_own_words_and_gets_no_advice_on_the_metric(script):
    source = """
        def train(params):
            trimtab.report(step=1, loss=1.0)
            raise RuntimeError("unknown option --direction, or --fresh")

        trimtab.tune(train, SPACE, trials=1)
    """
    errors = script(source, code=1).stderr
    assert "unknown option --direction, or --fresh" in errors.partition("NoResult")[2]
    assert "metric=..." not in errors
    assert "\x1e" not in errors


def test_a_notebook_shows_a_results_verdict_and_plots_with_users_text_as_text(project, script):
    notebook = Notebook(project)
    try:
        outputs = notebook.run("""
            space = {"x": {"type": "float", "low": 2, "high": 3}, "tag": ["<script>a()</script>", '"><img src=b>']}
            result = trimtab.tune(lambda p: p["x"] + len(p["tag"]) / 100, space, metric="<i>", trials=16, seed=1)
            print(list(result.importance()), result.verdict[1]["parameter"])
            result
        """)
    finally:
        notebook.close()
    assert "".join(outputs["stream"]) == "['x', 'tag'] x\n"
    page = ElementTree.fromstring(outputs["execute_result"][0])
    assert "The best x is near its low end, 2, where <i> still improves" in "".join(page.itertext())
    titles = [figure.get("aria-label") for figure in page.iter("svg")]
    assert titles == ["<i> by trial, and the best so far", "Importance", "<i> by x", "<i> by tag"]
    assert len(list(page.iter("circle"))) == 3 * 16
    assert not {"script", "img", "i", "link"} & {element.tag for element in page.iter()}
