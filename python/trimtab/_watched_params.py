"""The dict of a trial's parameters, which tells the agent what the program reads of it."""

from __future__ import annotations

import json
import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

# These libraries refuse a subclass of dict, or read it in compiled code that calls none of its methods.
_NEED_A_PLAIN_DICT = ("omegaconf", "jax", "pydantic_core", "msgspec", "orjson")

_told: set[tuple[str, str | bool]] = set()  # with the file, since a fork may be another trial


def _tell(read: str | bool) -> None:
    """`read` is a name, or True for all. It is written at once, since a process may end without any clean-up."""
    path = os.environ.get("TRIMTAB_METRICS")
    if not path or (path, read) in _told or (path, True) in _told:
        return
    _told.add((path, read))
    try:
        with open(path, "ab", buffering=0) as file:
            file.write(json.dumps({"_read": read}).encode() + b"\n")
    except OSError:  # a lookup must not fail for a full disk, which the next report will meet
        return


def _reading_one(method: Callable[..., Any]) -> Any:
    def read(self: _WatchedParams, key: Any, /, *more: Any) -> Any:
        if key in self._unread:
            self._unread.discard(key)
            _tell(str(key))
        return method(self, key, *more)

    return read


def _reading_all(method: Callable[..., Any]) -> Any:
    def read(self: _WatchedParams, /, *arguments: Any) -> Any:
        _tell(True)
        return method(self, *arguments)

    return read


class _EqualToDict(type):
    """PyYAML and others look an object's class up in a table, and would not find a subclass of dict there."""

    def __eq__(cls, other: object) -> bool:
        return other is cls or other is dict

    def __hash__(cls) -> int:
        return hash(dict)


class _WatchedParams(dict, metaclass=_EqualToDict):  # type: ignore[type-arg]
    """Since it has an `__iter__` of its own, `dict(params)`, `**params` and copies go through its methods too."""

    __slots__ = ("_unread",)

    def __init__(self, /, *arguments: Any, **keywords: Any) -> None:
        super().__init__(*arguments, **keywords)
        self._unread: set[Any] = set(dict.keys(self))

    __getitem__ = _reading_one(dict.__getitem__)
    __contains__ = _reading_one(dict.__contains__)
    get = _reading_one(dict.get)
    pop = _reading_one(dict.pop)
    setdefault = _reading_one(dict.setdefault)
    __iter__ = _reading_all(dict.__iter__)
    __reversed__ = _reading_all(dict.__reversed__)
    __eq__ = _reading_all(dict.__eq__)
    __hash__ = None
    __ne__ = _reading_all(dict.__ne__)
    keys = _reading_all(dict.keys)
    values = _reading_all(dict.values)
    items = _reading_all(dict.items)
    popitem = _reading_all(dict.popitem)

    def __reduce_ex__(self, protocol: object) -> tuple[Any, ...]:
        """A pickle must load without trimtab. `torch.load` refuses to call `dict`, and allows `OrderedDict`."""
        kind = sys.modules["collections"].OrderedDict if "torch" in sys.modules else dict
        return kind, (), None, None, iter(self.items())


def watched(params: dict[str, Any]) -> dict[str, Any]:
    if any(library in sys.modules for library in _NEED_A_PLAIN_DICT):
        _tell(True)
        return params
    return _WatchedParams(params)
