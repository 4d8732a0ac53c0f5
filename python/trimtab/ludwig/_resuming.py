"""Saves a trainer's state, and continues from it.

Ludwig's own resuming restarts the learning rate's schedule, the random numbers and the epoch, so a paused trial would
get another value than a plain run. It also overwrites a clone's learning rate and batch size with the donor's.
"""

from __future__ import annotations

import contextlib
import json
import random
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import torch
from ludwig.utils.data_utils import NumpyEncoder
from ludwig.utils.trainer_utils import ProgressTracker

_STATE_FILE = "trainer_state.pt"
_OWN_PROGRESS = ("steps_per_epoch", "total_steps", "training_start_time")


class TrainerState:
    """The state of one call of `LudwigModel.train`, which continues from the state in `folder` if there is one."""

    def __init__(self, folder: Path, params: dict[str, Any]) -> None:
        self._file = folder / _STATE_FILE
        self._params = params
        exists = self._file.exists()
        self._saved: Any = torch.load(self._file, map_location="cpu", weights_only=False) if exists else None
        self._batcher: Any = None
        self._epoch_start: tuple[int, int] | None = None  # the epoch, and the steps before it

    def prepare(self, trainer_config: Any, training_set: Any) -> None:
        """Call before training. Automatic batch sizes follow timings, so they are not tuned a second time."""
        for name in ("batch_size", "eval_batch_size"):
            if self._saved is not None and getattr(trainer_config, name, 0) in ("auto", None):
                setattr(trainer_config, name, self._saved[name])
        initialize = training_set.initialize_batcher

        @contextlib.contextmanager
        def initialize_and_note(*arguments: Any, **options: Any) -> Iterator[Any]:
            with initialize(*arguments, **options) as self._batcher:
                yield self._batcher

        training_set.initialize_batcher = initialize_and_note

    def start_epoch(self, trainer: Any, progress: Any) -> None:
        saved, self._saved = self._saved, None
        batches_done = 0 if saved is None else self._restore(saved, trainer, progress)
        self._epoch_start = progress.epoch, progress.steps - batches_done

    def save(self, trainer: Any, progress: Any) -> None:
        if self._epoch_start is None:  # a language model that is only prompted has no epochs
            return
        epoch, steps_before = self._epoch_start
        frozen = {name for name, weight in trainer.model.named_parameters() if not weight.requires_grad}
        state = {
            "params": self._params,
            "weights": {name: value for name, value in trainer.model.state_dict().items() if name not in frozen},
            "optimizer_type": type(trainer.optimizer).__name__,
            "optimizer": trainer.optimizer.state_dict(),
            "scheduler": trainer.scheduler.state_dict(),
            "progress": json.dumps(_lasting(progress), cls=NumpyEncoder),
            "batch_size": trainer.batch_size,
            "eval_batch_size": trainer.eval_batch_size,
            "batches_done": progress.steps - steps_before if progress.epoch == epoch else 0,
            "python_random": random.getstate(),
            "numpy_random": np.random.get_state(),
            "torch_random": torch.get_rng_state(),
            "cuda_random": torch.cuda.get_rng_state() if torch.cuda.is_initialized() else None,
        }
        self._file.unlink(missing_ok=True)  # an earlier checkpoint has a hard link to it
        torch.save(state, self._file)

    def _restore(self, saved: dict[str, Any], trainer: Any, progress: Any) -> int:
        """Returns how many of the epoch's batches are done."""
        vars(progress).update(_lasting(ProgressTracker.load(json.loads(saved["progress"]))))
        batches_done: int = saved["batches_done"] * saved["batch_size"] // trainer.batch_size
        if trainer.batch_size != saved["batch_size"]:
            progress.batch_size = trainer.batch_size
            progress.steps = progress.epoch * trainer.steps_per_epoch + batches_done
        if saved["params"] == self._params:
            trainer.model.load_state_dict(saved["weights"], strict=False)
            trainer.optimizer.load_state_dict(saved["optimizer"])
            trainer.scheduler.load_state_dict(saved["scheduler"])
        else:
            _restore_clone(saved, trainer, min(progress.steps, trainer.total_steps))
        self._batcher.set_epoch(progress.epoch, progress.batch_size)
        for _ in range(batches_done):
            self._batcher.next_batch()
        random.setstate(saved["python_random"])
        np.random.set_state(saved["numpy_random"])
        torch.set_rng_state(saved["torch_random"])
        if saved["cuda_random"] is not None and torch.cuda.is_initialized():
            torch.cuda.set_rng_state(saved["cuda_random"])
        return batches_done


def _lasting(progress: Any) -> dict[str, Any]:
    """The progress, without what each training works out anew."""
    return {name: value for name, value in vars(progress).items() if name not in _OWN_PROGRESS}


def _restore_clone(saved: dict[str, Any], trainer: Any, steps: int) -> None:
    """Takes the donor's weights and the optimizer's moments where they fit, and keeps the clone's own settings."""
    shapes = {name: value.shape for name, value in trainer.model.state_dict().items()}
    fitting = {name: value for name, value in saved["weights"].items() if shapes.get(name) == value.shape}
    missing = trainer.model.load_state_dict(fitting, strict=False).missing_keys
    trained = {name for name, weight in trainer.model.named_parameters() if weight.requires_grad}
    for _ in range(steps):
        trainer.scheduler.step()
    if len(fitting) < len(saved["weights"]) or trained.intersection(missing):
        print("trimtab: the donor's model has another shape, so only the weights that fit are taken")
    elif saved["optimizer_type"] == type(trainer.optimizer).__name__:
        trainer.optimizer.load_state_dict({**trainer.optimizer.state_dict(), "state": saved["optimizer"]["state"]})
