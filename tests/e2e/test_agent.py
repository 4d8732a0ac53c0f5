"""The trial's side: its processes, reports, logs and cards."""

import re

import pytest
from harness import wait_until


def reports(project, trial=0):
    return project.json("metrics", "sweep.yaml", trial)


# Workers that hide in each way a data loader's or a launcher's might. Each notes its pid, and a SIGTERM that it
# survives. The next trial on the card lists those that are still there.
HIDING_WORKERS = """
if [ "$TRIMTAB_TRIAL_ID" = 1 ]; then
  for pid in $(cat workers); do [ ! -e /proc/$pid ] || echo $pid >> survivors; done
  report '"loss": 1'
  exit
fi
worker='trap "echo $$ >> warned" TERM; echo $$ >> workers; while :; do sleep 0.05; done'
sh -c "$worker" &
setsid sh -c "$worker" &
(setsid sh -c "$worker" &)
(env -i setsid sh -c "$worker" >/dev/null 2>&1 &)
echo $$ > main
await_file finish
"""


@pytest.mark.parametrize("end", ["canceled", "killed", "exits"])
def test_orphan_workers(project, end):
    project.stand_in_gpus(1)
    project.sweep(shell=HIDING_WORKERS, resources={"gpus": 1}, limits={"trials": 2, "grace": "2s"})
    controller = project.start()
    wait_until(lambda: len(project.lines("workers")) == 4 and project.lines("main"), "the workers")
    if end == "canceled":
        project.cli("cancel", "sweep.yaml", 0)
    elif end == "killed":
        project.kill([int(project.lines("main")[0])])
    else:
        project.touch("finish")
    assert controller.wait() == 0
    assert project.states() == ["canceled" if end == "canceled" else "failed", "succeeded"]
    assert sorted(project.lines("warned")) == sorted(project.lines("workers"))
    assert project.lines("survivors") == []


def test_metric_midline(project):
    project.sweep(
        python="""
        print(" 40%|####      | 4/10", end="\\r 90%|######### | 9/10")
        sys.stderr.write('{"loss": 99}\\n{"loss": ')
        os.write(1, b"\\xff\\x00\\x1b[2K")
        trimtab.report(loss=0.25)
        """,
        limits={"trials": 1},
    )
    project.run()
    assert [report["metrics"] for report in reports(project)] == [{"loss": 0.25}]


def test_metric_midline_in_the_metrics_file(project):
    project.sweep(
        shell="""
        printf ' 90%%|######### | 9/10' >> "$TRIMTAB_METRICS"; report '"loss": 3'
        printf '{"eval": {"loss": 99}, "lo' >> "$TRIMTAB_METRICS"; report '"loss": 2'
        printf '{"loss": 1}' >> "$TRIMTAB_METRICS"
        """,
        limits={"trials": 1},
    )
    project.run()
    assert [report["metrics"] for report in reports(project)] == [{"loss": 3}, {"loss": 2}, {"loss": 1}]


def test_metric_midline_with_patterns(project):
    project.sweep(
        shell=r"""
        printf ' 40%%|####  | loss=4\r 90%%|##### | 9/10'; printf 'loss=3\n'
        printf 'lo'; printf 'a warning' >&2; printf 'ss=\033[1m2\033[0m\n'
        printf '\377\000 loss=1'
        """,
        metrics={"patterns": {"loss": r"loss=(\S+)"}},
        limits={"trials": 1},
    )
    project.run()
    assert [report["metrics"]["loss"] for report in reports(project)] == [4, 3, 2, 1]


@pytest.mark.parametrize(
    ("visible", "cards"),
    [("GPU-00000003,GPU-00000001", 4), ("3,1", 4), ("MIG-5c89852c-d268,GPU-unknown-to-the-driver", 0)],
)
def test_gpu_visible_ids(project, visible, cards):
    project.stand_in_gpus(cards)
    project.env["CUDA_VISIBLE_DEVICES"] = visible
    project.sweep(
        shell="""
        mkdir "held-$CUDA_VISIBLE_DEVICES" || exit 1
        echo "$CUDA_VISIBLE_DEVICES" >> given
        await_file go
        rmdir "held-$CUDA_VISIBLE_DEVICES"
        report '"loss": 1'
        """,
        resources={"gpus": 1},
        limits={"trials": 6},
    )
    controller = project.start()
    wait_until(lambda: len(project.lines("given")) == 2, "a trial on each card")
    project.touch("go")
    assert controller.wait() == 0
    assert project.states() == ["succeeded"] * 6
    assert set(project.lines("given")) == set(visible.split(","))


def test_a_capped_log_keeps_head_and_tail_and_counts_the_rest(project):
    project.sweep(
        shell="seq 100000; echo loss=1; seq 100001 200000",
        metrics={"patterns": {"loss": r"loss=(\S+)"}},
        limits={"trials": 1, "log_size": "8KB"},
    )
    project.run()
    whole = "\n".join([*map(str, range(1, 100001)), "loss=1", *map(str, range(100001, 200001)), ""])
    log = project.cli("logs", "sweep.yaml", 0).stdout
    head, cut, tail = re.split(r"\n\[trimtab: (\d+) bytes cut here.*\n", log)
    assert len(log) <= 8192
    assert head == whole[:4096]
    assert len(tail) >= 2048
    assert whole[len(head) + int(cut) :] == tail
    assert project.trials()[0]["value"] == 1, "a report in the part that was cut still counts"


def test_the_sdk_takes_numpy_scalars_and_tensors(project):
    project.sweep(
        python="""
        import decimal, numpy as np

        class Tensor:  # like torch's, it is no number, and cannot be made an array while it needs a gradient
            def __init__(self, value): self._value = value
            def tolist(self): return self._value
            def __array__(self): raise RuntimeError("requires grad")

        trimtab.report(
            {"eval": {"f1": np.float16(0.5)}}, step=np.int64(2), loss=np.float32(0.25), count=np.uint8(7),
            flag=np.bool_(True), zero_d=np.array(1.5), one=np.array([[2.5]]), long=np.longdouble(3),
            row=np.arange(3), diverged=np.float32("nan"), exact=decimal.Decimal("0.125"),
        )
        trimtab.report(step=Tensor(5), loss=Tensor(0.125), acc=Tensor([0.75]))
        """,
        limits={"trials": 1},
    )
    project.run()
    first, second = reports(project)
    assert first["step"] == 2
    numbers = {"eval.f1": 0.5, "loss": 0.25, "count": 7, "zero_d": 1.5, "one": 2.5, "long": 3, "exact": 0.125}
    assert first["metrics"] == {**numbers, "flag": True, "row": [0, 1, 2], "diverged": "NaN"}
    assert (second["step"], second["metrics"]) == (5, {"loss": 0.125, "acc": 0.75})


def test_reports_from_threads_and_forked_workers_all_arrive_whole(project):
    project.sweep(
        python="""
        import threading

        def work(worker):
            for index in range(200):
                trimtab.report(mark=worker * 200 + index, padding="x" * 3000)

        trimtab.report(loss=1)
        if os.fork() == 0:
            work(0)
            os._exit(0)
        threads = [threading.Thread(target=work, args=[worker]) for worker in (1, 2)]
        [thread.start() for thread in threads]
        [thread.join() for thread in threads]
        os.wait()
        """,
        limits={"trials": 1},
    )
    project.run()
    assert sorted(report["metrics"]["mark"] for report in reports(project)[1:]) == list(range(600))


def test_a_trial_is_given_its_variables_and_no_input(project):
    project.env["TRIMTAB_RESTORE"] = "/of/an/outer/trial"
    project.sweep(
        shell="""
        [ -z "$(cat)" ] && [ -d "$TRIMTAB_TRIAL_DIR" ] || exit 2
        params=$(cat "$TRIMTAB_PARAMS")
        echo "$TRIMTAB_TRIAL_ID $TRIMTAB_ATTEMPT $TRIMTAB_STEP ${TRIMTAB_RESTORE-unset} $params" >> seen
        [ "$TRIMTAB_ATTEMPT" = 1 ] && report '"loss": 1'
        """,
        space={"x": [5]},
        limits={"retries": 1},
    )
    project.run()
    assert project.lines("seen") == ['0 0 0 unset {"x":5}', '0 1 0 unset {"x":5}']


def test_a_trial_that_polls_for_the_notice_can_clean_up(project):
    project.sweep(
        python="""
        import signal, time
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        trimtab.report(loss=1, exit=False)
        while not trimtab.should_stop():
            time.sleep(0.01)
        open("cleaned-up", "w").close()
        """,
        limits={"trials": 1, "grace": "10m"},
    )
    controller = project.start()
    wait_until(lambda: any(trial["metrics"] for trial in project.trials()), "the first report")
    project.cli("cancel", "sweep.yaml", 0)
    controller.wait()
    assert project.states() == ["canceled"]
    assert (project.path / "cleaned-up").exists()
