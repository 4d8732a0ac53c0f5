"""Seeded random tests. PIPELINE_SEEDS=N runs more of them."""

import os
import random
import shutil
import subprocess
import time
from collections import Counter

import pytest
from harness import wait_until
from pipelines import contents, output_of, step, sweep

SEEDS = range(int(os.environ.get("PIPELINE_SEEDS", "3")))


class RandomGraph:
    """A pipeline, and a model of what each of its steps is given and produces.

    A step writes the sum of what it reads, modulo a small number, so different inputs often give the same output.
    """

    def __init__(self, rng, size):
        self.rng = rng
        self.files = {}
        self.steps = {}
        self.salt = None  # a file whose number each step adds, though it is no ingredient
        for index in range(size):
            name = f"s{index}"
            self.steps[name] = {"value": 0, "env": 0, "needs": [], "is_sweep": rng.random() < 0.25}
            self.files |= {f"{name}.code": "0", f"{name}.data": "0"}
            self.rewire(name)

    def rewire(self, name):
        earlier = [other for other in self.steps if other < name]
        self.steps[name]["needs"] = sorted(self.rng.sample(earlier, min(len(earlier), self.rng.randint(0, 2))))

    def edit(self):
        name = self.rng.choice(list(self.steps))
        kind = self.rng.choice(["value", "env", "code", "data", "comment", "needs", "unrelated"])
        if kind in ("value", "env"):
            self.steps[name][kind] = self.rng.randint(0, 2)
        elif kind == "comment":
            self.files[f"{name}.code"] += "\n# a comment"
        elif kind == "needs":
            self.rewire(name)
        else:
            self.files[f"{name}.{kind}"] = str(self.rng.randint(0, 2))

    def write(self, pipeline):
        for name, text in self.files.items():
            pipeline.project.write(name, text)
        steps = {}
        for name, keys in self.steps.items():
            inputs = {"value": keys["value"], "data": {"path": f"{name}.data"}}
            inputs |= {other: output_of(other) for other in keys["needs"]}
            terms = ["$value", "$EXTRA", f"$(head -1 {name}.code)", '$(cat "$data")', "${x:-1}"]
            terms += [f'$(cat "${other}/sum")' for other in keys["needs"]]
            terms += [f"$(cat '{self.salt}')"] if self.salt else []
            # The status of expr is 1 when its result is 0.
            command = f'expr \\( {" + ".join(terms)} \\) % 3 > "$out/sum" || [ $? = 1 ]; mkdir "$out/{name}"'
            command += '; report "\\"loss\\": ${x:-1}"'
            common = {"inputs": inputs, "code": [f"{name}.code"], "env": {"EXTRA": keys["env"]}}
            grid = {"trials": 3, "space": {"x": [3, 2, 1]}, "search": "grid"}
            steps[name] = sweep(command, **common, **grid) if keys["is_sweep"] else step(command, **common)
        pipeline.define(**dict(self.rng.sample(list(steps.items()), len(steps))))

    def evaluate(self):
        """For each step, all that it is given, and the folder that it produces."""
        given, sums = {}, {}
        for name, keys in self.steps.items():
            code, data = self.files[f"{name}.code"], self.files[f"{name}.data"]
            received = tuple((other, sums[other]) for other in keys["needs"])
            given[name] = (name, keys["value"], keys["env"], code, data, received)
            own = keys["value"] + keys["env"] + int(code.split()[0]) + int(data) + 1
            sums[name] = (own + sum(number for _, number in received)) % 3
        return given, {name: {"sum": (b"%d\n" % number, False), name: "folder"} for name, number in sums.items()}


def outputs(pipeline):
    return {name: contents(record["outputs"]["out"]) for name, record in pipeline.steps.items()}


@pytest.mark.parametrize("seed", SEEDS)
def test_random_graphs_and_edits(pipeline, seed):
    rng = random.Random(seed)
    graph = RandomGraph(rng, rng.randint(3, 7))
    seen = set()
    for _ in range(12):
        graph.write(pipeline)
        given, expected = graph.evaluate()
        plan = pipeline.plan()
        ran = set(pipeline.run())
        assert outputs(pipeline) == expected
        assert ran == {name for name in given if given[name] not in seen}
        for name, entry in plan.items():
            waits = any(plan[other]["action"] != "reuse" for other in graph.steps[name]["needs"])
            assert entry["action"] == ("depends" if waits else "run" if name in ran else "reuse")
            assert waits or entry["fingerprint"] == pipeline.steps[name]["fingerprint"]
            assert waits or name not in ran or entry["reasons"] == pipeline.steps[name]["reasons"]
        seen.update(given.values())
        for _ in range(rng.randint(1, 2)):
            graph.edit()

    graph.write(pipeline)
    pipeline.run()
    with_cache = outputs(pipeline)
    assert set(pipeline.run("--dir", "empty")) == set(graph.steps)
    assert outputs(pipeline) == with_cache


class CacheModel:
    """What a run of a RandomGraph must do, given its flags and all earlier runs."""

    def __init__(self, graph):
        self.graph = graph
        self.results = {}  # by what a step is given, and then by its count of trials

    def run(self, salt, forced, trials, values, paths):
        """Returns how many trials each step runs, and its sum."""
        started, sums = Counter(), {}
        for name, keys in self.graph.steps.items():
            value = values.get(name, keys["value"])
            code, data = self.graph.files[f"{name}.code"], self.graph.files[paths.get(name, f"{name}.data")]
            received = tuple((other, sums[other]) for other in keys["needs"])
            known = self.results.setdefault((name, value, keys["env"], code, data, received), {})
            if name in forced:
                known.clear()
            wanted = trials if keys["is_sweep"] else 1
            if wanted > max(known, default=0):
                started[name] = wanted - max(known, default=0)
                best = 4 - wanted if keys["is_sweep"] else 1
                own = value + keys["env"] + int(code.split()[0]) + int(data) + best + salt
                known[wanted] = (own + sum(number for _, number in received)) % 3
            sums[name] = known[min(count for count in known if count >= wanted)]
        return started, sums


@pytest.mark.parametrize("seed", SEEDS)
def test_random_limits_forces_and_settings(pipeline, seed):
    rng = random.Random(seed)
    graph = RandomGraph(rng, 4)
    names = list(graph.steps)
    tuned = rng.choice(names)
    graph.steps[tuned]["is_sweep"] = True
    graph.salt = pipeline.side / "salt"
    model = CacheModel(graph)
    for _ in range(15):
        graph.write(pipeline)
        salt, trials = rng.randint(0, 2), rng.randint(1, 3)
        graph.salt.write_text(str(salt))
        forced = [name for name in names if rng.random() < 0.12]
        values = {name: rng.randint(0, 1) for name in names if rng.random() < 0.15}
        paths = {name: f"{rng.choice(names)}.data" for name in names if rng.random() < 0.15}
        flags = [f"--trials={trials}", *(f"--force={name}" for name in forced)]
        flags += [f"--set={name}.value={value}" for name, value in values.items()]
        flags += [f"--set={name}.data={path}" for name, path in paths.items()]

        started, sums = model.run(salt, forced, trials, values, paths)
        plan = pipeline.plan(*flags)
        assert Counter(pipeline.run(*flags)) == started
        assert {name: int(folder["sum"][0]) for name, folder in outputs(pipeline).items()} == sums
        assert all(
            entry["action"] in ("depends", "run" if name in started else "reuse") for name, entry in plan.items()
        )
        if rng.random() < 0.4:
            pipeline.project.cli("set", "--step", tuned, f"limits.retries={rng.randint(0, 2)}")
        if rng.random() < 0.3:
            graph.edit()


@pytest.mark.parametrize("seed", SEEDS)
def test_a_kill_at_any_moment_leaves_no_wrong_entry(pipeline, seed):
    rng = random.Random(seed)
    project = pipeline.project
    cache = project.env["TRIMTAB_CACHE"] = str(pipeline.side / "cache")
    graph = RandomGraph(rng, 4)
    graph.write(pipeline)
    began = time.monotonic()
    pipeline.run()
    whole_run = time.monotonic() - began

    for round_number in range(1, 7):
        for keys in graph.steps.values():
            keys["value"] = round_number
        graph.write(pipeline)
        _, expected = graph.evaluate()
        for _ in range(2):
            run = pipeline.start()
            # The delay only picks the moment; nothing depends on how long it is.
            time.sleep(rng.uniform(0, whole_run * 0.7))
            run.kill()
            run.wait()
            if rng.random() < 0.5:
                wait_until(lambda: project.kill(project.processes()) or not project.processes())
            if rng.random() < 0.3:
                project.cli("gc")
            # A state folder without history sees only what the cache holds.
            plan = pipeline.plan("--dir", "onlooker")
            assert not any("cache is" in reason for entry in plan.values() for reason in entry["reasons"])
            cached = [name for name, entry in plan.items() if entry["action"] == "reuse"]
            if cached:
                pipeline.run("--dir", "onlooker", *(f"--step={name}" for name in cached))
                assert all(contents(pipeline.steps[name]["outputs"]["out"]) == expected[name] for name in cached)
        pipeline.run()
        assert outputs(pipeline) == expected
    assert project.json("gc", "--size", "0")["kept_bytes"] == 0
    assert [name for _, _, names in os.walk(cache) for name in names] == ["locks"]


NAMES = ["a", "b", "ab", "a.c", "B", "1", "a b", "a ", "#a", "!a", "[a]", "a*", "?", "-", "]", "\\", "é", ".a"]
PIECES = [
    *NAMES,
    *["*", "?"] * 6,
    "[ab]",
    "[!a]",
    "[^a-b]",
    "[]a]",
    "[a-]",
    "[b-a]",
    "[[:upper:][:digit:]]",
    "[[:no:]]",
]
PIECES += ["[a", "[a/]", "[\\]]", "\\ ", "\\#", "\\!", "\\*", "\\?", "\\[a]", "\\\\", "*.c", "??"]


def random_rule(rng):
    def part():
        text = "".join(rng.choices(PIECES, k=rng.choice([1, 1, 1, 2])))
        # Versions of git differ on a ** that is only a part of a name.
        return "**" if rng.random() < 0.15 or "**" in text else text

    path = "/".join(part() for _ in range(rng.choice([1, 1, 1, 2, 2, 3])))
    return rng.choice(["", "", "", "!", "!", "/", "!/"]) + path + rng.choice(["", "", "", "/", " ", "/ ", "\r"])


def random_tree(rng, folder, depth):
    folder.mkdir()
    if depth == 0 or rng.random() < 0.3:
        (folder / ".gitignore").write_text("\n".join(random_rule(rng) for _ in range(rng.randint(1, 8))))
    for name in rng.sample(NAMES, 5):
        if depth < 2 and rng.random() < 0.4:
            yield from random_tree(rng, folder / name, depth + 1)
        else:
            (folder / name).touch()
            yield folder / name


@pytest.mark.parametrize("seed", SEEDS)
def test_ignore_rules_agree_with_git(pipeline, seed):
    rng = random.Random(seed)
    root = pipeline.path
    files = {str(path.relative_to(root)) for case in range(150) for path in random_tree(rng, root / f"case{case}", 0)}
    git = [shutil.which("git"), "-c", "core.excludesFile=/dev/null", "-c", "core.ignoreCase=false"]
    subprocess.run([*git, "init", "--template="], cwd=root, check=True, capture_output=True)
    verdict = subprocess.run(
        [*git, "check-ignore", "--stdin", "-z"],
        cwd=root,
        input="\0".join(files),
        text=True,
        capture_output=True,
        check=True,
    )
    ignored = set(verdict.stdout.split("\0")[:-1])
    assert 0.1 < len(ignored) / len(files) < 0.9

    pipeline.define(a=step("true", code="."))
    listed = pipeline.project.json("plan", "pipeline.yaml", "--ingredients", "a")["files"]["code"]
    assert {file["path"] for file in listed} == files - ignored
