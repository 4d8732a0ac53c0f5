"""A trial's socket to its agent, which carries the notice to stop and the scheduler's verdicts."""

from __future__ import annotations

import _socket  # the socket module takes several milliseconds to import


class AgentLink:
    """One process's connection. With no agent at the other end, nothing waits and no notice comes."""

    def __init__(self, path: str, attempt: str) -> None:
        self.last_step: int | None = None  # the trial is to stop once it has reported this step
        self.holding = False  # its gang is to stop, and each report waits until the step is settled
        self._unread = b""
        self._socket: _socket.socket | None = _socket.socket(_socket.AF_UNIX, _socket.SOCK_STREAM)
        try:
            self._socket.settimeout(None)  # whatever socket.setdefaulttimeout says
            self._socket.connect(path)
            self._socket.sendall(attempt.encode() + b"\n", _socket.MSG_NOSIGNAL)
        except OSError:
            self.close()

    def close(self) -> None:
        if self._socket is not None:
            self._socket.close()
            self._socket = None

    def look_for_notice(self) -> None:
        if self.last_step != 0:
            self._receive(_socket.MSG_DONTWAIT)

    def await_verdict(self) -> None:
        """Blocks until the scheduler has judged all that was reported, or cannot be asked."""
        self.look_for_notice()  # also drops the answer to a wait that an exception cut short
        if self.last_step is not None or self._socket is None:
            return
        try:
            self._socket.sendall(b"wait\n", _socket.MSG_NOSIGNAL)
        except OSError:
            self.close()
        self._receive(0)

    def _receive(self, flags: int) -> None:
        if self._socket is None:
            return
        try:
            answer = self._socket.recv(256, flags)
        except BlockingIOError:
            return
        except OSError:
            answer = b""
        *lines, self._unread = (self._unread + answer).split(b"\n")
        for line in lines:
            self.holding = self.holding or line == b"hold"
            if line == b"stop" or line.startswith(b"last "):
                self.last_step = int(line[5:] or 0)
        if not answer:
            self.close()
