"""`learn_from`, --learn-from and --retune, through the real binary."""

import json
import shutil
import sqlite3
import sys

import pytest

import trimtab

UNIT = {"type": "float", "low": 0, "high": 1}
SCRIPT = """
    import sys
    print("loss=" + repr((float(sys.argv[1]) - float(open("target.txt").read())) ** 2))
"""


def sweep(project, trials, **config):
    if not (project.path / "train.py").exists():
        project.write("train.py", SCRIPT)
        project.write("target.txt", "0.8")
    command = [sys.executable, "-S", "train.py", "${{ params.x }}"]
    patterns = {"patterns": {"loss": r"loss=(\S+)"}}
    project.sweep(command=command, metrics=patterns, search="auto", limits={"trials": trials}, **config)


def first_x(project):
    return project.json("trials", "sweep.yaml")[0]["params"]["x"]


def priors(project):
    return {prior["name"]: prior for prior in project.json("status", "sweep.yaml")["priors"]}


def write_table(project, name="old.csv", rows=11):
    project.write(name, "x,loss\n" + "".join(f"{x / rows},{(x / rows - 0.8) ** 2}\n" for x in range(rows)))


@pytest.mark.parametrize("source", ["old", "old.yaml", ".trimtab/old"])
def test_a_sweep_learns_from_an_experiment_and_outlives_it(project, source):
    sweep(project, 8, file="old.yaml", space={"x": {"type": "float", "low": 0, "high": 2}, "spare": [1, 2]})
    project.cli("run", "old.yaml")
    sweep(project, 2, learn_from=[source], space={"x": UNIT, "new": ["a", "b"]})
    shown = project.cli("check", "sweep.yaml").stdout
    for words in (f"Learning from {source}: 8 trials, to minimize loss", "'x' is outside", "'new' is new", "spare"):
        assert words in shown
    project.run()
    assert first_x(project) == pytest.approx(0.8, abs=0.1)

    shutil.rmtree(project.path / ".trimtab/old")
    project.cli("check", "sweep.yaml")
    project.run("--trials", 6)
    assert len(project.json("trials", "sweep.yaml")) == 6
    assert priors(project)[source]["trust"] > 0.75
    assert f"{source} {priors(project)[source]['trust']:.0%}" in project.cli("status", "sweep.yaml").stdout


def test_a_flag_s_sources_hold_until_a_flag_names_others(project):
    sweep(project, 1)
    write_table(project)
    project.run("--learn-from", "old.csv")
    assert first_x(project) == pytest.approx(0.8, abs=0.1)
    project.run("--trials", 2)
    assert list(priors(project)) == ["old.csv"]
    project.run("--learn-from", "none")
    assert priors(project) == {}


def test_a_source_that_leaves_the_config_is_dropped(project):
    write_table(project)
    sweep(project, 1, learn_from="old.csv")
    project.run()
    sweep(project, 2)
    project.run()
    assert priors(project) == {}


def test_what_is_stored_of_a_source_is_bounded(project):
    write_table(project, rows=3000)
    sweep(project, 1, learn_from="old.csv")
    project.run()
    journal = sqlite3.connect(project.path / ".trimtab/sweep/journal.sqlite")
    (body,) = journal.execute("SELECT body FROM summary WHERE name = 'configured'").fetchone()
    journal.close()
    (source,) = json.loads(body)["configuration"]["sources"]
    assert (source["trial_count"], len(source["trials"])) == (3000, 128)


def test_the_refusal_of_a_change_offers_to_retune(project):
    sweep(project, 8)
    project.run()
    project.write("target.txt", "0.78")
    assert "--retune" in project.run(code=2).stderr
    assert "choose one" in project.run("--retune", "--accept-changes", code=2).stderr
    project.run("--retune", "--trials", 2)
    assert len(project.json("trials", "sweep.yaml")) == 2
    assert len(project.json("trials", ".trimtab/sweep/earlier/1")) == 8
    assert first_x(project) == pytest.approx(0.8, abs=0.1)
    project.run("--trials", 3)
    assert list(priors(project)) == ["earlier/1"]
    project.run("--retune", "--trials", 1)
    assert list(priors(project)) == ["earlier/2", "earlier/1"]


def test_earlier_may_be_named_before_anything_is_set_aside(project):
    sweep(project, 2, learn_from="earlier")
    project.run()
    assert priors(project) == {}
    project.run("--fresh")
    assert list(priors(project)) == ["earlier/1"]


def test_a_bad_source_sets_nothing_aside(project):
    sweep(project, 1)
    project.run()
    assert "cannot learn from 'swep'" in project.run("--fresh", "--learn-from", "swep", code=2).stderr
    assert "this sweep itself" in project.run("--learn-from", "sweep", code=2).stderr
    assert not (project.path / ".trimtab/sweep/earlier").exists()


def test_a_pipeline_refuses_sources_with_the_reason(project):
    step = {"command": "true", "objective": {"metric": "loss", "goal": "minimize"}, "space": {"x": UNIT}}
    project.write("with.yaml", json.dumps({"steps": {"tune": {**step, "learn_from": "old"}}}))
    project.write("without.yaml", json.dumps({"steps": {"tune": step}}))
    assert "fingerprint" in project.cli("check", "with.yaml", code=2).stderr
    assert "fingerprint" in project.cli("run", "without.yaml", "--retune", code=2).stderr


def test_tune_retunes_and_learns_from_a_result(project, monkeypatch):
    monkeypatch.chdir(project.path)
    settings = {"space": {"x": UNIT}, "seed": 0, "progress": False}
    trimtab.tune(lambda params: (params["x"] - 0.8) ** 2, name="bowl", trials=8, **settings)
    changed = lambda params: abs(params["x"] - 0.78)  # noqa: E731
    with pytest.raises(ValueError, match="retune=True"):
        trimtab.tune(changed, name="bowl", trials=2, **settings)
    again = trimtab.tune(changed, name="bowl", trials=3, retune=True, **settings)
    assert [prior["name"] for prior in again.priors] == ["earlier/1"]
    other = trimtab.tune(changed, name="other", trials=1, learn_from=again, **settings)
    assert other.best.value < 0.1
