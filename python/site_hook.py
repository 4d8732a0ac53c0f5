"""Runs as `sitecustomize` in a trial, so that Python imports the project from the trial's working folder.

An editable install, or an absolute path in PYTHONPATH, would otherwise lead to the real files, which may be edited
while the sweep runs. Any interpreter may load this file, so it keeps to old syntax.
"""

import os
import sys

_view = os.environ.get("TRIMTAB_VIEW")
_here = os.path.dirname(os.path.abspath(__file__))
_library = os.path.dirname(os.__file__)


def _in_view(path):  # type: (str) -> str
    if not _view or not os.path.isabs(path) or path.endswith("-packages") or path.startswith(_library):
        return path
    own = _view
    for part in os.path.realpath(path).split(os.sep)[1:]:
        own = os.path.join(own, part)
        # What lies behind a link is no part of the project, and following the link would count as a use of it.
        if os.path.islink(own):
            return path
    return own if os.path.isdir(own) else path


sys.path[:] = [_in_view(_entry) for _entry in sys.path]
for _name, _module in list(sys.modules.items()):
    if _name.startswith("__editable__"):  # setuptools' finders
        _mapping = getattr(_module, "MAPPING", {})
        for _package, _place in _mapping.items():
            _folder, _file = os.path.split(_place)
            _mapping[_package] = _in_view(_place) if os.path.isdir(_place) else os.path.join(_in_view(_folder), _file)

# The module of this name that the interpreter would have loaded comes next.
_own, _path = sys.modules.pop(__name__), sys.path[:]
_at = [_index for _index, _entry in enumerate(_path) if os.path.abspath(_entry) == _here]
sys.path[:] = [_entry for _index, _entry in enumerate(_path) if _index not in _at]
try:
    __import__(__name__)
except ImportError as _error:
    if getattr(_error, "name", __name__) != __name__:
        raise
    sys.modules[__name__] = _own
finally:
    for _index in _at:
        sys.path.insert(_index, _path[_index])
