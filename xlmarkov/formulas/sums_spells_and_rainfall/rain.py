"""Daily rainfall: wet and dry days with gamma amounts."""

from dataclasses import asdict, replace
from functools import partial
from typing import Annotated, Literal

import numpy as np

from xlmarkov import limits, samples
from xlmarkov.cells import results
from xlmarkov.cells.block import Range, as_block
from xlmarkov.cells.models.rain import DRY_AND_WET, grouped_blocks, rain_block
from xlmarkov.cells.models.rain_seasons import read_rain_from, read_seasons
from xlmarkov.cells.records.amounts import read_days
from xlmarkov.cells.records.clock import LAST_DAY, as_dates, read_date
from xlmarkov.cells.records.columns import named_columns, no_such_heading
from xlmarkov.cells.records.seasons import read_grouped_days, yearly_window_ends
from xlmarkov.cells.results.result import Table
from xlmarkov.cells.source import Source
from xlmarkov.cells.tables.vectors import read_numbers
from xlmarkov.cells.values.cell import Rows
from xlmarkov.cells.values.labels import States
from xlmarkov.charts.declared import MODEL, STATE_PATH, Chart, Timeline
from xlmarkov.core.arrays import Floats, floats, normalized
from xlmarkov.core.chains import counting
from xlmarkov.core.chains.rain import Rain
from xlmarkov.core.chains.rain_groups import fit_groups
from xlmarkov.core.hidden.families import FAMILIES
from xlmarkov.core.streams import steadied, stream
from xlmarkov.errors import InputError
from xlmarkov.formulas.arguments import COUNT, NOT_NEGATIVE, Ids, Paths, Seed, Times
from xlmarkov.formulas.catalogue import formula

Model = Annotated[Range, "A rain model block, or a stack of them, as RAIN_FIT gives."]
Days = Annotated[int, "How many days.", COUNT]
Amounts = Annotated[Range, "An amount, or a range of them."]
Record = Annotated[Range, "A column of daily amounts. A blank is a missing day."]
Threshold = Annotated[float, "A day is wet above this amount.", NOT_NEGATIVE]
Tail = Annotated[
    Literal["at most", "more than"], 'Gives the chance of "at most" x, or of "more than" x.'
]
FirstDate = Annotated[
    Range, "The date of day 1. A model with a block for each month follows the calendar from it."
]
_SEASONS: Rows = [
    ["rain (Oct-Mar)", "dry", "wet", "shape", "scale"],
    ["dry", 0.6, 0.4, 0.8, 7], ["wet", 0.25, 0.75, 0.9, 9],
    ["rain (Apr-Sep)", "dry", "wet", "shape", "scale"],
    ["dry", 0.85, 0.15, 0.7, 6], ["wet", 0.5, 0.5, 0.7, 8],
]  # fmt: skip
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
    amounts: Record,
    n: Days,
    ids: Ids = None,
    times: Times = None,
    threshold: Threshold = 0,
    first_date: Annotated[Range, "Gives one window a year, from this date's day and month."] = None,
) -> Table:
    """The total and the wettest day of each window of n days, to compare with a model.

    The windows are those of MC_WINDOWS. As in the model, a day that is not wet counts as 0.
    """
    daily, days, steps = read_days(Source(amounts, ids, times), threshold)
    if first_date is None:
        ends = days.window_ends(n)
    else:
        ends = yearly_window_ends(days, steps, read_date(first_date, "first_date"), n)
    limits.require_cells("n", len(ends) * n)
    windows = np.where(days.codes == 1, daily, 0.0)[ends[:, None] - np.arange(n)]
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
    """The share and number of windows with at most x: the record's own distribution.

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
    groups: Annotated[
        Range,
        '"month", to take months from the dates; or a season or station for each row, or its '
        "heading. Gives one block a group, stacked.",
    ] = None,
) -> Table:
    """Fits the wet and dry chain, and gamma amounts for wet days after dry and after wet ones.

    A wet day's whole amount is fitted, not its excess over the threshold.

    With `groups`, a day's amount and the transition into it belong to that day's group. A gamma
    distribution with under 10 amounts keeps their mean and borrows its shape from the other groups.
    The block's corner says so.
    """
    if groups is not None:
        daily, days, codes, names = read_grouped_days(amounts, ids, times, groups, threshold)
        return grouped_blocks(fit_groups(daily, days, codes, len(names)), names)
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
    return rain_block(Rain(matrix, shape, scale))


@formula(
    chart=(
        Chart("bars", "mean total", "group", "total"),
        Chart("bars", "mean amount a day", "group", "per_day"),
    ),
    model=_SEASONS,
)
def rain_seasons(model: Annotated[Range, "The stack that RAIN_FIT gives with `groups`."]) -> Table:
    """Each group's share of wet days and mean amount a day, in the long run.

    Groups that make up a year follow the calendar, and `total` is their mean amount in one year.
    Any other group is taken by itself.
    """
    seasons = read_seasons(model)
    wet, amounts, days = seasons.averages()
    total = {} if days is None else {"total": amounts * days}
    return results.listing(group=seasons.labels, wet_share=wet, per_day=amounts, **total)


@formula(model=samples.RAIN, n=20)
def rain_moments(model: Model, n: Days = 1, first_date: FirstDate = None) -> Table:
    """The mean and variance of one day's rain, and of the total over n days.

    With seasons, the day is any one of the n, and `asymptotic_variance` is the total's over n.
    """
    return results.report(**asdict(read_rain_from(model, first_date, n).moments(n)))


@formula(
    chart=Chart("line", "probability", "x", x_title="total", styles={"normal": "dashed"}),
    model=samples.RAIN,
    n=20,
    x=samples.column(250, 500, 1000),
)
def rain_total(
    model: Model, n: Days, x: Amounts, tail: Tail = "at most", first_date: FirstDate = None
) -> Table:
    """The chance that the total over n days is at most x: exactly, and by the normal distribution.

    With seasons, the normal distribution has the exact mean and variance of those n days.
    """
    rain, totals = read_rain_from(model, first_date, n), read_numbers(x)
    return _chances(
        totals, tail, exact=rain.total_cdf(n, totals), normal=rain.normal_cdf(n, totals)
    )


@formula(
    chart=Chart("line", "probability", "x", x_title="wettest day", styles={"gumbel": "dashed"}),
    model=samples.RAIN,
    n=20,
    x=samples.column(100, 200, 300),
)
def rain_max(
    model: Model, n: Days, x: Amounts, tail: Tail = "at most", first_date: FirstDate = None
) -> Table:
    """The chance that no day in n has more than x: exactly, and by the Gumbel distribution.

    The Gumbel distribution is undefined unless more than one wet day is expected.
    """
    rain, levels = read_rain_from(model, first_date, n), read_numbers(x)
    return _chances(
        levels, tail, exact=rain.maximum_cdf(n, levels), gumbel=rain.gumbel_cdf(n, levels)
    )


@formula(
    chart=Chart("line", "amount", x_title="day", skip="date"),
    model=samples.RAIN,
    n=5,
    paths=2,
)
def rain_simulate(
    model: Model, n: Days, paths: Paths = 1, seed: Seed = 0, first_date: FirstDate = None
) -> Table:
    """Random daily amounts, starting from the long-run distribution.

    With `first_date`, the result has headings and a first column of dates.
    """
    limits.require_cells("n", n * paths)
    rain = read_rain_from(model, first_date, n)
    if first_date is not None:
        limits.require_listed("n", n * (paths + 1))
    amounts = steadied(rain).simulate(n, paths, stream(seed, rain))
    if first_date is None:
        return Table(amounts[:, 0] if paths == 1 else amounts)
    dates = floats(read_date(first_date, "first_date") + np.arange(n))
    if dates[-1] > LAST_DAY:
        raise InputError("n: dates end with the year 9999. Ask for fewer days, and more `paths`.")
    headings = ["amount"] if paths == 1 else [f"path {k + 1}" for k in range(paths)]
    table = results.listing(("date", as_dates(dates)), *zip(headings, amounts.T))
    return replace(table, timeline=partial(Timeline, "date", dates, np.arange(n), True))
