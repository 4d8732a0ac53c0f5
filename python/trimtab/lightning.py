"""Reports from PyTorch Lightning: `Trainer(callbacks=[trimtab.lightning.Reporter()])`."""

from __future__ import annotations

import os
import shutil
import sys
from typing import TYPE_CHECKING, Any

import torch

import trimtab

from ._optimizer_settings import OptimizerSettings

# The library has two names, whose classes do not mix.
if TYPE_CHECKING or "pytorch_lightning" not in sys.modules or "lightning.pytorch" in sys.modules:
    from lightning.pytorch.callbacks import EarlyStopping
else:
    from pytorch_lightning.callbacks import EarlyStopping

_FILE = "lightning.ckpt"


# As an EarlyStopping it is called after the module's own hooks, and so sees what they log.
class Reporter(EarlyStopping):  # type: ignore[misc, unused-ignore]
    """Reports what was logged in each step, and ends `fit` when the trial is to stop.

    A step is an epoch, or a validation where `val_check_interval` is set. With `checkpoint=True` each step that was
    validated has a checkpoint; continue with `fit(..., ckpt_path=restore())`.
    """

    def __init__(self, checkpoint: bool = False) -> None:
        super().__init__(monitor="trimtab")
        self._saves = checkpoint
        self._settings = OptimizerSettings([], [])
        self._restored: dict[str, Any] = {}
        self._validations = 0
        self._step = 0  # the latest that was reported
        self._metrics: dict[str, Any] = {}  # that step's
        self._best: dict[str, Any] | None = None  # the step and metrics of the model that early stopping keeps
        self._old: dict[str, Any] = {}  # the tensors that `callback_metrics` held before this step
        self._has_trained = False  # in this step
        self._has_validated = False  # in this step
        self._is_saving_at_epoch_end = False
        self._is_stopped = False

    def setup(self, trainer: Any, pl_module: Any, stage: str) -> None:
        # As the last callback it sees what the others made of a step, and its checkpoints hold their state after it.
        trainer.callbacks = [*(each for each in trainer.callbacks if each is not self), self]
        self._restored = {}

    def state_dict(self) -> dict[str, Any]:
        return {
            "settings": self._settings.record,
            "validations": self._validations,
            "metrics": self._metrics,
            "best": self._best,
            "at_epoch_end": self._is_saving_at_epoch_end,
        }

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        self._restored = state_dict

    def on_fit_start(self, trainer: Any, pl_module: Any) -> None:
        self._settings = OptimizerSettings(trainer.optimizers, _schedulers_of(trainer))

    def on_train_start(self, trainer: Any, pl_module: Any) -> None:
        self._has_trained = self._has_validated = self._is_stopped = False
        restored, self._restored = self._restored, {}
        if trainer.global_step == 0:
            self._validations, self._metrics, self._best = 0, {}, None
        elif "settings" in restored:
            self._validations, self._metrics, self._best = (restored[key] for key in ("validations", "metrics", "best"))
            self._settings.reapply(trainer.optimizers, _schedulers_of(trainer), restored["settings"])
            numbers = {name: torch.tensor(value) for name, value in self._metrics.items() if isinstance(value, float)}
            trainer.callback_metrics.update(numbers)  # schedulers and early stopping look for them before the next step
            if restored["at_epoch_end"]:
                _step_plateau_schedulers(trainer, pl_module)
        elif restored:  # from a release that kept no state
            self._validations = trimtab.step()

    def on_train_batch_start(self, trainer: Any, pl_module: Any, batch: Any, batch_idx: int) -> None:
        if not self._has_trained:
            self._has_trained, self._old = True, dict(trainer.callback_metrics)

    def on_validation_end(self, trainer: Any, pl_module: Any) -> None:
        if trainer.state.fn != "fit" or not self._has_trained or trainer.sanity_checking:
            return
        self._validations += 1
        self._has_validated = True
        # After an epoch's last batch the report waits for the metrics of the whole epoch.
        if _counts_validations(trainer) and not trainer.is_last_batch:
            self._end_step(trainer, self._validations, at_epoch_end=False)

    def on_train_epoch_end(self, trainer: Any, pl_module: Any) -> None:
        if not self._has_trained:
            return
        if not _counts_validations(trainer):
            self._end_step(trainer, trainer.current_epoch + 1, at_epoch_end=True)
        elif self._has_validated:
            self._end_step(trainer, self._validations, at_epoch_end=True)
        else:  # the epoch's own metrics join the latest validation's
            added = {name: value for name, value in self._take_new(trainer).items() if name not in self._metrics}
            self._report(trainer, self._validations, added)

    def on_train_end(self, trainer: Any, pl_module: Any) -> None:
        keeper, best = _keeper_of_best_model(trainer), self._best
        if self._is_stopped or not trainer.is_global_zero or keeper is None or best is None:
            return
        if best["step"] == self._step or not _has_best_score(keeper, best["metrics"]):
            return
        if self._saves and os.path.isfile(keeper.best_model_path):
            with trimtab.checkpoint() as folder:
                shutil.copyfile(keeper.best_model_path, os.path.join(folder, _FILE))
        trimtab.report(best["metrics"], step=best["step"], exit=False)

    def on_test_end(self, trainer: Any, pl_module: Any) -> None:
        """A module that logs one name in every stage must not have its test score taken for the objective."""
        metrics = {name if "test" in name else f"test_{name}": each for name, each in trainer.callback_metrics.items()}
        if metrics and trainer.is_global_zero:
            trimtab.report(metrics, exit=False)

    def _take_new(self, trainer: Any) -> dict[str, Any]:
        """`callback_metrics` keeps each name's last value for ever. One that was logged again is another tensor."""
        self._has_trained = self._has_validated = False
        new = {name: value for name, value in trainer.callback_metrics.items() if value is not self._old.get(name)}
        return {name: value.tolist() if hasattr(value, "tolist") else value for name, value in new.items()}

    def _end_step(self, trainer: Any, step: int, at_epoch_end: bool) -> None:
        is_scored = self._has_validated or not trainer.enable_validation
        self._step, self._metrics = step, self._take_new(trainer)
        keeper = _keeper_of_best_model(trainer)
        if keeper and _has_best_score(keeper, self._metrics):
            is_tie = self._best is not None and _has_best_score(keeper, self._best["metrics"])
            self._best = self._best if is_tie else {"step": step, "metrics": self._metrics}
        # A checkpoint of a step without a score would displace the one that earned the value.
        is_scored = is_scored or os.environ.get("TRIMTAB_OBJECTIVE") in self._metrics
        if self._saves and _on_any_rank(trainer, is_scored):
            self._is_saving_at_epoch_end = at_epoch_end
            with trimtab.checkpoint() as folder:
                trainer.save_checkpoint(os.path.join(folder, _FILE))
            self._is_saving_at_epoch_end = False
        self._report(trainer, step, self._metrics)

    def _report(self, trainer: Any, step: int, metrics: dict[str, Any]) -> None:
        trimtab.report(metrics, step=step, exit=False)
        if _on_any_rank(trainer, trimtab.should_stop()):
            self._is_stopped = trainer.should_stop = True
            trainer.fit_loop.min_epochs = trainer.fit_loop.epoch_loop.min_steps = None  # they would overrule the stop


def restore() -> str | None:
    """The file to continue from, or None on a fresh start."""
    folder = trimtab.restore()
    return folder and os.path.join(folder, _FILE)


def _on_any_rank(trainer: Any, holds: bool) -> bool:
    """Every rank must call it at the same point."""
    return bool(trainer.strategy.reduce_boolean_decision(holds, all=False))


def _counts_validations(trainer: Any) -> bool:
    interval = trainer.val_check_interval  # the whole number 1 means every batch
    return bool(trainer.enable_validation) and not (isinstance(interval, float) and interval == 1)


def _schedulers_of(trainer: Any) -> list[Any]:
    return [config.scheduler for config in trainer.lr_scheduler_configs]


def _step_plateau_schedulers(trainer: Any, module: Any) -> None:
    """Lightning steps them after the last hook of an epoch, so a checkpoint from that hook lacks the step."""
    for config in trainer.lr_scheduler_configs if module.automatic_optimization else []:
        is_due = config.interval == "epoch" and trainer.current_epoch % config.frequency == 0
        if config.reduce_on_plateau and is_due and config.monitor in trainer.callback_metrics:
            module.lr_scheduler_step(config.scheduler, trainer.callback_metrics[config.monitor])


def _keeper_of_best_model(trainer: Any) -> Any:
    """The ModelCheckpoint that watches the same metric as one of the user's EarlyStoppings, or None."""
    watched = {each.monitor for each in trainer.early_stopping_callbacks}
    return next((each for each in trainer.checkpoint_callbacks if getattr(each, "monitor", None) in watched), None)


def _has_best_score(keeper: Any, metrics: dict[str, Any]) -> bool:
    return keeper.best_model_score is not None and keeper.best_model_score.tolist() == metrics.get(keeper.monitor)
