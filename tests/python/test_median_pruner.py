"""`median` against finished trials decides as Optuna's pruners do, on the same curves."""

import math
import random

import optuna
import pytest
from optuna.pruners import MedianPruner, PercentilePruner

import trimtab
from trimtab.optuna import scheduler_for

PRUNERS = {
    "default": MedianPruner(),
    "warm-up": MedianPruner(2, n_warmup_steps=3, interval_steps=2, n_min_trials=3),
    "no start-up": MedianPruner(0, interval_steps=3),
    "percentile": PercentilePruner(30, 3),
}


def random_curve(draws):
    """Coarse values tie often. Some curves skip steps, end early or diverge."""
    level, gaps = draws.random(), draws.random() < 0.3
    steps = [step for step in range(draws.choice([6, 12, 12])) if not gaps or draws.random() < 0.7]
    diverges = draws.choice([0, 4, *[99] * 10])
    return {step: math.nan if step >= diverges else round(level + draws.gauss(0, 0.2), 1) for step in steps}


@pytest.mark.parametrize("goal", ["minimize", "maximize"])
@pytest.mark.parametrize("name", PRUNERS)
def test_each_decision_is_the_same_with_three_trials_at_once(name, goal):
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    draws = random.Random(name + goal)
    theirs = optuna.create_study(direction=goal, pruner=PRUNERS[name])
    space = {"x": {"type": "float", "low": 0, "high": 1}}
    ours = trimtab.Study(space, goal=goal, search="random", scheduler=scheduler_for(PRUNERS[name]), seed=1)
    running, decisions = [], []
    while len(theirs.get_trials(deepcopy=False)) < 80:
        if len(running) < 3:
            running.append((ours.ask(), theirs.ask(), list(random_curve(draws).items())))
        entry = own, other, curve = draws.choice(running)
        if not curve:
            ours.tell(own, 0.5)
            theirs.tell(other, 0.5)
            running.remove(entry)
            continue
        step, value = curve.pop(0)
        other.report(value, step)
        decisions.append(bool(other.should_prune()))
        assert ours.report(own, step + 1, value) == decisions[-1], (other.number, step)
        if decisions[-1]:
            theirs.tell(other, state=optuna.trial.TrialState.PRUNED)
            running.remove(entry)
    assert sum(decisions) > 15


def test_the_options_for_finished_trials_are_refused_with_running_means():
    with pytest.raises(ValueError, match="needs against: finished"):
        trimtab.Study({"x": [1, 2]}, scheduler={"name": "median", "percentile": 25})
