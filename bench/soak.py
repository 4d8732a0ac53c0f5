"""Runs one sweep on the SSH test bed for a long time under random kills and partitions, and looks for leaks.

tests/beds/ssh.sh up /tmp/bed
tests/beds/ssh.sh exec /tmp/bed -- python bench/soak.py --trimtab PATH [--minutes 20] [--seed 0]

In the first quarter the controller is among those that are killed. After that one controller lives to the end, so
that whatever it leaks adds up. It exits with 1 if a report is lost or doubled, or something grows or is left.
"""

import argparse
import contextlib
import json
import os
import random
import signal
import statistics
import subprocess
import sys
import tempfile
import time
import uuid
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

HOSTS = [1, 2, 3, 4]
STEPS = 8
TRIAL = f"""
step=$TRIMTAB_STEP
while [ $step -lt {STEPS} ]; do
  step=$((step + 1)); sleep 0.3; echo "step $step"
  saved=$(mktemp -d "$TRIMTAB_TRIAL_DIR/saved.XXXXXX"); echo $step > "$saved/weights"
  echo "{{\\"step\\": $step, \\"loss\\": $1, \\"checkpoint\\": \\"$saved\\"}}" >> "$TRIMTAB_METRICS"
done
"""


@dataclass
class Sample:
    trials: int
    megabytes: float
    descriptors: int
    threads: int
    processes: int


class Soak:
    def __init__(self, binary: str, folder: Path, seed: int) -> None:
        self.binary, self.folder, self.random = binary, folder, random.Random(seed)
        self.mark = uuid.uuid4().hex
        self.faults: Counter[str] = Counter()
        self.cut_until: dict[int, float] = {}
        (folder / "code").mkdir()
        (folder / "code/trial.sh").write_text(TRIAL)
        sweep = {
            "command": "sh trial.sh ${{ params.x }}",
            "code": "code",
            "objective": {"metric": "loss", "goal": "minimize"},
            "space": {"x": {"type": "float", "low": 0, "high": 1}, "workers": [1, 2]},
            "resources": {"workers": "${{ params.workers }}"},
            "search": "random",
            "checkpoints": {"keep_trials": 3},
            "limits": {"trials": "none", "retries": 100, "grace": "2s"},
            "env": {"SOAK": self.mark},
            "executor": {
                "type": "ssh",
                "hosts": [f"host{number}" for number in HOSTS],
                "slots": 2,
                "lost_after": "8s",
                "dir": f"~/soak-{self.mark}",
                "options": ["-o", "ConnectTimeout=2"],
            },
        }
        (folder / "soak.json").write_text(json.dumps(sweep))
        self.controller = self.start_controller()

    def start_controller(self) -> subprocess.Popen[bytes]:
        command = [self.binary, "run", "soak.json", "--json"]
        return subprocess.Popen(
            command, cwd=self.folder, stdout=subprocess.DEVNULL, env={**os.environ, "SOAK": self.mark}
        )

    def ask(self, *words: str) -> str:
        command = [self.binary, words[0], "soak.json", *words[1:], "--json"]
        return subprocess.run(command, cwd=self.folder, capture_output=True, text=True, check=True).stdout

    def processes(self) -> dict[int, list[str]]:
        """Those of this sweep, here and on the hosts. Each has the mark in its environment, arguments or folder."""
        found = {}
        for entry in Path("/proc").glob("[0-9]*"):
            with contextlib.suppress(OSError):
                words = (entry / "cmdline").read_text(errors="replace")
                if self.mark in words + (entry / "environ").read_text(errors="replace") + os.readlink(entry / "cwd"):
                    found[int(entry.name)] = words.split("\0")
        return found

    def set_link(self, host: int, connected: bool) -> None:
        subprocess.run(
            ["ip", "link", "set", f"port{host}", *(["master", "br0"] if connected else ["nomaster"])], check=True
        )

    def heal(self, now: float) -> None:
        for host in [host for host, until in self.cut_until.items() if until <= now]:
            del self.cut_until[host]
            self.set_link(host, True)

    def inject_fault(self, spare_controller: bool) -> None:
        beginnings = {
            "trial": ["sh", "trial.sh"],
            "keeper": ["trimtab", "agent", "--keeper"],
            "agent": ["trimtab", "agent", "--home"],
            "ssh": ["ssh"],
        }
        fault = self.random.choice([*beginnings, "partition", *([] if spare_controller else ["controller"])])
        if fault == "controller":
            self.controller.kill()
            self.controller.wait()
            self.controller = self.start_controller()
        elif fault == "partition":
            host = self.random.choice(HOSTS)
            self.cut_until[host] = time.monotonic() + self.random.uniform(1, 20)
            self.set_link(host, False)
        else:
            start = beginnings[fault]
            victims = sorted(pid for pid, words in self.processes().items() if words[: len(start)] == start)
            if not victims:
                return
            with contextlib.suppress(ProcessLookupError):
                os.kill(self.random.choice(victims), signal.SIGKILL)
        self.faults[fault] += 1

    def sample(self) -> Sample:
        process = Path(f"/proc/{self.controller.pid}")
        status = dict(line.split(":", 1) for line in (process / "status").read_text().splitlines())
        return Sample(
            trials=sum(json.loads(self.ask("status"))["counts"].values()),
            megabytes=int(status["RssAnon"].split()[0]) / 1024,
            descriptors=len(os.listdir(process / "fd")),
            threads=int(status["Threads"]),
            processes=len(self.processes()),
        )

    def wind_up(self) -> list[str]:
        """Lets the trials that exist end, and returns all that is wrong then."""
        self.heal(float("inf"))
        self.ask("set", "limits.trials=1")
        problems = [f"the controller exited with {code}"] if (code := self.controller.wait(300)) else []
        # A host that was out of reach at the end is cleared by the next run.
        self.start_controller().wait(300)
        for trial in json.loads(self.ask("trials")):
            reports = json.loads(self.ask("metrics", str(trial["id"])))
            steps = [report["step"] for report in reports if report["counts"]]
            if trial["state"] != "succeeded" or steps != list(range(1, STEPS + 1)):
                problems.append(f"trial {trial['id']} is {trial['state']} with the steps {steps}: {trial['reason']}")
        deadline = time.monotonic() + 60
        while (left := self.processes()) and time.monotonic() < deadline:
            time.sleep(0.5)
        return problems + [f"a process is left: {words}" for words in left.values()]


def growth(samples: list[Sample]) -> list[str]:
    """Prints the medians of the first and the last third, and returns what has grown by more than noise."""
    third = len(samples) // 3
    early, late = (
        {name: statistics.median(getattr(one, name) for one in part) for name in vars(samples[0])}
        for part in (samples[:third], samples[-third:])
    )
    for name in early:
        print(f"{name}: {early[name]:.1f} -> {late[name]:.1f}")
    # The controller keeps a record of each trial and its attempts.
    slack = {
        "megabytes": 2 + 0.004 * (late["trials"] - early["trials"]),
        "descriptors": 12,
        "threads": 4,
        "processes": 12,
    }
    return [f"{name} grew" for name, allowed in slack.items() if late[name] > early[name] + allowed]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trimtab", default="trimtab")
    parser.add_argument("--minutes", type=float, default=20)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        soak = Soak(arguments.trimtab, Path(folder), arguments.seed)
        began, samples = time.monotonic(), []
        while (done := (time.monotonic() - began) / (60 * arguments.minutes)) < 1:
            time.sleep(soak.random.uniform(1, 5))
            if soak.controller.poll() is not None:
                raise RuntimeError(f"the controller exited with {soak.controller.returncode}")
            soak.heal(time.monotonic())
            if done > 0.3:
                samples.append(soak.sample())
            soak.inject_fault(spare_controller=done > 0.25)
        print("faults:", dict(soak.faults))
        problems = growth(samples) + soak.wind_up()
    print("\n".join(problems) or "Every trial has each step once, nothing grew, and no process is left.")
    return 1 if problems else 0


if __name__ == "__main__":
    sys.exit(main())
