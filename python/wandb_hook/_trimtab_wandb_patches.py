"""Adapts the `wandb` package to a trial. Each call still goes to W&B, and is then passed on to trimtab."""

from __future__ import annotations

import atexit
import functools
import json
import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from _trimtab_wandb_reports import RunReports, announce_hook

import trimtab

_PARAMS_VARIABLE = "WANDB_SWEEP_PARAM_PATH"
_SWEEP_VARIABLE = "WANDB_SWEEP_ID"
_SWEEP_ID = "trimtab"
_LOCAL_MODES = ("offline", "dryrun", "disabled")
_RUN_IDS_FILE = "wandb-runs.txt"  # in the trial's folder, so that a later attempt or process may resume a run

_runs: dict[str, RunReports | None] = {}  # by the run's id; None for a run that is no part of the sweep
_failed: list[str] = []  # the ids of the runs that the script has given up on since it last began one


def install(wandb: Any) -> None:
    if hasattr(wandb.init, "_trimtab"):
        return
    os.environ.pop("WANDB_RUN_ID", None)  # one from the user's shell would make all trials a single run
    run_class = wandb.sdk.wandb_run.Run
    _follow_calls(run_class)
    _wrap(run_class, "_summary_update_callback", _update_summary)
    _wrap(run_class, "_finish", _finish)
    _wrap(run_class, "__exit__", _leave_block)
    for name, wrapper in (("init", _init), ("login", _login), ("sweep", _sweep), ("agent", _agent)):
        _wrap(wandb, name, functools.partial(wrapper, wandb))
    _wrap(run_class, "finish", _finish_by_script)
    _show_sweep_id(wandb, run_class)
    atexit.register(_exit_if_failed, os.getpid())


def _wrap(owner: Any, name: str, wrapper: Callable[..., Any]) -> None:
    """Replaces a function with one that calls `wrapper(original, ...)`, unless that has been done."""
    original = getattr(owner, name, None)
    if original is None or hasattr(original, "_trimtab"):
        return

    @functools.wraps(original)
    def wrapped(*arguments: Any, **options: Any) -> Any:
        return wrapper(original, *arguments, **options)

    vars(wrapped)["_trimtab"] = True
    setattr(owner, name, wrapped)


def _follow_calls(run_class: Any) -> None:
    _wrap(run_class, "log", _log)
    _wrap(run_class, "define_metric", _define_metric)


def _reports_of(run: Any) -> RunReports | None:
    """A script leaves the sweep by clearing W&B's variables, as W&B's recipe for cross-validation does in each fold."""
    if run.id not in _runs:
        is_in_sweep = _PARAMS_VARIABLE in os.environ
        _runs[run.id] = RunReports([known for known in _runs.values() if known]) if is_in_sweep else None
    return _runs[run.id]


def _show_sweep_id(wandb: Any, run_class: Any) -> None:
    """Scripts look for an id to tell whether they are in a sweep. W&B must not see it: its server has no such sweep."""

    def without_id(original: Any, settings: Any, environ: Any, *arguments: Any, **options: Any) -> Any:
        others = {name: text for name, text in environ.items() if name != _SWEEP_VARIABLE}
        return original(settings, others, *arguments, **options)

    for name in ("update_from_env_vars", "_apply_env_vars"):
        if hasattr(wandb.Settings, name):
            _wrap(wandb.Settings, name, without_id)
            os.environ[_SWEEP_VARIABLE] = _SWEEP_ID
    run_class.sweep_id = property(lambda run: _SWEEP_ID if _reports_of(run) else None)


def _session(wandb: Any) -> Any:
    # W&B would otherwise send its own errors and usage home, also from an offline run.
    os.environ.setdefault("WANDB_ERROR_REPORTING", "false")
    singleton = getattr(wandb.sdk.wandb_setup, "singleton", lambda: None)()
    return singleton or wandb.setup()


def _has_key(wandb: Any, host: str | None) -> bool:
    settings = _session(wandb).settings
    if settings.api_key or os.environ.get("WANDB_API_KEY") or os.environ.get("WANDB_IDENTITY_TOKEN_FILE"):
        return True
    if hasattr(wandb.sdk.lib, "wbauth"):
        try:
            return bool(wandb.sdk.lib.wbauth.read_netrc_auth(host=host or settings.base_url))
        except wandb.Error:  # a default entry, which is meant for other hosts
            return False
    return bool(sys.modules["requests"].utils.get_netrc_auth(host or settings.base_url))


def _login(wandb: Any, original: Any, *arguments: Any, **options: Any) -> Any:
    if any(arguments) or options.get("key") or _has_key(wandb, options.get("host")):
        return original(*arguments, **options)
    return True


def _init(wandb: Any, original: Any, *arguments: Any, **options: Any) -> Any:
    def given(name: str) -> Any:
        settings = options.get("settings")
        if isinstance(settings, dict):
            return settings.get(name)
        return getattr(settings, name) if name in getattr(settings, "model_fields_set", ()) else None

    announce_hook()
    _failed.clear()
    mode = options.get("mode") or given("mode") or _session(wandb).settings.mode
    if mode not in _LOCAL_MODES and not given("api_key") and not _has_key(wandb, given("base_url")):
        options["mode"] = "offline"
    if mode == "disabled":
        return _start_disabled_run(wandb, functools.partial(original, *arguments, **options))
    own_ids = Path(os.environ.get("TRIMTAB_TRIAL_DIR", ""), _RUN_IDS_FILE)
    if _PARAMS_VARIABLE in os.environ and mode != "shared":
        _drop_foreign_id(wandb, options, own_ids.read_text().splitlines() if own_ids.exists() else [])
    run = original(*arguments, **options)
    if _reports_of(run):
        with own_ids.open("a") as file:
            print(run.id, file=file)
    if not run.name:  # only W&B's server names a run, and scripts make paths from the name
        run.name = f"{run.id}-trial-{os.environ.get('TRIMTAB_TRIAL_ID', '0')}"
    if _reports_of(run) and (getattr(run.settings, "sync_tensorboard", False) or wandb.patched["tensorboard"]):
        atexit.register(run.finish)
    return run


def _drop_foreign_id(wandb: Any, options: dict[str, Any], own_ids: list[str]) -> None:
    """W&B ignores a script's id in a sweep. With it, all trials would write to one run, and resume each other."""
    if options.get("id") and options["id"] not in own_ids:
        wandb.termwarn(f"Ignoring run_id {options.pop('id')!r} when running a sweep.")
        options.pop("resume", None)


def _start_disabled_run(wandb: Any, start: Callable[[], Any]) -> Any:
    """A disabled run has methods and a summary of its own, and neither merges nor locks parameters as others do."""
    session = getattr(_session(wandb), "_instance", None) or _session(wandb)
    params, session._sweep_config = session._sweep_config, None
    try:
        run = start()
    finally:
        params = session._sweep_config = params or session._sweep_config  # newer releases load it as they start
    if _reports_of(run) is None:
        return run
    for name, wrapper in (("log", _log), ("define_metric", _define_metric)):
        if name in vars(run):
            _wrap(run, name, functools.partial(_call_on_run, wrapper, run))
    _follow_calls(type(run))
    run.summary = _watched_summary(run)
    wandb.log, wandb.define_metric, wandb.summary = run.log, run.define_metric, run.summary
    run.config.merge_locked(params or {}, user="sweep", _allow_val_change=True)
    return run


def _call_on_run(wrapper: Any, run: Any, bound: Any, /, *arguments: Any, **options: Any) -> Any:
    return wrapper(lambda _, *others, **named: bound(*others, **named), run, *arguments, **options)


def _watched_summary(run: Any) -> Any:
    plain: Any = type(run.summary)

    class Summary(plain):  # type: ignore[misc]
        def __setitem__(self, name: str, value: Any) -> None:
            self.update({name: value})

        __setattr__ = __setitem__

        def update(self, *arguments: Any, **values: Any) -> None:
            values = dict(*arguments, **values)
            dict.update(self, values)
            if (reports := _reports_of(run)) and not reports.is_logging:
                reports.set_summary(values)

    return Summary()


def _log(
    original: Any, run: Any, data: Any, step: Any = None, commit: Any = None, *others: Any, **options: Any
) -> None:
    reports = _reports_of(run)
    if reports is None:
        original(run, data, step, commit, *others, **options)
        return
    reports.is_logging = True
    try:
        original(run, data, step, commit, *others, **options)
    finally:
        reports.is_logging = False
    reports.log(data, step, commit)


def _define_metric(original: Any, run: Any, name: str, *arguments: Any, **options: Any) -> Any:
    metric = original(run, name, *arguments, **options)
    given = {**dict(zip(("step_metric", "step_sync", "hidden", "summary"), arguments)), **options}  # noqa: B905
    if given.get("summary") and (reports := _reports_of(run)):
        best = "max" if given.get("goal") == "maximize" else "min"
        reports.define(name, [kind.strip() for kind in given["summary"].lower().replace("best", best).split(",")])
    return metric


def _update_summary(original: Any, run: Any, record: Any) -> None:
    original(run, record)
    if reports := _reports_of(run):
        reports.set_summary({".".join(map(str, item.key)): item.value for item in record.update})


def _finish(original: Any, run: Any, *arguments: Any, **options: Any) -> None:
    """W&B's own process reads TensorBoard's files, so their metrics are known here only from the final summary."""
    original(run, *arguments, **options)
    if (reports := _reports_of(run)) and (summary := getattr(run, "_final_summary", None)):
        reports.add_unseen(
            {item.key or ".".join(item.nested_key): json.loads(item.value_json) for item in summary.item}
        )


def _finish_by_script(original: Any, run: Any, exit_code: Any = None, *arguments: Any, **options: Any) -> None:
    if exit_code and _reports_of(run):
        _failed.append(run.id)
    original(run, exit_code, *arguments, **options)


def _exit_if_failed(pid: int) -> None:
    """A script may catch an error, mark its run as failed and exit with 0. Its early values must not win."""
    if not _failed or os.getpid() != pid or trimtab.should_stop():
        return
    print(f"trimtab: the script marked W&B's run {_failed[-1]} as failed", file=sys.stderr, flush=True)
    sys.stdout.flush()
    os._exit(1)


def _leave_block(original: Any, run: Any, kind: Any, error: Any, traceback: Any) -> Any:
    """W&B would take a trial that is told to stop for one that has crashed."""
    if isinstance(error, SystemExit) and not error.code and trimtab.should_stop():
        original(run, None, None, None)
        return False
    if isinstance(error, Exception) and _reports_of(run):
        _failed.append(run.id)
    return original(run, kind, error, traceback)


def _sweep(wandb: Any, original: Any, *arguments: Any, **options: Any) -> str:
    return _SWEEP_ID


def _agent(wandb: Any, original: Any, sweep_id: str, function: Any = None, *arguments: Any, **options: Any) -> None:
    """A script that starts its own agent runs this one trial. What follows the call is meant for the sweep's end."""
    if function is None:
        raise RuntimeError("wandb.agent has no function to call in this trial; name the training script as the program")
    function()
    wandb.finish()
    sys.exit(0)
