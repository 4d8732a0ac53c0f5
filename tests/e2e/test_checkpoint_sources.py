"""What a report names as its checkpoint is taken away only if the trial made it."""

import os
from pathlib import Path

import pytest
from own_folders import LARGE, SYSTEMS, own_sweep, use, users_files
from own_folders import room_around as room_around

# Returns once the agent has seen the report, as it has when it takes the next one's folder.
SAVE = """
save() {
  report "\\"step\\": 1, \\"loss\\": 1, \\"checkpoint\\": \\"$1\\""
  mkdir "$TRIMTAB_TRIAL_DIR/next"
  report "\\"step\\": 2, \\"loss\\": 1, \\"checkpoint\\": \\"$TRIMTAB_TRIAL_DIR/next\\""
  while [ -e "$TRIMTAB_TRIAL_DIR/next" ]; do sleep 0.01; done
}
"""


def saving_sweep(project, shell, values=(1,), **config):
    own_sweep(project, SAVE + shell, values=values, **{"checkpoints": {"keep": 2}, **config})


def first_checkpoint(project, trial=0):
    found = [one for one in project.json("checkpoints") if (one["trial"], one["step"]) == (trial, 1)]
    return Path(found[0]["path"]) if found else None


@pytest.mark.parametrize("shared", [[], ["."]])
def test_checkpoint_key_deletes_input(project, shared):
    model = project.write("bert-base/model.bin", "PRETRAINED")
    script = """
        trimtab.report(step=1, loss=1.0, **trimtab.params())
        with trimtab.checkpoint() as folder:
            open(folder + "/w", "w").write("mine")
        trimtab.report(step=2, loss=0.5)
    """
    inputs = {"model": {"path": "bert-base"}}
    project.sweep(python=script, space={"checkpoint": ["bert-base"]}, search="grid", inputs=inputs, shared=shared)
    project.run()
    assert model.read_text() == "PRETRAINED"
    [trial] = project.trials()
    assert Path(trial["checkpoint"], "w").read_text() == "mine"
    assert "the trial has written nothing there" in trial["warnings"][0]


@pytest.mark.parametrize(
    "path",
    ["base", "base/model.bin", "large.bin", "$PROJECT/base", "link", "common", "common/model.bin", "$GATES/model.bin"],
)
def test_what_was_there_before_stays_and_is_no_checkpoint(project, path):
    for name in ("base/model.bin", "common/model.bin", "../../.gates/model.bin"):
        project.write(name, "PRETRAINED")
    os.truncate(project.write("large.bin", "0"), LARGE)
    saving_sweep(project, f'ln -s "$PROJECT/base" link; save "{path}"; ls "{path}"', shared=["common"])
    before = users_files(project)
    project.run()
    assert users_files(project) == before
    assert (project.gates / "model.bin").exists()
    [trial] = project.trials()
    assert (trial["state"], first_checkpoint(project)) == ("succeeded", None)
    assert "the trial has written nothing there" in trial["warnings"][0]


@pytest.mark.parametrize("system", SYSTEMS)
@pytest.mark.parametrize("folder", ["runs", "common", "$GATES/runs"])
def test_a_folder_that_also_holds_the_users_files_is_copied(project, system, folder):
    originals = [project.write(f"{name}/notes", "the user's") for name in ("runs", "common", "../../.gates/runs")]
    saving_sweep(project, f'echo 7 > "{folder}/w"; save "{folder}"; cat "{folder}/notes"', shared=["common"])
    use(project, system)
    project.run()
    assert [(trial["state"], trial["warnings"]) for trial in project.trials()] == [("succeeded", [])]
    assert {file.name: file.read_text() for file in first_checkpoint(project).iterdir()} == {
        "notes": "the user's",
        "w": "7\n",
    }
    assert all(file.exists() for file in originals)


def test_what_another_trial_made_meanwhile_stays(project):
    script = """
        meet begun 2
        mkdir "$GATES/of-$x" "$TRIMTAB_TRIAL_DIR/own"
        meet made 2
        report "\\"checkpoint\\": \\"$TRIMTAB_TRIAL_DIR/../$((1 - TRIMTAB_TRIAL_ID))/own\\""
        save "$GATES/of-$((3 - x))"
    """
    saving_sweep(project, script, values=(1, 2), limits={"concurrency": 2}, checkpoints={"keep": 1})
    project.run()
    for trial in project.trials():
        assert Path(trial["dir"], "own").is_dir()
        assert (project.gates / f"of-{trial['params']['x']}").is_dir()
        assert "a part of the experiment's state" in trial["warnings"][0]


def test_the_parameters_stay_in_the_trials_folder(project):
    saving_sweep(project, 'save "$TRIMTAB_PARAMS"')
    project.run()
    assert Path(project.trials()[0]["dir"], "params.json").exists()


def test_a_checkpoint_in_a_shared_folder_is_kept_when_the_trial_ends_at_once(project):
    script = """mkdir common/$x; echo $x > common/$x/w; report '"step": 1, "loss": 1, "checkpoint": "common/'$x'"'"""
    own_sweep(project, script, values=range(6), shared=["common"])
    project.run()
    for trial in project.trials():
        assert Path(trial["checkpoint"], "w").read_text() == f"{trial['params']['x']}\n"


def test_a_new_folder_is_moved_even_if_its_files_have_old_times(project):
    project.write("base/model.bin", "PRETRAINED")
    saving_sweep(project, "cp -a base tuned; save tuned; test ! -e tuned")
    project.run()
    assert project.states() == ["succeeded"]
    assert (first_checkpoint(project) / "model.bin").read_text() == "PRETRAINED"
