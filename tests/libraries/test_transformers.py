import torch
from sweeps import (
    batches_by_rank,
    close_to,
    curve,
    printed,
    run_cases,
    run_population,
    score_of,
    script,
    steps,
)

# At this rate the second of four epochs is the best.
RATE = 0.06
BEST = {"metric_for_best_model": "loss"}
LOADS_BEST = {"save_strategy": "epoch", "load_best_model_at_end": True}


def run(project, cases, metric="eval_loss", **config):
    return run_cases(project, "with_transformers", metric, cases, **config)


def assert_value_is_the_kept_models(project, trial, case=None):
    assert trial["value"] == close_to(printed(project, trial, "scored")[-1]), case
    assert trial["value"] == score_of(trial["checkpoint"]), case


def test_transformers_output_dir(project, tmp_path):
    """An absolute path is one folder for all trials, where each would load, overwrite and delete the others' saves."""
    arguments = {**LOADS_BEST, "save_total_limit": 1, "output_dir": str(tmp_path / "common")}
    rates = [RATE, 0.05, 0.07, 0.1]
    cases = [{"lr": lr, "arguments": each} for each in (arguments, LOADS_BEST) for lr in rates]
    trials = run(project, cases, limits={"concurrency": 2})
    for trial in trials:
        assert_value_is_the_kept_models(project, trial)
    values = [trial["value"] for trial in trials]
    assert values[:4] == values[4:]
    kept = sorted((tmp_path / "common").glob("trial-*/checkpoint-*"))
    assert values[:4] == [score_of(folder) for folder in kept]


def test_transformers_save_best(project):
    """Under every strategy each evaluation is a step, and `output_dir` ends as it does without the Reporter."""
    by_steps = {"eval_strategy": "steps", "eval_steps": 4, "save_strategy": "steps"}
    strategies = [
        {"save_strategy": "best", **BEST},
        {"save_strategy": "best", **BEST, "save_total_limit": 1},
        {"save_strategy": "best", **BEST, "load_best_model_at_end": True},
        {"save_strategy": "no", "eval_on_start": True},
        {"save_strategy": "epoch", "save_total_limit": 2},
        {"save_strategy": "steps", "save_steps": 8},
        {**by_steps, "save_steps": 3, "save_total_limit": 2},
        {**by_steps, "save_steps": 12, "load_best_model_at_end": True},
        {**by_steps, "save_strategy": "epoch"},
    ]
    kinds = [{}, {"saves": False}, {"plain": True}]
    trials = run(project, [{"lr": RATE, "arguments": each, **kind} for each in strategies for kind in kinds])
    for number, arguments in enumerate(strategies):
        saving, reporting, plain = trials[3 * number : 3 * number + 3]
        assert steps(project, saving, "eval_loss")[:4] == [1, 2, 3, 4], arguments
        assert_value_is_the_kept_models(project, saving, arguments)
        assert saving["value"] == reporting["value"] == close_to(*printed(project, plain, "scored")), arguments
        assert printed(project, saving, "left") == printed(project, plain, "left"), arguments


def test_transformers_closing_evaluate(project):
    cases = [
        {"after": ["test"]},
        {"after": ["another trainer"]},
        {"after": ["test"], "before": ["test"], "arguments": LOADS_BEST},
        {"after": ["test"], "patience": 1, "arguments": LOADS_BEST},
        {"after": ["val", "test"], "arguments": {**LOADS_BEST, "save_total_limit": 1}},
        {"after": ["prefixed"], "arguments": LOADS_BEST},
    ]
    unevaluated = {"after": ["val", "test"], "before": ["val"], "arguments": {"eval_strategy": "no"}}
    *trials, last = run(project, [{"lr": RATE, **each} for each in (*cases, unevaluated)])
    for trial, case in zip(trials, cases, strict=True):
        assert_value_is_the_kept_models(project, trial, case)
        name = "test_loss" if "prefixed" in case["after"] else "final_eval_loss"
        assert trial["metrics"][name] == score_of(trial["checkpoint"], "test"), case
    assert last["value"] == trials[0]["value"] > trials[2]["value"]


def test_several_evaluation_sets_make_one_step(project):
    arguments = {**LOADS_BEST, "save_strategy": "best", "metric_for_best_model": "val_loss"}
    case = {"lr": RATE, "sets": ["val", "test"], "arguments": arguments}
    saving, reporting = run(project, [case, {**case, "saves": False}], "eval_val_loss")
    assert_value_is_the_kept_models(project, saving)
    for trial in (saving, reporting):
        assert steps(project, trial, "eval_val_loss") == steps(project, trial, "eval_test_loss") == [1, 2, 3, 4, 2]
        assert trial["metrics"]["eval_test_loss"] == score_of(saving["checkpoint"], "test")


def test_each_fold_has_the_value_of_its_best_model(project):
    case = {"lr": RATE, "folds": 2, "saves": False, "after": ["test"], "arguments": LOADS_BEST}
    (trial,) = run(project, [case], objective={"passes": "mean"})
    assert steps(project, trial, "eval_loss") == [1, 2, 3, 4, 2] * 2
    assert trial["value"] == close_to(printed(project, trial, "scored")[0])


def test_ranks_under_torchrun_stop_together(project, tmp_path):
    arguments = {"per_device_train_batch_size": 8, "ddp_backend": "gloo", "output_dir": str(tmp_path / "common")}
    command = script("with_transformers", "reporting", RATE, {"arguments": arguments})
    launcher = ["-m", "torch.distributed.run", "--nproc-per-node", "2", "--standalone", "--local-addr", "127.0.0.1"]
    project.sweep(
        command=[command[0], *launcher, *command[1:]],
        objective={"metric": "eval_loss", "goal": "minimize"},
        scheduler={"name": "median", "max_step": 2},
        limits={"trials": 1},
    )
    project.run()
    (trial,) = project.trials()
    assert trial["state"] == "succeeded", trial["reason"]
    assert batches_by_rank(project, trial) == {0: 12, 1: 12}
    assert trial["value"] == score_of(trial["checkpoint"])
    assert len(list((project.path / trial["checkpoint"]).glob("rng_state_*"))) == 2


def test_a_stopped_trial_keeps_the_value_that_was_judged(project):
    cases = [{"lr": lr, "arguments": LOADS_BEST, "after": ["test"]} for lr in (RATE, 0.15)]
    _, stopped = run(project, cases, scheduler={"name": "truncation", "delay": 2, "percentage": 50})
    first, second = curve(project, stopped, "eval_loss")
    assert (stopped["state"], batches_by_rank(project, stopped)) == ("stopped", {0: 8})
    assert first[1] < second[1] == stopped["value"] == score_of(stopped["checkpoint"])


def test_a_restored_training_continues_exactly(project, tmp_path):
    """Its best model is from before the crash."""
    arguments = {**LOADS_BEST, "lr_scheduler_type": "linear", "warmup_steps": 2, "output_dir": str(tmp_path / "common")}
    case = {"lr": 0.09, "arguments": arguments, "before": ["test"], "after": ["test"]}
    restored, whole = run(project, [{**case, "crashes": True}, case], limits={"retries": 1})
    assert [attempt["from_step"] for attempt in restored["attempts"]] == [0, 2]
    assert_value_is_the_kept_models(project, restored)
    assert curve(project, restored, "eval_loss") == curve(project, whole, "eval_loss")
    assert steps(project, restored, "eval_loss") == [0, 1, 2, 3, 4, 2]


def test_a_clone_trains_with_its_own_settings(project, tmp_path):
    arguments = {**LOADS_BEST, "lr_scheduler_type": "linear", "warmup_steps": 4, "output_dir": str(tmp_path / "common")}
    for trial in run_population(project, "with_transformers", "eval_loss", {"arguments": arguments}):
        expected = [
            [batch, close_to(trial["params"]["lr"] * (16 - batch) / 12), [trial["params"]["decay"], 0]]
            for batch in range(8, 16)
        ]
        assert printed(project, trial, "settings")[-8:] == expected
        assert_value_is_the_kept_models(project, trial)
        optimizer = torch.load(project.path / trial["checkpoint"] / "optimizer.pt")
        assert optimizer["state"][0]["step"] == 16
