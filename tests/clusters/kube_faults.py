"""Faults that strike one test, and none that runs beside it in the same cluster."""

import contextlib
import http.server
import os
import shutil
import signal
import socket
import subprocess
import threading
import time
from pathlib import Path

from harness import ROOT, wait_until
from kube_api import IMAGE, SERVER, Api


def outlast(seconds):
    """Lets one of trimtab's own time limits pass, where the test is that nothing happens then."""
    end = time.monotonic() + seconds
    wait_until(lambda: time.monotonic() > end)


def free_port():
    with socket.create_server(("", 0)) as probe:
        return probe.getsockname()[1]


class ApiServer:
    """A further real API server, and the only one that the namespace's kubeconfig names."""

    def __init__(self, namespace):
        self._namespace = namespace
        self._port = free_port()
        namespace.change_kubeconfig("cluster", server=f"{SERVER.rpartition(':')[0]}:{self._port}")

    def __enter__(self):
        self._start()
        return self

    def __exit__(self, *_):
        self._process.kill()
        self._process.wait()

    def _start(self):
        command = [ROOT / "tests/beds/kubernetes.sh", "api-server", os.environ["TRIMTAB_BED_DIR"], str(self._port)]
        with open(self._namespace.kubeconfig.with_name("api-server.log"), "a") as log:
            self._process = subprocess.Popen(command, stdout=log, stderr=log)
        ready = ["kubectl", f"--kubeconfig={self._namespace.kubeconfig}", "get", "--raw", "/readyz"]
        wait_until(lambda: subprocess.run(ready, capture_output=True, check=False).returncode == 0, "the API server")

    @contextlib.contextmanager
    def killed(self):
        self.__exit__()
        yield
        self._start()

    @contextlib.contextmanager
    def frozen(self):
        """As behind a dropped VPN, connections stay open and nothing answers."""
        self._process.send_signal(signal.SIGSTOP)
        yield
        self._process.send_signal(signal.SIGCONT)


class ThrottledRegistry(http.server.ThreadingHTTPServer):
    """Stands in for a registry, and answers 429 until `serving` is set. The node has the image's layers already."""

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_HEAD(self):
            self.send_response(200 if self.server.serving else 429)
            self.send_header("Content-Type", self.server.media_type)
            self.send_header("Docker-Content-Digest", self.server.digest)
            self.send_header("Content-Length", str(len(self.server.manifest)))
            self.end_headers()

        def do_GET(self):
            self.do_HEAD()
            self.wfile.write(self.server.manifest)

        def log_message(self, *_):
            pass

    def __init__(self):
        super().__init__(("127.0.0.1", 0), self.Handler)
        listing = subprocess.check_output(["ctr", "images", "list", f"name=={IMAGE}"], text=True)
        self.media_type, self.digest = listing.splitlines()[1].split()[1:3]
        self.manifest = subprocess.check_output(["ctr", "content", "get", self.digest])
        self.image = f"localhost:{self.server_port}/python:1"
        self.serving = False
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


@contextlib.contextmanager
def cluster_object(resource, name, metadata=None, **fields):
    Api().call("POST", resource, {"metadata": {"name": name, **(metadata or {})}, **fields})
    try:
        yield
    finally:
        Api().call("DELETE", f"{resource}/{name}")


def dead_webhook(namespace, resource):
    """An admission webhook for the namespace, at a port where nothing listens."""
    webhook = {
        "name": "dead.trimtab.test",
        "clientConfig": {"url": f"https://127.0.0.1:{free_port()}"},
        "rules": [{"operations": ["CREATE"], "apiGroups": ["*"], "apiVersions": ["*"], "resources": [resource]}],
        "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": namespace.namespace}},
        "sideEffects": "None",
        "admissionReviewVersions": ["v1"],
    }
    return cluster_object("validatingwebhookconfigurations", namespace.namespace, webhooks=[webhook])


def wrap_kubectl(project, script):
    """Puts a shell script in kubectl's place. It finds the real one in $kubectl."""
    real = Path(shutil.which("kubectl")).resolve()
    project.write("bin/kubectl", f"#!/bin/bash\nkubectl={real}\n{script}\n").chmod(0o755)
