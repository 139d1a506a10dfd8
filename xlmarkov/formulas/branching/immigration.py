"""Counts with departures and arrivals (the INAR(1) model)."""

from typing import Annotated

import numpy as np

from xlmarkov import limits, samples
from xlmarkov.cells import results
from xlmarkov.cells.block import Range
from xlmarkov.cells.records.populations import read_counts_in_order, read_moves
from xlmarkov.cells.results.result import Table
from xlmarkov.cells.source import Source
from xlmarkov.cells.tables.vectors import read_numbers
from xlmarkov.cells.values.labels import States
from xlmarkov.cells.values.scalars import Bounds
from xlmarkov.charts.declared import MATRIX, Chart
from xlmarkov.core import inference
from xlmarkov.core.branching import immigration, region
from xlmarkov.core.branching.survival import estimate
from xlmarkov.errors import InputError
from xlmarkov.formulas.arguments import NOT_NEGATIVE, SHARE, DataLayout, Declared, Ids, Level, Times
from xlmarkov.formulas.catalogue import formula

Counts = Annotated[
    Range, "A column of counts, or a table of how often each count followed each (from 0, if bare)."
]
_REGIONS = {"50% region": 0.5, "95% region": 0.95, "99% region": 0.99}
_PEOPLE = samples.column(1, 0, 1, 0, 0, 1, 2, 3, 3, 3, 3, 1, 2, 1, 2, 2, 1, 1, 3, 5, 5, 4, 3, 2)


@formula(data=_PEOPLE)
def immigration_fit(
    data: Counts,
    ids: Ids = None,
    times: Times = None,
    level: Level = 0.95,
    states: Declared = None,
    layout: DataLayout = None,
) -> Table:
    """Fits counts in which each individual stays with some chance, and arrivals join.

    `lower` and `upper` are limits for `survival`. `mean` is the long-run count, `arrivals` the
    mean number a step, and `aftereffect` is 1 minus the survival chance. `method` is maximum
    likelihood, or least squares if the data reject Poisson arrivals. Either way, `loglik` is the
    peak of the Poisson likelihood.
    """
    moves = read_moves(Source(data, ids, times, states, layout))
    limits.require_work("data", 3e4 * np.sqrt(moves.before + 10.0).sum())
    found = estimate(moves, level)
    return results.report(
        survival=found.survival,
        lower=found.lower,
        upper=found.upper,
        mean=np.divide(found.arrivals, 1 - found.survival),
        arrivals=found.arrivals,
        aftereffect=1 - found.survival,
        loglik=found.loglik,
        method="maximum likelihood" if found.poisson else "least squares",
    )


@formula(
    chart=MATRIX,
    data=_PEOPLE,
    means=samples.column(1.5, 2, 2.5),
    survivals=samples.column(0.6, 0.8),
)
def immigration_loglik(
    data: Counts,
    means: Annotated[Range, "Long-run mean counts, one for each row."],
    survivals: Annotated[Range, "Survival chances, one for each column."],
    ids: Ids = None,
    times: Times = None,
    states: Declared = None,
    layout: DataLayout = None,
) -> Table:
    """The log-likelihood of the counts, for each long-run mean and survival chance."""
    moves = read_moves(Source(data, ids, times, states, layout), whole=False)
    rows, columns = read_numbers(means, NOT_NEGATIVE), read_numbers(survivals, SHARE)
    limits.require_work(
        "means", len(rows) * len(columns) * (1e4 + 100 * np.sqrt(moves.before + 10.0).sum())
    )
    surface = np.array([[moves.loglik(m, mean * (1 - m)) for m in columns] for mean in rows])
    return results.surface(surface, rows, columns, "mean \\ survival")


@formula(
    chart=Chart(
        "line", "mean", "survival", "mean", styles={"peak": "dots"}, by="region", from_zero=False
    ),
    data=_PEOPLE,
)
def immigration_region(
    data: Counts,
    ids: Ids = None,
    times: Times = None,
    states: Declared = None,
    layout: DataLayout = None,
) -> Table:
    """The peak of the Poisson likelihood, and points on its 50%, 95% and 99% contours.

    They bound confidence regions for the survival chance and the long-run mean together.
    """
    moves = read_moves(Source(data, ids, times, states, layout))
    limits.require_work("data", 2e5 * np.sqrt(moves.before + 10.0).sum())
    if not (found := estimate(moves, 0.95)).poisson:
        raise InputError(
            "data: these arrivals are not Poisson, so the Poisson likelihood would mislead. "
            "IMMIGRATION_FIT's limits still hold."
        )
    curves = region.contours(moves, found.survival, found.arrivals, list(_REGIONS.values()))
    survival, arrivals = np.vstack([[found.survival, found.arrivals], *curves]).T
    names = ["peak", *(name for name, curve in zip(_REGIONS, curves) for _ in curve)]
    return results.listing(region=names, survival=survival, mean=arrivals / (1 - survival))


@formula(chart=MATRIX, mean=1.59, survival=0.69, size=5)
def immigration_matrix(
    mean: Annotated[float, "The long-run mean count.", NOT_NEGATIVE],
    survival: Annotated[float, "The chance that an individual stays for a step.", SHARE],
    size: Annotated[int, "How many counts to show, from 0.", Bounds(1, limits.STATES)],
) -> Table:
    """The chance of each next count. Counts have no ceiling, so rows sum to less than 1."""
    matrix = immigration.matrix(survival, mean * (1 - survival), size)
    return results.matrix(matrix, States.numbered(size, 0))


@formula(data=_PEOPLE)
def immigration_test(
    data: Annotated[Range, "A column of counts, in order."],
    ids: Ids = None,
    times: Times = None,
    states: Declared = None,
    layout: DataLayout = None,
) -> Table:
    """Tests whether one step of memory is enough, from the least-squares residuals."""
    statistic = immigration.residual_statistic(
        read_counts_in_order(Source(data, ids, times, states, layout))
    )
    return results.report(statistic=statistic, df=1, p=inference.chi_square_tail(statistic, 1))
