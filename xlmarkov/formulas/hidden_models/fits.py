"""Fits of hidden and semi-Markov models, and how good they are."""

from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, Literal

import numpy as np

from xlmarkov import samples
from xlmarkov.cells import results
from xlmarkov.cells.block import Range
from xlmarkov.cells.models.hidden import Naming, block_of, headed_parts, with_held
from xlmarkov.cells.records.series import Series, read_series
from xlmarkov.cells.results.result import Table
from xlmarkov.cells.values.scalars import Bounds
from xlmarkov.charts.declared import MODEL, Chart
from xlmarkov.core import inference
from xlmarkov.core.hidden import fitting, intervals, passes, selection
from xlmarkov.core.hidden.families import FAMILIES
from xlmarkov.core.hidden.fitting import Search
from xlmarkov.core.hidden.model import HiddenModel
from xlmarkov.errors import InputError
from xlmarkov.formulas.arguments import Ids, Level, Seed, Times
from xlmarkov.formulas.catalogue import formula
from xlmarkov.formulas.hidden_models.inference import Model, Observed, explained
from xlmarkov.formulas.hidden_models.stay_laws import (
    Depends,
    Stay,
    can_start,
    fitted_by_pair,
    read_stay,
)

_SIZES = Bounds(1, 200)
if TYPE_CHECKING:
    _FamilyName = str
else:
    _FamilyName = Literal[tuple(FAMILIES)]
_QUOTED = [f'"{name}"' for name in FAMILIES]
Family = Annotated[_FamilyName, f"Each state's law: {', '.join(_QUOTED[:-1])} or {_QUOTED[-1]}."]
Initial = Annotated[
    Literal["free", "stationary"],
    'The first state\'s law: "free", or the chain\'s "stationary" one.',
]
Restarts = Annotated[
    int | None,
    "How many starts in all. Default: more with more states, fewer for long series.",
    Bounds(1, 10_000),
]
Guess = Annotated[Range, "A model block to use as the first start."]
Fixed = Annotated[Range, "The block's shape, with x, 1 or TRUE at each entry that is held."]


def _fitted(
    data: Range,
    ids: Range,
    times: Range,
    family: str,
    search: Search,
    guess: Range,
    fixed: Range = None,
) -> Table:
    if guess is None:
        if fixed is not None:
            raise InputError("fixed: it marks entries of `guess`, which is missing. Give one.")
        series = read_series(data, ids, times, family)
        naming = series.naming(family, search.size)
    else:
        with explained(data, guess, ids, times) as (model, naming, series):
            _check_guess(model, naming, family, search)
            passes.possible_loglik(model, series.observations)
        search = replace(search, guess=with_held(fixed, guess, model, naming))
        if not search.holds:
            naming = replace(naming, states=series.naming(family, search.size).states)
    _require_data(series, search.size, "n_states")
    if search.depends != "state":
        return fitted_by_pair(series, search, naming)
    return block_of(fitting.fit(series.observations, search), naming, series.records.heading_note)


def _check_guess(model: HiddenModel, naming: Naming, family: str, search: Search) -> None:
    if (naming.family, model.size) != (family, search.size):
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
) -> Table:
    """Fits a hidden Markov model by maximum likelihood, and gives its block.

    It returns the best regular optimum of many starts: never a state collapsed on to one value or
    a chance cluster, and never a run that has not converged. States are S1, S2, ... by rising
    mean; with `fixed`, they keep the names and order of `guess`, so that the marks still line up.
    """
    search = Search(FAMILIES[family], n_states, initial == "stationary", None, restarts, seed)
    return _fitted(data, ids, times, family, search, guess, fixed)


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
    """Fits a hidden semi-Markov model, in which each state has its own law of stays.

    The first stay starts afresh and the last is unfinished. A `stay_size` of a million means
    that the stays are no more varied than Poisson ones. With `depends`, each pair of a state and
    its neighbour has a law, as in SMC_FIT.
    """
    search = Search(FAMILIES[family], n_states, False, read_stay(stay), restarts, seed)
    return _fitted(data, ids, times, family, replace(search, depends=depends), guess)


@formula(data=samples.EVENTS, model=samples.REGIMES)
def hmm_summary(
    data: Observed, model: Model, ids: Ids = None, times: Times = None, fixed: Fixed = None
) -> Table:
    """The log-likelihood, number of parameters, AIC and BIC of a hidden model.

    `n` counts the rows with any value. An estimated zero is a parameter; a held entry is not.
    """
    with explained(data, model, ids, times) as (hidden, naming, series):
        loglik, n = passes.possible_loglik(hidden, series.observations), series.observations.count
    parameters = with_held(fixed, model, hidden, naming).parameter_count
    aic, bic = inference.criteria(loglik, parameters, n)
    return results.report(loglik=loglik, parameters=parameters, n=n, AIC=aic, BIC=bic)


@formula(
    chart=Chart("dots", "estimate", ("state", "parameter"), "estimate", band=True),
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
) -> Table:
    """Standard errors and confidence intervals for a fitted hidden model.

    The errors come from the observed information, and the limits from the profile likelihood. An
    entry on the boundary has limits but no error. Held entries and the start of a single sequence
    have neither.
    """
    with explained(data, model, ids, times) as (hidden, naming, series):
        passes.possible_loglik(hidden, series.observations)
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
) -> Table:
    """Fits 1, 2, ... states and compares them. `best` marks the least BIC.

    A number of states with no regular optimum is undefined. If it might have been the best, the
    result is a message instead.
    """
    series = read_series(data, ids, times, family)
    _require_data(series, max_states, "max_states")
    search = Search(FAMILIES[family], max_states, initial == "stationary", None, restarts, seed)
    parameters, logliks = selection.compare(series.observations, search)
    scores = results.scores(parameters, logliks, series.observations.count)
    return results.listing(states=list(range(1, max_states + 1)), **scores)
