"""Turns what Hugging Face's Trainer saves into a trial's checkpoints, and has a clone restore them as its own."""

from __future__ import annotations

import contextlib
import os
import shutil
import zlib
from typing import Any

import torch
from accelerate.utils import broadcast_object_list, gather_object
from transformers.trainer_utils import SaveStrategy

import trimtab

from ._optimizer_settings import OptimizerSettings

_OPTIMIZER = "optimizer.pt"
_SCHEDULER = "scheduler.pt"
_HELD_BACK_SCHEDULER = "donor-scheduler.pt"
_STATE = "trainer_state.json"
_ORIGIN = "trimtab.pt"  # which trial saved the checkpoint, and the optimizer's settings that it began with


def hold_back_donors_optimizer() -> None:
    """Keeps the Trainer from loading a donor's optimizer, which it does before any callback sees the clone's own.

    Without the scheduler's file the Trainer loads neither. The folder is the trial's private copy.
    """
    folder = trimtab.restore()
    if folder and _is_donors(_origin_of(folder)) and os.path.exists(os.path.join(folder, _OPTIMIZER)):
        with contextlib.suppress(FileNotFoundError):  # another rank or an earlier call was first
            os.rename(os.path.join(folder, _SCHEDULER), os.path.join(folder, _HELD_BACK_SCHEDULER))


class TrainerCheckpoints:
    """Serves one call of `train`, from its beginning to `close`. Every rank must make the same calls."""

    def __init__(self, args: Any, state: Any, optimizer: Any, scheduler: Any) -> None:
        self._args, self._state = args, state
        self._given_output_dir = args.output_dir
        self._last_saved: int | None = None  # the global step of the latest save that the user's arguments asked for
        self._before_request: tuple[bool, Any, int | None, str | None] | None = None
        self._settings = self._restore_optimizer(optimizer, scheduler)
        args.output_dir = broadcast_object_list([_unshared(args.output_dir)])[0]

    def request_save(self, control: Any) -> None:
        """Has the Trainer save after this evaluation, whatever its strategy. `finish_save` takes that back."""
        args, state = self._args, self._state
        if self._before_request is not None:
            return
        is_due = control.should_save or self._last_saved == state.global_step
        self._before_request = is_due, args.save_strategy, args.save_total_limit, state.best_model_checkpoint
        control.should_save = True
        if args.save_strategy == SaveStrategy.BEST:  # under which the Trainer overrules `should_save`
            args.save_strategy = SaveStrategy.STEPS
        elif not is_due:
            args.save_total_limit = None  # this save must not push out one that the user asked for

    def finish_save(self) -> None:
        """Hands a requested save over as a checkpoint, and leaves `output_dir` as it would be without it."""
        args, state = self._args, self._state
        if self._before_request is None:
            self._last_saved = state.global_step
            return
        is_due, args.save_strategy, args.save_total_limit, earlier_best = self._before_request
        self._before_request = None
        if args.save_strategy == SaveStrategy.BEST:
            is_due = state.best_global_step == state.global_step
        if not is_due:
            state.best_model_checkpoint = earlier_best
        gather_object([None])  # every rank has written its part once this returns
        if args.should_save:
            saved = os.path.join(args.output_dir, f"checkpoint-{state.global_step}")
            state.save_to_json(os.path.join(saved, _STATE))
            self.hand_over(saved, keep=is_due)

    def hand_over(self, saved: str, keep: bool) -> None:
        """Makes one of the Trainer's folders the next report's checkpoint."""
        with trimtab.checkpoint() as folder:
            if keep:
                shutil.copytree(saved, folder, dirs_exist_ok=True)
            else:
                for name in os.listdir(saved):
                    shutil.move(os.path.join(saved, name), folder)
                os.rmdir(saved)
            origin = {"trial": os.environ.get("TRIMTAB_TRIAL_ID"), "settings": self._settings}
            torch.save(origin, os.path.join(folder, _ORIGIN))

    def close(self) -> None:
        self._args.output_dir = self._given_output_dir

    def _restore_optimizer(self, optimizer: Any, scheduler: Any) -> dict[str, Any] | None:
        """Returns the record of the settings that this trial began with, or None if they cannot be known."""
        folder, state = trimtab.restore(), self._state
        if state.global_step == 0:
            return OptimizerSettings([optimizer], [scheduler]).record if hasattr(scheduler, "state_dict") else None
        origin = _origin_of(folder) if folder else {}
        settings: dict[str, Any] | None = origin.get("settings")
        if not folder or not _is_donors(origin):
            return settings
        # The donor's best model lies among the donor's files, so the clone looks for a best one of its own.
        state.best_metric = state.best_global_step = state.best_model_checkpoint = None
        if not os.path.exists(os.path.join(folder, _HELD_BACK_SCHEDULER)):
            return settings
        own = OptimizerSettings([optimizer], [scheduler])
        optimizer.load_state_dict(_load(folder, _OPTIMIZER))
        scheduler.load_state_dict(_load(folder, _HELD_BACK_SCHEDULER))
        if settings is not None:
            own.reapply([optimizer], [scheduler], settings)
        return own.record


def _load(folder: str, name: str) -> Any:
    return torch.load(os.path.join(folder, name), map_location="cpu", weights_only=True)


def _origin_of(folder: str) -> dict[str, Any]:
    return _load(folder, _ORIGIN) if os.path.exists(os.path.join(folder, _ORIGIN)) else {}


def _is_donors(origin: dict[str, Any]) -> bool:
    return bool(origin) and origin["trial"] != os.environ.get("TRIMTAB_TRIAL_ID")


def _unshared(output_dir: str) -> str:
    """The folder itself if only this trial can use it, and else one within it that is the same for all its attempts."""
    trial_dir = os.environ.get("TRIMTAB_TRIAL_DIR")
    if not trial_dir:
        return output_dir
    state_dir = os.path.realpath(os.path.join(trial_dir, "..", ".."))  # which holds the working folder too
    if os.path.realpath(output_dir).startswith(state_dir + os.sep):
        return output_dir
    return os.path.join(output_dir, f"trial-{os.environ['TRIMTAB_TRIAL_ID']}-{zlib.crc32(os.fsencode(state_dir)):08x}")
