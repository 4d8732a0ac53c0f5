"""How often trimtab logs in, and with what, as the real sshd logs it."""

import json
import os
import shutil
import subprocess
import tempfile

import pytest
from harness import wait_until
from ssh_accounts import SITE_SERVER, Account
from test_ssh import REPORTS_ONCE, hosts_of, wrap_ssh

NO_KEY = ["-o", "PubkeyAuthentication=no"]
WAITS = "mark started 1; await_gate go; " + REPORTS_ONCE


def warnings_of(project):
    return "\n".join(project.json("status")["warnings"])


def drop_connections(project):
    project.kill(pid for pid, words in project.processes().items() if os.path.basename(words[0]) == "ssh")


def await_retries(project, count):
    """Waits until the host `clock`, which always fails, has been tried that much more. Every host has its pauses."""
    before = len(project.lines("tries"))
    wait_until(lambda: len(project.lines("tries")) >= before + count, "the time for further tries")


@pytest.fixture
def clock(project):
    wrap_ssh(project, '[ "$host" = clock ] && { echo try >> "$PROJECT/tries"; exit 255; }; exec "$real" "$@"')
    return "clock"


@pytest.mark.parametrize("server", [[], SITE_SERVER], ids=["plain", "two methods for a password"])
def test_ssh_lockout_wrong_password_is_sent_once_for_all_hosts(bed, project, clock, server):
    account = Account(bed, [1, 2, 3, 4])
    project.env["PASSWORD"] = "wrong"
    executor = {"type": "ssh", "hosts": [*account.at(), clock], "options": NO_KEY + server, "password_env": "PASSWORD"}
    bed.sweep(shell=WAITS, executor=[executor, {"type": "ssh", "hosts": ["host1"]}], limits={"trials": 1})
    controller = project.start()
    wait_until(lambda: bed.marks("started") and warnings_of(project).count("is not sent to it") == 3, "the refusal")
    await_retries(project, 2)
    assert "$PASSWORD holds no valid password" in warnings_of(project)
    bed.open("go")
    assert controller.wait() == 0
    assert len(account.failed_secrets()) == 1

    project.cli("doctor", "sweep.yaml", code=1)
    assert len(account.failed_secrets()) == 2


def test_ssh_lockout_account_is_the_same_however_its_hosts_are_written(bed, project):
    account = Account(bed, [1, 2, 3])
    project.env["PASSWORD"] = "wrong"
    settings = f"Host host1 host3\nUser {account.name}\n" + (bed.folder / "ssh_config").read_text()
    options = [*NO_KEY, "-F", str(project.write("bin/ssh_config", settings))]
    hosts = ["host1", *account.at(2), "host3"]
    bed.sweep(shell=REPORTS_ONCE, executor={"hosts": hosts, "options": options, "password_env": "PASSWORD"})
    assert project.run(code=1).stderr.count("is not sent to it") >= 2
    assert len(account.failed_secrets()) == 1


def answer_with_own_askpass(bed, project, account, password, server):
    askpass = project.write("bin/answer", f"#!/bin/sh\necho '{password}'\n")
    askpass.chmod(0o755)
    project.env.update(SSH_ASKPASS=str(askpass), SSH_ASKPASS_REQUIRE="force")
    executor = {"hosts": account.at(), "options": [*NO_KEY, *server, "-o", "BatchMode=no"]}
    bed.sweep(shell=WAITS, executor=executor, limits={"trials": len(account.hosts)})


@pytest.mark.parametrize("server", [[], SITE_SERVER], ids=["plain", "two methods for a password"])
def test_ssh_lockout_wrong_answer_of_the_users_own_askpass_is_sent_once(bed, project, server):
    account = Account(bed, [1, 2, 3])
    answer_with_own_askpass(bed, project, account, "wrong", server)
    assert project.run(code=1).stderr.count("$SSH_ASKPASS is not sent to it") >= 2
    assert len(account.failed_secrets()) == 1


def test_ssh_users_own_askpass_logs_in_to_every_host(bed, project):
    account = Account(bed, [1, 2, 3])
    answer_with_own_askpass(bed, project, account, account.password, [])
    controller = project.start()
    bed.await_marks("started", 3)
    bed.open("go")
    assert controller.wait() == 0
    assert sorted(hosts_of(project)) == [[host] for host in account.at()]


def test_ssh_lockout_password_that_changes_during_a_run_is_sent_once_and_its_correction_is_taken(bed, project):
    account = Account(bed, [1, 2, 3])
    project.write("bin/secrets.yaml", f"password: '{account.password}'")
    executor = {"hosts": account.at(), "options": NO_KEY, "password_from": f"{project.path}/bin/secrets.yaml#password"}
    bed.sweep(shell=WAITS, executor=executor, limits={"trials": 3})
    controller = project.start()
    bed.await_marks("started", 3)
    account.set_password("changed")
    drop_connections(project)
    wait_until(lambda: warnings_of(project).count("is not sent to it") == 2, "the refusal")
    project.write("bin/secrets.yaml", "password: changed")
    bed.open("go")
    assert controller.wait() == 0
    assert len(account.failed_secrets()) == 1
    assert sorted(hosts_of(project)) == [[host] for host in account.at()]


def test_ssh_lockout_refused_key_is_offered_once_and_holds_up_no_other_host(bed, project, clock):
    account = Account(bed, [1, 2])
    (account.home(1) / ".ssh/authorized_keys").unlink()
    bed.sweep(shell=WAITS, executor={"hosts": [*account.at(), clock], "options": SITE_SERVER}, limits={"trials": 1})
    controller = project.start()
    wait_until(lambda: bed.marks("started") and "Permission denied" in warnings_of(project), "the refusal")
    await_retries(project, 2)
    bed.open("go")
    assert controller.wait() == 0
    assert len(account.logged("^Failed publickey")) == 1


@pytest.mark.parametrize("password", [{}, {"password_env": "PASSWORD"}], ids=["key", "password"])
def test_ssh_lockout_jump_host_that_refuses_is_tried_once(bed, project, password):
    account = Account(bed, [1])
    (account.home(1) / ".ssh/authorized_keys").unlink()
    project.env["PASSWORD"] = "wrong"
    # Unlike a user's, the bed's own settings for ssh would keep the jump host's ssh from asking.
    settings = project.write("bin/ssh_config", "BatchMode no\n" + (bed.folder / "ssh_config").read_text())
    options = ["-F", str(settings), "-J", f"{account.name}@host1:2222"]
    hosts = ["host2", "trial@host3", "other@host4"]
    bed.sweep(shell=REPORTS_ONCE, executor={"hosts": hosts, "options": options, **password})
    assert project.run(code=1).stderr.count("host1:2222 refused the login") >= 3
    assert len(account.logged("^Failed publickey")) == 1
    assert len(account.failed_secrets()) == len(password)


class SecondFactor(Account):
    """The secret and its codes are the example in RFC 4226."""

    def __init__(self, bed, project, number):
        super().__init__(bed, [number], "otp")
        bed.on_host(number, "/etc/users.oath").write_text(f"HOTP {self.name} - {b'12345678901234567890'.hex()}\n")
        self.project = project
        self.codes = ["755224", "287082"]
        self.options = [*SITE_SERVER, "-o", f"ControlPath=/run/{self.name}"]

    def open_master(self):
        askpass = self.project.write("bin/code", f"#!/bin/sh\necho {self.codes.pop(0)}\n")
        askpass.chmod(0o755)
        env = {**os.environ, "SSH_ASKPASS": str(askpass), "SSH_ASKPASS_REQUIRE": "force"}
        subprocess.run(["ssh", *self.options, "-o", "BatchMode=no", "-fMN", *self.at()], env=env, check=True)

    def close_master(self):
        subprocess.run(["ssh", *self.options, "-O", "exit", *self.at()], check=True)


def test_ssh_lockout_password_is_not_sent_as_a_second_factor(bed, project):
    account = SecondFactor(bed, project, 2)
    project.env["PASSWORD"] = account.password
    bed.sweep(shell=REPORTS_ONCE, executor={"hosts": account.at(), "options": SITE_SERVER, "password_env": "PASSWORD"})
    (failed,) = [check for check in project.json("doctor", "sweep.yaml", code=1) if not check["passed"]]
    assert "One-time password" in failed["finding"]
    assert "ControlMaster" in failed["finding"]
    assert (len(account.logged("^Partial publickey")), account.failed_secrets()) == (1, [])


def test_ssh_lockout_host_with_a_second_factor_returns_with_the_users_connection(bed, project):
    account = SecondFactor(bed, project, 3)
    account.open_master()
    bed.sweep(shell=WAITS, executor={"hosts": account.at(), "options": account.options}, limits={"trials": 1})
    controller = project.start()
    bed.await_marks("started", 1)
    account.close_master()
    wait_until(lambda: "for a second factor" in warnings_of(project), "the refusal")
    account.open_master()
    bed.open("go")
    assert controller.wait() == 0
    account.close_master()
    assert hosts_of(project) == [account.at()]
    assert len(account.logged("^Partial publickey")) == 3  # the user's two, and trimtab's one


def test_many_hosts_behind_one_server_stay_within_its_max_startups(bed, project):
    settings = project.write("bin/ssh_config", "HostName host4\nPort 2222\n" + (bed.folder / "ssh_config").read_text())
    hosts = [f"host4-{number}" for number in range(18)]
    bed.sweep(shell=WAITS, executor={"hosts": hosts, "options": ["-F", str(settings)]}, limits={"trials": len(hosts)})
    controller = project.start()
    bed.await_marks("started", len(hosts))
    bed.open("go")
    assert controller.wait() == 0
    assert "MaxStartups" not in bed.on_host(4, "/var/log/site-sshd.log").read_text()


def test_doctor_finds_a_limit_on_processes_that_the_hosts_would_exceed(bed, project):
    """The limit does not bind root, and the project's folder is closed to others."""
    bed.sweep(shell=REPORTS_ONCE, executor={"hosts": [f"host1-{number}" for number in range(40)]})
    with tempfile.TemporaryDirectory() as folder:
        shutil.chown(folder, "nobody")
        for file in (project.program[0], project.path / "sweep.yaml", project.path / "trial.sh"):
            shutil.copy(file, folder)
        limited = ["prlimit", "--nproc=100", "setpriv", "--reuid=nobody", "--regid=nogroup", "--clear-groups"]
        doctor = [*limited, "./trimtab", "doctor", "sweep.yaml", "--json"]
        answer = subprocess.run(doctor, cwd=folder, capture_output=True, text=True, check=False)
    (failed,) = [check for check in json.loads(answer.stdout) if not check["passed"]]
    assert (failed["step"], "ulimit -u is 100" in failed["finding"]) == ("processes", True)


def test_the_agent_leaves_a_session_whose_processes_systemd_would_kill(bed, project):
    """The three programs are stand-ins, which answer as systemd's manual pages say."""
    for name, script in {
        "busctl": "echo b true",
        "loginctl": f"[ -e {bed.gate}/linger ] && echo Linger=yes || echo Linger=no",
        "systemd-run": 'export SCOPE="$1$2"; shift 3; exec "$@"',
    }.items():
        bed.on_host(1, f"{bed.gate}/{name}").write_text(f"#!/bin/sh\n{script}\n")
        bed.on_host(1, f"{bed.gate}/{name}").chmod(0o755)
    executor = {"hosts": ["host1"], "path": bed.gate}
    bed.sweep(shell='mark scope "$SCOPE"; ' + REPORTS_ONCE, executor=executor, limits={"trials": 1})
    (failed,) = [check for check in project.json("doctor", "sweep.yaml", code=1) if not check["passed"]]
    assert (failed["step"], "enable-linger" in failed["advice"]) == ("logout", True)

    bed.open("linger")
    project.cli("doctor", "sweep.yaml")
    project.run()
    assert bed.marks("scope") == ["--user--scope"]
