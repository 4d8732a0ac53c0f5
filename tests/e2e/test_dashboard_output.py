"""A trial's page shows its output as a terminal would, and lists the files that it wrote."""

import os
import shutil
from pathlib import Path

from browsing import card, visit
from playwright.sync_api import expect
from serving import GATED

pytest_plugins = ["browsing"]

SELECT = """(box, words) => {
    const start = box.textContent.indexOf(words);
    getSelection().setBaseAndExtent(box.firstChild, start, box.firstChild, start + words.length);
}"""


def test_bars_and_colours_are_shown_as_a_terminal_leaves_them(project, servers, page):
    script = r"""
        from tqdm import tqdm
        for epoch in tqdm(range(4), desc="epochs", mininterval=0):
            for batch in tqdm(range(30), desc="batches", mininterval=0, leave=False):
                pass
            tqdm.write(f"epoch {epoch} is done", file=sys.stderr)
        for line in range(30):
            print(f"\x1b[33mwarning {line}\x1b[0m", file=sys.stderr)
        sys.stderr.write("1/2 steps\b\b\b\b\b\b\b\b\b2/2 steps\r\nfirst\nsecond\n\x1b[2A\x1b[2Kthird\n\x1b[2K")
        sys.exit("\x1b[1;31mout of memory\x1b[0m")
    """
    project.sweep(python=script, limits={"trials": 1})
    project.run(code=1)
    visit(page, servers.ui().link, "/trials/0")
    ending = [*(f"warning {line}" for line in range(30)), "2/2 steps", "third", "out of memory"]
    lines = page.get_by_role("log").text_content().split("\n")
    assert lines[:4] == [f"epoch {epoch} is done" for epoch in range(4)]
    assert lines[4].startswith("epochs: 100%") and lines[5:] == ending

    stderr = page.get_by_role("alert").locator("pre")
    lines = stderr.text_content().split("\n")
    assert lines[-len(ending) :] == ending
    assert len(lines) <= len(ending) + 5 and not any("[A" in line for line in lines)
    assert stderr.evaluate("(box) => box.scrollTop > 0 && box.scrollHeight - box.scrollTop - box.clientHeight < 2")


def test_selected_text_stays_while_the_log_grows(project, servers, page):
    script = r"""
        printf 'seed 1234\n'; await_file one
        printf 'more\nbar 10%%'; await_file two
        printf '\rbar 90%%'; await_file three
        report '"loss": 1'
    """
    project.sweep(shell=script, limits={"trials": 1})
    visit(page, servers.run().link, "/trials/0")
    log = page.get_by_role("log")
    expect(log).to_have_text("seed 1234")
    log.evaluate(SELECT, "1234")
    project.touch("one")
    expect(log).to_have_text("seed 1234 more bar 10%")
    assert page.evaluate("() => String(getSelection())") == "1234"

    log.evaluate(SELECT, "bar 10%")
    project.touch("two")
    expect(card(page, "Log")).to_contain_text("There is more")
    assert page.evaluate("() => String(getSelection())") == "bar 10%"
    page.evaluate("() => getSelection().removeAllRanges()")
    expect(log).to_have_text("seed 1234 more bar 90%")
    expect(card(page, "Log")).not_to_contain_text("There is more")
    page.close()
    project.touch("three")


def listed(page):
    return card(page, "Files").locator("tbody td:first-child")


def test_files_are_listed_within_bounds_and_no_link_is_followed(project, servers, page, tmp_path_factory):
    outside = tmp_path_factory.mktemp("outside")
    (outside / "private.txt").write_text("not the trial's")
    script = f"""
        mkdir -p checkpoints; printf 12345 > checkpoints/best.pt
        echo hello > "$TRIMTAB_TRIAL_DIR/<b>notes"; ln -s {outside} "$TRIMTAB_TRIAL_DIR/elsewhere"
        report '"loss": 1'
    """
    project.sweep(shell=script, own_folder=True, limits={"trials": 3})
    project.run()
    server = servers.ui()
    report = project.path / project.json("report")["path"]
    for link in (server.link, report.as_uri()):
        visit(page, link, "/trials/0")
        expect(listed(page)).to_have_text(["<b>notes", "elsewhere", "files/checkpoints/best.pt"])
        expect(card(page, "Files").locator("tbody td:nth-child(2)")).to_have_text(["6 B", "a link", "5 B"])
    assert "private.txt" not in report.read_text()

    crowded, replaced = (Path(trial["dir"]) for trial in project.trials()[1:])
    (crowded / "frames").mkdir()
    for number in range(2100):
        (crowded / f"frames/{number}.png").touch()
    (crowded / os.fsdecode(b"odd\xff")).touch()
    os.mkfifo(crowded / "pipe")
    visit(page, server.link, "/trials/1")
    expect(card(page, "Files")).to_contain_text("holds more than is listed")
    kinds = {file["path"]: file["kind"] for file in server.get("/trials/1/files")["files"]}
    assert len(kinds) == 205
    assert kinds.items() >= {"files/checkpoints/best.pt": "file", "odd\ufffd": "file", "pipe": "other"}.items()

    shutil.rmtree(replaced)
    replaced.symlink_to(outside)
    assert server.get("/trials/2/files").items() >= {"files": [], "complete": False}.items()


def test_the_files_of_a_running_trial_appear_when_it_ends(project, servers, page):
    project.sweep(shell=f'echo 1 > model.bin; cd "$PROJECT"\n{GATED}', own_folder=True, limits={"trials": 1})
    run = project.start()
    project.await_states("running")
    visit(page, servers.ui().link, "/trials/0")
    expect(card(page, "Files")).to_contain_text("listed once the attempt ends")
    project.touch("go")
    expect(listed(page)).to_have_text(["files/model.bin"])
    assert run.wait() == 0
