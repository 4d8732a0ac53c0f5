"""Azure ML's CLI v2 YAML. The addresses here are text, and nothing contacts them."""

import json
import math

import pytest

SWEEP = {
    "type": "sweep",
    "trial": {"command": "echo ${{search_space.x}}", "environment": "azureml:some-environment@latest"},
    "search_space": {"x": {"type": "uniform", "min_value": 0, "max_value": 1}},
    "sampling_algorithm": "random",
    "objective": {"primary_metric": "loss", "goal": "Minimize"},
    "compute": "azureml:cpu-cluster",
}


def write_job(project, job):
    project.write("job.yml", json.dumps(job, indent=1))
    return "job.yml"


def samples_of(project, **distribution):
    job = write_job(project, {**SWEEP, "search_space": {"x": distribution}})
    return [sample["x"] for sample in project.json("check", job, "--sample", 2000)["samples"]]


@pytest.mark.parametrize(
    ("distribution", "values"),
    [
        ({"type": "choice", "values": ["a", 2, True]}, {"a", 2, "True"}),
        ({"type": "randint", "upper": 3}, {0, 1, 2}),
        ({"type": "quniform", "min_value": 3, "max_value": 18, "q": 5}, {5, 10, 15, 20}),
        ({"type": "qloguniform", "min_value": 1, "max_value": 2, "q": 2}, {2, 4, 6, 8}),
    ],
)
def test_discrete_distributions(project, distribution, values):
    assert {repr(value) for value in samples_of(project, **distribution)} == set(map(repr, values))


@pytest.mark.parametrize(
    ("distribution", "mean", "deviation"),
    [
        ({"type": "uniform", "min_value": 2, "max_value": 8}, 5, math.sqrt(3)),
        ({"type": "loguniform", "min_value": -9, "max_value": -3}, -6, math.sqrt(3)),
        ({"type": "normal", "mu": 10, "sigma": 2}, 10, 2),
        ({"type": "lognormal", "mu": -4, "sigma": 2}, -4, 2),
        ({"type": "qnormal", "mu": 100, "sigma": 20, "q": 3}, 100, 20),
        ({"type": "qlognormal", "mu": 8, "sigma": 1, "q": 3}, 8, 1),
    ],
)
def test_continuous_distributions(project, distribution, mean, deviation):
    drawn = samples_of(project, **distribution)
    assert "q" not in distribution or all(isinstance(value, int) and value % 3 == 0 for value in drawn)
    if "log" in distribution["type"]:
        drawn = [math.log(value) for value in drawn]
    assert sum(drawn) / len(drawn) == pytest.approx(mean, abs=0.1 * deviation)
    assert math.sqrt(sum((value - mean) ** 2 for value in drawn) / len(drawn)) == pytest.approx(deviation, rel=0.1)


@pytest.mark.parametrize(
    ("azure", "native"),
    [
        ({"sampling_algorithm": "bayesian"}, {"search": "gp"}),
        ({"sampling_algorithm": {"type": "random", "rule": "sobol", "seed": 7}}, {"search": "sobol", "seed": 7}),
        (
            {"early_termination": {"type": "bandit", "slack_factor": 0.2, "slack_amount": 0, "delay_evaluation": 5}},
            {"scheduler": {"name": "bandit", "slack_factor": 0.2, "delay": 5}},
        ),
        (
            {"early_termination": {"type": "median_stopping", "evaluation_interval": 0}},
            {"scheduler": {"name": "median"}},
        ),
        (
            {
                "early_termination": {
                    "type": "truncation_selection",
                    "truncation_percentage": 20,
                    "evaluation_interval": 2,
                }
            },
            {"scheduler": {"name": "truncation", "percentage": 20, "interval": 2}},
        ),
        (
            {"limits": {"max_total_trials": 9, "max_concurrent_trials": 3, "timeout": 60, "trial_timeout": 5}},
            {"limits": {"trials": 9, "concurrency": 3, "time": 60, "trial_time": 5}},
        ),
        ({}, {"limits": {"trials": 1000}, "objective": {"metric": "loss", "goal": "minimize", "passes": "last"}}),
    ],
)
def test_sweep_settings(project, azure, native):
    job = write_job(project, {**SWEEP, **azure})
    converted = project.json("convert", job)
    assert {key: converted[key] for key in native} == native
    checked = project.json("check", job)
    assert checked["format"] == "azureml"
    assert ["'compute', 'environment'" in warning for warning in checked["warnings"]] == [True]


def test_a_cloud_address_is_mapped_with_the_set_that_the_message_shows(project):
    command = 'echo "{\\"loss\\": $(cat ${{inputs.rows}})}" >> $TRIMTAB_METRICS'
    inputs = {"rows": {"type": "uri_file", "path": "wasbs://data@example.invalid/rows.csv"}}
    job = write_job(project, {**SWEEP, "trial": {"command": command}, "inputs": inputs})
    assert any("--set inputs.rows.path=" in warning for warning in project.json("check", job)["warnings"])
    assert "--set inputs.rows.path=" in project.cli("run", job, code=2).stderr
    project.write("rows.csv", "0.25")
    status = project.json("run", job, "--set", "inputs.rows.path=rows.csv", "--set", "limits.max_total_trials=2")
    assert (status["counts"]["succeeded"], status["best"]["value"]) == (2, 0.25)


@pytest.fixture
def nested(pipeline):
    """A pipeline with an inline job, a pipeline component that holds a sweep over a component, and a last job."""
    project = pipeline.project
    project.write("data/rows", "rows\n")
    project.write("parts/train/.amlignore", "*.tmp\n")
    project.write("parts/train/.gitignore", "train.sh\n")
    project.write(
        "parts/train/train.sh",
        """
        echo train >> "$SIDE/ran"; model=$1 data=$2 depth=$3; shift 3
        echo "$(cat "$data") $depth $*" > "$model/model"; echo "{\\"loss\\": $depth}" >> "$TRIMTAB_METRICS"
        """,
    )
    project.write(
        "parts/train/component.yml",
        """
        type: command
        inputs:
          data: {type: uri_file}
          depth: {type: integer, default: 9, min: 1}
          fast: {type: boolean, default: false}
          note: {type: string, optional: true}
          seed: {type: integer, optional: true}
        outputs:
          model: {type: mlflow_model}
        code: .
        command: >-
          sh train.sh ${{outputs.model}} ${{ inputs.data }} ${{inputs.depth}} ${{inputs.fast}}
          $[[--note ${{inputs.note}}]] $[[--seed ${{inputs.seed}}]]
        """,
    )
    project.write(
        "parts/inner.yml",
        """
        type: pipeline
        inputs:
          rows: {type: uri_file}
          note: {type: string, optional: true}
          seed: {type: integer, optional: true}
        outputs:
          best: {type: uri_folder}
        jobs:
          tune:
            type: sweep
            trial: file:./train/component.yml
            inputs:
              data: ${{parent.inputs.rows}}
              note: ${{parent.inputs.note}}
              seed: ${{parent.inputs.seed}}
            outputs:
              model: ${{parent.outputs.best}}
            search_space:
              depth: {type: choice, values: [3, 2]}
            sampling_algorithm: grid
            objective: {goal: minimize, primary_metric: loss}
        """,
    )
    project.write(
        "pipeline.yaml",
        """
        $schema: https://azuremlschemas.example.invalid/latest/pipelineJob.schema.json
        type: pipeline
        settings: {default_compute: "azureml:cpu-cluster"}
        inputs:
          raw: {type: uri_folder, path: ./data}
          note: two words
          cluster: cpu-cluster
        outputs:
          report: {mode: upload}
        jobs:
          last:
            command: echo last >> $SIDE/ran; [[ $WHO == me ]] && cp ${{inputs.model}}/model ${{outputs.report}}
            environment_variables: {WHO: me}
            compute: ${{parent.inputs.cluster}}
            inputs:
              model: ${{parent.jobs.inner.outputs.best}}
            outputs:
              report: ${{parent.outputs.report}}
          first:
            command: echo first >> $SIDE/ran; tr a-z A-Z < ${{inputs.raw}}/rows > ${{outputs.rows}}
            inputs:
              raw: ${{parent.inputs.raw}}
            outputs:
              rows: {type: uri_file}
          inner:
            type: pipeline
            component: ./parts/inner.yml
            inputs:
              rows: ${{parent.jobs.first.outputs.rows}}
              note: ${{parent.inputs.note}}
        """,
    )
    return pipeline


def test_a_pipeline_runs_and_is_reused(nested):
    project = nested.project
    assert len(project.json("check", "pipeline.yaml")["warnings"]) == 1
    assert nested.run() == ["first", "train", "train", "last"]
    assert list(nested.steps) == ["first", "inner-tune", "last"]
    assert nested.output("report/model").read_text() == "ROWS 2 False --note two words\n"
    project.write("parts/train/scratch.tmp", "ignored")
    assert nested.run() == []
    assert nested.plan("--set", "inputs.note=other")["inner-tune"]["reasons"] == ["inputs.note: two words -> other"]
    assert nested.run("--set", "jobs.first.is_deterministic=false") == ["first"]
    assert len(nested.run("--set", "settings.force_rerun=true")) == 4
    assert nested.run("--set", "jobs.inner.inputs.seed=5") == ["train", "train", "last"]
    assert nested.output("report/model").read_text().endswith("--seed 5\n")


def test_the_converted_file_means_the_same(nested):
    project = nested.project
    nested.run()
    project.write("native.yaml", project.cli("convert", "pipeline.yaml").stdout)
    checked = project.json("check", "native.yaml")
    assert (checked["format"], checked["warnings"]) == ("trimtab", [])
    assert [step["action"] for step in project.json("plan", "native.yaml")] == ["reuse"] * 3


@pytest.mark.parametrize(
    ("file", "old", "new", "message"),
    [
        ("pipeline.yaml", "jobs.first.", "jobs.frist.", "pipeline.yaml:29:13: the pipeline has no job 'frist'"),
        ("pipeline.yaml", "outputs.best", "outputs.worst", "job 'inner' has no output 'worst'"),
        ("pipeline.yaml", "${{parent.inputs.raw}}", "${{parent.jobs.last.outputs.report}}", "form a cycle"),
        ("pipeline.yaml", "${{parent.inputs.raw}}", "${{parent.jobs.first.inputs.raw}}", "is bound to itself"),
        ("pipeline.yaml", "./parts/inner.yml", "azureml:inner:1", "--set jobs.inner.component=FILE"),
        ("pipeline.yaml", "./parts/inner.yml", "./pipeline.yaml", "does a component contain itself?"),
        ("pipeline.yaml", "environment_variables", "enviroment_variables", "did you mean 'environment_variables'?"),
        (
            "parts/inner.yml",
            "type: sweep",
            "type: sweep\n    limits: {max_total_trials: 0}",
            "max_total_trials' must be",
        ),
        ("parts/inner.yml", "type: choice", "type: choise", "inner.yml:19:21: 'jobs.tune.search_space.depth.type'"),
        ("parts/inner.yml", "seed: ${{parent.inputs.seed}}", "seed: many", "'seed' must be a whole number"),
        ("parts/inner.yml", "      data: ${{parent.inputs.rows}}\n", "", "the input 'data' has no value"),
        (
            "parts/train/component.yml",
            "$[[--seed ${{inputs.seed}}]]",
            "${{inputs.seed}}",
            "an optional input stands in",
        ),
    ],
)
def test_mistakes_are_named_in_the_file_that_has_them(nested, file, old, new, message):
    path = nested.path / file
    path.write_text(path.read_text().replace(old, new))
    assert message in nested.project.cli("check", "pipeline.yaml", code=2).stderr


def test_missing_files_are_warnings_until_the_job_runs(project):
    job = write_job(project, {"command": "python train.py", "code": "src", "environment": "azureml:some@latest"})
    for message in ("'code' must be a path that exists", "the script 'train.py' is not in 'code'"):
        assert any(message in warning for warning in project.json("check", job)["warnings"])
        assert message in project.cli("run", job, code=2).stderr
        (project.path / "src").mkdir(exist_ok=True)
    project.write("src/train.py", "print('trained')")
    assert [project.json("run", job)["counts"]["succeeded"] for _ in range(2)] == [1, 1]
    assert "trained" in project.cli("logs", 0).stdout


def test_continue_on_step_failure(project):
    job = {"jobs": {"a": {"command": "true"}}, "settings": {"continue_on_step_failure": False}}
    assert project.json("convert", write_job(project, job))["on_failure"] == "stop"
