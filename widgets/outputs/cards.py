"""One result of a panel: its title, its formulas, and its chart or table."""

from typing import Any

import numpy as np
import traitlets

from xlmarkov.charts.plots import HeatMap, Plot
from xlmarkov.hosts.calls import Call, Input, Slice
from xlmarkov.widgets.base import AnyWidget, static
from xlmarkov.widgets.outputs import plots
from xlmarkov.widgets.outputs.tables import table_page
from xlmarkov.widgets.outputs.views import View


class Card(AnyWidget):
    _esm = static("elements.js", "plot.js", "heat.js", "card.js")
    content = traitlets.Dict().tag(sync=True)
    status = traitlets.Dict().tag(sync=True)

    def __init__(self, view: View) -> None:
        super().__init__(content={"title": view.title, "wide": view.wide})
        self._view: View | None = None
        self._chart: Plot | HeatMap | None = None
        self._as_table, self._corner = view.form != "chart", (0, 0)
        self._zoom: plots.Zoom = {}
        self.on_msg(lambda _, request, __: self.receive(request))

    def show(self, view: View) -> None:
        old = self._view
        with self.hold_sync():
            if old is None or (old.calls, old.x_title) != (view.calls, view.x_title):
                self._view, self._chart = view, None if view.picture else view.chart
                self._zoom = {}  # New results could lie outside an old zoom.
                self._draw(view)
            self.status = {}

    def grey(self, message: str = "") -> None:
        """Keep the old picture, but not looking current."""
        self.status = {"stale": True, "message": message}

    def receive(self, request: dict[str, Any]) -> None:
        self._as_table = request.get("table", self._as_table)
        if "turn" in request:
            axis, place = request["turn"]
            self._corner = (self._corner[0], place) if axis else (place, self._corner[1])
        self._zoom = request.get("zoom", self._zoom)
        if self._view:
            self._draw(self._view)

    def _draw(self, view: View) -> None:
        tables = [call.table for call in view.calls]
        with np.errstate(all="ignore"):
            if view.picture:
                picture = view.picture(*tables)
            elif self._chart and not self._as_table:
                picture = plots.drawn(self._chart, self._zoom)
            else:
                table = view.excerpt(*tables) if view.excerpt else tables[0]
                picture = table_page(table, self._corner, view.form == "shaded")
        self.content = picture | {
            "title": view.title,
            "formulas": [f"={call.text(_name)}" for call in view.calls],
            "wide": view.wide,
            "switch": bool(self._chart and view.switchable and not view.excerpt)
            and ("Chart" if self._as_table else "Table"),
            "zoomed": bool(self._zoom) and not self._as_table,
        }


def _name(source: Input | Slice | Call) -> str | None:
    return None if isinstance(source, Call) else source.name
