import random

import pytest
from harness import BINARY, Project
from ludwig_runs import LUDWIG_BIN, WITHOUT_NETWORK


@pytest.fixture
def project(tmp_path, monkeypatch):
    """A folder with train.csv. Its `python3` has Ludwig, and neither trimtab nor Ray."""
    monkeypatch.setattr("harness.PATIENCE", 600)  # a sweep imports Ludwig up to three times
    made = Project(tmp_path)
    made.program = [*WITHOUT_NETWORK, BINARY]
    made.env.update(PATH=f"{LUDWIG_BIN}:{made.env['PATH']}", HF_HUB_OFFLINE="1", OMP_NUM_THREADS="1")
    made.env.pop("PYTHONPATH", None)
    draw = random.Random(0)
    rows = [(draw.gauss(0, 1), draw.gauss(5, 3), draw.choice("uvw"), draw.gauss(0, 0.7)) for _ in range(300)]
    lines = [f"{a:.4f},{b:.4f},{kind},{int(a + (b - 5) / 3 + (kind == 'u') + noise > 0)}" for a, b, kind, noise in rows]
    made.write("train.csv", "\n".join(["a,b,kind,y", *lines, ""]))
    yield made
    made.close()
