"""What lies above the project is there for trials to use, and what they leave alone does not disturb them."""

import os

import pytest
from own_folders import SYSTEMS, files_of, own_sweep, use, users_files, values
from own_folders import room_around as room_around


def test_a_folder_above_that_only_a_config_names_is_private(project):
    project.write("../results/best", "0")
    project.write("../.cache/entry", "0")
    project.write("paths.yaml", "out: results")
    script = """
        for file in "../$(cut -c 6- paths.yaml)/best" ../.cache/entry; do echo $x >> $file; done
        report "\\"loss\\": $x"
    """
    own_sweep(project, script)
    before = users_files(project)
    project.run()
    assert (users_files(project), project.states()) == (before, ["succeeded"] * 2)


def test_the_folder_of_an_interpreter_is_not_taken_for_a_part_of_the_project(project):
    project.write("../other/notes", "1")
    project.write("../data/rows", "1")
    own_sweep(project, ": ../other/env/bin/python ../data/rows; find .. -maxdepth 1 -type l; report '\"loss\": 1'")
    project.run()
    assert project.cli("logs", 0).stdout == "../other\n"


def test_a_trial_reads_ignored_data_and_what_lies_around_the_project(project):
    project.write(".gitignore", "data\n")
    project.write("data/a", "1")
    project.write("../data/b", "20")
    project.write("../../far/c", "300")
    project.write("../../scratch/d", "4000")
    (project.path / "linked").symlink_to(project.path.parents[1] / "scratch")
    script = """
        name=$(echo raf | rev)
        report "\\"loss\\": $(($(cat data/a) + $(cat ../data/b) + $(cat ../../$name/c) + $(cat ../project/linked/d)))"
    """
    own_sweep(project, script, values=(1,))
    project.run()
    assert values(project) == {1: 4321}


@pytest.mark.parametrize("system", SYSTEMS)
def test_writes_above_the_project_and_through_its_links_are_the_trials_own(project, system):
    project.write("../models/last.pt", "0")
    project.write("../../scratch/old", "0")
    (project.path / "linked").symlink_to(project.path.parents[1] / "scratch")
    script = """
        for file in ../models/last.pt ../new.txt linked/old; do echo $x > $file; done
        echo $x > "$PROJECT/absolute-$x"
        meet saved 2
        report "\\"loss\\": $(cat ../models/last.pt ../new.txt linked/old | tr -d '\\n')"
    """
    own_sweep(project, script, limits={"concurrency": 2})
    use(project, system)
    project.run()
    assert values(project) == {1: 111, 2: 222}
    kept = ["files-above/1/models/last.pt", "files-above/1/new.txt", "files/linked/old"]
    assert files_of(project.json("best")) == dict.fromkeys(kept, "1\n")
    assert (project.lines("../models/last.pt"), project.lines("linked/old"), project.lines("../new.txt")) == (
        ["0"],
        ["0"],
        [],
    )
    assert project.lines("absolute-2") == ["2"]


def test_a_script_above_the_config_writes_beside_itself_in_private(project):
    project.write("../helpers.py", "OFFSET = 10")
    project.write(
        "../train.py",
        """
        import pathlib, helpers, trimtab
        beside = pathlib.Path(__file__).resolve().parent / "seen"
        with beside.open("a") as file:
            file.write("x")
        trimtab.report(loss=helpers.OFFSET + len(beside.read_text()))
        """,
    )
    project.sweep(command="python ../train.py", limits={"trials": 2})
    project.run()
    assert [trial["value"] for trial in project.trials()] == [11, 11]
    project.write("../helpers.py", "OFFSET = 20")
    assert "../helpers.py changed" in project.run(code=2).stderr


def test_a_shared_path_may_lie_above_the_project(project):
    project.write("../results/old", "")
    own_sweep(
        project, 'touch ../cache/$x ../results/all/$x; report "\\"loss\\": $x"', shared=["../cache", "../results/all"]
    )
    project.run()
    assert [sorted(os.listdir(project.path.parent / name)) for name in ("cache", "results/all")] == [["1", "2"]] * 2
