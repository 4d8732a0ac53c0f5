import pytest

from trimtab.data import _text


@pytest.fixture(params=[8, 1 << 20])
def any_block_size(request, monkeypatch):
    monkeypatch.setattr(_text, "BLOCK_BYTES", request.param)


@pytest.fixture(autouse=True)
def alone(tmp_path, monkeypatch):
    """One worker, with an index cache of its own."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / ".cache"))
    for name in ("RANK", "WORLD_SIZE"):
        monkeypatch.delenv(name, raising=False)
