"""Markov-switching regressions and autoregressions."""

from dataclasses import replace
from typing import Annotated, Literal

import numpy as np

from xlmarkov import limits, samples
from xlmarkov.cells import results
from xlmarkov.cells.block import Range
from xlmarkov.cells.models.naming import Naming, listed_words
from xlmarkov.cells.models.regression import REGRESSION, entry_names, regression_block
from xlmarkov.cells.records.series import Series, read_regression
from xlmarkov.cells.results.result import Table
from xlmarkov.cells.source import Source
from xlmarkov.cells.values.scalars import Bounds
from xlmarkov.charts.declared import MODEL, Chart
from xlmarkov.core.switching import fitting, intervals
from xlmarkov.core.switching.layout import PARTS, Form, Layout
from xlmarkov.core.switching.model import SwitchingRegression
from xlmarkov.errors import InputError
from xlmarkov.formulas import move_fits
from xlmarkov.formulas.arguments import CovariateColumns, Ids, Level, Seed, Times
from xlmarkov.formulas.catalogue import formula

ENTRIES = Chart("dots", "estimate", ("state", "parameter"), "estimate", band=True)
Lags = Annotated[int, "How many past values of the series to regress on.", Bounds(0, limits.ORDER)]
Regressors = Annotated[Range, "Headed columns that the series is regressed on, or their headings."]
Switching = Annotated[
    str | None, 'What differs by state, from "level, lags, slopes, sd". Default: all of them.'
]
LagForm = Annotated[
    Literal["intercept", "mean"],
    'An "intercept" beside the lags, or Hamilton\'s lags about each state\'s "mean".',
]
Restarts = Annotated[
    int | None,
    "How many starts in all. Default: more with more states, fewer for long series.",
    Bounds(1, 10_000),
]
_OTHER_WORDS = {
    "intercept": "level",
    "mean": "level",
    "lag": "lags",
    "slope": "slopes",
    "variance": "sd",
}


def read_layout(
    source: Source, size: int, lags: int, switching: str | None, form: str
) -> tuple[Layout, Series, Naming]:
    chosen = {_OTHER_WORDS.get(name, name) for name in listed_words(switching)} or {*PARTS}
    if unknown := sorted(chosen - {*PARTS}):
        raise InputError(
            f'switching: "{unknown[0][:30]}" is not one of {", ".join(PARTS)}. Mend it.'
        )
    series = read_regression(source)
    naming = series.naming(REGRESSION, size)
    present = [part for part, has in zip(PARTS, (True, lags, naming.regressors.names, True)) if has]
    if size > 1 and chosen.isdisjoint(present):
        raise InputError("switching: it names nothing that this model has. Add level or sd.")
    assert series.regression is not None
    layout = Layout(Form(size, lags, frozenset(chosen), form == "mean"), series.regression)
    return layout, series, replace(naming, shared=tuple(p for p in present if p not in chosen))


def regression_intervals(
    layout: Layout, model: SwitchingRegression, naming: Naming, level: float
) -> Table:
    figures = np.dstack([intervals.entries(model), *intervals.limits_of(layout, model, level)])
    first_effect = figures.shape[1] - model.effects[:, 0].size
    records = [
        (label, name, *figures[state, k])
        for state, label in enumerate(naming.states.labels)
        for k, name in enumerate(entry_names(model, naming))
        if k < first_effect or (k - first_effect) % model.size != state
    ]
    fields = ("state", "parameter", "estimate", "se", "lower", "upper")
    return results.listing(*zip(fields, zip(*records)))


@formula(chart=(ENTRIES, MODEL), data=samples.EVENTS, n_states=2, lags=1, switching="level")
def hmm_regress(
    data: Annotated[Range, "One series, with an observation in each row. A blank is missing."],
    n_states: Annotated[int, "How many regimes.", Bounds(1, 12)],
    ids: Ids = None,
    times: Times = None,
    lags: Lags = 0,
    regressors: Regressors = None,
    covariates: CovariateColumns = None,
    switching: Switching = None,
    form: LagForm = "intercept",
    restarts: Restarts = None,
    seed: Seed = 0,
    show: Annotated[
        Literal["model", "intervals", "summary"], 'The "model" block, its "intervals" or "summary".'
    ] = "model",
    level: Level = 0.95,
) -> Table:
    """Fits a Markov-switching regression or autoregression, and gives its block.

    The first regime follows the stationary distribution, and the likelihood is conditional on the
    first `lags` values. `regressors` act on the series, and `covariates` on the transitions between
    regimes: a transition takes those of the row that it leaves. States are S1, S2, ... by rising
    level.
    """
    source = Source(data, ids, times, beside={"regressors": regressors, "covariates": covariates})
    layout, series, naming = read_layout(source, n_states, lags, switching, form)
    model, loglik = fitting.fit(layout, restarts, seed)
    if show == "intervals":
        return regression_intervals(layout, model, naming, level)
    if show == "summary":
        return move_fits.summary(loglik, layout.width, int(layout.problem.usable.sum()))
    steep = series.separation_note(model.effects)
    return regression_block(model, naming, steep, series.records.heading_note)
