"""What `importance` says of parameters whose values the trials did not compare."""

import json
import random

import pytest

UNIT = {"type": "float", "low": 0, "high": 1}


def import_trials(project, space, make_trial, count=40):
    """`make_trial(index, draw)` changes a trial whose loss depends on `x` alone."""
    draw = random.Random(1).random
    trials = []
    for index in range(count):
        x = draw()
        trials.append({"x": x, "loss": 1 + x + draw() / 100, "state": "succeeded", "step": 9} | make_trial(index, draw))
    project.sweep(shell="true", space={"x": UNIT, **space})
    project.write("trials.json", json.dumps(trials))
    project.cli("import", "sweep.yaml", "trials.json")
    return {row["name"]: (row["share"], row["note"]) for row in project.json("importance")}


@pytest.mark.parametrize(
    ("others", "count", "note"),
    [
        ({}, 0, "it is adam in every result"),
        ({"state": "failed", "loss": None}, 10, "the trials with another value than adam failed"),
        ({"loss": "NaN"}, 10, "the trials with another value than adam diverged"),
        ({"loss": 1000}, 1, "the trials with another value than adam diverged"),
        ({"state": "stopped", "step": 1}, 10, "the trials with another value than adam were stopped early"),
    ],
)
def test_a_parameter_with_one_usable_value_has_no_share(project, others, count, note):
    rows = import_trials(
        project,
        {"optimizer": ["adam", "sgd"]},
        lambda index, _: {"optimizer": "sgd", **others} if index < count else {"optimizer": "adam"},
    )
    assert list(rows.items()) == [
        ("x", (pytest.approx(1, abs=0.01), None)),
        ("optimizer", (None, f"not compared: {note}")),
    ]
    assert project.cli("importance").stdout.splitlines()[2].split(None, 2) == [
        "optimizer",
        "-",
        f"not compared: {note}",
    ]


def test_trials_stopped_at_one_step_compare_values_while_few_have_ended(project):
    def make_trial(index, draw):
        stopped = {"optimizer": "adam" if draw() < 0.5 else "sgd", "state": "stopped", "step": 1}
        return {"optimizer": "adam"} if index < 2 else stopped

    assert import_trials(project, {"optimizer": ["adam", "sgd"]}, make_trial)["optimizer"][1] is None


def test_values_that_were_left_out_are_named_beside_the_share(project):
    def make_trial(index, draw):
        trial = {"optimizer": ["adam", "sgd", "lion"][index % 3], "rate": draw(), "narrow": 0.5 + draw() / 10}
        return trial | ({"state": "failed"} if trial["optimizer"] == "lion" or trial["rate"] > 0.6 else {})

    space = {"optimizer": ["adam", "sgd", "lion", "lamb"], "rate": UNIT, "narrow": UNIT}
    space["beta"] = {**UNIT, "when": {"optimizer": "lamb"}}
    rows = import_trials(project, space, make_trial, 60)
    assert rows["optimizer"][0] < 0.05
    assert rows["optimizer"][1] == "compared in part: the trials with lion failed; no result has lamb"
    assert rows["rate"][1].endswith(": the trials beyond failed")
    assert rows["narrow"][1].startswith("compared only from 0.50")
    assert rows["beta"] == (None, "not compared: no trial with a result has it")


@pytest.mark.parametrize(
    ("space", "values", "uncompared"),
    [
        ({"a": UNIT, "b": UNIT}, lambda at: (at, 1 - at**2), "ab"),
        ({"a": ["p", "q"], "b": [16, 32]}, lambda at: ("p", 16) if at < 0.5 else ("q", 32), "ab"),
        ({"a": ["p", "q"], "b": list("klmn")}, lambda at: ("pq"[at > 0.5], "klmn"[int(at * 4)]), "a"),
        ({"a": ["p", "q"], "b": UNIT}, lambda at: ("pq"[at > 0.5], at), "a"),
    ],
)
def test_confounded_parameters_have_no_share_and_pass_it_to_no_other(project, space, values, uncompared):
    def make_trial(_, draw):
        at = draw()
        return dict(zip("ab", values(at), strict=True)) | {"loss": at}

    rows = import_trials(project, space, make_trial)
    assert "".join(name for name in "ab" if rows[name][0] is None) == uncompared
    assert rows["a"][1] == "not compared: it changed only together with b"
    assert rows["x"][0] < 0.1


@pytest.mark.parametrize("search", ["random", "grid", "tpe", "gp"])
def test_an_ordinary_sweep_compares_every_parameter(project, search):
    space = {"x": [1, 2, 3, 4] if search == "grid" else UNIT, "y": [1, 2, 4], "kind": ["a", "b"]}
    project.sweep(shell='report "\\"loss\\": $y$x"', space=space, search=search, limits={"trials": 24})
    project.run()
    rows = project.json("importance")
    assert [row["note"] for row in rows] == [None] * 3
    assert sum(row["share"] for row in rows) == pytest.approx(1)
