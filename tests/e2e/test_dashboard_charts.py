"""The dashboard's charts draw what happened, and say what they leave out."""

import re

import pytest
from browsing import button, card, expect_chart, visit
from drawings import axes, coloured_near, is_marked, pixel_of, record_drawings, strokes, texts
from harness import wait_until
from playwright.sync_api import expect

pytest_plugins = ["browsing"]

UNIT = {"type": "float", "low": 0, "high": 1}


@pytest.fixture(autouse=True)
def recorded(page):
    record_drawings(page)


def curve_of(page, metric):
    return card(page, "Curves").get_by_role("img", name=f"{metric} over the steps")


def test_a_stop_is_marked_at_its_step_and_no_value_or_nan_is_hidden(project, servers, page):
    script = """
        nan = float("nan")
        if trimtab.params()["x"] == 0:
            for step in range(1, 3001):
                trimtab.report(step=step, long=nan if step == 1500 else 1 + step / 3000)
            trimtab.report(step=3000, loss=1)
        else:
            for step in range(1, 13):
                sparse = {"sparse": 10 + step} if step in (1, 4) else {}
                loss = 2 - step / 10 if step < 7 or trimtab.params()["x"] == 1 else nan
                trimtab.report(step=step, loss=loss, gappy=step if step % 2 else nan, **sparse)
    """
    scheduler = {"name": "median", "delay": 9, "min_peers": 1}
    starts = [{"x": 1}, {"x": 2}]
    limits = {"trials": 2, "concurrency": 1}
    project.sweep(python=script, space={"x": [0, 1, 2]}, start_with=starts, scheduler=scheduler, limits=limits)
    project.run()
    project.cli("set", "scheduler=none")
    project.cli("add", "x=0")
    project.run()
    assert [(trial["state"], trial["step"]) for trial in project.trials()[:2]] == [("succeeded", 12), ("stopped", 9)]
    server = servers.ui()

    visit(page, server.link, "/trials/1")
    for metric, last, told in (("loss", 1.4, "NaN"), ("sparse", 14, "not reported")):
        chart = curve_of(page, metric)
        across, _ = axes(chart)
        assert max(across) >= 9
        assert is_marked(chart, 9, last)
        chart.hover(position={"x": pixel_of(9, across) - 2, "y": 120})
        expect(chart).to_contain_text(re.compile(f"stoppedstep9{metric}{told}reason"))
    assert [is_marked(curve_of(page, "gappy"), step, step) for step in (2, 3, 4, 5)] == [False, True, False, True]

    visit(page, server.link, "/trials/2")
    expect(card(page, "Curves")).to_contain_text("NaN or infinite")
    across, up = axes(curve_of(page, "long"))
    assert is_marked(curve_of(page, "long"), 1500, max(up))
    for points in (4, 5, 20):
        [curve] = server.get("/curves", ids="2", metric="long", points=points)
        assert len(curve["steps"]) <= points and curve["steps"] == sorted(curve["steps"])
        assert curve["values"][curve["steps"].index(1500)] == "NaN"


def test_only_a_trial_that_can_win_is_bold_and_a_broken_constraint_is_marked(project, servers, page):
    script = """
        case $kind in
          crashes) report '"loss": 1, "size": 1'; exit 1 ;;
          large) report '"loss": 2, "size": 9' ;;
          good) report '"loss": 3, "size": 1' ;;
          poor) report '"loss": 4, "size": 1' ;;
        esac
    """
    kinds = ["good", "crashes", "large", "poor"]
    project.sweep(shell=script, space={"kind": kinds}, search="grid", constraints=["size <= 5"])
    project.run()
    ids = {trial["params"]["kind"]: trial["id"] for trial in project.trials()}
    link = servers.ui().link
    visit(page, link, "/analysis/parallel")
    plot = card(page, "Parallel coordinates")
    lines = sorted(strokes(plot), key=lambda line: -float(re.match(r"M\S+ ([\d.]+)", line["path"])[1]))
    by_kind = dict(zip(kinds, lines, strict=True))
    assert [kind for kind, line in by_kind.items() if line["width"] > 2] == ["good"]
    assert [kind for kind, line in by_kind.items() if line["dashed"]] == ["large"]
    expect(plot).to_contain_text(re.compile(f"by rank: 43Trial {ids['good']}the best.*breaks a constraint.*no result"))
    expect(page.get_by_role("row").filter(has_text="infeasible").get_by_role("link")).to_have_text([f"#{ids['large']}"])

    visit(page, link, "/analysis/parallel?state=failed")
    expect(page.get_by_role("img", name="1 of 4 trials")).to_be_visible()
    assert all(line["width"] < 2 for line in strokes(plot))
    visit(page, link, "/analysis/effects")
    expect(card(page, "Slices")).to_contain_text("breaks a constraint")
    visit(page, link, f"/trials/{ids['large']}")
    expect(card(page, "Results")).to_contain_text("cannot be the best")


def test_a_large_front_and_the_usual_views_of_a_large_report_are_whole(project, servers, page):
    script = """
        echo "this is $TRIMTAB_TRIAL_ID"
        report "\\"step\\": 1, \\"loss\\": 2"; report "\\"step\\": 2, \\"loss\\": $x, \\"size\\": -$x"
    """
    objective = [{"metric": "loss", "goal": "minimize"}, {"metric": "size", "goal": "minimize"}]
    project.sweep(shell=script, objective=objective, limits={"trials": 1000})
    project.run()
    ranked = [trial["id"] for trial in project.json("best", "--pareto")]
    assert len(ranked) == 1000
    report = (project.path / project.json("report")["path"]).as_uri()
    trials = project.trials()
    dot = next(
        one
        for one in trials[500:]
        if one["value"] > 0.5
        and sum(abs(one["value"] - other["value"]) < 0.03 for other in trials[one["id"] - 15 : one["id"] + 15]) == 1
    )

    for link in (servers.ui().link, report):
        visit(page, link, "/analysis/pareto?page=19")
        expect_chart(card(page, "Pareto front"))
        expect(card(page, "Pareto front")).not_to_contain_text("dominated")
        button(page, "Next page").click()
        expect(card(page, "1,000 trials on the front").get_by_role("link")).to_have_text(
            [f"#{n}" for n in ranked[950:]]
        )

    # So many dots are one shape, and each of them still leads to its trial.
    visit(page, report, "")
    expect(card(page, "Best so far")).not_to_contain_text("results are drawn")
    chart = card(page, "Best so far").get_by_role("img")
    across, up = axes(chart)
    chart.click(position={"x": pixel_of(dot["id"], across), "y": pixel_of(dot["value"], up)})
    expect(page.get_by_role("heading", level=1)).to_have_text(f"Trial {dot['id']}")

    curves = card(page, "Learning curves")
    icons = 2  # the zoom buttons are stroked too
    for view, count in (("", 50), ("?which=latest&count=200", 200)):
        visit(page, report, f"/analysis/curves{view}")
        expect(curves).to_contain_text(f"{count} of 1,000 trials")
        wait_until(lambda n=count: sum(line["width"] > 1.25 for line in strokes(curves)) == n + icons, "every curve")
        expect(curves).not_to_contain_text("leaves out")
    visit(page, report, "/analysis/curves?filter=params.x>0.5")
    expect(curves).to_contain_text(re.compile(r"This report leaves out \d+ of these 50 curves"))
    for shown in (ranked[49], 950):
        visit(page, report, f"/trials/{shown}")
        expect(page.get_by_role("log")).to_have_text(f"this is {shown}")
    visit(page, report, f"/trials/{next(n for n in ranked[300:] if n < 300)}")
    for name in ("Curves", "Log", "Files"):
        expect(card(page, name)).to_contain_text("This report leaves out")


def test_a_trial_that_was_stopped_while_paused_is_neither_paused_nor_dominated(project, servers, page):
    script = """
        x = trimtab.params()["x"]
        for step in range(trimtab.step() + 1, 4):
            with trimtab.checkpoint():
                pass
            trimtab.report(step=step, loss=x, size=-x)
    """
    objective = [{"metric": "loss", "goal": "minimize"}, {"metric": "size", "goal": "minimize"}]
    scheduler = {"name": "asha", "promote": True, "max_step": 3}
    project.sweep(python=script, objective=objective, scheduler=scheduler, limits={"trials": 3, "concurrency": 1})
    project.run()
    assert any((trial["state"], trial["attempts"][-1]["state"]) == ("stopped", "paused") for trial in project.trials())
    link = servers.ui().link
    visit(page, link, "/analysis/timeline")
    expect(card(page, "Durations").locator(".legend")).to_have_text("stoppedsucceeded")
    visit(page, link, "/analysis/pareto")
    expect(card(page, "Pareto front").locator(".legend")).to_have_text(re.compile("^on the frontcut short[^.]*$"))


def test_the_lineage_of_generations_is_drawn(project, servers, page):
    search = {"name": "generations", "population": 3}
    project.sweep(shell='report "\\"loss\\": $x"', search=search, limits={"trials": 9})
    project.run()
    link = servers.ui().link
    visit(page, link, "/analysis/lineage")
    places = dict(texts(card(page, "Lineage")))
    assert "generation" in places
    for trial in project.trials()[3:]:
        assert places[f"#{trial['id']}"][0] > places[f"#{trial['parent']}"][0] + 100
    expect_chart(card(page, "Schedules"))
    visit(page, link, "/trials/8")
    expect(card(page, "About")).to_contain_text(f"continues trial {project.trials()[8]['parent']}")


def test_a_contour_is_blank_where_a_parameter_does_not_exist(project, servers, page):
    space = {
        "optimizer": ["adam", "sgd"],
        "x": UNIT,
        "momentum": {**UNIT, "when": {"optimizer": "sgd"}},
        "warmup": {**UNIT, "when": "x > 0.5"},
    }
    project.sweep(python="trimtab.report(loss=trimtab.params()['x'])", space=space, limits={"trials": 20})
    project.run()
    link = servers.ui().link
    chart = card(page, "Contour").get_by_role("img")

    visit(page, link, "/analysis/effects?x=optimizer&y=momentum")
    places = dict(texts(chart))
    assert [coloured_near(chart, places[name][0], 200, reach=20) > 0 for name in ("adam", "sgd")] == [False, True]
    visit(page, link, "/analysis/effects?x=warmup&y=x")
    expect(card(page, "Contour")).to_contain_text("Blank where no trial has both warmup and x")
    highest = max(trial["params"]["x"] for trial in project.trials())
    assert [is_marked(chart, 0.5, x) for x in (0.1, 0.45, highest)] == [False, False, True]
    visit(page, link, "/analysis/effects?x=x&y=momentum")
    expect(chart).to_have_accessible_name("loss over x and momentum")
    expect(card(page, "Contour")).not_to_contain_text("Blank")


def test_long_names_stay_apart_and_a_narrow_log_axis_has_ticks(project, servers, page):
    models = [f"microsoft/deberta-v3-{size}-finetuned-on-everything" for size in ("base", "large", "small")]
    rates = [f"{part}.attention.optimizer.learning_rate" for part in ("encoder", "decoder")]
    space = {"model": models, **{name: {"type": "float", "low": 2e-5, "high": 6e-5, "log": True} for name in rates}}
    script = """
        for step in (1, 2):
            trimtab.report(step=step, loss=0.3 + step / 10 + int(os.environ["TRIMTAB_TRIAL_ID"]) / 100)
    """
    starts = [{"model": model} for model in models]
    project.sweep(python=script, space=space, start_with=starts, limits={"trials": 3})
    project.run()
    link = servers.ui().link

    def assert_apart(labels):
        assert [[size in label for label in labels].count(True) for size in ("bas", "lar", "sma")] == [1, 1, 1], labels

    visit(page, link, "/analysis/parallel")
    assert_apart(page.locator(".axis").first.locator("g text").all_text_contents())
    names = page.locator(".axis-name").evaluate_all("(names) => names.map((name) => name.lastChild.data)")
    assert len(set(names)) == 4
    assert page.locator(".axis").nth(1).locator("g text").all_text_contents() == ["2e-5", "3e-5", "5e-5"]
    headings = page.get_by_role("columnheader").all_text_contents()
    assert len(set(headings)) == len(headings)
    cells = page.locator("td [title^=microsoft]")
    assert_apart(cells.all_text_contents())
    assert cells.evaluate_all("(all) => all.every(({parentNode: cell}) => cell.scrollWidth <= cell.clientWidth)")

    visit(page, link, "/analysis/effects")
    assert_apart([text for text, _ in texts(page.get_by_role("img", name="loss against model"))])
    assert sorted(axes(page.get_by_role("img", name=f"loss against {rates[0]}"))[0]) == [2e-5, 3e-5, 5e-5]
    visit(page, link, "/trials/0?scale=log")
    assert len([tick for tick in axes(curve_of(page, "loss"))[1] if 0.39 < tick < 0.51]) >= 3
