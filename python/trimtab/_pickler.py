"""cloudpickle, with what it leaves out of a script's functions."""

from __future__ import annotations

import contextlib
import dis
import functools
import marshal
import sys
import types
import typing
from collections.abc import Callable, Iterator
from typing import Any

import cloudpickle

from trimtab.call._loading import as_cached_property, as_type_alias, with_cache

CachedFunction = type(functools.cache(int))
_TypeAlias: Any = getattr(typing, "TypeAliasType", None)  # what the `type` statement makes, since Python 3.12

if sys.version_info >= (3, 14):
    import annotationlib

    def _with_deferred_annotations(reduce: Callable[[Any], Any], value: Any) -> Any:
        """Annotations are evaluated on demand, and may name what was imported only for a type checker."""
        if isinstance(value, type) and "__annotate_func__" in vars(value):
            with contextlib.suppress(NameError):
                _ = value.__annotations__  # cloudpickle sends a class's only once they are cached
        try:
            return reduce(value)
        except NameError:
            if not isinstance(value, types.FunctionType):
                raise
        annotate = value.__annotate__
        value.__annotations__ = annotationlib.get_annotations(value, format=annotationlib.Format.STRING)
        try:
            return reduce(value)
        finally:
            value.__annotate__ = annotate


def global_names(code: types.CodeType) -> Iterator[str]:
    for instruction in dis.get_instructions(code):
        if instruction.opname in ("LOAD_GLOBAL", "LOAD_NAME"):
            yield instruction.argval
        elif isinstance(instruction.argval, types.CodeType):
            yield from global_names(instruction.argval)


class Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, types.CodeType):  # it would drop the file's name, which a traceback needs
            return marshal.loads, (marshal.dumps(value),)
        if isinstance(value, CachedFunction) and (
            value.__module__ == "__main__" or "<locals>" in repr(value.__wrapped__)
        ):
            return with_cache, (value.__wrapped__, value.cache_parameters())  # it would send the name alone
        if type(value) is functools.cached_property:  # before Python 3.12 it holds a lock
            return as_cached_property, (value.func, value.attrname)
        if type(value) is _TypeAlias and value.__module__ == "__main__":  # it would send the name alone
            return as_type_alias, (value.__name__, value.__value__, value.__type_params__)
        if sys.version_info >= (3, 14):
            reduced = _with_deferred_annotations(super().reducer_override, value)
        else:
            reduced = super().reducer_override(value)
        if isinstance(value, types.FunctionType) and reduced is not NotImplemented:
            # cloudpickle overlooks the variables that the body of a class within the function reads.
            _, attributes = reduced[2]
            names = (name for name in global_names(value.__code__) if name in value.__globals__)
            attributes["__globals__"].update({name: value.__globals__[name] for name in names})
        return reduced
