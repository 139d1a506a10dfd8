from functools import partial

import ipywidgets
import numpy as np

from xlmarkov.cells.block import Range
from xlmarkov.cells.models.hidden import Naming, read_hidden_model
from xlmarkov.cells.records.series import read_series
from xlmarkov.cells.records.steps import Steps
from xlmarkov.cells.table import Table
from xlmarkov.core.arrays import Floats
from xlmarkov.core.hidden.families import FAMILIES
from xlmarkov.core.hidden.model import HiddenModel
from xlmarkov.core.hidden.stays import NegativeBinomialStays
from xlmarkov.hosts.calls import Call, Input
from xlmarkov.widgets.cards import View
from xlmarkov.widgets.grid import Grid
from xlmarkov.widgets.panel import Panel, slider
from xlmarkov.widgets.plots import Plot, Trace
from xlmarkov.workbooks import records

_STAYS = [("Markov", ""), ("Poisson", "poisson"), ("negative binomial", "negbin")]


class HiddenPanel(Panel):
    """Decodes a series with a hidden model, which you can edit or fit."""

    title = "Hidden"
    question = "Edit the series or the model, or press Fit. Which regime was each row in?"

    def __init__(self, data: Range = None, model: Range = None, family: str | None = None) -> None:
        self._comparing = False
        example = data is None and model is None
        super().__init__(
            model=Grid("model", records.WET_WEEKS_MODEL if example else model),
            family=ipywidgets.Dropdown(
                options=list(FAMILIES), value=family or ("poisson" if example else "normal")
            ),
            states=slider(2, 1, 8),
            stays=ipywidgets.Dropdown(options=_STAYS),
            data=Grid("data", records.seattle_wet_weeks() if data is None else data),
        )
        if model is None and not example:
            self.fit()

    def actions(self) -> list[object]:
        fit, compare = (
            ipywidgets.Button(description="Fit"),
            ipywidgets.Button(description="Compare states"),
        )
        fit.on_click(lambda _: self.fit())
        compare.on_click(lambda _: self.compare())
        return [ipywidgets.HBox([fit, compare])]

    def fit(self) -> None:
        """Fit the chosen family, and put the result in the model grid, where Undo still works."""
        data, beside = self.records("data")
        arguments = data, self["states"], self["family"]
        call = (
            Call("HSMM_FIT", *arguments, self["stays"], **beside)
            if self["stays"]
            else Call("HMM_FIT", *arguments, **beside)
        )

        def work() -> None:
            fitted = call.value
            with self.if_current():
                self["model"] = fitted
                self.refresh()

        with self._lock:
            self._results = {}
            for card in self._cards.values():
                card.shown_for = None
            self.start(work)

    def compare(self) -> None:
        """Add a card that scores each number of states."""
        self._comparing = True
        self.refresh()

    def views(self) -> list[View]:
        (data, beside), model = self.records("data"), self.given("model")
        shares = Call("MC_STATIONARY", model)
        path = Call("HMM_VITERBI", data, model, **beside)
        views = [
            View("Series by state", (path,), partial(_decoded, path), wide=True),
            View(
                "Chance of each state",
                (Call("HMM_POSTERIOR", data, model, **beside),),
                partial(_posterior, path),
            ),
            View(
                "Fitted laws",
                (shares, Call("HMM_LOGLIK", data, model, **beside)),
                partial(_laws, path),
            ),
            View("Stays, and shares of time", (shares,), partial(_stays, model)),
            View("Summary", (Call("HMM_SUMMARY", data, model, **beside),)),
        ]
        if self._comparing:
            choice = Call("HMM_SELECT", data, max(self["states"] + 1, 3), self["family"], **beside)
            views.append(View("Number of states", (choice,)))
        return views


def _read(decoding: Call) -> tuple[HiddenModel, Naming, Steps, Floats]:
    """A decoding's model, its steps, and the first series in their order."""
    data, model, ids, times = [*decoding.values, None, None][:4]
    hidden, naming = read_hidden_model(model)
    series = read_series(data, ids, times, naming.family, naming)
    seen = series.observations
    return hidden, naming, series.steps, np.asarray(seen.values[0, seen.columns])


def _decoded(decoding: Call, path: Table) -> Plot:
    _, naming, steps, x = _read(decoding)
    rows, states = 1 + np.arange(len(x)), naming.states.labels
    labels = steps.stepwise(np.asarray(path, object), None)
    dots = [Trace(s, rows[labels == s], x[labels == s], "dots", k) for k, s in enumerate(states)]
    return Plot("step", "value", [Trace("", rows, x, "faint", 7), *dots])


def _posterior(decoding: Call, chances: Table) -> Plot:
    by_step = _read(decoding)[2].stepwise(chances.body, np.nan)
    rows = 1 + np.arange(len(by_step))
    return Plot(
        "step",
        "probability",
        [Trace(s, rows, y) for s, y in zip(chances.top or (), by_step.T)],
        (0, 1),
    )


def _laws(decoding: Call, shares: Table, _loglik: float) -> Plot:
    hidden, _, _, x = _read(decoding)
    law = hidden.marginals[0]
    x = x[~np.isnan(x)]
    edges = np.linspace(x.min(), x.max() + 1e-9, 21)
    points = np.linspace(x.min(), x.max(), 120)
    if law.discrete:
        width = np.ceil((np.ptp(x) + 1) / 30)
        edges, points = np.arange(x.min() - 0.5, x.max() + width, width), np.unique(points.round())
    curves = np.asarray(shares)[:, None] * np.exp(law.log_density(points))
    bars = Trace(
        "data", (edges[1:] + edges[:-1]) / 2, np.histogram(x, edges, density=True)[0], "bars", 7
    )
    traces = [
        Trace(s, points, y, colour=k) for k, (s, y) in enumerate(zip(shares.left or (), curves))
    ]
    return Plot("value", "density", [bars, *traces], (0, None))


def _stays(model: Input, shares: Table) -> Plot:
    hidden = read_hidden_model(model.cells)[0]
    repeat = hidden.transition.diagonal()[:, None]
    stays = hidden.stays or NegativeBinomialStays(
        np.hstack([1 / (1 - repeat), np.ones(repeat.shape)])
    )
    chances = np.exp(stays.tables(int(min(3 * stays.means().max() + 2, 300))).exactly)
    lengths = 1 + np.arange(chances.shape[1])
    names = [f"{state}: {share:.0%}" for state, share in shares.cells]
    return Plot(
        "length", "probability", [Trace(s, lengths, y) for s, y in zip(names, chances)], (0, None)
    )
