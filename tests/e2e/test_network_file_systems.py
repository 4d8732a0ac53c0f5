"""Two hosts that share a folder, as two FUSE mounts of it. Each has locks of its own, and remembers missing names."""

import contextlib
import fcntl
import json
import os
import sqlite3
import subprocess
import sys

import pytest
from harness import BINARY, wait_until

WAITING = """[ "$TRIMTAB_TRIAL_ID" -lt 1 ] || await_file go; report "\\"loss\\": $x" """

# Runs a program whose locks fail as on Lustre without `flock`.
WITHOUT_LOCKS = """
import ctypes, errno, fcntl, os, platform, struct, sys
call = {"x86_64": 72, "aarch64": 25}[platform.machine()]
load, equals, answer, allow, fail = 0x20, 0x15, 0x06, 0x7FFF0000, 0x50000 | int(sys.argv[1])
program = [(load, 0, 0, 0), (equals, 0, 3, call), (load, 0, 0, 24), (equals, 2, 0, fcntl.F_OFD_SETLK),
           (equals, 1, 0, fcntl.F_OFD_SETLKW), (answer, 0, 0, allow), (answer, 0, 0, fail)]
code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *line) for line in program))
libc = ctypes.CDLL(None)
assert libc.prctl(38, 1, 0, 0, 0) == 0
assert libc.prctl(22, 2, struct.pack("HP", len(program), ctypes.addressof(code)), 0, 0) == 0
os.execv(sys.argv[2], sys.argv[2:])
"""


# Makes the locks fail that bindfs passes on.
NO_LOCKS_LIBRARY = """
#include <errno.h>
#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>
static int refuse(void) { errno = ENOSYS; return -1; }
int no_flock(void) __asm__("flock");
int no_flock(void) { return refuse(); }
int no_locks(int, int, long) __asm__("fcntl64");
int no_locks(int fd, int command, long argument) {
  return command == F_GETLK || command == F_SETLK || command == F_SETLKW ? refuse()
                                                                         : syscall(SYS_fcntl, fd, command, argument);
}
"""


@contextlib.contextmanager
def two_mounts(project, root, *flags, **variables):
    for name in ("server", "here", "there"):
        (root / name).mkdir()
    for name in ("here", "there"):
        options = "negative_timeout=600,attr_timeout=0,entry_timeout=0"
        command = ["bindfs", "--no-allow-other", *flags, "-o", options, root / "server", root / name]
        subprocess.run(command, env={**os.environ, **variables}, check=True)
    try:
        yield root / "here/state", root / "there/state"
    finally:
        project.touch("go")
        for name in ("here", "there"):
            subprocess.run(["fusermount3", "-uz", root / name], check=True)


@pytest.fixture
def mounts(project, tmp_path_factory):
    with two_mounts(project, tmp_path_factory.mktemp("mounts")) as both:
        yield both


@pytest.fixture
def mounts_without_locks(project, tmp_path_factory):
    root = tmp_path_factory.mktemp("mounts")
    library = str(root / "no_locks.so")
    subprocess.run(["cc", "-shared", "-fPIC", "-xc", "-", "-o", library], input=NO_LOCKS_LIBRARY, text=True, check=True)
    with two_mounts(project, root, "--multithreaded", "--enable-lock-forwarding", LD_PRELOAD=library) as both:
        with open(root / "here/probe", "w") as probe:
            for lock in (fcntl.flock, fcntl.lockf):
                with pytest.raises(OSError, match="not implemented"):
                    lock(probe, fcntl.LOCK_EX)
        yield both


def on_other_host(project, *words, code=0):
    project.program = ["unshare", "-ru", "sh", "-c", 'hostname other && exec "$@"', "sh", BINARY]
    try:
        return project.cli(*words, code=code)
    finally:
        project.program = [BINARY]


def start(project, state):
    project.sweep(shell=WAITING, limits={"trials": 3})
    controller = project.start("--dir", state)
    wait_until(lambda: states(project, state) == ["succeeded", "running"])
    return controller


def states(project, state):
    return [trial["state"] for trial in json.loads(project.cli("trials", state, "--json", code=None).stdout or "[]")]


def test_fs_local_locks(project, mounts):
    check_one_writer(project, *mounts)


def test_fs_no_locks(project, mounts_without_locks):
    check_one_writer(project, *mounts_without_locks)


def check_one_writer(project, here, there):
    controller = start(project, here)
    assert "is held by a controller" in project.run("--dir", here, code=2).stderr
    assert json.loads(on_other_host(project, "status", there, "--json").stdout)["state"] == "running"
    assert "is held by a controller" in on_other_host(project, "run", "sweep.yaml", "--dir", there, code=2).stderr
    project.touch("go")
    assert controller.wait() == 0
    on_other_host(project, "run", "sweep.yaml", "--dir", there, "--trials", 4)
    assert [len(trial["attempts"]) for trial in project.json("trials", here)] == [1] * 4


def test_a_controller_finds_that_another_host_has_taken_over(project, mounts):
    here, _ = mounts
    controller = start(project, here)
    (here / "controller.lease").write_text(json.dumps({"role": "controller", "host": "other", "pid": 1, "since": 1}))
    assert controller.wait() == 1
    assert "another process has taken over" in project.lines("run.out")[-1]


def test_fs_negative_cache(project, mounts):
    here, there = mounts
    controller = start(project, here)
    on_other_host(project, "cancel", there, 1)
    wait_until(lambda: states(project, here) == ["succeeded", "canceled", "running"])
    on_other_host(project, "stop", there)
    assert controller.wait() == 130


def test_fs_reader_blocks(project, mounts):
    here, _ = mounts
    controller = start(project, here)
    reader = sqlite3.connect(here / "journal.sqlite")
    cursor = reader.execute("SELECT kind FROM events")
    assert cursor.fetchone() == ("configured",)
    project.touch("go")
    assert controller.wait() == 0
    assert states(project, here) == ["succeeded"] * 3
    assert cursor.fetchall()
    reader.close()


@pytest.mark.parametrize("error", [38, 524])
def test_no_locks_on_any_file_system(project, error):
    project.sweep(shell=WAITING)
    project.program = [sys.executable, "-c", WITHOUT_LOCKS, str(error), BINARY]
    complaint = project.run(code=1).stderr
    assert ("has no locks" in complaint, "--dir" in complaint) == (True, True)
    assert not (project.state / "trials").exists()
