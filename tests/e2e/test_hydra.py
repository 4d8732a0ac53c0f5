"""The sweeper hydra/sweeper=trimtab, under the real Hydra."""

import json
import signal
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from harness import BINARY, ROOT, wait_until

SWEEP = ["--multirun", "hydra/sweeper=trimtab"]
APP = """
import json, os, sys, time
import hydra
from hydra.core.hydra_config import HydraConfig
from hydra.experimental.callback import Callback

def note(text):
    with open(os.environ["NOTES"], "a") as file:
        print(text, file=file)

def await_note(text):
    while text not in open(os.environ["NOTES"]).read().splitlines():
        time.sleep(0.01)

class Notes(Callback):
    def on_run_start(self, **_): note("run start")
    def on_multirun_start(self, **_): note("sweep start")
    def on_multirun_end(self, **_): note("sweep end")
    def on_job_start(self, config, **_): note(f"start {config.hydra.job.num}")
    def on_job_end(self, config, job_return, **_): note(f"end {config.hydra.job.num} {job_return.status.name}")

@hydra.main(config_path="conf", config_name="config", version_base=None)
def main(config):
    job = HydraConfig.get()
BODY

if __name__ == "__main__":
    main()
    note("after main")
"""
CONFIG = """
defaults: [model: small, _self_]
hydra: {callbacks: {notes: {_target_: __main__.Notes}}}
x: 0
seed: 0
"""


class App:
    def __init__(self, project):
        self.project = project
        self.notes = project.path / "notes"
        self.notes.touch()
        self.home = project.path / "work/app"
        self.entry = ["train.py"]
        project.env["PATH"] = f"{Path(BINARY).parent}:{project.env['PATH']}"
        project.env.update(PYTHONPATH=str(ROOT / "python"), NOTES=str(self.notes))
        project.program = [sys.executable]
        self.write("conf/config.yaml", CONFIG)
        self.write("conf/model/small.yaml", "size: 1")
        self.write("conf/model/large.yaml", "size: 10")

    def write(self, name, text):
        self.project.write(f"work/app/{name}", text)

    def body(self, *lines):
        self.write("train.py", APP.replace("BODY", "\n".join(f"    {line}" for line in lines)))

    def run(self, *words, code=0):
        return self.project.cli(*self.entry, *SWEEP, *words, code=code, cwd=self.home)

    def start(self, *words):
        with open(self.project.path / "run.out", "w") as output:
            command = [sys.executable, *self.entry, *SWEEP, *words]
            return subprocess.Popen(command, cwd=self.home, env=self.project.env, stdout=output, stderr=output)

    def noted(self):
        return self.notes.read_text().splitlines()

    def note(self, text):
        with self.notes.open("a") as file:
            print(text, file=file)

    def folder(self):
        [folder] = self.home.glob("multirun/*/*")
        return folder

    def results(self):
        return yaml.safe_load((self.folder() / "optimization_results.yaml").read_text())

    def trials(self):
        [state] = self.home.glob(".trimtab/*")
        return json.loads(subprocess.check_output([BINARY, "trials", state, "--json"]))


@pytest.fixture
def app(project):
    return App(project)


def test_a_job_is_what_hydras_own_sweeper_would_run(app):
    app.body(
        "seen = {'cwd': os.getcwd(), 'original': hydra.utils.get_original_cwd(), 'num': job.job.num,",
        "        'mode': job.mode.name, 'name': job.job.name, 'output': job.runtime.output_dir}",
        "json.dump(seen, open('seen.json', 'w'))",
        "return config.model.size + config.extra",
    )
    words = ["model=large,small", "+extra=0.5", "++text='a, b'", "hydra.job.chdir=true", "hydra.sweep.dir=out"]
    app.project.cli("train.py", "--multirun", *words, cwd=app.home)
    theirs, notes = (app.home / "out").rename(app.project.path / "theirs"), app.noted()
    app.notes.write_text("")
    app.run(*words, "hydra.sweeper.search=grid")

    ours = app.home / "out"
    assert app.noted() == notes
    names = {file.relative_to(theirs) for file in theirs.rglob("*")}
    assert {file.relative_to(ours) for file in ours.rglob("*")} == {*names, Path("optimization_results.yaml")}
    for name in (
        f"{job}/{file}" for job in "01" for file in ("seen.json", ".hydra/config.yaml", ".hydra/overrides.yaml")
    ):
        assert (ours / name).read_text() == (theirs / name).read_text()
    results = yaml.safe_load((ours / "optimization_results.yaml").read_text())
    assert results == {"name": "trimtab", "best_params": {"model": "small"}, "best_value": 1.5}


def test_no_job_waits_for_a_batch_and_a_killed_sweep_continues_in_its_folder(app):
    app.body("if config.x == 0: await_note('go on')", "return config.x, (config.x - 1) ** 2")
    words = ["x=range(3)", "hydra.sweeper.search=grid", "hydra.sweeper.direction=[minimize,minimize]"]
    with app.start(*words, "hydra.sweeper.n_jobs=2") as first:
        try:
            wait_until(lambda: "end 2 COMPLETED" in app.noted() or first.poll() is not None)
        finally:
            first.kill()
            app.note("go on")
    assert first.returncode == -signal.SIGKILL
    wait_until(lambda: not any(words[1:2] == ["run"] for words in app.project.processes().values()))
    app.run(*words)

    assert sorted(note for note in app.noted() if note.startswith("start")) == ["start 0", "start 1", "start 2"]
    assert {file.name for file in app.folder().iterdir()} == {*"012", "multirun.yaml", "optimization_results.yaml"}
    solutions = sorted(app.results()["solutions"], key=str)
    assert solutions == [{"params": {"x": 0}, "values": [0, 1]}, {"params": {"x": 1}, "values": [1, 0]}]


def test_a_poor_job_is_stopped_early_and_its_callbacks_hear_of_its_end(app):
    app.body(
        "import trimtab",
        "for epoch in range(1, 10): trimtab.report(step=epoch, loss=config.x + 1 / epoch)",
        "return config.x",
    )
    scheduler = "hydra.sweeper.scheduler={name:asha,max_step:9,reduction_factor:2}"
    app.run("x=1,2,3", "hydra.sweeper.search=grid", "hydra.sweeper.metric=loss", scheduler)
    first, *_, last = app.trials()
    assert (first["state"], first["value"], last["state"]) == ("succeeded", 1, "stopped")
    assert last["step"] < 9
    assert "end 2 COMPLETED" in app.noted()


def test_repeats_defaults_and_conditions_reach_a_module_whose_jobs_keep_their_files_apart(app):
    app.body(
        "assert not os.path.exists('model.pt')",
        "open('model.pt', 'w').close()",
        "return config.model.size + config.seed + config.model.get('depth', 0)",
    )
    app.write("conf/model/large.yaml", "{size: 10, depth: 1}")
    app.entry = ["-u", "-m", "train"]
    app.run(
        "model=large,small",
        "hydra.sweeper.space={model.depth:{type:choice,values:[-20],when:{model:large}}}",
        "hydra.sweeper.repeat={seed:[0,4]}",
        "+hydra.sweeper.defaults={}",
        "hydra.sweeper.search=grid",
        "hydra.sweeper.n_trials=2",
    )
    assert [(trial["source"], trial["value"]) for trial in app.trials()] == [("defaults", 3), ("search", -8)]
    assert app.results()["best_params"] == {"model.depth": -20, "model": "large"}
    assert not (app.home / "model.pt").exists()


@pytest.mark.parametrize("folder", ["work/app/conf", "elsewhere"])
def test_a_changed_config_file_is_refused_until_the_user_chooses(app, folder):
    app.body("return config.data.rows + config.x")
    app.project.write(f"{folder}/data/some.yaml", "rows: 100")
    words = ["+data=some", "x=1,2", "hydra.sweeper.search=grid", "hydra.sweep.dir=multirun/at/${now:%H%M%S%f}"]
    words += [f"--config-dir={app.project.path / folder}"] * (folder == "elsewhere")
    app.run("hydra.sweeper.n_trials=1", *words)
    old = app.folder()
    app.project.write(f"{folder}/data/some.yaml", "rows: 200")

    refusal = app.run("hydra.sweeper.n_trials=2", *words, code=1).stderr
    assert "the config changed" in refusal
    assert "hydra.sweeper.fresh=true" in refusal
    assert (app.folder(), len(app.trials())) == (old, 1)
    if folder != "elsewhere":
        app.run("hydra.sweeper.n_trials=1", "hydra.sweeper.fresh=true", *words)
        assert [trial["value"] for trial in app.trials()] == [201]
        assert len(list(old.parent.glob("*/0"))) == 2


def test_a_config_outside_the_project_that_changes_under_the_sweep_gives_no_answer(app):
    file = app.project.write("elsewhere/data/some.yaml", "rows: 100")
    app.body(f"open({str(file)!r}, 'w').write('rows: 200')", "return config.data.rows")
    done = app.run("+data=some", "x=1,2", "hydra.sweeper.n_trials=1", f"--config-dir={file.parents[1]}", code=1)
    assert "changed while the sweep ran" in done.stderr
    assert not (app.folder() / "optimization_results.yaml").exists()


def test_a_failed_job_loses_no_other_and_another_command_is_another_sweep(app):
    app.body("return 1 / config.x")
    done = app.run("x=0,2", "hydra.sweeper.max_failure_rate=0.4", code=1)
    assert "ZeroDivisionError" in done.stderr
    assert "1 of 2 trials failed" in done.stderr
    assert app.results()["best_value"] == 0.5

    app.body("return 'high'")
    assert "must return one number" in app.run("x=choice(5)", code=1).stderr
    assert len(list(app.home.glob(".trimtab/*"))) == 2


@pytest.mark.parametrize(
    ("word", "message"), [("y=1,2", "Could not override 'y'"), ("hydra.sweeper.scheduler=asah", "asha")]
)
def test_a_mistake_starts_no_job_and_leaves_nothing(app, word, message):
    app.body("return 1")
    done = app.run("x=1,2", word, code=1)
    assert message in done.stderr
    assert "Traceback" not in done.stderr
    assert {file.name for file in app.home.iterdir()} == {"conf", "train.py"}


def test_other_hydra_programs_load_nothing_of_trimtab(app):
    app.body("assert 'hydra_plugins.trimtab_sweeper.plugin' in sys.modules", "assert 'trimtab' not in sys.modules")
    assert app.project.cli("train.py", "~hydra.callbacks.notes", cwd=app.home).stderr == ""
