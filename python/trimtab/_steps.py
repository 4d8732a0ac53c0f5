"""Where a trial waits for the scheduler. The engine numbers the steps, and this follows its rule."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def has_value(metrics: Any, name: str) -> bool:
    """Whether a report has this metric, whose name may lead through nested dicts."""
    if metrics.get(name) is not None:
        return True
    return "." in name and any(
        hasattr(inner, "get") and name.startswith(f"{key}.") and has_value(inner, name[len(f"{key}.") :])
        for key, inner in metrics.items()
    )


class Steps:
    """Counts the steps of one process's reports.

    Args:
        decisions: The first decision step, the distance to each next one, and then any others; empty for none.
        start: The step of the checkpoint that the attempt continues from.
    """

    def __init__(self, decisions: str, start: int) -> None:
        self._first, self._every, *self._listed = map(int, (decisions or "0 0").split())
        self.furthest = start
        self._latest = self._judged = start
        self._valued = self._saved = start or -1

    def advance(self, step: int | None, *, has_objective: bool, saves: bool) -> bool:
        """Takes a report, and returns whether the scheduler decides at it."""
        if step is None and has_objective:
            is_saved_ahead = self._saved > self._valued and not saves
            step = self._saved if is_saved_ahead else max(self._valued + 1, self._saved + saves, 1)
        elif step is None:
            step = max(self._latest, 1)
            step += saves and self._saved == step
        self._latest, self.furthest = step, max(self.furthest, step)
        if saves:
            self._saved = step
        if not has_objective:
            return False
        previous, self._valued, self._judged = self._judged, step, max(self._judged, step)
        return step > previous and self._reached(previous, step)

    def _reached(self, previous: int, step: int) -> bool:
        first, every = self._first, self._every
        if every > 0 and step >= first and (previous < first or (previous - first) // every < (step - first) // every):
            return True
        return bool(self._listed) and any(previous < listed <= step for listed in self._listed)
