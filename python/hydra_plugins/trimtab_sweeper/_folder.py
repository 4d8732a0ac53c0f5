"""Hydra's folder for a sweep."""

from __future__ import annotations

import contextlib
import json
import os
import shutil
from pathlib import Path

from omegaconf import DictConfig, OmegaConf, read_write

from ._program import write_whole
from ._resolvers import resolved_in, restore_resolved


class SweepFolder:
    """A continued sweep gets the folder that it began in, although Hydra names that by the time.

    As a context it makes the folder. A ValueError stands for a refused run, which leaves things as they were.
    """

    def __init__(self, config: DictConfig, state: Path, is_anew: bool) -> None:
        self.records = state / "hydra"  # the sweeper's part of the state folder
        self._config = config
        self._record = self.records / "resolved.json"
        self._recorded = self._record.read_bytes() if self._record.exists() else None
        if self._recorded and not is_anew:
            restore_resolved(config, json.loads(self._recorded))
        self.path = Path(os.path.abspath(config.hydra.sweep.dir))
        self.resolved = resolved_in(config)
        self._saved_config = self.path / "multirun.yaml"
        self._is_new = not self._saved_config.exists()
        needed = (self.path, *self.path.parents, state, *state.parents)
        self._missing = [folder for folder in needed if not folder.exists()]

    def __enter__(self) -> SweepFolder:
        with read_write(self._config.hydra.sweep):
            self._config.hydra.sweep.dir = str(self.path)  # for the callbacks' on_multirun_end
        write_whole(self._record, json.dumps(self.resolved).encode())
        if self._is_new:
            self._save_config()
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        if kind is not ValueError:
            self._save_config()
            return
        if self._recorded:
            write_whole(self._record, self._recorded)
        elif list(self.records.parent.iterdir()) == [self.records]:  # no sweep has begun
            shutil.rmtree(self.records)
        if self._is_new and list(self.path.iterdir()) == [self._saved_config]:
            self._saved_config.unlink()
        for folder in self._missing:
            with contextlib.suppress(OSError):  # it is not empty
                folder.rmdir()

    def to_share(self) -> list[str]:
        """Jobs write here by the real path, which must not pass for a change to the project."""
        here = Path.cwd()
        return [f"{self.path.relative_to(here)}/"] if here in self.path.parents else []

    def _save_config(self) -> None:
        write_whole(self._saved_config, OmegaConf.to_yaml(self._config).encode())
