"""The commands as a person meets them."""

import json
import os
import pty
import re
import subprocess

import pytest
from harness import BINARY, wait_until

REPORT_X = 'report "\\"loss\\": $x"'


def command_names(project):
    return re.findall(r"^  (\w+) ", project.cli("--help").stdout, re.MULTILINE)


def on_a_terminal(project, *arguments, until=None, **env):
    """Returns what the command wrote. `until` is a list of texts, and the file to make once all have appeared."""
    ours, theirs = pty.openpty()
    environment = {**project.env, "TERM": "xterm", **env}
    process = subprocess.Popen(
        [BINARY, *arguments], cwd=project.path, env=environment, stdin=subprocess.DEVNULL, stdout=theirs, stderr=theirs
    )
    os.close(theirs)
    screen = b""
    try:
        while chunk := os.read(ours, 65536):
            screen += chunk
            if until and all(text.encode() in screen for text in until[0]):
                project.touch(until[1])
    except OSError:
        pass  # Linux ends a terminal's output with an error.
    os.close(ours)
    assert process.wait() == 0
    return screen.decode()


def test_the_starter_config_runs_as_it_stands(project):
    project.cli("init")
    assert project.json("check", "sweep.yaml")["warnings"] == []
    assert "Best: trial" in project.run("--trials", 3).stdout
    assert "exists already" in project.cli("init", code=2).stderr


def test_a_sweep_needs_no_file(project):
    project.write("train.sh", 'echo "{\\"loss\\": $2, \\"opt\\": \\"$4\\"}" >> "$TRIMTAB_METRICS"')
    sweep = ["run", "--minimize", "loss", "-p", "lr=1e-5..1e-1:log", "-p", "opt=adam,sgd", "--trials", "4"]
    project.cli(*sweep, "--", "sh", "train.sh", "${{ params }}")
    trials = project.json("trials")
    assert len(trials) == 4
    assert all(trial["metrics"] == {"loss": trial["params"]["lr"], "opt": trial["params"]["opt"]} for trial in trials)


def test_an_experiment_is_found_by_file_folder_or_name(project):
    project.sweep(shell=REPORT_X, name="first", limits={"trials": 1})
    project.run()
    for where in ([], ["sweep.yaml"], ["first"], [".trimtab/first"], ["--dir", ".trimtab/first"], ["."]):
        assert project.json("status", *where)["name"] == "first"
    project.run("--name", "second")
    assert "first, second" in project.cli("status", code=2).stderr
    assert "did you mean 'second'" in project.cli("best", "secnod", code=2).stderr
    assert [entry["name"] for entry in project.json("list")] == ["first", "second"]


def test_json_has_the_documented_shapes(project):
    project.sweep(shell=REPORT_X, limits={"trials": 1})
    status = project.json("run", "sweep.yaml")
    assert {"name", "state", "reason", "counts", "best"} <= status.keys()
    assert status["counts"]["succeeded"] == 1
    keys = {
        "id",
        "state",
        "reason",
        "source",
        "parent",
        "params",
        "value",
        "values",
        "step",
        "metrics",
        "attempts",
        "dir",
        "checkpoint",
    }
    assert keys <= project.trials()[0].keys()
    assert keys <= project.json("best").keys()
    assert {"step", "attempt", "metrics"} <= project.json("metrics", 0)[0].keys()
    assert project.json("logs", 0) == [{"attempt": 0, "text": ""}]


def test_every_command_has_help_with_an_example(project):
    names = command_names(project)
    assert {
        "init",
        "check",
        "run",
        "status",
        "trials",
        "best",
        "metrics",
        "logs",
        "list",
        "add",
        "cancel",
        "retry",
        "set",
        "stop",
        "export",
        "import",
    } <= set(names)
    for name in names:
        assert f"trimtab {name}" in project.cli(name, "--help").stdout.split("Examples:")[1]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["stauts"], "did you mean 'status'"),
        (["run", "sweep.yaml", "--trails", "3"], "did you mean '--trials'"),
        (["run", "missing.yaml"], "missing.yaml"),
        (["run", "sweep.yaml", "--trials", "many"], "many"),
        (["run", "sweep.yaml", "--trials"], "--trials"),
        (["run", "sweep.yaml", "--trials=", "3"], "--trials must be followed by N"),
        (["run", "sweep.yaml", "--fresh=maybe"], "'--fresh=maybe' names a switch"),
        (["status", "sweep.yaml"], "has not been run yet"),
        (["logs", "sweep.yaml"], "id is missing"),
    ],
)
def test_a_mistake_is_named(project, arguments, message):
    project.sweep(shell=REPORT_X)
    assert message in project.cli(*arguments, code=2).stderr


def test_a_switch_takes_true_or_false(project):
    project.sweep(shell=REPORT_X)
    project.run("--trials=2")
    project.run("--trials", 1, "--fresh=false")
    assert len(json.loads(project.cli("trials", "--json=true").stdout)) == 2
    project.run("--trials", 1, "--fresh=True")
    assert len(project.trials()) == 1


def test_bash_completes_commands_options_and_experiments(project):
    project.sweep(shell=REPORT_X, limits={"trials": 1})
    project.run()
    script = project.cli("completion", "bash").stdout

    def complete(*words):
        probe = f'COMP_WORDS=(trimtab {" ".join(words)}); COMP_CWORD={len(words)}; _trimtab; echo "${{COMPREPLY[@]}}"'
        return subprocess.run(
            ["bash", "-c", script + probe], cwd=project.path, capture_output=True, text=True, check=True
        ).stdout.split()

    assert complete("st") == ["status", "stop"]
    assert complete("run", "--fr") == ["--fresh"]
    assert complete("best", "sw") == ["sweep"]


def test_a_terminal_gets_a_live_view_and_a_pipe_plain_lines(project):
    project.sweep(shell=f"[ $TRIMTAB_TRIAL_ID = 0 ] || await_file go; {REPORT_X}", limits={"trials": 2})
    screen = on_a_terminal(project, "run", "sweep.yaml", until=(["best: trial 0", "trial 1"], "go"))
    assert all(part in screen for part in ("█", "1/2 trials", " left", "trial 1", "\x1b[32m"))
    assert not re.search(r"\x1b\[\d+m", on_a_terminal(project, "run", "sweep.yaml", "--fresh", NO_COLOR="1"))
    piped = project.run("--fresh").stdout
    assert "\x1b" not in piped
    assert "trial 1 succeeded" in piped


def test_a_trials_text_cannot_steer_the_terminal(project):
    attack = "\x1b]0;owned\x07"
    project.sweep(shell=f'printf "%s\\n" "$kind" >&2; [ $x = 1 ] && {REPORT_X}', space={"x": [1, 2], "kind": [attack]})
    for arguments in (
        ["run", "sweep.yaml"],
        ["trials"],
        ["trials", "1"],
        ["best"],
        ["status"],
        ["logs", "0"],
        ["check", "sweep.yaml"],
        ["export"],
    ):
        screen = on_a_terminal(project, *arguments)
        assert "owned" in screen
        assert "\x1b]" not in screen
    assert project.cli("logs", 0).stdout == attack + "\n"


def test_logs_follows_a_trial_to_its_end_across_cuts(project):
    project.sweep(shell=f"echo first; await_file go; seq 3000; {REPORT_X}", limits={"trials": 1, "log_size": "4KB"})
    run = project.start()
    project.await_states("running")
    with subprocess.Popen(
        [BINARY, "logs", "0", "-f"], cwd=project.path, env=project.env, stdout=subprocess.PIPE, text=True
    ) as follower:
        assert follower.stdout.readline() == "first\n"
        project.touch("go")
        assert follower.stdout.read().endswith("2999\n3000\n")
    assert (follower.returncode, run.wait()) == (0, 0)


def test_a_reader_that_leaves_does_not_end_the_sweep(project):
    project.sweep(shell=f"await_file go; {REPORT_X}", limits={"trials": 3})
    run = subprocess.Popen([BINARY, "run", "sweep.yaml"], cwd=project.path, env=project.env, stdout=subprocess.PIPE)
    wait_until(project.trials)
    run.stdout.close()
    project.touch("go")
    assert run.wait() == 0
    assert project.states() == ["succeeded"] * 3
