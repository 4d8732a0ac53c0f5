import pytest
from harness import ROOT


@pytest.fixture
def rows(project):
    project.env.update(PYTHONPATH=str(ROOT / "python"), XDG_CACHE_HOME=str(project.path / "cache"))
    project.write("rows/a.csv", "x\n" + "1\n" * 7)
    project.write("rows/b.jsonl", '{"x": 2}\n' * 3)
    project.write("json.py", "raise SystemExit('a file of the user was run')")
    return project


def test_the_plan_gives_rows_steps_and_shares(rows):
    text = rows.cli("data", "plan", "rows", "--batch-size", 3, "--workers", 4).stdout
    assert "10 in 2 files" in text
    assert "3 on ranks 0-1, 2 on ranks 2-3" in text
    plan = rows.json("data", "plan", "rows/*", "--batch-size", 2, "--workers", 2, "--remainder", "drop")
    assert [plan[key] for key in ("rows", "steps_per_epoch", "rows_per_worker", "dropped")] == [10, 2, [4, 4], 2]


def test_a_plan_that_cannot_be_made_says_why(rows):
    assert (
        "leave 2 for the last step" in rows.cli("data", "plan", "rows", "--batch-size=2", "--workers=4", code=2).stderr
    )
    assert "no file gone.csv" in rows.cli("data", "plan", "gone.csv", "--batch-size", 2, code=2).stderr
    rows.env["PATH"] = str(rows.path)
    assert "[data]" in rows.cli("data", "plan", "rows", "--batch-size", 2, code=1).stderr
