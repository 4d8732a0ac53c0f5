"""Ludwig configs, run with the real Ludwig and compared with `ludwig train`."""

import json

import pytest
from ludwig_runs import LEARNING_RATE, by_hand, model, results, run


def losses(stats):
    return stats["validation"]["combined"]["loss"]


def test_every_kind_of_path_gives_what_ludwig_train_gives(project):
    whole = {"trainer": {"optimizer": {"weight_decay": 0.01}}}
    parameters = {
        "training.learning_rate": {"space": "loguniform", "lower": 0.1, "upper": 0.5},
        "b.preprocessing.normalization": {"space": "grid_search", "values": ["zscore", "minmax"]},
        "defaults.category.encoder.dropout": {"space": "quniform", "lower": 0.1, "upper": 0.3, "q": 0.1},
        "y.decoder.num_fc_layers": {"space": "randint", "lower": 1, "upper": 3},
        "y.fc_size": {"space": "choice", "categories": [4, 8]},
        ".": {"space": "choice", "categories": [whole]},
    }
    hyperopt = {"parameters": parameters, "executor": {"num_samples": 2, "max_concurrent_trials": 2}}
    run(project, model(epochs=6), hyperopt, "--set", "executor.cpus=2")

    trials, best, ranked = project.trials(), project.json("best", "sweep.yaml"), results(project)
    assert [trial["params"]["b.preprocessing.normalization"] for trial in trials] == ["zscore", "minmax"] * 2
    assert [one["metric_score"] for one in ranked] == sorted(trial["value"] for trial in trials)
    assert ranked[0]["parameters"] == best["params"]
    assert ranked[0]["eval_stats"]["combined"]["loss"] == pytest.approx(best["value"])
    assert "confusion_matrix" in ranked[0]["eval_stats"]["y"]

    # The check before the trials has preprocessed one of the two ways, and one trial the other.
    logs = [project.cli("logs", "sweep.yaml", trial["id"]).stdout for trial in trials]
    assert sum(log.count("preprocessing the data") for log in logs) == 1
    assert not any("imports the function anew" in log for log in logs)
    assert {path.name for path in project.path.iterdir()} == {".trimtab", "results", "sweep.yaml", "train.csv"}
    assert not (project.state / "ludwig-preprocessed").exists()

    def plain(params):
        optimizer = {"type": "adam", "weight_decay": 0.01}
        config = model(epochs=6, learning_rate=params["trainer.learning_rate"], optimizer=optimizer)
        config["input_features"][1]["preprocessing"] = {"normalization": params["b.preprocessing.normalization"]}
        config["defaults"] = {"category": {"encoder": {"dropout": params["defaults.category.encoder.dropout"]}}}
        decoder = {"num_fc_layers": params["y.decoder.num_fc_layers"], "fc_output_size": params["y.fc_size"]}
        config["output_features"][0]["decoder"] = decoder
        return config

    answers = by_hand(
        project,
        train=[plain(one["parameters"]) for one in ranked],
        evaluate=[trial["checkpoint"] for trial in trials],
    )
    for one, stats in zip(ranked, answers["train"], strict=True):
        assert one["training_stats"] == stats
        assert one["metric_score"] == min(losses(stats))
    assert any(one["metric_score"] < losses(one["training_stats"])[-1] for one in ranked)
    assert [one["combined"]["loss"] for one in answers["evaluate"]] == pytest.approx([one["value"] for one in trials])


def test_a_converted_file_pauses_trials_within_an_epoch_without_changing_their_values(project):
    schedule = {"decay": "linear", "warmup_evaluations": 2}
    config = model(steps_per_checkpoint=3, learning_rate_scheduler=schedule)
    hyperopt = {
        "parameters": LEARNING_RATE,
        "goal": "maximize",
        "output_feature": "y",
        "metric": "roc_auc",
        "executor": {
            "num_samples": 4,
            "max_concurrent_trials": 1,
            "scheduler": {"type": "hyperband", "reduction_factor": 2},
        },
    }
    project.write("ludwig.yaml", json.dumps({**config, "hyperopt": hyperopt}))
    project.write("sweep.yaml", project.cli("convert", "ludwig.yaml", "--set", "dataset=train.csv").stdout)
    project.run()

    trials, ranked = project.trials(), results(project)
    assert sorted(project.states()) == ["stopped"] * 3 + ["succeeded"]
    resumed = max(trials, key=lambda trial: (len(trial["attempts"]) > 1, trial["step"]))
    assert len(resumed["attempts"]) > 1
    assert all(one["eval_stats"]["y"]["roc_auc"] == pytest.approx(one["metric_score"]) for one in ranked)
    config["trainer"].update(learning_rate=resumed["params"]["trainer.learning_rate"], early_stop=-1)
    answers = by_hand(project, train=[config], evaluate=[trial["checkpoint"] for trial in trials])
    curve = next(losses(one["training_stats"]) for one in ranked if one["parameters"] == resumed["params"])
    assert len(curve) > 1
    assert curve == losses(answers["train"][0])[: len(curve)]
    assert [one["y"]["roc_auc"] for one in answers["evaluate"]] == pytest.approx([one["value"] for one in trials])


def test_clones_go_on_from_their_donors_with_their_own_settings(project):
    parameters = {**LEARNING_RATE, "trainer.batch_size": {"space": "choice", "categories": [16, 32, 64]}}
    scheduler = {"type": "pbt", "time_attr": "training_iteration", "perturbation_interval": 2, "synch": True}
    executor = {"num_samples": 2, "max_concurrent_trials": 1, "scheduler": scheduler}
    run(project, model(), {"parameters": parameters, "executor": executor})

    trials = project.trials()
    (clone,) = [trial for trial in trials if trial["parent"] is not None]
    donor = trials[clone["parent"]]
    assert clone["state"] == "succeeded"
    assert all(clone["params"][name] != donor["params"][name] for name in parameters)
    curves = {json.dumps(one["parameters"]): losses(one["training_stats"]) for one in results(project)}
    own, donors = curves[json.dumps(clone["params"])], curves[json.dumps(donor["params"])]
    assert (len(own), own[:2]) == (4, donors[:2])
    answers = by_hand(project, trainer_state=[clone["checkpoint"]], evaluate=[clone["checkpoint"]])
    rate, size = clone["params"].values()
    assert answers["trainer_state"] == [{"lr": rate, "batch_size": size, "epoch": 4}]
    assert answers["evaluate"][0]["combined"]["loss"] == pytest.approx(clone["value"])


def test_a_scheduler_in_seconds_ends_a_training_without_epochs(project):
    scheduler = {"type": "async_hyperband", "time_attr": "time_total_s", "max_t": 2}
    config = model(epochs=None)
    config["output_features"][0]["calibration"] = True
    hyperopt = {"parameters": LEARNING_RATE, "executor": {"num_samples": 1, "scheduler": scheduler}}
    run(project, config, hyperopt, "--set", "output_directory=out", "--set", "experiment_name=timed")

    (trial,), (result,) = project.trials(), results(project, "out/timed")
    assert (trial["state"], trial["step"]) == ("succeeded", 2)
    assert trial["value"] == result["metric_score"] == min(losses(result["training_stats"]))
    assert project.json("best", "sweep.yaml")["notes"] == []


def test_a_policy_is_replayed_in_one_trial(project):
    slow, still = {"trainer.learning_rate": 0.01}, {"trainer.learning_rate": 1e-30}
    project.write("policy.txt", json.dumps(["0", "1", 2, 2, slow, still]) + "\n")
    scheduler = {"type": "pbt_replay", "policy_file": "policy.txt"}
    run(project, model(), {"parameters": LEARNING_RATE, "output_feature": "y", "executor": {"scheduler": scheduler}})

    (result,) = results(project)
    first, second, *rest = losses(result["training_stats"])
    assert result["parameters"] == slow
    assert first != second
    assert rest == [second, second]


def test_wrong_paths_and_a_wrong_metric_are_named_before_any_trial(project):
    parameters = {
        "combiner.dropuot": {"space": "uniform", "lower": 0, "upper": 0.5},
        "kind.encoder.type": {"space": "choice", "categories": ["onehot", "dense"]},
        "kind.encoder.embedding_size": {"space": "choice", "categories": [4, 8]},
        "y.depth": {"space": "randint", "lower": 1, "upper": 3},
    }
    error = run(project, model(), {"parameters": parameters, "output_feature": "y", "metric": "huber"}, code=2).stderr
    assert "'combiner.dropuot' is no path" in error
    assert "did you mean 'dropout'?" in error
    assert "'y.depth' is no path" in error
    assert "embedding_size" not in error
    assert "'y' has no metric 'huber'" in error
    assert project.trials() == []


def test_a_feature_without_a_column_is_named_before_any_trial(project):
    config = model()
    config["input_features"].append({"name": "height", "type": "number"})
    error = run(project, config, {"parameters": LEARNING_RATE}, code=2).stderr
    assert "cannot preprocess the data" in error
    assert "height" in error
    assert project.trials() == []
