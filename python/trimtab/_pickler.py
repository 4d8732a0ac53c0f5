"""cloudpickle, with what it leaves out of a script's functions."""

from __future__ import annotations

import functools
import marshal
import types
from typing import Any

import cloudpickle

from trimtab.call._loading import as_cached_property, with_cache

_CachedFunction = type(functools.cache(int))


class Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, types.CodeType):  # it would drop the file's name, which a traceback needs
            return marshal.loads, (marshal.dumps(value),)
        if isinstance(value, _CachedFunction) and (
            value.__module__ == "__main__" or "<locals>" in repr(value.__wrapped__)
        ):
            return with_cache, (value.__wrapped__, value.cache_parameters())  # it would send the name alone
        if type(value) is functools.cached_property:  # before Python 3.12 it holds a lock
            return as_cached_property, (value.func, value.attrname)
        return super().reducer_override(value)
