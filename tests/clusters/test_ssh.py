

def test_doctor_finds_the_host_that_workers_cannot_reach(bed, project):
    hosts = ["host1", {"name": "host2", "address": "127.0.0.1"}]
    bed.sweep(shell=REPORTS_ONCE, resources={"workers": 2}, executor={"hosts": hosts})
    (failed,) = [check for check in project.json("doctor", "sweep.yaml", code=1) if not check["passed"]]
    assert (failed["subject"], failed["step"]) == ("host2", "workers")
    assert "rank 1 on host1" in failed["finding"]
    assert "reach rank 0 at 127.0.0.1" in failed["finding"]


def test_set_beyond_the_hosts_is_refused_or_waits(bed, project):
    """Hosts are not searched for GPUs until a trial asks for one."""
    shell = "mark started 1; await_gate go; " + REPORTS_ONCE
    bed.sweep(shell=shell, executor={"hosts": ["host1"], "slots": 1}, limits={"trials": 2})
    controller = project.start()
    bed.await_marks("started", 1)
    assert "room for more than 1" in project.cli("set", "resources.workers=2", code=2).stderr
    project.cli("set", "resources.gpus=1")
    bed.open("go")
    project.await_states("succeeded", "queued")
    await_reason(project, 1, "host1 has no GPU")
    project.cli("set", "resources.gpus=0")
    assert controller.wait() == 0
    assert project.states() == ["succeeded"] * 2


def test_gc_removes_the_folder_from_a_host_that_was_out_of_reach_at_the_end(bed, project):
    wrap_ssh(project, '[ $host = host2 ] && [ -e down ] && exit 255; exec "$real" "$@"')
    shell = "mark started 1; await_gate go; " + REPORTS_ONCE
    executor = {"hosts": ["host1", "host2"], "lost_after": "1s"}
    bed.sweep(shell=shell, executor=executor, limits={"trials": 2})
    controller = project.start()
    bed.await_marks("started", 2)
    project.touch("down")
    project.kill(pid for pid, words in project.processes().items() if "host2" in words)
    (bed.on_host(1, bed.gate) / "go").touch()
    assert controller.wait() == 0
    assert "the experiment's folder on host2" in (project.path / "run.out").read_text()
    assert "may be left on host2" in project.cli("gc", code=1).stderr

    (project.path / "down").unlink()
    assert "Would remove the experiment's folder on host2" in project.cli("gc", "--dry-run").stdout
    assert [(host["name"], host["removed"]) for host in project.json("gc")["hosts"]] == [("host2", True)]
    assert not bed.leftovers(bed.experiment())
    wait_until(lambda: not bed.trial_processes(), "the superseded attempt to be ended")
