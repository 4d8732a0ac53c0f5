"""Scripts written for NNI, under the agent's stand-in for its package. test_nni_package.py has the real one."""

import collections
import re
import signal

from harness import wait_until
from nni_support import notes, of_type, tuner, write_config


def curve(project, trial):
    return [(report["step"], report["metrics"]) for report in project.json("metrics", "sweep.yaml", trial)]


def test_a_script_runs_in_its_own_folder_and_its_first_final_result_stands(project):
    script = """
        from nni.utils import merge_parameter
        note(merge_parameter({"x": 0.0, "n": 0.0, "name": "", "other": 1}, params), nni.get_sequence_id(),
             nni.get_trial_id(), nni.get_experiment_id(), os.environ["CUDA_VISIBLE_DEVICES"], open("data.bin").read())
        open(os.path.join(os.environ["NNI_OUTPUT_DIR"], "model"), "w").close()
        nni.report_intermediate_result(9)
        nni.report_intermediate_result({"default": float("nan"), "step": 40})
        nni.report_final_result(params["x"])
        nni.report_final_result(7)
        nni.report_intermediate_result(8)
    """
    space = {"x": of_type("uniform", 0, 1), "n": of_type("quniform", 2, 2, 1), "name": of_type("choice", "é😀")}
    write_config(project, script, searchSpace=space, trialCodeDirectory="code", trialGpuNumber=0, experimentName="a/b")
    project.write("code/data.bin", "ignored, but there")
    project.write("code/.gitignore", "*.bin")
    (project.path / "trial.py").rename(project.path / "code/trial.py")
    assert project.json("run", "sweep.yaml")["name"] == "a-b"
    first, second = notes(project)
    trial = project.trials()[0]
    assert repr(first[:2]) == repr([{"x": trial["value"], "n": 2.0, "name": "é😀", "other": 1}, 0])
    assert re.fullmatch(r"[A-Za-z]\w{4} [a-z0-9]{8}", " ".join(first[2:4])) and first[2] != second[2]
    assert first[4:] == ["", "ignored, but there"]
    assert curve(project, 0)[:3] == [
        (1, {"default": 9}),
        (2, {"default": "NaN", "step": 40}),
        (2, {"default": trial["value"]}),
    ]
    assert (project.path / trial["dir"] / "model").exists()


def test_the_stand_in_reaches_child_processes_and_no_other_sweep(project):
    script = """
        import multiprocessing
        if __name__ == "__main__":
            child = multiprocessing.get_context("spawn").Process(target=nni.report_final_result, args=(3,))
            child.start()
            child.join()
    """
    write_config(project, script, maxTrialNumber=1)
    project.write("nni/notes.txt", "a folder of that name is no package")
    assert project.json("run", "sweep.yaml")["best"]["value"] == 3
    project.sweep(shell="cd /; python3 -c 'import nni' || report '\"loss\": 1'", limits={"trials": 1})
    project.run("--fresh")


def test_metric_midline(project):
    script = r"""
        record = {"type": "FINAL", "value": json.dumps({"default": 0.5, "note": "it's }"})}
        text = "50%|## \rNNISDK_MEb'" + json.dumps(record) + "'"
        print("NNISDK_MEb'not one'")
        for letter in text:
            os.write(1, letter.encode())
    """
    write_config(project, script, maxTrialNumber=1)
    project.run()
    assert curve(project, 0) == [(1, {"default": 0.5, "note": "it's }"})]


def test_reports_made_while_no_controller_runs_count_once(project):
    script = """
        nni.report_intermediate_result(1)
        await_file("go")
        nni.report_intermediate_result(2)
        nni.report_final_result(3)
        note("done")
    """
    write_config(project, script, maxTrialNumber=1)
    controller = project.start()
    wait_until(lambda: [trial["step"] for trial in project.trials()] == [1])
    controller.send_signal(signal.SIGKILL)
    controller.wait()
    project.touch("go")
    wait_until(lambda: notes(project))
    project.run()
    assert [metrics["default"] for _, metrics in curve(project, 0)] == [1, 2, 3]


def test_batch_gives_whole_sets_and_grid_search_refines(project):
    sets = [{"x": 1, "opt": "sgd"}, {"x": 2}, {"x": 1, "opt": "sgd"}]
    script = "note(params); nni.report_final_result(1)"
    write_config(
        project, script, searchSpace={"all": of_type("choice", *sets)}, tuner=tuner("BatchTuner"), maxTrialNumber=9
    )
    project.run()
    assert [seen for (seen,) in notes(project)] == [trial["params"] for trial in project.trials()] == sets

    space = {"x": of_type("uniform", 0, 8), "c": of_type("choice", "a", "b")}
    write_config(project, searchSpace=space, tuner=tuner("GridSearch"), maxTrialNumber=7)
    project.run("--fresh")
    assert ["{x:g}{c}".format(**trial["params"]) for trial in project.trials()] == [
        "4a",
        "4b",
        "2a",
        "2b",
        "6a",
        "6b",
        "1a",
    ]

    write_config(
        project, searchSpace={"x": of_type("quniform", 2, 10, 5)}, tuner=tuner("GridSearch"), maxTrialNumber=None
    )
    project.run("--fresh")
    assert sorted(trial["value"] for trial in project.trials()) == [2, 5, 10]


def test_hyperband_runs_nnis_brackets_also_across_a_restart(project):
    command = """sed 's/"x"/"default"/' "$TRIMTAB_PARAMS" >> "$TRIMTAB_METRICS" """  # quicker than Python
    advisor = tuner("Hyperband", R=60, exec_mode="serial")
    write_config(project, trialCommand=command, tuner=None, advisor=advisor, trialConcurrency=3, maxTrialNumber=31)
    project.run()
    project.run("--trials", 69)
    trials = project.trials()
    plan = [(27, 2), (9, 6), (3, 20), (1, 60), (12, 6), (4, 20), (1, 60), (6, 20), (2, 60), (4, 60)]
    assert [trial["params"]["TRIAL_BUDGET"] for trial in trials] == [
        budget for count, budget in plan for _ in range(count)
    ]
    best_first = sorted((trial["value"] for trial in trials[:27]), reverse=True)
    assert [trial["params"]["x"] for trial in trials[27:40]] == best_first[:9] + best_first[:3] + best_first[:1]
    assert trials[trials[39]["parent"]]["params"] == {"x": best_first[0], "TRIAL_BUDGET": 20}


def test_bohb_learns_and_gives_whole_budgets(project):
    script = 'assert type(params["TRIAL_BUDGET"]) is int; nni.report_final_result(abs(params["x"] - 0.3))'
    advisor = tuner("BOHB", optimize_mode="minimize", max_budget=3, random_fraction=0)
    write_config(project, script, tuner=None, advisor=advisor, maxTrialNumber=40)
    project.run("--seed", 1)
    late = [trial["value"] for trial in project.trials()[20:] if trial["parent"] is None]
    assert sum(late) / len(late) < 0.2  # random draws give 0.29


PBT_SCRIPT = """
    load, save = params["load_checkpoint_dir"], params["save_checkpoint_dir"]
    past = json.load(open(f"{load}/past")) if os.path.exists(f"{load}/past") else []
    past.append(nni.get_sequence_id())
    assert past != [1], "this member fails"
    nni.report_final_result({"default": params["x"], "past": past})
    os.makedirs(save)
    with open(f"{save}/past", "w") as file:
        json.dump(past, file)
"""


def test_pbt_loads_what_the_parent_saved_after_its_final_result(project):
    write_config(
        project,
        PBT_SCRIPT,
        tuner=tuner("PBTTuner", population_size=4, fraction=0.5),
        trialConcurrency=2,
        maxTrialNumber=12,
    )
    project.run("--seed", 1)
    trials = project.trials()
    assert collections.Counter(trial["state"] for trial in trials) == {"succeeded": 11, "failed": 1}
    for trial in trials[4:]:
        parent, former = trials[trial["parent"]], trials[trial["id"] - 4]
        assert trial["metrics"]["past"] == [*parent["metrics"]["past"], trial["id"]]
        generation = trials[former["id"] // 4 * 4 :][:4]
        assert parent["value"] >= sorted(other["value"] or 0 for other in generation)[2]
        assert parent is not former or trial["params"] == former["params"]


def test_an_assessor_with_the_other_direction_judges_the_curve_alone(project):
    script = """
        for _ in range(3):
            nni.report_intermediate_result(params["x"])
        if params["x"] < 1:
            await_file("never")
        nni.report_final_result(100 - params["x"])
    """
    space = {"x": of_type("choice", 5, 6, 7, 0)}
    assessor = tuner("Medianstop", start_step=2)
    grid = tuner("GridSearch", optimize_mode="minimize")
    write_config(project, script, searchSpace=space, tuner=grid, assessor=assessor, maxTrialNumber=4)
    assert project.json("run", "sweep.yaml")["best"]["value"] == 93
    assert project.states() == ["succeeded"] * 3 + ["stopped"]


def test_curvefitting_stops_by_its_threshold_and_ends_nothing_at_epoch_num(project):
    script = """
        for step in range(1, 13):
            nni.report_intermediate_result(params["x"] * (1 - 0.5**step))
        if params["x"] < 0.8:
            await_file("never")
        nni.report_final_result(params["x"])
    """
    assessor = tuner("Curvefitting", epoch_num=10, threshold=0.8)
    write_config(
        project,
        script,
        searchSpace={"x": of_type("choice", 1, 0.9, 0.5)},
        tuner=tuner("GridSearch"),
        assessor=assessor,
        maxTrialNumber=3,
    )
    project.run()
    assert [(trial["state"], trial["step"]) for trial in project.trials()[:2]] == [("succeeded", 12)] * 2
    assert re.search(r"at step \d+, .* at step 10, no better than 0.7998", project.trials()[2]["reason"])


def test_trials_finish_when_the_experiments_time_is_up(project):
    write_config(project, 'await_file("go"); nni.report_final_result(1)', maxExperimentDuration=7200)
    controller = project.start()
    project.await_states("running")
    assert project.json("status")["limits"]["time"] == 7200
    project.cli("set", "limits.time=1s")  # a limit that was short from the start could pass before any trial began
    wait_until(lambda: project.json("status")["elapsed"] > 1.5)
    project.touch("go")
    assert controller.wait() == 0
    assert (project.states(), project.json("status")["reason"]) == (["succeeded"], "limits.time (1s) is reached")
