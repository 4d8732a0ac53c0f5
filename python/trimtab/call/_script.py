"""Stands in for the user's script in a process that a trial starts by multiprocessing's "spawn" or "forkserver"."""

import os as _os

from trimtab.call import _loading

if __name__ == "__main__":  # a launcher, such as Lightning's, runs the script again for a further rank
    __import__("importlib").import_module("trimtab.call._main").main()
else:
    globals().update(_loading.unpack(_os.environ[_loading.PICKLE_VARIABLE])[1])
