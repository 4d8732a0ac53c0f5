"""NNI's configs and search spaces mean what they meant."""

import collections
import json
import math
import statistics

import pytest
from nni_support import of_type, tuner, write_config

V1 = """
authorName: me
trialConcurrency: 2
maxExecDuration: 1.5H
maxTrialNum: 7
searchSpacePath: space.json
useAnnotation: false
tuner: {builtinTunerName: TPE, classArgs: {optimize_mode: maximize}}
"""
ROLE = "command: python3 trial.py, gpuNum: 1, cpuNum: 2, memoryMB: 512, image: mine"


def samples(project, space, count):
    project.write("space.json", json.dumps(space))
    return project.json("check", "space.json", "--sample", count)["samples"]


def convert(project, **fields):
    write_config(project, **fields)
    return project.json("convert", "sweep.yaml")


def convert_v1(project, rest):
    project.write("space.json", json.dumps({"x": of_type("uniform", 0, 1)}))
    project.write("sweep.yaml", V1 + rest)
    return project.json("convert", "sweep.yaml")


def warnings(project):
    return "\n".join(project.json("check", "sweep.yaml")["warnings"])


@pytest.mark.parametrize(
    ("definition", "shares"),
    [
        (of_type("randint", 0.5, 4), {"1": 1 / 3, "2": 1 / 3, "3": 1 / 3}),
        (of_type("quniform", 1, 4, 1), {"1.0": 1 / 6, "2.0": 1 / 3, "3.0": 1 / 3, "4.0": 1 / 6}),
        (of_type("quniform", 2, 10, 5), {"2.0": 0.5 / 8, "5.0": 5 / 8, "10.0": 2.5 / 8}),
        (of_type("quniform", 2, 1, 1), {"1.0": 0.5, "2.0": 0.5}),
        (of_type("quniform", 0.5, 0.9, 2), {"0.5": 1}),
        (of_type("qloguniform", "1", 30, 10), {"1.0": 0.473, "10.0": 0.323, "20.0": 0.150, "30.0": 0.054}),
        (of_type("qnormal", 0, 1, 4), {"-4.0": 0.023, "0.0": 0.954, "4.0": 0.023}),
        (of_type("qlognormal", 0, 0.2, 2), {"0.0": 0.5, "2.0": 0.5}),
        (
            of_type("choice", 1, 2.0, None, [3], {"a": True}),
            dict.fromkeys(["1", "2.0", "None", "[3]", "{'a': True}"], 0.2),
        ),
    ],
)
def test_discrete_types_have_nnis_values_types_and_odds(project, definition, shares):
    counts = collections.Counter(repr(sample["x"]) for sample in samples(project, {"x": definition}, 5000))
    assert {value: count / 5000 for value, count in counts.items()} == pytest.approx(shares, abs=0.025)


def test_continuous_types(project):
    space = {kind: of_type(kind, 2, 8) for kind in ("uniform", "loguniform", "normal", "lognormal")}
    drawn = samples(project, space, 5000)
    median = {kind: statistics.median(sample[kind] for sample in drawn) for kind in space}
    median["lognormal"] = math.log(median["lognormal"])
    assert median == pytest.approx({"uniform": 5, "loguniform": 4, "normal": 2, "lognormal": 2}, abs=0.45)


def test_nested_choices_reach_the_trial_nested(project):
    penalty = of_type("choice", {"_name": "none"}, {"_name": "l2", "size": of_type("choice", 0.5)})
    branches = [
        {"_name": "conv", "size": of_type("choice", 3), "conv.size": 1},
        {"_name": "conv", "size": of_type("choice", 5)},
        {"_name": "dense", "size": 7, "penalty": penalty},
    ]
    space = {"layer": of_type("choice", *branches), "fixed": [1], "group": {"a": of_type("choice", 1), "b": 2}}
    drawn = samples(project, space, 200)
    assert all(sample == {"layer": sample["layer"], "fixed": [1], "group": {"a": 1, "b": 2}} for sample in drawn)
    assert sorted({json.dumps(sample["layer"]) for sample in drawn}) == [
        '{"_name": "conv", "size": 3, "conv.size": 1}',
        '{"_name": "conv", "size": 5}',
        '{"_name": "dense", "size": 7, "penalty": {"_name": "l2", "size": 0.5}}',
        '{"_name": "dense", "size": 7, "penalty": {"_name": "none"}}',
    ]


def test_yaml_is_read_as_nni_reads_it(project):
    project.write(
        "sweep.yaml",
        """
        SEARCH_SPACE:
          x: {_type: choice, _value: [yes, 010, 1e-3, 1.0e-3, 1_000, 'no', !!float 1e-4]}
          y: {_type: loguniform, _value: [1e-7, 1e-7]}
        trial_command: echo
        trialConcurrency: 1
        trialConcurrency: 3
        tuner: {name: tpe}
        trainingService: {platform: local}
        """,
    )
    checked = project.json("check", "sweep.yaml")
    assert repr(checked["space"]["x"]["values"]) == repr([True, 8, "1e-3", 0.001, 1000, "no", 0.0001])
    assert checked["samples"][0]["y"] == 1e-7
    assert "1e-3 reaches the trial as text" in warnings(project)
    assert "appears twice, and the later one counts" in warnings(project)
    project.write("native.yaml", project.cli("convert", "sweep.yaml").stdout)
    native = project.json("check", "native.yaml")
    assert (native["format"], repr(native["samples"])) == ("trimtab", repr(checked["samples"]))
    assert project.json("convert", "native.yaml")["limits"] == {"trials": "none", "concurrency": 3}


@pytest.mark.parametrize(
    ("given", "goal", "search"),
    [
        (tuner("TPE"), "minimize", "tpe"),
        (tuner("TPE", tpe_args={"n_startup_jobs": 5}), "minimize", {"name": "tpe", "startup_trials": 5}),
        (tuner("anneal"), "minimize", "anneal"),
        (tuner("Anneal", optimize_mode="maximize"), "maximize", "anneal"),
        (tuner("Evolution"), "maximize", {"name": "evolution", "population": 32}),
        (tuner("SMAC", optimize_mode="minimize"), "minimize", "smac"),
        (tuner("GPTuner", cold_start_num=3), "maximize", {"name": "gp", "startup_trials": 3}),
        (tuner("DNGO"), "maximize", "gp"),
        (tuner("MetisTuner", no_resampling=False), "maximize", {"name": "metis", "resample": True}),
        (tuner("PBT", factor=0.1), "maximize", {"name": "generations", "population": 10, "perturb": 0.1}),
        (tuner("GridSearch"), "maximize", {"name": "grid", "refine": True}),
    ],
)
def test_each_tuner_has_its_own_direction(project, given, goal, search):
    native = convert(project, tuner=given)
    assert (native["objective"], native["search"]) == ({"metric": "default", "goal": goal, "passes": "last"}, search)


def test_a_config_as_nnis_python_api_writes_it(project):
    native = convert(project, assessor={"name": "_none_"}, advisor={"name": "_none_", "classArgs": {}})
    assert (native["search"], native.get("scheduler")) == ("random", None)


def test_a_config_in_json_has_jsons_numbers(project):
    assert convert(project, searchSpace={"x": of_type("choice", 1e-7)})["space"]["x"]["values"] == [1e-7]


def test_a_distribution_that_is_never_drawn_is_named(project):
    write_config(project, searchSpace={"x": of_type("choice", {"size": of_type("randint", 1, 9)})})
    assert "nothing is drawn within 'searchSpace.x._value[0]'" in warnings(project)


def test_a_batchs_sets_may_have_names(project):
    sets = [{"_name": "small", "size": 1}, {"_name": "large", "size": 9}]
    write_config(project, searchSpace={"all": of_type("choice", *sets)}, tuner=tuner("Batch"))
    drawn = project.json("check", "sweep.yaml", "--sample", 50)["samples"]
    assert all(one in drawn for one in sets) and all(one in sets for one in drawn)


@pytest.mark.parametrize(
    ("line", "needs_bash"),
    [
        ("python3 trial.py --name 'a b'", False),
        ("set -o pipefail; python3 trial.py | tee log", True),
        ("module load cuda && python3 trial.py", True),
        ("time python3 trial.py", True),
    ],
)
def test_more_than_one_plain_program_runs_under_bash(project, line, needs_bash):
    assert convert(project, trialCommand=line)["command"] == (["bash", "-c", line] if needs_bash else line)


def test_a_machine_that_is_listed_twice_has_the_gpus_of_both(project):
    machines = [{"host": "a.invalid", "user": "me@lab", "port": 23, "gpuIndices": cards} for cards in ("0,1", "1,2")]
    native = convert(project, trialGpuNumber=1, trainingService={"platform": "remote", "machineList": machines})
    assert native["executor"]["hosts"] == [{"name": "ssh://me%40lab@a.invalid:23", "gpus": [0, 1, 2]}]
    assert "machineList[1]' is a machine that is listed already" in warnings(project)


def test_what_counts_otherwise_than_it_is_written_is_named(project):
    assessor = {**tuner("Curvefitting", threshold=1.2), "className": "mine.Own"}
    assert convert(project, tuner=tuner("PBT", fraction=0.9), assessor=assessor)["scheduler"]["threshold"] == 1
    for text in ("fraction' counts as 0.5", "threshold' counts as 1", "no effect here: 'assessor.className'"):
        assert text in warnings(project)


def test_v1_may_have_empty_sections_and_those_of_other_platforms(project):
    rest = """
trainingServicePlatform: local
multiPhase: 0
assessor: {}
trial: {command: python3 trial.py}
machineList: [{ip: a.invalid}]
paiConfig: {host: a.invalid}
"""
    assert not {"scheduler", "executor"} & set(convert_v1(project, rest))
    assert "no effect here: 'authorName', 'machineList', 'paiConfig'" in warnings(project)


@pytest.mark.parametrize("folder", ["$NNI_OUTPUT_DIR", '"$NNI_OUTPUT_DIR"'])
def test_a_folder_that_the_name_would_split_is_named(project, folder):
    write_config(project, experimentName="my sweep", trialCommand=f"python3 trial.py --out {folder}")
    assert ("in quotes" in warnings(project)) == ('"' not in folder)


def test_what_has_no_effect_is_named(project):
    service = {"platform": "local", "maxTrialNumberPerGpu": 2, "reuseMode": True}
    write_config(project, nniManagerIp="x", tuner=tuner("GP", kappa=3), trainingService=service)
    assert "no effect here: 'tuner.classArgs.kappa', 'trainingService.reuseMode', 'nniManagerIp'" in warnings(project)
    assert "'trainingService.maxTrialNumberPerGpu' has no effect without 'trialGpuNumber'" in warnings(project)


@pytest.mark.parametrize(
    ("fields", "complaint"),
    [
        ({"trialConcurency": 1}, "did you mean 'trialConcurrency'"),
        ({"maxExecDuration": "1h"}, "without 'trainingServicePlatform' calls it 'maxExperimentDuration'"),
        ({"tuner": None}, "'tuner' is missing"),
        ({"advisor": tuner("BOHB")}, "both a tuner and an advisor"),
        ({"trialCommand": None}, "'trialCommand' is missing"),
        ({"maxExperimentDuration": "1h30m"}, "one of the units"),
        ({"searchSpaceFile": "none.json"}, "must be a file that can be read"),
        ({"searchSpace": {"x": of_type("loguniform", -9, -2)}}, "values, not exponents"),
        ({"searchSpace": {"x": of_type("layer_choice", "a")}}, "architecture search"),
        ({"searchSpace": {}}, "nothing to tune"),
        ({"experimentType": "nas"}, "architecture search"),
        ({"tuner": tuner("PPOTuner")}, "architecture search"),
        ({"pruner": {"sparsity": 0.5}}, "model compression"),
        ({"useAnnotation": True}, "write the space into a file"),
        ({"tuner": tuner("Batch")}, "one choice, whose options are maps"),
        ({"trainingService": {"platform": "aml", "dockerImage": "x"}}, "executors local, ssh, kubernetes or slurm"),
    ],
)
def test_refusals_say_what_to_do(project, fields, complaint):
    write_config(project, **fields)
    assert complaint in project.cli("check", "sweep.yaml", code=2).stderr


@pytest.mark.parametrize(
    "fields",
    [
        {"trialCodeDirectory": "absent"},
        {"tuner": tuner("TPE", optimise_mode="maximize")},
        {"trainingService": {"platform": "remote", "machineList": [{"host": "a.invalid", "sshKeyFile": "absent"}]}},
    ],
)
def test_what_only_a_run_needs_is_a_warning_for_check(project, fields):
    write_config(project, **fields)
    warning = warnings(project).split(": ", 1)[1].split(";")[0]
    assert warning in project.run(code=2).stderr


def test_v1_remote_keeps_its_passwords_in_the_file(project):
    machines = """
trainingServicePlatform: remote
maxTrialDuration: 60
trial: {command: "source env.sh && python3 trial.py", codeDir: ., gpuNum: 1}
machineList:
  - {ip: a.invalid, username: me, passwd: 12345, gpuIndices: "0,2", maxTrialNumPerGpu: 2, pythonPath: /opt/bin/python3}
  - {ip: a.invalid, username: me, port: 2222, useActiveGpu: yes, maxTrialNumPerGpu: 2}
"""
    native = convert_v1(project, machines)
    assert native["command"] == ["bash", "-c", "source env.sh && python3 trial.py"]
    assert native["limits"] == {"trials": 7, "concurrency": 2, "time": "90m", "drain": True, "trial_time": "1m"}
    assert native["resources"] == {"gpus": 0.5}
    assert native["executor"] == [
        {
            "type": "ssh",
            "password_from": f"{project.path}/sweep.yaml#machineList[0].passwd",
            "path": "/opt/bin",
            "hosts": [{"name": "me@a.invalid", "gpus": [0, 2]}],
        },
        {"type": "ssh", "hosts": [{"name": "ssh://me@a.invalid:2222", "use_busy_gpus": True}]},
    ]


def test_kubeflows_replicas_become_workers(project):
    native = convert_v1(
        project,
        f"""
trainingServicePlatform: kubeflow
trial: {{codeDir: ., master: {{replicas: 1, {ROLE}}}, worker: {{replicas: 2, {ROLE}}}}}
kubeflowConfig: {{operator: pytorch-operator, namespace: lab, nfs: {{server: {{placeholder}}, path: /x}}}}
""",
    )
    assert native["executor"] == {"type": "kubernetes", "namespace": "lab", "image": "mine"}
    assert native["resources"] == {"gpus": 1, "cpus": 2, "memory": "512MB", "workers": 3}


def test_a_framework_and_a_hybrid(project):
    native = convert_v1(
        project,
        f"""
trainingServicePlatform: frameworkcontroller
trial: {{codeDir: ., taskRoles: [{{name: worker, taskNum: 1, {ROLE}}}]}}
frameworkcontrollerConfig: {{serviceAccountName: barrier}}
""",
    )
    assert (native["executor"]["kind"], native["executor"]["service_account"]) == ("frameworkcontroller", "barrier")
    services = [
        {"platform": "local"},
        {"platform": "remote", "machineList": [{"host": "a.invalid"}]},
        {"platform": "dlc"},
    ]
    assert [one["type"] for one in convert(project, trainingService=services)["executor"]] == ["local", "ssh"]
    assert "'dlc' is a vendor's cloud, which trimtab does not submit to, so it is left out" in warnings(project)
