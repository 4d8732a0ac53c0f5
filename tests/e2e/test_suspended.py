"""No command waits in silence for a process that is suspended."""

import os
import signal
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest
from harness import PATIENCE, wait_until
from nni_support import Served, write_config
from pipelines import step


@contextmanager
def suspended(pid):
    os.kill(pid, signal.SIGSTOP)
    try:
        wait_until(lambda: "State:\tT" in Path(f"/proc/{pid}/status").read_text())
        yield f"(process {pid}) is suspended; `kill -CONT {pid}` lets it go on"
    finally:
        os.kill(pid, signal.SIGCONT)


def launch(project, *words):
    command = [*project.program, *words]
    return subprocess.Popen(
        command, cwd=project.path, env=project.env, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    )


def says(process, text):
    return any(text in line for line in process.stdout)


def exit_code(process):
    process.communicate(timeout=PATIENCE)
    return process.returncode


@pytest.fixture
def controller(project):
    project.sweep(shell="echo $$ >> begun; await_file go; report '\"loss\": 1'", limits={"trials": 1})
    process = project.start()
    wait_until(lambda: project.lines("begun"))
    project.cli("set", "limits.retries=0")  # once it has answered, it has nothing left to store
    yield process
    project.touch("go")
    process.wait(PATIENCE)


def agent_of(project):
    return int((project.state / "agent/lock").read_text().split()[1])


def test_suspended_controller_hangs(project, servers, controller):
    server = servers.ui()
    with suspended(controller.pid) as advice:
        assert advice in project.cli("add", "x=0.1", code=2).stderr
        assert advice in project.cli("stop", code=2).stderr
        assert "now suspended" in project.run(code=2).stderr
        assert advice in server.ask("POST", "/experiments/sweep/stop", status=400)["error"]
        assert f"suspended: its controller {advice}" in project.cli("status").stdout
        assert advice in project.json("status")["reason"]
    project.touch("go")
    assert controller.wait(PATIENCE) == 0
    assert project.states() == ["succeeded"]


def test_a_run_and_those_who_wait_for_it_name_a_suspended_agent(project, controller):
    with suspended(agent_of(project)) as advice:
        wait_until(lambda: advice in (project.path / "run.out").read_text())
        assert f"suspended: its agent {advice}" in project.cli("status").stdout
        stop = launch(project, "stop")
        assert says(stop, advice)
    assert exit_code(stop) == 0


@pytest.mark.parametrize("command", ["stop", "cancel 0", "run sweep.yaml", "run sweep.yaml --fresh"])
def test_a_command_names_a_suspended_agent_that_has_no_controller(project, controller, command):
    controller.kill()
    controller.wait()
    with suspended(agent_of(project)) as advice:
        assert advice in project.cli("status").stdout
        waiting = launch(project, *command.split())
        assert says(waiting, advice)
        project.touch("go")
    assert exit_code(waiting) == 0


def test_nnictl_stop_names_a_suspended_experiment(project):
    write_config(project, 'await_file("go")')
    served = Served(project)
    with suspended(project.json("status", f"nni-experiments/{served.id}")["controller"]["pid"]) as advice:
        stop = launch(project, "nnictl", "stop")
        assert says(stop, advice)
    assert exit_code(stop) == 0


def test_a_suspended_pipeline_says_so(project, pipeline):
    pipeline.define(only=step('await_file "$SIDE/go"'))
    run = launch(project, "run", "pipeline.yaml")
    wait_until((pipeline.side / "ran").exists)
    with suspended(run.pid) as advice:
        assert advice in project.cli("status").stdout
        assert advice in project.cli("stop", code=2).stderr
    (pipeline.side / "go").touch()
    assert exit_code(run) == 0
