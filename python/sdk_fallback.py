"""Stands in for `trimtab` at the end of a trial's PYTHONPATH, where the agent puts it.

PYTHONPATH comes before site-packages, so the agent's own copy of the SDK would hide an installed package. This module
moves that copy behind everything else, and imports the name again.
"""

import os
import sys

_here = os.path.dirname(os.path.abspath(__file__))
sys.path[:] = [entry for entry in sys.path if os.path.abspath(entry) != _here]
sys.path.append(os.path.join(_here, "bundled"))
del sys.modules[__name__]
__import__(__name__)
