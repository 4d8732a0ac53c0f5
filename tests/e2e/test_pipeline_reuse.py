"""What is reused, what runs again, and what `plan` says of it."""

import os
import re
import shutil
import subprocess

import pytest
from pipelines import UNIT, output_of, step, sweep


def chain(pipeline, fraction=0.8, trials=3, **tune):
    pipeline.project.write("prepare.sh", 'tr a-z A-Z < "$1" > "$2/rows"\n')
    pipeline.project.write("data/raw.csv", "a,b\n")
    inputs = {"raw": {"path": "data/raw.csv"}, "fraction": fraction}
    pipeline.define(
        prepare=step('sh prepare.sh "$raw" "$out"; echo "$fraction" > "$out/f"', code=["prepare.sh"], inputs=inputs),
        tune=sweep(trials=trials, inputs={"data": output_of("prepare")}, **tune),
        evaluate=step('cp "$model/x" "$out"', inputs={"model": output_of("tune")}),
    )


def git(pipeline, *arguments):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid", "-c", "commit.gpgsign=false"]
    subprocess.run(["git", *identity, *arguments], cwd=pipeline.path, check=True, capture_output=True)


def test_reuse_sweep_step(pipeline):
    project = pipeline.project
    project.write("src/train.sh", "true\n")
    chain(pipeline, code="src")
    git(pipeline, "init")
    assert pipeline.run() == ["prepare", "tune", "tune", "tune", "evaluate"]
    fingerprints = [record["fingerprint"] for record in pipeline.steps.values()]
    model = (pipeline.output("evaluate.out") / "x").read_text()

    for submission in range(1, 20):
        if submission % 4 == 1:
            for name in ("pipeline.yaml", "prepare.sh", "src/train.sh", "data/raw.csv"):
                os.utime(pipeline.path / name, (submission, submission))
        elif submission % 4 == 2:
            project.write(f"notes/{submission}.md", "unrelated")
            git(pipeline, "add", "notes")
            git(pipeline, "commit", "-m", "Add a note")
        elif submission % 4 == 3:
            pipeline.path.rename(pipeline.path.with_name(f"moved {submission}"))
            pipeline.move_to(f"moved {submission}")
        else:
            (pipeline.path / ".trimtab/pipeline/file-hashes").unlink(missing_ok=True)
        assert pipeline.actions() == ["reuse"] * 3
        assert pipeline.run() == []
        assert [record["fingerprint"] for record in pipeline.steps.values()] == fingerprints
    assert (pipeline.output("evaluate.out") / "x").read_text() == model


def test_reuse_junk_files(pipeline):
    project = pipeline.project
    project.env["TRIMTAB_CACHE"] = str(pipeline.side / "cache")
    project.env.pop("PYTHONDONTWRITEBYTECODE", None)
    project.write("helper.py", "ANSWER = 42\n")
    project.write(".gitignore", "*.log\n")
    pipeline.define(only=step("python3 -c 'import helper; print(helper.ANSWER)' > \"$out/n\"; touch litter", code="."))
    shutil.copytree(pipeline.path, pipeline.path.with_name("fresh"))
    assert pipeline.run() == ["only"]
    assert not (pipeline.path / "litter").exists()

    for name in ("__pycache__/helper.cpython-311.pyc", "debug.log", ".helper.py.swp", "empty/__pycache__/x.pyc"):
        project.write(name, "junk")
    assert pipeline.run() == []
    pipeline.move_to("fresh")
    assert pipeline.run() == []
    assert (pipeline.output("only") / "n").read_text() == "42\n"


def test_reuse_data_changed(pipeline):
    chain(pipeline)
    pipeline.run()
    raw = pipeline.path / "data/raw.csv"
    before = raw.stat()
    with raw.open("r+") as file:
        file.write("c,d\n")
    os.utime(raw, ns=(before.st_atime_ns, before.st_mtime_ns))
    plan = pipeline.plan()
    assert [entry["action"] for entry in plan.values()] == ["run", "depends", "depends"]
    assert re.fullmatch(r"inputs.raw: data/raw.csv changed \(\w{12} -> \w{12}\)", *plan["prepare"]["reasons"])
    assert plan["prepare"]["earlier_duration"] == pipeline.steps["prepare"]["duration"]
    assert pipeline.ran() == []
    assert pipeline.run()[0] == "prepare"
    assert pipeline.steps["prepare"]["reasons"] == plan["prepare"]["reasons"]
    assert pipeline.steps["tune"]["reasons"][0].startswith("inputs.data: prepare.out/rows changed")

    raw.unlink()
    os.mkfifo(raw)
    assert "cannot be checked" in pipeline.project.cli("plan", "pipeline.yaml", code=2).stderr
    assert pipeline.run(code=1) == []


def test_reuse_same_output(pipeline):
    chain(pipeline)
    pipeline.run()
    with (pipeline.path / "prepare.sh").open("a") as script:
        script.write("# a comment\n")
    assert pipeline.plan()["prepare"]["reasons"][0].startswith("code: prepare.sh changed")
    assert pipeline.run() == ["prepare"]


def test_reuse_unrelated_setting(pipeline):
    chain(pipeline, space={"x": UNIT, "dropout": [0.1, 0.2]})
    pipeline.run()
    chain(pipeline, space={"x": UNIT, "dropout": [0.1, 0.3]})
    assert pipeline.plan()["tune"]["reasons"] == ["space.dropout.values: [0.1,0.2] -> [0.1,0.3]"]
    assert pipeline.run() == ["tune"] * 3 + ["evaluate"]
    assert pipeline.actions("--set", "limits.concurrency=2", "--set", "tune.limits.retries=3") == ["reuse"] * 3


def test_going_back_runs_nothing(pipeline):
    chain(pipeline)
    pipeline.run()
    first = pipeline.output("tune.out")
    assert pipeline.plan("--set", "fraction=0.5")["prepare"]["reasons"] == ["inputs.fraction: 0.8 -> 0.5"]
    assert len(pipeline.run("--set", "fraction=0.5")) == 5
    assert pipeline.run() == []
    assert pipeline.output("tune.out") == first
    for spelling in ("prepare.fraction", "steps.prepare.inputs.fraction", "inputs.fraction"):
        assert pipeline.run("--set", f"{spelling}=0.5") == []
    pipeline.project.write("other.csv", "x\n")
    assert "other.csv changed" in pipeline.plan("--set", "raw=other.csv")["prepare"]["reasons"][0]


def test_a_raised_limit_extends_the_sweep_even_in_another_checkout(pipeline):
    pipeline.project.env["TRIMTAB_CACHE"] = str(pipeline.side / "cache")
    chain(pipeline, seed=1)
    pipeline.run()
    first, fingerprint = pipeline.steps["tune"]["best"], pipeline.steps["tune"]["fingerprint"]
    assert "limits.trials: 3 -> 5" in pipeline.plan("--trials", 5)["tune"]["reasons"][0]
    assert pipeline.run("--trials", 5).count("tune") == 2
    assert pipeline.steps["tune"]["fingerprint"] == fingerprint
    assert pipeline.run() == []
    assert pipeline.steps["tune"]["best"] == first
    assert len(pipeline.project.json("trials", "--step", "tune")) == 3
    assert pipeline.run("--trials", 4) == []

    pipeline.move_to("colleague")
    chain(pipeline, seed=1, trials=6)
    assert pipeline.run().count("tune") == 1
    trials = pipeline.project.json("trials", "--step", "tune")
    assert len(trials) == 6
    assert float((pipeline.output("evaluate") / "x").read_text()) == min(trial["value"] for trial in trials)


def test_force_step_and_reuse_false(pipeline):
    pipeline.define(
        a=step('echo same > "$out/f"'),
        b=step("true", inputs={"a": output_of("a")}),
        always=step("true", inputs={"a": output_of("a")}, reuse=False),
    )
    assert pipeline.run("--step", "b") == ["a", "b"]
    assert pipeline.steps["always"]["state"] == "skipped"
    assert pipeline.run() == pipeline.run() == ["always"]
    assert pipeline.actions("--force", "a") == ["run", "depends", "depends"]
    assert pipeline.run("--force", "a") == ["a", "always"]
    assert sorted(pipeline.run("--fresh")) == ["a", "always", "b"]
    assert "did you mean 'always'" in pipeline.project.cli("run", "pipeline.yaml", "--force", "alwys", code=2).stderr


@pytest.mark.parametrize("flag", ["--fresh", "--seed=2", "--search=tpe", "--concurrency=2", "--accept-changes"])
def test_plan_takes_the_options_of_run(pipeline, flag):
    pipeline.define(tune=sweep(seed=1))
    pipeline.run()
    planned = pipeline.actions(flag)
    assert planned == ["run" if pipeline.run(flag) else "reuse"]


def test_the_fingerprint_command_sees_the_steps_setup(pipeline):
    versions = pipeline.side / "versions"
    versions.write_text("numpy==1.0\ntorch==2.0\n")
    pipeline.define(a=step("true", setup='list="$SIDE/versions"', fingerprint='cat "$list"'))
    assert (pipeline.run(), pipeline.run()) == (["a"], [])
    versions.write_text("numpy==1.1\ntorch==2.0\n")
    assert pipeline.plan()["a"]["reasons"] == [
        "fingerprint: no longer prints numpy==1.0",
        "fingerprint: now prints numpy==1.1",
    ]
    versions.unlink()
    assert pipeline.run(code=1) == []
    assert "'fingerprint' command failed with code 1" in pipeline.steps["a"]["reason"]


ODD_NAME = os.fsdecode(b"-a b\n\xff$(x)*~")


@pytest.mark.parametrize(
    ("edit", "reason"),
    [
        (lambda data: (data / "tool").chmod(0o755), "data/tool became executable"),
        (lambda data: (data / "empty").mkdir(), "data/empty was added"),
        (lambda data: (data / "tool").rename(data / "Tool"), "data/Tool was added"),
        (lambda data: (data / ODD_NAME).write_text("other"), "data/-a b\n\ufffd$(x)*~ changed"),
        (lambda data: (data / "../target").write_text("other"), "data/link changed"),
        (lambda data: (data / "broken").symlink_to("nowhere"), "data/broken was added"),
    ],
    ids=["executable", "empty folder", "renamed", "odd name", "link's target", "broken link"],
)
def test_every_change_to_an_input_folder_counts(pipeline, edit, reason):
    for name in ("data/tool", f"data/{ODD_NAME}", "target"):
        pipeline.project.write(name, "text")
    (pipeline.path / "data/link").symlink_to("../target")
    (pipeline.path / "data/loop").symlink_to(".")
    pipeline.define(a=step("true", inputs={"data": {"path": "data"}}))
    pipeline.run()
    assert pipeline.actions() == ["reuse"]
    edit(pipeline.path / "data")
    assert pipeline.plan()["a"]["reasons"][0].startswith(f"inputs.data: {reason}")


def test_a_step_depends_only_on_the_file_that_it_binds(pipeline):
    pipeline.define(
        top={"inputs": {"n": 1}},
        a=step('echo fixed > "$out/fixed"; echo ${{ inputs.n }} > "$out/n"'),
        fixed=step('cp "$file" "$out"', inputs={"file": output_of("a") + "/fixed"}),
        varying=step('cp "$file" "$out"', inputs={"file": output_of("a") + "/n"}),
    )
    pipeline.run()
    assert pipeline.run("--set", "n=2") == ["a", "varying"]
    assert pipeline.output("varying.out/n").read_text() == "2\n"


def test_plan_lists_ingredients_and_draws_the_graph(pipeline):
    chain(pipeline)
    project = pipeline.project
    graph = project.cli("plan", "pipeline.yaml", "--graph").stdout
    assert graph.splitlines()[:3] == ["flowchart TD", '  s0["prepare: run"]', '  s1[["tune: depends"]]']
    assert '  s0 -->|"out"| s1\n' in graph
    assert "not known until" in project.cli("plan", "pipeline.yaml", "--ingredients", "tune").stdout

    pipeline.run()
    shown = project.json("plan", "pipeline.yaml", "--ingredients", "prepare")
    assert shown["fingerprint"] == pipeline.steps["prepare"]["fingerprint"]
    assert list(shown["ingredients"]) == ["command", "code", "inputs", "outputs", "env"]
    assert [file["path"] for file in shown["files"]["code"]] == ["prepare.sh"]
    text = project.cli("plan", "pipeline.yaml", "--ingredients", "tune").stdout
    assert all(word in text for word in ("space.x", "objective", "search", "inputs.data", "rows", "env.STEP"))
    assert str(pipeline.path) not in text
