"""Trains a Ludwig model as a trial. A Ludwig config becomes a sweep whose function is `trimtab.ludwig:train`."""

import sys

# Where Ray is installed, Ludwig would import it and look for a cluster.
sys.modules.setdefault("ray", None)  # type: ignore[arg-type]

try:
    from ._training import train
except ImportError as error:
    sys.exit(
        f"Ludwig cannot be imported by {sys.executable} ({error}). Install it there with `pip install ludwig`, or name "
        "the Python that has it, as in --set function.python=.venv/bin/python"
    )

__all__ = ["train"]
