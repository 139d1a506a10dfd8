"""Daily rainfall: wet and dry days with gamma amounts."""

from dataclasses import asdict
from typing import Annotated

import numpy as np

from xlmarkov import limits
from xlmarkov.cells import results
from xlmarkov.cells.block import Range
from xlmarkov.cells.labels import States
from xlmarkov.cells.matrices import chain_of
from xlmarkov.cells.records import Records, as_column, read_records
from xlmarkov.cells.table import Table
from xlmarkov.cells.tables import read_sheet
from xlmarkov.cells.vectors import read_numbers
from xlmarkov.core.arrays import Floats, floats, ints, normalized
from xlmarkov.core.chains import counting
from xlmarkov.core.chains.rain import Rain
from xlmarkov.core.hidden.families import FAMILIES
from xlmarkov.errors import InputError
from xlmarkov.formulas import samples
from xlmarkov.formulas.arguments import COUNT, NOT_NEGATIVE, Ids, Paths, Seed, Times
from xlmarkov.formulas.catalogue import formula
from xlmarkov.formulas.sums import CATEGORY

Model = Annotated[Range, "A rain model block, as RAIN_FIT gives."]
Days = Annotated[int, "How many days.", COUNT]
Amounts = Annotated[Range, "An amount, or a range of them."]
Record = Annotated[Range, "A column of daily amounts. A blank is a missing day."]
Threshold = Annotated[float, "A day is wet above this amount.", NOT_NEGATIVE]
_RECORD = samples.column(0, 0, 4.1, 12.7, 0.8, 0, 0, 0, 2.3, 0, 9.4, 5.1, 20.3, 0)
_STATES = States(["dry", "wet"])


def _read_rain(source: Range) -> Rain:
    chain = chain_of(read_sheet(source))
    block, order = chain.model, [chain.states.find(label) for label in _STATES.labels]
    if block is None or block.kind != "rain" or set(order) != {0, 1} or len(chain.states) != 2:
        raise InputError(
            'model: it needs "rain" in its corner, and rows dry and wet. Use RAIN_FIT.'
        )
    block.only("shape", "scale")
    if chain.matrix.trace() == 2:
        raise InputError("model: dry and wet never change, so there is no long run. Mend it.")
    shapes, scales = (
        block.checked(block.column(name), 1e-100, 1e100)[ints(order)] for name in ("shape", "scale")
    )
    return Rain(floats(chain.matrix[np.ix_(ints(order), ints(order))]), shapes, scales)


def _read_days(
    amounts: Range, ids: Range, times: Range, threshold: float
) -> tuple[Floats, counting.Sequences, Records]:
    records = read_records(as_column(amounts), ids, times, measured=True)
    values = records.data.numbers(blank=np.nan, undefined=True)
    records.data.refuse(values < 0, "is negative. Amounts are 0 or more; clear a missing day.")
    daily = records.arranged(values[:, 0], np.nan)
    codes = ints(np.where(np.isnan(daily), counting.MISSING, daily > threshold))
    return daily, counting.Sequences(codes, records.bounds, 2), records


@formula(CATEGORY, amounts=_RECORD)
def rain_states(
    amounts: Record, ids: Ids = None, times: Times = None, threshold: Threshold = 0
) -> Table:
    """Labels each day dry or wet, ready for MC_SPELLS and the other chain formulas."""
    _, days, records = _read_days(amounts, ids, times, threshold)
    return records.series(States([*_STATES.labels, np.nan]).take(days.codes), ["state"])


@formula(CATEGORY, amounts=_RECORD, n=7)
def rain_windows(amounts: Record, n: Days, ids: Ids = None, times: Times = None) -> Table:
    """The total and the wettest day of each window of n days, to compare with a model's laws.

    The windows are those of MC_WINDOWS.
    """
    daily, days, _ = _read_days(amounts, ids, times, 0)
    windows = daily[days.window_ends(n)[:, None] - np.arange(n)]
    return results.listing(
        window=1 + np.arange(len(windows)), total=windows.sum(axis=1), maximum=windows.max(axis=1)
    )


@formula(CATEGORY, amounts=_RECORD)
def rain_fit(
    amounts: Record,
    ids: Ids = None,
    times: Times = None,
    threshold: Threshold = 0,
) -> Table:
    """Fits the wet and dry chain, and gamma amounts for wet days after dry and after wet ones.

    A wet day's whole amount is fitted, not its excess over the threshold.
    """
    daily, days, _ = _read_days(amounts, ids, times, threshold)
    wet = np.flatnonzero(days.moves()[:-1] & (days.codes[1:] == 1))
    weights = floats(days.codes[wet] == np.arange(2)[:, None])
    for label, chosen in zip(_STATES.labels, weights > 0):
        if len(np.unique(daily[wet + 1][chosen])) < 2:
            raise InputError(
                f"amounts: it needs at least two different amounts on wet days after {label} "
                "days. Give a longer record, or change the threshold."
            )
    shape, scale = FAMILIES["gamma"].placeholder(2, daily).fitted(daily[wet + 1], weights, None).T
    matrix = normalized(counting.count(days).table)
    return results.model_block("rain", _STATES, matrix, {"shape": shape, "scale": scale})


@formula(CATEGORY, model=samples.RAIN, n=20)
def rain_moments(model: Model, n: Days = 1) -> Table:
    """The mean and variance of one day's rain, and of the total over n days."""
    return results.report(**asdict(_read_rain(model).moments(n)))


@formula(CATEGORY, model=samples.RAIN, n=20, x=samples.column(250, 500, 1000))
def rain_total(model: Model, n: Days, x: Amounts) -> Table:
    """The chance that the total over n days is at most x: exactly, and by the normal law."""
    rain, totals = _read_rain(model), read_numbers(x)
    return results.listing(
        x=totals, exact=rain.total_cdf(n, totals), normal=rain.normal_cdf(n, totals)
    )


@formula(CATEGORY, model=samples.RAIN, n=20, x=samples.column(100, 200, 300))
def rain_max(model: Model, n: Days, x: Amounts) -> Table:
    """The chance that no day in n has more than x: exactly, and by the Gumbel law.

    The Gumbel law is undefined unless more than one wet day is expected.
    """
    rain, levels = _read_rain(model), read_numbers(x)
    return results.listing(
        x=levels, exact=rain.maximum_cdf(n, levels), gumbel=rain.gumbel_cdf(n, levels)
    )


@formula(CATEGORY, model=samples.RAIN, n=5, paths=2)
def rain_simulate(model: Model, n: Days, paths: Paths = 1, seed: Seed = 0) -> Table:
    """Random daily amounts, starting from the long-run law."""
    limits.require_cells("n", n * paths)
    amounts = _read_rain(model).simulate(n, paths, np.random.default_rng(seed))
    return Table(amounts[:, 0] if paths == 1 else amounts)
