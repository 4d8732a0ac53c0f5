"""The dashboard claims only what happened, and acts only on what the user sees."""

import json
import re
import signal
import subprocess
import sys

from browsing import QUICK, SPACE, button, card, expect_chart, expect_message, expect_trials, trial_links, visit
from harness import ROOT, wait_until
from pipelines import output_of, step
from playwright.sync_api import expect
from proxies import Relay
from serving import GATED
from test_gpus import card as gpu_card
from test_gpus import install

pytest_plugins = ["browsing"]

# Prints more than a page keeps of a log, however the log arrives, so that the page names the command for all of it.
LONG_LOG = "seq 40000"
# While one history makes way for another, the server refuses what the page still asks about the first.
REFUSALS = ["status of 400", "status of 404"]
PLACES = "(words) => words.map(({offsetTop, offsetLeft}) => [offsetTop, offsetLeft])"
# Stands in for ssh: each host is a home folder on this machine.
SSH = """
    #!/bin/sh
    while [ $# -gt 1 ] && [ "$1" != -- ]; do shift; done
    [ $# -gt 2 ] || exit 0
    export HOME="$HOSTS/$2"
    shift 2
    mkdir -p "$HOME" && cd && exec sh -c "$*"
"""


def change_limit(page, name, text):
    button(page, f"Change the limit: {name},").press("Enter")
    page.get_by_label(f"Limit: {name}", exact=True).fill(text)
    page.keyboard.press("Enter")


def tick(page, *ids):
    for id in ids:
        page.get_by_label(f"Select trial {id}", exact=True).check()


def row(page, id):
    return page.get_by_role("row").filter(has=page.get_by_role("link", name=f"Trial {id}", exact=True))


def paste(project, command):
    """Runs a command as a user would who pastes it into a shell in another folder."""
    env = {**project.env, "PATH": f"{project.program[0].rpartition('/')[0]}:{project.env['PATH']}"}
    return subprocess.run(["sh", "-c", command], cwd="/", env=env, capture_output=True, text=True, check=True).stdout


def test_an_emptied_limit_is_lifted_or_refused(project, servers, page):
    limits = {"trials": 500, "concurrency": 2, "runs": 600, "time": "1h", "trial_time": "1h", "retries": 2}
    project.sweep(shell=GATED, limits=limits)
    project.cli("add", "sweep.yaml", "x=0.5")
    visit(page, servers.ui().link, "")
    for name in ("Runs", "Time", "Trials", "Time per trial", "Retries"):
        change_limit(page, name, "")
        expect(button(page, f"Change the limit: {name},")).to_have_text("0" if name == "Retries" else "no limit")
    page.tolerated.append("400")
    change_limit(page, "At once", "")
    expect(page.get_by_role("alert")).to_contain_text("no resources bound the number of trials")
    stored = project.json("status")["limits"]
    assert {key: stored[key] for key in limits} == {**dict.fromkeys(limits), "concurrency": 2, "retries": 0}

    project.cli("set", "resources.cpus=1")
    page.keyboard.press("Enter")
    expect(button(page, "Change the limit: At once")).to_have_text("as many as fit")
    change_limit(page, "Trials", "null")
    expect_message(page, "Set limits.trials to 100.")


def test_an_action_reaches_only_the_selected_trials_in_view_and_happens_once(project, servers, page):
    script = "[ $TRIMTAB_TRIAL_ID -lt 3 ] || [ -e mended ] || exit 1; await_file fail-$TRIMTAB_TRIAL_ID; exit 1"
    project.sweep(shell=script, limits={"trials": 5, "concurrency": 5})
    run = project.start()
    project.await_states("running", "running", "running", "failed", "failed")
    project.touch("mended")
    visit(page, servers.ui().link, "/trials")
    selection = page.get_by_role("group", name="Selection")
    tick(page, 0)
    button(page, "Cancel trial 0").click()
    button(page.get_by_role("dialog"), "Cancel trial 0").click()
    expect(row(page, 0)).to_contain_text("canceled")
    expect(page.get_by_label("Select trial 0")).not_to_be_checked()

    tick(page, 0)
    button(page, "running").click()
    expect_trials(page, [2, 1])
    tick(page, 1, 2)
    expect(selection).to_contain_text("2 selected#1, #2")
    project.touch("fail-1")
    expect(selection).to_contain_text("1 selected#2")
    button(page, "running").click()
    expect_trials(page, [4, 3, 2, 1, 0])
    expect(selection).to_have_count(0)

    tick(page, 3, 4)
    button(page, "Retry 2 trials").dblclick()
    project.await_states("canceled", "failed", "running", "running", "running")
    expect(selection).to_have_count(0)
    page.get_by_role("link", name="Trial 1").click()
    button(page, "Retry trial 1").dblclick(delay=50)
    expect_message(page, "Queued trial 1 again")
    assert sum("/retry" in url for url in page.asked) == 2
    expect(page.get_by_role("dialog")).to_have_count(0)
    project.cli("stop")
    assert run.wait() == 130


def test_an_open_page_follows_a_fresh_start_and_its_commands_work_anywhere(project, servers, page):
    def define(word):
        command = f"cat {word}.txt; {LONG_LOG}; echo {word} ${{{{ params.x }}}}; " + """echo '{"loss": 1}' >> """
        project.write(f"{word}.txt", f"read from {word}\n")
        project.sweep(command=command + '"${TRIMTAB_METRICS:-/dev/null}"', limits={"trials": 1})

    project.path = project.path / "it's here"
    project.path.mkdir()
    define("first")
    project.run()
    project.run("--name", "other")
    link = servers.ui().link
    visit(page, link, "/trials/0")
    expect(page.get_by_role("log")).to_contain_text("first")
    define("second")
    page.tolerated += REFUSALS
    project.run("--fresh")
    expect(page.get_by_role("log")).to_contain_text("second")
    expect(card(page, "About")).to_contain_text("echo second")

    log = project.cli("logs", "sweep", 0).stdout
    assert paste(project, card(page, "Log").locator("code").inner_text()) == log
    visit(page, link, "")
    words = card(page, "Best trial").locator("pre span").evaluate_all(PLACES)
    assert words == sorted(words), "the words are in reading order"
    button(card(page, "Best trial"), "Copy the command").click()
    assert paste(project, wait_until(lambda: page.evaluate("() => navigator.clipboard.readText()"))) == log


def test_an_open_page_follows_a_steps_rerun(project, pipeline, servers, page):
    def run(word, *arguments):
        pipeline.side.joinpath("word").write_text(word)
        first = step(f'{LONG_LOG}; cat "$SIDE/word"; : {word[0]}-version')
        pipeline.define(first=first, last=step("echo last", inputs={"data": output_of("first")}))
        pipeline.run(*arguments)

    run("apple")
    page.goto(servers.ui().link + "#/pipeline?step=first")
    expect(page.get_by_role("log")).to_contain_text("apple")
    page.tolerated += REFUSALS
    for word, *arguments in (["banana"], ["berry", "--force", "first"]):
        run(word, *arguments)
        expect(page.get_by_role("log")).to_contain_text(word)
        expect(card(page, "About")).to_contain_text("b-version")
    assert paste(project, card(page, "Log").locator("code").inner_text()).endswith("berry")


def test_without_a_controller_ended_trials_do_not_run_on(project, servers, page):
    project.sweep(shell=GATED, limits={"trials": 2, "concurrency": 2})
    run = project.start()
    wait_until(lambda: [trial["step"] for trial in project.trials()] == [1, 1])
    server = servers.ui()
    visit(page, server.link, "")
    run.send_signal(signal.SIGKILL)
    expect(card(page, "Trials")).to_contain_text("2 uncollected")
    project.touch("go-0")
    expect(row(page, 0)).to_contain_text("ended after its controller")
    expect(row(page, 0).locator(".state")).to_have_text("ended")
    expect(row(page, 1).locator(".state")).to_have_text("running")
    expect(card(page, "Hosts and GPUs")).to_contain_text("1 trial")
    project.touch("go-1")
    expect(row(page, 1).locator(".state")).to_have_text("ended")
    expect(card(page, "Hosts and GPUs")).to_contain_text("No trial is known to be running")

    spent = server.get("/overview")["compute"]["spent"]
    project.run()
    expect(card(page, "Trials")).to_contain_text("2 succeeded")
    assert server.get("/overview")["compute"]["spent"] == spent


def test_a_studys_page_promises_no_run(project, servers, page):
    script = "import trimtab; s = trimtab.Study({'x': [1, 2, 3]}, dir='.trimtab/sweep'); s.tell(s.ask(), 1.0); s.ask()"
    line = [sys.executable, "-c", f"{script}; print(flush=True); input()"]
    env = {**project.env, "PYTHONPATH": str(ROOT / "python")}
    with subprocess.Popen(line, cwd=project.path, env=env, stdin=-1, stdout=-1) as study:
        study.stdout.readline()
        link = servers.ui().link
        visit(page, link, "")
        expect(card(page, "Trials")).to_contain_text("1 running")
        expect(button(page, re.compile("Stop|Add|Change"))).to_have_count(0)
        study.kill()
    expect(page.locator(".title")).to_contain_text("its program ended without closing it")
    expect(row(page, 1)).to_contain_text("the next Study asks for it again")
    for path in ("", "/trials", "/trials/1", "/analysis/curves"):
        visit(page, link, path)
        expect(page.get_by_role("main")).not_to_contain_text("trimtab run")


def test_an_edited_space_hides_nothing_in_a_comparison_or_a_copy(project, servers, page):
    space = {"x": [0.5], "gone": ["p", "q"], "kind": ["a"], "epochs": 3}
    project.sweep(shell=QUICK, space=space, search="grid")
    project.run()
    project.sweep(shell=QUICK, space={"x": [0.5], "kind": ["b", "c"], "epochs": 30, "fresh": 1}, limits={"trials": 2})
    project.run("--accept-changes")
    link = servers.ui().link
    visit(page, link, "/compare?ids=0,1&rows=differences")
    expect(card(page, "Side by side").get_by_role("row", name="gone").get_by_role("cell")).to_have_text(
        [trial["params"]["gone"] for trial in project.trials()[:2]]
    )
    visit(page, link, "/trials/0")
    button(page, "Copy, edit and add").click()
    for change in ("epochs was 3, and will be 30", "kind was a", "is no longer passed", "fresh is new, and will be 1"):
        expect(page.get_by_role("dialog").get_by_role("note")).to_contain_text(change)


def test_a_read_only_link_cannot_steer_another_server(project, servers, page):
    project.sweep(shell=QUICK, limits={"trials": 1})
    project.run()
    project.env["TRIMTAB_UI_TOKEN"] = token = "0123456789abcdef"
    reading, steering = servers.ui("--read-only"), servers.ui()
    assert token not in reading.link
    assert reading.token == servers.ui("--read-only").token
    assert reading.raw("GET", "/metrics", Authorization=f"Bearer {token}").status == 200
    refusal = steering.raw("POST", "/api/v1/experiments/sweep/retry", Authorization=f"Bearer {reading.token}")
    assert refusal.status == 403
    visit(page, steering.link.replace(token, reading.token), "")
    expect(page.get_by_text("Live, read-only")).to_be_visible()
    expect(button(page, "Add a trial")).to_have_count(0)


def test_paging_and_back_keep_the_scroll_position(project, servers, page):
    def top():
        return page.evaluate("() => Math.round(scrollY)")

    project.sweep(shell=QUICK, space=SPACE)
    project.write("old.json", json.dumps([{"params": {"x": 0.5, "kind": "a"}, "value": id} for id in range(55)]))
    project.cli("import", "sweep.yaml", "old.json")
    visit(page, servers.ui().link, "/trials")
    expect(trial_links(page)).to_have_count(50)
    button(page, "Next page").click()
    expect_trials(page, range(4, -1, -1))
    button(page, "Previous page").click()
    expect(trial_links(page)).to_have_count(50)
    expect(button(page, "Next page")).to_be_in_viewport()

    page.evaluate("() => scrollTo(0, 700)")
    page.get_by_role("link", name="Trial 25").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("Trial 25")
    assert top() == 0
    page.go_back()
    wait_until(lambda: top() == 700, "the old position")

    # A position that is saved just after the address has changed is not the new page's.
    page.keyboard.press("Shift")  # any key ends the restoring, during which nothing is saved
    page.get_by_role("link", name="Trial 25").evaluate("(link) => { link.click(); document.body.click(); }")
    expect(page.get_by_role("heading", level=1)).to_have_text("Trial 25")
    assert page.evaluate("() => history.state?.top ?? 0") == 0


def test_gangs_on_the_gpus_of_several_hosts(project, servers, page, tmp_path_factory):
    project.env["HOSTS"] = str(tmp_path_factory.mktemp("hosts"))
    project.write("bin/ssh", SSH).chmod(0o755)
    install(project, "nvidia-smi", [gpu_card(), gpu_card()])
    project.sweep(
        shell=f'{LONG_LOG}; echo "worker $RANK on $CUDA_VISIBLE_DEVICES"\n{GATED}',
        executor={"type": "ssh", "hosts": [{"name": name, "address": "127.0.0.1"} for name in ("east", "west")]},
        resources={"workers": 4, "gpus": 1},
        limits={"trials": 1},
    )
    run = project.start()
    wait_until(lambda: [trial["step"] for trial in project.trials()] == [1])
    server = servers.ui()
    page.tolerated.append("net::ERR_")
    with Relay(server.port) as relay:
        link = relay.link_to(server)
        visit(page, link, "")
        expect(card(page, "Hosts and GPUs")).to_contain_text("2 hosts, 4 GPUs in use")
        visit(page, link, "/trials/0")
        expect(card(page, "Attempts")).to_contain_text(re.compile("(?=.*east.* GPU 0)(?=.*west.* GPU 1)"))
        page.get_by_label("Worker").select_option("3")
        expect(page.get_by_role("log")).to_contain_text("worker 3 on")
        assert "worker 3 on" in paste(project, card(page, "Log").locator("code").inner_text())

        # Nothing is known of other hosts while no controller asks them.
        relay.drop()
        run.send_signal(signal.SIGKILL)
        expect(page.locator(".title .state")).to_have_text("unknown")
        assert project.trials()[0]["duration"] == project.trials()[0]["duration"]
        project.touch("go")
        project.run()
        expect(page.locator(".title .state")).to_have_text("succeeded")
        visit(page, link, "/analysis/timeline")
        expect_chart(card(page, "Timeline"))
        page.close()
