"""NNI's `adl` service."""

import json
import re

from kube_operators import AdaptDl
from nni_support import PRELUDE, Served, call, of_type
from test_kubernetes import make_image

CONFIG = """
authorName: default
trialConcurrency: 2
maxExecDuration: 1h
maxTrialNum: 3
nniManagerIp: manager.invalid
trainingServicePlatform: adl
searchSpacePath: space.json
logCollection: http
useAnnotation: false
tuner:
  builtinTunerName: TPE
  classArgs:
    optimize_mode: maximize
trial:
  namespace: {namespace}
  command: python3 main.py
  codeDir: /app
  gpuNum: 1
  image: {image}
  adaptive: true
  checkpoint: {{storageClass: any, storageSize: 1Gi}}
  cpuNum: 0.1
  memorySize: 256Mi
"""
SCRIPT = """
assert os.path.isdir(os.environ["ADAPTDL_CHECKPOINT_PATH"])
for step in range(1, 6):
    nni.report_intermediate_result(step * params["x"])
nni.report_final_result(5 * params["x"])
"""


def test_k8s_metrics_lost_from_nnis_own_config(bed, project):
    project.write("image/app/main.py", PRELUDE + SCRIPT)
    project.write("space.json", json.dumps({"x": of_type("randint", 1, 100)}))
    image = make_image("nni", project.path / "image")
    project.write("sweep.yaml", CONFIG.format(namespace=bed.cluster.namespace, image=image))
    with AdaptDl(bed.cluster), Served(project) as served:
        project.state = project.path / "nni-experiments" / served.id
        served.await_done()
        assert served.statuses() == ["SUCCEEDED"] * 3
        token = re.search(r"token=(\w+)", served.nnictl("webui", "url").stdout)[1]
        dashboard = f"{served.url.removesuffix('/nni')}/experiments/{served.id}"
        for trial in project.json("trials", project.state):
            reports = call(dashboard, "GET", f"/trials/{trial['id']}/metrics?token={token}")
            assert [report["metrics"]["default"] for report in reports] == [
                step * trial["params"]["x"] for step in (1, 2, 3, 4, 5, 5)
            ]
    assert not (project.state / "code").exists()
