"""How well a given chain explains a path."""

from typing import Annotated

from xlmarkov import limits, samples
from xlmarkov.cells.block import Range
from xlmarkov.cells.data import ChainData
from xlmarkov.cells.layouts import holds_counts
from xlmarkov.cells.models.kinds import Process, read_varying
from xlmarkov.cells.models.kinds.markov import MarkovChain
from xlmarkov.cells.results.result import Table
from xlmarkov.cells.source import Source
from xlmarkov.cells.tables.finding import group_names, read_sheets
from xlmarkov.cells.tables.vectors import read_law
from xlmarkov.charts.declared import Chart
from xlmarkov.core.chains import likelihood
from xlmarkov.formulas.arguments import Data, DataLayout, Declared, Ids, Matrix, Sequence, Times
from xlmarkov.formulas.catalogue import formula

Initial = Annotated[Range, "The distribution of the first state: one state, or labels and values."]


def _read(source: Source, matrix: Range) -> tuple[ChainData, Process]:
    process = read_varying(matrix, undefined_rows=True, groups=holds_counts(source))
    given, process = process.with_data(source)
    stacked = isinstance(process, MarkovChain) and process.later and process
    if stacked and given.groups and (names := group_names(matrix, read_sheets(matrix))):
        process = stacked.for_groups([names.code(group, "data") for group in given.groups.labels])
    return given, process


@formula(data=samples.DAYS, matrix=samples.WEATHER)
def mc_loglik(
    data: Data,
    matrix: Annotated[Range, "A chain of any order, stacked matrices, or a model block."],
    ids: Ids = None,
    times: Times = None,
    initial: Initial = None,
    states: Declared = None,
    layout: DataLayout = None,
) -> float:
    """The log-likelihood of the data under a given chain.

    It is conditional on each sequence's first state, unless `initial` is given. Stacked matrices
    apply in turn from each sequence's first row, and the last repeats. An impossible transition
    gives minus infinity.
    """
    given, process = _read(Source(data, ids, times, states, layout), matrix)
    total = process.loglik(given)
    if initial is None:
        return total
    sequences, chances = given.in_order().sequences, read_law(initial, process.origins)
    return total + likelihood.initial_loglik(process.histories, chances, sequences)


@formula(
    chart=Chart("line", "log density", x_title="step", from_zero=False),
    data=samples.DAYS[:6],
    matrix=samples.WEATHER,
    initial="dry",
)
def mc_density(
    data: Sequence,
    matrix: Matrix,
    initial: Initial,
    ids: Ids = None,
    times: Times = None,
    states: Declared = None,
    layout: DataLayout = None,
) -> Table:
    """The running log density of the path against independent, uniform states.

    Each step adds the log of its probability times the number of states. It starts again with
    each id. A missing value is undefined, and the step after it adds nothing.
    """
    given, process = _read(Source(data, ids, times, states, layout), matrix)
    observed = given.in_order()
    sequences, first = observed.sequences, read_law(initial, given.states)
    following = process.next_laws(sequences, sequences.moves())
    running = likelihood.running_log_density(following, first, sequences)
    return observed.steps.series(running, ["log_density"])


@formula(
    chart=Chart("dots", "innovation", x_title="step"),
    data=samples.DAYS[:6],
    matrix=samples.WEATHER,
)
def mc_innovations(
    data: Sequence,
    matrix: Matrix,
    ids: Ids = None,
    times: Times = None,
    states: Declared = None,
    layout: DataLayout = None,
) -> Table:
    """The martingale increments: each step's outcome (0 or 1) minus its probability, by state.

    A row with no transition into it is undefined.
    """
    given, process = _read(Source(data, ids, times, states, layout), matrix)
    observed = given.in_order()
    sequences = observed.sequences
    limits.require_cells("data", len(sequences.codes) * len(given.states))
    following = process.next_laws(sequences, sequences.moves())
    return observed.steps.series(likelihood.innovations(following, sequences), given.states.labels)
