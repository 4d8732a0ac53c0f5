import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

SCRIPTS = Path(__file__).resolve().parents[2] / "scripts"


def setup_as_ordinary_user(folder, sudo):
    """Runs a copy of setup.sh on a stand-in system that lacks libyaml-dev, and on which nothing can be installed."""
    shutil.copytree(SCRIPTS, folder / "scripts")
    (folder / "bin").mkdir()
    stand_ins = {
        "id": "echo 1000",
        "dpkg-query": 'case "$*" in *libyaml-dev) exit 1 ;; *) echo installed ;; esac',
        "sudo": sudo,
        "apt-get": "exit 99",
    }
    for name, script in stand_ins.items():
        (folder / "bin" / name).write_text(f"#!/bin/sh\n{script}\n")
        (folder / "bin" / name).chmod(0o755)
    env = {"PATH": f"{folder}/bin:{os.environ['PATH']}", "PYTHON": "false"}
    command = [folder / "scripts/setup.sh", "build"]
    return subprocess.run(command, env=env, stdin=subprocess.DEVNULL, capture_output=True, text=True, check=False)


def test_setup_without_root_prints_the_install_line(tmp_path):
    done = setup_as_ordinary_user(tmp_path, sudo="exit 1")
    assert done.returncode == 1
    assert done.stderr.endswith("apt-get install -y --no-install-recommends libyaml-dev\n")


def test_setup_installs_only_what_is_missing_through_sudo(tmp_path):
    done = setup_as_ordinary_user(tmp_path, sudo='echo "sudo $*"')
    [install] = [line for line in done.stdout.splitlines() if "apt-get install" in line]
    assert install.startswith("sudo ")
    assert install.endswith("--no-install-recommends libyaml-dev")


@pytest.mark.parametrize(
    ("file", "include", "complaint"),
    [
        ("engine/a.cpp", '"search/searcher.h"', None),
        ("schedule/a.cpp", '"search/models/forest.h"', None),
        ("schedule/a.cpp", '"search/searcher.h"', "may use only"),
        ("engine/a.cpp", '"os/file.h"', "may use only"),
        ("engine/a.cpp", "<os/file.h>", "may use only"),
        ("engine/deep/a.h", '"engine/../os/file.h"', "may use only"),
        ("engine/a.cpp", "<unistd.h>", "does no I/O"),
        ("cli/a.cpp", "<re2/re2.h>", None),
        ("cli/a.h", "<re2/re2.h>", "slow to compile"),
        ("session/a.cpp", '"dialects/dialects.h"', None),
        ("session/a.cpp", '"dialects/nni/space.h"', "only by its traits"),
        ("exchange/a.cpp", '"dialects/nni/space.h"', None),
        ("controller/a.cpp", '"session/session.h"', "may use only"),
        ("novel/a.cpp", "<vector>", "add this folder"),
    ],
)
def test_the_include_check(tmp_path, file, include, complaint):
    (tmp_path / file).parent.mkdir(parents=True)
    (tmp_path / file).write_text(f"#include {include}\n")
    command = [sys.executable, SCRIPTS / "check_includes.py", tmp_path]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == (1 if complaint else 0)
    assert (complaint or "keeps to its layer") in done.stdout
