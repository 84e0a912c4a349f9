"""Small line charts as inline SVG."""

import math
from collections.abc import Callable, Sequence
from xml.etree.ElementTree import Element

import numpy as np

from fgdsl.report.markup import element
from fgdsl.report.summary import climbs_exactly
from fgdsl.report.wording import approximate, decimal
from fgdsl.results import Outcome

_WIDTH, _HEIGHT = 440, 200
_LEFT, _RIGHT, _TOP, _BOTTOM = 76, 424, 10, 160
_MOST_POINTS = 400
_MOST_DOTS = 60


def fit_charts(outcome: Outcome) -> list[Element]:
    if not (training := outcome.training) or outcome.plan.method == "count":
        return []
    is_exact = climbs_exactly(outcome.plan)
    climb = approximate("Objective while fitting", is_exact)
    starts = approximate("Where each start ended or was stopped", is_exact)
    return [
        *_chart(climb, "iteration", training.trace, str),
        *_chart(starts, "starts, best first", training.restart_objectives, lambda place: str(place + 1), joined=False),
    ]


def comparison_charts(outcome: Outcome) -> list[Element]:
    candidates = outcome.comparison
    criteria = [math.nan if candidate.training.bic is None else candidate.training.bic for candidate in candidates]
    names = ", ".join(candidates[0].constants)
    return _chart(
        "BIC (lower is better)", names, criteria, lambda at: ", ".join(map(str, candidates[at].constants.values()))
    )


def _chart(
    title: str, across: str, values: Sequence[float], name: Callable[[int], str], joined: bool = True
) -> list[Element]:
    """Values against their places, or nothing if there are not two to compare."""
    places = np.flatnonzero(np.isfinite(values))
    if len(places) < 2:
        return []
    places = (
        places[np.unique(np.geomspace(1, len(places), _MOST_POINTS).round().astype(int)) - 1]
        if len(places) > _MOST_POINTS
        else places
    )
    heights = np.asarray(values)[places]
    levels = _ticks(heights.min(), heights.max())
    last = len(values) - 1
    xs = np.interp(places, [0, last], [_LEFT + 8, _RIGHT]).round(1)
    ys = np.interp(heights, [levels[0], levels[-1]], [_BOTTOM, _TOP]).round(1)
    parts = [
        *_level_lines(levels),
        element("text", across, x=(_LEFT + _RIGHT) / 2, y=_HEIGHT - 4, text_anchor="middle"),
    ]
    for place in range(0, last + 1, max(int(_round_step(last / 8)), 1)):
        x = round(np.interp(place, [0, last], [_LEFT + 8, _RIGHT]), 1)
        parts.append(element("text", name(place), x=x, y=_BOTTOM + 18, text_anchor="middle"))
    if joined:
        parts.append(element("polyline", points=" ".join(f"{x},{y}" for x, y in zip(xs, ys, strict=True))))
    if not joined or len(places) <= _MOST_DOTS:
        parts += [element("circle", cx=x, cy=y, r=3) for x, y in zip(xs, ys, strict=True)]
    svg = element("svg", parts, "chart", viewBox=f"0 0 {_WIDTH} {_HEIGHT}", width=_WIDTH, role="img", aria_label=title)
    return [element("figure", [element("figcaption", title), svg])]


def _level_lines(levels: list[float]) -> list[Element]:
    places, parts = max(0, -math.floor(math.log10(levels[1] - levels[0]) + 1e-6)), []
    for level, y in zip(levels, np.linspace(_BOTTOM, _TOP, len(levels)).round(1), strict=True):
        text = decimal(level, places) if abs(level) < 1e8 else f"{level:.4g}"
        parts.append(element("line", x1=_LEFT, x2=_RIGHT, y1=y, y2=y))
        parts.append(element("text", text, x=_LEFT - 6, y=y + 4, text_anchor="end"))
    return parts


def _ticks(low: float, high: float) -> list[float]:
    """Round numbers that enclose the range. Differences too small to matter are not magnified."""
    step = _round_step(max(high - low, 0.04, 1e-9 * abs(high)) / 4)
    first = math.floor(low / step)
    return [step * multiple for multiple in range(first, max(math.ceil(high / step), first + 1) + 1)]


def _round_step(least: float) -> float:
    power = 10.0 ** math.floor(math.log10(least))
    return next(power * digit for digit in (1, 2, 5, 10) if power * digit >= least)
