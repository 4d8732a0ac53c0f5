"""Reports from Hugging Face's Trainer: `Trainer(callbacks=[trimtab.transformers.Reporter()])`."""

from __future__ import annotations

from typing import Any

from accelerate.utils import gather_object
from transformers import TrainerCallback

import trimtab

from ._trainer_checkpoints import TrainerCheckpoints, hold_back_donors_optimizer


class _Outcome:
    """What the latest training has reported. All Reporters share it, as another Trainer may score the test set."""

    def __init__(self) -> None:
        self.names: set[str] = set()
        self.step = 0  # that of the model which the Trainer now holds


_outcome = _Outcome()


class Reporter(TrainerCallback):  # type: ignore[misc, unused-ignore]
    """Reports each evaluation during `train`, which is a step, and ends `train` when the trial is to stop.

    With `checkpoint=True` each has a checkpoint; continue with `train(resume_from_checkpoint=trimtab.restore())`.
    """

    def __init__(self, checkpoint: bool = False) -> None:
        self._saves = checkpoint
        self._checkpoints: TrainerCheckpoints | None = None  # while `train` runs
        self._began_at = 0  # the Trainer's global step
        self._steps: dict[int, int] = {}  # the trial's step for each global step that was evaluated
        self._unsent: dict[str, Any] = {}
        self._is_stopped = False
        hold_back_donors_optimizer()  # one that is given to `add_callback` gets no `on_init_end`

    def on_init_end(self, args: Any, state: Any, control: Any, **more: Any) -> None:
        hold_back_donors_optimizer()

    def on_train_begin(self, args: Any, state: Any, control: Any, **more: Any) -> None:
        if self._checkpoints is not None:  # `auto_find_batch_size` begins again after running out of memory
            self._checkpoints.close()
        self._checkpoints = TrainerCheckpoints(args, state, more["optimizer"], more["lr_scheduler"])
        self._began_at, self._unsent, self._is_stopped = state.global_step, {}, False
        earlier = _evaluations_of(state)
        self._steps = {at: number for number, at in enumerate(earlier, start=trimtab.step() - len(earlier) + 1)}
        _outcome.names = {name for metrics in earlier.values() for name in metrics}
        _outcome.step = trimtab.step()

    def on_evaluate(self, args: Any, state: Any, control: Any, **more: Any) -> None:
        metrics = more["metrics"]
        if self._checkpoints is None:
            _report_outside_training(metrics, is_trained=state.global_step > 0)
            return
        if state.global_step == self._began_at:  # `eval_on_start` scores a model that this training has not changed
            return
        if state.global_step not in self._steps:  # several evaluation sets make one step
            self._steps[state.global_step] = _outcome.step = _outcome.step + 1
        _outcome.names.update(metrics)
        self._unsent.update(metrics)
        if self._saves:
            self._checkpoints.request_save(control)
        else:
            self._report(control)

    def on_save(self, args: Any, state: Any, control: Any, **more: Any) -> None:
        if self._checkpoints is not None:
            self._checkpoints.finish_save()
        if self._unsent:
            self._report(control)

    def on_train_end(self, args: Any, state: Any, control: Any, **more: Any) -> None:
        checkpoints, self._checkpoints = self._checkpoints, None
        if checkpoints is None:
            return
        checkpoints.close()
        if self._is_stopped or not args.load_best_model_at_end or state.best_model_checkpoint is None:
            return
        best_at = int(state.best_model_checkpoint.rpartition("-")[2])
        if 0 < self._steps.get(best_at, 0) < _outcome.step:
            _outcome.step = self._steps[best_at]
            if state.is_world_process_zero:
                if self._saves:
                    checkpoints.hand_over(state.best_model_checkpoint, keep=True)
                trimtab.report(_evaluations_of(state)[best_at], step=_outcome.step, exit=False)

    def _report(self, control: Any) -> None:
        trimtab.report(self._unsent, step=_outcome.step, exit=False)
        self._unsent = {}
        if any(gather_object([trimtab.should_stop()])):  # only rank 0 may know
            self._is_stopped = control.should_training_stop = True


def _evaluations_of(state: Any) -> dict[int, dict[str, Any]]:
    """The metrics of each evaluation during training, by global step. They include those of a restored checkpoint."""
    found: dict[int, dict[str, Any]] = {}
    for entry in state.log_history:
        if entry["step"] > 0 and any(name.startswith("eval_") for name in entry):
            found.setdefault(entry["step"], {}).update({name: entry[name] for name in entry if name != "step"})
    return found


def _report_outside_training(metrics: dict[str, Any], is_trained: bool) -> None:
    """Which data `evaluate` was given cannot be seen, so a name that was reported before keeps its value."""
    if trimtab.restore() and not _outcome.step:  # the restored training is still to come
        return
    if is_trained:
        _outcome.step = max(_outcome.step, 1)
    scores = {name: value for name, value in metrics.items() if name != "epoch"}
    renamed = {f"final_{name}" if name in _outcome.names else name: value for name, value in scores.items()}
    _outcome.names.update(scores)
    trimtab.report(renamed, step=_outcome.step, exit=False)
