"""Hosts that answer, but with a full disk or a wrong clock."""

import contextlib
import subprocess
import time
from pathlib import Path

from beds import processes_with
from harness import wait_until
from test_ssh import hosts_of, wrap_ssh


@contextlib.contextmanager
def small_disk(bed, number, path):
    """Mounts 64 MB at that path on the host, and gives a function that runs a command there."""
    root = bed.on_host(number, "/")
    sshd = next(pid for pid in processes_with("cmdline", "tini") if Path(f"/proc/{pid}/root").samefile(root))

    def on_host(*command):
        subprocess.run(["nsenter", f"--target={sshd}", "--mount", "--pid", "--root", *command], check=True)

    on_host("mkdir", path)
    on_host("mount", "-t", "tmpfs", "-o", "size=64m,mode=1777", "small", path)
    try:
        yield on_host
    finally:
        on_host("umount", "--lazy", path)


def test_a_host_with_a_full_disk_costs_no_retry_and_is_taken_back(bed, project):
    folder = f"{bed.gate}/small"
    bed.sweep(
        shell=f"""
            if [ "$(hostname)" = host1 ]; then await_gate end; report '"loss": 2'; exit; fi
            if [ ! -e "$GATE/filled" ]; then mark filled 1; cat /dev/zero > {folder}/junk; exit 1; fi
            report '"loss": 1'
        """,
        executor={"hosts": ["host1", "host8"], "dir": folder},
        limits={"trials": 2, "retries": 0},
    )
    with small_disk(bed, 8, folder) as on_host8:
        controller = project.start()
        wait_until(lambda: sorted(project.states()) == ["queued", "running"] and ["host8"] in hosts_of(project))
        (warning,) = wait_until(lambda: [line for line in project.json("status")["warnings"] if "host8" in line])
        assert "it is set aside for 30s, since" in warning
        assert "full" in warning or "No space left" in warning
        on_host8("rm", f"{folder}/junk")
        wait_until(lambda: "succeeded" in project.states(), "host8 to be taken back")
        assert not [line for line in project.json("status")["warnings"] if "host8" in line]
        bed.open("end")
        assert controller.wait() == 0
    assert sorted(hosts_of(project)) == [["host1"], ["host8", "host8"]]
    assert project.states() == ["succeeded"] * 2


def test_times_from_a_host_whose_clock_is_far_ahead_are_corrected(bed, project):
    # Only the connection for messages has lines with a time. A leading 1 adds three centuries.
    wrap_ssh(
        project,
        """exec "$real" "$@" > >(exec perl -e '
        while (sysread STDIN, $_, 65536) { s/"time":(?=\\d{13}\\b)/"time":1/g; syswrite STDOUT, $_ }')""",
    )
    bed.sweep(shell="report '\"loss\": 1'", executor={"hosts": ["host1"]}, limits={"trials": 1})
    began = time.time()
    project.run()
    (trial,) = project.trials()
    (report,) = project.json("metrics", 0)
    tolerance = 60  # the correction is as exact as a ping is quick
    assert began - tolerance < report["time"] <= trial["attempts"][0]["ended"] + tolerance < time.time() + 2 * tolerance


def test_a_host_that_cannot_make_a_trials_folder_spends_no_trial(bed, project):
    folder = f"{bed.gate}/homes"
    bed.sweep(
        shell="""
            if [ "$(hostname)" = host1 ]; then await_gate end; else chmod a-w "$TRIMTAB_TRIAL_DIR/.."; fi
            report '"loss": 1'
        """,
        executor={"hosts": ["host1", "host2"], "dir": folder},
        limits={"trials": 4, "retries": 0},
    )
    controller = project.start()
    (warning,) = wait_until(
        lambda: project.trials() and [line for line in project.json("status")["warnings"] if "host2" in line]
    )
    assert "a trial could not start there" in warning
    bed.open("end")
    assert controller.wait() == 0
    assert project.states() == ["succeeded"] * 4


def test_a_host_passes_nothing_of_a_forgotten_trial_on(bed, project):
    bed.sweep(
        shell="""
            touch "$TRIMTAB_TRIAL_DIR/$x"; mark began 1
            [ "$TRIMTAB_TRIAL_ID" -lt 1 ] || await_gate end
            report "\\"loss\\": $x"
        """,
        executor={"hosts": ["host1"]},
    )
    project.run("--trials", 1)
    backup = (project.state / "journal.sqlite").read_bytes()
    controller = project.start("--trials", 2)
    bed.await_marks("began", 2)
    controller.kill()
    controller.wait()
    for file in project.state.glob("journal.sqlite*"):
        file.unlink()
    (project.state / "journal.sqlite").write_bytes(backup)

    controller = project.start("--trials", 2, "--search", "sobol")
    bed.await_marks("began", 3)
    bed.open("end")
    assert controller.wait() == 0
    trial = project.trials()[1]
    assert (trial["value"], len(trial["attempts"])) == (trial["params"]["x"], 1)
    assert [float(file.name) for file in Path(trial["dir"]).glob("0.*")] == [trial["value"]]


def test_a_users_folder_is_not_taken_for_a_checkpoint_from_a_host(bed, project):
    bed.sweep(
        python="""
            with trimtab.checkpoint() as path, open(f"{path}/weights", "w") as weights:
                weights.write("trained")
            trimtab.report(loss=1)
        """,
        executor={"hosts": ["host1", "host2"]},
    )
    project.run("--trials", 1)
    mine = project.write(project.state / "checkpoints/1.0.0/weights", "mine")
    project.run("--trials", 2)
    weights = [(project.path / trial["checkpoint"] / "weights").read_text() for trial in project.trials()]
    assert (weights, mine.read_text()) == (["trained"] * 2, "mine")
