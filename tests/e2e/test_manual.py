"""The docs and examples/ are tried as they stand, so that they cannot go stale. manual.py says how each block is."""

import re
import shlex
import shutil
import subprocess
from functools import cache

import pytest
from harness import BINARY, ROOT
from manual import PAGES, Reader, blocks_of, check_build_command, commands_in, prose_of

# Examples that need PyTorch or a cluster, and the tests that run them.
HEAVY_EXAMPLES = {
    "ddp": "tests/torch/test_ddp_example.py",
    "pbt": "tests/torch/test_pbt_example.py",
    "kubernetes": "tests/clusters/test_kubernetes.py",
}
EXAMPLES = sorted(folder.name for folder in (ROOT / "examples").iterdir() if folder.name not in HEAVY_EXAMPLES)
# test_guide.py and recipes.py follow the other two pages more strictly, without the stand-ins in reader/.
REFERENCE_PAGES = [page for page in PAGES if blocks_of(page) and page.name not in ("guide.md", "recipes.md")]


@pytest.fixture
def reader(project):
    made = Reader(project)
    yield made
    made.close()


@pytest.mark.parametrize("page", REFERENCE_PAGES, ids=lambda page: page.name)
def test_every_block_works(reader, page):
    # A script comes before the config that names it, wherever it stands on the page.
    for block in sorted(blocks_of(page), key=lambda block: not re.match(r"# \w+\.py", block.text)):
        print(f"{page.name}:{block.line}")
        reader.follow(block)
    reader.finish()


@cache
def help_of(*command):
    return subprocess.run([BINARY, *command, "--help"], capture_output=True, text=True, check=True).stdout


def commands_listed_in(text):
    return set(re.findall(r"^  ([a-z]+)\b", text.split("Examples:")[0], re.MULTILINE))


def mentions_in(page):
    """The command lines that the page's prose and tables quote."""
    prose = prose_of(page)
    quoted = [" ".join(span.split()) for span in re.findall(r"`([^`]+)`", prose)]
    if page.name == "commands.md":
        tables = re.findall(r"^\| Command \|.*?\n\n", prose, re.MULTILINE | re.DOTALL)
        cells = re.findall(r"^\| (`.*?) \|", "".join(tables), re.MULTILINE)
        quoted += ["trimtab " + span for span in re.findall(r"`([^`]+)`", "".join(cells))]
    return quoted


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_command_and_flag_in_the_prose_exists(page):
    for mention in mentions_in(page):
        if re.match(r"make [a-z-]+$|python (bench|scripts|tests)/|tests/\S+\.sh ", mention):
            assert check_build_command(mention), mention
        found = re.match(r"trimtab (?!agent|nnictl)([a-z]+)(.*)", mention.split(" -- ")[0])
        if found:
            assert found[1] in commands_listed_in(help_of()), mention
            for flag in re.findall(r"(?<![\w-])--?[a-z][a-z-]*", found[2]):
                assert re.search(rf"{flag}(?![\w-])", help_of(found[1])), mention


def test_every_command_is_documented():
    documented = set(re.findall(r"`(?:trimtab )?([a-z]+)\b", prose_of(ROOT / "docs/commands.md")))
    assert commands_listed_in(help_of()) - documented == set()


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", prose_of(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: page.name)
def test_every_link_within_the_project_leads_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!\w+:)([^)#]*)#?([^)]*)\)", re.sub(r"`[^`]*`", "", prose_of(page))):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors_of(target), f"{path}#{anchor}"


@pytest.mark.parametrize("name", EXAMPLES)
def test_an_example_runs(reader, name):
    """Each config with the commands in its opening comment, and each script that tunes by itself; for two trials."""
    place = reader.project.path
    shutil.copytree(ROOT / "examples", place / "examples", ignore=shutil.ignore_patterns(".*", "rows"))
    commands = []
    for file in sorted((place / "examples" / name).iterdir()):
        path = shlex.quote(str(file.relative_to(place)))
        if file.suffix in (".yaml", ".yml"):
            told = "\n".join(re.findall(r"^#   (\S.*)", file.read_text(), re.MULTILINE))
            commands += commands_in(told) or [f"trimtab run {path}"]
        elif file.suffix == ".py" and "trimtab.tune(" in file.read_text():
            commands.append(f"python {path} 2")
    assert commands
    for command in commands:
        reader.shell(command + (" --trials 2" if command.startswith("trimtab run") else ""))


@pytest.mark.parametrize("name", HEAVY_EXAMPLES)
def test_a_heavy_example_has_a_test_of_its_own(name):
    assert f"examples/{name}" in (ROOT / HEAVY_EXAMPLES[name]).read_text()
