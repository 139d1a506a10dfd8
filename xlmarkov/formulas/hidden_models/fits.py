"""Fits of hidden and semi-Markov models, and how good they are."""

from dataclasses import replace
from typing import Annotated, Literal

import numpy as np

from xlmarkov import samples
from xlmarkov.cells import results
from xlmarkov.cells.block import Range
from xlmarkov.cells.models.hidden import (
    block_of,
    headed_parts,
    read_hidden_model,
    with_held,
)
from xlmarkov.cells.models.naming import Naming, families_of, listed_words, read_family
from xlmarkov.cells.models.regression import REGRESSION, form_of
from xlmarkov.cells.records.series import Series, read_series
from xlmarkov.cells.results.result import Table
from xlmarkov.cells.source import Source
from xlmarkov.cells.values.cell import spelled
from xlmarkov.cells.values.scalars import Bounds
from xlmarkov.cells.values.words import word
from xlmarkov.charts.declared import MODEL, Chart
from xlmarkov.core.hidden import fitting, intervals, passes, selection
from xlmarkov.core.hidden.families import FAMILIES
from xlmarkov.core.hidden.fitting import Search
from xlmarkov.core.hidden.model import HiddenModel
from xlmarkov.core.switching import fitting as switching_fits
from xlmarkov.core.switching.layout import Layout
from xlmarkov.errors import InputError
from xlmarkov.formulas import move_fits
from xlmarkov.formulas.arguments import (
    CovariateColumns,
    Ids,
    Level,
    Seed,
    Times,
)
from xlmarkov.formulas.catalogue import formula
from xlmarkov.formulas.hidden_models.inference import Model, Named, Observed, explained
from xlmarkov.formulas.hidden_models.regressions import (
    ENTRIES,
    LagForm,
    Lags,
    Regressors,
    Restarts,
    Switching,
    read_layout,
    regression_intervals,
)
from xlmarkov.formulas.hidden_models.shared_parameters import with_shared
from xlmarkov.formulas.hidden_models.stay_laws import (
    Depends,
    Stay,
    can_start,
    fitted_by_pair,
    read_stay,
)

_SIZES = Bounds(1, 200)
Family = Annotated[
    str,
    f'Each state\'s distribution: {", ".join(FAMILIES)}. Or one a series: "normal, categorical".',
]
Shared = Annotated[str | None, 'Parameters that are common to all states, such as "sd".']
Initial = Annotated[
    Literal["free", "stationary"],
    'The first state\'s distribution: "free", or the chain\'s "stationary" one.',
]
Guess = Annotated[Range, "A model block to use as the first start."]
Fixed = Annotated[Range, "The block's shape, with x, 1 or TRUE at each entry that is held."]


def _fitted(
    source: Source,
    family: str,
    search: Search,
    guess: Range,
    fixed: Range = None,
    shared: str | None = None,
) -> Table:
    data, ids, times, covariates = (
        source.data,
        source.ids,
        source.times,
        source.beside.get("covariates"),
    )
    if guess is None:
        if fixed is not None:
            raise InputError("fixed: it marks entries of `guess`, which is missing. Give one.")
        series = read_series(data, ids, times, family, None, covariates)
        search, naming = with_shared(search, series, series.naming(family, search.size), shared)
    else:
        if search.stay is not None and read_hidden_model(guess)[1].covariates.names:
            raise InputError("guess: stays do not go with covariates. Wrap it in MC_AT.")
        with explained(data, guess, ids, times, covariates) as (model, naming, series):
            _check_guess(model, naming, family, search)
            passes.possible_loglik(model, series.observations)
        search = replace(
            search,
            families=families_of(naming.family),
            guess=with_held(fixed, guess, model, naming),
        )
        search, naming = with_shared(search, series, naming, shared)
        if not search.holds:
            naming = replace(naming, states=series.naming(family, search.size).states)
    _require_data(series, search.size, "n_states")
    if search.depends != "state":
        return fitted_by_pair(series, search, naming)
    found = fitting.fit(series.observations, search)
    steep = series.separation_note(effects.logs) if (effects := found.transitions.effects) else ""
    return block_of(found, naming, steep, series.records.heading_note)


def _check_guess(model: HiddenModel, naming: Naming, family: str, search: Search) -> None:
    if (sorted(listed_words(naming.family)), model.size) != (
        sorted(listed_words(family)),
        search.size,
    ):
        raise InputError(
            f"guess: it is a {naming.family} model with {model.size} states, but the fit asks for "
            f"a {family} one with {search.size}. Make them agree."
        )
    if not can_start(model.stays, search):
        raise InputError("guess: its stay columns are not those of the model asked for. Mend them.")


def _require_data(series: Series, size: int, name: str) -> None:
    if (count := series.observations.count) < 2 * size:
        raise InputError(
            f"{name}: {count} observation(s) cannot support {size} state(s). Give more data."
        )


@formula(chart=MODEL, data=samples.EVENTS, n_states=2, family="poisson")
def hmm_fit(
    data: Observed,
    n_states: Annotated[int, "How many hidden states.", _SIZES],
    family: Family,
    ids: Ids = None,
    times: Times = None,
    initial: Initial = "free",
    restarts: Restarts = None,
    seed: Seed = 0,
    guess: Guess = None,
    fixed: Fixed = None,
    covariates: CovariateColumns = None,
    shared: Shared = None,
) -> Table:
    """Fits a hidden Markov model by maximum likelihood, and gives its block.

    It returns the best fit from many starts, but never a state collapsed on to one value or
    a chance cluster, and never a run that has not converged. States are S1, S2, ... by rising
    mean; with `fixed`, they keep the names and order of `guess`, so that the marks still line up.
    With `covariates`, a transition depends on those of the row that it leaves, as in MC_REGRESS.
    """
    search = Search(
        families_of(family := read_family(family)),
        n_states,
        initial == "stationary",
        None,
        restarts,
        seed,
    )
    return _fitted(
        Source(data, ids, times, beside={"covariates": covariates}),
        family,
        search,
        guess,
        fixed,
        shared,
    )


@formula(chart=MODEL, data=samples.EVENTS, n_states=2, family="poisson", stay="poisson")
def hsmm_fit(
    data: Observed,
    n_states: Annotated[int, "How many hidden states.", Bounds(2, _SIZES.high)],
    family: Family,
    stay: Stay,
    ids: Ids = None,
    times: Times = None,
    restarts: Annotated[
        int | None, "How many starts in all. Default: 4 a state.", Bounds(1, 10_000)
    ] = None,
    seed: Seed = 0,
    guess: Guess = None,
    depends: Depends = "state",
) -> Table:
    """Fits a hidden semi-Markov model, in which each state has its own distribution of stays.

    The first stay starts afresh and the last is unfinished. A `stay_size` of a million means
    that the stays are no more varied than Poisson ones. With `depends`, each pair of a state and
    its neighbour has a distribution, as in SMC_FIT.
    """
    families = families_of(family := read_family(family))
    search = Search(families, n_states, False, read_stay(stay), restarts, seed, depends=depends)
    return _fitted(Source(data, ids, times), family, search, guess)


@formula(data=samples.EVENTS, model=samples.REGIMES)
def hmm_summary(
    data: Observed,
    model: Model,
    ids: Ids = None,
    times: Times = None,
    fixed: Fixed = None,
    covariates: Named = None,
) -> Table:
    """The log-likelihood, number of parameters, AIC and BIC of a hidden model.

    `n` counts the rows with any value. An estimated zero is a parameter; a held entry is not.
    """
    with explained(data, model, ids, times, covariates) as (hidden, naming, series):
        loglik, n = passes.possible_loglik(hidden, series.observations), series.observations.count
    if layout := _regression_layout(naming, series, fixed):
        return move_fits.summary(loglik, layout.width, n)
    return move_fits.summary(loglik, with_held(fixed, model, hidden, naming).parameter_count, n)


def _regression_layout(naming: Naming, series: Series, fixed: Range) -> Layout | None:
    if naming.regression is None or series.regression is None:
        return None
    if fixed is not None:
        raise InputError("fixed: a regression holds no entries. Leave it out.")
    return Layout(form_of(naming.regression, naming), series.regression)


@formula(
    chart=ENTRIES,
    data=samples.EVENTS,
    model=samples.FITTED_REGIMES,
)
def hmm_ci(
    data: Observed,
    model: Model,
    ids: Ids = None,
    times: Times = None,
    level: Level = 0.95,
    fixed: Fixed = None,
    covariates: Named = None,
) -> Table:
    """Standard errors and confidence intervals for a fitted hidden model.

    The errors come from the observed information, and the limits from the profile likelihood. An
    entry on the boundary has limits but no error. Held entries and the start of a single sequence
    have neither.
    """
    with explained(data, model, ids, times, covariates) as (hidden, naming, series):
        passes.possible_loglik(hidden, series.observations)
    if naming.regression and (layout := _regression_layout(naming, series, fixed)):
        return regression_intervals(layout, naming.regression, naming, level)
    hidden = with_held(fixed, model, hidden, naming)
    found = intervals.limits_of(hidden, series.observations, level)
    columns = [
        (name, figures)
        for (part, names), *others in zip(headed_parts(hidden, naming), *(m.parts for m in found))
        if part is not hidden.initial or not hidden.initial.stationary
        for name, *figures in zip(
            names, *(each.by_state(each.values).T for each in (part, *others))
        )
    ]
    records = [
        (label, name, *(each[state] for each in figures))
        for state, label in enumerate(naming.states.labels)
        for name, figures in columns
        if name not in [f"effect:{each}:{spelled(label)}" for each in naming.covariates.names]
        if not np.isnan(figures[0][state])  # The stay of a pair that cannot occur.
    ]
    fields = ("state", "parameter", "estimate", "se", "lower", "upper")
    return results.listing(*zip(fields, zip(*records)))


@formula(
    chart=Chart("line", "score", "states", ("BIC", "AIC"), from_zero=False),
    data=samples.EVENTS,
    max_states=2,
    family="poisson",
)
def hmm_select(
    data: Observed,
    max_states: Annotated[int, "The most states to try.", Bounds(1, 30)],
    family: Family,
    ids: Ids = None,
    times: Times = None,
    initial: Initial = "free",
    restarts: Restarts = None,
    seed: Seed = 0,
    covariates: CovariateColumns = None,
    shared: Shared = None,
    lags: Lags = 0,
    regressors: Regressors = None,
    switching: Switching = None,
    form: LagForm = "intercept",
) -> Table:
    """Fits 1, 2, ... states and compares them. `best` marks the least BIC.

    A number of states with only collapsed fits is undefined. If it might have been the best, the
    result is a message instead. The family "regression" takes HMM_REGRESS's arguments.
    """
    if word(family) == REGRESSION:
        if shared is not None:
            raise InputError("shared: a regression says what differs by state. Use `switching`.")
        source = Source(
            data, ids, times, beside={"regressors": regressors, "covariates": covariates}
        )
        layout = read_layout(source, max_states, lags, switching, form)[0]
        scored, count = (
            switching_fits.compare(layout, restarts, seed),
            int(layout.problem.usable.sum()),
        )
    else:
        if lags or regressors is not None or switching is not None:
            raise InputError(
                'family: lags, regressors and switching are for "regression". Use that.'
            )
        series = read_series(data, ids, times, family := read_family(family), None, covariates)
        _require_data(series, max_states, "max_states")
        search = Search(
            families_of(family), max_states, initial == "stationary", None, restarts, seed
        )
        search = with_shared(search, series, series.naming(family, max_states), shared)[0]
        scored, count = selection.compare(series.observations, search), series.observations.count
    return results.listing(states=list(range(1, max_states + 1)), **results.scores(*scored, count))
