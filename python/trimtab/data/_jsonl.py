import json
from typing import Any

import pyarrow as pa
import pyarrow.json

from ._text import TextFile, promoted


def _with_dates_as_text(kind: pa.DataType) -> pa.DataType:
    """JSON has no dates, but Arrow takes text for one wherever all of a block's looks like it."""
    if pa.types.is_list(kind):
        return pa.list_(_with_dates_as_text(kind.value_type))
    if pa.types.is_struct(kind):
        return pa.struct({field.name: _with_dates_as_text(field.type) for field in kind})
    return pa.string() if pa.types.is_timestamp(kind) else kind


class JsonLinesFile(TextFile):
    FORMAT = "jsonl"

    def _build_index(self, start: int) -> dict[str, Any]:
        self._dialect = {}
        return self._scan(start, self._stamp[0], [])

    def _complete_part(self, text: bytes) -> int:
        return text.rfind(b"\n") + 1

    def _parse(self, text: bytes, schema: pa.Schema | None) -> pa.Table:
        reading = pa.json.ReadOptions(block_size=len(text) + 1, use_threads=False)
        parsing = pa.json.ParseOptions(schema, unexpected_field_behavior="infer" if schema is None else "ignore")
        return pa.json.read_json(pa.BufferReader(text), reading, parsing)

    def _explain(self, text: bytes, error: pa.ArrowException) -> tuple[int, str]:
        place = 0
        constants: list[str] = []
        for line in text.splitlines(keepends=True):
            try:
                is_row = not line.strip() or isinstance(json.loads(line, parse_constant=constants.append), dict)
            except ValueError:
                is_row = False
            if not is_row:
                return place, f"each line must be one JSON object (found {line.strip().decode()[:80]!r})"
            if constants and "Invalid" in str(error):  # some releases of Arrow read them
                return place, f"JSON has no {constants[0]}; write null for it"
            place += len(line)
        return 0, f"from here on: {error}"

    def _common_type(self, name: str, first: pa.DataType, second: pa.DataType) -> pa.DataType:
        if (kind := promoted(first, _with_dates_as_text(second))) is not None:
            return kind
        raise ValueError(f"{name!r} is {first} in some lines and {second} in others")
