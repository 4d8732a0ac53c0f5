"""Stands in for the user's script in a process that a trial starts by multiprocessing's "spawn" or "forkserver"."""

import os as _os

from trimtab.call import _loading

globals().update(_loading.unpack(_os.environ[_loading.PICKLE_VARIABLE])[1])
