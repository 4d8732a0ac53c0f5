"""`scheduler: auto` learns from a source's curves how early a trial can be judged."""

import shutil

import pytest

import trimtab

SPACE = {"x": {"type": "float", "low": 0, "high": 1}}
EARLY = "its 30 curves show that a trial can be judged from step 1 of 10"
LATE = "cannot be judged early"


def steady(x, progress):
    return x + 1 / progress


def upset(x, progress):
    """The order of the trials turns round at the last step."""
    return x if progress == 1 else 2 - x


def train(study, count, loss, steps=10, metrics=lambda value: value):
    """How many steps each trial took."""
    taken = []
    for _ in range(count):
        trial = study.ask()
        for step in range(1, steps + 1):
            if study.report(trial, step, metrics(loss(trial.params["x"], step / steps))):
                break
        taken.append(step)
        study.tell(trial)
    return taken


def source(folder, loss, goal="minimize", **settings):
    study = trimtab.Study(SPACE, goal, search="random", seed=0, dir=folder)
    train(study, 30, loss, **settings)
    study.close()
    return folder


def learner(learn_from, **settings):
    scheduler = {"name": "auto", "max_step": 20, "scouts": 0}
    # A grid takes no notice of the source, so only the scheduler differs.
    space = {"x": [index * 37 % 60 / 60 for index in range(60)]}
    if learn_from is None:
        return trimtab.Study(space, search="grid", scheduler=scheduler, **settings)
    with pytest.warns(match="only the scheduler"):
        return trimtab.Study(space, search="grid", scheduler=scheduler, learn_from=learn_from, **settings)


def notes(learn_from, scheduler="auto"):
    return " ".join(trimtab.Study(SPACE, scheduler=scheduler, learn_from=learn_from).priors[0]["notes"])


def test_trials_stop_sooner_or_later_as_the_source_s_ranks_held(tmp_path):
    sources = [source(tmp_path / "steady", steady), None, source(tmp_path / "upset", upset)]
    sooner, alone, later = (sum(train(learner(one), 40, steady, steps=20)) for one in sources)
    assert sooner < alone < later


def test_a_study_stops_the_same_trials_when_its_source_is_gone(tmp_path):
    old = source(tmp_path / "old", upset)
    unbroken = train(learner(old), 30, steady, steps=20)
    first = learner(old, dir=tmp_path / "new")
    taken = train(first, 5, steady, steps=20)
    first.close()
    shutil.rmtree(old)
    assert taken + train(learner(old, dir=tmp_path / "new"), 25, steady, steps=20) == unbroken


def test_the_curves_are_those_of_the_metric_that_is_learnt_from(tmp_path):
    def both(x, progress):
        return {"score": -steady(x, progress), "error": upset(x, progress)}

    old = source(tmp_path / "old", both, {"score": "maximize"})
    assert EARLY in notes(old)
    assert LATE in notes({"path": old, "metric": "error", "goal": "minimize"})
    assert "curves" not in notes(old, scheduler="asha")


@pytest.mark.parametrize(("loss", "lesson"), [(steady, EARLY), (upset, LATE)])
def test_an_optuna_database_gives_its_intermediate_values(tmp_path, loss, lesson):
    import optuna

    def objective(trial):
        x = trial.suggest_float("x", 0, 1)
        for step in range(1, 11):
            trial.report(-loss(x, step / 10), step)
        return -loss(x, 1)

    path = str(tmp_path / "old.log")
    storage = optuna.storages.JournalStorage(optuna.storages.journal.JournalFileBackend(path))
    old = optuna.create_study(storage=storage, direction="maximize", sampler=optuna.samplers.RandomSampler(0))
    old.optimize(objective, n_trials=30)
    assert lesson in notes(path)
