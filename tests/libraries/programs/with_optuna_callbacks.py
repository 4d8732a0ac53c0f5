"""Objectives as they are written for Optuna, each with the pruning callback that Optuna has for its library."""

import numpy

ROWS = numpy.random.default_rng(0).normal(size=(200, 3))
LABELS = ROWS @ [1.0, -2.0, 0.5]


def with_lightgbm(trial):
    import lightgbm
    from optuna_integration import LightGBMPruningCallback

    settings = {"metric": "l2", "verbose": -1, "learning_rate": trial.suggest_float("lr", 1e-5, 1, log=True)}
    data = lightgbm.Dataset(ROWS, LABELS)
    valid = lightgbm.Dataset(ROWS, LABELS, reference=data)
    model = lightgbm.train(settings, data, 4, valid_sets=[valid], callbacks=[LightGBMPruningCallback(trial, "l2")])
    return model.best_score["valid_0"]["l2"]


def with_xgboost(trial):
    import xgboost
    from optuna_integration import XGBoostPruningCallback

    rate = trial.suggest_float("lr", 1e-5, 1, log=True)
    callback = XGBoostPruningCallback(trial, "validation_0-rmse")
    model = xgboost.XGBRegressor(n_estimators=4, learning_rate=rate, callbacks=[callback])
    model.fit(ROWS, LABELS, eval_set=[(ROWS, LABELS)], verbose=False)
    return model.evals_result()["validation_0"]["rmse"][-1]


def with_lightning(trial, **settings):
    import lightning
    from optuna_integration import PyTorchLightningPruningCallback
    from with_lightning import Line, batches

    model = Line({"lr": trial.suggest_float("lr", 1e-5, 1, log=True)})
    callback = PyTorchLightningPruningCallback(trial, "val_loss")
    trainer = lightning.Trainer(
        max_epochs=4, callbacks=[callback], logger=False, enable_checkpointing=False, accelerator="cpu", **settings
    )
    trainer.fit(model, batches("train"), batches("val"))
    callback.check_pruned()
    return trainer.callback_metrics["val_loss"].item()


def with_two_lightning_processes(trial):
    import lightning  # noqa: F401 - imported once, before the trials are forked

    return with_lightning(trial, devices=2, strategy="ddp_fork")
