"""Drives the dashboard and report.html in Firefox, through Marionette: `firefox_smoke.py TRIMTAB`.

It must run in a new network namespace, in the folder of a finished sweep of two trials. It adds a trial with x=0.25.
"""

import fcntl
import json
import os
import shutil
import socket
import struct
import subprocess
import sys
from pathlib import Path

from harness import PATIENCE, wait_until
from proxies import is_listening

MARIONETTE_PORT = 2828
HAS_INK = """[...document.querySelectorAll('canvas')].some((canvas) => canvas.width * canvas.height > 0 &&
    canvas.getContext('2d').getImageData(0, 0, canvas.width, canvas.height).data.some(Boolean))"""


class Marionette:
    def __init__(self):
        self._stream = socket.create_connection(("127.0.0.1", MARIONETTE_PORT), PATIENCE).makefile("rwb")
        self._receive()
        self.call("WebDriver:NewSession")

    def _receive(self):
        length = b""
        while (byte := self._stream.read(1)) not in b":":
            length += byte
        return json.loads(self._stream.read(int(length)))

    def call(self, command, **parameters):
        message = json.dumps([0, 1, command, parameters]).encode()
        self._stream.write(b"%d:%s" % (len(message), message))
        self._stream.flush()
        _, _, error, result = self._receive()
        assert error is None, error
        return result

    def await_true(self, expression):
        script = f"return {expression}"
        return wait_until(lambda: self.call("WebDriver:ExecuteScript", script=script)["value"], expression)

    def await_text(self, text):
        self.await_true(f"document.body.innerText.includes({json.dumps(text)})")

    def element(self, selector):
        return next(iter(self.await_true(f"document.querySelector({json.dumps(selector)})").values()))


def browse(firefox, link):
    for address in (Path("report.html").resolve().as_uri(), link):
        for path, text, draws in [
            ("", "2 succeeded", True),
            ("/analysis/curves", "Learning curves", True),
            ("/trials/1", "the trial ran to its end", True),
            ("/trials?search=%231", "1–1 of 1", False),  # noqa: RUF001
        ]:
            firefox.call("WebDriver:Navigate", url=f"{address}#/sweep{path}")
            firefox.await_text(text)
            firefox.await_true(HAS_INK if draws else "true")
            firefox.await_true("!/Could not load|could not be drawn/.test(document.body.innerText)")
    firefox.call("WebDriver:ElementClick", id=firefox.element(".title button"))
    firefox.call("WebDriver:ElementSendKeys", id=firefox.element("dialog input"), text="0.25")
    firefox.call("WebDriver:ElementClick", id=firefox.element("dialog button[type=submit]"))
    firefox.await_text("queued")
    firefox.await_text("Live")


def main():
    assert len(Path("/proc/net/route").read_text().splitlines()) <= 1, "this is no new network namespace"
    set_flags, up = 0x8914, 1
    fcntl.ioctl(socket.socket(), set_flags, struct.pack("16sH22x", b"lo", up))
    program = shutil.which("firefox-esr") or shutil.which("firefox")
    assert program, "this test needs Firefox: `scripts/setup.sh test` installs it"
    home = Path(".firefox").resolve()
    home.mkdir()
    server = subprocess.Popen([*sys.argv[1:], "ui", "--json", "--port", "0"], stdout=subprocess.PIPE)
    line = [program, "--headless", "--marionette", "--no-remote", "--profile", home]
    browser = subprocess.Popen(line, env={**os.environ, "HOME": str(home), "MOZ_CRASHREPORTER_DISABLE": "1"})
    try:
        wait_until(lambda: is_listening(MARIONETTE_PORT), "Firefox")
        browse(Marionette(), json.loads(server.stdout.readline())["url"])
    finally:
        for process in (browser, server):
            process.terminate()
            process.wait(PATIENCE)


if __name__ == "__main__":
    main()
