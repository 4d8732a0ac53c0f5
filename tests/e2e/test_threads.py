"""Trials at once share the cores."""

import json

import pytest

NAMES = ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS", "RAYON_NUM_THREADS")
SHOW = "echo " + " ".join(f"${{{name}:--}}" for name in NAMES)
EIGHT_CPUS = {"type": "local", "cpus": 8}


@pytest.fixture(autouse=True)
def _without_thread_variables(project):
    for name in NAMES:
        project.env.pop(name, None)


def counts_of_trials(project, concurrency, **config):
    limits = {"trials": 3, "concurrency": concurrency}
    project.sweep(shell=SHOW + "; report '\"loss\": 1'", limits=limits, **{"executor": EIGHT_CPUS, **config})
    project.run()
    return {project.cli("logs", trial).stdout.strip() for trial in range(3)}


@pytest.mark.parametrize(
    ("concurrency", "config", "counts"),
    [
        (1, {}, "- - - -"),
        (2, {}, "4 4 4 4"),
        (3, {}, "2 2 2 2"),
        (20, {}, "1 1 1 1"),
        (8, {"executor": {**EIGHT_CPUS, "slots": 2}}, "4 4 4 4"),
        (2, {"resources": {"cpus": 3}}, "3 3 3 3"),
        (2, {"env": {"MKL_NUM_THREADS": 7}}, "4 7 4 4"),
        (2, {"env": {"OMP_NUM_THREADS": 7}}, "7 - - 4"),
        (2, {"setup": "export OMP_NUM_THREADS=7"}, "7 - - 4"),
    ],
)
def test_threads_oversubscribed(project, concurrency, config, counts):
    assert counts_of_trials(project, concurrency, **config) == {counts}


def test_an_inherited_openmp_count_rules_the_libraries_that_follow_it(project):
    project.env["OMP_NUM_THREADS"] = "7"
    assert counts_of_trials(project, 2) == {"7 - - 4"}


def test_only_the_cpus_that_trimtab_may_use_are_shared(project):
    first_cpu = (
        "import os, sys; os.sched_setaffinity(0, [min(os.sched_getaffinity(0))]); os.execv(sys.argv[1], sys.argv[1:])"
    )
    project.program = ["python", "-c", first_cpu, *project.program]
    assert counts_of_trials(project, 2, executor="local") == {"1 1 1 1"}


def test_steps_at_once_share_the_cores_and_a_step_alone_has_them_all(project):
    def step(name, other):
        meet = f"touch {project.path}/{name}.began; until [ -e {project.path}/{other}.began ]; do sleep 0.01; done"
        return {"command": f"{SHOW} > {project.path}/{name}.txt; {meet}", "code": [], "outputs": ["out"]}

    steps = {"a": step("a", "b"), "b": step("b", "a"), "c": step("c", "c")}
    steps["c"]["command"] += "; : ${{ steps.a.outputs.out }} ${{ steps.b.outputs.out }}"
    project.write("p.yaml", json.dumps({"executor": EIGHT_CPUS, "steps": steps}))
    project.cli("run", "p.yaml")
    assert [project.lines(f"{name}.txt") for name in "abc"] == [["4 4 4 4"], ["4 4 4 4"], ["- - - -"]]
