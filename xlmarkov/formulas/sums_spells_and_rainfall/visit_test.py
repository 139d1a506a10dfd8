"""The test of the number of visits in a window."""

from typing import Annotated

import numpy as np

from xlmarkov import limits, samples
from xlmarkov.cells import results
from xlmarkov.cells.block import Range
from xlmarkov.cells.models.kinds import read_chain
from xlmarkov.cells.models.kinds.process import start_law
from xlmarkov.cells.results.result import Table
from xlmarkov.cells.tables.vectors import read_tally
from xlmarkov.cells.values.labels import read_state_set
from xlmarkov.core.chains import sums
from xlmarkov.core.significance.visits import VisitTest
from xlmarkov.errors import InputError
from xlmarkov.formulas.arguments import COUNT, COUNT_OR_ZERO, Matrix, Seed, Targets
from xlmarkov.formulas.catalogue import formula
from xlmarkov.formulas.sums_spells_and_rainfall.sums import Window
from xlmarkov.formulas.tests_and_order.reports import Replicates, Show, shown_counts, verdict


@formula(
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
    records: Annotated[
        int | None,
        "How many unbroken records the windows were cut from. Default: unknown, which costs power.",
        COUNT,
    ] = None,
) -> Table:
    """Tests whether the visits in each window follow the chain's distribution.

    Neighbouring cells are pooled until each expects 5. `p` is simulated, because the windows of
    one record are dependent. If `fitted` counts all the matrix's free chances, the matrix is
    fitted again to each simulated record, as by MC_MLE.
    """
    chain, counts = read_chain(matrix), read_tally(observed)
    size, inside = len(chain.states), read_state_set(targets, chain.states)
    limits.require_work("n", n**2 * size * (size / 10 + 10))
    start = start_law(chain, None)
    law = sums.visit_law(chain.matrix, inside, n, start)
    if (len(counts) > n + 1 and counts[n + 1 :].any()) or not counts.any():
        raise InputError(f"observed: it must count the windows with 0 to {n} visits.")
    if (counts % 1).any():
        raise InputError("observed: a test needs whole numbers of windows, not shares or weights.")
    counts = np.append(counts, np.zeros(n + 1))[: n + 1]
    test, windows = VisitTest(chain.matrix, start, inside, law, counts, fitted), counts.sum()
    if show != "report":
        shown = {show.removesuffix("s"): shown_counts(counts, test.expected, show)}
        return results.listing(visits=np.arange(n + 1), **shown)
    if test.df < 1:
        raise InputError(
            f"observed: {windows:g} windows fill only {test.cells} cell(s), which leaves no "
            "degrees of freedom. Give more windows."
        )
    note = f"thin cells were pooled, leaving {test.cells}" * (test.cells <= n)
    if test.impossible:
        note = "the chain rules out a count that was observed"
    elif records and records > windows:
        raise InputError(f"records: {windows:g} windows cannot come from more records than that.")
    found = test.significance(records, replicates, seed)
    return verdict(found, windows, "visits follow the chain", [note])
