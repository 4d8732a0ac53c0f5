"""The process that imports once and forks each trial. src/agent/process/fork_parent.h lists its messages."""

from __future__ import annotations

import _signal  # type: ignore[import-not-found]  # its wrappers in `signal` would make an enum of every number
import _socket
import atexit
import contextlib
import gc
import os
import sys

from . import _ending, _hazards
from ._late_imports import LateImports
from ._randomness import RandomStates

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import NoReturn

_PROTOCOL = "1"
_LONGEST_ORDER = 1 << 16
_AWAITED = {_signal.SIGCHLD, _signal.SIGTERM}
_MADV_COLLAPSE = 25
_HUGE_PAGE = 2 << 20
_FORKS_THAT_COST_AS_MUCH_AS_HUGE_PAGES = 12


class Parent:
    """It is made before the function is imported, so that it sees what the import does."""

    @staticmethod
    def if_offered() -> Parent | None:
        protocol, *terms = os.environ.pop("TRIMTAB_FORK", "").split(" ")
        if protocol != _PROTOCOL or not terms:
            return None
        try:
            keeper = _socket.socket(fileno=int(terms[0]))
        except OSError:  # a wrapper around the interpreter has closed it
            return None
        os.set_inheritable(keeper.fileno(), False)
        return Parent(keeper, terms[1:])

    def __init__(self, keeper: _socket.socket, trial_variables: list[str]) -> None:
        self._keeper = keeper
        self._keeper_pid = os.getppid()
        self._trial_variables = trial_variables
        self._late_imports = LateImports()
        self._random = RandomStates()
        self._hazards = _hazards.Hazards(trial_variables)
        self._ending = _ending.Ending([])
        self._folder = ""  # where the imports have left this process
        self._forks = 0  # since the last import

    def serve(self, trial: Callable[[], int]) -> None:
        """Returns only if this process cannot be a parent; then the caller runs the trial itself."""
        if hazard := self._settle():
            print(f"trimtab: each trial imports the function anew, since importing it {hazard}", file=sys.stderr)
        if hazard or self._ask(f"parent {os.getpid()}") != b"yes":
            self._keeper.close()
            return
        self._folder = os.getcwd()
        try:
            self._fork_trials(trial)
        finally:
            atexit._run_exitfuncs()
            os._exit(0)

    def _settle(self) -> str | None:
        """Follows any imports. Returns what makes a fork unsafe, if anything does."""
        self._random.stop_watching()
        if hazard := self._hazards.find():
            return hazard
        gc.unfreeze()
        objects = gc.get_objects()
        self._random.find_generators(objects)
        self._ending = _ending.Ending(objects)
        del objects
        gc.freeze()  # or else a trial's first full collection would copy every page
        self._forks = 0
        return None

    def _fork_trials(self, trial: Callable[[], int]) -> None:
        while True:
            self._forks += 1
            if self._forks == _FORKS_THAT_COST_AS_MUCH_AS_HUGE_PAGES:
                _use_huge_pages()
            self._random.draw_anew()
            self._hazards.rewind_files()
            mask = _signal.pthread_sigmask(_signal.SIG_BLOCK, _AWAITED)
            pid = os.fork()  # ahead of its order, which the child awaits itself
            if pid == 0:
                _signal.pthread_sigmask(_signal.SIG_SETMASK, mask)
                self._become_trial(trial)
            status = self._await_end(pid)
            # The child stays uncollected until the keeper knows, so that its number cannot pass to a stranger.
            if status is None or self._ask(f"ended {status}") != b"yes":
                return
            os.waitpid(pid, 0)
            _signal.pthread_sigmask(_signal.SIG_SETMASK, mask)
            if names := self._late_imports.take():
                self._random.watch()
                self._hazards.watch()
                for name in names:
                    __import__(name)
                if self._settle():
                    return

    def _await_end(self, pid: int) -> int | None:
        """Its wait status, or None if this process is to go first. The keeper then inherits the trial."""
        while (end := os.waitid(os.P_PID, pid, os.WEXITED | os.WNOWAIT | os.WNOHANG)) is None:
            if _signal.sigwait(_AWAITED) == _signal.SIGTERM:
                if os.getppid() != self._keeper_pid:
                    os.kill(pid, _signal.SIGTERM)
                return None
        return end.si_status << 8 if end.si_code == os.CLD_EXITED else end.si_status

    def _become_trial(self, trial: Callable[[], int]) -> NoReturn:
        code = 1
        try:
            self._random.restore_seeded()
            _ending.disown_exit_handlers()
            if self._take_order():
                self._late_imports.record()
                code = _ending.exit_code_of(trial)
                self._ending.wind_up()
                self._late_imports.hand_over()
        finally:
            os._exit(code)

    def _take_order(self) -> bool:
        os.setpgid(0, 0)
        kind, *variables = self._receive().split(b"\0")
        if kind != b"run" or self._hazards.is_stale():
            return False
        os.chdir(self._folder)  # it may have been replaced by another of its name
        given = dict(os.fsdecode(variable).split("=", 1) for variable in variables)
        os.environ.update(given)
        for name in self._trial_variables:
            if name not in given and name in os.environ:
                del os.environ[name]
        may_start = self._ask(f"trial {os.getpid()}") == b"yes"
        self._keeper.close()
        return may_start

    def _ask(self, message: str) -> bytes:
        with contextlib.suppress(OSError):
            self._keeper.send(message.encode(), _socket.MSG_NOSIGNAL)
        return self._receive()

    def _receive(self) -> bytes:
        try:
            return self._keeper.recv(_LONGEST_ORDER)
        except OSError:
            return b""


def _use_huge_pages() -> None:
    """A fork copies the page tables, which is most of its cost in a large process. Kernels before 6.1 decline."""
    with open("/proc/self/maps") as maps:
        regions = [line.split() for line in maps]
    for span, permissions, _, _, _, *name in regions:
        start, end = (int(address, 16) for address in span.split("-"))
        if permissions != "rw-p" or name not in ([], ["[heap]"]) or end - start < 2 * _HUGE_PAGE:
            continue
        try:
            import ctypes
        except ImportError:
            return
        advise, is_resident = ctypes.CDLL(None).madvise, ctypes.CDLL(None).mincore
        pages = ctypes.create_string_buffer(_HUGE_PAGE // os.sysconf("SC_PAGE_SIZE"))
        for at in range(-(-start // _HUGE_PAGE) * _HUGE_PAGE, end - _HUGE_PAGE + 1, _HUGE_PAGE):
            stretch = ctypes.c_void_p(at), ctypes.c_size_t(_HUGE_PAGE)
            # Only where most of it is in use, since the rest would be filled in.
            if is_resident(*stretch, pages) == 0 and 2 * pages.raw.count(0) < len(pages):
                advise(*stretch, _MADV_COLLAPSE)
