"""A Result as a notebook shows it: the best trial, the verdict and a few plots, in HTML that loads nothing."""

from __future__ import annotations

import contextlib
import html
import math
import operator
import sys
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from trimtab import _plots

if TYPE_CHECKING:
    from trimtab.results import Result, Trial

_MOST_DOTS = 500
_MOST_PARAMETER_PLOTS = 6
_MOST_PARAMETERS_LISTED = 20
_NARROW, _WIDE = 290, 580


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool) and abs(value) <= sys.float_info.max


def _rows(pairs: Sequence[tuple[str, str]]) -> str:
    style = "text-align:left;vertical-align:top;padding:2px 12px 2px 0"
    row = f'<tr><th style="{style}">{{}}</th><td style="{style};overflow-wrap:anywhere">{{}}</td></tr>'
    rows = (row.format(html.escape(name), html.escape(text)) for name, text in pairs)
    return f'<table style="margin:4px 0 10px;table-layout:auto">{"".join(rows)}</table>'


def _value_text(best: Trial, verdict: Sequence[Mapping[str, Any]]) -> str:
    """Rounds as the command line does: by the interval, or by the noise that repeated runs show."""
    if not _is_number(best.value):
        return str(best.value)
    low, high = best.interval or (0, 0)
    measured = (each["sd"] for each in verdict if each["kind"] == "noise" and each["basis"] == "runs")
    uncertainty = (high - low) / 2 or next(measured, 0)
    if not 0 < uncertainty < math.inf:
        return f"{best.value:g}"
    digits = -math.floor(math.log10(uncertainty / 3))
    value, *ends = (f"{round(number or 0, digits):.{max(digits, 0)}f}" for number in (best.value, low, high))
    return f"{value} (90% interval: {ends[0]} to {ends[1]})" if high > low else value


def _best(best: Trial, headline: str) -> str:
    params = [(name, repr(value)) for name, value in best.params.items()]
    if len(params) > _MOST_PARAMETERS_LISTED:
        params[_MOST_PARAMETERS_LISTED:] = [("…", f"{len(params) - _MOST_PARAMETERS_LISTED} more in best.params")]
    return f"<div><b>Best:</b> trial {best.id}, {html.escape(headline)}</div>{_rows(params)}"


def _competes(trial: Trial, best: Trial) -> bool:
    may_be_a_guide = trial.source == "imported" and best.source != "imported"
    return trial.state in ("succeeded", best.state) and trial.feasible and not may_be_a_guide


def _dot(x: float, trial: Trial, best: Trial) -> _plots.Dot:
    assert trial.value is not None
    return _plots.Dot(x, trial.value, f"trial {trial.id}: {trial.value:g}", trial.id == best.id, _competes(trial, best))


def _records(trials: Sequence[Trial], best: Trial, goal: str) -> list[_plots.Dot]:
    is_better = operator.gt if goal == "maximize" else operator.lt
    records: list[_plots.Dot] = []
    for dot in (_dot(trial.id, trial, best) for trial in trials if _competes(trial, best)):
        if not records or is_better(dot.y, records[-1].y):
            records.append(dot)
    return records[-_MOST_DOTS:]


def _parameter_plot(name: str, trials: Sequence[Trial], best: Trial, metric: str) -> str:
    trials = [trial for trial in trials if name in trial.params]
    values = [trial.params[name] for trial in trials]
    names = [] if all(map(_is_number, values)) else sorted({str(value) for value in values})
    positions = [names.index(str(value)) for value in values] if names else values
    if len(set(positions)) < 2:
        return ""
    dots = [_dot(x, trial, best) for x, trial in zip(positions, trials, strict=True)]
    return _plots.scatter(f"{metric} by {name}", name, dots, _plots.Scale(positions, names), _NARROW)


def _figures(result: Result, best: Trial, objective: Mapping[str, Any]) -> str:
    metric = objective["metric"]
    ended = [trial for trial in result.trials if trial.state in ("succeeded", "stopped", "timed_out")]
    valued = [trial for trial in ended if _is_number(trial.value)]
    if len(valued) < 2:
        return ""
    stride = math.ceil(len(valued) / _MOST_DOTS)
    shown = [trial for index, trial in enumerate(valued) if index % stride == 0 or trial.id == best.id]
    across = _plots.Scale([trial.id for trial in valued], may_be_log=False)
    dots = [_dot(trial.id, trial, best) for trial in shown]
    title = f"{metric} by trial, and the best so far"
    figures = [_plots.scatter(title, "trial", dots, across, _WIDE, _records(valued, best, objective["goal"]))]
    shares: dict[str, float] = {}
    with contextlib.suppress(ValueError, RuntimeError):  # the experiment's folder may be gone by now
        shares = {name: share for name, share in result.importance().items() if share is not None}
    if shares:
        figures.append(_plots.bars("Importance", shares, _NARROW))
    names = list(dict.fromkeys([*shares, *best.params]))[: 4 * _MOST_PARAMETER_PLOTS]
    plots = [plot for name in names if (plot := _parameter_plot(name, shown, best, metric))]
    figures += plots[:_MOST_PARAMETER_PLOTS]
    legend = "Orange is the best trial."
    if not all(dot.competes for dot in dots):
        legend += " Grey trials were cut short, break a constraint, or were imported."
    return f'<div style="display:flex;flex-wrap:wrap;gap:8px">{"".join(figures)}</div><small>{legend}</small>'


def result_html(result: Result, objective: Mapping[str, Any] | None) -> str:
    """`objective` is the first one, as in `status --json`. It is None for a pipeline without a sweep."""
    counts = ", ".join(f"{count} {state}" for state, count in result.counts.items() if count) or "no trials"
    parts = [f"<div><b>{html.escape(result.name)}</b> {html.escape(f'{result.state}: {counts}')}</div>"]
    if result.best is not None and objective is not None and objective["metric"]:
        parts.append(_best(result.best, f"{objective['metric']}={_value_text(result.best, result.verdict)}"))
    if result.verdict:
        parts.append("<div><b>Verdict</b></div>")
        parts.append(
            _rows([(each["kind"].replace("_", "\N{NO-BREAK SPACE}"), each["text"]) for each in result.verdict])
        )
    if result.best is not None and objective is not None:
        parts.append(_figures(result, result.best, objective))
    # These classes keep MathJax from setting text between two dollar signs as a formula.
    return f'<div class="tex2jax_ignore mathjax_ignore" style="max-width:900px">{"".join(parts)}</div>'
