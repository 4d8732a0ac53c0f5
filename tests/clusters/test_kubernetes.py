"""What only Kubernetes does to a trial."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest
from collective import SAVES_TOGETHER, gang_sweep
from harness import BINARY, ROOT, wait_until
from interruption import SAVES_WHEN_TOLD, await_reason, await_step, outcomes, steps
from kube_api import IMAGE
from kube_operators import AdaptDl, FrameworkController

REPORTS_ONCE = "report '\"loss\": 1'"


@pytest.fixture(autouse=True)
def cluster(bed):
    return bed.cluster


def sweep(project, shell, *, limits=None, resources=None, **executor):
    project.sweep(
        shell=shell,
        executor={"type": "kubernetes", "image": IMAGE, **executor},
        limits={"trials": 1, **(limits or {})},
        resources=resources or {},
    )


def only_pod(cluster):
    (name,) = cluster.living_pods()
    return name


def make_image(name, tree, *, bare=False):
    command = [ROOT / "tests/beds/kubernetes.sh", "bare-image" if bare else "image", os.environ["TRIMTAB_BED_DIR"]]
    subprocess.run([*command, name, tree], check=True, capture_output=True)
    return f"localhost/{name}:testbed"


def test_k8s_metrics_lost(project):
    """With so long a grace, a pod that did not leave at once would be found left behind."""
    shell = """
        [ "$TRIMTAB_TRIAL_ID" = 1 ] && exec echo '{"loss": 1}'
        for step in $(seq 500); do report "\\"step\\": $step, \\"loss\\": $step"; done
    """
    sweep(project, shell, limits={"trials": 2, "concurrency": 2, "grace": "1h"})
    project.run()
    complete, silent = project.trials()
    assert complete["value"] == 500
    assert steps(project) == [(step, 0) for step in range(1, 501)]
    assert silent["state"] == "failed"
    assert "without reporting the objective 'loss'" in silent["reason"]


def test_k8s_sidecar_in_a_locked_down_pod(project):
    proxy = {"name": "proxy", "image": IMAGE, "command": ["sh", "-c", "trap exit TERM; sleep inf & wait"]}
    trial = {"name": "trial", "securityContext": {"readOnlyRootFilesystem": True}, "env": [{"name": "A", "value": "7"}]}
    pod = {"spec": {"securityContext": {"runAsUser": 1000, "runAsNonRoot": True}, "containers": [proxy, trial]}}
    sweep(project, 'report "\\"loss\\": $((A + $(id -u)))"', pod=pod)
    project.run()
    assert project.trials()[0]["value"] == 1007


@pytest.mark.parametrize("how", ["deleted", "evicted"])
def test_a_trial_whose_pod_is_taken_away_goes_on_from_its_last_checkpoint(project, cluster, how):
    sweep(project, SAVES_WHEN_TOLD)
    controller = project.start()
    await_step(project, 1)
    pod = only_pod(cluster)
    if how == "deleted":
        cluster.call("DELETE", f"pods/{pod}")
    else:
        cluster.create(f"pods/{pod}/eviction", pod, apiVersion="policy/v1", kind="Eviction")
    assert controller.wait() == 0

    (trial,) = project.trials()
    assert (trial["value"], outcomes(trial)) == (2, ["preempted", "succeeded"])
    assert f"pod {pod} was {how}" in trial["attempts"][0]["reason"]
    assert steps(project) == [(1, 0), (2, 0), (3, 1)]


def test_storage_keeps_what_a_pod_saved_while_no_controller_ran(project, cluster, tmp_path_factory):
    volume = tmp_path_factory.mktemp("volume")
    cluster.claim("work", volume)
    sweep(project, SAVES_WHEN_TOLD, storage="work")
    controller = project.start()
    await_step(project, 1)
    controller.kill()
    controller.wait()
    cluster.call("DELETE", f"pods/{only_pod(cluster)}", {"gracePeriodSeconds": 5})
    wait_until(lambda: not cluster.items("pods"), "the pod to be gone")
    project.run()
    assert project.trials()[0]["value"] == 2
    assert steps(project) == [(1, 0), (2, 0), (3, 1)]
    assert list(volume.glob("experiments/*/*")) == []


def test_running_out_of_memory_fails_the_trial(project):
    sweep(project, "python3 -c 'bytes(1) * 2**30'", resources={"memory": "100MB"})
    project.run(code=1)
    assert "out of memory (OOMKilled)" in project.trials()[0]["reason"]


@pytest.mark.parametrize(
    ("executor", "words"),
    [
        ({"image": "localhost/absent:1", "start_patience": "1s"}, "cannot pull the image localhost/absent:1"),
        ({"image": "localhost/pause:testbed"}, "has no sh"),
        ({"service_account": "absent", "start_patience": "1s"}, 'serviceaccount "absent" not found'),
        ({"pod": {"spec": {"nodeSelecter": {}}}}, 'unknown field "spec.template.spec.nodeSelecter"'),
        ({"namespace": "default"}, 'cannot create resource "jobs"'),
        ({"context": "absent"}, "absent"),
    ],
)
def test_a_pod_that_cannot_start_fails_with_the_clusters_words(project, executor, words):
    sweep(project, REPORTS_ONCE, **executor)
    project.run(code=1)
    (trial,) = project.trials()
    assert trial["state"] == "failed"
    assert words in trial["reason"]


def test_a_pod_waits_with_its_reason_for_a_quota_and_for_a_node(project, cluster):
    cluster.create("resourcequotas", "none", spec={"hard": {"pods": "0"}})
    wait_until(lambda: cluster.items("resourcequotas")[0]["status"], "the quota to take effect")
    sweep(project, REPORTS_ONCE, resources={"gpus": 5}, start_patience="1s")
    controller = project.start()
    await_reason(project, "exceeded quota")
    cluster.call("DELETE", "resourcequotas/none")
    await_reason(project, "Insufficient nvidia.com/gpu")
    project.cli("stop")
    assert controller.wait() == 130


def test_doctor_and_run_name_the_missing_permission(project, cluster):
    sweep(project, REPORTS_ONCE)
    cluster.set_rule("", "pods/exec", [])
    assert "may not create pods/exec" in project.cli("doctor", "sweep.yaml", code=1).stdout
    project.run(code=1)
    (trial,) = project.trials()
    assert outcomes(trial) == ["failed"]
    assert '"pods/exec"' in trial["reason"]


def test_pods_take_turns_at_one_connection_and_are_reused(project, bed):
    shell = """
        report '"loss": 9'
        echo "$HOSTNAME" >> /gate/pods
        until [ "$(sort -u /gate/pods | wc -l)" = 3 ]; do sleep 0.1; done
        report '"loss": 1'
    """
    bed.sweep(shell=shell, executor={"connections": 1, "reuse": True}, limits={"trials": 6, "concurrency": 3})
    project.run()
    assert [(trial["value"], trial["step"], outcomes(trial)) for trial in project.trials()] == [
        (1, 2, ["succeeded"])
    ] * 6
    assert len(set(bed.marks("pods"))) == 3


def test_agent_image_serves_an_image_without_sh(project, tmp_path_factory):
    agent, bare = tmp_path_factory.mktemp("agent"), tmp_path_factory.mktemp("bare")
    for tree, source, name in ((agent, BINARY, "trimtab"), (bare, "/bin/busybox", "echo")):
        (tree / "bin").mkdir()
        shutil.copy(source, tree / "bin" / name)
    images = {"image": make_image("echo", bare, bare=True), "agent_image": make_image("agent", agent, bare=True)}
    project.sweep(
        command=["echo", "loss=3"],
        metrics={"patterns": {"loss": r"loss=(\S+)"}},
        executor={"type": "kubernetes", **images},
        limits={"trials": 1},
    )
    project.run()
    assert project.trials()[0]["value"] == 3


def test_the_controller_runs_inside_the_cluster(project, cluster):
    sweep(project, REPORTS_ONCE)
    cluster.claim("sweeps", project.path)
    example = (ROOT / "examples/kubernetes/controller.yaml").read_text()
    # Mounting the two programs is quicker than making an image of them.
    programs = {"trimtab": BINARY, "kubectl": str(Path(shutil.which("kubectl")).resolve())}
    mounts = [{"name": name, "mountPath": f"/usr/bin/{name}"} for name in programs]
    volumes = [{"name": name, "hostPath": {"path": path}} for name, path in programs.items()]
    example = example.replace("registry.example/trimtab:latest", IMAGE)
    example = example.replace("volumeMounts: [", f"volumeMounts: {json.dumps(mounts)[:-1]}, ")
    cluster.call("POST", "jobs", example.replace("volumes: [", f"volumes: {json.dumps(volumes)[:-1]}, "))
    wait_until(lambda: cluster.call("GET", "jobs/trimtab-controller")["status"].get("succeeded"), "the sweep's end")
    cluster.call("DELETE", "jobs/trimtab-controller", {"propagationPolicy": "Background"})
    assert project.states() == ["succeeded"]


def test_adaptdl_restarts_the_same_trial(project, cluster):
    """First its scheduler takes the pod away, and then the trial itself exits with 143."""
    shell = f"""
        echo "$ADAPTDL_NUM_RESTARTS"
        [ -d "$ADAPTDL_CHECKPOINT_PATH" ] || exit 1
        [ "$TRIMTAB_ATTEMPT" = 1 ] && exit 143
        {SAVES_WHEN_TOLD}
    """
    sweep(project, shell, kind="adaptdl")
    with AdaptDl(cluster):
        controller = project.start()
        await_step(project, 1)
        assert cluster.names("jobs") == []
        cluster.call("DELETE", f"pods/{only_pod(cluster)}")
        assert controller.wait() == 0
    (trial,) = project.trials()
    assert (trial["value"], outcomes(trial)) == (2, ["preempted", "preempted", "succeeded"])
    assert project.cli("logs", 0, "--attempt", 1).stdout == "1\n"


def test_frameworkcontroller_runs_a_trial_through_the_loss_of_its_pod(project, cluster):
    sweep(project, SAVES_WHEN_TOLD, kind="frameworkcontroller")
    with FrameworkController(cluster):
        controller = project.start()
        await_step(project, 1)
        assert cluster.names("jobs") == []
        cluster.call("DELETE", f"pods/{only_pod(cluster)}")
        assert controller.wait() == 0
        wait_until(lambda: not cluster.workloads(), "the deletions in the foreground")
    (trial,) = project.trials()
    assert (trial["value"], outcomes(trial)) == (2, ["preempted", "succeeded"])


def test_gc_removes_what_a_crash_left_and_spares_a_running_trial(project, cluster):
    sweep(project, SAVES_WHEN_TOLD)
    controller = project.start()
    await_step(project, 1)
    controller.kill()
    controller.wait()
    (job,) = cluster.items("jobs")
    name = job["metadata"]["name"]
    labels = {key: value for key, value in job["metadata"]["labels"].items() if key.startswith("trimtab/")}
    pod = {"spec": {"restartPolicy": "Never", "containers": [{"name": "trial", "image": IMAGE}]}}
    stray = {"name": name + "x", "labels": {**labels, "trimtab/host": name + "x"}}
    cluster.call("POST", "jobs", {"metadata": stray, "spec": {"suspend": True, "template": pod}})
    cluster.create("jobs", "foreign", spec={"suspend": True, "template": pod})

    project.cli("gc", "--dry-run")
    assert len(cluster.names("jobs")) == 3
    project.cli("gc")
    assert cluster.names("jobs") == ["foreign", name]
    project.cli("gc", "--force")
    assert cluster.names("jobs") == ["foreign"]
    project.run()
    assert outcomes(project.trials()[0]) == ["preempted", "succeeded"]
    cluster.call("DELETE", "jobs/foreign", {"propagationPolicy": "Background"})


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
