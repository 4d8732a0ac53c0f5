"""What a sweep file, or the form without one, gives to real trials."""

import json
import re
import sys

import pytest
import yaml

# Notes its arguments, parameter file, variables and folder in its report.
WITNESS = """
import json, os, sys
seen = {"argv": sys.argv[1:], "file": open(os.environ["TRIMTAB_PARAMS"]).read(), "cwd": os.getcwd(),
        "env": {name: value for name, value in os.environ.items() if name.startswith("SEEN_")}}
with open(os.environ["TRIMTAB_METRICS"], "a") as file:
    print(json.dumps({"loss": 1, "seen": json.dumps(seen)}), file=file)
"""
WITNESS_WORDS = [sys.executable, "-S", "witness.py"]
WITNESS_LINE = " ".join(WITNESS_WORDS)
ONE = {"trials": 1}


def witnessed(project, **config):
    project.write("witness.py", WITNESS)
    project.sweep(**config)
    project.run()
    return [json.loads(trial["metrics"]["seen"]) for trial in project.trials()]


@pytest.mark.parametrize(
    ("parameter", "hint"),
    [
        ({"type": "float", "low": -9, "high": -2, "log": True}, r"not exponents.*low: 1e-0?9, high: 0\.01"),
        ({"type": "float", "low": 0, "high": 1, "log": True}, "use a positive bound"),
        ({"type": "int", "low": 0, "high": 8, "log": True}, "use a positive bound such as 1,"),
        ({"type": "float", "low": 1e-300, "high": 1e300, "log": True}, "overflow"),
        ({"type": "normal", "mean": 1000, "sd": 1, "log": True}, "mean and sd are exponents"),
    ],
)
def test_space_log_convention(project, parameter, hint):
    project.sweep(command="touch ran", space={"lr": parameter})
    errors = project.run(code=2).stderr
    assert re.search(r"sweep\.yaml:\d+:\d+: ", errors)
    assert re.search(hint, errors)
    assert not (project.path / "ran").exists()


def test_space_log_convention_bounds_are_values(project):
    project.sweep(command="true", space={"lr": {"type": "float", "low": 0.0001, "high": 1000, "log": True}})
    assert re.search(r"lr .*(0\.0001|1e-0?4)\D+1000\b", project.cli("check", "sweep.yaml").stdout)
    drawn = sorted(sample["lr"] for sample in project.json("check", "sweep.yaml", "--sample", 700)["samples"])
    assert 0.0001 <= drawn[0] < 0.001
    assert 0.1 < drawn[350] < 1
    assert 100 < drawn[-1] <= 1000


SEARCHERS = "auto random sobol grid tpe gp cmaes smac metis anneal evolution nsga2 list".split()  # noqa: SIM905


def test_every_searcher_is_in_the_list_above(project):
    project.sweep(command="true", search="?")
    offered = set(re.search(r"one of ([\w, ]+) \(", project.run(code=2).stderr)[1].split(", "))
    assert offered == {*SEARCHERS, "brackets", "generations", "python"}  # test_nni_trials.py and test_own_algorithms.py


@pytest.mark.parametrize("search", SEARCHERS)
def test_space_int_type(project, search):
    """Enough trials run for each model to take over from its random start."""
    space = {
        "batch": {"type": "float", "low": 32, "high": 256, "step": 1},
        "width": {"type": "int", "low": 1.0, "high": 1e3, "log": True},
        "depth": [2, 4, 8],
    }
    if search == "list":
        search = {"name": "list", "points": [{"batch": 33.0 + n, "width": 1e2, "depth": 4.0} for n in range(30)]}
    project.sweep(
        shell="""
        echo "$batch $width $depth $(cat "$TRIMTAB_PARAMS")" >> seen
        report "\\"loss\\": $((batch + width + depth))"
        """,
        space=space,
        search=search,
        start_with=[{"batch": 96.0, "width": 10.0, "depth": 2.0}],
        limits={"trials": 30},
    )
    project.run()
    assert project.states() == ["succeeded"] * 30
    assert project.lines("seen")[0].startswith("96 10 2 ")
    for line in project.lines("seen"):
        assert re.fullmatch(r'(\d+) (\d+) (\d+) {"batch":\1,"width":\2,"depth":\3}', line)


@pytest.mark.parametrize(
    ("config", "idle", "missing"),
    [
        ({"executor": {"type": "local", "use_busy_gpus": True}}, "executor.use_busy_gpus", "resources.gpus"),
        ({"executor": {"type": "local", "gpus": [0, 1]}}, "executor.gpus", "resources.gpus"),
        ({"params_format": "{name}={value}"}, "params_format", "${{ params }}"),
        ({"template": "base.yaml"}, "template", "${{ trial.config }}"),
        ({"inputs": {"fraction": 0.8}}, "fraction", "${{ inputs.fraction }}"),
        ({"limits": {"trials": 1, "time": "1h", "trial_time": "2h"}}, "limits.trial_time", "limits.time"),
    ],
)
def test_config_ignored_key(project, config, idle, missing):
    project.write("base.yaml", "x: 0\n")
    project.sweep(shell="report '\"loss\": 1'", **{"limits": ONE, **config})
    [warning] = project.json("check", "sweep.yaml")["warnings"]
    assert idle in warning
    assert missing in warning
    assert warning.splitlines()[0] in project.run().stderr


def test_all_mistakes_come_at_once_with_their_places(project):
    project.write(
        "sweep.yaml",
        """
        command: touch ran ${{ params.rl }}
        objective: {metric: loss, goal: minimise}
        space:
          lr: {type: float, low: 1, high: 0.1}
        limts: {trials: 3}
        """,
    )
    errors = project.run(code=2).stderr
    assert re.findall(r"sweep\.yaml:(\d+:\d+):", errors) == ["1:20", "2:33", "4:35", "5:1"]
    for meant in ("lr", "minimize", "limits"):
        assert f"did you mean '{meant}'" in errors
    assert [path.name for path in project.path.iterdir()] == ["sweep.yaml"]


@pytest.mark.parametrize("name", ["base.yaml", "base.json"])
def test_a_template_is_merged_by_dotted_path(project, name):
    base = {"model": {"depth": 2, "act": "relu"}, "layers": [{"width": 1}, {"width": 2}], "note": "a: b"}
    project.write(name, json.dumps(base))
    project.sweep(
        command="""cp ${{ trial.config }} "$PROJECT" && echo '{"loss": 1}' >> "$TRIMTAB_METRICS" """,
        template=name,
        space={"model.depth": [5], "layers.1.width": 64, "optim.name": "no", "optim.lr": 1e-5},
    )
    project.run()
    assert json.loads((project.path / name).read_text()) == base
    # A YAML 1.1 reader, such as PyYAML, takes no for false and 1e-05 for text.
    read = json.loads if name == "base.json" else yaml.safe_load
    assert read((project.path / name.replace("base", "config")).read_text()) == {
        "model": {"depth": 5, "act": "relu"},
        "layers": [{"width": 1}, {"width": 64}],
        "note": "a: b",
        "optim": {"name": "no", "lr": 1e-5},
    }


@pytest.mark.parametrize("command", [WITNESS_LINE, WITNESS_WORDS], ids=["line", "list"])
def test_setup_prepares_the_commands_shell(project, command):
    project.write("activate", "export SEEN_SOURCED=yes\n")
    setup = [". ./activate", "export SEEN_X=${{ params.x }}"]
    [seen] = witnessed(project, command=command, setup=setup, space={"x": ["a b"]}, env={"SEEN_ID": "${{ trial.id }}"})
    assert seen["env"] == {"SEEN_SOURCED": "yes", "SEEN_X": "a b", "SEEN_ID": "0"}


def test_a_failing_setup_line_is_named_and_the_command_does_not_run(project):
    project.sweep(command="touch ran", setup=["true", "test -e absent"], limits=ONE)
    project.run(code=1)
    assert "test -e absent" in project.trials()[0]["reason"]
    assert not (project.path / "ran").exists()


def test_inputs_reach_the_trial_and_a_changed_one_is_refused(project):
    data = project.write("my data/rows.csv", "1\n")
    inputs = {"data": {"path": "my data"}, "fraction": 0.8}
    command = WITNESS_LINE + " ${{ inputs.data }} ${{ inputs.fraction }}"
    [seen] = witnessed(project, command=command, inputs=inputs, limits=ONE)
    assert seen["argv"] == [str(data.parent), "0.8"]
    data.write_text("2\n")
    assert "data" in project.run("--trials", 2, code=2).stderr
    assert len(project.trials()) == 1


@pytest.mark.parametrize(("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n")])
def test_code_is_copied_without_litter_inputs_and_what_is_ignored(project, encoding, newline):
    for name in ("lib/model.py", "lib/__pycache__/model.pyc", "env/pyvenv.cfg", "rows.csv", "a.log", "keep.log", "é/x"):
        project.write(name, "")
    (project.path / ".trimtabignore").write_text("*.log\n!keep.log\né/\n", encoding=encoding, newline=newline)
    [seen] = witnessed(
        project,
        command=WITNESS_LINE + " ${{ inputs.rows }}",
        code=".",
        inputs={"rows": {"path": "rows.csv"}},
        limits=ONE,
    )
    [copy] = (project.state / "code").iterdir()
    assert seen["cwd"] == f"{project.state}/work/0/root{project.path}"
    files = {str(path.relative_to(copy)) for path in copy.rglob("*") if path.is_file()}
    assert files == {"witness.py", "lib/model.py", "keep.log"}


def test_patterns_read_an_unmodified_program(project):
    project.sweep(
        shell="""
        echo "Epoch 2/9"
        echo "loss: 5e-1, val_loss: 0.9, acc 71.5%"
        echo "Epoch 4/9 - loss: nan"
        """,
        metrics={"patterns": {"step": r"Epoch (\d+)", "loss": r"loss: (\S+)", "acc": r"acc (\S+)"}},
        objective={"metric": "loss", "goal": "minimize", "take": "best"},
        limits=ONE,
    )
    project.run()
    assert [(report["step"], report["metrics"]) for report in project.json("metrics", "sweep.yaml", 0)] == [
        (2, {"loss": 0.5, "acc": 71.5}),
        (4, {"loss": "NaN"}),
    ]


@pytest.mark.parametrize(
    ("config", "words"),
    [
        ({}, ["--optimizer", "adam w", "--layers", "[64,64]", "--bias", "true"]),
        ({"params_format": "+{name}={value}"}, ["+optimizer=adam w", "+layers=[64,64]", "+bias=true"]),
    ],
)
def test_params_format_spells_each_active_parameter(project, config, words):
    space = {
        "optimizer": ["adam w", "sgd"],
        "momentum": {"type": "float", "low": 0, "high": 1, "when": {"optimizer": "sgd"}},
        "layers": {"type": "constant", "value": [64, 64]},
        "bias": True,
    }
    command = WITNESS_LINE + " ${{ params }} ${{ params.momentum }}"
    [seen] = witnessed(
        project, command=command, space=space, start_with=[{"optimizer": "adam w"}], limits=ONE, **config
    )
    assert seen["argv"] == [*words, ""]


AWKWARD_TEXTS = [
    "$(touch ran) `touch ran`",
    "'; touch ran; '",
    '"; touch ran; "',
    "two\nlines\\",
    "* ~ $HOME ${{ trial.id }} {value}",
    " é 日本 ",
    "",
]


@pytest.mark.parametrize(
    "command",
    [
        WITNESS_LINE + """ ${{ params.x }} '${{ params.x }}' "${{ params.x }}" """,
        [*WITNESS_WORDS, *["${{ params.x }}"] * 3],
        ["bash", "-c", WITNESS_LINE + """ ${{ params.x }} '${{ params.x }}' "${{ params.x }}" """],
    ],
    ids=["line", "list", "script in a list"],
)
def test_text_in_parameters_stays_text(project, command):
    all_seen = witnessed(
        project,
        command=command,
        space={"x": AWKWARD_TEXTS},
        search="grid",
        env={"SEEN_ENV": "${{ params.x }}"},
        setup='export SEEN_SETUP="${{ params.x }}"',
    )
    texts = [json.loads(seen["file"])["x"] for seen in all_seen]
    assert sorted(texts) == sorted(AWKWARD_TEXTS)
    for text, seen in zip(texts, all_seen, strict=True):
        assert [*seen["argv"], *seen["env"].values()] == [text] * 5
    assert not (project.path / "ran").exists()


def test_a_placeholder_that_the_shell_would_run_is_refused(project):
    project.sweep(command="eval echo ${{ params.x }}", space={"x": AWKWARD_TEXTS})
    assert "would run the value as shell code" in project.run(code=2).stderr


def test_the_form_without_a_file_has_every_kind_of_parameter(project):
    project.write("witness.py", WITNESS)
    parameters = [
        "lr=1e-5..1e-1:log",
        "width=16..64:step=16",
        "share=0..1.0",
        "optimizer=adam,sgd",
        "epochs=30",
        "layers=[[64], [64, 64]]",
        "momentum={type: float, low: 0, high: 1, when: {optimizer: sgd}}",
    ]
    flags = [word for parameter in parameters for word in ("-p", parameter)]
    command = ["run", "--minimize", "loss", *flags, "--trials", 8, "--", *WITNESS_WORDS, "${{ params.width }}"]
    project.cli(*command)
    trials = project.json("trials", "witness")
    assert len(trials) == 8
    for trial in trials:
        params = trial["params"]
        assert 1e-5 <= params["lr"] <= 0.1
        assert params["width"] in (16, 32, 48, 64)
        assert isinstance(params["share"], float)
        assert params["epochs"] == 30
        assert params["layers"] in ([64], [64, 64])
        assert ("momentum" in params) == (params["optimizer"] == "sgd")
        assert json.loads(trial["metrics"]["seen"])["argv"] == [str(params["width"])]
    project.cli(*command)
    assert project.json("trials", "witness") == trials, "the same command continues"


PASTED = "command: train\nobjective:\n  metric: loss\n  goal: minimize\nspace: {x: [1, 2]}\n"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (f"```yaml\n{PASTED}```\n", "1:1: this line is Markdown's fence"),
        (PASTED.replace("command: ", "command:\u00a0"), "1:9: this is a no-break space"),
        (PASTED.replace("  ", "\u00a0\u00a0"), "3:1: this is a no-break space"),
    ],
)
def test_what_pasting_does_to_a_file_is_named(project, text, message):
    (project.path / "sweep.yaml").write_text(text, encoding="utf-8")
    assert message in project.cli("check", "sweep.yaml", code=2).stderr


@pytest.mark.parametrize(
    "table",
    [
        "id,x,loss\n0,1,0.5\n1,2,0.25\nTotal,3,0.75\n",
        "x,loss\n1,0.5\n2,0.25\nAverage:,0.375\n",
        "run,x,loss\nmax,1,0.5\nmean,2,0.25\nGrand Total,3,0.75\n",
    ],
)
def test_a_spreadsheets_summary_line_is_not_imported_as_a_trial(project, table):
    project.write("sweep.yaml", PASTED)
    project.write("old.csv", table)
    assert "is left out: it sums up the others" in project.cli("import", "sweep.yaml", "old.csv").stderr
    assert [trial["value"] for trial in project.trials()] == [0.5, 0.25]


def test_options_that_contradict_each_other_come_with_their_line_and_the_other_errors(project):
    project.write(
        "sweep.yaml",
        """
        command: "true"
        objective: {metric: loss, goal: minimize}
        space: {x: [1, 2]}
        scheduler: bandit
        limits: {trails: 2}
        """,
    )
    errors = project.cli("check", "sweep.yaml", code=2).stderr
    assert re.search(r"sweep.yaml:4:12: .*needs exactly one of", errors)
    assert "sweep.yaml:5:10" in errors


def test_the_rank_of_a_surrounding_job_does_not_silence_trials(project):
    project.env.update(RANK="1", WORLD_SIZE="2")
    project.sweep(python="trimtab.report(loss=1)", limits={"trials": 1})
    project.run()
    assert project.states() == ["succeeded"]
