"""How the Hydra sweeper reads sweeps and options, and writes overrides. Hydra's own parser is the reference."""

import math

import hydra
import pytest
from hydra.core.global_hydra import GlobalHydra
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.types import RunMode
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as some
from omegaconf import OmegaConf

import trimtab
from hydra_plugins.trimtab_sweeper._names import TARGET
from hydra_plugins.trimtab_sweeper._options import read_options, read_space, sweep_keys
from hydra_plugins.trimtab_sweeper._overrides import overrides_for, spelled

PARSER = OverridesParser.create()


@pytest.fixture
def read(tmp_path):
    """Gives the sweep's keys and its space, for a command line and the lines under hydra.sweeper in the config."""
    (tmp_path / "db").mkdir()
    for name in ("mysql", "postgres", "sqlite"):
        (tmp_path / f"db/{name}.yaml").write_text(f"name: {name}")

    def read(*words, sweeper="{}"):
        (tmp_path / "config.yaml").write_text(f"defaults: [db: mysql, _self_]\nhydra: {{sweeper: {sweeper}}}\nx: 0")
        with hydra.initialize_config_dir(str(tmp_path), version_base="1.3"):
            loader = GlobalHydra.instance().config_loader()
            config = loader.load_configuration("config", ["hydra/sweeper=trimtab", *words], RunMode.MULTIRUN)
            assert config.hydra.sweeper._target_ == TARGET
            options = read_options(config)
            space = read_space(loader, options, OmegaConf.to_container(config.hydra.overrides.task))
            return sweep_keys(config, options, space), space

    return read


def jobs_of(space, count=50):
    """The overrides of each point of a grid."""
    study = trimtab.Study(space.definitions, search="grid")
    jobs = []
    while len(jobs) < count:
        try:
            jobs.append(overrides_for(space.slots, study.ask().params))
        except trimtab.SpaceExhausted:
            break
    return jobs


@pytest.mark.parametrize(
    ("sweep", "values"),
    [
        ("1,1.0,true,'1',null,'null',a-b", [1, 1.0, True, "1", None, "null", "a-b"]),
        (r"""choice('a,b', "it's", a\ b, '', '${y}', -inf)""", ["a,b", "it's", "a b", "", "${y}", -math.inf]),
        ("[1,2],[],{a:'x y',b:[null]},{1:2}", [[1, 2], [], {"a": "x y", "b": [None]}, {1: 2}]),
        ("str(choice(1, 2))", ["1", "2"]),
        ("shuffle(3, 1, 2, 1)", [3, 1, 2]),
        ("sort(3, 1, 2, reverse=true)", [3, 2, 1]),
        ("range(3)", [0, 1, 2]),
        ("range(1, 8, 3)", [1, 4, 7]),
        ("shuffle(range(5, 0, -2))", [1, 3, 5]),
        ("range(0, 0.4, 0.1)", [0.0, 0.1, 0.2, 0.3]),
        ("float(range(1, 3))", [1.0, 2.0]),
        ("range(4, 5)", [4]),
        ("int(interval(1, 3))", [1, 2, 3]),
        ("interval(0, 4)", [0.0, 1.0, 2.0, 3.0, 4.0]),
    ],
)
def test_each_value_of_a_sweep_reaches_a_job_with_its_type(read, sweep, values):
    _, space = read(f"x={sweep}")
    assert repr([PARSER.parse_override(line).value() for [line] in jobs_of(space)]) == repr(values)


TEXT = some.text("ab1e.-_/ ,'\"\\[]{}:=()é#", max_size=6) | some.sampled_from(["True", "NaN", "1e3", "1_000", "inf"])
VALUES = some.recursive(
    some.none() | some.booleans() | some.integers() | some.floats() | TEXT,
    lambda inner: some.lists(inner, max_size=3) | some.dictionaries(some.sampled_from(["a", "b c"]), inner),
    max_leaves=4,
)


@settings(
    derandomize=True, deadline=None, database=None, max_examples=100, suppress_health_check=[HealthCheck.too_slow]
)
@given(VALUES)
def test_hydra_reads_back_what_was_written(value):
    assert repr(PARSER.parse_override(f"x={spelled(value)}").value()) == repr(value)


def test_tags_groups_and_prefixes(read):
    keys, space = read("x=tag(log, interval(1e-5, 1))", "++n=tag(log, int(interval(1, 64)))", "db=glob(*, exclude=s*)")
    assert keys["space"] == {
        "x": {"type": "float", "low": 1e-5, "high": 1, "log": True},
        "n": {"type": "int", "low": 1, "high": 64, "log": True},
        "db": {"type": "choice", "values": ["mysql", "postgres"]},
    }
    assert overrides_for(space.slots, {"db": "mysql", "n": 2, "x": 1e-05}) == ["x=1e-05", "++n=2", "db=mysql"]


def test_the_command_line_wins_over_params_and_fixed_overrides_stay_as_written(read):
    params = "{params: {x: 'interval(0, 1)', +y: '1,2', +z: 5, +l: [1, a], +w: '1,2'}}"
    _, space = read("x='a, b'", "+z=6,7", "~db", "+db@other=sqlite", "++w=3", sweeper=params)
    assert jobs_of(space, 1) == [["+y=1", "+l=[1,a]", "x='a, b'", "+z=6", "~db", "+db@other=sqlite", "++w=3"]]


def test_the_optuna_sweepers_options_have_their_counterparts(read):
    keys, _ = read(
        "hydra.sweeper.n_jobs=3",
        sweeper="""{
            _target_: hydra_plugins.hydra_optuna_sweeper.optuna_sweeper.OptunaSweeper, storage: null, study_name: null,
            direction: [maximize, minimize],
            sampler: {_target_: optuna.samplers.TPESampler, seed: 0, n_startup_trials: 3},
            search_space: {x: {type: categorical, choices: [1, 2]}, +y: {type: int, low: 1, high: 9, step: null}}}""",
    )
    assert keys == {
        "objective": [{"metric": "value_0", "goal": "maximize"}, {"metric": "value_1", "goal": "minimize"}],
        "seed": 0,
        "search": {"name": "tpe", "startup_trials": 3},
        "space": {"x": {"type": "choice", "values": [1, 2]}, "y": {"type": "int", "low": 1, "high": 9}},
        "limits": {"trials": 20, "concurrency": 3},
    }


@pytest.mark.parametrize(
    ("word", "warning"),
    [
        ("hydra.sweeper.scheduler=median", "hydra.sweeper.metric is not set"),
        ("hydra.sweeper.storage=sqlite:///old.db", "neither read nor written"),
        ("+hydra.sweeper.sampler.multivariate=true", "ignores these options of the sampler: multivariate"),
    ],
)
def test_an_option_that_may_have_no_effect_gets_a_warning(read, caplog, word, warning):
    read("x=1,2")
    assert not caplog.text
    read("x=1,2", word)
    assert warning in caplog.text


@pytest.mark.parametrize("sampler", ["auto", "tpe", "motpe", "gp", "random", "qmc", "grid", "cmaes", "nsgaii"])
def test_each_sampler_is_a_searcher(read, sampler):
    keys, _ = read("x=1,2", f"hydra/sweeper/sampler={sampler}", "hydra.sweeper.sampler.seed=5")
    assert trimtab.Study(keys["space"], search=keys["search"], seed=keys["seed"]).ask().params["x"] in (1, 2)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["x=1"], "nothing is swept"),
        (["x=range(3, 3)"], "has no values"),
        (["+y=1,2", "db=glob(z*)"], "matches no option"),
        (["x=1,2", "hydra.sweeper.direction=up"], "minimize, maximize"),
        (["x=1,2", "hydra.sweeper.metric=val_acc"], "set hydra.sweeper.direction"),
        (["x=1,2", "hydra.sweeper.metric=[a,b]", "hydra.sweeper.direction=minimize"], "one metric for each"),
        (["x=1,2", "hydra.sweeper.repeat={x:3}"], "'x' is swept"),
        (["x=1,2", "hydra.sweeper.params=5"], "must be a dict"),
        (["x=1,2", "hydra.sweeper.max_failure_rate=2"], "from 0 to 1"),
        (["x=1,2", "hydra.sweeper.custom_search_space=a.b"], "takes no hydra.sweeper.custom_search_space"),
        (["x=1,2", "hydra.sweeper.sampler._target_=my.Sampler"], "no counterpart of the sampler my.Sampler"),
        (["x=1,2", "+hydra.sweeper.sampler.constraints_func=f"], "hydra.sweeper.constraints"),
        (["x=1,2", "hydra.launcher._target_=a.SlurmLauncher"], "hydra.sweeper.executor"),
    ],
)
def test_a_mistake_is_refused_with_its_cause(read, words, message):
    with pytest.raises(ValueError, match=message):
        read(*words)
