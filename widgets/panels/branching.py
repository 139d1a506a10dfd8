from functools import partial

import contourpy
import ipywidgets
import numpy as np

from xlmarkov.cells.block import Range
from xlmarkov.cells.table import Table
from xlmarkov.cells.values.cell import Rows
from xlmarkov.hosts.calls import Call, Input
from xlmarkov.widgets import pictures
from xlmarkov.widgets.cards import View
from xlmarkov.widgets.grid import Grid
from xlmarkov.widgets.panel import Panel, slider
from xlmarkov.widgets.plots import Plot, Trace
from xlmarkov.workbooks import records

_DROPS = {"50%": 0.69, "90%": 2.30, "95%": 3.00, "99%": 4.61}  # Half of chi-square on 2 df.


class BranchingPanel(Panel):
    """Extinction under an offspring law, and estimates from generation sizes."""

    title = "Branching"
    question = "Type a law, or the chances of 0, 1, 2, ... children. Will the line die out?"

    def __init__(self, offspring: Range = None, sizes: Range = None) -> None:
        super().__init__(
            offspring=Grid("offspring", "poisson(1.8)" if offspring is None else offspring),
            generations=slider(6, 1, 30),
            vaccinated=ipywidgets.FloatSlider(0.2, min=0, max=1, step=0.01),
            sizes=Grid("sizes", records.SMALLPOX if sizes is None else sizes),
        )

    def views(self) -> list[View]:
        law, generations = self.given("offspring"), self["generations"]
        moments, one_step = Call("BRANCH_MOMENTS", law, generations), Call("BRANCH_LAW", law, 1)
        ends = (
            Call("BRANCH_EXTINCTION", law),
            Call("BRANCH_EXTINCTION", law, vaccinated=self["vaccinated"]),
        )
        return [
            View("Generating function", (moments, one_step), _cobweb),
            View("Simulated paths", (Call("BRANCH_SIMULATE", law, generations, paths=20),), _paths),
            View("Extinction", ends, _extinction),
            View("Estimates from the sizes", (Call("BRANCH_FIT", self.given("sizes")),)),
        ]


def _cobweb(moments: Table, law: Table) -> Plot:
    s, corners = np.linspace(0, 1, 60), np.repeat(moments["extinct"], 2)
    curve = np.polynomial.polynomial.polyval(s, law["probability"])
    traces = [
        Trace("g(s)", s, curve),
        Trace("extinct by each generation", corners[:-1], corners[1:]),
        Trace("", [0, 1], [0, 1], "faint", 7),
    ]
    return Plot("s", "g(s)", traces, (0, 1))


def _paths(sizes: Table) -> Plot:
    return Plot("generation", "size", [Trace("", np.arange(len(sizes)), sizes.body.T, "faint")])


def _extinction(plain: float, vaccinated: float) -> str:
    chances = Table(np.array([plain, vaccinated]), left=["with no vaccination", "with vaccination"])
    return pictures.table(chances, heat=True)


class ImmigrationPanel(Panel):
    """Counts in which individuals stay or leave, and others arrive."""

    title = "Immigration"
    question = "How often did each count follow each? Edit the table, or paste a series of counts."

    def __init__(self, data: Range = None) -> None:
        super().__init__(data=Grid("data", records.PEDESTRIANS if data is None else data))
        self.add_class("xm-wide").inputs["data"].add_class("xm-compact")

    def views(self) -> list[View]:
        data, beside = self.records("data")
        fit = Call("IMMIGRATION_FIT", data, **beside)
        means, survivals = (
            Input(name, partial(_around, fit, name)) for name in ("means", "survivals")
        )
        surface = Call("IMMIGRATION_LOGLIK", data, means, survivals, **beside)
        return [View("Fit", (fit,)), View("Likelihood contours", (surface, fit), _contours)]


def _around(fit: Call, axis: str) -> Rows:
    found = fit.table
    reach = max(found["upper"] - found["lower"], 0.01)
    ends = max(found["survival"] - reach, 0), min(found["survival"] + reach, 0.999)
    if axis == "means":
        centre, factor = (
            min(found["mean"], 1e6) or 1,
            1 + min(3.5 * reach / (1 - ends[0]) ** 0.5, 3),
        )
        ends = centre / factor, centre * factor
    return [[float(f"{x:.5g}")] for x in np.linspace(*ends, 25)]


def _contours(surface: Table, fit: Table) -> Plot | str:
    if fit["method"] != "maximum likelihood":
        return "These arrivals are not Poisson, so the Poisson likelihood would mislead."
    drops = np.minimum(fit["loglik"] - surface.body, 1e3)
    contours = contourpy.contour_generator(
        np.array(surface.top), np.array(surface.left), drops, line_type="ChunkCombinedNan"
    )
    traces = []
    for name, drop in _DROPS.items():
        [[points]] = contours.lines(drop)  # type: ignore[misc]
        traces.append(Trace(name, *np.reshape([] if points is None else points, (-1, 2)).T))
    best = Trace("", [fit["survival"]], [min(fit["mean"], 1e6)], "dots", 7)
    return Plot("survival", "mean", [*traces, best])
