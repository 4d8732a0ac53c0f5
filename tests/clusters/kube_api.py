"""The test's own access to the bed's API server, as its administrator. It costs far less than kubectl."""

import json
import os
import ssl
import urllib.error
import urllib.request
import uuid
from pathlib import Path

from harness import ROOT, wait_until

SERVER = "https://10.77.0.1:6443"
IMAGE = "localhost/python:testbed"
GROUPS = {
    "jobs": "apis/batch/v1",
    "roles": "apis/rbac.authorization.k8s.io/v1",
    "rolebindings": "apis/rbac.authorization.k8s.io/v1",
    "customresourcedefinitions": "apis/apiextensions.k8s.io/v1",
    "subjectaccessreviews": "apis/authorization.k8s.io/v1",
    "validatingwebhookconfigurations": "apis/admissionregistration.k8s.io/v1",
    "workloads": "apis/kueue.x-k8s.io/v1beta1",
    "localqueues": "apis/kueue.x-k8s.io/v1beta1",
    "adaptdljobs": "apis/adaptdl.petuum.com/v1",
    "frameworks": "apis/frameworkcontroller.microsoft.com/v1",
}


class Api:
    """Paths start at the resource, as in `pods/NAME`. Without a namespace they are the cluster's own."""

    def __init__(self, namespace=None):
        self.namespace = namespace
        self.pki = Path(os.environ["TRIMTAB_BED_DIR"]) / "pki"
        self._tls = ssl.create_default_context(cafile=self.pki / "ca.crt")
        self._tls.load_cert_chain(self.pki / "admin.crt", self.pki / "admin.key")

    def call(self, method, path, body=None, tolerate=()):
        """None when the server answers with one of the codes in `tolerate`. A text is sent as YAML."""
        scope = f"namespaces/{self.namespace}/" if self.namespace else ""
        url = f"{SERVER}/{GROUPS.get(path.split('/')[0], 'api/v1')}/{scope}{path}"
        form = "merge-patch+json" if method == "PATCH" else "yaml" if isinstance(body, str) else "json"
        data = None if body is None else (body if isinstance(body, str) else json.dumps(body)).encode()
        request = urllib.request.Request(url, data, {"Content-Type": f"application/{form}"}, method=method)
        try:
            with urllib.request.urlopen(request, context=self._tls, timeout=120) as response:
                return json.load(response)
        except urllib.error.HTTPError as error:
            assert error.code in tolerate, f"{method} {path}: {error.read().decode()}"
            return None

    def create(self, resource, name, tolerate=(), **fields):
        return self.call("POST", resource, {"metadata": {"name": name}, **fields}, tolerate)

    def items(self, resource):
        return (self.call("GET", resource, tolerate=[404]) or {"items": []})["items"]

    def names(self, resource):
        return [item["metadata"]["name"] for item in self.items(resource)]

    def workloads(self):
        return [name for resource in ("jobs", "adaptdljobs", "frameworks") for name in self.names(resource)]


class Namespace(Api):
    """A namespace for one test, and a kubeconfig that has no more rights in it than the documented role gives."""

    def __init__(self, folder):
        super().__init__("t" + uuid.uuid4().hex[:12])
        Api().create("namespaces", self.namespace)
        documents = (ROOT / "examples/kubernetes/role.yaml").read_text().split("\n---\n")
        for resource, document in zip(("serviceaccounts", "roles", "rolebindings"), documents, strict=True):
            self.call("POST", resource, document)
        self.create("serviceaccounts", "default", tolerate=[409])
        self.token = self.call("POST", "serviceaccounts/trimtab/token", {"spec": {}})["status"]["token"]
        self.kubeconfig = folder / "kubeconfig"
        cluster = {"server": SERVER, "certificate-authority": str(self.pki / "ca.crt")}
        context = {"cluster": "bed", "user": "trimtab", "namespace": self.namespace}
        config = {
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": "bed",
            "clusters": [{"name": "bed", "cluster": cluster}],
            "users": [{"name": "trimtab", "user": {"token": self.token}}],
            "contexts": [{"name": "bed", "context": context}],
        }
        self.kubeconfig.write_text(json.dumps(config))
        wait_until(lambda: self.allows("list", "pods"), "the role to take effect")

    def allows(self, verb, resource, subresource="", group=""):
        attributes = {"verb": verb, "group": group, "resource": resource, "subresource": subresource}
        attributes["namespace"] = self.namespace
        review = {"user": f"system:serviceaccount:{self.namespace}:trimtab", "resourceAttributes": attributes}
        return Api().call("POST", "subjectaccessreviews", {"spec": review})["status"]["allowed"]

    def set_rule(self, group, resource, verbs):
        """Replaces the role's verbs for the resource, and returns once that holds."""
        rules = [rule for rule in self.items("roles")[0]["rules"] if resource not in rule["resources"]]
        rules += [{"apiGroups": [group], "resources": [resource], "verbs": verbs}] if verbs else []
        self.call("PATCH", "roles/trimtab", {"rules": rules})
        name, _, subresource = resource.partition("/")
        for verb in ("create", "list"):
            wait_until(lambda verb=verb: self.allows(verb, name, subresource, group) == (verb in verbs), "the new rule")

    def change_kubeconfig(self, section, **fields):
        """`section` is "cluster" or "user"."""
        config = json.loads(self.kubeconfig.read_text())
        config[section + "s"][0][section].update(fields)
        self.kubeconfig.with_suffix(".new").write_text(json.dumps(config))
        self.kubeconfig.with_suffix(".new").replace(self.kubeconfig)

    def claim(self, name, folder):
        """Makes a PersistentVolumeClaim that leads to a folder of this machine."""
        folder.mkdir(exist_ok=True)
        volume = f"{self.namespace}-{name}"
        size = {"storage": "1Gi"}
        modes = {"accessModes": ["ReadWriteMany"], "storageClassName": ""}
        Api().create("persistentvolumes", volume, spec={**modes, "capacity": size, "hostPath": {"path": str(folder)}})
        self.create(
            "persistentvolumeclaims", name, spec={**modes, "volumeName": volume, "resources": {"requests": size}}
        )

    def living_pods(self):
        return [pod["metadata"]["name"] for pod in self.items("pods") if "deletionTimestamp" not in pod["metadata"]]
