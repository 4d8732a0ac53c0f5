import pytest


@pytest.fixture(autouse=True)
def alone(tmp_path, monkeypatch):
    """One worker, with an index cache of its own."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / ".cache"))
    for name in ("RANK", "WORLD_SIZE"):
        monkeypatch.delenv(name, raising=False)
