"""Boosts trees on the line in each way that XGBoost and LightGBM offer. Each way returns the kept model's score."""

import json
import sys

import lightgbm
import line
import numpy
import xgboost

ROWS, LABELS = line.ROWS, line.labels("train")
QUIET = {"verbosity": -1, "min_data_in_leaf": 2, "metric": "rmse"}
# For `cv`, whose folds all come from one table: noise makes its later rounds worse.
NOISY = LABELS + numpy.random.default_rng(1).normal(size=len(LABELS)) * 2


def score(predictions, held):
    return float(numpy.sqrt(((predictions - held) ** 2).mean()))


def xgboost_train(lr, rounds, patience, held, callbacks, **more):
    sets = [(xgboost.DMatrix(ROWS, LABELS), "train"), (xgboost.DMatrix(ROWS, held), "val")]
    model = xgboost.train(
        {"eta": lr}, sets[0][0], rounds, evals=sets, early_stopping_rounds=patience, callbacks=callbacks, **more
    )
    print("\ntrained", model.num_boosted_rounds())
    model = model[: model.best_iteration + 1] if patience else model
    model.save_model("model.json")
    return score(model.inplace_predict(ROWS), held)


def xgboost_save_best(lr, rounds, patience, held, callbacks):
    stopping = [xgboost.callback.EarlyStopping(rounds=patience, save_best=True)] if patience else []
    return xgboost_train(lr, rounds, None, held, [*stopping, *callbacks])


def xgboost_continued(lr, rounds, patience, held, callbacks):
    xgboost_train(lr, 2, None, held, callbacks)
    return xgboost_train(lr, rounds - 2, patience, held, callbacks, xgb_model="model.json")


def xgboost_sklearn(lr, rounds, patience, held, callbacks):
    model = xgboost.XGBRegressor(
        learning_rate=lr, n_estimators=rounds, early_stopping_rounds=patience, callbacks=callbacks
    )
    return score(model.fit(ROWS, LABELS, eval_set=[(ROWS, held)]).predict(ROWS), held)


def xgboost_cv(lr, rounds, patience, held, callbacks):
    table = xgboost.DMatrix(ROWS, NOISY)
    log = xgboost.cv({"eta": lr}, table, rounds, early_stopping_rounds=patience, callbacks=callbacks, as_pandas=False)
    print("\ntrained", len(log["test-rmse-mean"]))
    return (min if patience else lambda scores: scores[-1])(log["test-rmse-mean"])


def lightgbm_train(lr, rounds, patience, held, callbacks, settings=None, **more):
    table = lightgbm.Dataset(ROWS, LABELS)
    sets = {"valid_sets": [table, table.create_valid(ROWS, held)], "valid_names": ["train", "val"]}
    callbacks = [*callbacks, lightgbm.early_stopping(patience)] if patience else callbacks
    settings = {"learning_rate": lr, **QUIET, **(settings or {})}
    model = lightgbm.train(settings, table, rounds, **sets, callbacks=callbacks, **more)
    print("\ntrained", model.num_trees())
    model.save_model("model.txt")
    return score(model.predict(ROWS), held)


def lightgbm_by_params(lr, rounds, patience, held, callbacks):
    """With a `min_delta`, the kept round is not the one with the best score."""
    settings = {"early_stopping_round": patience, "early_stopping_min_delta": 0.1}
    return lightgbm_train(lr, rounds, None, held, callbacks, settings)


def lightgbm_continued(lr, rounds, patience, held, callbacks):
    lightgbm_train(lr, 2, None, held, callbacks)
    return lightgbm_train(lr, rounds - 2, patience, held, callbacks, init_model="model.txt")


def lightgbm_sklearn(lr, rounds, patience, held, callbacks):
    model = lightgbm.LGBMRegressor(learning_rate=lr, n_estimators=rounds, early_stopping_round=patience, **QUIET)
    return score(model.fit(ROWS, LABELS, eval_set=[(ROWS, held)], callbacks=callbacks).predict(ROWS), held)


def lightgbm_cv(lr, rounds, patience, held, callbacks):
    settings = {"learning_rate": lr, "early_stopping_round": patience, **QUIET}
    log = lightgbm.cv(settings, lightgbm.Dataset(ROWS, NOISY), rounds, stratified=False, callbacks=callbacks)
    print("\ntrained", len(log["valid rmse-mean"]))
    return log["valid rmse-mean"][-1]


def lightgbm_own_loop(lr, rounds, patience, held, callbacks):
    table = lightgbm.Dataset(ROWS, LABELS)
    model = lightgbm.Booster({"learning_rate": lr, **QUIET}, table).add_valid(table.create_valid(ROWS, held), "val")
    callbacks = [*callbacks, lightgbm.early_stopping(patience or 0)]
    try:
        for index in range(rounds):
            model.update()
            for callback in callbacks[: 2 if patience else 1]:
                callback(lightgbm.callback.CallbackEnv(model, {}, index, 0, rounds, model.eval_valid()))
    except lightgbm.EarlyStopException as stop:
        model.best_iteration = stop.best_iteration + 1
    return score(model.predict(ROWS), held)


def fit(params, make_callbacks):
    """Each fold has another validation set, given by its slope."""
    reused, way = make_callbacks(), globals()[params["way"]]
    scores = [
        way(
            params["lr"],
            params.get("rounds", 30),
            params.get("patience"),
            LABELS * slope,
            reused if params.get("reuses") else make_callbacks(),
        )
        for slope in params.get("folds", [0.5])
    ]
    print("\nscored", numpy.mean(scores))
    return numpy.mean(scores)


def main(params):
    import trimtab

    library = getattr(trimtab, params["way"].partition("_")[0])
    mean = fit(params, lambda: [library.Reporter()])
    return mean if params.get("returns") else None


if __name__ == "__main__":
    given = {"lr": float(sys.argv[2]), **json.loads(sys.argv[3])}
    if sys.argv[1] == "reporting":
        main(given)
    else:
        fit(given, list)
