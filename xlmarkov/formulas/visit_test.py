"""The test of the number of visits in a window."""

from typing import Annotated

import numpy as np

from xlmarkov import limits
from xlmarkov.cells import results
from xlmarkov.cells.block import Range
from xlmarkov.cells.table import Table
from xlmarkov.cells.tables.vectors import read_tally
from xlmarkov.core.arrays import floats
from xlmarkov.core.chains import hypotheses, sums
from xlmarkov.errors import InputError
from xlmarkov.formulas import samples
from xlmarkov.formulas.arguments import (
    COUNT_OR_ZERO,
    Matrix,
    Seed,
    Targets,
)
from xlmarkov.formulas.catalogue import formula
from xlmarkov.formulas.sums import CATEGORY, Window, _visit_law
from xlmarkov.formulas.verdicts import Replicates, Show, replicates_for, shown_counts, verdict


@formula(
    CATEGORY,
    matrix=samples.WEATHER,
    targets="wet",
    n=7,
    observed=samples.column(3, 5, 9, 10, 21, 25, 30, 41),
    fitted=2,
)
def mc_test_visits(
    matrix: Matrix,
    targets: Targets,
    n: Window,
    observed: Annotated[Range, "How many windows had 0, 1, ..., n visits, as MC_WINDOWS gives."],
    fitted: Annotated[int, "How many parameters were estimated from them.", COUNT_OR_ZERO],
    replicates: Replicates = None,
    seed: Seed = 0,
    show: Show = "report",
) -> Table:
    """Tests whether the visits in each window follow the chain's law.

    Neighbouring cells are pooled until each expects 5. The p-values are approximate, because
    windows are taken as independent; the simulated one does not refit the matrix.
    """
    law, counts = _visit_law(matrix, targets, n, None), read_tally(observed)
    if (len(counts) > n + 1 and counts[n + 1 :].any()) or not counts.any():
        raise InputError(f"observed: it must count the windows with 0 to {n} visits.")
    counts = np.append(counts, np.zeros(n + 1))[: n + 1]
    expected = law * counts.sum()
    if show != "report":
        shown = {show.removesuffix("s"): shown_counts(counts, expected, show)}
        return results.listing(visits=np.arange(n + 1), **shown)
    groups = sums.thick_cells(expected)
    pooled, pooled_expected = (
        floats(np.bincount(groups, each)[None, None]) for each in (counts, expected)
    )
    if (df := pooled.size - 1 - fitted) < 1:
        raise InputError(
            f"observed: {counts.sum():g} windows fill only {pooled.size} cell(s), which leaves no "
            "degrees of freedom. Give more windows."
        )
    count, rng = replicates_for(replicates, False, 6.0 * pooled.size), np.random.default_rng(seed)
    limits.require_cells("replicates", 2 * count * pooled.size)
    shares = pooled_expected.ravel() / pooled_expected.sum()
    drawn = floats(rng.multinomial(round(min(counts.sum(), 1e18)), shares, (count, 1)))
    simulated = hypotheses.statistics(drawn, drawn, pooled_expected.repeat(count, axis=0))[:, 0]
    statistics = hypotheses.statistics(pooled, pooled, pooled_expected)[0]
    notes = [f"thin cells were pooled, leaving {pooled.size}" * (pooled.size <= n)]
    if counts[law == 0].any():
        statistics, notes = statistics + np.inf, ["the chain rules out a count that was observed"]
    return verdict(
        statistics, df, counts.sum(), "visits follow the chain's law", notes, False, simulated
    )
