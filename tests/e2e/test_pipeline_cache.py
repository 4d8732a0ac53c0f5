"""The cache stays right when it is shared, damaged, written to, or collected."""

import os
import shutil
import stat
import subprocess
import tempfile
from pathlib import Path

import pytest
from harness import BINARY, wait_until
from pipelines import contents, output_of, step, sweep


def two_steps(pipeline, second='cp "$data/f" "$out"'):
    pipeline.define(a=step('echo rows > "$out/f"'), b=step(second, inputs={"data": output_of("a")}))


def overwrite(path, text):
    path.chmod(0o644)
    path.write_text(text)


def remove(folder):
    folder.chmod(0o755)
    shutil.rmtree(folder)


def test_outputs_are_read_only_and_stand_alone(pipeline):
    pipeline.project.write("raw/rows", "rows")
    make = """
        cd "$out"; mkdir -p empty deep; echo 1 > 'odd
        name'; echo 2 > tool; chmod 700 tool; mkfifo pipe
        ln -s ../tool deep/inside; ln -s "$raw/rows" outside; ln -s "$raw" folder; ln "$raw/rows" hard
    """
    pipeline.define(
        a=step(make, inputs={"raw": {"path": "raw"}}),
        b=step('cp -a "$data/." "$out"; ln -sf "$data/tool" "$out"', inputs={"data": output_of("a")}),
    )
    pipeline.run()
    (pipeline.path / "raw/rows").write_text("edited")
    assert (pipeline.path / "raw/rows").stat().st_mode & stat.S_IWUSR
    output = pipeline.output("a")
    assert contents(output) == {
        "empty": "folder",
        "deep": "folder",
        "deep/inside": ("link", "../tool"),
        "odd\n        name": (b"1\n", False),
        "tool": (b"2\n", True),
        "outside": (b"rows", False),
        "folder": "folder",
        "folder/rows": (b"rows", False),
        "hard": (b"rows", False),
    }
    assert not any(path.stat().st_mode & 0o222 for path in [output, *output.rglob("*")])
    assert pipeline.output("b") == output


@pytest.mark.parametrize(
    ("command", "reason"),
    [('rmdir "$out"', "its folder is gone"), ('ln -s /nowhere/at/all "$out/x"', "'x' is a link that leads out")],
)
def test_an_output_that_cannot_be_stored_fails_the_step(pipeline, command, reason):
    pipeline.define(a=step(command))
    assert pipeline.run(code=1) == pipeline.run(code=1) == ["a"]
    assert reason in pipeline.steps["a"]["reason"]


def test_a_later_step_cannot_corrupt_an_earlier_output(pipeline):
    two_steps(pipeline, 'chmod -R u+w "$data"; echo more >> "$data/f"; touch "$data/new"')
    pipeline.run()
    assert contents(pipeline.output("a")) == {"f": (b"rows\n", False)}
    assert pipeline.run() == []


VANDAL = 'chmod -R u+w "$data"; echo more >> "$data/f"; report \'"loss": 1\''


@pytest.mark.parametrize(
    ("vandal", "first_is"),
    [
        (sweep(VANDAL, inputs={"data": output_of("a")}), "reuse"),
        (step(VANDAL, inputs={"data": {"path": output_of("a"), "shared": True}}), "run"),
    ],
    ids=["a sweep's copy", "read in place"],
)
def test_no_result_is_kept_from_an_input_that_was_written_to(pipeline, vandal, first_is):
    pipeline.define(a=step('echo rows > "$out/f"'), b=vandal)
    pipeline.run(code=1)
    assert "its inputs changed while it ran" in pipeline.steps["b"]["reason"]
    assert pipeline.actions()[0] == first_is


def test_edits_during_a_run_leave_no_wrong_entry(pipeline):
    project = pipeline.project
    project.write("script", "old code")
    project.write("raw", "old data")
    held = 'touch "$SIDE/$STEP"; await_file "$SIDE/go"; '
    pipeline.define(
        coded=step(held + 'cp script "$out"', code=["script"]),
        fed=step(held + 'cp "$raw" "$out"', inputs={"raw": {"path": "raw"}}),
    )
    run = pipeline.start()
    wait_until(lambda: (pipeline.side / "coded").exists() and (pipeline.side / "fed").exists())
    project.write("script", "new code")
    project.write("raw", "new data")
    (pipeline.side / "go").touch()
    assert run.wait() == 1
    assert pipeline.output("coded.out/script").read_text() == "old code"
    project.write("script", "old code")
    project.write("raw", "old data")
    pipeline.ran()
    assert pipeline.run() == ["fed"]
    assert pipeline.output("fed.out/raw").read_text() == "old data"


def entry_of(pipeline, name):
    return next(Path(pipeline.status["cache"]).glob(f"v1/entries/{pipeline.steps[name]['fingerprint']}*"))


@pytest.mark.parametrize(
    ("damage", "reason"),
    [
        (lambda p: overwrite(p.output("a.out/f"), "ROWS\n"), "its output 'out' in the cache is damaged: f changed"),
        (lambda p: remove(p.output("a")), "its output 'out' in the cache is missing"),
        (lambda p: overwrite(entry_of(p, "a"), '{"sha256":'), "its entry in the cache is damaged"),
        (lambda p: overwrite(entry_of(p, "a"), entry_of(p, "b").read_text()), "its entry in the cache is damaged"),
    ],
    ids=["changed file", "missing tree", "cut entry", "another's entry"],
)
def test_damage_is_detected_and_made_good(pipeline, damage, reason):
    two_steps(pipeline, 'wc -l < "$data/f" > "$out/n"')
    pipeline.run()
    damage(pipeline)
    assert pipeline.plan()["a"]["reasons"][0].startswith(reason)
    assert pipeline.run() == ["a"]
    assert contents(pipeline.output("a")) == {"f": (b"rows\n", False)}


def test_concurrent_runs_do_the_work_once(pipeline):
    pipeline.project.env["TRIMTAB_CACHE"] = str(pipeline.side / "cache")
    runs = []
    for checkout, state in (("one", "running"), ("two", "waiting"), ("three", "waiting")):
        pipeline.move_to(checkout)
        pipeline.define(a=step('await_file "$SIDE/go"; echo $$ > "$out/f"'), b=sweep(inputs={"a": output_of("a")}))
        runs.append(pipeline.start())
        wait_until(lambda state=state: pipeline.states().get("a") == state)
    (pipeline.side / "go").touch()
    assert [run.wait() for run in runs] == [0, 0, 0]
    assert pipeline.ran() == ["a", "b", "b", "b"]
    assert len(pipeline.project.json("trials", "--step", "b")) == 3


def test_a_cache_is_as_open_as_its_folder_whatever_the_umask(pipeline):
    cache = pipeline.side / "cache"
    cache.mkdir()
    cache.chmod(0o777)
    pipeline.project.env["TRIMTAB_CACHE"] = str(cache)
    two_steps(pipeline)
    pipeline.project.cli("run", "pipeline.yaml", umask=0o077)
    for path in cache.rglob("*"):
        needed = 0o5 if path.is_dir() else 0o4
        if "trees" not in path.parent.parts:
            needed |= 0o2
        assert path.stat().st_mode & 0o7 == needed, path


def test_a_cache_on_another_file_system(pipeline):
    with tempfile.TemporaryDirectory(dir="/dev/shm") as cache:
        pipeline.project.env["TRIMTAB_CACHE"] = cache
        two_steps(pipeline)
        assert (pipeline.run(), pipeline.run()) == (["a", "b"], [])
        assert contents(pipeline.output("b")) == {"f": (b"rows\n", False)}
        assert pipeline.project.json("gc", "--size", "0")["kept_bytes"] == 0


def test_a_log_in_the_folder_is_not_code(pipeline):
    pipeline.define(a={"command": "true"})
    for _ in range(2):
        with (pipeline.path / "run.log").open("a") as log:
            subprocess.run(
                [BINARY, "run", "pipeline.yaml"], cwd=pipeline.path, env=pipeline.project.env, stdout=log, check=True
            )
    assert pipeline.states() == {"a": "reused"}


def test_gc_removes_what_was_used_longest_ago(pipeline):
    project = pipeline.project
    pipeline.define(a=step('yes "$n" | head -c 1000000 > "$out/f"', inputs={"n": 0}))
    for n, days_unused in enumerate([5, 40, 10, 20]):
        pipeline.run("--set", f"n={n}")
        entry = entry_of(pipeline, "a")
        os.utime(entry, (0, entry.stat().st_mtime - days_unused * 86400))
    pipeline.run("--set", "n=3")

    def cached():
        return [n for n in range(4) if pipeline.actions("--set", f"n={n}") == ["reuse"]]

    assert project.json("gc")["removed"] == 0
    assert project.json("gc", "--size", "0", "--dry-run")["removed"] == 4
    assert project.json("gc", "--age", "30d")["freed_bytes"] > 1_000_000
    assert cached() == [0, 2, 3]
    assert project.json("gc", "pipeline.yaml", "--size", "2.5MB")["kept_bytes"] < 2.5 * 2**20
    assert cached() == [0, 3]
    assert "--size" in project.cli("gc", "--size", "much", code=2).stderr


def test_gc_spares_what_a_run_is_using(pipeline):
    held = step('await_file "$SIDE/go"; cp "$data/f" "$out"', inputs={"data": {"path": output_of("a"), "shared": True}})
    pipeline.define(a=step('echo "$n" > "$out/f"', inputs={"n": 1}), b=held)
    pipeline.run("--step", "a", "--set", "n=2")
    pipeline.run("--step", "a")
    run = pipeline.start()
    wait_until(lambda: pipeline.states()["b"] == "running")
    report = pipeline.project.json("gc", "--size", "0")
    assert (report["removed"], report["in_use"]) == (1, 1)
    (pipeline.side / "go").touch()
    assert run.wait() == 0
    assert pipeline.actions() == ["reuse", "reuse"]
    assert pipeline.project.json("gc", "--age", "0")["kept_bytes"] == 0
    assert "is missing" in pipeline.project.cli("output", "b.out", code=1).stderr
