"""Results from Optuna's databases and NNI's exports. test_nni_package.py has a database that NNI wrote."""

import contextlib
import csv
import json
import math
import sqlite3

import optuna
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


@pytest.fixture
def study(project):
    made = optuna.create_study(storage=f"sqlite:///{project.path}/optuna.db", study_name="first", direction="maximize")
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
    assert project.json("best")["value"] == max(study.best_value, 0.5)
    assert "had the other 4 already" in project.cli("import", "sqlite:///optuna.db").stdout
    assert (project.path / "optuna.db").read_bytes() == before
    assert [path.name for path in project.path.glob("optuna*")] == ["optuna.db"]


def test_an_optuna_journal_gives_what_its_study_holds(project):
    storage = JournalStorage(JournalFileBackend(str(project.path / "study.log")))
    optuna.create_study(storage=storage, study_name="first").optimize(objective, 1)
    optuna.delete_study(storage=storage, study_name="first")
    made = optuna.create_study(storage=storage, study_name="first", direction="maximize")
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

    project.write("cut.log", '{"op_code":0}\n{}\n')
    assert "line 1" in project.cli("import", "cut.log", code=2).stderr


@pytest.mark.parametrize("metric", ["mean_test_score", "accuracy"])
def test_scikit_learns_results_are_imported(project, metric):
    from sklearn.datasets import load_iris
    from sklearn.model_selection import GridSearchCV
    from sklearn.tree import DecisionTreeClassifier

    space = {"max_depth": [1, 2, None], "criterion": ["gini", "entropy"]}
    search = GridSearchCV(DecisionTreeClassifier(random_state=0), space).fit(*load_iris(return_X_y=True))
    with (project.path / "results.csv").open("w") as file:
        csv.writer(file).writerows([list(search.cv_results_), *zip(*search.cv_results_.values(), strict=True)])
    if metric == "accuracy":
        project.sweep(shell="true", space=space, objective={"metric": "error", "goal": "minimize"})
        assert "objective 'error'" in project.cli("import", "sweep.yaml", "results.csv", code=2).stderr
    project.sweep(shell="true", space=space, objective={"metric": metric, "goal": "maximize"})
    assert "warning" not in project.cli("import", "sweep.yaml", "results.csv").stderr
    assert [trial["params"] for trial in project.trials()] == search.cv_results_["params"]
    best = project.json("best")
    assert (best["params"], best["value"]) == (search.best_params_, search.best_score_)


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
