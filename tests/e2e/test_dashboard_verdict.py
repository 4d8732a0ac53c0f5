"""The dashboard shows the verdict, what is known of the noise, what guides the search, and sweeps side by side."""

import json
import re
import signal

from browsing import button, card, expect_chart, expect_trials, visit
from drawings import axes, is_marked, record_drawings, strokes
from harness import wait_until
from pipelines import sweep
from playwright.sync_api import expect

pytest_plugins = ["browsing"]

RANGE = {"type": "float", "low": 2, "high": 3}
# The loss falls as x rises up to 3.5, with a little noise.
SLOPE = """
    loss=$(awk -v x=$x -v id=$TRIMTAB_TRIAL_ID 'BEGIN { printf "%.9f", (x - 3.5) ^ 2 + (id * id * 37 % 101) / 5000 }')
    report "\\"loss\\": $loss"
"""


def sentences(findings):
    return [finding["text"].replace("`", "") for finding in findings]


def links_to(project, servers):
    return servers.ui().link, (project.path / project.json("report")["path"]).as_uri()


def test_the_verdict_leads_and_its_wider_range_is_copied(project, servers, page):
    project.sweep(shell=SLOPE, space={"x": RANGE}, search="auto", defaults={"x": 2.2}, limits={"trials": 20})
    project.run()
    verdict = {finding["kind"]: finding for finding in project.json("status")["verdict"]}
    assert {"gain", "edge"} <= verdict.keys()
    record_drawings(page)
    for link in links_to(project, servers):
        visit(page, link, "")
        expect(page.get_by_role("region").first).to_have_accessible_name("Verdict")
        expect(card(page, "Verdict").locator("li p")).to_have_text(sentences(verdict.values()))
        for name, path in (("Best so far", ""), ("Slices", "/analysis/effects")):
            visit(page, link, path)
            expect(card(page, name).get_by_role("link", name="the defaults")).to_have_attribute(
                "href", "#/sweep/trials/0"
            )
            assert sum(line["dashed"] for line in strokes(card(page, name))) == 1
        visit(page, link, "/analysis/curves")
        expect(card(page, "Learning curves")).to_contain_text("Trial 0the defaults")

    visit(page, servers.ui().link, "")
    button(page, "Copy the wider range of x").click()
    copied = wait_until(lambda: page.evaluate("() => navigator.clipboard.readText()"), "the copied range")
    config = project.path / "sweep.yaml"
    config.write_text(json.dumps(json.loads(config.read_text())).replace(f'"x": {json.dumps(RANGE)}', copied, 1))
    assert project.json("check", "sweep.yaml")["space"]["x"] == verdict["edge"]["range"] != RANGE

    page.evaluate("() => Object.defineProperty(navigator, 'clipboard', {value: undefined})")
    button(page, "Copy the wider range of x").click()
    wait_until(lambda: page.evaluate("() => String(getSelection())") == copied, "the selected range")


def test_intervals_and_each_run_of_a_point_are_shown(project, servers, page):
    script = """
        echo "fold $fold of $x"; echo 1 > "$TRIMTAB_TRIAL_DIR/fold-$fold"
        report "\\"step\\": 1, \\"loss\\": 9"; report "\\"step\\": 2, \\"loss\\": $((x + fold))"
    """
    config = project.sweep(shell=script, space={"x": [3]}, repeat={"fold": 3}, search="grid")
    config.write_text(config.read_text().replace("sh trial.sh", "fold=${{ params.fold }} sh trial.sh"))
    project.run()
    low, high = project.json("best")["interval"]
    interval = f"{low:.3g} to {high:.3g}"
    record_drawings(page)
    for link in links_to(project, servers):
        visit(page, link, "")
        expect(card(page, "Best loss")).to_contain_text(f"90% interval: {interval}")
        expect(card(page, "Leading trials")).to_contain_text(f"4 ±{(high - low) / 2:.2g}")
        assert min(axes(card(page, "Best so far"))[1]) <= low

        visit(page, link, "/trials/0")
        expect(card(page, "Results")).to_contain_text(f"90% interval{interval}")
        rows = [re.compile(f"Run {fold}succeeded{3 + fold}{fold}search") for fold in range(3)]
        expect(card(page, "Runs").locator("tbody tr")).to_have_text(rows)
        expect(page.get_by_label("Run 1")).to_be_checked()
        expect(page.get_by_role("log")).to_have_text("fold 1 of 3")
        for fold in (0, 2):
            page.get_by_label(f"Run {fold}").check()
            expect(page.get_by_role("log")).to_have_text(f"fold {fold} of 3")
            expect(card(page, "Files").locator("tbody code")).to_have_text([f"fold-{fold}"])
            chosen = [end == 3 + fold for end in (3, 4, 5)]
            wait_until(
                lambda c=chosen: [is_marked(card(page, "Curves"), 2, end) for end in (3, 4, 5)] == c, "its curve"
            )
        page.reload()
        expect(page.get_by_role("log")).to_have_text("fold 2 of 3")


def test_skipped_runs_count_as_a_saving(project, servers, page):
    config = project.sweep(
        shell='report "\\"loss\\": $((x + fold))"',
        space={"x": [1, 100]},
        repeat={"fold": 5},
        start_with=[{"x": 1}],
        search="grid",
    )
    config.write_text(config.read_text().replace("sh trial.sh", "fold=${{ params.fold }} sh trial.sh"))
    project.run()
    assert project.states() == ["succeeded", "stopped"]
    runs = project.json("status")["runs"]
    for link in links_to(project, servers):
        visit(page, link, "")
        expect(card(page, "Saved by early stopping")).to_contain_text(re.compile(f"{10 - runs} runs? skipped"))
        expect(card(page, "Trials")).to_contain_text(f"{runs} runs")
        expect(card(page, "Setup")).to_contain_text("Repeatfold: 0, 1, 2, 3, 4")


def test_a_race_is_followed_while_it_runs_and_its_winner_is_explained(project, servers, page):
    script = """
        if [ $TRIMTAB_TRIAL_ID -lt 3 ]; then report "\\"step\\": 3, \\"loss\\": $x"; exit; fi
        report '"step": 1, "loss": 20'; await_file go-on
        report '"step": 2, "loss": 30'; await_file go
        report "\\"step\\": 3, \\"loss\\": $((50 + x))"
    """
    project.sweep(shell=script, space={"x": [1, 2, 3]}, search="grid", repeat={"seed": "auto"}, limits={"runs": 20})
    run = project.start()
    racer = wait_until(lambda: next((one for one in project.trials() if one["runs"][-1]["value"] == 20), None))
    assert racer["state"] == "succeeded"
    server = servers.ui()
    record_drawings(page)
    visit(page, server.link, "")
    expect(card(page, "Trials")).to_contain_text(re.compile(r"\d of 20 runsRace: the leading trials run again"))
    expect(card(page, "Running now")).to_contain_text(f"Trial {racer['id']}run 1")

    visit(page, server.link, f"/trials/{racer['id']}?run=1")
    project.touch("go-on")
    wait_until(lambda: is_marked(card(page, "Curves"), 2, 30), "the run's next report")
    run.send_signal(signal.SIGKILL)
    run.wait()
    project.touch("go")
    expect(card(page, "Runs").locator(".state").nth(1)).to_have_text("ended")

    project.run()
    best = project.json("best")
    visit(page, server.link, "")
    expect(card(page, "Leading trials")).to_contain_text(f"Trial {best['id']}: won the race")
    first_start = best["runs"][0]["attempts"][0]["started"]
    assert best["attempts"][0]["started"] > first_start
    for link in (server.link, (project.path / project.json("report")["path"]).as_uri()):
        visit(page, link, f"/trials?filter=started<={first_start}&sort=-id")
        expect_trials(page, range(best["id"], -1, -1))


def test_sweeps_are_put_side_by_side_and_a_source_shows_its_trust(project, servers, page):
    project.sweep(shell=SLOPE, space={"x": RANGE}, file="first.yaml", limits={"trials": 12})
    project.cli("run", "first.yaml")
    wider = {"x": {**RANGE, "high": 4}}
    project.sweep(shell=SLOPE, space=wider, search="auto", learn_from=["first"], limits={"trials": 10})
    project.run()
    server = servers.ui()
    [prior] = project.json("status", "sweep")["priors"]
    visit(page, server.link, "")
    expect(card(page, "Trust")).to_contain_text(f"{prior['name']}{prior['trust']:.0%}12 trials, to minimize loss")

    page.get_by_role("link", name="Compare sweeps").click()
    expect(page.get_by_text("Choose two sweeps or more")).to_be_visible()
    page.get_by_label("first", exact=True).check()
    page.reload()
    compared = project.json("compare", "sweep", "first")
    [contrast] = compared["contrasts"]
    expect(card(page, "Side by side").get_by_role("columnheader")).to_have_text(["sweep", "first"])
    for line in (contrast["gap"]["text"], *contrast["differences"]["search"]):
        expect(card(page, "first against sweep")).to_contain_text(line)
    best = [one["best"] for one in compared["sweeps"]]
    row = page.get_by_role("row").filter(has=page.get_by_role("rowheader", name="x", exact=True))
    expect(row.get_by_role("cell")).to_contain_text([f"{trial['params']['x']:.5g} (" for trial in best])
    page.set_viewport_size({"width": 375, "height": 700})
    expect(page.locator("html")).to_have_js_property("scrollWidth", 375)
    card(page, "Side by side").get_by_role("link", name="Trial").last.click()
    expect(page).to_have_url(re.compile(f"#/first/trials/{best[1]['id']}$"))

    for names, steps, status, cause in (
        (["sweep"], [], 400, "from 2 to 8"),
        (["sweep", "sweep"], [], 400, "named twice"),
        (["sweep", "first"], ["a"], 400, "one `step` for each"),
        (["sweep", "../first"], [], 404, "no experiment"),
    ):
        assert cause in server.ask("GET", "/comparison", status=status, experiment=names, step=steps)["error"]


def test_a_pipeline_leads_with_its_verdict_and_its_sweeps_are_compared(project, pipeline, servers, page):
    project.write("fit.py", "")
    pipeline.define(coarse=sweep(), fine=sweep(trials=4, code=["fit.py"]))
    pipeline.run()
    findings = sentences(project.json("status")["verdict"])
    served, report = links_to(project, servers)
    for link in (report, served):
        page.goto(link)
        expect(page.get_by_role("region").first.locator("li p")).to_have_text(findings)
    page.get_by_role("link", name="trimtab", exact=True).click()
    page.get_by_role("link", name="Compare sweeps").click()
    for step in ("coarse", "fine"):
        page.get_by_label(f"/{step}").check()
    expect(card(page, "Side by side")).to_contain_text("Trials3 succeeded4 succeeded")
    expect(page.get_by_role("region", name="against")).to_contain_text("'code' changed")
    card(page, "Side by side").get_by_role("link", name="/fine").click()
    expect_chart(card(page, "Best so far"))
