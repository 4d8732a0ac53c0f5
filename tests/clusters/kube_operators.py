"""Stand-ins for the controllers of AdaptDL and FrameworkController, behind real CRDs. They make real pods."""

import threading

from harness import wait_until
from kube_api import Api

ANYTHING = {"type": "object", "x-kubernetes-preserve-unknown-fields": True}


def record(required, **optional):
    return {"type": "object", "required": list(required), "properties": {**required, **optional}}


def whole(least):
    return {"type": "integer", "minimum": least}


def serve_resource(namespace, group, version, kind, schema=ANYTHING):
    """Installs a CRD, unless another test has."""
    plural = kind.lower() + "s"
    served = {"name": version, "served": True, "storage": True, "schema": {"openAPIV3Schema": schema}}
    spec = {"group": group, "scope": "Namespaced", "names": {"kind": kind, "plural": plural}, "versions": [served]}
    Api().create("customresourcedefinitions", f"{plural}.{group}", spec=spec, tolerate=[409])
    wait_until(lambda: namespace.call("GET", plural, tolerate=[404, 429]), "the resource to be served")


class Operator:
    """Reconciles one namespace from a thread, for the length of a `with` block."""

    def __init__(self, namespace):
        self.api = namespace
        self._done = threading.Event()
        self._thread = threading.Thread(target=self._run)

    def __enter__(self):
        serve_resource(self.api, self.group, "v1", self.kind, record({"spec": self.spec}, status=ANYTHING))
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._done.set()
        self._thread.join()
        self._reconcile_all()

    def _run(self):
        while not self._done.wait(0.2):
            self._reconcile_all()

    # The cluster's garbage collector takes up to 30 s to learn of a new resource, so orphans are deleted here.
    def _reconcile_all(self):
        pods = {pod["metadata"]["annotations"]["owner"]: pod for pod in self.api.items("pods")}
        for workload in self.api.items(self.plural):
            name = workload["metadata"]["name"]
            if "deletionTimestamp" in workload["metadata"]:
                change = None if name in pods else {"metadata": {"finalizers": None}}
            else:
                status = self.reconcile(workload, workload.get("status", {}), pods.pop(name, None))
                change = status and {"status": status}
            if change:
                self.api.call("PATCH", f"{self.plural}/{name}", change, tolerate=[404])
        for orphan in pods.values():
            self.api.call("DELETE", f"pods/{orphan['metadata']['name']}", tolerate=[404])

    def start_pod(self, workload, template, suffix, env):
        owner = workload["metadata"]["name"]
        template["metadata"]["name"] = f"{owner}-{suffix}"
        template["metadata"]["annotations"]["owner"] = owner
        for container in template["spec"]["containers"]:
            container["env"] += [{"name": name, "value": str(value)} for name, value in env.items()]
        self.api.call("POST", "pods", template)


class AdaptDl(Operator):
    group, kind, plural = "adaptdl.petuum.com", "AdaptDLJob", "adaptdljobs"
    spec = record({"template": ANYTHING}, minReplicas=whole(0), maxReplicas=whole(1), preemptible={"type": "boolean"})

    def reconcile(self, job, status, pod):
        if pod is not None:
            return None
        group = status.get("group", -1) + 1
        self.start_pod(job, job["spec"]["template"], f"{group}-0", {"ADAPTDL_NUM_RESTARTS": group})
        return {"phase": "Running", "group": group}


class FrameworkController(Operator):
    group, kind, plural = "frameworkcontroller.microsoft.com", "Framework", "frameworks"
    _retries = record({"fancyRetryPolicy": {"type": "boolean"}, "maxRetryCount": whole(-2)})
    _role = record(
        {
            "name": {"type": "string", "pattern": "^[a-z0-9]{1,63}$"},
            "taskNumber": whole(0),
            "frameworkAttemptCompletionPolicy": record(
                {"minFailedTaskCount": whole(-1), "minSucceededTaskCount": whole(-1)}
            ),
            "task": record({"retryPolicy": _retries, "pod": ANYTHING}),
        }
    )
    spec = record(
        {
            "executionType": {"type": "string", "enum": ["Create", "Start", "Stop"]},
            "retryPolicy": _retries,
            "taskRoles": {"type": "array", "items": _role},
        }
    )

    def reconcile(self, framework, status, pod):
        if not status:
            assert framework["metadata"]["name"].isalnum()
            (role,) = framework["spec"]["taskRoles"]
            self.start_pod(framework, role["task"]["pod"], f"{role['name']}-0", {"FC_TASKROLE_NAME": role["name"]})
            return {"state": "AttemptRunning"}
        if pod is None and status["state"] != "Completed":
            return {"state": "Completed", "attemptStatus": {"completionStatus": {"code": -100}}}
        return None
