"""A pipeline's steps run on the executor, and their outputs come back whole."""

import json

from pipelines import OBJECTIVE, contents, output_of

MAKE = "sh make.sh ${{ inputs.raw }} ${{ outputs.out }}"
TUNE = """
${{ inputs.data }}/tool > ${{ outputs.out }}/model; echo ${{ params.x }} >> ${{ outputs.out }}/model
echo '{"loss": ${{ params.x }}}' >> "$TRIMTAB_METRICS"
"""


def test_steps_hand_on_their_outputs(project, bed):
    project.env.pop("TRIMTAB_CACHE", None)
    project.write("raw", "echo rows\n")
    project.write("make.sh", 'cp "$1" "$2/tool"; cd "$2"; chmod +x tool; mkdir empty; ln -s tool link\n')
    tune = {"command": TUNE, "objective": OBJECTIVE, "space": {"x": [2, 1]}, "search": "grid"}
    steps = {
        "make": {"command": MAKE, "code": ["make.sh"], "inputs": {"raw": {"path": "raw"}}, "outputs": ["out"]},
        "tune": {**tune, "code": [], "inputs": {"data": output_of("make")}, "outputs": ["out"]},
        "last": {
            "command": "cp ${{ inputs.model }} ${{ outputs.out }}",
            "code": [],
            "inputs": {"model": output_of("tune") + "/model"},
            "outputs": ["out"],
            "executor": "local",
        },
    }
    project.write("pipeline.yaml", json.dumps({"executor": bed.executor(), "steps": steps}))
    made, _, last = (contents(step["outputs"]["out"]) for step in project.json("run", "pipeline.yaml")["steps"])
    assert made == {"tool": (b"echo rows\n", True), "empty": "folder", "link": ("link", "tool")}
    assert last == {"model": (b"rows\n1\n", False)}
    assert project.json("run", "pipeline.yaml")["counts"]["reused"] == 3
