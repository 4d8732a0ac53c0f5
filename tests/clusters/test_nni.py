"""NNI's scripts on every executor. test_ssh_nni.py and test_kubernetes_nni.py have its own services."""

import json
import subprocess
import sysconfig
from pathlib import Path

from nni_support import PACKAGES, tuner, write_config
from test_nni_trials import PBT_SCRIPT

# What `import nni` needs of this environment's packages.
LIBRARIES = "numpy* scipy* yaml requests urllib3 idna certifi charset_normalizer cloudpickle typing_extensions.py"


def on_executor(executor):
    return "--set", f"executor={json.dumps(executor)}"


def install_real_package(bed):
    """Puts it where the first host finds it, and returns the PYTHONPATH there."""
    site = Path(sysconfig.get_path("purelib"))
    parts = [PACKAGES / "3.0/nni", *(PACKAGES / "needs").iterdir()]
    parts += [path for pattern in LIBRARIES.split() for path in site.glob(pattern)]
    # Wheels name these, which a small image leaves out since the C library took over their content.
    parts += [path for name in ("pthread.so.0", "dl.so.2", "rt.so.1") for path in Path("/usr/lib").glob(f"*/lib{name}")]
    (gate,) = [gate for gate in bed.gates if len(bed.gates) == 1 or "/host1/" in str(gate)]
    (gate / "site").mkdir()
    if subprocess.run(["cp", "-al", *parts, gate / "site"], capture_output=True, check=False).returncode != 0:
        subprocess.run(["cp", "-an", *parts, gate / "site"], check=True)
    return f"{bed.gate}/site"


def test_the_real_package_reports_through_the_file_and_through_stdout(bed, project):
    script = """
        assert nni.__version__ == "3.0"
        nni.report_intermediate_result(0.5)
        nni.report_final_result({"default": params["x"], "platform": os.environ["NNI_PLATFORM"]})
    """
    command = "[ $NNI_TRIAL_SEQ_ID = 0 ] || export NNI_PLATFORM=adl; "
    site = install_real_package(bed)
    command += f"LD_LIBRARY_PATH={site} PYTHONPATH=$PYTHONPATH:{site} python3 trial.py"
    write_config(project, script, trialCommand=command, trialConcurrency=2)
    executor = bed.executor()
    project.run(*on_executor({**executor, "hosts": ["ssh://trial@host1:22"]} if "hosts" in executor else executor))
    for trial, platform in zip(project.trials(), ("local", "adl"), strict=True):
        reports = [report["metrics"] for report in project.json("metrics", trial["id"])]
        assert reports == [{"default": 0.5}, {"default": trial["params"]["x"], "platform": platform}]


def test_pbts_folders_follow_the_trials_from_host_to_host(bed, project):
    write_config(project, PBT_SCRIPT, tuner=tuner("PBT", population_size=3), trialConcurrency=3, maxTrialNumber=6)
    project.run(*on_executor(bed.executor()))
    trials = project.trials()
    assert [trial["metrics"]["past"] for trial in trials[3:]] == [
        [trial["parent"], trial["id"]] for trial in trials[3:]
    ]
