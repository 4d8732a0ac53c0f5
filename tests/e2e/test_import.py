"""Results from Optuna's databases and NNI's exports. test_nni_package.py has a database that NNI wrote."""

import contextlib
import csv
import io
import json
import math
import sqlite3
import time

import optuna
import pandas as pd
import pytest
from nni_support import of_type, write_config
from optuna.storages.journal import JournalFileBackend, JournalStorage


def curve(project, *target):
    return [(report["step"], *report["metrics"].values()) for report in project.json("metrics", *target)]


def objective(trial):
    x = trial.suggest_float("x", 1e-3, 1, log=True)
    trial.suggest_int("n", 0, 10, step=2)
    trial.suggest_categorical("c", ["a", None, 3])
    trial.report(math.inf, 0)
    trial.report(0.5, 3)
    if trial.number == 1:
        raise optuna.TrialPruned
    return math.nan if trial.number == 2 else x


def seeded_study(**settings):
    return optuna.create_study(sampler=optuna.samplers.TPESampler(seed=0), **settings)


@pytest.fixture
def study(project):
    made = seeded_study(storage=f"sqlite:///{project.path}/optuna.db", study_name="first", direction="maximize")
    made.optimize(objective, 4)
    made.ask()
    return made


def test_an_optuna_study_can_be_browsed_and_is_left_as_it_was(project, study):
    before = (project.path / "optuna.db").read_bytes()
    assert "Imported 4 trials" in project.cli("import", "optuna.db").stdout
    trials = project.json("trials", "first")
    assert [trial["state"] for trial in trials] == ["succeeded", "stopped", "failed", "succeeded"]
    assert repr([trial["params"] for trial in trials]) == repr([trial.params for trial in study.trials[:4]])
    assert curve(project, 0) == [(0, "Infinity"), (3, 0.5), (3, study.trials[0].value)]
    assert trials[0]["duration"] == pytest.approx(study.trials[0].duration.total_seconds(), abs=0.002)
    assert project.json("best")["value"] == study.best_value
    assert "had the other 4 already" in project.cli("import", "sqlite:///optuna.db").stdout
    assert (project.path / "optuna.db").read_bytes() == before
    assert [path.name for path in project.path.glob("optuna*")] == ["optuna.db"]


def test_import_optuna_journal(project):
    storage = JournalStorage(JournalFileBackend(str(project.path / "study.log")))
    seeded_study(storage=storage, study_name="first").optimize(objective, 1)
    optuna.delete_study(storage=storage, study_name="first")
    made = seeded_study(storage=storage, study_name="first", direction="maximize")
    made.enqueue_trial({"x": 0.1 + 0.2})
    made.optimize(objective, 4)
    made.add_trial(made.trials[3])
    made.ask()
    with (project.path / "study.log").open("a") as journal:
        journal.write('{"op_code":4,"worker_id":"cut sh')
    assert "Imported 5 trials" in project.cli("import", "study.log").stdout
    trials = project.json("trials", "first")
    assert [trial["state"] for trial in trials] == ["succeeded", "stopped", "failed", "succeeded", "succeeded"]
    assert [trial["params"] for trial in trials] == [trial.params for trial in made.trials[:5]]
    assert [trials[index]["value"] for index in (0, 3, 4)] == [made.trials[index].value for index in (0, 3, 4)]
    assert curve(project, 0) == [(0, "Infinity"), (3, 0.5), (3, 0.1 + 0.2)]
    assert trials[0]["duration"] == pytest.approx(made.trials[0].duration.total_seconds(), abs=0.002)

    whole_lines = (project.path / "study.log").read_text().splitlines()[:-1]
    project.write(
        "sorted.log", "".join(json.dumps(dict(reversed(json.loads(line).items()))) + "\n" for line in whole_lines)
    )
    assert "had the other 5 already" in project.cli("import", "sorted.log").stdout
    project.write("cut.log", '{"op_code":0}\n{}\n')
    assert "line 1" in project.cli("import", "cut.log", code=2).stderr


def storage_in(project, file):
    path = project.path / file
    return f"sqlite:///{path}" if file.endswith(".db") else JournalStorage(JournalFileBackend(str(path)))


def constrained_study(project, file, way, objectives=1):
    """The lowest values belong to trials 0, which is infeasible, and 1, which is pruned."""

    def evaluate(trial):
        x = trial.suggest_float("x", 0, 1)
        if way == "set_constraint" and x < 0.6:
            trial.set_constraint("size", 0.15 - x)
            trial.set_constraint("cost", -math.inf)
        if trial.number == 1:
            if objectives == 1:
                trial.report(0.01, 1)
            raise optuna.TrialPruned
        return [x, abs(x - 0.7)][:objectives]

    bounds = (lambda trial: (-1, 0.15 - trial.params["x"])) if way == "constraints_func" else None
    made = optuna.create_study(
        storage=storage_in(project, file),
        study_name="first",
        directions=["minimize"] * objectives,
        sampler=optuna.samplers.TPESampler(constraints_func=bounds),
    )
    for x in (0.1, 0.2, 0.5, 0.15, 0.7, 0.9):
        made.enqueue_trial({"x": x})
    made.optimize(evaluate, 6)
    made.add_trial(made.trials[0])
    return made


@pytest.mark.filterwarnings("ignore:`constraints_func` has been deprecated")
@pytest.mark.parametrize("objectives", [1, 2])
@pytest.mark.parametrize("way", ["constraints_func", "set_constraint"])
@pytest.mark.parametrize("file", ["optuna.db", "study.log"])
def test_optuna_import(project, file, way, objectives):
    made = constrained_study(project, file, way, objectives)
    assert "warning" not in project.cli("import", file).stderr
    trials = project.json("trials")
    assert [trial["state"] for trial in trials] == ["succeeded", "stopped"] + ["succeeded"] * 5
    assert [trial["id"] for trial in trials if not trial["feasible"]] == [0, 6]
    for name, value in made.trials[2].constraints.items():
        assert float(trials[2]["metrics"][f"constraints.{name}"]) == value
    if objectives == 1:
        assert project.json("best")["id"] == made.best_trial.number
    else:
        assert {trial["id"] for trial in project.json("best", "--pareto")} == {
            trial.number for trial in made.best_trials
        }


@pytest.mark.filterwarnings("ignore:`constraints_func` has been deprecated")
@pytest.mark.parametrize("way", ["constraints_func", "set_constraint"])
@pytest.mark.parametrize("file", ["optuna.db", "table.csv", "table.json"])
def test_an_infeasible_trial_fails_in_a_sweep_without_its_constraint(project, file, way):
    table = constrained_study(project, "optuna.db", way).trials_dataframe()
    table.to_csv(project.path / "table.csv")
    table.to_json(project.path / "table.json", date_format="iso")
    project.sweep(shell="true")
    assert "infeasible in its source" in project.cli("import", "sweep.yaml", file).stderr
    assert [trial["id"] for trial in project.trials() if trial["state"] == "failed"] == [0, 6]
    assert "is 0.05, above 0" in project.trials()[0]["warnings"][0]

    project.sweep(shell="true", file="bounded.yaml", constraints=["constraint_violation <= 0"])
    assert "infeasible" not in project.cli("import", "bounded.yaml", file).stderr
    first = project.json("trials", "bounded.yaml")[0]
    assert (first["state"], first["feasible"]) == ("succeeded", False)


@pytest.mark.parametrize("release", [5, 4])
@pytest.mark.parametrize("file", ["optuna.db", "study.log"])
def test_optunas_times_are_right_in_any_time_zone(project, file, release):
    made = seeded_study(storage=storage_in(project, file))
    before = time.time()
    made.optimize(objective, 1)
    after = time.time()
    project.env["TZ"] = "EAST-9"
    if release == 4:
        # It stored the clock's reading, and a reading in this zone is nine hours ahead.
        before, after = before - 9 * 3600, after - 9 * 3600
        if file == "study.log":
            project.write(file, (project.path / file).read_text().replace("+00:00", ""))
        else:
            with contextlib.closing(sqlite3.connect(project.path / file)) as database, database:
                database.execute("UPDATE version_info SET library_version = '4.9.0'")
    project.cli("import", file)
    milliseconds = round(project.json("metrics", 0)[-1]["time"] * 1000)  # the precision of a stored time
    assert math.floor(before * 1000) <= milliseconds <= math.ceil(after * 1000)


def as_written_by_csv(results):
    text = io.StringIO()
    csv.writer(text).writerows([list(results), *zip(*results.values(), strict=True)])
    return text.getvalue()


def with_a_note_and_sorted_keys(results):
    return json.dumps({**json.loads(pd.DataFrame(results).to_json()), "note": "first try"}, sort_keys=True)


# The first alpha has more digits than pandas writes to JSON.
SKLEARN_SPACE = {"max_depth": [1, 2, None], "criterion": ["gini", "entropy"], "ccp_alpha": [10**-3.5, 0.4]}
SKLEARN_FORMS = {
    "csv": lambda results: pd.DataFrame(results).to_csv(),
    "csv-module": as_written_by_csv,
    "csv-capitals": lambda results: pd.DataFrame(results).rename(columns=str.upper).to_csv(),
    "edited": with_a_note_and_sorted_keys,
    "lists-wrapped": lambda results: json.dumps(
        {"folds": 5, "cv_results": results}, default=lambda array: array.tolist()
    ),
    "lists": lambda results: json.dumps(results, default=lambda array: array.tolist()),
    "lines": lambda results: pd.DataFrame(results).to_json(orient="records", lines=True),
    **{
        orient: lambda results, orient=orient: pd.DataFrame(results).to_json(orient=orient)
        for orient in ("columns", "records", "index", "split", "table")
    },
}


@pytest.fixture(scope="module")
def search():
    from sklearn.datasets import load_iris
    from sklearn.model_selection import GridSearchCV
    from sklearn.tree import DecisionTreeClassifier

    return GridSearchCV(DecisionTreeClassifier(random_state=0), SKLEARN_SPACE).fit(*load_iris(return_X_y=True))


@pytest.mark.parametrize("metric", ["mean_test_score", "accuracy"])
@pytest.mark.parametrize("form", SKLEARN_FORMS)
def test_import_sklearn_results(project, search, form, metric):
    project.write("results", SKLEARN_FORMS[form](search.cv_results_))
    project.sweep(shell="true", space=SKLEARN_SPACE, objective={"metric": metric, "goal": "maximize"})
    assert "warning" not in project.cli("import", "sweep.yaml", "results").stderr
    assert [trial["params"] for trial in project.trials()] == search.cv_results_["params"]
    best = project.json("best")
    score = search.best_score_ if form.startswith(("csv", "lists")) else round(search.best_score_, 10)
    assert (best["params"], best["value"]) == (search.best_params_, score)


@pytest.mark.parametrize("form", ["csv", "csv-module", "lists", "columns"])
def test_parameters_that_a_grid_lacks_are_inactive(project, form):
    from sklearn.datasets import load_iris
    from sklearn.model_selection import GridSearchCV
    from sklearn.svm import SVC

    weights = [None, "balanced"]
    grids = [{"kernel": ["linear"], "class_weight": weights}, {"kernel": ["poly"], "degree": [2, 3]}]
    results = GridSearchCV(SVC(), grids, cv=2).fit(*load_iris(return_X_y=True)).cv_results_
    space = {
        "kernel": ["linear", "poly"],
        "class_weight": {"type": "choice", "values": weights, "when": {"kernel": "linear"}},
        "degree": {"type": "int", "low": 2, "high": 3, "when": {"kernel": "poly"}},
    }
    project.sweep(shell="true", space=space, objective={"metric": "accuracy", "goal": "maximize"})
    project.write("results", SKLEARN_FORMS[form](results))
    assert "warning" not in project.cli("import", "sweep.yaml", "results").stderr
    assert [trial["params"] for trial in project.trials()] == results["params"]


def test_results_that_were_saved_badly_are_refused_with_the_cause(project, search):
    project.sweep(shell="true", space=SKLEARN_SPACE, objective={"metric": "error", "goal": "minimize"})
    for text, cause in [
        (SKLEARN_FORMS["csv"](search.cv_results_), "objective 'error'"),
        (SKLEARN_FORMS["columns"](search.cv_results_), "objective 'error'"),
        (json.dumps(search.cv_results_, default=str), "'mean_fit_time' is an array printed as text"),
        ('{"max_depth": [1, 2], "error": [0.5]}', "the column 'error' has 1 value, but 'max_depth' has 2"),
        ('{"columns": ["max_depth", "error"], "data": [[1, 0.5], [2]]}', "row 2 of 'data'"),
    ]:
        project.write("results", text)
        assert cause in project.cli("import", "sweep.yaml", "results", code=2).stderr


def test_a_database_in_use_is_read_with_its_log_and_warm_starts_a_sweep(project, study):
    space = {
        "x": {"type": "float", "low": 0, "high": 1},
        "n": {"type": "int", "low": 0, "high": 10},
        "c": ["a", None, 3],
    }
    project.sweep(shell="true", space=space)
    with contextlib.closing(sqlite3.connect(project.path / "optuna.db")) as writer:
        writer.executescript("PRAGMA journal_mode = WAL; INSERT INTO studies VALUES (2, 'second')")
        assert "--study: first, second" in project.cli("import", "sweep.yaml", "optuna.db", code=2).stderr
        assert "to do the opposite" in project.cli("import", "sweep.yaml", "optuna.db", "--study", "first").stderr
    assert project.trials()[0]["metrics"] == {"loss": study.trials[0].value}


def test_other_and_damaged_databases_are_refused(project, study):
    whole = (project.path / "optuna.db").read_bytes()
    (project.path / "cut.db").write_bytes(whole[:5000])
    assert "cannot import cut.db: the file is damaged" in project.cli("import", "cut.db", code=2).stderr
    with contextlib.closing(sqlite3.connect(project.path / "other.db")) as other:
        other.execute("CREATE TABLE things (name)")
    assert "neither NNI nor Optuna" in project.cli("import", "other.db", code=2).stderr
    assert "no db/nni.sqlite" in project.cli("import", ".", code=2).stderr
    assert not (project.path / ".trimtab").exists()


EXPORTS = {
    "export.json": json.dumps(
        [
            {
                "parameter": {"x": 0.25, "layer": {"_name": "conv", "k": None}},
                "value": "0.9",
                "trialJobId": "Ab3dE",
                "intermediate": ["0.1", "NaN", "0.9"],
            },
            {
                "parameter": {"x": 0.5, "layer": {"_name": "none"}},
                "value": '{"default": 0, "size": 3}',
                "trialJobId": "Zz9yX",
            },
        ]
    ),
    "export.csv": """intermediate,size,layer,reward,trialJobId,default,x
"[0.1,NaN,0.9]",,"{'_name': 'conv', 'k': None}",0.9,Ab3dE,,0.25
,3,{'_name': 'none'},,Zz9yX,0,0.5
""",
}


def test_a_batchs_export_that_a_spreadsheet_has_saved(project):
    sets = [{"lr": 0.5, "opt": "sgd"}, {"lr": 1}]
    write_config(project, searchSpace={"all": of_type("choice", *sets)}, tuner={"name": "Batch"})
    project.write("export.csv", "Results\nTrialJobId;lr;opt;Reward\nAb3dE;0,5;sgd;0,25\nZz9yX;1;;0,75\n")
    assert "warning: export" not in project.cli("import", "sweep.yaml", "export.csv").stderr
    assert [(trial["params"], trial["value"]) for trial in project.trials()] == [(sets[0], 0.25), (sets[1], 0.75)]


@pytest.mark.parametrize("name", EXPORTS)
def test_nnis_exports_come_with_their_curves(project, name):
    layer = of_type("choice", {"_name": "none"}, {"_name": "conv", "k": of_type("choice", 3, None)})
    write_config(project, searchSpace={"x": of_type("uniform", 0, 1), "layer": layer})
    project.write(name, EXPORTS[name])
    assert "warning" not in project.cli("import", "sweep.yaml", name).stderr
    first, second = project.trials()
    assert first["params"] == {"x": 0.25, "layer": {"_name": "conv", "k": None}}
    assert first["reason"] == f"imported from {name}, where it was trial Ab3dE"
    assert curve(project, 0) == [(1, 0.1), (2, "NaN"), (2, 0.9)]
    assert (second["state"], second["metrics"]) == ("succeeded", {"default": 0, "size": 3})
    for form in ("csv", "json"):
        project.cli("export", "-o", f"own.{form}")
        assert "Imported 0 trials" in project.cli("import", f"own.{form}").stdout


def test_an_export_that_was_given_further_keys(project):
    write_config(project)
    project.write("old.json", json.dumps([{"parameter": {"x": 0.5}, "value": "2", "trialJobId": "Ab3dE", "note": "a"}]))
    project.cli("import", "sweep.yaml", "old.json")
    assert [(trial["params"], trial["value"]) for trial in project.trials()] == [({"x": 0.5}, 2)]


@pytest.mark.parametrize(
    ("stored", "values"),
    [
        ([1, 0, 3, 2], [1, 0, 3, 2]),
        ([0, 1, 2, 0, 1], [3, 4]),
        ([0, 1, 2, 1, 0], [4, 3]),
        ([0, 1, 2, 1], [0, 3]),
    ],
)
def test_nnis_database_has_reports_in_any_order_and_those_of_reruns(project, stored, values):
    """`stored` has the rows' sequence numbers, and each row's value is its position."""
    with contextlib.closing(sqlite3.connect(project.path / "nni.sqlite")) as database, database:
        database.executescript("""
            CREATE TABLE ExperimentProfile (params, id, execDuration, revision);
            CREATE TABLE TrialJobEvent (timestamp, trialJobId, event, data, sequenceId);
            CREATE TABLE MetricData (timestamp, trialJobId, type, sequence, data);
            INSERT INTO TrialJobEvent VALUES (1, 'Ab3dE', 'EARLY_STOPPED', '{"parameters": {"x": 0.5}}', 0);
        """)
        rows = [(sequence, f'"{value}"') for value, sequence in enumerate(stored)]
        database.executemany("INSERT INTO MetricData VALUES (1, 'Ab3dE', 'PERIODICAL', ?, ?)", rows)
    write_config(project)
    project.cli("import", "sweep.yaml", "nni.sqlite")
    assert curve(project, 0) == list(enumerate(values, 1))
