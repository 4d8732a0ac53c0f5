"""The dashboard's pages in a real Chromium."""

import re
import shutil
import sqlite3

import pytest
from browsing import (
    PAGES,
    QUICK,
    SPACE,
    button,
    card,
    expect_chart,
    expect_trials,
    settle,
    trial_links,
    view_state,
    visit,
)
from harness import wait_until
from pipelines import output_of, step, sweep
from playwright.sync_api import expect
from proxies import reserved_port
from serving import GATED

pytest_plugins = ["browsing"]


def test_a_running_sweep_is_watched_and_steered(project, servers, page):
    project.sweep(shell=GATED, space=SPACE, limits={"trials": 3, "concurrency": 2})
    page.goto(servers.run().link)
    expect(card(page, "Trials")).to_contain_text("2 running")
    expect(card(page, "Hosts and GPUs")).to_contain_text("2 trials")
    expect(card(page, "Running now").get_by_role("link")).to_have_text(["Trial 0", "Trial 1"])
    expect_chart(card(page, "Running now"))
    project.touch("go-0")
    expect(card(page, "Best loss")).to_contain_text("Trial 0")
    expect_chart(card(page, "Best so far"))
    expect(card(page, "Running now")).to_contain_text(re.compile("Trial 0the bestTrial 1Trial 2"))
    # While trials run, cards change their heights. A key reaches its target even if that moves, and a click may not.
    button(page, "Copy the command").press("Enter")
    command = f"cd {project.path} && {project.json('best')['command']}"
    wait_until(lambda: page.evaluate("() => navigator.clipboard.readText()") == command, "the copied command")

    button(page, "Add a trial").click()
    dialog = page.get_by_role("dialog")
    dialog.get_by_label("x", exact=True).fill("7")
    button(dialog, "Add").click()
    expect(dialog.get_by_role("alert")).to_contain_text("from 0.001 to 1")
    wait_until(lambda: page.title() and page.complaints, "the browser's note of the refusal")
    assert "400" in page.complaints.pop()
    project.await_states("succeeded", "running", "running")
    button(dialog, "Close").click()

    # By keyboard alone.
    button(page, "Change the limit: Trials").press("Enter")
    expect(page.get_by_label("Limit: Trials", exact=True)).to_be_focused()
    page.keyboard.type("9\n")
    expect(button(page, "Change the limit: Trials, now 9")).to_be_focused()
    expect(card(page, "Trials")).to_contain_text("of 9")
    assert project.json("status")["limits"]["trials"] == 9

    card(page, "Under way").get_by_role("link", name="Trial 1").press("Enter")
    expect(page.get_by_role("log")).to_have_text("trial 1 has begun")
    button(page, "Copy, edit and add").click()
    dialog.get_by_label("x", exact=True).fill("0.25")
    button(dialog, "Add").click()
    expect(dialog).to_have_count(0)
    trials = project.trials()
    assert (trials[3]["source"], trials[3]["params"]) == ("manual", {**trials[1]["params"], "x": 0.25})

    project.touch("go-1")
    expect(page.get_by_role("log")).to_have_text("trial 1 has begun trial 1 is ending")
    expect(card(page, "Attempts")).to_contain_text("succeeded")
    expect_chart(card(page, "Curves"))

    page.get_by_role("link", name="Trials 4").click()
    page.get_by_label("Select trial 2").check()
    button(page, "Cancel trial 2").press("Enter")
    button(dialog, "Cancel trial 2").click()
    row = page.get_by_role("row").filter(has=page.get_by_role("link", name="Trial 2"))
    expect(row).to_contain_text("canceled by the user")
    project.await_states("succeeded", "succeeded", "canceled", "running", "running")
    expect_trials(page, [4, 3, 2, 1, 0])
    expect(page.get_by_label("Select trial 2")).not_to_be_checked()
    page.get_by_label("Select trial 2").check()
    button(page, "Retry trial 2").press("Enter")
    expect(row).to_contain_text("retried by the user; waiting")


def test_the_table_and_the_brush_keep_their_state_in_the_address(project, servers, page):
    project.sweep(shell=QUICK, space=SPACE, limits={"trials": 60})
    project.run()
    trials = project.trials()
    ranked = sorted(trials, key=lambda trial: trial["value"])
    link = servers.ui("--prefix", "/behind/a/proxy").link
    visit(page, link, "/trials")
    expect_trials(page, range(59, 9, -1))
    button(page, "Next page").click()
    expect_trials(page, range(9, -1, -1))
    button(page, "loss").click()
    expect_trials(page, [trial["id"] for trial in ranked[:50]])
    page.get_by_text("Columns").click()
    page.get_by_label("size").check()
    page.reload()
    expect(page.get_by_role("columnheader", name="size")).to_be_visible()
    expect_trials(page, [trial["id"] for trial in ranked[:50]])

    for trial in ranked[:2]:
        page.get_by_label(f"Select trial {trial['id']}", exact=True).check()
    expect(page.get_by_role("group", name="Selection")).to_contain_text("2 selected")
    page.get_by_role("link", name="Compare").click()
    expect(card(page, "Side by side").get_by_role("columnheader")).to_have_count(2)
    expect_chart(card(page, "Curves"))

    visit(page, link, "/analysis/parallel")
    axis = page.locator("[data-axis=x]").bounding_box()
    page.mouse.move(axis["x"] + 18, axis["y"] + axis["height"] / 3)
    page.mouse.down()
    page.mouse.move(axis["x"] + 18, axis["y"] + axis["height"] * 2 / 3, steps=3)
    page.mouse.up()
    expect(button(page, "Remove the filter")).to_have_count(2)
    low, high = (float(text.split("=")[1]) for text in view_state(page)["filter"])
    assert (low, high) == pytest.approx((0.01, 0.1), rel=0.15), "the axis is logarithmic"
    inside = [trial["id"] for trial in ranked if low <= trial["params"]["x"] <= high]
    expect_trials(page, inside)
    page.reload()
    expect_trials(page, inside)
    expect(page.get_by_role("img", name=f"{len(inside)} of 60 trials")).to_be_visible()
    settle(page)
    page.locator("[data-axis=x]").click()
    expect(trial_links(page)).to_have_count(50)

    # The same by keyboard: the column and the sign stay at "loss" and ">=".
    page.locator("summary").filter(has_text="Filter").press("Enter")
    for _ in range(3):
        page.keyboard.press("Tab")
    page.keyboard.type(f"{ranked[-3]['value']}\n")
    expect_trials(page, [trial["id"] for trial in ranked[-3:]])
    expect(page.locator("summary").filter(has_text="Filter")).to_be_focused()

    # At a phone's width, and in the other theme, only tables and plots scroll sideways.
    page.set_viewport_size({"width": 375, "height": 700})
    button(page, "Use the dark theme").click()
    expect(page.locator("html")).to_have_attribute("data-theme", "dark")
    for path in [*PAGES, "/trials/0"]:
        visit(page, link, path)
        expect(page.locator("html")).to_have_js_property("scrollWidth", 375)


def test_odd_names_and_values_are_plotted_and_brushed(project, servers, page):
    script = """
        trial = int(os.environ["TRIMTAB_TRIAL_ID"])
        trimtab.report(loss=float("inf") if trial == 0 else 0.99999 + trial / 1e6)
    """
    name = 'p(a<="b")'
    project.sweep(python=script, space={name: [1, 2, 3, 4]}, search="grid", limits={"concurrency": 1})
    project.run()
    values = [trial["params"][name] for trial in project.trials()]
    link = servers.ui().link
    visit(page, link, "")
    expect(card(page, "Best so far")).to_contain_text("off this scale")

    visit(page, link, "/analysis/parallel")
    expect(card(page, "Parallel coordinates")).to_contain_text("0.9999920.9999925")
    axis = page.locator("[data-axis]").first.bounding_box()
    middle = axis["y"] + axis["height"] / 2
    page.mouse.move(axis["x"] + 18, middle)
    page.mouse.down()
    page.mouse.move(axis["x"] + 18, axis["y"], steps=3)
    page.mouse.up()
    expect(button(page, f"Remove the filter {name} = 3 or 4")).to_be_visible()
    expect_trials(page, [id for id in (1, 2, 3, 0) if values[id] >= 3])

    # Beside the axis, a line is still level with its value.
    settle(page)
    four = page.locator(".axis").first.get_by_text("4", exact=True).bounding_box()
    page.mouse.move(axis["x"] + 42, four["y"] + four["height"] / 2)
    expect(page.get_by_text(f"Trial {values.index(4)}, succeeded")).to_be_visible()
    page.mouse.click(axis["x"] + 42, four["y"] + four["height"] / 2)
    expect(page.get_by_role("heading", level=1)).to_have_text(f"Trial {values.index(4)}")


def test_shares_and_rules_are_shown_and_a_copy_is_added(project, servers, page):
    space = {"mix": {"type": "shares", "names": ["web", "code"]}, "x": {**SPACE["x"], "when": "mix.web > 0.5"}}
    script = "trimtab.report(loss=trimtab.params()['mix']['web'])"
    project.sweep(python=script, space=space, rules=["mix.web < 0.9"], limits={"trials": 10})
    project.run()
    link = servers.ui().link
    for path in PAGES:
        visit(page, link, path)
    visit(page, link, "/trials")
    expect(page.get_by_role("columnheader", name="mix.code")).to_be_visible()
    visit(page, link, "")
    expect(card(page, "Search space")).to_contain_text(re.compile("shares of web, code.*when mix.web > 0.5"))
    expect(card(page, "Setup")).to_contain_text("mix.web < 0.9")
    visit(page, link, "/trials/0")
    button(page, "Copy, edit and add").click()
    page.get_by_role("button", name="Add", exact=True).click()
    wait_until(lambda: len(project.trials()) == 11)
    assert project.trials()[10]["params"] == project.trials()[0]["params"]


def test_ui_no_result(project, servers, page):
    link = servers.ui().link
    page.goto(link + "#/")
    expect(page.get_by_text("Waiting for the first experiment")).to_be_visible()

    project.sweep(shell="await_file speak; report '\"other\": 1'; await_file end", space=SPACE, limits={"trials": 1})
    project.cli("set", "sweep.yaml", "limits.retries=0")
    expect(page.get_by_role("row").filter(has_text="sweep")).to_contain_text("0 trials")
    for path in PAGES:
        visit(page, link, path)
        told = {"/analysis/pareto": "one objective", "/analysis/lineage": "No trial descends"}
        expect(page.get_by_text(told.get(path, "Waiting for the first trial")).first).to_be_visible()

    run = project.start()
    project.await_states("running")
    visit(page, link, "/analysis/curves")
    expect(page.get_by_text("Waiting for the first report")).to_be_visible()
    visit(page, link, "/trials/0")
    expect(card(page, "Curves")).to_contain_text("Waiting for the first report")
    expect(card(page, "Log")).to_contain_text("Waiting for the trial to print something")
    project.touch("speak")
    expect_chart(card(page, "Curves"))
    for path in PAGES:
        visit(page, link, path)
        expect(page.get_by_role("main")).not_to_contain_text("Waiting for the first trial")
    visit(page, link, "")
    expect(card(page, "Best trial")).to_contain_text("Waiting for a trial to end with loss")

    project.touch("end")
    assert run.wait() == 1
    expect(page.get_by_role("note")).to_contain_text("1 trial ended without loss")
    page.get_by_role("link", name="See trial 0").press("Enter")
    expect(page.get_by_role("main")).to_contain_text(project.trials()[0]["reason"])
    page.get_by_role("link", name="trimtab", exact=True).click()
    expect(page.get_by_role("row").filter(has_text="finished")).to_contain_text("1 trial ended without loss")


def test_ui_scale(project, servers, page):
    """1,000 trials with 5,000 reports each, and a large log. The page asks for little of it; bench/ has its speed."""
    last = """report "\\"step\\": 5000, \\"loss\\": $x"; [ $TRIMTAB_TRIAL_ID != 0 ] || seq 2000000"""
    project.sweep(shell=last, limits={"trials": 1000})
    project.run()
    # Running the other reports through trials would take a minute.
    journal = sqlite3.connect(project.state / "journal.sqlite")
    journal.executescript("""
        PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF;
        CREATE TEMP TABLE last AS SELECT time, trial, body FROM events WHERE kind = 'reported' ORDER BY trial;
        CREATE TEMP TABLE steps AS
          WITH RECURSIVE counted (step) AS (SELECT 1 UNION ALL SELECT step + 1 FROM counted WHERE step < 5000)
          SELECT step, json_object('step', step, 'metrics', json_object('loss', 1 + 1.0 / step)) AS body FROM counted;
        DELETE FROM events WHERE kind = 'reported';
        INSERT INTO events (time, kind, trial, body)
          SELECT time, 'reported', trial, iif(step = 5000, last.body, steps.body) FROM last CROSS JOIN steps;
    """)
    journal.close()
    server = servers.ui()
    assert server.get("/curves", ids="999")[0]["reports"] == 5000

    def kilobytes():
        """Of the answers since the last call."""
        script = """() => {
            const sizes = performance.getEntriesByType('resource').map((entry) => entry.decodedBodySize);
            performance.clearResourceTimings();
            return sizes.reduce((sum, size) => sum + size, 0) / 1000;
        }"""
        return page.evaluate(script)

    visit(page, server.link, "")
    expect(card(page, "Trials")).to_contain_text("1,000 succeeded")
    assert 0 < kilobytes() < 200
    assert not any("/curves" in url for url in page.asked)
    visit(page, server.link, "/analysis/curves")
    expect_chart(card(page, "Learning curves"))
    assert kilobytes() < 400
    visit(page, server.link, "/trials/0")
    expect(page.get_by_role("log")).to_contain_text("1999999 2000000")
    assert kilobytes() < 200
    visit(page, server.link, "/trials")
    expect(trial_links(page)).to_have_count(50)
    assert kilobytes() < 100
    project.cli("add", "x=0.5")
    expect(trial_links(page).first).to_have_text("#1000")
    assert kilobytes() < 5
    page.close()
    server.process.terminate()
    server.process.wait()
    shutil.rmtree(project.state)


@pytest.fixture
def port():
    with reserved_port() as reserved:
        yield reserved


def test_a_page_says_that_it_is_cut_off_and_catches_up(project, servers, page, port):
    project.sweep(shell=QUICK, limits={"trials": 1})
    project.run()
    project.env["TRIMTAB_UI_TOKEN"] = "the same token for both"
    first = servers.ui("--read-only", port=port)
    visit(page, first.link, "/trials")
    expect(page.get_by_text("Live, read-only")).to_be_visible()
    expect(button(page, "Add a trial")).to_have_count(0)
    page.tolerated.append("net::ERR_")
    first.process.terminate()
    assert first.process.wait() == 0
    expect(page.get_by_role("alert")).to_contain_text("Waiting to reconnect: the server does not answer")
    project.run("--trials", 3)
    servers.ui(port=port)
    expect_trials(page, [2, 1, 0])
    expect(page.get_by_text("Live, read-only")).to_be_visible()
    expect(page.get_by_role("alert")).to_have_count(0)

    # A request that is lost while nothing changes is made again.
    page.route("**/log?*", lambda route: route.abort())
    page.get_by_role("link", name="Trial 0").click()
    expect(card(page, "Log")).to_contain_text("Could not load the log")
    page.unroute("**/log?*")
    expect(card(page, "Log")).to_contain_text("The trial printed nothing")

    # More pages than a browser has connections to one server, of which the first leaves.
    others = [page.context.new_page() for _ in range(7)]
    for other in others:
        visit(other, first.link, "/trials")
    page.close()
    project.cli("add", "x=0.5")
    for other in others:
        expect_trials(other, [3, 2, 1, 0])


def test_a_population_and_a_pipeline_are_drawn(project, pipeline, servers, page):
    project.write(
        "fit.py",
        """
        import trimtab
        for step in range(trimtab.step() + 1, 7):
            with trimtab.checkpoint():
                pass
            trimtab.report(step=step, loss=trimtab.params()["x"])
    """,
    )
    scheduler = {"name": "pbt", "population": 4, "interval": 2, "max_step": 6, "synchronous": True}
    tune = sweep("python fit.py", trials=4, code=["fit.py"], scheduler=scheduler, inputs={"data": output_of("prepare")})
    pipeline.define(prepare=step("echo ready"), tune=tune, judge=step("true", inputs={"model": output_of("tune")}))
    pipeline.run()
    pipeline.define(prepare=step("echo ready"), tune=tune, judge=step("exit 3", inputs={"model": output_of("tune")}))
    pipeline.run(code=1)
    project.cli("report", "-o", "report.html")

    for link in (servers.ui().link, (project.path / "report.html").as_uri()):
        page.goto(link)
        graph = card(page, "Steps")
        expect(graph.get_by_role("link")).to_have_text(
            [re.compile(text) for text in ("^preparereused", "^tunereused", "^judgefailed")]
        )
        expect(graph.locator(".edge")).to_have_count(2)
        expect(card(page, "judge")).to_contain_text(pipeline.steps["judge"]["reasons"][0])
        card(page, "prepare").get_by_role("link").click()
        expect(page.get_by_role("log")).to_have_text("ready")
        page.go_back()
        card(page, "tune").get_by_role("link").click()
        settle(page)
        page.get_by_label("stopped early").uncheck()
        assert view_state(page) == {"step": ["tune"], "stopped": ["hidden"]}
        expect_chart(card(page, "Best so far"))
        page.get_by_role("link", name="Analysis").click()
        page.get_by_role("link", name="Lineage").click()
        expect_chart(card(page, "Lineage"))
        expect_chart(card(page, "Schedules"))


def test_users_text_stays_text_live_and_in_a_report_that_opens_offline(project, servers, page):
    markup = """</script><img src=x onerror="console.log('ran')"><!--<script>"""
    script = f"""
        p = trimtab.params()
        print({markup!r}, os.environ["HUB_TOKEN"])
        trimtab.report(**{{"loss": p["x"], "size": -p["x"], {markup!r}: 1}})
        sys.exit({markup!r} if os.environ["TRIMTAB_TRIAL_ID"] == "1" else 0)
    """
    project.sweep(
        python=script,
        space={**SPACE, "constructor": [markup, "{a|b}"]},
        objective=[{"metric": "loss", "goal": "minimize"}, {"metric": "size", "goal": "minimize"}],
        env={"HUB_TOKEN": "hunter2'hunter2"},
        start_with=[{"constructor": markup}],
        limits={"trials": 10},
    )
    project.run()
    ranked = [trial["id"] for trial in project.json("trials", "--top", 10)]
    assert "is no web page" in project.cli("report", "-o", "sweep.yaml", code=2).stderr
    report = project.path / project.json("report")["path"]
    assert "hunter2" not in report.read_text()

    for link in (servers.ui().link, report.as_uri()):
        page.asked.clear()
        visit(page, link, "/trials?sort=rank")
        expect_trials(page, ranked)
        page.get_by_label("Search the trials").fill("exited")
        expect_trials(page, [1])
        visit(page, link, "/trials/0")
        for name in ("Parameters", "Results", "Log"):
            expect(card(page, name)).to_contain_text(markup)
        chart = card(page, "Curves").get_by_role("img", name=markup)
        expect_chart(chart)
        wait_until(lambda chart=chart: chart.hover() or chart.get_by_text(markup).is_visible(), "the tooltip")
        for view, names in {
            "curves": ["Learning curves"],
            "parallel": ["Parallel coordinates"],
            "effects": ["Contour", "Slices", "Distribution"],
            "pareto": ["Pareto front"],
            "timeline": ["Timeline", "Durations"],
        }.items():
            visit(page, link, f"/analysis/{view}")
            for name in names:
                expect_chart(card(page, name))
        visit(page, link, "/analysis/effects")
        expect(card(page, "Importance").get_by_role("term").first).to_have_text("x")
        visit(page, link, "")
        expect(card(page, "Latest failures")).to_contain_text(markup)
        expect(page.locator("img")).to_have_count(0)
    assert {url.split("#")[0] for url in page.asked} == {report.as_uri()}
    expect(button(page, "Add a trial")).to_have_count(0)


def test_a_parameter_that_was_not_compared_shows_why_in_place_of_a_share(project, servers, page):
    project.sweep(shell=f'[ "$kind" = a ] || exit 1; {QUICK}', space=SPACE, limits={"trials": 30})
    project.run()
    visit(page, servers.ui().link, "/analysis/effects")
    expect(card(page, "Importance").get_by_role("definition")).to_have_text(
        ["100%", "not compared: the trials with another value than a failed"]
    )


def test_a_space_that_is_learnt_appears_while_the_page_is_open(project, servers, page):
    source = """
        import os, time
        def objective(trial):
            while not os.path.exists(os.environ["PROJECT"] + f"/go-{trial.number // 5}"):
                time.sleep(0.01)
            layers = trial.suggest_int("layers", 1, 3)
            return sum(trial.suggest_float(f"width {layer}", 0, 1) for layer in range(layers))
    """
    project.write("task.py", source)
    project.write("sweep.yaml", "{function: 'task:objective', objective: {metric: loss, goal: minimize}, seed: 1}")
    link = servers.run("--trials", 6).link
    for path in (*PAGES, "/trials"):
        visit(page, link, path)
    project.touch("go-0")
    expect(page.get_by_role("table", name="Trials", exact=True)).to_contain_text("width 1")
    project.await_states(*["succeeded"] * 5, "running")
    for path in PAGES:
        visit(page, link, path)
    page.close()
    project.cli("stop")
