"""What a panel shows, as formulas and the way to present their results."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Literal

from xlmarkov.cells.results.result import Table
from xlmarkov.charts.plots import HeatMap, Plot
from xlmarkov.hosts.calls import Call


@dataclass(frozen=True)
class View:
    """A card. Its first call is its result; the charts of any others are drawn with it."""

    title: str
    calls: tuple[Call, ...]
    form: Literal["chart", "table", "shaded"] = "chart"
    """How it opens. The user can switch between a chart and its table."""
    x_title: str = ""
    y_title: str = ""
    names: tuple[str, ...] = ()
    """For the legend, in place of the columns' headings."""
    wide: bool = False
    switchable: bool = True
    picture: Callable[..., dict[str, Any]] | None = None
    """Draws all the results, in place of their charts."""
    excerpt: Callable[..., Table] | None = None
    """Picks from all the results what the table shows."""
    first_drawn: int = 0
    """The calls before this one have no part in the chart."""

    @property
    def chart(self) -> Plot | HeatMap | None:
        first, *others = (call.table.chart for call in self.calls[self.first_drawn :])
        if not isinstance(first, Plot):
            return first
        plot = sum((other for other in others if isinstance(other, Plot)), first)
        named = (replace(trace, name=name) for trace, name in zip(plot.traces, self.names))
        return replace(
            plot,
            traces=(*named, *plot.traces[len(self.names) :]),
            x_title=self.x_title or plot.x_title,
            y_title=self.y_title or plot.y_title,
        )


@dataclass(frozen=True)
class Answer:
    """A sentence at the top of the panel, which `words` makes from the results of the calls."""

    calls: tuple[Call, ...]
    words: Callable[..., str]
