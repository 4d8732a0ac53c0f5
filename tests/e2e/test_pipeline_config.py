"""What `check` says of a pipeline's file."""

import pytest

GOOD = """\
steps:
  make:
    command: echo > ${{ outputs.data }}/f
    outputs: [data]
    code: []
  use:
"""


@pytest.mark.parametrize(
    ("rest", "message"),
    [
        ("command: cat ${{ steps.mak.outputs.data }}", ":7:18: the pipeline has no step 'mak'"),
        ("command: cat ${{ steps.make.outputs.date }}", ":7:18: step 'make' has no output 'date'"),
        ("command: echo ${{ steps.make.best.params.lr }}", "step 'make' has no 'space'"),
        ("command: echo ${{ steps.make.result }}", "unknown reference ${{ steps.make.result }}"),
        ("command: echo ${{ outputs.model }}", "'model', which is not in 'outputs'"),
        ("command: echo ${{ inputs.rows }}", "'rows', which is not in 'inputs'"),
        ("command: echo ${{ params.lr }}", "is for sweeps, and step 'use' has no 'space'"),
        ("command: echo ${{ steps.use.metrics.x }}", ":7:19: the steps form a cycle: use needs use"),
        ("{command: x, objective: {metric: a, goal: minimize}}", "'objective' is for sweeps"),
        ("{command: x, space: {a: [1, 2]}}", "'objective'"),
        ("{command: x, reuze: false}", "did you mean 'reuse'?"),
        ("{command: x, outputs: [../up]}", "a name of letters, digits"),
        ('{command: x, inputs: {a: "${{ steps.make.outputs.data }}/../x"}}', "must be one reference"),
        ('{command: x, inputs: {a: "${{ inputs.b }}"}}', "the pipeline has no input 'b'"),
        ("{command: x, inputs: {a: {path: nowhere.csv}}}", "must be a path that exists"),
        ("just text", "'steps.use' must be a map"),
    ],
)
def test_mistakes_are_refused_with_their_line(project, rest, message):
    project.write("pipeline.yaml", f"{GOOD}    {rest}\n")
    for command in ("check", "run"):
        errors = project.cli(command, "pipeline.yaml", code=2).stderr
        assert message in errors
        assert "pipeline.yaml:7:" in errors or "pipeline.yaml:6:" in errors
    assert not (project.path / ".trimtab").exists()


def test_a_cycle_is_spelled_out(project):
    project.write(
        "pipeline.yaml",
        """
        steps:
          a:
            command: echo ${{ steps.c.metrics.x }}
          b:
            command: echo ${{ steps.a.metrics.x }}
          c:
            command: echo ${{ steps.b.metrics.x }}
        """,
    )
    errors = project.cli("plan", "pipeline.yaml", code=2).stderr
    assert "pipeline.yaml:5:19: the steps form a cycle: a needs c needs b needs a" in errors


def test_check_suggests_narrower_code(project):
    project.write("pipeline.yaml", GOOD + "    command: cat ${{ steps.make.outputs.data }}/f\n")
    shown = project.json("check", "pipeline.yaml")
    assert [(step["step"], step["needs"]) for step in shown["steps"]] == [("make", []), ("use", ["make"])]
    assert "the whole folder is the code of use" in shown["warnings"][0]


def test_set_refuses_what_is_not_there(project):
    project.write("pipeline.yaml", GOOD + "    {command: 'echo ${{ inputs.share }}', inputs: {share: 1}}\n")
    for assignment, hint in (("use.shar=2", "'share'"), ("steps.us.share=2", "'use'"), ("limits.trials=3", "has none")):
        assert hint in project.cli("plan", "pipeline.yaml", "--set", assignment, code=2).stderr
