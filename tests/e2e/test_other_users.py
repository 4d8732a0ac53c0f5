"""Another user of the machine gets nothing from trimtab's servers and files. Only root can become that user."""

import contextlib
import os
import signal
import stat
import subprocess
import sys
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from harness import PATIENCE, wait_until
from nni_support import Served, write_config

NOBODY = 65534
# Prints the answer's status. With `leaves` it closes the socket at once instead.
CLIENT = """
import encodings.idna, os, socket, sys
user, address, port, leaves, request = sys.argv[1:]
os.setuid(int(user))
with socket.create_connection((address, int(port))) as connection:
    connection.sendall(request.encode())
    print(0 if leaves else connection.makefile().readline().split()[1])
"""


def status_for(user, url, method="GET", body="", *, address="127.0.0.1", leaves=False):
    parts = urlsplit(url)
    head = f"{method} {parts.path}?{parts.query} HTTP/1.1\r\nHost: localhost\r\nContent-Length: {len(body)}\r\n\r\n"
    words = [str(user), address, str(parts.port), "yes" * leaves, head + body]
    return int(subprocess.check_output([sys.executable, "-c", CLIENT, *words], timeout=PATIENCE))


needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can act as a second user")


@needs_root
@pytest.mark.parametrize("address", ["127.0.0.1", "::ffff:127.0.0.1"])
def test_nni_api_other_user(project, address):
    write_config(project, 'await_file("go")')
    with Served(project) as served:
        assert status_for(0, served.url + "/experiment", address=address) == 200
        assert status_for(NOBODY, served.url + "/experiment", address=address) == 403
        assert status_for(NOBODY, served.url + "/trial-jobs", "POST", '{"x": 0.5}', address=address) == 403


@needs_root
def test_a_closed_socket_is_not_taken_for_roots(project):
    write_config(project, 'await_file("go")')
    with Served(project) as served:
        server = project.json("status", project.path / "nni-experiments" / served.id)["controller"]["pid"]
        os.kill(server, signal.SIGSTOP)
        try:
            status_for(NOBODY, served.url + "/trial-jobs", "POST", '{"x": 0.25}', leaves=True)
        finally:
            os.kill(server, signal.SIGCONT)
        served.call("POST", "/trial-jobs", {"x": 0.75})
        assert "0.25}" not in str(served.get("/trial-jobs")).replace(" ", "")


@needs_root
def test_a_link_that_went_to_a_file_works_for_its_owner_alone(project, servers):
    project.sweep(shell="await_file go")
    server = servers.run()
    url = f"http://127.0.0.1:{server.port}/api/v1/experiments?token={server.token}"
    assert (status_for(0, url), status_for(NOBODY, url)) == (200, 403)


@needs_root
def test_a_token_of_ones_own_lets_others_in(project, servers):
    project.env["TRIMTAB_UI_TOKEN"] = "0123456789abcdef"
    url = f"http://127.0.0.1:{servers.ui().port}/api/v1/experiments?token="
    assert (status_for(NOBODY, url + "0123456789abcdef"), status_for(NOBODY, url + "wrong")) == (200, 401)


@needs_root
def test_mlflows_address_is_of_no_use_to_another_user(project):
    script = 'echo "$MLFLOW_TRACKING_URI" > address; await_file go; report \'"loss": 1\''
    project.sweep(shell=script, metrics={"mlflow": True}, limits={"trials": 1})
    run = project.start()
    url = wait_until(lambda: project.lines("address"))[0] + "/api/2.0/mlflow/experiments/get"
    statuses = status_for(0, url), status_for(NOBODY, url)
    project.touch("go")
    assert (statuses, run.wait(PATIENCE)) == ((200, 403), 0)


def files_that_others_can_read(root):
    """Yields each with its content. A running sweep may remove a file or a folder meanwhile."""
    for folder, _, names in os.walk(root):
        for file in (Path(folder, name) for name in names):
            with contextlib.suppress(FileNotFoundError):
                mode = file.lstat().st_mode
                if stat.S_ISREG(mode) and mode & 0o044:
                    yield file, file.read_bytes()


def test_no_file_that_others_can_read_holds_the_token_or_the_environment(project):
    project.program = ["sh", "-c", 'umask 0; exec "$@"', "sh", *project.program]
    project.env["SOME_PASSWORD"] = "correct-horse-battery"
    project.env["TRIMTAB_UI_TOKEN"] = "staple-0123456789"
    write_config(project, 'note(params); await_file("go")')
    with Served(project) as served:
        wait_until(lambda: project.lines("notes.jsonl"))
    (project.path / "nni-experiments" / served.id / "nnictl.lock").chmod(0o644)
    with Served(project, "resume", served.id):
        wait_until(lambda: len(project.lines("notes.jsonl")) == 2)
        readable = dict(files_that_others_can_read(project.path))
    assert project.path / "notes.jsonl" in readable
    for file, content in readable.items():
        assert b"correct-horse" not in content, file
        assert b"staple-" not in content, file


@pytest.mark.parametrize("private", ["keys", "keys/token", None])
def test_copies_of_private_files_stay_private(project, private):
    project.path.chmod(0o755)
    project.write("keys/token", "secret")
    config = project.sweep(shell="""report '"loss": 1' """, code=".", env={"TOKEN": "secret"}, limits={"trials": 1})
    if private:
        (project.path / private).chmod(0o700)
        config.chmod(0o600)
    project.program = ["sh", "-c", 'umask 022; exec "$@"', "sh", *project.program]
    project.run()
    copies = [*project.state.glob("code/*"), project.state / "journal.sqlite"]
    assert [bool(copy.stat().st_mode & 0o077) for copy in copies] == [not private] * 2
