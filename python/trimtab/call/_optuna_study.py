"""What Optuna's callbacks look for behind a trial: its study and its storage. Nothing here imports Optuna unasked."""

from __future__ import annotations

import enum
import os
import sys

from ._ranges import Choices, Numbers

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any, NoReturn

    from ._objective import ObjectiveTrial


class StudyDirection(enum.IntEnum):
    """Equal to the members of Optuna's enum of this name."""

    MINIMIZE = 1
    MAXIMIZE = 2


def distribution_of(asked: Numbers | Choices) -> Any:
    from optuna import distributions

    if isinstance(asked, Choices):
        return distributions.CategoricalDistribution(asked.options)
    kind: Any = distributions.IntDistribution if asked.kind is int else distributions.FloatDistribution
    return kind(asked.low, asked.high, log=asked.log, step=asked.step)


def _loaded_class(module: str, name: str, otherwise: type) -> type:
    return getattr(sys.modules.get(module), name, otherwise)


class StorageView:
    """Keeps a trial's system attributes in a file, which the processes that the objective starts share with it.

    Lightning's callback passes its verdict between processes this way. It insists on Optuna's database storage, so this
    class and `_backend` pass for that.
    """

    def __init__(self, trial: ObjectiveTrial, *, is_backend: bool = False) -> None:
        self._trial, self._is_backend = trial, is_backend
        self._file = os.path.join(os.environ["TRIMTAB_SCRATCH"], "system-attrs.pickle")

    def get_trial_system_attrs(self, trial_id: int) -> dict[str, Any]:
        """It also takes over the steps that another process has reported, so that none is reported twice."""
        import pickle

        if not os.path.exists(self._file):
            return {}
        with open(self._file, "rb") as file:
            attributes, reported = pickle.load(file)
        self._trial.intermediate_values.update(reported)
        self._trial.last_step = max(self._trial.intermediate_values, default=None)
        return dict(attributes)

    def set_trial_system_attr(self, trial_id: int, key: str, value: Any) -> None:
        import pickle

        attributes = {**self.get_trial_system_attrs(trial_id), key: value}
        os.makedirs(os.path.dirname(self._file), exist_ok=True)
        draft = f"{self._file}.{os.getpid()}"
        with open(draft, "wb") as file:
            pickle.dump((attributes, self._trial.intermediate_values), file)
        os.replace(draft, self._file)

    def set_trial_user_attr(self, trial_id: int, key: str, value: Any) -> None:
        self._trial.set_user_attr(key, value)

    @property
    def _backend(self) -> StorageView:
        return StorageView(self._trial, is_backend=True)

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        if self._is_backend:
            return _loaded_class("optuna.storages._rdb.storage", "RDBStorage", StorageView)
        return _loaded_class("optuna.storages._cached_storage", "_CachedStorage", StorageView)

    def __reduce_ex__(self, protocol: object) -> tuple[Any, ...]:
        return _blank_storage, (), vars(self)


def _blank_storage() -> StorageView:
    return object.__new__(StorageView)


class StudyView:
    """The sweep, as far as a trial knows it: by its name and its goals."""

    def __init__(self, name: str, goals: Sequence[str], storage: StorageView) -> None:
        self.study_name = name
        self.user_attrs: dict[str, Any] = {}
        self._goals = goals
        self._storage = storage
        self._study_id = 0

    @property
    def directions(self) -> list[Any]:
        members: Any = _loaded_class("optuna.study", "StudyDirection", StudyDirection)
        return [members[goal.upper()] for goal in self._goals]

    @property
    def direction(self) -> Any:
        if len(self._goals) > 1:
            raise RuntimeError("the sweep has several goals, which `directions` gives")
        return self.directions[0]

    def __getattr__(self, name: str) -> NoReturn:
        raise AttributeError(
            f"trial.study has no {name!r} under trimtab, where each trial has a process of its own. trimtab.load "
            "reads the other trials, and limits.target or limits.patience ends a sweep early"
        )
