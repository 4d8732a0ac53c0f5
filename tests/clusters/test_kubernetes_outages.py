"""What fails around a healthy trial on Kubernetes spends nothing."""

import json
import signal
import time

import pytest
from harness import wait_until
from interruption import await_reason, await_step, outcomes
from kube_api import SERVER
from kube_faults import ApiServer, ThrottledRegistry, dead_webhook, free_port, outlast, wrap_kubectl

AWAITS_GATE = """
    mark started "$TRIMTAB_TRIAL_ID"
    report '"loss": 2'
    await_gate "go$TRIMTAB_TRIAL_ID"
    report '"loss": 1'
    mark finished "$TRIMTAB_TRIAL_ID"
"""
LINGER = 2  # in seconds


def assert_each_ran_once(bed, project, trials):
    assert [(trial["value"], outcomes(trial)) for trial in project.trials()] == [(1, ["succeeded"])] * trials
    assert sorted(bed.marks("started")) == [str(trial) for trial in range(trials)]


@pytest.mark.parametrize("how", ["killed", "frozen"])
def test_k8s_api_outage_past_lost_after_runs_nothing_twice(bed, project, how):
    """Trial 0 finishes during the outage, and trial 1 outlasts it."""
    bed.sweep(shell=AWAITS_GATE, executor={"lost_after": "1s"}, limits={"trials": 2, "concurrency": 2})
    with ApiServer(bed.cluster) as server:
        controller = project.start()
        await_step(project, 1, trial=0)
        await_step(project, 1, trial=1)
        with getattr(server, how)():
            bed.open("go0")
            bed.await_marks("finished", 1)
            await_reason(project, "Kubernetes does not answer")
            outlast(3)
            assert project.states() == ["running", "running"]
        project.await_states("succeeded", "running")
        bed.open("go1")
        assert controller.wait() == 0
    assert_each_ran_once(bed, project, 2)


def test_k8s_api_outage_past_linger_runs_nothing_twice(bed, project):
    bed.sweep(shell=AWAITS_GATE, executor={"linger": f"{LINGER}s", "lost_after": "1s"}, limits={"trials": 1})
    with ApiServer(bed.cluster) as server:
        controller = project.start()
        await_step(project, 1)
        with server.killed():
            bed.open("go0")
            bed.await_marks("finished", 1)
            await_reason(project, "Kubernetes does not answer")
            outlast(LINGER + 2)
        assert controller.wait() == 0
    assert_each_ran_once(bed, project, 1)


def test_a_pod_that_nobody_collects_ends_after_keep_results(bed, project):
    executor = {"linger": f"{LINGER}s", "keep_results": f"{LINGER + 1}s"}
    bed.sweep(shell=AWAITS_GATE, executor=executor, limits={"trials": 1})
    controller = project.start()
    await_step(project, 1)
    controller.kill()
    controller.wait()
    bed.open("go0")

    def phases():
        return [pod["status"]["phase"] for pod in bed.cluster.call("GET", "pods")["items"]]

    wait_until(lambda: phases() == ["Succeeded"], "the pod's end")
    project.run()
    assert outcomes(project.trials()[0]) == ["lost", "succeeded"]


def test_k8s_api_outage_holds_up_no_interruption_and_the_next_run_collects(bed, project):
    """The pods share one connection. One may keep it, but the other needs the address that the kubeconfig has lost."""
    bed.sweep(shell=AWAITS_GATE, executor={"connections": 1}, limits={"trials": 2, "concurrency": 2})
    controller = project.start()
    await_step(project, 1, trial=0)
    await_step(project, 1, trial=1)
    bed.cluster.change_kubeconfig("cluster", server=f"https://127.0.0.1:{free_port()}")
    wait_until(lambda: any("Kubernetes does not answer" in trial["reason"] for trial in project.trials()))
    bed.open("go0")
    bed.open("go1")
    bed.await_marks("finished", 2)
    controller.send_signal(signal.SIGINT)
    assert controller.wait() == 130
    bed.cluster.change_kubeconfig("cluster", server=SERVER)
    project.run()
    assert_each_ran_once(bed, project, 2)


def test_k8s_api_outage_is_told_from_a_node_that_is_out_of_reach(bed, project):
    """A stand-in prints what kubectl does when the tunnel to all nodes is down, and then when one node is."""
    fault = project.write("bin/fault", "error: error dialing backend: No agent available\n")
    wrap_kubectl(project, f'[[ "$*" == *"exec -i "*t0a0-* ]] && cat {fault} >&2 && exit 1\nexec $kubectl "$@"')
    bed.sweep(shell="report '\"loss\": 1'", executor={"lost_after": "1s"}, limits={"trials": 1})
    controller = project.start()
    await_reason(project, "No agent available")
    outlast(3)
    assert len(project.trials()[0]["attempts"]) == 1
    fault.write_text("error: error dialing backend: dial tcp 10.77.0.1:10250: connect: no route to host\n")
    assert controller.wait() == 0
    assert outcomes(project.trials()[0]) == ["lost", "succeeded"]


def test_a_pod_that_cannot_hold_the_agent_fails_its_trial_only_if_none_could_before(bed, project):
    """A stand-in prints what the pod's shell would, in the first pods of trials 0 and 2."""
    complaint = "mkdir: cannot create directory '/trimtab/agents': Read-only file system"
    wrap_kubectl(
        project, f'[[ "$*" == *"exec -i "*t[02]a0-* ]] && echo "{complaint}" >&2 && exit 1\nexec $kubectl "$@"'
    )
    bed.sweep(shell="report '\"loss\": 1'", limits={"trials": 3, "concurrency": 1})
    project.run()
    assert [outcomes(trial) for trial in project.trials()] == [["failed"], ["succeeded"], ["interrupted", "succeeded"]]
    assert "Read-only file system" in project.trials()[0]["reason"]


def note_refusals(project):
    """Returns a function that lists when each call of kubectl began whose credential the server has refused."""
    script = f"""
        began=$(date +%s.%N)
        exec 3>&1
        errors=$($kubectl "$@" 2>&1 >&3)
        code=$?
        [[ $errors != *"logged in"* ]] || echo $began >>{project.path}/bin/refused
        echo "$errors" >&2
        exit $code
    """
    wrap_kubectl(project, script)
    return lambda: [float(line) for line in project.lines("bin/refused")]


def assert_no_refusal_since(moment, refusals):
    """A call that was under way at that moment may take any time to end."""
    assert 1 <= len(refusals) <= 3, "only calls that were under way together may have been refused"
    assert max(refusals) < moment


def test_a_refused_credential_is_not_sent_again_until_it_is_renewed(bed, project):
    refusals = note_refusals(project)
    bed.sweep(shell=AWAITS_GATE, limits={"trials": 2, "concurrency": 1})
    controller = project.start()
    await_step(project, 1)
    bed.cluster.change_kubeconfig("user", token="expired")
    bed.open("go0")
    bed.open("go1")
    await_reason(project, "sign in again", trial=1)
    outlast(2)
    moment = time.time()
    outlast(4)
    assert_no_refusal_since(moment, refusals())
    bed.cluster.change_kubeconfig("user", token=bed.cluster.token)
    assert controller.wait() == 0
    assert_each_ran_once(bed, project, 2)


def test_a_plugins_refused_token_is_not_sent_again_and_its_next_one_is(bed, project):
    """The plugin is a script that prints an ExecCredential. Like some real ones, it also writes the kubeconfig."""
    refusals = note_refusals(project)
    version = "client.authentication.k8s.io/v1beta1"

    def supply(token):
        credential = {"apiVersion": version, "kind": "ExecCredential", "status": {"token": token}}
        return str(project.write("bin/draft", json.dumps(credential)).replace(project.path / "bin/credential"))

    script = f'echo >> {project.path}/bin/asked; touch {bed.cluster.kubeconfig}; cat "$CREDENTIAL"'
    variable = {"name": "CREDENTIAL", "value": supply(bed.cluster.token)}
    plugin = {"apiVersion": version, "command": "sh", "args": ["-c", script], "env": [variable]}
    bed.cluster.change_kubeconfig("user", token=None, exec=plugin)
    bed.sweep(shell=AWAITS_GATE, limits={"trials": 2, "concurrency": 1})
    controller = project.start()
    await_step(project, 1)
    supply("expired")
    bed.open("go0")
    bed.open("go1")
    await_reason(project, "sign in again", trial=1)
    outlast(2)
    moment, asked = time.time(), len(project.lines("bin/asked"))
    wait_until(lambda: len(project.lines("bin/asked")) > asked, "the plugin to be asked again")
    outlast(2)
    assert_no_refusal_since(moment, refusals())
    supply(bed.cluster.token)
    assert controller.wait() == 0
    assert_each_ran_once(bed, project, 2)


def test_a_credential_that_never_worked_is_sent_once_and_fails_the_trials(bed, project):
    refusals = note_refusals(project)
    bed.cluster.change_kubeconfig("user", token="wrong")
    bed.sweep(shell=AWAITS_GATE, limits={"trials": 3, "concurrency": 3})
    project.run(code=1)
    assert [trial["state"] for trial in project.trials() if "logged in" in trial["reason"]] == ["failed"] * 3
    assert len(refusals()) == 1
    assert "sign in to the cluster again" in project.cli("doctor", "sweep.yaml", code=1).stdout


def test_refusals_of_what_has_run_before_are_waited_out_also_by_the_next_run(bed, project):
    cluster = bed.cluster
    cluster.create("serviceaccounts", "trials")
    executor = {"service_account": "trials", "start_patience": "1s", "lost_after": "1s"}
    bed.open("go0")
    bed.open("go1")
    bed.sweep(shell=AWAITS_GATE, executor=executor, limits={"trials": 1})
    project.run()

    bed.sweep(shell=AWAITS_GATE, executor=executor, limits={"trials": 2})
    cluster.set_rule("batch", "jobs", ["list", "delete"])
    cluster.call("DELETE", "serviceaccounts/trials")
    controller = project.start()
    await_reason(project, 'cannot create resource "jobs"', trial=1)
    with dead_webhook(cluster, "jobs"):
        cluster.set_rule("batch", "jobs", ["create", "list", "delete"])
        await_reason(project, "failed calling webhook", trial=1)
    await_reason(project, 'serviceaccount "trials" not found', trial=1)
    outlast(2)
    cluster.create("serviceaccounts", "trials")
    assert controller.wait() == 0
    assert_each_ran_once(bed, project, 2)


def test_k8s_pull_throttled_is_waited_out_beyond_start_patience(bed, project):
    with ThrottledRegistry() as registry:
        bed.open("go0")
        bed.sweep(shell=AWAITS_GATE, executor={"image": registry.image, "start_patience": "1s"}, limits={"trials": 1})
        controller = project.start()
        await_reason(project, "429 Too Many Requests")
        outlast(4)
        registry.serving = True
        assert controller.wait() == 0
    assert_each_ran_once(bed, project, 1)
