"""One table of cases, to which the server, the command line and the report must all give the same answer."""

import re
from urllib.parse import urlencode

from browsing import expect_trials, visit
from playwright.sync_api import expect

pytest_plugins = ["browsing"]

# The trial reports `loss`, and `weight` as a size that must not exceed 10, and then exits with `code`.
NAMES = ("optimizer", "lr", "loss", "weight", "code")
TRIALS = [
    ("adam", 0.1, "0.5", 1, 0),
    ("adamw", 0.125, "0.3", 2, 0),
    ("adam", 1e-5, "0.01", 3, 9),  # 2 fails
    ("sgd", 0.1, "0.02", 50, 0),  # 3 is too large
    ("Plain SGD", 1.0, "NaN", 4, 0),
    ("adamw", 1e-5, "0.3", 5, 0),
    ("adamw", 1.0, "7", 6, 9),  # 6 fails
    ("sgd", 0.125, "Infinity", 7, 0),
]
CASES = [
    ({"sort": "id"}, [0, 1, 2, 3, 4, 5, 6, 7]),
    ({"sort": "rank"}, [1, 5, 0, 7, 2, 3, 6, 4]),
    ({"sort": "-rank"}, [4, 6, 3, 2, 7, 0, 5, 1]),
    ({"sort": "values.0"}, [1, 5, 0, 7, 2, 3, 6, 4]),
    ({"sort": "-value"}, [7, 0, 1, 5, 6, 3, 2, 4]),
    ({"sort": "-metrics.size"}, [3, 7, 6, 5, 4, 2, 1, 0]),
    ({"sort": "params.lr"}, [2, 5, 0, 3, 1, 7, 4, 6]),
    ({"sort": "params.optimizer"}, [4, 0, 2, 1, 5, 6, 3, 7]),
    ({"sort": "state"}, [2, 6, 0, 1, 3, 4, 5, 7]),
    ({"sort": "-started"}, [7, 6, 5, 4, 3, 2, 1, 0]),
    ({"state": "failed,queued"}, [2, 6]),
    ({"filter": ["value<=0.3"]}, [1, 2, 3, 5]),
    ({"filter": ["value>1"]}, [6, 7]),
    ({"filter": ["params.lr=1"]}, [4, 6]),
    ({"filter": ["params.lr>=0.1", "params.optimizer!=sgd"]}, [0, 1, 4, 6]),
    ({"filter": ['params.optimizer=["adam","sgd"]'], "state": "succeeded", "sort": "value"}, [0, 7, 3]),
    ({"filter": ["params.absent>0"]}, []),
    ({"search": "#5"}, [5]),
    ({"search": "#56"}, []),
    ({"search": "adam failed"}, [2, 6]),
    ({"search": "  FAILED   optimizer=adam "}, [2]),
    ({"search": "optimizer=adam"}, [0, 2]),
    ({"search": 'optimizer="plain sgd"'}, [4]),
    ({"search": "lr=0.1"}, [0, 3]),
    ({"search": "lr=0.00001"}, [2, 5]),
    ({"search": "1e-5"}, [2, 5]),
    ({"search": "lr=1"}, [4, 6]),
    ({"search": '"code 9" adamw'}, [6]),
    ({"search": "breaks size"}, [3]),
]


def test_the_server_the_command_line_and_the_report_agree(project, servers, page):
    points = [dict(zip(NAMES, trial, strict=True)) for trial in TRIALS]
    project.sweep(
        shell="""report "\\"loss\\": $loss, \\"size\\": $weight"; exit $code""",
        space={name: list(dict.fromkeys(one[name] for one in points)) for name in NAMES},
        start_with=points,
        constraints=["size <= 10"],
        limits={"trials": len(TRIALS), "concurrency": 1},
    )
    project.run()
    server = servers.ui()
    report = (project.path / project.json("report")["path"]).as_uri()
    counts = {"succeeded": 6, "failed": 2}
    for status in (project.json("status"), server.get()):
        assert {state: count for state, count in status["counts"].items() if count} == counts
    visit(page, report, "/trials")
    chips = page.get_by_role("group", name="Only these states").get_by_role("button")
    expect(chips).to_have_text([f"{state} {count}" for state, count in counts.items()])

    for case, ids in CASES:
        query = {"sort": "id", **case}
        answer = server.get("/trials", **query)
        assert ([trial["id"] for trial in answer["trials"]], answer["total"]) == (ids, len(ids)), case
        pairs = [(name, value) for name in query for value in (query[name] if name == "filter" else [query[name]])]
        assert [trial["id"] for trial in project.json("trials", *(f"--{n}={v}" for n, v in pairs))] == ids, case
        # Leaving the table in between keeps the last case's rows from passing for this one's.
        visit(page, report, "/compare")
        visit(page, report, f"/trials?{urlencode(pairs)}")
        expect_trials(page, ids)
        expect(page.get_by_role("main")).to_contain_text(re.compile(f"of {len(ids)}$" if ids else "No trial matches"))
