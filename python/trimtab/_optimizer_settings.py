"""Lets a clone continue from its donor's optimizer with settings of its own.

Restoring a PyTorch optimizer or scheduler brings back its progress, and with it the settings of the trial that saved
it. So a checkpoint also records the settings that its trial began with, and whatever the restoring trial was built with
differently is put back. A trial that continues itself differs in nothing, and keeps all that was restored.
"""

from __future__ import annotations

import numbers
from collections.abc import Sequence
from typing import Any


class OptimizerSettings:
    """The settings of newly built optimizers and schedulers. It must be made before any state is loaded into them."""

    def __init__(self, optimizers: Sequence[Any], schedulers: Sequence[Any]) -> None:
        self._groups = [
            [{name: value for name, value in group.items() if name != "params"} for group in optimizer.param_groups]
            for optimizer in optimizers
        ]
        self._schedulers = [dict(scheduler.state_dict()) for scheduler in schedulers]
        self.record: dict[str, Any] = _plain({"groups": self._groups, "schedulers": self._schedulers})

    def reapply(self, optimizers: Sequence[Any], schedulers: Sequence[Any], donor: dict[str, Any]) -> None:
        """Call it once the state is loaded. `donor` is the `record` that was saved with that state."""
        if donor == self.record:
            return
        for optimizer, donor_groups, own_groups in zip(optimizers, donor["groups"], self._groups, strict=False):
            for group, donor_group, own_group in zip(optimizer.param_groups, donor_groups, own_groups, strict=False):
                _reapply_to_group(group, donor_group, own_group)
        for scheduler, donor_state, own_state in zip(schedulers, donor["schedulers"], self._schedulers, strict=False):
            state = _merged(scheduler.state_dict(), donor_state, own_state)
            if "_last_lr" in state:
                state["_last_lr"] = [group["lr"] for group in scheduler.optimizer.param_groups]
            scheduler.load_state_dict(state)


def _reapply_to_group(group: dict[str, Any], donor: dict[str, Any], own: dict[str, Any]) -> None:
    reached = group.get("lr")
    group.update(_merged(group, donor, own))
    # The rate keeps its place in the schedule, such as half of the base rate. A warm-up starts `lr` at 0, so the base
    # rate is the one that the scheduler noted.
    donor_base, own_base = (each.get("initial_lr", each.get("lr")) for each in (donor, own))
    if donor_base and own_base is not None:
        group["lr"] = reached if _plain(own_base) == donor_base else own_base * (reached / donor_base)


def _merged(restored: Any, donor: Any, own: Any) -> Any:
    """`restored`, with the parts of `own` that differ from `donor`."""
    if _plain(own) == donor:
        return restored
    if all(type(each) is dict for each in (restored, donor, own)):
        shared = restored.keys() & donor.keys() & own.keys()
        return {**own, **restored, **{name: _merged(restored[name], donor[name], own[name]) for name in shared}}
    if all(type(each) in (list, tuple) for each in (restored, donor, own)) and len(restored) == len(donor) == len(own):
        return type(own)(map(_merged, restored, donor, own))
    return own


def _plain(value: Any) -> Any:
    """A copy that can be compared, and that `torch.load` accepts. What is no number, text or container becomes None."""
    if hasattr(value, "tolist"):
        return value.tolist()
    if isinstance(value, dict):
        return {_plain(name): _plain(each) for name, each in value.items()}
    if isinstance(value, (list, tuple)):
        return [_plain(each) for each in value]
    if type(value) in (bool, int, str):
        return value
    return float(value) if isinstance(value, numbers.Real) else None
