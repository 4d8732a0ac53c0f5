"""A user's script, which test_manylinux.py runs with an installed wheel. It prints the best results as JSON."""

import dataclasses
import enum
import functools
import json
import multiprocessing
import os
import sys
import typing

import trimtab

SPACE = {"x": {"type": "float", "low": 0, "high": 1}}


class Shape(enum.Enum):
    SQUARE = 2


@dataclasses.dataclass
class Config:
    centre: float = 0.3
    shape: Shape = Shape.SQUARE


class Limits:
    most: int = 1


@functools.cache
def distance(x):
    return abs(x - Config().centre) ** Config().shape.value


def objective(params):
    import import_stamp

    class Local:
        loss = distance(params["x"])

    assert typing.get_type_hints(Limits) == {"most": int}
    with open("/proc/self/maps") as maps:
        libraries = sorted({line.split()[-1] for line in maps if "/libc.so" in line or "/libc-" in line})
    return {"loss": Local.loss, "libc": libraries, "imported_by": import_stamp.PID, "pid": os.getpid()}


def with_workers(params):
    with multiprocessing.get_context(params["method"] or None).Pool(1) as pool:
        return pool.map(distance, [1.3])[0]


first = trimtab.tune(objective, SPACE, metric="loss", trials=6, concurrency=2, seed=1)
typing.get_type_hints(Limits)  # using a class is no change to it
again = trimtab.tune(objective, SPACE, metric="loss", trials=8, concurrency=2, seed=1)
workers = trimtab.tune(with_workers, {"method": ["", "fork", "spawn", "forkserver"]})

study = trimtab.Study(SPACE, seed=1, dir="study")
for _ in range(25):
    trial = study.ask()
    study.tell(trial, distance(trial.params["x"]))

results = {
    "states": [trial.state for trial in again.trials],
    "best": {"x": again.best.params["x"], **again.best.metrics},
    "workers": [trial.value for trial in workers.trials],
    "study": study.best.value,
    "package": trimtab.__file__,
    "libc": os.confstr("CS_GNU_LIBC_VERSION"),
    "python": "{}.{}".format(*sys.version_info),
}
print(json.dumps(results))
