"""One trial: trains a model, and reports each evaluation with a checkpoint that `LudwigModel.load` takes."""

from __future__ import annotations

import contextlib
import json
import logging
import math
import os
import shutil
import tempfile
import time
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from ludwig.api import LudwigModel
from ludwig.callbacks import Callback
from ludwig.models.calibrator import Calibrator
from ludwig.modules.metric_modules import get_improved_fn
from ludwig.utils.data_utils import NumpyEncoder
from ludwig.utils.metric_utils import reduce_trainer_metrics_dict

from .. import _trial
from ._config import Job, value_at
from ._data import local_backend, preprocessed
from ._resuming import TrainerState

_RECORD_FILE = "trial_record.json"
# src/exchange/ludwig_statistics.cpp reads this file in the trial's folder.
_STATISTICS_FILE = "statistics.json"
_SKIPPED_OUTPUTS = ("training_description", "training_statistics", "model", "progress", "log", "processed_input")


class _EndOfTraining(Exception):
    """Leaves Ludwig's training loop, which has no other way out without a validation set."""


@dataclass
class _Record:
    """What a trial has found so far. A checkpoint holds it."""

    score: float = math.nan  # the metric's best value
    best_params: Any = None  # those that made the best model, which may be a donor's
    evaluations: int = 0
    seconds: float = 0
    is_complete: bool = False
    training_stats: dict[str, Any] = field(default_factory=dict)
    eval_stats: dict[str, Any] = field(default_factory=dict)


def train(params: dict[str, Any]) -> dict[str, float]:
    """The parameters are paths in the config. One named `seed` or `random_seed` replaces Ludwig's seed."""
    job = Job.from_environment()
    params = dict(params)
    seed = params.pop("seed", params.pop("random_seed", job.random_seed))
    if folder := os.environ.get("TRIMTAB_SCRATCH"):
        os.makedirs(folder, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        training = _Training(job, seed, scratch)
        for evaluation, next_params in job.policy:
            if training.record.evaluations < evaluation and not training.record.is_complete:
                training.run(params, until=evaluation)
            params = {**params, **next_params}
        training.run(params, until=math.inf)
        training.finish()
        return {"metric_score": training.record.score}


class _Training(Callback):  # type: ignore[misc]
    """Keeps the model of the best evaluation in a folder. Ludwig would keep the best by `trainer.validation_metric`."""

    def __init__(self, job: Job, seed: int, scratch: str) -> None:
        self._job, self._seed, self._scratch = job, seed, scratch
        self._folder = Path(scratch, "model")
        self._step = _trial.step()
        self._unreported: tuple[Any, Any] | None = None  # the trainer and its progress
        self._began: float | None = None
        self.record = _Record()
        if restored := _trial.restore():
            _link_tree(restored, self._folder)
            self.record = _Record(**json.loads((self._folder / _RECORD_FILE).read_text()))

    def run(self, params: dict[str, Any], until: float) -> None:
        """Trains to the end, or up to the evaluation `until`."""
        self._params, self._until = params, until
        self._model = LudwigModel(
            self._job.config_for(params), logging.WARNING, local_backend(self._scratch), callbacks=[self]
        )
        self._data = preprocessed(self._model, self._job, self._seed)
        self._state = TrainerState(self._folder, params)
        self._state.prepare(self._model.config_obj.trainer, self._data["training_set"])
        with contextlib.suppress(_EndOfTraining):
            skipped = {f"skip_save_{name}": True for name in _SKIPPED_OUTPUTS}
            self._model.train(**self._data, **skipped, output_directory=self._scratch, random_seed=self._seed)

    def on_epoch_start(self, trainer: Any, progress_tracker: Any, save_path: str, **kwargs: Any) -> None:
        if self.record.is_complete:
            raise _EndOfTraining
        self._state.start_epoch(trainer, progress_tracker)
        if self._began is None:
            self._began = time.monotonic() - self.record.seconds

    def on_eval_end(self, trainer: Any, progress_tracker: Any, save_path: str, **kwargs: Any) -> None:
        record, job = self.record, self._job
        record.evaluations += 1
        record.seconds = 0 if self._began is None else time.monotonic() - self._began
        self._note_evaluation(trainer, progress_tracker)
        step = int(record.seconds) if job.time_attr == "time_total_s" else record.evaluations
        step = min(step, job.max_t or step)
        record.is_complete = step == job.max_t or _stops_early(trainer, progress_tracker)
        self._unreported = trainer, progress_tracker
        if step > self._step:
            self._report(step)
        if record.is_complete or record.evaluations >= self._until:
            raise _EndOfTraining

    def on_trainer_train_teardown(self, trainer: Any, *arguments: Any, **kwargs: Any) -> None:
        """Ludwig ends the training once a weight is NaN, and then fails if it has no evaluation to tell of."""
        if self.record.evaluations == 0 and not all(one.isfinite().all() for one in trainer.model.parameters()):
            raise _EndOfTraining

    def finish(self) -> None:
        """Reports an evaluation that fell within the last report's second, and evaluates the best model in full."""
        self.record.is_complete = True
        if self._unreported is not None:
            self._report(self._step + 1)
        if self.record.best_params != self._params:
            return
        model = self._model
        model.load_weights(str(self._folder))
        batch_size = model.config_obj.trainer.eval_batch_size
        calibrator = Calibrator(model.model, model.backend, batch_size=batch_size)
        if calibrator.calibration_enabled():
            split = "training" if self._data["validation_set"] is None else "validation"
            calibrator.train_calibration(self._data[f"{split}_set"], split)
            self._save_model()
            self._save_checkpoint()
        if (dataset := self._data[f"{self._job.split}_set"]) is not None:
            with contextlib.suppress(NotImplementedError):  # some types of feature have no overall statistics
                self.record.eval_stats = model.evaluate(dataset, collect_overall_stats=True, return_type="dict")[0]
        self._write_statistics()

    def _note_evaluation(self, trainer: Any, progress: Any) -> None:
        record, job = self.record, self._job
        record.training_stats = {
            "training": reduce_trainer_metrics_dict(progress.train_metrics),
            "validation": reduce_trainer_metrics_dict(progress.validation_metrics),
            "test": reduce_trainer_metrics_dict(progress.test_metrics),
        }
        latest = _latest(record.training_stats)
        value = value_at(latest, ("validation" if latest["validation"] else "training", job.feature, job.metric))
        if value is None:
            raise ValueError(f"Ludwig gave no metric '{job.metric}' for '{job.output_feature}'")
        if math.isnan(record.score) or get_improved_fn(job.metric)(value, record.score):
            record.score, record.best_params, record.eval_stats = value, self._params, latest[job.split]
            # A loss is the mean of its batches' means, so the model gives this value only with this size.
            self._model.config_obj.trainer.eval_batch_size = trainer.eval_batch_size
            self._save_model()

    def _save_model(self) -> None:
        shutil.rmtree(self._folder, ignore_errors=True)  # earlier checkpoints have hard links to its files
        self._model.save(str(self._folder))

    def _save_checkpoint(self) -> None:
        (self._folder / _RECORD_FILE).unlink(missing_ok=True)
        (self._folder / _RECORD_FILE).write_text(json.dumps(asdict(self.record), cls=NumpyEncoder))
        with _trial.checkpoint() as path:
            _link_tree(self._folder, path)

    def _report(self, step: int) -> None:
        assert self._unreported is not None
        self._state.save(*self._unreported)
        self._save_checkpoint()
        self._write_statistics()
        self._step, self._unreported = step, None
        _trial.report({"metric_score": self.record.score, **_latest(self.record.training_stats)}, step=step)

    def _write_statistics(self) -> None:
        trainer = self._model.config_obj.trainer
        frequency = {"frequency": 1 / (getattr(trainer, "checkpoints_per_epoch", 0) or 1), "period": "epoch"}
        if steps := getattr(trainer, "steps_per_checkpoint", 0):
            frequency = {"frequency": steps, "period": "step"}
        statistics = {
            "training_stats": {**self.record.training_stats, "evaluation_frequency": frequency},
            "eval_stats": self.record.eval_stats,
        }
        partial = Path(os.environ.get("TRIMTAB_TRIAL_DIR", self._scratch), _STATISTICS_FILE + ".partial")
        partial.write_text(json.dumps(statistics, cls=NumpyEncoder))
        partial.replace(partial.with_suffix(""))


def _latest(stats: Any) -> Any:
    """The last value of each curve in nested maps."""
    return {name: _latest(inner) for name, inner in stats.items()} if isinstance(stats, dict) else stats[-1]


def _stops_early(trainer: Any, progress: Any) -> bool:
    """Whether `trainer.early_stop` ends the training at this evaluation, which a checkpoint must tell."""
    if not hasattr(trainer, "scheduler"):
        return False
    return bool(
        0 < trainer.early_stop * trainer.scheduler.step_info.steps_per_checkpoint <= progress.last_improvement_steps
    )


def _link_tree(source: str | Path, target: str | Path) -> None:
    def link_or_copy(file: str, name: str) -> None:
        try:
            os.link(file, name)
        except OSError:
            shutil.copyfile(file, name)

    shutil.copytree(source, target, copy_function=link_or_copy, dirs_exist_ok=True)
