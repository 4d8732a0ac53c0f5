"""What each release stored opens whole and continues (see tests/fixtures/write.py); a later format is left alone."""

import contextlib
import json
import sqlite3
import subprocess
from pathlib import Path

import pytest
from harness import ROOT
from pipelines import contents

ARCHIVES = sorted((ROOT / "tests/fixtures").glob("*.tar.gz"))


@pytest.fixture(params=ARCHIVES, ids=lambda archive: archive.name)
def stored(request, project):
    subprocess.run(["tar", "-xzpf", request.param, "--no-same-owner"], cwd=project.path, check=True)
    project.env.pop("TRIMTAB_CACHE", None)
    return project


def known_part(now, then):
    """Later releases may add keys."""
    if isinstance(now, dict) and isinstance(then, dict):
        return {key: known_part(value, then[key]) for key, value in now.items() if key in then}
    if isinstance(now, list) and isinstance(then, list) and len(now) == len(then):
        return [known_part(*pair) for pair in zip(now, then, strict=True)]
    return now


def test_there_is_a_stored_experiment():
    assert ARCHIVES


def test_every_command_reads_what_it_read_then(stored):
    then = json.loads((stored.path / "readings.json").read_text())
    for reading in then["readings"]:
        now = json.loads(stored.cli(*reading["command"], "--json").stdout.replace(str(stored.path), then["place"]))
        assert known_part(now, reading["prints"]) == reading["prints"], reading["command"]


def test_a_sweep_continues(stored):
    before = stored.json("trials", "sweep")
    assert {trial["state"] for trial in before} == {"succeeded", "failed"}
    assert (before[-1]["source"], len(before[0]["attempts"][0]["workers"])) == ("manual", 2)
    status = stored.json("run", "sweep.yaml", "--trials", len(before) + 2)
    assert (status["state"], status["limits"]["concurrency"]) == ("finished", 2)
    after = stored.json("trials", "sweep")
    assert (after[: len(before)], len(after)) == (before, len(before) + 2)


def test_a_population_continues_from_its_checkpoints(stored):
    before = stored.json("trials", "population")
    assert any(trial["source"] == "clone" for trial in before)
    stored.cli("run", "population.yaml")
    after = stored.json("trials", "population")
    resumed = [trial for trial in after if trial["id"] < len(before) and before[trial["id"]]["step"] == 5]
    assert resumed
    assert {(trial["state"], trial["attempts"][-1]["from_step"]) for trial in resumed} == {("succeeded", 5)}
    assert Path(stored.json("best", "population")["checkpoint"], "weights").read_text() == "w" * 6


def test_a_pipeline_reuses_its_cache(stored):
    def states(*arguments):
        return [step["state"] for step in stored.json("run", "pipeline.yaml", *arguments)["steps"]]

    assert states() == ["reused"] * 3
    assert states("--name", "other", "--set", "label=second") == ["reused", "reused", "succeeded"]
    report = Path(stored.json("output", "other", "evaluate.report")["path"], "r").read_text()
    assert report == f"second {stored.json('best', 'pipeline', '--step', 'tune')['params']['x']}\n1,2\n"


def test_a_result_that_only_the_spool_holds_is_collected(stored):
    assert stored.json("trials", "killed")[0]["value"] is None
    best = stored.json("run", "killed.yaml")["best"]
    assert (best["step"], best["value"], len(best["attempts"])) == (7, 0.25, 1)


def test_trials_that_format_1_imported_keep_their_durations(project):
    """The release imported an Optuna study of two trials into this journal, which has their origin only as text."""
    project.write("imports.yaml", 'command: "true"\nobjective: {metric: loss, goal: minimize}\nspace: {x: [1, 2, 3]}\n')
    state = project.path / ".trimtab/imports"
    state.mkdir(parents=True)
    with contextlib.closing(sqlite3.connect(state / "journal.sqlite")) as journal:
        journal.executescript((ROOT / "tests/fixtures/format-1-imports.sql").read_text())

    def durations():
        return [trial["duration"] for trial in project.json("trials", "imports")]

    assert durations() == [90, 5]
    project.cli("set", "imports", "limits.trials=5")  # writing upgrades the journal
    assert durations() == [90, 5]


def raise_format(journal):
    database = sqlite3.connect(journal)
    database.execute("PRAGMA user_version = 99")
    database.close()


def replace_in(file, old, new):
    assert old in file.read_text()
    file.write_text(file.read_text().replace(old, new))


def assert_refused_untouched(project, folder, commands):
    before = contents(folder)
    for command in commands:
        assert "upgrade trimtab" in project.cli(*command.split(), code=2).stderr, command
        assert contents(folder) == before, command


def test_a_later_journal_is_refused_untouched(stored):
    raise_format(stored.state / "journal.sqlite")
    stored.write("more.csv", "x,fate,workers,loss\n0.5,crash,1,1\n")
    commands = ["run sweep.yaml", "run sweep.yaml --fresh", "import sweep.yaml more.csv", "add sweep x=0.5"]
    commands += [f"{verb} sweep" for verb in ("status", "trials", "best", "export", "report", "retry")]
    assert_refused_untouched(stored, stored.state, [*commands, "set sweep limits.trials=9", "logs sweep 0"])
    before = contents(stored.state)
    stored.cli("gc", code=None)
    assert "population" in stored.cli("list").stdout
    assert contents(stored.state) == before


def test_a_later_pipeline_is_refused_untouched(stored):
    replace_in(stored.path / ".trimtab/pipeline/pipeline.json", '"version":1', '"version":99')
    commands = ["run pipeline.yaml", "run pipeline.yaml --fresh", "plan pipeline.yaml", "status pipeline"]
    assert_refused_untouched(stored, stored.path / ".trimtab", [*commands, "output pipeline tune.model", "gc pipeline"])


def test_a_later_spool_is_refused_untouched(stored):
    spool = stored.path / ".trimtab/killed/agent/0.0.spool"
    replace_in(spool, '"spool":1', '"spool":99')
    before = spool.read_bytes()
    assert "has format 99, which this release cannot read" in stored.cli("run", "killed.yaml", code=2).stderr
    assert spool.read_bytes() == before
    assert len(stored.json("trials", "killed")[0]["attempts"]) == 1


def test_a_later_cache_is_neither_used_nor_cleared(stored):
    cache = Path(stored.json("status", "pipeline")["cache"])
    later = (cache / "v1").rename(cache / "v2")
    before = contents(later)
    status = stored.json("run", "pipeline.yaml", "--name", "other")
    assert [step["state"] for step in status["steps"]] == ["succeeded"] * 3
    stored.cli("gc", "other", "--size", "0")
    assert contents(later) == before
