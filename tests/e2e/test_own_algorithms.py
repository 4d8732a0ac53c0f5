"""Searchers and schedulers that users write, in trimtab's form and in NNI's."""

import re

import pytest
from harness import wait_until
from nni_support import notes, of_type, write_config

REPORTS_X = 'report "\\"loss\\": $x"'

HALVING = """
class Halving:
    def __init__(self, start, mishap="pass"):
        self.best, self.mishap = start * 2, mishap

    def setup(self, sweep):
        print("tuning", list(sweep["space"]), sweep["objectives"][0]["goal"])

    def observe(self, trial):
        if trial["value"] is not None:
            self.best = min(self.best, trial["value"])

    def suggest(self, trial_id):
        if trial_id == 1:
            exec(self.mishap)
        return {"x": self.best / 2} if self.best > 0.1 else None
"""

TUNER = """
import json
import nni
from nni.tuner import Tuner
from nni.assessor import Assessor, AssessResult
from nni.utils import extract_scalar_reward

def note(*what):
    with open("notes.jsonl", "a") as notes:
        print(json.dumps(what), file=notes)

class InTurn(Tuner):
    def __init__(self, optimize_mode):
        self.left = []

    def update_search_space(self, space):
        self.left = list(space["x"]["_value"])

    def generate_parameters(self, parameter_id, **kwargs):
        if not self.left:
            raise nni.NoMoreTrialError()
        return {"x": self.left.pop(0), "extra": {"id": parameter_id}}

    def receive_trial_result(self, parameter_id, parameters, value, **kwargs):
        note(parameter_id, parameters["x"], extract_scalar_reward(value), value["cost"])

class NoZeros(Assessor):
    def assess_trial(self, trial_job_id, trial_history):
        return AssessResult.Bad if trial_history == [1, 0] else AssessResult.Good
"""


def run_nnis_classes(project):
    script = """
        nni.report_intermediate_result(1)
        nni.report_intermediate_result(params["x"])
        if params["x"] == 0:
            await_file("never")
        nni.report_final_result({"default": params["x"] * 10, "cost": params["extra"]["id"]})
    """
    project.write("mine/own.py", TUNER)
    write_config(
        project,
        script,
        searchSpace={"x": of_type("in_turn", 3, 0, 2)},
        tuner={"className": "own.InTurn", "codeDirectory": "mine", "classArgs": {"optimize_mode": "minimize"}},
        assessor={"className": "own.NoZeros", "codeDirectory": "mine"},
    )
    project.run()
    assert notes(project)[0] == [0, 3, 30, 0]
    status = project.json("run", "sweep.yaml", "--trials", 9)
    assert status["reason"] == "own:InTurn has nothing more to suggest"
    assert [(trial["params"]["x"], trial["state"]) for trial in project.trials()] == [
        (3, "succeeded"),
        (0, "stopped"),
        (2, "succeeded"),
    ]
    assert notes(project)[-2:] == [[0, 3, 30, 0], [2, 2, 20, 2]]


def test_nnis_tuner_and_assessor_go_on_where_they_were(project):
    run_nnis_classes(project)


LISTENERS = """
class Listener(InTurn):
    def receive_trial_result(self, parameter_id, parameters, value, **kwargs):
        note("result", value)

    def trial_end(self, parameter_id, success, **kwargs):
        super().trial_end(parameter_id, success, **kwargs)

class Watcher(Assessor):
    def assess_trial(self, trial_job_id, trial_history):
        note("history", trial_history)
        if len(trial_history) == 2:
            open(trial_job_id, "w").close()
        return AssessResult.Good
"""


def test_nnis_classes_get_each_report_as_it_was_made_also_after_a_restart(project):
    script = """
        nni.report_intermediate_result({"default": params["x"], "loss": float("inf")})
        nni.report_intermediate_result(0.5)
        await_file(nni.get_trial_id())
        nni.report_final_result(params["x"])
    """
    project.write("own.py", TUNER + LISTENERS)
    write_config(
        project,
        script,
        searchSpace={"x": of_type("choice", 1, 2)},
        maxTrialNumber=1,
        tuner={"className": "own.Listener", "classArgs": {"optimize_mode": "minimize"}},
        assessor={"className": "own.Watcher"},
    )
    project.run()
    first = ["history", [{"default": 1, "loss": float("inf")}, 0.5]]
    assert first in notes(project)
    (project.path / "notes.jsonl").unlink()
    project.run("--trials", 3)
    assert first in notes(project)
    assert [value for kind, value in notes(project) if kind == "result"] == [1, 2]


ORIGINAL = """
class Original(InTurn):
    def generate_parameters(self, parameter_id, **kwargs):
        with open(self.get_checkpoint_path() + "/kept", "w"):
            pass
        kwargs["st_callback"](parameter_id, {"x": 1, "clip": float("inf"), "shape": (2, 3), "by_layer": {1: 2}})
        raise nni.NoMoreTrialError()

    def receive_trial_result(self, parameter_id, parameters, value, customized):
        note(repr(parameters), value, customized)
"""


def test_a_tuner_gets_back_the_parameters_that_it_made(project):
    project.write("own.py", TUNER + ORIGINAL)
    write_config(project, tuner={"className": "own.Original", "classArgs": {"optimize_mode": "minimize"}})
    project.run()
    assert notes(project)[0] == ["{'x': 1, 'clip': inf, 'shape': (2, 3), 'by_layer': {1: 2}}", 1, False]
    assert (project.path / ".trimtab/sweep/nni-checkpoint/kept").exists()


def test_a_tuner_that_needs_more_than_the_stand_in_is_told_so(project):
    project.write("own.py", "from nni.utils import json2space")
    write_config(project, tuner={"className": "own.Mine"})
    errors = project.run(code=1).stderr
    assert "pip install nni" in errors and errors.count("  File ") == 1


def test_a_slow_searchers_stack_is_printed_line_by_line(project):
    project.write("mine.py", HALVING)
    search = {"python": "mine:Halving", "args": {"start": 1, "mishap": "while True: pass"}, "timeout": "8s"}
    project.sweep(shell=REPORTS_X, search=search)
    printed = project.run(code=1).stdout
    assert re.search(r'no answer for 5s\n  Stack .*\n( .*\n)*    File ".*mine.py", line \d+ in suggest\n\S', printed)
    assert "<trimtab>" not in printed and "\\n" not in printed


def test_a_searcher_hears_results_also_those_of_an_earlier_run(project):
    project.write("mine.py", HALVING)
    project.sweep(shell=REPORTS_X, search={"python": "mine:Halving", "args": {"start": 0.8}})
    project.run("--trials", 2)
    project.run()
    assert [trial["value"] for trial in project.trials()] == [0.8, 0.4, 0.2, 0.1]
    assert project.lines(".trimtab/sweep/logs/search.log")[0] == "tuning ['x'] minimize"


@pytest.mark.parametrize(
    ("mishap", "told"),
    [
        ("1 / 0", "ZeroDivisionError"),
        ("import ctypes; ctypes.string_at(0)", "killed by SIGSEGV"),
        ("import time; time.sleep(9999)", "its 'timeout' has passed"),
    ],
)
def test_a_searcher_that_crashes_or_hangs_costs_no_trial(project, mishap, told):
    project.write("mine.py", HALVING)
    search = {"python": "mine:Halving", "args": {"start": 0.8, "mishap": mishap}, "timeout": "8s"}
    project.sweep(shell="await_file go; " + REPORTS_X, search=search, limits={"concurrency": 2, "trials": 2})
    controller = project.start()
    project.await_states("running")
    if "sleep" in mishap:
        project.cli("set", "limits.grace=5s")  # which makes a new searcher, with the same options
        wait_until(lambda: "which has given no answer for 5s" in project.json("status")["reason"])
    reason = wait_until(lambda: told in (reason := project.json("status")["reason"]) and reason)
    assert 'mine.py", line' in reason and "in suggest" in reason
    assert "<trimtab>" not in reason
    project.touch("go")
    assert controller.wait() == 1
    assert (project.states(), project.json("status")["reason"]) == (["succeeded"], reason)
    project.run("--set", "search.args.mishap=pass")
    assert [trial["value"] for trial in project.trials()] == [0.8, 0.4]


def test_a_hanging_searcher_goes_with_its_controller(project):
    project.write("mine.py", HALVING)
    project.sweep(
        shell=REPORTS_X, search={"python": "mine:Halving", "args": {"start": 1, "mishap": "while True: pass"}}
    )
    controller = project.start()
    project.await_states("succeeded")
    controller.terminate()
    assert controller.wait() == 130


def test_a_scheduler_gives_its_reason_and_a_broken_one_stops_new_trials(project):
    project.write(
        "mine.py",
        """
        class Strict:
            def judge(self, trial_id, curve):
                assert trial_id == 0, "no idea"
                return len(curve) == 2 and f"it went {curve}"
        """,
    )
    script = "for step in (2, 4, 6):\n    trimtab.report(step=step, loss=step / 2)"
    project.sweep(python=script, scheduler={"python": "mine:Strict"})
    done = project.run(code=1)
    assert "AssertionError: no idea" in done.stderr
    assert "\\n" not in done.stdout + done.stderr and "<trimtab>" not in done.stdout + done.stderr
    stopped, unjudged = project.trials()
    assert (stopped["state"], stopped["reason"]) == ("stopped", "mine:Strict: at step 4, it went [(2, 1.0), (4, 2.0)]")
    assert (unjudged["state"], unjudged["value"]) == ("succeeded", 3)


def test_a_class_that_is_not_there(project):
    project.sweep(shell=REPORTS_X, search={"python": "mine.py"})
    assert "a module and a class" in project.run(code=2).stderr
    project.sweep(shell=REPORTS_X, search={"python": "mine:Absent"})
    assert "No module named 'mine'" in project.run(code=1).stderr
