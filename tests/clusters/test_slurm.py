

@pytest.mark.parametrize("signaled", ["every process", "only the agent"])
def test_a_trial_gets_one_sigterm(bed, project, signaled):
    """Sites differ in whom Slurm signals. The trial counts for longer than the agent waits before it sends its own."""
    bed.sweep(
        python="""
            import signal
            signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGTERM})
            trimtab.report(step=1, loss=0)
            signal.sigwait({signal.SIGTERM})
            count = 1
            while signal.sigtimedwait({signal.SIGTERM}, 1):
                count += 1
            with open(os.environ["GATE"] + "/signals", "w") as file:
                print(count, file=file)
        """,
        limits={"trials": 1},
    )
    controller = project.start()
    await_step(project, 1)
    (job,) = jobs_of(project)
    slurm("scancel", job, *(["--batch", "--signal=TERM"] if signaled == "only the agent" else []))
    bed.await_marks("signals", 1)
    project.cli("stop")
    controller.wait()
    assert bed.marks("signals") == ["1"]


def test_a_requeued_gang_saves_together_and_no_rank_is_blamed(bed, project):
    gang_sweep(bed, SAVES_TOGETHER, limits={"trials": 1})
    controller = project.start()
    bed.await_marks("started", 2)
    (job,) = jobs_of(project)
    slurm("scontrol", "requeue", job)
    assert controller.wait() == 0
    (trial,) = project.trials()
    assert trial["metrics"]["saved"] == "[0, 1]"
    assert trial["attempts"][0]["reason"].startswith(f"Slurm job {job} was requeued")


@pytest.mark.parametrize(
    ("workers", "resources", "executor", "cards"),
    [
        (4, {"gpus": 0.5}, {}, "0 1 0 1"),
        (2, {"gpus": 1}, {"options": ["--gpus-per-task=1"]}, "0,1 0,1"),
        (4, {}, {"gres": "gpu:fake:1", "options": ["--nodes=1"]}, "0,1 0,1 0,1 0,1"),
    ],
)
def test_each_worker_gets_its_cards(bed, project, workers, resources, executor, cards):
    script = 'trimtab.report(loss=0, cards=" ".join(gather(os.environ["CUDA_VISIBLE_DEVICES"])))'
    gang_sweep(bed, script, workers, together=True, resources=resources, executor=executor, limits={"trials": 1})
    warned = "is left out" in project.run().stderr
    assert project.trials()[0]["metrics"]["cards"] == cards
    assert warned == ("--nodes=1" in executor.get("options", []))


def test_a_gang_that_slurm_refuses_names_workers_per_host(bed, project):
    gang_sweep(bed, "", 6, executor={"workers_per_host": 6}, limits={"trials": 1})
    project.run(code=1)
    assert "1 node with 6 workers each, which executor.workers_per_host" in project.trials()[0]["reason"]
