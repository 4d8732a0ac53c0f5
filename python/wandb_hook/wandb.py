"""What `import wandb` finds first in a sweep with `metrics: {wandb: true}`. It loads the real package and adapts it.

The agent puts this folder first in the trial's PYTHONPATH. It stays on `sys.path`, which spawned workers inherit.
"""

import importlib
import os
import sys

_here = os.path.dirname(os.path.abspath(__file__))
_patches = importlib.import_module("_trimtab_wandb_patches")
_places = [(index, entry) for index, entry in enumerate(sys.path) if os.path.abspath(entry) == _here]
sys.path[:] = [entry for entry in sys.path if os.path.abspath(entry) != _here]
sys.modules.pop("wandb", None)
try:
    _package = importlib.import_module("wandb")
finally:
    for _place in _places:
        sys.path.insert(*_place)

# Where the package is not installed, a project's folder of runs is imported under its name.
if hasattr(_package, "init"):
    _patches.install(_package)
if __name__ == "__main__":
    importlib.import_module("runpy").run_module("wandb", run_name="__main__", alter_sys=True)
