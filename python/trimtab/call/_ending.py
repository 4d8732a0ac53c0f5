"""Ends a fork as the interpreter would end, but without taking its modules apart, which can take a second."""

from __future__ import annotations

import _io
import atexit
import contextlib
import gc
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

try:
    import ctypes

    _flush_c_streams = ctypes.CDLL(None).fflush
except ImportError:
    _flush_c_streams = None  # type: ignore[assignment]

_BUFFERED = {_io.TextIOWrapper, _io.BufferedWriter, _io.BufferedRandom}
_kept: list[object] = []


def _files_among(objects: list[Any]) -> list[Any]:
    return [each for each in objects if type(each) in _BUFFERED]


def _flush(files: list[Any]) -> None:
    for file in (sys.stdout, sys.stderr, *files):
        with contextlib.suppress(OSError, ValueError, AttributeError):
            file.flush()
    if _flush_c_streams is not None:
        _flush_c_streams(None)


def disown_exit_handlers() -> None:
    """Those that the imports registered are the parent's: they may remove what later trials need."""
    atexit._clear()
    if weakref := sys.modules.get("weakref"):
        # Emptying the old registry would touch, and so copy, the page of every object in it.
        _kept.append(weakref.finalize._registry)
        weakref.finalize._registry = {}
        weakref.finalize._registered_with_atexit = False


def exit_code_of(trial: Callable[[], int]) -> int:
    try:
        return trial()
    except SystemExit as request:
        if request.code is None or isinstance(request.code, int):
            return (request.code or 0) & 0xFF
        print(request.code, file=sys.stderr)
    except BaseException:
        sys.excepthook(*sys.exc_info())
    return 1


class Ending:
    """It is made in the parent, from all of its objects, and leaves nothing in a buffer that each fork would write."""

    def __init__(self, objects: list[Any]) -> None:
        self._files = _files_among(objects)
        self._log_handlers: list[Any] = []  # those of the parent's that may hold records back
        self._log_handler_count = 0
        if logging := sys.modules.get("logging"):
            writes_at_once = logging.StreamHandler, logging.NullHandler
            self._log_handlers = [weak for weak in logging._handlerList if not isinstance(weak(), writes_at_once)]
            self._log_handler_count = len(logging._handlerList)
            for handler in filter(None, (weak() for weak in self._log_handlers)):
                handler.flush()
        _flush(self._files)

    def wind_up(self) -> None:
        if threading := sys.modules.get("threading"):
            threading._shutdown()  # waits for the threads that are no daemons
        atexit._run_exitfuncs()
        # These two register their handlers when they are imported, and act on what the trial did.
        if multiprocessing := sys.modules.get("multiprocessing.util"):
            multiprocessing._exit_function()
        if logging := sys.modules.get("logging"):
            logging.shutdown(self._log_handlers + logging._handlerList[self._log_handler_count :])
        _flush(self._files + _files_among(gc.get_objects()))  # which leaves out the parent's, as they are frozen
        gc.collect()
