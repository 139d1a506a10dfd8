"""Turns a null hypothesis into the report that every test gives."""

from dataclasses import dataclass
from functools import partial
from typing import Annotated, Literal, TypeAlias

import numpy as np

from xlmarkov import limits
from xlmarkov.cells import results
from xlmarkov.cells.data import ChainData
from xlmarkov.cells.table import Table
from xlmarkov.cells.values.scalars import Bounds
from xlmarkov.core.arrays import Floats, Ints
from xlmarkov.core.chains import schemes, significance
from xlmarkov.core.chains.schemes import Comparison
from xlmarkov.core.chains.significance import G2, SIGNED_ROOT, X2, Scheme, Simulation
from xlmarkov.errors import InputError

CATEGORY = "Tests and order"

Replicates: TypeAlias = Annotated[
    int | None,
    "How many data sets to simulate for p_simulated; 0 for none. "
    "Default: up to 9,999 where p needs them.",
    Bounds(0, 10_000_000),
]
Show: TypeAlias = Annotated[
    Literal["report", "expected", "residuals"],
    '"report", or the "expected" counts, or Pearson\'s "residuals".',
]
_ENOUGH_FOR_P = 99


def simulations(
    scheme: Scheme, observed: Floats, replicates: int | None, seed: int, needed: bool = True
) -> tuple[Simulation | None, Floats]:
    """The simulation that `p` rests on, if one is needed, and the replicates of `p_simulated`."""
    limits.require_work("replicates", 20 * (replicates or 0) * scheme.work)
    asked = significance.simulate(scheme, replicates, seed) if replicates else np.empty((0, 3))
    if not needed:
        return None, asked
    if len(asked) >= _ENOUGH_FOR_P:
        return Simulation(scheme, observed, asked), asked
    limits.require_work("data", 20 * significance.FEWEST_REPLICATES * scheme.work)
    drawn = significance.simulate_as_needed(scheme, observed, _quoted(observed), seed)
    return Simulation(scheme, observed, drawn), drawn if replicates is None else asked


def _quoted(statistics: Floats) -> int:
    return SIGNED_ROOT if len(statistics) > SIGNED_ROOT else G2


def verdict(
    statistics: Floats,
    df: int,
    n: float,
    null: str,
    notes: list[str],
    simulation: Simulation | None = None,
    shown: Floats | None = None,
) -> Table:
    """The report. Without a `simulation`, the asymptotic p-values are taken to hold."""
    columns, quoted = range(len(statistics)), _quoted(statistics)
    tails = [significance.asymptotic_p(statistics[column], df, column) for column in columns]
    p, ranks = tails[quoted], [0.0 if statistics[G2] == np.inf else np.nan for _ in columns]
    if simulation:
        p = simulation.p(quoted)
        tails = [tails[k] if simulation.bears_out(df, k) else np.nan for k in columns]
        doubt = ", as the chi-square law is poor here" if np.isnan(tails).any() else ""
        notes = [*notes, f"p is from {len(simulation.drawn):,} replicates{doubt}"]
    if shown is not None and len(shown):
        observed = simulation.observed if simulation else statistics
        ranks = [significance.rank_p(shown[:, k], observed[k]) for k in columns]
        if not simulation or len(shown) != len(simulation.drawn):
            notes = [*notes, f"p_simulated is from {len(shown):,} replicates"]
    one_sided = {}
    if quoted == SIGNED_ROOT:
        one_sided["p_one_sided"] = tails[SIGNED_ROOT]
        if not np.isnan(ranks[SIGNED_ROOT]):
            one_sided["p_one_sided_simulated"] = ranks[SIGNED_ROOT]
    return results.report(
        G2=statistics[G2],
        X2=statistics[X2],
        df=df,
        p_G2=tails[G2],
        p_X2=tails[X2],
        p_simulated=ranks[G2],
        n=n,
        null=null[:255],
        note="; ".join(filter(None, notes))[:255],
        **one_sided,
        p=p,
    )


def shown_counts(counts: Floats, expected: Floats, show: str) -> Floats:
    return expected if show == "expected" else (counts - expected) / np.sqrt(expected)


@dataclass(frozen=True)
class Test:
    given: ChainData
    comparison: Comparison
    words: str
    note: str = ""
    rows: Ints | None = None
    """The rows of the counts that take part, if not all do."""

    def table(self, show: str) -> Table:
        rows, counts = slice(None) if self.rows is None else self.rows, self.comparison.counts
        values = shown_counts(counts.table, self.comparison.expected, show)[rows]
        states = self.given.states
        labels = states.paths(counts.histories[rows])
        return results.matrix(values, states, self.given.bare, labels, self.given.note)

    def report(self, replicates: int | None, seed: int, stacked: bool = False) -> Table:
        test = self.comparison
        statistics = test.observed()
        if test.df <= 0 and statistics[G2] < np.inf:
            raise InputError(
                "data: the test has no degrees of freedom, because the null can match these counts "
                "exactly. It needs more varied data, or a simpler null."
            )
        n = test.moves if self.rows is None else float(test.counts.table[self.rows].sum())
        report = partial(verdict, statistics, test.df, n, self.words, [self.note, self.given.note])
        needed = not test.is_asymptotic()
        if statistics[G2] == np.inf or not (needed or replicates):
            return report()
        seed = test.salted(seed)
        if test.sequences is None:
            test = schemes.with_paths(test, stacked)
        scheme = schemes.scheme_for(test, seed)
        return report(*simulations(scheme, statistics, replicates, seed, needed))
