"""Intervals for a chain's probabilities."""

from typing import Annotated, Literal

import numpy as np

from xlmarkov import limits, samples
from xlmarkov.cells import results
from xlmarkov.cells.data import read_data
from xlmarkov.cells.results.result import Table
from xlmarkov.cells.source import Source
from xlmarkov.cells.values.scalars import Bounds
from xlmarkov.charts.declared import Chart
from xlmarkov.core import inference
from xlmarkov.core.arrays import objects
from xlmarkov.core.chains import estimation
from xlmarkov.formulas.arguments import (
    Data,
    DataLayout,
    Declared,
    Ids,
    Level,
    Times,
    WeightKind,
    Weights,
)
from xlmarkov.formulas.catalogue import formula


@formula(
    chart=Chart("dots", "probability", ("from", "to"), "estimate", "move", band=True),
    data=samples.ONEGIN,
)
def mc_ci(
    data: Data,
    ids: Ids = None,
    times: Times = None,
    level: Level = 0.95,
    method: Annotated[
        Literal["adjusted", "wilson", "wald"],
        '"adjusted" is Wilson\'s with exact limits for rare transitions; or "wilson" or "wald".',
    ] = "adjusted",
    joint: Annotated[
        int,
        "TRUE widens the intervals so that all hold together (Bonferroni). "
        "A number from 2 up does so for that many of them.",
        Bounds(0, 1e9),
    ] = False,
    states: Declared = None,
    layout: DataLayout = None,
    weights: Weights = None,
    weighting: WeightKind = None,
) -> Table:
    """Each transition probability with its standard error and confidence interval.

    Only the default keeps its level for rare transitions and for those never seen. With `weights`,
    the limits rest on an effective number of transitions, which is never more than were seen. With
    two states, a row's two intervals mirror each other and count as one in `joint`.
    """
    given = read_data(Source(data, ids, times, states, layout, {"weights": weights}, weighting))
    counts = given.evidence()
    limits.require_listed("data", 7 * counts.table.size, "Merge some states, or use MC_MLE.")
    share, totals = estimation.estimate(counts), counts.table.sum(axis=1, keepdims=True)
    if given.weighted:
        counts, totals = given.counts(), given.weight_sums().sample_sizes()
    intervals = np.count_nonzero(totals[:, 0]) * (counts.size if counts.size > 2 else 1)
    z = inference.critical_z(level, int(intervals) if joint == 1 else max(joint, 1))
    error = np.sqrt(share * (1 - share) / totals)
    if method != "wald":
        interval = inference.wilson if method == "wilson" else inference.adjusted_wilson
        lower, upper = interval(share, totals, z)
    else:
        lower, upper = np.maximum(share - z * error, 0), np.minimum(share + z * error, 1)
    return results.listing(
        ("from", np.repeat(objects(given.states.paths(counts.histories)), counts.size)),
        to=np.tile(objects(given.states.labels), len(share)),
        count=counts.table.ravel(),
        estimate=share.ravel(),
        se=error.ravel(),
        lower=lower.ravel(),
        upper=upper.ravel(),
    )
