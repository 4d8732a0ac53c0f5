"""What may stand between a browser and the server: a relay that loses connections, and a real nginx."""

import os
import shutil
import socket
import subprocess
import threading
from contextlib import contextmanager, suppress

from harness import PATIENCE, wait_until


class Relay:
    """Passes connections on to a port, as `ssh -L` does. While `is_up` is false, it drops each new one."""

    def __init__(self, port):
        self.target, self.is_up = port, True
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.port = self._listener.getsockname()[1]
        self._sockets, self._muted = [], set()
        self._joining = threading.Lock()
        threading.Thread(target=self._accept, daemon=True).start()

    def link_to(self, server):
        return server.link.replace(f":{server.port}/", f":{self.port}/")

    def drop(self):
        with self._joining:
            for end in self._sockets:
                with suppress(OSError):
                    end.shutdown(socket.SHUT_RDWR)

    def mute(self):
        """The open connections stay open, and pass nothing any more."""
        with self._joining:
            self._muted = set(self._sockets)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._listener.shutdown(socket.SHUT_RDWR)
        self.drop()
        for end in (self._listener, *self._sockets):
            end.close()

    def _accept(self):
        with suppress(OSError):
            while True:
                client = self._listener.accept()[0]
                with self._joining:
                    self._join(client)

    def _join(self, client):
        try:
            if not self.is_up:
                raise ConnectionError
            server = socket.create_connection(("127.0.0.1", self.target))
        except ConnectionError:
            client.close()
            return
        self._sockets += [client, server]
        for ends in ((client, server), (server, client)):
            threading.Thread(target=self._copy, args=ends, daemon=True).start()

    def _copy(self, source, sink):
        with suppress(OSError):
            while data := source.recv(65536):
                if source not in self._muted:
                    sink.sendall(data)
        with suppress(OSError):
            sink.shutdown(socket.SHUT_RDWR)


@contextmanager
def reserved_port(port=0):
    """Keeps the port from being handed to other tests. A server can still listen on it."""
    with socket.socket() as holder:
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        holder.bind(("127.0.0.1", port))
        yield holder.getsockname()[1]


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def nginx(folder, locations):
    """Gives the port of an nginx with these `location` blocks, and otherwise its defaults."""
    program = shutil.which("nginx", path=os.environ["PATH"] + ":/usr/sbin")
    assert program, "this test needs nginx: `scripts/setup.sh test` installs it"
    folder.mkdir()
    paths = "".join(
        f"{kind}_temp_path {folder}/{kind};" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    )
    with reserved_port() as port:
        (folder / "nginx.conf").write_text(f"""
            daemon off; master_process off; pid {folder}/pid; events {{}}
            http {{ access_log off; {paths} server {{ listen 127.0.0.1:{port}; {locations} }} }}
        """)
        process = subprocess.Popen([program, "-p", folder, "-c", folder / "nginx.conf", "-e", folder / "errors"])
        try:
            wait_until(lambda: process.poll() is not None or is_listening(port), "nginx")
            assert process.poll() is None, (folder / "errors").read_text()
            yield port
        finally:
            process.terminate()
            process.wait(PATIENCE)
