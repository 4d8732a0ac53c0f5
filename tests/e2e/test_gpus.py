"""Which cards are found, which count as busy, and which one a trial really gets. The vendors' tools are stand-ins."""

import json
import re
import subprocess
import sys

import gpu_tools
import pytest
from gpu_tools import amd_serial, mig_uuid, nvidia_uuid
from harness import ROOT, wait_until

PID = 4999999  # above the kernel's limit, so no process has it
NA, UNSUPPORTED, FORBIDDEN = "[N/A]", "[Not Supported]", "[Insufficient Permissions]"
REMOTE_DESKTOP = "/usr/libexec/gnome-remote-desktop-daemon"
AMD_TOOLS = [("amd-smi", {"rocm": 7}), ("amd-smi", {"rocm": 6}), ("rocm-smi", {})]

# Saves its environment, and waits until $TOGETHER trials have, so that these hold different cards.
TRIAL = """
env > "new$TRIMTAB_TRIAL_ID" && mv "new$TRIMTAB_TRIAL_ID" "env$TRIMTAB_TRIAL_ID"
await_file "env$((TOGETHER - 1))"
report '"loss": 1'
"""

# The driver's library, for cards that CUDA numbers in the reverse of nvidia-smi's order. A fork cannot start it again.
LIBCUDA = r"""
#include <string.h>
#include <unistd.h>
static int started_in;
int cuInit(unsigned flags) { if (!started_in) started_in = getpid(); return started_in == getpid() ? 0 : 3; }
int cuDeviceGetCount(int* count) { *count = 2; return started_in == getpid() ? 0 : 3; }
int cuDeviceGet(int* device, int index) { *device = 1 - index; return 0; }
int cuDeviceGetUuid(char* uuid, int device) {
  memcpy(uuid, "\0\0\0\0\x7d\x19\x90\x63\xb0\x49\x1e\x69\x66\x4b\xb2\x98", 16);
  uuid[3] = device;
  return 0;
}
"""


def card(used=3, load=0, *processes, total=24576, name="NVIDIA RTX A5000", mig=(), **more):
    """Each process is a program and its MiB."""
    listed = [(PID - at, *process) for at, process in enumerate(processes)]
    return {"used": used, "load": load, "total": total, "name": name, "processes": listed, "mig": mig, **more}


def training(**more):
    return card(20000, 97, ("/usr/bin/python3", 19900), **more)


def divided(*devices):
    return card(FORBIDDEN, NA, total=FORBIDDEN, name="NVIDIA A100-SXM4-80GB", mig=devices)


def install(project, tool, cards, **state):
    file = project.path / f"{tool}.json"
    project.write("new.json", json.dumps({"cards": cards, **state})).replace(file)
    if not (project.path / "bin" / tool).exists():
        line = f'exec "{sys.executable}" -IS "{gpu_tools.__file__}" "{file}" {tool} "$@"'
        project.write(f"bin/{tool}", f"#!/bin/sh\n{line}\n").chmod(0o755)


def install_libcuda(project):
    source = project.write("lib/cuda.c", LIBCUDA)
    subprocess.run(["cc", "-shared", "-fPIC", "-o", source.with_name("libcuda.so.1"), source], check=True)
    project.env["LD_LIBRARY_PATH"] = str(source.parent)


def write_sweep(project, together=1, *, gpus=1, env=None, **config):
    env = {"TOGETHER": together, **(env or {})}
    project.sweep(shell=TRIAL, resources={"gpus": gpus}, limits={"trials": together}, env=env, **config)


def environments(project):
    files = sorted(project.path.glob("env*"))
    return [dict(re.findall(r"^(\w+)=(.*)", file.read_text(), re.MULTILINE)) for file in files]


def run_together(project, together, **config):
    write_sweep(project, together, **config)
    project.run()
    assert project.states() == ["succeeded"] * together
    return environments(project)


def finding(project, **config):
    write_sweep(project, **config)
    return next(row["finding"] for row in project.json("doctor", "sweep.yaml") if row["step"] == "GPUs")


def free_cards(project, **config):
    offer = finding(project, **config).partition(";")[0]
    return re.findall(r", GPU ([^ ,]+)(?=,|$)", offer)


def await_wait(project):
    return wait_until(lambda: next((trial["reason"] for trial in project.trials() if "GPU" in trial["reason"]), None))


def seen_by_rocm(env, count):
    """The cards that a HIP program gets, by the runtime's numbers."""

    def select(cards, text):
        names = {str(at): one for at, one in enumerate(cards)} | {f"GPU-{amd_serial(one)}": one for one in cards}
        chosen = []
        for name in text.split(","):
            if name not in names:
                break
            chosen.append(names[name])
        return chosen

    cards = list(range(count))
    if "ROCR_VISIBLE_DEVICES" in env:
        cards = select(cards, env["ROCR_VISIBLE_DEVICES"])
    inner = env.get("HIP_VISIBLE_DEVICES") or env.get("CUDA_VISIBLE_DEVICES")
    return select(cards, inner) if inner else cards


def seen_by_cuda(env, fastest_first):
    """The card that a CUDA program gets, by nvidia-smi's number."""
    name = env["CUDA_VISIBLE_DEVICES"]
    if name.startswith("GPU-"):
        return next(index for index in fastest_first if nvidia_uuid(index) == name)
    return int(name) if env.get("CUDA_DEVICE_ORDER") == "PCI_BUS_ID" else fastest_first[int(name)]


FREE = {
    "a remote desktop": card(900, 4, (REMOTE_DESKTOP, 504)),
    "a remote desktop that plays video": card(1400, 35, ("/usr/NX/bin/nxnode.bin", 330)),
    "programs that nobody has heard of": card(2300, 6, ("/opt/caster", 600), ("/opt/chat --flags=a,b", 550)),
    "a browser that holds much": card(3900, 3, ("/opt/google/chrome/chrome --type=gpu-process --x=/a,b", 2200)),
    "an MPS server": card(31, 0, ("nvidia-cuda-mps-server", 28)),
    "an MPS server in exclusive mode": card(31, 0, ("nvidia-cuda-mps-server", 28), mode="Exclusive_Process"),
    "an idle notebook": card(420, 0, ("python", 414)),
    "WSL": card(1226, 9, total=8192),
    "WSL with a process": card(1226, 2, ("[Not Found]", NA), total=8192),
    "a desktop on a small card": card(1100, 12, total=4096),
    "no load is told": card(600, UNSUPPORTED, ("/opt/caster", 300)),
    "nothing is told but a desktop": card(NA, NA, (REMOTE_DESKTOP, NA), total=NA),
    "nothing is told": card(FORBIDDEN, FORBIDDEN, total=FORBIDDEN),
    "the driver is starting": card(0, 99),
}
BUSY = {
    "training": training(),
    "a small model": card(480, 31, ("python", 470)),
    "training between two epochs": card(2600, 0, ("python", 2500)),
    "training beside a desktop": card(1500, 88, (REMOTE_DESKTOP, 504), ("python", 450)),
    "clients of an MPS server": card(900, 93, ("nvidia-cuda-mps-server", 880)),
    "another container's memory": card(9000, 0, total=81920),
    "another container's load": card(700, 100),
    "another container beside a desktop": card(15000, 0, (REMOTE_DESKTOP, 164)),
    "training under WSL": card(5200, 3, ("[Not Found]", NA), total=8192),
    "only a process is told": card(NA, NA, (FORBIDDEN, FORBIDDEN), total=NA),
    "an idle process in exclusive mode": card(420, 0, ("python", 414), mode="Exclusive_Process"),
}


def test_gpu_desktop_a_card_is_busy_only_where_somebody_computes(project):
    cases = {**FREE, **BUSY}
    install(project, "nvidia-smi", list(cases.values()))
    assert [list(cases)[index] for index in sorted(map(int, free_cards(project)))] == list(FREE)


def test_gpu_desktop_trials_share_a_workstations_card_with_its_desktop(project):
    install(project, "nvidia-smi", [card(900, 4, (REMOTE_DESKTOP, 504))])
    assert f"GPU 0 counts as free beside process {PID} (gnome-remote-desktop-daemon)" in finding(project)
    assert [env["CUDA_VISIBLE_DEVICES"] for env in run_together(project, 2, gpus=0.5)] == ["0", "0"]


def test_gpu_desktop_a_wait_names_the_program_that_computes_and_ends_with_it(project):
    install(project, "nvidia-smi", [BUSY["training beside a desktop"]])
    assert "trials would wait" in finding(project)
    run = project.start()
    assert f"process {PID - 1} (python), at a load of 20% or more" in await_wait(project)
    install(project, "nvidia-smi", [FREE["a remote desktop"]])
    assert run.wait() == 0


def test_gpu_desktop_tune_does_not_wait_for_the_memory_of_its_caller(project):
    install(project, "nvidia-smi", [card(9000, 0, ("python", 8990))])
    script = f"""
        import os, pathlib, trimtab
        state = pathlib.Path("nvidia-smi.json")
        state.write_text(state.read_text().replace("{PID}", str(os.getpid())))
        print(trimtab.tune(lambda params: params["x"], {{"x": [1]}}, resources={{"gpus": 1}}).best.params)
    """
    path = f"{ROOT}/build/release/bin:{project.env['PATH']}"
    project.program = [sys.executable, project.write("tuning.py", script)]
    assert "{'x': 1}" in project.cli(env={**project.env, "PATH": path, "PYTHONPATH": f"{ROOT}/python"}).stdout


@pytest.mark.parametrize(("tool", "state"), AMD_TOOLS)
def test_gpu_hip_amd_cards_are_found_and_judged_like_others(project, tool, state):
    opened_only = card(280, 0, ("python3", 0))
    cards = [training(), card(1200, 8, ("gnome-shell", 300)), card(900, 100), opened_only, card(20, NA)]
    install(project, tool, cards, **state)
    assert free_cards(project) == ["1", "3", "4"]
    assert f"as {tool} lists them" in finding(project)
    assert sorted(seen_by_rocm(env, 5) for env in run_together(project, 3)) == [[1], [3], [4]]


@pytest.mark.parametrize(("tool", "state"), AMD_TOOLS)
def test_gpu_hip_cards_have_the_runtimes_numbers_and_uuids(project, tool, state):
    install(project, tool, [training(node=9), card(node=10), card(node=8)], **state)
    assert free_cards(project) == ["0", "2"]
    project.env["ROCR_VISIBLE_DEVICES"] = f"GPU-{amd_serial(0)},GPU-{amd_serial(1)}"
    assert free_cards(project) == ["1"]


SLURM_NAMES = ["ROCR_VISIBLE_DEVICES", "CUDA_VISIBLE_DEVICES", "GPU_DEVICE_ORDINAL", "SLURM_JOB_GPUS"]


@pytest.mark.parametrize(
    ("inherited", "expected"),
    [
        ({"HIP_VISIBLE_DEVICES": "1,2,3"}, [1, 3]),
        ({"HIP_VISIBLE_DEVICES": "3,4", "CUDA_VISIBLE_DEVICES": "0,1"}, [3, 4]),
        ({"HIP_VISIBLE_DEVICES": "", "CUDA_VISIBLE_DEVICES": "0,1,2"}, [0, 1]),
        ({"HIP_VISIBLE_DEVICES": f"GPU-{amd_serial(2)},GPU-{amd_serial(4)}"}, [4]),
        ({"ROCR_VISIBLE_DEVICES": "2,3,4"}, [3, 4]),
        ({"ROCR_VISIBLE_DEVICES": "4,2,1,0", "HIP_VISIBLE_DEVICES": "0,1,2"}, [1, 4]),
        ({"ROCR_VISIBLE_DEVICES": "3,4", "CUDA_VISIBLE_DEVICES": "1,2"}, [4]),
        ({"SLURM_JOB_ID": "7", **dict.fromkeys(SLURM_NAMES, "2,3,4")}, [3, 4]),
    ],
)
def test_gpu_hip_each_trial_gets_one_free_card_of_those_inherited(project, inherited, expected):
    install(project, "amd-smi", [card(), card(), training(), card(), card()])
    project.env.update(inherited)
    assert len(free_cards(project)) == len(expected)
    trials = run_together(project, len(expected))
    assert sorted(seen_by_rocm(env, 5) for env in trials) == [[index] for index in expected]
    for env in trials:
        assert env["HIP_VISIBLE_DEVICES"] == env["CUDA_VISIBLE_DEVICES"]
        assert env.get("GPU_DEVICE_ORDINAL") in (None, env["HIP_VISIBLE_DEVICES"])


@pytest.mark.parametrize("name", ["HIP_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES"])
def test_gpu_hip_the_variable_alone_is_enough(project, name):
    project.env[name] = "2,3"
    assert finding(project).count("cannot be checked for other users") == 2
    assert sorted(seen_by_rocm(env, 4) for env in run_together(project, 2)) == [[2], [3]]


def test_gpu_hip_the_sweeps_env_does_not_put_all_trials_on_one_card(project):
    install(project, "rocm-smi", [card(), card()])
    trials = run_together(project, 2, env={"HIP_VISIBLE_DEVICES": 0, "ROCR_VISIBLE_DEVICES": 0})
    assert sorted(seen_by_rocm(env, 2) for env in trials) == [[0], [1]]
    assert "'env.HIP_VISIBLE_DEVICES' conflicts" in project.cli("check", "sweep.yaml").stderr


@pytest.mark.parametrize("name", ["HIP_VISIBLE_DEVICES", "CUDA_VISIBLE_DEVICES"])
def test_gpu_hip_doctor_finds_a_setup_that_replaces_the_card(project, name):
    install(project, "rocm-smi", [card(), card()])
    write_sweep(project, setup=f"export {name}=0")
    assert f"it was given GPU 1, but has {name}=0" in project.cli("doctor", "sweep.yaml", code=1).stdout


def test_gpu_hip_a_job_in_a_cgroup_is_judged_by_its_own_cards(project):
    install(project, "amd-smi", [training(), training(), training(), card()])
    project.env.update(SLURM_JOB_ID="7", SLURM_JOB_GPUS="2,3", ROCR_VISIBLE_DEVICES="0,1")
    assert free_cards(project) == ["1"]


@pytest.mark.parametrize("tool", ["amd-smi", "nvidia-smi"])
def test_gpu_hip_a_trial_that_has_a_job_to_itself_sees_all_of_the_jobs_cards(project, tool):
    install(project, tool, [card()] * 4)
    project.env.update(SLURM_JOB_ID="7", **dict.fromkeys(SLURM_NAMES, "2,3"))
    project.sweep(shell=TRIAL, limits={"trials": 1}, env={"TOGETHER": 1})
    project.run()
    [env] = environments(project)
    assert seen_by_rocm(env, 4) == [2, 3] if tool == "amd-smi" else env["CUDA_VISIBLE_DEVICES"] == "2,3"


def test_gpu_hip_executor_gpus_names_cards_as_the_inherited_list_does(project):
    install(project, "amd-smi", [card()] * 4)
    project.env["ROCR_VISIBLE_DEVICES"] = "2,3"
    [env] = run_together(project, 1, executor={"type": "local", "gpus": [3]})
    assert seen_by_rocm(env, 4) == [3]


def test_gpu_hip_a_processors_own_graphics_are_used_only_on_request(project):
    install(project, "rocm-smi", [card(26, total=512), card()])
    assert free_cards(project) == ["1"]
    assert "GPU 0 is left out as integrated graphics" in finding(project)
    assert free_cards(project, executor={"type": "local", "gpus": [0]}) == ["0"]
    install(project, "nvidia-smi", [card()] * 3)
    assert free_cards(project) == ["0", "1", "2"]


def test_gpu_hip_a_tool_that_fails_gives_way_to_the_next(project):
    for tool in ("nvidia-smi", "amd-smi"):
        project.write(f"bin/{tool}", f"#!/bin/sh\necho 'no driver for {tool}'; exit 9").chmod(0o755)
    write_sweep(project)
    assert re.search("no driver for nvidia-smi.*no driver for amd-smi", project.run(code=2).stderr)
    install(project, "rocm-smi", [card()])
    assert free_cards(project) == ["0"]


def test_gpu_mig_busy_each_device_is_judged_by_itself(project):
    first = divided(card(12), card(300, NA, ("python", 280)), card(14366), card(50, NA, ("nvidia-cuda-mps-server", 28)))
    second = divided(card(FORBIDDEN, NA, ("python", NA)), card(FORBIDDEN))
    siblings = divided(card(9012, NA, ("python", 9000), gi=1, ci=0), card(9012, gi=1, ci=1))
    install(project, "nvidia-smi", [first, second, siblings])
    free = [mig_uuid(0, 0), mig_uuid(0, 3), mig_uuid(1, 1), mig_uuid(2, 1)]
    assert free_cards(project) == free
    assert f"GPU {mig_uuid(0, 1)} (used by process {PID} (python))" in finding(project)
    assert sorted(env["CUDA_VISIBLE_DEVICES"] for env in run_together(project, 4)) == free


@pytest.mark.parametrize("name", [mig_uuid(0, 1), mig_uuid(0, 1)[:12], f"MIG-{nvidia_uuid(0)}/4/0"])
def test_gpu_mig_busy_an_inherited_device_is_waited_for(project, name):
    install(project, "nvidia-smi", [divided(card(12), card(9012, NA, ("python", 9000)))])
    project.env["CUDA_VISIBLE_DEVICES"] = name
    write_sweep(project)
    run = project.start()
    assert f"GPU {name} is used by process {PID} (python)" in await_wait(project)
    install(project, "nvidia-smi", [divided(card(9012, NA, ("python", 9000)), card(12))])
    assert run.wait() == 0


def test_gpu_mig_busy_without_the_report_a_cards_process_counts_for_all_its_devices(project):
    cards = [divided(card(12), card(9012, NA, ("python", 9000))), divided(card(12))]
    install(project, "nvidia-smi", cards, has_report=False)
    assert free_cards(project) == [mig_uuid(1, 0)]


SLOW, FAST = {"name": "NVIDIA T400", "total": 4096}, {"name": "NVIDIA A100", "total": 81920}


@pytest.mark.parametrize(
    ("inherited", "busy", "expected"),
    [
        ({"CUDA_VISIBLE_DEVICES": "0"}, 0, 1),
        ({"CUDA_VISIBLE_DEVICES": "0,1"}, 0, 1),
        ({"CUDA_VISIBLE_DEVICES": "0,1"}, 1, 0),
        ({"CUDA_VISIBLE_DEVICES": "0", "CUDA_DEVICE_ORDER": "PCI_BUS_ID"}, 1, 0),
        ({"CUDA_VISIBLE_DEVICES": "0", "SLURM_JOB_ID": "7"}, 1, 0),
        ({"CUDA_DEVICE_ORDER": "FASTEST_FIRST"}, 0, 1),
    ],
)
def test_gpu_order_the_card_that_was_checked_is_the_one_that_is_used(project, inherited, busy, expected):
    cards = [card(**SLOW), card(**FAST)]
    cards[busy].update(used=3000, load=99, processes=[(PID, "python", 2990)])
    install(project, "nvidia-smi", cards)
    project.env.update(inherited)
    assert len(free_cards(project)) == 1
    [env] = run_together(project, 1)
    assert seen_by_cuda(env, fastest_first=[1, 0]) == expected


def test_gpu_order_is_asked_of_the_driver_where_memory_would_mislead(project):
    install(project, "nvidia-smi", [training(name="Tesla P40"), card(name="NVIDIA GeForce RTX 4080", total=16376)])
    project.env["CUDA_VISIBLE_DEVICES"] = "0"
    assert "CUDA_DEVICE_ORDER=PCI_BUS_ID" in finding(project)
    install_libcuda(project)
    assert "in CUDA's order; its 0 is nvidia-smi's 1 (NVIDIA GeForce RTX 4080)" in finding(project)
    [env] = run_together(project, 1)
    assert seen_by_cuda(env, fastest_first=[1, 0]) == 1


def test_gpu_order_like_cards_keep_their_inherited_numbers(project):
    install(project, "nvidia-smi", [card(), training(), card()])
    project.env["CUDA_VISIBLE_DEVICES"] = "1,2"
    assert free_cards(project) == ["2"]


@pytest.mark.parametrize(("at_import", "imports"), [("", 1), ("cuda.cuInit(0)", 3)])
def test_trials_are_forked_only_while_the_cuda_driver_has_not_been_started(project, at_import, imports):
    install_libcuda(project)
    source = f"""
        import ctypes, os
        print(file=open(os.environ["PROJECT"] + "/imports", "a"), flush=True)
        cuda = ctypes.CDLL("libcuda.so.1")
        {at_import}
        def main(params):
            assert cuda.cuInit(0) == 0
            return 1
    """
    project.write("model.py", source)
    project.sweep(function="model:main", limits={"trials": 3}, shared=["."])
    project.run()
    assert project.states() == ["succeeded"] * 3
    assert len(project.lines("imports")) == imports
    assert ("starts the GPU's runtime" in project.cli("logs", 2).stdout) == (imports > 1)


def test_empty_cards_are_taken_before_one_with_a_small_process(project):
    install(project, "nvidia-smi", [card(890, 18, ("python", 880)), card(), card()])
    assert sorted(env["CUDA_VISIBLE_DEVICES"] for env in run_together(project, 2)) == ["1", "2"]


def test_cards_are_judged_by_their_size_and_modes(project):
    notebook = card(1310, 0, ("python", 1300), total=81920)
    like_a_browser = card(21910, 45, ("chrombpnet", 21900))
    install(project, "nvidia-smi", [notebook, like_a_browser, card(mode="Prohibited"), card(mig_mode="Enabled")])
    assert free_cards(project) == ["0"]
