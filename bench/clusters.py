"""Measures what other hosts cost: time for each trial, bytes sent, and the controller's load.

tests/beds/ssh.sh up /tmp/bed 1
tests/beds/ssh.sh exec /tmp/bed -- python bench/clusters.py [--trimtab PATH] [--host NAME]

State goes into a temporary folder below the working directory, so that commits reach a real disk.
"""

import argparse
import hashlib
import json
import os
import random
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

REPORT = """echo '{"loss": 1}' >> "$TRIMTAB_METRICS\""""


class Sweep:
    """A folder with a config, and a `bin` of its own in front of the PATH."""

    def __init__(self, binary: str, folder: Path, **config: object) -> None:
        self.binary = binary
        self.folder = folder
        (folder / "bin").mkdir(parents=True)
        (folder / ".trimtabignore").write_text("bin\n")
        self.env = {**os.environ, "PATH": f"{folder}/bin:{os.environ['PATH']}"}
        space = {"x": {"type": "float", "low": 0, "high": 1}}
        sweep = {"command": REPORT, "objective": {"metric": "loss", "goal": "minimize"}, "space": space}
        (folder / "sweep.yaml").write_text(json.dumps({**sweep, "search": "random", **config}))

    def stand_in_for_ssh(self, script: str) -> None:
        (self.folder / "bin/ssh").write_text(f"#!/bin/bash\n{script}\n")
        (self.folder / "bin/ssh").chmod(0o755)

    def ask(self, *words: str) -> Any:
        line = [self.binary, *words, "sweep.yaml", "--json"]
        return json.loads(subprocess.run(line, cwd=self.folder, env=self.env, capture_output=True, check=True).stdout)


def milliseconds_a_trial(binary: str, folder: Path, executor: object) -> float:
    """From one start to the next, with one trial at a time. The first, which waits for the login, is left out."""
    count = 300
    sweep = Sweep(binary, folder, executor=executor, limits={"trials": count, "concurrency": 1})
    if sweep.ask("run")["counts"]["succeeded"] != count:
        raise RuntimeError("not every trial succeeded")
    starts = [float(trial["attempts"][0]["started"]) for trial in sweep.ask("trials")]
    return 1000 * (starts[-1] - starts[1]) / (count - 2)


def milliseconds_a_command(folder: Path, host: str) -> float:
    """Plain ssh over a connection that stands."""
    count = 30
    ssh = ["ssh", "-o", "ControlMaster=auto", "-o", "ControlPersist=60", "-o", f"ControlPath={folder}/%h"]
    subprocess.run([*ssh, host, "true"], check=True)
    began = time.perf_counter()
    for _ in range(count):
        subprocess.run([*ssh, host, "true"], check=True)
    seconds = time.perf_counter() - began
    subprocess.run([*ssh, "-O", "exit", host], check=True, capture_output=True)
    return 1000 * seconds / count


def bytes_sent(binary: str, folder: Path, host: str) -> dict[str, int]:
    """All that goes into ssh for a new experiment of one trial, whose code is 200 files of 50 kB."""
    remote = f"/tmp/trimtab-bench-{os.getpid()}"
    sweep = Sweep(binary, folder, executor={"type": "ssh", "hosts": [host], "dir": remote}, limits={"trials": 1})
    sweep.stand_in_for_ssh(f'exec {shutil.which("ssh")} "$@" < <(tee -a {folder}/bin/sent)')
    noise = random.Random(0)
    for number in range(200):
        (folder / f"part{number}").write_bytes(noise.randbytes(50_000))

    def run() -> int:
        (folder / "bin/sent").unlink(missing_ok=True)
        sweep.ask("run", "--fresh")
        return (folder / "bin/sent").stat().st_size

    sent = {"to a new host": run(), "with the code unchanged": run()}
    (folder / "part0").write_bytes(noise.randbytes(50_000))
    sent["with one file changed"] = run()
    subprocess.run(["ssh", host, "rm", "-r", remote], check=True)
    return sent


def controller_load(binary: str, folder: Path, hosts: int, slots: int) -> tuple[float, float, float]:
    """Its share of a core, its peak memory in MB, and the reports that it stored a second."""
    root = folder / "bin/root"
    executor = {"type": "ssh", "hosts": [f"simulated{n}" for n in range(hosts)], "slots": slots, "dir": str(root)}
    sweep = Sweep(binary, folder, executor=executor, limits={"trials": hosts * slots})
    (root / "agents").mkdir(parents=True)
    shutil.copy(binary, root / "agents" / hashlib.sha256(Path(binary).read_bytes()).hexdigest()[:16])
    agent = Path(__file__).with_name("simulated_agent.py").resolve()
    sweep.stand_in_for_ssh(
        f'read -r line; case $line in *"agent files"*) eval "$line" ;; *) exec {sys.executable} -IS {agent} ;; esac'
    )

    def progress(pid: int) -> tuple[float, float, int]:
        steps = sum(trial["step"] for trial in sweep.ask("trials"))
        fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
        return time.monotonic(), (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK"), steps

    line = [binary, "run", "sweep.yaml", "--json"]
    with subprocess.Popen(line, cwd=folder, env=sweep.env, stdout=subprocess.DEVNULL) as controller:
        try:
            time.sleep(2)
            while sum(trial["step"] > 0 for trial in sweep.ask("trials")) < hosts * slots:
                time.sleep(1)
            before = progress(controller.pid)
            time.sleep(15)
            seconds, cpu, steps = (now - then for now, then in zip(progress(controller.pid), before, strict=True))
            status = dict(row.split(":", 1) for row in Path(f"/proc/{controller.pid}/status").read_text().splitlines())
        finally:
            controller.kill()
    return cpu / seconds, int(status["VmHWM"].split()[0]) / 1024, steps / seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--trimtab", default=Path(__file__).resolve().parents[1] / "build/release/bin/trimtab")
    parser.add_argument("--host", default="host1", help="one that ssh reaches without a prompt")
    options = parser.parse_args()
    binary, host = str(options.trimtab), options.host

    with tempfile.TemporaryDirectory(dir=".", prefix="clusters-") as name:
        folder = Path(name).resolve()
        local = milliseconds_a_trial(binary, folder / "local", "local")
        remote = milliseconds_a_trial(binary, folder / "ssh", {"type": "ssh", "hosts": [host]})
        print(f"| A no-op trial | {remote:.1f} ms over SSH, {local:.1f} ms locally: {remote - local:.1f} ms more |")
        print(f"| `ssh HOST true` over a standing connection | {milliseconds_a_command(folder, host):.1f} ms |")
        for case, count in bytes_sent(binary, folder / "code", host).items():
            print(f"| Sent {case} | {count / 1000:,.1f} kB |", flush=True)
        share, megabytes, rate = controller_load(binary, folder / "load", hosts=50, slots=20)
        print(f"| 1,000 running trials | {share:.0%} of a core, {megabytes:.0f} MB, {rate:,.0f} reports a second |")


if __name__ == "__main__":
    main()
