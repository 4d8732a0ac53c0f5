"""Finds the function: by its name, or in the file that `trimtab.tune` packed it into."""

from __future__ import annotations

import functools
import os
import sys
import types

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

PICKLE_VARIABLE = "TRIMTAB_PICKLE"
importing = False  # the function's module is being imported
_sources: dict[str, list[str]] = {}


def load_named(target: str) -> Callable[..., Any]:
    """`target` is MODULE:FUNCTION or FILE.py:FUNCTION."""
    module, _, name = target.rpartition(":")
    if module.endswith(".py"):
        sys.argv[0] = module
        sys.path[0:0] = [os.path.dirname(os.path.abspath(module))]
        module = os.path.basename(module).removesuffix(".py")
    found: Any = _while_importing(lambda: _import(module))
    for part in name.split("."):
        found = getattr(found, part)
    if not callable(found):
        raise TypeError(f"{target} is no function (found {found!r:.100})")
    function: Callable[..., Any] = found
    _while_importing(lambda: _import_what_it_begins_with(function))
    return function


def load_pickled(path: str) -> Callable[..., Any]:
    """The script's definitions join __main__, so that torch.save and multiprocessing can pickle them in turn."""
    from importlib.machinery import ModuleSpec

    function, definitions = unpack(path)
    os.environ[PICKLE_VARIABLE] = os.path.abspath(path)
    vars(sys.modules["__main__"]).update(definitions, __spec__=ModuleSpec(f"{__package__}._script", None))
    _while_importing(lambda: _import_what_it_begins_with(function))
    return function


def unpack(path: str) -> tuple[Callable[..., Any], dict[str, Any]]:
    """The file holds two pickles: what it takes to read the second, and the function with its script's classes."""
    import pickle

    with open(path, "rb") as file:
        header = pickle.load(file)
        if tuple(header["python"]) != sys.version_info[:2]:
            wanted = ".".join(map(str, header["python"]))
            raise RuntimeError(
                f"the function comes from Python {wanted}, and {sys.executable} is {sys.version.split()[0]}; "
                "name another with python=..., or activate one with setup=..."
            )
        sys.path[0:0] = [os.path.abspath(entry) for entry in header["path"]]
        _supply_modules(header["modules"])
        _sources.update(header["sources"])
        restore_sources()
        function, definitions, handle = _while_importing(lambda: pickle.load(file))
    variables, view = handle.__globals__, os.environ.get("TRIMTAB_VIEW")
    for name, real in header.get("beside_code", {}).items():
        if view and name in variables:
            variables[name] = type(variables[name])(view + real)
    return function, definitions


def with_cache(function: Callable[..., Any], options: dict[str, Any]) -> Callable[..., Any]:
    """How a function under functools.lru_cache is unpickled."""
    cached: Callable[..., Any] = functools.lru_cache(**options)(function)
    return cached


def as_cached_property(function: Callable[..., Any], name: str | None) -> Any:
    """How a functools.cached_property is unpickled."""
    made = functools.cached_property(function)
    made.attrname = name
    return made


def as_type_alias(name: str, value: Any, parameters: tuple[Any, ...]) -> Any:
    """How the result of a script's `type` statement is unpickled."""
    import typing

    return vars(typing)["TypeAliasType"](name, value, type_params=parameters)


def restore_sources() -> None:
    """Lets tracebacks and `inspect` show the lines of a notebook's cells, and of files that are on another host."""
    if _sources:
        import linecache

        for name, lines in _sources.items():
            linecache.cache[name] = (sum(map(len, lines)), None, lines, name)


def _import(name: str) -> types.ModuleType:
    __import__(name)  # importlib's own function would leave its frames in a traceback
    return sys.modules[name]


def _while_importing(action: Callable[[], Any]) -> Any:
    global importing
    importing = True
    try:
        return action()
    finally:
        importing = False


def _supply_modules(sources: dict[str, str | bytes]) -> None:
    """Makes modules that are not installed from their sources, as text or in hex. A package precedes its parts."""
    try:
        for name in sources:
            _import(name)
    except ImportError:
        modules = {name: sys.modules.setdefault(name, types.ModuleType(name)) for name in sources}
        for name, module in modules.items():
            module.__package__ = name.partition(".")[0]
            if "." in name:
                setattr(modules[module.__package__], name.partition(".")[2], module)
            else:
                module.__path__ = []
        for name, module in reversed(modules.items()):
            source = sources[name]
            text = source if isinstance(source, str) else bytes.fromhex(source.decode())
            exec(compile(text, f"<{name}>", "exec"), vars(module))


def _import_what_it_begins_with(function: Callable[..., Any]) -> None:
    """Imports at the very top of its body can be paid for once. Later ones may depend on what comes before them."""
    while hasattr(function, "func"):  # functools.partial
        function = function.func
    if not isinstance(function, types.FunctionType):
        return
    import dis

    loads = ("LOAD_CONST", "LOAD_SMALL_INT", "LOAD_COMMON_CONSTANT")
    parts_of_imports = ("IMPORT_FROM", "POP_TOP", "STORE_FAST", "STORE_DEREF", "SWAP")
    idle = ("RESUME", "NOP", "MAKE_CELL", "COPY_FREE_VARS", "EXTENDED_ARG", "RETURN_GENERATOR", "GEN_START", "ROT_TWO")
    constants: list[Any] = []
    for instruction in dis.get_instructions(function):
        if instruction.opname in loads:
            constants.append(instruction.argval)
        elif instruction.opname == "IMPORT_NAME":
            level, names = constants[-2:]
            __import__(instruction.argval, function.__globals__, None, names, level)
        elif instruction.opname not in parts_of_imports + idle:
            return
