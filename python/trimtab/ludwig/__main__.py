"""Has Ludwig check a sweep before any trial starts: `python -m trimtab.ludwig QUESTION ANSWER`.

The question is a JSON file with `points`, which are sample parameters, and `preprocess`. The answer has `errors` and
`warnings`.
"""

from __future__ import annotations

import difflib
import json
import os
import select
import sys
import tempfile
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ludwig.api import LudwigModel
from ludwig.schema.model_config import ModelConfig
from ludwig.utils.metric_utils import get_feature_to_metric_names_map

from ._config import Config, Job, value_at
from ._data import local_backend, preprocessed

# Ludwig takes half a second to validate a config. Further points are tried only for a path that is still unknown.
_USUAL_POINTS = 4
_MARK = "the parameter's place"


def _places_of_mark(config: Any, keys: tuple[Any, ...] = ()) -> Iterator[tuple[Any, ...]]:
    if isinstance(config, (dict, list)):
        for key, inner in config.items() if isinstance(config, dict) else enumerate(config):
            yield from _places_of_mark(inner, (*keys, key))
    elif config == _MARK:
        yield keys


def _objection_to_path(job: Job, point: Config, path: str, filled: Config) -> str | None:
    """Ludwig drops most keys that it does not know, so a path is right if the filled config has its place."""
    try:
        places = list(_places_of_mark(job.merged({**point, path: _MARK})))
    except Exception:  # Ludwig's upgrade has read the value, and so knows the path
        return None
    for keys in places:
        if isinstance(section := value_at(filled, keys[:-1]), dict) and keys[-1] in section:
            return None
    if not places:  # a later parameter has replaced the mark
        return None
    keys = places[0]
    known = next(length for length in reversed(range(len(keys))) if value_at(filled, keys[:length]) is not None)
    section = value_at(filled, keys[:known])
    meant = difflib.get_close_matches(str(keys[known]), list(section) if isinstance(section, dict) else [], 1)
    hint = f": did you mean '{meant[0]}'?" if meant else ""
    return f"the parameter '{path}' is no path in this Ludwig config, which has no '{keys[known]}' there{hint}"


def _objections_to_objective(job: Job, filled: Config) -> Iterator[str]:
    metrics = get_feature_to_metric_names_map(filled["output_features"]).get(job.feature)
    if metrics is None:
        yield f"there is no output feature '{job.output_feature}'"
    elif job.metric not in {"loss", *metrics}:
        yield f"the feature '{job.output_feature}' has no metric '{job.metric}': choose from {', '.join(metrics)}"
    if filled["trainer"].get("skip_all_evaluation"):
        yield "with 'trainer.skip_all_evaluation' no trial would have a value: remove it"


def _objection_to_data(job: Job, point: Config) -> str | None:
    """Also fills the cache for the trials."""
    try:
        with tempfile.TemporaryDirectory() as scratch:
            data = preprocessed(
                LudwigModel(job.config_for(point), backend=local_backend(scratch)), job, job.random_seed
            )
    except KeyError as error:
        return f"Ludwig cannot preprocess the data, which seems to lack the column {error}"
    except Exception as error:
        return f"Ludwig cannot preprocess the data: {type(error).__name__}: {error}"
    if job.split == "test" and data["test_set"] is None:
        return "'split' is test, but the data has no test split"
    return None


def _check(job: Job, points: list[Config], preprocess: bool) -> dict[str, list[str]]:
    valid: list[Config] = []
    refusals: dict[str, Config] = {}
    errors: list[str] = []
    unknown = {path: "" for path in points[0] if path not in (".", "seed", "random_seed")}
    # The last point, without parameters, allows the paths of the config as it is written.
    for number, point in enumerate([*points, {}]):
        if valid and not unknown and (number >= _USUAL_POINTS or not point):
            break
        try:
            filled = ModelConfig.from_dict(job.config_for(point)).to_dict()
        except Exception as error:
            if point:
                refusals.setdefault(str(error), point)
            continue
        if point or not points[0]:
            errors = errors if valid else list(_objections_to_objective(job, filled))
            valid.append(point)
        objections = {path: _objection_to_path(job, point, path, filled) for path in unknown}
        unknown = {path: unknown[path] or text for path, text in objections.items() if text}
    refused = [f"Ludwig refuses the parameters {json.dumps(point)}: {text}" for text, point in refusals.items()]
    errors += filter(None, unknown.values())
    if not valid:
        return {"errors": errors or refused[:1], "warnings": []}
    if preprocess and not errors and (objection := _objection_to_data(job, valid[0])):
        # The fault may lie in one value of a preprocessing parameter.
        errors += [objection] if len(valid) == 1 or _objection_to_data(job, valid[1]) else []
    return {"errors": errors, "warnings": refused}


def _end_with_parent() -> None:
    """Ctrl-C does not reach this process's session, but the pipe of its output breaks when trimtab is gone."""
    output = select.poll()
    output.register(sys.stdout, select.POLLERR)
    output.poll()
    os._exit(1)


if __name__ == "__main__":
    threading.Thread(target=_end_with_parent, daemon=True).start()
    question = json.loads(Path(sys.argv[1]).read_text())
    Path(sys.argv[2]).write_text(json.dumps(_check(Job.from_environment(), **question)))
