"""Random values come back equal from the real argparse, Hydra, PyYAML and json, or `check` refuses them."""

import argparse
import json
import re
import shutil

import pytest
import yaml
from hydra.core.override_parser.overrides_parser import OverridesParser
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st

from trimtab._config_text import config_text

PIECES = [*"'\"\\ \t\n,=:()[]{}$-+.@~#&*?|/_1eé😀\x85", "--", "${", "null", "true", "inf", "nan", "???", "a", "0"]
TEXTS = st.lists(st.sampled_from(PIECES), max_size=6).map("".join) | st.text(
    st.characters(codec="utf-8", exclude_characters="\0"), max_size=8
)
NUMBERS = st.integers(-(2**63), 2**64 - 1) | st.floats()
SCALARS = st.none() | st.booleans() | NUMBERS | TEXTS
VALUES = (
    SCALARS
    | st.lists(st.floats(), max_size=3)
    | st.lists(TEXTS, max_size=3)
    | st.recursive(
        SCALARS,
        lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from("abc") | TEXTS, inner, max_size=3),
        max_leaves=6,
    )
)
EDGES = [
    -1e-5,
    -5e-324,
    -1.7e308,
    -0.0,
    1.0,
    float("-inf"),
    [float("-inf"), float("nan"), -1e22],
    ["", "a"],
    ["-a"],
    [],
]
WITNESS = """cd "$SEEN"; printf '%s\\0' "$@" > words; cp "$TRIMTAB_PARAMS" params.json; cp "$0" copy.yaml
echo '{"loss": 1}' >> "$TRIMTAB_METRICS" """


def leaves(value):
    if isinstance(value, dict):
        value = list(value.values())
    return [leaf for item in value for leaf in leaves(item)] if isinstance(value, list) else [value]


def keys_in(value):
    if isinstance(value, dict):
        return [*value, *keys_in(list(value.values()))]
    return [key for item in value for key in keys_in(item)] if isinstance(value, list) else []


def read_by_argparse(words, params, knows_types):
    """With the options that a script's author would declare for such values."""
    parser = argparse.ArgumentParser()
    for name, value in params.items():
        if value is None:
            options = {}
        elif not knows_types and isinstance(value, bool | list | dict):
            options = {"type": json.loads}
        elif isinstance(value, bool):
            options = {"action": "store_true"}
        elif isinstance(value, list):
            kinds = iter(map(type, value))
            options = {"nargs": "*", "type": lambda word, kinds=kinds: next(kinds)(word)}
        else:
            options = {"type": type(value)}
        parser.add_argument(f"--{name}", **options)
    return vars(parser.parse_args(words))


def read_by_hydra(words, _params):
    overrides = OverridesParser.create().parse_overrides(words)
    assert not any(override.is_sweep_override() for override in overrides)
    return {override.key_or_group: override.value() for override in overrides}


def is_beyond_argparse(value):
    if isinstance(value, list):
        return any(type(item) not in (int, float, str) or (type(item) is str and item[:1] == "-") for item in value)
    return isinstance(value, dict) or value == "--"


def is_beyond_hydra(value):
    odd_keys = [key for key in keys_in(value) if not re.fullmatch("[a-c]+", key)]
    return odd_keys or any(isinstance(leaf, str) and ("${" in leaf or leaf == "???") for leaf in leaves(value))


# For each format: its reader, and the values that `check` may refuse.
FORMATS = {
    "--{name} {value}": (lambda words, params: read_by_argparse(words, params, False), lambda value: value == "--"),
    "argparse": (lambda words, params: read_by_argparse(words, params, True), is_beyond_argparse),
    "hydra": (read_by_hydra, is_beyond_hydra),
}


@pytest.mark.parametrize("params_format", FORMATS)
@settings(max_examples=40, derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck))
@given(values=st.lists(VALUES, min_size=20, max_size=20))
@example(values=EDGES)
def test_a_value_comes_back_equal_or_is_refused(project, params_format, values):
    read, may_be_refused = FORMATS[params_format]
    params = {"always": 1, **{f"p{index:02}": value for index, value in enumerate(values)}}
    seen = project.path / "seen"
    seen.mkdir(exist_ok=True)
    project.write("base.yaml", "# A comment\nalways: &one 1\np00:\n- x\np01: *one\np02: |\n  text\n")

    def write_sweep():
        config = {
            "command": ["sh", "-c", WITNESS, "${{ trial.config }}", "${{ params }}"],
            "params_format": params_format,
            "template": "base.yaml",
            "env": {"SEEN": str(seen)},
            "objective": {"metric": "loss", "goal": "minimize"},
            "space": {name: [value] for name, value in params.items()},
        }
        (project.path / "sweep.yaml").write_text(config_text(config), encoding="utf-8")

    write_sweep()
    complaint = project.cli("check", "sweep.yaml", code=None).stderr
    for name in re.findall(r"for parameter '(\w+)' in .* cannot be passed: \w", complaint):
        assert may_be_refused(params.pop(name)), complaint
    write_sweep()
    shutil.rmtree(project.state, ignore_errors=True)
    project.run()

    # By repr, for which 1 is not 1.0 or True, and NaN is NaN.
    words = (seen / "words").read_bytes().decode().split("\0")[:-1]
    assert repr(read(words, params)) == repr(params)
    assert repr(json.loads((seen / "params.json").read_bytes())) == repr(params)
    copy = yaml.safe_load((seen / "copy.yaml").read_bytes())
    assert repr({name: copy[name] for name in params}) == repr(params)


DOCUMENTS = st.dictionaries(
    st.sampled_from("abc"),
    st.recursive(
        st.none() | st.integers() | st.lists(st.sampled_from(["x", "é y", "\n", "# z"]), max_size=4).map("".join),
        lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from("abc"), inner, max_size=3),
        max_leaves=10,
    ),
    min_size=1,
)


@settings(max_examples=60, derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck))
@given(
    document=DOCUMENTS,
    flow=st.sampled_from([False, None, True]),
    style=st.sampled_from([None, "|", ">"]),
    choices=st.data(),
)
def test_a_template_of_any_style_changes_only_where_it_is_set(project, document, flow, style, choices):
    text = yaml.safe_dump(document, default_flow_style=flow, default_style=style, allow_unicode=True, width=10)
    (project.path / "base.yaml").write_text(text, encoding="utf-8")
    expected, space = yaml.safe_load(text), {}
    for top in list(expected):
        holder, path = expected, [top]
        while isinstance(inner := holder[path[-1]], list | dict) and inner != [] and choices.draw(st.booleans()):
            step = choices.draw(st.sampled_from(range(len(inner)) if isinstance(inner, list) else [*inner, "new"]))
            holder, path = inner, [*path, step]
            if step == "new":
                break
        holder[path[-1]] = choices.draw(st.sampled_from([7, "a: b", [1, {"k": None}]]))
        space[".".join(map(str, path))] = [holder[path[-1]]]

    command = ["sh", "-c", WITNESS, "${{ trial.config }}"]
    project.sweep(command=command, template="base.yaml", env={"SEEN": str(project.path)}, space=space)
    shutil.rmtree(project.state, ignore_errors=True)
    project.run()
    assert yaml.safe_load((project.path / "copy.yaml").read_bytes()) == expected
