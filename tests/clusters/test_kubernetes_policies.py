"""Clusters that are not like the bare bed: policies, mixed nodes, queues and sidecars."""

import json
import platform
import shutil

import pytest
from harness import BINARY, wait_until
from interruption import SAVES_WHEN_TOLD, await_reason, await_step, outcomes
from kube_api import IMAGE, Api
from kube_faults import cluster_object, wrap_kubectl
from kube_operators import AdaptDl, serve_resource
from test_kubernetes import REPORTS_ONCE, make_image, only_pod, sweep

ARCHITECTURE = "kubernetes.io/arch"
OWN, FOREIGN = ("amd64", "arm64") if platform.machine() == "x86_64" else ("arm64", "amd64")
REPORTS_USER = """
    touch "$HOME/cache" && python3 -c 'import getpass; getpass.getuser()'
    report "\\"loss\\": $(id -u)"
"""
QUEUE = "kueue.x-k8s.io/queue-name"


@pytest.fixture(autouse=True)
def cluster(bed):
    return bed.cluster


def restrict(cluster, mode="enforce"):
    labels = {f"pod-security.kubernetes.io/{mode}": "restricted"}
    Api().call("PATCH", f"namespaces/{cluster.namespace}", {"metadata": {"labels": labels}})


def failure_of(project):
    """The reason of the only trial, which must fail in its first attempt."""
    project.run(code=1)
    (trial,) = project.trials()
    assert outcomes(trial) == ["failed"]
    return trial["reason"]


def doctor(project, code):
    return project.cli("doctor", "sweep.yaml", code=code).stdout


def container(name, script, **fields):
    return {"name": name, "image": IMAGE, "command": ["sh", "-c", script], **fields}


def native_sidecar():
    return container("proxy", "trap 'exit 3' TERM; sleep inf & wait", restartPolicy="Always")


@pytest.mark.parametrize("events", [["list"], []], ids=["events", "no_events"])
def test_k8s_restricted_namespace_runs_an_image_whose_user_is_root(project, cluster, events):
    restrict(cluster)
    cluster.set_rule("", "events", events)
    sweep(project, REPORTS_USER, limits={"trials": 2}, pod={"initContainers": [native_sidecar()]}, slots=1)
    project.run()
    assert [(trial["value"], outcomes(trial)) for trial in project.trials()] == [(1000, ["succeeded"])] * 2


def test_k8s_restricted_passes_doctor_with_an_agent_image(project, cluster, tmp_path_factory):
    restrict(cluster)
    agent = tmp_path_factory.mktemp("agent")
    (agent / "bin").mkdir()
    shutil.copy(BINARY, agent / "bin/trimtab")
    sweep(project, REPORTS_ONCE, agent_image=make_image("installer", agent, bare=True))
    assert "trials run without root" in doctor(project, 0)


def test_k8s_restricted_as_a_mere_warning_leaves_root_alone(project, cluster):
    restrict(cluster, "warn")
    sweep(project, REPORTS_USER)
    project.run()
    assert project.trials()[0]["value"] == 0


def test_k8s_restricted_refuses_the_users_own_volume_at_once_and_in_doctor(project, cluster):
    restrict(cluster)
    sweep(project, REPORTS_ONCE, pod={"volumes": [{"name": "a", "hostPath": {"path": "/tmp"}}]}, start_patience="1h")
    reason = failure_of(project)
    assert "restricted volume types" in reason
    assert "runAsNonRoot" not in reason
    cluster.set_rule("", "pods", ["create", "get", "list", "watch"])
    assert "take that out of executor.pod" in doctor(project, 1)


def test_a_quota_gets_the_cpu_limit_that_it_demands_and_fails_what_it_can_never_hold(project, cluster):
    cluster.create("resourcequotas", "cpus", spec={"hard": {"limits.cpu": "200m"}})
    wait_until(lambda: cluster.items("resourcequotas")[0]["status"], "the quota to take effect")
    sweep(project, REPORTS_ONCE, resources={"cpus": 0.3}, start_patience="1h")
    assert "requested: limits.cpu=300m, used: limits.cpu=0, limited: limits.cpu=200m" in failure_of(project)


def test_k8s_architecture_keeps_pods_off_a_node_that_they_would_prefer(project, cluster):
    """The other node has no kubelet, and a taint keeps the pods of other tests off it."""
    name = cluster.namespace
    labels = {ARCHITECTURE: FOREIGN, "kubernetes.io/os": "linux", "preferred": name}
    room = {"cpu": "64", "memory": "1Ti", "pods": "10"}
    preference = {"matchExpressions": [{"key": "preferred", "operator": "In", "values": [name]}]}
    affinity = {"preferredDuringSchedulingIgnoredDuringExecution": [{"weight": 100, "preference": preference}]}
    sweep(project, REPORTS_ONCE, pod={"tolerations": [{"operator": "Exists"}], "affinity": {"nodeAffinity": affinity}})
    spec = {"taints": [{"key": name, "effect": "NoSchedule"}]}
    with cluster_object("nodes", name, {"labels": labels}, spec=spec, status={"capacity": room, "allocatable": room}):
        controller = project.start()
        node = wait_until(
            lambda: [pod["spec"].get("nodeName") for pod in cluster.items("pods") if "nodeName" in pod["spec"]]
        )
        assert node == ["node1"]
        assert controller.wait() == 0


def test_k8s_architecture_that_the_user_selects_fails_at_once_and_in_doctor(project):
    sweep(project, REPORTS_ONCE, pod={"nodeSelector": {ARCHITECTURE: FOREIGN}})
    assert f"rules out {OWN} nodes" in failure_of(project)
    assert f"rules out {OWN} nodes" in doctor(project, 1)


def test_k8s_architecture_that_no_node_has_is_found_by_doctor(project):
    """A stand-in lists the nodes."""
    nodes = json.dumps({"items": [{"metadata": {"labels": {ARCHITECTURE: FOREIGN}}}]})
    wrap_kubectl(project, f"""[[ "$*" == *"get nodes"* ]] && exec echo '{nodes}'\nexec $kubectl "$@" """)
    sweep(project, REPORTS_ONCE)
    assert f"pods need {OWN}, as this trimtab does, and the nodes are {FOREIGN}" in doctor(project, 1)


def test_k8s_architecture_of_a_node_that_was_named_fails_at_once(project, tmp_path_factory):
    """The image's uname stands in for the machine. Its sh is bash, since BusyBox would run a uname of its own."""
    uname = tmp_path_factory.mktemp("foreign") / "bin/uname"
    uname.parent.mkdir()
    uname.with_name("sh").symlink_to("bash")
    uname.write_text("#!/bin/sh\necho Linux s390x\n")
    uname.chmod(0o755)
    sweep(project, REPORTS_ONCE, image=make_image("foreign", uname.parents[1]), pod={"nodeName": "node1"})
    assert "Linux s390x, and this trimtab runs on" in failure_of(project)


def test_k8s_evicts_itself_by_filling_its_disk_and_fails(project):
    trial = {"name": "trial", "resources": {"limits": {"ephemeral-storage": "30Mi"}}}
    sweep(project, "head -c 40000000 /dev/zero >/tmp/data; sleep 600", pod={"containers": [trial]})
    assert "evicted for its own use of memory or disk" in failure_of(project)


def test_k8s_evicts_itself_under_the_nodes_pressure_and_a_bystander_goes_on(project, cluster):
    """The test writes the kubelet's condition, since real pressure would strike the whole machine."""
    shell = 'report "\\"step\\": $((TRIMTAB_ATTEMPT + 1)), \\"loss\\": 1"; sleep 600'
    sweep(project, shell)
    controller = project.start()
    for attempt, use in enumerate(["9216Ki", "31457280Ki"]):
        await_step(project, attempt + 1)
        message = (
            "The node was low on resource: memory. Threshold quantity: 100Mi, available: 51200Ki. "
            f"Container trial was using {use}, request is 0, has larger consumption of memory. "
        )
        condition = {"type": "DisruptionTarget", "status": "True", "reason": "TerminationByKubelet", "message": message}
        pod = only_pod(cluster)
        cluster.call("PATCH", f"pods/{pod}/status", {"status": {"conditions": [condition]}})
        cluster.call("DELETE", f"pods/{pod}")
    controller.wait()
    assert outcomes(project.trials()[0]) == ["preempted", "failed"]


def test_k8s_evicts_itself_by_always_exiting_with_143_on_adaptdl_and_fails_in_the_end(project, cluster):
    sweep(project, "exit 143", kind="adaptdl", reuse=True)
    with AdaptDl(cluster):
        project.run(code=1)
    (trial,) = project.trials()
    assert outcomes(trial) == ["preempted"] * 9 + ["failed"]
    assert "exited with code 143" in trial["reason"]


def test_a_queue_may_suspend_a_job_before_and_while_its_trial_runs(bed, project, cluster):
    """The test does to the Job what Kueue does, and the real Job controller does the rest."""
    serve_resource(cluster, "kueue.x-k8s.io", "v1beta1", "Workload")
    pod = bed.executor()["pod"]
    mounts = pod["spec"]["containers"][0]["volumeMounts"]
    waits = "trap exit TERM; until [ -e /gate/admitted ]; do sleep 0.1; done"
    pod["spec"]["initContainers"] = [container("gate", waits, volumeMounts=mounts)]
    bed.sweep(
        shell=SAVES_WHEN_TOLD, executor={"pod": {**pod, "metadata": {"labels": {QUEUE: "a"}}}}, limits={"trials": 1}
    )
    controller = project.start()
    await_reason(project, "is starting")
    (job,) = cluster.items("jobs")
    name = job["metadata"]["name"]
    assert job["metadata"]["labels"][QUEUE] == "a"

    why = "couldn't assign flavors to pod set main: insufficient unused quota for cpu in flavor default, 1 more needed"
    owner = {"apiVersion": "batch/v1", "kind": "Job", "name": name, "uid": job["metadata"]["uid"]}
    workload = {
        "apiVersion": "kueue.x-k8s.io/v1beta1",
        "kind": "Workload",
        "metadata": {"name": f"job-{name}", "ownerReferences": [owner]},
        "status": {"conditions": [{"type": "QuotaReserved", "status": "False", "message": why}]},
    }
    cluster.call("POST", "workloads", workload)
    cluster.call("PATCH", f"jobs/{name}", {"spec": {"suspend": True}})
    await_reason(project, f"Job {name} is suspended in the queue a: {why}")
    bed.open("admitted")
    cluster.call("PATCH", f"jobs/{name}", {"spec": {"suspend": False}})
    await_step(project, 1)
    cluster.call("PATCH", f"jobs/{name}", {"spec": {"suspend": True}})
    assert controller.wait() == 0
    (trial,) = project.trials()
    assert (trial["value"], outcomes(trial)) == (2, ["preempted", "succeeded"])


def test_doctor_finds_that_a_queue_does_not_exist(project, cluster):
    serve_resource(cluster, "kueue.x-k8s.io", "v1beta1", "LocalQueue")
    sweep(project, REPORTS_ONCE, pod={"metadata": {"labels": {QUEUE: "absent"}}})
    assert "no LocalQueue absent" in doctor(project, 1)


def test_a_native_sidecar_is_not_blamed_for_the_init_container_after_it(project):
    sweep(project, REPORTS_ONCE, pod={"initContainers": [native_sidecar(), container("fetch", "exit 7")]})
    assert "the init container fetch of pod" in failure_of(project)


def test_the_overlays_devices_count_and_no_variable_speaks_of_ranks(project):
    """Lightning and torchrun would take such variables for a launcher's word on the number of devices."""
    shell = """
        env | grep -E '^(CUDA_|NVIDIA_|SLURM_|PET_|TORCHELASTIC_|MASTER_|JOB_COMPLETION)' && exit 1
        env | grep -E '^[A-Z_]*(RANK|WORLD_SIZE)=' && exit 1
        report "\\"loss\\": $MEMORY"
    """
    memory = {"name": "MEMORY", "valueFrom": {"resourceFieldRef": {"resource": "requests.memory", "divisor": "1Mi"}}}
    trial = {"name": "trial", "env": [memory], "resources": {"limits": {"nvidia.com/gpu": 2, "memory": "200Mi"}}}
    sweep(project, shell, resources={"gpus": 1, "memory": "1GB"}, pod={"containers": [trial]})
    project.run()
    assert project.trials()[0]["value"] == 200
