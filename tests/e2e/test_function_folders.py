"""Functions and Python's imports in a trial's working folder."""

import os
import sys
from pathlib import Path

import pytest
from harness import BINARY
from own_folders import files_of
from own_folders import room_around as room_around

from trimtab._packing import _own_search_path

FUNCTION = """
    import os, pathlib
    HERE = pathlib.Path(__file__).parent
    {at_import}
    def main(params):
        for path in (HERE / "beside", pathlib.Path("out/relative")):
            with path.open("a") as file:
                file.write("x")
        return {{"loss": len((HERE / "beside").read_text() + open("out/relative").read()), "parent": os.getppid()}}
"""


@pytest.mark.parametrize(("at_import", "parents"), [("", 1), ("open('out/log', 'a').write('imported')", 3)])
def test_forked_trials_have_folders_of_their_own(project, at_import, parents):
    project.write("train.py", FUNCTION.format(at_import=f"os.makedirs('out', exist_ok=True); {at_import}"))
    project.sweep(function={"name": "train:main", "python": sys.executable}, limits={"trials": 3})
    project.run()
    written = {"files/beside": "x", "files/out/relative": "x"} | ({"files/out/log": "imported"} if at_import else {})
    assert [(trial["value"], files_of(trial)) for trial in project.trials()] == [(2, written)] * 3
    assert ("importing it writes out/log" in project.cli("logs", 2).stdout) == (parents == 3)
    assert len({trial["metrics"]["parent"] for trial in project.trials()}) == 1


def test_tune_gives_paths_made_from_the_scripts_own_in_the_trials_folder(project):
    call = """
    import trimtab
    print([trial.value for trial in trimtab.tune(main, {"x": [1, 2]}, metric="loss", progress=False).trials])
    """
    project.write("out/keep", "")
    project.write("script.py", FUNCTION.format(at_import="") + call)
    project.program = [sys.executable]
    project.env.update(TRIMTAB_BIN=BINARY, PYTHONPATH=str(Path(__file__).parents[2] / "python"))
    assert project.cli("script.py").stdout == "[2.0, 2.0]\n"
    assert not (project.path / "beside").exists()


@pytest.mark.parametrize("path", ["MODELS / 'm'", "paths.MODELS / 'm'", "MODEL", "OTHER"])
def test_tune_gives_paths_made_from_a_modules_own_in_the_trials_folder(project, path):
    project.write("../src/paths.py", "import pathlib\nMODELS = pathlib.Path(__file__).resolve().parents[1] / 'models'")
    project.write("../models/keep", "")
    script = f"""
        import sys, trimtab
        sys.path.append("../src")
        import paths
        from paths import MODELS
        MODEL = MODELS / "m"
        OTHER = paths.MODELS / "m"
        def main(params):
            with open({path}, "a") as file:
                return file.write("x") and file.tell()
        print([trial.value for trial in trimtab.tune(main, {{"x": [1, 2]}}, progress=False).trials])
    """
    project.write("script.py", script)
    project.program = [sys.executable]
    project.env.update(TRIMTAB_BIN=BINARY, PYTHONPATH=str(Path(__file__).parents[2] / "python"))
    assert project.cli("script.py").stdout == "[1.0, 1.0]\n"
    assert os.listdir(project.path.parent / "models") == ["keep"]


@pytest.mark.parametrize("way", ["path", "finder"])
def test_an_editable_install_is_imported_from_the_snapshot(project, way):
    project.write("src/pkg/__init__.py", "import os\nSCALE = 1\nopen(os.path.dirname(__file__) + '/seen', 'w')")
    project.program = [sys.executable]
    project.cli("-m", "venv", "--without-pip", ".venv")
    project.program = [BINARY]
    (packages,) = project.path.glob(".venv/lib/*/site-packages")
    finder = f"""
        import importlib.machinery, os, sys
        MAPPING = {{"pkg": "{project.path}/src/pkg"}}
        class Finder:
            def find_spec(name, path=None, target=None):
                if name in MAPPING:
                    return importlib.machinery.PathFinder.find_spec(name, [os.path.dirname(MAPPING[name])])
        sys.meta_path.append(Finder)
    """
    project.write(packages / "__editable___pkg_finder.py", finder)
    (packages / "pkg.pth").write_text(f"{project.path}/src\n" if way == "path" else "import __editable___pkg_finder\n")
    project.write("train.py", "import pkg, trimtab\ntrimtab.report(loss=pkg.SCALE)")
    project.sweep(command=".venv/bin/python train.py", limits={"trials": 1})
    project.run()
    assert files_of(project.json("best")) == {"files/src/pkg/seen": ""}
    project.write("src/pkg/__init__.py", "SCALE = 2")
    assert "src/pkg/__init__.py changed" in project.run(code=2).stderr


@pytest.mark.parametrize(
    ("here", "expected"),
    [
        ("/tmp/project", ["src", "/tmp/other", "/tmp", "/"]),
        ("/tmp/mine/project", ["src", "../other", "..", "/tmp/mine/other", "/tmp/mine", "/tmp"]),
    ],
)
def test_tune_takes_nothing_for_near_only_because_it_lies_in_a_top_folder(monkeypatch, here, expected):
    folder = Path(here)
    entries = [folder / "src", folder.parent / "other", folder.parent, folder.parents[1]]
    with monkeypatch.context() as patch:
        patch.setattr(os, "getcwd", lambda: here)
        patch.setattr(Path, "cwd", lambda: folder)  # Python 3.10 keeps its own reference to os.getcwd
        patch.setattr(Path, "is_dir", lambda _: True)
        patch.setattr(sys, "path", [str(entry) for entry in entries])
        found = _own_search_path()
    assert found == expected
