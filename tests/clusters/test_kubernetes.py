

def test_a_gang_saves_together_when_one_of_its_pods_is_deleted(bed, project, cluster):
    gang_sweep(bed, SAVES_TOGETHER, limits={"trials": 1, "grace": "100s"})
    controller = project.start()
    bed.await_marks("started", 2)
    (pod,) = [name for name in cluster.living_pods() if "w1-" in name]
    cluster.call("DELETE", f"pods/{pod}")
    assert controller.wait() == 0
    (trial,) = project.trials()
    assert (trial["metrics"]["saved"], outcomes(trial)) == ("[0, 1]", ["preempted", "succeeded"])
    assert trial["attempts"][0]["reason"].startswith("rank 1")


def test_workers_with_fractions_see_only_their_own_card(bed, project):
    script = 'trimtab.report(loss=0, cards=" ".join(gather(os.environ["CUDA_VISIBLE_DEVICES"])))'
    gang_sweep(bed, script, 3, together=True, resources={"gpus": 0.5}, limits={"trials": 1})
    project.run()
    assert project.trials()[0]["metrics"]["cards"] == "0 1 0"
