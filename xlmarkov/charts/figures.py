"""Draws a chart with matplotlib."""

import io
import math
import textwrap
from typing import Any

import matplotlib
import numpy as np
from matplotlib import dates, ticker
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap, ListedColormap
from matplotlib.figure import Figure

from xlmarkov.charts.plots import GREY, HEAT, HeatMap, Plot, Trace, moments
from xlmarkov.charts.thinning import thinned_grid
from xlmarkov.errors import InputError

FORMATS = ("png", "svg", "pdf")
_MOST_NAMES, _MOST_SQUARES, _MOST_WRITTEN = 120, 250, 14
_LINES: dict[str, dict[str, Any]] = {
    "line": {},
    "dashed": {"linestyle": "--"},
    "faint": {"linewidth": 0.7},
    "steps": {"drawstyle": "steps-post"},
    "dots": {"linestyle": ""},
}


def draw(plot: Plot | HeatMap, axes: Axes | None = None) -> Axes:
    if axes is None:
        from matplotlib import pyplot

        axes = pyplot.subplots(figsize=_size(plot), layout="constrained")[1]
    if isinstance(plot, HeatMap):
        _heat_map(plot, axes)
    else:
        _traces(plot, axes)
    return axes


def picture(plot: Plot | HeatMap, kind: str) -> bytes:
    """A file's content. No window is opened."""
    if kind not in FORMATS:
        raise InputError(f"plot: end the file's name with .{', .'.join(FORMATS)}.")
    figure = Figure(figsize=_size(plot), layout="constrained")
    draw(plot, figure.subplots())
    with matplotlib.rc_context({"agg.path.chunksize": 10_000}):
        figure.savefig(content := io.BytesIO(), format=kind, dpi=130)
    return content.getvalue()


def _size(plot: Plot | HeatMap) -> tuple[float, float]:
    if isinstance(plot, HeatMap):
        side = 6.0 if plot.lattice else min(max(6.0, 0.3 * len(plot.left) + 3), 14)
        return side + 1, side - 1
    names = min(len(plot.x_names or plot.y_names or ()), _MOST_NAMES)
    return 7.5, max(4.0, 0.22 * names + 1)


def _plain(text: str, width: int = 40) -> str:
    """Between dollar signs, matplotlib would typeset a label as mathematics."""
    return textwrap.fill(text, width).replace("$", r"\$")


def _name_ticks(axis: Any, names: list[str], most: int = _MOST_NAMES, **style: Any) -> None:
    places = range(0, len(names), math.ceil(len(names) / most) or 1)
    axis.set_ticks(places, [_plain(names[k]) for k in places], **style)


def _traces(plot: Plot, axes: Axes) -> None:
    sideways = plot.x_names is not None
    along, up = (axes.yaxis, axes.xaxis) if sideways else (axes.xaxis, axes.yaxis)
    traces = [trace.joined() for trace in plot.traces]
    marks = [_mark(axes, plot, trace, colour) for trace, colour in zip(traces, plot.colours)]
    along.set_label_text(_plain(plot.x_title))
    up.set_label_text(_plain(plot.y_title))
    if plot.x_names is not None:
        _name_ticks(along, plot.x_names)
        axes.set_ylim(len(plot.x_names) - 0.5, -0.5)
    elif plot.dated:
        along.set_major_formatter(dates.ConciseDateFormatter(along.get_major_locator()))  # type: ignore[no-untyped-call]
    elif not any(np.nan_to_num(trace.x % 1).any() for trace in traces):
        along.set_major_locator(ticker.MaxNLocator("auto", steps=[1, 2, 5, 10], integer=True))
    if plot.y_names is not None:
        _name_ticks(up, plot.y_names)
    elif plot.log and any((trace.y > 0).any() for trace in traces):
        axes.set_yscale("log")
    elif (
        plot.from_zero
        and not sideways
        and not any((values < 0).any() for trace in traces for values in (trace.y, *trace.band))
    ):
        axes.set_ylim(bottom=0)
    up.grid(True, alpha=0.3)
    if plot.keyed:
        beside: dict[str, Any] = {"loc": "upper left", "bbox_to_anchor": (1, 1), "frameon": False}
        axes.legend(marks, [_plain(t.name, 24) for t in traces], fontsize="small", **beside)


def _mark(axes: Axes, plot: Plot, trace: Trace, colour: str) -> Any:
    x: Any = moments(trace.x) if plot.dated else trace.x
    sideways = plot.x_names is not None
    if trace.band and sideways:
        axes.hlines(x, trace.band[0], trace.band[1], color=colour)
    elif trace.band:
        axes.fill_between(x, trace.band[0], trace.band[1], color=colour, alpha=0.2, linewidth=0)
    if trace.style != "bars":
        points = (trace.y, x) if sideways else (x, trace.y)
        dots: dict[str, Any] = {"marker": "o", "markersize": 3.5, "markevery": trace.marked}
        style = _LINES[trace.style] | (dots if trace.marked.any() else {})
        return axes.plot(*points, color=colour, label=_plain(trace.name), **style)[0]
    gap = np.diff(np.unique(trace.x)).min(initial=np.inf)
    bars = axes.barh if sideways else axes.bar
    base, width = plot.base or 0.0, 0.8 * (gap if gap < np.inf else 1)
    axes.use_sticky_edges = plot.base is None
    return bars(x, trace.y - base, width, base, color=colour, alpha=0.75)


def _heat_map(plot: HeatMap, axes: Axes) -> None:
    values, walls, (down, across) = thinned_grid(plot.values, plot.walls, _MOST_SQUARES)
    (height, width), (low, high) = plot.values.shape, plot.limits
    common: dict[str, Any] = {
        "extent": (-0.5, values.shape[1] * across - 0.5, len(values) * down - 0.5, -0.5),
        "interpolation": "nearest",
        "aspect": "equal" if plot.lattice else "auto",
    }
    shades = LinearSegmentedColormap.from_list("heat", HEAT)
    image = axes.imshow(values, shades, vmin=low, vmax=high, **common)
    axes.imshow(np.where(walls, 1.0, np.nan), ListedColormap([GREY]), **common)
    axes.figure.colorbar(image, ax=axes, shrink=0.8)
    if max(height, width) <= _MOST_WRITTEN:
        for (row, column), value in np.ndenumerate(values):
            if np.isfinite(value):
                axes.text(column, row, f"{value:.3g}", ha="center", va="center", fontsize=7)
    most, long = 12 if plot.lattice else 40, sum(map(len, plot.top[:40])) > 50
    slant = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"}
    _name_ticks(axes.xaxis, plot.top, most, **(slant if long and not plot.lattice else {}))
    _name_ticks(axes.yaxis, plot.left, most)
    axes.set(xlabel=plot.x_title, ylabel=plot.y_title)
