"""Where the sockets go when /tmp will not do. Each test has its own view of the mounts."""

import pytest
from harness import BINARY, PATIENCE, wait_until

# The project stays writable, and its folder "spare" is also at /mnt, which is short enough for a socket.
READ_ONLY = """
mount --bind "$PWD" "$PWD" && mkdir -p spare && mount --bind spare /mnt || exit 99
for folder in /tmp /var/tmp /dev/shm; do
  mount --rbind $folder $folder && mount -o remount,bind,ro $folder || exit 99
done
cd "$PWD" && exec "$@"
"""
SAYS_SOCKET = 'echo "$TRIMTAB_SOCKET" >> sockets; await_file go; report \'"loss": 1\''


@pytest.fixture(autouse=True)
def sweep(project):
    for name in ("TRIMTAB_RUNTIME_DIR", "TMPDIR", "XDG_RUNTIME_DIR"):
        project.env.pop(name, None)
    project.program = ["unshare", "-Urm", "sh", "-c", READ_ONLY, "sh", BINARY]
    project.sweep(shell=SAYS_SOCKET, limits={"trials": 1})


@pytest.mark.parametrize("variable", ["TMPDIR", "XDG_RUNTIME_DIR"])
def test_readonly_tmp(project, variable):
    project.env[variable] = "/mnt"
    project.touch("go")
    project.run()
    assert project.lines("sockets")[0].startswith("/mnt/trimtab-0/")


def test_a_folder_that_others_can_enter_is_passed_over(project):
    for name in ("spare/open/trimtab-0", "spare/other"):
        (project.path / name).mkdir(parents=True)
    (project.path / "spare/open/trimtab-0").chmod(0o777)
    project.env |= {"TMPDIR": "/mnt/open", "XDG_RUNTIME_DIR": "/mnt/other"}
    project.touch("go")
    project.run()
    assert project.lines("sockets")[0].startswith("/mnt/other/trimtab-0/")


def test_with_no_place_left_the_error_names_the_way_out(project):
    assert "TRIMTAB_RUNTIME_DIR" in project.run(code=1).stderr


def test_a_run_with_another_tmpdir_finds_the_agent(project):
    (project.path / "spare/later").mkdir(parents=True)
    project.env["TMPDIR"] = "/mnt"
    first = project.start()
    wait_until(lambda: project.lines("sockets"))
    first.kill()
    first.wait()
    project.env["TMPDIR"] = "/mnt/later"
    second = project.start()
    wait_until(lambda: project.json("status")["controller"])
    project.cli("set", "limits.retries=0")  # answered once the run is under way
    project.cli("stop")
    assert second.wait(PATIENCE) == 130
    assert len(project.lines("sockets")) == 1
