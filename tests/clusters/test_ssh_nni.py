"""NNI's `remote` service."""

import json

from harness import wait_until
from nni_support import Served, of_type, tuner, write_config


def test_manual_trial_gpu_from_nnis_own_config(bed, project):
    script = f"""
        import socket
        host = socket.gethostname()
        assert os.environ["PATH"].startswith("/opt/it's/bin:") == (host == "host2")
        assert os.path.exists("kept.bin") and not os.path.exists("big") and not os.path.exists("sweep.yaml")
        with open("{bed.gate}/started", "a") as started:
            print(host + ":" + os.environ["CUDA_VISIBLE_DEVICES"], file=started)
        while not (os.path.exists("{bed.gate}/all") or os.path.exists("{bed.gate}/" + host)):
            time.sleep(0.05)
        for step in range(1, 13):
            nni.report_intermediate_result(params["x"] * (1 - 0.5**step))
        if params["x"] < 0.5 and nni.get_sequence_id() > 4:
            await_file("never")
        nni.report_final_result(params["x"])
    """
    password = (bed.folder / "password").read_text().strip()
    machines = [{"host": f"host{number}", "user": "trial", "gpuIndices": number} for number in range(1, 5)]
    machines[0]["sshKeyFile"] = str(bed.folder / "id_ed25519")
    machines[1]["pythonPath"] = "/opt/it's/bin"
    machines[3]["password"] = password
    write_config(
        project,
        script,
        searchSpace={"x": of_type("uniform", 0, 1)},
        tuner=tuner("MetisTuner", optimize_mode="maximize", cold_start_num=8, seed=1),
        assessor=tuner("Curvefitting", epoch_num=20, threshold=0.9),
        trialGpuNumber=1,
        trialConcurrency=5,
        maxTrialNumber=14,
        trainingService={"platform": "remote", "machineList": machines},
    )
    for name, text in {".nniignore": "big/\nbin/", "big/data": "", ".gitignore": "*.bin", "kept.bin": ""}.items():
        project.write(name, text)
    # The bed's ssh offers its key to every host. With this one, only the password gets into host4.
    project.write(
        "bin/ssh",
        '#!/bin/sh\ncase "$*" in *host4*) set -- -o PubkeyAuthentication=no "$@";; esac\nexec /usr/bin/ssh "$@"',
    ).chmod(0o755)
    with Served(project) as served:
        project.state = project.path / "nni-experiments" / served.id
        bed.await_marks("started", 4)
        assert sorted(bed.marks("started")) == [f"host{number}:{number}" for number in range(1, 5)]
        assert served.call("POST", "/trial-jobs", {"x": 0.999}) == {"sequenceId": 4}
        bed.open("host3")
        wait_until(lambda: served.statuses()[4] == "SUCCEEDED", "the customized trial")
        bed.open("all")
        served.await_done()
        assert set(served.statuses()) == {"SUCCEEDED", "EARLY_STOPPED"}
        assert password not in json.dumps(served.get("/experiment"))
    trials = project.json("trials", project.state)
    assert (trials[4]["source"], trials[4]["value"], trials[4]["attempts"][0]["gpus"]) == ("manual", 0.999, ["3"])
    assert not any(trial["warnings"] for trial in trials)
    assert not any(password.encode() in path.read_bytes() for path in project.state.rglob("*") if path.is_file())
