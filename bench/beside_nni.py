"""Runs one config under NNI's own manager and under trimtab: time to the first trial, trials a second, and memory.

.venv/bin/python bench/beside_nni.py [--trimtab PATH] [--trials N] [--rounds N]

NNI 3.0 is the one that `scripts/setup.sh test` installs, and both sides' trials use it. Its manager listens on every
interface, so this moves itself into a network namespace with loopback alone.
"""

import argparse
import contextlib
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
import urllib.request
import uuid
from pathlib import Path

PORT = 8080
PATIENCE = 600
PACKAGES = Path(sys.prefix) / "nni"
# NNI's own nnictl, but for the three seconds after which that gives up on its server.
THEIR_NNICTL = """
from nni.experiment import launcher
from nni.tools.nnictl.nnictl import parse_args
launcher._check_rest_server.__defaults__ = (60, None)
parse_args()
"""
# Each trial notes when it began, before anything is imported.
STAMP = "date +%s.%N >> began; "
SCRIPTS = {
    "import nni": 'import nni; nni.report_final_result(nni.get_next_parameter()["x"])',
    # What the package does, in the few lines that either manager needs, so that the managers are what is measured.
    "bare protocol": """
import json, os
url = os.environ.get("NNI_TRIAL_COMMAND_CHANNEL")
def result(given):
    return json.dumps({"parameter_id": given["parameter_id"], "trial_job_id": os.environ["NNI_TRIAL_JOB_ID"],
                       "type": "FINAL", "sequence": 0, "value": json.dumps(given["parameters"]["x"])})
import urllib.error, urllib.request
def put(body):
    headers = {"Content-Type": "application/json"}
    urllib.request.urlopen(urllib.request.Request(url, json.dumps(body).encode(), headers, method="PUT"))
if url:
    put({"type": "request_parameter"})
    while True:
        try:
            given = json.loads(json.load(urllib.request.urlopen(url))["parameter"])
            break
        except urllib.error.HTTPError as error:
            assert error.code == 408
    put({"type": "metric", "metric": result(given)})
else:
    folder = os.environ["NNI_SYS_DIR"]
    line = result(json.load(open(folder + "/parameter.cfg"))) + "\\n"
    open(folder + "/.nni/metrics", "a").write("ME%06d%s" % (len(line), line))
""",
}


def ask(path: str) -> object:
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with opener.open(f"http://127.0.0.1:{PORT}/api/v1/nni{path}", timeout=60) as response:
        return json.load(response)


def megabytes_of(mark: str) -> float:
    """The proportional set size of the processes that carry the mark and are no trials."""
    kilobytes = 0
    for entry in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError, IndexError):
            environment = (entry / "environ").read_bytes()
            if mark.encode() in environment and b"NNI_TRIAL_JOB_ID" not in environment:
                kilobytes += int((entry / "smaps_rollup").read_text().split("Pss:")[1].split()[0])
    return kilobytes / 1024


def measure(nnictl: list[str], script: str, trials: int) -> tuple[float, float, float]:
    """Seconds to the first trial, trials a second, and the manager's highest memory."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name).resolve()
        (folder / "trial.py").write_text(script)
        config = {
            "searchSpace": {"x": {"_type": "uniform", "_value": [0, 1]}},
            "trialCommand": STAMP + "python3 trial.py",
            "trialConcurrency": 2,
            "maxTrialNumber": trials,
            "nniManagerIp": "127.0.0.1",
            "tuner": {"name": "TPE"},
            "trainingService": {"platform": "local"},
        }
        (folder / "config.yml").write_text(json.dumps(config))
        mark = uuid.uuid4().hex
        env = {
            **os.environ,
            "HOME": str(folder),
            "NNI_CONFIG_DIR": str(folder / "settings"),
            "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
            "PYTHONPATH": f"{PACKAGES / '3.0'}:{PACKAGES / 'needs'}",
            "BENCH_MARK": mark,
            "no_proxy": "*",
        }

        def control(*words: str) -> None:
            quiet = subprocess.DEVNULL
            subprocess.run([*nnictl, *words], cwd=folder, env=env, stdout=quiet, stderr=quiet, check=True)

        began = time.time()
        control("create", "--config", "config.yml", "--port", str(PORT))
        try:
            memory = megabytes_of(mark)
            while ask("/job-statistics") != [{"trialJobStatus": "SUCCEEDED", "trialJobNumber": trials}]:
                if time.time() - began > PATIENCE:
                    raise RuntimeError(f"not every trial succeeded: {ask('/job-statistics')}")
                memory = max(memory, megabytes_of(mark))
                time.sleep(0.5)
        finally:
            control("stop", "--all")
        stamps = sorted(map(float, (folder / "began").read_text().split()))
        # The first two start together, and each later one when a slot has come free.
        return stamps[0] - began, (trials - 2) / (stamps[-1] - stamps[1]), memory


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trimtab", type=Path, default=Path(__file__).parents[1] / "build/release/bin/trimtab")
    parser.add_argument("--trials", type=int, default=12)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--isolated", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if not options.isolated:
        enter = ["unshare", "--map-root-user", "--net", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]
        os.execvp(enter[0], [*enter, sys.executable, *sys.argv, "--isolated"])
    sides = {"NNI 3.0": [sys.executable, "-c", THEIR_NNICTL], "trimtab": [str(options.trimtab.resolve()), "nnictl"]}
    print("| Trial | Manager | To the first trial | Trials a second | Memory |\n|---|---|---|---|---|")
    for label, script in SCRIPTS.items():
        for side, nnictl in sides.items():
            rounds = [measure(nnictl, script, options.trials) for _ in range(options.rounds)]
            first, rate, memory = map(statistics.median, zip(*rounds, strict=True))
            print(f"| {label} | {side} | {first:.2f} s | {rate:.2f} | {memory:.0f} MB |", flush=True)


if __name__ == "__main__":
    main()
