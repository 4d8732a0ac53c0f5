"""What lies above the project is there for trials to use, and what they leave alone does not disturb them."""

import os
import re

import pytest
from harness import wait_until
from own_folders import LARGE, SYSTEMS, crowd, files_of, own_sweep, use, users_files, values
from own_folders import room_around as room_around

NOT_SMALL = 210  # files: a neighbour with that many is taken only if it is named


def link_crowd(folder, count):
    """Hard links are quicker to make than files."""
    crowd(folder, 1)
    for number in range(1, count):
        os.link(folder / "0.txt", folder / f"{number}.txt")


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
    crowd(project.path.parent / "other", NOT_SMALL)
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


# ---- Neighbours that no trial uses

LINKS = 'find .. -maxdepth 1 -type l -printf "%f\\n" | sort; report \'"loss": 1\''


def test_a_name_counts_only_at_the_start_of_a_path_and_only_in_the_projects_code(project):
    for name in ("first", "second", "third", "inner"):
        crowd(project.path.parent / name / "rows", NOT_SMALL)
    project.write("../first/run.py", "open('../second/rows')")
    project.write("../second/run.py", "open('../third/rows')")
    own_sweep(project, f": ../first /somewhere/inner/rows; {LINKS}", values=(1,))
    project.run()
    assert project.cli("logs", 0).stdout.split() == ["inner", "third"]


@pytest.mark.parametrize("line", ["os.path.dirname(__file__)", "Path(__file__).parent", "1..9", "and so on..."])
def test_source_that_stays_in_the_project_takes_no_neighbour(project, line):
    project.write("../data/rows", "1")
    project.write("other.py", f"# {line}\n'data'")
    own_sweep(project, LINKS.replace("..", '"${PWD%/*}"'), values=(1,))
    project.run()
    assert project.cli("logs", 0).stdout == "data\n"


@pytest.mark.parametrize("place", ["home", "open to all"])
def test_where_unrelated_things_gather_only_what_is_named_is_taken(project, place):
    for name in ("data", "letters"):
        project.write(f"../{name}/one", "1")
    if place == "home":
        project.env["HOME"] = str(project.path.parent)
    else:
        project.path.parent.chmod(0o1777)
    own_sweep(project, f": ../data; {LINKS}", values=(1,))
    project.run()
    assert project.cli("logs", 0).stdout == "letters\n"


@pytest.mark.parametrize("system", SYSTEMS)
def test_a_working_folder_stays_small_amid_large_neighbours_that_seem_named(project, system):
    for number in range(70):
        link_crowd(project.path.parent / f"datasets/{number}/rows", 1001)
        project.write(f"../datasets/{number}/load.py", "")
    link_crowd(project.path.parent / "tools/rows", 10_100)
    project.write("../tools/load.py", "")
    script = """
        : ../datasets ../tools
        report "\\"loss\\": $(find "$TRIMTAB_VIEW" -xdev -path "$(dirname "$PWD")/*" | wc -l)"
    """
    own_sweep(project, script, values=(1,))
    use(project, system)
    project.run()
    assert project.json("best")["value"] < 100


def test_a_large_neighbour_with_code_is_walked_without_an_overlay_too(project):
    link_crowd(project.path.parent / "data/images", 10_100)
    project.write("../data/download.sh", "1")
    script = 'trimtab.report(loss=sum(len(names) for _, _, names in os.walk("../data")))'
    project.sweep(python=script, own_folder=True, limits={"trials": 1})
    use(project, "without overlays")
    project.run()
    assert project.json("best")["value"] == 10_101


@pytest.mark.parametrize("system", SYSTEMS)
def test_what_other_programs_do_above_the_project_disturbs_nothing(project, system):
    above = project.path.parent
    crowd(above / "crowded")
    crowd(above / "unnamed", NOT_SMALL)
    for number in range(2100):  # more than can be watched
        project.write(f"../deep/{number}/0.txt", "1")
    for name in ("small/0.txt", "small/1.txt", "little/0.txt", "large/0.txt"):
        project.write(f"../{name}", "1")
    os.truncate(above / "large/0.txt", LARGE)
    script = ': ../crowded ../deep ../small ../large; meet "began-$TRIMTAB_TRIAL_ID" 2; report "\\"loss\\": $x"'
    own_sweep(project, script)
    use(project, system)
    busy = [above / name / "0.txt" for name in ("crowded", "unnamed", "deep/7", "small", "little", "large")]
    run = project.start()
    for trial in range(2):
        wait_until((project.gates / f"began-{trial}-{trial}").exists)
        for file in busy:
            file.write_bytes(file.read_bytes()[::-1] if trial == 0 else b"2")
            file.with_name(f"new-{trial}.txt").touch()
        (project.gates / f"began-{trial}-test").touch()
    assert run.wait() == 0
    assert [len(trial["attempts"]) for trial in project.trials()] == [1, 1]
    assert "changed" not in (project.path / "run.out").read_text()
    project.run()


@pytest.mark.parametrize("system", SYSTEMS)
@pytest.mark.parametrize("name", ["crowded/5.txt", "small/5.txt", "large"])
def test_what_trials_read_above_the_project_counts(project, system, name):
    crowd(project.path.parent / "crowded")
    project.write("../small/5.txt", "1")
    os.truncate(project.write("../large", "1"), LARGE)
    own_sweep(project, f'head -c 1 ../{name}; report "\\"loss\\": $x"')
    use(project, system)
    project.run()
    project.write(f"../{name}", "2")
    assert f"../{name} changed" in project.run(code=2).stderr


# ---- Paths that are put together at run time


def saves_to(name):
    """A script in which two trials at once write to that path above the project, which it does not spell."""
    return f"""
        file=../$(echo {name[::-1]} | rev)
        mkdir -p "$(dirname $file)"; echo $x > $file
        meet saved-$TRIMTAB_ATTEMPT 2
        report "\\"loss\\": $(cat $file)"
    """


@pytest.mark.parametrize("system", SYSTEMS)
@pytest.mark.parametrize("name", ["out/model.pt", "out/new.pt", "last.pt"])
def test_a_write_to_a_small_neighbour_that_nothing_names_is_the_trials_own(project, system, name):
    project.write("../out/model.pt", "0")
    project.write("../last.pt", "0")
    crowd(project.path.parent / "a-larger-one", NOT_SMALL)
    own_sweep(project, saves_to(name), limits={"concurrency": 2})
    use(project, system)
    before = users_files(project)
    project.run()
    assert (values(project), users_files(project)) == ({1: 1, 2: 2}, before)
    assert files_of(project.json("best")) == {f"files-above/1/{name}": "1\n"}


@pytest.mark.parametrize("system", ["as it is", "as a user"])
def test_an_overlay_keeps_writes_from_a_large_file_in_such_a_neighbour(project, system):
    os.truncate(project.write("../out/model.pt", "0"), LARGE)
    own_sweep(project, saves_to("out/model.pt"), limits={"concurrency": 2})
    use(project, system)
    before = users_files(project)
    project.run()
    assert (values(project), users_files(project)) == ({1: 1, 2: 2}, before)


# ---- Writes through the links to all other neighbours


@pytest.mark.parametrize("system", SYSTEMS)
@pytest.mark.parametrize("name", ["out/deep/model.pt", "out/deep/new.pt", "out/new/model.pt", "last.pt"])
def test_a_write_through_a_link_is_named_and_the_trials_run_again_with_their_own(project, system, name):
    project.write("../out/deep/model.pt", "0")
    project.write("../last.pt", "0")
    project.env["HOME"] = str(project.path.parent)
    own_sweep(project, saves_to(name).replace("-$TRIMTAB_ATTEMPT", ""), values=(1, 2, 3), limits={"concurrency": 2})
    use(project, system)
    assert re.search(rf"\.\./{name[:3]}\S* was written to", project.run().stdout)
    assert values(project) == {1: 1, 2: 2, 3: 3}
    assert files_of(project.json("best")) == {f"files-above/1/{name}": "1\n"}
    written = users_files(project)
    project.cli("add", "x=1")
    project.run()
    assert (len(project.trials()[-1]["attempts"]), users_files(project)) == (1, written)


@pytest.mark.parametrize("workers", [1, 2])
def test_no_trial_resumes_from_what_another_added_through_a_link(project, workers):
    crowd(project.path.parent / "out", NOT_SMALL)
    script = """
        [ "${RANK:-0}" = 0 ] || exit 0
        file=../$(echo tuo | rev)/resumed; echo x >> $file; report "\\"loss\\": $(wc -l < $file)"
    """
    own_sweep(project, script, resources={"workers": workers})
    assert "../out/resumed was written to" in project.run().stdout
    assert values(project) == {1: 1, 2: 1}


@pytest.mark.parametrize("system", SYSTEMS)
def test_the_run_ends_if_trials_start_from_a_file_that_was_overwritten_through_a_link(project, system):
    crowd(project.path.parent / "out", NOT_SMALL)
    script = 'file=../$(echo tuo | rev)/5.txt; old=$(cat $file); echo 7 > $file; report "\\"loss\\": $old"'
    own_sweep(project, script)
    use(project, system)
    assert "../out/5.txt changed after trials had begun to read it" in project.run(code=1).stderr


def test_a_busy_neighbour_that_trials_read_from_restarts_them_once_and_ends_nothing(project):
    crowd(project.path.parent / "scratch/rows", NOT_SMALL)
    log = project.write("../scratch/logs/other", "")
    script = """
        echo x >> "$PROJECT/$(echo rehto/sgol/hctarcs/.. | rev)"
        report "\\"loss\\": $(cat ../$(echo hctarcs | rev)/rows/5.txt)"
    """
    own_sweep(project, script, values=(1, 2, 3))
    project.run()
    assert [(trial["value"], len(trial["attempts"])) for trial in project.trials()] == [(1, 2), (1, 1), (1, 1)]
    assert log.read_text() == "x\n" * 4


def test_a_busy_neighbour_on_pythons_path_restarts_nothing(project):
    project.write("../tools/lib/helper.py", "LOSS = 1")
    log = project.write("../tools/log", "")
    project.env["PYTHONPATH"] = os.pathsep.join([str(log.parent / "lib"), project.env.get("PYTHONPATH", "")])
    script = f"import helper; open('{log}', 'a').write('x'); trimtab.report(loss=helper.LOSS)"
    project.sweep(python=script, own_folder=True, limits={"trials": 1})
    project.run()
    assert log.read_text() == "x"


def test_a_write_to_a_shared_path_behind_a_link_restarts_nothing(project):
    crowd(project.path.parent / "out", NOT_SMALL)
    own_sweep(project, 'touch ../$(echo tuo | rev)/new/cache/$x; report "\\"loss\\": $x"', shared=["../out/new/cache"])
    (project.path / "sweep.yaml").rename(project.path / "sweep.conf")  # a .yaml file would name the neighbour
    assert "was written to" not in project.cli("run", "sweep.conf").stdout
    assert sorted(os.listdir(project.path.parent / "out/new/cache")) == ["1", "2"]
