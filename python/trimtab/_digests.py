"""What a function's results depend on: a digest for its code, and for each function, class, value and module it uses.

A pickle would not do, since it changes with line numbers, a notebook's process and the order of a set.
"""

from __future__ import annotations

import contextlib
import dis
import enum
import hashlib
import linecache
import pickle
import sys
import types
import typing
import warnings
from collections.abc import Iterator
from typing import Any

import cloudpickle

from trimtab._pickler import CachedFunction, Pickler, global_names
from trimtab.call._hazards import is_installed

_INCIDENTAL = {"__dict__", "__doc__", "__firstlineno__", "__module__", "__slotnames__", "__weakref__", "_abc_impl"}
# Since Python 3.14 a class holds a function that makes its annotations, and keeps them once somebody has asked.
_DEFERRED_ANNOTATIONS = {"__annotate__", "__annotate_func__", "__annotations_cache__"}
_LazyImport = getattr(types, "LazyImportType", None)  # what `lazy import` binds, since Python 3.15


class _Unsendable(Exception):
    """Names the innermost variable, and so passes through the others."""


def _travels_by_name(definition: Any) -> bool:
    """As cloudpickle decides it."""
    module = getattr(definition, "__module__", None) or "__main__"
    if module == "__main__" or _is_sent_whole(module):
        return False
    found = sys.modules.get(module)
    for name in definition.__qualname__.split("."):
        found = getattr(found, name, None)
    return found is definition


def _is_sent_whole(module: str) -> bool:
    return any(f"{module}.".startswith(f"{name}.") for name in cloudpickle.list_registry_pickle_by_value())


def _steps_of(code: types.CodeType) -> list[tuple[str, Any]]:
    """Its instructions, without the line number that a class's body stores since Python 3.13."""
    steps = [(each.opname, each.argval) for each in dis.get_instructions(code)]
    if (storing := ("STORE_NAME", "__firstlineno__")) in steps:
        del steps[steps.index(storing) - 1]
    return steps


def _names_in(code: types.CodeType) -> set[str]:
    nested = (each for each in code.co_consts if isinstance(each, types.CodeType))
    return set(code.co_names).union(*map(_names_in, nested))


def _captured(function: types.FunctionType) -> Iterator[tuple[str, Any]]:
    for name in dict.fromkeys(global_names(function.__code__)):
        if type(function.__globals__.get(name)) is _LazyImport:  # as the name's first use would
            function.__globals__[name] = function.__globals__[name].resolve()
        if name in function.__globals__:
            yield name, function.__globals__[name]
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        try:
            yield name, cell.cell_contents
        except ValueError:  # it has no value yet
            continue


def _members(definition: type) -> dict[str, Any]:
    """Without what Python adds to a class as it is used."""
    slots = (types.MemberDescriptorType, types.GetSetDescriptorType)
    members = {
        key: value
        for key, value in vars(definition).items()
        if key not in _INCIDENTAL and not isinstance(value, slots) and (key != "__annotations__" or value)
    }
    if sys.version_info >= (3, 14):
        import annotationlib

        members = {key: value for key, value in members.items() if key not in _DEFERRED_ANNOTATIONS}
        members["__annotations__"] = annotationlib.get_annotations(definition, format=annotationlib.Format.STRING)
    if issubclass(definition, enum.Enum):  # this map gains each combination of flags
        members["_value2member_map_"] = {name: member.value for name, member in definition.__members__.items()}
    return members


class _Hasher:
    def __init__(self) -> None:
        self.sha256 = hashlib.sha256()

    def write(self, data: Any) -> None:
        self.sha256.update(data.raw() if isinstance(data, pickle.PickleBuffer) else data)


class Survey:
    """Goes through all that a function takes along. Raises TypeError, naming the variable, for what cannot travel."""

    def __init__(self, function: Any) -> None:
        self.digests: dict[str, str] = {}
        self.sources: dict[str, list[str]] = {}  # the lines of the files and cells that its code comes from
        self.definitions: dict[str, Any] = {}  # those from the top level of the script or notebook
        self._own_code: list[types.CodeType] = []
        self._own_modules: list[str] = []  # their texts
        self._seen: dict[int, Any] = {}
        try:
            self._add_value("the object that is called", function)
        except _Unsendable as error:
            raise TypeError(*error.args) from None

    def names(self) -> set[str]:
        """The variables and attributes that the user's own code names, and the classes that it takes along."""
        codes = list(self._own_code)
        for text in self._own_modules:
            with contextlib.suppress(SyntaxError, ValueError), warnings.catch_warnings():
                warnings.simplefilter("ignore")  # the module's import has shown them
                codes.append(compile(text, "<module>", "exec", dont_inherit=True))
        classes = {each.__name__ for each in self._seen.values() if isinstance(each, type)}
        return classes.union(*map(_names_in, codes))

    def stand_in(self, value: Any) -> Any:
        """What is hashed in place of a value whose pickle would vary, or None."""
        if type(value) is str:
            return sys.intern(value)  # a pickle tells equal strings from identical ones
        if type(value) in (set, frozenset):
            return sorted(map(self._digest, value))
        if isinstance(value, types.FunctionType | type):
            return self._add_definition(value)
        if isinstance(value, types.ModuleType):
            return self._add_module(value.__name__)
        if isinstance(value, types.CodeType):
            return [_steps_of(value), value.co_argcount, value.co_varnames, getattr(value, "co_exceptiontable", b"")]
        if isinstance(value, typing.TypeVar):
            return repr(value)
        torch = sys.modules.get("torch")
        if torch is not None and isinstance(value, torch.Tensor) and value.layout == torch.strided:
            content = value.detach().cpu().contiguous().reshape(-1).view(torch.uint8).numpy()
            return [str(value.dtype), list(value.shape), content]  # its own pickle holds an address
        sparse = sys.modules.get("scipy.sparse")
        if sparse is not None and sparse.issparse(value) and hasattr(value, "sum_duplicates"):
            tidy = value.copy()
            tidy.sum_duplicates()  # as reading it may do in place, and note in its flags
            return [tidy.format, {key: part for key, part in vars(tidy).items() if not isinstance(part, bool)}]
        return None

    def _digest(self, value: Any) -> str:
        hasher = _Hasher()
        _StablePickler(hasher, self).dump(value)
        return hasher.sha256.hexdigest()[:16]

    def _add(self, label: str, digest: str) -> None:
        if self.digests.setdefault(label, digest) != digest:  # several things of one name
            self.digests[label] = hashlib.sha256((self.digests[label] + digest).encode()).hexdigest()[:16]

    def _add_value(self, label: str, value: Any) -> None:
        digest = self._digest_of_named(label, value)
        has_own_line = isinstance(value, types.FunctionType | type) and not _travels_by_name(value)
        if not (has_own_line and label.endswith((f" {value.__name__}", "called"))):
            self._add(label, digest)

    def _digest_of_named(self, label: str, value: Any) -> str:
        shell = sys.modules.get("IPython.core.interactiveshell")
        if shell and isinstance(value, types.MethodType) and isinstance(value.__self__, shell.InteractiveShell):
            raise _Unsendable("a trial runs outside the notebook, so its function cannot use %magics or !commands")
        try:
            return self._digest(value)
        except _Unsendable:
            raise
        except Exception as error:
            raise _Unsendable(
                f"{label} cannot be sent to a trial's process: {error}. Make it within the function instead"
            ) from None

    def _add_definition(self, definition: Any) -> str:
        name = f"{definition.__module__}:{definition.__qualname__}"
        if id(definition) in self._seen:
            return name
        self._seen[id(definition)] = definition
        if _travels_by_name(definition) or definition.__module__ == "builtins":
            self._add_module(definition.__module__)
            return name
        if definition.__module__ == "__main__" and definition.__qualname__.isidentifier():
            # Under a decorator the script's name stands for the wrapper, and pickle looks a function up by that name.
            bound = vars(sys.modules["__main__"]).get(definition.__qualname__)
            is_cached = isinstance(bound, CachedFunction) and bound.__wrapped__ is definition
            self.definitions[definition.__qualname__] = bound if is_cached or id(bound) in self._seen else definition
        if isinstance(definition, type):
            label = f"the class {definition.__qualname__}"
            self._add(label, self._digest_of_named(label, [definition.__bases__, _members(definition)]))
            return name
        file = definition.__code__.co_filename
        parts: list[Any] = [definition.__code__, definition.__defaults__, definition.__kwdefaults__]
        variables = list(_captured(definition))
        if is_installed(file):  # such as a decorator's wrapper, whose variables the user has never seen
            parts, variables = [*parts, *(self._digest(value) for _, value in variables)], []
        else:
            self.sources[file] = linecache.getlines(file)
            self._own_code.append(definition.__code__)
        self._add(f"the function {definition.__qualname__}", self._digest(parts))
        for variable, value in variables:
            self._add_value(f"the value of {variable}", value)
        return name

    def _add_module(self, name: str) -> str:
        """One of the user's own counts by its file, and so do those that it imports."""
        module = sys.modules.get(name)
        file = vars(module).get("__file__") if isinstance(module, types.ModuleType) else None
        if id(module) in self._seen or not file or is_installed(file) or name.split(".")[0] in ("trimtab", "__main__"):
            return name
        self._seen[id(module)] = module
        if lines := linecache.updatecache(file):
            self._add(f"the module {name}", self._digest("".join(lines)))
            self._own_modules.append("".join(lines))
        for key, value in list(vars(module).items()):
            if isinstance(value, types.ModuleType):
                if value.__name__ != f"{name}.{key}":  # a package gains those as anyone imports them
                    self._add_module(value.__name__)
            elif isinstance(value, types.FunctionType | type):
                self._add_module(value.__module__ or "")
        return name


class _StablePickler(Pickler):
    def __init__(self, file: _Hasher, survey: Survey) -> None:
        super().__init__(file, protocol=5)
        self._survey = survey

    def persistent_id(self, value: Any) -> Any:
        return None if type(value) in (int, float, tuple, list, dict) else self._survey.stand_in(value)
