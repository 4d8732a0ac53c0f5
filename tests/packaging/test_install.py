"""Installs the project in each way that the README offers. The builds are cheap after the release build's ccache."""

import json
import os
import re
import shutil
import subprocess
import sys
import tarfile
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
# ccache only knows the objects again if the compiler's name and flags are the release preset's.
AS_RELEASE = "-DCMAKE_COMPILE_WARNING_AS_ERROR=ON"
BUILD_ENV = {"CXX": os.environ.get("CXX", "c++"), "CMAKE_ARGS": AS_RELEASE, "PYTHONPATH": ""}
# scripts/setup.sh leaves the build's requirements there.
WHEELS = Path(sys.prefix) / "wheels"
OFFLINE = ["--no-index", "--find-links", WHEELS] if WHEELS.is_dir() else []
PIP = [sys.executable, "-m", "pip"]


def call(*command, code=0, cwd=None, env=None):
    done = subprocess.run(
        list(map(str, command)),
        cwd=cwd,
        env={**os.environ, **BUILD_ENV} if env is None else env,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        check=False,
    )
    assert done.returncode == code, done.stdout
    return done.stdout


@pytest.fixture
def source(tmp_path):
    """The working tree as its source distribution has it."""
    script = "import sys, scikit_build_core.build as backend; backend.build_sdist(sys.argv[1])"
    call(sys.executable, "-c", script, tmp_path, cwd=ROOT)
    with tarfile.open(next(tmp_path.glob("*.tar.gz"))) as archive:
        call("tar", "xf", archive.name, cwd=tmp_path)
        return tmp_path / archive.getnames()[0].split("/")[0]


def install_into_new_environment(folder, requirement):
    call(sys.executable, "-m", "venv", "--without-pip", folder)
    call(*PIP, "--python", folder / "bin/python", "install", "--no-cache-dir", *OFFLINE, requirement)


def check_command(prefix, folder):
    """Tunes a shell line with nothing but the installed command."""
    assert (prefix / "bin/trimtab").read_bytes().startswith(b"\x7fELF"), "a script would cost an interpreter's start"
    assert "INTERP" not in call("readelf", "--program-headers", prefix / "bin/trimtab"), "it is not static"
    folder.mkdir()
    alone = {"cwd": folder, "env": {"PATH": f"{prefix}/bin:/usr/bin:/bin"}}
    trial = """echo '{"loss": ${{ params.x }}}' >> "$TRIMTAB_METRICS" """
    call("trimtab", "run", "--minimize", "loss", "-p", "x=3,1,2", "--", trial, **alone)
    assert json.loads(call("trimtab", "best", "--json", **alone))["params"] == {"x": 1}
    # It holds the dashboard, whose packages the release build has left in npm's cache.
    call("trimtab", "report", "-o", "report.html", **alone)


def check_package(prefix, folder):
    folder.mkdir()
    alone = {"cwd": folder, "env": {"PATH": f"{prefix}/bin:/usr/bin:/bin"}}
    trial = "import trimtab; trimtab.report(loss=trimtab.params()['x'], sdk=trimtab.__file__)"
    call("trimtab", "run", "--minimize", "loss", "-p", "x=3,1,2", "--", "python", "-c", trial, **alone)
    assert json.loads(call("trimtab", "best", "--json", **alone))["metrics"]["sdk"].startswith(str(prefix))

    study = "import trimtab; s = trimtab.Study({'x': [7]}); s.tell(s.ask(), 1.0); print(s.best.params)"
    assert call("python", "-c", study, **alone).strip() == "{'x': 7}"

    versions = "import importlib.metadata as m, trimtab; print(trimtab.__version__, m.version('trimtab'))"
    version = call("trimtab", "--version", **alone).split()[-1]
    assert call("python", "-c", versions, **alone).split() == [version, version]


def test_the_wheel_holds_command_package_extension_and_types(tmp_path):
    # Within the checkout and without isolation, even the extension's objects are in the cache.
    call(*PIP, "wheel", "--no-build-isolation", "--no-deps", "--wheel-dir", tmp_path, ROOT)
    [wheel] = tmp_path.glob("*.whl")
    with zipfile.ZipFile(wheel) as archive:
        names = archive.namelist()
    assert {"trimtab/py.typed", "trimtab/_native.pyi"} <= set(names)
    assert len([name for name in names if name.endswith(".so")]) == 1
    # hydra_plugins is a namespace that other packages share, so it must have no file of ours.
    assert "hydra_plugins/trimtab_sweeper/plugin.py" in names
    ours = r"trimtab/|hydra_plugins/trimtab_sweeper/|trimtab-[\d.]+\.(dist-info/|data/scripts/trimtab$)"
    assert all(re.match(ours, name) for name in names), names

    install_into_new_environment(tmp_path / "env", wheel)
    check_command(tmp_path / "env", tmp_path / "shell")
    check_package(tmp_path / "env", tmp_path / "python")


def test_pip_installs_from_a_git_url(source, tmp_path):
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.invalid", "-c", "commit.gpgsign=false"]
    for step in (["init"], ["add", "--all"], ["commit", "--message", "All"]):
        call(*git, *step, cwd=source)
    install_into_new_environment(tmp_path / "env", f"git+file://{source}")
    shutil.rmtree(source)
    check_command(tmp_path / "env", tmp_path / "shell")
    check_package(tmp_path / "env", tmp_path / "python")


def test_the_readme_leads_from_a_clone_to_a_tuned_function(source, tmp_path):
    block = re.search(r"```sh\n(.*?)```", (source / "README.md").read_text(), re.DOTALL)[1]
    # The block gets a home of its own, but keeps this one's caches.
    caches = {
        "CCACHE_DIR": call("ccache", "-k", "cache_dir"),
        "npm_config_cache": call("npm", "config", "get", "cache"),
    }
    env = {
        **os.environ,
        **BUILD_ENV,
        **{name: path.split()[-1] for name, path in caches.items()},
        "HOME": str(tmp_path),
    }
    if OFFLINE:
        env.update(PIP_NO_INDEX="1", PIP_FIND_LINKS=str(WHEELS))
    best = call("bash", "-ec", block, cwd=source, env=env).splitlines()[-1]
    value, x = map(float, re.search(r"state='succeeded', value=(.*), params={'x': (.*)}", best).groups())
    assert value == pytest.approx((x - 0.3) ** 2)
    assert (tmp_path / "trimtab-env/bin/trimtab").is_file()


def test_cmake_installs_without_python(source, tmp_path):
    # Each name that a build might try for Python leads to a program that leaves a trace and fails.
    decoys = tmp_path / "decoys"
    decoys.mkdir()
    for name in ("python", "python3", "pip"):
        (decoys / name).write_text(f"#!/bin/sh\ntouch '{tmp_path}/python-was-run'\nexit 1\n")
        (decoys / name).chmod(0o755)
    env = {**os.environ, **BUILD_ENV, "PATH": f"{decoys}:{os.environ['PATH']}"}
    build = source / "build/plain"
    call("cmake", "-S", source, "-B", build, "-GNinja", AS_RELEASE, "-DCMAKE_DISABLE_FIND_PACKAGE_Python=ON", env=env)
    call("cmake", "--build", build, env=env)
    call("cmake", "--install", build, "--prefix", tmp_path / "prefix", env=env)
    shutil.rmtree(source)
    assert not (tmp_path / "python-was-run").exists()
    check_command(tmp_path / "prefix", tmp_path / "shell")


def test_without_npm_only_the_dashboard_is_left_out(source):
    configure = ["cmake", "-S", source, "-B", source / "build/plain", "-GNinja", AS_RELEASE, "-DNPM="]
    assert "apt-get install npm" in call(*configure, "-DTRIMTAB_DASHBOARD=ON", code=1)
    assert "built without its dashboard" in call(*configure, "-DTRIMTAB_DASHBOARD=AUTO")
    call("ninja", "-C", source / "build/plain", "src/server/trimtab__server__packed_dashboard.cpp")


def test_missing_libraries_stop_the_build_with_a_line_that_setup_agrees_with(source, tmp_path):
    empty_system = f"-DCMAKE_FIND_ROOT_PATH={tmp_path}/nothing " + " ".join(
        f"-DCMAKE_FIND_ROOT_PATH_MODE_{kind}=ONLY" for kind in ("INCLUDE", "LIBRARY")
    )
    env = {**os.environ, "CMAKE_ARGS": empty_system}
    output = call(*PIP, "wheel", "--no-build-isolation", "--no-deps", source, code=1, cwd=tmp_path, env=env)
    packages = set(re.search(r"sudo apt-get install (.*)", output)[1].split())
    assert {"libsqlite3-dev", "libyaml-dev", "libre2-dev"} <= packages
    assert packages <= set(re.findall(r"[\w.+-]+", (ROOT / "scripts/setup.sh").read_text()))
