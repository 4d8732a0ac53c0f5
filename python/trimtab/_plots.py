"""Small plots as inline SVG, which need no script and no library. They take the colour of the text around them."""

from __future__ import annotations

import html
import math
import statistics
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

_HEIGHT = 190
_LEFT, _RIGHT, _TOP, _BOTTOM = 58, 16, 22, 34
_BLUE, _GREY, _ORANGE = "#3b82c4", "#999999", "#e8710a"
_MOST_TICK_LABELS = 6


@dataclass(frozen=True)
class Dot:
    x: float
    y: float
    tip: str
    is_best: bool = False
    competes: bool = True


class Scale:
    """Maps numbers to the range from 0 to 1. With `names`, the numbers are indices of those."""

    def __init__(self, numbers: Sequence[float], names: Sequence[str] = (), may_be_log: bool = True) -> None:
        self._names = names
        self._least, self._most = min(numbers), max(numbers)
        # A searcher spreads its first trials evenly on the parameter's own scale.
        middle = statistics.median_low(numbers[:10])
        is_skewed = 0 < 30 * self._least < self._most and middle < self._most / 4
        self._is_log = may_be_log and not names and is_skewed

    def at(self, number: float) -> float:
        if self._names:
            return (number + 0.5) / len(self._names)
        # Halved, so that the widest range of floats does not overflow.
        least, most, own = (math.log(x) if self._is_log else x / 2 for x in (self._least, self._most, number))
        return 0.04 + 0.92 * (own - least) / (most - least) if most > least else 0.5

    def ticks(self) -> list[tuple[float, str]]:
        if self._names:
            stride = math.ceil(len(self._names) / _MOST_TICK_LABELS)
            room = 36 // min(len(self._names), _MOST_TICK_LABELS)
            return [(float(index), _shortened(name, room)) for index, name in enumerate(self._names)][::stride]
        if self._is_log:
            powers = range(math.ceil(math.log10(self._least)), math.floor(math.log10(self._most)) + 1)
            return [(10.0**power, f"{10.0**power:g}") for power in powers[:: math.ceil(len(powers) / 4)]]
        rough = self._most / 4 - self._least / 4
        if rough <= max(1e-300, 1e-12 * abs(self._most)):
            return [(self._least, f"{self._least:g}")]
        unit = 10.0 ** math.floor(math.log10(rough))
        step = next(unit * factor for factor in (1, 2, 5, 10) if unit * factor >= 0.8 * rough)
        indices = range(math.ceil(self._least / step), math.floor(self._most / step) + 1)
        return [(index * step, f"{index * step:g}") for index in indices]


def _shortened(text: str, most: int) -> str:
    return text if len(text) <= most else text[: most - 1] + "…"


def _text(x: float, y: float, text: str, anchor: str = "middle", weight: str = "normal") -> str:
    attributes = f'x="{x:.1f}" y="{y:.1f}" text-anchor="{anchor}" font-weight="{weight}"'
    return f'<text {attributes} fill="currentColor">{html.escape(text)}</text>'


def _figure(width: int, title: str, parts: Sequence[str]) -> str:
    size = f'width="{width}" height="{_HEIGHT}" viewBox="0 0 {width} {_HEIGHT}" font-size="11"'
    heading = _text(2, 12, _shortened(title, width // 7), "start", "bold")
    return f'<svg role="img" aria-label="{html.escape(title)}" {size}>{heading}{"".join(parts)}</svg>'


def scatter(title: str, x_name: str, dots: Sequence[Dot], across: Scale, width: int, steps: Sequence[Dot] = ()) -> str:
    """`steps` are joined by a line that holds each value until the next."""
    up = Scale([dot.y for dot in (*dots, *steps)])
    floor, end = _HEIGHT - _BOTTOM, width - _RIGHT

    def x_of(number: float) -> float:
        return _LEFT + across.at(number) * (end - _LEFT)

    def y_of(number: float) -> float:
        return floor - up.at(number) * (floor - _TOP)

    parts = [_text((_LEFT + end) / 2, _HEIGHT - 4, _shortened(x_name, 36))]
    parts += [_text(x_of(number), floor + 14, label) for number, label in across.ticks()]
    for number, label in up.ticks():
        parts.append(f'<path d="M{_LEFT} {y_of(number):.1f}H{end}" stroke="currentColor" opacity="0.15"/>')
        parts.append(_text(_LEFT - 5, y_of(number) + 4, label, "end"))
    if steps:
        line = "".join(f"H{x_of(dot.x):.1f}V{y_of(dot.y):.1f}" for dot in steps)
        start = f"M{x_of(steps[0].x):.1f} {y_of(steps[0].y):.1f}"
        parts.append(f'<path d="{start}{line}H{end}" fill="none" stroke="{_ORANGE}" stroke-width="1.5"/>')
    for dot in sorted(dots, key=lambda dot: (dot.is_best, dot.competes)):
        colour = _ORANGE if dot.is_best else _BLUE if dot.competes else _GREY
        look = f'r="{4.5 if dot.is_best else 2.5}" fill="{colour}" opacity="{1 if dot.is_best else 0.7}"'
        tip = f"<title>{html.escape(dot.tip)}</title>"
        parts.append(f'<circle cx="{x_of(dot.x):.1f}" cy="{y_of(dot.y):.1f}" {look}>{tip}</circle>')
    return _figure(width, title, parts)


def bars(title: str, shares: Mapping[str, float], width: int) -> str:
    """Shows the first eight shares, each from 0 to 1."""
    left, parts = 110, []
    for index, (name, share) in enumerate(list(shares.items())[:8]):
        top, length = _TOP + 4 + 20 * index, share * (width - left - 40)
        parts.append(_text(left - 6, top + 11, _shortened(name, 16), "end"))
        parts.append(f'<rect x="{left}" y="{top}" width="{length:.1f}" height="14" fill="{_BLUE}"/>')
        parts.append(_text(left + length + 4, top + 11, f"{share:.0%}", "start"))
    return _figure(width, title, parts)
