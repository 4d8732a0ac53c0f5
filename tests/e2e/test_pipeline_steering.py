"""How limits, `trimtab set` and --force bear on what the cache holds."""

import signal

import pytest
from harness import wait_until
from pipelines import output_of, step, sweep

# Each trial is better than the one before, so the output shows how far the sweep went.
COUNTER = 'echo $((TRIMTAB_TRIAL_ID + 1)) $(cat "$SIDE/salt") > "$out/n"; report "\\"loss\\": -$TRIMTAB_TRIAL_ID.5"'


@pytest.fixture
def counting(pipeline):
    pipeline.project.env["TRIMTAB_CACHE"] = str(pipeline.side / "cache")
    (pipeline.side / "salt").touch()
    pipeline.define(tune=sweep(COUNTER))
    return pipeline


def outcome(pipeline, *arguments):
    """How many trials ran, and the output. The plan must have foreseen whether any would."""
    (action,) = pipeline.actions(*arguments)
    ran = len(pipeline.run(*arguments))
    assert action == ("run" if ran else "reuse")
    return ran, (pipeline.output("tune") / "n").read_text().strip()


def seen_by_a_colleague(pipeline, *arguments):
    assert pipeline.run("--dir", "colleague", *arguments) == []
    return pipeline.steps["tune"]["best"]["id"] + 1


def test_a_setting_that_asks_for_no_work_runs_nothing(counting):
    assert outcome(counting) == (3, "3")
    assert outcome(counting, "--trials", 6) == (3, "6")
    counting.project.cli("set", "limits.concurrency=2")
    assert outcome(counting) == (0, "3")
    assert outcome(counting, "--trials", 6) == (0, "6")


@pytest.mark.parametrize("flags", [[], ["--trials", 6]])
def test_a_limit_from_set_holds_until_a_flag_says_something_new(counting, flags):
    counting.run()
    counting.run("--trials", 6)
    counting.project.cli("set", "limits.trials=8")
    assert outcome(counting, *flags) == (2, "8")
    assert outcome(counting, *flags) == (0, "8")
    assert [seen_by_a_colleague(counting, "--trials", trials) for trials in (3, 6, 8)] == [3, 6, 8]
    assert outcome(counting, "--trials", 9) == (1, "9")


@pytest.mark.parametrize(("limit", "more", "reached"), [(8, 2, "8"), (5, 0, "6")])
def test_a_limit_set_on_the_shorter_sweep_repeats_no_trial_of_the_longer(counting, limit, more, reached):
    for flags in ([], ["--trials", 6], []):
        counting.run(*flags)
    counting.project.cli("set", f"limits.trials={limit}")
    assert len(counting.run()) == more
    assert outcome(counting) == (0, reached)


def test_a_trial_that_is_added_to_a_longer_sweep_leaves_the_shorter_alone(counting):
    counting.run()
    counting.run("--trials", 6)
    counting.project.cli("add", "x=0.5")
    assert outcome(counting) == (1, "7")
    assert outcome(counting) == (0, "7")
    assert seen_by_a_colleague(counting) == 3


def test_a_sweep_that_was_set_to_end_sooner_does_not_pass_for_the_whole(counting):
    hold = 'if [ $TRIMTAB_TRIAL_ID = 1 ]; then touch "$SIDE/held"; await_file "$SIDE/go"; fi; '
    counting.define(tune=sweep(hold + COUNTER, trials=5))
    run = counting.start()
    wait_until(lambda: (counting.side / "held").exists() and counting.states() == {"tune": "running"})
    counting.project.cli("set", "limits.trials=2")
    (counting.side / "go").touch()
    assert (run.wait(), len(counting.ran())) == (0, 2)
    assert outcome(counting) == (0, "2")
    assert len(counting.run("--dir", "colleague")) == 3


def test_a_best_trial_whose_outputs_were_collected_is_the_only_one_repeated(counting):
    counting.define(tune=sweep(COUNTER.replace("-$TRIMTAB", "$TRIMTAB")))
    counting.run()
    counting.project.cli("gc", "--size", 0)
    counting.project.cli("add", "x=0.5")
    assert outcome(counting) == (2, "1")


def test_force_replaces_the_results_for_all_limits(counting):
    counting.run()
    counting.run("--trials", 5)
    (counting.side / "salt").write_text("new")
    assert outcome(counting, "--trials", 4, "--force", "tune") == (4, "4 new")
    assert outcome(counting) == (0, "4 new")
    assert outcome(counting, "--trials", 5) == (1, "5 new")


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_force_is_carried_through_by_a_plain_run(counting, how):
    hold = 'if [ -s "$SIDE/salt" -a $TRIMTAB_TRIAL_ID = 1 ]; then touch "$SIDE/held"; await_file "$SIDE/go"; fi; '
    counting.define(tune=sweep(hold + COUNTER), later=step("echo ${{ steps.tune.best.value }}"))
    counting.run()
    (counting.side / "salt").write_text("new")
    run = counting.start("--fresh")
    wait_until((counting.side / "held").exists)
    run.send_signal(how)
    run.wait()
    counting.ran()
    (counting.side / "go").touch()
    assert "an earlier --force or --fresh" in counting.plan()["tune"]["reasons"][0]
    assert counting.run() == ["tune"] * (2 if how == signal.SIGINT else 1) + ["later"]
    assert counting.output("tune.out/n").read_text() == "3 new\n"
    assert counting.run() == []


def test_a_failed_force_is_tried_again_and_keeps_the_old_result_for_others(counting):
    counting.define(a=step('test ! -e "$SIDE/broken"'), b=step("true", inputs={"a": output_of("a")}))
    counting.run()
    (counting.side / "broken").touch()
    assert counting.run("--force", "a", code=1) == counting.run(code=1) == ["a"]
    assert counting.run("--dir", "colleague") == []
    (counting.side / "broken").unlink()
    assert (counting.run(), counting.run()) == (["a"], [])
