"""The wheels in dist/, installed as users would. `make test-wheel` builds them and fetches the Pythons."""

import json
import os
import platform
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from harness import ROOT, Project

CONDA = ROOT / ".venv/manylinux"
PYTHONS = ["3.10", "3.11", "3.12", "3.13", "3.14", "3.15"]
TAG = f"manylinux_2_28_{platform.machine()}"
# scripts/setup.sh leaves cloudpickle there, so no index is asked.
LINKS = ["--no-index", "--find-links", ROOT / ".venv/wheels"]


def call(*command):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def wheel_for(version):
    abi = {"3.10": "cp310", "3.11": "cp311"}.get(version, "abi3")
    [wheel] = (ROOT / "dist").glob(f"trimtab-*-{abi}-{TAG}.whl")
    return wheel


def make_venv(version, prefix, *options):
    python = CONDA / version / "bin/python"
    call(python, "-m", "venv", "--without-pip", *options, prefix)
    call(python, "-m", "pip", "--python", prefix / "bin/python", "install", *LINKS, wheel_for(version))


def make_uv(version, prefix):
    uv = [CONDA / "uv/bin/uv", "--offline", "--no-cache", "--no-config"]
    call(*uv, "venv", "--python", CONDA / version / "bin/python", prefix)
    call(*uv, "pip", "install", "--python", prefix / "bin/python", *LINKS, wheel_for(version))


def make_conda(version, prefix):
    channel = ["--override-channels", "-c", "conda-forge"]
    call("micromamba", "create", "-qy", "-p", prefix, *channel, f"python={version}", "pip")
    call(prefix / "bin/python", "-m", "pip", "install", *LINKS, wheel_for(version))


def make_old_glibc(version, prefix):
    """A venv whose own copies of the interpreter start with the loader and the libraries of glibc 2.28."""
    make_venv(version, prefix, "--copies")
    [libraries] = CONDA.glob("sysroot/*-conda-linux-gnu/sysroot/lib64")
    search_path = f"{libraries}:{CONDA / version / 'lib'}"
    for python in prefix.glob("bin/python*"):
        call("patchelf", "--set-interpreter", libraries / "ld-2.28.so", python)
        call("patchelf", "--force-rpath", "--set-rpath", search_path, python)


@pytest.fixture
def project(tmp_path):
    (tmp_path / "project").mkdir()
    made = Project(tmp_path / "project")
    made.env.pop("PYTHONPATH", None)
    made.env["PATH"] = os.defpath  # the environment is not activated, and this checkout's build is out of reach
    yield made
    made.close()


@pytest.fixture
def newest(project, tmp_path):
    """The project, with the newest Python as its program."""
    make_venv(PYTHONS[-1], tmp_path / "env")
    project.program = [tmp_path / "env/bin/python"]
    return project


@pytest.mark.parametrize("version", PYTHONS[:3])
def test_auditwheel_confirms_the_tag_and_nothing_had_to_be_bundled(version):
    report = " ".join(call(sys.executable, "-m", "auditwheel", "show", wheel_for(version)).split())
    assert f'is consistent with the following platform tag: "{TAG}"' in report
    with zipfile.ZipFile(wheel_for(version)) as archive:
        assert len([name for name in archive.namelist() if ".so" in name]) == 1


def test_all_wheels_hold_the_same_static_program(tmp_path):
    programs = set()
    for version in PYTHONS[:3]:
        with zipfile.ZipFile(wheel_for(version)) as archive:
            programs.add(archive.read(next(name for name in archive.namelist() if name.endswith("/scripts/trimtab"))))
    [program] = programs
    (tmp_path / "trimtab").write_bytes(program)
    (tmp_path / "trimtab").chmod(0o755)
    # In a root that holds nothing else.
    assert call("unshare", "--map-root-user", "--root", tmp_path, "/trimtab", "--version").startswith("trimtab ")


ENDS = [PYTHONS[0], PYTHONS[-1]]
ENVIRONMENTS = [(make_venv, version) for version in PYTHONS] + [
    (make, version) for make in (make_conda, make_uv, make_old_glibc) for version in ENDS
]


@pytest.mark.parametrize(("make", "version"), ENVIRONMENTS)
def test_run_tune_and_study_work(project, tmp_path, make, version):
    prefix = tmp_path / "env"
    make(version, prefix)

    project.program = [prefix / "bin/python"]
    shutil.copy(Path(__file__).with_name("tuning_script.py"), project.path)
    project.write("import_stamp.py", "import os\nPID = os.getpid()")
    found = json.loads(project.cli("tuning_script.py").stdout.splitlines()[-1])
    best = found["best"]
    assert (found["python"], found["states"]) == (version, ["succeeded"] * 8)
    assert found["package"].startswith(str(prefix))
    assert best["loss"] == pytest.approx((best["x"] - 0.3) ** 2)
    assert best["imported_by"] != best["pid"], "the function's first import was not paid for before the fork"
    assert found["workers"] == pytest.approx([1] * 4)
    assert found["study"] < 0.01
    if make is make_old_glibc:
        assert found["libc"] == "glibc 2.28"
        assert [Path(path).name for path in best["libc"]] == ["libc-2.28.so"]

    project.program = [prefix / "bin/trimtab"]
    project.write("train.py", "import trimtab; trimtab.report(loss=trimtab.params()['x'])")
    project.cli("run", "--name", "cli", "--minimize", "loss", "-p", "x=3,1,2", "--", prefix / "bin/python", "train.py")
    assert project.json("best", "cli")["params"] == {"x": 1}
    project.cli("report", "cli", "-o", "report.html")
    assert "<script" in (project.path / "report.html").read_text()


def test_a_script_may_use_the_newest_syntax_and_its_lines_may_move(newest):
    script = """
        import typing, trimtab
        lazy import json
        if typing.TYPE_CHECKING:
            from torch import Tensor
        type Params = dict[str, int]
        class Model:
            weights: Tensor
            def score(self, batch: Tensor) -> Tensor:
                return len(json.dumps(batch))
        def objective(params: Params) -> float:
            class Local:
                x = params["x"]
            return Model().score(Local.x)
        print([trial.value for trial in trimtab.tune(objective, {"x": [10]}).trials])
    """
    file = newest.write("script.py", script)
    assert newest.cli(file).stdout.splitlines()[-1] == "[2.0]"
    file.write_text("\n" * 300 + file.read_text())
    assert "continuing from 1 succeeded" in newest.cli(file).stdout


def test_a_searchers_traceback_shows_only_its_own_lines(newest):
    python = newest.program[0]
    newest.program = [python.with_name("trimtab")]
    newest.write("mine.py", "class Broken:\n    def __init__(self, *args, **more):\n        exec('1 / 0')")
    newest.sweep(shell="true", search={"python": "mine:Broken", "interpreter": str(python)}, limits={"trials": 1})
    done = newest.run(code=None)
    assert "ZeroDivisionError" in done.stdout + done.stderr
    assert "<trimtab>" not in done.stdout + done.stderr
