"""A chart as the browser needs it: only what is in view, thinned, with its ticks."""

from typing import Any

import numpy as np
from matplotlib import dates, ticker

from xlmarkov.charts.plots import EPOCH, GREY, HEAT, HeatMap, Plot, Trace, moments
from xlmarkov.charts.thinning import thinned_grid, thinned_trace
from xlmarkov.core.arrays import Floats
from xlmarkov.widgets.outputs.figures import figure

Zoom = dict[str, tuple[float, float]]
"""The limits of "x", "y" or both. For a heat map they are columns and rows."""

_MOST_POINTS, _ALL_POINTS, _MOST_SQUARES, _MOST_NAMES = 1200, 12_000, 100, 60


def drawn(chart: Plot | HeatMap, zoom: Zoom) -> dict[str, Any]:
    return _heat_map(chart, zoom) if isinstance(chart, HeatMap) else _plot(chart, zoom)


def _listed(values: Floats) -> list[Any]:
    """JSON has no NaN."""
    return list(np.where(np.isfinite(values), values, np.array(None)).tolist())


def _plot(plot: Plot, zoom: Zoom) -> dict[str, Any]:
    traces = [trace.joined() for trace in plot.traces]
    names = plot.x_names
    x_limits = zoom.get("x") or _x_limits(traces, names)
    traces = [_within(trace, *x_limits) for trace in traces]
    values = np.concatenate([each for trace in traces for each in (trace.y, *trace.band)])
    values = values if plot.base is None else np.append(values, plot.base)
    log = plot.log and bool(np.nanmax(values) > 100 * values[values > 0].min(initial=np.inf))
    values = np.log10(values[values > 0]) if log else values
    y_limits = zoom.get("y") or _y_limits(values, plot.from_zero and not log, plot.y_names)
    most = max(min(_MOST_POINTS, _ALL_POINTS // len(traces)), 30)
    thin = [thinned_trace(trace, most) for trace in traces]
    count = max(len(trace.y) for trace in traces)
    captions = [f"{count:,} points, thinned with their extremes kept."] * (count > most)
    if names and count > _MOST_NAMES:
        captions.append(f"Zoom in for the names of these {count:,} rows.")
    return {
        "plot": {
            "x": _axis(plot.x_title, x_limits, names, plot.dated, _whole([t.x for t in traces])),
            "y": _axis(
                plot.y_title, y_limits, plot.y_names, whole=log or _whole([values]), log=log
            ),
            "sideways": names is not None,
            "keyed": plot.keyed,
            "base": plot.base or 0,
            "traces": [_trace(trace, colour, names) for trace, colour in zip(thin, plot.colours)],
        },
        "caption": " ".join(captions),
    }


def _trace(trace: Trace, colour: str, names: list[str] | None) -> dict[str, Any]:
    return {
        "name": trace.name,
        "style": trace.style,
        "colour": colour,
        "x": _listed(trace.x),
        "y": _listed(trace.y),
        "band": list(map(_listed, trace.band)),
        "marked": np.flatnonzero(trace.marked).tolist(),
        "labels": names and [names[int(k)] for k in trace.x],
    }


def _whole(columns: list[Floats]) -> bool:
    return not any(np.nan_to_num(column % 1).any() for column in columns)


def _within(trace: Trace, low: float, high: float) -> Trace:
    """The points in view, and their neighbours, so that lines run to the edge."""
    inside = np.flatnonzero((trace.x >= low) & (trace.x <= high))
    spare = trace.style not in ("dots", "bars")
    if not len(inside):
        return trace if spare and len(trace.x) <= _MOST_POINTS else trace.part(inside)
    if (np.diff(trace.x) < 0).any():  # A curve that turns back.
        return trace
    return trace.part(
        np.arange(max(inside[0] - spare, 0), min(inside[-1] + 1 + spare, len(trace.x)))
    )


def _span(values: Floats) -> tuple[float, float]:
    finite = values[np.isfinite(values)]
    low, high = (float(finite.min()), float(finite.max())) if len(finite) else (0.0, 1.0)
    if high - low > 1e-12 * abs(high):
        return low, high
    return low - (abs(low) / 2 or 0.5), high + (abs(high) / 2 or 0.5)


def _x_limits(traces: list[Trace], names: list[str] | None) -> tuple[float, float]:
    if names is not None:
        return -0.5, len(names) - 0.5
    low, high = _span(np.concatenate([trace.x for trace in traces]))
    bars = max((len(trace.x) for trace in traces if trace.style == "bars"), default=0)
    room = (high - low) * (0.6 / max(bars - 1, 1) if bars else 0.015)
    return low - room, high + room


def _y_limits(values: Floats, from_zero: bool, names: list[str] | None) -> tuple[float, float]:
    if names is not None:
        return -0.5, len(names) - 0.5
    low, high = _span(np.append(values, [0.0] * from_zero))
    room = 0.04 * (high - low)
    return low - room * (low != 0 or not from_zero), high + room


def _axis(
    title: str,
    limits: tuple[float, float],
    names: list[str] | None,
    dated: bool = False,
    whole: bool = False,
    log: bool = False,
) -> dict[str, Any]:
    low, high = limits
    if names is not None:
        places = range(max(int(np.ceil(low)), 0), min(int(high) + 1, len(names)))
        ticks = [(float(k), names[k]) for k in places[:: -(-len(places) // _MOST_NAMES) or 1]]
    elif dated:
        ticks = _date_ticks(low, high)
    else:
        at = ticker.MaxNLocator(5, steps=[1, 2, 5, 10], integer=whole).tick_values(low, high)
        digits = 4 + int(max(np.log10(max(abs(low), abs(high)) / (high - low)), 0))
        plain = whole and 1000 < low < high < 2500  # Years have no comma.
        ticks = [(x, f"{x:g}" if plain else figure(float(10**x if log else x), digits)) for x in at]
    ticks = [(float(x), text) for x, text in ticks if low <= x <= high]
    named = names is not None
    return {
        "title": title,
        "limits": limits,
        "ticks": ticks,
        "dated": dated,
        "log": log,
        "named": named,
    }


def _date_ticks(low: float, high: float) -> list[tuple[float, str]]:
    library: Any = dates  # It has no type annotations.
    locator = library.AutoDateLocator(minticks=3, maxticks=7)
    ends = library.num2date(library.date2num(moments(np.array([low, max(high, low + 1e-4)]))))
    at = locator.tick_values(*ends)
    gap = np.diff(at).min(initial=1e9)
    form = "%Y" if gap > 360 else "%b %Y" if gap > 27 else "%Y-%m-%d" if gap >= 1 else "%d %b %H:%M"
    offset = library.date2num(EPOCH)
    return [(x - offset, moment.strftime(form)) for x, moment in zip(at, library.num2date(at))]


def _heat_map(chart: HeatMap, zoom: Zoom) -> dict[str, Any]:
    rows, columns = (
        slice(max(int(low), 0), int(np.ceil(high))) if low < size else slice(0, size)
        for size, axis in zip(chart.values.shape, "yx")
        for low, high in [zoom.get(axis, (0, size))]
    )
    whole = chart.values[rows, columns]
    values, walls, (down, across) = thinned_grid(whole, chart.walls[rows, columns], _MOST_SQUARES)
    thinned = f"Each square stands for {down} by {across} cells, with extremes and walls kept."
    return {
        "heat": {
            "values": _listed(values),
            "walls": np.flatnonzero(walls).tolist(),
            "top": chart.top[columns][::across],
            "left": chart.left[rows][::down],
            "origin": [rows.start, columns.start],
            "stride": [down, across],
            "limits": chart.limits,
            "ends": [figure(end) for end in chart.limits],
            "titles": [chart.y_title, chart.x_title],
            "colours": [*HEAT, GREY],
            "lattice": chart.lattice,
        },
        "caption": thinned * (down * across > 1),
    }
