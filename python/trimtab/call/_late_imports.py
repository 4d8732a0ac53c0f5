"""Libraries put off importing their heavy parts: torch's first optimizer takes seconds. The parent learns of them."""

from __future__ import annotations

import mmap
import os
import sys

from ._hazards import is_installed

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_ROOM = 1 << 18


class LateImports:
    """The parts of the parent's installed packages that a trial went on to import."""

    def __init__(self) -> None:
        self._shared = mmap.mmap(-1, _ROOM)
        self._names: list[str] = []
        self._packages: dict[str, bool] = {}
        self._environment: dict[bytes, bytes] = {}

    def record(self) -> None:
        """In the trial."""
        self._environment = self._variables().copy()
        sys.meta_path.insert(0, self)

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> None:
        package = name.partition(".")[0]
        if package not in self._packages:
            file = getattr(sys.modules.get(package), "__file__", None)
            self._packages[package] = file is not None and is_installed(file)
        # A trial that sets variables may do so for the sake of what it imports next.
        if self._packages[package] and self._variables() == self._environment:
            self._names.append(name)

    def hand_over(self) -> None:
        """In the trial, at its end."""
        if self._names:
            text = " ".join(name for name in self._names if name in sys.modules).encode()
            if len(text) < _ROOM:
                self._shared[: len(text) + 1] = text + b"\0"

    def take(self) -> list[str]:
        """In the parent."""
        if self._shared[0] == 0:
            return []
        names = self._shared[: self._shared.find(b"\0", 0)].decode().split()
        self._shared[0] = 0
        return names

    @staticmethod
    def _variables() -> dict[bytes, bytes]:
        variables: dict[bytes, bytes] = vars(os.environ)["_data"]
        return variables
