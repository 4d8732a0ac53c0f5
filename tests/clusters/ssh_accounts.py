"""Accounts of a test's own on the SSH hosts, so that it can count its logins in the servers' logs."""

import fcntl
import re
import shutil
import subprocess

SITE_SERVER = ["-p", "2222"]


class Account:
    """It has Debian's stock start-up files, the bed's key and the bed's password. Its uid is that of `trial`."""

    def __init__(self, bed, hosts, kind="user"):
        assert max(hosts) <= 4, "each of the later hosts belongs to one test, which disturbs it"
        self.bed = bed
        self.hosts = hosts
        self.name = f"{kind}-{bed.token[:12]}"
        self.password = (bed.folder / "password").read_text().strip()
        for number in hosts:
            shutil.copytree("/etc/skel", self.home(number))
            shutil.copytree(bed.on_host(number, "/home/trial/.ssh"), self.home(number) / ".ssh")
            subprocess.run(["chown", "-R", "1000:1000", self.home(number)], check=True)
        self.set_password(self.password)

    def home(self, number):
        return self.bed.on_host(number, f"/home/{self.name}")

    def at(self, *numbers):
        return [f"{self.name}@host{number}" for number in numbers or self.hosts]

    def set_password(self, password, hosts=None):
        hashed = subprocess.check_output(["openssl", "passwd", "-6", "-stdin"], input=password, text=True).strip()
        with open(self.bed.folder / "accounts.lock", "w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            for number in hosts or self.hosts:
                file = self.bed.on_host(number, "/etc/passwd")
                lines = [line for line in file.read_text().splitlines() if not line.startswith(self.name)]
                lines.append(f"{self.name}:{hashed}:1000:1000::/home/{self.name}:/bin/bash\n")
                file.with_suffix(".new").write_text("\n".join(lines))
                file.with_suffix(".new").replace(file)

    def run(self, number, script):
        subprocess.run(["ssh", *self.at(number), "sh -e"], input=script, text=True, check=True)

    def logged(self, pattern):
        """The lines about this account in the logs of all servers."""
        logs = [*self.bed.folder.glob("log/host*.log"), *self.bed.folder.glob("host*/var/log/site-sshd.log")]
        lines = [line for log in logs for line in log.read_text().splitlines()]
        return [line for line in lines if self.name in line and re.search(pattern, line)]

    def failed_secrets(self):
        return self.logged("^Failed password|PAM: Authentication failure")
