"""A hidden model set beside its data: spells, the series by state, and its laws."""

from typing import Annotated

import numpy as np

from xlmarkov import limits, samples
from xlmarkov.cells import results
from xlmarkov.cells.models.kinds import read_process
from xlmarkov.cells.models.kinds.semi_markov import PairedChain, SemiMarkovChain
from xlmarkov.cells.models.naming import Naming
from xlmarkov.cells.records.series import Series
from xlmarkov.cells.results.result import Table
from xlmarkov.cells.values.scalars import Bounds
from xlmarkov.charts.declared import Chart
from xlmarkov.core.arrays import Floats
from xlmarkov.core.chains.counting import MISSING, Sequences
from xlmarkov.core.chains.spells import Spells
from xlmarkov.core.hidden import histograms, passes
from xlmarkov.core.hidden.stays import geometric_stays
from xlmarkov.errors import InputError
from xlmarkov.formulas.arguments import COUNT, Ids, Times
from xlmarkov.formulas.catalogue import formula
from xlmarkov.formulas.hidden_models.inference import Model, Named, Observed, explained
from xlmarkov.formulas.hidden_models.stay_laws import stays_by_pair

Which = Annotated[int, "Which of the data's series, counted from the left.", Bounds(1)]


def _chosen(read: Series, series: int) -> tuple[int, Floats]:
    """A series' place in the model, and its value at each step."""
    if series > len(read.order):
        raise InputError(f"series: the data hold only {len(read.order)}. Choose one of them.")
    place = read.order.index(series - 1)
    return place, read.values(place)


def _named(naming: Naming, place: int, values: Floats) -> Floats:
    """Symbols for their codes, in a categorical series."""
    if (own := naming.symbols_of(place)) is None:
        return values
    symbols = own.take(np.nan_to_num(values).astype(np.int64)).astype(object)
    return np.where(np.isnan(values), np.nan, symbols)


@formula(
    chart=Chart("bars", "length", ("state", "first"), "length", "spell"),
    data=samples.EVENTS,
    model=samples.REGIMES,
)
def hmm_spells(
    data: Observed,
    model: Model,
    ids: Ids = None,
    times: Times = None,
    covariates: Named = None,
) -> Table:
    """The runs of one state in HMM_VITERBI's path, in order of time.

    `first` and `last` are a run's times, or its steps counted from 1 in each sequence. A skipped
    step is in no run's `first` or `last`, but counts in its `length`.
    """
    with explained(data, model, ids, times, covariates) as (hidden, naming, read):
        path = hidden.showing(passes.viterbi(hidden, read.observations))
    steps = read.steps
    runs = Spells.of(Sequences(path, steps.bounds, len(naming.states)))
    rows = steps.arranged(np.arange(read.records.data.shape[0]), MISSING)
    held = np.flatnonzero(rows != MISSING)
    begin, end = (np.searchsorted(held, at) for at in (runs.starts, runs.starts + runs.lengths))
    seen = begin < end
    ends = {"first": held[begin[seen]], "last": held[end[seen] - 1]}
    starts = steps.bounds[np.searchsorted(steps.bounds, ends["first"], "right") - 1]
    given = read.records.companions
    return results.listing(
        *[("id", steps.beside("ids", ends["first"])) for name in given if name == "ids"],
        state=naming.states.take(runs.states[seen]),
        **{
            name: steps.beside("times", at) if "times" in given else at - starts + 1
            for name, at in ends.items()
        },
        length=ends["last"] - ends["first"] + 1,
    )


@formula(
    chart=(
        Chart("dots", "value", styles={"value": "faint"}, from_zero=False),
        Chart("dots", "value", styles={"value": "faint"}, labels=True),
    ),
    data=samples.EVENTS[3:10],
    model=samples.REGIMES,
)
def hmm_split(
    data: Observed,
    model: Model,
    ids: Ids = None,
    times: Times = None,
    series: Which = 1,
    covariates: Named = None,
) -> Table:
    """A series, and a column for each state with its values on HMM_VITERBI's path.

    The other entries are undefined, which a chart leaves out.
    """
    with explained(data, model, ids, times, covariates) as (hidden, naming, read):
        limits.require_listed("data", len(read.observations) * (len(naming.states) + 1))
        path = hidden.showing(passes.viterbi(hidden, read.observations))
    place, values = _chosen(read, series)
    values = _named(naming, place, values)[:, None]
    split = np.where(path[:, None] == np.arange(len(naming.states)), values, np.nan)
    return read.steps.series(np.hstack([values, split]), ["value", *naming.states.labels])


@formula(
    chart=Chart("line", "share of rows", "value", styles={"observed": "bars"}),
    data=samples.EVENTS,
    model=samples.REGIMES,
)
def hmm_histogram(
    data: Observed,
    model: Model,
    ids: Ids = None,
    times: Times = None,
    series: Which = 1,
    covariates: Named = None,
) -> Table:
    """A series' histogram, and the share of rows that the model expects in each bar and state.

    `value` is a bar's centre. States are weighted by their mean chance in HMM_POSTERIOR, so if
    the model suits the data, their columns add up to about `observed`. Far outliers count in
    the end bars.
    """
    with explained(data, model, ids, times, covariates) as (hidden, naming, read):
        if naming.regression:
            raise InputError(
                "model: a regression has no one distribution in each state. Use HMM_RESIDUALS."
            )
        chances = passes.smoothed(hidden, read.observations)
    place, values = _chosen(read, series)
    seen = ~np.isnan(values)
    centres, observed, by_state = histograms.binned(hidden.marginals[place], values[seen])
    expected = by_state.T * chances[seen].mean(axis=0)
    return results.listing(
        ("value", _named(naming, place, centres)),
        ("observed", observed),
        *results.by_state(expected, naming.states),
    )


@formula(chart=Chart("line", "probability", "length"), model=samples.REGIMES, longest=5)
def hmm_stays(
    model: Model,
    longest: Annotated[
        int | None, "The longest stay to list. Default: three mean stays, up to 1,000.", COUNT
    ] = None,
) -> Table:
    """The chance that a stay in each state lasts exactly 1, 2, ... steps.

    A state that is never left has 0 throughout. If stays depend on a neighbouring state, a
    state's column is for all its stays together, and a column for each pair follows.
    """
    process = read_process(model)
    if isinstance(process, PairedChain):
        return stays_by_pair(process, longest)
    if isinstance(process, SemiMarkovChain):
        stays, jumps = process.stays, process.chain.matrix
    else:
        stays = geometric_stays((jumps := process.markov().matrix).diagonal())
    ending, size = jumps.diagonal() < 1, len(jumps)
    longest = longest or int(min(3 * stays.means()[ending].max(initial=1) + 2, 1000))
    limits.require_cells("longest", longest * size)
    exactly = np.exp(stays.tables(longest).exactly)[:, :longest]
    chances = np.zeros((longest, size))
    chances[: exactly.shape[1]] = np.where(ending, exactly.T, 0.0)
    lengths = np.arange(1, longest + 1)
    return results.listing(("length", lengths), *results.by_state(chances, process.states))
