"""Files as editors and spreadsheets save them give the clean file's result, or a message that names the cause."""

import json

import pytest
from test_command_line import on_a_terminal

HEAD = "command: train ${{ params.x }}\nobjective: {metric: loss, goal: minimize}\n"
NNI = """
trialCommand: train
trialConcurrency: 1
searchSpaceFile: space.json
tuner: {name: TPE, classArgs: {optimize_mode: minimize}}
trainingService: {platform: local}
"""
OBJECTIVE = {"metric": "loss", "goal": "minimize"}
VALUES = ["café // no comment", "/* nor this */,]", 2]
DOCUMENTS = {
    "sweep.json": {"command": "train", "objective": OBJECTIVE, "space": {"x": VALUES}},
    "space.json": {"x": {"_type": "choice", "_value": VALUES}},
    "job.json": {
        "type": "sweep",
        "trial": {"command": "train ${{search_space.x}}"},
        "search_space": {"x": {"type": "choice", "values": VALUES}},
        "sampling_algorithm": "random",
        "objective": {"primary_metric": "loss", "goal": "minimize"},
    },
    "trials.json": [{"params": {"x": value}, "value": 0.5} for value in VALUES],
}


def as_an_editor_saves(document, encoding):
    """With tabs, CRLF, a comment on every line and a comma after every last item."""
    lines = json.dumps(document, indent="\t", ensure_ascii=False).splitlines()
    inner = [line + ("" if line.endswith(("{", "[", ",")) else ",") + ' // it\'s "é", ]' for line in lines[:-1]]
    return "\r\n".join(["/* about", "   this */", *inner, lines[-1] + " // the end"]).encode(encoding)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_json_with_comments_and_trailing_commas_means_the_same(project, encoding):
    for name, document in DOCUMENTS.items():
        (project.path / name).write_bytes(as_an_editor_saves(document, encoding))
    project.write("nni.yml", NNI)
    for config in ("sweep.json", "nni.yml", "job.json"):
        assert {sample["x"] for sample in project.json("check", config, "--sample", 100)["samples"]} == set(VALUES)
    project.cli("import", "sweep.json", "trials.json")
    assert [trial["params"]["x"] for trial in project.json("trials", "sweep.json")] == VALUES


@pytest.mark.parametrize(
    ("value", "advice"),
    [
        ("0,001", "a point for decimals"),
        ("[0,1; 0,2]", "separate values with commas"),
        ("{type: choice, values: [\u201cadam\u201d]}", "straight quotes"),
        ("[\u22121, 1]", "minus sign"),
        ("[1_000]", "without separators"),
        ("5 // five", "start a comment with #"),
        ('["0,001", 64_32, http://host/path, a;b]', None),
    ],
)
def test_text_that_looks_like_something_else_is_named(project, value, advice):
    (project.path / "sweep.yaml").write_text(f"{HEAD}space:\n  x: {value}\n", encoding="utf-8")
    warnings = project.json("check", "sweep.yaml")["warnings"]
    assert [advice in warning for warning in warnings] == ([True] if advice else [])


@pytest.mark.parametrize(
    ("pasted", "name"), [("\u00a0--x", "no-break space"), (" \u2014x", "long dash"), (" \u201ca b\u201d", "curly")]
)
def test_a_command_pasted_from_a_web_page_is_named(project, pasted, name):
    (project.path / "sweep.yaml").write_text(HEAD.replace("train", "train" + pasted) + "space: {x: 1}", "utf-8")
    assert [name in warning for warning in project.json("check", "sweep.yaml")["warnings"]] == [True]


def test_a_no_break_space_within_a_placeholder_is_named(project):
    (project.path / "sweep.yaml").write_text(HEAD.replace("{{ ", "{{\u00a0") + "space: {x: 1}", "utf-8")
    assert "holds a no-break space" in project.cli("check", "sweep.yaml", code=2).stderr


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_table_from_a_spreadsheet_means_the_same(project, encoding):
    project.sweep(shell="true", space={"x": {"type": "float", "low": 0, "high": 1}, "kind": ["café", "thé"]})
    table = "Essais de mars;;\r\n\r\nParams X;KIND;Loss\r\n0,25;café;1.234,5\r\n;;\r\n0,5;thé;-0,75\r\n"
    (project.path / "trials.csv").write_bytes(table.encode(encoding))
    project.cli("import", "sweep.yaml", "trials.csv")
    assert [(trial["params"], trial["value"]) for trial in project.trials()] == [
        ({"x": 0.25, "kind": "café"}, 1234.5),
        ({"x": 0.5, "kind": "thé"}, -0.75),
    ]


@pytest.mark.parametrize(
    ("encoding", "cause"),
    [("cp1252", "2:4: this is not UTF-8"), ("utf-16-le", "without a byte order mark"), ("utf-16-be", "a NUL byte")],
)
def test_no_encoding_is_guessed(project, encoding, cause):
    project.sweep(shell="true", space={"kind": ["café", "thé"]})
    (project.path / "trials.csv").write_bytes("kind,loss\ncafé,1\n".encode(encoding))
    (project.path / "other.yaml").write_bytes(f"\ncafé: 1\n{HEAD}".encode(encoding))
    for words in (["import", "sweep.yaml", "trials.csv"], ["check", "other.yaml"]):
        refusal = project.cli(*words, code=2).stderr
        assert cause in refusal
        assert "with the encoding UTF-8" in refusal


@pytest.mark.parametrize(
    "values", ["10\n 20", "10 20", "'a', 'b'", "a, b", "True, None", "1, 2 # two\n", "010", "1e999 2"]
)
def test_json_missing_comma_and_other_yaml_is_refused(project, values):
    def write(values):
        start = '{"command": "true", "objective": {"metric": "loss", "goal": "minimize"}, // why not\n'
        project.write("sweep.json", f'{start}"space": {{"x": [{values}]}}}}')

    write("10, 1e999, -1e999,")
    project.cli("check", "sweep.json")
    write(values)
    refusal = project.cli("check", "sweep.json", code=2).stderr
    assert "this is not valid JSON" in refusal
    assert ("sweep.json:3:" if values == "10\n 20" else "sweep.json:2:") in refusal


def test_no_report_can_steer_the_terminal(project):
    controls = "\x1b]0;seen\x07\x9b2J\x90\u202e"
    project.sweep(
        python=f"""
        text = {controls!r}
        print(text, file=sys.stderr)
        with open(os.environ["TRIMTAB_METRICS"], "a", encoding="utf-8") as file:
            print(text, file=file)
        with trimtab.checkpoint():
            pass
        trimtab.report({{text: text, "nested": {{text: [text]}}}})
        if trimtab.params()["x"] == 1:
            trimtab.report(loss=1)
        """,
        space={"x": [1, 2], "kind": [controls]},
        search="grid",
    )
    commands = ["run sweep.yaml", "status", "list", "best", "trials", "checkpoints", "lineage", "export"]
    commands += [f"{verb} {trial}" for verb in ("trials", "metrics", "logs") for trial in (0, 1)]
    screen = "".join(
        on_a_terminal(project, *command.split(), *form) for command in commands for form in ([], ["--json"])
    )
    assert "seen" in screen
    assert not any(control in screen for control in ("\x1b]", "\x07", "\x9b", "\x90", "\u202e"))


@pytest.mark.parametrize(("path", "is_suggested"), [("train", True), ("trian.yml", True), ("train_src", False)])
def test_a_missing_folder_is_not_taken_for_a_file_of_another_name(project, path, is_suggested):
    project.touch("train.yml")
    project.sweep(command="true", code=[path])
    assert ("did you mean 'train.yml'" in project.run(code=2).stderr) == is_suggested


def test_a_trial_whose_only_parameter_is_empty_comes_back(project):
    project.sweep(shell="report '\"loss\": 1'", space={"suffix": ["", "b"]}, search="grid")
    project.run()
    project.write("trials.csv", project.cli("export").stdout)
    project.cli("import", "sweep.yaml", "trials.csv", "--dir", "other")
    assert [trial["params"] for trial in project.json("trials", "other")] == [{"suffix": ""}, {"suffix": "b"}]
