"""What only standing hosts do: they drop out and come back, differ from each other, and keep a cache."""

import os
import shutil
import signal
from pathlib import Path

from beds import processes_with
from harness import wait_until

REPORTS_ONCE = "report '\"loss\": 1'"


def hosts_of(project):
    return [[attempt["host"] for attempt in trial["attempts"]] for trial in project.trials()]


def reports(project, trial):
    return [(report["step"], report["attempt"]) for report in project.json("metrics", trial)]


def await_reason(project, trial, words):
    wait_until(lambda: words in project.trials()[trial]["reason"], repr(words))


def wrap_ssh(project, script):
    """Puts a script in front of ssh, which it finds in $real. $host is the host that is asked for."""
    prologue = f'#!/bin/bash\nreal={shutil.which("ssh")}\nhost="${{@: -2:1}}"\n'
    project.write("bin/ssh", prologue + script + "\n").chmod(0o755)


def test_ssh_drop(bed, project):
    bed.sweep(
        shell="""
            [ "$(hostname)" = host5 ] || { await_gate cut; report '"loss": 5'; exit; }
            mark started $TRIMTAB_TRIAL_ID
            report '"step": 1, "loss": 3'
            await_gate cut
            report '"step": 2, "loss": 2'
            echo meanwhile
            await_gate end
            report '"step": 3, "loss": 1'
        """,
        executor={
            "hosts": ["host1", "host2", "host5"],
            "options": ["-o", "ServerAliveInterval=1", "-o", "ConnectTimeout=2"],
        },
        limits={"trials": 12},
    )
    controller = project.start()
    bed.await_marks("started", 1)
    victim = int(bed.marks("started")[0])
    wait_until(lambda: reports(project, victim), "its first report")
    with bed.cut_off(5):
        bed.open("cut")
        wait_until(lambda: project.states().count("succeeded") == 11, "the other hosts to do the rest")
        await_reason(project, victim, "host5 is out of reach")
        assert any("host5" in warning for warning in project.json("status")["warnings"])
    wait_until(lambda: len(reports(project, victim)) == 2, "the missed report")
    bed.open("end")
    assert controller.wait() == 0
    assert reports(project, victim) == [(1, 0), (2, 0), (3, 0)]
    assert project.cli("logs", victim).stdout == "meanwhile\n"
    assert all(len(hosts) == 1 for hosts in hosts_of(project))


def test_a_host_that_returns_after_lost_after_counts_nothing_twice(bed, project):
    script = """
        save() {
          mkdir "$TRIMTAB_TRIAL_DIR/saving" && echo $1 > "$TRIMTAB_TRIAL_DIR/saving/weights"
          report "\\"step\\": $1, \\"loss\\": 9, \\"checkpoint\\": \\"$TRIMTAB_TRIAL_DIR/saving\\""
        }
        if [ $TRIMTAB_ATTEMPT = 0 ]; then save 1; await_gate cut; save 2; exec sleep 601; fi
        mark restored "$(cat "$TRIMTAB_RESTORE/weights")"
        await_gate end
        report '"step": 2, "loss": 1'
    """
    executor = {"hosts": ["host6"], "lost_after": "2s", "options": ["-o", "ConnectTimeout=2"]}
    bed.sweep(shell=script, executor=executor, limits={"trials": 1, "retries": 0})
    controller = project.start()
    wait_until(lambda: list(project.state.glob("checkpoints/*")), "the checkpoint to be collected")
    controller.kill()
    controller.wait()

    def superseded():
        return [words for words in bed.trial_processes().values() if words[:2] == ["sleep", "601"]]

    bed.sweep(shell=script, executor={**executor, "hosts": ["host6", "host1"]}, limits={"trials": 1, "retries": 0})
    controller = project.start()
    wait_until(lambda: project.json("checkpoints")[0]["collected"], "the checkpoint to be recorded")
    with bed.cut_off(6):
        bed.open("cut")
        bed.await_marks("restored", 1)
        wait_until(superseded, "the first attempt to go on")
    wait_until(lambda: not superseded(), "the first attempt to be ended")
    bed.open("end")
    assert controller.wait() == 0

    (trial,) = project.trials()
    assert (trial["value"], bed.marks("restored"), hosts_of(project)) == (1, ["1"], [["host6", "host1"]])
    assert "host6 was out of reach for 2s" in trial["attempts"][0]["reason"]
    assert reports(project, 0) == [(1, 0), (2, 1)]


def test_an_interruption_does_not_wait_for_a_host_that_is_out_of_reach(bed, project):
    bed.sweep(
        shell="[ $TRIMTAB_ATTEMPT = 1 ] || { mark started 0; sleep 600; }; " + REPORTS_ONCE,
        executor={"hosts": ["host7"], "options": ["-o", "ConnectTimeout=1"]},
        limits={"trials": 1},
    )
    controller = project.start()
    bed.await_marks("started", 1)
    controller.kill()
    controller.wait()
    with bed.cut_off(7):
        controller = project.start()
        await_reason(project, 0, "out of reach")
        controller.send_signal(signal.SIGINT)
        assert controller.wait() == 130
    assert "1 trial out of reach may still be running" in project.json("status")["reason"]
    project.run()
    assert project.states() == ["succeeded"]


def test_manual_trial_gpu(bed, project):
    bed.sweep(
        python="""
            import socket, time
            gate, x = os.environ["GATE"], trimtab.params()["x"]
            with open(f"{gate}/started", "a") as started:
                print(socket.gethostname() + ":" + os.environ["CUDA_VISIBLE_DEVICES"], file=started)
            while not (os.path.exists(f"{gate}/all") or os.path.exists(f"{gate}/{socket.gethostname()}")):
                time.sleep(0.05)
            for step in range(1, 13):
                trimtab.report(step=step, accuracy=x * (1 - 0.5**step))
        """,
        objective={"metric": "accuracy", "goal": "maximize"},
        search="metis",
        scheduler={"name": "curve", "max_step": 12},
        resources={"gpus": 1},
        executor={"hosts": [{"name": f"host{number}", "gpus": [number]} for number in range(1, 5)]},
        limits={"trials": 14},
    )
    controller = project.start()
    bed.await_marks("started", 4)
    assert sorted(bed.marks("started")) == [f"host{number}:{number}" for number in range(1, 5)]
    project.cli("add", "x=0.999")
    await_reason(project, 4, "this sweep's trials fill 4 hosts")
    bed.open("host3")
    wait_until(lambda: project.states()[4] == "succeeded", "the added trial")
    bed.open("all")
    assert controller.wait() == 0

    added = project.trials()[4]
    assert (added["source"], added["attempts"][0]["host"], added["attempts"][0]["gpus"]) == ("manual", "host3", ["3"])
    assert 0.99 < added["value"] <= project.json("best")["value"]
    assert set(project.states()) <= {"succeeded", "stopped"}
    assert not any(trial["warnings"] for trial in project.trials())


def test_slots_are_kept_on_each_host_and_a_list_of_executors_shares_the_sweep(bed, project):
    Path(bed.gate).symlink_to(bed.gates[0])
    bed.sweep(
        shell="mark started $(hostname); await_gate go; " + REPORTS_ONCE,
        executor=[{"type": "local", "slots": 1}, {"type": "ssh", "hosts": ["host1", {"name": "host2", "slots": 2}]}],
        limits={"trials": 9},
    )
    controller = project.start()
    bed.await_marks("started", 4)
    assert sorted(hosts_of(project)) == [["controller"], ["host1"], ["host2"], ["host2"]]
    bed.open("go")
    assert controller.wait() == 0
    assert project.states() == ["succeeded"] * 9
    Path(bed.gate).unlink()


def test_a_sweep_moves_to_other_hosts_while_its_trials_run(bed, project):
    script = "[ $TRIMTAB_TRIAL_ID != 1 ] || { mark started 1; await_gate go; }; " + REPORTS_ONCE
    bed.sweep(shell=script, executor=["local"], limits={"trials": 1})
    project.run()
    bed.sweep(shell=script, executor={"hosts": ["host1"]}, limits={"trials": 2})
    controller = project.start()
    bed.await_marks("started", 1)
    controller.kill()
    controller.wait()
    bed.sweep(shell=script, executor={"hosts": ["host2"]}, limits={"trials": 3})
    controller = project.start()
    project.await_states("succeeded", "running", "succeeded")
    bed.open("go")
    assert controller.wait() == 0
    assert hosts_of(project) == [["controller"], ["host1"], ["host2"]]


def test_a_host_on_which_every_trial_fails_is_set_aside(bed, project):
    bed.sweep(
        shell="""
            [ "$(hostname)" = host1 ] || { await_gate proven; echo 'no torch here' >&2; exit 1; }
            [ -e "$GATE/done" ] && await_gate go
            mark done 1
        """
        + REPORTS_ONCE,
        executor={"hosts": ["host1", "host2"]},
        limits={"trials": 10},
    )
    controller = project.start()
    wait_until(lambda: "succeeded" in project.states(), "a success")
    bed.open("proven")
    (warning,) = wait_until(lambda: project.json("status")["warnings"], "a warning")
    assert "host host2: it is set aside for 30s, since 3 trials in a row failed there" in warning
    assert "no torch here" in warning
    bed.open("go")
    assert controller.wait() == 0
    assert hosts_of(project).count(["host2"]) >= 3
    assert project.states().count("succeeded") >= 5


def test_only_what_a_host_lacks_is_sent(bed, project):
    wrap_ssh(project, 'exec "$real" "$@" < <(tee -a "$(dirname "$0")/sent")')
    project.path.joinpath("library.bin").write_bytes(os.urandom(1 << 20))
    project.path.joinpath("table.txt").write_text("a row that compresses well\n" * 400_000)

    def sent_for(script):
        project.path.joinpath("bin/sent").unlink(missing_ok=True)
        executor = {"hosts": ["host1"], "dir": f"{bed.gate}/it's here"}
        bed.sweep(shell=script, inputs={"table": {"path": "table.txt"}}, executor=executor, limits={"trials": 2})
        project.run("--fresh")
        assert project.states() == ["succeeded"] * 2
        return project.path.joinpath("bin/sent").stat().st_size

    agent = Path(project.program[0]).stat().st_size
    assert 1 << 20 < sent_for(REPORTS_ONCE) < agent * 0.6 + (1 << 20)
    assert sent_for(REPORTS_ONCE) < 10_000
    assert sent_for(REPORTS_ONCE + " # changed") < 10_000

    for blob in bed.on_host(1, bed.gate).glob("it's here/blobs/*"):
        blob.write_bytes(b"damaged".ljust(blob.stat().st_size))
    assert sent_for(REPORTS_ONCE) > 1 << 20


def test_a_transfer_that_hangs_delays_no_report(bed, project):
    bed.sweep(
        shell="""
            mark started 1; await_gate go
            mkdir "$TRIMTAB_TRIAL_DIR/saved" && head -c 30000000 /dev/urandom > "$TRIMTAB_TRIAL_DIR/saved/weights"
            report "\\"step\\": 1, \\"loss\\": 2, \\"checkpoint\\": \\"$TRIMTAB_TRIAL_DIR/saved\\""
            report '"step": 2, "loss": 1'
        """,
        executor={"hosts": ["host1"]},
        limits={"trials": 1},
    )
    controller = project.start()
    bed.await_marks("started", 1)
    (mover,) = [pid for pid, words in processes_with("cmdline", bed.experiment()).items() if "files" in words]
    os.kill(mover, signal.SIGSTOP)
    bed.open("go")
    wait_until(lambda: len(reports(project, 0)) == 2, "both reports")
    assert project.states() == ["running"]
    os.kill(mover, signal.SIGKILL)
    assert controller.wait() == 0
    assert (Path(project.trials()[0]["checkpoint"]) / "weights").stat().st_size == 30_000_000


def test_secrets_and_the_controllers_environment_stay_where_they_are(bed, project):
    password = (bed.folder / "password").read_text().strip()
    project.env.update(HOST_PASSWORD=password, API_TOKEN="token-" + bed.token[::-1], UNRELATED="1")
    bed.sweep(
        shell='mark seen "$API_TOKEN/$UNRELATED/$HOST_PASSWORD/$HOME"; await_gate go; ' + REPORTS_ONCE,
        executor={
            "hosts": ["host1"],
            "options": ["-o", "PubkeyAuthentication=no"],
            "password_env": "HOST_PASSWORD",
            "pass_env": ["API_TOKEN"],
        },
        limits={"trials": 1},
    )
    controller = project.start()
    bed.await_marks("seen", 1)
    assert bed.marks("seen") == [project.env["API_TOKEN"] + "////home/trial"]
    homes = bed.leftovers(bed.experiment())
    stored = b"".join(file.read_bytes() for top in [project.path, *homes] for file in top.rglob("*") if file.is_file())
    for secret in (password, project.env["API_TOKEN"]):
        assert not processes_with("cmdline", secret)
        assert secret.encode() not in stored
    bed.open("go")
    assert controller.wait() == 0


def test_each_kind_of_bad_host_is_named_with_its_cause_and_holds_up_no_other(bed, project):
    stand_in = bed.on_host(2, bed.gate) / "uname"
    stand_in.write_text("#!/bin/sh\necho Linux riscv64\n")
    stand_in.chmod(0o755)
    wrap_ssh(
        project,
        f"""
        case $host in
          unknown-key) exec "$real" -o UserKnownHostsFile=/dev/null host1 sh ;;
          no-entry) exec "$real" -o PubkeyAuthentication=no host1 sh ;;
          other-cpu) exec "$real" host2 'PATH={bed.gate}:$PATH XDG_CACHE_HOME={bed.gate} sh' ;;
          no-shell) exec "$real" host1 'PATH=/nowhere sh' ;;
          read-only) exec "$real" host1 'XDG_CACHE_HOME=/usr sh' ;;
          chatty) exec "$real" host1 'printf "Welcome\\nto the lab"; sh' ;;
          *) exec "$real" "$@" ;;
        esac
        """,
    )
    causes = {
        "unknown-key": "run `ssh unknown-key` once",
        "no-entry": "must work without a prompt",
        "other-cpu": "it is Linux riscv64, and this trimtab runs on",
        "no-shell": "it has no `sh`",
        "read-only": "Read-only file system",
    }
    bed.sweep(shell=REPORTS_ONCE, executor={"hosts": list(causes)}, limits={"trials": 2})
    lines = project.run(code=1).stderr.splitlines()
    failed = {c["subject"]: c for c in project.json("doctor", "sweep.yaml", code=1) if not c["passed"]}
    for host, cause in causes.items():
        assert any(f"{host}: " in line and cause in line for line in lines), lines
        assert (failed[host]["step"], cause in failed[host]["finding"]) == ("connect", True)

    bed.sweep(shell=REPORTS_ONCE, executor={"hosts": [*causes, "chatty"]}, limits={"trials": 2})
    project.run()
    assert hosts_of(project) == [["chatty"]] * 2


def test_a_request_that_no_host_can_meet_ends_the_run(bed, project):
    bed.sweep(shell=REPORTS_ONCE, resources={"gpus": 2}, executor={"hosts": [{"name": "host1", "gpus": [0]}, "host2"]})
    errors = project.run(code=1).stderr
    assert "host1 has 1 GPU" in errors
    assert "host2 has no GPU" in errors


def test_an_oversized_snapshot_is_refused_naming_its_largest_files(bed, project):
    with open(project.path / "dump.bin", "wb") as dump:
        dump.truncate(2 << 30)
    bed.sweep(shell=REPORTS_ONCE)
    assert "dump.bin (2 GB)" in project.run(code=2).stderr
    shutil.rmtree(project.state)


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
