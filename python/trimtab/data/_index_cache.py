"""Keeps the indexes of text files, by content. A cache that is damaged or cannot be written only costs time."""

import hashlib
import json
import os
import time
import uuid
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

# A file written again within one tick of its file system's clock would keep its timestamps.
SETTLED_NS = 3_000_000_000


def _folder() -> Path:
    """Its number must rise whenever the same bytes would get another index, or be refused."""
    return Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"), "trimtab", "data-index-2")


def _load(name: str) -> Any:
    with suppress(OSError, ValueError):
        checksum, _, content = (_folder() / name).read_bytes().partition(b"\n")
        if hashlib.sha256(content).hexdigest().encode() == checksum:
            return json.loads(content)
    return None


def _store(name: str, entry: Any) -> None:
    content = json.dumps(entry).encode()
    draft = _folder() / f"{uuid.uuid4().hex}.draft"
    try:
        draft.parent.mkdir(parents=True, exist_ok=True)
        draft.write_bytes(hashlib.sha256(content).hexdigest().encode() + b"\n" + content)
        draft.replace(_folder() / name)
    except OSError:
        with suppress(OSError):
            draft.unlink()


def _identity(path: str) -> list[int]:
    status = os.stat(path)
    return [status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns]


def _content_hash(path: str, identity: list[int]) -> str:
    memo = "path-" + hashlib.sha256(os.fsencode(path)).hexdigest()
    if (known := _load(memo)) and known["identity"] == identity:
        return str(known["hash"])
    is_settled = time.time_ns() - max(identity[-2:]) > SETTLED_NS
    digest = hashlib.sha256()
    with open(path, "rb") as file:
        while part := file.read(1 << 20):
            digest.update(part)
    if is_settled:
        _store(memo, {"identity": identity, "hash": digest.hexdigest()})
    return digest.hexdigest()


def cached_index(path: str, kind: str, build: Callable[[], dict[str, Any]]) -> dict[str, Any]:
    identity = _identity(path)
    name = f"{kind}-{_content_hash(path, identity)}"
    index: dict[str, Any] | None = _load(name)
    if index is None:
        index = build()
        if _identity(path) == identity:
            _store(name, index)
    return index
