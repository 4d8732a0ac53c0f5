"""Large imports, exports and tables are held to little memory. tests/cpp/search counts the work of the models."""

import json
import random
import select

import pytest
from harness import BINARY


def limit_memory(project, megabytes):
    project.program = ["prlimit", f"--data={megabytes << 20}", BINARY]


def write_results(project, rows, parameters=5, file="results.csv"):
    """A sweep, and a table of results for it in which the first parameter is the loss."""
    names = [f"p{index}" for index in range(parameters)]
    project.sweep(command="true", space={name: {"type": "float", "low": 0, "high": 1} for name in names})
    draw = random.Random(1)
    table = [[round(draw.random(), 4) for _ in names] for _ in range(rows)]
    if file.endswith(".csv"):
        lines = [",".join([*names, "loss"]), *(",".join(map(str, [*row, row[0]])) for row in table)]
    else:
        lines = [json.dumps({"params": dict(zip(names, row, strict=True)), "value": row[0]}) for row in table]
    return project.write(file, "\n".join(lines) + "\n")


@pytest.mark.parametrize("file", ["results.csv", "results.jsonl"])
def test_import_memory(project, file):
    write_results(project, 20_000, file=file)
    limit_memory(project, 57)  # 3 kB a row
    assert "Imported 20000 trials" in project.cli("import", "sweep.yaml", file).stdout.replace(",", "")


def test_a_mistake_at_the_end_of_a_long_table_adds_nothing(project):
    write_results(project, 1)
    project.cli("import", "sweep.yaml", "results.csv")
    table = write_results(project, 10_000)
    table.write_text(table.read_text() + "0,0,0,0,zero,0\n")
    assert "results.csv:10002" in project.cli("import", "sweep.yaml", "results.csv", code=2).stderr
    assert len(project.trials()) == 1


def test_an_import_that_was_cut_short_adds_the_rest(project):
    write_results(project, 20_000)
    project.program = ["prlimit", f"--fsize={6 << 20}", "--core=0", BINARY]
    assert project.cli("import", "sweep.yaml", "results.csv", code=None).returncode != 0
    project.program = [BINARY]
    assert "had the other" in project.cli("import", "sweep.yaml", "results.csv").stdout
    assert project.json("status", "sweep.yaml")["counts"]["succeeded"] == 20_000


@pytest.mark.parametrize(("file", "line"), [("results.csv", "0,0,0,0,0,0,0\n"), ("results.jsonl", "{p0}\n")])
def test_each_of_many_mistakes_is_counted_once(project, file, line):
    table = write_results(project, 1, file=file)
    table.write_text(table.read_text() + line * 150)
    assert " 50 more" in project.cli("import", "sweep.yaml", file, code=2).stderr


def test_export_memory(project):
    write_results(project, 20_000)
    project.cli("import", "sweep.yaml", "results.csv")
    limit_memory(project, 57)
    assert len(project.cli("export", "sweep.yaml").stdout.splitlines()) == 20_001
    project.cli("export", "sweep.yaml", "--output", "all.json")
    assert [trial["id"] for trial in json.loads((project.path / "all.json").read_text())] == list(range(20_000))


def test_metrics_table_memory(project):
    steps = range(1, 2001)
    project.write("reports", "".join(json.dumps({"step": step, "loss": 1, f"at_{step}": 7}) + "\n" for step in steps))
    project.sweep(shell='cat reports >> "$TRIMTAB_METRICS"', limits={"trials": 1})
    project.run()
    limit_memory(project, 24)  # less than the table's text
    header, *lines = project.cli("metrics", "sweep.yaml", 0).stdout.splitlines()
    assert header.split() == ["step", "attempt", "loss", *(f"at_{step}" for step in steps)]
    assert len(lines) == len(steps)
    assert lines[-1].rindex("7") == header.index("at_2000")
    assert [report["step"] for report in project.json("metrics", "sweep.yaml", 0)] == list(steps)


def test_requests_for_importance_hold_up_no_others(project, servers):
    write_results(project, 300, parameters=600)
    project.cli("import", "sweep.yaml", "results.csv")
    server = servers.ui("sweep.yaml")
    server.get()
    waiting = [server.connect() for _ in range(12)]  # more than the server has threads for reading
    for connection in waiting:
        connection.request("GET", f"/api/v1/experiments/sweep/importance?token={server.token}")
    server.get("/best")
    answered, _, _ = select.select([connection.sock for connection in waiting], [], [], 0)
    firsts = {json.load(connection.getresponse())[0]["name"] for connection in waiting}
    for connection in waiting:
        connection.close()
    assert not answered
    assert firsts == {"p0"}
