from dataclasses import replace
from functools import partial

import numpy as np

from xlmarkov.cells.block import Range
from xlmarkov.cells.table import Table
from xlmarkov.cells.values.cell import Rows
from xlmarkov.cells.values.words import word
from xlmarkov.hosts.calls import Call, Input
from xlmarkov.widgets.cards import View
from xlmarkov.widgets.grid import Grid
from xlmarkov.widgets.panel import Panel, slider
from xlmarkov.widgets.plots import Plot, Trace, columns
from xlmarkov.workbooks import records


class RainPanel(Panel):
    """Wet days, totals, maxima and dry spells, from daily amounts or from a rain model block."""

    title = "Rain"
    question = "Edit daily amounts, or paste a model block. How wet can a month get?"

    def __init__(self, data: Range = None) -> None:
        if data is None:
            data = [["mm"], *([amount] for _, amount in records.seattle_rain())]
        super().__init__(data=Grid("data", data), days=slider(30, 2, 365))

    def views(self) -> list[View]:
        (data, beside), days = self.records("data"), self["days"]
        is_model = word(data.cells[0][0]) == "rain" and len(data.cells[0]) > 1
        model = data if is_model else Call("RAIN_FIT", data, **beside)
        moments, states = Call("RAIN_MOMENTS", model, days), Call("RAIN_STATES", data, **beside)
        windows = () if is_model else (Call("RAIN_WINDOWS", data, days, **beside),)
        weeks = () if is_model else (Call("MC_WINDOWS", states, "wet", 7, **beside),)
        totals = Input(
            "totals", lambda: _axis(moments.table["total_mean"], moments.table["total_variance"], 4)
        )
        peaks = Input("peaks", lambda: _axis(moments.table["mean"], moments.table["variance"], 11))
        views = [
            View("Wet days in a week", (Call("MC_VISITS", model, "wet", 7), *weeks), _wet_days),
            View(
                "Total", (Call("RAIN_TOTAL", model, days, totals), *windows), partial(_law, "total")
            ),
            View(
                "Wettest day",
                (Call("RAIN_MAX", model, days, peaks), *windows),
                partial(_law, "maximum"),
            ),
        ]
        if isinstance(model, Call):
            views.insert(0, View("Model", (model,)))
            views.append(
                View(
                    "Dry spells",
                    (Call("MC_SPELLS", states, "dry", model=model, **beside),),
                    _spells,
                )
            )
        return [*views, View("Moments", (moments,))]


def _axis(mean: float, variance: float, reach: float) -> Rows:
    return [[float(f"{x:.3g}")] for x in np.linspace(0, mean + reach * variance**0.5, 30)]


def _wet_days(law: Table, observed: Table | None = None) -> Plot:
    traces = [Trace("model", law["visits"], law["probability"])]
    if observed is not None:
        shares = observed["frequency"] / observed["frequency"].sum()
        traces.append(Trace("record", observed["visits"], shares, "bars", 7))
    return Plot("wet days", "share of weeks", traces, (0, None))


def _law(quantity: str, law: Table, windows: Table | None = None) -> Plot:
    exact, approximate = columns(law, "x")
    traces = [exact, replace(approximate, style="dashed")]
    if windows is not None:
        ranks = np.arange(1, len(windows) + 1) / len(windows)
        traces.append(Trace("record", np.sort(windows[quantity]), ranks, "steps", 7))
    return Plot(quantity, "chance of at most", traces, (0, 1))


def _spells(spells: Table) -> Plot:
    record = Trace("record", spells["length"], spells["longer_than"], "dots", 7)
    return Plot(
        "days", "chance of longer", [*columns(spells, "length", "model"), record], (0, None)
    )
