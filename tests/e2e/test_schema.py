"""`trimtab schema`, held against trimtab's own reader with a real validator."""

import copy
import json
import re
import subprocess

import jsonschema
import pytest
import yaml
from harness import BINARY, ROOT

SWEEP = {"command": "true", "objective": {"metric": "loss", "goal": "minimize"}, "space": {"x": [1, 2]}}
PROBES = [None, True, -1, 0.5, 3, 5000, "none", "1h 30M", "2MB", "word", [], ["x"], {}, {"unknown": 1}]
# What a schema can know. The rest depends on other keys or on the disk.
OF_FORM = re.compile(
    r"unknown key|needs the option|is missing|has no 'type'|is for sweeps"
    r"|must be (a number|a whole number \(|text \(|a map \("
    r"|true or false|one of|a duration|a size|a name, or|a list of one|at (least|most) [-\d.e]+ \()"
)


class Yaml12(yaml.SafeLoader):
    """As editors read it, with 1e-5 a number."""


Yaml12.add_implicit_resolver("tag:yaml.org,2002:float", re.compile(r"[-+]?[\d.]+[eE][-+]?\d+$"), list("-+.0123456789"))


@pytest.fixture(scope="module")
def validator():
    schema = json.loads(subprocess.check_output([BINARY, "schema"]))
    jsonschema.Draft7Validator.check_schema(schema)
    return jsonschema.validators.validator_for(schema)(schema)


def test_the_examples_are_valid(validator):
    documents = {file: next(yaml.load_all(file.read_text(), Yaml12)) for file in ROOT.glob("examples/*/*.yaml")}
    ours = {file: document for file, document in documents.items() if {"space", "steps"} & set(document)}
    assert len(ours) >= 5
    for file, document in ours.items():
        assert not list(validator.iter_errors(document)), file


def test_init_points_editors_to_a_copy_beside_the_file(project, validator):
    (project.path / "folder").mkdir()
    project.cli("init", "folder/first.yaml")
    text = (project.path / "folder/first.yaml").read_text()
    named = re.match(r"# yaml-language-server: \$schema=(\S+)\n", text)[1]
    assert json.loads((project.path / "folder" / named).read_text()) == validator.schema
    validator.validate(yaml.load(text, Yaml12))
    assert project.json("list", "folder") == []


def sections(form):
    """The keys of each map with fixed keys that a part of the schema allows, with the tag that selects it."""
    if not isinstance(form, dict):
        return
    if form.get("additionalProperties") is False:
        yield {}, form["properties"]
    tag = {name: rule["const"] for name, rule in form.get("if", {}).get("properties", {}).items()}
    inner_forms = form.get("allOf", []) + form.get("anyOf", [])
    for part in [form.get("then"), form.get("else"), form.get("additionalProperties"), *inner_forms]:
        for inner, properties in sections(part):
            yield {**tag, **inner}, properties


NEEDED = {"low": 1, "high": 9000, "mean": 0, "sd": 1, "values": [1], "value": 1, "max_step": 9000, "hosts": ["a"]}


def places(schema):
    """For the keys that the schema lists: a config, and the path of that key in it."""
    pipeline = {"steps": {"one": {"command": "true"}}}
    for config, form in ((SWEEP, schema["else"]), (pipeline, schema["then"])):
        for name, rule in form["properties"].items():
            yield config, [name]
            for _, properties in sections(rule):
                yield from ((config, [name, inner]) for inner in properties)
    forms_seen = []  # options are read by one function, so one of each form will do
    for name in ("space", "search", "scheduler", "executor"):
        for tag, properties in sections(schema["definitions"][name]):
            entry = {**tag, **{key: value for key, value in NEEDED.items() if key in properties}}
            config = {**SWEEP, name: {"x": entry} if name == "space" else entry}
            for key, rule in properties.items():
                if rule["anyOf"] not in forms_seen or name == "space":
                    forms_seen.append(rule["anyOf"])
                    yield config, [name, *["x"] * (name == "space"), key]
    for name in ("reuse", "fingerprint", "seed", "space", "name", "workdir", "limits", "command"):
        yield pipeline, ["steps", "one", name]
    yield from ((SWEEP, path) for path in (["space", "x"], ["inputs", "a"], ["env", "A"], ["metrics", "patterns", "a"]))


def with_value(config, path, value):
    changed = node = copy.deepcopy(config)
    for key in path[:-1]:
        node = node.setdefault(key, {})
    node[path[-1]] = value
    return changed


def test_the_schema_and_the_reader_agree_key_by_key(project, validator):
    verdicts, disagreements = [], []
    for config, path in places(validator.schema):
        for probe in PROBES:
            changed = with_value(config, path, probe)
            done = project.cli("convert", "-", input=json.dumps(changed), code=None)
            is_valid = validator.is_valid(changed)
            verdicts.append(is_valid)
            errors = [line for line in done.stderr.splitlines() if line.startswith(("-:", "trimtab: "))]
            breaks_form = any(OF_FORM.search(line) for line in errors if "warning" not in line)
            if breaks_form if is_valid else done.returncode == 0:
                disagreements.append(f"{path} = {probe!r} in {changed[path[0]]}: {errors[:1]}")
    assert not disagreements, "\n".join(disagreements)
    assert min(verdicts.count(True), verdicts.count(False)) > 300
