"""What an import can do that would make a fork of the process differ from a fresh one."""

from __future__ import annotations

import _signal  # type: ignore[import-not-found]
import functools
import os
import stat
import sys

from . import _gpu_runtime

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

# With it, torch.cuda.is_available() does not start CUDA.
_GENTLE_CUDA_CHECK = "PYTORCH_NVML_BASED_CUDA_CHECK"
_SOFT_PAUSE, _HARD_PAUSE = 1, 2  # OpenMP's omp_pause_resource_t
_FORK_SAFE_THREADS = ("jemalloc_bg_thd",)


def is_installed(file: str) -> bool:
    """Whether a module's file belongs to Python or to an installed package, as against the user's own project."""
    return "/site-packages/" in file or "/dist-packages/" in file or file.startswith(os.path.dirname(os.__file__) + "/")


def _descriptors() -> dict[int, str]:
    found = {}
    for name in os.listdir("/proc/self/fd"):
        if os.path.lexists(f"/proc/self/fd/{name}"):  # the listing's own is gone
            found[int(name)] = os.readlink(f"/proc/self/fd/{name}")
    return found


def _mapped_files() -> set[str]:
    with open("/proc/self/maps", errors="surrogateescape") as maps:
        return {line[line.index("/") :].rstrip("\n") for line in maps if "/" in line}


def _version_of(file: str) -> tuple[int, int, int] | None:
    try:
        status = os.stat(file)
    except OSError:
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns


def _other_threads() -> list[str]:
    names = []
    for task in os.listdir("/proc/self/task"):
        try:
            with open(f"/proc/self/task/{task}/stat", errors="replace") as file:
                name, _, fields = file.read().partition("(")[2].rpartition(")")
        except OSError:
            continue
        is_exiting = int(fields.split()[6]) & 0x4
        if int(task) != os.getpid() and not is_exiting and name not in _FORK_SAFE_THREADS:
            names.append(name)
    return names


def _dismiss_thread_pools() -> None:
    """OpenBLAS ends its pool at a fork. OpenMP must be asked, or a child would wait for GNU's for ever."""
    libraries = [path for path in _mapped_files() if "/libgomp" in path or "/libomp" in path]
    for path in filter(os.path.exists, libraries):
        import ctypes

        library = ctypes.CDLL(path)
        if not hasattr(library, "omp_pause_resource_all"):
            continue
        if not hasattr(library, "kmp_get_blocktime"):
            library.omp_pause_resource_all(_SOFT_PAUSE)
            continue
        # LLVM's ends its threads only at a hard pause, and forgets their number there and at each fork.
        count = library.omp_get_max_threads()
        library.omp_pause_resource_all(_HARD_PAUSE)
        restore_count = functools.partial(library.omp_set_num_threads, count)
        restore_count()
        os.register_at_fork(after_in_child=restore_count)
    import warnings

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # Python and JAX warn of a fork among threads, but this child only exits
        pid = os.fork()
        if pid == 0:
            os._exit(0)
    os.waitpid(pid, 0)


def _are_torchs_pool(threads: list[str]) -> bool:
    """The first torch.set_num_threads(N) starts N - 1 threads, which torch replaces in a fork."""
    torch = sys.modules.get("torch")
    if torch is None or len(threads) != torch.get_num_threads() - 1:
        return False
    torch.set_num_threads(len(threads) + 1)
    return len(_other_threads()) == len(threads)


class Hazards:
    """Watches from its making until `find`."""

    def __init__(self, trial_variables: list[str]) -> None:
        self._trial_variables = {name for name in trial_variables if name.startswith("TRIMTAB_") or name in os.environ}
        self._inherited = set(_descriptors().values())
        self._read: list[str] = []
        self._offsets: dict[int, int] = {}
        self._sources: dict[str, tuple[int, int, int] | None] = {}
        self._plain_environ = type(os.environ)
        self.watch()

    def watch(self) -> None:
        self._sets_cuda_check = _GENTLE_CUDA_CHECK not in os.environ
        os.environ.setdefault(_GENTLE_CUDA_CHECK, "1")
        watched, read = self._trial_variables, self._read
        listed: list[str] = []

        class WatchedEnviron(os._Environ):  # type: ignore[type-arg]
            def __iter__(self) -> Iterator[str]:
                names = list(super().__iter__())
                listed.extend(name for name in names if name in watched)
                return iter(names)

            def __getitem__(self, name: str) -> Any:
                # Copying the whole environment shows no interest in any one variable.
                if name in watched and not any(name is other for other in listed):
                    read.append(name)
                return super().__getitem__(name)

        os.environ.__class__ = WatchedEnviron
        sys.meta_path.insert(0, self)

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        """As an import hook it notes each file's version before the file is read."""
        for finder in sys.meta_path[sys.meta_path.index(self) + 1 :]:
            if hasattr(finder, "find_spec") and (spec := finder.find_spec(name, path, target)) is not None:
                if spec.has_location and spec.origin and not is_installed(spec.origin):
                    self._sources.setdefault(spec.origin, _version_of(spec.origin))
                return spec
        return None

    def find(self) -> str | None:
        """Completes "importing it ...", if a fork would be unsafe."""
        sys.meta_path.remove(self)
        os.environ.__class__ = self._plain_environ
        if self._sets_cuda_check:
            os.environ.pop(_GENTLE_CUDA_CHECK, None)
        descriptors = _descriptors()
        if _gpu_runtime.is_started(descriptors.values(), _mapped_files()):
            return "starts the GPU's runtime"
        if self._read:
            return f"reads {self._read[0]}, which differs from trial to trial"
        return self._child_processes() or self._threads() or self._open_files(descriptors)

    def rewind_files(self) -> None:
        """A fork shares its parent's positions in open files."""
        for descriptor, offset in self._offsets.items():
            os.lseek(descriptor, offset, os.SEEK_SET)

    def is_stale(self) -> bool:
        """Whether one of the user's own modules has been edited since it was imported."""
        return any(_version_of(file) != version for file, version in self._sources.items())

    @staticmethod
    def _child_processes() -> str | None:
        if _signal.getsignal(_signal.SIGCHLD) == _signal.SIG_IGN:
            return "ignores SIGCHLD"
        try:
            os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)
        except ChildProcessError:
            return None
        return "(or `setup`) leaves a child process"

    @staticmethod
    def _threads() -> str | None:
        threading = sys.modules.get("threading")
        if threading and threading.active_count() > 1:
            return f"starts the thread {threading.enumerate()[1].name!r}"
        if _other_threads():
            _dismiss_thread_pools()
        threads = _other_threads()
        if not threads or _are_torchs_pool(threads):
            return None
        return f"starts a library's own thread ({threads[0]!r})"

    def _open_files(self, descriptors: dict[int, str]) -> str | None:
        import fcntl

        for descriptor, path in descriptors.items():
            if path in self._inherited or descriptor in self._offsets:
                continue
            mode = os.fstat(descriptor).st_mode
            access = fcntl.fcntl(descriptor, fcntl.F_GETFL) & os.O_ACCMODE
            if stat.S_ISREG(mode) and access == os.O_RDONLY:
                self._offsets[descriptor] = os.lseek(descriptor, 0, os.SEEK_CUR)
            elif not (stat.S_ISCHR(mode) or stat.S_ISDIR(mode) or (stat.S_ISREG(mode) and access == os.O_WRONLY)):
                return f"leaves {path} open, which trials cannot share"
        return None
