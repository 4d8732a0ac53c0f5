"""Shows a run from Python: with the program's own view on a terminal, in one output of a notebook, or as lines."""

from __future__ import annotations

import collections
import html
import json
import sys
import time
from typing import Any

from trimtab import _binary

_LINES_IN_NOTEBOOK = 8
_LEAST_SECONDS_BETWEEN_UPDATES = 0.5


class Progress:
    """Shows nothing."""

    terminal: int | None = None  # a descriptor that the program writes to by itself

    def add(self, line: str) -> None:
        """Takes a line that the program printed."""

    def update(self, is_last: bool = False) -> None:
        """Is called several times a second."""


class _Terminal(Progress):
    def __init__(self) -> None:
        sys.stdout.flush()
        self.terminal = sys.stdout.fileno()


class _Lines(Progress):
    def add(self, line: str) -> None:
        print(line, flush=True)


class _Notebook(Progress):
    def __init__(self, status_words: list[str]) -> None:
        self._status_words = status_words
        self._lines: collections.deque[str] = collections.deque(maxlen=_LINES_IN_NOTEBOOK)
        self._output: Any = None
        self._due = 0.0

    def add(self, line: str) -> None:
        self._lines.append(line)

    def update(self, is_last: bool = False) -> None:
        began = time.monotonic()
        if not self._lines or (began < self._due and not is_last):
            return
        try:
            status = json.loads(_binary.ask("status", *self._status_words))
        except (ValueError, RuntimeError):  # nothing is stored yet
            return
        # Asking about a large experiment takes longer, and gets a tenth of the time at most.
        self._due = began + max(_LEAST_SECONDS_BETWEEN_UPDATES, 10 * (time.monotonic() - began))
        bundle = self._render(status)
        if self._output is None:
            self._output = sys.modules["IPython.display"].display(bundle, raw=True, display_id=True)
        else:
            self._output.update(bundle, raw=True)

    def _render(self, status: dict[str, Any]) -> dict[str, str]:
        counts = {state: count for state, count in status["counts"].items() if count}
        live = sum(counts.get(state, 0) for state in ("queued", "running", "paused", "waiting"))
        total = status.get("limits", {}).get("trials") if "steps" not in status else len(status["steps"])
        done = min(sum(counts.values()) - live, total or 0)
        heading = f"{status['name']}: {status['state']}"
        rows = [", ".join(f"{count} {state}" for state, count in counts.items())]
        if best := status["best"]:
            params = " ".join(f"{name}={_brief(value)}" for name, value in best["params"].items())
            rows.append(f"best: trial {best['id']}, {_brief(best['value'])}, with {params}")
        rows += [f"warning: {warning}" for warning in status.get("warnings", [])]
        bar = f'<progress value="{done}" max="{total}"></progress> {done}/{total}' if total else ""
        lines = "\n".join(self._lines)
        return {
            "text/plain": "\n".join([heading, *rows, lines]),
            # The classes keep MathJax from reading a user's dollar signs as formulas.
            "text/html": f'<div class="tex2jax_ignore mathjax_ignore"><b>{html.escape(heading)}</b> {bar}'
            + "".join(f"<div>{html.escape(row)}</div>" for row in rows)
            + f'<pre style="opacity: 0.75">{html.escape(lines)}</pre></div>',
        }


def _brief(value: Any) -> str:
    return f"{value:.4g}" if isinstance(value, float) else str(value)


def progress_for(status_words: list[str]) -> Progress:
    """`status_words` name the experiment to `trimtab status`."""
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    if hasattr(shell, "kernel"):
        __import__("IPython.display")
        return _Notebook(status_words)
    return _Terminal() if sys.stdout is not None and sys.stdout.isatty() else _Lines()
