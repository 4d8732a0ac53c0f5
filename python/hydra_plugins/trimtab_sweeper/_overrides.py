"""Writes a trial's parameters as Hydra's overrides."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any

from hydra.core.override_parser.types import Quote, QuotedString, Transformer

# The text that Hydra reads back as text without quotes.
_PLAIN = re.compile(r"(?!(true|false|null|inf|nan)$)[a-z_][\w./-]*", re.IGNORECASE | re.ASCII)


def _quoted(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return [_quoted(item) for item in value]
    if isinstance(value, Mapping):
        return {key: _quoted(item) for key, item in value.items()}
    return QuotedString(value, Quote.single) if isinstance(value, str) and not _PLAIN.fullmatch(value) else value


def spelled(value: Any) -> str:
    return Transformer.str(_quoted(value))


def value_for(slot: Mapping[str, Any], value: Any) -> Any:
    """A float range with whole steps gives integers, where Hydra gives floats."""
    return float(value) if slot.get("is_float") and type(value) is int else value


def overrides_for(slots: list[dict[str, Any]], params: Mapping[str, Any]) -> list[str]:
    """A slot is a fixed override's "line", or a parameter's "name" and the "key" to write, which may have a prefix.

    A slot's "verbatim" lists the options that are already spelled. A parameter without a slot comes last.
    """
    named = {slot.get("name") for slot in slots}
    lines = []
    for slot in [*slots, *({"name": name, "key": name} for name in params if name not in named)]:
        if "line" in slot:
            lines.append(slot["line"])
        elif slot["name"] in params:
            value = value_for(slot, params[slot["name"]])
            lines.append(f"{slot['key']}={value if value in slot.get('verbatim', []) else spelled(value)}")
    return lines
