"""A crash is a failure, whatever stands between the program and trimtab, and the reason says what happened."""

import json
import subprocess
import sys

import pytest
from harness import BINARY, PATIENCE, ROOT

CRASHING = """
    import os, signal, sys, trimtab
    x = trimtab.params()["x"]
    trimtab.report(step=1, loss=1 / x)
    if x == 2:
        {crash}
"""
IGNORING_SIGCHLD = "import os, signal, sys; signal.signal(signal.SIGCHLD, signal.SIG_IGN); "


def reason_of_crash(project, command, crash):
    project.write("train.py", CRASHING.format(crash=crash))
    project.sweep(command=command, space={"x": [1, 2]}, search="grid")
    project.run()
    assert project.states() == ["succeeded", "failed"]
    assert project.json("best", "sweep.yaml")["params"] == {"x": 1}
    return project.trials()[1]["reason"]


def run_python(project, code):
    line = [sys.executable, "-c", code]
    env = {
        **project.env,
        "PATH": f"{BINARY.rpartition('/')[0]}:{project.env['PATH']}",
        "PYTHONPATH": str(ROOT / "python"),
    }
    done = subprocess.run(
        line, cwd=project.path, env=env, capture_output=True, text=True, timeout=PATIENCE, check=False
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_crash_behind_tee(project):
    reason = reason_of_crash(
        project, "echo go\nyes | python train.py | tee log\necho done", "raise OverflowError('oh')"
    )
    assert reason == "the command exited with code 1 at line 2, `yes | python train.py | tee log`: OverflowError: oh"


@pytest.mark.parametrize(
    "command",
    ["python train.py", "python train.py > log", "python train.py | cat", ["sh", "-c", "python train.py; exit"]],
)
def test_oom_kill(project, command):
    reason = reason_of_crash(project, command, "os.kill(os.getpid(), signal.SIGKILL)")
    assert "killed by SIGKILL" in reason
    assert "memory" in reason
    assert "trimtab_" not in reason


def test_a_signal_is_named_with_its_line_and_the_programs_last_words(project):
    crash = "print('bad pointer', file=sys.stderr); os.kill(os.getpid(), signal.SIGSEGV)"
    reason = reason_of_crash(project, "true\npython train.py | cat", crash)
    assert (
        reason == "the command exited with code 139 (killed by SIGSEGV) at line 2, `python train.py | cat`: bad pointer"
    )


def test_setup_source_arguments(project):
    project.write("activate", 'false; [[ -n "$1" ]] && export CHOSEN=$1')
    project.sweep(
        python="trimtab.report(loss=len(os.environ['CHOSEN']))", setup="source ./activate four", space={"x": [1]}
    )
    project.run()
    assert project.json("best")["value"] == 4


def test_a_command_finds_the_functions_that_the_users_bash_exports(project):
    project.env["BASH_FUNC_score%%"] = "() { echo loss=$1; }"
    project.sweep(command="score 3", space={"x": [1]}, metrics={"patterns": {"loss": r"loss=(\S+)"}})
    project.run()
    assert project.json("best")["value"] == 3


def test_a_fingerprint_fails_with_any_part_of_its_pipe(project):
    step = {"command": "true", "code": [], "fingerprint": "(exit 7) | sort"}
    project.write("p.yaml", json.dumps({"steps": {"a": step}}))
    done = project.cli("run", "p.yaml", code=1)
    assert "failed with code 7" in done.stdout + done.stderr


def test_an_azure_ml_job_is_judged_by_its_last_status_also_once_converted(project):
    project.write("job.yaml", "type: command\ncommand: false; false | cat\n")
    project.cli("run", "job.yaml")
    project.write("converted.yaml", project.cli("convert", "job.yaml").stdout)
    project.cli("run", "converted.yaml", "--dir", "other")


def test_sigchld_ignored_in_the_program(project):
    project.write("p.yaml", json.dumps({"steps": {"a": {"command": "true", "code": [], "fingerprint": "exit 7"}}}))
    project.program = [sys.executable, "-c", IGNORING_SIGCHLD + "os.execv(sys.argv[1], sys.argv[1:])", BINARY]
    done = project.cli("run", "p.yaml", code=1)
    assert "failed with code 7" in done.stdout + done.stderr
    assert "code 3" in reason_of_crash(project, "python train.py", "sys.exit(3)")


def test_sigchld_ignored_in_python(project):
    code = """
import trimtab
print(trimtab.tune(lambda p: p["x"], {"x": [1, 2]}, progress=False, name="n").best.value)
for call in (lambda: trimtab.tune(lambda p: -p["x"], {"x": [1, 2]}, progress=False, name="n"),
             lambda: trimtab.tune(lambda p: 1 / 0, {"x": [1]}, progress=False, name="m"),
             lambda: trimtab.load("nothing")):
    try:
        call()
    except (ValueError, trimtab.NoResult) as error:
        print(type(error).__name__)
"""
    assert run_python(project, IGNORING_SIGCHLD + code).split() == ["1.0", "ValueError", "NoResult", "ValueError"]


def test_python_without_memfd(project):
    code = """
import os
for name in ("memfd_create", "pidfd_open", "getrandom", "copy_file_range", "eventfd"):
    os.__dict__.pop(name, None)
import trimtab
print(trimtab.tune(lambda p: p["x"], {"x": [1, 2]}, progress=False).best.params)
"""
    assert run_python(project, code) == "{'x': 1}\n"


ARGPARSE = "import argparse; p = argparse.ArgumentParser(); p.add_argument('--x', action='store_true'); p.parse_args()"
# What Hydra 1.3 prints.
HYDRA_KEY = """import sys; sys.exit('''Could not override 'x'.
To append to your config use +x=true
Key 'x' is not in struct
    full_key: x
    object_type=dict

Set the environment variable HYDRA_FULL_ERROR=1 for a complete stack trace.''')"""
HYDRA_USAGE = "import argparse; p = argparse.ArgumentParser(); p.add_argument('--hydra-help'); p.parse_args()"


@pytest.mark.parametrize(
    ("program", "arguments", "complaint", "hint"),
    [
        (ARGPARSE, "${{ params }}", "unrecognized arguments: true", "`params_format: argparse` knows switches"),
        (ARGPARSE, "--y ${{ params.x }}", "unrecognized arguments: --y", "check the command's arguments"),
        (HYDRA_USAGE, "${{ params }}", "unrecognized arguments: --x", "set `params_format: hydra`"),
        (HYDRA_KEY, "x=${{ params.x }}", "Could not override 'x'", "a key of Hydra's config"),
        ("import sys; print('error: argument x', file=sys.stderr); 1 / 0", "${{ params }}", "ZeroDivisionError", ""),
    ],
)
def test_a_trial_that_fails_on_its_arguments_gets_a_hint(project, program, arguments, complaint, hint):
    project.write("train.py", program)
    project.sweep(command=f"python train.py {arguments}", space={"x": [True]})
    project.run(code=1)
    said, _, hinted = project.trials()[0]["reason"].partition("; hint: ")
    assert complaint in said
    assert hint in hinted
    assert bool(hint) == bool(hinted)
