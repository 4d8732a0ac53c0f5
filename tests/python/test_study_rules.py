"""Rules and shares in a study."""

import pytest

import trimtab

DIGIT = {"type": "int", "low": 0, "high": 9}


def test_a_study_keeps_its_rules_but_learns_from_any_result():
    space = {"a": DIGIT, "b": DIGIT, "mix": {"type": "shares", "names": ["web", "code"]}}
    study = trimtab.Study(space, rules=["a + b == 10", "mix.web >= 0.25"], seed=0)
    with pytest.raises(ValueError, match="does not allow a=1, b=1"):
        study.add({"a": 1, "b": 1})
    assert study.add({"a": 1, "b": 1, "mix": {"web": 0, "code": 1}}, -5).feasible is False
    assert study.add({"a": 3}).params["b"] == 7
    for _ in range(15):
        trial = study.ask()
        a, b, mix = trial.params.values()
        assert (a + b, sum(mix.values())) == (10, pytest.approx(1))
        assert mix["web"] >= 0.25
        study.tell(trial, mix["web"])
    assert 0.25 <= study.best.value < 0.26
    assert set(study.importance()) == {"a", "b", "mix"}


def test_defaults_may_have_shares_and_repeats_keep_the_rules():
    space = {"a": DIGIT, "mix": {"type": "shares", "names": ["web", "code"]}}
    defaults = {"a": 20, "mix": {"web": 1.0, "code": 0.0}}
    study = trimtab.Study(space, rules="a > 5", defaults=defaults, repeat={"fold": 2}, seed=0)
    runs = []
    for _ in range(8):
        runs.append(study.ask())
        study.tell(runs[-1], runs[-1].params["a"])
    assert runs[0].params == {**defaults, "fold": 0}
    assert all(run.params["a"] > 5 and set(run.params["mix"]) == {"web", "code"} for run in runs)


@pytest.mark.parametrize(("rules", "edges"), [("y <= 2", ["x"]), ("x <= 4", [])])
def test_the_verdict_widens_no_share_and_no_range_that_a_rule_closes(rules, edges):
    wide = {"type": "float", "low": 2, "high": 4}
    space = {"x": wide, "y": {**wide, "low": 0}, "mix": {"type": "shares", "names": ["web", "code"]}}
    study = trimtab.Study(space, rules=rules, seed=0)
    for _ in range(40):
        trial = study.ask()
        x, y, mix = trial.params.values()
        study.tell(trial, (y - 1) ** 2 - x - 2 * mix["web"])
    assert [finding["parameter"] for finding in study.verdict if finding["kind"] == "edge"] == edges


def test_a_new_rule_cancels_the_waiting_trials_that_break_it(tmp_path):
    with trimtab.Study({"a": DIGIT}, dir=tmp_path) as study:
        study.add({"a": 9})
        study.ask()
        study.add({"a": 8})
        study.add({"a": 1})
    with trimtab.Study({"a": DIGIT}, rules="a < 2", dir=tmp_path) as study:
        assert [study.ask().params["a"] for _ in range(2)] == [1, 0]
        assert [trial.state for trial in study.trials[:2]] == ["canceled", "canceled"]
        with pytest.raises(trimtab.SpaceExhausted):
            study.ask()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"rules": "a > 9"}, "leaves no point"),
        ({"rules": ["a <"]}, "at character 4"),
        ({"rules": [3]}, "must be an expression"),
        ({"constraints": "a * 2 <= 5"}, "move it to 'rules'"),
    ],
)
def test_mistakes_are_refused(arguments, message):
    with pytest.raises(ValueError, match=message):
        trimtab.Study({"a": DIGIT}, **arguments)
