"""What the sweep tells a trial through its environment, and the Ludwig config that a trial's parameters give."""

from __future__ import annotations

import copy
import itertools
import json
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from ludwig.schema.model_config import ModelConfig
from ludwig.utils.backward_compatibility import upgrade_config_dict_to_latest_version
from ludwig.utils.data_utils import get_sanitized_feature_name
from ludwig.utils.misc_utils import merge_dict

Config = dict[str, Any]

FEATURE_LISTS = ("input_features", "output_features")
_DATA = ("dataset", "training_set", "validation_set", "test_set")
# Ludwig refuses these sections without a `type`, so a parameter that makes one needs the default's.
_TYPED_SECTIONS = (("combiner",), ("trainer", "optimizer"))


@dataclass(frozen=True)
class Job:
    """All that the trials have in common. The fields after `data` are the sweep's input `options`."""

    config: Config
    data: dict[str, str]
    output_feature: str = "combined"
    metric: str = "loss"
    split: str = "validation"
    random_seed: int = 42
    data_format: str | None = None
    time_attr: str = "training_iteration"
    max_t: int | None = None
    policy: list[Any] = field(default_factory=list)  # pairs of an evaluation and the parameters that hold after it

    @staticmethod
    def from_environment() -> Job:
        config = json.loads(os.environ["LUDWIG_CONFIG"])
        for number in itertools.count(1):  # one variable cannot hold thousands of features
            if f"LUDWIG_FEATURES_{number}" not in os.environ:
                break
            config["input_features"] += json.loads(os.environ[f"LUDWIG_FEATURES_{number}"])
        data = {name: os.environ[f"LUDWIG_{name.upper()}"] for name in _DATA if f"LUDWIG_{name.upper()}" in os.environ}
        return Job(config, data, **json.loads(os.environ["LUDWIG_OPTIONS"]))

    @property
    def feature(self) -> str:
        """The output feature's name in Ludwig's statistics."""
        return str(get_sanitized_feature_name(self.output_feature))

    def merged(self, params: Mapping[str, Any]) -> Config:
        """The config in today's spelling, with the parameters merged in. A path may have an old spelling too."""
        config = upgrade_config_dict_to_latest_version(copy.deepcopy(self.config))
        for path, value in params.items():
            config = _merge(config, _as_change(config, path, value))
        config["ludwig_version"] = self.config.get("ludwig_version", "0.0")
        upgraded: Config = upgrade_config_dict_to_latest_version(config)
        return upgraded

    def config_for(self, params: Mapping[str, Any]) -> Config:
        """As `merged`, and ready for Ludwig to validate."""
        config = self.merged(params)
        untyped = [keys for keys in _TYPED_SECTIONS if "type" not in (value_at(config, keys) or ["type"])]
        if untyped:
            bare = copy.deepcopy(config)
            for keys in untyped:
                del value_at(bare, keys[:-1])[keys[-1]]
            defaults = ModelConfig.from_dict(bare).to_dict()
            for keys in untyped:
                value_at(config, keys)["type"] = value_at(defaults, (*keys, "type"))
        return config


def value_at(config: Any, keys: tuple[Any, ...]) -> Any:
    """None where the keys, which may hold indices of lists, lead nowhere."""
    try:
        for key in keys:
            config = config[key]
    except (LookupError, TypeError):
        return None
    return config


def _as_change(config: Config, path: str, value: Any) -> Any:
    """The parameter as nested maps, in which a feature goes by its name."""
    if path == ".":
        return value
    # Ludwig has stopped upgrading this name, which its own examples still use.
    keys = re.sub(r"\.fc_size$", ".output_size", path).split(".")
    for features, feature in ((name, one) for name in FEATURE_LISTS for one in config[name]):
        name = str(feature["name"])
        if f"{path}.".startswith(f"{name}."):
            keys = [features, name, *keys[name.count(".") + 1 :]]
            break
    for key in reversed(keys):
        value = {key: value}
    return value


def _merge(config: Config, change: Config) -> Config:
    change = dict(change)
    for features in FEATURE_LISTS:
        if isinstance(by_name := change.get(features), dict):
            change[features] = [merge_dict(one, by_name.get(str(one["name"]), {})) for one in config[features]]
    merged: Config = merge_dict(config, copy.deepcopy(change))
    return merged
