"""What a given hidden model says about data."""

import contextlib
from collections.abc import Iterator
from typing import Annotated, Any, Literal

import numpy as np

from xlmarkov import limits, samples
from xlmarkov.cells import results
from xlmarkov.cells.block import Range
from xlmarkov.cells.models.hidden import emission_headings, read_hidden_model
from xlmarkov.cells.models.naming import Naming
from xlmarkov.cells.models.regression import form_of
from xlmarkov.cells.records.drivers import filled_out, require_table
from xlmarkov.cells.records.horizon import read_horizon
from xlmarkov.cells.records.series import Series, read_series
from xlmarkov.cells.results.result import Table
from xlmarkov.cells.source import Source
from xlmarkov.cells.values.cell import Label, spelled
from xlmarkov.charts.declared import STATE_PATH, Chart
from xlmarkov.core.arrays import first, ints
from xlmarkov.core.hidden import passes, predictions
from xlmarkov.core.hidden.model import HiddenModel
from xlmarkov.core.hidden.observations import Observations
from xlmarkov.core.streams import steadied, stream
from xlmarkov.core.switching import intervals, paths
from xlmarkov.core.switching.layout import Layout
from xlmarkov.core.switching.model import RegressionData
from xlmarkov.errors import InputError
from xlmarkov.formulas.arguments import COUNT, Ids, Level, Seed, Times
from xlmarkov.formulas.catalogue import formula

Observed = Annotated[Range, "One observation a row and one series a column. A blank is missing."]
Model = Annotated[Range, "A hidden Markov or semi-Markov model block."]
Named = Annotated[
    Range, "The covariates and regressors that the block names: headed columns, or headings."
]
_SHORT = samples.EVENTS[3:10]


@contextlib.contextmanager
def explained(
    data: Range, model: Range, ids: Range, times: Range, covariates: Range
) -> Iterator[tuple[HiddenModel, Naming, Series]]:
    """A model with its data. If the data prove impossible, the message names the first such row."""
    hidden, naming = read_hidden_model(model)
    series = read_series(data, ids, times, naming.family, naming, covariates)
    with _named_rows(series):
        yield hidden, naming, series


@contextlib.contextmanager
def _named_rows(series: Series, first_step: int = 0) -> Iterator[None]:
    try:
        yield
    except passes.ImpossibleError as error:
        problem = "the model makes this row impossible. Mend the value, or a zero in the model."
        raise series.steps.error_at(first_step + error.step, problem) from None


@formula(data=samples.EVENTS, model=samples.REGIMES)
def hmm_loglik(
    data: Observed,
    model: Model,
    ids: Ids = None,
    times: Times = None,
    covariates: Named = None,
) -> float:
    """The log-likelihood of the data under a hidden model.

    It stays exact after outliers and with forbidden transitions. Impossible data give minus
    infinity.
    """
    with explained(data, model, ids, times, covariates) as (hidden, _, series):
        return passes.loglik(hidden, series.observations)


@formula(chart=STATE_PATH, data=_SHORT, model=samples.REGIMES)
def hmm_viterbi(
    data: Observed,
    model: Model,
    ids: Ids = None,
    times: Times = None,
    covariates: Named = None,
) -> Table:
    """The most likely path of hidden states. A tie goes to the earlier state."""
    with explained(data, model, ids, times, covariates) as (hidden, naming, series):
        path = hidden.showing(passes.viterbi(hidden, series.observations))
    return results.path(series.steps.series(path, ["state"]), naming.states)


@formula(chart=STATE_PATH, data=_SHORT, model=samples.REGIMES)
def hmm_threshold(
    data: Observed,
    model: Model,
    ids: Ids = None,
    times: Times = None,
    covariates: Named = None,
) -> Table:
    """The state under which each observation, taken on its own, is most likely.

    It ignores the chain, so it is the baseline that HMM_VITERBI improves on.
    """
    with explained(data, model, ids, times, covariates) as (hidden, naming, series):
        values, columns = series.observations.values, series.observations.columns
        limits.require_cells("data", values.shape[1] * hidden.size)
        logs = series.observations.log_densities(hidden.emissions)
        if (impossible := (logs.max(axis=0) == -np.inf)[columns]).any():
            raise passes.ImpossibleError(first(impossible))
    states = naming.states.take(hidden.showing(logs.argmax(axis=0)))
    if (missing := np.isnan(values).all(axis=0)).any():
        states = np.where(missing, np.nan, states.astype(object))
    return series.steps.series(states[columns], ["state"])


@formula(chart=Chart("line", "probability", x_title="step"), data=_SHORT, model=samples.REGIMES)
def hmm_posterior(
    data: Observed,
    model: Model,
    ids: Ids = None,
    times: Times = None,
    kind: Annotated[
        Literal["smoothed", "filtered", "predicted"],
        'Given all rows ("smoothed"), those so far ("filtered") or those before ("predicted").',
    ] = "smoothed",
    covariates: Named = None,
) -> Table:
    """The probability of each hidden state at each row, one column a state."""
    with explained(data, model, ids, times, covariates) as (hidden, naming, series):
        if kind == "smoothed":
            chances = passes.smoothed(hidden, series.observations)
        else:
            logs = passes.log_filtered if kind == "filtered" else passes.log_predicted
            chances = np.exp(logs(hidden, series.observations))
    return series.steps.series(hidden.lumped(chances), naming.states.labels)


def _series_names(naming: Naming, single: str) -> list[Label]:
    return [label if label != "" else single for label in naming.series.labels]


@formula(
    chart=(
        Chart("line", "forecast", "step", ("mean", "mean:*"), band=True, from_zero=False),
        Chart("line", "probability", "step"),
    ),
    data=samples.EVENTS,
    model=samples.REGIMES,
    steps=3,
)
def hmm_forecast(
    data: Observed,
    model: Model,
    steps: Annotated[int, "How many steps ahead.", COUNT],
    ids: Ids = None,
    times: Times = None,
    level: Level = 0.95,
    covariates: Named = None,
) -> Table:
    """The chance of each state, and the observation's mean and interval, at each step ahead.

    With `ids`, it continues the last sequence. A categorical model gives each symbol's chance.
    If the model was fitted to these data, the limits allow for the error of its estimates.
    Rows of `covariates` below the last observation are those of the steps ahead; the last repeats.
    """
    hidden, naming = read_hidden_model(model)
    limits.require_cells("steps", 20.0 * steps * hidden.size * len(naming.series))
    series, ahead = read_horizon(Source(data, ids, times), covariates, naming, steps)
    if naming.regression and series.regression and isinstance(ahead, RegressionData):
        layout = Layout(form_of(naming.regression, naming), series.regression)
        masses = intervals.masses_if_fitted(layout, naming.regression)
        found = paths.forecast(naming.regression, ahead, steps, level, masses)
        by_state = results.by_state(found.chances, naming.states)
        return results.listing(
            ("step", np.arange(1, steps + 1)),
            *by_state,
            mean=found.means,
            lower=found.lower,
            upper=found.upper,
        )
    assert isinstance(ahead, Observations)
    with _named_rows(series, int(series.observations.bounds[-2])):
        chances = np.exp(passes.log_filtered(hidden, ahead)[-steps:])
    tails = predictions.tail_chances(hidden, series.observations, chances, level)
    columns: list[tuple[Label, Any]] = [("step", np.arange(1, steps + 1))]
    columns += results.by_state(chances, naming.states)
    for k, (emission, name) in enumerate(zip(hidden.marginals, naming.series.labels)):
        if naming.symbols_of(k):
            columns += zip(
                emission_headings(hidden.emissions, naming)[k], (chances @ emission.values).T
            )
            continue
        suffix = f":{spelled(name)}".rstrip(":")
        columns.append((f"mean{suffix}", chances @ emission.means()))
        for end, share in (("lower", tails), ("upper", 1 - tails)):
            columns.append((f"{end}{suffix}", predictions.quantiles(emission, chances, share)))
    return results.listing(*columns)


@formula(
    chart=Chart("dots", "normal score", x_title="step"),
    data=_SHORT,
    model=samples.REGIMES,
)
def hmm_residuals(
    data: Observed,
    model: Model,
    ids: Ids = None,
    times: Times = None,
    covariates: Named = None,
) -> Table:
    """Pseudo-residuals: each value's place in its one-step forecast, as a standard normal score.

    They are independent if the model is right, and beyond 2 or so they mark surprises. A count
    takes the middle of its step in the cumulative distribution.
    """
    with explained(data, model, ids, times, covariates) as (hidden, naming, series):
        if naming.family == "categorical":
            raise InputError("model: symbols have no order, so no residuals. Use HMM_POSTERIOR.")
        limits.require_cells("data", 2.0 * series.steps.bounds[-1] * hidden.size)
        logs = passes.log_predicted(hidden, series.observations)
    seen = series.observations
    places = [k for k in np.argsort(series.order).tolist() if not naming.symbols_of(k)]
    scores = []
    for k in places:
        x, emission = seen.values[k, seen.columns], hidden.marginals[k]
        if seen.regressors is not None:
            emission = emission.given(seen.regressors[:, ~np.isnan(x)])
        scores.append(predictions.normal_scores(emission, x, logs))
    names = [_series_names(naming, "residual")[k] for k in places]
    return series.steps.series(np.column_stack(scores) if len(names) > 1 else scores[0], names)


@formula(chart=Chart("bars", "probability", "pattern", "probability"), model=samples.SITES)
def hmm_patterns(
    model: Annotated[Range, "A bernoulli model block, usually of several sites."],
    data: Annotated[Range, "Observed 0s and 1s, one column a site, to compare with."] = None,
) -> Table:
    """The long-run probability of each pattern of 0s and 1s across the sites.

    The first site is the leftmost digit. Rows of `data` with a missing value are left out.
    """
    hidden, naming = read_hidden_model(model)
    if naming.covariates.names:
        raise InputError("model: it depends on covariates. Wrap it in MC_AT with their values.")
    if naming.family != "bernoulli":
        raise InputError(f"model: patterns need a bernoulli model, not a {naming.family} one.")
    sites = len(naming.series)
    limits.require("model", sites, 16, "sites", "Use fewer.")
    limits.require_cells("model", 2**sites * hidden.size)
    places = 2 ** np.arange(sites)[::-1]
    digits = (np.arange(2**sites) // places[:, None] % 2).astype(float)
    patterns = Observations(digits, ints([0, 2**sites]))
    chances = hidden.time_shares() @ np.exp(patterns.log_densities(hidden.emissions))
    columns = {"pattern": [f"{k:0{sites}b}" for k in range(2**sites)], "probability": chances}
    if data is not None:
        seen = read_series(data, None, None, "bernoulli", naming).observations
        codes = (places @ seen.values)[seen.columns]
        observed = np.bincount(ints(codes[~np.isnan(codes)]), minlength=2**sites)
        columns |= {"expected": chances * observed.sum(), "observed": observed}
    return results.listing(**columns)


@formula(
    chart=(
        Chart("line", "value", x_title="step", skip="state", from_zero=False),
        Chart("steps", "value", x_title="step", skip="state", labels=True),
    ),
    model=samples.REGIMES,
    n=5,
)
def hmm_simulate(
    model: Model,
    n: Annotated[int, "How many rows.", COUNT],
    seed: Seed = 0,
    covariates: Named = None,
) -> Table:
    """A random path of hidden states, with its observations.

    `covariates` has a row for each step, and the last repeats.
    """
    hidden, naming = read_hidden_model(model)
    limits.require_listed("n", n * (1 + len(naming.series)))
    require_table(covariates, naming.covariates, naming.regressors)
    limits.require_cells("n", n * hidden.size**2 * bool(naming.covariates.names))
    z, x = (
        filled_out(each.values(each.typed(covariates)), n) if each.names else np.zeros((n, 0))
        for each in (naming.covariates, naming.regressors)
    )
    if naming.regression:
        rng = stream(seed, naming.regression, naming.states.labels)
        states, series = paths.simulate(steadied(naming.regression), x, z, rng)
        return results.listing(state=naming.states.take(states), value=series)
    rng, hidden = stream(seed, hidden, naming.states.labels), steadied(hidden)
    states = hidden.simulate_states(n, rng, z)
    drawn = np.vstack([emission.sample(states, rng) for emission in hidden.emissions])
    values = [
        own.take(ints(row)) if (own := naming.symbols_of(k)) else row for k, row in enumerate(drawn)
    ]
    return results.listing(
        ("state", naming.states.take(states)), *zip(_series_names(naming, "value"), values)
    )
