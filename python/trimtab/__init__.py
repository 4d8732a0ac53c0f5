"""trimtab tunes any program's hyperparameters.

A trial uses `params`, `report`, `should_stop`, `checkpoint`, `restore` and `step`, which need the standard library
only. `Study` runs a search within this process, and `data.Loader` reads batches from files.
"""

from ._trial import checkpoint, params, report, restore, should_stop, step

TYPE_CHECKING = False  # importing typing would double the time that this package takes to import
if TYPE_CHECKING:
    from . import data as data
    from . import optuna as optuna
    from .study import SpaceExhausted as SpaceExhausted
    from .study import Study as Study
    from .study import StudyTrial as StudyTrial

__version__ = "0.1.0"
__all__ = ["checkpoint", "params", "report", "restore", "should_stop", "step"]


def __getattr__(name: str) -> object:
    """Loads the parts that need the compiled extension when they are first used."""
    modules = {"Study": "study", "StudyTrial": "study", "SpaceExhausted": "study", "optuna": "optuna", "data": "data"}
    if name not in modules:
        raise AttributeError(f"module 'trimtab' has no attribute '{name}'")
    import importlib

    try:
        module = importlib.import_module(f"{__name__}.{modules[name]}")
    except ModuleNotFoundError as error:
        if error.name != f"{__name__}.{modules[name]}":
            raise
        raise ImportError(f"trimtab.{name} needs the trimtab package installed; this is only the trial SDK") from None
    return module if name == modules[name] else getattr(module, name)
