"""Daily rainfall: wet and dry days with gamma amounts."""

from dataclasses import asdict
from typing import Annotated, Literal

import numpy as np

from xlmarkov import limits, samples
from xlmarkov.cells import results
from xlmarkov.cells.block import Range, as_block
from xlmarkov.cells.models.rain import DRY_AND_WET, read_rain
from xlmarkov.cells.records.amounts import read_days
from xlmarkov.cells.records.columns import named_columns, no_such_heading
from xlmarkov.cells.results.result import Table
from xlmarkov.cells.source import Source
from xlmarkov.cells.tables.vectors import read_numbers
from xlmarkov.cells.values.labels import States
from xlmarkov.charts.declared import MODEL, STATE_PATH, Chart
from xlmarkov.core.arrays import Floats, floats, normalized
from xlmarkov.core.chains import counting
from xlmarkov.core.hidden.families import FAMILIES
from xlmarkov.core.streams import steadied, stream
from xlmarkov.errors import InputError
from xlmarkov.formulas.arguments import COUNT, NOT_NEGATIVE, Ids, Paths, Seed, Times
from xlmarkov.formulas.catalogue import formula

Model = Annotated[Range, "A rain model block, as RAIN_FIT gives."]
Days = Annotated[int, "How many days.", COUNT]
Amounts = Annotated[Range, "An amount, or a range of them."]
Record = Annotated[Range, "A column of daily amounts. A blank is a missing day."]
Threshold = Annotated[float, "A day is wet above this amount.", NOT_NEGATIVE]
Tail = Annotated[
    Literal["at most", "more than"], 'Gives the chance of "at most" x, or of "more than" x.'
]
_RECORD = samples.column(0, 0, 4.1, 12.7, 0.8, 0, 0, 0, 2.3, 0, 9.4, 5.1, 20.3, 0)


@formula(chart=STATE_PATH, amounts=_RECORD)
def rain_states(
    amounts: Record, ids: Ids = None, times: Times = None, threshold: Threshold = 0
) -> Table:
    """Labels each day dry or wet, ready for MC_SPELLS and the other chain formulas."""
    _, days, steps = read_days(Source(amounts, ids, times), threshold)
    return steps.series(States([*DRY_AND_WET.labels, np.nan]).take(days.codes), ["state"])


@formula(chart=Chart("line", "amount", "window"), amounts=_RECORD, n=7)
def rain_windows(
    amounts: Record, n: Days, ids: Ids = None, times: Times = None, threshold: Threshold = 0
) -> Table:
    """The total and the wettest day of each window of n days, to compare with a model's laws.

    The windows are those of MC_WINDOWS. As in the model, a day that is not wet counts as 0.
    """
    daily, days, _ = read_days(Source(amounts, ids, times), threshold)
    windows = np.where(days.codes == 1, daily, 0.0)[days.window_ends(n)[:, None] - np.arange(n)]
    return results.listing(
        window=1 + np.arange(len(windows)), total=windows.sum(axis=1), maximum=windows.max(axis=1)
    )


def _chances(x: Floats, tail: str, **at_most: Floats) -> Table:
    laws = {name: law if tail == "at most" else 1 - law for name, law in at_most.items()}
    return results.listing(x=x, **laws)


@formula(
    chart=Chart("dots", "probability", "x", "record", "amount"),
    windows=[["window", "total", "maximum"], [1, 17.6, 12.7], [2, 4.1, 2.3], [3, 9.4, 9.4]],
    x=samples.column(5, 10, 15),
)
def rain_record(
    windows: Annotated[Range, "The list that RAIN_WINDOWS gives, with its headings."],
    x: Amounts,
    quantity: Annotated[
        Literal["total", "maximum"], 'A window\'s "total", or its wettest day: "maximum".'
    ] = "total",
    tail: Tail = "at most",
) -> Table:
    """The share and number of windows with at most x: the record's own law.

    Set it beside RAIN_TOTAL or RAIN_MAX.
    """
    block, levels = as_block(windows), read_numbers(x)
    if (column := named_columns(block, quantity)) is None:
        raise no_such_heading("windows", quantity, block)
    seen = np.sort(column.numbers().ravel())
    # A sum of tenths must not pass the level that it equals.
    counts = np.searchsorted(seen, levels + 1e-12 * abs(levels), "right")
    counts = counts if tail == "at most" else len(seen) - counts
    return results.listing(
        x=levels, record=counts / len(seen), windows=counts, out_of=np.full(len(levels), len(seen))
    )


@formula(chart=MODEL, amounts=_RECORD)
def rain_fit(
    amounts: Record,
    ids: Ids = None,
    times: Times = None,
    threshold: Threshold = 0,
) -> Table:
    """Fits the wet and dry chain, and gamma amounts for wet days after dry and after wet ones.

    A wet day's whole amount is fitted, not its excess over the threshold.
    """
    daily, days, _ = read_days(Source(amounts, ids, times), threshold)
    wet = np.flatnonzero(days.moves()[:-1] & (days.codes[1:] == 1))
    weights = floats(days.codes[wet] == np.arange(2)[:, None])
    for label, chosen in zip(DRY_AND_WET.labels, weights > 0):
        if len(np.unique(daily[wet + 1][chosen])) < 2:
            raise InputError(
                f"amounts: it needs at least two different amounts on wet days after {label} "
                "days. Give a longer record, or change the threshold."
            )
    shape, scale = FAMILIES["gamma"].placeholder(2, daily).fitted(daily[wet + 1], weights).T
    matrix = normalized(counting.count(days).table)
    return results.model_block("rain", DRY_AND_WET, matrix, {"shape": shape, "scale": scale})


@formula(model=samples.RAIN, n=20)
def rain_moments(model: Model, n: Days = 1) -> Table:
    """The mean and variance of one day's rain, and of the total over n days."""
    return results.report(**asdict(read_rain(model).moments(n)))


@formula(
    chart=Chart("line", "probability", "x", x_title="total", styles={"normal": "dashed"}),
    model=samples.RAIN,
    n=20,
    x=samples.column(250, 500, 1000),
)
def rain_total(model: Model, n: Days, x: Amounts, tail: Tail = "at most") -> Table:
    """The chance that the total over n days is at most x: exactly, and by the normal law."""
    rain, totals = read_rain(model), read_numbers(x)
    return _chances(
        totals, tail, exact=rain.total_cdf(n, totals), normal=rain.normal_cdf(n, totals)
    )


@formula(
    chart=Chart("line", "probability", "x", x_title="wettest day", styles={"gumbel": "dashed"}),
    model=samples.RAIN,
    n=20,
    x=samples.column(100, 200, 300),
)
def rain_max(model: Model, n: Days, x: Amounts, tail: Tail = "at most") -> Table:
    """The chance that no day in n has more than x: exactly, and by the Gumbel law.

    The Gumbel law is undefined unless more than one wet day is expected.
    """
    rain, levels = read_rain(model), read_numbers(x)
    return _chances(
        levels, tail, exact=rain.maximum_cdf(n, levels), gumbel=rain.gumbel_cdf(n, levels)
    )


@formula(chart=Chart("line", "amount", x_title="day"), model=samples.RAIN, n=5, paths=2)
def rain_simulate(model: Model, n: Days, paths: Paths = 1, seed: Seed = 0) -> Table:
    """Random daily amounts, starting from the long-run law."""
    limits.require_cells("n", n * paths)
    rain = read_rain(model)
    amounts = steadied(rain).simulate(n, paths, stream(seed, rain))
    return Table(amounts[:, 0] if paths == 1 else amounts)
