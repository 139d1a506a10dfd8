"""Charts. A `Plot` is plain data; a `Figure` shows one, and reuses its marks to be quick."""

import math
from dataclasses import dataclass, field
from html import escape
from typing import Any, Literal

import bqplot
import ipywidgets
import numpy as np

from xlmarkov.cells.table import Table, shown
from xlmarkov.cells.values.cell import Label
from xlmarkov.widgets.base import VBox
from xlmarkov.widgets.pictures import COLOURS

_MOST_POINTS = 2000


@dataclass(frozen=True)
class Trace:
    """A line's `y` may have several rows, which share one colour."""

    name: Label
    x: Any
    y: Any
    style: Literal["line", "dashed", "steps", "dots", "bars", "faint"] = "line"
    colour: int | None = None


@dataclass(frozen=True)
class Plot:
    x_title: str
    y_title: str
    traces: list[Trace] = field(default_factory=list)
    y_range: tuple[float | None, float | None] = (None, None)


def columns(result: Table, x: str, *names: Label) -> list[Trace]:
    """A trace for each named column of a list; by default, for all but `x`."""
    names = names or tuple((result.top or [])[1:])
    return [Trace(name, result[x], result[name]) for name in names]


class Figure(VBox):
    def __init__(self) -> None:
        self._scales = {"x": bqplot.LinearScale(), "y": bqplot.LinearScale()}
        self._axes = [
            bqplot.Axis(
                scale=self._scales["x"], num_ticks=None, grid_lines="none", label_offset="30px"
            ),
            bqplot.Axis(scale=self._scales["y"], orientation="vertical", label_offset="38px"),
        ]
        self._figure = bqplot.Figure(
            axes=self._axes,
            fig_margin={"top": 6, "bottom": 36, "left": 50, "right": 12},
            layout={"height": "170px", "width": "auto"},
            background_style={"fill": "transparent"},
            display_toolbar=False,
        )
        self._styles: list[Any] = []
        self._legend = ipywidgets.HTML()
        super().__init__([self._figure, self._legend])

    def show(self, plot: Plot) -> None:
        styles = [trace.style for trace in plot.traces]
        if styles != self._styles:
            old, self._styles = self._figure.marks, styles
            self._figure.marks = [self._mark(style) for style in styles]
            for mark in old:
                mark.close()
        keys, extents = [], []
        for k, (mark, trace) in enumerate(zip(self._figure.marks, plot.traces)):
            colour = COLOURS[(k if trace.colour is None else trace.colour) % len(COLOURS)]
            x, y = np.asarray(trace.x, float), np.asarray(trace.y, float)
            stride = math.ceil(x.shape[-1] / _MOST_POINTS) or 1
            with mark.hold_sync():
                mark.x, mark.y = x[..., ::stride], np.where(np.isinf(y), np.nan, y)[..., ::stride]
                mark.colors = [colour]
            extents.append((x, y))
            if trace.name != "":
                keys.append(
                    f'<span><i style="background:{colour}"></i>{escape(shown(trace.name))}</span>'
                )
        self._scales["y"].min, self._scales["y"].max = plot.y_range
        for k, (axis, title) in enumerate(zip(self._axes, (plot.x_title, plot.y_title))):
            values = np.concatenate(
                [
                    *(pair[k].ravel() for pair in extents),
                    [e for e in plot.y_range if k and e is not None],
                ]
            )
            with axis.hold_sync():
                axis.label, axis.tick_values, axis.tick_format = title, _ticks(values), "~g"
        self._legend.value = f'<div class="xm-legend">{" ".join(keys[:12]) * (len(keys) > 1)}</div>'

    def _mark(self, style: str) -> Any:
        if style == "bars":
            return bqplot.Bars(
                scales=self._scales, opacities=[0.55], padding=0.15, stroke="transparent"
            )
        if style == "dots":
            return bqplot.Scatter(scales=self._scales, default_size=14, stroke_width=0)
        return bqplot.Lines(
            scales=self._scales,
            line_style="dashed" if style == "dashed" else "solid",
            interpolation="step-after" if style == "steps" else "linear",
            stroke_width=1 if style == "faint" else 2,
            opacities=[0.55 if style == "faint" else 1.0] * 50,
        )


def _ticks(values: Any) -> Any:
    """A few round numbers. bqplot's own are too many for a small figure."""
    values = values[np.isfinite(values)]
    if not len(values) or not np.ptp(values):
        return None
    rough = np.ptp(values) / 5
    unit = 10.0 ** math.floor(math.log10(rough))
    step = unit * next(size for size in (1, 2, 5, 10) if size * unit >= rough * 0.99)
    step = max(step, 1) if not (values % 1).any() else step
    return np.arange(math.ceil(values.min() / step), math.floor(values.max() / step) + 1) * step
