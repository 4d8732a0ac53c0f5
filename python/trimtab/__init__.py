"""trimtab tunes any program's hyperparameters.

A trial uses `params`, `report`, `should_stop`, `checkpoint`, `restore` and `step`, which need the standard library
only. `tune` runs a function's trials and `run` a config file's, and `load` reads their results. `Study` runs a search
within this process, and `data.Loader` reads batches from files.
"""

from ._trial import checkpoint, params, report, restore, should_stop, step

TYPE_CHECKING = False  # importing typing would double the time that this package takes to import
if TYPE_CHECKING:
    from . import data as data
    from . import lightgbm as lightgbm
    from . import lightning as lightning
    from . import optuna as optuna
    from . import sklearn as sklearn
    from . import transformers as transformers
    from . import xgboost as xgboost
    from .call._objective import ObjectiveTrial as ObjectiveTrial
    from .call._objective import TrialPruned as TrialPruned
    from .results import NoResult as NoResult
    from .results import Result as Result
    from .results import Trial as Trial
    from .results import load as load
    from .study import LimitReached as LimitReached
    from .study import SpaceExhausted as SpaceExhausted
    from .study import Study as Study
    from .study import StudyTrial as StudyTrial
    from .tuning import run as run
    from .tuning import tune as tune

__version__ = "0.1.0"
__all__ = ["checkpoint", "params", "report", "restore", "should_stop", "step"]

_HOMES = {
    **{name: name for name in ("data", "lightgbm", "lightning", "optuna", "sklearn", "transformers", "xgboost")},
    **dict.fromkeys(("ObjectiveTrial", "TrialPruned"), "call._objective"),
    **dict.fromkeys(("NoResult", "Result", "Trial", "load"), "results"),
    **dict.fromkeys(("LimitReached", "SpaceExhausted", "Study", "StudyTrial"), "study"),
    **dict.fromkeys(("run", "tune"), "tuning"),
}


def __dir__() -> list[str]:
    """For completion. It leaves out the modules that need other packages, since some tools fetch all that it names."""
    return sorted({*globals(), *(name for name, home in _HOMES.items() if name != home)})


def __getattr__(name: str) -> object:
    """Loads the parts that need more than the standard library when they are first used."""
    if name not in _HOMES:
        raise AttributeError(f"module 'trimtab' has no attribute '{name}'")
    import importlib

    try:
        module = importlib.import_module(f"{__name__}.{_HOMES[name]}")
    except ModuleNotFoundError as error:
        if error.name != f"{__name__}.{_HOMES[name]}":
            raise
        raise ImportError(f"trimtab.{name} needs the trimtab package installed; this is only the trial SDK") from None
    return module if name == _HOMES[name] else getattr(module, name)
