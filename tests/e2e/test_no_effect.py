"""A parameter that makes no difference is named while the sweep runs."""

import pytest
from harness import wait_until

TWO = {"x": [1, 2], "y": [1, 2, 3]}


def warnings_of(project):
    project.run()
    assert set(project.states()) == {"succeeded"}
    return project.json("status")["warnings"]


def test_params_without_effect(project):
    gate = project.path / "gate"
    project.sweep(
        shell=f"[ $TRIMTAB_TRIAL_ID -lt 15 ] || await_file {gate}; report '\"loss\": 1'", limits={"trials": 16}
    )
    controller = project.start()
    wait_until(lambda: any("parameter 'x' has had no effect" in line for line in project.lines("run.out")))
    [warning] = project.json("status")["warnings"]
    assert "changing only it left loss exactly the same" in warning
    gate.touch()
    assert controller.wait() == 0


def test_arg_type_bool(project):
    project.write(
        "train.py",
        """
        import argparse, trimtab
        parser = argparse.ArgumentParser()
        parser.add_argument("--norm", type=bool)
        parser.add_argument("--depth", type=int)
        arguments = parser.parse_args()
        trimtab.report(loss=arguments.depth + arguments.norm / 2)
        """,
    )
    project.sweep(command="python train.py ${{ params }}", space={"norm": [True, False], "depth": [1, 2, 3, 4]})
    [warning] = warnings_of(project)
    assert warning.startswith("parameter 'norm' has had no effect")
    assert "type=bool" in warning


def test_params_without_effect_are_named_in_spite_of_noise_if_they_are_never_read(project):
    project.write(
        "train.py", "import random\ndef main(p):\n    print(p)\n    return p['x'] + p.get('z', 0) + random.random()"
    )
    project.sweep(function="train:main", space=TWO)
    [warning] = warnings_of(project)
    assert warning.startswith("parameter 'y' has had no effect: the program never read it in 6 trials")


@pytest.mark.parametrize(
    "reading",
    [
        "dict(p)",
        "(lambda **all: 0)(**p)",
        "{**p}",
        "[name for name in p]",
        "p.copy()",
        "p | {}",
        "json.dumps(p)",
        "p['x'] == 2 and p['y']",
        "os.wait() if os.fork() else os._exit(0 * p['y'])",
    ],
)
def test_a_parameter_counts_as_read_however_it_is_reached(project, reading):
    body = f"p = trimtab.params()\n{reading}\ntrimtab.report(loss=p['x'] + random.random())"
    project.sweep(python="import json, random\n" + body, space={"x": [1, 2], "y": [1, 2]}, search="grid")
    assert warnings_of(project) == []


def test_a_parameter_counts_as_read_when_it_comes_by_a_placeholder(project):
    body = "import random; trimtab.report(loss=trimtab.params()['x'] + random.random())"
    project.sweep(python=body, space=TWO, env={"Y": "${{ params.y }}"})
    assert warnings_of(project) == []


def test_the_parameters_pass_for_a_plain_dict(project):
    body = """
        import copy, pickle, yaml
        p = trimtab.params()
        assert yaml.safe_dump(p) == yaml.dump(p) == "x: 1\\n" and repr(p) == "{'x': 1}" and p == {"x": 1}
        for other in (pickle.loads(pickle.dumps(p)), copy.deepcopy(p), copy.copy(p)):
            assert type(other) is dict and other == p
        sys.modules["omegaconf"] = sys
        assert type(trimtab.params()) is dict
        trimtab.report(loss=1)
    """
    project.sweep(python=body, space={"x": [1]})
    assert warnings_of(project) == []
